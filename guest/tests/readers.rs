//! Snapshots, sightings and excerpts that are odd but within the limits.
#![cfg(test)]

use peerage_guest::redact::withhold_credentials;
use peerage_guest::registry::Registry;
use peerage_guest::wit::{Caller, Identity, Liveness, Page, Presence, PresenceReport, Sighting};
use serde_json::{Value, json};

fn caller(identity: Identity) -> Caller {
    Caller { identity, acting_as: None, goal: None, default_goal: None }
}

fn packet(snapshot: &Value, identity: Identity, sighted: &[&str]) -> Value {
    let mut registry = Registry::default();
    registry.load("test", snapshot.to_string().as_bytes(), None, 0).unwrap();
    let sighting = |agent: &&str| Sighting {
        agent: (*agent).to_owned(),
        presence: Presence {
            provider: "tmux".into(),
            provider_session_ref: String::new(),
            liveness: Liveness::Working,
            observed_at_ms: 0,
            basis: "screen".into(),
            observation_limits: Vec::new(),
        },
    };
    let report =
        PresenceReport { providers: vec![], sightings: sighted.iter().map(sighting).collect() };
    let page = Page { cursor: None, size: None };
    serde_json::from_str(
        &registry.packet_from_report(&caller(identity), &page, Some(&report), 0).json,
    )
    .unwrap()
}

#[test]
fn a_sighting_names_an_agent_as_a_registry_does() {
    let snapshot = json!({"version": 1, "goal": "shop", "agents": ["API", "code-review"]});
    let packet = packet(&snapshot, Identity::Operator, &["Api", " Code  Review "]);
    for row in 0..2 {
        assert_eq!(packet["rows"][row]["presence"]["liveness"], "working");
    }
    assert!(!packet.to_string().contains("unmatched"));
}

#[test]
fn sightings_of_nobody_are_counted_for_those_who_may_see_the_goal() {
    let snapshot = json!({"version": 1, "goal": "shop", "agents": ["api"]});
    let sighted = ["api", "apj", "APJ", "shop/api"];
    let listed = packet(&snapshot, Identity::Operator, &sighted);
    assert_eq!(listed["presence_coverage"]["unmatched_sighting_count"], 2);
    assert!(
        listed["limitations"].as_array().unwrap().contains(&json!("presence_sighting_unmatched"))
    );
    let refused = packet(&snapshot, Identity::Unproven("no proof".into()), &sighted);
    assert!(!refused.to_string().contains("unmatched"));
}

#[test]
fn a_line_of_many_names_is_read_once() {
    for harmless in ["token=$A,", "token:(x,", "token=\\\"$A "] {
        let line = harmless.repeat(100_000);
        let (cleaned, _) = withhold_credentials(&format!("{line} password=hunter2hunter2"));
        assert!(cleaned.starts_with(&line[..line.len() - 20]) && !cleaned.contains("hunter2"));
    }
    let long = format!("secret: {} stays", "x9".repeat(1_000));
    assert_eq!(withhold_credentials(&long).0, "secret: [withheld] stays");
}

#[test]
fn a_title_of_many_false_starts_is_read_once() {
    let title_of = |title: String| {
        let todo =
            json!({"todo_id": "todo_one", "role": "agent", "claimed_by": "api", "title": title});
        let goal = json!({"id": "shop", "coordination": {"registered_agents": ["api"]}});
        let status = json!({"run_history": {"goals": [goal]}, "todo_index": {"items": [todo]}});
        packet(&status, Identity::Operator, &[])["rows"][0]["work"]["title"].take()
    };
    let starts = "eyJ-".repeat(500_000);
    assert!(title_of(starts.clone()).is_string());
    assert!(title_of(format!("{starts}.abcdefghij.abcdefghij")).is_null());
}

#[test]
fn a_slip_among_very_many_long_names_still_gets_its_advice() {
    let name = |number| format!("{}{number:06}", "a".repeat(70));
    let agents: Vec<_> = (0..50_000).map(name).collect();
    let mut registry = Registry::default();
    let snapshot = json!({"version": 1, "goal": "shop", "agents": agents}).to_string();
    registry.load("test", snapshot.as_bytes(), None, 0).unwrap();
    let refused =
        registry.target(&caller(Identity::Operator), &format!("b{}", name(7))).unwrap_err();
    assert!(refused.reason.contains(&format!("did you mean {}", name(7))), "{}", refused.reason);
}
