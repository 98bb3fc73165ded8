//! Short ways to let time pass on a cluster, and to ask what came of it. Times are in seconds.

use std::time::Duration;

use allot_core::{Cluster, ClusterTime, query};
use allot_model::policy::{Delay, PartitionPolicy};
use allot_model::query::{EventFilter, Paging};
use allot_model::report::{AppDetail, Event, EventKind};
use allot_model::{ResourceName, Resources};

use crate::builders::*;

/// Runs the scheduler at each moment that it asks for, and last at `seconds`.
pub fn until(cluster: &mut Cluster, seconds: u64) {
    for _ in 0..1000 {
        let Some(wake) = cluster.next_wake().filter(|&wake| wake <= ClusterTime(seconds * 1000))
        else {
            run_at(cluster, seconds);
            return;
        };
        cluster.schedule(wake);
    }
    panic!("the scheduler never rests");
}

/// Runs the scheduler at each moment that it asks for, until it asks for none.
pub fn settle(cluster: &mut Cluster) {
    for _ in 0..1000 {
        let Some(wake) = cluster.next_wake() else { return };
        cluster.schedule(wake);
    }
    panic!("the scheduler never settles");
}

/// Lets time pass, then submits `apps` together and runs the scheduler.
#[track_caller]
pub fn arrive(cluster: &mut Cluster, seconds: u64, apps: impl IntoIterator<Item = App>) {
    until(cluster, seconds);
    for app in apps {
        cluster.submit(app.0).unwrap();
    }
    run_at(cluster, seconds);
}

impl ClusterBuilder {
    /// The cluster once `apps` have arrived a second apart, from second 1, and it has settled.
    #[track_caller]
    pub fn then(self, apps: impl IntoIterator<Item = App>) -> Cluster {
        let mut cluster = self.run();
        for (seconds, app) in (1..).zip(apps) {
            arrive(&mut cluster, seconds, [app]);
        }
        settle(&mut cluster);
        cluster
    }
}

pub fn after(seconds: u64) -> Option<Delay> {
    Some(Delay::After(Duration::from_secs(seconds)))
}

pub fn never_preempting() -> PartitionPolicy {
    PartitionPolicy { preempt_after: Some(Delay::Never), ..PartitionPolicy::default() }
}

pub fn never_reserving() -> PartitionPolicy {
    PartitionPolicy { reserve_after: Some(Delay::Never), ..PartitionPolicy::default() }
}

pub fn detail(cluster: &Cluster, id: &str) -> AppDetail {
    query::app(cluster, id, Paging::ALL).unwrap()
}

pub fn running<const N: usize>(cluster: &Cluster, ids: [&str; N]) -> [u64; N] {
    ids.map(|id| status(cluster, id).running)
}

pub fn preempted<const N: usize>(cluster: &Cluster, ids: [&str; N]) -> [u64; N] {
    ids.map(|id| status(cluster, id).preempted)
}

/// How many tasks of an application run on `node`.
pub fn count_on(cluster: &Cluster, id: &str, node: &str) -> usize {
    hosts(cluster, id).iter().filter(|host| *host == node).count()
}

pub fn cores(resources: &Resources) -> u128 {
    resources.get(&ResourceName::cpu()) / 1000
}

/// The events that match, oldest first.
pub fn events(cluster: &Cluster, filter: EventFilter) -> Vec<Event> {
    let filter = EventFilter { after: filter.after.or(Some(0)), ..filter };
    query::events(cluster, &filter, Paging::ALL).unwrap().items
}

pub fn events_of(cluster: &Cluster, kind: EventKind) -> Vec<Event> {
    events(cluster, EventFilter { kind: Some(kind), ..EventFilter::default() })
}
