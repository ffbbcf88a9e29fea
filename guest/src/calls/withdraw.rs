//! Takes back one pending message (R7).

use std::rc::Rc;

use super::{receipts, remote};
use crate::context::Context;
use crate::delivery::{Event, Phase, Recall};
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
    remote::recall(cx, &message.target, Recall::Cancelled, |it| it.number == message.number)
        .await?;
    // A request's ending is stored next, and belongs in the receipt.
    crate::requests::bring_up_to_date(cx, &message.target).await?;
    let message = receipts::find(cx, caller, id).await?;
    let why = match message.phase() {
        Phase::Cleared => return receipts::whole(cx, &message).await,
        Phase::Expired => "it has expired already",
        phase if let Some(away) = message.away().filter(|_| phase.is_pending()) => {
            let reason = format!(
                "{} has it and has not answered; it is dropped if it still waits when that machine is heard",
                away.machine
            );
            return Err(Problem::new("node_unreachable", reason).with("machine", &away.machine));
        }
        phase if phase.is_pending() => {
            "it is being written now; see what becomes of it with `peerage receipt`"
        }
        _ => "it has gone out already; send another message to say so",
    };
    Err(Problem::new("not_pending", format!("that message cannot be taken back: {why}")))
}
