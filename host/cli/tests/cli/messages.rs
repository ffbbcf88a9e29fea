//! Messages for agents that are not running, limits and the stored formats.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use crate::{Scratch, has};

#[test]
fn a_pause_and_the_queue_survive_a_restart() {
    let shop = Scratch::shop();
    let sent = shop.ok("send docs hello --from api");
    assert_eq!((&sent["state"], &sent["source"]), (&"queued".into(), &"agent_message".into()));
    shop.ok("messages pause");
    shop.ok("daemon stop");
    has(shop.refusal("send docs more"), "messaging_paused");
    has(shop.text("ls"), "1 waiting: messaging paused");
    assert_eq!(shop.ok("messages resume")["pending"][0]["message_id"], sent["message_id"]);
    let id = sent["message_id"].as_str().unwrap();
    assert_eq!(shop.json(&format!("receipt {id} --timeout 50ms"), b"", 3)["outcome"], "timed_out");
    assert_eq!(shop.ok("messages clear docs")["messages"][0]["state"], "cleared");
    assert_eq!(shop.json(&format!("receipt {id} --wait"), b"", 1)["error_code"], "cleared");
}

#[test]
fn standard_input_is_text_however_it_was_saved_and_ends_at_the_limit() {
    let shop = Scratch::shop();
    assert_eq!(shop.json("send api -", "\u{feff}one\r\ntwo\r\n".as_bytes(), 0)["body"], "one\ntwo");
    has(shop.json("send api -", b"caf\xe9", 1)["reason"].to_string(), "not UTF-8");
    let endless =
        shop.command("send api -").stdin(File::open("/dev/zero").unwrap()).output().unwrap();
    has(String::from_utf8(endless.stderr).unwrap(), "message_too_long");
}

#[test]
fn settings_take_effect_at_once_and_a_slip_keeps_the_last_good_ones() {
    let shop = Scratch::shop();
    shop.write(
        "state/settings.toml",
        "\u{feff}version = 1\r\n[limits]\r\nmax_message_chars = 3\r\n",
    );
    has(shop.refusal("send api four"), "the limit is 3");
    shop.write("state/settings.toml", "[limits]\nmax_message_char = 9\n");
    has(shop.refusal("send api four"), "the limit is 3");
    has(shop.text("ls"), "there is no limit \"max_message_char\"");
    has(shop.json("doctor", b"", 1)["findings"].to_string(), "settings.toml");
}

/// Each folder is a home as a release left it, with its store as SQL.
fn homes() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/homes")
}

fn restored(release: &Path) -> Scratch {
    let scratch = Scratch::new();
    for name in ["goals/shop.json", "origins/shop.json", "settings.toml"] {
        scratch.write(&format!("state/{name}"), fs::read(release.join(name)).unwrap());
    }
    let store = rusqlite::Connection::open(scratch.path("state/messages.db")).unwrap();
    store.execute_batch(&fs::read_to_string(release.join("messages.sql")).unwrap()).unwrap();
    scratch
}

#[test]
fn stored_requests_notices_and_turns_open_whole() {
    let release = homes().join("records-2");
    let scratch = restored(&release);
    scratch.write("state/goals/lab.json", fs::read(release.join("goals/lab.json")).unwrap());
    let log = scratch.ok("log --goal-id lab");
    let messages = log["messages"].as_array().unwrap();
    let senders: Vec<_> = messages.iter().map(|it| &it["from"]).collect();
    assert_eq!(senders, ["lead", "worker", "lead", "peerage", "lead", "peerage", "lead"]);
    let points = "point ".repeat(800) + "end";
    has(messages[3]["body"].to_string(), &points);
    assert_eq!(messages[6]["body"], "long ".repeat(1000) + "end");

    let ids = [0, 2, 4, 6].map(|index| messages[index]["message_id"].as_str().unwrap());
    let collected = scratch.json(&format!("collect {} --timeout 0", ids.join(" ")), b"", 3);
    let outcome = |it: &Value| json!([it["ending"], it["answer"], it["exit_code"]]);
    assert_eq!(
        collected["requests"].as_array().unwrap().iter().map(outcome).collect::<Value>(),
        json!([
            ["answered", "Replied.", null],
            ["finished", points, null],
            ["exited", null, 0],
            [null, null, null]
        ])
    );
    let turns = scratch.ok("transcript lab/worker")["turns"].take();
    assert_eq!(json!([turns[0]["text"], turns[1]["text"]]), json!(["Sent.", points]));
    let again = scratch.ok("ask worker Reply. --goal-id lab --from lead --key first");
    assert_eq!(json!([again["message_id"], again["answer"]]), json!([ids[0], "Replied."]));
}

#[test]
fn every_released_home_opens_whole() {
    for release in fs::read_dir(homes()).unwrap().map(|entry| entry.unwrap().path()) {
        let scratch = restored(&release);
        let log = scratch.ok("log");
        let kept = log["messages"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| format!("{} {}", it["state"], it["body"]));
        assert_eq!(
            kept.collect::<Vec<_>>(),
            [r#""active" "delivered""#, r#""cleared" "dropped""#, r#""queued" "waiting é""#]
        );
        assert_eq!(scratch.ok("send docs waiting+é --from api --key first")["repeat"], true);
        assert_eq!(scratch.agents("ls"), ["api", "docs"]);
    }
}
