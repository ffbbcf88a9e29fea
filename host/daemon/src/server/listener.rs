//! The daemon's socket, and the thread that accepts on it.

use std::os::fd::AsFd;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
use peerage_host::Problem;

use super::connections::Connections;
use super::start::not_started;
use crate::files;
use crate::home::Home;

const ACCEPT_RETRY: Duration = Duration::from_millis(100);

pub struct Listener {
    path: PathBuf,
    inode: Option<(u64, u64)>,
    /// Closing it ends the thread.
    _keep_alive: UnixStream,
}

impl Listener {
    pub fn bind(home: &Home, connections: &Arc<Connections>) -> Result<Self, Problem> {
        home.prepare_sockets()?;
        let path = home.daemon_socket();
        let _ = fs::remove_file(&path);
        let socket = UnixListener::bind(&path).map_err(|error| files::unwritable(&path, &error))?;
        let (keep_alive, dropped) = UnixStream::pair().map_err(not_started)?;
        let connections = Arc::clone(connections);
        thread::Builder::new()
            .spawn(move || accept(&socket, &dropped, &connections))
            .map_err(not_started)?;
        Ok(Self { inode: files::inode_at(&path), path, _keep_alive: keep_alive })
    }

    pub fn is_in_place(&self) -> bool {
        files::inode_at(&self.path).is_some_and(|found| self.inode == Some(found))
    }
}

fn accept(socket: &UnixListener, dropped: &UnixStream, connections: &Arc<Connections>) {
    loop {
        let mut sources =
            [socket.as_fd(), dropped.as_fd()].map(|source| PollFd::new(source, PollFlags::POLLIN));
        if poll(&mut sources, PollTimeout::NONE).is_err() {
            continue;
        }
        if sources[1].any() != Some(false) {
            return;
        }
        match socket.accept() {
            Ok((stream, _)) => connections.open(stream),
            // Out of descriptors: some come free as connections end.
            Err(_) => thread::sleep(ACCEPT_RETRY),
        }
    }
}
