//! An embedder's driver on the workers that the daemon uses.
#![cfg(test)]

use std::sync::{Arc, Mutex};

use peerage_host::*;
use peerage_providers::{Provider, Workers};

/// Each agent has a server of its own, and that of `stuck` never answers.
#[derive(Default)]
struct Panes {
    input: Mutex<String>,
    entered: Mutex<Vec<String>>,
}

impl Provider for Panes {
    fn declaration(&self) -> Declaration {
        Declaration { name: "test".into(), writes: true, ..Declaration::default() }
    }

    fn server(&self, binding: &Binding) -> String {
        binding.agent.agent.clone()
    }

    fn look(&self, bindings: &[Binding]) -> Vec<Outcome> {
        if bindings[0].agent.agent == "stuck" {
            loop {
                std::thread::park();
            }
        }
        let ansi = format!("> {}", self.input.lock().unwrap().replace('\n', "\n  "));
        let cursor =
            Some(Cursor { column: 2, row: ansi.lines().count() as u16 - 1, visible: true });
        let screen = Screen { columns: 400, rows: 24, ansi, cursor, ..Screen::default() };
        let view = View { screen, process: bindings[0].process, ..View::default() };
        vec![Outcome::Seen(view); bindings.len()]
    }

    fn read(&self, _: &ReadOrder) -> Outcome {
        unreachable!()
    }

    fn paste(&self, order: &WriteOrder) -> Outcome {
        self.input.lock().unwrap().push_str(&order.text);
        Outcome::Done
    }

    fn enter(&self, _: &WriteOrder) -> Outcome {
        self.entered.lock().unwrap().push(std::mem::take(&mut self.input.lock().unwrap()));
        Outcome::Done
    }
}

#[test]
fn a_blocking_call_delivers_while_another_server_hangs() {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/peerage");
    let mut peerage = Peerage::new(&Component::load(WASM, Some(cache.as_ref())).unwrap()).unwrap();
    let registry = br#"{"version": 1, "goal": "shop", "agents": ["api", "stuck"]}"#;
    peerage.load("team", registry, None, 0).unwrap();
    peerage.add_profile(b"version = 1\nkind = 'test'\ninput.prompt = '> '").unwrap();
    let (panes, operator) = (Arc::new(Panes::default()), Caller::operator());
    let workers = Workers::new(vec![panes.clone()], || ());
    let mut driver = Driver::open(peerage, MemoryStore::default(), workers).unwrap();
    for (pid, name) in (1..).zip(["stuck", "api"]) {
        let (agent, kind) = (Address::new("shop", name), Some("test".into()));
        let (process, provider) = (Process { pid, started: 0 }, "test".into());
        let binding = Binding { agent, kind, process, provider, ..Binding::default() };
        driver.call(&operator, &Request::Bind { binding }).unwrap();
    }
    driver.begin(&operator, &Request::send("stuck", "first")).unwrap();
    let sent = driver.send(&operator, "api", "second").unwrap();
    // The agent shows no turn, so its message settles as stalled.
    let receipt = driver.settle(&operator, &sent.message_id, 60_000).unwrap();
    let entered = panes.entered.lock().unwrap();
    assert!(matches!(&entered[..], [text] if text.contains("second")), "{entered:?} {receipt:?}");
}
