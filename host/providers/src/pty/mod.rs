//! The embedded provider: `run` keeps a pseudo-terminal and a model of its screen, and the daemon asks it.

mod backlog;
mod beacon;
mod client;
mod console;
mod delivery;
mod emulator;
mod keys;
mod limits;
mod model;
mod relay;
mod server;
mod session;
mod status;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use beacon::{Beacon, OTHER_NAMESPACE};
pub(crate) use client::Embedded;
pub use console::measure;
use nix::sys::signal::Signal;
use nix::time::{ClockId, clock_gettime};
use peerage_host::{Binding, Declaration, Outcome, Process, ReadOrder, Source, WriteOrder};
pub(crate) use relay::Relay;
use serde::{Deserialize, Serialize};

use crate::launch::Site;
use crate::{Provider, Stroke, location, process, text, unreachable};

pub(crate) const NAME: &str = "pty";

/// The rows of history that the model keeps.
pub(crate) const MAX_LINES: u32 = 2000;

/// Whoever listens on this socket, beside those of the embedded terminals, is the daemon.
pub(crate) const DAEMON_SOCKET: &str = "daemon.sock";

/// Given to the agent, so that `bind` can find its embedded terminal again.
const SOCKET_VARIABLE: &str = "PEERAGE_TERMINAL";

/// Asks a `run` to make its socket again. One that does not know of this ignores it.
const REBIND: Signal = Signal::SIGURG;

pub(crate) struct Pty;

#[derive(Debug, Default, Serialize, Deserialize)]
struct Place {
    socket: PathBuf,
    /// Why the agent has no embedded terminal, if it has none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    missing: Option<String>,
    /// Whether the socket is a [`Beacon`]'s.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    is_beacon: bool,
}

impl Place {
    fn site(&self) -> Result<Site, String> {
        let session_ref = format!("{NAME}:{}", std::process::id());
        Ok(Site { provider: NAME, location: location::encode(self)?, session_ref })
    }
}

/// One call to a `run`, answered with an [`Outcome`]. A `run` outlives upgrades of the daemon, so a
/// later release adds cases and changes none.
#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "call")]
enum Request {
    #[serde(rename = "look/1")]
    Look,
    #[serde(rename = "read/1")]
    Read { source: Source, lines: u32 },
    #[serde(rename = "write/1")]
    Write { stroke: Stroke, text: String, stamp: String, deadline: Duration },
}

/// A clock that all processes share, and that nobody sets.
fn system_uptime() -> Duration {
    clock_gettime(ClockId::CLOCK_MONOTONIC).map(Duration::from).unwrap_or_default()
}

pub(crate) fn site(socket: &Path) -> Result<Site, String> {
    Place { socket: socket.to_owned(), ..Place::default() }.site()
}

/// The site of an agent that can call, but cannot be looked at or written to.
pub(crate) fn missing_site(cause: String) -> Result<Site, String> {
    Place { missing: Some(cause), ..Place::default() }.site()
}

fn socket_name(run: u32) -> String {
    format!("pty-{run}.sock")
}

/// If this process is a `run` with an embedded terminal: its agent, and that terminal's socket.
pub(crate) fn behind(run: Process) -> Option<(Process, PathBuf)> {
    let kept = process::children(run.pid).into_iter().flat_map(process::children);
    let agent = kept.filter_map(process::identify).min_by_key(|it| it.started)?;
    let socket = PathBuf::from(process::variable(agent.pid, SOCKET_VARIABLE)?);
    socket.ends_with(socket_name(run.pid)).then_some((agent, socket))
}

fn reach(binding: &Binding, act: impl FnOnce(Embedded) -> Outcome) -> Outcome {
    match location::decode(binding) {
        Ok(Place { socket, is_beacon: true, .. }) => Beacon::look(&socket),
        Ok(Place { missing: Some(cause), .. }) | Err(cause) => unreachable(binding, cause),
        Ok(Place { socket, .. }) => act(Embedded(&socket)),
    }
}

impl Pty {
    pub fn look_at(binding: &Binding) -> Outcome {
        reach(binding, |terminal| terminal.look(binding))
    }
}

impl Provider for Pty {
    fn declaration(&self) -> Declaration {
        Declaration {
            name: NAME.to_owned(),
            caller_proof:
                "the agent, or the `peerage run` that started it, is among the caller's ancestors"
                    .to_owned(),
            identifiers: "the pid and start time of `peerage run`, which ends with its agent"
                .to_owned(),
            states: "none of its own: liveness is read from the screen".to_owned(),
            sources: text::ALL_SOURCES.to_vec(),
            max_lines: MAX_LINES,
            writes: true,
            delivery_errors: text::strings(&["gone", "stale", "failed", "uncertain"]),
            survives: "a restart of the daemon; neither the closing of its terminal nor a reboot"
                .to_owned(),
            pinned_waits: true,
            sequence: "none of its own: the component counts the changes that its looks show"
                .to_owned(),
            rollup: None,
            details: Vec::new(),
        }
    }

    fn server(&self, binding: &Binding) -> String {
        binding.session_ref.clone()
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        bindings.iter().map(Self::look_at).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        reach(&order.binding, |terminal| terminal.read(order))
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        reach(&order.binding, |terminal| terminal.write(order, Stroke::Paste))
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        reach(&order.binding, |terminal| terminal.write(order, Stroke::Enter))
    }
}
