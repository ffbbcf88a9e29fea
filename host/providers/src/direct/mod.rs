//! Writes to an agent that sits directly in a pane, with no embedded terminal between them.
//!
//! The pane's terminal outlives the agent, so whatever the agent leaves unread goes to a shell.

#[cfg(target_os = "linux")]
mod probe;

use std::collections::HashMap;
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::sleep;
use std::time::{Duration, Instant};

use peerage_host::{Outcome, Process};

use crate::foreground::{NO_BRACKETED_PASTE, NOT_READING, PASTE_MODE_UNKNOWN, Reader};
use crate::paste::{CUT_SHORT, Piece, Pieces, Watch};
use crate::process::{self, Status};
use crate::tty::Tty;

/// A look takes input that stays unread this long for a sign that the agent is not reading.
const LOOK_PATIENCE: Duration = Duration::from_millis(30);
/// A piece that stays unread this long is taken back.
const PIECE_PATIENCE: Duration = Duration::from_secs(2);
/// Lines are joined into larger pieces if a paste would otherwise take longer than this.
const PASTE_TIME: Duration = Duration::from_secs(4);
/// For how long looks report an obstacle that only a write can find.
const MEMORY: Duration = Duration::from_secs(3);

type Found = HashMap<Process, (&'static str, Instant)>;

/// A pane's input, as its server writes to it.
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a probe"))]
pub(crate) trait Input {
    /// The shortest text that [`probe`](Self::probe) can paste.
    const PROBE: &str;

    /// Has the server paste [`PROBE`](Self::PROBE), in brackets only if the program asked for them.
    fn probe(&self) -> Outcome;

    /// Writes these bytes and no others.
    fn send(&self, piece: Piece) -> Outcome;
}

fn found() -> MutexGuard<'static, Found> {
    static FOUND: LazyLock<Mutex<Found>> = LazyLock::new(Mutex::default);
    let mut found = FOUND.lock().unwrap_or_else(PoisonError::into_inner);
    found.retain(|_, (_, when)| when.elapsed() < MEMORY);
    found
}

/// Nothing was written, and the next looks say why.
fn hold(agent: Process, obstacle: &'static str) -> Outcome {
    found().insert(agent, (obstacle, Instant::now()));
    Outcome::Stale
}

/// Whatever keeps a paste from reaching this agent as a paste.
pub(crate) fn obstacle(agent: &Status) -> Option<&'static str> {
    let is_not_reading = |tty: Tty| {
        let began = Instant::now();
        while tty.has_unread() && began.elapsed() < LOOK_PATIENCE {
            sleep(Duration::from_micros(200));
        }
        tty.has_unread()
    };
    (Reader::under(agent.clone()).obstacle())
        .or_else(|| is_not_reading(agent.tty()?).then_some(NOT_READING))
        .or_else(|| found().get(&agent.process).map(|&(obstacle, _)| obstacle))
}

/// Pastes the text. Unless the server has said that bracketed paste is on, that is found out first.
pub(crate) fn paste(agent: &Status, text: &str, brackets_on: bool, pane: &impl Input) -> Outcome {
    let Some(tty) = agent.tty() else {
        return Outcome::Failed("the agent's terminal cannot be opened".to_owned());
    };
    let reader = Reader::under(agent.clone());
    let mut watch = Watch::new(&tty, agent.process, &reader);
    if !brackets_on {
        #[cfg(target_os = "linux")]
        let answer = probe::takes_bracketed_paste(agent, pane);
        #[cfg(not(target_os = "linux"))]
        let answer = Ok(None);
        match answer {
            Ok(Some(true)) => watch.until_asleep(),
            Ok(Some(false)) => return hold(agent.process, NO_BRACKETED_PASTE),
            Ok(None) => return hold(agent.process, PASTE_MODE_UNKNOWN),
            Err(outcome) => return outcome,
        }
    }
    let has_shell = !reader.shells.is_empty()
        || process::status(agent.parent).is_some_and(|parent| parent.terminal == agent.terminal);
    let (began, mut pieces, mut count) = (Instant::now(), Pieces::of(text), 0);
    loop {
        let lines = if has_shell { lines_per_piece(pieces.rest, count, began) } else { usize::MAX };
        let Some(piece) = pieces.next(lines) else { return Outcome::Done };
        let outcome = match piece.opens {
            _ if watch.is_clear() => pane.send(piece),
            true => Outcome::Stale,
            false => Outcome::Uncertain(CUT_SHORT.to_owned()),
        };
        match outcome {
            Outcome::Done => count += 1,
            outcome if piece.opens => return outcome,
            _ => return abandon(&watch, pane),
        }
        let sent = Instant::now();
        let in_time = || sent.elapsed() < PIECE_PATIENCE && began.elapsed() < PASTE_TIME * 2;
        if !watch.until_read(|| in_time() && watch.is_clear()) {
            let unread = String::from_utf8_lossy(&tty.read().unwrap_or_default()).into_owned();
            tty.discard_unread();
            return match unread.strip_prefix(&piece.to_string()).filter(|_| piece.opens) {
                Some(keys) => {
                    give_back(keys, pane);
                    hold(agent.process, NOT_READING)
                }
                None => abandon(&watch, pane),
            };
        }
        if !piece.closes {
            watch.until_asleep();
        }
    }
}

/// One, unless the paste would then take too long at the pace of its first `count` pieces.
fn lines_per_piece(rest: &str, count: u32, began: Instant) -> usize {
    const SAMPLE: u32 = 16;
    if count < SAMPLE {
        return 1;
    }
    let lines = rest.lines().filter(|line| !line.is_empty()).count();
    let needed = (began.elapsed() / count).mul_f64(lines as f64);
    needed.div_duration_f64(PASTE_TIME.saturating_sub(began.elapsed())).ceil() as usize
}

/// Closes the paste if the agent can still take that, so that later keys are keys to it.
fn abandon(watch: &Watch, pane: &impl Input) -> Outcome {
    if watch.is_clear() {
        pane.send(Piece { closes: true, ..Piece::bare("") });
    }
    Outcome::Uncertain(CUT_SHORT.to_owned())
}

/// Returns a person's keys that were read out of the terminal together with our own bytes.
fn give_back(keys: &str, pane: &impl Input) {
    if !keys.is_empty() {
        pane.send(Piece::bare(keys));
    }
}
