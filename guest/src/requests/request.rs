//! What is stored of a request, inside its message. A field is only ever added, with a default.

use serde::{Deserialize, Serialize};

use crate::store::records::{StoredEnding, optional_exit_status};
use crate::store::{Stamp, Store};
use crate::wit::{Ending, ExitStatus};

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Request {
    /// The process that read it from its inbox, as pid and start time.
    pub reader: Option<(u32, u64)>,
    /// What its asker was last told that it is stuck at, and when, while that lasts.
    pub stuck: Option<(Stuck, Stamp)>,
    /// The number of the last notice about it.
    pub notice: Option<u64>,
    ended: Option<Ended>,
    /// Its asker has been given the ending, or a message with it is stored.
    pub is_told: bool,
    /// Its asker has collected an answer whose reply has yet to come from another node.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_collected: bool,
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Stuck {
    Dialog,
    Stalled,
    InDoubt,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Ended {
    #[serde(with = "StoredEnding")]
    pub ending: Ending,
    /// A code for how it came to that.
    pub reason: String,
    pub at: Stamp,
    /// The number of the reply.
    pub reply: Option<u64>,
    /// The id of a reply from another node.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reply_id: Option<String>,
    /// A final text is stored, under a key of its own.
    pub has_text: bool,
    #[serde(with = "optional_exit_status")]
    pub exit: Option<ExitStatus>,
    pub limitations: Vec<String>,
}

impl Request {
    pub fn ended(&self) -> Option<&Ended> {
        self.ended.as_ref()
    }

    /// The reply that another node has told of is stored here now.
    pub fn set_reply(&mut self, number: u64) {
        self.ended.iter_mut().for_each(|ended| ended.reply = Some(number));
    }

    /// Ends it, unless it has ended already, and says whether it did.
    pub fn end(&mut self, ended: Ended) -> bool {
        let is_first = self.ended.is_none();
        self.ended.get_or_insert(ended);
        self.stuck = None;
        is_first
    }
}

impl Ended {
    pub fn new(ending: Ending, reason: &str, at: Stamp) -> Self {
        let (reason, limitations) = (reason.to_owned(), Vec::new());
        Self {
            ending,
            reason,
            at,
            reply: None,
            reply_id: None,
            has_text: false,
            exit: None,
            limitations,
        }
    }

    pub fn reply_id(&self, store: &Store) -> Option<String> {
        self.reply_id.clone().or(self.reply.map(|number| store.id_of_number(number)))
    }

    pub fn name(&self) -> &'static str {
        ending_name(self.ending)
    }
}

pub fn ending_name(ending: Ending) -> &'static str {
    match ending {
        Ending::Answered => "answered",
        Ending::Finished => "finished",
        Ending::Interrupted => "interrupted",
        Ending::Exited => "exited",
        Ending::Dropped => "dropped",
    }
}

impl Stuck {
    pub fn code(self) -> &'static str {
        match self {
            Self::Dialog => "dialog",
            Self::Stalled => "stalled",
            Self::InDoubt => "in_doubt",
        }
    }
}
