//! Answers the daemon on the relay's socket, and nobody else.

use std::io::{self, Read};
use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fs, thread};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use nix::unistd::geteuid;
use peerage_host::{Outcome, Process};

use super::session::{Session, TICK};
use super::{DAEMON_SOCKET, Request, delivery};
use crate::socket::Connection;
use crate::{Stroke, process};

pub(super) struct Server {
    pub session: Arc<Session>,
    pub agent: Process,
    pub socket: PathBuf,
}

pub(super) fn listen(socket: &Path) -> io::Result<UnixListener> {
    let _ = fs::remove_file(socket);
    let listener = UnixListener::bind(socket)?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

impl Server {
    /// A byte on `rebind` says that the socket cannot be reached.
    pub fn serve(self, mut listener: Option<UnixListener>, mut rebind: UnixStream) {
        let mut daemon = None;
        thread::scope(|scope| {
            loop {
                let files = [Some(rebind.as_fd()), listener.as_ref().map(AsFd::as_fd)].into_iter();
                let mut waits: Vec<_> =
                    files.flatten().map(|it| PollFd::new(it, PollFlags::POLLIN)).collect();
                let _ = poll(&mut waits, PollTimeout::NONE);
                if waits[0].any() == Some(true) {
                    let _ = rebind.read(&mut [0; 64]);
                    listener = listen(&self.socket).ok().or(listener);
                }
                let Some(listener) = &listener else { continue };
                let stream = match listener.accept() {
                    Ok((stream, _)) if stream.set_nonblocking(false).is_ok() => stream,
                    Err(error) if error.kind() == io::ErrorKind::WouldBlock => continue,
                    _ => {
                        thread::sleep(TICK);
                        continue;
                    }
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
            *daemon = process::listener(&self.socket.with_file_name(DAEMON_SOCKET))
                .and_then(process::identify);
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
                match self.session.admit(self.agent, stroke, &stamp, deadline) {
                    Ok((writer, _)) if stroke == Stroke::Enter => {
                        writer.write(crate::submit_key(&text).as_bytes());
                        Outcome::Done
                    }
                    Ok((writer, reader)) => {
                        // As with any terminal, done means queued: the agent reads when it will.
                        let _ = connection.send(&Outcome::Done);
                        drop(connection);
                        delivery::paste(writer, self.agent, &reader, &text);
                        return Ok(());
                    }
                    Err(outcome) => outcome,
                }
            }
        };
        connection.send(&outcome)
    }
}
