//! Going on when another program moves, removes or overwrites the store's files.

use std::error::Error;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use peerage_host::{Change, Problem};

use super::{Database, Store, beside, check, is_damage};
use crate::files;
use crate::server::log::log;

#[derive(Clone, Copy, PartialEq)]
struct Stamp {
    inode: (u64, u64),
    content: (u64, i64, i64),
}

/// The three files as the daemon left them.
#[derive(Clone, Copy, PartialEq)]
pub struct Stamps {
    main: Option<Stamp>,
    wal: Option<Stamp>,
    /// Readers write to it too, so only its identity counts.
    shm: Option<(u64, u64)>,
}

impl Stamps {
    pub fn read(path: &Path, real_path: &Path) -> Self {
        let stamp = |path: &Path| {
            let found = fs::metadata(path).ok()?;
            let content = (found.len(), found.mtime(), found.mtime_nsec());
            Some(Stamp { inode: files::inode(&found), content })
        };
        let shm = files::inode_at(&beside(real_path, "-shm"));
        Self { main: stamp(path), wal: stamp(&beside(real_path, "-wal")), shm }
    }

    pub fn follow_own_write(&mut self, path: &Path, real_path: &Path) {
        let now = Self::read(path, real_path);
        for (own, now) in [(&mut self.main, now.main), (&mut self.wal, now.wal)] {
            if is_same_file(*own, now) {
                *own = now;
            }
        }
    }
}

fn is_same_file(one: Option<Stamp>, other: Option<Stamp>) -> bool {
    one.map(|it| it.inode) == other.map(|it| it.inode)
}

/// What the store holds after a check.
#[derive(PartialEq)]
pub enum Records {
    Same,
    Other,
}

impl Store {
    /// Opens whatever is now at the store's path, if that is not the file as it was left.
    pub fn recover(&mut self) -> Result<Records, Problem> {
        let path = &self.path;
        let Some(old) = self.database.take_if(|it| it.is_disturbed(path)) else {
            return Ok(Records::Same);
        };
        old.spare_on_close();
        let now = Stamps::read(path, &old.real_path);
        let closed = match old.file.metadata().map_or(1, |found| found.nlink()) {
            0 => old.close_removed(path, now),
            _ if !is_same_file(old.stamps.main, now.main) => Ok(old.close_moved(now)),
            _ if old.stamps.main == now.main && old.has_lost_log(now) => old.close_without_log(),
            _ => Ok(old.close_overwritten(path)),
        };
        match closed {
            Ok(what) => log!("{} {what}", path.display()),
            // Only the open files hold the records, so commits are refused until they are saved.
            Err(unsaved) => {
                let (old, cause) = *unsaved;
                log!("{} has lost a file, and cannot be written back: {cause}", path.display());
                self.database = Some(old);
                return Ok(Records::Same);
            }
        }
        let database = self.database.insert(Database::open(path)?);
        check(path)?;
        let is_kept = |Change { key, value }: &Change| {
            let found = database.fetch(std::slice::from_ref(key));
            found.is_ok_and(|found| found.first().map(|entry| &entry.value) == value.as_ref())
        };
        self.last_change = self.last_change.take().filter(is_kept);
        Ok(if self.last_change.is_some() { Records::Same } else { Records::Other })
    }

    /// Closes a store whose home has gone elsewhere. Whatever now has its names is left alone.
    pub fn abandon(&mut self) {
        if let Some(database) = self.database.take() {
            database.spare_on_close();
            let _ = database.checkpoint();
        }
    }
}

type Unsaved = Box<(Database, Box<dyn Error>)>;

/// Each `close_…` says what happened, for the log.
impl Database {
    pub(super) fn is_disturbed(&self, path: &Path) -> bool {
        Stamps::read(path, &self.real_path) != self.stamps
    }

    fn has_lost_log(&self, now: Stamps) -> bool {
        !is_same_file(self.stamps.wal, now.wal) || self.stamps.shm != now.shm
    }

    /// Writes the log into the file, through the descriptors that are open.
    fn checkpoint(&self) -> Result<(), Box<dyn Error>> {
        if self.is_damaged {
            return Err("it is damaged".into());
        }
        match self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
            0 => Ok(()),
            _ => Err("another program is reading it".into()),
        }
    }

    fn close_removed(self, path: &Path, now: Stamps) -> Result<&'static str, Unsaved> {
        let draft = beside(path, ".draft");
        let _ = fs::remove_file(&draft);
        let copied = self.connection.execute("VACUUM INTO ?", [draft.to_string_lossy()]);
        if let Err(error) = copied {
            let _ = fs::remove_file(&draft);
            return match is_damage(&error) {
                true => Ok(self.close_moved(now)),
                false => Err(Box::new((self, error.into()))),
            };
        }
        let real_path = self.real_path.clone();
        self.close_and_clear_log(now, true);
        if now.main.is_some() {
            let _ = fs::rename(draft, beside(path, ".replaced"));
            return Ok("was replaced; what it held is beside it, ending in .replaced");
        }
        set_log_aside(&real_path);
        let _ = fs::rename(draft, if files::is_absent(path) { path } else { &real_path });
        Ok("was removed, and has been written back")
    }

    fn close_moved(self, now: Stamps) -> &'static str {
        let is_saved = self.checkpoint().is_ok();
        self.close_and_clear_log(now, is_saved);
        "was moved aside"
    }

    /// SQLite would apply the log to whichever file it next finds beside it.
    fn close_and_clear_log(self, now: Stamps, is_saved: bool) {
        let (before, real_path) = (self.stamps, self.real_path.clone());
        drop(self);
        match is_same_file(before.wal, now.wal) {
            true if is_saved => drop(fs::remove_file(beside(&real_path, "-wal"))),
            true => set_log_aside(&real_path),
            false => {}
        }
        let _ = fs::remove_file(beside(&real_path, "-shm"));
    }

    fn close_without_log(self) -> Result<&'static str, Unsaved> {
        if let Err(error) = self.checkpoint() {
            return Err(Box::new((self, error)));
        }
        let real_path = self.real_path.clone();
        drop(self);
        set_log_aside(&real_path);
        Ok("lost a file beside it, and none of its records")
    }

    fn close_overwritten(self, path: &Path) -> &'static str {
        let real_path = self.real_path.clone();
        drop(self);
        // A backup that was copied over the file does not go with the log.
        if check(path).is_err() {
            set_log_aside(&real_path);
        }
        "was changed by another program"
    }
}

pub fn set_log_aside(real_path: &Path) {
    let wal = beside(real_path, "-wal");
    if wal.metadata().is_ok_and(|found| found.len() > 0) {
        let _ = fs::rename(&wal, beside(&wal, ".old"));
    }
    let _ = fs::remove_file(beside(real_path, "-shm"));
}
