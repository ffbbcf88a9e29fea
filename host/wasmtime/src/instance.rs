//! One running instance of the component, with its interface as Rust methods.

use std::collections::HashMap;
use std::time::Duration;

use wasmtime::component::{ComponentNamedList, Func, Instance, Lift, Linker, Lower, ResourceAny};
use wasmtime::{Store, StoreLimits, StoreLimitsBuilder};

use crate::values::*;
use crate::{Component, Error, Request, watchdog};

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

/// An exported function: its interface, and its name there.
type Export = (&'static str, &'static str);

macro_rules! export {
    ($interface:literal, $name:expr) => {
        (concat!("peerage:core/", $interface, "@1.0.0"), $name)
    };
}

/// Calls a method of the instance's registry, profiles or exchange.
macro_rules! method {
    ($this:ident.registry.$name:literal($($argument:expr),*)) => {
        $this.guest.invoke(
            export!("directory", concat!("[method]registry.", $name)),
            ($this.registry, $($argument,)*),
        )
    };
    ($this:ident.profiles.$name:literal($($argument:expr),*)) => {
        $this.guest.invoke(
            export!("screens", concat!("[method]profiles.", $name)),
            ($this.profiles, $($argument,)*),
        )
    };
    ($this:ident.exchange.$name:literal($($argument:expr),*)) => {
        $this.guest.invoke(
            export!("delivery", concat!("[method]exchange.", $name)),
            ($this.exchange.ok_or(Error::NotOpen)?, $($argument,)*),
        )
    };
}

struct Guest {
    component: Component,
    store: Store<StoreLimits>,
    instance: Instance,
    functions: HashMap<&'static str, Func>,
    deadline_ticks: u64,
}

impl Guest {
    fn function(&mut self, (interface, name): Export) -> Result<Func, Error> {
        if let Some(function) = self.functions.get(name) {
            return Ok(*function);
        }
        let exports = &self.component.compiled;
        let function = exports
            .get_export_index(None, interface)
            .and_then(|interface| exports.get_export_index(Some(&interface), name))
            .and_then(|index| self.instance.get_func(&mut self.store, index))
            .ok_or_else(|| Error::Load(format!("it does not export {name} in {interface}")))?;
        self.functions.insert(name, function);
        Ok(function)
    }

    fn invoke<P, R>(&mut self, export: Export, parameters: P) -> Result<R, Error>
    where
        P: ComponentNamedList + Lower,
        R: ComponentNamedList + Lift + 'static,
    {
        let function = self.function(export)?.typed(&self.store).map_err(Error::load)?;
        self.store.set_epoch_deadline(self.deadline_ticks);
        let call = || function.call(&mut self.store, parameters);
        self.component.watchdog.watch(call).map_err(Error::trap)
    }
}

fn value<T>(returned: Result<(T,), Error>) -> Result<T, Error> {
    returned.map(|(value,)| value)
}

fn checked<T>(returned: Result<(Result<T, Problem>,), Error>) -> Result<T, Error> {
    Ok(value(returned)??)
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
        let engine = component.compiled.engine();
        let limits = StoreLimitsBuilder::new()
            .memory_size(budget.memory_bytes)
            .trap_on_grow_failure(true)
            .build();
        let mut store = Store::new(engine, limits);
        store.limiter(|limits| limits);
        // The first tick may come at once, so it does not count.
        let deadline_ticks = budget.call_time.div_duration_f64(watchdog::TICK).ceil() as u32;
        let deadline_ticks = u64::from(deadline_ticks) + 1;
        store.set_epoch_deadline(deadline_ticks);
        let instantiate = || Linker::new(engine).instantiate(&mut store, &component.compiled);
        let instance = component.watchdog.watch(instantiate).map_err(Error::load)?;
        let component = component.clone();
        let mut guest =
            Guest { component, store, instance, functions: HashMap::new(), deadline_ticks };
        let registry = value(guest.invoke(export!("directory", "[constructor]registry"), ()))?;
        let profiles = value(guest.invoke(export!("screens", "[constructor]profiles"), ()))?;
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
        checked(method!(self.registry."load"(source, snapshot, goal, wall_ms)))
    }

    /// Says that a source could not be read. Its last good snapshot stays.
    pub fn mark_unreadable(&mut self, source: &str, reason: &str) -> Result<(), Error> {
        method!(self.registry."mark-unreadable"(source, reason))
    }

    /// Drops a source and its goals.
    pub fn forget(&mut self, source: &str) -> Result<(), Error> {
        method!(self.registry."forget"(source))
    }

    /// The ids of the goals in the caller's scope.
    pub fn goals(&mut self, caller: &Caller) -> Result<Vec<String>, Error> {
        value(method!(self.registry."goals"(caller)))
    }

    /// The goal that a bare name would be looked up in.
    pub fn goal_of(&mut self, caller: &Caller) -> Result<String, Error> {
        checked(method!(self.registry."goal-of"(caller)))
    }

    /// Refuses everyone but the operator.
    pub fn require_operator(&mut self, caller: &Caller) -> Result<(), Error> {
        checked(method!(self.registry."require-operator"(caller)))
    }

    /// Lists one page of a goal, with the presence that the host gathered.
    pub fn directory(
        &mut self,
        caller: &Caller,
        page: &Page,
        presence: Option<&PresenceReport>,
        wall_ms: i64,
    ) -> Result<Packet, Error> {
        value(method!(self.registry."directory"(caller, page, presence, wall_ms)))
    }

    /// Adds an agent profile, and returns its kind.
    pub fn add_profile(&mut self, profile: &[u8]) -> Result<String, Error> {
        checked(method!(self.profiles."add"(profile)))
    }

    /// Removes every profile that was added.
    pub fn clear_profiles(&mut self) -> Result<(), Error> {
        method!(self.profiles."clear"())
    }

    /// The kinds of agent that have a profile.
    pub fn kinds(&mut self) -> Result<Vec<String>, Error> {
        value(method!(self.profiles."kinds"()))
    }

    /// The kind of agent that a command line starts.
    pub fn guess_kind(&mut self, command: &[String]) -> Result<Option<String>, Error> {
        value(method!(self.profiles."guess-kind"(command)))
    }

    /// Reads one screen.
    pub fn classify(&mut self, kind: &str, screen: &Screen) -> Result<Classification, Error> {
        checked(method!(self.profiles."classify"(kind, screen)))
    }

    /// Opens the exchange, in place of any earlier one. The first [`Peerage::tick`] reads the store.
    pub fn open(&mut self, options: &Options) -> Result<(), Error> {
        let open = export!("delivery", "[static]exchange.open");
        let exchange = checked(self.guest.invoke(open, (self.registry, self.profiles, options)))?;
        match self.exchange.replace(exchange) {
            Some(earlier) => earlier.resource_drop(&mut self.guest.store).map_err(Error::trap),
            None => Ok(()),
        }
    }

    /// Adds a provider.
    pub fn declare(&mut self, provider: &Declaration) -> Result<(), Error> {
        checked(method!(self.exchange."declare"(provider)))
    }

    /// Sets these limits, and all others to their defaults.
    pub fn set_limits(&mut self, limits: &[Limit]) -> Result<(), Error> {
        checked(method!(self.exchange."set-limits"(limits)))
    }

    /// Says whose call a process makes.
    pub fn identify(&mut self, lineage: &Lineage) -> Result<Identity, Error> {
        value(method!(self.exchange."identify"(lineage)))
    }

    /// Lets time pass.
    pub fn tick(&mut self, now: Instant) -> Result<Step, Error> {
        let taken = method!(self.exchange."tick"(now));
        self.step_after(taken)
    }

    /// Reports the outcome of an effect.
    pub fn complete(
        &mut self,
        now: Instant,
        effect: u64,
        outcome: &Outcome,
    ) -> Result<Step, Error> {
        let taken = method!(self.exchange."complete"(now, effect, outcome));
        self.step_after(taken)
    }

    /// Hints that an agent's terminal or process has changed.
    pub fn changed(&mut self, now: Instant, agent: &Address) -> Result<Step, Error> {
        let taken = method!(self.exchange."changed"(now, agent));
        self.step_after(taken)
    }

    /// Says that a caller has gone.
    pub fn cancel(&mut self, now: Instant, ticket: u64) -> Result<Step, Error> {
        let taken = method!(self.exchange."cancel"(now, ticket));
        self.step_after(taken)
    }

    /// Makes a call. Its answer comes in this step or a later one, under `call.ticket`.
    pub fn call(&mut self, call: &Call, request: &Request) -> Result<Step, Error> {
        use Request::*;
        let taken = match request {
            Ready => method!(self.exchange."ready"(call)),
            Bind { binding } => method!(self.exchange."bind"(call, binding)),
            Signal { event, prompt } => method!(self.exchange."signal"(call, event, prompt)),
            Directory { page } => method!(self.exchange."directory"(call, page)),
            Observe { agent, excerpt } => method!(self.exchange."observe"(call, agent, excerpt)),
            Send { target, letter, mode } => {
                method!(self.exchange."send"(call, target, letter, mode))
            }
            ReplyTo { message_id, letter } => {
                method!(self.exchange."reply-to"(call, message_id, letter))
            }
            Receipt { message_id } => method!(self.exchange."receipt"(call, message_id)),
            Settle { message_id, timeout_ms } => {
                method!(self.exchange."settle"(call, message_id, timeout_ms))
            }
            Inbox { agent, mark_read } => method!(self.exchange."inbox"(call, agent, mark_read)),
            Log { query } => method!(self.exchange."log"(call, query)),
            Wait { agent, until, timeout_ms } => {
                method!(self.exchange."wait"(call, agent, until, timeout_ms))
            }
            Explain { agent } => method!(self.exchange."explain"(call, agent)),
            Status => method!(self.exchange."status"(call)),
            SetPaused { paused } => method!(self.exchange."set-paused"(call, paused)),
            Clear { agent } => method!(self.exchange."clear"(call, agent)),
            OfferInbox { max_bytes, split } => {
                method!(self.exchange."offer-inbox"(call, max_bytes, split))
            }
            ConfirmRead { tokens } => method!(self.exchange."confirm-read"(call, tokens)),
            Overview => method!(self.exchange."overview"(call)),
            Verify { cursor } => method!(self.exchange."verify"(call, cursor)),
        };
        self.step_after(taken)
    }

    fn step_after(&mut self, event: Result<(Result<(), Problem>,), Error>) -> Result<Step, Error> {
        checked(event)?;
        value(method!(self.exchange."poll"()))
    }
}
