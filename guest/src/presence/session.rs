//! One bound process, and its liveness by its own word, its screen and its provider (P2, T2).

use std::cell::{Cell, Ref, RefCell, RefMut};
use std::rc::Rc;

use super::Look;
use super::looking::Polling;
use crate::runtime::Notify;
use crate::store::Stamp;
use crate::turns::{Report, Said, ScreenSample, TurnRecord};
use crate::wit::{Address, Binding, Liveness, Process, View};

/// How long a hook is believed against a screen that shows nothing of it.
const HOOK_TRUST_MS: u64 = 2_000;
/// How much longer its word of a dialog is believed, while the screen is not recognised.
const UNSEEN_DIALOG_MS: u64 = 600_000;
/// How long after taking a message an agent may need to show that it works.
const TURN_START_MS: u64 = 300;
/// For how long a channel that took nothing is passed over, so that the message can be typed.
const CHANNEL_REST_MS: u64 = 5_000;

/// Holding one pins the process (W1): a replacement gets a session of its own.
pub struct Session {
    agent: Address,
    process: Process,
    binding: RefCell<Rc<Binding>>,
    /// The process has gone, or left its terminal.
    ended: Cell<bool>,
    /// Its terminal has shown the way to other conversations, so any screen may be one of theirs.
    shared: Cell<bool>,
    look: RefCell<Option<Rc<Look>>>,
    /// Something has happened since that look, so it must not be reused.
    outdated: Cell<bool>,
    hint: Cell<Option<Hint>>,
    changes: Cell<Changes>,
    prompted_at: Cell<Option<u64>>,
    turns: RefCell<TurnRecord>,
    channel_rests_until: Cell<u64>,
    pub(super) polling: Polling,
    /// Notified when its state changes, and when it ends.
    pub changed: Notify,
}

pub struct Judgement {
    pub liveness: Liveness,
    pub basis: &'static str,
}

/// Word of a dialog, or of work outside a reported turn, which its screen may not show yet.
#[derive(Clone, Copy)]
struct Hint {
    liveness: Liveness,
    basis: &'static str,
    /// A look asked for after this overrules it. It must lapse, as Escape fires no hook.
    until: u64,
}

/// The changes of an agent's state, by sequence number (W2).
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub current: Option<Liveness>,
    pub at: u64,
    pub sequence: u64,
    working: u64,
    blocked: u64,
    ready: u64,
}

impl Changes {
    /// The sequence number at which a state was last entered.
    pub fn entered(&self, liveness: Liveness) -> u64 {
        match liveness {
            Liveness::Working => self.working,
            Liveness::Blocked => self.blocked,
            Liveness::Idle | Liveness::Done => self.ready,
            Liveness::Unreachable | Liveness::Unknown => 0,
        }
    }
}

fn caution(liveness: Liveness) -> u8 {
    match liveness {
        Liveness::Blocked => 2,
        Liveness::Working => 1,
        _ => 0,
    }
}

/// A provider's guess at the state. It counts only where nothing else does, and only as a sign of being busy.
fn guess(view: &View) -> Option<Liveness> {
    match view.details.iter().find(|detail| detail.name == "provider_guess")?.value.as_str() {
        "working" => Some(Liveness::Working),
        "blocked" => Some(Liveness::Blocked),
        _ => None,
    }
}

impl Session {
    pub(super) fn new(binding: Binding) -> Self {
        let (ended, look, outdated, hint, changes, prompted_at, polling, changed) =
            Default::default();
        let (agent, process) = (binding.agent.clone(), binding.process);
        let binding = RefCell::new(Rc::new(binding));
        Self {
            agent,
            process,
            binding,
            ended,
            shared: Cell::default(),
            look,
            outdated,
            hint,
            changes,
            prompted_at,
            turns: RefCell::default(),
            channel_rests_until: Cell::default(),
            polling,
            changed,
        }
    }

    pub fn agent(&self) -> &Address {
        &self.agent
    }

    pub fn process(&self) -> Process {
        self.process
    }

    pub fn binding(&self) -> Rc<Binding> {
        self.binding.borrow().clone()
    }

    /// The same process has been bound again, perhaps with another kind or location.
    pub(super) fn rebind(&self, binding: Binding) {
        self.binding.replace(Rc::new(binding));
        self.shared.set(false);
        self.outdate();
    }

    /// Takes what is known of its process from the session that had it under another name.
    pub(super) fn take_over(&self, other: &Self) {
        self.turns.swap(&other.turns);
        self.changes.set(other.changes.get());
        self.hint.set(other.hint.get());
        self.shared.set(other.shared.get());
    }

    pub fn is_shared(&self) -> bool {
        self.shared.get()
    }

    pub fn set_shared(&self) {
        self.shared.set(true);
    }

    pub fn has_ended(&self) -> bool {
        self.ended.get()
    }

    pub(super) fn end(&self) {
        self.ended.set(true);
        self.polling.looked.notify();
        self.changed.notify();
    }

    pub fn last_look(&self) -> Option<Rc<Look>> {
        self.look.borrow().clone()
    }

    /// The last look, if it is younger than this and nothing has happened since.
    pub fn recent_look(&self, within_ms: u64, now: u64) -> Option<Rc<Look>> {
        let is_recent = |look: &Rc<Look>| now.saturating_sub(look.asked_at) < within_ms;
        self.last_look().filter(|look| is_recent(look) && !self.outdated.get())
    }

    pub fn outdate(&self) {
        self.outdated.set(true);
        self.polling.wanted.notify();
    }

    pub(super) fn begin_look(&self) {
        self.outdated.set(false);
    }

    /// Takes in a look, and returns the one before it.
    pub(super) fn set_look(&self, look: &Rc<Look>) -> Option<Rc<Look>> {
        self.retire_hint(look);
        self.look.replace(Some(Rc::clone(look)))
    }

    pub fn turns(&self) -> Ref<'_, TurnRecord> {
        self.turns.borrow()
    }

    pub fn turns_mut(&self) -> RefMut<'_, TurnRecord> {
        self.turns.borrow_mut()
    }

    /// Lets a look confirm or end a running turn.
    pub fn observe_turn(&self, look: &Look, now: Stamp) {
        if let Some(view) = look.view().filter(|_| !look.is_off_screen()) {
            let shows = look.reading().map_or(Liveness::Unknown, |reading| reading.liveness);
            self.turns_mut().observe(
                &ScreenSample { at: look.asked_at, view, shows, has_draft: look.has_draft() },
                now,
            );
        }
    }

    pub fn may_try_channel(&self, now: u64) -> bool {
        now >= self.channel_rests_until.get()
    }

    pub fn channel_failed(&self, now: u64) {
        self.channel_rests_until.set(now.saturating_add(CHANNEL_REST_MS));
    }

    pub fn changes(&self) -> Changes {
        self.changes.get()
    }

    /// Not seeing an agent is no change, nor is seeing it again as it was.
    pub(super) fn note(&self, liveness: Liveness, now: u64) {
        let mut changes = self.changes.get();
        let (state, entered) = match liveness {
            Liveness::Working => (liveness, &mut changes.working),
            Liveness::Blocked => (liveness, &mut changes.blocked),
            Liveness::Idle | Liveness::Done => (Liveness::Idle, &mut changes.ready),
            Liveness::Unreachable | Liveness::Unknown => return,
        };
        if changes.current != Some(state) {
            changes.sequence += 1;
            *entered = changes.sequence;
            self.changes.set(Changes { current: Some(state), at: now, ..changes });
            self.changed.notify();
        }
    }

    pub fn judge(&self, look: &Look) -> Judgement {
        let Some(view) = look.view() else {
            return Judgement { liveness: Liveness::Unreachable, basis: "provider" };
        };
        if look.is_off_screen() {
            return Judgement { liveness: Liveness::Unknown, basis: "process" };
        }
        let liveness = look.reading().map_or(Liveness::Unknown, |reading| reading.liveness);
        let mut judgement = match (liveness, self.turns().liveness(look.asked_at)) {
            (Liveness::Blocked, _) => Judgement { liveness, basis: "screen" },
            (_, Some(liveness)) => Judgement { liveness, basis: "hook" },
            (Liveness::Unknown, None) if let Some(liveness) = guess(view) => {
                Judgement { liveness, basis: "provider" }
            }
            (_, None) => Judgement { liveness, basis: "screen" },
        };
        let provider = view.provider_state.map(|liveness| (liveness, "provider"));
        let hint = self.hint.get().map(|hint| (hint.liveness, hint.basis));
        for (liveness, basis) in [hint, provider].into_iter().flatten() {
            let agrees = liveness == judgement.liveness && basis == "hook";
            let done = (judgement.liveness, liveness) == (Liveness::Idle, Liveness::Done);
            if caution(liveness) > caution(judgement.liveness) || agrees || done {
                judgement = Judgement { liveness, basis };
            }
        }
        judgement
    }

    /// Takes in what the agent says. Returns what it is doing by that, if that is about the present.
    pub fn report(&self, report: Report, stamp: Stamp) -> Option<Liveness> {
        let liveness = match report.said {
            Said::Dialog(_) => Liveness::Blocked,
            Said::Ended { .. } | Said::Opened => Liveness::Idle,
            Said::Began(..) | Said::Progress => Liveness::Working,
        };
        let (now, is_present) = (stamp.monotonic_ms, self.turns_mut().report(report, stamp));
        if !is_present {
            return None;
        }
        let is_on_record = self.turns().liveness(now) == Some(liveness);
        self.hint.set(None);
        match liveness {
            _ if is_on_record => self.note(liveness, now),
            Liveness::Idle => {}
            busy => self.set_hint(busy, "hook", now, HOOK_TRUST_MS),
        }
        self.outdate();
        Some(liveness)
    }

    /// A hook has reported a prompt that holds no message.
    pub fn prompted(&self, now: u64) {
        self.prompted_at.set(Some(now));
    }

    pub fn prompted_at(&self) -> Option<u64> {
        self.prompted_at.get()
    }

    /// A message has moved into the transcript, so a turn has begun, whatever the screen shows.
    pub fn expect_turn(&self, now: u64) {
        if self.changes.get().current == Some(Liveness::Idle) {
            self.set_hint(Liveness::Working, "delivery", now, TURN_START_MS);
        }
    }

    fn set_hint(&self, liveness: Liveness, basis: &'static str, now: u64, for_ms: u64) {
        self.hint.set(Some(Hint { liveness, basis, until: now.saturating_add(for_ms) }));
        self.note(liveness, now);
    }

    fn retire_hint(&self, look: &Look) {
        let (Some(hint), Ok(_)) = (self.hint.get(), &look.seen) else { return };
        let shown = look.reading().map(|reading| reading.liveness) == Some(hint.liveness);
        // A dialog that no profile knows is still a dialog.
        let hidden = hint.liveness == Liveness::Blocked
            && look.known_reading().is_none()
            && look.asked_at < hint.until.saturating_add(UNSEEN_DIALOG_MS);
        if shown {
            // The screen has caught up, and will tell when it is over.
            self.hint.set(Some(Hint { until: 0, ..hint }));
        } else if look.asked_at >= hint.until && !hidden {
            self.hint.set(None);
        }
    }
}
