//! What `run` itself reports of its agent, where no hook does.

use std::path::PathBuf;
use std::sync::mpsc::{self, Sender};
use std::thread;
use std::time::Duration;

use peerage_host::{HandoverOutcome, Problem, TurnReport};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::channel;
use super::companion::{self, Assignment};
use super::input_file::InputFile;
use super::reporter::Reporter;
use super::rules::{Happening, Statement};
use super::status;
use crate::agents::context::Context;
use crate::agents::definition::{Definition, Integration};
use crate::client::Client;
use crate::home::Home;
use crate::wire::ChannelRole;

/// Work that has no report of its own, such as a side chat's, counts as finished after this.
const FINISH_DELAY: Duration = Duration::from_secs(5);

#[derive(Default)]
pub struct Duties {
    /// Hooks report its turns, so its status on the terminal adds nothing.
    pub has_hooks: bool,
    /// Something that `run` has arranged reports each finish, with its text.
    pub has_finishes: bool,
    pub journal: Option<Followed>,
    pub input_file: Option<(InputFile, PathBuf)>,
    /// Why its user wants no message to reach it.
    pub refusal: Option<String>,
}

/// A journal that `run` follows.
pub struct Followed {
    assignment: Assignment,
    kind: String,
    rules: Integration,
    conversation: String,
}

impl Followed {
    /// That of the launch's conversation, from where it ends now.
    pub(in crate::agents) fn of(context: &Context) -> Option<Self> {
        let (rules, conversation) =
            (context.definition.integration.clone(), context.session.clone());
        let folder = context.folder().map(|it| it.to_string_lossy().into_owned());
        let facts = json!({"folder": folder, "session": conversation, "short_session": conversation.get(..8)});
        let assignment = Assignment::from_its_end(rules.journal.as_ref()?.pattern(&facts)?);
        Some(Self { assignment, kind: context.definition.kind.clone(), rules, conversation })
    }

    /// Its records do not name their conversation, so the reports are given that here.
    fn follow(self, reports: &Sender<TurnReport>) {
        let report = |it: TurnReport| {
            let conversation = it.conversation.or_else(|| Some(self.conversation.clone()));
            let _ = reports.send(TurnReport { conversation, ..it });
        };
        companion::follow(&self.rules, report, || Some(Some(self.assignment.clone())));
    }
}

/// Begins them once the agent is bound.
pub struct Start(Box<dyn FnOnce() + Send>);

impl Duties {
    /// Also gives the place for the agent's reports of its status, if they are wanted.
    pub fn prepare(self, client: &Client) -> (Start, Option<Sender<String>>) {
        let (client, (sink, bodies)) = (client.clone(), mpsc::channel::<String>());
        let sink = (!self.has_hooks).then_some(sink);
        let start = move || {
            let Self { has_finishes, journal, input_file, refusal, .. } = self;
            let reports = Reporter::start(&client).queue;
            // A journal is lost when the agent begins another, so it promises nothing.
            if has_finishes && journal.is_none() {
                let _ = reports.send(Statement::bare(Happening::ConversationOpened).into());
            }
            if let Some(journal) = journal {
                let reports = reports.clone();
                thread::spawn(move || journal.follow(&reports));
            }
            if let Some((file, path)) = input_file {
                let client = client.clone();
                thread::spawn(move || file.serve(&client, &path));
            }
            if let Some(reason) = refusal {
                let refuse =
                    move |it: channel::Offer| it.answer(HandoverOutcome::Refused(reason.clone()));
                thread::spawn(move || channel::serve(&client, ChannelRole::Policy, refuse));
            }
            let finish_delay = if has_finishes { FINISH_DELAY } else { Duration::ZERO };
            let report = move |said: Statement| drop(reports.send(said.into()));
            thread::spawn(move || status::relay(&bodies, finish_delay, report));
        };
        (Start(Box::new(start)), sink)
    }
}

/// Duties as an argument, for an agent that no `run` stays with.
#[derive(Serialize, Deserialize)]
struct HandedOn {
    has_finishes: bool,
    /// Its kind, its conversation and its place.
    journal: Option<(String, String, Assignment)>,
    input_file: Option<(InputFile, PathBuf)>,
    refusal: Option<String>,
}

impl Duties {
    /// Nothing if there are none that need no terminal.
    pub fn handed_on(self) -> Option<String> {
        let Self { has_finishes, journal, input_file, refusal, .. } = self;
        let journal = journal.map(|it| (it.kind, it.conversation, it.assignment));
        (has_finishes || journal.is_some() || input_file.is_some() || refusal.is_some())
            .then(|| json!(HandedOn { has_finishes, journal, input_file, refusal }).to_string())
    }

    pub fn taken_over(home: &Home, text: &str) -> Result<Self, Problem> {
        let invalid = |it| Problem::new("usage", format!("{it}; see `peerage host launch`"));
        let HandedOn { has_finishes, journal, input_file, refusal } =
            serde_json::from_str(text).map_err(invalid)?;
        let journal = journal.and_then(|(kind, conversation, assignment)| {
            let rules = Definition::find(home, &kind).ok()??.integration;
            Some(Followed { assignment, kind, rules, conversation })
        });
        Ok(Self { has_hooks: false, has_finishes, journal, input_file, refusal })
    }
}

impl Start {
    pub fn now(self) {
        (self.0)();
    }
}
