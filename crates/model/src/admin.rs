//! What an admin can change in a cluster that Allot schedules. The console, the CLI and both REST
//! dialects all say it in these terms.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::spec::NodeSpec;
use crate::{LabelKey, Labels, NodeState, PartitionName, QueuePath, Selector};

/// Edits that are made in order, all or none, as one version.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Batch {
    /// The edits.
    pub edits: Vec<Edit>,
    /// The version that the batch was based on. The batch is refused if a later version changed the
    /// same things.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base: Option<u64>,
    /// Whether naming a node that has not registered is an error.
    #[serde(default)]
    pub known_nodes_only: bool,
    /// The reason for the change, shown in the version history.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub comment: String,
}

impl From<Edit> for Batch {
    fn from(edit: Edit) -> Self {
        Self { edits: vec![edit], ..Self::default() }
    }
}

/// One change to the configuration or to nodes. Each is idempotent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(tag = "op", rename_all = "camelCase", deny_unknown_fields)]
pub enum Edit {
    /// Adds a partition. One of that name with other settings is a conflict.
    AddPartition {
        /// The partition's name.
        name: PartitionName,
        /// The nodes that it claims.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        selector: Option<Selector>,
        /// Whether it lends idle capacity to work in the `default` partition.
        #[serde(default)]
        shared: bool,
    },
    /// Removes a partition that no queue names. Its nodes are unassigned.
    RemovePartition {
        /// The partition's name.
        name: PartitionName,
    },
    /// Puts nodes in a partition, whatever their labels.
    Assign {
        /// The nodes to change.
        nodes: NodeSelection,
        /// The partition to put them in.
        partition: PartitionName,
    },
    /// Removes nodes' assignments, so that their labels choose their partition.
    Unassign {
        /// The nodes to change.
        nodes: NodeSelection,
    },
    /// Sets and removes labels, whatever the nodes report.
    Label {
        /// The nodes to change.
        nodes: NodeSelection,
        /// The labels to set.
        #[serde(default)]
        #[cfg_attr(feature = "openapi", schema(value_type = BTreeMap<String, String>))]
        set: Labels,
        /// The keys to remove.
        #[serde(default)]
        remove: Vec<LabelKey>,
    },
    /// Keeps new work off nodes.
    Cordon {
        /// The nodes to change.
        nodes: NodeSelection,
    },
    /// Lets cordoned nodes take work again.
    Uncordon {
        /// The nodes to change.
        nodes: NodeSelection,
    },
    /// Drops all admin overrides on nodes, which go back to what they report.
    Reset {
        /// The nodes to change.
        nodes: NodeSelection,
    },
    /// Adds a queue, or replaces its settings. Its children stay.
    PutQueue {
        /// The queue.
        path: QueuePath,
        /// Its entry in `allot.yaml`, as YAML or JSON, without `name` and `queues`.
        settings: String,
    },
    /// Removes a queue and those below it. One that has work drains first.
    RemoveQueue {
        /// The queue.
        path: QueuePath,
    },
    /// Starts nothing more in a queue, and keeps its settings and its running work.
    CloseQueue {
        /// The queue.
        path: QueuePath,
    },
    /// Reopens a closed queue.
    OpenQueue {
        /// The queue.
        path: QueuePath,
    },
    /// Makes one of what-if's changes: a queue's setting, `move`, `label` or `uncordon`.
    Change {
        /// The change as one line, such as `max research@gpu gpu=12`.
        change: String,
    },
    /// Replaces the configuration with a file's, and registers the file's nodes.
    Apply {
        /// The file's name, for messages.
        name: String,
        /// An `allot.yaml`, a `capacity-scheduler.xml` or a `queues.yaml`.
        text: String,
    },
    /// Reads the server's own files again.
    Reload,
    /// Restores the configuration and the node overrides of an earlier version.
    Rollback {
        /// The version.
        version: u64,
    },
}

/// The nodes that an edit applies to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Nodes))]
#[serde(rename_all = "camelCase")]
pub enum NodeSelection {
    /// Nodes by name, whether or not they have registered. `HOST` also covers each node
    /// `HOST:PORT`.
    Names(Vec<String>),
    /// The nodes that match the selector when the edit is made. At least one must.
    Selector(Selector),
}

/// What admins have set on one node. It takes precedence over what the node reports.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(default, rename_all = "camelCase")]
pub struct Overrides {
    /// Labels; `null` removes one that the node reports.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<LabelKey, Option<String>>,
    /// The partition that it is assigned to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub partition: Option<PartitionName>,
    /// Whether the partition that the node itself reports is ignored.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub unassigned: bool,
    /// Whether it is cordoned. A node that is down stays down.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cordoned: Option<bool>,
}

impl Overrides {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// Merges two sets of overrides. `self` wins wherever both set something.
    pub fn over(&self, under: &Self) -> Self {
        let assigner = if self.partition.is_some() || self.unassigned { self } else { under };
        let mut labels = under.labels.clone();
        labels.extend(self.labels.clone());
        let (partition, unassigned) = (assigner.partition.clone(), assigner.unassigned);
        Self { labels, partition, unassigned, cordoned: self.cordoned.or(under.cordoned) }
    }

    /// `node` with the overrides applied.
    pub fn apply(&self, mut node: NodeSpec) -> NodeSpec {
        for (key, value) in &self.labels {
            match value {
                Some(value) => node.labels.insert(key.clone(), value.clone()),
                None => node.labels.remove(key),
            };
        }
        if self.partition.is_some() || self.unassigned {
            node.partition.clone_from(&self.partition);
        }
        node.state = match (node.state, self.cordoned) {
            (NodeState::Down, _) | (_, None) => node.state,
            (_, Some(true)) => NodeState::Cordoned,
            (_, Some(false)) => NodeState::Ready,
        };
        node
    }

    /// Each thing that is set, in a word or two: `zone=a`, `rack-`, `in gpu`, `cordoned`.
    pub fn phrases(&self) -> Vec<String> {
        let labels = self.labels.iter().map(|(key, value)| match value {
            Some(value) => format!("{key}={value}"),
            None => format!("{key}-"),
        });
        let partition = self.partition.as_ref().map(|name| format!("in {name}"));
        let partition = partition.or_else(|| self.unassigned.then(|| "unassigned".into()));
        let state = self.cordoned.map(|is_on| if is_on { "cordoned" } else { "uncordoned" }.into());
        partition.into_iter().chain(state).chain(labels).collect()
    }
}

/// The `HOST` of a node called `HOST:PORT`, as YARN's are.
pub fn host_of(node: &str) -> Option<&str> {
    node.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map(|(host, _)| host)
}
