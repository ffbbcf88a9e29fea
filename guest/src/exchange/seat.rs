//! A bound agent, and what is known of it.
//!
//! Each binding has a seat of its own. Holding one pins the process (W1): a replacement gets another.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::screen::{Profile, Reading};
use crate::wit::{Address, Binding, Liveness, Process, View};

/// The outcome of one look.
pub struct Sight {
    /// When the look was asked for: what it shows is no older than this.
    pub asked_at: u64,
    /// What it showed, or why the provider could not show anything.
    pub seen: Result<Seen, String>,
}

pub struct Seen {
    pub view: View,
    /// Absent without a profile, or for a screen past the size limit.
    pub read: Option<(Rc<Profile>, Reading)>,
}

impl Sight {
    pub fn reading(&self) -> Option<&Reading> {
        self.seen.as_ref().ok()?.read.as_ref().map(|(_, reading)| reading)
    }

    pub fn has_draft(&self) -> bool {
        self.reading().is_some_and(|reading| reading.draft)
    }
}

/// Word that an agent is busy, which its screen may not show yet.
#[derive(Clone, Copy)]
pub struct Hint {
    pub liveness: Liveness,
    pub basis: &'static str,
    /// A look asked for after this overrules it. It must lapse, as Escape fires no hook.
    pub until: u64,
}

/// Where the looks at one agent stand. One is under way at a time, and callers share it.
#[derive(Clone, Copy, Default)]
pub struct Looks {
    pub asked: u64,
    pub answered: u64,
    pub asked_at: u64,
    pub another_wanted: bool,
}

/// The changes of an agent's state, by sequence number (W2).
#[derive(Clone, Copy, Default)]
pub struct Changes {
    pub current: Option<Liveness>,
    pub at: u64,
    pub sequence: u64,
    working: u64,
    blocked: u64,
    ready: u64,
}

impl Changes {
    /// Not seeing an agent is no change, nor is seeing it again as it was.
    pub fn note(&mut self, liveness: Liveness, now: u64) {
        let (state, entered) = match liveness {
            Liveness::Working => (liveness, &mut self.working),
            Liveness::Blocked => (liveness, &mut self.blocked),
            Liveness::Idle | Liveness::Done => (Liveness::Idle, &mut self.ready),
            Liveness::Unreachable | Liveness::Unknown => return,
        };
        if self.current != Some(state) {
            self.sequence += 1;
            *entered = self.sequence;
            (self.current, self.at) = (Some(state), now);
        }
    }

    /// The sequence number at which a state was last entered.
    pub fn entered(&self, liveness: Liveness) -> u64 {
        match liveness {
            Liveness::Working => self.working,
            Liveness::Blocked => self.blocked,
            Liveness::Idle | Liveness::Done => self.ready,
            Liveness::Unreachable | Liveness::Unknown => 0,
        }
    }
}

pub struct Seat {
    pub binding: Binding,
    /// The process has gone, or left its terminal. The seat stays, so that it cannot pass for the operator.
    pub ended: Cell<bool>,
    pub looks: Cell<Looks>,
    pub sight: RefCell<Option<Rc<Sight>>>,
    /// Something has happened since that sight, so a listing must not reuse it.
    pub outdated: Cell<bool>,
    pub hint: Cell<Option<Hint>>,
    pub changes: Cell<Changes>,
    /// The cause of the last write's failure, until a write succeeds or the queue is empty.
    pub write_failure: RefCell<Option<String>>,
    /// The number of the last message that was written here.
    pub last_written: Cell<Option<u64>>,
}

impl Seat {
    pub fn agent(&self) -> &Address {
        &self.binding.agent
    }

    pub fn last_sight(&self) -> Option<Rc<Sight>> {
        self.sight.borrow().clone()
    }

    pub fn note(&self, liveness: Liveness, now: u64) {
        let mut changes = self.changes.get();
        changes.note(liveness, now);
        self.changes.set(changes);
    }

    fn processes(&self) -> impl Iterator<Item = (u32, u64)> {
        let both = [Some(self.binding.process), self.binding.keeper];
        both.into_iter().flatten().map(|process| (process.pid, process.started))
    }
}

/// The latest seat of each agent that was ever bound.
#[derive(Default)]
pub struct Seats {
    by_agent: RefCell<FxHashMap<Address, Rc<Seat>>>,
    by_process: RefCell<FxHashMap<(u32, u64), Rc<Seat>>>,
}

impl Seats {
    pub fn running(&self, agent: &Address) -> Option<Rc<Seat>> {
        self.by_agent.borrow().get(agent).filter(|seat| !seat.ended.get()).cloned()
    }

    pub fn running_in(&self, goal: &str) -> Vec<Rc<Seat>> {
        let seats = self.by_agent.borrow();
        seats
            .values()
            .filter(|seat| seat.agent().goal == goal && !seat.ended.get())
            .cloned()
            .collect()
    }

    pub fn of_process(&self, process: Process) -> Option<Rc<Seat>> {
        self.by_process.borrow().get(&(process.pid, process.started)).cloned()
    }

    pub fn insert(&self, binding: Binding) {
        self.remove(&binding.agent);
        let seat = Rc::new(Seat {
            binding,
            ended: Cell::default(),
            looks: Cell::default(),
            sight: RefCell::default(),
            outdated: Cell::default(),
            hint: Cell::default(),
            changes: Cell::default(),
            write_failure: RefCell::default(),
            last_written: Cell::default(),
        });
        self.by_process.borrow_mut().extend(seat.processes().map(|key| (key, Rc::clone(&seat))));
        self.by_agent.borrow_mut().insert(seat.agent().clone(), seat);
    }

    pub fn remove(&self, agent: &Address) {
        let Some(seat) = self.by_agent.borrow_mut().remove(agent) else { return };
        seat.ended.set(true);
        for process in seat.processes() {
            self.by_process.borrow_mut().remove(&process);
        }
    }
}
