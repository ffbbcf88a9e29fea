//! Terminals and stores that act, and then do not say that they did.
#![cfg(test)]

use peerage_host::*;

struct Careless {
    pastes: usize,
    after_paste: fn() -> Outcome,
}

impl Terminals for Careless {
    fn declarations(&self) -> Vec<Declaration> {
        vec![Declaration { name: "test".into(), writes: true, ..Declaration::default() }]
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        let cursor = Some(Cursor { column: 2, row: 0, visible: true });
        let screen =
            Screen { columns: 80, rows: 24, ansi: "> ".into(), cursor, ..Screen::default() };
        Outcome::Seen(View { screen, process: binding.process, ..View::default() })
    }

    fn paste(&mut self, _: &WriteOrder) -> Outcome {
        self.pastes += 1;
        (self.after_paste)()
    }

    fn enter(&mut self, _: &WriteOrder) -> Outcome {
        Outcome::Done
    }
}

/// Commits, and then reports an error.
#[derive(Default)]
struct Unsure(MemoryStore);

impl Store for Unsure {
    fn commit(&mut self, changes: &[Change]) -> Result<(), String> {
        self.0.commit(changes).and(Err("the connection was lost".into()))
    }

    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String> {
        self.0.fetch(keys)
    }

    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String> {
        self.0.scan(range)
    }
}

fn peerage() -> Peerage {
    let cache = concat!(env!("CARGO_TARGET_TMPDIR"), "/peerage");
    let mut peerage = Peerage::new(&Component::load(WASM, Some(cache.as_ref())).unwrap()).unwrap();
    peerage.load("team", br#"{"version": 1, "goal": "shop", "agents": ["api"]}"#, None, 0).unwrap();
    peerage.add_profile(b"version = 1\nkind = 'test'\ninput.prompt = '> '").unwrap();
    peerage
}

#[test]
fn what_may_have_happened_is_neither_done_again_nor_called_a_failure() {
    let operator = Caller::operator();
    let endings: [fn() -> Outcome; 2] = [|| panic!("a bug"), || Outcome::Entries(Vec::new())];
    for after_paste in endings {
        let terminals = Careless { pastes: 0, after_paste };
        let mut driver = Driver::open(peerage(), MemoryStore::default(), terminals).unwrap();
        let binding = Binding {
            agent: Address { goal: "shop".into(), agent: "api".into() },
            kind: Some("test".into()),
            provider: "test".into(),
            ..Binding::default()
        };
        driver.call(&operator, &Request::Bind { binding }).unwrap();
        let sent = driver.send(&operator, "api", "hello").unwrap();
        let receipt = driver.settle(&operator, &sent.message_id, 60_000).unwrap();
        assert_eq!((receipt.state, driver.terminals().pastes), (State::InDoubt, 1));
    }

    let mut driver = Driver::open(peerage(), Unsure::default(), NoTerminals).unwrap();
    assert_eq!(driver.send(&operator, "api", "hello").unwrap().state, State::Queued);
}

/// A channel, and a terminal that must not be typed in.
struct Channel {
    terminal: Careless,
    outcome: fn() -> HandoverOutcome,
    texts: Vec<String>,
}

impl Terminals for Channel {
    fn declarations(&self) -> Vec<Declaration> {
        self.terminal.declarations()
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        let Outcome::Seen(view) = self.terminal.look(binding) else { unreachable!() };
        Outcome::Seen(View { channel_open: true, ..view })
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.terminal.paste(order)
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.terminal.enter(order)
    }

    fn hands_over(&self) -> bool {
        true
    }

    fn hand_over(&mut self, order: &Handover) -> HandoverOutcome {
        self.texts.push(order.text.clone());
        (self.outcome)()
    }
}

#[test]
fn a_hand_over_that_panics_is_in_doubt_and_is_never_typed() {
    let operator = Caller::operator();
    let terminal = Careless { pastes: 0, after_paste: || Outcome::Done };
    let channel = Channel { terminal, outcome: || panic!("a bug"), texts: Vec::new() };
    let mut driver = Driver::open(peerage(), MemoryStore::default(), channel).unwrap();
    let (agent, kind) = (Address::new("shop", "api"), Some("test".into()));
    let binding = Binding { agent, kind, provider: "test".into(), ..Binding::default() };
    driver.call(&operator, &Request::Bind { binding }).unwrap();
    let sent = driver.send(&operator, "api", "hello").unwrap();
    assert_eq!(driver.settle(&operator, &sent.message_id, 60_000).unwrap().state, State::InDoubt);
    assert_eq!((driver.terminals().texts.len(), driver.terminals().terminal.pastes), (1, 0));

    let summary: Summary = driver.query(&operator, &Request::Overview).unwrap();
    assert_eq!((summary.pending, summary.unconfirmed), (0, 1));
    let mistyped = driver.query::<Verification>(&operator, &Request::Overview);
    assert!(matches!(mistyped, Err(Error::Problem(it)) if it.code == "invalid_argument"));
}
