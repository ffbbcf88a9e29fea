//! One agent's terminal never answers.
#![cfg(test)]

use peerage_host::*;

#[derive(Clone)]
struct OneHangs;

impl Terminals for OneHangs {
    fn declarations(&self) -> Vec<Declaration> {
        vec![Declaration { name: "test".into(), writes: true, ..Declaration::default() }]
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        if binding.agent.agent == "hung" {
            std::thread::sleep(std::time::Duration::MAX);
        }
        let cursor = Some(Cursor { column: 2, row: 0, visible: true });
        let screen =
            Screen { columns: 80, rows: 24, ansi: "> ".into(), cursor, ..Screen::default() };
        Outcome::Seen(View { screen, process: binding.process, ..View::default() })
    }

    fn paste(&mut self, _: &WriteOrder) -> Outcome {
        unreachable!()
    }

    fn enter(&mut self, _: &WriteOrder) -> Outcome {
        unreachable!()
    }
}

#[test]
fn on_threads_it_makes_only_that_agent_unreachable() {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/peerage");
    let mut peerage = Peerage::new(&Component::load(WASM, Some(cache.as_ref())).unwrap()).unwrap();
    let registry = br#"{"version": 1, "goal": "shop", "agents": ["hung", "well"]}"#;
    peerage.load("team", registry, None, 0).unwrap();
    peerage.add_profile(b"version = 1\nkind = 'test'\ninput.prompt = '> '").unwrap();
    let mut driver =
        Driver::open(peerage, MemoryStore::default(), Threaded::new(OneHangs)).unwrap();

    for (pid, name, liveness) in [(1, "hung", Liveness::Unreachable), (2, "well", Liveness::Idle)] {
        let binding = Binding {
            agent: Address::new("shop", name),
            kind: Some("test".into()),
            provider: "test".into(),
            process: Process { pid, started: 1 },
            ..Binding::default()
        };
        driver.call(&Caller::operator(), &Request::Bind { binding }).unwrap();
        let observe = Request::Observe { agent: name.into(), excerpt: None };
        // On a busy machine, even a look that answers may come too late.
        let mut looks = (0..20).map(|_| match driver.call(&Caller::operator(), &observe) {
            Ok(Reply::Observation(seen)) => seen.presence.unwrap().liveness,
            other => panic!("{other:?}"),
        });
        assert!(looks.any(|it| it == liveness), "{name} is not {liveness:?}");
    }
}
