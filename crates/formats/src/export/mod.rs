//! One reading of one cluster as a file, for sharing and for later comparison.
//!
//! The types here are the format. They mirror the model's and share few with it, so that a change
//! to the model cannot alter a saved file's meaning unnoticed. A field may be added within a
//! version, with a default, if an Allot that ignores it still answers rightly. Any other change
//! needs a new version, and the old ones stay readable.

mod admission;
mod affinity;
mod apps;
mod disruption;
mod nodes;
mod owner;
mod policy;
mod queues;
pub mod read;
mod record;
mod rules;
mod submission;
mod values;
mod workload;

use std::io::{self, Write};

use allot_core::Cluster;
use allot_model::LabelKey;
use allot_model::owner::{SchedulerKind, SchedulerProfile};
use allot_model::report::SourceStatus;
use allot_model::source_state::SourceState;
use allot_model::spec::{ClusterSpec, Config};
use serde::{Deserialize, Serialize};

pub use self::read::read;
pub use self::record::Record;
use self::values::{each, is_default};

/// Finds a scheduler's rules by its name, which is all that a file keeps of it.
pub type OwnerLookup = fn(SchedulerKind) -> SchedulerProfile;

/// The value of `format`, by which such a file is known.
const FORMAT: &str = "allot-export";
/// The version that is written, and the newest that is read. Version 2 only adds fields, but a reader
/// of version 1 would drop the constraints among them and give wrong answers.
const VERSION: u64 = 2;

/// Writes `cluster` as one line of JSON. The name and the liveness of `source` are not kept.
pub fn write(cluster: &Cluster, source: &SourceStatus, out: &mut dyn Write) -> io::Result<()> {
    let ClusterSpec { config, nodes, apps, figures, source: state } = cluster.describe();
    let Config { owner, partitions, partition_by, queues, policy, placement, pool_labels: _ } =
        config;
    let SourceStatus { description, notes, version, read_at, .. } = source.clone();
    let export = Export {
        format: FORMAT.into(),
        version: VERSION,
        source: SourceInfo { description, version, read_at, notes },
        time: state.time,
        owner: owner.name,
        partition_by,
        partitions: each(partitions),
        queues: each(queues),
        scheduling: policy.into(),
        placement: each(placement),
        nodes: each(nodes),
        applications: each(apps),
        figures: figures.into(),
    };
    serde_json::to_writer(&mut *out, &export)?;
    writeln!(out)
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Export {
    format: String,
    version: u64,
    #[serde(default, skip_serializing_if = "is_default")]
    time: Option<u64>,
    source: SourceInfo,
    owner: SchedulerKind,
    #[serde(default, skip_serializing_if = "is_default")]
    partition_by: Option<LabelKey>,
    partitions: Vec<nodes::Partition>,
    queues: Vec<queues::Queue>,
    #[serde(default, skip_serializing_if = "is_default")]
    scheduling: policy::PartitionPolicy,
    #[serde(default, skip_serializing_if = "is_default")]
    placement: Vec<policy::PlacementRule>,
    nodes: Vec<nodes::Node>,
    applications: Vec<apps::App>,
    #[serde(default)]
    figures: nodes::ReportedUsage,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct SourceInfo {
    description: String,
    version: Option<String>,
    read_at: Option<u64>,
    notes: Vec<String>,
}

impl Export {
    /// The cluster, and the source that it was read from, whose `name` is empty.
    fn open(self, owners: OwnerLookup) -> (ClusterSpec, SourceStatus) {
        let config = Config {
            owner: owners(self.owner),
            partitions: each(self.partitions),
            partition_by: self.partition_by,
            pool_labels: &[],
            queues: each(self.queues),
            policy: self.scheduling.into(),
            placement: each(self.placement),
        };
        let (nodes, apps) = (each(self.nodes), each(self.applications));
        let SourceInfo { description, version, read_at, notes } = self.source;
        let source = SourceStatus { description, version, read_at, notes, ..Default::default() };
        (
            ClusterSpec {
                config,
                nodes,
                apps,
                figures: self.figures.into(),
                source: SourceState { time: self.time, objects: None },
            },
            source,
        )
    }
}
