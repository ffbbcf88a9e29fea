//! Agents' own input channels, which take a prompt without a key being pressed.

use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::{Binding, Clock, Handover, HandoverOutcome, Process};
use peerage_providers::process;
use serde::{Deserialize, Serialize};

use crate::files;
use crate::home::Home;
use crate::wire::{self, ChannelAnswer, ChannelRole, Prompt};

/// An agent takes a prompt within this time or never, and then has as long again to say so.
const PROMPT_LIFE: Duration = Duration::from_secs(4);
/// How long a new daemon waits for the channels that the one before it had.
const RETURN_PATIENCE: Duration = Duration::from_secs(3);
const MAX_ANSWER_BYTES: u64 = 64 << 10;
const FILE_VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// The process at the other end of a channel, and the bound process that it speaks for.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Opener {
    pub process: Process,
    pub agent: Process,
}

struct Channel {
    opener: Opener,
    role: ChannelRole,
    stream: Arc<UnixStream>,
}

/// A prompt that has been written to a channel.
struct Offer {
    id: u64,
    agent: Process,
    stream: Arc<UnixStream>,
    text: String,
    outcome: Option<HandoverOutcome>,
}

#[derive(Default)]
struct State {
    open: Vec<Channel>,
    /// Those of the last daemon. Were a message typed before they are back, it might pass a refusal.
    expected: Vec<Opener>,
    offers: Vec<Offer>,
    last_id: u64,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    openers: Vec<Opener>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    expected_until: Instant,
    file: PathBuf,
}

#[derive(Clone)]
pub struct Channels(Arc<Shared>);

impl Channels {
    pub fn new(home: &Home) -> Self {
        let file = home.sockets().join("channels.json");
        let bytes = files::read_regular(&file, MAX_FILE_BYTES).unwrap_or_default();
        let stored = serde_json::from_slice::<Stored>(&bytes).ok();
        let mut expected =
            stored.filter(|it| it.version == FILE_VERSION).map_or(Vec::new(), |it| it.openers);
        expected.retain(|it| process::identify(it.process.pid) == Some(it.process));
        let state = Mutex::new(State { expected, ..State::default() });
        let expected_until = Instant::now() + RETURN_PATIENCE;
        Self(Arc::new(Shared { state, changed: Condvar::new(), expected_until, file }))
    }

    pub fn open(&self, opener: Opener, role: ChannelRole, stream: Arc<UnixStream>) {
        let (channels, reader) = (self.clone(), Arc::clone(&stream));
        let mut state = self.lock();
        if thread::Builder::new().spawn(move || channels.take_answers(&reader)).is_err() {
            return drop(stream.shutdown(Shutdown::Both));
        }
        state.expected.retain(|it| *it != opener);
        state.open.push(Channel { opener, role, stream });
        self.0.changed.notify_all();
        if role != ChannelRole::Once {
            let lasting = state.open.iter().filter(|it| it.role != ChannelRole::Once);
            let openers = lasting.map(|it| it.opener).chain(state.expected.clone()).collect();
            let _ = files::replace_unsynced(
                &self.0.file,
                &wire::line(&Stored { version: FILE_VERSION, openers }),
            );
        }
    }

    pub fn is_open(&self, binding: &Binding) -> bool {
        let state = self.lock();
        let is_expected = Instant::now() < self.0.expected_until && state.expects(binding.process);
        is_expected || state.open.iter().any(|it| it.opener.agent == binding.process)
    }

    /// The agent has reported this prompt, which proves the hand-over of any text in it.
    pub fn confirm(&self, agent: Process, prompt: &str) {
        let is_in_it = |offer: &Offer| offer.agent == agent && prompt.contains(&offer.text);
        self.settle(is_in_it, &HandoverOutcome::Taken);
    }

    /// The act of handing over one prompt, to make on any thread.
    pub fn hand_over(&self, order: Handover) -> impl FnOnce() -> HandoverOutcome + Send + use<> {
        let (channels, agent) = (self.clone(), order.binding.process);
        let expires_at_ms = Clock::default().now().wall_ms + PROMPT_LIFE.as_millis() as i64;
        move || {
            let Handover { text, steer, conversation, .. } = order;
            let mut prompt = Prompt { id: 0, text, steer, conversation, expires_at_ms };
            let mut outcome = HandoverOutcome::Unavailable("its input channel has closed".into());
            for (role, stream) in channels.of(agent) {
                outcome = channels.offer(agent, &stream, &mut prompt);
                if role == ChannelRole::Once {
                    channels.close(&stream);
                }
                if !matches!(outcome, HandoverOutcome::Unavailable(_)) {
                    return outcome;
                }
            }
            if process::identify(agent.pid) == Some(agent) {
                outcome
            } else {
                HandoverOutcome::Gone
            }
        }
    }

    /// Of each role, the newest comes first.
    fn of(&self, agent: Process) -> Vec<(ChannelRole, Arc<UnixStream>)> {
        let time_left = self.0.expected_until.saturating_duration_since(Instant::now());
        let state = self.lock_when(time_left, |state| !state.expects(agent));
        let own = state.open.iter().rev().filter(|it| it.opener.agent == agent);
        let mut own: Vec<_> = own.map(|it| (it.role, Arc::clone(&it.stream))).collect();
        own.sort_by_key(|(role, _)| *role);
        own
    }

    fn offer(
        &self,
        agent: Process,
        stream: &Arc<UnixStream>,
        prompt: &mut Prompt,
    ) -> HandoverOutcome {
        let mut state = self.lock();
        state.last_id += 1;
        let (id, text) = (state.last_id, prompt.text.clone());
        state.offers.push(Offer { id, agent, stream: Arc::clone(stream), text, outcome: None });
        drop(state);
        prompt.id = id;
        let written = wire::send(&**stream, prompt);
        let is_answered = |state: &State| {
            written.is_err() || state.offers.iter().any(|it| it.id == id && it.outcome.is_some())
        };
        let mut state = self.lock_when(PROMPT_LIFE * 2, is_answered);
        let answer = state.offers.extract_if(.., |it| it.id == id).last().and_then(|it| it.outcome);
        drop(state);
        match (written, answer) {
            (Ok(()), Some(outcome)) => outcome,
            // A line without its end is never passed on.
            (Err(error), _) => {
                self.close(stream);
                HandoverOutcome::Unavailable(format!("its input channel: {error}"))
            }
            (Ok(()), None) => {
                // In the first release's protocol, a late answer would pass for the next prompt's.
                self.close(stream);
                HandoverOutcome::Uncertain("its input channel did not answer in time".into())
            }
        }
    }

    fn take_answers(&self, stream: &Arc<UnixStream>) {
        let _ = stream.set_read_timeout(None);
        let mut reader = BufReader::new(&**stream);
        while let Ok(answer) = wire::receive(&mut reader, MAX_ANSWER_BYTES) {
            let (id, outcome) = match answer {
                ChannelAnswer::Outcome { id, outcome } => (Some(id), outcome),
                ChannelAnswer::Taken(true) => (None, HandoverOutcome::Taken),
                ChannelAnswer::Taken(false) => {
                    (None, HandoverOutcome::Unavailable("it came too late".into()))
                }
            };
            self.settle(
                |it| Arc::ptr_eq(&it.stream, stream) && id.is_none_or(|id| id == it.id),
                &outcome,
            );
        }
        self.close(stream);
        let lost = HandoverOutcome::Uncertain("its input channel closed before it answered".into());
        self.settle(|it| Arc::ptr_eq(&it.stream, stream), &lost);
    }

    fn close(&self, stream: &Arc<UnixStream>) {
        let _ = stream.shutdown(Shutdown::Write);
        self.lock().open.retain(|it| !Arc::ptr_eq(&it.stream, stream));
    }

    fn settle(&self, is_meant: impl Fn(&Offer) -> bool, outcome: &HandoverOutcome) {
        for offer in self.lock().offers.iter_mut().filter(|offer| is_meant(offer)) {
            offer.outcome.get_or_insert_with(|| outcome.clone());
        }
        self.0.changed.notify_all();
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.0.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn lock_when(&self, within: Duration, holds: impl Fn(&State) -> bool) -> MutexGuard<'_, State> {
        let waited = self.0.changed.wait_timeout_while(self.lock(), within, |state| !holds(state));
        waited.unwrap_or_else(PoisonError::into_inner).0
    }
}

impl State {
    fn expects(&self, agent: Process) -> bool {
        self.expected.iter().any(|it| it.agent == agent)
    }
}
