//! The user's profiles.

use std::path::PathBuf;

use peerage_host::{Error, Peerage};

use super::Files;
use super::last_good::NOT_IN_FORCE;
use crate::files;

/// The files that were last given to the component, in order.
#[derive(Default)]
pub struct Profiles(Vec<PathBuf>);

impl Profiles {
    pub fn refresh(&mut self, sources: &mut Files, peerage: &mut Peerage) -> Result<(), Error> {
        let paths = sources.list(&sources.home.profiles(), "toml");
        let changed = paths.iter().filter(|path| sources.changes.has_changed(path)).count();
        if changed == 0 && paths == self.0 {
            return Ok(());
        }
        peerage.clear_profiles()?;
        for path in &paths {
            let read = |path: &_| files::read_regular(path, files::PROFILE_BYTES);
            let loaded = sources.load(path, read, |bytes| {
                Ok(peerage.add_profile(bytes).map_err(|why| files::located(path, why))?)
            })?;
            sources.troubles.warn(path, loaded.fault, NOT_IN_FORCE);
        }
        self.0 = paths;
        Ok(())
    }
}
