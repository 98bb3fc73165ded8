//! `allot admin partition`.

use allot_model::admin::Edit;
use allot_model::{PartitionName, Selector};
use clap::Subcommand;

use super::Target;
use super::change::Change;
use super::nodes::OnNodes;
use crate::error::Failure;
use crate::selector;

#[derive(Subcommand)]
pub enum Partition {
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
        change: Change,
    },
    /// Remove a partition that no queue names
    Remove {
        /// Its name
        name: PartitionName,
        #[command(flatten)]
        change: Change,
    },
    /// Put nodes in a partition, whatever their labels
    Assign {
        /// The partition
        name: PartitionName,
        #[command(flatten)]
        nodes: OnNodes,
    },
    /// Let the labels of nodes choose their partition again
    Unassign(OnNodes),
}

impl Partition {
    pub fn run(self, target: &Target) -> Result<(), Failure> {
        match self {
            Self::Add { name, selector, shared, change } => {
                change.make(Edit::AddPartition { name, selector, shared }, target)
            }
            Self::Remove { name, change } => change.make(Edit::RemovePartition { name }, target),
            Self::Assign { name: partition, nodes } => {
                nodes.make(|nodes| Edit::Assign { nodes, partition }, target)
            }
            Self::Unassign(nodes) => nodes.make(|nodes| Edit::Unassign { nodes }, target),
        }
    }
}
