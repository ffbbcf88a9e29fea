//! What only a person can clear, so that no hold is silent (S13).

use crate::context::Context;
use crate::requests::{self, Stuck};
use crate::wit::{Address, Notice};

pub fn notices(cx: &Context, goal: Option<&str>) -> Vec<Notice> {
    let held = cx.store.targets(goal).into_iter().filter_map(|agent| held(cx, agent));
    let asked =
        cx.store.asked().into_iter().filter(|agent| goal.is_none_or(|goal| agent.goal == goal));
    held.chain(asked.filter_map(|agent| dialog(cx, agent))).collect()
}

fn held(cx: &Context, agent: Address) -> Option<Notice> {
    let seconds = cx.limits.get().notice_seconds;
    let (hold, since) = cx
        .couriers
        .unattended(&agent)
        .filter(|(_, since)| cx.store.age_ms(*since) >= seconds * 1000)?;
    let message_id =
        cx.store.queue(&agent, |queue| queue.pending().next().map(|it| cx.store.id_of(it)))?;
    let Address { goal, agent: name } = &agent;
    let explanation = format!(
        "a message to {name} has waited for over {seconds} s: {}; `peerage explain {goal}/{name}` shows why",
        hold.explanation()
    );
    Some(Notice {
        code: hold.code().to_owned(),
        explanation,
        message_id,
        since_ms: since.wall_ms,
        agent,
    })
}

fn dialog(cx: &Context, agent: Address) -> Option<Notice> {
    let (message, since) = cx.store.requests(&agent, |requests| {
        requests.to_follow().find_map(|message| match message.request.as_ref()?.stuck? {
            (Stuck::Dialog, since) => Some((message.clone(), since)),
            _ => None,
        })
    })?;
    let explanation = requests::explanation(cx, &message, Some(Stuck::Dialog))?;
    let (code, message_id) = (Stuck::Dialog.code().to_owned(), cx.store.id_of(&message));
    Some(Notice { agent, code, explanation, message_id, since_ms: since.wall_ms })
}
