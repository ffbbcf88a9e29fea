//! What `setup` must remember to undo itself. It lies in the agent's folder, to move with it.

use std::collections::BTreeMap;

use peerage_host::Problem;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::file::Change;
use crate::agents::edit::Undo;
use crate::files;

pub const FILE_NAME: &str = ".peerage-setup.json";
const VERSION: u64 = 1;

#[derive(Serialize, Deserialize)]
pub struct Record {
    version: u64,
    /// As in [`Entry`], for the record itself.
    #[serde(default)]
    pub new_folders: usize,
    /// By path, from the user's home where it is inside.
    #[serde(default)]
    pub files: BTreeMap<String, Entry>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Entry {
    #[serde(flatten)]
    pub undo: Undo,
    /// The text of a file that was there with no settings in it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blank: Option<String>,
    /// The digest of a file that is all ours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
    /// How many of the folders above it were made for it.
    pub new_folders: usize,
}

impl Record {
    pub fn read(file: &Change) -> Result<Self, Problem> {
        let Some(text) = &file.old else {
            let new_folders = file.missing_folders();
            return Ok(Self { version: VERSION, new_folders, files: BTreeMap::new() });
        };
        let record: Self = serde_json::from_str(text).map_err(|error| {
            files::invalid(&file.path, &format!("{error}; delete it and run this again"))
        })?;
        if record.version > VERSION {
            return Err(files::invalid(&file.path, "a newer peerage wrote it; upgrade this one"));
        }
        Ok(record)
    }

    /// None once there is nothing to remember.
    pub fn text(&self) -> Option<String> {
        let text = serde_json::to_string_pretty(self).ok().filter(|_| !self.files.is_empty());
        text.map(|text| text + "\n")
    }
}

/// Line endings do not count, since a checkout of the user's dotfiles may change them.
pub fn digest(text: &str) -> String {
    format!("{:x}", Sha256::digest(text.replace("\r\n", "\n")))
}
