//! One of the user's files, before and after. Its links, owner and mode stay as they are.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use nix::unistd::{getegid, geteuid};
use peerage_host::Problem;
use similar::TextDiff;

use crate::files;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// As many as Linux follows.
const MAX_LINKS: usize = 40;

pub struct Change {
    pub path: PathBuf,
    /// Where the path's links lead, which need not exist.
    pub target: PathBuf,
    mark: &'static str,
    /// None where there is no file.
    pub old: Option<String>,
    pub new: Option<String>,
}

impl Change {
    pub fn of(path: &Path) -> Result<Self, Problem> {
        let mut target = path.to_owned();
        for _ in 0..MAX_LINKS {
            let Ok(link) = fs::read_link(&target) else { break };
            target.pop();
            target.push(link);
        }
        let is_there = target.symlink_metadata().is_ok();
        let bytes = is_there.then(|| files::read_regular(path, u64::MAX)).transpose()?;
        let is_marked = bytes.as_ref().is_some_and(|it| it.starts_with(BYTE_ORDER_MARK.as_bytes()));
        let mark = if is_marked { BYTE_ORDER_MARK } else { "" };
        let old = bytes.map(|bytes| files::decode(path, bytes)).transpose()?;
        Ok(Self { path: path.to_owned(), target, mark, new: old.clone(), old })
    }

    pub fn changes(&self) -> bool {
        self.new != self.old
    }

    /// How many of the folders above it do not exist.
    pub fn missing_folders(&self) -> usize {
        self.folders().take_while(|folder| folder.symlink_metadata().is_err()).count()
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.target.ancestors().skip(1)
    }

    /// With no lines of context, since those may hold the user's keys.
    pub fn diff(&self) -> String {
        let name = files::name(&self.path);
        let [old, new] = [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default());
        TextDiff::from_lines(old, new)
            .unified_diff()
            .context_radius(0)
            .header(&name, &name)
            .to_string()
    }

    pub fn write(&self, text: Option<&str>) -> Result<(), Problem> {
        let unwritable = |error| files::unwritable(&self.path, &error);
        let Some(text) = text else { return fs::remove_file(&self.target).map_err(unwritable) };
        let bytes = [self.mark, text].concat();
        // A new file in its place would have another owner, and none of its hard links.
        let must_stay = fs::metadata(&self.target).is_ok_and(|found| {
            let is_ours = (found.uid(), found.gid()) == (geteuid().as_raw(), getegid().as_raw());
            found.nlink() > 1 || !is_ours
        });
        if must_stay {
            fs::write(&self.target, bytes).map_err(unwritable)
        } else {
            files::replace(&self.target, bytes.as_bytes())
        }
    }
}
