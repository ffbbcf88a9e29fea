//! A second record of who is running, beside the sockets. If the store is moved aside or restored
//! from a backup, its agents are bound again from this.

use std::collections::HashMap;
use std::path::PathBuf;

use peerage_host::{Address, Binding, Lineage, NameChange, Process};
use peerage_providers::process;
use serde::{Deserialize, Serialize};

use super::log::log;
use crate::home::Home;
use crate::{files, wire};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
struct Stored<B> {
    version: u32,
    bindings: Vec<B>,
}

pub struct Bindings {
    folder: PathBuf,
    known: HashMap<Address, Binding>,
}

fn is_alive(it: Process) -> bool {
    process::identify(it.pid) == Some(it)
}

fn processes(binding: &Binding) -> impl Iterator<Item = Process> {
    [Some(binding.process), binding.keeper].into_iter().flatten()
}

pub fn rename(address: &mut Address, NameChange { goal, agent, to }: &NameChange) {
    match agent {
        _ if address.goal != *goal => {}
        None => address.goal.clone_from(to),
        Some(agent) if *agent == address.agent => address.agent.clone_from(to),
        Some(_) => {}
    }
}

/// Whether this process runs under a bound agent, as far as that is known with no daemon.
pub fn runs_under_an_agent(home: &Home) -> bool {
    Bindings::read(home).covers(&process::lineage(std::process::id()))
}

impl Bindings {
    pub fn read(home: &Home) -> Self {
        let mut bindings = Self { folder: home.sockets(), known: HashMap::new() };
        let bytes = files::read_regular(&bindings.path(), MAX_FILE_BYTES).unwrap_or_default();
        let stored = serde_json::from_slice::<Stored<Binding>>(&bytes).ok();
        let stored =
            stored.filter(|it| it.version == VERSION).into_iter().flat_map(|it| it.bindings);
        bindings.known = stored.map(|binding| (binding.agent.clone(), binding)).collect();
        bindings
    }

    fn path(&self) -> PathBuf {
        self.folder.join("agents.json")
    }

    pub fn has(&self, agent: &Address) -> bool {
        self.known.contains_key(agent)
    }

    pub fn of(&self, agent: &Address) -> Option<&Binding> {
        self.known.get(agent)
    }

    /// Whether `caller` is the `run` that started this process.
    pub fn is_keeper(&self, caller: &Lineage, of: Process) -> bool {
        let caller = caller.ancestors.first().map(|it| it.process);
        self.known.values().any(|it| it.process == of && it.keeper.is_some() && it.keeper == caller)
    }

    pub fn running(&self) -> Vec<Binding> {
        self.known.values().filter(|binding| is_alive(binding.process)).cloned().collect()
    }

    /// Whether this caller runs under one of them.
    pub fn covers(&self, lineage: &Lineage) -> bool {
        let mut all = self.known.values().flat_map(processes);
        all.any(|it| lineage.ancestors.iter().any(|ancestor| ancestor.process == it))
    }

    pub fn remember(&mut self, binding: &Binding) {
        if self.known.get(&binding.agent) != Some(binding) && is_alive(binding.process) {
            self.known.retain(|_, known| processes(known).any(is_alive));
            self.known.insert(binding.agent.clone(), binding.clone());
            self.save();
        }
    }

    pub fn rename(&mut self, change: &NameChange) {
        let renamed = std::mem::take(&mut self.known).into_values().map(|mut binding| {
            rename(&mut binding.agent, change);
            binding
        });
        // A process that has ended may have had the new name.
        let alive = renamed.filter(|binding| processes(binding).any(is_alive));
        self.known = alive.map(|binding| (binding.agent.clone(), binding)).collect();
        self.save();
    }

    pub fn save_if_missing(&self) {
        if !self.known.is_empty() && files::is_absent(&self.path()) {
            self.save();
        }
    }

    /// Not synced, since no process outlives a loss of power.
    fn save(&self) {
        let stored = Stored { version: VERSION, bindings: self.known.values().collect() };
        if let Err(error) = files::replace_unsynced(&self.path(), &wire::line(&stored)) {
            log!("{}", files::unwritable(&self.path(), &error).reason);
        }
    }
}
