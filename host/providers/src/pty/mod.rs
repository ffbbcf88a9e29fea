//! The embedded provider: `run` keeps a pseudo-terminal and a model of its screen, and the daemon asks it.

mod console;
mod keys;
mod model;
mod relay;
mod server;
mod session;

use std::path::{Path, PathBuf};
use std::time::Duration;

pub(crate) use console::measure;
use nix::time::{ClockId, clock_gettime};
use peerage_host::{Binding, Declaration, Outcome, ReadOrder, Screen, Source, View, WriteOrder};
pub(crate) use relay::Relay;
use serde::{Deserialize, Serialize};

use crate::launch::Site;
use crate::socket::Connection;
use crate::{Provider, Stroke, foreground, location, process, text, unreachable};

const NAME: &str = "pty";

/// The rows of history that the model keeps.
pub(crate) const MAX_LINES: u32 = 2000;

pub(crate) struct Pty;

#[derive(Debug, Serialize, Deserialize)]
struct Place {
    socket: PathBuf,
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
    let location = location::encode(&Place { socket: socket.to_owned() })?;
    Ok(Site { provider: NAME, location, session_ref: format!("{NAME}:{}", std::process::id()) })
}

pub(crate) fn look(binding: &Binding) -> Outcome {
    call(binding, &Request::Look)
}

fn call(binding: &Binding, request: &Request) -> Outcome {
    if !process::is_alive(binding.process) {
        return Outcome::Gone;
    }
    // The terminal closes with its keeper.
    let Some(keeper) = binding.keeper.and_then(process::status_of) else { return Outcome::Gone };
    if keeper.stopped {
        return match request {
            Request::Look => Outcome::Seen(suspended(binding)),
            Request::Read { .. } => {
                Outcome::Failed("the agent is suspended; resume it with `fg`".to_owned())
            }
            Request::Write { .. } => Outcome::Stale,
        };
    }
    let mut connection = match connect(binding, keeper.process.pid) {
        Ok(connection) => connection,
        Err(cause) => return unreachable(binding, cause),
    };
    let cause = |error| format!("the agent's `peerage run`: {error}");
    match connection.send(request).map(|()| connection.receive()) {
        Ok(Ok(outcome)) => outcome,
        Ok(Err(error)) if matches!(request, Request::Write { .. }) => {
            Outcome::Uncertain(cause(error))
        }
        Ok(Err(error)) | Err(error) => unreachable(binding, cause(error)),
    }
}

fn connect(binding: &Binding, keeper: u32) -> Result<Connection, String> {
    let Place { socket } = location::decode(binding)?;
    let connection =
        Connection::open(&socket).map_err(|error| format!("{}: {error}", socket.display()))?;
    match process::socket_peer(&connection.stream) {
        Ok(peer) if peer.pid == keeper => Ok(connection),
        _ => Err(format!("{} is not held by the agent's `peerage run`", socket.display())),
    }
}

/// A stopped `run` cannot answer, and the screen is the shell's meanwhile.
fn suspended(binding: &Binding) -> View {
    View {
        screen: Screen {
            columns: 1,
            rows: 1,
            ansi: String::new(),
            cursor: None,
            title: String::new(),
            alternate: None,
        },
        process: binding.process,
        obstacles: text::strings(&[foreground::STOPPED]),
        provider_state: None,
        last_key_ms_ago: None,
        channel_open: false,
        stamp: String::new(),
        details: Vec::new(),
    }
}

fn write(order: &WriteOrder, stroke: Stroke) -> Outcome {
    let deadline = system_uptime()
        + Duration::from_millis(order.within_ms.into()).min(session::MAX_WRITE_DELAY);
    call(
        &order.binding,
        &Request::Write { stroke, text: order.text.clone(), stamp: order.stamp.clone(), deadline },
    )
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
        bindings.iter().map(look).collect()
    }

    fn read(&self, order: &ReadOrder) -> Outcome {
        call(&order.binding, &Request::Read { source: order.source, lines: order.lines })
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        write(order, Stroke::Paste)
    }

    fn enter(&self, order: &WriteOrder) -> Outcome {
        write(order, Stroke::Enter)
    }
}
