//! One event, as it is stored. A case or a field is only ever added, the latter with a default.

use serde::{Deserialize, Serialize};

use super::Exit;
use crate::delivery::Message;
use crate::requests::ending_name;
use crate::store::records::{StoredAddress, StoredEnding};
use crate::store::{Stamp, Store};
use crate::wit::{Address, Detail, Ending, HistoryEvent};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Record {
    pub at: Stamp,
    #[serde(with = "StoredAddress")]
    pub agent: Address,
    pub fact: Fact,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fact {
    Started {
        kind: Option<String>,
        folder: String,
    },
    Blocked {
        question: Option<String>,
    },
    Unblocked,
    Exited(Exit),
    /// These two happened on another node, and have the time at which this one learned of them.
    StartedOn {
        machine: String,
    },
    ExitedOn {
        machine: String,
        exit: Exit,
    },
    Message {
        #[serde(with = "StoredAddress")]
        sender: Address,
        number: u64,
        /// The id of another node's message.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        is_request: bool,
        in_reply_to: Option<String>,
        preview: String,
    },
    Ending {
        #[serde(with = "StoredAddress")]
        sender: Address,
        number: u64,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        id: Option<String>,
        #[serde(with = "StoredEnding")]
        ending: Ending,
    },
    /// With `of_goal`, the record's agent is that goal's operator.
    Renamed {
        former: String,
        of_goal: bool,
    },
}

impl Record {
    pub fn of_new(message: &Message) -> Self {
        let fact = Fact::Message {
            sender: message.sender.clone(),
            number: message.number,
            id: message.inbound.as_ref().map(|inbound| inbound.id.clone()),
            is_request: message.request.is_some(),
            in_reply_to: message.in_reply_to.clone(),
            preview: message.preview().to_owned(),
        };
        Self { at: message.accepted, agent: message.target.clone(), fact }
    }

    pub fn of_ended(message: &Message) -> Option<Self> {
        let ended = message.request.as_ref()?.ended()?;
        let (sender, number) = (message.sender.clone(), message.number);
        let id = message.inbound.as_ref().map(|inbound| inbound.id.clone());
        let fact = Fact::Ending { sender, number, id, ending: ended.ending };
        Some(Self { at: ended.at, agent: message.target.clone(), fact })
    }

    pub fn sender(&self) -> Option<&Address> {
        match &self.fact {
            Fact::Message { sender, .. } | Fact::Ending { sender, .. } => Some(sender),
            _ => None,
        }
    }

    pub fn parties_mut(&mut self) -> impl Iterator<Item = &mut Address> {
        let sender = match &mut self.fact {
            Fact::Message { sender, .. } | Fact::Ending { sender, .. } => Some(sender),
            _ => None,
        };
        sender.into_iter().chain([&mut self.agent])
    }

    pub fn into_event(self, id: String, store: &Store) -> HistoryEvent {
        let (explanation, sender) = (self.in_words(), self.sender().cloned());
        let (mut message_id, mut ending, mut exit) = (None, None, None);
        let flag = |is_set: bool| is_set.then(|| true.to_string());
        let (kind, details) = match self.fact {
            Fact::Started { kind, folder } => {
                ("started", vec![("kind", kind), ("folder", Some(folder))])
            }
            Fact::Blocked { question } => ("blocked", vec![("question", question)]),
            Fact::Unblocked => ("unblocked", Vec::new()),
            Fact::Exited(how) => {
                exit = how.status;
                ("exited", vec![("crashed", flag(how.is_crash()))])
            }
            Fact::StartedOn { machine } => ("started", vec![("machine", Some(machine))]),
            Fact::ExitedOn { machine, exit: how } => {
                exit = how.status;
                ("exited", vec![("crashed", flag(how.is_crash())), ("machine", Some(machine))])
            }
            Fact::Message { number, id, is_request, in_reply_to, preview, .. } => {
                message_id = id.or(Some(store.id_of_number(number)));
                let (request, preview) = (flag(is_request), Some(preview));
                let details =
                    vec![("request", request), ("in_reply_to", in_reply_to), ("preview", preview)];
                ("message", details)
            }
            Fact::Ending { number, id, ending: how, .. } => {
                (message_id, ending) = (id.or(Some(store.id_of_number(number))), Some(how));
                ("ending", Vec::new())
            }
            Fact::Renamed { former, .. } => ("renamed", vec![("former_name", Some(former))]),
        };
        let given = |(name, value): (&str, Option<String>)| Some(Detail::new(name, value?));
        HistoryEvent {
            id,
            at_ms: self.at.wall_ms,
            kind: kind.into(),
            agent: self.agent,
            sender,
            message_id,
            ending,
            exit,
            explanation,
            details: details.into_iter().filter_map(given).collect(),
        }
    }

    fn in_words(&self) -> String {
        let Address { goal, agent } = &self.agent;
        let from = self.sender().map_or(String::new(), |sender| match sender.goal == *goal {
            true => sender.agent.clone(),
            false => format!("{}/{}", sender.goal, sender.agent),
        });
        match &self.fact {
            Fact::Started { kind, folder } => {
                let kind = kind.as_ref().map(|kind| format!(" as {kind}")).unwrap_or_default();
                let place = if folder.is_empty() { "" } else { " in " };
                format!("{agent} started{kind}{place}{folder}")
            }
            Fact::Blocked { question: Some(question) } => {
                format!("{agent} is at a dialog: {question}")
            }
            Fact::Blocked { question: None } => format!("{agent} is at a dialog or menu"),
            Fact::Unblocked => format!("{agent} is past its dialog"),
            Fact::Exited(exit) => format!("{agent} {}", exit.as_predicate()),
            Fact::StartedOn { machine } => format!("{agent} started on {machine}"),
            Fact::ExitedOn { machine, exit } => {
                format!("{agent}, on {machine}, {}", exit.as_predicate())
            }
            Fact::Message { is_request, in_reply_to, preview, .. } => {
                let verb = match (is_request, in_reply_to) {
                    (true, _) => "asked",
                    (_, Some(_)) => "replied to",
                    _ => "wrote to",
                };
                format!("{from} {verb} {agent}: {preview}")
            }
            Fact::Ending { ending, .. } => {
                format!("the request from {from} to {agent} ended as {}", ending_name(*ending))
            }
            Fact::Renamed { former, of_goal: true } => format!("the goal {former} is now {goal}"),
            Fact::Renamed { former, .. } => format!("{former} is now {agent}"),
        }
    }
}
