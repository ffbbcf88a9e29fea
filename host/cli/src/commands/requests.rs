//! Asking and collecting, in calls that outlast the daemon that they began with.

use std::time::{Duration, Instant};

use peerage_host::{
    CollectEnd, Collection, Letter, Mode, NodeAddress, Problem, Receipt, Request, RequestStatus,
};

use super::messages::milliseconds;
use super::recipients::Recipients;
use crate::call;
use crate::client::{Client, OUTCOME_UNKNOWN};
use crate::show::requests::Entry;

/// How many daemons in a row may end under a call, each within `STEADY`, before it gives up.
const LOSSES: usize = 8;
const STEADY: Duration = Duration::from_secs(10);
/// A longer wait is made of several calls.
const LONGEST_CALL: Duration = Duration::from_secs(24 * 3600);
const OMITTED: &str = "answer_omitted";

/// Asks each recipient. `waits` promises that [`collect`] comes next.
pub fn ask(
    client: &Client,
    recipients: &Recipients,
    letter: &Letter,
    (mode, waits): (Mode, bool),
) -> Vec<Entry> {
    let ask_one = |(name, letter): (String, Letter)| {
        // Only a key makes it safe to ask again when the answer is lost.
        let is_keyed = letter.key.is_some();
        let key = letter.key.clone().unwrap_or_else(|| format!("ask-{:032x}", fastrand::u128(..)));
        let letter = Letter { key: Some(key), ..letter };
        let request = Request::Ask { target: name.clone(), letter, mode, waits };
        let mut attempts = 0;
        let asked = persistently(Some(Instant::now()), || {
            attempts += 1;
            call!(client, request.clone() => Receipt)
        });
        match asked {
            Ok(receipt) => {
                let repeat = receipt.repeat && (is_keyed || attempts == 1);
                Entry::Request(Box::new(just_asked(Receipt { repeat, ..receipt })))
            }
            Err(problem) => Entry::Refused { name, problem },
        }
    };
    recipients.letters(letter).map(ask_one).collect()
}

fn just_asked(receipt: Receipt) -> RequestStatus {
    let (goal, agent) = (receipt.target.goal.clone(), receipt.target.agent.clone());
    RequestStatus {
        uid: receipt.message_id.clone(),
        target: NodeAddress { node: String::new(), goal, agent },
        receipt: Receipt { body: String::new(), ..receipt },
        ending: None,
        answer: None,
        reply_id: None,
        exit: None,
        ended_at_ms: None,
        reason: None,
        explanation: None,
        limitations: Vec::new(),
        details: Vec::new(),
    }
}

/// What is known of a request now. Its asker does not count as told.
pub fn inspect(client: &Client, id: &str) -> Result<RequestStatus, Problem> {
    client.query(Request::Inspect { message_id: id.trim().to_owned() })
}

/// The same for each of several. A refusal says which id it is about.
pub fn find(client: &Client, ids: &[String], limit: usize) -> Result<Vec<Entry>, Problem> {
    if !(1..=limit).contains(&ids.len()) {
        return Err(Problem::new("invalid_argument", format!("name 1 to {limit} requests")));
    }
    let find_one = |id: &String| match inspect(client, id) {
        Ok(status) => Ok(Entry::Request(Box::new(status))),
        Err(problem) => Err(Problem { reason: format!("{id}: {}", problem.reason), ..problem }),
    };
    ids.iter().map(find_one).collect()
}

/// Waits for these requests, and brings them up to date. The asker counts as told of each ending
/// and dialog that they then show, so the caller must pass those on.
pub fn collect(
    client: &Client,
    requests: &mut [&mut RequestStatus],
    any: bool,
    deadline: Option<Instant>,
) -> Result<CollectEnd, Problem> {
    let mut ids: Vec<_> = requests.iter().map(|it| it.receipt.message_id.clone()).collect();
    ids.sort();
    ids.dedup();
    let mut end = None;
    while !ids.is_empty() {
        let collection: Collection = persistently(deadline, || {
            let left = deadline.map(|at| at.saturating_duration_since(Instant::now()));
            let time = left.map_or(LONGEST_CALL, |left| left.min(LONGEST_CALL));
            // Rounded up, so that a call that times out has reached the deadline.
            let timeout_ms = milliseconds(time + Duration::from_nanos(999_999));
            client.query(Request::Collect { message_ids: ids.clone(), any, timeout_ms })
        })?;
        end.get_or_insert(collection.end);
        // One answer has room for 8 MiB, and the next has the rest.
        let is_omitted = |it: &&RequestStatus| it.limitations.iter().any(|code| code == OMITTED);
        let omitted = collection.requests.iter().filter(is_omitted);
        ids = omitted.map(|it| it.receipt.message_id.clone()).collect();
        for new in &collection.requests {
            for old in
                requests.iter_mut().filter(|it| it.receipt.message_id == new.receipt.message_id)
            {
                let receipt = Receipt { repeat: old.receipt.repeat, ..new.receipt.clone() };
                **old = RequestStatus { receipt, ..new.clone() };
            }
        }
    }
    Ok(end.unwrap_or(CollectEnd::Ended))
}

/// Makes a call that is safe to repeat again and at once, if the daemon is killed or replaced.
/// `due` is when its answer should be there: a daemon that hangs is not tried for ever.
fn persistently<T>(
    due: Option<Instant>,
    mut call: impl FnMut() -> Result<T, Problem>,
) -> Result<T, Problem> {
    let mut losses = 0;
    loop {
        let began = Instant::now();
        let result = call();
        losses = if began.elapsed() < STEADY { losses + 1 } else { 1 };
        let is_lost = |it: &Problem| [OUTCOME_UNKNOWN, "component_stopped"].contains(&&*it.code);
        let is_overdue = due.is_some_and(|at| at.elapsed() > STEADY);
        if losses == LOSSES || is_overdue || !result.as_ref().is_err_and(is_lost) {
            return result;
        }
    }
}
