//! The compiled component on disk: wasmtime's bytes, and then a checksum of them and their name.

use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, ErrorKind, Read, Write};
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

pub struct Entry<'a> {
    folder: &'a Path,
    name: String,
}

impl<'a> Entry<'a> {
    pub fn new(folder: &'a Path, name: String) -> Self {
        Self { folder, name }
    }

    #[allow(unsafe_code, reason = "loading machine code is unsafe by nature")]
    pub fn fetch(&self, engine: &Engine) -> Result<Option<Compiled>, Problem> {
        self.prepare_folder().map_err(|error| {
            let advice = "each start compiles until it is a folder that only you can write to";
            fault(self.folder, &error, advice)
        })?;
        let path = self.folder.join(&self.name);
        let loaded = self.read(&path).and_then(|code| {
            // SAFETY: only this user could write these bytes, and their checksum is the one that
            // `keep` gave them. They are a copy, which later damage to the file does not reach.
            unsafe { Compiled::deserialize(engine, code) }.map_err(io::Error::other)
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
        draft.write_all(&code).and_then(|()| draft.write_all(&self.checksum(&code))).ok()?;
        draft.persist(self.folder.join(&self.name)).ok().map(drop)
    }

    fn prepare_folder(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(self.folder)?;
        require_private(&fs::metadata(self.folder)?)
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(path, flags, Mode::empty())?);
        let (found, mut code) = (file.metadata()?, Vec::new());
        require_private(&found)?;
        if found.is_file() && found.len() <= MAX_BYTES {
            file.read_to_end(&mut code)?;
        }
        let checksum = code.split_off(code.len().saturating_sub(4));
        if checksum == self.checksum(&code) {
            Ok(code)
        } else {
            Err(io::Error::other("it is damaged"))
        }
    }

    fn checksum(&self, code: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.name.as_bytes());
        hasher.update(code);
        hasher.finalize().to_le_bytes()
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
