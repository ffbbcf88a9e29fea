//! Announcing each of the component's notices once, where no `watch` does.

use std::path::PathBuf;

use peerage_host::Address;
use serde::{Deserialize, Serialize};

use super::log::log;
use crate::home::Home;
use crate::notify::{self, Desktop, Notice};
use crate::settings::Settings;
use crate::{files, wire};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// A new daemon lists a hold only after a minute, so the last ones told are kept, not the open ones.
const REMEMBERED: usize = 1024;

/// The agent, the cause, and the message that it holds up.
type Key = (Address, String, String);

#[derive(Default, Serialize, Deserialize)]
struct Told {
    version: u32,
    /// Each with the time at which its cause began.
    notices: Vec<(Key, i64)>,
}

pub struct Notices {
    home: Home,
    /// Those that an earlier daemon told, which this one may see begin at another time.
    inherited: Vec<Key>,
    told: Told,
}

impl Notices {
    pub fn new(home: &Home) -> Self {
        let bytes = files::read_regular(&path(home), MAX_FILE_BYTES).unwrap_or_default();
        let told = serde_json::from_slice::<Told>(&bytes).ok().filter(|it| it.version == VERSION);
        let told = told.unwrap_or(Told { version: VERSION, notices: Vec::new() });
        let inherited = told.notices.iter().map(|(key, _)| key.clone()).collect();
        Self { home: home.clone(), inherited, told }
    }

    pub fn announce(&mut self, open: &[peerage_host::Notice]) {
        for notice in open {
            let key = (notice.agent.clone(), notice.code.clone(), notice.message_id.clone());
            let is_same = |((agent, code, _), since): &(Key, i64)| {
                (agent, code, *since) == (&notice.agent, &notice.code, notice.since_ms)
            };
            if self.told.notices.iter().any(is_same) {
                continue;
            }
            // The time of a crash is stored, so another time is another crash.
            let is_inherited = self.inherited.extract_if(.., |it| *it == key).count() > 0;
            if !is_inherited || notice.message_id.is_empty() {
                self.tell(&notice.into());
            }
            self.told.notices.push((key, notice.since_ms));
            self.told.notices.drain(..self.told.notices.len().saturating_sub(REMEMBERED));
            let _ = files::replace_unsynced(&path(&self.home), &wire::line(&self.told));
        }
    }

    fn tell(&self, notice: &Notice) {
        log!("{}/{} needs a person: {}", notice.goal_id, notice.agent_id, notice.reason);
        if let Ok(Settings { notify: Some(script), .. }) = Settings::in_force(&self.home)
            && !notify::is_taken_over(&self.home, &notice.goal_id)
        {
            notice.announce(&script, &Desktop::recall(&self.home));
        }
    }
}

fn path(home: &Home) -> PathBuf {
    home.sockets().join("notices.json")
}
