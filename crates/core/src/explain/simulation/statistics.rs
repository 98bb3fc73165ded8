//! Collects the statistics of a simulation.
//!
//! Memory grows with the number of distinct wait times, never with the number of tasks.

use allot_model::query::{AppFilter, QueueFilter};
use allot_model::report::{AppRow, QueueWaits, Simulation, Utilisation};

use crate::prelude::*;
use crate::state::ratio::share;
use crate::{RoundResult, query};

pub(super) struct Statistics {
    start: ClusterTime,
    /// The moment up to which `utilization` is summed.
    summed_to: ClusterTime,
    pub started: u64,
    preemptions: u64,
    queues: BTreeMap<QueuePath, QueueStatistics>,
    utilization: BTreeMap<(PartitionId, ResourceId), PartitionUse>,
}

#[derive(Default)]
struct QueueStatistics {
    /// For each wait in milliseconds, how many tasks had it.
    waits: BTreeMap<u64, u64>,
    waiting: u64,
    preempted: u64,
    /// The part of `preempted` that came before the run.
    preempted_before: u64,
}

/// How full one partition is of one resource; 1 is all.
#[derive(Default)]
struct PartitionUse {
    /// Utilization integrated over time, in milliseconds.
    area: f64,
    peak: f64,
    last: f64,
}

impl Statistics {
    pub fn new(cluster: &Cluster, start: ClusterTime) -> Self {
        let mut queues = BTreeMap::<_, QueueStatistics>::new();
        for app in cluster.apps.records.values() {
            let earlier =
                app.preempted + app.meta.observed().map_or(0, |observed| observed.preempted);
            if earlier > 0 {
                queues.entry(app.meta.path.clone()).or_default().preempted_before += earlier;
            }
        }
        let utilization = BTreeMap::new();
        Self { start, summed_to: start, started: 0, preemptions: 0, queues, utilization }
    }

    pub fn count(&mut self, round: RoundResult) {
        self.started += round.started;
        self.preemptions += round.preempted;
        for waited in round.waits {
            let record = self.queues.entry(waited.queue).or_default();
            *record.waits.entry(waited.milliseconds).or_default() += waited.tasks;
        }
    }

    /// Records that the cluster stays as it is until `end`.
    pub fn record_until(&mut self, cluster: &Cluster, end: ClusterTime) {
        let span = (end.0 - self.summed_to.0) as f64;
        self.summed_to = end;
        for &partition in cluster.partitions.in_order() {
            let ready = &cluster.nodes.totals_at(Scope::Partition(partition)).ready;
            for (resource, capacity) in ready.capacity.iter() {
                let used = self.utilization.entry((partition, resource)).or_default();
                used.last = share(ready.used.get(resource), capacity);
                used.peak = used.peak.max(used.last);
                used.area += used.last * span;
            }
        }
    }

    pub fn report(mut self, cluster: &Cluster, settled: bool) -> Simulation {
        self.record_until(cluster, self.summed_to);
        // These filters name nothing, so neither query can fail.
        let queues = query::queues(cluster, &QueueFilter::default(), Paging::ALL);
        let apps = query::apps(cluster, &AppFilter::default(), Paging::ALL);
        let apps = apps.map(|list| list.items).unwrap_or_default();
        let partitions = cluster.partitions.in_order().iter();
        Simulation {
            elapsed_ms: self.elapsed(),
            settled,
            queues: queues.map(|list| list.items).unwrap_or_default(),
            utilisation: partitions.map(|&id| self.utilisation(cluster, id)).collect(),
            started: self.started,
            preemptions: self.preemptions,
            waits: self.into_waits(&apps),
            apps,
        }
    }

    fn elapsed(&self) -> u64 {
        self.summed_to.0 - self.start.0
    }

    fn utilisation(&self, cluster: &Cluster, partition: PartitionId) -> Utilisation {
        let utilization =
            self.utilization.range((partition, ResourceId(0))..=(partition, ResourceId(u32::MAX)));
        let percentages = |measure: &dyn Fn(&PartitionUse) -> f64| {
            let named =
                utilization.clone().map(|(&(_, id), used)| (cluster.catalog.name(id), used));
            named.map(|(name, used)| (name.clone(), (measure(used) * 1e6).round() / 1e4)).collect()
        };
        Utilisation {
            partition: cluster.partition_name(partition),
            mean: percentages(&|used| match self.elapsed() {
                0 => used.last,
                elapsed => used.area / elapsed as f64,
            }),
            peak: percentages(&|used| used.peak),
            last: percentages(&|used| used.last),
        }
    }

    fn into_waits(mut self, apps: &[AppRow]) -> Vec<QueueWaits> {
        for app in apps.iter().filter(|app| app.pending > 0 || app.preempted > 0) {
            let record = self.queues.entry(app.queue.clone()).or_default();
            record.waiting += app.pending;
            record.preempted += app.preempted;
        }
        let rows = self.queues.into_iter().map(|(queue, record)| QueueWaits {
            queue,
            started: record.waits.values().sum(),
            waiting: record.waiting,
            preempted: record.preempted.saturating_sub(record.preempted_before),
            median_ms: record.percentile(50),
            p95_ms: record.percentile(95),
            max_ms: record.percentile(100),
        });
        rows.filter(|row| row.started + row.waiting + row.preempted > 0).collect()
    }
}

impl QueueStatistics {
    /// By nearest rank: the least wait that `percent` of the tasks did not exceed.
    fn percentile(&self, percent: u64) -> Option<u64> {
        let rank = (self.waits.values().sum::<u64>() * percent).div_ceil(100);
        let mut seen = 0;
        self.waits.iter().find_map(|(&wait, tasks)| {
            seen += tasks;
            (seen >= rank).then_some(wait)
        })
    }
}

/// How many tasks wait in the whole cluster.
pub(super) fn waiting(cluster: &Cluster) -> u64 {
    cluster.usages.usage(QueueId::ROOT, Scope::Cluster).pending_tasks
}
