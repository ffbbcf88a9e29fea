//! Seeded fuzzing of all that reads foreign text. `PEERAGE_FUZZ_ROUNDS` makes a longer run.
#![cfg(test)]

use std::fs;
use std::path::Path;

use fastrand::Rng;
use peerage_guest::envelope::{Envelope, compose};
use peerage_guest::redact;
use peerage_guest::registry::Registry;
use peerage_guest::screen::Profiles;
use peerage_guest::wit::{Address, Caller, Cursor, Identity, Page, Screen};
use serde_json::Value;

const PIECES: [&str; 48] = [
    "\"",
    "\\",
    "{",
    "}",
    "[",
    "]",
    ",",
    ":",
    "null",
    "-0",
    "1e999",
    "18446744073709551616",
    "\\ud800",
    "\\u0000",
    "\\u001b",
    "\u{feff}",
    "\r",
    "\n",
    "\r\n",
    "\t",
    " ",
    "é",
    "日",
    "😀",
    "\u{301}",
    "\u{2028}",
    "\u{9b}",
    "İ",
    "\x1b",
    "\x1b[",
    "\x1b[201~",
    "\x1b[38;5;",
    "\x1b]2;",
    "\x07",
    "m",
    "@",
    "@file",
    "!",
    "/",
    "[peerage end]",
    "[ PEERAGE message",
    "password=",
    "Bearer ",
    "sk-",
    "/home/",
    "─────────",
    "› ",
    "9999-12-31T23:59:60-23:59",
];
const OWN: &str = r#"{"version": 1, "goal": "shop", "agents": ["api", {"id": "docs", "about": "The manual"}],
    "stewards": ["bank/audit"], "delegations": [{"goal": "bank", "agent": "ledger"}],
    "work": [{"id": "w1", "title": "Cart", "status": "open", "priority": "P1", "claimed_by": "api",
    "updated_at": "2026-03-10 12:00 +0100", "blocker": "Which tax?", "lease": {"status": "active", "expired": false}}]}"#;

fn rounds() -> impl Iterator<Item = Rng> {
    (0..std::env::var("PEERAGE_FUZZ_ROUNDS").map_or(3_000, |rounds| rounds.parse().unwrap()))
        .map(Rng::with_seed)
}

fn noise(random: &mut Rng, most: usize) -> String {
    (0..random.usize(1..=most)).map(|_| PIECES[random.usize(..PIECES.len())]).collect()
}

fn mutated(random: &mut Rng, samples: &[String]) -> Vec<u8> {
    let mut bytes = samples[random.usize(..samples.len())].clone().into_bytes();
    for _ in 0..random.usize(1..4) {
        let start = random.usize(..=bytes.len());
        let end = (start + random.usize(..8)).min(bytes.len());
        let from = random.usize(..=start);
        let replacement = match random.u8(..8) {
            0 => vec![random.u8(..)],
            1 => bytes[from..(from + 30).min(start)].to_vec(),
            2 => Vec::new(),
            _ => noise(random, 2).into_bytes(),
        };
        bytes.splice(start..end, replacement);
    }
    bytes
}

fn samples(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}

fn member(sample: &str, key: &str) -> Value {
    serde_json::from_str::<Value>(sample).unwrap()[key].take()
}

fn has_control(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(char::is_control),
        Value::Array(entries) => entries.iter().any(has_control),
        Value::Object(members) => members.values().any(has_control),
        _ => false,
    }
}

#[test]
fn a_snapshot_is_refused_in_plain_words_or_gives_a_clean_packet() {
    let loopx: Vec<_> = samples("tests/data/loopx/cases")
        .iter()
        .map(|it| member(it, "status").to_string())
        .collect();
    let mut loaded = 0;
    for mut random in rounds() {
        let samples = if random.bool() { &loopx[..] } else { &[OWN.to_owned()] };
        let (snapshot, mut registry) = (mutated(&mut random, samples), Registry::default());
        let shown = String::from_utf8_lossy(&snapshot);
        match registry.load("fuzz", &snapshot, None, 0) {
            Err(problem) => assert!(!problem.reason.contains(char::is_control), "{shown}"),
            Ok(goals) => {
                let goal = goals.first().cloned();
                let caller = Caller {
                    identity: Identity::Operator,
                    acting_as: None,
                    goal,
                    default_goal: None,
                };
                let packet = registry.packet_from_report(
                    &caller,
                    &Page { cursor: None, size: None },
                    None,
                    random.i64(..),
                );
                assert!(!has_control(&serde_json::from_str(&packet.json).unwrap()), "{shown}");
                loaded += 1;
            }
        }
    }
    assert!(loaded > 100);
}

#[test]
fn any_profile_that_is_taken_reads_any_screen() {
    let (profiles, captures) = (samples("profiles"), samples("../tests/data/screens/codex"));
    let screens: Vec<_> =
        captures.iter().map(|it| member(it, "ansi").as_str().unwrap().to_owned()).collect();
    let mut known = Profiles::default();
    for mut random in rounds().step_by(3) {
        if known.kinds().len() > 100 {
            known = Profiles::default();
        }
        let kind = known.add(&mutated(&mut random, &profiles)).unwrap_or("codex".into());
        let cursor = random.bool().then(|| Cursor {
            column: random.u16(..90),
            row: random.u16(..50),
            visible: random.bool(),
        });
        let ansi = String::from_utf8_lossy(&mutated(&mut random, &screens)).into_owned();
        let (columns, rows) = (random.u16(1..200), random.u16(1..60));
        let screen =
            Screen { columns, rows, ansi, cursor, title: noise(&mut random, 3), alternate: None };
        let reading = known.get(&kind).unwrap().read(&screen).unwrap();
        assert!(!(reading.input_empty() && (reading.draft || reading.holds_only(&screen.title))));
    }
}

#[test]
fn a_body_stays_text_inside_its_envelope() {
    let profiles = Profiles::default();
    let address = |agent: &str| Address { goal: "shop".into(), agent: agent.into() };
    for mut random in rounds() {
        let (kind, body) = (random.choice(profiles.kinds()).unwrap(), noise(&mut random, 12));
        let (sender, target) = (&address("a@b"), &address("docs"));
        let envelope = Envelope {
            purpose: peerage_guest::envelope::Purpose::Message,
            message_id: "msg_0",
            sender,
            target,
            by_operator: false,
            in_reply_to: None,
            body: &body,
        };
        let text = compose(&envelope, &profiles.get(&kind).unwrap());
        assert!(
            !text.contains(|glyph: char| glyph.is_control() && !"\n\t".contains(glyph)),
            "{text:?}"
        );
        let ours = |line: &&str| line.to_lowercase().replace(' ', "").starts_with("[peerage");
        assert_eq!(text.split(['\n', '\u{2028}']).filter(ours).count(), 2, "{text:?}");
        assert!(text.starts_with("[peerage message msg_0") && text.ends_with("reply tool]"));
        if matches!(&*kind, "claude" | "gemini") {
            assert!(
                ![" @file", "\n@file", "\t@file"].iter().any(|live| text.contains(live)),
                "{text:?}"
            );
        }
        if !body.contains(|glyph: char| glyph.is_control() && glyph != '\n' || "@[".contains(glyph))
        {
            assert!(text.contains(&format!("]\n{body}\n[")), "{text:?}");
        }
    }
}

#[test]
fn an_excerpt_keeps_no_control_and_no_key() {
    const KEY: &str = "ghp_0123456789abcdefghijABCDEFGHIJ012345";
    for mut random in rounds() {
        let plain =
            redact::plain(&format!("{} {KEY} {}", noise(&mut random, 8), noise(&mut random, 8)));
        assert!(
            !plain.contains(|glyph: char| glyph.is_control() && !"\n\t".contains(glyph)),
            "{plain:?}"
        );
        let (cleaned, _) = redact::withhold_credentials(&plain);
        assert!(
            !cleaned.contains(KEY) && cleaned.lines().count() == plain.lines().count(),
            "{plain:?}"
        );
    }
}
