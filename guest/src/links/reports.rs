//! A receipt's way back to the node that accepted its message, with a request's ending (L2).

use std::rc::Rc;

use super::wire::{End, Item, Report, mark_of};
use super::{Link, Peer};
use crate::context::Context;
use crate::delivery::{Event, Message, hold_of};
use crate::requests::{self, Ended};
use crate::store::{Batch, keys, records};
use crate::wit::{Address, Ending, Problem};

/// Without its answer.
fn report_of(cx: &Context, message: &Message) -> Option<Report> {
    let (inbound, request) = (message.inbound.as_ref()?, message.request.as_ref());
    let hold = message.phase().is_pending().then(|| hold_of(cx, message));
    let stuck = request.and_then(|request| request.stuck).map(|(stuck, _)| stuck);
    let end = request.and_then(|request| request.ended()).map(|ended| End {
        ending: ended.ending,
        reason: ended.reason.clone(),
        reply_id: ended.reply_id(&cx.store),
        answer: None,
        exit: ended.exit,
        limitations: ended.limitations.clone(),
    });
    let mut report = Report {
        id: inbound.id.clone(),
        attempt: inbound.attempt,
        revision: inbound.revision,
        mark: 0,
        is_handed_back: inbound.is_handed_back,
        state: message.state(),
        note: message.note().cloned(),
        hold: hold.map(|hold| (hold.code().to_owned(), hold.explanation())),
        is_open: message.is_open(),
        stuck: stuck.zip(requests::explanation(cx, message, stuck)),
        end,
    };
    report.mark = mark_of(&report);
    Some(report)
}

pub fn note_owed(cx: &Context, link: &Link, target: &Address) {
    cx.store.queue(target, |queue| {
        for message in queue.unsettled() {
            let origin = message.inbound.as_ref().and_then(|inbound| link.peer(&inbound.node));
            if let Some((origin, report)) = origin.zip(report_of(cx, message)) {
                origin.outbox.borrow_mut().owe(message.number, target, report.mark);
            }
        }
    });
}

fn unsettled(cx: &Context, peer: &Peer, target: &Address, number: u64) -> Option<Rc<Message>> {
    let found = cx.store.queue(target, |queue| queue.unsettled_one(number).cloned());
    found.filter(|it| it.inbound.as_ref().is_some_and(|inbound| inbound.node == peer.id))
}

/// None if this node is owed no report of it.
pub async fn make(
    cx: &Context,
    peer: &Peer,
    target: &Address,
    number: u64,
) -> Result<Option<Item>, Problem> {
    let Some(message) = unsettled(cx, peer, target, number) else { return Ok(None) };
    let Some(mut report) = report_of(cx, &message) else { return Ok(None) };
    let ended = message.request.as_ref().and_then(|request| request.ended());
    if let Some((end, ended)) = report.end.as_mut().zip(ended) {
        end.answer = requests::answer_of(cx, &message, ended).await?;
    }
    Ok(Some(Item::Report(report)))
}

pub async fn take(
    cx: &Rc<Context>,
    peer: &Peer,
    report: Report,
    is_latest: bool,
) -> Result<(), Problem> {
    let (ack, lock) = (Item::Ack(report.id.clone(), report.mark), cx.store.lock().await);
    let found = match cx.store.number_of(&report.id) {
        Some(number) => cx.store.message(number).await?,
        None => None,
    };
    let known = found.as_ref().and_then(|it| it.away());
    let known = known.filter(|away| away.node == peer.id && away.attempt == report.attempt);
    if let Some((message, away)) = found.as_ref().zip(known) {
        let hold = report.hold.clone();
        if report.revision > away.revision {
            cx.commit(&lock, mirrored(cx, message, report), None).await?;
            peer.outbox.borrow_mut().forget(message.number);
        } else if report.revision < away.revision || !is_latest {
            // Only the order of frames tells which of two holds is the later.
            return Ok(());
        }
        match hold {
            Some(hold) => drop(peer.holds.borrow_mut().insert(message.number, hold)),
            None => drop(peer.holds.borrow_mut().remove(&message.number)),
        }
        cx.journal.touch_agent(&message.target);
    }
    peer.outbox.borrow_mut().reply(ack);
    Ok(())
}

fn mirrored(cx: &Context, message: &Message, report: Report) -> Batch {
    let now = cx.store.stamp();
    if report.is_handed_back {
        return vec![message.back_home(now)].into();
    }
    let (mut message, mut batch) = (message.clone(), Batch::default());
    message.mirror(report.state, report.note, now);
    message = message.after(&Event::Dismissed, now).filter(|_| !report.is_open).unwrap_or(message);
    if let Some(away) = &mut message.outbound {
        (away.revision, away.stuck) = (report.revision, report.stuck);
    }
    if let Some((request, end)) = message.request.as_mut().zip(report.end) {
        let End { ending, reason, reply_id, answer, exit, limitations } = end;
        let has_text = answer.is_some();
        if request.end(Ended {
            reply_id,
            has_text,
            exit,
            limitations,
            ..Ended::new(ending, &reason, now)
        }) {
            let key = keys::numbered(keys::ANSWERS, message.number);
            batch.others.extend(answer.map(|answer| records::put(key, &answer)));
            // The reply itself follows, and tells the asker.
            request.is_told |= ending == Ending::Answered;
            let notice =
                request.notice.take().and_then(|it| cx.store.open_message(&message.sender, it));
            batch.messages.extend(notice.and_then(|notice| notice.after(&Event::Outdated, now)));
        }
    }
    batch.messages.push(message);
    batch
}

/// Once its origin knows how it came to rest, a message need not stay in memory.
pub async fn take_ack(cx: &Context, peer: &Peer, id: &str, mark: u64) -> Result<(), Problem> {
    let lock = cx.store.lock().await;
    let Some(number) = cx.store.number_of_inbound(id) else { return Ok(()) };
    let target = peer.outbox.borrow().messages.get(&number).map(|(target, _)| target.clone());
    let message = target.and_then(|target| unsettled(cx, peer, &target, number));
    let is_current = |it: &Rc<Message>| report_of(cx, it).is_some_and(|report| report.mark == mark);
    let Some(mut message) = message.filter(is_current).map(Rc::unwrap_or_clone) else {
        return Ok(());
    };
    let has_come_to_rest = !message.is_open() && !message.is_followed();
    if has_come_to_rest {
        message.inbound.iter_mut().for_each(|inbound| inbound.is_settled = true);
        // This is no change to report, so it passes by the context.
        cx.store.commit(&lock, vec![message].into()).await?;
    }
    cx.links.changed.notify();
    let mut outbox = peer.outbox.borrow_mut();
    outbox.forget(number);
    outbox.acknowledged.extend((!has_come_to_rest).then_some((number, mark)));
    Ok(())
}
