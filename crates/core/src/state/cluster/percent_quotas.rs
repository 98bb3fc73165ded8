//! Quotas that an owner reports as amounts, but works out from percentages.
//!
//! Invariant: a reported amount stands until what it was worked out from is changed.

use allot_model::Quota;

use crate::prelude::*;

impl Cluster {
    /// Recomputes quotas from their percentages on each partition whose capacity differs from
    /// `before`.
    pub(crate) fn rescale_quotas(&mut self, before: &TotalsByScope) {
        for partition in self.partitions.in_order().to_vec() {
            let scope = Scope::Partition(partition);
            let [old, new] =
                [before, self.nodes.totals()].map(|totals| &totals.get(scope).ready.capacity);
            if !old.iter().eq(new.iter()) {
                let name = self.partition_name(partition);
                self.apply_percent_quotas(QueueId::ROOT, &name, Quota::clone_from);
            }
        }
    }

    /// Calls `take` with the quota and the percentages on `partition` of each queue below `top`.
    pub(crate) fn apply_percent_quotas(
        &mut self,
        top: QueueId,
        partition: &PartitionName,
        take: impl Fn(&mut Quota, &Quota),
    ) {
        let (old, mut has_changed) = (self.tree.clone(), false);
        for id in old.walk(top, |_| true).skip(1) {
            let Some(share) = old.get(id).spec.rules.percentages.get(partition) else { continue };
            let mut spec = old.get(id).spec.clone();
            take(spec.partitions.entry(partition.clone()).or_default(), share);
            let tree = Arc::make_mut(&mut self.tree);
            let partitions = Arc::make_mut(&mut self.partitions);
            // A source gives shares only where the queue may have a quota, so nothing is at fault.
            tree.amend(id, spec, partitions, &mut drop);
            has_changed = true;
        }
        if has_changed {
            self.resolve_limits();
            self.backlog.wake_all(&self.apps.pending);
        }
    }
}
