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
                all.maybe_reserved.add(&within_partition(&mut part, whole));
            }
            all.totals.ready.apply(Sign::Add, &part);
        }
        all
    }

    /// The totals of one node, with the reservation that can be on no other.
    pub(super) fn node_totals(&self, node: &Node) -> NodeTotals {
        let mut totals = node.sums.totals.clone();
        if node.sums.state == NodeState::Ready && !self.reported_usage.partitions.is_empty() {
            let whole = &self.nodes.totals_at(Scope::Partition(node.sums.partition)).ready;
            within_partition(&mut totals, whole);
        }
        totals
    }
}

/// Counts as reserved the free room of `part` that is more than `whole`, its partition, has left.
/// Returns how much more of that room may be reserved.
fn within_partition(part: &mut NodeTotals, whole: &NodeTotals) -> Amounts {
    let mut maybe_reserved = Amounts::default();
    for (resource, reserved) in whole.reserved.iter() {
        let free = part.free.get(resource).min(whole.free.get(resource));
        let here = part.reserved.get(resource).saturating_add(part.free.get(resource) - free);
        part.free.set(resource, free);
        part.reserved.set(resource, here);
        maybe_reserved.set(resource, reserved.saturating_sub(here).min(free));
    }
    maybe_reserved
}
