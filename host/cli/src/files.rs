//! Reading with a limit, and writing all or nothing.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use peerage_host::Problem;
use serde::de::DeserializeOwned;

/// One byte more than the component takes, so that the component refuses it.
pub const SNAPSHOT_BYTES: u64 = (64 << 20) + 1;
/// For settings, captures and the like.
const TEXT_BYTES: u64 = 16 << 20;

/// The first `limit` bytes of a file or, for `-`, of standard input.
pub fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let mut bytes = Vec::new();
    let read = if path == Path::new("-") {
        io::stdin().take(limit).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| {
            bytes.reserve(file.metadata()?.len().min(limit) as usize + 1);
            file.take(limit).read_to_end(&mut bytes)
        })
    };
    read.map_err(|error| {
        let reason = format!("{} cannot be read: {error}; check the path", name(path));
        Problem::new("file_unreadable", reason)
    })?;
    Ok(bytes)
}

/// UTF-8 text, without its byte order mark.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String, Problem> {
    let text = String::from_utf8(bytes)
        .map_err(|_| invalid(path, "it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_text(path: &Path) -> Result<String, Problem> {
    let bytes = read_start(path, TEXT_BYTES + 1)?;
    if bytes.len() as u64 > TEXT_BYTES {
        let cause = format!("it is larger than the limit of {TEXT_BYTES} bytes; check the path");
        return Err(invalid(path, &cause));
    }
    decode(path, bytes)
}

/// `what` completes the advice "it should be …".
pub fn read_json<T: DeserializeOwned>(path: &Path, what: &str) -> Result<T, Problem> {
    serde_json::from_str(&read_text(path)?)
        .map_err(|error| invalid(path, &format!("{error}; it should be {what}")))
}

/// Replaces a file in one step. A link stays a link, and the file keeps its permissions.
pub fn replace(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
    let write = || {
        let folder = path.parent().unwrap_or(Path::new("."));
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        if let Ok(old) = fs::metadata(path) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.write_all(bytes)?;
        draft.as_file().sync_all()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|error| unwritable(path, &error))
}

pub fn replace_if_different(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    if fs::read(path).is_ok_and(|old| old == bytes) { Ok(()) } else { replace(path, bytes) }
}

/// The files of a folder that have this extension and are not hidden, sorted.
pub fn with_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort();
    paths
}

pub fn name(path: &Path) -> String {
    if path == Path::new("-") { "standard input".into() } else { path.display().to_string() }
}

/// Says which file a problem is in.
pub fn located(path: &Path, problem: impl Into<Problem>) -> Problem {
    let problem = problem.into();
    Problem { reason: format!("{}: {}", name(path), problem.reason), ..problem }
}

pub fn invalid(path: &Path, cause: &str) -> Problem {
    located(path, Problem::new("file_invalid", cause))
}

pub fn unwritable(path: &Path, error: &io::Error) -> Problem {
    let advice = "check the free space and the permissions there";
    Problem::new("file_unwritable", format!("{} cannot be written: {error}; {advice}", name(path)))
}
