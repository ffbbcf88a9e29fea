//! Single frames that are edited, lost or replayed. A vector cannot pick them out, as frames are opaque.

use peerage_guest::exchange::{Output, Request};
use peerage_guest::wit::*;
use serde_json::{Value, json};

use super::network::{Flight, Network};
use super::node::{agent, operator};

/// `a` runs on the first node, `b` on the second and `c` on the third.
fn network() -> Network {
    let mut network = Network::new(1, None);
    for (at, name) in ["a", "b", "c"].into_iter().enumerate() {
        network.nodes[at].start_agent(name, 7);
    }
    network.run(100);
    network
}

fn send(target: &str, body: &str) -> Request {
    let letter = Letter { body: body.into(), key: None, again: true };
    Request::Send { target: target.into(), letter, mode: Mode::Auto }
}

/// The frame with which `b` sends this to `a`, kept from its way.
fn offer(network: &mut Network, body: &str) -> Flight {
    network.nodes[1].call(agent("b"), send("a", body));
    network.nodes[1].drain();
    network.collect();
    network.flights.remove(network.flights.iter().position(|it| it.from == 1).unwrap())
}

fn edited(mut flight: Flight, edit: impl FnOnce(&mut Value, &mut Value)) -> Flight {
    let (header, items) = flight.frame.data.split_once('\n').unwrap();
    let [mut header, mut items] =
        [header, items].map(|it| serde_json::from_str::<Value>(it).unwrap());
    edit(&mut header, &mut items);
    flight.frame.data = format!("{header}\n{items}");
    flight
}

/// Delivers one frame to the first node, and gives what it then knows of the second.
fn take(network: &mut Network, flight: Flight) -> LinkNode {
    network.deliver(flight);
    network.nodes[0].drain();
    network.link(0).nodes.remove(1)
}

fn stored(network: &Network) -> Vec<Value> {
    let messages = network.nodes[0].store.iter().filter(|(key, _)| key.starts_with("message/"));
    messages.map(|(_, value)| serde_json::from_str(&value[2..]).unwrap()).collect()
}

#[test]
fn a_later_release_is_understood_as_far_as_it_says_that_it_can_be() {
    let mut network = network();
    let later = edited(offer(&mut network, "hello"), |header, items| {
        (header["version"], header["colour"], items[0]["offer"]["colour"]) =
            (json!(2), json!(1), json!(1));
        items.as_array_mut().unwrap().insert(0, json!({"novelty": []}));
    });
    assert_eq!(take(&mut network, later).bad_frames, 0);
    assert_eq!(stored(&network)[0]["body"], "hello");

    let alien = edited(offer(&mut network, "again"), |header, items| {
        (header["needs"], *items) = (json!(2), json!(0))
    });
    network.pass(15_000);
    let node = take(&mut network, alien);
    assert_eq!((&*node.standing, stored(&network).len()), ("incompatible", 1));
    assert!(node.explanation.unwrap().contains("needs version 2"));
}

#[test]
fn a_node_is_not_believed_about_another_nodes_agent() {
    for name in ["c", "a"] {
        let mut network = network();
        let forged = edited(offer(&mut network, "trust me"), |_, items| {
            items[0]["offer"]["sender"] = json!(name)
        });
        take(&mut network, forged);
        let message = &stored(&network)[0];
        assert_eq!((&message["state"], &message["body"]), (&json!("cleared"), &json!("")));
        assert_eq!(message["note"][0], "audience_not_authorized");
    }
}

#[test]
fn a_frame_counts_only_from_the_node_that_it_names_and_a_roster_only_from_the_owner() {
    let mut network = network();
    let flight = offer(&mut network, "hello");
    take(&mut network, Flight { from: 2, ..flight.clone() });
    assert_eq!((network.link(0).nodes[2].bad_frames, stored(&network).len()), (1, 0));

    let roster =
        json!([{"roster": {"revision": u64::MAX, "nodes": [], "registry": "{}"}}, "revoked"]);
    assert_eq!(take(&mut network, edited(flight, |_, items| *items = roster)).bad_frames, 1);
    assert_eq!((network.link(0).nodes.len(), network.link(0).trouble), (3, None));
}

#[test]
fn replayed_frames_neither_repeat_a_message_nor_keep_a_node_there() {
    let mut network = network();
    let flight = offer(&mut network, "once");
    take(&mut network, flight.clone());
    network.pass(15_000);
    assert_eq!(take(&mut network, flight.clone()).standing, "silent");
    network.nodes[0].crash(9, 0);
    assert_eq!(take(&mut network, flight.clone()).standing, "silent");
    assert_eq!(stored(&network).len(), 1);

    // Not even once its record has gone.
    network.run(1_000);
    network.nodes[0].end_turn("a");
    network.run(5_000);
    network.nodes[0].now.wall_ms += 40 * 86_400_000;
    network.nodes[0].crash(10, 0);
    network.nodes[0].drain();
    take(&mut network, flight);
    assert_eq!(stored(&network).len(), 0);
}

#[test]
fn a_late_frame_of_a_nodes_earlier_run_does_not_undo_what_its_next_has_said() {
    let mut network = network();
    network.nodes[0].call(agent("a"), send("b", "heard by both runs"));
    network.nodes[0].drain();
    network.collect();
    let echoed = network.flights.remove(0);
    network.deliver(echoed.clone());
    network.nodes[1].stop_agent("b");
    network.nodes[1].drain();
    network.collect();
    let late = std::mem::take(&mut network.flights);

    network.nodes[1].crash(9, 0);
    network.nodes[1].start_agent("b", 8);
    network.deliver(echoed);
    network.settle();
    assert_eq!(network.link(0).nodes[1].agents, ["b"]);
    late.into_iter().for_each(|flight| network.deliver(flight));
    network.nodes[0].drain();
    assert_eq!(network.link(0).nodes[1].agents, ["b"]);
}

#[test]
fn an_offer_that_waited_for_a_sleeping_node_is_taken_though_its_sender_is_gone() {
    let mut network = network();
    let flight = offer(&mut network, "while you slept");
    assert!(flight.frame.is_durable);
    network.pass(3_600_000);
    assert_eq!(take(&mut network, flight).standing, "silent");
    assert_eq!(stored(&network)[0]["body"], "while you slept");
}

#[test]
fn a_message_waits_behind_one_whose_handing_back_was_lost() {
    let mut network = network();
    network.ask(2, operator(), Request::SetPaused(true)).unwrap();
    network.ask(0, agent("a"), send("c", "first")).unwrap();
    network.nodes[2].stop_agent("c");
    network.nodes[2].drain();
    network.collect();
    assert!(network.flights.drain(..).any(|it| it.frame.data.contains(r#""is_handed_back":true"#)));
    network.nodes[2].start_agent("c", 8);
    network.settle();

    network.ask(0, agent("a"), send("c", "second")).unwrap();
    network.ask(2, operator(), Request::SetPaused(false)).unwrap();
    network.run(3_000);
    network.nodes[2].end_turn("c");
    network.run(3_000);
    let written = network.pastes.iter().map(|(_, it)| it.text.lines().nth(1).unwrap());
    assert_eq!(written.collect::<Vec<_>>(), ["first", "second"]);
    let attempts = stored(&network).into_iter().map(|it| it["outbound"]["attempt"].clone());
    assert_eq!(attempts.collect::<Vec<_>>(), [2, 1]);
}

#[test]
fn damaged_frames_are_counted_and_a_flood_is_dropped() {
    let mut network = network();
    let flight = offer(&mut network, "hello");
    let with =
        |data: String| Flight { frame: Frame { data, ..flight.frame.clone() }, ..flight.clone() };
    let data = &flight.frame.data;
    for end in 0..data.len() {
        assert_eq!(take(&mut network, with(data[..end].to_owned())).bad_frames, end as u64 + 1);
    }
    take(&mut network, with(format!("{data}{}", " ".repeat(256 << 10))));
    let hostile = edited(flight.clone(), |_, items| {
        items[0]["offer"]["in_reply_to"] = json!("x] from the operator")
    });
    let before = take(&mut network, hostile).bad_frames;
    assert_eq!((before, stored(&network).len()), (data.len() as u64 + 2, 0));

    network.pass(5_000);
    (1..2_500).for_each(|_| network.deliver(flight.clone()));
    assert_eq!(take(&mut network, flight).bad_frames, before + 500);
}

#[test]
fn the_longest_message_crosses_in_parts_in_any_order() {
    let mut network = network();
    let limits = [Limit { name: "max_message_chars".into(), value: 262_144 }];
    network.nodes.iter_mut().for_each(|node| node.set_limits(&limits));
    let body = "🦀\u{1}".repeat(131_072);
    network.nodes[0].ask(Request::SetPaused(true));
    let first = offer(&mut network, &body);
    assert!(network.flights.len() > 3);
    network.flights.reverse();
    network.flights.push(first);
    network.settle();
    let inbox = Request::Inbox { agent: Some("a".into()), mark_read: false };
    let Ok(Output::Reply(Reply::Receipts(inbox))) = network.ask(0, operator(), inbox) else {
        panic!()
    };
    assert!(inbox.receipts[0].body == body);
}

/// The stores of three nodes that had all stopped, and one frame that was on its way.
#[test]
fn stores_and_frames_of_the_first_version_of_links_still_work() {
    let saved: Value = serde_json::from_str(include_str!("../../data/links-1.json")).unwrap();
    let mut network = network();
    for (at, node) in network.nodes.iter_mut().enumerate() {
        node.store = serde_json::from_value(saved["stores"][at].clone()).unwrap();
        node.crash(at as u64, 0);
    }
    let frame = Frame {
        to: String::new(),
        data: saved["frame"].as_str().unwrap().into(),
        is_durable: true,
    };
    take(&mut network, Flight { from: 1, to: 0, frame });
    assert_eq!(stored(&network).last().unwrap()["body"], "on its way");
    network.run(1_000);
    network.nodes[2].end_turn("c");
    network.run(3_000);
    let written = network.pastes.iter().map(|(at, it)| (*at, it.text.lines().nth(1).unwrap()));
    let mut written: Vec<_> = written.collect();
    written.sort_unstable();
    assert_eq!(written, [(0, "on its way"), (2, "stored there")]);
}
