//! Parts of the export format on their own, as the server's store keeps them.

use allot_model::LabelKey;
use allot_model::owner::SchedulerKind;
use allot_model::spec::{AppSpec, Config, NodeSpec, ReportedUsage};
use serde::{Deserialize, Serialize};

use super::values::{each, is_default};
use super::{OwnerLookup, apps, nodes, policy, queues};

/// A part of a cluster that can be saved as JSON. What a release writes, every later one reads.
pub trait Record: Sized {
    /// Equal values give the same JSON.
    fn encode(self) -> serde_json::Result<String>;

    fn decode(json: &str, owners: OwnerLookup) -> serde_json::Result<Self>;
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SavedConfig {
    owner: SchedulerKind,
    #[serde(default, skip_serializing_if = "is_default")]
    partition_by: Option<LabelKey>,
    #[serde(default, skip_serializing_if = "is_default")]
    partitions: Vec<nodes::Partition>,
    #[serde(default, skip_serializing_if = "is_default")]
    queues: Vec<queues::Queue>,
    #[serde(default, skip_serializing_if = "is_default")]
    policy: policy::PartitionPolicy,
    #[serde(default, skip_serializing_if = "is_default")]
    placement: Vec<policy::PlacementRule>,
}

impl Record for Config {
    fn encode(self) -> serde_json::Result<String> {
        let Self { owner, partition_by, partitions, queues, policy, placement, pool_labels: _ } =
            self;
        let (partitions, queues, placement) = (each(partitions), each(queues), each(placement));
        let (owner, policy) = (owner.name, policy.into());
        let saved = SavedConfig { owner, partition_by, partitions, queues, policy, placement };
        serde_json::to_string(&saved)
    }

    fn decode(json: &str, owners: OwnerLookup) -> serde_json::Result<Self> {
        let SavedConfig { owner, partition_by, partitions, queues, policy, placement } =
            serde_json::from_str(json)?;
        let (partitions, queues, placement) = (each(partitions), each(queues), each(placement));
        let (owner, policy) = (owners(owner), policy.into());
        Ok(Self { owner, partition_by, partitions, queues, policy, placement, pool_labels: &[] })
    }
}

macro_rules! records {
    ($($model:ty as $saved:ty),*) => {$(
        impl Record for $model {
            fn encode(self) -> serde_json::Result<String> {
                serde_json::to_string(&<$saved>::from(self))
            }

            fn decode(json: &str, _: OwnerLookup) -> serde_json::Result<Self> {
                serde_json::from_str::<$saved>(json).map(Into::into)
            }
        }
    )*};
}

records!(NodeSpec as nodes::Node, AppSpec as apps::App, ReportedUsage as nodes::ReportedUsage);
