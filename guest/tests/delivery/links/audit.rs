//! What must hold of a link, by what the agents really got.

use std::collections::{BTreeMap, BTreeSet};

use peerage_guest::exchange::{Output, Request};
use peerage_guest::wit::*;
use serde_json::Value;

use super::network::{NAMES, Network};
use super::node::{AGENTS, Node, operator};
use crate::audit::Tally;
use crate::pane::id_in;

pub struct Audit {
    seed: u64,
    has_guest: bool,
    /// The messages that were acknowledged to their senders, with their nodes.
    sent: Vec<(usize, Receipt)>,
    pub withdrawn: BTreeSet<String>,
    /// The requests whose endings their askers have collected, before the pastes from this count on.
    collected: BTreeMap<String, usize>,
    crashed: BTreeSet<usize>,
    doubles: usize,
}

/// The messages that a node still keeps in memory, as they are stored.
fn open_messages(node: &Node) -> impl Iterator<Item = Value> {
    let numbers = node.store.keys().filter_map(|key| key.strip_prefix("open/"));
    numbers
        .map(|number| serde_json::from_str(&node.store[&format!("message/{number}")][2..]).unwrap())
}

fn listing(network: &mut Network, at: usize) -> Value {
    match network.ask(at, operator(), Request::Directory(Page { cursor: None, size: None })) {
        Ok(Output::Reply(Reply::Packet(packet))) => serde_json::from_str(&packet.json).unwrap(),
        other => panic!("{other:?}"),
    }
}

impl Audit {
    pub fn new(seed: u64, has_guest: bool) -> Self {
        let (sent, withdrawn, collected, crashed) = Default::default();
        Self { seed, has_guest, sent, withdrawn, collected, crashed, doubles: 0 }
    }

    pub fn crashed(&mut self, at: usize) {
        self.crashed.insert(at);
    }

    pub fn recent(&self, at: usize, pick: usize) -> Option<&Receipt> {
        self.sent.iter().rev().filter(|(on, _)| *on == at).nth(pick % 3).map(|(_, sent)| sent)
    }

    pub fn take_answers(&mut self, network: &mut Network) {
        network.collect();
        for (at, node) in network.nodes.iter_mut().enumerate() {
            for (_, request, output) in std::mem::take(&mut node.answers) {
                match (request, output) {
                    (Request::Withdraw(_), _) => {}
                    (_, Ok(Output::Reply(Reply::Receipt(receipt)))) => {
                        self.sent.push((at, receipt))
                    }
                    (
                        _,
                        Ok(Output::Collection(Collection { end: CollectEnd::Ended, requests })),
                    ) => {
                        let id = requests[0].receipt.message_id.clone();
                        self.collected.entry(id).or_insert(network.pastes.len());
                    }
                    _ => {}
                }
            }
        }
    }

    /// Only what is in doubt may stay open.
    pub fn is_at_rest(node: &Node) -> bool {
        open_messages(node).all(|it| matches!(it["state"].as_str(), Some("stalled" | "in_doubt")))
    }

    /// Every node reports a name that is bound on two.
    pub fn check_doubles(&mut self, network: &mut Network) {
        let listings = [0, 1, 2].map(|at| listing(network, at));
        for (row, name) in AGENTS.iter().enumerate() {
            let runs_at = |at: &usize| {
                let row = &listings[*at]["rows"][row];
                row["machine"] == NAMES[*at] && row["presence"].is_object()
            };
            let is_double = (0..3).filter(runs_at).count() > 1;
            self.doubles += usize::from(is_double);
            for listing in &listings {
                let is_reported = listing["rows"][row]["also_on"].is_array();
                assert_eq!(is_reported, is_double, "seed {}: {name} in {listing}", self.seed);
            }
        }
    }

    pub fn check(&self, network: &mut Network, tally: &mut Tally) {
        let seed = self.seed;
        let mut count = |what: &str| *tally.entry(what.to_owned()).or_default() += 1;
        for (at, node) in network.nodes.iter().enumerate() {
            let open = || Vec::from_iter(open_messages(node).map(|it| it.to_string())).join("\n");
            assert!(Self::is_at_rest(node), "seed {seed}: node {at} still has\n{}", open());
            let moves = node.store.values().filter(|it| it.contains(r#""attempt":2"#));
            moves.for_each(|_| count("moved twice"));
        }
        let mut places = BTreeMap::new();
        for (place, (at, paste)) in network.pastes.iter().enumerate() {
            let earlier = places.insert(id_in(&paste.text).to_owned(), (place, *at));
            assert!(earlier.is_none(), "seed {seed}: written twice: {}", paste.text);
        }
        self.check_order(&places);
        for (origin, sent) in &self.sent {
            let receipt =
                match network.nodes[*origin].ask(Request::Receipt(sent.message_id.clone())) {
                    Output::Reply(Reply::Receipt(receipt)) => receipt,
                    other => panic!("{other:?}"),
                };
            let written = places.get(&sent.message_id).copied();
            count(self.check_receipt(network, &receipt, written.is_some()));
            if let Some((place, at)) = written {
                let (_, paste) = &network.pastes[place];
                let is_operators = paste.text.contains("from the operator");
                assert_eq!(
                    is_operators,
                    sent.by_operator && at == *origin,
                    "seed {seed}: {}",
                    paste.text
                );
                assert_eq!(
                    (&paste.agent, paste.text.lines().nth(1)),
                    (&sent.target.agent, Some(&*sent.body))
                );
                (at != *origin).then(|| count("crossed"));
                (self.has_guest && at != *origin && [at, *origin].contains(&2))
                    .then(|| count("relayed"));
            }
            if receipt.details.iter().any(|detail| detail.name == "request") {
                self.check_request(network, *origin, &receipt).into_iter().for_each(&mut count);
            }
        }
        (0..self.doubles).for_each(|_| count("started twice"));
        self.check_listings(network);
        self.check_histories(network).then(|| count("exit elsewhere"));
    }

    /// No node has more of another's starts or exits than that one has. Says whether any has an exit.
    fn check_histories(&self, network: &Network) -> bool {
        let mut counts = BTreeMap::<_, [usize; 3]>::new();
        for (at, node) in network.nodes.iter().enumerate() {
            for (_, record) in node.store.iter().filter(|(key, _)| key.starts_with("event/")) {
                let record: Value = serde_json::from_str(&record[2..]).unwrap();
                for kind in ["started", "exited"] {
                    let machine = &record["fact"][format!("{kind}_on")]["machine"];
                    let here = record["fact"].get(kind).map(|_| at);
                    if let Some(origin) = NAMES.iter().position(|name| machine == name).or(here) {
                        counts.entry((origin, kind, record["agent"].to_string())).or_default()
                            [at] += 1;
                    }
                }
            }
        }
        for (what @ (origin, ..), counts) in &counts {
            assert_eq!(counts.iter().max(), Some(&counts[*origin]), "seed {}: {what:?}", self.seed);
        }
        counts.iter().any(|((_, kind, _), counts)| *kind == "exited" && !counts.contains(&0))
    }

    fn check_order(&self, places: &BTreeMap<String, (usize, usize)>) {
        let mut last = BTreeMap::new();
        for (origin, sent) in &self.sent {
            let Some((place, _)) = places.get(&sent.message_id) else { continue };
            // One that was being taken back holds no other up.
            if !self.withdrawn.contains(&sent.message_id) {
                let before = last.insert((origin, &sent.sender, &sent.target), place);
                assert!(before < Some(place), "seed {}: out of order: {sent:?}", self.seed);
            }
        }
    }

    fn turn_that_took<'a>(network: &'a Network, id: &str) -> Option<&'a Option<String>> {
        let mut taken = network.nodes.iter().flat_map(|node| &node.taken);
        taken.find(|(text, _)| id_in(text) == id).map(|(_, turn)| turn)
    }

    fn check_receipt(
        &self,
        network: &Network,
        receipt: &Receipt,
        is_written: bool,
    ) -> &'static str {
        let is_taken = Self::turn_that_took(network, &receipt.message_id).is_some();
        let reason = receipt.reason.as_deref().unwrap_or_default();
        let (name, is_true) = match receipt.state {
            State::Active => ("active", is_taken),
            State::Read => ("read", !is_written && receipt.in_reply_to.is_some()),
            State::Cleared => {
                ("cleared", !is_taken && self.withdrawn.contains(&receipt.message_id))
            }
            State::InDoubt if reason == "interrupted" => ("in_doubt", !self.crashed.is_empty()),
            State::InDoubt if reason == "write_uncertain" => ("in_doubt", true),
            State::InDoubt | State::Stalled => ("in_doubt", is_written),
            _ => ("", false),
        };
        assert!(is_true, "seed {}: a false receipt: {receipt:?}", self.seed);
        name
    }

    fn check_request(
        &self,
        network: &mut Network,
        origin: usize,
        receipt: &Receipt,
    ) -> Vec<&'static str> {
        let (seed, id) = (self.seed, &receipt.message_id);
        let Output::RequestStatus(status) = network.nodes[origin].ask(Request::Inspect(id.clone()))
        else {
            panic!("no status")
        };
        let is_reply = |sent: &&Receipt| Some(&sent.message_id) == status.reply_id.as_ref();
        let reply = self.sent.iter().map(|(_, sent)| sent).find(is_reply);
        let (name, is_true) = match status.ending {
            // A crash may have kept the reply's receipt from its sender.
            Some(Ending::Answered) => {
                ("answered", reply.is_none_or(|it| Some(&it.body) == status.answer.as_ref()))
            }
            Some(Ending::Finished) => {
                let turn = Self::turn_that_took(network, id);
                (
                    "finished",
                    turn.is_some_and(|turn| status.answer.is_none() || *turn == status.answer),
                )
            }
            Some(Ending::Interrupted) => ("interrupted", true),
            Some(Ending::Exited) => ("exited", receipt.state != State::Queued),
            Some(Ending::Dropped) => ("dropped", receipt.state == State::Cleared),
            None => ("open", matches!(receipt.state, State::InDoubt | State::Stalled)),
        };
        assert!(is_true, "seed {seed}: a false ending: {status:?}");

        let tells = |text: &str| {
            text.contains(&format!("in reply to {id}"))
                && (text.contains("has ended as")
                    || Some(id_in(text)) == status.reply_id.as_deref())
        };
        let told: Vec<_> =
            network.pastes.iter().enumerate().filter(|(_, (_, it))| tells(&it.text)).collect();
        let collected = self.collected.get(id);
        let may_be_untold = collected.is_some() || receipt.by_operator || status.ending.is_none();
        assert!(told.len() <= 1, "seed {seed}: told twice: {status:?}");
        let is_lost = |reply: &Receipt| self.withdrawn.contains(&reply.message_id);
        let is_owed = !may_be_untold && self.crashed.is_empty() && !reply.is_some_and(is_lost);
        assert!(!is_owed || told.len() == 1, "seed {seed}: never told: {status:?}");
        [Some(name), collected.map(|_| "collected")].into_iter().flatten().collect()
    }

    /// In the end all nodes show the same, and nothing is left to say.
    fn check_listings(&self, network: &mut Network) {
        let home = |name: &str| network.nodes.iter().position(|node| node.panes.contains_key(name));
        let homes = AGENTS.map(|name| NAMES[home(name).unwrap()]);
        for at in 0..3 {
            let listing = listing(network, at);
            let machines =
                [0, 1, 2].map(|row| listing["rows"][row]["machine"].as_str().unwrap_or_default());
            assert_eq!(machines, homes, "seed {}: {listing}", self.seed);
            assert_eq!(listing["presence_coverage"]["state"], "complete", "seed {}", self.seed);
            for node in network.link(at).nodes {
                assert_eq!((node.unacknowledged, node.bad_frames), (0, 0), "seed {}", self.seed);
            }
        }
    }
}
