//! Agents' own input channels, which take a prompt without a key being pressed.

use std::collections::HashMap;
use std::io::BufReader;
use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::Arc;
use std::time::Duration;

use nix::poll::PollTimeout;
use peerage_host::{Address, Binding, Clock, Lineage, Outcome, Process, WriteOrder};

use super::connections::has_spoken;
use crate::wire::{self, Prompt};

const PATIENCE: Duration = Duration::from_secs(5);

/// By agent, and by the parent of the process that opened it: an agent can start another of its
/// kind, whose channel is not its own.
#[derive(Default)]
pub struct Channels(HashMap<(Address, Process), Arc<UnixStream>>);

impl Channels {
    pub fn open(&mut self, agent: Address, opener: &Lineage, stream: Arc<UnixStream>) {
        self.0.retain(|_, stream| !has_spoken(stream, PollTimeout::ZERO));
        if let Some(parent) = opener.ancestors.get(1) {
            self.0.insert((agent, parent.process), stream);
        }
    }

    fn of(&self, binding: &Binding) -> Option<&Arc<UnixStream>> {
        let stream = self.0.get(&(binding.agent.clone(), binding.process))?;
        (!has_spoken(stream, PollTimeout::ZERO)).then_some(stream)
    }

    pub fn is_open(&self, binding: &Binding) -> bool {
        self.of(binding).is_some()
    }

    /// The act of handing over one prompt, to make on any thread.
    pub fn submit(&self, order: WriteOrder) -> impl FnOnce() -> Outcome + Send + use<> {
        let stream = self.of(&order.binding).cloned();
        let expires_at_ms = Clock::default().now().wall_ms + i64::from(order.within_ms);
        move || {
            let Some(stream) = stream else { return Outcome::Stale };
            let prompt = Prompt { text: &order.text, steer: order.steer, expires_at_ms };
            let answer = (stream.set_read_timeout(Some(PATIENCE)))
                .and_then(|()| wire::send(&*stream, &prompt))
                .and_then(|()| wire::receive(BufReader::new(&*stream), 64));
            match answer {
                Ok(true) => Outcome::Done,
                Ok(false) => Outcome::Stale,
                Err(error) => {
                    // A late answer would pass for the next prompt's.
                    let _ = stream.shutdown(Shutdown::Both);
                    Outcome::Uncertain(format!("the agent's input channel: {error}"))
                }
            }
        }
    }
}
