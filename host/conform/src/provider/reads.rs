//! Checks of the text that a read gives.

use peerage_host::{Action, Outcome, Source, TerminalText};

use super::cells::Cells;
use super::scene::Scene;
use super::trial::Trial;
use super::{Checked, ensure, expect, skip_unless, spelled};

/// How many lines scroll off the screen, and how many of them a source with history must keep.
const SCROLLED_LINES: usize = 100;
const KEPT_LINES: usize = 80;

const NO_SOURCES: &str = "it declares no source";

/// Lines that fill the screen and the history. Some are blank, indented or wider than the screen.
pub fn listing(trial: &Trial) -> Vec<String> {
    let (columns, rows) = (trial.probe.size.columns.into(), usize::from(trial.probe.size.rows));
    let line = |from_end: usize| match from_end % 30 {
        2 => format!("{:-<columns$}wrapped", format!("line {from_end} ")),
        3 => String::new(),
        4 => format!("  line {from_end} é日本"),
        _ => format!("line {from_end}"),
    };
    (1..rows + SCROLLED_LINES).rev().map(line).collect()
}

/// The marker is the last line, and is on the bottom row.
pub fn print(trial: &mut Trial, lines: &[String]) -> Checked {
    trial.print(false, |marker| format!("\x1b[H\x1b[J{}\r\n{marker}", lines.join("\r\n")))
}

pub fn sources(trial: &mut Trial) -> Checked {
    let sources = trial.subject.declaration.sources.clone();
    skip_unless(!sources.is_empty(), NO_SOURCES)?;
    let mut lines = listing(trial);
    print(trial, &lines)?;
    lines.push(trial.marker());
    let (columns, height) = (trial.probe.size.columns.into(), usize::from(trial.probe.size.rows));
    let rows: Vec<_> = lines.iter().flat_map(|line| wrap(line, columns)).collect();
    for source in sources {
        let (whole, bounds) = match source {
            Source::Visible | Source::Detection => (last(&rows, height), [1, 6, height + 5]),
            Source::Recent => (&rows[..], [1, 6, height + KEPT_LINES]),
            Source::RecentUnwrapped => (&lines[..], [1, 6, height + KEPT_LINES]),
        };
        let max_lines = trial.subject.declaration.max_lines as usize;
        for bound in bounds.map(|bound| bound.min(max_lines)) {
            trial.once_printed(|trial| gives_last(trial, source, bound, whole))?;
        }
        gives_all_it_can(trial, source)?;
    }
    Ok(())
}

fn gives_last(trial: &mut Trial, source: Source, bound: usize, whole: &[String]) -> Checked {
    let text = read(trial, source, bound as u32)?;
    let (expected, got) = (last(whole, bound), Cells::parse(&text.text).lines());
    let what = format!("the last {bound} of {}", spelled(&source));
    for (back, (expected, got)) in expected.iter().rev().zip(got.iter().rev()).enumerate() {
        expect(&format!("{what}, line {} from the end", back + 1), expected, got)?;
    }
    expect(&format!("{what}, the number of lines"), expected.len(), got.len())?;
    expect(&format!("{what}, `more`"), whole.len() > bound, text.more)
}

fn gives_all_it_can(trial: &mut Trial, source: Source) -> Checked {
    let max_lines = trial.subject.declaration.max_lines;
    let text = read(trial, source, max_lines)?;
    let count = text.text.split('\n').count();
    ensure(!text.more || count >= max_lines as usize || !text.limits.is_empty(), || {
        let source = spelled(&source);
        format!("{source} gave {count} lines and `more`, though `max_lines` is {max_lines}")
    })
}

pub fn alternate(trial: &mut Trial) -> Checked {
    let sources = trial.subject.declaration.sources.clone();
    skip_unless(!sources.is_empty(), NO_SOURCES)?;
    for (alternate, row) in [(true, "alternate"), (false, "main")] {
        let view = trial.show(&Scene { alternate, ..Scene::of(&[row]) })?;
        // The member is not optional, so one that cannot tell says false.
        let can_tell = !alternate || view.screen.alternate.is_some();
        let bound = trial.subject.declaration.max_lines.min(trial.probe.size.rows.into());
        for &source in &sources {
            let text = trial.once_printed(|trial| {
                let text = read(trial, source, bound)?;
                let last = Cells::parse(&text.text).lines().pop().unwrap_or_default();
                expect(&format!("the last line of {}", spelled(&source)), row, &last)?;
                Ok(text)
            })?;
            if can_tell {
                expect(&format!("`alternate` of {}", spelled(&source)), alternate, text.alternate)?;
            }
        }
    }
    Ok(())
}

fn read(trial: &mut Trial, source: Source, lines: u32) -> Checked<TerminalText> {
    match trial.observe(&Action::Read(trial.read_order(source, lines)))? {
        Outcome::Text(text) => Ok(text),
        other => Err(format!("a read of {} gave {}", spelled(&source), spelled(&other)).into()),
    }
}

fn last(lines: &[String], count: usize) -> &[String] {
    &lines[lines.len().saturating_sub(count)..]
}

/// The rows of a line of the listing, whose long lines are ASCII and take two.
fn wrap(line: &str, columns: usize) -> Vec<String> {
    match line.split_at_checked(columns).filter(|(_, rest)| line.is_ascii() && !rest.is_empty()) {
        Some((first, rest)) => vec![first.to_owned(), rest.to_owned()],
        None => vec![line.to_owned()],
    }
}
