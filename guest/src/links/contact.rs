//! Whether another node is there, by this node's clock alone (L7).
//!
//! A frame is fresh if it echoes a recent moment of this run. So neither a clock that is wrong nor a
//! frame that is replayed can make a node seem to be there.

use super::wire::{Header, Moment};

pub const HEARTBEAT_MS: u64 = 4_000;
pub const SILENT_MS: u64 = 15_000;
/// The frames that one node may send at once, and then one a millisecond.
const BURST: u64 = 2_000;

#[derive(Clone, Copy, Default)]
pub struct Contact {
    /// What its latest frame echoed, and that frame's sequence number.
    heard: Option<(u64, u64)>,
    /// When it sent that frame, and any later one that was not fresh.
    pub echoes: [Option<Moment>; 2],
    /// The run that it was heard from before the present one.
    former_run: Option<u64>,
    pub live_since: u64,
    /// It has left a question unanswered since.
    pub is_doubted: bool,
    /// The version that its frames need, if this release cannot read them.
    pub needs: Option<u32>,
    /// Its roster's revision, and the mark of this node's placement as it knows that.
    pub roster: u64,
    pub knows: u64,
    /// The mark of its own placement.
    pub placement: u64,
    burst_ends_at: u64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Freshness {
    /// It waited somewhere, or its sender has not heard from this run.
    Stale,
    /// A later one has come already.
    Overtaken,
    Latest,
    /// The latest, and the first after a silence or a restart.
    First,
}

impl Freshness {
    pub fn is_latest(self) -> bool {
        matches!(self, Self::Latest | Self::First)
    }
}

impl Contact {
    pub fn heard_at(&self) -> Option<u64> {
        self.heard.map(|(at, _)| at)
    }

    pub fn is_live(&self, now: u64) -> bool {
        !self.is_doubted && self.heard_at().is_some_and(|at| now.saturating_sub(at) < SILENT_MS)
    }

    /// Counts a frame, and says whether the rate allows it.
    pub fn allows_frame(&mut self, now: u64) -> bool {
        let is_allowed = self.burst_ends_at.saturating_sub(now) < BURST;
        self.burst_ends_at = self.burst_ends_at.max(now).saturating_add(is_allowed.into());
        is_allowed
    }

    pub fn take(&mut self, header: &Header, Moment(run, now): Moment) -> Freshness {
        let is_recent = |it: &&Moment| it.0 == run && it.1 <= now && now - it.1 < SILENT_MS;
        let Some(echoed) = header.echoes.iter().filter(is_recent).map(|it| it.1).max() else {
            self.echoes[1] = Some(header.sent);
            return Freshness::Stale;
        };
        let last_run = self.echoes[0].map(|last| last.0);
        let is_same_run = last_run == Some(header.sent.0);
        // Sequence numbers begin anew with each run, and two runs may echo the same moment.
        let is_overtaken = |(at, sequence)| match is_same_run {
            true => header.sequence <= sequence,
            false if self.former_run == Some(header.sent.0) => echoed <= at,
            false => echoed < at,
        };
        if self.heard.is_some_and(is_overtaken) {
            return Freshness::Overtaken;
        }
        let is_first = !is_same_run || !self.is_live(now);
        *self = Self {
            heard: Some((echoed.max(self.heard_at().unwrap_or(0)), header.sequence)),
            echoes: [Some(header.sent), None],
            former_run: if is_same_run { self.former_run } else { last_run },
            live_since: if is_first { now } else { self.live_since },
            is_doubted: false,
            needs: None,
            roster: header.roster,
            knows: header.knows,
            placement: header.placement,
            ..*self
        };
        if is_first { Freshness::First } else { Freshness::Latest }
    }
}
