//! What the relay's threads share: the terminal, its screen, and the right to write.

use std::fs::File;
use std::io::{self, Read, Write};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use nix::poll::PollFlags;
use nix::pty::Winsize;
use peerage_host::{Detail, Outcome, Process, Screen, Source, View};

use super::console::{self, Console};
use super::keys::Keys;
use super::model::Model;
use super::system_uptime;
use crate::foreground::{NO_BRACKETED_PASTE, NOT_FOREGROUND, NOT_READING, Reader};
use crate::launch::Condition;
use crate::paste::CUT_SHORT;
use crate::tty::{Tty, is_ready};
use crate::{Stroke, process, text};

/// A write begins within this time or never, so that its answer comes before the caller gives up.
pub(super) const MAX_WRITE_DELAY: Duration = Duration::from_secs(1);

/// How long a look waits for the agent to finish drawing.
const MAX_LOOK_DELAY: Duration = Duration::from_millis(250);

/// Input that stays unread this long shows that the agent is not reading.
const READ_PATIENCE: Duration = Duration::from_secs(1);

/// The most keys that wait here behind a paste. More wait in the person's terminal.
const MAX_HELD_BYTES: usize = 64 * 1024;

/// How often a waiting thread checks for what wakes nobody, such as a hang-up.
pub(super) const TICK: Duration = Duration::from_millis(100);

/// The agent is in the middle of drawing, or the person in the middle of a key or a paste.
const REDRAWING: &str = "redrawing";
const TYPING: &str = "typing";
/// The agent shows its input, but has yet to load its conversation.
const RESUMING: &str = "resuming";

pub(super) struct Session {
    /// Held open, so that the terminal lasts even if the agent closes its own descriptors.
    pub tty: Tty,
    pub agent: OnceLock<Process>,
    pub is_resuming: OnceLock<Condition>,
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
    printed_at: Instant,
    keys: Keys,
    /// Some thread is writing to the agent, and no other may.
    writing: bool,
    /// Keys that came meanwhile.
    held_keys: Vec<u8>,
    /// When input was last written with none unread before it.
    written_at: Instant,
    deliveries: u64,
    /// The input holds only a part of the last paste, whatever the screen makes of that.
    pub paste_was_cut: bool,
    pub pausing_shells: bool,
    /// The program that asked for bracketed paste. If it is killed, the mode stays on for the next.
    paste_mode_owner: Option<Process>,
    /// The last screen that was seen whole.
    whole_screen: Option<Screen>,
}

/// The sole right to write to the agent.
pub(super) struct Writer<'a> {
    pub session: &'a Session,
}

impl Session {
    pub fn new(master: File, tty: Tty, size: Winsize) -> Self {
        let state = State {
            master: Some(Arc::new(master)),
            console: Console::default(),
            attached: false,
            in_background: false,
            showing: false,
            model: Model::new(size.ws_row, size.ws_col),
            printed_at: Instant::now(),
            keys: Keys::default(),
            writing: false,
            held_keys: Vec::new(),
            written_at: Instant::now(),
            deliveries: 0,
            paste_was_cut: false,
            pausing_shells: false,
            paste_mode_owner: None,
            whole_screen: None,
        };
        let (agent, is_resuming) = Default::default();
        Self { tty, agent, is_resuming, state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Waits, without waking meanwhile, until a change that was announced makes this hold.
    pub fn lock_once(&self, mut holds: impl FnMut(&mut State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.changed.wait_while(self.lock(), |state| !holds(state));
        waited.unwrap_or_else(PoisonError::into_inner)
    }

    pub fn announce_change(&self) {
        self.changed.notify_all();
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
        show: impl FnOnce(&[u8]) -> io::Result<()>,
    ) -> io::Result<usize> {
        let mut state = self.lock();
        let count = master.read(buffer)?;
        if state.model.feed(&buffer[..count]) {
            state.paste_mode_owner = self.reader_in_raw_mode();
        }
        (state.showing, state.printed_at) = (true, Instant::now());
        drop(state);
        let shown = show(&buffer[..count]);
        self.lock().showing = false;
        self.changed.notify_all();
        shown.map(|()| count)
    }

    fn reader_in_raw_mode(&self) -> Option<Process> {
        let agent =
            process::status_of(*self.agent.get()?).filter(|_| !self.tty.reads_whole_lines())?;
        Some(Reader::descend(agent).0.process)
    }

    /// Waits a moment for the agent's output to reach the person's terminal.
    pub fn flush_output(&self) {
        drop(self.lock_when(MAX_LOOK_DELAY, |state| !state.showing && !state.has_output()));
    }

    /// Passes on what the person's terminal sent, after any delivery that is under way.
    pub fn type_in(&self, bytes: &[u8]) {
        let mut state = self.lock_once(|state| state.held_keys.len() < MAX_HELD_BYTES);
        state.keys.feed(bytes, Instant::now());
        if state.writing {
            state.held_keys.extend(bytes);
        } else {
            self.begin_writing(state).write(bytes);
        }
    }

    /// Answers a question of the agent's, if that cannot block or land in the middle of other input.
    pub fn answer(&self, bytes: &[u8]) {
        let mut state = self.lock();
        let is_clear = !state.writing && !state.keys.is_midway(Instant::now());
        if let Some(mut master) = state.master.as_deref().filter(|_| is_clear)
            && !self.tty.reads_whole_lines()
            && is_ready(master, PollFlags::POLLOUT, Duration::ZERO)
        {
            let _ = master.write(bytes);
        }
    }

    pub fn writer(&self) -> Writer<'_> {
        self.begin_writing(self.lock_once(|state| !state.writing))
    }

    fn begin_writing(&self, mut state: MutexGuard<'_, State>) -> Writer<'_> {
        state.writing = true;
        Writer { session: self }
    }

    pub fn look(&self, agent: Process) -> Outcome {
        let Some(reader) = self.reader(agent) else { return Outcome::Gone };
        let obstacle = reader.obstacle();
        let is_resuming = self.is_resuming.get().is_some_and(|holds| holds());
        let mut state = self.lock_when(MAX_LOOK_DELAY, |state| state.is_drawn());
        let mut obstacles = text::strings(&state.obstacles(obstacle, &self.tty));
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
        obstacles.extend(is_resuming.then(|| RESUMING.to_owned()));
        state.whole_screen = Some(screen.clone());
        Outcome::Seen(View {
            process: agent,
            obstacles,
            provider_state: None,
            last_key_ms_ago: state.keys.last_key().map(|then| then.elapsed().as_millis() as u64),
            channel_open: false,
            stamp: state.stamp(&screen, &reader),
            details: vec![Detail {
                name: "last_output_ms_ago".into(),
                value: state.printed_at.elapsed().as_millis().to_string(),
            }],
            screen,
        })
    }

    pub fn read(&self, source: Source, lines: u32) -> Outcome {
        Outcome::Text(
            self.lock_when(MAX_LOOK_DELAY, |state| state.is_drawn()).model.read(source, lines),
        )
    }

    /// Lets a delivery write, if nothing has happened since the look that made `stamp`.
    pub fn admit(
        &self,
        agent: Process,
        stroke: Stroke,
        stamp: &str,
        deadline: Duration,
    ) -> Result<(Writer<'_>, Reader), Outcome> {
        let time_left = || deadline.saturating_sub(system_uptime());
        drop(self.lock_when(time_left(), |state| !state.writing));
        let reader = self.reader(agent).ok_or(Outcome::Gone)?;
        let obstacle = reader.obstacle();
        let mut state = self.lock_when(time_left(), |state| !state.writing && state.is_drawn());
        if stroke == Stroke::Enter && state.paste_was_cut {
            return Err(Outcome::Uncertain(CUT_SHORT.to_owned()));
        }
        let screen = state.model.screen();
        let is_unchanged = !state.writing
            && state.obstacles(obstacle, &self.tty).is_empty()
            && !self.tty.has_unread()
            && state.stamp(&screen, &reader) == stamp;
        // Drawing the screen took time, in which a dialog may have come.
        if !is_unchanged || !state.is_drawn() || time_left().is_zero() {
            return Err(Outcome::Stale);
        }
        state.deliveries += 1;
        Ok((self.begin_writing(state), reader))
    }

    /// The program that has the agent's keyboard; none at all if the agent has gone.
    fn reader(&self, agent: Process) -> Option<Reader> {
        self.lock().master.as_ref()?;
        Some(Reader::under(process::status_of(agent)?))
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

    pub fn takes_bracketed_paste(&self) -> bool {
        self.model.takes_bracketed_paste() && self.paste_mode_owner.is_none_or(process::is_alive)
    }

    /// Ctrl-C must reach an agent that has hung, and so cannot wait behind a paste.
    pub fn allows_paste_to_go_on(&self, tty: &Tty) -> bool {
        self.master.is_some() && self.takes_bracketed_paste() && !tty.would_signal(&self.held_keys)
    }

    /// The reader's own obstacle, or else the terminal's.
    fn obstacles(&mut self, of_reader: Option<&'static str>, tty: &Tty) -> Vec<&'static str> {
        let is_not_reading = || self.written_at.elapsed() > READ_PATIENCE && tty.has_unread();
        let first = of_reader
            .or_else(|| console::is_in_background().then_some(NOT_FOREGROUND))
            .or_else(|| (!self.takes_bracketed_paste()).then_some(NO_BRACKETED_PASTE))
            .or_else(|| is_not_reading().then_some(NOT_READING));
        first.into_iter().chain(self.keys.is_midway(Instant::now()).then_some(TYPING)).collect()
    }

    fn stamp(&self, screen: &Screen, reader: &Reader) -> String {
        let (digest, pid) = (text::digest(screen), reader.status.process.pid);
        format!("{digest:x}-{}-{}-{pid}", self.keys.count(), self.deliveries)
    }
}

impl Writer<'_> {
    /// Writes all of it, however slowly the agent reads, unless the terminal closes.
    pub fn write(&self, mut bytes: &[u8]) {
        if !self.session.tty.has_unread() {
            self.session.lock().written_at = Instant::now();
        }
        while !bytes.is_empty() {
            let Some(master) = self.session.lock().master.clone() else { return };
            match (&*master).write(bytes) {
                Ok(count) => bytes = &bytes[count..],
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    if is_ready(&master, PollFlags::POLLOUT, TICK) {
                        self.session.lock().written_at = Instant::now();
                    }
                }
                Err(_) => return,
            }
        }
    }
}

impl Drop for Writer<'_> {
    fn drop(&mut self) {
        loop {
            let mut state = self.session.lock();
            let keys = std::mem::take(&mut state.held_keys);
            state.writing = !keys.is_empty();
            drop(state);
            self.session.announce_change();
            if keys.is_empty() {
                return;
            }
            self.write(&keys);
        }
    }
}
