//! Seeded runs of random changes. After each, every sum must equal a recount from the tasks, and
//! the scheduler must have kept every rule. A failure prints its seed and step.
//!
//! `ALLOT_SEEDS=100..200` runs other seeds than the usual ones.

mod answers;
mod idle;
mod limits;
mod queues;
mod random_cluster;
mod records;
mod recount;
mod round;
mod sums;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use allot_core::{Cluster, ClusterTime, query};
use allot_model::query::{AppFilter, EventFilter, Paging, QueueFilter};
use allot_model::report::{Event, EventKind};

use self::random_cluster::{Expected, RandomCluster};
use self::recount::Recount;
use crate::builders::*;
use crate::clock::events;

const SEEDS: Range<u64> = 0..4;
const STEPS: usize = 1000;

pub fn seeds_or(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("ALLOT_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").unwrap();
    parse(first)..parse(end)
}

/// Enough of a cluster's reports to show any change in it.
fn portrait(cluster: &Cluster) -> impl PartialEq + std::fmt::Debug + use<> {
    let queues = query::queues(cluster, &QueueFilter::default(), Paging::ALL);
    let apps = query::apps(cluster, &AppFilter::default(), Paging::ALL);
    let labels = query::labels(cluster, &matching(""), Paging::ALL);
    let log = query::events(cluster, &EventFilter::default(), Paging::first(20));
    (nodes(cluster, "zone!=a"), queues, apps, labels, log)
}

/// Runs one round, checks it against every rule, and returns its events.
fn checked_round(cluster: &mut Cluster, record: &Expected, now: ClusterTime) -> Vec<Event> {
    cluster.advance(now);
    let before = Recount::of(cluster, record);
    let latest = query::events(cluster, &EventFilter::default(), Paging::first(0)).unwrap().latest;
    let round = cluster.schedule(now);
    let news = events(cluster, EventFilter { after: Some(latest), ..EventFilter::default() });
    let count = |kind| news.iter().filter(|event| event.kind == kind).count() as u64;
    assert_eq!(round.started, count(EventKind::Placed));
    assert_eq!(round.preempted, count(EventKind::Preempted));

    let after = Recount::of(cluster, record);
    if !news.is_empty() {
        after.assert_sums(cluster);
        round::assert_lawful(before, &news, &after);
    }
    if cluster.next_wake().is_none_or(|wake| wake > now) {
        after.assert_nothing_could_start(cluster.next_wake().is_none());
    }
    news
}

/// Leaves a copy of the cluster alone until it settles, which it must do without flapping.
fn assert_settles(world: &RandomCluster) {
    let mut cluster = world.cluster.clone();
    // Who has preempted whom, and where, since any task last ended.
    let mut wins = BTreeSet::new();
    for _ in 0..1000 {
        let now = cluster.now().unwrap();
        let Some(wake) = cluster.next_wake() else {
            let later = checked_round(&mut cluster, &world.record, ClusterTime(now.0 + 3_600_000));
            return assert_eq!(later, [], "the scheduler had said that it was settled");
        };
        cluster.advance(wake);
        let ended = |kind| {
            let filter = EventFilter { kind: Some(kind), ..EventFilter::default() };
            let last = query::events(&cluster, &filter, Paging::first(1)).unwrap().items.pop();
            last.is_some_and(|event| event.at == wake.0)
        };
        if ended(EventKind::Released) || ended(EventKind::Finished) {
            wins.clear();
        }
        for event in checked_round(&mut cluster, &world.record, wake.max(now)) {
            let (Some(loser), Some(winner)) = (event.app, event.preemptor) else { continue };
            let reverse = (loser.clone(), winner.app.clone(), event.partition.clone());
            assert!(!wins.contains(&reverse), "{loser} and {} preempt each other", winner.app);
            wins.insert((winner.app, loser, event.partition));
        }
    }
    panic!("the scheduler never settles");
}

/// One change, and most often a round of the scheduler.
fn step(world: &mut RandomCluster, number: usize) {
    world.change();
    Recount::of(&world.cluster, &world.record).assert_sums(&world.cluster);
    if world.rng.u8(..4) > 0 {
        checked_round(&mut world.cluster, &world.record, world.now);
    }
    if number % 100 == 99 {
        assert_settles(world);
    }
}

/// How often each thing happened in a run, by its kind or, for a preemption, its reason.
fn run(seed: u64) -> BTreeMap<String, usize> {
    let mut world = RandomCluster::new(seed);
    for number in 0..STEPS {
        let outcome = catch_unwind(AssertUnwindSafe(|| step(&mut world, number)));
        outcome.unwrap_or_else(|_| panic!("at step {number} of seed {seed}"));
    }
    let mut tally = BTreeMap::new();
    for event in events(&world.cluster, EventFilter::default()) {
        let reason = event.preemptor.map(|by| format!("{:?}", by.reason));
        *tally.entry(reason.unwrap_or(event.kind.as_str().into())).or_default() += 1;
    }
    tally
}

#[test]
fn usage_equals_a_recount_and_the_scheduler_keeps_every_rule() {
    let tallies: Vec<_> = seeds_or(SEEDS).map(run).collect();
    let kinds = EventKind::ALL.into_iter().filter(|&kind| kind != EventKind::Preempted);
    for what in kinds.map(EventKind::as_str).chain(["Guarantee", "Reclaim"]) {
        let count: usize = tallies.iter().filter_map(|tally| tally.get(what)).sum();
        assert!(count >= tallies.len(), "only {count} of `{what}`, too few to show anything");
    }
}

#[test]
fn usage_equals_a_recount_through_each_new_configuration() {
    for seed in seeds_or(0..3) {
        let mut world = RandomCluster::new(seed);
        for number in 0..200 {
            if number % 10 == 9 {
                world.reconfigure();
                Recount::of(&world.cluster, &world.record).assert_sums(&world.cluster);
            }
            step(&mut world, number);
        }
    }
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let history = || {
        let mut world = RandomCluster::new(2);
        for _ in 0..STEPS {
            world.change();
            world.cluster.schedule(world.now);
        }
        (events(&world.cluster, EventFilter::default()), portrait(&world.cluster))
    };
    assert_eq!(history(), history());
}

#[test]
fn a_snapshot_is_unchanged_by_later_writes() {
    let mut world = RandomCluster::new(1);
    let mut snapshots = Vec::new();
    for _ in 0..200 {
        snapshots.push((world.cluster.clone(), portrait(&world.cluster)));
        world.change();
        world.cluster.schedule(world.now);
    }
    for (snapshot, then) in snapshots {
        assert_eq!(portrait(&snapshot), then);
    }
}
