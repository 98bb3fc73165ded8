//! The names, labels and values of the metrics. All are gauges, in base units.
//!
//! Rows across the cluster and rows on a partition have different names, so that a sum over one
//! name never counts a task at both scopes.

use std::fmt;

use allot_model::owner::Figure;
use allot_model::report::{AppState, NotReady, PartitionRow, QueueRow};
use allot_model::{Amount, NodeState, PartitionName, ResourceName, Unit};
use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::metrics::MetricType;

use super::scrape::{ClusterMetrics, LabelValueRow, PendingCounts, RowGroup, Scrape};

/// The encoder escapes the values.
type Labels<'a> = Vec<(&'static str, &'a str)>;
type Sample<'a> = (Labels<'a>, f64);

/// A metric's name suffix, its help text, and how to get its samples from a row.
type GaugeFamily<Row> = (&'static str, &'static str, MetricValue<Row>);

enum MetricValue<Row> {
    /// One sample, or none if the count is unknown.
    Count(fn(&Row) -> Option<u64>),
    /// One sample for each state, from the number of nodes and those of them that are not ready.
    Nodes(fn(&Row) -> (u64, &NotReady)),
    /// One sample for each resource.
    Amounts(fn(&Row, &ResourceName) -> Amount),
    /// One sample for each resource that has an amount. Unlimited and unknown have none, since 0
    /// would be wrong.
    IfAny(fn(&Row, &ResourceName) -> Option<Amount>),
}

use MetricValue::{Amounts, Count, IfAny, Nodes};

const CAPACITY: &str = "Allocatable on ready nodes";
const USED: &str = "Requested on ready nodes";
const FREE: &str = "Room left on ready nodes";
const USED_NOT_READY: &str = "Requested on nodes that are cordoned or down";
const RESERVED: &str = "Room held for waiting tasks";
const PENDING: &str = "Asked for by waiting tasks";

const PARTITION: &[GaugeFamily<PartitionRow>] = &[
    ("nodes", "Nodes by state", Nodes(|row| (row.nodes, &row.not_ready))),
    ("capacity", CAPACITY, Amounts(|row, name| row.capacity.get(name))),
    ("used", USED, Amounts(|row, name| row.used.get(name))),
    ("free", FREE, Amounts(|row, name| row.free.get(name))),
    ("used_not_ready", USED_NOT_READY, Amounts(|row, name| row.not_ready.used.get(name))),
    ("reserved", RESERVED, Amounts(|row, name| row.reserved.get(name))),
    ("pending", PENDING, Amounts(|row, name| row.pending.get(name))),
    (
        "pending_tasks",
        "Waiting tasks that may use it",
        Count(|row| (row.pending_tasks > 0 || row.pending.is_zero()).then_some(row.pending_tasks)),
    ),
];

const QUEUE: &[GaugeFamily<QueueRow>] = &[
    ("used", USED, IfAny(|row, name| row.amount(Figure::Used, name))),
    ("used_not_ready", USED_NOT_READY, Amounts(|row, name| row.used_not_ready.get(name))),
    ("reserved", RESERVED, Amounts(|row, name| row.reserved.get(name))),
    ("pending", PENDING, IfAny(|row, name| row.amount(Figure::Pending, name))),
    ("pending_tasks", "Waiting tasks", Count(QueueRow::known_pending_tasks)),
    (
        "guaranteed",
        "What the queue is promised",
        IfAny(|row, name| row.amount(Figure::Guaranteed, name)),
    ),
    (
        "resolved_max",
        "The least max on the path to the root; absent if unlimited",
        IfAny(|row, name| row.resolved_max.get(name).into()),
    ),
    ("headroom", "How much more it can get", IfAny(|row, name| row.amount(Figure::Headroom, name))),
];

const LABEL: &[GaugeFamily<LabelValueRow>] = &[
    ("nodes", "Nodes by state", Nodes(|(_, row)| (row.nodes, &row.not_ready))),
    ("capacity", CAPACITY, Amounts(|(_, row), name| row.capacity.get(name))),
    ("used", USED, Amounts(|(_, row), name| row.used.get(name))),
    ("free", FREE, Amounts(|(_, row), name| row.free.get(name))),
];

impl Collector for Scrape {
    fn encode(&self, encoder: DescriptorEncoder) -> fmt::Result {
        let mut out = Exposition { encoder, clusters: &self.clusters };
        out.families("allot_partition", PARTITION, |rows| &rows.partitions, partition_labels)?;
        out.families("allot_queue", QUEUE, |rows| &rows.queues, queue_labels)?;
        out.families("allot_queue_partition", QUEUE, |rows| &rows.queue_partitions, queue_labels)?;
        out.families("allot_label", LABEL, |rows| &rows.labels, label_labels)?;

        let apps = self.clusters.iter().flat_map(|metrics| {
            let apps = AppState::ALL.map(|state| (state.as_str(), metrics.apps.exactly(state)));
            counts(&cluster_label(&metrics.cluster), "state", apps)
        });
        out.gauge("allot_applications", "Applications by state", apps)?;
        let help = "Applications that wait, by what binds them";
        out.gauge("allot_bottleneck_applications", help, self.pending(|pending| pending.apps))?;
        let help = "Tasks that wait, by what binds their application";
        out.gauge("allot_bottleneck_tasks", help, self.pending(|pending| pending.tasks))?;
        let omitted = self.clusters.iter().flat_map(|metrics| {
            let omitted = [
                ("partition", metrics.partitions.omitted()),
                ("queue", metrics.queues.omitted()),
                ("queue_partition", metrics.queue_partitions.omitted()),
                ("label", metrics.labels.omitted()),
            ];
            counts(&cluster_label(&metrics.cluster), "group", omitted)
        });
        let help = "Rows left out of this scrape to bound its size";
        out.gauge("allot_metrics_omitted_rows", help, omitted)?;

        let sources = || self.sources.iter().map(|source| (cluster_label(&source.name), source));
        let ages =
            sources().filter_map(|(labels, source)| Some((labels, source.age_seconds? as f64)));
        out.gauge("allot_source_age_seconds", "Time since the figures were read", ages)?;
        let stale = sources().map(|(labels, source)| (labels, source.stale.is_some().into()));
        out.gauge("allot_source_stale", "1 if the latest attempt to read the source failed", stale)
    }
}

impl Scrape {
    fn pending(&self, count: fn(&PendingCounts) -> u64) -> impl Iterator<Item = Sample<'_>> {
        self.clusters.iter().flat_map(move |metrics| {
            metrics.pending.iter().map(move |((verdict, code), pending)| {
                let mut labels = cluster_label(&metrics.cluster);
                labels.extend([("verdict", verdict.as_str()), ("code", code.as_str())]);
                (labels, count(pending) as f64)
            })
        })
    }
}

fn cluster_label(name: &str) -> Labels<'_> {
    vec![("cluster", name)]
}

fn partition_labels(row: &PartitionRow) -> Labels<'_> {
    vec![("partition", row.name.as_ref().map_or("", PartitionName::as_str))]
}

fn queue_labels(row: &QueueRow) -> Labels<'_> {
    let partition = row.partition.as_ref().map(|name| ("partition", name.as_str()));
    let labels =
        [Some(("queue", row.path.as_str())), partition, Some(("leaf", bool_text(row.leaf)))];
    labels.into_iter().flatten().collect()
}

/// Prometheus treats an empty value as no label, so `present` tells an empty node label from none.
fn label_labels((key, row): &LabelValueRow) -> Labels<'_> {
    let value = row.value.as_deref();
    let present = bool_text(value.is_some());
    vec![("key", key.as_str()), ("value", value.unwrap_or_default()), ("present", present)]
}

fn bool_text(truth: bool) -> &'static str {
    if truth { "true" } else { "false" }
}

struct Exposition<'a, 'e> {
    encoder: DescriptorEncoder<'e>,
    clusters: &'a [ClusterMetrics],
}

impl Exposition<'_, '_> {
    fn families<Row>(
        &mut self,
        prefix: &str,
        families: &[GaugeFamily<Row>],
        group: fn(&ClusterMetrics) -> &RowGroup<Row>,
        labels: fn(&Row) -> Labels<'_>,
    ) -> fmt::Result {
        let clusters = self.clusters;
        for (suffix, help, value) in families {
            let samples = clusters.iter().flat_map(|metrics| {
                group(metrics).rows.iter().flat_map(|row| {
                    let labels = [cluster_label(&metrics.cluster), labels(row)].concat();
                    value.samples(row, labels, &metrics.resources)
                })
            });
            self.gauge(&format!("{prefix}_{suffix}"), help, samples)?;
        }
        Ok(())
    }

    fn gauge<'l>(
        &mut self,
        name: &str,
        help: &str,
        samples: impl IntoIterator<Item = Sample<'l>>,
    ) -> fmt::Result {
        let mut family = self.encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
        for (labels, value) in samples {
            family.encode_family(&labels)?.encode_gauge(&value)?;
        }
        Ok(())
    }
}

impl<Row> MetricValue<Row> {
    fn samples<'a>(
        &self,
        row: &Row,
        labels: Labels<'a>,
        resources: &'a [ResourceName],
    ) -> Vec<Sample<'a>> {
        let each = resources.iter();
        match self {
            Count(count) => Vec::from_iter(count(row).map(|count| (labels, count as f64))),
            Nodes(nodes) => {
                let (all, not_ready) = nodes(row);
                let by_state = NodeState::ALL.map(|state| match state {
                    NodeState::Ready => (state.as_str(), all.saturating_sub(not_ready.nodes())),
                    NodeState::Cordoned => (state.as_str(), not_ready.cordoned),
                    NodeState::Down => (state.as_str(), not_ready.down),
                });
                counts(&labels, "state", by_state)
            }
            Amounts(amount) => each.map(|name| sample(&labels, name, amount(row, name))).collect(),
            IfAny(limit) => {
                each.filter_map(|name| Some(sample(&labels, name, limit(row, name)?))).collect()
            }
        }
    }
}

/// A sample for each value of one more label.
fn counts<'a>(
    labels: &[(&'static str, &'a str)],
    label: &'static str,
    counts: impl IntoIterator<Item = (&'a str, u64)>,
) -> Vec<Sample<'a>> {
    let sample = |(value, count)| ([labels, &[(label, value)]].concat(), count as f64);
    counts.into_iter().map(sample).collect()
}

fn sample<'a>(labels: &Labels<'a>, resource: &'a ResourceName, amount: Amount) -> Sample<'a> {
    let (unit, value) = match resource.unit() {
        Unit::Millicores => ("core", amount as f64 / 1000.0),
        Unit::Bytes => ("byte", amount as f64),
        Unit::Count => ("integer", amount as f64),
    };
    ([&labels[..], &[("resource", resource.as_str()), ("unit", unit)]].concat(), value)
}
