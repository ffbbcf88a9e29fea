//! The cache, the budget and the driver's store.
#![cfg(test)]

use std::fs;
use std::time::Duration;

use peerage_host::*;

fn component() -> Component {
    Component::load(WASM, Some(concat!(env!("CARGO_TARGET_TMPDIR"), "/peerage").as_ref())).unwrap()
}

fn registry(agents: usize) -> Vec<u8> {
    let agents: Vec<_> = (0..agents).map(|number| format!("agent-{number}")).collect();
    serde_json::json!({"version": 1, "goal": "shop", "agents": agents}).to_string().into_bytes()
}

#[test]
fn a_damaged_cache_is_replaced() {
    let (cache, empty) = (tempfile::tempdir().unwrap(), b"\0asm\x0d\0\x01\0");
    drop(Component::load(empty, Some(cache.path())).unwrap());
    let file = fs::read_dir(cache.path()).unwrap().next().unwrap().unwrap().path();
    let whole = fs::read(&file).unwrap();
    fs::write(&file, &whole[..100]).unwrap();
    let loaded = Component::load(empty, Some(cache.path())).unwrap();
    assert_eq!(fs::read(&file).unwrap(), whole);
    assert!(
        matches!(Peerage::new(&loaded), Err(Error::Load(why)) if why.contains("does not export"))
    );
}

#[test]
fn a_call_past_its_memory_or_its_time_is_an_error() {
    let little_memory = Budget { memory_bytes: 4 << 20, ..Budget::default() };
    let mut peerage = Peerage::with_budget(&component(), little_memory).unwrap();
    assert!(matches!(peerage.load("big", &registry(100_000), None, 0), Err(Error::Trap(_))));

    let little_time = Budget { call_time: Duration::from_millis(1), ..Budget::default() };
    let mut peerage = Peerage::with_budget(&component(), little_time).unwrap();
    // Each row is matched against each pattern, which takes the component far longer than that.
    let cue =
        "[[cue]]\nname = 'x'\nstate = 'blocked'\nin = 'screen'\nrows = 200\ntext = '(a?){90}b'\n";
    let added = peerage.add_profile(
        format!("version = 1\nkind = 'slow'\ninput.prompt = '>'\n{}", cue.repeat(64)).as_bytes(),
    );
    let screen = Screen {
        columns: 400,
        rows: 200,
        ansi: format!("{}\n", "a".repeat(400)).repeat(200),
        ..Screen::default()
    };
    let read = added.and_then(|kind| peerage.classify(&kind, &screen));
    assert!(matches!(&read, Err(Error::Trap(why)) if why.contains("interrupt")), "{read:?}");
}

#[test]
fn a_new_instance_finds_all_that_the_last_one_stored() {
    let open = |store| {
        let mut peerage = Peerage::new(&component()).unwrap();
        peerage.load("team", &registry(2), None, 0).unwrap();
        Driver::open(peerage, store, NoTerminals).unwrap()
    };
    let (mut first, sender) = (open(MemoryStore::default()), Caller::agent("shop", "agent-0"));
    let sent = first.send(&sender, "agent-1", "hello").unwrap();
    let mut second = open(first.close().0);
    assert_eq!(second.settle(&sender, &sent.message_id, 1).unwrap(), sent);
    assert!(
        matches!(second.send(&sender, "agent-0", "me"), Err(Error::Problem(it)) if it.code == "self_send")
    );
}
