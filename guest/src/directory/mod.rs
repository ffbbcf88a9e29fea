//! Listing a goal: the snapshot's rows, annotated with what is live.

mod json;
mod live;
mod packet;
mod request;
mod row;

pub use live::{Asked, Held, Live, LiveRow, Stalled, Stopped};

use crate::registry::{Goal, Registry, Row};
use crate::wit::{Address, Caller, Packet, Page, PresenceReport, ProviderStatus};
use json::Json;
use live::Reported;
use request::{Access, Listing};

impl Registry {
    /// One page of the caller's goal. Its cost does not depend on the size of the goal.
    pub fn packet(&self, caller: &Caller, page: &Page, live: &dyn Live, wall_ms: i64) -> Packet {
        match &request::resolve(self, caller, page) {
            Ok(listing) => {
                let for_operator = listing.membership == request::OPERATOR_MEMBERSHIP;
                let writer =
                    packet::Writer { registry: self, listing, live, for_operator, wall_ms };
                Packet { ok: true, json: writer.write() }
            }
            Err(problem) => {
                Packet { ok: false, json: packet::error(problem, caller.goal.as_deref()) }
            }
        }
    }

    /// The same, with presence that the host gathered by itself.
    pub fn packet_from_report(
        &self,
        caller: &Caller,
        page: &Page,
        report: Option<&PresenceReport>,
        wall_ms: i64,
    ) -> Packet {
        self.packet(caller, page, &report.map(Reported::new).unwrap_or_default(), wall_ms)
    }

    /// The registered agents that [`Self::packet`] would list; none on a gap or an error.
    pub fn page_agents(&self, caller: &Caller, page: &Page) -> Vec<Address> {
        let Ok(Listing { access: Access::Granted { goal, rows, .. }, .. }) =
            request::resolve(self, caller, page)
        else {
            return Vec::new();
        };
        let registered = rows.iter().filter(|row| row.is_addressable());
        registered.map(|row| Address { goal: goal.id.clone(), agent: row.id.clone() }).collect()
    }

    /// One agent's row, as a packet would show it, or `null`. Scope is the caller's to check.
    pub fn row_json(&self, address: &Address, live: &dyn Live, wall_ms: i64) -> String {
        let found =
            self.goal(&address.goal).and_then(|goal| Some((goal, goal.row(&address.agent)?)));
        let Some((goal, row)) = found else { return "null".to_owned() };
        let running = live_row(goal, row, live, &live.providers(&goal.id), wall_ms).for_peers();
        let mut json = Json::new(768);
        row::write(&mut json, row, &running, wall_ms.div_euclid(1000));
        json.finish()
    }
}

fn live_row(
    goal: &Goal,
    row: &Row,
    live: &dyn Live,
    providers: &[ProviderStatus],
    wall_ms: i64,
) -> LiveRow {
    if !row.is_addressable() {
        return LiveRow::default();
    }
    let mut running = live.row(&goal.id, &row.id);
    if let Some(seen) = &mut running.presence {
        live::age(seen, providers, wall_ms);
    }
    running
}
