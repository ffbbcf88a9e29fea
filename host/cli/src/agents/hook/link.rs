//! `hook link`: one process that a plugin keeps, and speaks to in lines of JSON (docs/profiles.md).

use std::collections::BTreeMap;
use std::io::{self, BufRead};
use std::sync::{Arc, Mutex};
use std::thread;

use peerage_host::{HandoverOutcome, TurnReport};
use serde::Deserialize;

use super::channel::{self, Offer};
use super::facts;
use super::reporter::Reporter;
use super::rules::Statement;
use crate::client::Client;
use crate::wire::{self, ChannelRole};

/// Offers that a plugin never answers are forgotten past this many.
const MAX_OPEN_OFFERS: usize = 16;

#[derive(Deserialize)]
#[serde(untagged)]
enum Line {
    Statement(Statement),
    /// From a hook that could not wait for the daemon.
    Report(TurnReport),
    Answer {
        id: u64,
        outcome: Outcome,
        #[serde(default)]
        reason: String,
    },
    Open {
        channel: bool,
    },
}

#[derive(Debug, Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Taken,
    Unavailable,
    Refused,
    Uncertain,
}

impl Outcome {
    pub fn because(self, reason: String) -> HandoverOutcome {
        match self {
            Self::Taken => HandoverOutcome::Taken,
            Self::Unavailable => HandoverOutcome::Unavailable(reason),
            Self::Refused => HandoverOutcome::Refused(reason),
            Self::Uncertain => HandoverOutcome::Uncertain(reason),
        }
    }
}

/// The offers that the plugin has yet to answer. It is none once the plugin has gone.
type Offers = Arc<Mutex<Option<BTreeMap<u64, Offer>>>>;

/// Returns once the plugin has closed its end, and all that it said has been passed on.
pub fn serve(client: &Client) {
    let reporter = Reporter::start(client);
    let offers: Offers = Arc::new(Mutex::new(Some(BTreeMap::new())));
    let mut has_channel = false;
    let lines = io::stdin().lock().split(b'\n').map_while(Result::ok);
    for line in lines.filter_map(|line| Line::deserialize(facts::parse(&line)?).ok()) {
        match line {
            Line::Statement(statement) => drop(reporter.queue.send(statement.into())),
            Line::Report(report) => drop(reporter.queue.send(report)),
            Line::Answer { id, outcome, reason } => {
                let offer = offers.lock().ok().and_then(|mut open| open.as_mut()?.remove(&id));
                offer.inspect(|offer| offer.answer(outcome.because(reason)));
            }
            Line::Open { channel } if channel && !has_channel => {
                has_channel = true;
                let (client, offers) = (client.clone(), Arc::clone(&offers));
                thread::spawn(move || pass_offers_on(&client, &offers));
            }
            Line::Open { .. } => {}
        }
    }
    let _ = offers.lock().map(|mut offers| offers.take());
    reporter.finish();
}

fn pass_offers_on(client: &Client, offers: &Offers) -> ! {
    // Each daemon numbers its prompts afresh.
    let mut count = 0;
    channel::serve(client, ChannelRole::Lasting, |offer| {
        count += 1;
        let line = wire::Prompt { id: count, ..offer.prompt.clone() };
        let Ok(mut offers) = offers.lock() else { return };
        let Some(open) = offers.as_mut() else {
            return offer.answer(Outcome::Unavailable.because("its plugin has ended".into()));
        };
        open.insert(count, offer);
        if open.len() > MAX_OPEN_OFFERS {
            open.pop_first();
        }
        drop(offers);
        let _ = wire::send(io::stdout(), &line);
    })
}
