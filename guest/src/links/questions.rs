//! Asks another node something. A question is repeated until it is answered, or its asker gives up.

use futures_channel::oneshot::{self, Sender};

use super::outbox::Retry;
use super::wire::{Answer, Question};
use super::{Link, Peer};
use crate::context::Context;
use crate::wit::Problem;

/// How long a node has to answer, when it may have to wait 1.5 s for a look.
pub const LOOK_MS: u64 = 2_500;
/// How long a link needs to hear from its nodes, once it has begun.
const GREETING_MS: u64 = 1_000;

pub struct Asked {
    pub question: Question,
    pub retry: Retry,
    answer: Sender<Result<Answer, Problem>>,
}

/// Stops the repeats.
struct Asking<'a>(&'a Peer, u64);

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        self.0.asked.borrow_mut().remove(&self.1);
    }
}

/// Waits for the answer however long it takes.
pub async fn ask(link: &Link, peer: &Peer, question: Question) -> Result<Answer, Problem> {
    let (id, (answer, answered)) = (link.next_count(), oneshot::channel());
    peer.asked.borrow_mut().insert(id, Asked { question, retry: Retry::default(), answer });
    let _asking = Asking(peer, id);
    link.to_send.notify();
    answered.await.unwrap_or_else(|_| Err(peer.absence()))
}

/// A node that says nothing at all in this time counts as silent, until it is heard again.
pub async fn ask_within(
    cx: &Context,
    (link, peer): (&Link, &Peer),
    question: Question,
    timeout_ms: u64,
) -> Result<Answer, Problem> {
    let asked_at = cx.runtime.now();
    let answer = cx.runtime.before(cx.runtime.after(timeout_ms), ask(link, peer, question)).await;
    let is_unheard = peer.contact.get().heard_at().is_none_or(|at| at <= asked_at);
    if answer.is_none() && is_unheard && peer.is_live(cx.runtime.now()) {
        peer.change_contact(|contact| contact.is_doubted = true);
        link.touch_all(cx);
    }
    answer.unwrap_or_else(|| Err(peer.absence()))
}

/// How long to wait for a node: `timeout_ms` if it is there, and not at all if it is known to be silent.
pub fn patience_ms(cx: &Context, link: &Link, peer: &Peer, timeout_ms: u64) -> u64 {
    match peer.is_live(cx.runtime.now()) {
        true => timeout_ms,
        false => GREETING_MS.saturating_sub(cx.runtime.since(link.began_at)),
    }
}

/// Whether a node is there now.
pub async fn probe(cx: &Context, link: &Link, peer: &Peer) -> bool {
    ask_within(cx, (link, peer), Question::Look(Vec::new()), LOOK_MS).await.is_ok()
}

pub fn take_answer(peer: &Peer, id: u64, answer: Result<Answer, Problem>) {
    let asked = peer.asked.borrow_mut().remove(&id);
    asked.map(|asked| asked.answer.send(answer));
}

/// For an answer of another kind than was asked for.
pub fn misfit(peer: &Peer) -> Problem {
    let reason =
        format!("{} gave an answer that makes no sense; upgrade peerage on both", peer.name());
    Problem::new("node_incompatible", reason)
}
