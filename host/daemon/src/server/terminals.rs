//! Performs looks, reads and writes away from the engine, so that a terminal that hangs delays no other.

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;

use peerage_host::{Action, Binding, Declaration, Outcome};
use peerage_providers::Provider;

use super::engine::Event;
use super::log::log;

const PANICKED: &str = "peerage failed while it dealt with the terminal; its log says where";

/// What a thread has to report.
pub enum Finished {
    Effect(u64, Outcome),
    /// One server has answered a batch of looks.
    Looks {
        server: String,
        looks: Vec<(u64, Binding, Outcome)>,
    },
}

#[derive(Clone)]
struct Reporter {
    events: Sender<Event>,
    generation: u64,
}

impl Reporter {
    fn report(&self, finished: Finished) {
        let _ = self.events.send(Event::Terminal { generation: self.generation, finished });
    }
}

/// The looks at one server. One batch is under way at a time, and later looks gather into the next.
struct Queue {
    provider: Arc<dyn Provider>,
    looks: Vec<(u64, Binding)>,
    busy: bool,
}

pub struct Terminals {
    providers: HashMap<String, Arc<dyn Provider>>,
    queues: HashMap<String, Queue>,
    reporter: Reporter,
}

/// One outcome for each binding, whatever the provider does.
fn look(provider: &dyn Provider, bindings: &[Binding]) -> Vec<Outcome> {
    let mut outcomes =
        catch_unwind(AssertUnwindSafe(|| provider.look(bindings))).unwrap_or_default();
    outcomes.resize(bindings.len(), Outcome::Failed(PANICKED.into()));
    for (Binding { agent, provider, .. }, outcome) in bindings.iter().zip(&outcomes) {
        if let Outcome::Failed(cause) = outcome {
            log!("{}/{} cannot be seen in {provider}: {cause}", agent.goal, agent.agent);
        }
    }
    outcomes
}

fn unknown_provider() -> Outcome {
    Outcome::Failed("this release of peerage does not have the agent's provider".into())
}

impl Terminals {
    pub fn new(providers: Vec<Arc<dyn Provider>>, events: Sender<Event>) -> Self {
        let named = providers.into_iter().map(|it| (it.declaration().name, it));
        let reporter = Reporter { events, generation: 0 };
        Self { providers: named.collect(), queues: HashMap::new(), reporter }
    }

    /// Disowns all that is under way: a new exchange numbers its effects afresh.
    pub fn reset(&mut self) {
        self.reporter.generation += 1;
        self.queues.clear();
    }

    pub fn generation(&self) -> u64 {
        self.reporter.generation
    }

    pub fn declarations(&self) -> Vec<Declaration> {
        self.providers.values().map(|provider| provider.declaration()).collect()
    }

    pub fn perform(&mut self, effect: u64, action: Action) {
        let binding = match &action {
            Action::Look(binding) => Some(binding),
            Action::Read(order) => Some(&order.binding),
            Action::Paste(order) | Action::Enter(order) => Some(&order.binding),
            _ => None,
        };
        match (binding.and_then(|binding| self.providers.get(&binding.provider)).cloned(), action) {
            (Some(provider), Action::Look(binding)) => {
                let server = format!("{} {}", binding.provider, provider.server(&binding));
                let empty = Queue { provider, looks: Vec::new(), busy: false };
                self.queues.entry(server).or_insert(empty).looks.push((effect, binding));
            }
            (Some(provider), Action::Read(order)) => {
                self.aside(effect, move || provider.read(&order))
            }
            (Some(provider), Action::Paste(order)) => {
                self.aside(effect, move || provider.paste(&order))
            }
            (Some(provider), Action::Enter(order)) => {
                self.aside(effect, move || provider.enter(&order))
            }
            _ => self.aside(effect, unknown_provider),
        }
    }

    /// Performs one effect on a thread of its own.
    pub fn aside(&self, effect: u64, act: impl FnOnce() -> Outcome + Send + 'static) {
        let reporter = self.reporter.clone();
        let spawned = thread::Builder::new().spawn(move || {
            // Bytes may have been written before the panic.
            let outcome = catch_unwind(AssertUnwindSafe(act));
            let outcome = outcome.unwrap_or_else(|_| Outcome::Uncertain(PANICKED.into()));
            reporter.report(Finished::Effect(effect, outcome));
        });
        if let Err(error) = spawned {
            self.reporter.report(Finished::Effect(effect, Outcome::Failed(error.to_string())));
        }
    }

    /// One look, to make on any thread.
    pub fn look_at(&self, binding: Binding) -> impl FnOnce() -> Outcome + Send + use<> {
        let provider = self.providers.get(&binding.provider).cloned();
        move || {
            provider.and_then(|it| look(&*it, &[binding]).pop()).unwrap_or_else(unknown_provider)
        }
    }

    pub fn start_looks(&mut self) {
        let ready = self.queues.iter_mut().filter(|(_, it)| !it.busy && !it.looks.is_empty());
        for (server, queue) in ready {
            let (effects, bindings): (Vec<_>, Vec<_>) = queue.looks.drain(..).unzip();
            let (provider, server, reporter) =
                (Arc::clone(&queue.provider), server.clone(), self.reporter.clone());
            // Looks that find no thread go unanswered, which the component takes as unreachable.
            let spawned = thread::Builder::new().spawn(move || {
                let outcomes = look(&*provider, &bindings);
                let looks = effects.into_iter().zip(bindings).zip(outcomes);
                let looks =
                    looks.map(|((effect, binding), seen)| (effect, binding, seen)).collect();
                reporter.report(Finished::Looks { server, looks });
            });
            queue.busy = spawned.is_ok();
        }
    }

    pub fn finished(&mut self, server: &str) {
        if let Some(queue) = self.queues.remove(server).filter(|queue| !queue.looks.is_empty()) {
            self.queues.insert(server.to_owned(), Queue { busy: false, ..queue });
            self.start_looks();
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use peerage_host::{Address, Process, ReadOrder, WriteOrder};

    use super::*;

    struct Panicking;

    impl Provider for Panicking {
        fn declaration(&self) -> Declaration {
            Declaration { name: "panicking".into(), ..peerage_providers::all()[0].declaration() }
        }

        fn server(&self, _: &Binding) -> String {
            "one".into()
        }

        fn look(&self, _: &[Binding]) -> Vec<Outcome> {
            unreachable!()
        }

        fn read(&self, _: &ReadOrder) -> Outcome {
            unreachable!()
        }

        fn paste(&self, _: &WriteOrder) -> Outcome {
            unreachable!()
        }

        fn enter(&self, _: &WriteOrder) -> Outcome {
            unreachable!()
        }
    }

    #[test]
    fn a_panic_is_an_outcome_and_leaves_the_server_free() {
        let (events, inbox) = mpsc::channel();
        let mut terminals = Terminals::new(vec![Arc::new(Panicking)], events);
        let next = || match inbox.recv_timeout(std::time::Duration::from_secs(60)) {
            Ok(Event::Terminal { finished, .. }) => Some(finished),
            _ => None,
        };
        let binding = Binding {
            agent: Address { goal: "shop".into(), agent: "api".into() },
            kind: None,
            provider: "panicking".into(),
            location: String::new(),
            session_ref: String::new(),
            process: Process { pid: 1, started: 0 },
            keeper: None,
            folder: String::new(),
        };
        for effect in 0..2 {
            terminals.perform(effect, Action::Look(binding.clone()));
            terminals.start_looks();
            let Some(Finished::Looks { server, looks }) = next() else { unreachable!() };
            assert_eq!(looks, [(effect, binding.clone(), Outcome::Failed(PANICKED.into()))]);
            terminals.finished(&server);
        }
        terminals.aside(2, || unreachable!());
        assert!(matches!(next(), Some(Finished::Effect(2, Outcome::Uncertain(_)))));
    }
}
