//! Herdr guards no write itself, so each is checked here just before.

use std::thread::sleep;
use std::time::{Duration, Instant};

use peerage_host::{Outcome, WriteOrder};

use super::api::{Api, CallError, Pane};
use super::{Place, survey};
use crate::direct::{self, Input};
use crate::paste::Piece;
use crate::pty::Embedded;
use crate::{Stroke, location, process};

/// With these, Herdr is known to have typed nothing.
const NOTHING_TYPED: [&str; 9] = [
    "invalid_request",
    "invalid_key",
    "pane_not_found",
    "pane_send_failed",
    "agent_not_found",
    "agent_not_ready",
    "agent_blocked",
    "agent_not_idle",
    "agent_send_keys_failed",
];

/// Herdr answers once it has queued the bytes, and they reach the terminal a moment later.
const QUEUE_DELAY: Duration = Duration::from_millis(2);

pub(super) fn write(order: &WriteOrder, stroke: Stroke) -> Result<Outcome, Outcome> {
    if let Ok(Place { embedded: Some(socket), .. }) = location::decode(&order.binding) {
        return Ok(Embedded(&socket).write(order, stroke));
    }
    let deadline = Instant::now() + Duration::from_millis(order.within_ms.into());
    let survey = survey(&order.binding)?;
    let (pane, view) = survey.look(&order.binding)?;
    if view.stamp != order.stamp || !view.obstacles.is_empty() || Instant::now() > deadline {
        return Ok(Outcome::Stale);
    }
    let api = Api(&survey.socket);
    Ok(match stroke {
        Stroke::Paste => {
            let agent = process::status_of(order.binding.process).ok_or(Outcome::Gone)?;
            direct::paste(&agent, &order.text, false, &PaneInput { api, pane })
        }
        Stroke::Enter if order.text.is_empty() => outcome(api.enter(pane)),
        Stroke::Enter => outcome(api.send_text(pane, &order.text)),
    })
}

fn outcome(written: Result<String, CallError>) -> Outcome {
    let Err(error) = written else { return Outcome::Done };
    match &error {
        CallError::NotSent(_) => Outcome::Failed(error.to_string()),
        CallError::Refused { code, .. } if NOTHING_TYPED.contains(&code.as_str()) => {
            Outcome::Failed(error.to_string())
        }
        _ => Outcome::Uncertain(error.to_string()),
    }
}

struct PaneInput<'a> {
    api: Api<'a>,
    pane: &'a Pane,
}

impl Input for PaneInput<'_> {
    const PROBE: &'static str = " ";

    fn probe(&self) -> Outcome {
        outcome(self.api.paste(self.pane, Self::PROBE))
    }

    fn send(&self, piece: Piece) -> Outcome {
        let sent = outcome(self.api.send_text(self.pane, &piece.to_string()));
        sleep(QUEUE_DELAY);
        sent
    }
}
