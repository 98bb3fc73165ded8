//! Reports on labels.

use super::{NotReady, QueueUse};
use crate::{LabelKey, Resources};

reports! {
    /// The label keys of the matching nodes.
    pub struct LabelList {
        /// How many keys there are.
        pub total: u64,
        /// How many nodes match.
        pub nodes: u64,
        /// The requested page, by key.
        pub items: Vec<LabelRow>,
    }

    /// One label key.
    pub struct LabelRow {
        /// The key.
        pub key: LabelKey,
        /// How many matching nodes have it.
        pub nodes: u64,
        /// How many different values they give it.
        pub values: u64,
        /// A few of those: the most common, or the first if the key has very many.
        pub examples: Vec<ValueCount>,
    }

    /// A label's value and how many nodes have it.
    pub struct ValueCount {
        /// The value.
        pub value: String,
        /// How many matching nodes have it.
        pub nodes: u64,
    }

    /// The matching nodes, grouped by their value of one label.
    pub struct LabelGroups {
        /// The label's key.
        pub key: LabelKey,
        /// How many groups there are.
        pub total: u64,
        /// The requested page, by value; the nodes without the label come last.
        pub groups: Vec<LabelGroup>,
    }

    /// The nodes that have one value of a label.
    pub struct LabelGroup {
        /// The value; `null` for the nodes without the label.
        pub value: Option<String>,
        /// How many nodes, in any state.
        pub nodes: u64,
        /// The allocatable resources of the ready ones.
        pub capacity: Resources,
        /// What is requested of the ready ones.
        pub used: Resources,
        /// The room left on the ready ones.
        pub free: Resources,
        /// Room held on the ready ones for work that waits.
        #[serde(default)]
        pub reserved: Resources,
        /// The part of `free` that may be reserved: the source gives only a partition's sum, and
        /// these are not all of its nodes.
        #[serde(default)]
        pub maybe_reserved: Resources,
        /// Those that are cordoned or down.
        pub not_ready: NotReady,
        /// The leaf queues with the most work on the ready ones: at most 20.
        /// `null` if the source does not say which queue uses which node.
        pub queues: Option<Vec<QueueUse>>,
    }

    /// How full the nodes of some groups are, in a bounded number of cells.
    pub struct HeatMap {
        /// The most nodes that one cell stands for.
        pub nodes_per_cell: u64,
        /// A row of cells for each group, fullest first. Only ready nodes that have the resource count.
        pub rows: Vec<Vec<HeatCell>>,
    }

    /// One node, or several that are about equally full.
    pub struct HeatCell {
        /// The node's name, if the cell is one node.
        pub name: Option<String>,
        /// How many nodes.
        pub nodes: u64,
        /// Their mean share in use, in percent. Rounding never gives 0 or 100.
        pub percent: u8,
    }

    /// A completion for an unfinished selector.
    pub struct Completion {
        /// The key or value offered.
        pub word: String,
        /// How many of the nodes that match so far have it.
        pub nodes: u64,
        /// The text before the caret once the completion is accepted.
        pub text: String,
    }
}
