//! The invariants. The audit sees what the host sees, and what each agent really did.

/// Fails the schedule, or with `PEERAGE_SURVEY` set counts the breach and goes on.
macro_rules! invariant {
    ($audit:expr, $name:literal, $holds:expr) => {
        if !$holds {
            $audit.broken($name)
        }
    };
}

mod answers;
mod history;
mod requests;
mod states;
mod writes;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

pub(crate) use invariant;
use peerage_guest::wit::{Address, Receipt};

pub use self::states::Stored;
pub use self::writes::Stroke;
use crate::pane::{Deed, Pane, id_in};

pub type Tally = BTreeMap<String, u64>;

/// What really became of one message.
#[derive(Default)]
pub struct Truth {
    /// When it was stored, by the true time.
    pub accepted_at: u64,
    /// It reached a terminal or a channel.
    pub typed: bool,
    /// Our Enter reached the terminal after it.
    pub entered: bool,
    /// The agent took it as a prompt.
    pub taken: bool,
    /// The bytes of its body that the agent has been handed, from the start.
    pub handed_over: usize,
    /// Its target has answered it.
    pub answered: bool,
    /// Something happened that the guest could not see through.
    pub doubtful: bool,
    /// For how long its agent has hung where the provider cannot tell.
    pub unseen_hang_ms: u64,
    /// A person or a dialog removed it from a terminal whose provider sees no keys.
    pub lost_unseen: bool,
    /// Something but the guest has had a hand in it, so the guest need not finish its delivery.
    pub disturbed: bool,
    /// The turns that took it.
    pub turns: Vec<String>,
    /// The agent's policy has refused it.
    pub refused: bool,
    pub was_collected: bool,
}

#[derive(Default)]
pub struct Audit {
    seed: u64,
    survey: bool,
    breaches: RefCell<BTreeSet<&'static str>>,
    pub truths: BTreeMap<String, Truth>,
    /// Each message as it was last stored.
    pub stored: BTreeMap<String, Stored>,
    /// Each look's time, and what it really showed.
    looks: Vec<(u64, Pane)>,
    /// Every acknowledged message, in the order of acceptance.
    pub accepted: Vec<Receipt>,
    keys: BTreeMap<(Address, String), String>,
    /// For each body, how many sends of it were not refused.
    unrefused: BTreeMap<String, u32>,
    /// The messages that reached each terminal, in order, as agent and id.
    pub typed: Vec<(String, String)>,
    writing: BTreeSet<String>,
    pub paused: bool,
    pub unregistered: Option<&'static str>,
    pub wall_jumped: bool,
    /// A crash has lost a report that had no id, so two turns may be taken for one.
    pub reports_lost: bool,
    final_texts: usize,
    pub ended_processes: BTreeSet<(u32, u64)>,
}

impl Audit {
    pub fn new(seed: u64) -> Self {
        Self { seed, survey: std::env::var_os("PEERAGE_SURVEY").is_some(), ..Self::default() }
    }

    pub fn broken(&self, name: &'static str) {
        assert!(self.survey, "invariant broken: {name} (seed {})", self.seed);
        if self.breaches.borrow_mut().insert(name) {
            println!("seed {}: {name}", self.seed);
        }
    }

    pub fn truth(&mut self, id: &str) -> &mut Truth {
        self.truths.entry(id.to_owned()).or_default()
    }

    pub fn done(&mut self, pane: &Pane, deed: &Deed) {
        match deed {
            Deed::Took(texts) => {
                for text in texts {
                    let truth = self.truth(id_in(text));
                    (truth.taken, truth.doubtful) = (true, true);
                    truth.turns.extend(pane.reporter.turn());
                }
            }
            Deed::Lost(text) => {
                let truth = self.truth(id_in(text));
                (truth.doubtful, truth.lost_unseen) = (true, pane.blind);
            }
        }
    }

    /// Changes what is true of each message whose delivery to an agent has begun.
    pub fn note_for(&mut self, agent: &str, change: impl Fn(&mut Truth)) {
        for (id, _) in self.stored.iter().filter(|(_, it)| it.target == agent && it.is_begun()) {
            change(self.truths.get_mut(id).unwrap());
        }
    }

    pub fn crashed(&mut self) {
        self.writing.clear();
        for (id, _) in self.stored.iter().filter(|(_, it)| it.writing) {
            self.truths.get_mut(id).unwrap().doubtful = true;
        }
    }

    pub fn count_into(&self, tally: &mut Tally) {
        let states = self.stored.values().map(|it| it.state.clone());
        let breaches = self.breaches.take().into_iter().map(|name| format!("broken: {name}"));
        let endings = self.stored.values().filter_map(|it| it.ending().map(str::to_owned));
        let texts = std::iter::repeat_n("final texts".to_owned(), self.final_texts);
        states
            .chain(breaches)
            .chain(endings)
            .chain(texts)
            .for_each(|what| *tally.entry(what).or_default() += 1);
    }
}
