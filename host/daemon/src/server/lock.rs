//! The lock that makes a daemon its home's only one, and says who that is.

use std::fs::{File, TryLockError};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use std::thread;
use std::time::Duration;

use nix::fcntl::OFlag;
use peerage_host::{Problem, Process};
use peerage_providers::process;
use serde::{Deserialize, Serialize};

use crate::home::{self, Home};
use crate::{files, wire};

const VERSION: u32 = 1;
/// A command that asks whether the lock is taken holds it for a moment.
const RETAKE_ATTEMPTS: usize = 20;

/// What a daemon writes into the lock file. The first release writes nothing.
#[derive(Serialize, Deserialize)]
pub struct Holder {
    version: u32,
    process: Process,
    pub is_starting: bool,
    pub is_compiling: bool,
}

impl Holder {
    /// The last daemon to take the lock, if it still runs.
    pub fn of(home: &Home) -> Option<Self> {
        let holder: Self =
            serde_json::from_slice(&files::read_regular(&home.daemon_lock(), 4096).ok()?).ok()?;
        (process::identify(holder.pid()) == Some(holder.process)).then_some(holder)
    }

    pub fn pid(&self) -> u32 {
        self.process.pid
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    Compiling,
    Opening,
    Serving,
}

pub fn is_locked(home: &Home) -> bool {
    let file = files::open_regular(&home.daemon_lock(), File::options().read(true), OFlag::empty());
    let is_taken = |file: File| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock));
    [file, open_folder(home.path())].into_iter().flatten().any(is_taken)
}

fn open_folder(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(OFlag::O_DIRECTORY.bits()).open(path)
}

/// Held for the daemon's whole life.
pub struct Lock {
    home: Home,
    file: File,
    /// The home itself is locked too, so that deleting the file lets no second daemon in.
    folder: File,
}

impl Lock {
    pub fn take(home: &Home) -> Result<Option<Self>, Problem> {
        let folder =
            open_folder(home.path()).map_err(|why| files::unreadable(home.path(), &why))?;
        // Some file systems cannot lock a folder.
        if matches!(folder.try_lock(), Err(TryLockError::WouldBlock)) {
            return Ok(None);
        }
        let lock = lock_file(home)?.map(|file| Self { home: home.clone(), file, folder });
        Ok(lock.inspect(|lock| lock.announce(Phase::Opening)))
    }

    pub fn announce(&self, phase: Phase) {
        let Some(process) = process::identify(std::process::id()) else { return };
        let (is_starting, is_compiling) = (phase != Phase::Serving, phase == Phase::Compiling);
        let line = wire::line(&Holder { version: VERSION, process, is_starting, is_compiling });
        // On a full disk, commands only know less about a daemon that keeps them waiting.
        let _ = self.file.set_len(0).and_then(|()| (&self.file).write_all(&line));
    }

    /// The home was moved, replaced, removed or emptied.
    pub fn has_lost_home(&self) -> bool {
        let is_emptied =
            files::is_absent(&self.home.daemon_lock()) && files::is_absent(&self.home.store());
        is_emptied || !is_at(&self.folder, self.home.path())
    }

    pub fn is_in_place(&self) -> bool {
        is_at(&self.file, &self.home.daemon_lock())
    }

    /// Locks a new file in place of one that was removed.
    pub fn retake(&mut self) -> Result<(), Problem> {
        for _ in 0..RETAKE_ATTEMPTS {
            if let Some(file) = lock_file(&self.home)? {
                self.file = file;
                self.announce(Phase::Serving);
                return Ok(());
            }
            thread::sleep(Duration::from_millis(5));
        }
        Err(Problem::new(wire::DAEMON_ENDING, "another daemon has taken this home; try again"))
    }
}

fn lock_file(home: &Home) -> Result<Option<File>, Problem> {
    let path = home.daemon_lock();
    let file = home::open_lock(&path).map_err(|error| files::unwritable(&path, &error))?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(files::unwritable(&path, &error)),
    }
}

fn is_at(file: &File, path: &Path) -> bool {
    file.metadata().is_ok_and(|found| files::inode_at(path) == Some(files::inode(&found)))
}
