//! Reports on labels.

use super::{NotReady, QueueUse};
use crate::{KeyRank, LabelKey, LabelRole, Resources};

/// How many label columns a list of nodes gets where few keys have a role.
const MIN_COLUMNS: usize = 2;

reports! {
    /// The label keys of the matching nodes.
    pub struct LabelList {
        /// How many keys there are.
        pub total: u64,
        /// How many nodes match.
        pub nodes: u64,
        /// The requested page. Unless sorted otherwise, the most useful keys come first.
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
        /// The commonest of those: at most 8.
        pub examples: Vec<ValueCount>,
        /// What it says about a node, if its name tells.
        #[serde(default)]
        pub role: Option<LabelRole>,
        /// Why it is no help in grouping the matching nodes; `null` if it is.
        #[serde(default)]
        pub redundancy: Option<Redundancy>,
        /// Whether it only repeats which partition a node is in.
        #[serde(default)]
        pub names_partitions: bool,
    }

    /// Why a label key is no help in grouping some nodes.
    pub enum Redundancy {
        /// They all have the same value.
        Constant,
        /// Each has a value of its own.
        Unique,
        /// It divides them just as this key does.
        Mirrors(LabelKey),
    }

    /// The ways to narrow the matching nodes, each with how many it would leave.
    pub struct NodeFacets {
        /// The label keys that would narrow them, the most useful first.
        pub labels: Vec<LabelRow>,
        /// The partitions, largest first, whichever one the filter names.
        pub partitions: Vec<ValueCount>,
        /// Their taints as `KEY=VALUE:EFFECT`, commonest first.
        pub taints: Vec<ValueCount>,
        /// How many have no taint that keeps work off.
        pub untainted: u64,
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
        /// The requested page, by value unless sorted otherwise. The nodes without the label come last.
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
        /// How many such queues there are in all.
        #[serde(default)]
        pub queue_count: u64,
    }

    /// How full the nodes of some groups are, in a bounded number of cells.
    pub struct HeatMap {
        /// The most nodes that one cell stands for.
        pub nodes_per_cell: u64,
        /// A row of cells for each group, fullest first. Only ready nodes that have the resource count.
        pub rows: Vec<Vec<HeatCell>>,
    }

    /// One node, or several that are in the same band: idle, full, or a quarter between.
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

impl LabelRow {
    /// Whether the key tells nodes apart in a way that no earlier key and no partition does.
    pub fn narrows(&self) -> bool {
        self.redundancy.is_none() && !self.names_partitions
    }
}

/// The keys that get a column in a list of nodes unless the user chooses, from `rows` in order of
/// usefulness. A role gets a second key only for nodes that lack its first, as where Karpenter runs
/// beside node groups or there are GPUs of two vendors.
pub fn default_columns(rows: &[LabelRow], nodes: u64) -> Vec<LabelKey> {
    let mut chosen: Vec<&LabelRow> = Vec::new();
    for row in rows.iter().filter(|row| row.narrows()) {
        let peers = || chosen.iter().filter(|earlier| earlier.role == row.role);
        let is_wanted = match row.role {
            Some(_) => {
                let covered: u64 = peers().map(|peer| peer.nodes).sum();
                peers().count() < 2 && covered + row.nodes <= nodes
            }
            None => chosen.len() < MIN_COLUMNS && KeyRank::of(&row.key) == KeyRank::Other,
        };
        if is_wanted {
            chosen.push(row);
        }
    }
    chosen.into_iter().map(|row| row.key.clone()).collect()
}

impl HeatCell {
    /// The band of a percentage: 0 if idle, 1 to 4 for each quarter, and 5 if full.
    pub fn band(percent: u8) -> usize {
        if percent >= 100 { 5 } else { percent.div_ceil(25).into() }
    }
}
