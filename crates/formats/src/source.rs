//! The contract of every reader of a live cluster: whole readings, or an error.

use std::collections::HashMap;
use std::str::FromStr;
use std::sync::Arc;

use allot_core::Cluster;
use allot_model::LabelKey;
use allot_model::affinity::InterTaskRules;
use allot_model::source_state::SourceState;
use allot_model::spec::{Config, Constraints, NodeSpec, PoolLabel};
use allot_model::workload::Hold;

/// The operator's choices of how to read a cluster, whether it is live or in files.
#[derive(Clone, Debug, Default)]
pub struct ReadOptions {
    pub partition_by: Partitioning,
    /// The label of a pod or its owner that names an application's user.
    pub user_label: Option<LabelKey>,
}

/// Options that set only `partition_by`.
impl From<Option<LabelKey>> for ReadOptions {
    fn from(partition_by: Option<LabelKey>) -> Self {
        Self { partition_by: partition_by.into(), user_label: None }
    }
}

/// How labels divide the nodes that no configured partition claims.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Partitioning {
    /// By the source's pool labels, if it has any and no partition is configured.
    #[default]
    Pools,
    /// Each value of this label makes a partition.
    Label(LabelKey),
    None,
}

impl Partitioning {
    pub fn label(&self) -> Option<&LabelKey> {
        if let Self::Label(key) = self { Some(key) } else { None }
    }

    /// Puts this in force in `config`, whose source names pools by `pool_labels`.
    pub fn apply(&self, config: &mut Config, pool_labels: &'static [PoolLabel]) {
        match self {
            Self::Pools => config.pool_labels = pool_labels,
            _ => config.partition_by = self.label().cloned(),
        }
    }
}

impl From<Option<LabelKey>> for Partitioning {
    fn from(key: Option<LabelKey>) -> Self {
        key.map_or(Self::Pools, Self::Label)
    }
}

/// A label key, or `none`.
impl FromStr for Partitioning {
    type Err = <LabelKey as FromStr>::Err;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if text == "none" { Ok(Self::None) } else { text.parse().map(Self::Label) }
    }
}

/// One whole state of one cluster: first as a spec, then built.
#[derive(Clone, Debug)]
pub struct ClusterReading<State = Cluster> {
    /// Which of its source's clusters this is; `None` for the only one, or the main one.
    pub subcluster: Option<String>,
    pub state: State,
    /// The release of the system that was read, if it says.
    pub version: Option<String>,
    /// Notes for the user, a sentence each.
    pub notes: Vec<String>,
}

/// Why there is no reading. The message is shown to anyone, so it never holds a credential.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SourceError {
    /// The HTTP status, if the source answered with one that is an error.
    pub status: Option<u16>,
    /// What failed and why, and if possible what to do.
    pub message: String,
}

impl SourceError {
    pub fn new(message: impl ToString) -> Self {
        Self { status: None, message: message.to_string() }
    }
}

/// A running cluster, or several behind one address.
pub trait LiveSource: Send {
    /// Blocks until the next reading is due, then gives it. The first call does not wait. After an
    /// error it may be called again, and backs off by itself.
    fn next(&mut self) -> Result<Vec<ClusterReading>, SourceError>;
}

/// The nodes of the Kubernetes cluster under another scheduler.
pub trait NodeSource: Send {
    /// The nodes as they are now. Only the first call may block.
    fn nodes(&mut self) -> Result<Vec<NodeSpec>, SourceError>;

    /// The pods as of the last call to [`Self::nodes`]; empty if they cannot be seen.
    fn pods(&self) -> PodPlacements {
        PodPlacements::new()
    }

    /// The objects against which a manifest is resolved.
    fn source_state(&self) -> SourceState {
        SourceState::default()
    }

    /// Notes for the user, a sentence each.
    fn notes(&self) -> Vec<String> {
        Vec::new()
    }
}

/// Each pod that has not ended, by `namespace/name`, with its node if it is bound.
pub type PodPlacements = HashMap<String, (Option<Arc<str>>, Arc<PodPlacement>)>;

/// What decides where a pod may run, apart from room.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodPlacement {
    pub constraints: Constraints,
    /// `None` if its labels, host ports and rules about other pods are not known.
    pub affinity: Option<Arc<InterTaskRules>>,
    pub hold: Option<Hold>,
}
