//! Waiting for any change of presence or of a receipt (W4).

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;

use futures_util::future::{join, select};

use super::audience::Audience;
use super::journal::{Journal, Subject};
use super::receipts;
use super::wait::{Cancelled, within};
use crate::context::Context;
use crate::links::sightings;
use crate::wit::{Caller, ChangePage, PresenceChange, Problem};

/// The open messages in one page of a snapshot. Its cursor then ends in the number of the last.
const SNAPSHOT_MESSAGES: usize = 500;
/// How often other nodes are asked for their agents' presence meanwhile.
const REMOTE_LOOK_MS: u64 = 500;

pub async fn watch(
    cx: &Context,
    caller: &Caller,
    cursor: Option<String>,
    timeout_ms: u64,
    gone: Cancelled,
) -> Result<ChangePage, Problem> {
    let audience = Audience::of(cx, caller)?;
    let running = || cx.sessions.select(|it| !it.has_ended() && audience.follows(it.agent()));
    let remote = || {
        Vec::from_iter(sightings::running(cx, None).into_iter().filter(|it| audience.follows(it)))
    };
    let unfinished = cursor.as_deref().and_then(|cursor| cursor.split_once('.'));
    if let Some((position, last)) = unfinished
        && let (Ok(last), (_, Some(_))) = (last.parse(), Journal::read(cx, Some(position)))
    {
        let (messages, next) = open_messages(cx, &audience, position.to_owned(), Some(last));
        return Ok(page(cx, messages, next, false).await);
    }
    // The cursor moves past what this caller does not see, so that no change is read twice.
    let mut cursor = cursor;
    let mut read = || {
        let (next, changes) = Journal::read(cx, cursor.as_deref());
        cursor = Some(next.clone());
        (next, changes.map(|all| visible(&audience, all)))
    };
    let (mut next, mut changes) = read();
    let is_quiet = |changes: &Option<Vec<Subject>>| changes.as_ref().is_some_and(Vec::is_empty);
    if changes.is_some() {
        let sessions = running();
        // A poll begins with a pause, which a run of short calls would never outlast.
        sessions.iter().for_each(|session| cx.sessions.request_look_unless_recent(session));
        let wait = async {
            let _polled: Vec<_> = sessions.iter().map(|it| cx.sessions.watch(it)).collect();
            while is_quiet(&changes) {
                cx.journal.touched.listen().await.ok();
                (next, changes) = read();
            }
        };
        let poll_nodes = async {
            loop {
                while cx.links.all().is_empty() {
                    cx.links.changed.listen().await.ok();
                }
                sightings::refresh(cx, &remote()).await;
                cx.runtime.sleep(REMOTE_LOOK_MS).await;
            }
        };
        within(cx, timeout_ms, gone, select(pin!(wait), pin!(poll_nodes))).await;
    }
    if let Some(changes) = changes {
        return Ok(page(cx, changes, next, false).await);
    }
    join(cx.sessions.refresh(&running()), sightings::refresh(cx, &remote())).await;
    let (mut subjects, next) = open_messages(cx, &audience, read().0, None);
    subjects.extend(running().iter().map(|session| Subject::Agent(session.agent().clone())));
    subjects.extend(remote().into_iter().map(Subject::Agent));
    Ok(page(cx, subjects, next, true).await)
}

/// The next of a snapshot's messages, and the cursor that follows them.
fn open_messages(
    cx: &Context,
    audience: &Audience,
    position: String,
    after: Option<u64>,
) -> (Vec<Subject>, String) {
    let mut messages = cx.store.in_memory();
    messages.retain(|it| Some(it.number) > after && audience.sees_message(&it.sender, &it.target));
    let cursor = match messages.len() > SNAPSHOT_MESSAGES {
        true => format!("{position}.{}", messages[SNAPSHOT_MESSAGES - 1].number),
        false => position,
    };
    (messages.into_iter().take(SNAPSHOT_MESSAGES).map(Subject::Message).collect(), cursor)
}

fn visible(audience: &Audience, mut subjects: Vec<Subject>) -> Vec<Subject> {
    subjects.retain(|subject| match subject {
        Subject::Agent(agent) => audience.follows(agent),
        Subject::Message(message) => audience.sees_message(&message.sender, &message.target),
    });
    subjects
}

async fn page(
    cx: &Context,
    subjects: Vec<Subject>,
    cursor: String,
    is_snapshot: bool,
) -> ChangePage {
    let (mut agents, mut messages) = (BTreeSet::new(), BTreeMap::new());
    for subject in subjects {
        match subject {
            Subject::Agent(agent) => drop(agents.insert(agent)),
            Subject::Message(message) => drop(messages.insert(message.number, message)),
        }
    }
    let presences = agents.into_iter().map(|agent| {
        let presence = cx.sessions.running(&agent).map(|it| cx.sessions.presence_of(&it));
        let presence = presence.or_else(|| Some(sightings::presence(cx, &agent)?.1));
        PresenceChange { agent, presence }
    });
    let presences = presences.collect();
    let messages: Vec<_> = messages.into_values().collect();
    ChangePage { presences, receipts: receipts::listed(cx, &messages).await, cursor, is_snapshot }
}
