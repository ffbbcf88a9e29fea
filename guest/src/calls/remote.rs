//! The calls that are about an agent on another node (L5).

use std::rc::Rc;

use super::wait::{Cancelled, within};
use crate::context::Context;
use crate::delivery::{Message, Recall};
use crate::links::wire::{Answer, Inquiry, Question};
use crate::links::{Link, Peer, questions, routing, sightings};
use crate::scope::{Actor, OPERATOR};
use crate::store::MESSAGES_PER_COMMIT;
use crate::wit::{
    Address, Caller, Detail, ExcerptQuery, Liveness, Observation, Problem, TurnList, WaitEnd,
    Waited,
};

/// How long another node has for a look and a read.
const OBSERVE_MS: u64 = 11_000;
/// And to drop the messages that are recalled.
const RECALL_MS: u64 = 3_000;

/// An agent on another node, and who asks about it.
pub struct Remote {
    link: Rc<Link>,
    peer: Rc<Peer>,
    asker: String,
    agent: Address,
}

impl Remote {
    /// None unless another node says, as recently as it can be asked, that the agent runs there.
    pub async fn find(
        cx: &Context,
        caller: &Caller,
        agent: &Address,
    ) -> Result<Option<Self>, Problem> {
        if cx.links.get(&agent.goal).is_none() || cx.sessions.running(agent).is_some() {
            return Ok(None);
        }
        let actor = cx.registry.borrow().actor(caller)?;
        let asker = match actor {
            Actor::Agent(asker) => routing::check_crossing(cx, &asker, agent).map(|()| asker)?,
            Actor::Operator => Address { goal: agent.goal.clone(), agent: OPERATOR.into() },
        };
        sightings::refresh(cx, std::slice::from_ref(agent)).await;
        routing::check_crossing(cx, &asker, agent)?;
        let found = routing::elsewhere(cx, agent);
        Ok(found.map(|(link, peer)| Self { link, peer, asker: asker.agent, agent: agent.clone() }))
    }

    fn question(&self, inquiry: Inquiry) -> Question {
        Question::About { asker: self.asker.clone(), agent: self.agent.agent.clone(), inquiry }
    }

    async fn inquire(&self, cx: &Context, inquiry: Inquiry) -> Result<Answer, Problem> {
        let timeout_ms = questions::patience_ms(cx, &self.link, &self.peer, OBSERVE_MS);
        questions::ask_within(cx, (&self.link, &self.peer), self.question(inquiry), timeout_ms)
            .await
    }

    fn details(&self) -> Vec<Detail> {
        vec![Detail::new("machine", self.peer.name())]
    }

    fn presence(&self, cx: &Context) -> Option<crate::wit::Presence> {
        sightings::row_on(cx, &self.peer, &self.agent.agent).presence
    }

    pub async fn observe(
        self,
        cx: &Context,
        query: Option<ExcerptQuery>,
    ) -> Result<Observation, Problem> {
        let is_live = self.peer.is_live(cx.runtime.now());
        let (excerpt, limitations, advice) = match query {
            _ if !is_live => {
                (None, vec![self.peer.absence().code], Some(self.peer.absence().reason))
            }
            None => (None, Vec::new(), None),
            query => match self.inquire(cx, Inquiry::Observe(query)).await {
                Ok(Answer::Observation(it)) => (it.excerpt, it.limitations, it.advice),
                Ok(_) => return Err(questions::misfit(&self.peer)),
                Err(it) if it.code == "node_unreachable" => (None, vec![it.code], Some(it.reason)),
                Err(problem) => return Err(problem),
            },
        };
        let row = cx.registry.borrow().row_json(&self.agent, cx, cx.runtime.wall_ms());
        let (presence, details) = (self.presence(cx), self.details());
        Ok(Observation { agent: self.agent, row, presence, excerpt, limitations, advice, details })
    }

    pub async fn transcript(self, cx: &Context, turns: Option<u32>) -> Result<TurnList, Problem> {
        match self.inquire(cx, Inquiry::Transcript(turns)).await? {
            Answer::Transcript(list) => Ok(TurnList { agent: self.agent, ..list }),
            _ => Err(questions::misfit(&self.peer)),
        }
    }

    /// `waited` is the answer if the agent is not running.
    pub async fn wait(
        self,
        cx: &Context,
        waited: Waited,
        (until, timeout_ms): (Vec<Liveness>, u64),
        gone: Cancelled,
    ) -> Result<Waited, Problem> {
        let process = self.peer.process_of(&self.agent.agent).unwrap_or_default();
        let question = self.question(Inquiry::Wait { process, until, timeout_ms });
        let removed = async {
            while self.link.peer(&self.peer.id).is_some() {
                cx.links.changed.listen().await.ok();
            }
            Ok(Answer::Waited(waited.clone().into()))
        };
        let (asked, removed) = (
            std::pin::pin!(questions::ask(&self.link, &self.peer, question)),
            std::pin::pin!(removed),
        );
        let answer =
            within(cx, timeout_ms, gone, futures_util::future::select(asked, removed)).await;
        let (end, sequence_before, sequence, presence) =
            match answer.map(|it| it.factor_first().0).transpose()? {
                None => (WaitEnd::TimedOut, 0, 0, self.presence(cx)),
                Some(Answer::Waited(it)) => {
                    let now = |presence| crate::wit::Presence {
                        observed_at_ms: cx.runtime.wall_ms(),
                        ..presence
                    };
                    (it.end, it.sequence_before, it.sequence, it.presence.map(now))
                }
                Some(_) => return Err(questions::misfit(&self.peer)),
            };
        Ok(Waited {
            end,
            sequence_before,
            sequence,
            presence,
            details: self.details(),
            ..waited.clone()
        })
    }
}

/// Asks other nodes to drop those of an agent's messages that `select` takes, and gives them a moment.
/// Returns the numbers of those messages.
pub async fn recall(
    cx: &Rc<Context>,
    target: &Address,
    why: Recall,
    select: impl Fn(&Message) -> bool,
) -> Result<Vec<u64>, Problem> {
    let Some(link) = cx.links.get(&target.goal) else { return Ok(Vec::new()) };
    let lock = cx.store.lock().await;
    let recalled: Vec<_> = cx.store.queue(target, |queue| {
        queue.away().filter(|it| select(it)).filter_map(|it| it.recalled(why)).collect()
    });
    for messages in recalled.chunks(MESSAGES_PER_COMMIT) {
        cx.commit(&lock, messages.to_vec().into(), None).await?;
    }
    drop(lock);
    let may_yet_go = |message: &Message| {
        let current =
            cx.store.open_message(target, message.number).filter(|it| it.phase().is_pending());
        let peer = current.and_then(|it| link.peer(&it.away()?.node));
        peer.is_some_and(|peer| peer.is_live(cx.runtime.now()))
    };
    let dropped = async {
        while recalled.iter().any(may_yet_go) {
            cx.links.changed.listen().await.ok();
        }
    };
    cx.runtime.before(cx.runtime.after(RECALL_MS), dropped).await;
    Ok(recalled.iter().map(|message| message.number).collect())
}
