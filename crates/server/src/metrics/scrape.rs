//! The rows that one scrape reports. Their number is bounded, and those left out are counted.

use std::collections::BTreeMap;

use allot_core::{Cluster, query};
use allot_model::query::{NodeFilter, Paging, QueryError, QueueFilter};
use allot_model::report::{AppCounts, LabelGroup, PartitionRow, QueueRow, SourceStatus, Verdict};
use allot_model::{LabelKey, PartitionName, ResourceName};
use allot_service::{Snapshot, Snapshots};

use crate::problem::Problem;

/// The most (row, resource) pairs in one group of one cluster. Each pair is one series of a metric.
const MAX_PAIRS: usize = 10_000;
/// The most values of one label key. With more, the key identifies nodes and does not group them.
const MAX_VALUES: usize = 500;

#[derive(Debug, Default)]
pub(super) struct Scrape {
    /// Every cluster that has been read, or has failed to be.
    pub sources: Vec<SourceStatus>,
    /// Only clusters that have been read, since zeros for the others would be false.
    pub clusters: Vec<ClusterMetrics>,
}

impl Scrape {
    pub fn of(snapshots: &Snapshots, keys: &[LabelKey]) -> Result<Self, Problem> {
        let mut scrape = Self::default();
        for state in snapshots.all() {
            match state {
                Ok(snapshot) => {
                    scrape.sources.push(snapshot.source_now());
                    scrape.clusters.push(ClusterMetrics::of(&snapshot, keys)?);
                }
                Err(source) => scrape.sources.extend(source.stale.is_some().then_some(source)),
            }
        }
        if scrape.sources.is_empty() { Err(Problem::not_ready()) } else { Ok(scrape) }
    }
}

/// One cluster's rows.
#[derive(Debug)]
pub(super) struct ClusterMetrics {
    pub cluster: String,
    pub resources: Vec<ResourceName>,
    pub apps: AppCounts,
    /// Pending work, by its verdict and the code of what blocks it.
    pub pending: BTreeMap<(Verdict, String), PendingCounts>,
    pub partitions: RowGroup<PartitionRow>,
    /// Each queue's totals across all partitions.
    pub queues: RowGroup<QueueRow>,
    pub queue_partitions: RowGroup<QueueRow>,
    pub labels: RowGroup<LabelValueRow>,
}

/// The nodes that have one value of a label key.
pub(super) type LabelValueRow = (LabelKey, LabelGroup);

#[derive(Debug, Default)]
pub(super) struct PendingCounts {
    pub apps: u64,
    pub tasks: u64,
}

#[derive(Debug)]
pub(super) struct RowGroup<Row> {
    pub rows: Vec<Row>,
    /// How many rows there would be without the bound.
    total: u64,
}

impl<Row> RowGroup<Row> {
    fn empty() -> Self {
        Self { rows: Vec::new(), total: 0 }
    }

    fn extend(&mut self, rows: impl IntoIterator<Item = Row>, total: u64) {
        self.rows.extend(rows);
        self.total += total;
    }

    pub fn omitted(&self) -> u64 {
        self.total.saturating_sub(self.rows.len() as u64)
    }
}

impl ClusterMetrics {
    fn of(snapshot: &Snapshot, keys: &[LabelKey]) -> Result<Self, QueryError> {
        let Snapshot { cluster, source, .. } = snapshot;
        let partitions = query::partitions(cluster, Paging::ALL);
        let resources: Vec<_> =
            partitions.cluster.capacity.iter().map(|(name, _)| name.clone()).collect();
        let max_rows = MAX_PAIRS / resources.len().max(1);
        Ok(Self {
            cluster: source.name.clone(),
            resources,
            apps: query::apps(cluster, &Default::default(), Paging::first(0))?.states,
            pending: pending(snapshot),
            queues: queues(cluster, max_rows)?,
            queue_partitions: queue_partitions(cluster, &partitions.items, max_rows)?,
            labels: labels(cluster, keys, max_rows),
            partitions: RowGroup {
                rows: Paging::first(max_rows).cut(partitions.items).collect(),
                total: partitions.total,
            },
        })
    }
}

fn pending(snapshot: &Snapshot) -> BTreeMap<(Verdict, String), PendingCounts> {
    let mut pending = BTreeMap::<_, PendingCounts>::new();
    for row in &snapshot.bottlenecks().items {
        let sum = pending.entry((row.verdict, row.code.name())).or_default();
        sum.apps += row.apps;
        sum.tasks += row.tasks;
    }
    pending
}

type QueueRows = Result<RowGroup<QueueRow>, QueryError>;

fn on_partition(partition: Option<PartitionName>) -> QueueFilter {
    QueueFilter { partition, ..QueueFilter::default() }
}

fn queues(cluster: &Cluster, max_rows: usize) -> QueueRows {
    // `default` is open to every queue, so its rows name each of them once.
    let on_default = on_partition(Some(PartitionName::default()));
    let list = query::queues(cluster, &on_default, Paging::first(max_rows))?;
    let rows = list.items.iter().map(|row| Ok(query::queue(cluster, &row.path, None)?.row));
    Ok(RowGroup { rows: rows.collect::<Result<_, QueryError>>()?, total: list.total })
}

/// Each partition gets an equal share of the row budget that those before it have left.
fn queue_partitions(cluster: &Cluster, partitions: &[PartitionRow], max_rows: usize) -> QueueRows {
    let mut group = RowGroup::empty();
    for (index, partition) in partitions.iter().enumerate() {
        let share = (max_rows - group.rows.len()) / (partitions.len() - index);
        let list =
            query::queues(cluster, &on_partition(partition.name.clone()), Paging::first(share))?;
        group.extend(list.items, list.total);
    }
    Ok(group)
}

fn labels(cluster: &Cluster, keys: &[LabelKey], max_rows: usize) -> RowGroup<LabelValueRow> {
    let mut group = RowGroup::empty();
    for key in keys {
        let paging = Paging::first(MAX_VALUES.min(max_rows - group.rows.len()));
        // A key that no node has is no fault here: it has no series until a node gets it.
        if let Ok(list) = query::label_groups(cluster, key, &NodeFilter::default(), paging) {
            group.extend(list.groups.into_iter().map(|row| (key.clone(), row)), list.total);
        }
    }
    group
}
