//! Answering an agent's request from its host's exchange.

use std::collections::HashMap;

use peerage_host::gateway::protocol::ForHost;
use peerage_host::{
    Caller, CallerFacts, Identity, Lineage, Problem, Process, Request, TurnEvent, TurnReport,
};

use super::host::{Awaited, Host};
use crate::server::agents::{is_nested, not_bound};
use crate::server::channels::{Channels, Opener};
use crate::server::connections::{Incoming, Responder};
use crate::server::log;
use crate::wire::{CallerInfo, CallerOptions, ChannelRole, Operation};

/// A host's operator calls through the library, so nobody who comes to the socket is.
const FACTS: CallerFacts = CallerFacts { ancestor_was_bound: false, agents_only: true };

pub struct Desk {
    host: Host,
    channels: Channels,
    /// The id of each connection's call.
    calls: HashMap<u64, u64>,
}

fn address_of(identity: Identity) -> Option<peerage_host::Address> {
    match identity {
        Identity::Agent(agent) => Some(agent),
        _ => None,
    }
}

impl Desk {
    pub fn new(host: Host, channels: Channels) -> Self {
        Self { host, channels, calls: HashMap::new() }
    }

    pub fn receive(&mut self, Incoming { connection, request, lineage, responder, .. }: Incoming) {
        // One that the kernel hides has no ancestors, and is unproven.
        let lineage = lineage.unwrap_or_default();
        let CallerOptions { acting_as, goal, .. } = request.caller;
        let caller = match self.identify(lineage.clone()).answer() {
            Ok(identity) => Caller { identity, acting_as, goal, default_goal: None },
            Err(problem) => return responder.answer::<()>(Err(problem)),
        };
        match request.operation {
            Operation::Call(request) => {
                if let (Request::Report { report }, Identity::Agent(_)) =
                    (&*request, &caller.identity)
                    && let Err(problem) = self.admit(&lineage, report)
                {
                    return responder.answer::<()>(Err(problem));
                }
                let call = ForHost::Call { caller, request };
                let id = self.host.ask_then(&call, |answer| responder.answer(answer));
                self.calls.retain(|_, id| self.host.owes(*id));
                self.calls.insert(connection, id);
            }
            Operation::DescribeCaller => responder.answer(self.describe(caller)),
            Operation::GuessKinds(commands) => {
                let guess = |command| self.host.ask(&ForHost::GuessKind { command });
                let guesses: Vec<_> = commands.into_iter().map(guess).collect();
                let kinds = guesses.into_iter().map(Awaited::answer::<Option<String>>);
                responder.answer(kinds.collect::<Result<Vec<_>, _>>());
            }
            Operation::AttachChannel(role) => self.attach(caller, &lineage, role, responder),
            _ => {
                let reason = "only a daemon does that, and this agent runs in a program that \
                              embeds peerage; ask the person at this machine";
                responder.answer::<()>(Err(Problem::new("operator_only", reason)));
            }
        }
    }

    pub fn hung_up(&mut self, connection: u64) {
        if let Some(id) = self.calls.remove(&connection) {
            self.host.ask(&ForHost::Cancel { id });
        }
    }

    fn identify(&self, lineage: Lineage) -> Awaited {
        self.host.ask(&ForHost::IdentifyCaller { lineage, facts: FACTS })
    }

    fn describe(&self, caller: Caller) -> Result<CallerInfo, Problem> {
        let [is_operator, goal, goals, kinds] = [
            ForHost::RequireOperator { caller: caller.clone() },
            ForHost::GoalOf { caller: caller.clone() },
            ForHost::Goals { caller: caller.clone() },
            ForHost::Kinds {},
        ]
        .map(|question| self.host.ask(&question));
        Ok(CallerInfo {
            agent: address_of(caller.identity),
            not_operator: is_operator.answer::<()>().err(),
            goal: goal.answer(),
            goals: goals.answer()?,
            kinds: kinds.answer()?,
            folders_goal: None,
            projects_goals: Vec::new(),
            troubles: Vec::new(),
        })
    }

    /// The bound process that the caller is a hook or a plugin of.
    fn speaks_for(&self, caller: &Lineage) -> Result<Process, Problem> {
        let alone = caller.ancestors.iter().map(|ancestor| {
            let lineage = Lineage { ancestors: vec![ancestor.clone()], ..Lineage::default() };
            (ancestor.process, self.identify(lineage))
        });
        for (process, identity) in alone.collect::<Vec<_>>() {
            if address_of(identity.answer()?).is_some() {
                let guess = |command: &[String]| {
                    self.host.ask(&ForHost::GuessKind { command: command.to_vec() }).answer()
                };
                let is_own = !is_nested(caller, process, guess)?;
                return is_own.then_some(process).ok_or_else(not_bound);
            }
        }
        Err(not_bound())
    }

    /// A report may prove a hand-over.
    fn admit(&self, caller: &Lineage, report: &TurnReport) -> Result<(), Problem> {
        let agent = self.speaks_for(caller)?;
        if let TurnEvent::PromptOffered(Some(prompt)) | TurnEvent::TurnStarted(Some(prompt)) =
            &report.event
        {
            self.channels.confirm(agent, prompt);
        }
        Ok(())
    }

    fn attach(&self, caller: Caller, lineage: &Lineage, role: ChannelRole, responder: Responder) {
        let found = address_of(caller.identity).zip(lineage.ancestors.first());
        let opener = found.ok_or_else(not_bound).and_then(|(address, own)| {
            Ok((address, Opener { process: own.process, agent: self.speaks_for(lineage)? }))
        });
        let (agent, opener) = match opener {
            Ok(found) => found,
            Err(problem) => return responder.answer::<()>(Err(problem)),
        };
        let Some(stream) = responder.keep_open() else { return };
        self.channels.open(opener, role, stream);
        if role == ChannelRole::Lasting {
            log::write(&format!("{}/{} opens an input channel", agent.goal, agent.agent));
        }
        self.host.ask(&ForHost::Changed { agent });
    }
}
