//! The copies of settings, profiles and origins that stand in for a file with a fault.

use std::fs;
use std::path::{Path, PathBuf};

use peerage_host::{Error, Problem};

use super::Files;
use crate::files;
use crate::server::log::log;
use crate::server::requests::judged;

pub const NOT_IN_FORCE: &str = "the file is not in force";

/// What came of a file, or else of its copy; and the file's fault.
pub struct Loaded<T> {
    pub value: Option<T>,
    pub fault: Option<Problem>,
}

impl Files {
    /// Gives `take` the file and, if it refuses that, the last version that it took.
    pub fn load<T>(
        &self,
        path: &Path,
        read: impl Fn(&Path) -> Result<Vec<u8>, Problem>,
        mut take: impl FnMut(&[u8]) -> Result<T, Error>,
    ) -> Result<Loaded<T>, Error> {
        let copy = self.home.copy_of(path);
        let mut attempt = |path| {
            judged(read(path).map_err(Error::from).and_then(|bytes| Ok((take(&bytes)?, bytes))))
        };
        Ok(match attempt(path)? {
            Ok((value, bytes)) => {
                keep_copy(&copy, &bytes);
                Loaded { value: Some(value), fault: None }
            }
            Err(fault) => {
                Loaded { value: attempt(&copy)?.ok().map(|(value, _)| value), fault: Some(fault) }
            }
        })
    }

    /// The files of a folder of the home. If it cannot be read, those that it last had.
    pub fn list(&mut self, folder: &Path, extension: &str) -> Vec<PathBuf> {
        let has_changed = self.changes.has_changed(folder);
        let listed = files::list(folder, extension);
        self.troubles.warn(folder, listed.as_ref().err().cloned(), "nothing in it is read");
        let copied = || {
            let copies = files::with_extension(&self.home.copy_of(folder), extension);
            copies.iter().filter_map(|copy| Some(folder.join(copy.file_name()?))).collect()
        };
        let Ok(paths) = listed else { return copied() };
        // A later file of the same name must not fall back on one that was deleted.
        for path in if has_changed { copied() } else { Vec::new() } {
            if files::is_absent(&path) {
                self.drop_copy(&path);
            }
        }
        paths
    }

    pub fn drop_copy(&self, path: &Path) {
        let _ = fs::remove_file(self.home.copy_of(path));
    }
}

/// With no room for a copy, only a restart with a broken file would miss it.
pub fn keep_copy(copy: &Path, bytes: &[u8]) {
    if let Err(problem) = files::replace_if_different(copy, bytes) {
        log!("{}", problem.reason);
    }
}
