//! An agent's own record of a conversation: a file with one JSON value on each line.

use std::collections::HashSet;
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use nix::fcntl::OFlag;
use serde::Deserialize;
use serde_json::{Value, json};

use super::facts::{self, Template, Test};
use crate::files;

/// A longer record is passed over.
const MAX_RECORD_BYTES: u64 = 8 << 20;

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    /// It may have `*` in it.
    path: Template,
    /// The records that count as `journal.last`.
    #[serde(default)]
    last: Vec<Test>,
    /// What names a record that the agent may write anew at once. Only its last form counts.
    key: Option<Template>,
    /// How long to wait for that.
    #[serde(default)]
    settle_ms: u64,
}

impl Journal {
    /// The pattern for its path.
    pub fn pattern(&self, facts: &Value) -> Option<String> {
        self.path.choices().iter().find_map(|it| facts::fill(it, facts, glob::Pattern::escape))
    }

    /// Its `first` record and its `last`, for a hook's rules.
    pub fn ends(&self, path: &Path) -> Option<Value> {
        let mut file = BufReader::new(open(path)?);
        let mut bytes = Vec::new();
        (&mut file).take(MAX_RECORD_BYTES).read_until(b'\n', &mut bytes).ok()?;
        let first = facts::parse(&bytes);
        bytes.clear();
        if !self.last.is_empty() {
            let length = file.get_ref().metadata().ok()?.len();
            file.seek(SeekFrom::Start(length.saturating_sub(MAX_RECORD_BYTES))).ok()?;
            file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes).ok()?;
        }
        let mut records = bytes.rsplit(|&byte| byte == b'\n').filter_map(facts::parse);
        let last = records.find(|record| self.last.iter().any(|test| test.holds(record)));
        Some(json!({"first": first, "last": last}))
    }
}

pub fn find(pattern: &str) -> Option<PathBuf> {
    glob::glob(pattern).ok()?.find_map(Result::ok)
}

/// The file that a profile's path names, with these facts for its placeholders.
pub fn find_file(template: &str, facts: &Value) -> Option<PathBuf> {
    find(&facts::fill(template, facts, glob::Pattern::escape)?)
}

fn open(path: &Path) -> Option<File> {
    files::open_regular(path, OpenOptions::new().read(true), OFlag::empty()).ok()
}

/// Reads the records that are added to a journal.
pub struct Tail<'a> {
    journal: &'a Journal,
    file: BufReader<File>,
    /// A record that is still being written.
    partial: Vec<u8>,
    seen: HashSet<String>,
    growth: Growth,
}

impl<'a> Tail<'a> {
    pub fn open(journal: &'a Journal, path: &Path, from: u64) -> Option<Self> {
        let (mut file, growth) = (open(path)?, Growth::watch(path));
        file.seek(SeekFrom::Start(from)).ok()?;
        let (partial, seen) = Default::default();
        Some(Self { journal, file: BufReader::new(file), partial, seen, growth })
    }

    /// The new records. With none, it first waits for some, for at most this long.
    pub fn next(&mut self, within: Duration) -> Vec<Value> {
        let mut records = self.read();
        if records.is_empty() {
            self.growth.wait(within);
            records = self.read();
        }
        let Some(key) = &self.journal.key else { return records };
        let mut newest = records.len();
        while newest > 0 {
            thread::sleep(Duration::from_millis(self.journal.settle_ms));
            let more = self.read();
            newest = more.len();
            records.extend(more);
        }
        records.reverse();
        records.retain(|record| key.fill(record).is_none_or(|key| self.seen.insert(key)));
        records.reverse();
        records
    }

    fn read(&mut self) -> Vec<Value> {
        let mut records = Vec::new();
        loop {
            let mut rest = (&mut self.file).take(MAX_RECORD_BYTES);
            if !matches!(rest.read_until(b'\n', &mut self.partial), Ok(1..)) {
                return records;
            }
            if self.partial.ends_with(b"\n") || self.partial.len() as u64 >= MAX_RECORD_BYTES {
                records.extend(facts::parse(&std::mem::take(&mut self.partial)));
            }
        }
    }
}

/// How often a file is looked at where the kernel does not tell of its growth.
const POLL: Duration = Duration::from_millis(40);

#[cfg(target_os = "linux")]
struct Growth(Option<nix::sys::inotify::Inotify>);

#[cfg(target_os = "linux")]
impl Growth {
    fn watch(path: &Path) -> Self {
        use nix::sys::inotify::{AddWatchFlags, InitFlags, Inotify};
        let inotify = Inotify::init(InitFlags::IN_CLOEXEC | InitFlags::IN_NONBLOCK).ok();
        Self(inotify.filter(|it| it.add_watch(path, AddWatchFlags::IN_MODIFY).is_ok()))
    }

    fn wait(&self, within: Duration) {
        use std::os::fd::AsFd;

        use nix::poll::{PollFd, PollFlags, PollTimeout, poll};
        let Some(inotify) = &self.0 else { return thread::sleep(POLL.min(within)) };
        let timeout = PollTimeout::try_from(within).unwrap_or(PollTimeout::MAX);
        let _ = poll(&mut [PollFd::new(inotify.as_fd(), PollFlags::POLLIN)], timeout);
        let _ = inotify.read_events();
    }
}

#[cfg(not(target_os = "linux"))]
struct Growth;

#[cfg(not(target_os = "linux"))]
impl Growth {
    fn watch(_: &Path) -> Self {
        Self
    }

    fn wait(&self, within: Duration) {
        thread::sleep(POLL.min(within));
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    fn journal() -> Journal {
        toml::from_str("path = '{folder}/*.jsonl'\nkey = '{id}'\nlast = [{ id = 1 }]").unwrap()
    }

    #[test]
    fn a_tail_gives_whole_records_once_in_their_last_form() {
        let (journal, mut file) = (journal(), tempfile::NamedTempFile::new().unwrap());
        let mut tail = Tail::open(&journal, file.path(), 0).unwrap();
        write!(file, "{{\"id\":1}}\nnot JSON\n{{\"id\":1,\"more\":true}}\n{{\"id\"").unwrap();
        assert_eq!(tail.next(Duration::ZERO), [json!({"id": 1, "more": true})]);
        write!(file, ":2}}\r\n{{\"id\":1}}\n").unwrap();
        assert_eq!(tail.next(Duration::ZERO), [json!({"id": 2})]);
    }

    #[test]
    fn a_journal_is_found_in_a_folder_whose_name_looks_like_a_pattern() {
        let folder = tempfile::Builder::new().prefix("[a]*").tempdir().unwrap();
        let path = folder.path().join("one.jsonl");
        std::fs::write(&path, "{\"id\":0}\n{\"id\":1}\n{\"id\":2}\n").unwrap();
        assert_eq!(
            find(&journal().pattern(&json!({"folder": folder.path()})).unwrap()),
            Some(path.clone())
        );
        assert_eq!(journal().ends(&path), Some(json!({"first": {"id": 0}, "last": {"id": 1}})));
    }
}
