//! Takes in what an agent says of itself (T1).

use std::rc::Rc;

use crate::admission::chain;
use crate::context::Context;
use crate::delivery::standing_hold;
use crate::history::History;
use crate::presence::Session;
use crate::requests::{self, Followers};
use crate::turns::{ANSWER_BYTES, Prompt, Report, Said, Start, Text};
use crate::wit::{
    Caller, Identity, Liveness, Problem, Reported, TurnEnd, TurnEnding, TurnEvent, TurnReport,
};

const QUESTION_BYTES: usize = 1_024;
const MAX_ID_BYTES: usize = 256;

/// A report counts only from the agent itself.
fn own_session(cx: &Context, caller: &Caller) -> Result<Rc<Session>, Problem> {
    cx.registry.borrow().actor(caller)?;
    let session = match &caller.identity {
        Identity::Agent(agent) => cx.sessions.running(agent),
        _ => None,
    };
    session.ok_or_else(|| {
        Problem::new("not_bound", "hooks count only from an agent started with `peerage run`")
    })
}

fn read_prompt(cx: &Context, prompt: Option<&str>) -> Option<Prompt> {
    prompt.map(|prompt| Prompt::new(prompt, |id| cx.store.number_of(id)))
}

pub fn signal(
    cx: &Rc<Context>,
    caller: &Caller,
    event: &str,
    prompt: Option<&str>,
) -> Result<(), Problem> {
    let session = own_session(cx, caller)?;
    let said = match event {
        // An older set-up may signal beside the reports, and says less than they do.
        "turn_started" | "turn_ended" if session.turns().reports_finishes() => return Ok(()),
        "turn_started" => Said::Began(Start::Signalled, read_prompt(cx, prompt)),
        "gate_opened" => Said::Dialog(None),
        "gate_closed" => Said::Progress,
        "turn_ended" => Said::Ended { ending: TurnEnding::Finished, text: None, prompt: None },
        _ => return Ok(()),
    };
    take_in(cx, &session, Report { said, conversation: None, turn_id: None });
    Ok(())
}

pub async fn report(
    cx: &Rc<Context>,
    caller: &Caller,
    report: TurnReport,
) -> Result<Reported, Problem> {
    let session = own_session(cx, caller)?;
    let TurnReport { event, conversation, turn_id } = report;
    if [&conversation, &turn_id].into_iter().flatten().any(|id| id.len() > MAX_ID_BYTES) {
        let reason = format!(
            "the id of a conversation or a turn has at most {MAX_ID_BYTES} bytes; shorten it"
        );
        return Err(Problem::new("invalid_argument", reason).with("limit", MAX_ID_BYTES));
    }
    let said = match event {
        TurnEvent::ConversationOpened => Said::Opened,
        TurnEvent::PromptOffered(prompt) => {
            Said::Began(Start::Offered, read_prompt(cx, prompt.as_deref()))
        }
        TurnEvent::TurnStarted(prompt) => {
            Said::Began(Start::Reported, read_prompt(cx, prompt.as_deref()))
        }
        TurnEvent::Progress | TurnEvent::DialogClosed => Said::Progress,
        TurnEvent::DialogOpened(question) => {
            Said::Dialog(question.and_then(|it| Text::clean(&it, QUESTION_BYTES)))
        }
        TurnEvent::TurnEnded(TurnEnd { ending, text, prompt }) => Said::Ended {
            ending,
            text: text.and_then(|text| Text::clean(&text, ANSWER_BYTES)),
            prompt: read_prompt(cx, prompt.as_deref()),
        },
    };
    let is_end = matches!(said, Said::Ended { .. });
    let given = |id: Option<String>| id.filter(|id| !id.is_empty());
    let report = Report { said, conversation: given(conversation), turn_id: given(turn_id) };
    let is_present = take_in(cx, &session, report);
    let agent = session.agent();
    if is_end {
        requests::bring_up_to_date(cx, agent).await?;
    }
    let is_free = is_end && is_present && standing_hold(cx, agent, Some(&session)).is_ok();
    let message_waits = is_free && cx.store.queue(agent, |queue| queue.next(false).is_some());
    Ok(Reported { message_waits, details: Vec::new() })
}

/// Says whether the report was about what the agent does now.
fn take_in(cx: &Rc<Context>, session: &Session, report: Report) -> bool {
    let agent = session.agent();
    let is_ours = |number: &u64| {
        cx.store.open_message(agent, *number).is_some_and(|it| it.was_written_to(session.process()))
    };
    if let Said::Began(_, Some(prompt)) = &report.said
        && !prompt.messages.iter().any(is_ours)
    {
        session.prompted(cx.runtime.now());
    }
    let liveness = session.report(report, cx.store.stamp());
    liveness.inspect(|liveness: &Liveness| chain::follow_hook(cx, agent, *liveness));
    cx.couriers.wake(agent);
    Followers::wake(cx, agent);
    History::note(cx, session);
    liveness.is_some()
}
