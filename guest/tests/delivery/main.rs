//! A seeded simulation of delivery: random senders, agents, people, clocks, faults and crashes.
//!
//! `PEERAGE_SCHEDULES` sets how many schedules run, and `PEERAGE_FIRST_SEED` where they start. With
//! `PEERAGE_SURVEY` set, a run goes on past a broken invariant, and counts the schedules that break each.
#![cfg(test)]

mod audit;
mod calm;
mod links;
mod pane;
mod reporter;
mod schedule;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use self::schedule::Schedule;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// Runs so many schedules on all cores, and adds up what they count.
fn tally_of(count: u64, schedule: fn(u64, &mut audit::Tally)) -> audit::Tally {
    let first = setting("PEERAGE_FIRST_SEED", 0);
    let threads = thread::available_parallelism().unwrap().get();
    let mut total = audit::Tally::new();
    thread::scope(|scope| {
        let run = |offset: usize| {
            scope.spawn(move || {
                let mut tally = audit::Tally::new();
                for seed in (first..first + count).skip(offset).step_by(threads) {
                    let outcome = catch_unwind(AssertUnwindSafe(|| schedule(seed, &mut tally)));
                    assert!(outcome.is_ok(), "PEERAGE_FIRST_SEED={seed} begins with this schedule");
                }
                tally
            })
        };
        for worker in (0..threads).map(run).collect::<Vec<_>>() {
            worker
                .join()
                .unwrap()
                .into_iter()
                .for_each(|(what, n)| *total.entry(what).or_default() += n);
        }
    });
    total
}

#[test]
fn no_schedule_breaks_an_invariant() {
    let count = setting("PEERAGE_SCHEDULES", 10_000);
    let total = tally_of(count, |seed, tally| Schedule::new(seed, None).run(tally));
    println!("{count} schedules: {total:?}");
    assert!(!total.keys().any(|what| what.starts_with("broken")), "invariants are broken");
    let states = ["active", "stalled", "in_doubt", "read", "expired", "cleared", "crashes"];
    let endings = ["answered", "finished", "interrupted", "exited", "dropped", "final texts"];
    let unreached: Vec<_> =
        states.iter().chain(&endings).filter(|it| !total.contains_key(**it)).collect();
    assert!(count < 1_000 || unreached.is_empty(), "no schedule reached {unreached:?}");
}

#[test]
fn a_crash_at_any_one_step_breaks_no_invariant() {
    let mut tally = audit::Tally::new();
    for seed in 0..setting("PEERAGE_SCHEDULES", 10_000).div_ceil(1_000) {
        for step in 0..schedule::STEPS {
            Schedule::new(seed, Some(step)).run(&mut tally);
        }
    }
    assert!(tally.contains_key("in_doubt"), "no crash fell inside a write: {tally:?}");
}
