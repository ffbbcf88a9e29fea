//! `conform`: checks a component, a host or a provider (docs/conformance.md).

mod hosts;
mod matching;
mod probe;
mod provider;
mod random;
mod reference;
mod scene;
mod terminal;
mod vectors;

use std::collections::BTreeMap;

use peerage_host::{Component, Problem};
pub use probe::probe;
use serde::Serialize;
use serde_json::json;

use self::hosts::{Host, Program};
use self::reference::Reference;
use crate::arguments::Conform;
use crate::files;
use crate::report::{Exit, Report};
use crate::show::{BAD, GOOD, paint, safe};

const MAX_FAILURES_SHOWN: usize = 20;

#[derive(Serialize)]
struct Check {
    name: String,
    rules: Vec<String>,
    failure: Option<String>,
}

pub fn check(options: Conform) -> Result<Report, Problem> {
    if let Some(command) = &options.provider {
        return Ok(report(&provider::check_program(command)?, 0));
    }
    if let Some(command) = &options.terminal {
        return Ok(report(&provider::check_terminal(command)?, 0));
    }
    let component = || match &options.component {
        Some(path) => Component::load(&files::read_start(path, files::SNAPSHOT_BYTES)?, None)
            .map_err(|error| files::located(path, error)),
        None => Ok(Component::bundled()?),
    };
    if options.serve {
        Reference::new(component()?)?.serve();
        return Ok(Report::default());
    }
    let start = || -> Result<Box<dyn Host>, Problem> {
        Ok(match &options.host {
            Some(command) => Box::new(Program::start(command)?),
            None => Box::new(Reference::new(component()?)?),
        })
    };
    let mut host = start()?;
    let has_additions = host.ask("reset", json!([])).is_ok() && host.has_additions();
    if !has_additions && options.host.is_some() {
        drop(host);
        host = start()?;
    }
    let (vectors, skipped): (Vec<_>, Vec<_>) = vectors::load(options.vectors.as_deref())?
        .into_iter()
        .partition(|vector| has_additions || vector.needs.is_none());
    let mut checks: Vec<_> = vectors.iter().map(|vector| vector.run(&mut *host)).collect();
    if options.random > 0 {
        let mut reference = Reference::new(Component::bundled()?)?;
        let compare = |seed| random::compare(seed, has_additions, &mut reference, &mut *host);
        checks.extend((0..options.random).map(compare));
    }
    Ok(report(&checks, skipped.len()))
}

fn report(checks: &[Check], skipped: usize) -> Report {
    let mut rules: BTreeMap<&str, bool> = BTreeMap::new();
    for check in checks {
        for rule in &check.rules {
            *rules.entry(rule).or_insert(true) &= check.failure.is_none();
        }
    }
    let failures: Vec<_> = checks.iter().filter(|check| check.failure.is_some()).collect();
    let mut text = String::new();
    for Check { name, rules, failure } in failures.iter().take(MAX_FAILURES_SHOWN) {
        let (rules, failure) = (rules.join(" "), failure.as_deref().unwrap_or_default());
        text += &format!(
            "{} {}\n  {}\n",
            paint(BAD, "FAILED"),
            safe(&format!("{name} [{rules}]")),
            safe(failure)
        );
    }
    for (label, style, passed) in [("Kept", GOOD, true), ("Broken", BAD, false)] {
        let names: Vec<_> =
            rules.iter().filter(|(_, it)| **it == passed).map(|(rule, _)| safe(rule)).collect();
        if !names.is_empty() {
            text += &format!("{} {}\n", paint(style, label), names.join(" "));
        }
    }
    if skipped > 0 {
        text += &format!(
            "It speaks only 1.0.0, so the {skipped} vectors that need 2.0.0 were left out.\n"
        );
    }
    let (passed, failed) = (checks.len() - failures.len(), failures.len());
    let total = format!("{passed} passed, {failed} failed");
    let members = json!({"passed": passed, "failed": failed, "skipped": skipped, "rules": rules, "failures": failures});
    let report = Report::new(members, text + &total);
    if failed == 0 { report } else { report.ending(Exit::Failed, "not_conformant", &total) }
}
