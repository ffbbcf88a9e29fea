//! What nodes say to one another. A frame is a [`Header`] on one line, and then a list of [`Item`]s, in JSON.
//!
//! Releases meet here. A field is only ever added, with a default, and a node passes over the items
//! that it does not know. What an earlier release must not misread needs a higher `needs`.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::roster::Roster;
use crate::delivery::{News, Recall};
use crate::directory::LiveRow;
use crate::history::Exit;
use crate::redact::plain;
use crate::requests::Stuck;
use crate::store::records::{StoredEnding, StoredMode, StoredState, optional_exit_status};
use crate::wit::{
    Ending, ExcerptQuery, ExitStatus, Liveness, Member, Mode, Observation, Problem, State,
    TurnList, Waited,
};

pub const VERSION: u32 = 1;
pub const MAX_FRAME_BYTES: usize = 256 << 10;
/// A longer list of items is sent in parts of this size.
pub const PART_BYTES: usize = MAX_FRAME_BYTES - 2_048;
pub const MAX_PARTS: usize = 64;
pub const MAX_ITEMS: usize = 1_024;

/// What every release can read of every other's header.
#[derive(Serialize, Deserialize)]
pub struct Label {
    /// The earliest version that can read the rest.
    pub needs: u32,
    pub version: u32,
    pub goal: String,
    pub from: String,
    pub to: String,
    #[serde(default)]
    pub is_durable: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Header {
    #[serde(flatten)]
    pub label: Label,
    pub sent: Moment,
    /// Counts the frames of one run. The parts of one list have the same.
    pub sequence: u64,
    /// When the receiver sent the last frames that the sender has had. It proves a frame fresh by
    /// the receiver's own clock.
    pub echoes: Vec<Moment>,
    pub wall_ms: i64,
    /// The revision of the sender's roster.
    pub roster: u64,
    /// The marks of the sender's placement, and of the receiver's as the sender knows it.
    pub placement: u64,
    pub knows: u64,
    /// Which part this is, and of how many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<(usize, usize)>,
}

/// A run of a node, and a time by its monotonic clock.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Moment(pub u64, pub u64);

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Item {
    Roster(Roster),
    /// The owner has taken the receiver off the link.
    Revoked,
    Placement(Placement),
    /// Who waits for whom on the sender. A frame with none says that nobody does.
    Waits(Vec<Wait>),
    Offer(Offer),
    Deferral(Deferral),
    Report(Report),
    /// A report's message and mark.
    Ack(String, u64),
    Question(u64, Question),
    Answer(u64, Result<Answer, Problem>),
}

/// The agents that run on a node, each with a number for its process, and those that have.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    pub running: BTreeMap<String, u64>,
    pub stopped: BTreeSet<String>,
    /// The number of each stopped one's process and, once it is on record, how that ended.
    #[serde(default)]
    pub exits: BTreeMap<String, (u64, Option<Exit>)>,
}

impl Placement {
    pub fn exit_of(&self, agent: &str, process: u64) -> Option<Exit> {
        self.exits.get(agent).filter(|(ended, _)| *ended == process)?.1
    }

    /// Whether it runs or has stopped.
    pub fn last_process(&self, agent: &str) -> Option<u64> {
        self.running.get(agent).or(self.exits.get(agent).map(|(process, _)| process)).copied()
    }

    pub fn known_exits(&self) -> impl Iterator<Item = (&String, u64, Exit)> {
        self.exits.iter().filter_map(|(agent, (process, exit))| Some((agent, *process, (*exit)?)))
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Wait {
    pub asker: String,
    pub target: String,
    pub request: String,
}

/// A message for the receiver to store.
#[derive(Serialize, Deserialize)]
pub struct Offer {
    pub id: String,
    pub attempt: u32,
    /// The id and the attempt of the message that must be stored first.
    pub after: Option<(String, u32)>,
    /// An earlier one is elsewhere, so this one is to be handed back.
    pub is_out_of_order: bool,
    pub recall: Option<Recall>,
    pub sender: String,
    pub target: String,
    pub by_operator: bool,
    #[serde(with = "StoredMode")]
    pub mode: Mode,
    pub body: String,
    pub in_reply_to: Option<String>,
    pub depth: u32,
    pub is_request: bool,
    pub news: Option<News>,
}

/// An offer was not stored, and may be made again.
#[derive(Serialize, Deserialize)]
pub struct Deferral {
    pub id: String,
    pub hold: (String, String),
    pub retry_ms: u64,
}

/// What has become of a message, for the node that accepted it.
#[derive(Serialize, Deserialize)]
pub struct Report {
    pub id: String,
    pub attempt: u32,
    pub revision: u64,
    /// Tells it from other reports of this revision.
    pub mark: u64,
    pub is_handed_back: bool,
    #[serde(with = "StoredState")]
    pub state: State,
    pub note: Option<(String, String)>,
    pub hold: Option<(String, String)>,
    pub is_open: bool,
    pub stuck: Option<(Stuck, String)>,
    pub end: Option<End>,
}

#[derive(Serialize, Deserialize)]
pub struct End {
    #[serde(with = "StoredEnding")]
    pub ending: Ending,
    pub reason: String,
    pub reply_id: Option<String>,
    pub answer: Option<String>,
    #[serde(with = "optional_exit_status")]
    pub exit: Option<ExitStatus>,
    pub limitations: Vec<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Question {
    /// The rows of these agents, after a look at each.
    Look(Vec<String>),
    About {
        asker: String,
        agent: String,
        inquiry: Inquiry,
    },
    Register(String),
    AdmitGuest(Member),
    /// The sender leaves. If it is the owner, the link ends.
    Leave,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Inquiry {
    Observe(Option<ExcerptQuery>),
    Transcript(Option<u32>),
    Wait { process: u64, until: Vec<Liveness>, timeout_ms: u64 },
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Done,
    /// Their times are by a wall clock that now shows `wall_ms`.
    Rows {
        wall_ms: i64,
        rows: BTreeMap<String, LiveRow>,
    },
    Observation(Box<Observation>),
    Transcript(TurnList),
    Waited(Box<Waited>),
}

/// The frames for one list of items.
pub fn encode(mut header: Header, items: &str) -> Vec<String> {
    let (mut rest, mut parts) = (items, Vec::new());
    while !rest.is_empty() {
        let (part, after) = rest.split_at(rest.floor_char_boundary(PART_BYTES));
        parts.push(part);
        rest = after;
    }
    let frame = |(index, part): (usize, &&str)| {
        header.part = (parts.len() > 1).then_some((index, parts.len()));
        [&serde_json::to_string(&header).unwrap_or_default(), "\n", part].concat()
    };
    parts.iter().enumerate().map(frame).collect()
}

/// None if it is no list. An item that cannot be read is None within it.
pub fn decode(items: &str) -> Option<Vec<Option<Item>>> {
    let values: Vec<Value> = serde_json::from_str(items).ok()?;
    let read = |mut value: Value| {
        clean(&mut value);
        serde_json::from_value(value).ok()
    };
    (values.len() <= MAX_ITEMS).then(|| values.into_iter().map(read).collect())
}

/// Takes control sequences out of all of another node's text, but what is kept as it was sent.
pub fn clean(value: &mut Value) {
    match value {
        Value::String(text) => *text = plain(text),
        Value::Array(values) => values.iter_mut().for_each(clean),
        Value::Object(members) => {
            let is_verbatim =
                |name: &str, it: &Value| matches!(name, "body" | "answer") && it.is_string();
            members
                .iter_mut()
                .filter(|(name, it)| !is_verbatim(name, it))
                .for_each(|(_, it)| clean(it));
        }
        _ => {}
    }
}

/// Another node's past time by this node's wall clock, given what the two showed at one moment.
pub fn local_time(time_ms: i64, theirs_ms: i64, ours_ms: i64) -> i64 {
    ours_ms.saturating_sub(theirs_ms.saturating_sub(time_ms).max(0))
}

/// A number that differs when the value does.
pub fn mark_of(value: &impl Serialize) -> u64 {
    use sha2::{Digest, Sha256};
    let digest = Sha256::digest(serde_json::to_vec(value).unwrap_or_default());
    digest.iter().take(6).fold(0, |mark, byte| mark << 8 | u64::from(*byte))
}
