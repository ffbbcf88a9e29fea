//! A program's own status (OSC 7501), as reports of its turns.

use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::rules::{Happening, Statement};

#[derive(Default)]
struct Status {
    state: State,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum State {
    #[default]
    Resting,
    Working,
    Blocked {
        in_turn: bool,
    },
}

impl Status {
    /// Takes a body such as `state=blocked:msg=BASE64`.
    fn take(&mut self, body: &str) -> Option<Statement> {
        let field = |name| body.split(':').find_map(|it| it.strip_prefix(name)?.strip_prefix('='));
        // A record with an id is about one part of the program.
        let said = field("state").filter(|_| field("id").is_none_or(str::is_empty))?;
        let before = self.state;
        let in_turn = matches!(before, State::Working | State::Blocked { in_turn: true });
        self.state = match said {
            "working" => State::Working,
            "blocked" => State::Blocked { in_turn },
            "done" | "error" | "idle" | "clear" => State::Resting,
            _ => before,
        };
        let report = match said {
            _ if self.state == before => return None,
            "working" if in_turn => Happening::Progress,
            "working" => Happening::TurnStarted,
            "blocked" => Happening::DialogOpened,
            _ if !in_turn => Happening::DialogClosed,
            "done" => Happening::Finished,
            "error" => Happening::Failed,
            "idle" => Happening::Interrupted,
            _ => return None,
        };
        let message = field("msg").filter(|_| ["blocked", "error"].contains(&said));
        let message = message.and_then(|it| STANDARD_NO_PAD.decode(it.trim_end_matches('=')).ok());
        let text = message.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Some(Statement { text, ..Statement::bare(report) })
    }
}

/// Passes on what the bodies say. A finish has no text, so it first waits for `finish_delay`, in
/// which something else may report it with one. Another turn's start makes it needless.
pub fn relay(bodies: &Receiver<String>, finish_delay: Duration, mut report: impl FnMut(Statement)) {
    let (mut status, mut finish) = (Status::default(), None);
    loop {
        let patience = if finish.is_some() { finish_delay } else { Duration::MAX };
        match bodies.recv_timeout(patience).map(|body| status.take(&body)) {
            Ok(Some(said)) if said.report == Happening::Finished && !finish_delay.is_zero() => {
                finish = Some(said);
            }
            Ok(Some(said)) => {
                finish = None;
                report(said);
            }
            Ok(None) => {}
            Err(RecvTimeoutError::Timeout) => finish.take().into_iter().for_each(&mut report),
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Happening::*;
    use super::*;

    fn reports(states: &str) -> Vec<Happening> {
        let mut status = Status::default();
        let said = states.split(' ').filter_map(|it| status.take(&format!("app=a:state={it}")));
        said.map(|statement| statement.report).collect()
    }

    #[test]
    fn each_turn_starts_and_ends_once() {
        let states = "idle working working blocked working done idle working idle working error";
        let ends = [Finished, TurnStarted, Interrupted, TurnStarted, Failed];
        assert_eq!(reports(states), [&[TurnStarted, DialogOpened, Progress], &ends[..]].concat());
        assert_eq!(reports("blocked idle working:id=child new"), [DialogOpened, DialogClosed]);
    }

    #[test]
    fn a_finish_is_left_to_others_for_a_while() {
        let ((sink, bodies), mut said) = (std::sync::mpsc::channel(), Vec::new());
        for state in ["working", "done", "working", "done", "idle"] {
            sink.send(format!("state={state}")).unwrap();
        }
        let mut sink = Some(sink);
        relay(&bodies, Duration::from_millis(1), |statement| {
            said.push(statement.report);
            sink.take_if(|_| statement.report == Finished);
        });
        assert_eq!(said, [TurnStarted, TurnStarted, Finished]);
    }

    #[test]
    fn a_dialog_has_its_question() {
        let said = Status::default().take("state=blocked:kind=permission:msg=QWxsb3c/Pw==");
        assert_eq!(said.unwrap().text.unwrap(), "Allow??");
    }
}
