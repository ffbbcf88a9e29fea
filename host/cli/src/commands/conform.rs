//! `conform`: checks a component, a host or a provider (docs/conformance.md).

use std::collections::BTreeMap;

use peerage_conform::{
    Assessment, Check, Subject, Verdict, check_host, check_provider, check_terminal,
};
use peerage_host::{Component, Problem};
use serde_json::{Value, json};

use crate::arguments::Conform;
use crate::files;
use crate::report::{Exit, Report};
use crate::show::{BAD, GOOD, WARN, merged, paint, safe};

const MAX_FAILURES_SHOWN: usize = 20;

pub fn check(options: Conform) -> Result<Report, Problem> {
    if let Some(command) = &options.provider {
        return Ok(provider_report(check_provider(command)?));
    }
    if let Some(command) = &options.terminal {
        return Ok(provider_report(check_terminal(command)?));
    }
    let component = || match &options.component {
        Some(path) => Component::load(&files::read_start(path, files::SNAPSHOT_BYTES)?, None)
            .map_err(|error| files::located(path, error)),
        None => Ok(Component::bundled()?),
    };
    if options.serve {
        let serve =
            if options.driver { peerage_conform::serve_driven } else { peerage_conform::serve };
        return serve(component()?).map(|()| Report::default());
    }
    let subject = match &options.host {
        Some(command) => Subject::Program(command),
        None => Subject::Component(component()?),
    };
    let findings = check_host(&subject, options.vectors.as_deref(), options.random)?;
    Ok(host_report(&findings.checks, findings.skipped))
}

fn host_report(checks: &[Check], skipped: usize) -> Report {
    let failures = checks.iter().filter_map(|check| Some((check, check.failure.as_ref()?)));
    let mut text = String::new();
    for (Check { name, rules, .. }, failure) in failures.take(MAX_FAILURES_SHOWN) {
        let name = safe(&format!("{name} [{}]", rules.join(" ")));
        text += &format!("{} {name}\n  {}\n", paint(BAD, "FAILED"), safe(failure));
    }
    text += &rule_lines(checks);
    if skipped > 0 {
        text += &format!(
            "It speaks only 1.0.0, so the {skipped} vectors that need 2.0.0 were left out.\n"
        );
    }
    report(checks, skipped, json!({}), text)
}

fn provider_report(Assessment { rule, parts }: Assessment) -> Report {
    let (mut text, mut listed, mut checks) = (String::new(), Vec::new(), Vec::new());
    for part in &parts {
        let (status, style, label, cause) = match &part.verdict {
            Verdict::Passed => ("passed", GOOD, "passed ", None),
            Verdict::Failed(cause) => ("failed", BAD, "FAILED ", Some(cause)),
            Verdict::Skipped(cause) => ("skipped", WARN, "skipped", Some(cause)),
        };
        text += &format!("{} {:<12} {}\n", paint(style, label), part.id, part.name);
        text.extend(cause.map(|cause| format!("{:21}{}\n", "", safe(cause))));
        listed.push(json!({"id": part.id, "name": part.name, "status": status, "cause": cause}));
        if !matches!(part.verdict, Verdict::Skipped(_)) {
            let (name, rules) = (part.name.to_owned(), vec![rule.clone()]);
            checks.push(Check { name, rules, failure: cause.cloned() });
        }
    }
    text += &rule_lines(&checks);
    report(&checks, parts.len() - checks.len(), json!({"checks": listed}), text)
}

/// Whether each rule was kept.
fn rules(checks: &[Check]) -> BTreeMap<&str, bool> {
    let mut rules = BTreeMap::new();
    for check in checks {
        for rule in &check.rules {
            *rules.entry(rule.as_str()).or_insert(true) &= check.failure.is_none();
        }
    }
    rules
}

fn rule_lines(checks: &[Check]) -> String {
    let (rules, mut text) = (rules(checks), String::new());
    for (label, style, passed) in [("Kept", GOOD, true), ("Broken", BAD, false)] {
        let names: Vec<_> =
            rules.iter().filter(|(_, it)| **it == passed).map(|(rule, _)| safe(rule)).collect();
        if !names.is_empty() {
            text += &format!("{} {}\n", paint(style, label), names.join(" "));
        }
    }
    text
}

/// Adds the totals to a report's own members and text.
fn report(checks: &[Check], skipped: usize, members: Value, text: String) -> Report {
    let failures: Vec<_> = checks.iter().filter(|check| check.failure.is_some()).collect();
    let (passed, failed) = (checks.len() - failures.len(), failures.len());
    let total = format!("{passed} passed, {failed} failed");
    let totals = json!({"passed": passed, "failed": failed, "skipped": skipped, "rules": rules(checks), "failures": failures});
    let report = Report::new(merged(totals, members), text + &total);
    if failed == 0 { report } else { report.ending(Exit::Failed, "not_conformant", &total) }
}
