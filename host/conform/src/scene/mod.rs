//! Plays a vector's steps against a host, as its store, its clock and its terminals. A [`Stage`] has
//! one scene for each node.

mod effects;
mod link;
mod stage;
mod step;

use std::collections::BTreeMap;

use peerage_host::*;
use serde_json::{Value, json};

pub use self::stage::Stage;
use self::step::VectorStep;
use crate::SCRIPTED_PROFILE;
use crate::hosts::{Host, value};
use crate::matching::{compare, merged, unfolded};
use crate::terminal::Terminal;

/// 2026-03-10T12:00:00Z.
const START_MS: i64 = 1_773_144_000_000;

struct Scene<'a> {
    host: &'a mut dyn Host,
    now: Instant,
    seed: u64,
    /// The actions of 2.0.0 that the host performs. With none, the script keeps to 1.0.0.
    added_actions: Option<Vec<String>>,
    wake_at_ms: Option<u64>,
    store: MemoryStore,
    store_fails: bool,
    commits: u64,
    registries: BTreeMap<String, Value>,
    declaration: Value,
    terminals: BTreeMap<String, Terminal>,
    /// Outcomes that are still on their way: when they arrive, and for which effect.
    delayed: BTreeMap<(u64, u64), Report>,
    tickets: u64,
    named: BTreeMap<String, u64>,
    /// The function that gives the typed result of a call that is not answered yet.
    result_functions: BTreeMap<u64, &'static str>,
    replies: BTreeMap<u64, Value>,
    writes: Vec<String>,
    pasted: Option<Value>,
    handed: Option<Value>,
    /// The ticket of the call that waits for its frames.
    taking: Option<u64>,
}

/// The function that takes an outcome, and the outcome.
type Report = (&'static str, Value);

/// The full name of a function of 2.0.0.
fn addition(function: &str) -> Option<&'static str> {
    let is_it = |name: &&str| name.split_once('.').is_some_and(|(_, name)| name == function);
    Peerage::ADDITIONS.iter().copied().find(is_it)
}

fn address(name: &str) -> Address {
    let (goal, agent) = name.split_once('/').unwrap_or(("shop", name));
    Address::new(goal, agent)
}

impl<'a> Scene<'a> {
    fn new(
        host: &'a mut dyn Host,
        seed: u64,
        added_actions: Option<Vec<String>>,
    ) -> Result<Self, String> {
        let registries = [
            ("shop", json!({"version": 1, "goal": "shop", "agents": ["api", "docs", "tests"]})),
            ("bank", json!({"version": 1, "goal": "bank", "agents": ["audit", "ledger"]})),
        ];
        let declaration = json!({
            "name": "vector", "caller_proof": "", "identifiers": "", "states": "",
            "sources": ["visible", "recent"], "max_lines": 500, "writes": true, "delivery_errors": [],
            "survives": "", "pinned_waits": true, "sequence": "", "rollup": null, "details": [],
        });
        let mut scene = Self {
            host,
            now: Instant { monotonic_ms: 0, wall_ms: START_MS },
            seed,
            added_actions,
            wake_at_ms: None,
            store: MemoryStore::default(),
            store_fails: false,
            commits: 0,
            registries: registries.map(|(source, registry)| (source.to_owned(), registry)).into(),
            declaration,
            terminals: BTreeMap::new(),
            delayed: BTreeMap::new(),
            tickets: 0,
            named: BTreeMap::new(),
            result_functions: BTreeMap::new(),
            replies: BTreeMap::new(),
            writes: Vec::new(),
            pasted: None,
            handed: None,
            taking: None,
        };
        scene.start().map(|()| scene)
    }

    /// A new instance on the same store and terminals.
    fn start(&mut self) -> Result<(), String> {
        self.delayed.clear();
        self.taking = None;
        value::<()>(self.host, "reset", json!([]))?;
        value::<String>(self.host, "profiles.add", json!([SCRIPTED_PROFILE]))?;
        for source in self.registries.clone().keys() {
            self.load(source)?;
        }
        let mut options = Options { seed: self.seed, ..Options::for_all_actions() };
        options.actions.extend(self.added_actions.iter().flatten().cloned());
        value::<()>(self.host, "exchange.open", json!([options]))?;
        value::<()>(self.host, "exchange.declare", json!([self.declaration]))?;
        self.event("tick", json!([self.now]))
    }

    fn load(&mut self, source: &str) -> Result<Value, String> {
        let registry = &self.registries[source];
        let text = registry.as_str().map_or_else(|| registry.to_string(), str::to_owned);
        self.host.ask("registry.load", json!([source, text, null, self.now.wall_ms]))
    }

    fn check_allowed(&self, method: &str) -> Result<(), String> {
        match self.added_actions.is_none() && Peerage::ADDITIONS.contains(&method) {
            true => Err(format!(r#"{method} is not in 1.0.0; give the vector "needs": "2.0.0""#)),
            false => Ok(()),
        }
    }

    /// Makes a step's changes and its call. Returns the answer, or else the ticket of one that is to come.
    fn begin(&mut self, step: &VectorStep) -> Result<(Option<Value>, Option<u64>), String> {
        self.commits = 0;
        let mut answer = self.arrange(step)?;
        let ticket = self.act(step)?;
        if let Some(name) = &step.cancel {
            let ticket = *self.named.get(name).ok_or(format!("no call has the name {name}"))?;
            self.event("cancel", json!([self.now, ticket]))?;
        }
        if let Some([Value::String(method), args @ ..]) = step.direct.as_deref() {
            self.check_allowed(method)?;
            answer = Some(unfolded(self.host.ask(method, json!(args))?));
        }
        Ok((answer, ticket))
    }

    fn answer_to(&self, name: &str) -> Option<&Value> {
        self.replies.get(self.named.get(name)?)
    }

    /// Checks what a step has left in the store, and what it asks of the host.
    fn check_costs(&mut self, step: &VectorStep) -> Result<(), String> {
        for (prefix, count) in &step.stored {
            let (start, end) = (prefix.clone(), format!("{prefix}\x7f"));
            let found = self.store.scan(&Range { start, end, limit: u32::MAX, reverse: false })?;
            compare(&json!(count), Some(&json!(found.len())), prefix)?;
        }
        match (step.most_commits, self.wake_at_ms) {
            (Some(most), _) if self.commits > most => {
                Err(format!("there were {} commits, and not at most {most}", self.commits))
            }
            (_, Some(at)) if step.sleeps => Err(format!("it asks to be woken at {at} ms")),
            _ => Ok(()),
        }
    }

    /// Changes the world. Returns the answer to loading a registry.
    fn arrange(&mut self, step: &VectorStep) -> Result<Option<Value>, String> {
        let mut loaded = None;
        if let Some(registry) = &step.registry {
            let source = step.source.as_deref().unwrap_or("shop");
            self.registries.insert(source.to_owned(), registry.clone());
            loaded =
                Some(self.load(source)?).filter(|_| step.send.is_none() && step.call.is_none());
        }
        if let Some(changes) = &step.declare {
            self.declaration = merged(self.declaration.take(), changes.clone());
            value::<()>(self.host, "exchange.declare", json!([self.declaration]))?;
        }
        if let Some(limits) = &step.limits {
            let limits: Vec<_> =
                limits.iter().map(|(name, it)| json!({"name": name, "value": it})).collect();
            value::<()>(self.host, "exchange.set-limits", json!([limits]))?;
        }
        for name in &step.run {
            let pid = 1 + self.terminals.values().map(|terminal| terminal.pid).max().unwrap_or(100);
            let terminal =
                self.terminals.entry(name.clone()).insert_entry(Terminal::default()).into_mut();
            terminal.pid = pid;
            terminal.change(step.terminals.get(name).cloned().unwrap_or_default())?;
            let binding = json!({
                "agent": address(name), "kind": "scripted", "provider": "vector", "location": name,
                "session_ref": format!("pane-{name}"), "process": terminal.process(), "keeper": null, "folder": "",
            });
            self.call(&Caller::operator(), "bind", &[binding])?;
        }
        for (name, changes) in step.terminals.iter().filter(|(name, _)| !step.run.contains(name)) {
            self.terminals.entry(name.clone()).or_default().change(changes.clone())?;
        }
        for (name, status) in &step.exit {
            let terminal = self.terminals.entry(name.clone()).or_default();
            terminal.change(json!({"look": "gone"}))?;
            let process = terminal.process();
            self.event("exited", json!([self.now, process, status]))?;
        }
        self.store_fails = step.store_fails.unwrap_or(self.store_fails);
        let damaged = |key: &String| Change { key: key.clone(), value: Some("1 {".into()) };
        self.store.commit(&step.damage.iter().map(damaged).collect::<Vec<_>>())?;
        self.now.wall_ms = self.now.wall_ms.saturating_add(step.wall_jump);
        if step.restart {
            self.start()?;
        }
        Ok(loaded)
    }

    /// Makes the step's call, if it has one, and returns its ticket.
    fn act(&mut self, step: &VectorStep) -> Result<Option<u64>, String> {
        let letter = |body| json!({"body": body, "key": step.key, "again": step.again});
        let (method, args) = match (&step.send, &step.reply, step.call.as_deref()) {
            (Some((target, body)), ..) => {
                ("send", vec![json!(target), letter(body), json!(step.mode.unwrap_or(Mode::Auto))])
            }
            (_, Some((id, body)), _) => ("reply-to", vec![json!(id), letter(body)]),
            (.., Some([Value::String(method), args @ ..])) => (method.as_str(), args.to_vec()),
            _ => return Ok(None),
        };
        let identity = match step.caller.as_deref() {
            None => Identity::Operator,
            Some("unproven") => Identity::Unproven("it cannot be traced".into()),
            Some(name) => Identity::Agent(address(name)),
        };
        let (acting_as, goal) = (step.acting_as.clone(), step.goal.clone());
        self.call(
            &Caller { identity, acting_as, goal, default_goal: Some("shop".into()) },
            method,
            &args,
        )?;
        self.named.extend(step.name.clone().map(|name| (name, self.tickets)));
        Ok(Some(self.tickets))
    }

    fn call(&mut self, caller: &Caller, method: &str, args: &[Value]) -> Result<(), String> {
        self.tickets += 1;
        let call = json!({"ticket": self.tickets, "now": self.now, "caller": caller});
        let result_function = addition(&format!("{method}-result"));
        self.result_functions.extend(result_function.map(|it| (self.tickets, it)));
        self.event(method, json!([&[call], args].concat()))
    }
}
