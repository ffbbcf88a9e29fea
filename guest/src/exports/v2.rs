//! The functions that `peerage:core@2.0.0` adds. Each only passes its arguments on.

use std::cell::{RefCell, RefMut};

use super::{Component, SharedProfiles, Taken};
use crate::exchange::{Exchange, Output, Request};
use crate::registry::edits;
use crate::scope;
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
    fn hand_over_order(exchange: ExchangeBorrow<'_>, effect: u64) -> Result<Handover, Problem> {
        of(&exchange).handover(effect)
    }

    fn hand_over_done(
        exchange: ExchangeBorrow<'_>,
        now: Instant,
        effect: u64,
        outcome: HandoverOutcome,
    ) -> Taken {
        of(&exchange).complete_handover(now, effect, outcome)
    }
}

impl turns::Guest for Component {
    fn report(exchange: ExchangeBorrow<'_>, call: Call, report: TurnReport) -> Taken {
        of(&exchange).call(call, Request::Report(report))
    }

    fn report_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Reported, Problem> {
        result!(exchange, ticket, Reported)
    }

    fn exited(
        exchange: ExchangeBorrow<'_>,
        now: Instant,
        process: Process,
        status: ExitStatus,
    ) -> Taken {
        of(&exchange).exited(now, process, status)
    }

    fn transcript(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        agent: String,
        turns: Option<u32>,
    ) -> Taken {
        of(&exchange).call(call, Request::Transcript { agent, turns })
    }

    fn transcript_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<TurnList, Problem> {
        result!(exchange, ticket, TurnList)
    }
}

impl requests::Guest for Component {
    fn ask(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        target: String,
        letter: Letter,
        mode: Mode,
        waits: bool,
    ) -> Taken {
        of(&exchange).call(call, Request::Ask { target, letter, mode, waits })
    }

    fn collect(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        message_ids: Vec<String>,
        any: bool,
        timeout_ms: u64,
    ) -> Taken {
        of(&exchange).call(call, Request::Collect { message_ids, any, timeout_ms })
    }

    fn collect_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Collection, Problem> {
        result!(exchange, ticket, Collection)
    }

    fn inspect(exchange: ExchangeBorrow<'_>, call: Call, message_id: String) -> Taken {
        of(&exchange).call(call, Request::Inspect(message_id))
    }

    fn inspect_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<RequestStatus, Problem> {
        result!(exchange, ticket, RequestStatus)
    }

    fn withdraw(exchange: ExchangeBorrow<'_>, call: Call, message_id: String) -> Taken {
        of(&exchange).call(call, Request::Withdraw(message_id))
    }

    fn everyone(exchange: ExchangeBorrow<'_>, call: Call) -> Taken {
        of(&exchange).call(call, Request::Everyone)
    }

    fn everyone_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Vec<String>, Problem> {
        result!(exchange, ticket, Names)
    }
}

impl callers::Guest for Component {
    fn identify_caller(
        exchange: ExchangeBorrow<'_>,
        lineage: Lineage,
        facts: CallerFacts,
    ) -> Identity {
        scope::narrowed(of(&exchange).identify(&lineage), facts)
    }
}

impl editing::Guest for Component {
    fn agent_id(name: String) -> Result<String, Problem> {
        edits::agent_id(&name)
    }

    fn goal_id(name: String) -> Result<String, Problem> {
        edits::goal_id(&name)
    }

    fn suggest_goal_id(folder_name: String, taken: Vec<String>) -> String {
        edits::suggest_goal_id(&folder_name, &taken)
    }

    fn empty_registry(goal: String) -> Result<String, Problem> {
        edits::empty_registry(&goal)
    }

    fn add_agents(text: String, agents: Vec<String>) -> Result<Edited, Problem> {
        edits::add_agents(&text, &agents)
    }

    fn describe_agent(text: String, agent: String, about: String) -> Result<Edited, Problem> {
        edits::describe_agent(&text, &agent, &about)
    }

    fn add_grant(text: String, holder: Address, role: Role) -> Result<Edited, Problem> {
        edits::add_grant(&text, &holder, role)
    }

    fn revoke_grants(text: String, holder: Address) -> Result<Edited, Problem> {
        edits::revoke_grants(&text, &holder)
    }

    fn remove_agent(
        files: Vec<RegistryFile>,
        agent: Address,
    ) -> Result<Vec<RegistryFile>, Problem> {
        edits::remove_agent(files, &agent)
    }
}

impl history::Guest for Component {
    fn events(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        since_ms: Option<i64>,
        cursor: Option<String>,
        timeout_ms: u64,
    ) -> Taken {
        of(&exchange).call(call, Request::Events { since_ms, cursor, timeout_ms })
    }

    fn events_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<HistoryPage, Problem> {
        result!(exchange, ticket, HistoryPage)
    }

    fn expect_exit(exchange: ExchangeBorrow<'_>, call: Call, agent: String) -> Taken {
        of(&exchange).call(call, Request::ExpectExit(agent))
    }
}

impl changes::Guest for Component {
    fn watch(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        cursor: Option<String>,
        timeout_ms: u64,
    ) -> Taken {
        of(&exchange).call(call, Request::Watch { cursor, timeout_ms })
    }

    fn watch_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<ChangePage, Problem> {
        result!(exchange, ticket, ChangePage)
    }
}

impl renaming::Guest for Component {
    fn rename_in_registries(
        files: Vec<RegistryFile>,
        change: NameChange,
    ) -> Result<Vec<RegistryFile>, Problem> {
        edits::rename(files, &change)
    }

    fn revoke_goal(files: Vec<RegistryFile>, goal: String) -> Result<Vec<RegistryFile>, Problem> {
        edits::revoke_goal(files, &goal)
    }

    fn rename(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        change: NameChange,
        cursor: Option<String>,
    ) -> Taken {
        of(&exchange).call(call, Request::Rename { change, cursor })
    }

    fn rename_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Moved, Problem> {
        result!(exchange, ticket, Moved)
    }

    fn retire_goal(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        goal: String,
        clear: bool,
        cursor: Option<String>,
    ) -> Taken {
        of(&exchange).call(call, Request::RetireGoal { goal, clear, cursor })
    }

    fn retire_goal_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Moved, Problem> {
        result!(exchange, ticket, Moved)
    }
}

impl links::Guest for Component {
    fn introduce(exchange: ExchangeBorrow<'_>, call: Call) -> Taken {
        of(&exchange).call(call, Request::Introduce)
    }

    fn introduce_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<String, Problem> {
        result!(exchange, ticket, NodeId)
    }

    fn share_goal(exchange: ExchangeBorrow<'_>, call: Call, name: String, key: String) -> Taken {
        of(&exchange).call(call, Request::ShareGoal { name, key })
    }

    fn share_goal_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Link, Problem> {
        result!(exchange, ticket, Link)
    }

    fn admit_node(exchange: ExchangeBorrow<'_>, call: Call, member: Member) -> Taken {
        of(&exchange).call(call, Request::AdmitNode(member))
    }

    fn admit_node_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Link, Problem> {
        result!(exchange, ticket, Link)
    }

    fn admit_guest(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        member: Member,
        own_name: String,
    ) -> Taken {
        of(&exchange).call(call, Request::AdmitGuest { member, own_name })
    }

    fn admit_guest_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Link, Problem> {
        result!(exchange, ticket, Link)
    }

    fn join_goal(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        goal: String,
        owner: Member,
        via: Option<String>,
    ) -> Taken {
        of(&exchange).call(call, Request::JoinGoal { goal, owner, via })
    }

    fn join_goal_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Link, Problem> {
        result!(exchange, ticket, Link)
    }

    fn revoke_node(exchange: ExchangeBorrow<'_>, call: Call, name: String) -> Taken {
        of(&exchange).call(call, Request::RevokeNode(name))
    }

    fn revoke_node_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Link, Problem> {
        result!(exchange, ticket, Link)
    }

    fn leave_link(exchange: ExchangeBorrow<'_>, call: Call, goal: String) -> Taken {
        of(&exchange).call(call, Request::LeaveLink(goal))
    }

    fn list_links(exchange: ExchangeBorrow<'_>, call: Call, probe: bool) -> Taken {
        of(&exchange).call(call, Request::ListLinks { probe })
    }

    fn list_links_result(exchange: ExchangeBorrow<'_>, ticket: u64) -> Result<Vec<Link>, Problem> {
        result!(exchange, ticket, Links)
    }

    fn take_frames(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        goal: String,
        guest: Option<String>,
        timeout_ms: u64,
    ) -> Taken {
        of(&exchange).call(call, Request::TakeFrames { goal, guest, timeout_ms })
    }

    fn take_frames_result(
        exchange: ExchangeBorrow<'_>,
        ticket: u64,
    ) -> Result<Vec<Frame>, Problem> {
        result!(exchange, ticket, Frames)
    }

    fn receive_frames(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        goal: String,
        sender: String,
        frames: Vec<String>,
    ) -> Taken {
        of(&exchange).call(call, Request::ReceiveFrames { goal, sender, frames })
    }

    fn ask_to_register(exchange: ExchangeBorrow<'_>, call: Call, agent: String) -> Taken {
        of(&exchange).call(call, Request::AskToRegister(agent))
    }

    fn take_registrations(exchange: ExchangeBorrow<'_>, call: Call, timeout_ms: u64) -> Taken {
        of(&exchange).call(call, Request::TakeRegistrations { timeout_ms })
    }

    fn take_registrations_result(
        exchange: ExchangeBorrow<'_>,
        ticket: u64,
    ) -> Result<Vec<Address>, Problem> {
        result!(exchange, ticket, Addresses)
    }

    fn answer_registration(
        exchange: ExchangeBorrow<'_>,
        call: Call,
        agent: Address,
        refusal: Option<Problem>,
    ) -> Taken {
        of(&exchange).call(call, Request::AnswerRegistration { agent, refusal })
    }
}
