//! Reading with a limit, and writing all or nothing.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use nix::errno::Errno;
use nix::fcntl::OFlag;
use peerage_host::Problem;
use serde::de::DeserializeOwned;

/// One byte more than the component takes, so that the component refuses it.
pub const SNAPSHOT_BYTES: u64 = (64 << 20) + 1;
/// More than the component takes, likewise.
pub const PROFILE_BYTES: u64 = 1 << 20;
/// For settings, captures and the like.
const TEXT_BYTES: u64 = 16 << 20;

/// The first `limit` bytes of a file or, for `-`, of standard input. A pipe will do.
pub fn read_start(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    let read = if path == Path::new("-") {
        read_up_to(io::stdin(), 0, limit)
    } else {
        File::open(path).and_then(|file| read_up_to(&file, file.metadata()?.len(), limit))
    };
    read.map_err(|error| unreadable(path, &error))
}

/// The same for a file that nobody has just named, where a pipe or a device is a fault.
pub fn read_regular(path: &Path, limit: u64) -> Result<Vec<u8>, Problem> {
    open_regular(path, File::options().read(true), OFlag::empty())
        .and_then(|file| read_up_to(&file, file.metadata()?.len(), limit))
        .map_err(|error| unreadable(path, &error))
}

fn read_up_to(source: impl Read, expected: u64, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(expected.min(limit) as usize + 1);
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Opens an ordinary file, and never waits for a pipe or a device.
pub fn open_regular(path: &Path, options: &mut OpenOptions, flags: OFlag) -> io::Result<File> {
    require_regular(path)?;
    let file = options.custom_flags((flags | OFlag::O_NONBLOCK | OFlag::O_NOCTTY).bits());
    let file = file.mode(0o600).open(path)?;
    if file.metadata()?.is_file() { Ok(file) } else { Err(not_regular()) }
}

/// An ordinary file is at this path, or nothing is.
pub fn require_regular(path: &Path) -> io::Result<()> {
    match fs::metadata(path) {
        Ok(found) if !found.is_file() => Err(not_regular()),
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => Ok(()),
    }
}

fn not_regular() -> io::Error {
    io::Error::other("it is not an ordinary file")
}

/// Nothing has this name, not even a broken link.
pub fn is_absent(path: &Path) -> bool {
    fs::symlink_metadata(path).is_err_and(|error| error.kind() == ErrorKind::NotFound)
}

/// Tells one file from another, whatever their names.
pub fn inode(found: &fs::Metadata) -> (u64, u64) {
    (found.dev(), found.ino())
}

pub fn inode_at(path: &Path) -> Option<(u64, u64)> {
    fs::metadata(path).ok().as_ref().map(inode)
}

/// UTF-8 text, without its byte order mark.
pub fn decode(path: &Path, bytes: Vec<u8>) -> Result<String, Problem> {
    let text = String::from_utf8(bytes)
        .map_err(|_| invalid(path, "it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

pub fn read_text(path: &Path) -> Result<String, Problem> {
    text(path, read_start(path, TEXT_BYTES + 1)?)
}

pub fn read_regular_text(path: &Path) -> Result<String, Problem> {
    text(path, read_regular(path, TEXT_BYTES + 1)?)
}

fn text(path: &Path, bytes: Vec<u8>) -> Result<String, Problem> {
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
    require_regular(path).and_then(|()| write(path, bytes)).map_err(|why| unwritable(path, &why))
}

/// For peerage's own files. A pipe, a device or a link loop in the file's place gives way.
pub fn replace_if_different(path: &Path, bytes: &[u8]) -> Result<(), Problem> {
    match read_regular(path, bytes.len() as u64 + 1) {
        Ok(old) if old == bytes => Ok(()),
        Ok(_) => replace(path, bytes),
        Err(_) => write(path, bytes).map_err(|error| unwritable(path, &error)),
    }
}

/// For a file that is of no use after a loss of power, in a folder that exists.
pub fn replace_unsynced(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let mut draft = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
    draft.write_all(bytes)?;
    draft.persist(path)?;
    Ok(())
}

fn write(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    if let Some(old) = fs::metadata(path).ok().filter(fs::Metadata::is_file) {
        draft.as_file().set_permissions(old.permissions())?;
    }
    draft.write_all(bytes)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}

/// The files of a folder that have this extension and are not hidden, sorted. No folder has none.
pub fn list(folder: &Path, extension: &str) -> Result<Vec<PathBuf>, Problem> {
    let entries = match fs::read_dir(folder) {
        Ok(entries) => entries.flatten(),
        Err(_) if is_absent(folder) => return Ok(Vec::new()),
        Err(error) if error.kind() == ErrorKind::NotADirectory => {
            let advice =
                format!("move it aside, make the folder, and put .{extension} files in it");
            return Err(invalid(folder, &format!("it should be a folder; {advice}")));
        }
        Err(error) => return Err(unreadable(folder, &error)),
    };
    let shown = entries.filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b"."));
    let mut paths: Vec<_> = shown.map(|entry| entry.path()).collect();
    paths.retain(|path| path.extension().is_some_and(|found| found == extension));
    paths.sort_by(|one, other| one.as_os_str().cmp(other.as_os_str()));
    Ok(paths)
}

/// The same, where a folder that cannot be read counts as empty.
pub fn with_extension(folder: &Path, extension: &str) -> Vec<PathBuf> {
    list(folder, extension).unwrap_or_default()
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

pub fn unreadable(path: &Path, error: &io::Error) -> Problem {
    let reason = format!("{} cannot be read: {error}; check the path", name(path));
    Problem::new("file_unreadable", reason)
}

pub fn unwritable(path: &Path, error: &io::Error) -> Problem {
    let is_in_the_way = error.raw_os_error() == Some(Errno::ELOOP as i32)
        || matches!(
            error.kind(),
            ErrorKind::Other
                | ErrorKind::AlreadyExists
                | ErrorKind::AddrInUse
                | ErrorKind::IsADirectory
                | ErrorKind::NotADirectory
        );
    let advice = match is_in_the_way {
        true => "move aside what is in its place",
        false => "check the free space and the permissions there",
    };
    Problem::new("file_unwritable", format!("{} cannot be written: {error}; {advice}", name(path)))
}
