//! `rename` and `retire-goal`: says whether a move may begin (E4, E5).

use std::rc::Rc;

use super::receipts::{self, MAX_LISTED};
use crate::context::Context;
use crate::registry::{edits, names};
use crate::renaming::{self, Move};
use crate::runtime::Guard;
use crate::scope::require_operator;
use crate::wit::{Address, Caller, Moved, NameChange, Problem};

/// How often and for how long to ask whether a write has ended. One is given up on after 10 s.
const RECHECK_MS: u64 = 20;
const WRITE_MS: u64 = 12_000;

pub async fn rename(
    cx: &Rc<Context>,
    caller: &Caller,
    change: &NameChange,
    cursor: Option<String>,
) -> Result<Moved, Problem> {
    require_operator(caller)?;
    let NameChange { goal, agent, to } = edits::spelled_change(change)?;
    if agent.is_none() {
        check_unlinked(cx, &goal)?;
    }
    let is_registered = |goal: &str, agent: Option<&String>| {
        let registry = cx.registry.borrow();
        registry.goal(goal).is_some_and(|goal| agent.is_none_or(|it| goal.can_address(it)))
    };
    let has_new =
        if agent.is_some() { is_registered(&goal, Some(&to)) } else { is_registered(&to, None) };
    if !has_new || is_registered(&goal, agent.as_ref()) {
        let reason =
            "the registry must have the new name and lack the old; change and load it first";
        return Err(Problem::new("invalid_argument", reason));
    }
    let moving = Move { goal, agent, to, is_removal: false };
    let mut messages = 0;
    if cursor.is_none() {
        let lock = lock_between_writes(cx, &moving).await?;
        let renamed = moving.sessions(cx).into_iter().filter_map(|it| moving.apply(it.agent()));
        let is_running = |agent: &Address| cx.sessions.running(agent).is_some();
        if let Some(Address { agent, .. }) = renamed.into_iter().find(is_running) {
            let reason = format!("another process is still bound as {agent}; end it first");
            return Err(Problem::new("agent_already_running", reason));
        }
        messages = renaming::move_live(cx, &lock, &moving).await?.moved;
    }
    let (more, next_cursor) = renaming::move_past(cx, &moving, cursor).await?;
    Ok(Moved { messages: messages + more, cleared: Vec::new(), next_cursor })
}

pub async fn retire_goal(
    cx: &Rc<Context>,
    caller: &Caller,
    goal: &str,
    clear: bool,
    cursor: Option<String>,
) -> Result<Moved, Problem> {
    require_operator(caller)?;
    let goal = edits::goal_id(goal)?;
    check_unlinked(cx, &goal)?;
    let moving = Move { to: format!("{goal}~removed"), goal, agent: None, is_removal: true };
    let (mut messages, mut cleared) = (0, Vec::new());
    if cursor.is_none() {
        cx.sessions.refresh(&cx.sessions.running_in(&moving.goal)).await;
        let lock = lock_between_writes(cx, &moving).await?;
        check_unused(cx, &moving.goal, clear)?;
        let mut live = renaming::move_live(cx, &lock, &moving).await?;
        live.cleared.truncate(MAX_LISTED);
        (messages, cleared) = (live.moved, receipts::listed(cx, &live.cleared).await);
    }
    let (more, next_cursor) = renaming::move_past(cx, &moving, cursor).await?;
    Ok(Moved { messages: messages + more, cleared, next_cursor })
}

fn check_unlinked(cx: &Context, goal: &str) -> Result<(), Problem> {
    let reason = format!("other machines know {goal} by that name; run `peerage link leave` first");
    cx.links.get(goal).map_or(Ok(()), |_| Err(Problem::new("goal_linked", reason)))
}

fn check_unused(cx: &Context, goal: &str, clear: bool) -> Result<(), Problem> {
    let running = cx.sessions.running_in(goal);
    if !running.is_empty() {
        let names = names::listed(running.iter().map(|it| it.agent().agent.as_str()));
        let reason = format!("{goal} has agents that are running ({names}); end them first");
        return Err(Problem::new("goal_in_use", reason));
    }
    let pending = |target: &Address| cx.store.queue(target, |queue| queue.pending_count());
    let waiting: usize = cx.store.targets(Some(goal)).iter().map(pending).sum();
    if waiting > 0 && !clear {
        let reason = format!(
            "messages still wait in {goal} ({waiting}); `peerage messages status` shows them, and \
             --force clears them"
        );
        return Err(Problem::new("messages_waiting", reason).with("waiting", waiting));
    }
    Ok(())
}

/// A courier must tell the outcome of its write under the name that it began with.
async fn lock_between_writes(cx: &Context, moving: &Move) -> Result<Guard, Problem> {
    let deadline = cx.runtime.after(WRITE_MS);
    let is_writing = |target: &Address| {
        let is_claimed =
            cx.store.queue(target, |it| it.under_way().is_some_and(|it| it.phase().is_claimed()));
        is_claimed && moving.apply(target).is_some()
    };
    while cx.runtime.now() < deadline {
        let lock = cx.store.lock().await;
        if !cx.store.targets(Some(&moving.goal)).iter().any(is_writing) {
            return Ok(lock);
        }
        drop(lock);
        cx.runtime.sleep(RECHECK_MS).await;
    }
    Err(Problem::new("write_under_way", "a message is being written to it; try again"))
}
