//! Why a file is not in force.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use peerage_host::Problem;

use crate::server::log::log;

#[derive(Default)]
pub struct Troubles {
    faults: BTreeMap<PathBuf, Problem>,
    /// The faults that commands warn of. A packet tells of its own registry's.
    warnings: BTreeMap<PathBuf, String>,
}

impl Troubles {
    pub fn note(&mut self, path: &Path, fault: Option<Problem>) {
        self.warnings.remove(path);
        match fault {
            Some(fault) if self.faults.get(path) == Some(&fault) => {}
            Some(fault) => {
                log!("not in force: {}", fault.reason);
                self.faults.insert(path.to_owned(), fault);
            }
            None => drop(self.faults.remove(path)),
        }
    }

    /// `outcome` says what is done about it.
    pub fn warn(&mut self, path: &Path, fault: Option<Problem>, outcome: &str) {
        let warning = fault.as_ref().map(|fault| format!("{} ({outcome})", fault.reason));
        self.note(path, fault);
        self.warnings.extend(warning.map(|warning| (path.to_owned(), warning)));
    }

    pub fn has(&self, path: &Path) -> bool {
        self.faults.contains_key(path)
    }

    pub fn retain(&mut self, keep: impl Fn(&Path) -> bool) {
        self.faults.retain(|path, _| keep(path));
        self.warnings.retain(|path, _| keep(path));
    }

    pub fn all(&self) -> Vec<Problem> {
        self.faults.values().cloned().collect()
    }

    pub fn warnings(&self) -> Vec<String> {
        self.warnings.values().cloned().collect()
    }
}
