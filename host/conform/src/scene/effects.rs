//! Lets a scene's time pass, and performs the effects that the component asks for.

use std::collections::VecDeque;

use peerage_host::*;
use serde_json::{Value, json};

use super::{Report, Scene, addition};
use crate::hosts::value;
use crate::matching::unfolded;

/// More effects than this in one step mean a component that never settles.
const MAX_EFFECTS: usize = 200_000;

impl Scene<'_> {
    pub(super) fn advance(&mut self, ms: u64) -> Result<(), String> {
        let end = self.now.monotonic_ms + ms;
        for _ in 0..MAX_EFFECTS {
            let arrival = self.delayed.keys().next().map(|(at, _)| *at);
            let due = self.wake_at_ms.into_iter().chain(arrival).min().filter(|&due| due <= end);
            let passed = due.unwrap_or(end).saturating_sub(self.now.monotonic_ms);
            self.now.monotonic_ms += passed;
            self.now.wall_ms = self.now.wall_ms.saturating_add_unsigned(passed);
            match due.map(|_| {
                self.delayed.first_entry().filter(|_| arrival == due).map(|it| it.remove_entry())
            }) {
                Some(Some(((_, effect), (function, outcome)))) => {
                    self.event(function, json!([self.now, effect, outcome]))?
                }
                Some(None) => self.event("tick", json!([self.now]))?,
                None => return Ok(()),
            }
        }
        Err("the component keeps asking to be woken".into())
    }

    /// Gives the component one event, and performs effects until none is left.
    pub(super) fn event(&mut self, method: &str, args: Value) -> Result<(), String> {
        let (mut events, mut effects) = (Some((method, args)), VecDeque::new());
        for _ in 0..MAX_EFFECTS {
            if let Some((method, args)) = events.take() {
                let method = addition(method).map_or(format!("exchange.{method}"), str::to_owned);
                self.check_allowed(&method)?;
                let step: Step = value(self.host, &method, args)?;
                self.wake_at_ms = step.wake_at_ms;
                step.answers.into_iter().try_for_each(|answer| self.note(answer))?;
                effects.extend(step.effects);
            }
            let Some(Effect { id, action }) = effects.pop_front() else { return Ok(()) };
            let (delay_ms, (function, outcome)) = match &action {
                Action::Extension(it) if it.name == "hand-over" => self.hand_over(id)?,
                action => self.perform(action).map(|(ms, it)| (ms, ("complete", json!(it))))?,
            };
            match delay_ms {
                0 => events = Some((function, json!([self.now, id, outcome]))),
                _ => drop(
                    self.delayed
                        .insert((self.now.monotonic_ms + delay_ms, id), (function, outcome)),
                ),
            }
        }
        Err("the component keeps asking for effects".into())
    }

    /// Keeps an answer. A typed result takes the place of its `done`.
    fn note(&mut self, Answer { ticket, reply }: Answer) -> Result<(), String> {
        let answer = match (self.result_functions.remove(&ticket), &reply) {
            (Some(function), Reply::Done(_)) => {
                json!({"result": value::<Value>(self.host, function, json!([ticket]))?})
            }
            _ => json!(reply),
        };
        self.replies.insert(ticket, unfolded(answer));
        Ok(())
    }

    fn hand_over(&mut self, effect: u64) -> Result<(u64, Report), String> {
        let order: Handover = value(self.host, "channels.hand-over-order", json!([effect]))?;
        let name = &order.binding.location;
        let terminal = self.terminals.entry(name.clone()).or_default();
        let outcome = terminal.hand_over()?;
        self.writes.push(format!("hand-over {name}"));
        (self.pasted, self.handed) = (Some(json!(order.text)), Some(json!(order)));
        Ok((terminal.hand_over_ms, ("hand-over-done", json!(outcome))))
    }

    /// The outcome, and how long it takes to arrive.
    fn perform(&mut self, action: &Action) -> Result<(u64, Outcome), String> {
        let binding = match action {
            Action::Commit(_) if self.store_fails => {
                return Ok((0, Outcome::Failed("the disk is full".into())));
            }
            Action::Commit(changes) => {
                self.commits += 1;
                return self.store.commit(changes).map(|()| (0, Outcome::Done));
            }
            Action::Fetch(keys) => return Ok((0, Outcome::Entries(self.store.fetch(keys)?))),
            Action::Scan(range) => return Ok((0, Outcome::Entries(self.store.scan(range)?))),
            Action::Look(binding) | Action::Read(ReadOrder { binding, .. }) => binding,
            Action::Paste(order) | Action::Enter(order) | Action::Submit(order) => &order.binding,
            Action::Extension(extension) => {
                return Err(format!("{} was not offered", extension.name));
            }
        };
        let name = &binding.location;
        let terminal = self.terminals.entry(name.clone()).or_default();
        let (verb, outcome) = match action {
            Action::Read(order) => return Ok((0, terminal.read(order.lines))),
            Action::Paste(order) => ("paste", terminal.paste(&order.text)?),
            Action::Enter(_) => ("enter", terminal.enter()?),
            Action::Submit(_) => ("submit", terminal.enter()?),
            _ => return Ok((terminal.delay_ms, terminal.look())),
        };
        if let Action::Paste(order) | Action::Submit(order) = action {
            self.pasted = Some(order.text.as_str().into());
        }
        self.writes.push(format!("{verb} {name}"));
        Ok((0, outcome))
    }
}
