//! Takes back one pending message (R7).

use std::rc::Rc;

use super::receipts;
use crate::context::Context;
use crate::delivery::{Event, Phase};
use crate::scope::Actor;
use crate::wit::{Caller, Problem, Receipt};

pub async fn withdraw(cx: &Rc<Context>, caller: &Caller, id: &str) -> Result<Receipt, Problem> {
    let actor = cx.registry.borrow().actor(caller)?;
    let message = receipts::find(cx, caller, id).await?;
    if matches!(&actor, Actor::Agent(agent) if *agent != message.sender || message.is_notice()) {
        let reason = "only its sender or the operator can take a message back";
        return Err(Problem::new("not_sender", reason));
    }
    cx.apply(&message.target, message.number, &Event::Cancelled).await?;
    // A request's ending is stored next, and belongs in the receipt.
    crate::requests::bring_up_to_date(cx, &message.target).await?;
    let message = receipts::find(cx, caller, id).await?;
    let why = match message.phase() {
        Phase::Cleared => return receipts::whole(cx, &message).await,
        Phase::Expired => "it has expired already",
        phase if phase.is_pending() => {
            "it is being written now; see what becomes of it with `peerage receipt`"
        }
        _ => "it has gone out already; send another message to say so",
    };
    Err(Problem::new("not_pending", format!("that message cannot be taken back: {why}")))
}
