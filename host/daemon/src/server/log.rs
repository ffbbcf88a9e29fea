//! The daemon's log: starts, stops and faults, in two small files. No message's text goes in.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::panic;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use nix::fcntl::OFlag;
use peerage_host::Problem;

use crate::files;

const MAX_FILE_BYTES: u64 = 128 << 10;
const MAX_LINE_CHARS: usize = 1000;
/// A fault that lasts is met many times a second, and is written down this often.
const REPEAT_AFTER: Duration = Duration::from_secs(60);
const MAX_REMEMBERED_LINES: usize = 256;

static LOG: Mutex<Option<Log>> = Mutex::new(None);

struct Log {
    path: PathBuf,
    written: HashMap<String, Instant>,
}

macro_rules! log_line {
    ($($text:tt)*) => {
        $crate::server::log::write(&format!($($text)*))
    };
}
pub(super) use log_line as log;

pub fn begin(path: PathBuf) {
    if let Ok(mut log) = LOG.lock() {
        *log = Some(Log { path, written: HashMap::new() });
    }
    let usual = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        // What a panic says may quote a message or a screen, so only its place is kept.
        panic.location().inspect(|place| log_line!("panicked at {place}"));
        usual(panic);
    }));
}

/// For a home that is no longer this daemon's.
pub fn end() {
    let _ = LOG.lock().map(|mut log| log.take());
}

pub fn write(text: &str) {
    let Ok(mut log) = LOG.lock() else { return };
    let Some(Log { path, written }) = log.as_mut() else { return };
    let glyphs = text.chars().map(|glyph| if glyph.is_control() { ' ' } else { glyph });
    let line: String = glyphs.take(MAX_LINE_CHARS).collect();
    if written.get(&line).is_some_and(|at| at.elapsed() < REPEAT_AFTER) {
        return;
    }
    if written.len() >= MAX_REMEMBERED_LINES {
        written.clear();
    }
    let dated = format!("{:.3} {line}\n", jiff::Timestamp::now());
    written.insert(line, Instant::now());
    // `doctor` says so if the log cannot be written.
    let _ = open(path).and_then(|mut file| file.write_all(dated.as_bytes()));
}

pub fn check(path: &Path) -> Result<(), Problem> {
    open(path).map(drop).map_err(|error| files::unwritable(path, &error))
}

fn open(path: &Path) -> io::Result<File> {
    if fs::symlink_metadata(path).is_ok_and(|it| it.is_file() && it.len() >= MAX_FILE_BYTES) {
        fs::rename(path, path.with_extension("log.1")).or_else(|_| fs::remove_file(path))?;
    }
    files::open_regular(path, File::options().append(true).create(true), OFlag::O_NOFOLLOW)
}
