//! Seeded runs of random changes. After each, every sum must equal a recount from the tasks, and
//! the scheduler must have kept every rule. A failure prints its seed and step.

mod recount;
mod world;

use std::panic::{AssertUnwindSafe, catch_unwind};

use allot_core::{Cluster, Tick, plan, query};
use allot_model::query::{AppFilter, QueueFilter, Window};

use self::recount::Recount;
use self::world::World;
use crate::build::*;

const SEEDS: u64 = 24;
const STEPS: usize = 100;

/// Enough of a cluster's reports to show any change in it.
fn portrait(cluster: &Cluster) -> impl PartialEq + std::fmt::Debug + use<> {
    let queues = query::queues(cluster, &QueueFilter::default(), Window::ALL);
    let apps = query::apps(cluster, &AppFilter::default(), Window::ALL);
    (nodes(cluster, "zone!=a"), queues, apps, query::labels(cluster, &matching(""), Window::ALL))
}

/// One change, and most often a run of the scheduler. Gives how many tasks started.
fn step(world: &mut World) -> usize {
    world.change();
    let before = Recount::of(world);
    before.assert_sums(world);
    if world.rng.u8(..4) == 0 {
        return 0;
    }
    let starts = run_at(&mut world.cluster, world.seconds);
    let after = Recount::of(world);
    after.assert_sums(world);
    after.assert_lawful(world, &before);
    if !world.mixed_gangs {
        // Any change of nodes, even of none, makes the scheduler try everything again.
        let mut woken = world.cluster.clone();
        woken.put_nodes(Vec::new()).unwrap();
        assert_eq!(plan(&woken, Tick(0)).starts(), 0, "work that could start was left asleep");
    }
    starts
}

#[test]
fn the_books_equal_a_recount_and_the_scheduler_keeps_every_rule() {
    let mut starts = 0;
    for seed in 0..SEEDS {
        let mut world = World::new(seed);
        for number in 0..STEPS {
            let outcome = catch_unwind(AssertUnwindSafe(|| step(&mut world)));
            starts += outcome.unwrap_or_else(|_| panic!("at step {number} of seed {seed}"));
        }
    }
    assert!(starts > 1000, "only {starts} tasks started, too few to show anything");
}

#[test]
fn a_snapshot_is_unchanged_by_later_writes() {
    let mut world = World::new(1);
    let mut snapshots = Vec::new();
    for _ in 0..STEPS {
        snapshots.push((world.cluster.clone(), portrait(&world.cluster)));
        world.change();
        run_at(&mut world.cluster, world.seconds);
    }
    for (snapshot, then) in snapshots {
        assert_eq!(portrait(&snapshot), then);
    }
}
