//! The driver's side of a gateway: it answers for the exchange, and uses the agents' own channels.

use std::collections::{HashMap, HashSet};
use std::thread;
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::Driver;
use super::blocking::JOB_POLL;
use crate::gateway::protocol::{self, ForGateway, ForHost, Line, decode};
use crate::gateway::{Gateway, Heard, JoinOptions, Launch, LaunchOptions, Pipe};
use crate::values::*;
use crate::{Error, JobOutcome, Peerage, Store, Terminals};

/// How long a gateway may take to look up a process.
const PROCESS_PATIENCE: Duration = Duration::from_secs(30);
/// How long it may take over what needs a daemon, which may first have to start.
const DAEMON_PATIENCE: Duration = Duration::from_secs(300);

pub(super) struct Serving {
    gateway: Gateway,
    /// An error if the gateway has ended, and no other would start.
    pipe: Result<Pipe, Problem>,
    last_id: u64,
    awaited: HashMap<u64, Awaited>,
    /// The id of each of the gateway's calls, by its ticket.
    calls: HashMap<u64, u64>,
    /// The agents whose last look found a channel at the gateway.
    with_channel: HashSet<Process>,
    /// The answers that the host itself waits for, by id.
    answers: HashMap<u64, Result<Value, Problem>>,
    /// By goal.
    link_ends: HashMap<String, Problem>,
}

/// What an answer of the gateway's is for.
enum Awaited {
    Look { job: u64, agent: Process, view: Box<View> },
    HandOver { job: u64 },
    ByHost,
}

impl Serving {
    fn ask(&mut self, question: &ForGateway, awaited: Awaited) -> Result<(), Problem> {
        self.last_id += 1;
        self.pipe.as_ref().map_err(Clone::clone)?.send(protocol::question(self.last_id, question));
        self.awaited.insert(self.last_id, awaited);
        Ok(())
    }

    fn answer(&self, id: u64, answer: Result<impl Serialize, Problem>) {
        if let Ok(pipe) = &self.pipe {
            pipe.send(protocol::answer(id, answer));
        }
    }

    /// Passes on the answer to one of the gateway's calls, and says whether it was one.
    pub fn pass_on(&mut self, ticket: u64, reply: &Reply, output: Option<&Output>) -> bool {
        let Some(id) = self.calls.remove(&ticket) else { return false };
        self.answer(id, Ok(output.map_or_else(|| json!(reply), |output| json!(output))));
        true
    }

    /// The look is finished once the gateway has said whether the agent has a channel.
    pub fn complete_look(&mut self, job: u64, binding: Binding, view: View) -> Result<(), Problem> {
        let awaited = Awaited::Look { job, agent: binding.process, view: Box::new(view) };
        self.ask(&ForGateway::ChannelOpen { binding }, awaited)
    }

    /// Says whether the hand-over is the gateway's, and has begun.
    pub fn hand_over(&mut self, job: u64, order: &Handover) -> bool {
        let question = ForGateway::HandOver { order: order.clone() };
        self.with_channel.contains(&order.binding.process)
            && self.ask(&question, Awaited::HandOver { job }).is_ok()
    }
}

fn not_serving() -> Problem {
    Problem::new("not_serving", "this driver has no gateway; open it with `Driver::serve`")
}

impl<S: Store, T: Terminals> Driver<S, T> {
    /// As [`Driver::open`], and with peerage's tools, hooks and commands for the host's agents.
    ///
    /// Start each agent as [`Driver::launch`] says, and bind it as [`Driver::process`] names it. They
    /// are answered while the driver runs: in any of its calls, in [`Driver::poll`] and in
    /// [`Driver::run_for`].
    pub fn serve(
        peerage: Peerage,
        store: S,
        terminals: T,
        gateway: Gateway,
    ) -> Result<Self, Error> {
        let pipe = Ok(Pipe::open(&gateway)?);
        let (last_id, awaited, calls, with_channel, answers, link_ends) = Default::default();
        let serving =
            Serving { gateway, pipe, last_id, awaited, calls, with_channel, answers, link_ends };
        Self { serving: Some(serving), ..Self::new(peerage, store, terminals) }.opened()
    }

    /// How to start an agent, with what `peerage run` would add to this command.
    pub fn launch(
        &mut self,
        agent: &Address,
        command: &[String],
        options: &LaunchOptions,
    ) -> Result<Launch, Error> {
        let gateway = self.serving.as_ref().ok_or_else(not_serving)?.gateway.clone();
        thread::scope(|scope| {
            let asking = scope.spawn(|| gateway.launch(agent, command, options));
            while !asking.is_finished() {
                self.run_for(JOB_POLL)?;
            }
            Ok(asking.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
        })
    }

    /// The process that has this pid, as its binding must name it for its calls to be proven.
    pub fn process(&mut self, pid: u32) -> Result<Process, Error> {
        self.ask_gateway(&ForGateway::Process { pid }, PROCESS_PATIENCE)
    }

    /// Joins a goal of the local daemon, and returns once the goal is here. Load no registry for it.
    ///
    /// The link is carried while the driver runs. It outlasts restarts of the daemon and, with a
    /// durable store, of this host.
    pub fn join(&mut self, options: &JoinOptions) -> Result<Link, Error> {
        let link: Link = self.ask_gateway(&ForGateway::Join(options.clone()), DAEMON_PATIENCE)?;
        self.serving.iter_mut().for_each(|it| drop(it.link_ends.remove(&link.goal)));
        Ok(link)
    }

    /// Has the owner of a joined goal register this name, unless it has.
    pub fn register(&mut self, agent: &Address) -> Result<(), Error> {
        let caller = Caller { goal: Some(agent.goal.clone()), ..Caller::operator() };
        match self.call(&caller, &Request::AskToRegister { agent: agent.agent.clone() })? {
            Reply::Refused(problem) => Err(problem.into()),
            _ => Ok(()),
        }
    }

    /// Hands back the messages that wait here, and gives up a joined goal. The detail `untold` names
    /// the nodes that could not be told.
    pub fn leave(&mut self, goal: &str) -> Result<Vec<Detail>, Error> {
        self.ask_gateway(&ForGateway::Leave { goal: goal.to_owned() }, DAEMON_PATIENCE)
    }

    /// Why a joined goal's link has ended, once it has.
    pub fn ended(&self, goal: &str) -> Option<&Problem> {
        self.serving.as_ref()?.link_ends.get(goal)
    }

    fn ask_gateway<R: DeserializeOwned>(
        &mut self,
        question: &ForGateway,
        patience: Duration,
    ) -> Result<R, Error> {
        let serving = self.serving.as_mut().ok_or_else(not_serving)?;
        serving.ask(question, Awaited::ByHost)?;
        let (id, began) = (serving.last_id, std::time::Instant::now());
        while began.elapsed() < patience {
            self.run_for(JOB_POLL)?;
            if let Some(answer) = self.serving.as_mut().and_then(|it| it.answers.remove(&id)) {
                return Ok(answer.and_then(decode)?);
            }
        }
        let reason =
            "the gateway does not answer; end `peerage host serve`, and it is started anew";
        Err(Problem::new("gateway_failed", reason).into())
    }

    /// Takes a line of the gateway's, if one comes in this time. Says whether one did.
    pub(super) fn take_line(&mut self, within: Duration) -> Result<bool, Error> {
        let Some(serving @ Serving { pipe: Ok(_), .. }) = &mut self.serving else {
            thread::sleep(within);
            return Ok(false);
        };
        match serving.pipe.as_ref().map_or(Heard::Nothing, |pipe| pipe.hear(within)) {
            Heard::Nothing => return Ok(false),
            Heard::End => self.replace_gateway()?,
            Heard::Line(Line::Answer(id, answer)) => self.take_gateways_answer(id, answer)?,
            Heard::Line(Line::Question(id, question)) => {
                let asked = question.map_err(Error::from).and_then(|it| self.consider(id, it));
                let answer = match asked {
                    Err(Error::Problem(problem)) => Some(Err(problem)),
                    other => other?.map(Ok),
                };
                self.serving.iter().zip(answer).for_each(|(it, answer)| it.answer(id, answer));
            }
        }
        Ok(true)
    }

    /// The answer, unless it is a call's, which comes in a step.
    fn consider(&mut self, id: u64, question: ForHost) -> Result<Option<Value>, Error> {
        let peerage = &mut self.peerage;
        Ok(Some(match question {
            ForHost::IdentifyCaller { lineage, facts } => {
                json!(peerage.identify_caller(&lineage, &facts)?)
            }
            ForHost::RequireOperator { caller } => json!(peerage.require_operator(&caller)?),
            ForHost::GoalOf { caller } => json!(peerage.goal_of(&caller)?),
            ForHost::Goals { caller } => json!(peerage.goals(&caller)?),
            ForHost::Kinds {} => json!(peerage.kinds()?),
            ForHost::GuessKind { command } => json!(peerage.guess_kind(&command)?),
            ForHost::Changed { agent } => {
                json!(self.queue_event(|it, now| it.changed(now, &agent))?)
            }
            ForHost::Cancel { id } => {
                let mut calls = self.serving.iter().flat_map(|it| &it.calls);
                let ticket = calls.find(|(_, known)| **known == id).map(|(ticket, _)| *ticket);
                json!(ticket.map(|it| self.cancel(it)).transpose()?)
            }
            ForHost::LinkEnded { goal, cause } => {
                self.serving.as_mut().map(|it| it.link_ends.insert(goal, cause));
                Value::Null
            }
            ForHost::Call { caller, request } => {
                let ticket = self.queue_call(caller, &request)?;
                let Some(serving) = &mut self.serving else { return Ok(None) };
                serving.calls.insert(ticket, id);
                if let Some((reply, output)) = self.exchange.answers.remove(&ticket) {
                    serving.pass_on(ticket, &reply, output.as_ref());
                }
                return Ok(None);
            }
        }))
    }

    fn cancel(&mut self, ticket: u64) -> Result<(), Error> {
        match self.queue_event(|it, now| it.cancel(now, ticket)) {
            // It was answered meanwhile.
            Err(Error::Problem(_)) => Ok(()),
            other => other,
        }
    }

    fn take_gateways_answer(
        &mut self,
        id: u64,
        answer: Result<Value, Problem>,
    ) -> Result<(), Error> {
        let Some(serving) = &mut self.serving else { return Ok(()) };
        let (job, outcome): (_, Result<JobOutcome, _>) = match serving.awaited.remove(&id) {
            Some(Awaited::Look { job, agent, mut view }) => {
                let seen = answer.and_then(decode).map(|is_open| {
                    match is_open {
                        true => serving.with_channel.insert(agent),
                        false => serving.with_channel.remove(&agent),
                    };
                    view.channel_open |= is_open;
                    Outcome::Seen(*view).into()
                });
                (job, seen)
            }
            Some(Awaited::HandOver { job }) => {
                (job, answer.and_then(decode).map(JobOutcome::HandOver))
            }
            Some(Awaited::ByHost) => {
                serving.answers.insert(id, answer);
                return Ok(());
            }
            None => return Ok(()),
        };
        self.finish_job(job, outcome.unwrap_or_else(|it| Outcome::Uncertain(it.reason).into()))
    }

    /// Ends all that the last gateway had under way, and starts another.
    fn replace_gateway(&mut self) -> Result<(), Error> {
        let Some(serving) = &mut self.serving else { return Ok(()) };
        let ended = Problem::new("gateway_failed", "the gateway ended before it answered");
        serving.pipe = Pipe::open(&serving.gateway);
        // The new gateway has no such id, and drops the answers.
        serving.calls.values_mut().for_each(|id| *id = 0);
        let tickets: Vec<_> = serving.calls.keys().copied().collect();
        let awaited: Vec<_> = serving.awaited.keys().copied().collect();
        tickets.into_iter().try_for_each(|ticket| self.cancel(ticket))?;
        awaited.into_iter().try_for_each(|id| self.take_gateways_answer(id, Err(ended.clone())))
    }
}
