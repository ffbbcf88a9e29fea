//! Checks each state that is stored against what really happened (S2).

use peerage_guest::exchange::Head;
use peerage_guest::wit::{Change, Receipt};
use serde::Deserialize;

use super::Audit;
use super::requests::StoredRequest;
use crate::world::EXPIRY_MS;

/// What the audit needs of a stored message.
#[derive(Deserialize)]
pub struct Stored {
    pub number: u64,
    #[serde(deserialize_with = "agent_of")]
    pub target: String,
    pub mode: String,
    pub state: String,
    pub writing: bool,
    pub dismissed: bool,
    pub body: String,
    pub in_reply_to: Option<String>,
    pub written_to: Option<(u32, u64)>,
    pub request: Option<StoredRequest>,
    pub news: Option<String>,
    note: Option<(String, String)>,
}

fn agent_of<'a, D: serde::Deserializer<'a>>(from: D) -> Result<String, D::Error> {
    #[derive(Deserialize)]
    struct Address {
        agent: String,
    }
    Address::deserialize(from).map(|address| address.agent)
}

impl Stored {
    pub fn is_begun(&self) -> bool {
        self.writing || self.state != "queued"
    }

    pub fn is_under_way(&self) -> bool {
        self.writing || ["not_submitted", "submitted"].contains(&&*self.state)
    }

    pub fn is_dropped(&self) -> bool {
        ["cleared", "expired"].contains(&&*self.state)
    }

    fn reason(&self) -> &str {
        self.note.as_ref().map_or("", |(code, _)| code)
    }
}

fn record<'a, T: Deserialize<'a>>(change: &'a Change) -> T {
    serde_json::from_str(change.value.as_ref().unwrap().split_once(' ').unwrap().1).unwrap()
}

impl Audit {
    /// `now` is when the guest asked for the commit.
    pub fn committed(&mut self, changes: &[Change], now: u64) {
        let head: Head = record(changes.iter().find(|change| change.key == "head").unwrap());
        // A resume counts from when it is stored, though its answer may be lost.
        self.paused &= head.paused;
        for change in changes.iter().filter(|change| change.key.starts_with("message/")) {
            let message: Stored = record(change);
            let id = head.id_of(message.number);
            if !self.stored.contains_key(&id) {
                self.truth(&id).accepted_at = now;
            }
            self.check(&id, &message, now);
            self.check_request(&id, &message);
            self.stored.insert(id, message);
        }
        for change in changes.iter().filter(|change| change.value.is_some()) {
            if let Some(digits) = change.key.strip_prefix("answer/") {
                let id = head.id_of(u64::from_str_radix(digits, 16).unwrap());
                self.check_final_text(&id, &record::<String>(change));
                self.final_texts += 1;
            }
        }
    }

    fn check(&self, id: &str, message: &Stored, now: u64) {
        let truth = &self.truths[id];
        match &*message.state {
            "queued" => invariant!(self, "queued is not typed", !truth.typed || message.writing),
            "not_submitted" => invariant!(self, "not_submitted was pasted", truth.typed),
            "submitted" | "stalled" => invariant!(self, "submitted was entered", truth.entered),
            "active" => {
                let is_fooled = truth.lost_unseen && message.reason() == "seen_working";
                invariant!(self, "active was taken", truth.taken || truth.answered || is_fooled);
            }
            "in_doubt" => invariant!(self, "a doubt has a cause", truth.doubtful),
            "read" => {
                invariant!(self, "what is read is not typed too", !truth.typed);
                let is_whole = truth.handed_over >= message.body.len();
                invariant!(self, "read was handed over whole", is_whole);
            }
            _ => {
                let is_said = message.reason() == "left_in_input";
                invariant!(self, "what is dropped is not typed", !truth.typed || is_said);
                let is_early = message.state == "expired" && now - truth.accepted_at < EXPIRY_MS;
                invariant!(self, "nothing expires early", !is_early || self.wall_jumped);
            }
        }
    }

    /// Checks the whole record, once everything has come to rest.
    pub fn conclude(&self, log: &[Receipt]) {
        self.conclude_requests();
        for accepted in &self.accepted {
            let kept =
                |it: &Receipt| it.message_id == accepted.message_id && it.body == accepted.body;
            invariant!(self, "no accepted message is lost", log.iter().any(kept));
        }
        for receipt in log {
            let stored = &self.stored[&receipt.message_id];
            let is_notice = stored.news.as_deref() == Some("notice");
            invariant!(
                self,
                "a refused send leaves nothing",
                is_notice || self.unrefused[&receipt.body] > 0
            );
            let is_over = stored.is_begun() && !stored.is_under_way();
            let is_mail = stored.target == "operator";
            invariant!(self, "a held message goes out by itself", is_over || is_mail);
        }
        for (place, (agent, id)) in self.typed.iter().enumerate() {
            let first = &self.stored[id];
            let later = self.typed[place + 1..].iter().filter(|(to, _)| to == agent);
            let mut overtaken =
                later.map(|(_, id)| &self.stored[id]).filter(|it| it.number < first.number);
            let may_wait = |other: &Stored| first.mode == "steer" && other.mode != "steer";
            invariant!(self, "order holds", overtaken.all(may_wait));
        }
    }
}
