//! Waiting for requests, and saying what is known of them (R4).

use std::rc::Rc;

use futures_util::future::select_all;

use super::receipts::{self, MAX_BODY_BYTES};
use super::wait::{Cancelled, within};
use crate::context::Context;
use crate::delivery::{Event, Message, Phase};
use crate::requests::{self, Followers, Stuck};
use crate::scope::{Actor, OPERATOR};
use crate::store::Batch;
use crate::wit::{Caller, CollectEnd, Collection, NodeAddress, Problem, RequestStatus};

const MAX_REQUESTS: usize = 100;
/// The limitation of an answer for which a list had no room.
const OMITTED: &str = "answer_omitted";

async fn find(cx: &Context, caller: &Caller, id: &str) -> Result<Rc<Message>, Problem> {
    let message = receipts::find(cx, caller, id).await?;
    if message.request.is_none() {
        let reason = "that message was sent, not asked, so it has no ending; `peerage receipt` says what became of it";
        return Err(Problem::new("not_a_request", reason));
    }
    Ok(message)
}

pub async fn inspect(cx: &Context, caller: &Caller, id: &str) -> Result<RequestStatus, Problem> {
    // An ending that is being stored comes first.
    drop(cx.store.lock().await);
    let message = find(cx, caller, id).await?;
    status(cx, &message, &mut MAX_BODY_BYTES.clone()).await
}

pub async fn collect(
    cx: &Rc<Context>,
    caller: &Caller,
    ids: &[String],
    (any, timeout_ms): (bool, u64),
    mut gone: Cancelled,
) -> Result<Collection, Problem> {
    if !(1..=MAX_REQUESTS).contains(&ids.len()) {
        let reason = format!("name 1 to {MAX_REQUESTS} requests");
        return Err(Problem::new("invalid_argument", reason).with("limit", MAX_REQUESTS));
    }
    let actor = cx.registry.borrow().actor(caller)?;
    let mut collector = Collector { cx, actor, any, requests: Vec::new() };
    for id in ids {
        collector.requests.push(find(cx, caller, id).await?);
    }
    let is_awaited = |it: &&Rc<Message>| collector.is_own(it) && it.is_followed();
    let awaited: Vec<_> = collector.requests.iter().filter(is_awaited).cloned().collect();
    if timeout_ms > 0 && collector.end().is_none() {
        for request in awaited.iter().filter(|it| !it.has_ended()) {
            requests::check_circle(cx, &request.sender, &request.target)?;
        }
    }

    for request in &awaited {
        cx.waiters.enter(request, cx.runtime.now());
        cx.links.wake(&request.sender.goal);
    }
    let collected = async {
        within(cx, timeout_ms, &mut gone, collector.wait()).await.transpose()?;
        collector.hand_over(&mut gone).await
    };
    let collected = collected.await;
    collector.hold_back_news(cx.runtime.now());
    for request in &awaited {
        cx.waiters.leave(request, cx.runtime.now());
        cx.links.wake(&request.sender.goal);
        Followers::wake(cx, &request.target);
    }
    collected
}

struct Collector<'a> {
    cx: &'a Rc<Context>,
    actor: Actor,
    any: bool,
    requests: Vec<Rc<Message>>,
}

impl Collector<'_> {
    /// Whether the caller asked it. Anyone else's look at it tells its asker nothing.
    fn is_own(&self, request: &Message) -> bool {
        match &self.actor {
            _ if request.inbound.is_some() => false,
            Actor::Agent(agent) => request.sender == *agent,
            Actor::Operator => request.sender.agent == OPERATOR,
        }
    }

    /// What one of the caller's requests is stuck at, if it has not been told.
    fn news(&self, message: &Message) -> Option<Stuck> {
        let told = message.request.as_ref()?.stuck.map(|(stuck, _)| stuck);
        stuck_now(self.cx, message).filter(|stuck| self.is_own(message) && told != Some(*stuck))
    }

    fn end(&self) -> Option<CollectEnd> {
        let ended = self.requests.iter().filter(|request| request.has_ended()).count();
        if ended == self.requests.len() || (self.any && ended > 0) {
            return Some(CollectEnd::Ended);
        }
        self.requests.iter().any(|it| self.news(it).is_some()).then_some(CollectEnd::Stuck)
    }

    /// The queued messages that tell the caller of one of its requests.
    fn queued_news(&self, message: &Message) -> impl Iterator<Item = Rc<Message>> {
        let request = message.request.as_ref().filter(|_| self.is_own(message));
        let numbers = request.map(|it| [it.ended().and_then(|ended| ended.reply), it.notice]);
        let open = numbers
            .into_iter()
            .flatten()
            .filter_map(|it| self.cx.store.open_message(&message.sender, it?));
        open.filter(|news| news.phase() == Phase::Queued)
    }

    /// What this call is going to say must not be typed meanwhile.
    fn hold_back_news(&self, until: u64) {
        for news in self.requests.iter().flat_map(|request| self.queued_news(request)) {
            self.cx.offers.hold_back(news.number, until);
            self.cx.couriers.wake(&news.target);
        }
    }

    async fn refresh(&mut self, all: bool) -> Result<(), Problem> {
        for request in self.requests.iter_mut().filter(|it| all || !it.has_ended()) {
            let current = match self.cx.store.followed(&request.target, request.number) {
                None => self.cx.store.message(request.number).await?,
                followed => followed,
            };
            current.into_iter().for_each(|current| *request = current);
        }
        Ok(())
    }

    async fn wait(&mut self) -> Result<(), Problem> {
        loop {
            let open = self.requests.iter().filter(|request| !request.has_ended());
            let changes: Vec<_> =
                open.map(|request| self.cx.waiters.listen(request.number)).collect();
            self.refresh(false).await?;
            self.hold_back_news(u64::MAX);
            if self.end().is_some() {
                self.requests
                    .iter()
                    .filter(|it| it.has_ended())
                    .for_each(|it| self.cx.waiters.changed(it.number));
                return Ok(());
            }
            select_all(changes).await.0.ok();
        }
    }

    /// Makes the answer, and stores that the asker has had it, so that it is not told again.
    async fn hand_over(&mut self, gone: &mut Cancelled) -> Result<Collection, Problem> {
        let cx = self.cx;
        // A caller that has gone is told nothing, so it need not wait for a store that hangs.
        let lock = if gone.try_recv().is_ok() { Some(cx.store.lock().await) } else { None };
        self.refresh(true).await?;
        let (mut statuses, mut room, mut batch) = (Vec::new(), MAX_BODY_BYTES, Batch::default());
        let (end, now) = (self.end().unwrap_or(CollectEnd::TimedOut), cx.store.stamp());
        for message in &self.requests {
            let news = self.news(message);
            let status = status(cx, message, &mut room).await?;
            let is_whole = !status.limitations.iter().any(|code| code == OMITTED);
            statuses.push(status);
            let Some(mut request) =
                message.request.clone().filter(|_| self.is_own(message) && is_whole)
            else {
                continue;
            };
            for told in self.queued_news(message) {
                let event = if told.is_notice() { Event::Outdated } else { Event::HandedOver };
                batch.messages.extend(told.after(&event, now));
            }
            let is_reply_due =
                request.ended().is_some_and(|it| it.reply_id.is_some() && it.reply.is_none());
            if news.is_some()
                || (message.has_ended() && !request.is_told)
                || (is_reply_due && !request.is_collected)
            {
                request.is_collected = is_reply_due;
                (request.is_told, request.stuck) =
                    (message.has_ended(), news.map(|stuck| (stuck, now)));
                let mut told = Message::clone(message);
                told.request = Some(request);
                batch.messages.push(told);
            }
        }
        if let Some(lock) = lock.filter(|_| gone.try_recv().is_ok() && !batch.messages.is_empty()) {
            cx.commit(&lock, batch, None).await?;
        }
        Ok(Collection { end, requests: statuses })
    }
}

fn stuck_now(cx: &Context, message: &Message) -> Option<Stuck> {
    let stuck = requests::stuck_at(cx, message).filter(|_| !message.has_ended());
    stuck.filter(|(_, wait_ms)| *wait_ms == 0).map(|(stuck, _)| stuck)
}

/// `room` is how many bytes of answers the caller can still be given.
async fn status(
    cx: &Context,
    message: &Message,
    room: &mut usize,
) -> Result<RequestStatus, Problem> {
    let ended = message.request.as_ref().and_then(|request| request.ended());
    let (stuck, receipt) =
        (stuck_now(cx, message), receipts::with_body(cx, message, String::new()));
    let explanation = requests::explanation(cx, message, stuck);
    let mut limitations = ended.map(|ended| ended.limitations.clone()).unwrap_or_default();
    let answer = match ended {
        Some(ended) => requests::answer_of(cx, message, ended).await?,
        None => None,
    };
    let reply_id = ended.and_then(|ended| ended.reply_id(&cx.store));
    limitations
        .extend((reply_id.is_some() && answer.is_none()).then(|| "reply_no_longer_kept".into()));
    let fits = answer.as_ref().is_none_or(|answer| answer.len() <= *room);
    limitations.extend((!fits).then(|| OMITTED.to_owned()));
    let answer = answer.filter(|_| fits);
    *room -= answer.as_ref().map_or(0, String::len);

    let origin = message.inbound.as_ref().map_or(cx.store.node_id(), |it| it.node.clone());
    let node = message.away().map_or(cx.store.node_id(), |away| away.node.clone());
    let (goal, agent) = (message.target.goal.clone(), message.target.agent.clone());
    Ok(RequestStatus {
        uid: format!("{}@{origin}", receipt.message_id),
        target: NodeAddress { node, goal, agent },
        receipt,
        ending: ended.map(|ended| ended.ending),
        answer,
        reply_id,
        exit: ended.and_then(|ended| ended.exit),
        ended_at_ms: ended.map(|ended| ended.at.wall_ms),
        reason: ended.map(|ended| ended.reason.clone()).or(stuck.map(|stuck| stuck.code().into())),
        explanation,
        limitations,
        details: Vec::new(),
    })
}
