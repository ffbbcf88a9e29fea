//! Work items, and which of an agent's items its row shows.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use time::UtcDateTime;

/// A claim that has not moved for longer than this is suspected to be stale.
const STALE_AFTER_SECONDS: i64 = 36 * 60 * 60;
/// How many of an agent's items are searched for references and for its last activity.
const SHORTLIST: usize = 8;

/// One work item of one agent, as a reader hands it over.
pub(super) struct Item<'a> {
    pub holder: Cow<'a, str>,
    pub finished: bool,
    /// Its holder waits for a decision, whichever item is current.
    pub needs_decision: bool,
    /// What is to be decided.
    pub question: Option<String>,
    pub readiness: Readiness,
    /// Chosen as the holder's next action.
    pub selected: bool,
    /// Lower is more urgent.
    pub rank: u8,
    pub position: i64,
    /// Breaks the last tie.
    pub key: Cow<'a, str>,
    pub time: Option<Time<'a>>,
    pub observation_ref: Option<String>,
    pub delivery_ref: Option<String>,
    /// `None` if the item has no id to show.
    pub work: Option<Box<Work>>,
}

pub(super) const UNRANKED: u8 = 50;

/// How an unfinished item competes for being current; the first wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Readiness {
    Runnable,
    Blocker,
    Waiting,
    Blocked,
    Monitor,
}

pub(super) struct Time<'a> {
    pub at: UtcDateTime,
    pub spelling: Cow<'a, str>,
}

/// What a row says of an agent's current item.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Work {
    pub id: String,
    pub status: Cow<'static, str>,
    pub class: Option<String>,
    pub action: Option<String>,
    pub priority: Option<String>,
    pub title: Option<String>,
    pub blocker: Option<String>,
    pub claimed: bool,
    /// The item says when it was last updated.
    pub dated: bool,
    /// The last second at which it is not stale; `None` if it never will be.
    pub fresh_until: Option<i64>,
    pub last_activity: Option<String>,
    pub lease: Option<Lease>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Lease {
    pub status: String,
    pub expired: Option<bool>,
}

pub(crate) enum ClaimAge {
    Fresh,
    SuspectedStale,
    Unknown,
}

impl Work {
    pub fn claim_age(&self, now_seconds: i64) -> ClaimAge {
        match self.fresh_until {
            Some(last) if now_seconds > last => ClaimAge::SuspectedStale,
            _ if self.claimed && self.dated => ClaimAge::Fresh,
            _ => ClaimAge::Unknown,
        }
    }
}

impl Time<'_> {
    pub fn fresh_until(&self) -> i64 {
        self.at.unix_timestamp() + STALE_AFTER_SECONDS
    }
}

/// What all of one agent's items come to.
#[derive(Default)]
pub(crate) struct Summary {
    pub work: Option<Box<Work>>,
    pub needs_decision: bool,
    pub decision: Option<String>,
    pub observation_ref: Option<String>,
    pub delivery_ref: Option<String>,
}

/// Orders items by holder, and each holder's by urgency.
pub(super) fn sort(items: &mut [Box<Item<'_>>]) {
    items.sort_by(|a, b| {
        let order = |item: &Item| (item.finished, item.rank, item.position);
        a.holder.cmp(&b.holder).then(order(a).cmp(&order(b))).then_with(|| a.key.cmp(&b.key))
    });
}

/// Sums up one holder's items, which are in the order of [`sort`].
pub(super) fn summarise(items: &mut [Box<Item<'_>>]) -> Summary {
    let unfinished = items.iter().enumerate().filter(|(_, item)| !item.finished);
    let current = unfinished
        .min_by_key(|(_, item)| {
            (item.readiness != Readiness::Runnable, !item.selected, item.readiness)
        })
        .map(|(index, _)| index);
    let mut work = current.and_then(|index| {
        items[..=index].rotate_right(1);
        items[0].work.take()
    });
    let needs_decision = items.iter().any(|item| item.needs_decision)
        || work.as_ref().is_some_and(|work| work.status == "blocked");
    let decision = items.iter_mut().find_map(|item| item.question.take());

    let length = items.len().min(SHORTLIST);
    let shortlist = &mut items[..length];
    if let Some(work) = &mut work {
        let times = shortlist.iter().rev().filter_map(|item| item.time.as_ref());
        work.last_activity = times.max_by_key(|time| time.at).map(|time| (*time.spelling).into());
    }
    Summary {
        work,
        needs_decision,
        decision,
        observation_ref: shortlist.iter_mut().find_map(|item| item.observation_ref.take()),
        delivery_ref: shortlist.iter_mut().find_map(|item| item.delivery_ref.take()),
    }
}
