//! A first profile, from how an agent's captured screens differ. The component judges each guess.

use anstream::adapter::strip_str;
use peerage_host::Problem;

use super::scenes::{Judge, PASTED, Sample, TYPED, Verdict};

/// A row with so many of one line-drawing character is a border.
const BORDER_CHARS: usize = 8;
/// A pattern holds no more of a row than this, so that it fits a narrow terminal too.
const MAX_CHARS: usize = 32;
/// How many of a screen's last rows may hold a cue.
const CUE_ROWS: usize = 12;

/// The least that is a profile of this kind.
pub fn empty(kind: &str) -> String {
    format!("version = 1\nkind = {}\n\n[input]\nprompt = ''\n", quoted(kind))
}

pub fn write(kind: &str, samples: &[Sample], judge: &mut Judge) -> Result<String, Problem> {
    let mut text = format!(
        "# Drafted from a few screens. docs/profiles.md has the rest, such as the `sigils` that\n\
         # keep an `@file` in a message from being read.\nversion = 1\nkind = {}\n\n{}",
        quoted(kind),
        input_table(samples).ok_or_else(|| {
            let reason =
                format!("the draft's screen does not show `{TYPED}` on one row; run this again");
            Problem::new("draft_not_found", reason)
        })?
    );
    for state in ["blocked", "working"] {
        let before = count_right(&text, samples, judge)?;
        for cue in cues_for(state, samples) {
            if count_right(&format!("{text}{cue}"), samples, judge)? > before {
                text += &cue;
                break;
            }
        }
    }
    Ok(text)
}

fn count_right(profile: &str, samples: &[Sample], judge: &mut Judge) -> Result<usize, Problem> {
    judge.load(profile)?;
    samples.iter().map(|it| Ok(usize::from(judge.verdict(it)?.0 == Verdict::Right))).sum()
}

/// The rows of a scene's capture, with no styles. There are none if it was skipped.
fn rows_of(scene: &str, samples: &[Sample]) -> Vec<String> {
    let sample = samples.iter().find(|sample| sample.name == scene);
    let lines = sample.into_iter().flat_map(|sample| sample.screen.ansi.lines());
    lines
        .map(|row| strip_str(row).to_string().replace('\u{a0}', " ").trim_end().to_owned())
        .collect()
}

fn input_table(samples: &[Sample]) -> Option<String> {
    let rows = rows_of("draft", samples);
    let at = rows.iter().rposition(|row| row.contains(TYPED))?;
    let (before, after) = rows[at].split_once(TYPED)?;
    let bottom =
        rows[at + 1..].iter().find(|row| !row.is_empty()).filter(|row| border(row).is_some());
    let top = at.checked_sub(1).and_then(|above| border(&rows[above])).filter(|_| bottom.is_some());
    // The columns of a box begin with those of its lower border.
    let margin = bottom.map_or(0, |row| row.len() - row.trim_start().len());
    let (prompt, side) = (before.get(margin..)?, after.trim_matches([' ', '\u{200b}']));
    // What a row of the input holds, on another screen.
    let entered = |row: &String| match row.strip_prefix(before) {
        Some(rest) => Some(rest.strip_suffix(side)?.trim_end().to_owned()),
        None => (row == before.trim_end()).then(String::new),
    };
    let last_entered =
        |scene| rows_of(scene, samples).iter().rev().find_map(entered).filter(|it| !it.is_empty());

    let pasted = rows_of("pasted", samples);
    let indent = pasted.iter().rev().find_map(|row| row.split_once(PASTED)?.0.get(margin..));
    let keys = [
        ("top", top),
        (
            "bottom",
            bottom.and_then(|row| border(row)).map(|it| it.replacen(r"\A", r"\A *", 1) + ".*"),
        ),
        ("prompt", Some(format!(r"\A{}", pattern(prompt)))),
        ("indent", indent.filter(|it| !it.is_empty()).map(|it| format!(r"\A{}", pattern(it)))),
        ("side", (!side.is_empty()).then(|| format!(r" *{}\z", pattern(side)))),
    ];
    let mut table = "[input]\n".to_owned();
    table.extend(
        keys.into_iter().filter_map(|(key, it)| Some(format!("{key} = {}\n", quoted(&it?)))),
    );
    let draft = samples.iter().find(|sample| sample.name == "draft")?;
    if draft.screen.cursor.is_some_and(|cursor| !cursor.visible) {
        table += "cursor = \"drawn\"\n";
    }
    let mut hints: Vec<_> = ["idle", "rested"].into_iter().filter_map(last_entered).collect();
    hints.dedup();
    if !hints.is_empty() {
        let ghost =
            |hint: &String| format!("{{ text = {} }}", quoted(&format!(r"\A{}", pattern(hint))));
        table += &format!("ghost = [{}]\n", hints.iter().map(ghost).collect::<Vec<_>>().join(", "));
    }
    if let Some(placeholder) = last_entered("pasted").filter(|_| indent.is_none()) {
        table += &format!("\n[paste]\nplaceholder = {}\n", quoted(&pattern(&placeholder)));
    }
    Some(table)
}

/// A pattern for the start of a row, if it is a border.
fn border(row: &str) -> Option<String> {
    let (first, line) = row.trim_start().chars().zip(row.trim_start().chars().skip(1)).next()?;
    let is_line = matches!(line, '─'..='▟' | '-' | '=' | '_');
    let run = row.trim_start().chars().skip(1).take_while(|&glyph| glyph == line).count();
    (is_line && run >= BORDER_CHARS)
        .then(|| format!(r"\A{}{line}{{{}}}", pattern(&first.to_string()), BORDER_CHARS - 1))
}

/// Cues for the words that only this scene's screen has, the lowest first, in each region.
fn cues_for(state: &str, samples: &[Sample]) -> Vec<String> {
    let others = samples.iter().filter(|sample| sample.scene.name != state);
    let elsewhere = others.flat_map(|sample| rows_of(&sample.name, samples)).collect::<String>();
    let rows = rows_of(state, samples);
    let lowest = rows.iter().rev().filter(|row| !row.is_empty()).take(CUE_ROWS);
    // Digits and symbols change from one frame to the next, and a key's name is the surest sign.
    let runs =
        lowest.flat_map(|row| row.split(|glyph: char| !glyph.is_alphabetic() && glyph != ' '));
    let runs = runs.flat_map(|run| run.split("  ")).map(str::trim);
    let mut phrases: Vec<_> = runs.filter(|it| it.len() > 3 && !elsewhere.contains(it)).collect();
    phrases.sort_by_key(|it| {
        !it.to_lowercase().split(' ').any(|word| ["esc", "enter"].contains(&word))
    });
    let regions =
        [("below", 4), ("above", 2), ("top", 2), ("input", 1), ("screen", 4), ("screen", CUE_ROWS)];
    let cue = |phrase: &str, (region, rows)| {
        let (name, text) = (quoted(&format!("it shows \"{phrase}\"")), quoted(&pattern(phrase)));
        format!(
            "\n[[cue]]\nname = {name}\nstate = \"{state}\"\nin = \"{region}\"\nrows = {rows}\ntext = {text}\n"
        )
    };
    phrases.into_iter().flat_map(|phrase| regions.map(|region| cue(phrase, region))).collect()
}

/// Matches the start of this text, with any number in place of each of its own.
fn pattern(text: &str) -> String {
    let mut pattern = String::new();
    for glyph in text.chars().take(MAX_CHARS) {
        match glyph {
            '0'..='9' if pattern.ends_with(r"\d+") => {}
            '0'..='9' => pattern += r"\d+",
            _ if r"\.+*?()|[]{}^$".contains(glyph) => pattern.extend(['\\', glyph]),
            _ => pattern.push(glyph),
        }
    }
    pattern
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}
