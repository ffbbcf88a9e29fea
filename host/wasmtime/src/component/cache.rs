//! The compiled component on disk: wasmtime's bytes, and then a checksum of them and their name.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

use rustix::fs::{Mode, OFlags};
use rustix::process::geteuid;
use wasmtime::Engine;

use super::Compiled;
use crate::Problem;

/// The layout's version. It is part of each file's name.
pub const VERSION: u32 = 2;
/// Many times what the largest component compiles to.
const MAX_BYTES: u64 = 256 << 20;
const CHECKSUM_BYTES: u64 = 4;

/// How the code gets into memory.
#[derive(Clone, Copy, PartialEq)]
pub enum Loading {
    /// Later damage to the file does not reach it.
    Copied,
    /// Several times quicker, for a process that ends at once.
    Mapped,
}

pub struct Entry<'a> {
    folder: &'a Path,
    name: String,
}

impl<'a> Entry<'a> {
    pub fn new(folder: &'a Path, name: String) -> Self {
        Self { folder, name }
    }

    #[allow(unsafe_code, reason = "loading machine code is unsafe by nature")]
    pub fn fetch(&self, engine: &Engine, loading: Loading) -> Result<Option<Compiled>, Problem> {
        self.prepare_folder().map_err(|error| {
            let advice = "each start compiles until it is a folder that only you can write to";
            fault(self.folder, &error, advice)
        })?;
        let path = self.folder.join(&self.name);
        let mut code = Vec::new();
        let keep_code =
            |part: &[u8]| code.extend(if loading == Loading::Copied { part } else { &[] });
        let loaded = self.verify(&path, keep_code).and_then(|()| {
            // SAFETY: only this user could write these bytes, and their checksum is the one that
            // `keep` gave them. It replaces a file whole, and never writes into one.
            let compiled = match loading {
                Loading::Copied => unsafe { Compiled::deserialize(engine, code) },
                Loading::Mapped => unsafe { Compiled::deserialize_file(engine, &path) },
            };
            compiled.map_err(io::Error::other)
        });
        match loaded {
            Ok(compiled) => Ok(Some(compiled)),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(fault(&path, &error, "it is made anew, and can always be deleted")),
        }
    }

    pub fn keep(&self, compiled: &Compiled) -> Option<()> {
        self.prepare_folder().ok()?;
        let code = compiled.serialize().ok()?;
        let mut draft = tempfile::NamedTempFile::new_in(self.folder).ok()?;
        let mut hasher = self.hasher();
        hasher.update(&code);
        draft.write_all(&code).ok()?;
        draft.write_all(&hasher.finalize().to_le_bytes()).ok()?;
        draft.persist(self.folder.join(&self.name)).ok().map(drop)
    }

    fn prepare_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder)?;
        require_private(&fs::metadata(self.folder)?)
    }

    /// Checks the file, and gives `take` its code in parts.
    fn verify(&self, path: &Path, mut take: impl FnMut(&[u8])) -> io::Result<()> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let (found, damaged) = (file.metadata()?, || io::Error::other("it is damaged"));
        require_private(&found)?;
        if !found.is_file() || !(CHECKSUM_BYTES..=MAX_BYTES).contains(&found.len()) {
            return Err(damaged());
        }
        let mut code =
            BufReader::with_capacity(1 << 17, (&file).take(found.len() - CHECKSUM_BYTES));
        let mut hasher = self.hasher();
        while let part @ [_, ..] = code.fill_buf()? {
            hasher.update(part);
            take(part);
            let length = part.len();
            code.consume(length);
        }
        let mut checksum = Vec::new();
        file.read_to_end(&mut checksum)?;
        if checksum == hasher.finalize().to_le_bytes() { Ok(()) } else { Err(damaged()) }
    }

    fn hasher(&self) -> crc32fast::Hasher {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.name.as_bytes());
        hasher
    }
}

fn require_private(found: &Metadata) -> io::Result<()> {
    match (found.uid() == geteuid().as_raw(), found.mode() & 0o022 == 0) {
        (true, true) => Ok(()),
        (false, _) => Err(io::Error::other("it belongs to another user")),
        (_, false) => Err(io::Error::other("others can write to it")),
    }
}

fn fault(path: &Path, error: &io::Error, advice: &str) -> Problem {
    let reason = format!("the cache {} was not used: {error}; {advice}", path.display());
    Problem::new("cache_unusable", reason)
}

#[cfg(test)]
mod tests {
    use std::fs::Permissions;
    use std::os::unix::fs::{PermissionsExt, chown};
    use std::path::PathBuf;
    use std::process::Command;

    use super::*;
    use crate::Component;

    const EMPTY_COMPONENT: &[u8] = b"\0asm\x0d\0\x01\0";

    /// What the load compiled for, or nothing if it used the cache.
    fn compiles(folder: &Path) -> Option<String> {
        let mut cause = None;
        let note =
            |fault: Option<Problem>| cause = Some(fault.map_or("new".into(), |it| it.reason));
        Component::load_briefly(EMPTY_COMPONENT, Some(folder), note).unwrap();
        Component::load_with(EMPTY_COMPONENT, Some(folder), |it| {
            assert!(cause.is_some(), "{it:?}")
        })
        .unwrap();
        cause
    }

    fn filled() -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(&folder, Permissions::from_mode(0o700)).unwrap();
        assert_eq!(compiles(folder.path()).unwrap(), "new");
        let file = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        (folder, file)
    }

    #[test]
    fn a_file_that_cannot_be_trusted_is_named_and_made_anew() {
        let (folder, file) = filled();
        let good = fs::read(&file).unwrap();
        let is_mended = |cause: &str| {
            let said = compiles(folder.path()).unwrap();
            assert!(said.contains(cause) && said.contains(file.to_str().unwrap()), "{said}");
            assert_eq!(compiles(folder.path()), None);
        };
        for at in [0, good.len() / 2, good.len() - 1] {
            let mut flipped = good.clone();
            flipped[at] ^= 1;
            for damaged in [&flipped, &good[..at]] {
                fs::write(&file, damaged).unwrap();
                is_mended("damaged");
            }
        }
        fs::set_permissions(&file, Permissions::from_mode(0o666)).unwrap();
        is_mended("others can write");
        fs::remove_file(&file).unwrap();
        assert!(Command::new("mkfifo").arg("-m600").arg(&file).status().unwrap().success());
        is_mended("damaged");
    }

    #[test]
    fn a_folder_of_another_user_is_not_used() {
        let (folder, _) = filled();
        // Only root can give a folder away, and to everyone else the root folder is another's.
        let foreign = chown(&folder, Some(1), None).map_or(Path::new("/"), |()| folder.path());
        assert!(compiles(foreign).unwrap().contains("another user"));
    }
}
