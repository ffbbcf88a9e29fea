//! What comes from agents' hooks and plugins: reports, channels and exits.

use nix::unistd::{Pid, getsid};
use peerage_host::{
    Address, Ancestor, Binding, Error, ExitStatus, Lineage, Problem, Process, TurnEvent, TurnReport,
};

use super::channels::Opener;
use super::connections::Responder;
use super::engine::Engine;
use super::log::log;
use crate::wire::ChannelRole;

const NOT_BOUND: &str = "only a bound agent's own hooks and plugins speak for it, and not those of \
                         an agent that it has started; start this one with `peerage run NAME -- …`";

pub fn not_bound() -> Problem {
    Problem::new("not_bound", NOT_BOUND)
}

impl Engine {
    /// Whether the component is to have it. It may prove a hand-over.
    pub(super) fn admit_report(
        &mut self,
        agent: Option<&Address>,
        caller: &Lineage,
        report: &TurnReport,
    ) -> Result<bool, Error> {
        let Some(binding) = self.binding_of(agent) else {
            return Ok(true);
        };
        if self.is_nested(caller, &binding)? {
            return Ok(false);
        }
        if let TurnEvent::PromptOffered(Some(prompt)) | TurnEvent::TurnStarted(Some(prompt)) =
            &report.event
        {
            self.driver.terminals().channels.confirm(binding.process, prompt);
        }
        Ok(true)
    }

    /// With no role it is the first release's, whose opener is a child of the agent itself.
    pub(super) fn open_channel(
        &mut self,
        agent: Option<Address>,
        caller: &Lineage,
        role: Option<ChannelRole>,
        responder: Responder,
    ) -> Result<(), Error> {
        let ancestor = |place: usize| caller.ancestors.get(place).map(|it| it.process);
        let speaks_for = match (role, self.binding_of(agent.as_ref())) {
            (None, _) => ancestor(1),
            (_, Some(binding)) if !self.is_nested(caller, &binding)? => Some(binding.process),
            _ => None,
        };
        let (Some(address), Some(process), Some(agent)) = (agent, ancestor(0), speaks_for) else {
            responder.answer::<()>(Err(not_bound()));
            return Ok(());
        };
        let Some(stream) = responder.keep_open() else { return Ok(()) };
        let role = role.unwrap_or(ChannelRole::Lasting);
        self.driver.terminals().channels.open(Opener { process, agent }, role, stream);
        if role == ChannelRole::Lasting {
            log!("{}/{} opens an input channel", address.goal, address.agent);
        }
        self.driver.queue_event(|peerage, now| peerage.changed(now, &address))
    }

    pub(super) fn take_exit(
        &mut self,
        caller: &Lineage,
        process: Process,
        status: &ExitStatus,
        responder: Responder,
    ) -> Result<(), Error> {
        if !self.driver.terminals().bindings.is_keeper(caller, process) {
            responder.answer::<()>(Err(not_bound()));
            return Ok(());
        }
        self.driver.queue_event(|peerage, now| peerage.exited(now, &process, status))?;
        self.follow()?;
        responder.answer(Ok(()));
        self.announce_notices()
    }

    fn binding_of(&mut self, agent: Option<&Address>) -> Option<Binding> {
        self.driver.terminals().bindings.of(agent?).cloned()
    }

    fn is_nested(&mut self, caller: &Lineage, binding: &Binding) -> Result<bool, Error> {
        is_nested(caller, binding.process, |command| self.driver.peerage().guess_kind(command))
    }
}

/// Whether the caller belongs to an agent that the bound one has started. Agents run their
/// tools in a session of their own, while a launcher shares that of the program it starts.
pub fn is_nested<E>(
    caller: &Lineage,
    bound: Process,
    mut guess_kind: impl FnMut(&[String]) -> Result<Option<String>, E>,
) -> Result<bool, E> {
    let Some(bound) = caller.ancestors.iter().position(|it| it.process == bound) else {
        return Ok(false);
    };
    let mut nearest_session = None;
    for Ancestor { process, command } in caller.ancestors[..=bound].iter().skip(1) {
        // The program, or an interpreter and its script.
        if guess_kind(&command[..command.len().min(2)])?.is_some()
            && let Ok(session) = getsid(Some(Pid::from_raw(process.pid.cast_signed())))
            && *nearest_session.get_or_insert(session) != session
        {
            return Ok(true);
        }
    }
    Ok(false)
}
