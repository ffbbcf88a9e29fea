//! The daemon's side of the socket of a `run`.

use std::path::Path;
use std::thread::sleep;
use std::time::{Duration, Instant};

use nix::sys::signal::kill;
use nix::unistd::Pid;
use peerage_host::{Binding, Outcome, ReadOrder, Screen, View, WriteOrder};

use super::{REBIND, Request, session, system_uptime};
use crate::socket::Connection;
use crate::{Stroke, foreground, process, text, unreachable};

/// How long a `run` has to make its socket again.
const REBIND_PATIENCE: Duration = Duration::from_millis(250);

/// The embedded terminal that answers on this socket.
#[derive(Clone, Copy)]
pub(crate) struct Embedded<'a>(pub &'a Path);

impl Embedded<'_> {
    pub fn look(self, binding: &Binding) -> Outcome {
        self.call(binding, &Request::Look)
    }

    /// A look that adds what only the pane around the embedded terminal knows.
    pub fn look_inside(self, binding: &Binding, pane: View) -> Outcome {
        let mut view = match self.look(binding) {
            Outcome::Seen(view) => view,
            outcome => return outcome,
        };
        // A suspended `run` has no screen to give.
        if view.stamp.is_empty() {
            view.screen = pane.screen;
        } else if view.screen.title.is_empty() {
            view.screen.title = pane.screen.title;
        }
        view.obstacles.extend(pane.obstacles);
        view.details.extend(pane.details);
        Outcome::Seen(View { provider_state: pane.provider_state, ..view })
    }

    pub fn read(self, order: &ReadOrder) -> Outcome {
        self.call(&order.binding, &Request::Read { source: order.source, lines: order.lines })
    }

    pub fn write(self, order: &WriteOrder, stroke: Stroke) -> Outcome {
        let delay = Duration::from_millis(order.within_ms.into()).min(session::MAX_WRITE_DELAY);
        let (text, stamp, deadline) =
            (order.text.clone(), order.stamp.clone(), system_uptime() + delay);
        self.call(&order.binding, &Request::Write { stroke, text, stamp, deadline })
    }

    fn call(self, binding: &Binding, request: &Request) -> Outcome {
        if !process::is_alive(binding.process) {
            return Outcome::Gone;
        }
        // The terminal closes with its `run`.
        let Some(run) = binding.keeper.and_then(process::status_of) else { return Outcome::Gone };
        if run.stopped {
            return match request {
                Request::Look => Outcome::Seen(suspended(binding)),
                Request::Read { .. } => {
                    Outcome::Failed("the agent is suspended; resume it with `fg`".to_owned())
                }
                Request::Write { .. } => Outcome::Stale,
            };
        }
        let pid = run.process.pid;
        let mut connection = match self.connect(pid).or_else(|_| self.reconnect(pid)) {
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

    fn connect(self, run: u32) -> Result<Connection, String> {
        let socket = self.0.display();
        let connection = Connection::open(self.0).map_err(|error| format!("{socket}: {error}"))?;
        match process::socket_peer(&connection.stream) {
            Ok(peer) if peer.pid == run => Ok(connection),
            _ => Err(format!("{socket} is not held by the agent's `peerage run`")),
        }
    }

    /// The socket may have been removed. A signal says so, which spares `run` from watching it.
    fn reconnect(self, run: u32) -> Result<Connection, String> {
        let _ = kill(Pid::from_raw(run.cast_signed()), REBIND);
        let began = Instant::now();
        loop {
            match self.connect(run) {
                Err(_) if began.elapsed() < REBIND_PATIENCE => sleep(Duration::from_millis(5)),
                result => return result,
            }
        }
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
