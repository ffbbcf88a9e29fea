//! The live half of the directory, and `explain`.

use std::rc::Rc;

use super::Core;
use super::hold::{Hold, Input};
use super::records::Message;
use crate::directory::{Held, Live, LiveRow, Stalled};
use crate::scope::require_operator;
use crate::wit::{
    Address, Caller, Explanation, Mode, Packet, Page, Problem, ProviderStatus, State,
};

impl Core {
    pub async fn directory(self: &Rc<Self>, caller: &Caller, page: &Page) -> Packet {
        let listed = self.registry.borrow().page_agents(caller, page);
        let seats: Vec<_> = listed.iter().filter_map(|agent| self.seats.running(agent)).collect();
        self.refresh(&seats).await;
        self.registry.borrow().packet(caller, page, &**self, self.runtime.wall_ms())
    }

    pub async fn explain(
        self: &Rc<Self>,
        caller: &Caller,
        name: &str,
    ) -> Result<Explanation, Problem> {
        require_operator(caller)?;
        let agent = self.registry.borrow().target(caller, name)?;
        let seat = self.freshly_seen(&agent).await;
        let sight = seat.as_ref().and_then(|seat| seat.last_sight());
        let hold =
            self.standing_hold(&agent, seat.as_deref()).and_then(|()| match (&seat, &sight) {
                (Some(seat), Some(sight)) => self.shown_hold(seat, sight, Mode::Auto, Input::Empty),
                _ => Err(Hold::StaleReading),
            });
        let hold = hold.err();
        let presence = seat.as_ref().map(|seat| self.presence_of(seat));
        let on_screen =
            sight.as_ref().and_then(|sight| sight.reading()).map(|reading| &reading.cue);
        let cue = match (on_screen, presence.as_ref().map(|presence| presence.basis.as_str())) {
            (Some(cue), Some("screen")) => cue.clone(),
            (Some(cue), Some(basis)) => format!("the state rests on the {basis}; on screen: {cue}"),
            _ => "no screen was read".to_owned(),
        };
        Ok(Explanation {
            binding: seat.map(|seat| seat.binding.clone()),
            presence,
            draft: sight.is_some_and(|sight| sight.has_draft()),
            cue,
            hold_explanation: hold.as_ref().map(Hold::explanation),
            hold: hold.map(|hold| hold.code().to_owned()),
            pending: self.receipts_of(&self.ledger.messages(&agent, Message::is_pending)),
            agent,
            details: Vec::new(),
        })
    }

    fn held_for(&self, agent: &Address) -> Option<Held> {
        let pending = self.ledger.messages(agent, Message::is_pending);
        let reason = self.hold_of(pending.first()?).code().to_owned();
        Some(Held { agent: agent.agent.clone(), waiting: pending.len() as u32, reason })
    }
}

impl Live for Core {
    fn providers(&self, goal: &str) -> Vec<ProviderStatus> {
        if !self.performs("look") {
            return Vec::new();
        }
        let status = |name: &String, reachable| ProviderStatus { name: name.clone(), reachable };
        let mut all: Vec<_> =
            self.providers.borrow().iter().map(|it| status(&it.name, true)).collect();
        for seat in self.seats.running_in(goal) {
            if !self.can_look(&seat) || seat.last_sight().is_some_and(|sight| sight.seen.is_err()) {
                let name = &seat.binding.provider;
                match all.binary_search_by(|other| other.name.cmp(name)) {
                    Ok(place) => all[place].reachable = false,
                    Err(place) => all.insert(place, status(name, false)),
                }
            }
        }
        all
    }

    fn row(&self, goal: &str, agent: &str) -> LiveRow {
        let agent = Address { goal: goal.to_owned(), agent: agent.to_owned() };
        let mut row = LiveRow::default();
        if let Some(seat) = self.seats.running(&agent) {
            row.presence = self.performs("look").then(|| self.presence_of(&seat));
            row.kind = seat.binding.kind.clone();
            row.folder = Some(seat.binding.folder.clone()).filter(|folder| !folder.is_empty());
            row.draft = seat.last_sight().is_some_and(|sight| sight.has_draft());
        }
        if let Some(held) = self.held_for(&agent) {
            (row.waiting, row.held_reason) = (held.waiting, Some(held.reason));
        }
        row.unconfirmed = self.ledger.messages(&agent, Message::is_unconfirmed).len() as u32;
        row
    }

    fn stalled(&self, goal: &str) -> Vec<Stalled> {
        let targets = self.ledger.targets(Some(goal));
        let messages =
            targets.iter().flat_map(|to| self.ledger.messages(to, Message::is_unconfirmed));
        let entry = |message: Rc<Message>| Stalled {
            agent: message.target.agent.clone(),
            message_id: self.id_of(&message),
            state: if message.state == State::Stalled { "stalled" } else { "in_doubt" },
        };
        messages.map(entry).collect()
    }

    fn held(&self, goal: &str) -> Vec<Held> {
        self.ledger.targets(Some(goal)).iter().filter_map(|agent| self.held_for(agent)).collect()
    }

    fn paused(&self) -> bool {
        self.ledger.head.get().paused
    }
}
