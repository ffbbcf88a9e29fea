//! The functions that `peerage:core@2.0.0` adds. Each only passes its arguments on.

use std::cell::{RefCell, RefMut};

use super::{Component, SharedProfiles, Taken};
use crate::exchange::{Exchange, Output, Request};
use crate::wit::v1::delivery::ExchangeBorrow;
use crate::wit::v1::screens::ProfilesBorrow;
use crate::wit::v2::*;
use crate::wit::*;

fn of<'a>(exchange: &'a ExchangeBorrow<'_>) -> RefMut<'a, Exchange> {
    exchange.get::<RefCell<Exchange>>().borrow_mut()
}

/// The body of an `x-result` function, whose value is in this case of [`Output`].
macro_rules! result {
    ($exchange:expr, $ticket:expr, $case:ident) => {
        of(&$exchange).take_output($ticket, |output| match output {
            Output::$case(value) => Ok(value),
            other => Err(other),
        })
    };
}

impl nodes::Guest for Component {
    fn node_id(exchange: ExchangeBorrow<'_>) -> Option<String> {
        of(&exchange).node_id()
    }
}

impl inbox::Guest for Component {
    fn offer_inbox(exchange: ExchangeBorrow<'_>, call: Call, max_bytes: u64, split: bool) -> Taken {
        of(&exchange).call(call, Request::OfferInbox { max_bytes, split })
    }

    fn confirm_read(exchange: ExchangeBorrow<'_>, call: Call, tokens: Vec<String>) -> Taken {
        of(&exchange).call(call, Request::ConfirmRead(tokens))
    }
}

impl upkeep::Guest for Component {
    fn overview(exchange: ExchangeBorrow<'_>, call: Call) -> Taken {
        of(&exchange).call(call, Request::Overview)
    }

    fn overview_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Summary, Problem> {
        result!(exchange, ticket, Summary)
    }

    fn verify(exchange: ExchangeBorrow<'_>, call: Call, cursor: Option<String>) -> Taken {
        of(&exchange).call(call, Request::Verify(cursor))
    }

    fn verify_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Verification, Problem> {
        result!(exchange, ticket, Verification)
    }

    fn clear_profiles(profiles: ProfilesBorrow<'_>) {
        profiles.get::<SharedProfiles>().borrow_mut().clear();
    }
}

impl channels::Guest for Component {
    fn hand_over_order(_: ExchangeBorrow<'_>, effect: u64) -> Result<Handover, Problem> {
        Err(no_handover(effect))
    }

    fn hand_over_done(_: ExchangeBorrow<'_>, _: Instant, effect: u64, _: HandoverOutcome) -> Taken {
        Err(no_handover(effect))
    }
}

fn no_handover(effect: u64) -> Problem {
    Problem::new("unknown_effect", format!("effect {effect} is not a hand-over that is under way"))
}
