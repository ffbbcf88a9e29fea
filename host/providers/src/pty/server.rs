//! Answers the daemon on the relay's socket, and nobody else.

use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{io, thread};

use nix::unistd::geteuid;
use peerage_host::{Outcome, Process};

use super::Request;
use super::session::{Session, TICK};
use crate::process;
use crate::socket::Connection;

pub(super) struct Server {
    pub session: Arc<Session>,
    pub agent: Process,
    /// Whoever listens here is the daemon.
    pub daemon_socket: PathBuf,
}

impl Server {
    pub fn serve(self, listener: &UnixListener) {
        let mut daemon = None;
        thread::scope(|scope| {
            for stream in listener.incoming() {
                let Ok(stream) = stream else {
                    thread::sleep(TICK);
                    continue;
                };
                let allowed = self.allows(&stream, &mut daemon);
                let server = &self;
                // A paste lasts as long as the agent takes to read it, and must delay no look.
                let _ = thread::Builder::new()
                    .spawn_scoped(scope, move || server.answer(stream, allowed));
            }
        });
    }

    /// Ancestry cannot tell the daemon from an agent, since an agent's own command may have started it.
    fn allows(&self, stream: &UnixStream, daemon: &mut Option<Process>) -> bool {
        let peer = process::socket_peer(stream).ok().filter(|peer| peer.uid == geteuid().as_raw());
        let Some(caller) = peer.and_then(|peer| process::identify(peer.pid)) else { return false };
        if caller.pid == std::process::id() {
            return true;
        }
        if *daemon != Some(caller) {
            *daemon = listener_of(&self.daemon_socket);
        }
        *daemon == Some(caller)
    }

    fn answer(&self, stream: UnixStream, allowed: bool) -> io::Result<()> {
        let mut connection = Connection::over(stream);
        let outcome = match connection.receive() {
            _ if !allowed => {
                Outcome::Failed("an agent's terminal answers only the peerage daemon".to_owned())
            }
            Err(error) => Outcome::Failed(format!(
                "its `peerage run` cannot read this call; restart the agent: {error}"
            )),
            Ok(Request::Look) => self.session.look(self.agent),
            Ok(Request::Read { source, lines }) => self.session.read(source, lines),
            Ok(Request::Write { stroke, text, stamp, deadline }) => {
                match self.session.admit(self.agent, &stamp, deadline) {
                    Ok(turn) => {
                        // As with any terminal, done means queued: the agent reads when it will.
                        let _ = connection.send(&Outcome::Done);
                        drop(connection);
                        turn.deliver(stroke, &text);
                        return Ok(());
                    }
                    Err(outcome) => outcome,
                }
            }
        };
        connection.send(&outcome)
    }
}

fn listener_of(socket: &Path) -> Option<Process> {
    process::identify(process::socket_peer(&Connection::open(socket).ok()?.stream).ok()?.pid)
}
