//! `conform`: checks a component, a host or a provider (docs/conformance.md).

use std::collections::BTreeMap;

use peerage_conform::{Check, Subject, check_host, check_provider, check_terminal};
use peerage_host::{Component, Problem};
use serde_json::json;

use crate::arguments::Conform;
use crate::files;
use crate::report::{Exit, Report};
use crate::show::{BAD, GOOD, paint, safe};

const MAX_FAILURES_SHOWN: usize = 20;

pub fn check(options: Conform) -> Result<Report, Problem> {
    if let Some(command) = &options.provider {
        return Ok(report(&check_provider(command)?, 0));
    }
    if let Some(command) = &options.terminal {
        return Ok(report(&check_terminal(command)?, 0));
    }
    let component = || match &options.component {
        Some(path) => Component::load(&files::read_start(path, files::SNAPSHOT_BYTES)?, None)
            .map_err(|error| files::located(path, error)),
        None => Ok(Component::bundled()?),
    };
    if options.serve {
        return peerage_conform::serve(component()?).map(|()| Report::default());
    }
    let subject = match &options.host {
        Some(command) => Subject::Program(command),
        None => Subject::Component(component()?),
    };
    let findings = check_host(&subject, options.vectors.as_deref(), options.random)?;
    Ok(report(&findings.checks, findings.skipped))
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
