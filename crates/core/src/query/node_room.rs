//! The totals of some nodes, such that they agree with the totals of partitions.
//!
//! A source may report a sum for a partition that it gives for no node: what is reserved there, or
//! its whole size. Such a sum counts for a set that has all the partition's ready nodes.

use crate::prelude::*;

#[derive(Default)]
pub(super) struct SetTotals {
    pub totals: TotalsByState,
    /// The part of the free room that may be reserved, on partitions that the set has a part of.
    pub maybe_reserved: Amounts,
}

impl Cluster {
    /// The totals of `set`. `also` sees each sum that is added or taken away. `takes_unlisted` says
    /// whether a partition that has no ready node counts.
    pub(super) fn totals_of(
        &self,
        set: &RoaringBitmap,
        takes_unlisted: impl Fn(PartitionId) -> bool,
        mut also: impl FnMut(Sign, &NodeAggregate),
    ) -> SetTotals {
        let reported = self.reported_usage.partitions.iter();
        let reported = reported.filter_map(|sums| self.partitions.id(&sums.name));
        let mut parts: BTreeMap<_, _> = reported.map(|id| (id, NodeTotals::default())).collect();
        let mut all = SetTotals::default();
        self.nodes.visit(set, |sign, sums| {
            match parts.get_mut(&sums.partition) {
                Some(part) if sums.state == NodeState::Ready => part.apply(sign, &sums.totals),
                _ => all.totals.apply(sign, sums.state, &sums.totals),
            }
            also(sign, sums);
        });
        for (id, mut part) in parts {
            let whole = &self.nodes.totals_at(Scope::Partition(id)).ready;
            if part.nodes == whole.nodes && (whole.nodes > 0 || takes_unlisted(id)) {
                part = whole.clone();
            } else {
                all.maybe_reserved.add(&maybe_reserved(&part, whole));
            }
            all.totals.ready.apply(Sign::Add, &part);
        }
        all
    }

    /// The totals of one node, and the part of its free room that may be reserved.
    pub(super) fn node_totals(&self, node: &Node) -> (NodeTotals, Amounts) {
        let (mut totals, mut unsure) = (node.sums.totals.clone(), Amounts::default());
        if node.sums.state == NodeState::Ready && self.reports_sums_of(node.sums.partition) {
            let whole = &self.nodes.totals_at(Scope::Partition(node.sums.partition)).ready;
            if whole.nodes == 1 && whole.capacity == totals.capacity {
                // The partition's reservation can be on no other node.
                totals.reserved.clone_from(&whole.reserved);
                totals.free.clone_from(&whole.free);
            } else {
                unsure = maybe_reserved(&totals, whole);
            }
        }
        (totals, unsure)
    }

    fn reports_sums_of(&self, partition: PartitionId) -> bool {
        let mut reported = self.reported_usage.partitions.iter();
        reported.any(|sums| self.partitions.id(&sums.name) == Some(partition))
    }
}

/// How much of the free room of `part` may be reserved, given the totals of its partition. None of
/// it is certain, since a reservation may be larger than the free room of the node that it is on.
fn maybe_reserved(part: &NodeTotals, whole: &NodeTotals) -> Amounts {
    let mut unsure = Amounts::default();
    for (resource, reserved) in whole.reserved.iter() {
        let elsewhere = reserved.saturating_sub(part.reserved.get(resource));
        unsure.set(resource, elsewhere.min(part.free.get(resource)));
    }
    unsure
}
