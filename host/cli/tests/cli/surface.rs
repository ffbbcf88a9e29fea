//! The demo, the built-in vectors, help and the like.

use std::process::Stdio;

use crate::{Scratch, has};

#[test]
fn the_demo_shows_each_scene() {
    let steps = Scratch::new().ok("demo")["steps"].to_string();
    for scene in ["active", "agent_blocked", "its input holds other text", "1 waiting: not running"]
    {
        has(&steps, scene);
    }
    has(&steps, "Two: checkout.md and api/cart.md.");
    has(&steps, "exited: docs");
    assert!(!steps.contains("approved"));
}

#[test]
fn the_built_in_component_passes_its_vectors() {
    let report = Scratch::new().ok("conform --random 20");
    assert!(report["passed"].as_u64().unwrap() > 80);
}

#[test]
fn wrong_usage_exits_2_and_a_mistyped_flag_is_not_sent() {
    let shop = Scratch::shop();
    assert_eq!(shop.json("send api --wiat hello", b"", 2)["error_code"], "usage");
    assert_eq!(shop.json("wait api --timeout soon", b"", 2)["error_code"], "usage");
    assert_eq!(shop.ok("send api -+one+item")["body"], "- one item");
    assert_eq!(shop.ok("send api -- --wiat hello")["body"], "--wiat hello");
    let listing = shop.run("ls --format json --nonsense", b"");
    assert_eq!((listing.status.code(), listing.stdout.len()), (Some(2), 0));
}

#[test]
fn a_closed_pipe_is_quiet() {
    let (shop, (reader, writer)) = (Scratch::shop(), std::io::pipe().unwrap());
    drop(reader);
    let output = shop.command("ls").stdout(writer).stderr(Stdio::piped()).output().unwrap();
    assert_eq!((output.status.code(), output.stderr.len()), (Some(0), 0));
}

#[test]
fn completions_offer_agents_and_the_manual_has_every_command() {
    let shop = Scratch::shop();
    has(shop.text("completions bash"), "PEERAGE_COMPLETE");
    let offered =
        shop.command("-- peerage send do").env("PEERAGE_COMPLETE", "fish").output().unwrap();
    assert_eq!(String::from_utf8(offered.stdout).unwrap(), "docs\tnot running\n");
    has(shop.text("man"), ".SS \"peerage send\"");
}

#[test]
fn status_starts_no_daemon_and_stop_ends_one() {
    let scratch = Scratch::new();
    assert_eq!(scratch.ok("daemon status")["running"], false);
    assert!(!scratch.path("state").exists());
    scratch.ok("init api");
    assert!(scratch.ok("daemon status")["pid"].is_u64());
    assert_eq!(scratch.ok("daemon stop")["stopped"], true);
    assert_eq!(scratch.ok("daemon status")["running"], false);
}

#[test]
fn classify_reads_a_capture_with_a_built_in_profile_or_a_new_one() {
    let scratch = Scratch::new();
    let capture = br#"{"cols": 20, "rows": 2, "text": "? hi", "cursor_x": 4, "cursor_y": 0}"#;
    scratch.write("mine.toml", "\u{feff}version = 1\r\nkind = 'mine'\r\ninput.prompt = '\\? '\r\n");
    let read = scratch.json("classify - --profile mine.toml", capture, 0);
    assert_eq!((&read["liveness"], &read["draft"]), (&"idle".into(), &true.into()));
    assert_eq!(scratch.json("classify - --kind codex", capture, 0)["liveness"], "unknown");
    assert_eq!(scratch.json("classify - --kind mine", capture, 1)["error_code"], "unknown_kind");
    assert_eq!(scratch.json("classify - --kind pi", b"{", 1)["error_code"], "file_invalid");
}
