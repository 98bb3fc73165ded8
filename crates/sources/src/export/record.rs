//! The parts of the format on their own, as the store keeps them.

use allot_model::LabelKey;
use allot_model::owner::Owner;
use allot_model::spec::{AppSpec, Config, Figures, NodeSpec};

use super::values::{List, mirror};
use super::{apps, nodes, policy, queues};

/// A part of a cluster that can be saved as JSON. What a release writes, every later one reads.
pub trait Record: Sized {
    /// Its JSON, which is the same for equal values.
    fn encode(self) -> serde_json::Result<String>;

    /// The value that has that JSON.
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
