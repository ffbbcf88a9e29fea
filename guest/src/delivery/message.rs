//! A message, as it is stored. This is a released format: a field is only ever added, with a default.

use serde::{Deserialize, Serialize};

use super::{Event, Inbound, Outbound, Phase};
use crate::admission::Sending;
use crate::envelope::{self, Envelope, Machine, Purpose};
use crate::requests::Request;
use crate::screen::Profile;
use crate::store::Stamp;
use crate::store::records::{StoredAddress, StoredMode, StoredState};
use crate::wit::{Address, Ending, Letter, Mode, Process, State};

/// A longer body is stored apart, so that neither memory nor a change of phase has to carry it.
const INLINE_BYTES: usize = 4_096;
/// How much of a body is shown where there is no room for all of it.
const PREVIEW_BYTES: usize = 256;

/// What a message tells an asker of its request. It asks for no reply and deepens no chain (R4, R5).
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum News {
    /// The reply that ended it.
    Reply,
    /// The component's own word.
    Notice,
}

/// The fields that make up its phase are private: only [`Message::after`] changes them, or the report
/// of another node that has it.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Message {
    /// Its place in the order of acceptance.
    pub number: u64,
    #[serde(with = "StoredAddress")]
    pub sender: Address,
    #[serde(with = "StoredAddress")]
    pub target: Address,
    pub by_operator: bool,
    #[serde(with = "StoredMode")]
    pub mode: Mode,
    /// All of it or, if it is stored apart, its start.
    body: String,
    /// The length of a body that is stored apart.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    long_body_bytes: Option<usize>,
    pub in_reply_to: Option<String>,
    pub depth: u32,
    /// The `key/` records that name it.
    pub keys: Vec<String>,
    #[serde(with = "StoredState")]
    pub(super) state: State,
    /// It is claimed.
    writing: bool,
    /// The process that the write was begun for (W1), as pid and start time.
    pub(super) written_to: Option<(u32, u64)>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    claimed: Option<Stamp>,
    /// The wording of the envelope that was written, if it is not the first.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    wording: Option<u8>,
    /// How it came to its state: a code, and the same for people.
    pub(super) note: Option<(String, String)>,
    /// It is `stalled` or `in_doubt`, but no longer shown as needing attention.
    pub(super) dismissed: bool,
    pub accepted: Stamp,
    pub(super) updated: Stamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub request: Option<Request>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub news: Option<News>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub outbound: Option<Outbound>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub inbound: Option<Inbound>,
}

impl Message {
    pub fn new(sending: Sending, number: u64, depth: u32, keys: Vec<String>, now: Stamp) -> Self {
        let Sending { sender, target, by_operator, mode, letter, in_reply_to, is_request } =
            sending;
        Self {
            number,
            sender,
            target,
            by_operator,
            mode,
            body: letter.body,
            long_body_bytes: None,
            in_reply_to,
            depth,
            keys,
            state: State::Queued,
            writing: false,
            written_to: None,
            claimed: None,
            wording: None,
            note: None,
            dismissed: false,
            accepted: now,
            updated: now,
            request: is_request.then(Request::default),
            news: None,
            outbound: None,
            inbound: None,
        }
    }

    /// A notice about a request, to its asker.
    pub fn notice(
        request: &Self,
        request_id: String,
        body: String,
        number: u64,
        now: Stamp,
    ) -> Self {
        let sending = Sending {
            sender: request.target.clone(),
            target: request.sender.clone(),
            by_operator: false,
            mode: Mode::FollowUp,
            letter: Letter { body, key: None, again: true },
            in_reply_to: Some(request_id),
            is_request: false,
        };
        Self {
            news: Some(News::Notice),
            ..Self::new(sending, number, request.depth, Vec::new(), now)
        }
    }

    pub fn phase(&self) -> Phase {
        match self.state {
            State::Queued if self.writing => Phase::Pasting,
            State::NotSubmitted if self.writing => Phase::Entering,
            State::Queued => Phase::Queued,
            State::NotSubmitted => Phase::NotSubmitted,
            State::Submitted => Phase::Submitted,
            State::Stalled => Phase::Stalled,
            State::InDoubt => Phase::InDoubt,
            State::Active => Phase::Active,
            State::Read => Phase::Read,
            State::Expired => Phase::Expired,
            State::Cleared => Phase::Cleared,
        }
    }

    /// The message after an event, or none if that cannot happen to it now.
    pub fn after(&self, event: &Event, now: Stamp) -> Option<Self> {
        let (from, mut next) = (self.phase(), self.clone());
        let is_ours = self.away().is_none() || *event == Event::Dismissed;
        let phase = from.step(event).filter(|_| is_ours)?;
        next.state = match phase {
            Phase::Queued | Phase::Pasting => State::Queued,
            Phase::Entering | Phase::NotSubmitted => State::NotSubmitted,
            Phase::Submitted => State::Submitted,
            Phase::Stalled => State::Stalled,
            Phase::InDoubt => State::InDoubt,
            Phase::Active => State::Active,
            Phase::Read => State::Read,
            Phase::Expired => State::Expired,
            Phase::Cleared => State::Cleared,
        };
        next.writing = phase.is_claimed();
        if next.state != self.state {
            next.updated = now;
        }
        match event {
            Event::Dismissed => next.dismissed = true,
            Event::Claimed(process) => {
                (next.written_to, next.claimed) = (Some((process.pid, process.started)), Some(now));
                next.wording = Some(self.wording());
            }
            _ => next.note = event.note(from),
        }
        Some(next)
    }

    pub fn state(&self) -> State {
        self.state
    }

    pub fn note(&self) -> Option<&(String, String)> {
        self.note.as_ref()
    }

    pub fn has_note(&self, codes: &[&str]) -> bool {
        self.note().is_some_and(|(code, _)| codes.contains(&code.as_str()))
    }

    /// When it came to its state.
    pub fn updated(&self) -> Stamp {
        self.updated
    }

    /// When it was last claimed. The first release did not record that, and this errs early.
    pub fn claimed(&self) -> Stamp {
        self.claimed.unwrap_or(self.accepted)
    }

    /// When its agent got it, or may first have.
    pub fn taken(&self) -> Stamp {
        if self.phase() == Phase::Read { self.updated } else { self.claimed() }
    }

    /// The process that has it, or may have.
    pub fn taker(&self) -> Option<Process> {
        let pair = match self.phase() {
            Phase::Read => self.request.as_ref()?.reader,
            Phase::Submitted | Phase::Stalled | Phase::InDoubt | Phase::Active => self.written_to,
            _ => None,
        };
        pair.map(|(pid, started)| Process { pid, started })
    }

    /// The code for who or what cleared it.
    pub fn cleared_as(&self) -> &str {
        self.note().map_or("cleared", |(code, _)| code)
    }

    /// The depth that its target's chain has at least, once it has this.
    pub fn chain_depth(&self) -> u32 {
        if self.news.is_some() { 0 } else { self.depth }
    }

    pub fn is_notice(&self) -> bool {
        self.news == Some(News::Notice)
    }

    /// It is a request, and has ended.
    pub fn has_ended(&self) -> bool {
        self.request.as_ref().is_some_and(|request| request.ended().is_some())
    }

    /// It is a request that was answered, or whose turn finished.
    pub fn is_dealt_with(&self) -> bool {
        let ending = self.request.as_ref().and_then(|request| Some(request.ended()?.ending));
        matches!(ending, Some(Ending::Answered | Ending::Finished))
    }

    /// It is a request, and its asker has yet to be told an ending.
    pub fn is_followed(&self) -> bool {
        self.request.as_ref().is_some_and(|request| !request.is_told)
    }

    pub fn is_in_memory(&self) -> bool {
        self.is_open() || self.is_followed() || self.is_unsettled()
    }

    /// When it came to its state or, if that was later, ended.
    pub fn last_changed(&self) -> Stamp {
        let ended = self.request.as_ref().and_then(|request| Some(request.ended()?.at));
        ended.filter(|at| at.is_after(self.updated)).unwrap_or(self.updated)
    }

    /// Whether it is in its target's queue.
    pub fn is_open(&self) -> bool {
        let phase = self.phase();
        phase.is_pending()
            || phase == Phase::Submitted
            || (phase.is_unconfirmed() && !self.dismissed)
    }

    pub fn was_written_to(&self, process: Process) -> bool {
        self.written_to == Some((process.pid, process.started))
    }

    /// Its body, unless that is stored apart.
    pub fn whole_body(&self) -> Option<&str> {
        self.long_body_bytes.is_none().then_some(&self.body)
    }

    pub fn preview(&self) -> &str {
        &self.body[..self.body.floor_char_boundary(PREVIEW_BYTES)]
    }

    pub fn body_bytes(&self) -> usize {
        self.long_body_bytes.unwrap_or(self.body.len())
    }

    /// Gives up a body that should be stored apart, and keeps its start.
    pub fn take_long_body(&mut self) -> Option<String> {
        self.whole_body().filter(|body| body.len() > INLINE_BYTES)?;
        self.long_body_bytes = Some(self.body.len());
        let preview = self.preview().to_owned();
        Some(std::mem::replace(&mut self.body, preview))
    }

    /// What is typed for it, or has been.
    pub fn text(&self, message_id: &str, body: &str, profile: &Profile) -> String {
        let envelope = Envelope {
            message_id,
            sender: &self.sender,
            target: &self.target,
            by_operator: self.by_operator,
            in_reply_to: self.in_reply_to.as_deref(),
            body,
            purpose: match self.news {
                None => Purpose::Message,
                Some(News::Reply) => Purpose::Answer,
                Some(News::Notice) => Purpose::Notice,
            },
        };
        let machine = self
            .inbound
            .as_ref()
            .map(|it| Machine { name: &it.machine, by_operator: it.by_operator });
        envelope::compose_in(self.wording(), &envelope, machine, profile)
    }

    fn wording(&self) -> u8 {
        if self.phase() == Phase::Queued { envelope::WORDING } else { self.wording.unwrap_or(1) }
    }
}
