//! Edits to registries of random layouts: each changes what it names, and can be undone to the byte.
#![cfg(test)]

use fastrand::Rng;
use peerage_guest::registry::edits;
use peerage_guest::wit::{Address, RegistryFile, Role};
use serde_json::{Value, json};

fn gap(random: &mut Rng) -> &'static str {
    random.choice(["", " ", "\n", "\r\n\t", "\n\n    "]).unwrap()
}

fn ragged(random: &mut Rng, value: &Value) -> String {
    let (open, parts, close): (_, Vec<_>, _) = match value {
        Value::Array(entries) => ('[', entries.iter().map(|it| ragged(random, it)).collect(), ']'),
        Value::Object(members) => {
            let member =
                |(key, it)| format!("{}{}:{}", json!(key), gap(random), ragged(random, it));
            ('{', members.iter().map(member).collect(), '}')
        }
        _ => return [gap(random), &value.to_string(), gap(random)].concat(),
    };
    format!("{}{open}{}{}{close}", gap(random), parts.join(","), gap(random))
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

#[test]
fn an_agent_that_is_added_described_granted_and_removed_leaves_no_trace() {
    let new = Address { goal: "shop".into(), agent: "new".into() };
    for seed in 0..300 {
        let random = &mut Rng::with_seed(seed);
        let agents = [json!("Api"), json!({"ID": "docs", "_note": ["],", "é"]}), json!("tests")];
        let mut value = json!({
            "_note": {"agents": []}, "version": 1, "goal": "shop",
            "AGENTS": agents[..random.usize(1..=3)], "stewards": ["bank/audit"],
        });
        let before = ragged(random, &value);

        let text = edits::describe_agent(&before, "New", "a \"b\"").unwrap().text;
        let text = edits::add_grant(&text, &new, Role::Steward).unwrap().text;
        value["AGENTS"].as_array_mut().unwrap().push(json!({"id": "new", "about": "a \"b\""}));
        value["stewards"] = json!(["bank/audit", "shop/new"]);
        assert_eq!(parsed(&text), value, "seed {seed}");

        let remove = |text, agent| {
            let file = RegistryFile { source: String::new(), text, fault: None };
            edits::remove_agent(vec![file], agent).unwrap().remove(0).text
        };
        assert_eq!(remove(text.clone(), &new), before, "seed {seed}");
        value["AGENTS"].as_array_mut().unwrap().remove(0);
        let first = Address { agent: "api".into(), ..new.clone() };
        assert_eq!(parsed(&remove(text, &first)), value, "seed {seed}");
    }
}
