//! An agent's own record of a conversation: a file with one JSON value on each line.

use std::collections::{BTreeMap, HashSet};
use std::fs::{File, OpenOptions};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use serde::Deserialize;
use serde_json::{Value, json};

use super::facts::{self, Template, Test};
use crate::files;

/// A longer record is passed over.
const MAX_RECORD_BYTES: u64 = 8 << 20;
const MAX_DOCUMENT_BYTES: u64 = 64 << 20;
/// The agent waits for its hook meanwhile.
const AWAIT_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Journal {
    /// It may have `*` in it.
    path: Template,
    /// The records that count as `journal.last`.
    #[serde(default)]
    last: Vec<Test>,
    /// Those that count as `journal.earlier`, which is no later than that.
    #[serde(default)]
    earlier: Vec<Test>,
    /// For an event that may come before its records are written: what holds once they are.
    #[serde(default)]
    awaits: BTreeMap<String, Test>,
    /// What names a record that the agent may write anew at once. Only its last form counts.
    key: Option<Template>,
    /// How long to wait for that.
    #[serde(default)]
    settle_ms: u64,
    #[serde(default)]
    records: Records,
}

/// Where the records are. Only lines can be followed.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Records {
    #[default]
    Lines,
    /// The lines of all the files that the path matches, in the order of their names.
    Parts,
    /// Each file that the path matches is one, in the order of their names.
    Files,
    /// The file is one JSON object, and this member lists them.
    List(String),
}

impl Journal {
    /// The pattern for its path.
    pub fn pattern(&self, facts: &Value) -> Option<String> {
        self.path.choices().iter().find_map(|it| facts::fill(it, facts, glob::Pattern::escape))
    }

    /// Its `first`, `last` and `earlier` records, for the rules of this event. There are none if
    /// it has not caught up with the event, as they could be another turn's.
    pub fn ends_for(&self, event: &str, pattern: &str) -> Option<Value> {
        let Some(test) = self.awaits.get(event) else { return self.ends_at(pattern) };
        let began = Instant::now();
        loop {
            let ends = self.ends_at(pattern).filter(|ends| test.holds(ends));
            if ends.is_some() || began.elapsed() > AWAIT_PATIENCE {
                return ends;
            }
            thread::sleep(POLL);
        }
    }

    fn ends_at(&self, pattern: &str) -> Option<Value> {
        let read =
            |path: &PathBuf| facts::parse(&files::read_regular(path, MAX_DOCUMENT_BYTES).ok()?);
        let paths: Vec<_> = glob::glob(pattern).ok()?.filter_map(Result::ok).collect();
        let path = paths.first()?;
        Some(match &self.records {
            Records::Lines => self.ends(first_line(path), lines_backwards(&paths[..1])),
            Records::Parts => self.ends(first_line(path), lines_backwards(&paths)),
            Records::Files => self.ends(read(path), paths.iter().rev().filter_map(read)),
            Records::List(member) => {
                let document = read(path)?;
                let records = document.get(member)?.as_array()?;
                self.ends(records.first().cloned(), records.iter().rev().cloned())
            }
        })
    }

    fn ends(&self, first: Option<Value>, mut newest_first: impl Iterator<Item = Value>) -> Value {
        let passes = |tests: &[Test], record: &Value| tests.iter().any(|test| test.holds(record));
        let mut find = |tests: &[Test]| match tests {
            [] => None,
            _ => newest_first.find(|record| passes(tests, record)),
        };
        let last = find(&self.last);
        let earlier = last.clone().filter(|it| passes(&self.earlier, it));
        let mut ends = json!({"first": first, "last": last});
        if let Some(earlier) = earlier.or_else(|| find(&self.earlier)) {
            ends["earlier"] = earlier;
        }
        ends
    }
}

fn first_line(path: &Path) -> Option<Value> {
    let mut bytes = Vec::new();
    BufReader::new(open(path)?).take(MAX_RECORD_BYTES).read_until(b'\n', &mut bytes).ok()?;
    facts::parse(&bytes)
}

/// The records near the end of each file, the newest first.
fn lines_backwards(paths: &[PathBuf]) -> impl Iterator<Item = Value> {
    let end_of = |path: &PathBuf| {
        let (mut file, mut bytes) = (open(path)?, Vec::new());
        let length = file.metadata().ok()?.len();
        file.seek(SeekFrom::Start(length.saturating_sub(MAX_RECORD_BYTES))).ok()?;
        file.take(MAX_RECORD_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes.rsplit(|&byte| byte == b'\n').map(<[u8]>::to_vec).collect::<Vec<_>>())
    };
    paths.iter().rev().filter_map(end_of).flatten().filter_map(|line| facts::parse(&line))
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
    fn records_may_be_files_or_the_entries_of_a_list() {
        let folder = tempfile::tempdir().unwrap();
        let records =
            [json!({"id": 0}), json!({"id": 1, "n": 1}), json!({"id": 1}), json!({"id": 2})];
        for (place, record) in records.iter().enumerate() {
            std::fs::write(folder.path().join(format!("{place}.part")), record.to_string())
                .unwrap();
        }
        std::fs::write(folder.path().join("whole"), format!("{:#}", json!({"all": records})))
            .unwrap();
        for (name, records) in [("*.part", Records::Files), ("whole", Records::List("all".into()))]
        {
            let ends = Journal { records, ..journal() }
                .ends_at(&format!("{}/{name}", folder.path().display()));
            assert_eq!(ends, Some(json!({"first": {"id": 0}, "last": {"id": 1}})), "{name}");
        }
    }

    #[test]
    fn an_earlier_record_is_sought_before_the_last_in_whichever_part() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("1"), "{\"ask\":1}\n{\"ask\":2}\n").unwrap();
        std::fs::write(folder.path().join("2"), "{\"id\":1}\n{\"ask\":3}\n").unwrap();
        let earlier = vec![Test::deserialize(json!({"ask": "*"})).unwrap()];
        let journal = Journal { records: Records::Parts, earlier, ..journal() };
        let ends = journal.ends_at(&format!("{}/*", folder.path().display())).unwrap();
        assert_eq!((&ends["earlier"], &ends["last"]), (&json!({"ask": 2}), &json!({"id": 1})));
    }

    #[test]
    fn a_journal_that_has_not_caught_up_with_an_event_gives_nothing() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let path = file.path().display().to_string();
        let awaits = toml::from_str("Stop = { 'last.done' = true }").unwrap();
        let journal = Journal { awaits, ..journal() };
        writeln!(file, r#"{{"id":1}}"#).unwrap();
        assert!(journal.ends_for("Start", &path).is_some());
        assert!(journal.ends_for("Stop", &path).is_none());
        writeln!(file, r#"{{"id":1,"done":true}}"#).unwrap();
        assert!(journal.ends_for("Stop", &path).is_some());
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
        assert_eq!(
            journal().ends_at(&glob::Pattern::escape(path.to_str().unwrap())),
            Some(json!({"first": {"id": 0}, "last": {"id": 1}}))
        );
    }
}
