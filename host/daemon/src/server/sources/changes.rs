//! Which files have changed. A request costs the same however many are followed: the kernel reports
//! changes, and only then is every file looked at.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use crate::server::watcher::{Interest, Watcher};

/// File times are this coarse, so a file this new can change again and keep its stamp.
const TIME_GRANULARITY: Duration = Duration::from_millis(20);
/// Each request also looks at this many files in turn, for what no watcher reports: a link on the
/// way that points elsewhere, or a write from another machine.
const SPOT_CHECKS: usize = 12;

/// Changes whenever the file does.
#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Absent,
    /// A link that leads nowhere, or a folder on the way that cannot be entered.
    Unreachable,
    Found(u64, u64, i64, i64),
}

fn stamp(path: &Path) -> (Stamp, Option<Duration>) {
    match fs::metadata(path) {
        Ok(it) => {
            let age = it.modified().ok().and_then(|time| time.elapsed().ok());
            (Stamp::Found(it.ino(), it.len(), it.ctime(), it.ctime_nsec()), age)
        }
        Err(_) if crate::files::is_absent(path) => (Stamp::Absent, None),
        Err(_) => (Stamp::Unreachable, None),
    }
}

struct Followed {
    /// None while it is too new to tell.
    stamp: Option<Stamp>,
    is_watched: bool,
    has_changed: bool,
    scan: u64,
}

pub struct Changes {
    watcher: Option<Arc<Watcher>>,
    files: HashMap<OsString, Followed>,
    scan: u64,
    watched: Vec<PathBuf>,
    /// These are looked at for every request.
    unwatched: Vec<PathBuf>,
    next_spot: usize,
}

impl Changes {
    pub fn new(watcher: Option<Arc<Watcher>>) -> Self {
        let (files, watched, unwatched) = Default::default();
        Self { watcher, files, scan: 0, watched, unwatched, next_spot: 0 }
    }

    /// Says whether anything may have changed. If so, ask about every file, and then end the scan.
    pub fn begin_scan(&mut self) -> bool {
        let has_news = self.watcher.as_ref().is_some_and(|watcher| watcher.take_news());
        let count = self.watched.len();
        self.next_spot = (self.next_spot + SPOT_CHECKS) % count.max(1);
        let spots =
            (0..SPOT_CHECKS.min(count)).map(|n| &self.watched[(self.next_spot + n) % count]);
        let differs = |path: &PathBuf| {
            self.files.get(path.as_os_str()).and_then(|it| it.stamp) != Some(stamp(path).0)
        };
        let is_due = has_news || self.scan == 0 || self.unwatched.iter().chain(spots).any(differs);
        self.scan += u64::from(is_due);
        is_due
    }

    /// Whether it differs from the last scan. A folder changes when a name in it comes or goes.
    pub fn has_changed(&mut self, path: &Path) -> bool {
        let new = Followed { stamp: None, is_watched: false, has_changed: true, scan: 0 };
        let file = self.files.entry(path.into()).or_insert(new);
        if std::mem::replace(&mut file.scan, self.scan) != self.scan {
            file.has_changed = file.stamp.is_none_or(|last| last != stamp(path).0);
            if file.has_changed {
                // The watch comes before the stamp, so that no change falls between them.
                let watcher = self.watcher.as_ref().filter(|_| path.is_file() || path.is_dir());
                file.is_watched = watcher.is_some_and(|it| it.watch(path, Interest::Content));
                let (stamp, age) = stamp(path);
                file.stamp = age.is_none_or(|age| age >= TIME_GRANULARITY).then_some(stamp);
            }
        }
        file.has_changed
    }

    /// Stops following the files that nobody asked about.
    pub fn end_scan(&mut self) {
        self.files.retain(|_, file| file.scan == self.scan);
        let (watched, unwatched): (Vec<_>, Vec<_>) =
            self.files.iter().partition(|(_, file)| file.is_watched && file.stamp.is_some());
        [self.watched, self.unwatched] =
            [watched, unwatched].map(|files| files.iter().map(|(path, _)| path.into()).collect());
    }

    pub fn follows(&self, path: &Path) -> bool {
        self.files.contains_key(path.as_os_str())
    }
}
