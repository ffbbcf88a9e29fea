//! Which build of peerage a process is, and which of two is the newer.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::{env, fmt, fs};

use peerage_host::WASM_SHA256;
use serde::{Deserialize, Serialize};

/// This program's file, as it was at the first call: an upgrade may replace it later.
pub fn own_path() -> &'static Path {
    static PATH: OnceLock<PathBuf> = OnceLock::new();
    PATH.get_or_init(|| env::current_exe().unwrap_or_else(|_| "peerage".into()))
}

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct BuildId {
    version: String,
    /// The start of the component's hash.
    component: String,
    pub program: String,
    bytes: u64,
    modified: (i64, i64),
}

impl BuildId {
    /// Nothing if this program's file has been removed.
    pub fn own() -> Option<Self> {
        let file = fs::metadata(own_path()).ok()?;
        Some(Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            component: WASM_SHA256[..8].to_owned(),
            program: own_path().to_string_lossy().into_owned(),
            bytes: file.len(),
            modified: (file.mtime(), file.mtime_nsec()),
        })
    }

    /// By version, and then by the age of the file. Of two builds at most one is the newer, so
    /// they never take turns at replacing each other's daemon.
    pub fn is_newer_than(&self, other: &Self) -> bool {
        let is_copy = self.bytes == other.bytes && self.to_string() == other.to_string();
        // A process that outlived a downgrade would only start the same daemon again.
        let is_same_file = (&self.program, self.modified) == (&other.program, other.modified);
        !is_copy && !is_same_file && self.rank() > other.rank()
    }

    fn rank(&self) -> (Vec<u64>, (i64, i64)) {
        let numbers = self.version.split(['.', '-', '+']).take(3).flat_map(str::parse);
        (numbers.collect(), self.modified)
    }
}

impl fmt::Display for BuildId {
    fn fmt(&self, to: &mut fmt::Formatter) -> fmt::Result {
        write!(to, "{}+{}", self.version, self.component)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn build(version: &str, component: &str, program: &str, modified: i64) -> BuildId {
        let (version, component, program) = (version.into(), component.into(), program.into());
        BuildId { version, component, program, bytes: 1, modified: (modified, 0) }
    }

    #[test]
    fn the_version_counts_before_the_age_of_the_file() {
        let oldest_first = [
            build("0.9.0", "b", "/one", 5),
            build("0.9.0", "a", "/one", 6),
            build("0.10.0", "c", "/two", 1),
        ];
        for (place, one) in oldest_first.iter().enumerate() {
            for (other_place, other) in oldest_first.iter().enumerate() {
                assert_eq!(one.is_newer_than(other), place > other_place);
            }
        }
    }

    #[test]
    fn neither_a_copy_nor_a_downgraded_file_is_newer() {
        let running = build("0.9.0", "a", "/one", 5);
        assert!(!build("0.9.0", "a", "/copy", 6).is_newer_than(&running));
        assert!(!build("1.0.0", "b", "/one", 5).is_newer_than(&running));
    }
}
