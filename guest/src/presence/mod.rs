//! Which process each agent is, and what is known of it (P, A2).

mod look;
mod looking;
mod providers;
mod session;

use std::cell::RefCell;
use std::collections::{BTreeMap, VecDeque};
use std::rc::Rc;

use rustc_hash::FxHashMap;

pub use self::look::{Look, quiet_ms};
pub use self::looking::LOOK_TIMEOUT_MS;
pub use self::providers::Providers;
pub use self::session::Session;
use crate::runtime::Runtime;
use crate::screen::{Profile, Profiles};
use crate::wit::{Address, Binding, ExitStatus, Identity, Lineage, Liveness, Presence, Process};

/// How many processes of sessions that are gone are still told from the operator's.
const FORMER_PROCESSES: usize = 1_024;

/// How long to wait for the exit status of a process that is gone.
pub const STATUS_MS: u64 = 500;

/// What other parts are told of a session.
pub enum News<'a> {
    Looked {
        before: Option<&'a Look>,
        look: &'a Look,
    },
    /// The last look has been taken into its state.
    Judged,
    Ended,
}

type Listener = Box<dyn Fn(&Session, News)>;

/// The latest session of each agent that was ever bound.
pub struct Sessions {
    runtime: Rc<Runtime>,
    providers: Rc<Providers>,
    profiles: Rc<RefCell<Profiles>>,
    listener: Listener,
    by_agent: RefCell<BTreeMap<Address, Rc<Session>>>,
    by_process: RefCell<FxHashMap<Process, Rc<Session>>>,
    former: RefCell<VecDeque<Process>>,
    /// The processes that ended last: when that became known, and how they ended.
    exits: RefCell<VecDeque<(Process, u64, Option<ExitStatus>)>>,
}

fn processes_of(binding: &Binding) -> impl Iterator<Item = Process> + use<> {
    [Some(binding.process), binding.keeper].into_iter().flatten()
}

impl Sessions {
    pub fn new(
        runtime: Rc<Runtime>,
        providers: Rc<Providers>,
        profiles: Rc<RefCell<Profiles>>,
        listener: Listener,
    ) -> Self {
        let (by_agent, by_process, former, exits) = Default::default();
        Self { runtime, providers, profiles, listener, by_agent, by_process, former, exits }
    }

    pub fn latest(&self, agent: &Address) -> Option<Rc<Session>> {
        self.by_agent.borrow().get(agent).cloned()
    }

    pub fn running(&self, agent: &Address) -> Option<Rc<Session>> {
        self.latest(agent).filter(|session| !session.has_ended())
    }

    pub fn latest_in(&self, goal: &str) -> Vec<Rc<Session>> {
        let first = Address { goal: goal.to_owned(), agent: String::new() };
        let all = self.by_agent.borrow();
        let of_goal = all.range(first..).take_while(|(agent, _)| agent.goal == goal);
        of_goal.map(|(_, session)| Rc::clone(session)).collect()
    }

    pub fn running_in(&self, goal: &str) -> Vec<Rc<Session>> {
        self.latest_in(goal).into_iter().filter(|session| !session.has_ended()).collect()
    }

    pub fn select(&self, test: impl Fn(&Session) -> bool) -> Vec<Rc<Session>> {
        self.by_agent.borrow().values().filter(|session| test(session)).cloned().collect()
    }

    /// The sessions that have this binding's agent or one of its processes, other than its own.
    pub fn rivals(&self, binding: &Binding) -> Vec<Rc<Session>> {
        let by_process = self.by_process.borrow();
        let sharing = processes_of(binding).filter_map(|it| by_process.get(&it).cloned());
        let is_own = |it: &Session| *it.agent() == binding.agent && it.process() == binding.process;
        sharing.chain(self.running(&binding.agent)).filter(|session| !is_own(session)).collect()
    }

    /// A process that is bound again keeps its session, and so its waits.
    pub fn bind(&self, binding: Binding) -> Rc<Session> {
        let processes = processes_of(&binding);
        let session = match self.running(&binding.agent) {
            Some(session) if session.process() == binding.process => {
                session.rebind(binding);
                session
            }
            _ => {
                self.remove(&binding.agent);
                Rc::new(Session::new(binding))
            }
        };
        self.by_process.borrow_mut().extend(processes.map(|it| (it, Rc::clone(&session))));
        self.by_agent.borrow_mut().insert(session.agent().clone(), Rc::clone(&session));
        session
    }

    pub fn remove(&self, agent: &Address) {
        let Some(session) = self.by_agent.borrow_mut().remove(agent) else { return };
        session.end();
        let (mut by_process, mut former) = (self.by_process.borrow_mut(), self.former.borrow_mut());
        let own = by_process.extract_if(|_, other| Rc::ptr_eq(other, &session));
        former.extend(own.map(|(process, _)| process));
        let surplus = former.len().saturating_sub(FORMER_PROCESSES);
        former.drain(..surplus);
    }

    /// Gives a session's process another name. Whatever waits for the old name ends.
    pub fn rename(&self, session: &Session, agent: Address) {
        let has_ended = session.has_ended();
        self.remove(session.agent());
        let renamed = self.bind(Binding { agent, ..Binding::clone(&session.binding()) });
        renamed.take_over(session);
        if has_ended {
            renamed.end();
        }
    }

    /// The session's process is gone.
    pub fn end(&self, session: &Session) {
        if !session.has_ended() {
            self.note_exit(session.process(), None);
        }
        session.end();
        (self.listener)(session, News::Ended);
    }

    /// The host knows how a process has ended.
    pub fn exited(&self, process: Process, status: ExitStatus) {
        let session = self.by_process.borrow().get(&process).cloned();
        if let Some(session) = session.filter(|session| session.process() == process) {
            self.note_exit(process, Some(status));
            session.end();
            (self.listener)(&session, News::Ended);
        }
    }

    fn note_exit(&self, process: Process, status: Option<ExitStatus>) {
        let mut exits = self.exits.borrow_mut();
        exits.push_front((process, self.runtime.now(), status));
        exits.truncate(FORMER_PROCESSES);
    }

    /// For how long a process has been known to be gone, and how it ended.
    pub fn exit_of(&self, process: Process) -> (u64, Option<ExitStatus>) {
        let exit = self.exits.borrow().iter().find(|(gone, ..)| *gone == process).copied();
        exit.map_or((u64::MAX, None), |(_, at, status)| (self.runtime.since(at), status))
    }

    pub fn identify(&self, lineage: &Lineage) -> Identity {
        let unproven = |why: &str| Identity::Unproven(why.to_owned());
        for ancestor in &lineage.ancestors {
            // A process that sessions share proves nothing, even if it is bound itself.
            if let Some(remedy) = self.profiles.borrow().is_shared_process(&ancestor.command) {
                return Identity::Unproven(remedy);
            }
            let session = self.by_process.borrow().get(&ancestor.process).cloned();
            if let Some(running) = session.as_ref().filter(|session| !session.has_ended()) {
                return Identity::Agent(running.agent().clone());
            }
            if session.is_some() || self.former.borrow().contains(&ancestor.process) {
                return unproven("its agent has ended; start it again with `peerage run`");
            }
        }
        if lineage.marked {
            unproven(
                "it was started under `peerage run`, but cannot be traced to a running agent; \
                 call from the agent itself, or from a new terminal",
            )
        } else if !lineage.complete || lineage.ancestors.is_empty() {
            unproven("its parent processes cannot be traced; try again")
        } else {
            Identity::Operator
        }
    }

    pub fn profile_of(&self, session: &Session) -> Option<Rc<Profile>> {
        self.profiles.borrow().get(session.binding().kind.as_deref()?)
    }

    pub fn presence_of(&self, session: &Session) -> Presence {
        let binding = session.binding();
        let mut presence = Presence {
            provider: binding.provider.clone(),
            provider_session_ref: binding.session_ref.clone(),
            liveness: Liveness::Unreachable,
            observed_at_ms: self.runtime.wall_ms(),
            basis: "provider".into(),
            observation_limits: vec!["provider_unreachable".into()],
        };
        let Some(look) = session.last_look() else { return presence };
        let Some(view) = look.view() else { return presence };
        let judgement = session.judge(&look);
        // Counted back from now, so that a jump of the wall clock does not age it.
        let age_ms = self.runtime.since(look.asked_at).min(i64::MAX as u64) as i64;
        presence.observed_at_ms = presence.observed_at_ms.saturating_sub(age_ms);
        (presence.liveness, presence.basis) = (judgement.liveness, judgement.basis.into());

        let limits = &mut presence.observation_limits;
        *limits = view.obstacles.clone();
        if self.profile_of(session).is_none() {
            limits.push("no_profile".into());
        } else if look.reading().is_none_or(|reading| reading.liveness == Liveness::Unknown) {
            limits.push("screen_not_recognised".into());
        }
        if view.screen.alternate == Some(true) {
            limits.push("alternate_screen".into());
        }
        presence
    }
}
