//! The queue tree as the console shows it: folded, at one scope or on many partitions at once.

use super::{QueueRow, UsageBar};
use crate::{PartitionName, QueuePath, ResourceName};

reports! {
    /// The visible part of the queue tree at one scope.
    pub struct QueueTree {
        /// How many rows are visible.
        pub total: u64,
        /// How many queues are left out because they may not use the partition.
        pub no_access: u64,
        /// How many others are left out because they neither use, wait for nor are guaranteed the
        /// resource.
        pub idle: u64,
        /// How many of `idle` have tasks that wait for other resources.
        pub idle_waiting: u64,
        /// The words of the selector that were looked for in the queues' names.
        pub name_words: Vec<String>,
        /// The rest of the selector, which narrows the nodes.
        pub node_selector: String,
        /// Whether the waiting and the fullest queues come first, as no order was asked for.
        pub is_ranked: bool,
        /// The requested page of rows.
        pub items: Vec<QueueTreeRow>,
    }

    /// A visible row of the queue tree.
    #[cfg_attr(feature = "openapi", schema(as = Branch))]
    pub struct QueueTreeRow {
        /// The queue's figures.
        pub row: QueueRow,
        /// Whether its children are visible.
        pub expanded: bool,
    }

    /// Every queue on every partition, for one resource a partition.
    pub struct QueueMatrix {
        /// How many rows are visible.
        pub total: u64,
        /// How many columns are visible.
        pub column_total: u64,
        /// How many queues are left out because they have nothing in the requested columns.
        pub empty_rows: u64,
        /// How many partitions are left out because no queue has anything there.
        pub empty_columns: u64,
        /// The requested page of columns.
        pub columns: Vec<MatrixColumn>,
        /// The requested page of rows.
        pub items: Vec<MatrixRow>,
    }

    /// A partition, and the resource that is shown for it.
    pub struct MatrixColumn {
        /// The partition.
        pub partition: PartitionName,
        /// The resource.
        pub resource: ResourceName,
        /// How much of it the ready nodes have.
        pub capacity: u128,
    }

    /// One queue on each of the wanted partitions.
    pub struct MatrixRow {
        /// The queue.
        pub path: QueuePath,
        /// Whether its children are visible; `None` for a leaf.
        pub expanded: Option<bool>,
        /// A cell for each partition; `None` where it has neither access nor work.
        pub cells: Vec<Option<MatrixCell>>,
    }

    /// One queue's use of one resource on one partition.
    pub struct MatrixCell {
        /// Its usage and limits.
        pub gauge: UsageBar,
        /// How much more it can get.
        pub headroom: u128,
        /// Its guarantee and max in words, if some figure is unknown or is only a share.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub limits: Option<String>,
    }
}
