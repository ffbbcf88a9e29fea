//! A seeded simulation of three linked nodes: partitions, crashes, sleep, frames that are lost, repeated,
//! reordered and replayed, clocks that are apart, and agents that move.
//!
//! One schedule runs for every fifty of delivery's.

mod audit;
mod frames;
mod network;
mod node;
mod schedule;

use self::schedule::Schedule;
use crate::audit::Tally;
use crate::{setting, tally_of};

#[test]
fn no_schedule_of_three_nodes_breaks_an_invariant() {
    let count = setting("PEERAGE_SCHEDULES", 10_000).div_ceil(50);
    let total = tally_of(count, |seed, tally: &mut Tally| Schedule::new(seed).run(tally));
    println!("{count} schedules: {total:?}");
    let cases =
        ["active", "cleared", "in_doubt", "crossed", "moved twice", "relayed", "started twice"];
    let endings = ["answered", "finished", "exited", "dropped", "collected", "exit elsewhere"];
    let unreached: Vec<_> =
        cases.iter().chain(&endings).filter(|it| !total.contains_key(**it)).collect();
    assert!(count < 100 || unreached.is_empty(), "no schedule reached {unreached:?}");
}
