//! LoopX's recorded answers, and the contract's where it departs from them.

use std::fs;
use std::path::{Path, PathBuf};

use peerage_guest::registry::Registry;
use peerage_guest::wit::{Caller, Identity, Page};
use serde_json::{Value, json};

fn data(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/data/loopx").join(name)
}

#[cfg(test)]
fn read(path: &Path) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

#[cfg(test)]
fn answer(status: &[u8], request: &Value, now: &str) -> Value {
    let now = now.parse::<jiff::Timestamp>().unwrap().as_millisecond();
    let text = |key: &str| request[key].as_str().map(str::to_owned);
    let mut registry = Registry::default();
    registry.load("status", status, None, now).unwrap();
    let caller = Caller {
        identity: Identity::Operator,
        acting_as: text("caller_agent_id"),
        goal: text("goal_id"),
        default_goal: None,
    };
    let page = Page { cursor: text("cursor"), size: None };
    let packet = registry.packet_from_report(&caller, &page, None, now);
    let mut answer: Value = serde_json::from_str(&packet.json).unwrap();
    assert_eq!(answer["ok"], packet.ok);
    strip_ours(&mut answer);
    answer
}

/// Removes prose and the fields that peerage adds, so that the rest can be compared exactly.
fn strip_ours(value: &mut Value) {
    const OURS: [&str; 8] = [
        "decision",
        "note",
        "reason",
        "details",
        "registry",
        "providers",
        "stalled_deliveries",
        "held_deliveries",
    ];
    match value {
        Value::Object(members) => {
            members.retain(|key, _| !OURS.contains(&key.as_str()));
            members.values_mut().for_each(strip_ours);
        }
        Value::Array(entries) => entries.iter_mut().for_each(strip_ours),
        _ => {}
    }
}

/// Turns LoopX's answer into the one that the case's `contract_answer` describes.
#[cfg(test)]
fn depart(number: &str, expected: &mut Value) {
    let remove = |value: &mut Value, key: &str| drop(value.as_object_mut().unwrap().remove(key));
    let limit = |value: &mut Value, code: &str| {
        value["limitations"].as_array_mut().unwrap().push(code.into());
    };
    let list = |value: &mut Value, name: &str, agents: Value, count: usize| {
        value["rollup"][name] = agents;
        value["rollup"]["counts"][name] = count.into();
    };
    match number {
        "30" | "31" => {
            let idle: Vec<_> = (0..8).map(|n| format!("w{n:02}")).collect();
            list(expected, "needs_decision", json!(["w25"]), 1);
            list(expected, "without_claim", json!(idle), 25);
        }
        "32" | "33" => {
            remove(expected, "registered_agent_count");
            remove(expected, "diagnostic_agent_count");
        }
        "34" => {
            *expected = read(&data("cases/32-refused-caller.json"))["expected"].take();
            depart("32", expected);
            expected["scope"]["caller_agent_id"] = Value::Null;
            expected["scope"]["gaps"][0]["caller_agent_id"] = Value::Null;
        }
        "35" => {
            expected["rows"].as_array_mut().unwrap().truncate(1);
            let work = &mut expected["rows"][0]["work"];
            (work["todo_id"], work["title"], work["priority"]) =
                ("todo_ours".into(), "Ours".into(), "P1".into());
            (expected["row_count"], expected["registered_agent_count"]) = (1.into(), 1.into());
        }
        "36" => list(expected, "needs_decision", json!(["ada", "bo"]), 2),
        "37" => list(expected, "needs_decision", json!(["ada"]), 1),
        "38" => {
            let row = expected["rows"][0].to_string().replace("\"ada\"", "\"ak:ops\"");
            expected["rows"].as_array_mut().unwrap().push(row.parse().unwrap());
            (expected["row_count"], expected["omitted_row_count"]) = (2.into(), 0.into());
            expected["next_cursor"] = Value::Null;
            expected["limitations"]
                .as_array_mut()
                .unwrap()
                .retain(|c| c != "rows_truncated_at_cap");
            list(expected, "without_claim", json!(["ada", "ak:ops"]), 2);
        }
        "39" | "40" => {
            limit(expected, "work_state_unavailable");
            list(expected, "without_claim", json!([]), 0);
        }
        "41" => {
            expected["rows"][0]["work"]["claim_age_state"] = "unknown".into();
            remove(&mut expected["rows"][0]["work"], "last_activity_at");
        }
        "42" => limit(expected, "route_candidates_truncated"),
        "43" => remove(&mut expected["rows"][0]["work"], "title"),
        "44" => expected["rows"][0]["work"]["last_activity_at"] = "2026-03-10T09:00:00Z".into(),
        _ => panic!("case {number} departs from LoopX in a way that this test does not know"),
    }
}

#[test]
fn every_case_gives_its_answer() {
    let cases: Vec<_> =
        fs::read_dir(data("cases")).unwrap().map(|e| read(&e.unwrap().path())).collect();
    assert_eq!(cases.len(), 44);
    for mut case in cases {
        let (name, mut expected) = (case["name"].to_string(), case["expected"].take());
        if case["departs_from_contract"] == true {
            depart(&name[1..3], &mut expected);
        }
        let status = case["status"].to_string();
        let answer = answer(status.as_bytes(), &case["request"], case["now"].as_str().unwrap());
        assert_eq!(answer, expected, "{name}");
    }
}

#[test]
fn a_real_snapshot_gives_the_recorded_packet_however_it_was_saved() {
    let status = fs::read_to_string(data("status-13-agents.json")).unwrap();
    let request = json!({"goal_id": "demo-goal", "caller_agent_id": "api"});
    let expected = read(&data("directory-13-agents.json"));
    for saved in [status.clone(), format!("\u{feff}{}", status.replace('\n', "\r\n"))] {
        assert_eq!(answer(saved.as_bytes(), &request, "2026-12-27T07:22:46Z"), expected);
    }
}

#[test]
fn a_time_whose_offset_has_no_colon_is_the_same_instant() {
    let case = read(&data("cases/05-fresh-claim.json"));
    let status = case["status"].to_string().replace("11:00:00Z", "16:30:00+0530");
    let packet = answer(status.as_bytes(), &case["request"], case["now"].as_str().unwrap());
    let work = &packet["rows"][0]["work"];
    assert_eq!(work["last_activity_at"], "2026-03-10T16:30:00+0530");
    assert_eq!(work["claim_age_state"], "fresh");
}
