//! The providers as the driver's terminals. They work on other threads, so that a terminal that hangs
//! delays no other.

use std::collections::{HashMap, VecDeque};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread;
use std::time::Duration;

use peerage_host::{
    Binding, Declaration, Job, JobOrder, JobOutcome, Outcome, ReadOrder, Terminals, WriteOrder,
};

use crate::Provider;

const PANICKED: &str = "peerage failed while it dealt with the terminal; its log says where";

/// What a thread has to report.
struct Finished {
    outcomes: Vec<(u64, JobOutcome)>,
    /// The server that is free again, after a batch of looks.
    server: Option<String>,
}

#[derive(Clone)]
struct Reporter {
    sender: Sender<Finished>,
    wake: Arc<dyn Fn() + Send + Sync>,
}

impl Reporter {
    fn report(&self, outcomes: Vec<(u64, JobOutcome)>, server: Option<String>) {
        let _ = self.sender.send(Finished { outcomes, server });
        (self.wake)();
    }
}

/// The looks at one server. One batch is under way at a time, and later looks gather into the next.
struct Queue {
    provider: Arc<dyn Provider>,
    looks: Vec<(u64, Binding)>,
    busy: bool,
}

/// Providers, as the [`Terminals`] of a `Driver`. The default has all the built-in ones.
pub struct Workers {
    providers: HashMap<String, Arc<dyn Provider>>,
    queues: HashMap<String, Queue>,
    reporter: Reporter,
    reports: Receiver<Finished>,
    finished: VecDeque<(u64, JobOutcome)>,
}

/// One outcome for each binding, whatever the provider does.
fn look(provider: &dyn Provider, bindings: &[Binding]) -> Vec<Outcome> {
    let mut outcomes =
        catch_unwind(AssertUnwindSafe(|| provider.look(bindings))).unwrap_or_default();
    outcomes.resize(bindings.len(), Outcome::Failed(PANICKED.into()));
    outcomes
}

impl Default for Workers {
    fn default() -> Self {
        Self::new(crate::all(), || ())
    }
}

impl Workers {
    /// `wake` is called on another thread whenever a job has finished.
    pub fn new(providers: Vec<Arc<dyn Provider>>, wake: impl Fn() + Send + Sync + 'static) -> Self {
        let (sender, reports) = mpsc::channel();
        Self {
            providers: providers.into_iter().map(|it| (it.declaration().name, it)).collect(),
            queues: HashMap::new(),
            reporter: Reporter { sender, wake: Arc::new(wake) },
            reports,
            finished: VecDeque::new(),
        }
    }

    /// Does one job on a thread of its own.
    pub fn spawn<T: Into<JobOutcome>>(&self, job: u64, act: impl FnOnce() -> T + Send + 'static) {
        let reporter = self.reporter.clone();
        let spawned = thread::Builder::new().spawn(move || {
            // Bytes may have been written before the panic.
            let outcome = catch_unwind(AssertUnwindSafe(|| act().into()));
            let outcome = outcome.unwrap_or_else(|_| Outcome::Uncertain(PANICKED.into()).into());
            reporter.report(vec![(job, outcome)], None);
        });
        if let Err(error) = spawned {
            self.reporter.report(vec![(job, Outcome::Failed(error.to_string()).into())], None);
        }
    }

    /// One look, to make on any thread.
    pub fn look_at(&self, binding: Binding) -> impl FnOnce() -> Outcome + Send + use<> {
        let provider = self.providers.get(&binding.provider).cloned();
        move || {
            provider.and_then(|it| look(&*it, &[binding]).pop()).unwrap_or_else(unknown_provider)
        }
    }

    fn with_provider(
        &self,
        binding: &Binding,
        act: impl FnOnce(&dyn Provider) -> Outcome,
    ) -> Outcome {
        self.providers.get(&binding.provider).map_or_else(unknown_provider, |it| act(&**it))
    }

    /// Gives the job back if it is not for one of these providers.
    fn start(&mut self, Job { id, order }: Job) -> Option<Job> {
        let provider = match &order {
            JobOrder::Look(binding)
            | JobOrder::Read(ReadOrder { binding, .. })
            | JobOrder::Paste(WriteOrder { binding, .. })
            | JobOrder::Enter(WriteOrder { binding, .. }) => self.providers.get(&binding.provider),
            _ => None,
        };
        match (provider.cloned(), order) {
            (Some(provider), JobOrder::Look(binding)) => {
                let server = format!("{} {}", binding.provider, provider.server(&binding));
                let empty = Queue { provider, looks: Vec::new(), busy: false };
                self.queues.entry(server).or_insert(empty).looks.push((id, binding));
            }
            (Some(it), JobOrder::Read(order)) => self.spawn(id, move || it.read(&order)),
            (Some(it), JobOrder::Paste(order)) => self.spawn(id, move || it.paste(&order)),
            (Some(it), JobOrder::Enter(order)) => self.spawn(id, move || it.enter(&order)),
            (_, order) => return Some(Job { id, order }),
        }
        None
    }

    fn start_looks(&mut self) {
        let ready = self.queues.iter_mut().filter(|(_, it)| !it.busy && !it.looks.is_empty());
        for (server, queue) in ready {
            let (jobs, bindings): (Vec<_>, Vec<_>) = queue.looks.drain(..).unzip();
            let (provider, freed) = (Arc::clone(&queue.provider), server.clone());
            let (reporter, batch) = (self.reporter.clone(), jobs.clone());
            let spawned = thread::Builder::new().spawn(move || {
                let outcomes = look(&*provider, &bindings).into_iter().map(JobOutcome::from);
                reporter.report(batch.into_iter().zip(outcomes).collect(), Some(freed));
            });
            queue.busy = true;
            if let Err(error) = spawned {
                let failed = |job| (job, Outcome::Failed(error.to_string()).into());
                self.reporter.report(jobs.into_iter().map(failed).collect(), Some(server.clone()));
            }
        }
    }

    fn free(&mut self, server: String) {
        if let Some(queue) = self.queues.remove(&server).filter(|queue| !queue.looks.is_empty()) {
            self.queues.insert(server, Queue { busy: false, ..queue });
            self.start_looks();
        }
    }
}

fn unknown_provider() -> Outcome {
    Outcome::Failed("this release of peerage does not have the agent's provider".into())
}

impl Terminals for Workers {
    fn declarations(&self) -> Vec<Declaration> {
        self.providers.values().map(|provider| provider.declaration()).collect()
    }

    fn look(&mut self, binding: &Binding) -> Outcome {
        self.look_at(binding.clone())()
    }

    fn read(&mut self, order: &ReadOrder) -> Outcome {
        self.with_provider(&order.binding, |provider| provider.read(order))
    }

    fn paste(&mut self, order: &WriteOrder) -> Outcome {
        self.with_provider(&order.binding, |provider| provider.paste(order))
    }

    fn enter(&mut self, order: &WriteOrder) -> Outcome {
        self.with_provider(&order.binding, |provider| provider.enter(order))
    }

    fn start_jobs(&mut self, jobs: Vec<Job>) -> Vec<Job> {
        let left = jobs.into_iter().filter_map(|job| self.start(job)).collect();
        self.start_looks();
        left
    }

    fn finished_job(&mut self, within: Duration) -> Option<(u64, JobOutcome)> {
        if self.finished.is_empty() {
            let Finished { outcomes, server } = self.reports.recv_timeout(within).ok()?;
            self.finished.extend(outcomes);
            server.into_iter().for_each(|server| self.free(server));
        }
        self.finished.pop_front()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Panicking;

    impl Provider for Panicking {
        fn declaration(&self) -> Declaration {
            Declaration { name: "panicking".into(), ..Declaration::default() }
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
        let mut workers = Workers::new(vec![Arc::new(Panicking)], || ());
        let binding = Binding { provider: "panicking".into(), ..Binding::default() };
        let mut outcome_of = |id, order| {
            assert_eq!(workers.start_jobs(vec![Job { id, order }]), []);
            workers.finished_job(Duration::from_secs(60))
        };
        for id in 0..2 {
            let failed = Outcome::Failed(PANICKED.into()).into();
            assert_eq!(outcome_of(id, JobOrder::Look(binding.clone())), Some((id, failed)));
        }
        let (text, stamp) = Default::default();
        let order = WriteOrder { binding, text, stamp, steer: false, within_ms: 0 };
        let uncertain = Outcome::Uncertain(PANICKED.into()).into();
        assert_eq!(outcome_of(2, JobOrder::Enter(order)), Some((2, uncertain)));
    }
}
