//! The gateway: a child of an embedding host that listens for it. It speaks the daemon's protocol to
//! the host's agents, proves who calls, keeps their input channels, and carries the host's link to a
//! daemon (docs/gateway.md).

mod host;
mod joining;
mod requests;

use std::fs::{File, TryLockError};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use std::{io, thread};

use peerage_host::Problem;
use peerage_host::gateway::protocol::{Opening, VERSION};

use self::host::Host;
use self::joining::Joins;
use self::requests::Desk;
use crate::build_id::BuildId;
use crate::home::{Home, open_lock};
use crate::server::channels::Channels;
use crate::server::connections::Connections;
use crate::server::engine::Event;
use crate::server::listener::Listener;
use crate::server::log;
use crate::{files, wire};

/// The gateway of a host that has just died may need a moment to notice.
const LOCK_PATIENCE: Duration = Duration::from_secs(3);
const LOCK_RETRY: Duration = Duration::from_millis(10);
/// How often it sees whether its socket is still there.
const UPKEEP: Duration = Duration::from_secs(2);

struct Gateway {
    home: Home,
    desk: Desk,
    joins: Arc<Joins>,
    events: Receiver<Event>,
    connections: Arc<Connections>,
    listener: Listener,
    _lock: File,
}

/// Serves the host on standard input and output, and ends the process once the host has closed them.
pub fn serve(home: &Home, protocol: u32) -> ! {
    // A Ctrl-C for the host is the host's to act on.
    let _ = nix::unistd::setsid();
    let gateway = Gateway::open(home, protocol);
    let opening = Opening { version: VERSION, problem: gateway.as_ref().err().cloned() };
    let _ = wire::send(io::stdout(), &opening);
    std::process::exit(gateway.map(Gateway::run).is_err().into())
}

impl Gateway {
    fn open(home: &Home, protocol: u32) -> Result<Self, Problem> {
        if protocol != VERSION {
            let reason = format!(
                "this `peerage` command speaks version {VERSION} of the gateway's protocol, and \
                 the host version {protocol}; use a command of the library's release"
            );
            return Err(Problem::new("version_mismatch", reason));
        }
        let lock = claim(home)?;
        log::begin(home.log());
        let ((sender, events), channels) = (mpsc::channel(), Channels::new(home));
        let (host, joins) = Host::attach(home, channels.clone())?;
        let connections = Arc::new(Connections::new(BuildId::own().unwrap_or_default(), sender));
        let listener = Listener::bind(home, &connections)?;
        let desk = Desk::new(host, channels);
        Ok(Self { home: home.clone(), desk, joins, events, connections, listener, _lock: lock })
    }

    fn run(mut self) {
        let joins = Arc::clone(&self.joins);
        if let Err(error) = thread::Builder::new().spawn(move || joins.resume()) {
            log::write(&format!("joined goals are not resumed: {error}"));
        }
        loop {
            match self.events.recv_timeout(UPKEEP) {
                Ok(Event::Request(incoming)) => self.desk.receive(*incoming),
                Ok(Event::HungUp(connection)) => self.desk.hung_up(connection),
                _ if self.listener.is_in_place() => {}
                _ => match Listener::bind(&self.home, &self.connections) {
                    Ok(listener) => self.listener = listener,
                    Err(problem) => log::write(&problem.reason),
                },
            }
        }
    }
}

/// Makes the folder this host's.
fn claim(home: &Home) -> Result<File, Problem> {
    let in_use = |by: &str| {
        let folder = home.path().display();
        Problem::new(
            "folder_in_use",
            format!("{folder} is {by}; give this host a folder of its own"),
        )
    };
    let is_daemons = [home.daemon_lock(), home.store()].iter().any(|it| it.exists());
    if !home.is_hosts() && is_daemons {
        return Err(in_use("a daemon's home"));
    }
    home.prepare()?;
    let (path, began) = (home.host_lock(), Instant::now());
    let lock = open_lock(&path).map_err(|error| files::unwritable(&path, &error))?;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(files::unwritable(&path, &error)),
            Err(_) if began.elapsed() > LOCK_PATIENCE => return Err(in_use("another host's")),
            Err(_) => thread::sleep(LOCK_RETRY),
        }
    }
}
