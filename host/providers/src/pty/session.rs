//! What the relay's threads share: the terminal, its screen, and whose turn it is to write.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::fd::AsFd;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::pty::Winsize;
use peerage_host::{Outcome, Process, Screen, Source, View};

use super::console::{self, Console};
use super::keys::Keys;
use super::model::Model;
use super::system_uptime;
use crate::{Stroke, foreground, process, text};

/// A write begins within this time or never, so that its answer comes before the caller gives up.
pub(super) const MAX_WRITE_DELAY: Duration = Duration::from_secs(1);

/// How long a look waits for the agent to finish drawing.
const MAX_LOOK_DELAY: Duration = Duration::from_millis(250);

/// How often a waiting thread checks for what wakes nobody, such as a hang-up.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// The agent is in the middle of drawing, or the person in the middle of a key or a paste.
const REDRAWING: &str = "redrawing";
const TYPING: &str = "typing";

pub(super) struct Session {
    state: Mutex<State>,
    changed: Condvar,
}

pub(super) struct State {
    /// Our side of the agent's terminal, non-blocking. Dropping it hangs the terminal up.
    pub master: Option<Arc<File>>,
    pub console: Console,
    /// Whether the person's terminal is ours to read.
    pub attached: bool,
    /// Whether this is a background job, which waits to be given the terminal.
    pub in_background: bool,
    model: Model,
    /// Output has reached the model, and is on its way to the person.
    showing: bool,
    keys: Keys,
    /// Some thread is writing to the agent, and no other may.
    writing: bool,
    deliveries: u64,
    /// The last screen that was seen whole.
    whole_screen: Option<Screen>,
}

/// The sole right to write to the agent.
pub(super) struct Turn<'a>(&'a Session);

/// Waits until `file` is ready, and says whether it is.
pub(super) fn is_ready(file: impl AsFd, events: PollFlags, within: Duration) -> bool {
    let timeout = PollTimeout::try_from(within).unwrap_or(PollTimeout::MAX);
    poll(&mut [PollFd::new(file.as_fd(), events)], timeout).is_ok_and(|count| count > 0)
}

impl Session {
    pub fn new(master: File, size: Winsize) -> Self {
        let state = State {
            master: Some(Arc::new(master)),
            console: Console::default(),
            attached: false,
            in_background: false,
            showing: false,
            model: Model::new(size.ws_row, size.ws_col),
            keys: Keys::default(),
            writing: false,
            deliveries: 0,
            whole_screen: None,
        };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_when(
        &self,
        within: Duration,
        mut holds: impl FnMut(&mut State) -> bool,
    ) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_timeout_while(self.lock(), within, |state| !holds(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }

    /// Passes waiting output to the model and to `show`. It is read under the lock, so no write can miss it.
    pub fn pass_output(
        &self,
        mut master: &File,
        buffer: &mut [u8],
        show: fn(&[u8]) -> io::Result<()>,
    ) -> io::Result<usize> {
        let mut state = self.lock();
        let count = master.read(buffer)?;
        state.model.feed(&buffer[..count]);
        state.showing = true;
        drop(state);
        let shown = show(&buffer[..count]);
        self.lock().showing = false;
        self.changed.notify_all();
        shown.map(|()| count)
    }

    /// Waits a moment for the agent's output to reach the person's terminal.
    pub fn flush_output(&self) {
        drop(self.lock_when(MAX_LOOK_DELAY, |state| !state.showing && !state.has_output()));
    }

    /// Passes on what the person's terminal sent, after any delivery that is under way.
    pub fn type_in(&self, bytes: &[u8]) {
        let waited = self.changed.wait_while(self.lock(), |state| state.writing);
        let mut state = waited.unwrap_or_else(PoisonError::into_inner);
        state.keys.feed(bytes, Instant::now());
        self.begin_turn(state).write(bytes);
    }

    fn begin_turn(&self, mut state: MutexGuard<'_, State>) -> Turn<'_> {
        state.writing = true;
        Turn(self)
    }

    pub fn look(&self, agent: Process) -> Outcome {
        let Some(obstacles) = self.obstacles(agent) else { return Outcome::Gone };
        let mut state = self.lock_when(MAX_LOOK_DELAY, |state| state.is_drawn());
        let mut obstacles = state.with_own_obstacles(obstacles);
        let screen = match state.whole_screen.take().filter(|_| state.model.is_half_drawn()) {
            Some(earlier) => earlier,
            None if state.model.is_half_drawn() => {
                Screen { ansi: String::new(), ..state.model.screen() }
            }
            None => state.model.screen(),
        };
        if state.model.is_half_drawn() {
            obstacles.push(REDRAWING.to_owned());
        }
        state.whole_screen = Some(screen.clone());
        Outcome::Seen(View {
            process: agent,
            obstacles,
            provider_state: None,
            last_key_ms_ago: state.keys.last_key().map(|then| then.elapsed().as_millis() as u64),
            channel_open: false,
            stamp: state.stamp(&screen),
            details: Vec::new(),
            screen,
        })
    }

    pub fn read(&self, source: Source, lines: u32) -> Outcome {
        Outcome::Text(
            self.lock_when(MAX_LOOK_DELAY, |state| state.is_drawn()).model.read(source, lines),
        )
    }

    /// Gives the turn to a delivery, if nothing has happened since the look that made `stamp`.
    pub fn admit(
        &self,
        agent: Process,
        stamp: &str,
        deadline: Duration,
    ) -> Result<Turn<'_>, Outcome> {
        let obstacles = self.obstacles(agent).ok_or(Outcome::Gone)?;
        let mut state = self.lock_when(deadline.saturating_sub(system_uptime()), |state| {
            !state.writing && state.is_drawn()
        });
        if state.writing {
            return Err(Outcome::Failed("the agent is not reading its input".to_owned()));
        }
        let is_unchanged = state.with_own_obstacles(obstacles).is_empty()
            && state.stamp(&state.model.screen()) == stamp
            && state.is_drawn();
        if !is_unchanged || system_uptime() > deadline {
            return Err(Outcome::Stale);
        }
        state.deliveries += 1;
        Ok(self.begin_turn(state))
    }

    /// What the operating system has against a write; nothing at all if the agent has gone.
    fn obstacles(&self, agent: Process) -> Option<Vec<String>> {
        self.lock().master.as_ref()?;
        Some(foreground::obstacles(&process::status_of(agent)?))
    }
}

impl State {
    pub fn resize(&mut self) {
        let size = console::size();
        self.model.resize(size.ws_row, size.ws_col);
        if let Some(master) = &self.master {
            console::set_size(master, size);
        }
    }

    /// Whether the model shows all that the agent has printed, and that is a whole frame.
    fn is_drawn(&self) -> bool {
        !self.has_output() && !self.model.is_half_drawn()
    }

    fn has_output(&self) -> bool {
        self.master
            .as_ref()
            .is_some_and(|master| is_ready(master, PollFlags::POLLIN, Duration::ZERO))
    }

    fn with_own_obstacles(&mut self, mut obstacles: Vec<String>) -> Vec<String> {
        if obstacles.is_empty() && console::is_in_background() {
            obstacles.push(foreground::NOT_FOREGROUND.to_owned());
        }
        if obstacles.is_empty() && !self.model.takes_bracketed_paste() {
            obstacles.push(foreground::NO_BRACKETED_PASTE.to_owned());
        }
        if self.keys.is_midway(Instant::now()) {
            obstacles.push(TYPING.to_owned());
        }
        obstacles
    }

    fn stamp(&self, screen: &Screen) -> String {
        format!("{:x}-{}-{}", text::digest(screen), self.keys.count(), self.deliveries)
    }
}

impl Turn<'_> {
    pub fn deliver(self, stroke: Stroke, text: &str) {
        match stroke {
            Stroke::Paste => self.write(format!("\x1b[200~{text}\x1b[201~").as_bytes()),
            Stroke::Enter => self.write(b"\r"),
        }
    }

    /// Writes all of it, however slowly the agent reads, unless the terminal closes.
    fn write(self, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let Some(master) = self.0.lock().master.clone() else { return };
            match (&*master).write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    is_ready(&master, PollFlags::POLLOUT, TICK);
                }
                Err(_) => return,
            }
        }
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        self.0.lock().writing = false;
        self.0.changed.notify_all();
    }
}
