//! The component's records, in one SQLite table. The file's `user_version` is this layout's version.

use std::path::{Path, PathBuf};

use peerage_host::{Action, Change, Entry, Outcome, Problem, Range};
use rusqlite::config::DbConfig;
use rusqlite::{Connection, ErrorCode, OpenFlags, OptionalExtension, TransactionBehavior};

const VERSION: i32 = 1;
/// `peer` in ASCII.
const APPLICATION_ID: i32 = 0x7065_6572;
const PAGE_BYTES: u64 = 4096;
const DAMAGED_ADVICE: &str =
    "the file is kept as it is. Restore it from a backup, or move it aside to start afresh";

pub struct Store {
    connection: Connection,
    path: PathBuf,
}

fn is_damage(error: &rusqlite::Error) -> bool {
    matches!(error.sqlite_error_code(), Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase))
}

/// Reads the whole file, beside the daemon that has it open.
pub fn check(home: &crate::home::Home) -> Result<(), Problem> {
    let path = home.store();
    let verdict = Connection::open_with_flags(&path, OpenFlags::SQLITE_OPEN_READ_ONLY)
        .and_then(|store| store.query_row("PRAGMA quick_check(1)", [], |row| row.get(0)))
        .unwrap_or_else(|error| error.to_string());
    if verdict == "ok" { Ok(()) } else { Err(damaged(&path, &verdict)) }
}

/// SQLite reads the missing part of a last page as zeros, and so as holding nothing. A log beside
/// the file may still hold that page.
fn is_cut_short(path: &Path) -> bool {
    let length = |path: &Path| path.metadata().map_or(0, |found| found.len());
    length(path) % PAGE_BYTES != 0 && length(&path.with_extension("db-wal")) == 0
}

fn damaged(path: &Path, why: &dyn std::fmt::Display) -> Problem {
    Problem::new("store_damaged", format!("{} is damaged: {why}; {DAMAGED_ADVICE}", path.display()))
}

impl Store {
    pub fn open(path: &Path) -> Result<Self, Problem> {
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
        spare(false).map_err(failed)?;
        Ok(Self { connection, path: path.to_owned() })
    }

    pub fn perform(&mut self, action: &Action) -> Outcome {
        let performed = match action {
            Action::Commit(changes) => self.commit(changes).map(|()| Outcome::Done),
            Action::Fetch(keys) => self.fetch(keys).map(Outcome::Entries),
            Action::Scan(range) => self.scan(range).map(Outcome::Entries),
            _ => return Outcome::Failed("that is not the store's to do".into()),
        };
        performed.unwrap_or_else(|error| {
            let cause = format!("{}: {error}", self.path.display());
            match error.sqlite_error_code() {
                _ if is_damage(&error) => {
                    let _ = self
                        .connection
                        .set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true);
                    Outcome::Failed(format!("{cause}; {DAMAGED_ADVICE}"))
                }
                // The commit's own record may have reached the disk.
                Some(ErrorCode::SystemIoFailure) => Outcome::Uncertain(cause),
                _ => Outcome::Failed(cause),
            }
        })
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
