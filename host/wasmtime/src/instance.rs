//! One running instance of the component, with its interface as Rust methods.

use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wasmtime::component::ResourceAny;

use crate::guest::Guest;
use crate::values::*;
use crate::{Component, Error};

/// What an instance may use. Past either bound, the call ends with [`Error::Trap`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Budget {
    /// The most memory that the instance may have. The default is 1 GiB.
    pub memory_bytes: usize,
    /// The longest that one call may take. The default is 30 seconds.
    pub call_time: Duration,
}

impl Default for Budget {
    fn default() -> Self {
        Self { memory_bytes: 1 << 30, call_time: Duration::from_secs(30) }
    }
}

/// An instance with one registry, one set of profiles and, after [`Peerage::open`], one exchange.
///
/// The methods are those of `wit/`, which describes each in full. Each event also polls, and
/// returns the [`Step`].
pub struct Peerage {
    guest: Guest,
    registry: ResourceAny,
    profiles: ResourceAny,
    exchange: Option<ResourceAny>,
}

impl Peerage {
    /// An instance with the default [`Budget`].
    pub fn new(component: &Component) -> Result<Self, Error> {
        Self::with_budget(component, Budget::default())
    }

    /// An instance with a budget of its own.
    pub fn with_budget(component: &Component, budget: Budget) -> Result<Self, Error> {
        let mut guest = Guest::new(component, budget)?;
        let registry = guest.new_registry()?;
        let profiles = guest.new_profiles()?;
        Ok(Self { guest, registry, profiles, exchange: None })
    }

    /// Reads a registry snapshot in place of the source's last one, and returns its goals' ids.
    pub fn load(
        &mut self,
        source: &str,
        snapshot: &[u8],
        goal: Option<&str>,
        wall_ms: i64,
    ) -> Result<Vec<String>, Error> {
        Ok(self.guest.registry_load(self.registry, source, snapshot, goal, wall_ms)??)
    }

    /// Says that a source could not be read. Its last good snapshot stays.
    pub fn mark_unreadable(&mut self, source: &str, reason: &str) -> Result<(), Error> {
        self.guest.registry_mark_unreadable(self.registry, source, reason)
    }

    /// Drops a source and its goals.
    pub fn forget(&mut self, source: &str) -> Result<(), Error> {
        self.guest.registry_forget(self.registry, source)
    }

    /// The ids of the goals in the caller's scope.
    pub fn goals(&mut self, caller: &Caller) -> Result<Vec<String>, Error> {
        self.guest.registry_goals(self.registry, caller)
    }

    /// The goal that a bare name would be looked up in.
    pub fn goal_of(&mut self, caller: &Caller) -> Result<String, Error> {
        Ok(self.guest.registry_goal_of(self.registry, caller)??)
    }

    /// Refuses everyone but the operator.
    pub fn require_operator(&mut self, caller: &Caller) -> Result<(), Error> {
        Ok(self.guest.registry_require_operator(self.registry, caller)??)
    }

    /// Lists one page of a goal, with the presence that the host gathered.
    pub fn directory(
        &mut self,
        caller: &Caller,
        page: &Page,
        presence: Option<&PresenceReport>,
        wall_ms: i64,
    ) -> Result<Packet, Error> {
        self.guest.registry_directory(self.registry, caller, page, presence, wall_ms)
    }

    /// Adds an agent profile, and returns its kind.
    pub fn add_profile(&mut self, profile: &[u8]) -> Result<String, Error> {
        Ok(self.guest.profiles_add(self.profiles, profile)??)
    }

    /// The kinds of agent that have a profile.
    pub fn kinds(&mut self) -> Result<Vec<String>, Error> {
        self.guest.profiles_kinds(self.profiles)
    }

    /// The kind of agent that a command line starts.
    pub fn guess_kind(&mut self, command: &[String]) -> Result<Option<String>, Error> {
        self.guest.profiles_guess_kind(self.profiles, command)
    }

    /// Reads one screen.
    pub fn classify(&mut self, kind: &str, screen: &Screen) -> Result<Classification, Error> {
        Ok(self.guest.profiles_classify(self.profiles, kind, screen)??)
    }

    /// Opens the exchange, in place of any earlier one. The first [`Peerage::tick`] reads the store.
    pub fn open(&mut self, options: &Options) -> Result<(), Error> {
        let exchange = self.guest.exchange_open(self.registry, self.profiles, options)??;
        match self.exchange.replace(exchange) {
            Some(earlier) => self.guest.drop_resource(earlier),
            None => Ok(()),
        }
    }

    /// Adds a provider.
    pub fn declare(&mut self, provider: &Declaration) -> Result<(), Error> {
        Ok(self.guest.exchange_declare(self.exchange()?, provider)??)
    }

    /// Sets these limits, and all others to their defaults.
    pub fn set_limits(&mut self, limits: &[Limit]) -> Result<(), Error> {
        Ok(self.guest.exchange_set_limits(self.exchange()?, limits)??)
    }

    /// Says whose call a process makes.
    pub fn identify(&mut self, lineage: &Lineage) -> Result<Identity, Error> {
        self.guest.exchange_identify(self.exchange()?, lineage)
    }

    /// Lets time pass.
    pub fn tick(&mut self, now: Instant) -> Result<Step, Error> {
        let taken = self.guest.exchange_tick(self.exchange()?, &now)?;
        self.step_after(taken)
    }

    /// Reports the outcome of an effect.
    pub fn complete(
        &mut self,
        now: Instant,
        effect: u64,
        outcome: &Outcome,
    ) -> Result<Step, Error> {
        let taken = self.guest.exchange_complete(self.exchange()?, &now, effect, outcome)?;
        self.step_after(taken)
    }

    /// Hints that an agent's terminal or process has changed.
    pub fn changed(&mut self, now: Instant, agent: &Address) -> Result<Step, Error> {
        let taken = self.guest.exchange_changed(self.exchange()?, &now, agent)?;
        self.step_after(taken)
    }

    /// Says that a caller has gone.
    pub fn cancel(&mut self, now: Instant, ticket: u64) -> Result<Step, Error> {
        let taken = self.guest.exchange_cancel(self.exchange()?, &now, ticket)?;
        self.step_after(taken)
    }

    /// Makes a call. Its answer comes in this step or a later one, under `call.ticket`.
    pub fn call(&mut self, call: &Call, request: &Request) -> Result<Step, Error> {
        let taken = self.guest.request(self.exchange()?, call, request)?;
        self.step_after(taken)
    }

    fn exchange(&self) -> Result<ResourceAny, Error> {
        self.exchange.ok_or(Error::NotOpen)
    }

    fn step_after(&mut self, event: Result<(), Problem>) -> Result<Step, Error> {
        event?;
        self.guest.exchange_poll(self.exchange()?)
    }
}

include!(concat!(env!("OUT_DIR"), "/additions.rs"));

fn argument<T: DeserializeOwned>(arguments: &[Value], place: usize) -> Result<T, Problem> {
    T::deserialize(arguments.get(place).unwrap_or(&Value::Null)).map_err(|error| {
        Problem::new("invalid_argument", format!("argument {} is wrong: {error}", place + 1))
    })
}

fn no_such_function(name: &str) -> Error {
    Error::Load(format!("it has no function {name} that takes these arguments"))
}
