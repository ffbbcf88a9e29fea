//! The Rust library as a host of the line protocol.

use std::io::{self, Write};

use peerage_host::*;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::hosts::Host;

#[derive(Deserialize)]
pub struct Line {
    method: String,
    pub args: Vec<Value>,
}

/// The methods of 1.0.0 that are not calls with a ticket, with the WIT's parameters.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Method {
    Reset(),
    Load(String, String, Option<String>, i64),
    MarkUnreadable(String, String),
    Forget((String,)),
    Goals((Caller,)),
    GoalOf((Caller,)),
    RequireOperator((Caller,)),
    Directory(Caller, Page, Option<PresenceReport>, i64),
    Add((String,)),
    Kinds(),
    GuessKind((Vec<String>,)),
    Classify(String, Screen),
    Open((Options,)),
    Declare((Declaration,)),
    SetLimits((Vec<Limit>,)),
    Identify((Lineage,)),
    Tick((Instant,)),
    Complete(Instant, u64, Outcome),
    Changed(Instant, Address),
    Cancel(Instant, u64),
}

pub struct Reference {
    component: Component,
    peerage: Peerage,
}

fn answer(result: Result<impl Serialize, Error>) -> Value {
    match result {
        Ok(value) => json!({"ok": value}),
        Err(Error::Problem(problem)) => json!({"problem": problem}),
        Err(error) => json!({"error": error.to_string()}),
    }
}

/// Text, and not a `Value`, since only then does serde take a list for named fields.
fn case<T: serde::de::DeserializeOwned>(name: &str, args: &[Value]) -> serde_json::Result<T> {
    serde_json::from_str(&json!({name: args}).to_string())
}

impl Reference {
    pub fn new(component: Component) -> Result<Self, Error> {
        Ok(Self { peerage: Peerage::new(&component)?, component })
    }

    pub fn serve(mut self) {
        let mut lines = io::stdin().lines().map_while(Result::ok);
        let _ = lines.try_for_each(|line| writeln!(io::stdout(), "{}", self.answer(&line)));
    }

    fn answer(&mut self, line: &str) -> String {
        let answer = Line::read(line).and_then(|line| match line.call()? {
            Some((call, request)) => Ok(answer(self.peerage.call(&call, &request))),
            None => line.perform(&mut self.peerage, &self.component),
        });
        answer.unwrap_or_else(|error| json!({"error": error.to_string()})).to_string()
    }
}

impl Line {
    pub fn read(text: &str) -> serde_json::Result<Self> {
        serde_json::from_str(&well_formed(text))
    }

    /// Without its resource or interface.
    pub fn name(&self) -> &str {
        self.method.rsplit('.').next().unwrap_or_default()
    }

    /// None unless it is a call with a ticket.
    pub fn call(&self) -> serde_json::Result<Option<(Call, Request)>> {
        let Some((call, rest)) =
            self.args.split_first().filter(|(call, _)| call.get("ticket").is_some())
        else {
            return Ok(None);
        };
        let name = self.name().replace('-', "_");
        let request =
            if rest.is_empty() { Request::deserialize(json!(name)) } else { case(&name, rest) };
        Ok(Some((Call::deserialize(call)?, request?)))
    }

    /// The answer to any other request.
    pub fn perform(
        &self,
        peerage: &mut Peerage,
        component: &Component,
    ) -> serde_json::Result<Value> {
        let (Self { method, args }, name) = (self, self.name());
        if Peerage::ADDITIONS.contains(&method.as_str()) {
            return Ok(answer(peerage.invoke(method, args)));
        }
        Ok(match case(name, args)? {
            Method::Reset() => answer(Peerage::new(component).map(|new| *peerage = new)),
            Method::Load(source, text, goal, now) => {
                answer(peerage.load(&source, text.as_bytes(), goal.as_deref(), now))
            }
            Method::MarkUnreadable(source, reason) => {
                answer(peerage.mark_unreadable(&source, &reason))
            }
            Method::Forget((source,)) => answer(peerage.forget(&source)),
            Method::Goals((caller,)) => answer(peerage.goals(&caller)),
            Method::GoalOf((caller,)) => answer(peerage.goal_of(&caller)),
            Method::RequireOperator((caller,)) => answer(peerage.require_operator(&caller)),
            Method::Directory(caller, page, seen, now) => {
                answer(peerage.directory(&caller, &page, seen.as_ref(), now))
            }
            Method::Add((profile,)) => answer(peerage.add_profile(profile.as_bytes())),
            Method::Kinds() => answer(peerage.kinds()),
            Method::GuessKind((command,)) => answer(peerage.guess_kind(&command)),
            Method::Classify(kind, screen) => answer(peerage.classify(&kind, &screen)),
            Method::Open((options,)) => answer(peerage.open(&options)),
            Method::Declare((provider,)) => answer(peerage.declare(&provider)),
            Method::SetLimits((limits,)) => answer(peerage.set_limits(&limits)),
            Method::Identify((lineage,)) => answer(peerage.identify(&lineage)),
            Method::Tick((now,)) => answer(peerage.tick(now)),
            Method::Complete(now, effect, outcome) => {
                answer(peerage.complete(now, effect, &outcome))
            }
            Method::Changed(now, agent) => answer(peerage.changed(now, &agent)),
            Method::Cancel(now, ticket) => answer(peerage.cancel(now, ticket)),
        })
    }
}

impl Host for Reference {
    fn exchange(&mut self, requests: &[String]) -> Result<Vec<String>, String> {
        Ok(requests.iter().map(|line| self.answer(line)).collect())
    }
}

/// The protocol escapes a surrogate only when it is alone, and no WIT string can hold one.
fn well_formed(line: &str) -> String {
    let mend = |part: &str| {
        let mut pieces = part.split("\\u");
        let start = pieces.next().unwrap_or_default().to_owned();
        pieces.fold(start, |mended, piece| match piece.as_bytes() {
            [b'd', b'8'..=b'9' | b'a'..=b'f', ..] => {
                mended + "\\ufffd" + piece.get(4..).unwrap_or_default()
            }
            _ => mended + "\\u" + piece,
        })
    };
    line.split("\\\\").map(mend).collect::<Vec<_>>().join("\\\\")
}
