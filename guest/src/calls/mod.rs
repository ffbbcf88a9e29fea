//! The calls of an exchange. Each checks its caller, asks the parts, and words the answer.

mod audience;
mod bind;
mod collect;
mod events;
mod inbox;
mod journal;
mod links;
pub mod list;
mod notices;
pub mod observe;
mod outputs;
mod receipts;
mod remote;
mod rename;
mod report;
mod send;
mod switches;
pub mod transcript;
pub mod wait;
mod watch;
mod withdraw;

use std::rc::Rc;

pub use self::inbox::Offers;
pub use self::journal::Journal;
pub use self::outputs::{Output, Outputs};
use crate::context::Context;
use crate::housekeeping;
use crate::links::Links;
use crate::wit::*;

/// A call that is answered in a step. `wit/` describes each.
#[derive(Debug, Clone)]
pub enum Request {
    Ready,
    Bind(Box<Binding>),
    Signal { event: String, prompt: Option<String> },
    Directory(Page),
    Observe { agent: String, excerpt: Option<ExcerptQuery> },
    Send { target: String, letter: Letter, mode: Mode },
    ReplyTo { message_id: String, letter: Letter },
    Receipt(String),
    Settle { message_id: String, timeout_ms: u64 },
    Inbox { agent: Option<String>, mark_read: bool },
    OfferInbox { max_bytes: u64, split: bool },
    ConfirmRead(Vec<String>),
    Log(LogQuery),
    Wait { agent: String, until: Vec<Liveness>, timeout_ms: u64 },
    Explain(String),
    Status,
    Overview,
    Verify(Option<String>),
    SetPaused(bool),
    Clear(String),
    Report(TurnReport),
    Transcript { agent: String, turns: Option<u32> },
    Ask { target: String, letter: Letter, mode: Mode, waits: bool },
    Collect { message_ids: Vec<String>, any: bool, timeout_ms: u64 },
    Inspect(String),
    Withdraw(String),
    Everyone,
    Events { since_ms: Option<i64>, cursor: Option<String>, timeout_ms: u64 },
    ExpectExit(String),
    Rename { change: NameChange, cursor: Option<String> },
    RetireGoal { goal: String, clear: bool, cursor: Option<String> },
    Watch { cursor: Option<String>, timeout_ms: u64 },
    Introduce,
    ShareGoal { name: String, key: String },
    AdmitNode(Member),
    AdmitGuest { member: Member, own_name: String },
    JoinGoal { goal: String, owner: Member, via: Option<String> },
    RevokeNode(String),
    LeaveLink(String),
    ListLinks { probe: bool },
    TakeFrames { goal: String, guest: Option<String>, timeout_ms: u64 },
    ReceiveFrames { goal: String, sender: String, frames: Vec<String> },
    AskToRegister(String),
    TakeRegistrations { timeout_ms: u64 },
    AnswerRegistration { agent: Address, refusal: Option<Problem> },
}

pub async fn serve(
    cx: &Rc<Context>,
    caller: &Caller,
    request: Request,
    gone: wait::Cancelled,
) -> Result<Output, Problem> {
    cx.ensure_open().await?;
    housekeeping::run_when_due(cx);
    Links::notice_loads(cx);
    let done = |()| Reply::Done(Vec::new());
    let reply = match request {
        Request::Ready => Ok(done(())),
        Request::Bind(binding) => bind::bind(cx, caller, *binding).await.map(done),
        Request::Signal { event, prompt } => {
            report::signal(cx, caller, &event, prompt.as_deref()).map(done)
        }
        Request::Directory(page) => Ok(Reply::Packet(list::directory(cx, caller, &page).await)),
        Request::Explain(agent) => list::explain(cx, caller, &agent).await.map(Reply::Explanation),
        Request::Observe { agent, excerpt } => {
            observe::observe(cx, caller, &agent, excerpt).await.map(Reply::Observation)
        }
        Request::Send { target, letter, mode } => {
            send::send(cx, caller, &target, letter, mode).await.map(Reply::Receipt)
        }
        Request::ReplyTo { message_id, letter } => {
            send::reply_to(cx, caller, &message_id, letter).await.map(Reply::Receipt)
        }
        Request::Receipt(id) => receipts::receipt(cx, caller, &id).await.map(Reply::Receipt),
        Request::Log(query) => receipts::log(cx, caller, query).await.map(Reply::Receipts),
        Request::Inbox { agent, mark_read } => {
            inbox::inbox(cx, caller, agent.as_deref(), mark_read).await.map(Reply::Receipts)
        }
        Request::OfferInbox { max_bytes, split } => {
            inbox::offer(cx, caller, max_bytes, split).await.map(Reply::Receipts)
        }
        Request::ConfirmRead(tokens) => inbox::confirm(cx, caller, &tokens).await.map(done),
        Request::Wait { agent, until, timeout_ms } => {
            wait::wait(cx, caller, &agent, until, timeout_ms, gone).await.map(Reply::Waited)
        }
        Request::Settle { message_id, timeout_ms } => {
            wait::settle(cx, caller, &message_id, timeout_ms, gone).await.map(Reply::Settlement)
        }
        Request::Status => switches::status(cx, caller).await.map(Reply::Status),
        Request::Overview => return switches::overview(cx, caller).map(Output::Summary),
        Request::Verify(cursor) => {
            return switches::verify(cx, caller, cursor).await.map(Output::Verification);
        }
        Request::SetPaused(paused) => {
            switches::set_paused(cx, caller, paused).await.map(Reply::Status)
        }
        Request::Clear(agent) => switches::clear(cx, caller, &agent).await.map(Reply::Receipts),
        Request::Report(report) => {
            return report::report(cx, caller, report).await.map(Output::Reported);
        }
        Request::Transcript { agent, turns } => {
            return transcript::transcript(cx, caller, &agent, turns).await.map(Output::TurnList);
        }
        Request::Ask { target, letter, mode, waits } => {
            send::ask(cx, caller, (&target, letter, mode), waits).await.map(Reply::Receipt)
        }
        Request::Collect { message_ids, any, timeout_ms } => {
            return collect::collect(cx, caller, &message_ids, (any, timeout_ms), gone)
                .await
                .map(Output::Collection);
        }
        Request::Inspect(id) => {
            return collect::inspect(cx, caller, &id).await.map(Output::RequestStatus);
        }
        Request::Withdraw(id) => withdraw::withdraw(cx, caller, &id).await.map(Reply::Receipt),
        Request::Everyone => return list::everyone(cx, caller).await.map(Output::Names),
        Request::Events { since_ms, cursor, timeout_ms } => {
            let start = (since_ms, cursor.as_deref());
            return events::events(cx, caller, start, timeout_ms, gone)
                .await
                .map(Output::HistoryPage);
        }
        Request::ExpectExit(agent) => events::expect_exit(cx, caller, &agent).map(done),
        Request::Rename { change, cursor } => {
            return rename::rename(cx, caller, &change, cursor).await.map(Output::Moved);
        }
        Request::RetireGoal { goal, clear, cursor } => {
            return rename::retire_goal(cx, caller, &goal, clear, cursor).await.map(Output::Moved);
        }
        Request::Watch { cursor, timeout_ms } => {
            return watch::watch(cx, caller, cursor, timeout_ms, gone)
                .await
                .map(Output::ChangePage);
        }
        Request::Introduce => return links::introduce(cx, caller).await.map(Output::NodeId),
        Request::ShareGoal { name, key } => {
            return links::share(cx, caller, name, key).await.map(Output::Link);
        }
        Request::AdmitNode(member) => {
            return links::admit_node(cx, caller, member).await.map(Output::Link);
        }
        Request::AdmitGuest { member, own_name } => {
            return links::admit_guest(cx, caller, member, own_name).await.map(Output::Link);
        }
        Request::JoinGoal { goal, owner, via } => {
            return links::join(cx, caller, &goal, owner, via).await.map(Output::Link);
        }
        Request::RevokeNode(name) => {
            return links::revoke(cx, caller, &name).await.map(Output::Link);
        }
        Request::LeaveLink(goal) => links::leave(cx, caller, &goal).await.map(Reply::Done),
        Request::ListLinks { probe } => {
            return links::list(cx, caller, probe).await.map(Output::Links);
        }
        Request::TakeFrames { goal, guest, timeout_ms } => {
            let taken = links::take_frames(cx, caller, (&goal, guest.as_deref()), timeout_ms, gone);
            return taken.await.map(Output::Frames);
        }
        Request::ReceiveFrames { goal, sender, frames } => {
            links::receive_frames(cx, caller, (&goal, &sender), frames).await.map(Reply::Done)
        }
        Request::AskToRegister(agent) => links::ask_to_register(cx, caller, &agent).await.map(done),
        Request::TakeRegistrations { timeout_ms } => {
            return links::take_registrations(cx, caller, timeout_ms, gone)
                .await
                .map(Output::Addresses);
        }
        Request::AnswerRegistration { agent, refusal } => {
            links::answer_registration(cx, caller, &agent, refusal.as_ref()).map(done)
        }
    };
    reply.map(Output::Reply)
}
