//! Ends the messages that have waited too long (S5), and stops showing old unconfirmed ones.

use std::rc::Rc;

use super::{Event, Message};
use crate::context::Context;
use crate::store::MESSAGES_PER_COMMIT;
use crate::wit::{Address, Problem};

/// An unconfirmed message is shown for as long as a pending one waits.
fn time_left_ms(cx: &Context, message: &Message) -> u64 {
    let since = if message.phase().is_pending() { message.accepted } else { message.updated() };
    (cx.limits.get().expiry_seconds * 1000).saturating_sub(cx.store.age_ms(since))
}

/// When the next of an agent's messages is due.
pub fn next_due_ms(cx: &Context, target: &Address) -> Option<u64> {
    cx.store.queue(target, |queue| {
        let oldest = queue.pending_here().filter(|it| !it.phase().is_claimed()).take(2);
        oldest.chain(queue.unconfirmed()).map(|message| time_left_ms(cx, message)).min()
    })
}

fn due(cx: &Context, target: &Address) -> Vec<Message> {
    let (now, is_due) = (cx.store.stamp(), |it: &&Rc<Message>| time_left_ms(cx, it) == 0);
    let most = cx.limits.get().max_pending_per_target as usize;
    cx.store.queue(target, |queue| {
        // The first may be a steer that has overtaken the second.
        let pending = || queue.pending_here().filter(|it| !it.phase().is_claimed());
        let expired = pending().take(2).filter(is_due).chain(pending().skip(2).take_while(is_due));
        let surplus = queue.unconfirmed().len().saturating_sub(most);
        let old = queue.unconfirmed().enumerate().filter(|(at, it)| *at < surplus || is_due(it));
        let dismissed = old.filter_map(|(_, message)| message.after(&Event::Dismissed, now));
        let expired = expired.filter_map(|message| message.after(&Event::Expired, now));
        dismissed.chain(expired).take(MESSAGES_PER_COMMIT).collect()
    })
}

pub async fn expire(cx: &Rc<Context>, target: &Address) -> Result<(), Problem> {
    while !due(cx, target).is_empty() {
        let lock = cx.store.lock().await;
        cx.commit(&lock, due(cx, target).into(), None).await?;
    }
    Ok(())
}
