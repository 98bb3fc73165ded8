//! Parts of the export format on their own, as the server's store keeps them.

use allot_model::LabelKey;
use allot_model::owner::Owner;
use allot_model::spec::{AppSpec, Config, Figures, NodeSpec};

use super::values::{List, mirror};
use super::{apps, nodes, policy, queues};

/// A part of a cluster that can be saved as JSON. What a release writes, every later one reads.
pub trait Record: Sized {
    /// Equal values give the same JSON.
    fn encode(self) -> serde_json::Result<String>;

    fn decode(json: &str) -> serde_json::Result<Self>;
}

mirror!(Settings of Config {
    owner: Owner;
    partition_by: Option<LabelKey>,
    partitions: List<nodes::Partition>,
    queues: List<queues::Queue>,
    policy: policy::PartitionPolicy,
    placement: List<policy::PlacementRule>,
});

macro_rules! records {
    ($($model:ty as $saved:ty),*) => {$(
        impl Record for $model {
            fn encode(self) -> serde_json::Result<String> {
                serde_json::to_string(&<$saved>::from(self))
            }

            fn decode(json: &str) -> serde_json::Result<Self> {
                serde_json::from_str::<$saved>(json).map(Into::into)
            }
        }
    )*};
}

records!(
    Config as Settings,
    NodeSpec as nodes::Node,
    AppSpec as apps::App,
    Figures as nodes::Figures
);
