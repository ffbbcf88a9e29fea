//! Answers other nodes' questions. Whoever asks has a peer's rights at most (L3).

use std::pin::pin;
use std::rc::Rc;

use futures_channel::oneshot;
use futures_util::future::{Either, select};

use super::contact::HEARTBEAT_MS;
use super::wire::{Answer, Inquiry, Item, Question};
use super::{Link, Peer, roster, sightings};
use crate::calls::{observe, transcript, wait};
use crate::context::Context;
use crate::scope::{NOT_AUTHORIZED, OPERATOR};
use crate::wit::{Address, Problem};

/// A question is abandoned once its node has been there this long without repeating it, or away
/// for the second time.
const UNREPEATED_MS: u64 = 20_000;
const AWAY_MS: u64 = 3_600_000;
const MAX_SERVED: usize = 4_096;
/// How long a node that leaves waits for the host to take its last answer.
const FAREWELL_MS: u64 = 500;

pub struct Served {
    repeated_at: u64,
    /// Kept where asking again could give another.
    answer: Option<Result<Answer, Problem>>,
}

fn is_abandoned(cx: &Context, peer: &Peer, served: &Served) -> bool {
    let contact = peer.contact.get();
    match contact.is_live(cx.runtime.now()) {
        true => cx.runtime.since(served.repeated_at.max(contact.live_since)) > UNREPEATED_MS,
        false => cx.runtime.since(served.repeated_at) > AWAY_MS,
    }
}

pub fn begin(cx: &Rc<Context>, link: &Rc<Link>, peer: &Rc<Peer>, id: u64, question: Question) {
    let (mut all, repeated_at) = (peer.served.borrow_mut(), cx.runtime.now());
    if let Some(served) = all.get_mut(&id) {
        served.repeated_at = repeated_at;
        served
            .answer
            .iter()
            .for_each(|it| peer.outbox.borrow_mut().reply(Item::Answer(id, it.clone())));
        return;
    }
    all.retain(|_, served| served.answer.is_none() || !is_abandoned(cx, peer, served));
    if all.len() < MAX_SERVED {
        all.insert(id, Served { repeated_at, answer: None });
        cx.runtime.spawn(serve(Rc::clone(cx), Rc::clone(link), Rc::clone(peer), id, question));
    }
}

async fn serve(cx: Rc<Context>, link: Rc<Link>, peer: Rc<Peer>, id: u64, question: Question) {
    let only_reads = matches!(
        question,
        Question::Look(_)
            | Question::About { inquiry: Inquiry::Observe(_) | Inquiry::Transcript(_), .. }
    );
    let (is_wait, is_farewell) = (
        matches!(question, Question::About { inquiry: Inquiry::Wait { .. }, .. }),
        matches!(question, Question::Leave),
    );
    let abandoned = async {
        let is_over =
            || peer.served.borrow().get(&id).is_none_or(|it| is_abandoned(&cx, &peer, it));
        while !is_wait || (!is_over() && link.check_current().is_ok()) {
            cx.runtime.sleep(HEARTBEAT_MS).await;
        }
    };
    let answer = match select(pin!(answer(&cx, &link, &peer, question)), pin!(abandoned)).await {
        Either::Left((answer, _)) => Some(answer),
        Either::Right(_) => None,
    };
    let served = peer.served.borrow_mut().remove(&id);
    let Some((served, answer)) = served.zip(answer) else { return };
    if !only_reads {
        peer.served.borrow_mut().insert(id, Served { answer: Some(answer.clone()), ..served });
    }
    peer.outbox.borrow_mut().reply(Item::Answer(id, answer));
    link.to_send.notify();
    if is_farewell {
        part_from(&cx, &link, &peer).await.ok();
    }
}

/// The answer must go first, since none can afterwards.
async fn part_from(cx: &Rc<Context>, link: &Link, peer: &Peer) -> Result<(), Problem> {
    let taken = async {
        while !peer.outbox.borrow().replies.is_empty() {
            link.sent.listen().await.ok();
        }
    };
    cx.runtime.before(cx.runtime.after(FAREWELL_MS), taken).await;
    if link.membership().owner == peer.id {
        return roster::take_revocation(cx, link).await;
    }
    let remove = |roster: &mut roster::Roster| {
        roster.remove(&peer.id);
        Ok(())
    };
    if link.is_owned() { roster::change(cx, link, remove).await } else { Ok(()) }
}

async fn answer(
    cx: &Rc<Context>,
    link: &Link,
    peer: &Peer,
    question: Question,
) -> Result<Answer, Problem> {
    // The cause is this node's own business, and may name its files.
    let withheld = |problem: Problem| match problem.code.starts_with("store_") {
        true => Problem::new(
            &problem.code,
            "the other machine's store has failed; run `peerage doctor` there",
        ),
        false => problem,
    };
    let may_admit = link.is_owned() && peer.node.borrow().via.is_none();
    match question {
        Question::Leave => Ok(Answer::Done),
        _ if link.trouble(cx).is_some() => {
            let reason =
                "the other machine's link is not in order; run `peerage link status` there";
            Err(Problem::new("node_unreachable", reason))
        }
        Question::Look(agents) => Ok(sightings::rows(cx, link, agents).await),
        Question::About { asker, agent, inquiry } => {
            let (asker, agent) = (link.address(&asker), link.address(&agent));
            let is_registered = |it: &Address| cx.registry.borrow().is_registered(it);
            if !is_registered(&agent) || !(asker.agent == OPERATOR || is_registered(&asker)) {
                let reason = "the other machine knows no such agent yet; try again";
                return Err(Problem::new(NOT_AUTHORIZED, reason));
            }
            inquire(cx, agent, inquiry).await.map_err(withheld)
        }
        Question::Register(name) if link.is_owned() => {
            cx.links.registrations.ask_host(cx, link, &name).await.map(|()| Answer::Done)
        }
        Question::AdmitGuest(member) if may_admit => {
            let admitted = roster::admit(cx, link, member, Some(peer.id.clone())).await;
            admitted.map(|()| Answer::Done).map_err(withheld)
        }
        _ => Err(Problem::new(
            "not_link_owner",
            "that is only for the owner to do, and not for a guest to ask",
        )),
    }
}

async fn inquire(cx: &Context, agent: Address, inquiry: Inquiry) -> Result<Answer, Problem> {
    Ok(match inquiry {
        Inquiry::Observe(query) => {
            let mut observation = observe::observe_here(cx, agent, query).await?;
            observation.row.clear();
            Answer::Observation(observation.into())
        }
        Inquiry::Transcript(turns) => {
            Answer::Transcript(transcript::transcript_here(cx, agent, turns).await?)
        }
        Inquiry::Wait { process, until, timeout_ms } => {
            let session = cx
                .sessions
                .running(&agent)
                .filter(|it| sightings::number_of(it.process()) == process);
            let (_present, gone) = oneshot::channel();
            Answer::Waited(
                wait::wait_here(cx, agent, session, until, timeout_ms, gone).await?.into(),
            )
        }
    })
}
