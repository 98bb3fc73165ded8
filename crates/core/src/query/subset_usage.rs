//! What each queue runs on some of the nodes. Only the queues that are shown cost more than a sum.

use std::collections::BTreeMap;

use allot_model::NodeState;

use crate::state::ids::{PartitionId, QueueId, Scope};
use crate::state::nodes::{Block, Holdings};
use crate::state::queues::Tree;
use crate::state::resources::Sign;
use crate::state::usage::{Footing, Usage};

/// By partition, and by whether the nodes are ready.
#[derive(Default)]
pub(super) struct Placed(BTreeMap<(PartitionId, bool), Place>);

#[derive(Default)]
struct Place {
    own: Holdings,
    /// For each parent, the sum of the queues below it.
    below: Holdings,
}

impl Placed {
    pub fn apply(&mut self, sign: Sign, block: &Block) {
        let place = (block.partition, block.state == NodeState::Ready);
        self.0.entry(place).or_default().own.apply_all(sign, &block.queues);
    }

    /// To be called once, after the last block.
    pub fn sum_up(&mut self, tree: &Tree) {
        for Place { own, below } in self.0.values_mut() {
            for allocation in own.iter() {
                for parent in tree.lineage(allocation.queue).skip(1) {
                    below.apply(
                        Sign::Add,
                        (parent, allocation.borrowed),
                        allocation.tasks,
                        &allocation.used,
                    );
                }
            }
        }
    }

    pub fn usage(&self, queue: QueueId, scope: Scope) -> Usage {
        let mut usage = Usage::default();
        let places = match scope {
            Scope::Cluster => self.0.range(..),
            Scope::Partition(partition) => self.0.range((partition, false)..=(partition, true)),
        };
        for (&(partition, ready), Place { own, below }) in places {
            for holding in own.of(queue).chain(below.of(queue)) {
                let footing = Footing { partition, ready, borrowed: holding.borrowed };
                usage.charge(Sign::Add, footing, holding.tasks, &holding.used);
            }
        }
        usage
    }
}
