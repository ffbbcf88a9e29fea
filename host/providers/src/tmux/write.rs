//! A write that the server checks and makes in one pass.

use std::time::{Duration, SystemTime};

use peerage_host::{Outcome, WriteOrder};

use super::client::CallError;
use super::survey::{GUARD, unique_word};
use super::{AgentPane, Place, epoch_time, inspect};
use crate::Stroke;
use crate::direct::{self, Input};
use crate::paste::Piece;
use crate::pty::Embedded;

pub(super) fn write(order: &WriteOrder, stroke: Stroke) -> Outcome {
    if let Ok(Place { embedded: Some(socket), .. }) = Place::of(&order.binding) {
        return Embedded(&socket).write(order, stroke);
    }
    let deadline = SystemTime::now() + Duration::from_millis(order.within_ms.into());
    let found = match inspect(&order.binding, "-e") {
        Ok(found) => found,
        Err(outcome) => return outcome,
    };
    if found.stamp() != order.stamp || !found.obstacles().is_empty() || SystemTime::now() > deadline
    {
        return Outcome::Stale;
    }
    let input = PaneInput { found: &found, deadline };
    match stroke {
        Stroke::Paste if order.text.is_empty() => {
            Outcome::Failed("there is no text to paste".to_owned())
        }
        Stroke::Paste => {
            direct::paste(&found.occupant, &order.text, found.pane.brackets == Some(true), &input)
        }
        Stroke::Enter => {
            let key = crate::submit_key(&order.text).bytes();
            let key: String = key.map(|byte| format!(r"\{byte:03o}")).collect();
            guarded(&found, &input.unchanged(), "", |buffer| vec![input.bytes(buffer, "", &key)])
        }
    }
}

/// Never `send-keys`: it mangles text, is lost in copy mode, and reaches every synchronized pane.
struct PaneInput<'a> {
    found: &'a AgentPane,
    deadline: SystemTime,
}

impl PaneInput<'_> {
    /// The condition for beginning a write.
    fn unchanged(&self) -> String {
        let unchanged = format!("#{{==:{GUARD},{}}}", self.found.pane.guard);
        let in_time = format!("#{{e|<=:#{{T;l:%s}},{}}}", epoch_time(self.deadline).as_secs());
        format!("#{{&&:{unchanged},{in_time}}}")
    }

    /// The condition for going on with one, during which the cursor may move.
    fn same_pane(&self) -> String {
        let Place { server, pane, first_pid, .. } = &self.found.place;
        let now = "#{pid} #{pane_id} #{pane_pid} #{pane_dead}#{pane_input_off}";
        format!("#{{==:{now},{} {pane} {first_pid} 00}}", server.pid)
    }

    /// Commands that write control bytes. They go as the separator that stands for a line feed,
    /// which tmux writes as it is, however it escapes a buffer's own bytes.
    fn bytes(&self, buffer: &str, flags: &str, escaped: &str) -> String {
        let paste = format!("paste-buffer {flags} -d -b {buffer}-c -t {}", self.found.pane.id);
        format!(r#"set-buffer -b {buffer}-c "\n" ; {paste} -s "{escaped}""#)
    }
}

impl Input for PaneInput<'_> {
    const PROBE: &'static str = "";

    fn probe(&self) -> Outcome {
        guarded(self.found, &self.unchanged(), "", |buffer| {
            vec![self.bytes(buffer, "-p", Self::PROBE)]
        })
    }

    fn send(&self, piece: Piece) -> Outcome {
        let condition = if piece.opens { self.unchanged() } else { self.same_pane() };
        guarded(self.found, &condition, piece.text, |buffer| {
            let text = format!("paste-buffer -r -d -b {buffer} -t {}", self.found.pane.id);
            let steps = [
                piece.opens.then(|| self.bytes(buffer, "", r"\e[200~")),
                (!piece.text.is_empty()).then_some(text),
                piece.closes.then(|| self.bytes(buffer, "", r"\e[201~")),
            ];
            steps.into_iter().flatten().collect()
        })
    }
}

/// Puts any `text` in a buffer, and runs the commands that `steps` gives for that buffer's name, if
/// the condition holds.
fn guarded(
    AgentPane { place, pane, .. }: &AgentPane,
    condition: &str,
    text: &str,
    steps: impl FnOnce(&str) -> Vec<String>,
) -> Outcome {
    let buffer = unique_word();
    let write = format!("{} ; display-message -p sent", steps(&buffer).join(" ; "));
    let mut refuse = "display-message -p refused".to_owned();
    let mut commands = Vec::new();
    if !text.is_empty() {
        commands.push(vec!["load-buffer", "-b", &buffer, "-"]);
        refuse = format!("delete-buffer -b {buffer} ; {refuse}");
    }
    commands.push(vec!["if-shell", "-F", "-t", &pane.id, condition, &write, &refuse]);
    match place.client.call(&commands, text) {
        Ok(answer) if answer.trim() == "sent" => Outcome::Done,
        Ok(answer) if answer.trim() == "refused" => Outcome::Stale,
        Ok(answer) => Outcome::Uncertain(format!("tmux answered a write with {answer:?}")),
        Err(error @ CallError::NotStarted(_)) => Outcome::Failed(error.to_string()),
        Err(error @ CallError::NoAnswer(_)) => Outcome::Uncertain(error.to_string()),
        Err(ref error @ CallError::Refused(ref words)) => {
            // On 3.3 a buffer left behind would become the person's next paste.
            let was_unused = place.client.call(&[vec!["delete-buffer", "-b", &buffer]], "").is_ok();
            let lost_the_server = words.is_empty()
                || words.contains("server exited")
                || words.contains("lost server");
            if lost_the_server && !was_unused {
                Outcome::Uncertain(error.to_string())
            } else {
                Outcome::Failed(error.to_string())
            }
        }
    }
}
