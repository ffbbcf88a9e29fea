//! Telling the person once of each thing that needs them.

use std::collections::HashSet;
use std::fs::File;

use peerage_daemon::notify::{self, Desktop, Notice};

use super::overview::Overview;
use crate::home::Home;

pub struct Notifier {
    command: Option<String>,
    told: HashSet<Notice>,
    /// While this is held, the daemon leaves the goal's notices to us.
    _lock: Option<File>,
}

impl Notifier {
    pub fn new(home: &Home, goal: Option<&str>, command: Option<String>) -> Self {
        let lock = command.as_ref().and(goal).and_then(|goal| notify::take_over(home, goal));
        Self { command, told: HashSet::new(), _lock: lock }
    }

    /// Runs the user's command for each notice that is new, and returns those.
    pub fn announce(&mut self, overview: &Overview) -> Vec<Notice> {
        let mut notices = overview.notices();
        let earlier = std::mem::replace(&mut self.told, notices.iter().map(identity).collect());
        notices.retain(|notice| !earlier.contains(&identity(notice)));
        if let Some(script) = &self.command {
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
