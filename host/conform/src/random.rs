//! Seeded scripts that expect nothing, but that every host must answer with the same bytes.

use fastrand::Rng;
use serde_json::{Value, json};

use super::Check;
use super::hosts::Host;
use super::scene::Stage;

const STEPS: usize = 16;
/// Stands for a lone surrogate, which a Rust string cannot hold.
const SURROGATE: &str = "\u{f8ff}";
const AGENTS: [&str; 4] = ["api", "docs", "tests", "bank/ledger"];
const PIECES: [&str; 16] = [
    "hello",
    " ",
    "\n",
    "\r\n",
    "é",
    "日本",
    "😀",
    SURROGATE,
    "\u{feff}",
    "\u{2028}",
    "\0",
    "\x1b[201~",
    "\"\\",
    "@file",
    "__proto__",
    "10",
];
const NUMBERS: [u64; 6] = [0, 1, 1 << 32, (1 << 53) + 1, i64::MAX as u64, u64::MAX];

/// Notes what the reference was asked and what it answered.
struct Recorder<'a> {
    reference: &'a mut dyn Host,
    requests: Vec<String>,
    answers: Vec<String>,
}

impl Host for Recorder<'_> {
    fn exchange(&mut self, requests: &[String]) -> Result<Vec<String>, String> {
        let requests: Vec<_> =
            requests.iter().map(|line| line.replace(SURROGATE, "\\ud83d")).collect();
        let answers = self.reference.exchange(&requests)?;
        self.requests.extend(requests);
        self.answers.extend(answers.clone());
        Ok(answers)
    }
}

pub fn compare(
    seed: u64,
    has_additions: bool,
    reference: &mut dyn Host,
    host: &mut dyn Host,
) -> Check {
    let mut recorder = Recorder { reference, requests: Vec::new(), answers: Vec::new() };
    let mut same = || {
        let mut random = Rng::with_seed(seed);
        let actions =
            has_additions.then(|| Vec::from_iter(random.bool().then(|| "hand-over".into())));
        let mut stage = Stage::for_random_script(&mut recorder, random.u64(..), actions)?;
        // Past 2^53, where a double no longer holds every integer.
        stage.now().monotonic_ms = pick(&mut random, &NUMBERS[..5]);
        stage.play(&json!({"run": ["api", "docs"]}))?;
        for _ in 0..STEPS {
            let now = json!(stage.now());
            stage.play(&step(&mut random, &now, has_additions))?;
        }
        let answers = host.exchange(&recorder.requests)?;
        match (0..answers.len()).find(|&at| answers[at] != recorder.answers[at]) {
            Some(at) => Err(format!(
                "{} gave {} and not {}",
                recorder.requests[at], answers[at], recorder.answers[at]
            )),
            None => Ok(()),
        }
    };
    Check {
        name: format!("random script {seed}"),
        rules: vec!["random".into()],
        failure: same().err(),
    }
}

fn pick<T: Clone>(random: &mut Rng, choices: &[T]) -> T {
    choices[random.usize(..choices.len())].clone()
}

fn text(random: &mut Rng) -> String {
    (0..random.usize(1..6)).map(|_| pick(random, &PIECES)).collect()
}

fn step(random: &mut Rng, now: &Value, has_additions: bool) -> Value {
    let (agent, number, words) = (pick(random, &AGENTS), pick(random, &NUMBERS), text(random));
    let caller = pick(
        random,
        &[None, None, Some("api"), Some("docs"), Some("bank/audit"), Some("unproven")],
    );
    let process = json!({"pid": 101, "started": u64::MAX - random.u64(101..103)});
    let terminal = [
        json!({"shows": pick(random, &["idle", "idle", "working", "blocked", "unknown"]), "input": ""}),
        json!({"input": words, "transcript": text(random), "last_key_ms_ago": number}),
        json!({"provider_state": pick(random, &["done", "blocked", "unreachable"]), "channel_open": true}),
        json!({pick(random, &["look", "paste", "enter"]): pick(random, &[json!("gone"), json!({"failed": words}), json!({"uncertain": words})])}),
    ];
    let calls = [
        json!(["directory", {"cursor": null, "size": random.u32(0..5)}]),
        json!(["observe", agent, {"source": pick(random, &[None, Some("recent"), Some("recent_unwrapped")]), "lines": 2}]),
        json!(["log", {"agent": null, "before": null, "limit": null}]),
        json!(["inbox", null, true]),
        json!(["wait", agent, ["working", "done"], number]),
        json!(["settle", "$sent", number]),
        json!(["receipt", "$sent"]),
        json!(["signal", "turn_started", words]),
        json!(["explain", agent]),
        json!(["set-paused", random.bool()]),
        json!(["clear", agent]),
        json!(["status"]),
    ];
    let ending = pick(random, &["finished", "interrupted", "failed", "declined"]);
    let events = [
        json!(pick(random, &["conversation_opened", "progress", "dialog_closed"])),
        json!({pick(random, &["prompt_offered", "turn_started", "dialog_opened"]): random.bool().then_some(&words)}),
        json!({"turn_ended": {"ending": ending, "text": words, "prompt": null}}),
    ];
    let added_calls = [
        json!(["offer-inbox", number, random.bool()]),
        json!(["confirm-read", [pick(random, &["$sent:0:1000", "$sent:0:1", "x"])]]),
        json!(["overview"]),
        json!(["verify", null]),
        json!(["report", {"event": pick(random, &events), "conversation": pick(random, &[None, Some("one"), Some("two")]), "turn_id": null}]),
        json!(["transcript", agent, random.u32(0..3)]),
        json!(["collect", ["$sent"], random.bool(), number]),
        json!(["inspect", "$sent"]),
        json!(["withdraw", "$sent"]),
        json!(["everyone"]),
        json!([
            "events",
            random.bool().then_some(number as i64),
            pick(random, &[None, Some("evt_0"), Some("x")]),
            0
        ]),
        json!(["expect-exit", agent]),
        json!(["retire-goal", pick(random, &["shop", "bank"]), random.bool(), null]),
    ];
    let screen = json!({"columns": 80, "rows": 2, "ansi": words, "cursor": null, "title": words, "alternate": random.bool()});
    let direct = [
        json!(["exchange.complete", now, number.max(1 << 32), "done"]),
        json!(["exchange.cancel", now, u64::MAX]),
        json!(["exchange.set-limits", [{"name": "rate_burst", "value": number}]]),
        json!(["exchange.identify", {"ancestors": [{"process": process, "command": [words]}], "complete": true, "marked": random.bool()}]),
        json!(["profiles.classify", pick(random, &["codex", "scripted", "other"]), screen]),
        json!(["profiles.guess-kind", [pick(random, &["pi", "sh"])]]),
        json!(["registry.load", "extra", words, null, number as i64]),
    ];
    let registry =
        json!({"version": 1, "goal": "shop", "agents": [{"id": "api", "about": words}, "docs"]});
    if has_additions && random.u32(..3) == 0 {
        let running = pick(random, &AGENTS[..2]);
        let letter = json!({"body": words, "key": null, "again": false});
        let outcome = json!({pick(random, &["unavailable", "refused", "uncertain"]): words});
        return match random.u32(..12) {
            0..3 => {
                json!({"as": caller, "call": ["ask", agent, letter, "auto", random.bool()], "name": "sent"})
            }
            3 => {
                json!({"exit": {running: {pick(random, &["code", "signal"]): pick(random, &[0, 9, i32::MIN])}}})
            }
            4 => {
                json!({"terminals": {running: {"channel_open": true, "hand_over": random.bool().then_some(outcome)}}})
            }
            5 => json!({"direct": ["editing.describe-agent", registry.to_string(), agent, words]}),
            _ => json!({"as": caller, "call": pick(random, &added_calls)}),
        };
    }
    match random.u32(..16) {
        0..4 => {
            let (mode, key) = (
                pick(random, &["auto", "follow_up", "steer"]),
                random.bool().then(|| text(random)),
            );
            json!({"as": caller, "send": [agent, words], "mode": mode, "key": key, "name": "sent"})
        }
        4 => json!({"as": caller, "reply": ["$sent", words]}),
        5..9 => json!({"as": caller, "call": pick(random, &calls)}),
        9..11 => json!({"terminals": {pick(random, &AGENTS[..2]): pick(random, &terminal)}}),
        11..13 => json!({"direct": pick(random, &direct)}),
        13 => {
            json!({"advance": random.u64(..400), "wall_jump": pick(random, &[0, -86_400_000, 1_i64 << 55])})
        }
        _ => pick(
            random,
            &[json!({"restart": true}), json!({"run": [agent]}), json!({"registry": registry})],
        ),
    }
}
