//! What must hold of each write.

use peerage_guest::wit::WriteOrder;

use super::Audit;
use crate::pane::{Input, Pane, Piece, Shows, id_in};
use crate::reporter::Hooks;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stroke {
    Paste,
    Enter,
    Submit,
    HandOver,
}

impl Audit {
    /// Returns the look's stamp.
    pub fn looked(&mut self, at: u64, pane: &Pane) -> usize {
        self.looks.push((at, pane.clone()));
        self.looks.len() - 1
    }

    fn look_behind(&self, order: &WriteOrder) -> &(u64, Pane) {
        &self.looks[order.stamp.parse::<usize>().unwrap()]
    }

    pub fn write_ordered(&mut self, stroke: Stroke, order: &WriteOrder, now: u64) {
        let agent = &order.binding.agent.agent;
        let is_alone = self.writing.insert(agent.clone());
        let (at, pane) = self.look_behind(order);
        invariant!(self, "one write at a time", is_alone);
        invariant!(self, "no write while paused", !self.paused);
        invariant!(self, "no write to the unregistered", self.unregistered != Some(agent));
        invariant!(self, "a write follows a fresh look", now - at <= 1_000);
        invariant!(self, "no write to another process", pane.process == order.binding.process);
        invariant!(self, "no write at a gate", pane.shows != Shows::Gate);
        invariant!(self, "a body stays text", !order.text.contains(['\x1b', '\r']));
        if stroke == Stroke::HandOver {
            // The agent's word that its turn has ended outranks a screen that still shows it.
            let is_in_turn = pane.shows == Shows::Working && pane.reporter.hooks == Hooks::None;
            return invariant!(self, "only steer enters a turn", !is_in_turn || order.steer);
        }
        invariant!(self, "no write to an unknown screen", pane.shows != Shows::Strange);
        invariant!(self, "no write in copy mode", !pane.copy_mode);
        invariant!(self, "only steer enters a turn", pane.shows != Shows::Working || order.steer);
        let is_typing = !pane.blind && pane.last_key_at.is_some_and(|key| at - key < 1_000);
        invariant!(self, "no write while a person types", !is_typing);

        if stroke == Stroke::Enter {
            let is_one_paste = matches!(pane.input[..], [Piece::Pasted(_) | Piece::Recalled(_)]);
            let is_recalled = matches!(pane.input[..], [Piece::Recalled(_)]);
            invariant!(self, "no Enter on a draft", is_one_paste);
            let could_tell = !pane.blind && !self.wall_jumped;
            invariant!(self, "no Enter on what a person recalled", !(is_recalled && could_tell));
            return;
        }
        invariant!(self, "no paste on a draft", pane.input.is_empty());
        let is_awaited = |input: &Input| {
            matches!(input, Input::Paste(text) if {
                let id = id_in(text);
                !pane.blind || !(self.truths[id].doubtful || self.stored[id].is_dropped())
            })
        };
        invariant!(self, "no paste behind an unread one", !pane.unread.iter().any(is_awaited));
    }

    /// The outcome has come, or the guest has given up on it.
    pub fn write_over(&mut self, agent: &str, is_known: bool) {
        self.writing.remove(agent);
        self.note_for(agent, |truth| truth.doubtful |= !is_known);
    }

    /// A write has reached a terminal, which may have changed since the look.
    pub fn written(&mut self, stroke: Stroke, order: &WriteOrder, pane: &Pane) {
        let (agent, (_, seen)) = (&order.binding.agent.agent, self.look_behind(order));
        let has_changed = seen.screen() != pane.screen() || seen.process != pane.process;
        if stroke != Stroke::Enter {
            let id = id_in(&order.text);
            invariant!(self, "nothing is typed twice", !self.truths[id].typed);
            invariant!(self, "a refusal stands", !self.truths[id].refused);
            invariant!(self, "a message goes to its target", self.stored[id].target == *agent);
            invariant!(self, "what is read is not typed too", self.stored[id].state != "read");
            self.typed.push((agent.clone(), id.to_owned()));
        }
        let (_, last) = self.typed.iter().rfind(|(to, _)| to == agent).unwrap().clone();
        let truth = self.truth(&last);
        truth.typed = true;
        truth.entered |= stroke != Stroke::Paste;
        truth.doubtful |= has_changed;
    }
}
