//! An agent's liveness, from its screen, its provider and its hooks (P2).
//!
//! Only the screen can say that an agent is ready. The others can only say that it is busy.

use std::rc::Rc;

use super::Core;
use super::seat::{Hint, Seat, Sight};
use crate::screen::Profile;
use crate::wit::{Liveness, Presence};

/// How long a hook is believed against a screen that shows nothing of it.
const HOOK_TRUST_MS: u64 = 2_000;
/// How long after taking a message an agent may need to show that it works.
const TURN_START_MS: u64 = 300;
/// Obstacles with which the screen is not the agent's to speak for.
const OFF_SCREEN: [&str; 2] = ["stopped", "not_foreground"];

pub struct Judgement {
    pub liveness: Liveness,
    pub basis: &'static str,
}

fn caution(liveness: Liveness) -> u8 {
    match liveness {
        Liveness::Blocked => 2,
        Liveness::Working => 1,
        _ => 0,
    }
}

impl Core {
    pub fn profile_of(&self, seat: &Seat) -> Option<Rc<Profile>> {
        self.profiles.borrow().get(seat.binding.kind.as_deref()?)
    }

    pub fn judge(&self, seat: &Seat, sight: &Sight) -> Judgement {
        let Ok(seen) = &sight.seen else {
            return Judgement { liveness: Liveness::Unreachable, basis: "provider" };
        };
        if seen.view.obstacles.iter().any(|obstacle| OFF_SCREEN.contains(&obstacle.as_str())) {
            return Judgement { liveness: Liveness::Unknown, basis: "process" };
        }
        let liveness = sight.reading().map_or(Liveness::Unknown, |reading| reading.liveness);
        let mut judgement = Judgement { liveness, basis: "screen" };
        let provider = seen.view.provider_state.map(|liveness| (liveness, "provider"));
        let hint = seat.hint.get().map(|hint| (hint.liveness, hint.basis));
        for (liveness, basis) in [hint, provider].into_iter().flatten() {
            let agrees = liveness == judgement.liveness && basis == "hook";
            let done = (judgement.liveness, liveness) == (Liveness::Idle, Liveness::Done);
            if caution(liveness) > caution(judgement.liveness) || agrees || done {
                judgement = Judgement { liveness, basis };
            }
        }
        judgement
    }

    pub fn presence_of(&self, seat: &Seat) -> Presence {
        let mut presence = Presence {
            provider: seat.binding.provider.clone(),
            provider_session_ref: seat.binding.session_ref.clone(),
            liveness: Liveness::Unreachable,
            observed_at_ms: self.runtime.wall_ms(),
            basis: "provider".into(),
            observation_limits: vec!["provider_unreachable".into()],
        };
        let Some(sight) = seat.last_sight() else { return presence };
        let Ok(seen) = &sight.seen else { return presence };
        let Judgement { liveness, basis } = self.judge(seat, &sight);
        // Counted back from now, so that a jump of the wall clock does not age it.
        let age_ms = self.runtime.since(sight.asked_at).min(i64::MAX as u64) as i64;
        presence.observed_at_ms = presence.observed_at_ms.saturating_sub(age_ms);
        (presence.liveness, presence.basis) = (liveness, basis.into());

        let limits = &mut presence.observation_limits;
        *limits = seen.view.obstacles.clone();
        if self.profile_of(seat).is_none() {
            limits.push("no_profile".into());
        } else if sight.reading().is_none_or(|reading| reading.liveness == Liveness::Unknown) {
            limits.push("screen_not_recognised".into());
        }
        if seen.view.screen.alternate == Some(true) {
            limits.push("alternate_screen".into());
        }
        presence
    }

    /// Takes in a lifecycle hook's event.
    pub fn hook(&self, seat: &Seat, event: &str) {
        match event {
            "turn_started" | "gate_closed" => {
                self.hint(seat, Liveness::Working, "hook", HOOK_TRUST_MS)
            }
            "gate_opened" => self.hint(seat, Liveness::Blocked, "hook", HOOK_TRUST_MS),
            "turn_ended" => seat.hint.set(None),
            _ => return,
        }
        // What was seen before the hook is out of date.
        seat.outdated.set(true);
        self.news.ring(seat.agent());
    }

    /// A message has moved into the transcript, so a turn has begun, whatever the screen shows.
    pub fn expect_turn(&self, seat: &Seat) {
        if seat.changes.get().current == Some(Liveness::Idle) {
            self.hint(seat, Liveness::Working, "delivery", TURN_START_MS);
        }
    }

    fn hint(&self, seat: &Seat, liveness: Liveness, basis: &'static str, for_ms: u64) {
        seat.hint.set(Some(Hint { liveness, basis, until: self.runtime.after(for_ms) }));
        seat.note(liveness, self.runtime.now());
    }

    pub fn retire_hint(&self, seat: &Seat, sight: &Sight) {
        let (Some(hint), Ok(_)) = (seat.hint.get(), &sight.seen) else { return };
        let shown = sight.reading().map(|reading| reading.liveness) == Some(hint.liveness);
        // Some agents drop their working cue while the input holds a draft.
        let hidden =
            hint.basis == "hook" && hint.liveness == Liveness::Working && sight.has_draft();
        if shown {
            // The screen has caught up, and will tell when it is over.
            seat.hint.set(Some(Hint { until: 0, ..hint }));
        } else if sight.asked_at >= hint.until && !hidden {
            seat.hint.set(None);
        }
    }
}
