//! Usage from a source that gives sums for nodes and for queues, but not the tasks behind them.

use allot_model::spec::{
    ReportedNode, ReportedPartition, ReportedQueue, ReportedUsage, ReportedUser,
};

use crate::prelude::*;

impl Cluster {
    /// Adds usage that has no tasks. If any queue's usage comes this way, which queue uses which
    /// node is unknown, and reports say so.
    pub(super) fn charge_reported(&mut self, reported: ReportedUsage, faults: &mut Vec<SpecIssue>) {
        for node in &reported.nodes {
            let subject = || IssueSubject::Node(node.name.clone());
            faults.extend(self.charge_node(node).err().map(|fault| subject().issue(fault)));
        }
        for sums in &reported.partitions {
            let subject = || IssueSubject::Partition(sums.name.clone());
            faults.extend(self.charge_partition(sums).err().map(|fault| subject().issue(fault)));
        }
        for queue in &reported.queues {
            let subject = || IssueSubject::Queue(queue.path.clone());
            faults.extend(self.charge_queue(queue).err().map(|fault| subject().issue(fault)));
        }
        for user in &reported.users {
            let subject = || IssueSubject::Queue(user.path.clone());
            faults.extend(self.charge_user(user).err().map(|fault| subject().issue(fault)));
        }
        let has_unlisted_nodes = !reported.partitions.is_empty();
        let kept = Arc::make_mut(&mut self.reported_usage);
        kept.nodes.extend(reported.nodes);
        kept.partitions.extend(reported.partitions);
        kept.queues.extend(reported.queues);
        kept.users.extend(reported.users);
        kept.groups.extend(reported.groups);
        if has_unlisted_nodes {
            self.recheck_all_demand();
        }
        self.refresh_limits();
    }

    fn charge_partition(&mut self, sums: &ReportedPartition) -> Result<(), ReportedUsageError> {
        let partition = self.partitions.id(&sums.name).ok_or(ReportedUsageError::UnknownSubject)?;
        let [capacity, used, reserved] =
            self.vectors([&sums.capacity, &sums.used, &sums.reserved])?;
        self.lists_tasks = false;
        let totals = NodeTotals { capacity, used, reserved, ..NodeTotals::default() };
        self.nodes.add_unlisted(partition, totals);
        Ok(())
    }

    fn charge_node(&mut self, sums: &ReportedNode) -> Result<(), ReportedUsageError> {
        let node = self.nodes.id(&sums.name).ok_or(ReportedUsageError::UnknownSubject)?;
        let [used, foreign, reserved] =
            self.vectors([&sums.used, &sums.foreign, &sums.reserved])?;
        self.lists_tasks &= used.is_zero();
        self.nodes.count_unlisted_tasks(node, sums.tasks);
        for rules in &sums.foreign_rules {
            self.index_affinity(Sign::Add, rules, [node]);
        }
        self.nodes.change_load(node, |totals| {
            totals.used.add(&used);
            totals.used.add(&foreign);
            totals.foreign.add(&foreign);
            totals.reserved.add(&reserved);
        });
        Ok(())
    }

    fn charge_queue(&mut self, sums: &ReportedQueue) -> Result<(), ReportedUsageError> {
        let queue = self.tree.id(&sums.path).ok_or(ReportedUsageError::UnknownSubject)?;
        let partition = self.partitions.find(&sums.partition)?;
        let [used, borrowed, reserved, pending] =
            self.vectors([&sums.used, &sums.borrowed, &sums.reserved, &sums.pending])?;
        if borrowed.iter().any(|(resource, amount)| amount > used.get(resource)) {
            return Err(ReportedUsageError::BorrowedExceedsUsed);
        }
        self.lists_tasks &= used.is_zero();
        self.usages.update(&self.tree, queue, &[partition], |usage| {
            usage.used.add(&used);
            usage.borrowed.add(&borrowed);
            usage.reserved.add(&reserved);
            usage.pending.add(&pending);
            usage.pending_tasks = usage.pending_tasks.saturating_add(sums.pending_tasks);
        });
        Ok(())
    }

    fn charge_user(&mut self, sums: &ReportedUser) -> Result<(), ReportedUsageError> {
        let queue = self.tree.id(&sums.path).ok_or(ReportedUsageError::UnknownSubject)?;
        let partition = self.partitions.find(&sums.partition)?;
        let [used, drivers] = self.vectors([&sums.used, &sums.drivers])?;
        self.usages.update(&self.tree, queue, &[partition], |usage| usage.drivers.add(&drivers));
        self.usages.update_user(&self.tree, (queue, &sums.user), partition, |usage| {
            usage.used.add(&used);
            usage.drivers.add(&drivers);
        });
        Ok(())
    }

    fn vectors<const N: usize>(
        &mut self,
        all: [&Resources; N],
    ) -> Result<[Amounts; N], ReportedUsageError> {
        self.add_to_catalog(all.iter().flat_map(|amounts| amounts.names()))?;
        Ok(all.map(|resources| self.catalog.vector(resources)))
    }
}
