//! Performs looks, reads and writes away from the engine, so that a terminal that hangs delays no other.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::mpsc::Sender;
use std::thread;

use peerage_host::{Action, Binding, Declaration, Outcome};
use peerage_providers::Provider;

use super::engine::Event;

/// The looks at one server. One batch is under way at a time, and later looks gather into the next.
struct Queue {
    provider: Arc<dyn Provider>,
    looks: Vec<(u64, Binding)>,
    busy: bool,
}

pub struct Terminals {
    providers: HashMap<String, Arc<dyn Provider>>,
    queues: HashMap<String, Queue>,
    events: Sender<Event>,
}

fn unknown_provider() -> Outcome {
    Outcome::Failed("this release of peerage does not have the agent's provider".into())
}

impl Terminals {
    pub fn new(events: Sender<Event>) -> Self {
        let named = peerage_providers::all().into_iter().map(|it| (it.declaration().name, it));
        Self { providers: named.collect(), queues: HashMap::new(), events }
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
        let events = self.events.clone();
        let spawned = thread::Builder::new()
            .spawn(move || drop(events.send(Event::Performed(effect, act()))));
        if let Err(error) = spawned {
            let _ = self.events.send(Event::Performed(effect, Outcome::Failed(error.to_string())));
        }
    }

    /// One look, to make on any thread.
    pub fn look_at(&self, binding: Binding) -> impl FnOnce() -> Outcome + Send + use<> {
        let provider = self.providers.get(&binding.provider).cloned();
        move || provider.and_then(|it| it.look(&[binding]).pop()).unwrap_or_else(unknown_provider)
    }

    pub fn start_looks(&mut self) {
        let ready = self.queues.iter_mut().filter(|(_, it)| !it.busy && !it.looks.is_empty());
        for (server, queue) in ready {
            let (effects, bindings): (Vec<_>, Vec<_>) = queue.looks.drain(..).unzip();
            let (provider, server, events) =
                (Arc::clone(&queue.provider), server.clone(), self.events.clone());
            // Looks that find no thread go unanswered, which the component takes as unreachable.
            let spawned = thread::Builder::new().spawn(move || {
                let outcomes = provider.look(&bindings);
                let looks = effects.into_iter().zip(bindings).zip(outcomes);
                let looks =
                    looks.map(|((effect, binding), seen)| (effect, binding, seen)).collect();
                let _ = events.send(Event::Looked { server, looks });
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
