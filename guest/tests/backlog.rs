//! The largest backlog that the limits allow makes no answer, read or commit too large (G9).
#![cfg(test)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use peerage_guest::exchange::{Exchange, Request};
use peerage_guest::registry::Registry;
use peerage_guest::wit::*;

const MIB: usize = 1 << 20;
const NOW: Instant = Instant { monotonic_ms: 0, wall_ms: 0 };

struct Host {
    exchange: Exchange,
    store: BTreeMap<String, String>,
    /// The bytes that have crossed to and from the store.
    traffic: usize,
}

impl Host {
    fn open(store: BTreeMap<String, String>) -> Self {
        let registry = Rc::<RefCell<Registry>>::default();
        let snapshot = br#"{"version":1,"goal":"g","agents":["a","b"]}"#;
        registry.borrow_mut().load("g", snapshot, None, 0).unwrap();
        let options =
            Options { seed: 1, actions: ["commit", "fetch", "scan"].map(String::from).into() };
        let mut exchange = Exchange::open(registry, Rc::default(), options).unwrap();
        let limits = [
            ("max_message_chars", 262_144),
            ("max_pending_per_target", 10_000),
            ("rate_refill_ms", 0),
        ];
        exchange
            .set_limits(&limits.map(|(name, value)| Limit { name: name.into(), value }))
            .unwrap();
        Self { exchange, store, traffic: 0 }
    }

    fn call(&mut self, identity: Identity, request: Request) -> Reply {
        let caller = Caller { identity, acting_as: None, goal: None, default_goal: None };
        self.exchange.call(Call { ticket: 1, now: NOW, caller }, request).unwrap();
        let mut reply = None;
        loop {
            let Step { effects, answers, .. } = self.exchange.poll();
            reply = reply.or(answers.into_iter().next().map(|answer| answer.reply));
            if effects.is_empty() {
                return reply.unwrap();
            }
            for Effect { id, action } in effects {
                let outcome = self.perform(action);
                self.exchange.complete(NOW, id, outcome).unwrap();
            }
        }
    }

    fn perform(&mut self, action: Action) -> Outcome {
        let found: Vec<_> = match action {
            Action::Fetch(keys) => {
                keys.iter().filter_map(|key| self.store.get_key_value(key)).collect()
            }
            Action::Scan(Range { start, end, limit, reverse }) => {
                match self.store.range(start..end) {
                    all if reverse => all.rev().take(limit as usize).collect(),
                    all => all.take(limit as usize).collect(),
                }
            }
            Action::Commit(changes) => {
                for Change { key, value } in changes {
                    self.traffic += value.as_ref().map_or(0, String::len);
                    match value {
                        Some(value) => self.store.insert(key, value),
                        None => self.store.remove(&key),
                    };
                }
                return Outcome::Done;
            }
            other => panic!("{other:?} was not offered"),
        };
        self.traffic += found.iter().map(|(_, value)| value.len()).sum::<usize>();
        let entry =
            |(key, value): (&String, &String)| Entry { key: key.clone(), value: value.clone() };
        Outcome::Entries(found.into_iter().map(entry).collect())
    }

    fn send(&mut self, target: &str, body: String) {
        let letter = Letter { body, key: None, again: false };
        let request = Request::Send { target: target.into(), letter, mode: Mode::Auto };
        assert!(matches!(self.call(Identity::Operator, request), Reply::Receipt(_)));
    }

    fn receipts(&mut self, identity: Identity, request: Request) -> Receipts {
        match self.call(identity, request) {
            Reply::Receipts(receipts) => receipts,
            other => panic!("{other:?}"),
        }
    }

    fn status(&mut self) -> Status {
        match self.call(Identity::Operator, Request::Status) {
            Reply::Status(status) => status,
            other => panic!("{other:?}"),
        }
    }
}

/// Forty bodies of a quarter of a mebibyte, of which 32 fit one answer.
fn long_backlog() -> (Host, Vec<String>) {
    let mut host = Host::open(BTreeMap::new());
    let bodies: Vec<_> =
        (10..50).map(|number| format!("{number}{}", "é".repeat(131_071))).collect();
    bodies.iter().for_each(|body| host.send("a", body.clone()));
    (Host::open(host.store), bodies)
}

#[test]
fn a_list_cuts_the_bodies_that_do_not_fit_and_says_so() {
    let (mut host, bodies) = long_backlog();
    let pending = host.status().pending;
    assert_eq!(pending.len(), 40);
    for (place, (receipt, body)) in pending.iter().zip(&bodies).enumerate() {
        let cut = [Detail { name: "body_bytes".into(), value: "262144".into() }];
        let (shown, details) =
            if place < 32 { (&body[..], &[][..]) } else { (&body[..256], &cut[..]) };
        assert!(receipt.body == shown && receipt.details == details, "receipt {place}");
    }
}

#[test]
fn the_log_and_the_inbox_give_every_body_whole_in_pages() {
    let (mut host, bodies) = long_backlog();
    let log = |before| Request::Log(LogQuery { agent: None, before, limit: Some(1_000) });
    let newer = host.receipts(Identity::Operator, log(None));
    let older = host.receipts(Identity::Operator, log(Some(newer.receipts[0].message_id.clone())));
    assert_eq!((newer.receipts.len(), newer.more, older.more), (32, true, false));
    assert!(older.receipts.iter().chain(&newer.receipts).map(|it| &it.body).eq(&bodies));

    let own = Identity::Agent(Address { goal: "g".into(), agent: "a".into() });
    let inbox = Request::Inbox { agent: None, mark_read: true };
    let first = host.receipts(own.clone(), inbox.clone());
    assert_eq!((first.receipts.len(), first.more, host.status().pending.len()), (32, true, 8));
    let second = host.receipts(own, inbox);
    assert!(first.receipts.iter().chain(&second.receipts).map(|it| &it.body).eq(&bodies));
}

#[test]
fn a_start_reads_no_long_body_and_a_clear_writes_none() {
    let (mut host, _) = long_backlog();
    host.call(Identity::Operator, Request::Ready);
    assert!(host.traffic < MIB / 16, "{} bytes", host.traffic);
    assert_eq!(host.receipts(Identity::Operator, Request::Clear("a".into())).receipts.len(), 40);
    assert!(host.traffic < 9 * MIB, "{} bytes", host.traffic);
}

#[test]
fn a_list_counts_the_messages_that_it_leaves_out() {
    let mut host = Host::open(BTreeMap::new());
    (0..10_007).for_each(|number| host.send(["a", "b"][number % 2], number.to_string()));
    let status = host.status();
    assert_eq!(status.pending.len(), 10_000);
    assert_eq!(status.details, [Detail { name: "pending_omitted".into(), value: "7".into() }]);
}
