//! `allot admin partition`: adds and removes partitions, and assigns nodes to them.

use allot_model::admin::Edit;
use clap::Subcommand;

use super::nodes::NodeArgs;
use super::{ChangeFlags, ServerFlags};
use crate::prelude::*;

#[derive(Subcommand)]
pub enum PartitionCommand {
    /// Add a partition
    Add {
        /// Its name
        name: PartitionName,
        /// It claims the nodes that match this label selector, now and later
        #[arg(short = 'l', long, value_parser = selector::parse)]
        selector: Option<Selector>,
        /// It lends idle room to work of the default partition
        #[arg(long)]
        shared: bool,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Remove a partition that no queue names
    Remove {
        /// Its name
        name: PartitionName,
        #[command(flatten)]
        change: ChangeFlags,
    },
    /// Put nodes in a partition, whatever their labels
    Assign {
        /// The partition
        name: PartitionName,
        #[command(flatten)]
        nodes: NodeArgs,
    },
    /// Let the labels of nodes choose their partition again
    Unassign(NodeArgs),
}

impl PartitionCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        match self {
            Self::Add { name, selector, shared, change } => {
                change.apply(Edit::AddPartition { name, selector, shared }, server)
            }
            Self::Remove { name, change } => change.apply(Edit::RemovePartition { name }, server),
            Self::Assign { name: partition, nodes } => {
                nodes.apply(|nodes| Edit::Assign { nodes, partition }, server)
            }
            Self::Unassign(nodes) => nodes.apply(|nodes| Edit::Unassign { nodes }, server),
        }
    }
}
