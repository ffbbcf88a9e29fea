//! Whether it is safe to write, and if not, why (S1, S7, S8). Every write passes through here.

use std::rc::Rc;

use super::{Message, Phase};
use crate::context::Context;
use crate::presence::{Look, Session};
use crate::redact;
use crate::scope::OPERATOR;
use crate::screen::Reading;
use crate::wit::{Address, Liveness, Mode};

/// A look older than this allows no write.
const FRESH_MS: u64 = 1_000;
/// A key may take this long to show as a draft, and a person who pressed one may press another.
const TYPING_MS: u64 = 1_000;
/// The obstacles that only keep keys from arriving.
const TO_TYPING: [&str; 6] = [
    "submit_key_unknown",
    "copy_mode",
    "input_off",
    "no_bracketed_paste",
    "paste_mode_unknown",
    "redrawing",
];

#[derive(Debug, Clone, PartialEq)]
pub enum Hold {
    Paused,
    OperatorInbox,
    NotRegistered,
    NotRunning,
    InboxOnly,
    NoProfile,
    SharedSession,
    Unreachable(String),
    StaleReading,
    Obstacle(String),
    Gate,
    SideConversation,
    UnknownScreen,
    Working,
    Draft,
    LeftInInput,
    Typing,
    PasteNotShown,
    WriteFailed(String),
    BehindEarlier,
    BeingRead,
    Delivering,
    /// A code for what holds it on a link or another node, and the same for people.
    Linked(String, String),
}

impl Hold {
    pub fn code(&self) -> &str {
        match self {
            Self::Paused => "messaging_paused",
            Self::OperatorInbox | Self::InboxOnly => "inbox_only",
            Self::NotRegistered => "not_registered",
            Self::NotRunning => "not_running",
            Self::NoProfile => "no_profile",
            Self::SharedSession => "shared_session",
            Self::Unreachable(_) => "provider_unreachable",
            Self::StaleReading => "stale_reading",
            Self::Obstacle(code) | Self::Linked(code, _) => code,
            Self::Gate => "agent_blocked",
            Self::SideConversation => "side_conversation",
            Self::UnknownScreen => "unknown_screen",
            Self::Working => "working",
            Self::Draft => "draft",
            Self::LeftInInput => "left_in_input",
            Self::Typing => "person_typing",
            Self::PasteNotShown => "paste_not_shown",
            Self::WriteFailed(_) => "write_failed",
            Self::BehindEarlier => "behind_earlier_message",
            Self::BeingRead => "being_read",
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
            Self::SharedSession => {
                "its session has moved to a shared process, so its terminal may show another \
                 conversation; start it again with `peerage run`"
            }
            Self::Unreachable(cause) => return caused("its terminal cannot be reached", cause),
            Self::StaleReading => "there is no fresh look at its screen yet",
            Self::Obstacle(code) => match code.as_str() {
                "copy_mode" => "a person has scrolled its pane back",
                "stopped" => "the agent is suspended",
                "not_foreground" => "another program has its terminal",
                "input_off" => "input to its pane is switched off",
                "not_reading" => "the agent has not read what was last sent to its terminal",
                "resuming" => "the agent has yet to load the conversation that it resumes",
                "paste_mode_unknown" => {
                    "its terminal cannot say whether it takes a paste; start it with `peerage run`"
                }
                "submit_key_unknown" => {
                    "its key bindings have no submit key that peerage knows and can press; bind \
                     one such as ctrl+s, and start the agent again"
                }
                "no_bracketed_paste" => "the agent does not take a paste as one piece now",
                _ => return caused("its provider reports an obstacle", code),
            },
            Self::Gate => "the agent is at a dialog or menu, which a person must answer",
            Self::SideConversation => "a side chat or a subagent is on its screen; go back from it",
            Self::UnknownScreen => "its screen is not recognised, so a write might not be safe",
            Self::Working => "the agent is working; it gets the message when its turn ends",
            Self::Draft => "its input holds other text, which a person must submit or delete",
            Self::LeftInInput => {
                "an earlier message is still in its input; press Enter there, or delete it"
            }
            Self::Typing => "a person is typing there",
            Self::PasteNotShown => "the pasted text has not shown in its input",
            Self::WriteFailed(cause) => {
                return caused("the write failed and is tried again", cause);
            }
            Self::BehindEarlier => "an earlier message goes first",
            Self::BeingRead => "the agent is reading it from its inbox",
            Self::Delivering => "it is being delivered",
            Self::Linked(_, explanation) => explanation,
        }
        .to_owned()
    }

    /// Whether a screen that is still being drawn could cause it.
    pub fn may_pass_at_once(&self) -> bool {
        match self {
            Self::Obstacle(code) => matches!(code.as_str(), "not_reading" | "redrawing"),
            Self::PasteNotShown | Self::Draft | Self::UnknownScreen | Self::StaleReading => true,
            _ => false,
        }
    }
}

/// What the input must hold for a write.
#[derive(Clone, Copy)]
pub enum Input<'a> {
    /// For a paste.
    Empty,
    /// For Enter.
    Only(&'a str),
    /// Anything, for the agent's own channel.
    Any,
}

impl Input<'_> {
    fn check(self, reading: &Reading) -> Result<(), Hold> {
        match self {
            Self::Any => Ok(()),
            Self::Empty if reading.input_empty() => Ok(()),
            Self::Only(text) if reading.holds_only(text) => Ok(()),
            Self::Only(_) if reading.input_empty() => Err(Hold::PasteNotShown),
            _ if reading.draft => Err(Hold::Draft),
            _ => Err(Hold::UnknownScreen),
        }
    }
}

/// The holds that no look can lift.
pub fn standing_hold(
    cx: &Context,
    target: &Address,
    session: Option<&Session>,
) -> Result<(), Hold> {
    if target.agent == OPERATOR {
        return Err(Hold::OperatorInbox);
    }
    if cx.store.is_paused() {
        return Err(Hold::Paused);
    }
    if !cx.registry.borrow().is_registered(target) {
        return Err(Hold::NotRegistered);
    }
    let session = session.filter(|session| !session.has_ended()).ok_or(Hold::NotRunning)?;
    if !cx.providers.can_write(&session.binding()) {
        return Err(Hold::InboxOnly);
    }
    if session.is_shared() {
        return Err(Hold::SharedSession);
    }
    let profile = cx.sessions.profile_of(session).ok_or(Hold::NoProfile)?;
    if profile.is_inbox_only() { Err(Hold::InboxOnly) } else { Ok(()) }
}

/// What is known of an agent at one moment.
pub struct Conditions<'a> {
    pub now: u64,
    pub standing: Result<(), Hold>,
    pub look: &'a Look,
    /// By the look, its provider and the agent's hooks together.
    pub liveness: Liveness,
    /// Its own channel can take a message with no typing (S12).
    pub can_hand_over: bool,
    /// It looks idle, but the end of a request that it took is not certain yet.
    is_finishing: bool,
}

impl<'a> Conditions<'a> {
    pub fn of(cx: &Context, session: &Session, look: &'a Look) -> Self {
        let standing = standing_hold(cx, session.agent(), Some(session));
        let (now, liveness) = (cx.runtime.now(), session.judge(look).liveness);
        let can_hand_over = cx.providers.performs("hand-over")
            && look.view().is_some_and(|view| view.channel_open)
            && session.may_try_channel(now);
        let is_taken = |request: &Rc<Message>| {
            let has_arrived = matches!(request.phase(), Phase::Active | Phase::Read);
            has_arrived && !request.has_ended() && request.taker() == Some(session.process())
        };
        let is_finishing = matches!(liveness, Liveness::Idle | Liveness::Done)
            && cx.store.requests(session.agent(), |requests| requests.begun().any(is_taken));
        Self { now, standing, look, liveness, can_hand_over, is_finishing }
    }

    /// What the input must hold for a delivery to begin.
    pub fn input_to_begin(&self) -> Input<'static> {
        if self.can_hand_over { Input::Any } else { Input::Empty }
    }

    /// The gate that every write passes.
    pub fn may_write(&self, mode: Mode, input: Input) -> Result<(), Hold> {
        self.standing.clone()?;
        self.shown_hold(mode, input)?;
        if self.now.saturating_sub(self.look.asked_at) > FRESH_MS {
            return Err(Hold::StaleReading);
        }
        Ok(())
    }

    /// The holds that the look shows, however old it is.
    pub fn shown_hold(&self, mode: Mode, input: Input) -> Result<(), Hold> {
        let seen = self.look.seen.as_ref().map_err(|cause| Hold::Unreachable(cause.clone()))?;
        let is_typed = !matches!(input, Input::Any);
        let is_in_the_way = |code: &&String| is_typed || !TO_TYPING.contains(&code.as_str());
        // The reading then has a gate or a turn, and no input, which holds it below.
        let is_read = |code: &&String| self.look.profile().is_some_and(|it| it.means_busy(code));
        let mut obstacles = seen.view.obstacles.iter().filter(|code| !is_read(code));
        if let Some(obstacle) = obstacles.find(is_in_the_way) {
            return Err(Hold::Obstacle(obstacle.clone()));
        }
        if self.liveness == Liveness::Blocked {
            return Err(Hold::Gate);
        }
        if is_typed && self.look.reading().is_some_and(|reading| reading.aside) {
            return Err(Hold::SideConversation);
        }
        let known = seen.read.as_ref().filter(|(_, reading)| reading.liveness != Liveness::Unknown);
        let reading = known.map(|(_, reading)| reading).filter(|_| is_typed);
        if is_typed && reading.is_none() {
            return Err(Hold::UnknownScreen);
        }
        // Typing needs the screen's own leave, whatever the agent says.
        let is_working = self.liveness == Liveness::Working
            || reading.is_some_and(|reading| reading.liveness == Liveness::Working)
            || (self.is_finishing && !matches!(input, Input::Only(_)));
        if is_working && !(mode == Mode::Steer && self.look.profile().is_some_and(|it| it.steers()))
        {
            return Err(Hold::Working);
        }
        let Some(reading) = reading else { return Ok(()) };
        input.check(reading)?;
        if seen.view.last_key_ms_ago.is_some_and(|ago| ago < TYPING_MS) {
            return Err(Hold::Typing);
        }
        Ok(())
    }

    /// Whether a turn is running that only a steer can enter (S6).
    pub fn takes_only_steers(&self) -> bool {
        self.liveness == Liveness::Working && self.look.profile().is_some_and(|it| it.steers())
    }
}
