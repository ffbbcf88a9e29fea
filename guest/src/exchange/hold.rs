//! Whether it is safe to write, and if not, why (S1, S7, S8). Every write passes through here.

use super::Core;
use super::seat::{Seat, Sight};
use crate::redact;
use crate::screen::Reading;
use crate::wit::{Address, Liveness, Mode};

/// A look older than this allows no write.
const FRESH_MS: u64 = 1_000;
/// A key may take this long to show as a draft, and a person who pressed one may press another.
const TYPING_MS: u64 = 1_000;

#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    Paused,
    OperatorInbox,
    NotRegistered,
    NotRunning,
    InboxOnly,
    NoProfile,
    Unreachable(String),
    StaleReading,
    Obstacle(String),
    Gate,
    UnknownScreen,
    Working,
    Draft,
    Typing,
    PasteNotShown,
    WriteFailed(String),
    BehindEarlier,
    Delivering,
}

impl Hold {
    pub fn code(&self) -> &str {
        match self {
            Self::Paused => "messaging_paused",
            Self::OperatorInbox | Self::InboxOnly => "inbox_only",
            Self::NotRegistered => "not_registered",
            Self::NotRunning => "not_running",
            Self::NoProfile => "no_profile",
            Self::Unreachable(_) => "provider_unreachable",
            Self::StaleReading => "stale_reading",
            Self::Obstacle(code) => code,
            Self::Gate => "agent_blocked",
            Self::UnknownScreen => "unknown_screen",
            Self::Working => "working",
            Self::Draft => "draft",
            Self::Typing => "person_typing",
            Self::PasteNotShown => "paste_not_shown",
            Self::WriteFailed(_) => "write_failed",
            Self::BehindEarlier => "behind_earlier_message",
            Self::Delivering => "delivering",
        }
    }

    pub fn explanation(&self) -> String {
        let caused = |text: &str, cause: &str| format!("{text}: {}", redact::plain(cause).trim());
        match self {
            Self::Paused => "messaging is paused until the operator resumes it",
            Self::OperatorInbox => "it waits in the operator's inbox",
            Self::NotRegistered => "the agent is no longer registered",
            Self::NotRunning => "the agent is not running; it gets the message when it starts",
            Self::InboxOnly => "the agent's terminal cannot be written to; it must read its inbox",
            Self::NoProfile => "no profile describes this kind of agent; it must read its inbox",
            Self::Unreachable(cause) => return caused("its terminal cannot be reached", cause),
            Self::StaleReading => "there is no fresh look at its screen yet",
            Self::Obstacle(code) => match code.as_str() {
                "copy_mode" => "a person has scrolled its pane back",
                "stopped" => "the agent is suspended",
                "not_foreground" => "another program has its terminal",
                "input_off" => "input to its pane is switched off",
                "no_bracketed_paste" => "the agent does not take a paste as one piece now",
                _ => return caused("its provider reports an obstacle", code),
            },
            Self::Gate => "the agent is at a dialog or menu, which a person must answer",
            Self::UnknownScreen => "its screen is not recognised, so a write might not be safe",
            Self::Working => "the agent is working; it gets the message when its turn ends",
            Self::Draft => "its input holds other text, which a person must submit or delete",
            Self::Typing => "a person is typing there",
            Self::PasteNotShown => "the pasted text has not shown in its input",
            Self::WriteFailed(cause) => {
                return caused("the write failed and is tried again", cause);
            }
            Self::BehindEarlier => "an earlier message goes first",
            Self::Delivering => "it is being delivered",
        }
        .to_owned()
    }
}

/// What the input must hold for a write.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// For a paste.
    Empty,
    /// For Enter.
    Only(&'a str),
}

impl Input<'_> {
    fn check(self, reading: &Reading) -> Result<(), Hold> {
        match self {
            Self::Empty if reading.input_empty() => Ok(()),
            Self::Only(text) if reading.holds_only(text) => Ok(()),
            Self::Only(_) if reading.input_empty() => Err(Hold::PasteNotShown),
            _ if reading.draft => Err(Hold::Draft),
            _ => Err(Hold::UnknownScreen),
        }
    }
}

impl Core {
    /// The holds that no look can lift.
    pub fn standing_hold(&self, target: &Address, seat: Option<&Seat>) -> Result<(), Hold> {
        if target.agent == crate::scope::OPERATOR {
            return Err(Hold::OperatorInbox);
        }
        if self.ledger.head.get().paused {
            return Err(Hold::Paused);
        }
        if !self.registry.borrow().is_registered(target) {
            return Err(Hold::NotRegistered);
        }
        let seat = seat.filter(|seat| !seat.ended.get()).ok_or(Hold::NotRunning)?;
        let writes = self.provider(&seat.binding.provider).is_some_and(|provider| provider.writes);
        if !writes || !["look", "paste", "enter"].iter().all(|action| self.performs(action)) {
            return Err(Hold::InboxOnly);
        }
        self.profile_of(seat).map(drop).ok_or(Hold::NoProfile)
    }

    /// Whether this look allows a write now.
    pub fn may_write(
        &self,
        seat: &Seat,
        sight: &Sight,
        mode: Mode,
        input: Input,
    ) -> Result<(), Hold> {
        self.standing_hold(seat.agent(), Some(seat))?;
        self.shown_hold(seat, sight, mode, input)?;
        if self.runtime.since(sight.asked_at) > FRESH_MS {
            return Err(Hold::StaleReading);
        }
        Ok(())
    }

    /// The holds that a look shows, however old it is.
    pub fn shown_hold(
        &self,
        seat: &Seat,
        sight: &Sight,
        mode: Mode,
        input: Input,
    ) -> Result<(), Hold> {
        let seen = sight.seen.as_ref().map_err(|cause| Hold::Unreachable(cause.clone()))?;
        if let Some(obstacle) = seen.view.obstacles.first() {
            return Err(Hold::Obstacle(obstacle.clone()));
        }
        let liveness = self.judge(seat, sight).liveness;
        if liveness == Liveness::Blocked {
            return Err(Hold::Gate);
        }
        let known = seen.read.as_ref().filter(|(_, reading)| reading.liveness != Liveness::Unknown);
        let (profile, reading) = known.ok_or(Hold::UnknownScreen)?;
        if liveness == Liveness::Working && !(mode == Mode::Steer && profile.steers()) {
            return Err(Hold::Working);
        }
        input.check(reading)?;
        if seen.view.last_key_ms_ago.is_some_and(|ago| ago < TYPING_MS) {
            return Err(Hold::Typing);
        }
        Ok(())
    }
}
