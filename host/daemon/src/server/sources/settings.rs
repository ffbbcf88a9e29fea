//! The limits that settings.toml puts in force.

use peerage_host::{Error, Limit, Peerage};

use super::Files;
use super::last_good::{Loaded, NOT_IN_FORCE};
use crate::files;
use crate::settings::Settings;

/// What ends a message or its record. A default may be far less than the faulty file asks for.
const LIFETIMES: [&str; 2] = ["expiry_seconds", "retention_seconds"];
/// The longest that the component takes.
const CENTURY_SECONDS: u64 = 100 * 365 * 86_400;
const NOTHING_EXPIRES: &str = "the file is not in force, and nothing expires until it is";

/// The last good ones, if any are known.
#[derive(Default)]
pub struct Limits(Option<Vec<Limit>>);

impl Limits {
    pub fn apply(&self, peerage: &mut Peerage) -> Result<(), Error> {
        let lasting = LIFETIMES.map(|name| Limit { name: name.into(), value: CENTURY_SECONDS });
        peerage.set_limits(self.0.as_deref().unwrap_or(&lasting))
    }

    pub fn refresh(&mut self, sources: &mut Files, peerage: &mut Peerage) -> Result<(), Error> {
        let path = &sources.home.settings();
        if !sources.changes.has_changed(path) {
            return Ok(());
        }
        let Loaded { value, fault } = if files::is_absent(path) {
            sources.drop_copy(path);
            Loaded { value: Some(Vec::new()), fault: None }
        } else {
            let read = |path: &_| files::read_regular_text(path).map(String::into_bytes);
            sources.load(path, read, |bytes| {
                let limits = Settings::from_text(path, &String::from_utf8_lossy(bytes))?.limits;
                peerage.set_limits(&limits).map_err(|why| files::located(path, why))?;
                Ok(limits)
            })?
        };
        // The copy may be behind, if there was no room to write it.
        self.0 = if fault.is_some() { self.0.take().or(value) } else { value };
        let outcome = if self.0.is_some() { NOT_IN_FORCE } else { NOTHING_EXPIRES };
        sources.troubles.warn(path, fault, outcome);
        self.apply(peerage)
    }
}
