//! Stands for an agent that was started in another PID namespace than the daemon's. Its pid would
//! name some other process there, so a socket shows that it runs.

use std::hash::{BuildHasher, RandomState};
use std::io::ErrorKind;
use std::os::unix::net::UnixListener;
use std::path::{Path, PathBuf};

use peerage_host::{Outcome, Process};

use super::Place;
use crate::launch::Site;
use crate::socket::Connection;

pub(crate) const OTHER_NAMESPACE: &str = "`peerage run` is in another PID namespace than the daemon, which \
    can neither reach this agent nor tell that a call is its own; put the sandbox inside, as in \
    `peerage run NAME -- bwrap … AGENT`";

pub(crate) struct Beacon {
    number: u32,
    socket: PathBuf,
    _listener: Option<UnixListener>,
}

impl Beacon {
    pub fn open(socket_folder: &Path) -> Self {
        let number = RandomState::new().hash_one(()) as u32;
        let socket = socket_folder.join(format!("ns-{number:x}.sock"));
        Self { number, _listener: UnixListener::bind(&socket).ok(), socket }
    }

    /// It is no process's, and no other beacon's.
    pub fn process(&self) -> Process {
        Process { pid: 0, started: self.number.into() }
    }

    pub fn site(&self) -> Result<Site, String> {
        Place { socket: self.socket.clone(), missing: None, is_beacon: true }.site()
    }

    pub(super) fn look(socket: &Path) -> Outcome {
        match Connection::open(socket).map_err(|error| error.kind()) {
            Err(ErrorKind::NotFound | ErrorKind::ConnectionRefused) => Outcome::Gone,
            _ => Outcome::Failed(OTHER_NAMESPACE.to_owned()),
        }
    }
}

impl Drop for Beacon {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.socket);
    }
}
