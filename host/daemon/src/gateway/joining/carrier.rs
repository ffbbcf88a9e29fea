//! Moving one goal's frames between a host and its daemon. The component repeats what is lost.

use std::io::ErrorKind;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use peerage_host::gateway::protocol::ForHost;
use peerage_host::{Frame, Link, Problem, Request};

use super::seats::Seat;
use super::{Host, REVOKED, daemon_at, link_of};
use crate::client::{Client, Connection};
use crate::home::Home;
use crate::server::log;
use crate::wire::{self, Operation};

/// How long a thread waits at a time, before it sees whether the link has ended.
const WAIT: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(250);
/// How often a daemon that will not start is tried.
const START_RETRY: Duration = Duration::from_secs(2);
/// The rest of a request is far smaller than what this leaves.
const MAX_BATCH_BYTES: usize = wire::MAX_REQUEST_BYTES as usize / 2;

/// Dropping it ends its threads, and tells nobody.
pub struct Carrier(Arc<Route>);

struct Route {
    host: Host,
    /// It starts no daemon.
    daemon: Client,
    seat: Seat,
    end: OnceLock<Problem>,
}

pub fn left(goal: &str) -> Problem {
    Problem::new("not_linked", format!("this host has left the goal {goal}"))
}

fn revoked(goal: &str) -> Problem {
    let reason = format!(
        "this host was taken off the goal {goal}, or the goal's link has ended; join it again, or leave it"
    );
    Problem::new(REVOKED, reason)
}

impl Carrier {
    pub fn start(host: &Host, seat: &Seat) -> Result<Self, Problem> {
        let daemon = daemon_at(Home::at(seat.home.clone()), Some(seat.goal.clone())).passive();
        // At once, so that no crash or stop after a join goes unseen.
        let attended = attend(&daemon).ok();
        let route = Route { host: host.clone(), daemon, seat: seat.clone(), end: OnceLock::new() };
        let carrier = Self(Arc::new(route));
        carrier.spawn(|route| route.keep_daemon(attended))?;
        carrier.spawn(|route| route.repeat(|| route.carry_out()))?;
        carrier.spawn(|route| {
            let mut checked_at = Instant::now();
            route.repeat(|| route.carry_in(&mut checked_at));
        })?;
        Ok(carrier)
    }

    /// Tells the host why, unless it has ended already.
    pub fn end(&self, cause: Problem) {
        self.0.end(cause);
    }

    pub fn cause_of_end(&self) -> Option<Problem> {
        self.0.end.get().cloned()
    }

    fn spawn(&self, work: impl FnOnce(&Route) + Send + 'static) -> Result<(), Problem> {
        let route = Arc::clone(&self.0);
        let spawned = thread::Builder::new().spawn(move || work(&route));
        spawned.map(drop).map_err(|error| Problem::new("gateway_failed", error.to_string()))
    }
}

impl Drop for Carrier {
    fn drop(&mut self) {
        let _ = self.0.end.set(left(&self.0.seat.goal));
    }
}

impl Route {
    fn has_ended(&self) -> bool {
        self.end.get().is_some()
    }

    fn end(&self, cause: Problem) {
        if self.end.set(cause.clone()).is_ok() {
            log::write(&cause.reason);
            self.host.ask(&ForHost::LinkEnded { goal: self.seat.goal.clone(), cause });
        }
    }

    fn repeat(&self, mut step: impl FnMut() -> Result<(), Problem>) {
        let mut last_code = String::new();
        while !self.has_ended() {
            let Err(problem) = step() else {
                last_code.clear();
                continue;
            };
            match problem.code.as_str() {
                "not_linked" => self.end(self.why_not_linked()),
                REVOKED => self.end(revoked(&self.seat.goal)),
                "operator_only" | "audience_not_authorized" => self.end(problem),
                code if code == last_code => thread::sleep(RETRY),
                _ => {
                    log::write(&format!("frames of {} wait: {}", self.seat.goal, problem.reason));
                    last_code = problem.code;
                }
            }
        }
    }

    fn why_not_linked(&self) -> Problem {
        // The daemon forgets a host that leaves a moment before the host forgets the goal.
        thread::sleep(RETRY);
        let links = self.host.query(Request::ListLinks { probe: false });
        match links.map(|links| link_of(links, &self.seat.goal)) {
            Ok(None) => left(&self.seat.goal),
            _ => revoked(&self.seat.goal),
        }
    }

    fn take(&self, guest: Option<&str>) -> Request {
        let (goal, guest) = (self.seat.goal.clone(), guest.map(str::to_owned));
        Request::TakeFrames { goal, guest, timeout_ms: WAIT.as_millis() as u64 }
    }

    fn give(&self, sender: &str, frames: Vec<String>) -> Request {
        Request::ReceiveFrames { goal: self.seat.goal.clone(), sender: sender.to_owned(), frames }
    }

    fn carry_out(&self) -> Result<(), Problem> {
        for frames in batches(self.host.query(self.take(None))?) {
            self.daemon.call(self.give(&self.seat.guest, frames))?;
        }
        Ok(())
    }

    fn carry_in(&self, daemon_checked_at: &mut Instant) -> Result<(), Problem> {
        for frames in batches(self.daemon.query(self.take(Some(&self.seat.guest)))?) {
            self.host.perform(self.give(&self.seat.daemon, frames))?;
        }
        self.check(self.host.query(Request::ListLinks { probe: false })?)?;
        // No frame tells the guest of a daemon that has itself been revoked.
        if daemon_checked_at.elapsed() >= WAIT {
            *daemon_checked_at = Instant::now();
            self.check(self.daemon.query(Request::ListLinks { probe: false })?)?;
        }
        Ok(())
    }

    fn check(&self, links: Vec<Link>) -> Result<(), Problem> {
        let trouble = link_of(links, &self.seat.goal).and_then(|link| link.trouble);
        trouble.filter(|it| it.code == REVOKED).map_or(Ok(()), Err)
    }

    /// Starts another daemon after a crash, but not after `peerage daemon stop`.
    fn keep_daemon(&self, mut attended: Option<Connection>) {
        let mut daemon = self.daemon.clone();
        loop {
            if let Some(mut connection) = attended {
                // One that is started inside a PID namespace could not see the callers outside.
                daemon.starts_daemon =
                    !self.is_stopped(&mut connection) && connection.peer_pid != 0;
                daemon.daemon_program = connection.greeting.build.map(|it| it.program.into());
            } else if daemon.starts_daemon {
                thread::sleep(START_RETRY);
            }
            thread::sleep(RETRY);
            if self.has_ended() {
                return;
            }
            // A home that was removed is not made again.
            daemon.starts_daemon &=
                daemon.home.daemon_lock().exists() || daemon.home.store().exists();
            attended = attend(&daemon).ok();
        }
    }

    /// Waits for the end of the daemon or the link, and says whether the daemon was stopped on purpose.
    fn is_stopped(&self, attended: &mut Connection) -> bool {
        let _ = attended.reader.get_ref().set_read_timeout(Some(WAIT));
        while !self.has_ended() {
            match wire::receive::<()>(&mut attended.reader, 64) {
                Err(error)
                    if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                line => return line.is_ok(),
            }
        }
        false
    }
}

fn attend(daemon: &Client) -> Result<Connection, Problem> {
    let mut connection = daemon.connect()?;
    daemon.ask_on::<()>(&mut connection, &Operation::Attend).map(|()| connection)
}

/// The frames in their order, in lists that each fit a request to the daemon.
fn batches(frames: Vec<Frame>) -> Vec<Vec<String>> {
    let (mut batches, mut room) = (Vec::<Vec<String>>::new(), 0);
    for Frame { data, .. } in frames {
        let bytes = wire::line(&data).len();
        match batches.last_mut() {
            Some(batch) if bytes <= room => batch.push(data),
            _ => {
                batches.push(vec![data]);
                room = MAX_BATCH_BYTES;
            }
        }
        room = room.saturating_sub(bytes);
    }
    batches
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_keep_the_order_and_fit_a_request_however_much_is_escaped() {
        let data: Vec<_> =
            ["\u{1}", "\"", "a"].repeat(4).iter().map(|it| it.repeat(256 << 10)).collect();
        let frame =
            |data: &String| Frame { to: String::new(), data: data.clone(), is_durable: false };
        let batches = batches(data.iter().map(frame).collect());
        assert!(batches.concat() == data && batches.len() < data.len());
        assert!(
            batches.iter().all(|it| (wire::line(it).len() as u64) < wire::MAX_REQUEST_BYTES - 4096)
        );
    }
}
