//! Keeping the daemon's lock and socket in place, and knowing when to look at the home again.

use std::sync::Arc;
use std::time::{Duration, Instant};

use peerage_host::Problem;

use super::connections::Connections;
use super::listener::Listener;
use super::lock::{Lock, Phase};
use super::log::log;
use super::watcher::{Interest, Watcher};
use crate::home::Home;
use crate::wire;

/// The quiet after a change, in which an editor finishes saving and `rm -r` finishes removing.
const QUIET: Duration = Duration::from_millis(200);
/// Changes that never pause are looked at after this long.
const MAX_DELAY: Duration = Duration::from_secs(2);
/// While the daemon is awake anyway, it looks this often for changes that no watcher reports.
const AWAKE_CHECK: Duration = Duration::from_secs(1);
/// With no watcher, an idle daemon wakes this rarely to see whether its home still exists.
const UNWATCHED_CHECK: Duration = Duration::from_secs(60);

pub struct Upkeep {
    home: Home,
    watcher: Option<Arc<Watcher>>,
    is_watched: bool,
    connections: Arc<Connections>,
    listener: Option<Listener>,
    checked_at: Instant,
    /// The first and the last of the changes since then.
    changes: Option<(Instant, Instant)>,
    lock: Lock,
}

impl Upkeep {
    pub fn new(
        home: Home,
        lock: Lock,
        watcher: Option<Arc<Watcher>>,
        connections: Connections,
    ) -> Self {
        let watch = |watcher: &Arc<Watcher>| {
            let real_path = home.path().canonicalize().unwrap_or_default();
            for above in real_path.ancestors().skip(1) {
                watcher.watch(above, Interest::Place);
            }
            watcher.watch(home.path(), Interest::Names)
        };
        let is_watched = watcher.as_ref().is_some_and(watch);
        let (connections, checked_at) = (Arc::new(connections), Instant::now());
        Self {
            home,
            watcher,
            is_watched,
            connections,
            listener: None,
            checked_at,
            changes: None,
            lock,
        }
    }

    pub fn listen(&mut self) -> Result<(), Problem> {
        self.listener = Some(Listener::bind(&self.home, &self.connections)?);
        if let Some(watcher) = &self.watcher {
            self.is_watched &= watcher.watch(&self.home.sockets(), Interest::Names);
        }
        self.lock.announce(Phase::Serving);
        Ok(())
    }

    pub fn has_lost_home(&self) -> bool {
        self.lock.has_lost_home()
    }

    pub fn repair(&mut self) -> Result<(), Problem> {
        if self.has_lost_home() {
            let reason = format!("{} was moved or removed; try again", self.home.path().display());
            return Err(Problem::new(wire::DAEMON_ENDING, reason));
        }
        if !self.lock.is_in_place() {
            self.lock.retake()?;
            log!("{} was removed, and is made again", self.home.daemon_lock().display());
        }
        if !self.listener.as_ref().is_some_and(Listener::is_in_place) {
            self.listen()?;
            log!("{} was removed, and is made again", self.home.daemon_socket().display());
        }
        Ok(())
    }

    pub fn note_change(&mut self) {
        let now = Instant::now();
        self.changes = Some((self.changes.map_or(now, |(first, _)| first), now));
    }

    /// When to wake for a check. With a watcher and no change, never.
    pub fn due_at(&self) -> Option<Instant> {
        match self.changes {
            Some((first, last)) => Some((last + QUIET).min(first + MAX_DELAY)),
            None => (!self.is_watched).then(|| self.checked_at + UNWATCHED_CHECK),
        }
    }

    pub fn take_due_check(&mut self) -> bool {
        let now = Instant::now();
        let due_at = self.changes.and(self.due_at()).unwrap_or(self.checked_at + AWAKE_CHECK);
        if now >= due_at {
            (self.checked_at, self.changes) = (now, None);
        }
        now >= due_at
    }
}
