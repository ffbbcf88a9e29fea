//! The operator's view of messaging as a whole, and its safety switches (G5 to G7).

use std::rc::Rc;

use super::receipts::{self, MAX_LISTED};
use super::remote;
use crate::context::Context;
use crate::delivery::{Event, Message, Phase, Recall};
use crate::scope::{OPERATOR, require_operator};
use crate::store::{Batch, MESSAGES_PER_COMMIT};
use crate::wit::{Address, Caller, Problem, Receipts, Status, Summary, Verification};

pub async fn status(cx: &Context, caller: &Caller) -> Result<Status, Problem> {
    require_operator(caller)?;
    let (mut pending, mut unconfirmed, mut counts) = (Vec::new(), Vec::new(), (0, 0));
    for target in cx.store.targets(None) {
        cx.store.queue(&target, |queue| {
            pending.extend(queue.pending().take(MAX_LISTED - pending.len()).cloned());
            unconfirmed.extend(queue.unconfirmed().take(MAX_LISTED - unconfirmed.len()).cloned());
            counts = (counts.0 + queue.pending_count(), counts.1 + queue.unconfirmed().len());
        });
    }
    let omitted = [("pending_omitted", counts.0), ("unconfirmed_omitted", counts.1)];
    Ok(Status {
        paused: cx.store.is_paused(),
        limits: cx.limits.get().list(),
        pending: receipts::listed(cx, &pending).await,
        unconfirmed: receipts::listed(cx, &unconfirmed).await,
        details: omitted
            .iter()
            .filter_map(|(name, count)| receipts::omitted(name, *count))
            .collect(),
    })
}

pub fn overview(cx: &Context, caller: &Caller) -> Result<Summary, Problem> {
    require_operator(caller)?;
    let goal = caller.goal.as_ref().map(|_| cx.registry.borrow().goal_of(caller)).transpose()?;
    let (mut pending, mut unconfirmed, mut for_operator, mut writing) = (0, 0, 0, 0);
    for target in cx.store.targets(goal.as_deref()) {
        cx.store.queue(&target, |queue| {
            pending += queue.pending_count();
            unconfirmed += queue.unconfirmed().len();
            for_operator += if target.agent == OPERATOR { queue.pending_count() } else { 0 };
            writing += usize::from(queue.under_way().is_some_and(|it| it.phase().is_claimed()));
        });
    }
    Ok(Summary {
        paused: cx.store.is_paused(),
        pending: pending as u64,
        unconfirmed: unconfirmed as u64,
        for_operator: for_operator as u64,
        writing: writing as u64,
        notices: super::notices::notices(cx, goal.as_deref()),
        details: Vec::new(),
    })
}

pub async fn verify(
    cx: &Context,
    caller: &Caller,
    cursor: Option<String>,
) -> Result<Verification, Problem> {
    require_operator(caller)?;
    let (damaged, next_cursor) = cx.store.verify(cursor).await?;
    Ok(Verification { damaged, next_cursor })
}

pub async fn set_paused(
    cx: &Rc<Context>,
    caller: &Caller,
    paused: bool,
) -> Result<Status, Problem> {
    require_operator(caller)?;
    let lock = cx.store.lock().await;
    cx.commit(&lock, Batch { paused: Some(paused), ..Batch::default() }, None).await?;
    cx.couriers.wake_all();
    cx.links.all().iter().for_each(|link| link.touch_all(cx));
    cx.journal.touch_everyone();
    status(cx, caller).await
}

/// The queue of an agent that has been unregistered can still be cleared.
fn queue_named(cx: &Context, caller: &Caller, name: &str) -> Result<Address, Problem> {
    let registry = cx.registry.borrow();
    registry.target(caller, name).or_else(|problem| {
        let goal = registry.goal_of(caller).ok();
        let found = cx.store.targets(None).into_iter().find(|target| match name.split_once('/') {
            Some(named) => named == (&target.goal, &target.agent),
            None => goal.as_ref() == Some(&target.goal) && name == target.agent,
        });
        found.ok_or(problem)
    })
}

/// A message that is being written is past recall, and keeps its true state.
pub async fn clear(cx: &Rc<Context>, caller: &Caller, name: &str) -> Result<Receipts, Problem> {
    require_operator(caller)?;
    let target = queue_named(cx, caller, name)?;
    let lock = cx.store.lock().await;
    let now = cx.store.stamp();
    let (mut cleared, dismissed): (Vec<Message>, Vec<Message>) = cx.store.queue(&target, |queue| {
        let cleared = queue.pending().filter_map(|it| it.after(&Event::Cleared, now));
        let dismissed = queue
            .unconfirmed()
            .chain(queue.away().filter(|it| it.is_open()))
            .filter_map(|it| it.after(&Event::Dismissed, now));
        (cleared.collect(), dismissed.collect())
    });
    let changed = [&cleared[..], &dismissed].concat();
    for (done, batch) in changed.chunks(MESSAGES_PER_COMMIT).enumerate() {
        cx.commit(&lock, batch.to_vec().into(), None).await.map_err(|problem| match done {
            0 => problem,
            _ => {
                let count = cleared.len().min(done * MESSAGES_PER_COMMIT);
                let reason =
                    format!("the oldest {count} were cleared, and then {}", problem.reason);
                Problem { reason, ..problem }
            }
        })?;
    }
    cx.rates.reset(&target);
    drop(lock);
    for number in remote::recall(cx, &target, Recall::Cleared, |_| true).await? {
        let message = cx.store.message(number).await?.filter(|it| it.phase() == Phase::Cleared);
        cleared.extend(message.map(Rc::unwrap_or_clone));
    }
    let more = cleared.len() > MAX_LISTED;
    let cleared: Vec<_> = cleared.into_iter().take(MAX_LISTED).map(Rc::new).collect();
    Ok(Receipts { receipts: receipts::listed(cx, &cleared).await, more })
}
