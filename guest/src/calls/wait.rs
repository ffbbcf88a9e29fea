//! Waiting for an agent's state (W), and for a message's outcome.

use std::rc::Rc;

use futures_util::future::{Either, select};

use super::receipts;
use super::remote::Remote;
use crate::context::Context;
use crate::delivery::{Hold, Phase, hold_of};
use crate::presence::Session;
use crate::wit::{Address, Caller, Liveness, Problem, Settlement, Verdict, WaitEnd, Waited};

/// Ends early when its caller has gone.
pub type Cancelled = futures_channel::oneshot::Receiver<()>;

/// The future's value, or none if the time runs out or the caller goes first.
pub async fn within<T>(
    cx: &Context,
    timeout_ms: u64,
    gone: impl Future + Unpin,
    wait: impl Future<Output = T>,
) -> Option<T> {
    let wait = std::pin::pin!(wait);
    match cx.runtime.before(cx.runtime.after(timeout_ms), select(wait, gone)).await? {
        Either::Left((value, _)) => Some(value),
        Either::Right(_) => None,
    }
}

pub async fn wait(
    cx: &Context,
    caller: &Caller,
    name: &str,
    mut until: Vec<Liveness>,
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<Waited, Problem> {
    let agent = cx.registry.borrow().target(caller, name)?;
    if until.iter().any(|state| matches!(state, Liveness::Unknown | Liveness::Unreachable)) {
        let reason = "a wait is for working, blocked, idle or done; choose among those";
        return Err(Problem::new("invalid_argument", reason));
    }
    if until.is_empty() {
        until = vec![Liveness::Idle, Liveness::Blocked];
    }
    match Remote::find(cx, caller, &agent).await? {
        Some(remote) => remote.wait(cx, not_running(cx, agent), (until, timeout_ms), gone).await,
        None => {
            wait_here(cx, agent.clone(), cx.sessions.running(&agent), until, timeout_ms, gone).await
        }
    }
}

fn not_running(cx: &Context, agent: Address) -> Waited {
    Waited {
        end: WaitEnd::NotRunning,
        work_item: cx.registry.borrow().current_work(&agent),
        agent,
        presence: None,
        sequence_before: 0,
        sequence: 0,
        details: Vec::new(),
    }
}

pub async fn wait_here(
    cx: &Context,
    agent: Address,
    session: Option<Rc<Session>>,
    until: Vec<Liveness>,
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<Waited, Problem> {
    let mut waited = not_running(cx, agent);
    let Some(session) = session else { return Ok(waited) };
    let binding = session.binding();
    let offered = cx.providers.get(&binding.provider).is_some_and(|it| it.pinned_waits);
    if !offered || !cx.providers.can_look(&binding) {
        let provider = &binding.provider;
        let reason = format!("the provider {provider} has no pinned waits; ask the agent to reply");
        return Err(Problem::new("wait_not_supported", reason));
    }

    let mut before = None;
    let watch = async {
        let _polled = cx.sessions.watch(&session);
        // What the first look changes may have happened long ago, so the count starts after it.
        let mut look = cx.sessions.look(&session).await;
        while !session.has_ended() && look.is_none_or(|look| look.seen.is_err()) {
            cx.sessions.next_look(&session).await;
            look = session.last_look();
        }
        let before = *before.insert(session.changes().sequence);
        loop {
            if until.iter().any(|state| session.changes().entered(*state) > before) {
                return WaitEnd::Reached;
            }
            if session.has_ended() {
                return WaitEnd::NotRunning;
            }
            session.changed.listen().await.ok();
        }
    };
    waited.end = within(cx, timeout_ms, gone, watch).await.unwrap_or(WaitEnd::TimedOut);
    waited.sequence = session.changes().sequence;
    waited.sequence_before = before.unwrap_or(waited.sequence);
    let is_seen = !session.has_ended() && session.last_look().is_some();
    waited.presence = is_seen.then(|| cx.sessions.presence_of(&session));
    Ok(waited)
}

pub async fn settle(
    cx: &Context,
    caller: &Caller,
    id: &str,
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<Settlement, Problem> {
    let found = receipts::find(cx, caller, id).await?;
    let open = || cx.store.open_message(&found.target, found.number);
    let provider_failed = async {
        while let Some(message) = open().filter(|it| it.is_open() && !it.phase().is_unconfirmed()) {
            if message.phase().is_pending()
                && matches!(hold_of(cx, &message), Hold::WriteFailed(_) | Hold::Unreachable(_))
            {
                return true;
            }
            match message.away() {
                Some(_) => drop(cx.links.changed.listen().await),
                None => cx.couriers.progress(&found.target).await,
            }
        }
        false
    };
    let provider_failed = within(cx, timeout_ms, gone, provider_failed).await;
    let message = match open() {
        Some(open) => open,
        None => receipts::find(cx, caller, id).await?,
    };
    let verdict = match message.phase() {
        Phase::Active | Phase::Read => Verdict::Arrived,
        Phase::Expired | Phase::Cleared => Verdict::Dropped,
        Phase::Stalled | Phase::InDoubt => Verdict::Unknown,
        _ if provider_failed == Some(true) => Verdict::ProviderFailed,
        _ => Verdict::TimedOut,
    };
    Ok(Settlement { verdict, receipt: receipts::whole(cx, &message).await? })
}
