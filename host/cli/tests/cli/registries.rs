//! Making, editing and following registries.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, Instant, SystemTime};

use serde_json::json;

use crate::{Scratch, has};

const OWN: &str = "state/goals/shop.json";

fn status(agents: &[&str]) -> String {
    json!({"run_history": {"goals": [{"id": "shop", "registry_member": true, "coordination": {"registered_agents": agents}}]}}).to_string()
}

#[test]
fn edits_keep_what_a_person_wrote() {
    let shop = Scratch::shop();
    let written = "{\r\n\t\"_note\": \"ours\",\r\n\t\"Version\": 1, \"goal\": \"shop\",\r\n\t\"Agents\": [\"API\", \"docs\"]\r\n}\r\n";
    shop.write(OWN, written);
    assert_eq!(shop.ok("register api")["new"], false);
    assert_eq!(shop.ok("register Code+Review")["agent_id"], "code-review");
    shop.ok("unregister code-review");
    assert_eq!(shop.read(OWN), written);
    shop.ok("register api --about Builds+\"it\"");
    assert_eq!(shop.ok("ls")["rows"][0]["about"], "Builds \"it\"");
    has(shop.refusal("unregister doc"), "did you mean docs?");
    has(shop.refusal("register ALL"), "broadcast_not_allowed");
    has(shop.refusal("register operator"), "reserved");
    has(shop.refusal("init --goal-id ../outside"), "invalid_name");
}

#[test]
fn a_registry_that_turns_invalid_keeps_its_last_good_snapshot_across_a_restart() {
    let shop = Scratch::shop();
    assert_eq!(shop.agents("ls"), ["api", "docs"]);
    shop.write(OWN, "{\"version\": 1,\n\"goal\": \"shop\", \"agents\": [\"api\" \"new\"]}");
    for _ in 0..2 {
        assert_eq!(shop.agents("ls"), ["api", "docs"]);
        has(shop.ok("ls")["limitations"].to_string(), "registry_stale");
        has(shop.text("ls"), "line 2, column 34");
        shop.ok("daemon stop");
    }
    has(shop.refusal("register other"), "line 2, column 34");
    shop.write(OWN, r#"{"version": 1, "goal": "shop", "agents": ["new"]}"#);
    assert_eq!(shop.agents("ls"), ["new"]);
}

#[test]
fn the_folder_settles_the_goal() {
    let shop = Scratch::shop();
    shop.write("bank/deep/file", "");
    let inside = |folder: &str, words: &str| {
        shop.command(words).current_dir(shop.path(folder)).output().unwrap()
    };
    inside("bank", "init --goal-id bank audit");
    has(String::from_utf8(inside("bank/deep", "ls").stdout).unwrap(), "bank: 1 agent");
    assert_eq!(shop.agents("ls"), ["api", "docs"]);
    has(String::from_utf8(inside("..", "--format json ls").stdout).unwrap(), "goal_ambiguous");
    has(String::from_utf8(inside("..", "log").stderr).unwrap(), "goal_ambiguous");
    let all = String::from_utf8(inside("..", "ls").stdout).unwrap();
    assert!(all.contains("bank: 1 agent") && all.contains("shop: 2 agents"), "{all}");
}

#[test]
fn run_with_register_makes_a_goal() {
    let scratch = Scratch::new();
    has(scratch.text("run solo -- true"), "--register");
    assert_eq!(scratch.run("run --register solo -- sh -c exit+5", b"").status.code(), Some(5));
    assert_eq!(scratch.agents("ls"), ["solo"]);
}

#[test]
fn a_followed_file_is_read_again_when_it_changes() {
    let scratch = Scratch::new();
    scratch.write("status.json", status(&["ada"]));
    scratch.ok("init --registry status.json");
    assert_eq!(scratch.agents("ls"), ["ada"]);
    scratch.write("status.json", status(&["bob"]));
    assert_eq!(scratch.agents("ls"), ["bob"]);
    fs::remove_file(scratch.path("status.json")).unwrap();
    assert_eq!(scratch.ok("ls")["registry"]["stale"], true);
}

#[test]
fn loopx_is_run_again_once_its_copy_is_old() {
    let scratch = Scratch::new();
    has(scratch.refusal("init --goal-id shop --loopx"), "loopx is not on the PATH");
    scratch.write(
        "bin/loopx",
        "#!/bin/sh\n[ \"$*\" = '--format json status --goal-id shop' ] && cat status.json",
    );
    fs::set_permissions(scratch.path("bin/loopx"), fs::Permissions::from_mode(0o755)).unwrap();
    scratch.write("status.json", status(&["ada"]));
    scratch.ok("init --goal-id shop --loopx");
    scratch.write("status.json", status(&["bob"]));
    scratch.ok("daemon stop");
    let copy = fs::File::open(scratch.path("state/copies/shop.json")).unwrap();
    copy.set_modified(SystemTime::now() - Duration::from_secs(100)).unwrap();
    let old = scratch.ok("ls");
    assert!(
        old["rows"][0]["agent_id"] == "ada" && old["registry"]["age_seconds"].as_u64() >= Some(100)
    );
    let began = Instant::now();
    while scratch.agents("ls") != ["bob"] {
        assert!(began.elapsed() < Duration::from_secs(60));
    }
}

#[test]
fn a_snapshot_is_listed_with_no_daemon_and_no_state() {
    let scratch = Scratch::new();
    let seen = json!({"agent_id": "ada", "provider": "mine", "liveness": "working", "observed_at": "2026-03-10T12:00:00Z"});
    scratch.write("presence.json", json!({"version": 1, "sightings": [seen]}).to_string());
    for (now, liveness) in
        [("2026-03-10T12:00:10Z", "working"), ("2026-03-10T12:00:11Z", "unknown")]
    {
        let words = format!("directory --registry - --presence presence.json --now {now}");
        assert_eq!(
            scratch.json(&words, status(&["ada"]).as_bytes(), 0)["rows"][0]["presence"]["liveness"],
            liveness
        );
    }
    assert!(!scratch.path("state").exists());
}

#[test]
fn a_bad_snapshot_is_refused_with_its_place_and_cause() {
    let scratch = Scratch::new();
    let (deep, whole) = ("[".repeat(100_000), status(&["ada"]));
    let cases = [
        (&whole[..30], "line 1, column 30: the JSON ends too early"),
        ("[1]", "not an object"),
        ("```json\n{}\n```", "Markdown fence"),
        (r#"{"ok": true, "rows": []}"#, "this is a directory packet"),
        (r#"{"ok": false, "error": "no such goal"}"#, "error message (no such goal)"),
        (r#"{"version": 2, "goal": "g"}"#, "upgrade peerage"),
        (r#"{"version": 1, "goal": "g", "agent": []}"#, r#"did you mean "agents"?"#),
        (&deep, "nests deeper than the limit of 64"),
    ];
    for (text, cause) in cases {
        scratch.write("bad.json", text);
        let refusal = scratch.refusal("directory --registry bad.json");
        has(&refusal, "bad.json: ");
        has(&refusal, cause);
    }
    has(scratch.refusal("directory --registry /dev/zero"), "registry_too_large");
    has(scratch.refusal("directory --registry missing.json"), "file_unreadable");
}
