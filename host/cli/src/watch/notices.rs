//! Telling the person once of each thing that needs them.

use std::collections::{HashMap, HashSet};
use std::fs::File;

use peerage_daemon::notify::{self, Desktop, Notice};

use super::overview::Overview;
use crate::home::Home;

pub struct Notifier {
    command: Option<String>,
    told: HashSet<Notice>,
    home: Home,
    /// While one of these is held, the daemon leaves that goal's notices to us.
    locks: HashMap<String, Option<File>>,
}

impl Notifier {
    pub fn new(home: &Home, command: Option<String>) -> Self {
        Self { command, told: HashSet::new(), home: home.clone(), locks: HashMap::new() }
    }

    /// Runs the user's command for each notice that is new, and returns those.
    pub fn announce(&mut self, overview: &Overview) -> Vec<Notice> {
        let mut notices = overview.notices.clone();
        let earlier = std::mem::replace(&mut self.told, notices.iter().map(identity).collect());
        notices.retain(|notice| !earlier.contains(&identity(notice)));
        if let Some(script) = &self.command {
            self.locks.retain(|goal, _| overview.goals.contains(goal));
            for goal in &overview.goals {
                self.locks
                    .entry(goal.clone())
                    .or_insert_with(|| notify::take_over(&self.home, goal));
            }
            notices.iter().for_each(|notice| notice.announce(script, &Desktop::default()));
        }
        notices
    }
}

/// Of a hold, the words may change while its cause lasts.
fn identity(notice: &Notice) -> Notice {
    let is_about_one_message = ["message", "unconfirmed"].contains(&notice.reason.as_str());
    Notice {
        text: if is_about_one_message { notice.text.clone() } else { String::new() },
        ..notice.clone()
    }
}
