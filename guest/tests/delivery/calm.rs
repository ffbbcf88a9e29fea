//! After the storm nothing fails, and all that the guest owes must come about.

use peerage_guest::exchange::Request;
use peerage_guest::wit::{Identity, LogQuery, Receipt, Reply};

use crate::audit::{Stored, invariant};
use crate::pane::{Input, Piece, Shows, id_in};
use crate::world::{AGENTS, EXPIRY_MS, World, caller};

const ROUND_MS: u64 = 400;
/// Longer than the longest pause after a failed write.
const RETRY_MS: u64 = 10_000;
/// With the stages before it, less than a message's life, so that one that is stuck cannot pass by expiring.
const CALM_MS: u64 = 35_000;

pub fn settle(world: &mut World) {
    restore(world);
    steer_into_turns(world);
    finish_unaided(world);
    let end = world.time + CALM_MS;
    let is_open = |it: &Stored| {
        it.target != "operator" && (!it.is_begun() || it.is_under_way()) || it.is_awaited()
    };
    for round in 0.. {
        if world.time >= end || world.calls.is_empty() && !world.audit.stored.values().any(is_open)
        {
            break;
        }
        // People clear what is left in an input.
        for (_, agent) in AGENTS {
            let is_ours = |it: &Stored| it.target == agent && it.writing;
            let is_left = !world.audit.stored.values().any(is_ours);
            if round % 8 == 7 && is_left && !world.panes[agent].input.is_empty() {
                world.press(agent, Input::Erase);
            }
        }
        run(world, Shows::Idle);
    }
    let log = ["one", "two"].map(|goal| log_of(world, goal)).concat();
    world.audit.conclude(&log);
    invariant!(world.audit, "every call is answered", world.calls.is_empty());

    // Past the time for which anything is kept in view, and then the notices of what has expired.
    for _ in 0..3 {
        world.pass(EXPIRY_MS);
        world.drain();
        comes_about(world, Shows::Idle, |world| world.audit.stored.values().any(is_open));
        run(world, Shows::Idle);
    }
    world.audit.conclude_history(&world.store);
    invariant!(world.audit, "with nothing pending it sleeps", world.wake_at_ms.is_none());
}

/// Every agent is registered, running, bound and well.
fn restore(world: &mut World) {
    world.register_b(true);
    // A bind that is still under way could displace the last ones.
    for _ in 0..20 {
        world.drain();
        if world.calls.values().any(|call| matches!(call.request, Request::Bind(_))) {
            world.pass(1_000);
        }
    }
    for agent in AGENTS {
        let pane = world.panes.get_mut(agent.1).unwrap();
        pane.process.started += u64::from(!pane.alive);
        (pane.alive, pane.hung, pane.deaf) = (true, false, false);
        (pane.copy_mode, pane.silent) = (false, false);
        world.feed(agent.1, None);
        world.bind(agent);
    }
    world.drain();
    world.call(caller(Identity::Operator, "one"), Request::SetPaused(false));
    world.drain();
}

fn run(world: &mut World, shows: Shows) {
    for (_, agent) in AGENTS {
        match shows {
            Shows::Idle => world.end_turn(agent, false),
            _ => world.panes.get_mut(agent).unwrap().show(shows),
        }
    }
    for (caller, request) in std::mem::take(&mut world.follow_ups) {
        // A reader that confirms a part would keep its message from being typed.
        if matches!(request, Request::Report(_)) {
            world.call(caller, request);
        }
    }
    world.pass(ROUND_MS);
    world.drain();
}

/// Runs until `is_owed` no longer holds, and says whether that came about.
fn comes_about(world: &mut World, shows: Shows, is_owed: impl Fn(&World) -> bool) -> bool {
    let end = world.time + RETRY_MS;
    while is_owed(world) && world.time < end {
        run(world, shows);
    }
    !is_owed(world)
}

/// S6: while an agent works, what waits for its turn to end holds up no steer.
fn steer_into_turns(world: &mut World) {
    let typed = world.audit.typed.len();
    let is_owed = |world: &World| {
        let stored = || world.audit.stored.values();
        let is_free = |agent: &str| {
            world.panes[agent].input.is_empty()
                && !stored().any(|it| it.target == agent && it.is_under_way())
        };
        world.audit.typed.len() == typed
            && stored().any(|it| it.mode == "steer" && !it.is_begun() && is_free(&it.target))
    };
    let has_steered = comes_about(world, Shows::Working, is_owed);
    invariant!(world.audit, "steering wins", has_steered);
}

/// S8: text that a crash or a lost answer left in an input is entered with no person's help.
fn finish_unaided(world: &mut World) {
    let is_owed = |world: &World| {
        world.panes.values().any(|pane| {
            let [Piece::Pasted(text)] = &pane.input[..] else { return false };
            let (stored, truth) =
                (&world.audit.stored[id_in(text)], &world.audit.truths[id_in(text)]);
            // A steer that shows late, in a turn, looks like a prompt that ran and was called back.
            let looks_recalled = stored.mode == "steer" && truth.unseen_hang_ms > 0;
            stored.state == "in_doubt" && !stored.dismissed && !truth.disturbed && !looks_recalled
        })
    };
    let has_finished = comes_about(world, Shows::Idle, is_owed);
    let is_excused = world.audit.wall_jumped;
    invariant!(world.audit, "a half-done delivery is finished", has_finished || is_excused);
}

fn log_of(world: &mut World, goal: &str) -> Vec<Receipt> {
    let query = LogQuery { agent: None, before: None, limit: Some(1000) };
    world.call(caller(Identity::Operator, goal), Request::Log(query));
    world.drain();
    match world.last_reply.take() {
        Some(Reply::Receipts(log)) => log.receipts,
        other => panic!("invariant broken: the log can be read: {other:?}"),
    }
}
