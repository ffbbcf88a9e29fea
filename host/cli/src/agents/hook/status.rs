//! A program's own status (OSC 7501), as reports of its turns.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;

use super::rules::{Happening, Statement};

#[derive(Default)]
pub struct Status {
    /// Something else reports a finish, with its text.
    leaves_finishes: bool,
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
    pub fn new(leaves_finishes: bool) -> Self {
        Self { leaves_finishes, state: State::Resting }
    }

    /// Takes a body such as `state=blocked:msg=BASE64`.
    pub fn take(&mut self, body: &str) -> Option<Statement> {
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
            "done" if self.leaves_finishes => return None,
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

#[cfg(test)]
mod tests {
    use super::Happening::*;
    use super::*;

    fn reports(leaves_finishes: bool, states: &str) -> Vec<Happening> {
        let mut status = Status::new(leaves_finishes);
        let said = states.split(' ').filter_map(|it| status.take(&format!("app=a:state={it}")));
        said.map(|statement| statement.report).collect()
    }

    #[test]
    fn each_turn_starts_and_ends_once() {
        let states = "idle working working blocked working done idle working idle working error";
        let ends = [Finished, TurnStarted, Interrupted, TurnStarted, Failed];
        assert_eq!(
            reports(false, states),
            [&[TurnStarted, DialogOpened, Progress], &ends[..]].concat()
        );
        assert_eq!(reports(true, "working done idle"), [TurnStarted]);
        assert_eq!(
            reports(false, "blocked idle working:id=child new"),
            [DialogOpened, DialogClosed]
        );
    }

    #[test]
    fn a_dialog_has_its_question() {
        let said = Status::new(false).take("state=blocked:kind=permission:msg=QWxsb3c/Pw==");
        assert_eq!(said.unwrap().text.unwrap(), "Allow??");
    }
}
