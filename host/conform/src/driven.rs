//! The Rust library's `Driver` as a host of the line protocol. The runner is its store, its terminals
//! and its clock.

use std::cell::RefCell;
use std::collections::HashMap;
use std::error::Error;
use std::io;
use std::rc::Rc;
use std::sync::{Arc, Mutex, PoisonError};

use peerage_host::*;
use serde::Deserialize;
use serde_json::{Value, json};

use super::reference::Line;

type Result<T, E = Box<dyn Error>> = std::result::Result<T, E>;

/// It keeps no lock on the input, which the store reads too.
fn next_line() -> Option<String> {
    io::stdin().lines().next()?.ok()
}

/// A store blocks, so it asks the runner in the middle of another request's answer.
struct RunnersStore {
    handovers: Handovers,
    /// The outcomes of earlier jobs that came meanwhile.
    early: Vec<Line>,
}

/// The orders of hand-overs, by job.
#[derive(Clone, Default)]
struct Handovers(Rc<RefCell<HashMap<u64, Handover>>>);

impl Handovers {
    fn answer(&self, line: &Line) -> Value {
        let job = line.args.first().and_then(Value::as_u64);
        json!({"ok": job.and_then(|job| self.0.borrow_mut().remove(&job))})
    }
}

impl RunnersStore {
    fn ask(&mut self, action: Action) -> Result<Vec<Entry>, String> {
        let step = |effects| json!({"ok": Step { effects, answers: Vec::new(), wake_at_ms: None }});
        println!("{}", step(vec![Effect { id: 0, action }]));
        while let Some(line) = next_line().and_then(|line| Line::read(&line).ok()) {
            if line.name() == "hand-over-order" {
                println!("{}", self.handovers.answer(&line));
            } else if let [_, id, outcome] = &line.args[..]
                && id == 0
            {
                return match Outcome::deserialize(outcome) {
                    Ok(Outcome::Done) => Ok(Vec::new()),
                    Ok(Outcome::Entries(entries)) => Ok(entries),
                    Ok(Outcome::Failed(cause)) => Err(cause),
                    _ => Err("that is no outcome of the store's".into()),
                };
            } else {
                self.early.push(line);
                println!("{}", step(Vec::new()));
            }
        }
        Err("the runner gave no outcome".into())
    }
}

impl Store for RunnersStore {
    fn commit(&mut self, changes: &[Change]) -> Result<(), String> {
        self.ask(Action::Commit(changes.to_vec())).map(drop)
    }

    fn fetch(&mut self, keys: &[String]) -> Result<Vec<Entry>, String> {
        self.ask(Action::Fetch(keys.to_vec()))
    }

    fn scan(&mut self, range: &Range) -> Result<Vec<Entry>, String> {
        self.ask(Action::Scan(range.clone()))
    }
}

/// Leaves every job to the runner.
#[derive(Default)]
struct RunnersTerminals {
    hands_over: bool,
    effects: Vec<Effect>,
    handovers: Handovers,
}

impl Terminals for RunnersTerminals {
    fn declarations(&self) -> Vec<Declaration> {
        Vec::new()
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        NoTerminals.look(binding)
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        NoTerminals.paste(order)
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        NoTerminals.enter(order)
    }

    fn hands_over(&self) -> bool {
        self.hands_over
    }

    fn start_jobs(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        let mut unknown = Vec::new();
        for Job { id, order } in jobs {
            let action = match order {
                JobOrder::Look(binding) => Action::Look(binding),
                JobOrder::Read(order) => Action::Read(order),
                JobOrder::Paste(order) => Action::Paste(order),
                JobOrder::Enter(order) => Action::Enter(order),
                JobOrder::Submit(order) => Action::Submit(order),
                JobOrder::HandOver(order) => {
                    self.handovers.0.borrow_mut().insert(id, order);
                    Action::Extension(Extension {
                        name: "hand-over".into(),
                        binding: None,
                        details: Vec::new(),
                    })
                }
                order => {
                    unknown.push(Job { id, order });
                    continue;
                }
            };
            self.effects.push(Effect { id, action });
        }
        unknown
    }
}

pub struct Driven {
    component: Component,
    driver: Driver<RunnersStore, RunnersTerminals>,
    now: Arc<Mutex<Instant>>,
    /// The runner's tickets, by the driver's.
    tickets: HashMap<u64, u64>,
    outputs: HashMap<u64, Output>,
}

impl Driven {
    pub fn new(component: Component) -> Result<Self, peerage_host::Error> {
        let now = Arc::new(Mutex::new(Instant { monotonic_ms: 0, wall_ms: 0 }));
        let terminals = RunnersTerminals::default();
        let store = RunnersStore { handovers: terminals.handovers.clone(), early: Vec::new() };
        let mut driver = Driver::new(Peerage::new(&component)?, store, terminals);
        let clock = Arc::clone(&now);
        driver.set_clock(move || *clock.lock().unwrap_or_else(PoisonError::into_inner));
        Ok(Self { component, driver, now, tickets: HashMap::new(), outputs: HashMap::new() })
    }

    pub fn serve(mut self) {
        while let Some(line) = next_line() {
            println!(
                "{}",
                self.answer(&line).unwrap_or_else(|why| json!({"error": why.to_string()}))
            );
        }
    }

    fn answer(&mut self, line: &str) -> Result<Value> {
        let line = Line::read(line)?;
        let first = line.args.first().unwrap_or(&Value::Null);
        let id = first.as_u64().unwrap_or_default();
        if let Ok(now) = Instant::deserialize(first.get("now").unwrap_or(first)) {
            *self.now.lock().unwrap_or_else(PoisonError::into_inner) = now;
            self.take_event(&line)?;
            return Ok(json!({"ok": self.step(now)?}));
        }
        Ok(match line.name() {
            "open" => {
                self.driver.terminals().hands_over =
                    Options::deserialize(first)?.actions.contains(&"hand-over".into());
                self.driver.open_exchange()?;
                json!({"ok": null})
            }
            "hand-over-order" => self.driver.terminals().handovers.answer(&line),
            name if name.ends_with("-result") => {
                let output = json!(self.outputs.remove(&id));
                json!({"ok": output.as_object().and_then(|case| case.values().next())})
            }
            _ => line.perform(self.driver.peerage(), &self.component)?,
        })
    }

    fn take_event(&mut self, line: &Line) -> Result<()> {
        let argument = |place: usize| line.args.get(place).unwrap_or(&Value::Null);
        let id = argument(1).as_u64().unwrap_or_default();
        match (line.call()?, line.name()) {
            (Some((call, request)), _) => {
                self.tickets.insert(self.driver.queue_call(call.caller, &request)?, call.ticket);
            }
            (_, "complete") => {
                self.driver.finish_job(id, Outcome::deserialize(argument(2))?.into())?
            }
            (_, "hand-over-done") => {
                self.driver.finish_job(id, HandoverOutcome::deserialize(argument(2))?.into())?
            }
            (_, "cancel") => {
                let (&ticket, _) =
                    self.tickets.iter().find(|(_, its)| **its == id).ok_or("no such call")?;
                self.driver.queue_event(|peerage, now| peerage.cancel(now, ticket))?;
            }
            _ => {
                let step = Step::deserialize(
                    &line.perform(self.driver.peerage(), &self.component)?["ok"],
                )?;
                self.driver.queue_event(|_, _| Ok(step))?;
            }
        }
        Ok(())
    }

    fn step(&mut self, now: Instant) -> Result<Step> {
        while self.driver.perform_next()? {
            for line in std::mem::take(&mut self.driver.store().early) {
                self.take_event(&line)?;
            }
        }
        let mut answers = Vec::new();
        while let Some((own, reply, output)) = self.driver.take_answer() {
            let ticket = self.tickets.remove(&own).ok_or("a call was answered twice")?;
            self.outputs.extend(output.map(|output| (ticket, output)));
            answers.push(Answer { ticket, reply });
        }
        let wake_at_ms =
            self.driver.tick_in().map(|it| now.monotonic_ms.saturating_add(it.as_millis() as u64));
        Ok(Step {
            effects: std::mem::take(&mut self.driver.terminals().effects),
            answers,
            wake_at_ms,
        })
    }
}
