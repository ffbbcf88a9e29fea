//! Terminals whose methods run on other threads, so that one that hangs delays no other.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use super::effects::{guarded, on_terminals};
use crate::values::*;
use crate::{Job, JobOrder, JobOutcome, Terminals};

/// Past this many for one agent, its terminal hangs, and more threads would only pile up.
const MAX_JOBS_OF_AN_AGENT: usize = 8;

/// Gives each job a thread and a clone of these terminals. One that hangs then makes only its own
/// agent unreachable.
pub struct Threaded<T> {
    /// What is cloned. Keep its state in an `Arc`, and hold no lock while waiting for a terminal.
    pub terminals: T,
    running: HashMap<u64, Process>,
    sender: Sender<(u64, JobOutcome)>,
    finished: Receiver<(u64, JobOutcome)>,
}

impl<T: Terminals + Clone + Send + 'static> Threaded<T> {
    /// Pass it to the driver in place of these terminals.
    pub fn new(terminals: T) -> Self {
        let (sender, finished) = mpsc::channel();
        Self { terminals, running: HashMap::new(), sender, finished }
    }

    /// With an error, nothing was done.
    fn start(&mut self, Job { id, order }: Job) -> Result<(), String> {
        let agent = match &order {
            JobOrder::Look(binding) => binding.process,
            JobOrder::Read(order) => order.binding.process,
            JobOrder::Paste(it) | JobOrder::Enter(it) | JobOrder::Submit(it) => it.binding.process,
            JobOrder::HandOver(order) => order.binding.process,
        };
        if self.running.values().filter(|it| **it == agent).count() >= MAX_JOBS_OF_AN_AGENT {
            return Err("its terminal has not answered earlier calls".into());
        }
        let (mut terminals, sender) = (self.terminals.clone(), self.sender.clone());
        let began = std::time::Instant::now();
        let act = move || {
            let waited_ms = began.elapsed().as_millis() as u64;
            sender.send((id, guarded(|| on_terminals(&mut terminals, &order, waited_ms)))).is_ok()
        };
        thread::Builder::new().spawn(act).map_err(|error| error.to_string())?;
        self.running.insert(id, agent);
        Ok(())
    }
}

impl<T: Terminals + Clone + Send + 'static> Terminals for Threaded<T> {
    fn declarations(&self) -> Vec<Declaration> {
        self.terminals.declarations()
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        self.terminals.look(binding)
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.terminals.paste(order)
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.terminals.enter(order)
    }

    fn hands_over(&self) -> bool {
        self.terminals.hands_over()
    }

    fn start_jobs(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        for job in jobs {
            let id = job.id;
            if let Err(cause) = self.start(job) {
                let _ = self.sender.send((id, Outcome::Failed(cause).into()));
            }
        }
        Vec::new()
    }

    fn finished_job(&mut self, within: Duration) -> Option<(u64, JobOutcome)> {
        let (id, outcome) = self.finished.recv_timeout(within).ok()?;
        self.running.remove(&id);
        Some((id, outcome))
    }
}
