//! The daemon's terminals: the built-in providers, and beside them the agents' own channels.

use std::collections::HashMap;
use std::sync::mpsc::Sender;
use std::time::Duration;

use peerage_host::{
    Binding, Declaration, Job, JobOrder, JobOutcome, Outcome, ReadOrder, WriteOrder,
};
use peerage_providers::Workers;

use super::bindings::Bindings;
use super::channels::Channels;
use super::engine::Event;
use super::log::log;
use crate::home::Home;

pub struct Terminals {
    pub workers: Workers,
    pub channels: Channels,
    pub bindings: Bindings,
    /// The looks that are under way, by job.
    looks: HashMap<u64, Binding>,
}

impl Terminals {
    pub fn new(home: &Home, events: Sender<Event>) -> Self {
        let wake = move || drop(events.send(Event::JobFinished));
        let workers = Workers::new(crate::keymap::providers(), wake);
        Self {
            workers,
            channels: Channels::new(home),
            bindings: Bindings::read(home),
            looks: HashMap::new(),
        }
    }

    /// Starts a job for a channel, and gives back any other.
    fn start(&mut self, Job { id, order }: Job) -> Option<Job> {
        if let JobOrder::Look(binding) = &order {
            self.bindings.remember(binding);
            self.looks.insert(id, binding.clone());
        }
        match order {
            JobOrder::HandOver(order) => self.workers.spawn(id, self.channels.hand_over(order)),
            order => return Some(Job { id, order }),
        }
        None
    }

    /// Adds what the daemon knows to a provider's look.
    fn complete_look(&mut self, binding: &Binding, outcome: &mut Outcome) {
        let Binding { agent, provider, .. } = binding;
        match outcome {
            Outcome::Seen(view) => view.channel_open = self.channels.is_open(binding),
            Outcome::Failed(cause) => {
                log!("{}/{} cannot be seen in {provider}: {cause}", agent.goal, agent.agent);
            }
            _ => {}
        }
    }
}

impl peerage_host::Terminals for Terminals {
    fn declarations(&self) -> Vec<Declaration> {
        self.workers.declarations()
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        self.workers.look(binding)
    }

    fn read(&mut self, order: &ReadOrder) -> Outcome {
        self.workers.read(order)
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.workers.paste(order)
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.workers.enter(order)
    }

    fn hands_over(&self) -> bool {
        true
    }

    fn start_jobs(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        let for_providers = jobs.into_iter().filter_map(|job| self.start(job)).collect();
        let left = self.workers.start_jobs(for_providers);
        left.iter().for_each(|job| drop(self.looks.remove(&job.id)));
        left
    }

    fn finished_job(&mut self, within: Duration) -> Option<(u64, JobOutcome)> {
        let (job, mut outcome) = self.workers.finished_job(within)?;
        if let (Some(binding), JobOutcome::Action(seen)) = (self.looks.remove(&job), &mut outcome) {
            self.complete_look(&binding, seen);
        }
        Some((job, outcome))
    }
}
