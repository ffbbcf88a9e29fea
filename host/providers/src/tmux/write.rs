//! A write that the server checks and makes in one pass.

use std::time::{Duration, SystemTime};

use peerage_host::{Outcome, WriteOrder};

use super::client::CallError;
use super::survey::{GUARD, unique_word};
use super::{Sighting, epoch_time, sight};
use crate::Stroke;

pub(super) fn write(order: &WriteOrder, stroke: Stroke) -> Outcome {
    let deadline = SystemTime::now() + Duration::from_millis(order.within_ms.into());
    let sighting = match sight(&order.binding, "-e") {
        Ok(sighting) => sighting,
        Err(outcome) => return outcome,
    };
    if sighting.stamp() != order.stamp
        || !sighting.obstacles().is_empty()
        || SystemTime::now() > deadline
    {
        return Outcome::Stale;
    }
    match stroke {
        Stroke::Paste if order.text.is_empty() => {
            Outcome::Failed("there is no text to paste".to_owned())
        }
        Stroke::Paste => guarded_paste(&sighting, "-p -r", &order.text, deadline),
        // Without -r tmux writes a carriage return for a line feed, however it escapes a buffer's other bytes.
        Stroke::Enter => guarded_paste(&sighting, "", "\n", deadline),
    }
}

/// Never `send-keys`: it mangles text, is lost in copy mode, and reaches every synchronized pane.
fn guarded_paste(
    Sighting { place, pane, .. }: &Sighting,
    flags: &str,
    text: &str,
    deadline: SystemTime,
) -> Outcome {
    let buffer = unique_word();
    let unchanged = format!("#{{==:{GUARD},{}}}", pane.guard);
    let in_time = format!("#{{e|<=:#{{T;l:%s}},{}}}", epoch_time(deadline).as_secs());
    let condition = format!("#{{&&:{unchanged},{in_time}}}");
    let paste =
        format!("paste-buffer {flags} -d -b {buffer} -t {} ; display-message -p sent", pane.id);
    let refuse = format!("delete-buffer -b {buffer} ; display-message -p refused");
    let commands = [
        vec!["load-buffer", "-b", &buffer, "-"],
        vec!["if-shell", "-F", "-t", &pane.id, &condition, &paste, &refuse],
    ];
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
