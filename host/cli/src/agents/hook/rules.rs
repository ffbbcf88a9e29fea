//! How an agent's own events become reports of its turns (docs/profiles.md).

use peerage_host::{TurnEnd, TurnEnding, TurnEvent, TurnReport};
use serde::Deserialize;
use serde_json::Value;

use super::facts::{Template, Test};

/// The name under which rules take each new record of the journal.
pub const RECORD: &str = "journal";
/// Far more than the component keeps, and two of them fit one request however they are escaped.
const MAX_TEXT_BYTES: usize = 320 << 10;

#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Happening {
    ConversationOpened,
    PromptOffered,
    TurnStarted,
    Progress,
    DialogOpened,
    DialogClosed,
    Finished,
    Interrupted,
    Failed,
    Declined,
}

/// A report as a rule or a plugin states it.
#[derive(Debug, Deserialize)]
pub struct Statement {
    pub report: Happening,
    pub conversation: Option<String>,
    pub turn: Option<String>,
    pub prompt: Option<String>,
    /// A dialog's question, a final text or an error.
    pub text: Option<String>,
}

/// The first rule that holds for an event decides.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    /// The event. With none, the rule is for all.
    pub on: Option<String>,
    when: Test,
    unless: Option<Test>,
    /// With none, nothing is reported.
    report: Option<Happening>,
    conversation: Option<Template>,
    turn: Option<Template>,
    prompt: Option<Template>,
    text: Option<Template>,
    /// The hook may go on with the turn, on a message that waits.
    pub continues: bool,
    /// The agent does not wait for this hook, which stays to serve its socket and follow its journal.
    pub stays: bool,
}

/// The members that name the conversation and the turn, where a rule names no others.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ids {
    conversation: Option<Template>,
    turn: Option<Template>,
}

/// How a hook at the end of a turn gives the agent another prompt.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Continuation {
    /// What the hook prints, with `{text}`.
    pub output: Value,
    /// The agent then runs its hook for a prompt, as for any other.
    #[serde(default)]
    pub is_reported: bool,
}

pub fn deciding<'a>(rules: &'a [Rule], event: &str, facts: &Value) -> Option<&'a Rule> {
    rules.iter().find(|rule| {
        rule.on.as_ref().is_none_or(|on| on == event)
            && rule.when.holds(facts)
            && !rule.unless.as_ref().is_some_and(|test| test.holds(facts))
    })
}

impl Rule {
    pub fn report(&self, ids: &Ids, facts: &Value) -> Option<TurnReport> {
        let fill = |template: Option<&Template>| template?.fill(facts);
        let statement = Statement {
            report: self.report?,
            conversation: fill(self.conversation.as_ref().or(ids.conversation.as_ref())),
            turn: fill(self.turn.as_ref().or(ids.turn.as_ref())),
            prompt: fill(self.prompt.as_ref()),
            text: fill(self.text.as_ref()),
        };
        Some(statement.into())
    }
}

impl Statement {
    pub fn bare(report: Happening) -> Self {
        Self { report, conversation: None, turn: None, prompt: None, text: None }
    }
}

impl From<Statement> for TurnReport {
    fn from(Statement { report, conversation, turn, prompt, text }: Statement) -> Self {
        let [conversation, turn_id, prompt, text] = [conversation, turn, prompt, text]
            .map(|text| text.filter(|text| !text.is_empty()).map(bounded));
        let end = |ending| {
            TurnEvent::TurnEnded(TurnEnd { ending, text: text.clone(), prompt: prompt.clone() })
        };
        let event = match report {
            Happening::ConversationOpened => TurnEvent::ConversationOpened,
            Happening::PromptOffered => TurnEvent::PromptOffered(prompt),
            Happening::TurnStarted => TurnEvent::TurnStarted(prompt),
            Happening::Progress => TurnEvent::Progress,
            Happening::DialogOpened => TurnEvent::DialogOpened(text),
            Happening::DialogClosed => TurnEvent::DialogClosed,
            Happening::Finished => end(TurnEnding::Finished),
            Happening::Interrupted => end(TurnEnding::Interrupted),
            Happening::Failed => end(TurnEnding::Failed),
            Happening::Declined => end(TurnEnding::Declined),
        };
        Self { event, conversation, turn_id }
    }
}

/// Keeps both ends, since a message is known by its last line.
fn bounded(mut text: String) -> String {
    if text.len() > MAX_TEXT_BYTES {
        let half = MAX_TEXT_BYTES / 2;
        let middle = text.ceil_char_boundary(half)..text.ceil_char_boundary(text.len() - half);
        text.replace_range(middle, "\n…\n");
    }
    text
}
