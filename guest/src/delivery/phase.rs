//! The life of a message. [`Phase::step`] has every transition that there is.

use super::Hold;
use crate::redact;
use crate::wit::Process;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    /// Stored, and nothing of it is written.
    Queued,
    /// Claimed for the paste: bytes may be on their way.
    Pasting,
    /// Pasted, and claimed for the Enter.
    Entering,
    /// Pasted, with Enter withheld.
    NotSubmitted,
    Submitted,
    Stalled,
    InDoubt,
    Active,
    Read,
    Expired,
    Cleared,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Event {
    /// A write to this process is about to begin. A claim is stored before the look that allows
    /// the write, so a crash leaves a message in doubt and never types it twice.
    Claimed(Process),
    /// Nothing was written after all.
    Released,
    Pasted,
    /// Enter was not safe.
    Withheld(Hold),
    /// Enter was pressed, or the agent's own channel took the text.
    Entered,
    Doubted(Doubt),
    /// Its text stands alone in the input, where a write of unknown outcome left it.
    FoundInInput,
    /// No turn was seen in time.
    TimedOut {
        left_in_input: bool,
    },
    ProcessEnded,
    Taken(Proof),
    /// All of it was handed over from the inbox.
    HandedOver,
    Expired,
    Cleared,
    /// Its sender or the operator took it back.
    Cancelled,
    /// It is a notice, and its target has had later news.
    Outdated,
    /// The agent's own channel turned it down by policy, for this cause.
    Refused(String),
    /// The agent was given it as a prompt, and did not run it.
    Declined,
    /// It no longer needs anyone's attention.
    Dismissed,
    /// It came from another node, and this one will not deliver it: a code, and the same for people.
    Rejected(String, String),
    /// It goes back to the node that it came from.
    HandedBack,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Doubt {
    /// The exchange stopped during a claim.
    Interrupted,
    /// The host cannot say whether it wrote, for this cause.
    WriteUncertain(String),
    /// The text has not shown in the time that it was given.
    NeverShown,
    /// The text was in the input, and no longer is.
    LeftInput,
}

/// How it is known that the agent took a message.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Proof {
    Hook,
    InTranscript,
    SeenWorking,
    Answered,
}

impl Phase {
    /// The phase after an event, or none if the event cannot happen to a message in this one.
    pub fn step(self, event: &Event) -> Option<Self> {
        use Doubt::{Interrupted, LeftInput, NeverShown, WriteUncertain};
        use Event::*;
        use Phase::*;
        Some(match (self, event) {
            (Queued, Claimed(_)) => Pasting,
            (Queued, HandedOver) => Read,
            (Queued | NotSubmitted, Event::Expired) => Self::Expired,
            (Queued | NotSubmitted, Event::Cleared | Cancelled | Rejected(..)) => Self::Cleared,
            (Queued, Outdated | HandedBack) | (Pasting, Refused(_)) => Self::Cleared,

            (Pasting, Released | ProcessEnded) => Queued,
            (Pasting, Pasted) | (NotSubmitted, Claimed(_)) => Entering,
            (Entering, Withheld(_)) | (InDoubt, FoundInInput) => NotSubmitted,
            (Pasting | Entering, Entered) => Submitted,

            (Pasting | Entering, Doubted(Interrupted | WriteUncertain(_))) => InDoubt,
            (NotSubmitted, Doubted(NeverShown | LeftInput)) => InDoubt,
            (Entering | NotSubmitted, ProcessEnded) => InDoubt,
            (Submitted, TimedOut { .. } | ProcessEnded) => Stalled,
            (Stalled | InDoubt, Dismissed) => self,
            // A screen shows a prompt, and work, while a hook has yet to turn it down.
            (
                Pasting | Entering | NotSubmitted | Submitted | Stalled | InDoubt | Active,
                Declined,
            ) => Stalled,

            // An agent may answer what it found in its log, while the text is still in its input.
            (Pasting | Entering | NotSubmitted, Taken(Proof::Answered)) => return None,
            (Pasting | Entering | NotSubmitted | Submitted | Stalled | InDoubt, Taken(_)) => Active,
            _ => return None,
        })
    }

    /// Its receipt says `queued` or `not_submitted`.
    pub fn is_pending(self) -> bool {
        matches!(self, Self::Queued | Self::Pasting | Self::Entering | Self::NotSubmitted)
    }

    pub fn is_claimed(self) -> bool {
        matches!(self, Self::Pasting | Self::Entering)
    }

    pub fn is_unconfirmed(self) -> bool {
        matches!(self, Self::Stalled | Self::InDoubt)
    }
}

/// The codes of the doubts after which the text may yet turn up in the input.
pub const MAY_BE_IN_INPUT: [&str; 3] = ["interrupted", "write_uncertain", "paste_not_shown"];

pub const DECLINED: &str = "declined";

impl Event {
    /// How a message that was in phase `from` came to its next: a code, and the same for people.
    pub fn note(&self, from: Phase) -> Option<(String, String)> {
        let (code, text) = match self {
            Self::Withheld(hold) => return Some((hold.code().to_owned(), hold.explanation())),
            Self::Doubted(Doubt::WriteUncertain(cause)) => {
                let cause = redact::plain(cause);
                let text = format!("the write may or may not have happened: {}", cause.trim());
                return Some(("write_uncertain".to_owned(), text));
            }
            Self::Refused(cause) => {
                let text =
                    format!("the agent's own settings refuse it: {}", redact::plain(cause).trim());
                return Some(("refused_by_agent".to_owned(), text));
            }
            Self::Rejected(code, text) => (code.as_str(), text.as_str()),
            Self::HandedBack => {
                ("handed_back", "it went back to its sender's machine, to follow its agent")
            }
            Self::Declined => (
                DECLINED,
                "the agent was given it, and no turn ran; a hook of its user may have declined it",
            ),
            Self::Outdated => ("outdated", "its target has had later news of the request"),
            Self::Doubted(Doubt::Interrupted) => {
                ("interrupted", "peerage stopped in the middle of the write")
            }
            Self::Doubted(Doubt::NeverShown) => {
                ("paste_not_shown", "its text was pasted, but has not shown in the agent's input")
            }
            Self::Doubted(Doubt::LeftInput) => (
                "left_input",
                "its text is not in the agent's input, and was not seen to be submitted",
            ),
            Self::TimedOut { left_in_input: true } => (
                "left_in_input",
                "the agent did not take the Enter, and the text is still in its input",
            ),
            Self::TimedOut { left_in_input: false } => (
                "no_activity",
                "it was entered, but no turn was seen to follow; look before sending it again",
            ),
            Self::ProcessEnded if from != Phase::Pasting => {
                ("not_running", "the process that it was written to ended before a turn was seen")
            }
            Self::Taken(Proof::Hook) => ("hook", "the agent's hook reported it as a prompt"),
            Self::Taken(Proof::InTranscript) => {
                ("in_transcript", "it moved into the agent's transcript")
            }
            Self::Taken(Proof::SeenWorking) => ("seen_working", "the agent was seen working on it"),
            Self::Taken(Proof::Answered) => ("answered", "its target has answered it"),
            Self::Expired | Self::Cleared | Self::Cancelled if from == Phase::NotSubmitted => {
                ("left_in_input", "its text may still be in the agent's input, unsubmitted")
            }
            Self::Cancelled => ("cancelled", "it was taken back before it was delivered"),
            _ => return None,
        };
        Some((code.to_owned(), text.to_owned()))
    }
}
