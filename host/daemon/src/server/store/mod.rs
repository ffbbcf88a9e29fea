//! The component's records, in one SQLite table. The file's `user_version` is this layout's version.

mod recovery;

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use peerage_host::{Change, Entry, Problem, Range};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior};

pub use self::recovery::Records;
use self::recovery::Stamps;
use super::log::log;
use crate::files;

const VERSION: i32 = 1;
/// `peer` in ASCII.
const APPLICATION_ID: i32 = 0x7065_6572;
const PAGE_BYTES: u64 = 4096;
const DAMAGED_ADVICE: &str =
    "the file is kept as it is. Restore it from a backup, or move it aside to start afresh";

/// Every caller waits while another program has the file locked.
const BUSY_TIMEOUT: Duration = Duration::from_millis(500);
/// Room for a commit with a message of the default size, in any script.
const PROBE_BYTES: usize = 128 << 10;

pub struct Store {
    path: PathBuf,
    /// None only once it has failed to open again.
    database: Option<Database>,
    /// Shows whether a file that is opened again holds all that was committed.
    last_change: Option<Change>,
    /// The last error came at a point where the commit's own record may have reached the disk.
    may_have_stored: bool,
}

struct Database {
    connection: Connection,
    /// After the connection, since closing it drops SQLite's locks too.
    file: File,
    /// With links resolved, as SQLite names the files beside it.
    real_path: PathBuf,
    stamps: Stamps,
    is_damaged: bool,
}

fn beside(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// SQLite would wait for ever on a pipe.
fn require_regular_files(path: &Path) -> Result<(), Problem> {
    let companions = ["-wal", "-shm", "-journal"].map(|suffix| beside(&resolved(path), suffix));
    [path.to_owned()]
        .iter()
        .chain(&companions)
        .try_for_each(|path| files::require_regular(path).map_err(|error| unwritable(path, &error)))
}

fn unwritable(path: &Path, error: &std::io::Error) -> Problem {
    Problem { code: "store_failed".into(), ..files::unwritable(path, error) }
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Says whether this process has room for a commit, without making one.
pub fn check_room(path: &Path) -> Result<(), Problem> {
    let real_path = resolved(path);
    // A limit on the size of a file counts from its start, so this writes where the log would.
    let end = beside(&real_path, "-wal").metadata().map_or(0, |found| found.len());
    let write = || {
        let probe = tempfile::tempfile_in(real_path.parent().unwrap_or(path))?;
        probe.write_all_at(&vec![1; PROBE_BYTES], end)?;
        probe.sync_all()
    };
    write().map_err(|error| unwritable(path, &error))
}

/// Reads the whole file, beside the daemon that has it open.
pub fn check(path: &Path) -> Result<(), Problem> {
    require_regular_files(path)?;
    let verdict = Connection::open_with_flags(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|store| store.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))
        .unwrap_or_else(|error| error.to_string());
    if verdict == "ok" { Ok(()) } else { Err(damaged(path, &verdict)) }
}

/// SQLite reads the missing part of a last page as zeros, and so as holding nothing. A log beside
/// the file may still hold that page.
fn is_cut_short(path: &Path) -> bool {
    let length = |path: &Path| path.metadata().map_or(0, |found| found.len());
    length(path) % PAGE_BYTES != 0 && length(&beside(&resolved(path), "-wal")) == 0
}

fn damaged(path: &Path, why: &dyn std::fmt::Display) -> Problem {
    Problem::new("store_damaged", format!("{} is damaged: {why}; {DAMAGED_ADVICE}", path.display()))
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, Problem> {
        Ok(Self {
            path: path.to_owned(),
            database: Some(Database::open(path)?),
            last_change: None,
            may_have_stored: false,
        })
    }

    fn perform<T>(
        &mut self,
        is_commit: bool,
        act: impl FnOnce(&mut Database, &Path) -> rusqlite::Result<T>,
    ) -> Result<T, String> {
        self.may_have_stored = false;
        // A commit to a file that has lost its name would be gone at the next start.
        let usable =
            self.database.as_mut().filter(|it| !(is_commit && it.is_disturbed(&self.path)));
        let performed = match usable {
            Some(database) => act(database, &self.path).map_err(|error| {
                self.may_have_stored =
                    error.sqlite_error_code() == Some(ErrorCode::SystemIoFailure);
                database.note_error(&error, &self.path)
            }),
            None => Err(format!("{} was moved or changed by another program", self.path.display())),
        };
        performed.inspect_err(|cause| log!("store: {cause}"))
    }
}

impl peerage_host::Store for Store {
    fn commit(&mut self, changes: &[Change]) -> Result<(), String> {
        self.perform(true, |database, path| {
            let committed = database.commit(changes);
            database.stamps.follow_own_write(path, &database.real_path);
            committed
        })?;
        self.last_change = changes.last().cloned();
        Ok(())
    }

    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String> {
        self.perform(false, |database, _| database.fetch(keys))
    }

    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String> {
        self.perform(false, |database, _| database.scan(range))
    }

    fn error_changed_nothing(&self) -> bool {
        !self.may_have_stored
    }
}

impl Database {
    fn open(path: &Path) -> Result<Self, Problem> {
        require_regular_files(path)?;
        // SQLite would delete the log of a store that was moved aside after a crash.
        if files::is_absent(path) {
            recovery::set_log_aside(path);
        }
        let shown = path.display();
        let failed = |error: rusqlite::Error| match is_damage(&error) {
            true => damaged(path, &error),
            false => Problem::new(
                "store_failed",
                format!("{shown} cannot be opened: {error}; check the free space and permissions"),
            ),
        };
        if is_cut_short(path) {
            return Err(damaged(path, &"it ends in the middle of a page"));
        }
        let connection = Connection::open(path).map_err(failed)?;
        connection.busy_timeout(BUSY_TIMEOUT).map_err(failed)?;
        // Closing writes the log into the file, which must not happen to a damaged one.
        let spare = |yes| connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, yes);
        spare(true).map_err(failed)?;
        let facts =
            "SELECT (SELECT * FROM pragma_application_id), (SELECT * FROM pragma_user_version),
                            (SELECT count(*) FROM sqlite_schema)";
        let facts: (i32, i32, i32) =
            connection.query_row(facts, [], |row| row.try_into()).map_err(failed)?;
        let is_new = match facts {
            (0, 0, 0) => true,
            (APPLICATION_ID, VERSION, 1..) => false,
            (APPLICATION_ID, version @ 2.., _) => {
                let reason = format!("{shown} is of version {version}; upgrade peerage to open it");
                return Err(Problem::new("store_too_new", reason));
            }
            _ => return Err(damaged(path, &"it is not a peerage store")),
        };
        connection
            .execute_batch(
                "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON",
            )
            .map_err(failed)?;
        if is_new {
            let layout = format!(
                "BEGIN; CREATE TABLE records (key TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
                 PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {VERSION}; COMMIT"
            );
            connection.execute_batch(&layout).map_err(failed)?;
        }
        // The first read makes the files beside it.
        connection
            .query_row("SELECT count(*) FROM sqlite_schema", [], |_| Ok(()))
            .map_err(failed)?;
        spare(false).map_err(failed)?;
        let file = File::open(path).map_err(|error| unwritable(path, &error))?;
        let real_path = resolved(path);
        let stamps = Stamps::read(path, &real_path);
        Ok(Self { connection, file, real_path, stamps, is_damaged: false })
    }

    /// Closing then neither writes to the file nor removes those beside it.
    fn spare_on_close(&self) {
        let _ = self.connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
    }

    /// Keeps a damaged file from further harm. Returns the cause, for people.
    fn note_error(&mut self, error: &rusqlite::Error, path: &Path) -> String {
        let cause = format!("{}: {error}", path.display());
        if !is_damage(error) {
            return cause;
        }
        self.is_damaged = true;
        self.spare_on_close();
        format!("{cause}; {DAMAGED_ADVICE}")
    }

    fn commit(&mut self, changes: &[Change]) -> rusqlite::Result<()> {
        let all = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        for Change { key, value } in changes {
            match value {
                Some(value) => all
                    .prepare_cached("REPLACE INTO records VALUES (?, ?)")?
                    .execute([key, value])?,
                None => all.prepare_cached("DELETE FROM records WHERE key = ?")?.execute([key])?,
            };
        }
        all.commit()
    }

    fn fetch(&self, keys: &[String]) -> rusqlite::Result<Vec<Entry>> {
        let mut select = self.connection.prepare_cached("SELECT * FROM records WHERE key = ?")?;
        keys.iter()
            .filter_map(|key| select.query_row([key], entry).optional().transpose())
            .collect()
    }

    fn scan(&self, range: &Range) -> rusqlite::Result<Vec<Entry>> {
        let order = if range.reverse { "DESC" } else { "ASC" };
        let select = format!(
            "SELECT * FROM records WHERE key >= ? AND key < ? ORDER BY key {order} LIMIT ?"
        );
        let mut select = self.connection.prepare_cached(&select)?;
        select.query_map((&range.start, &range.end, range.limit), entry)?.collect()
    }
}

fn entry(row: &rusqlite::Row) -> rusqlite::Result<Entry> {
    Ok(Entry { key: row.get(0)?, value: row.get(1)? })
}
