//! Usage from a source that gives sums for nodes and for queues, but not the tasks behind them.

use allot_model::spec::{
    ReportedNode, ReportedPartition, ReportedQueue, ReportedUsage, ReportedUser,
};

use crate::prelude::*;

impl Cluster {
    /// Adds usage that has no tasks. If any queue's usage comes this way, which queue uses which
    /// node is unknown, and reports say so.
    pub(super) fn charge_figures(&mut self, figures: ReportedUsage, faults: &mut Vec<SpecIssue>) {
        for node in &figures.nodes {
            let fault = self.add_node_figures(node).err();
            faults.extend(fault.map(|fault| IssueSubject::Node(node.name.clone()).finding(fault)));
        }
        for sums in &figures.partitions {
            let fault = self.add_partition_figures(sums).err();
            faults.extend(
                fault.map(|fault| IssueSubject::Partition(sums.name.clone()).finding(fault)),
            );
        }
        for queue in &figures.queues {
            let fault = self.add_queue_figures(queue).err();
            faults
                .extend(fault.map(|fault| IssueSubject::Queue(queue.path.clone()).finding(fault)));
        }
        for user in &figures.users {
            let fault = self.add_user_figures(user).err();
            faults.extend(fault.map(|fault| IssueSubject::Queue(user.path.clone()).finding(fault)));
        }
        let kept = Arc::make_mut(&mut self.figures);
        kept.nodes.extend(figures.nodes);
        kept.partitions.extend(figures.partitions);
        kept.queues.extend(figures.queues);
        kept.users.extend(figures.users);
        kept.groups.extend(figures.groups);
        self.refresh_limits();
    }

    fn add_partition_figures(&mut self, figures: &ReportedPartition) -> Result<(), FiguresError> {
        let partition = self.partitions.id(&figures.name).ok_or(FiguresError::UnknownSubject)?;
        let [capacity, used, reserved] =
            self.vectors([&figures.capacity, &figures.used, &figures.reserved])?;
        self.lists_tasks = false;
        let totals = NodeTotals { capacity, used, reserved, ..NodeTotals::default() };
        self.nodes.add_unlisted(partition, totals);
        Ok(())
    }

    fn add_node_figures(&mut self, figures: &ReportedNode) -> Result<(), FiguresError> {
        let node = self.nodes.id(&figures.name).ok_or(FiguresError::UnknownSubject)?;
        let [used, foreign, reserved] =
            self.vectors([&figures.used, &figures.foreign, &figures.reserved])?;
        self.lists_tasks &= used.is_zero();
        self.nodes.count_unlisted_tasks(node, figures.tasks);
        self.nodes.change_load(node, |totals| {
            totals.used.add(&used);
            totals.used.add(&foreign);
            totals.foreign.add(&foreign);
            totals.reserved.add(&reserved);
        });
        Ok(())
    }

    fn add_queue_figures(&mut self, figures: &ReportedQueue) -> Result<(), FiguresError> {
        let queue = self.tree.id(&figures.path).ok_or(FiguresError::UnknownSubject)?;
        let partition = self.partitions.find(&figures.partition)?;
        let [used, borrowed, reserved, pending] =
            self.vectors([&figures.used, &figures.borrowed, &figures.reserved, &figures.pending])?;
        if borrowed.iter().any(|(resource, amount)| amount > used.get(resource)) {
            return Err(FiguresError::BorrowedExceedsUsed);
        }
        self.lists_tasks &= used.is_zero();
        self.usages.update(&self.tree, queue, &[partition], |usage| {
            usage.used.add(&used);
            usage.borrowed.add(&borrowed);
            usage.reserved.add(&reserved);
            usage.pending.add(&pending);
            usage.pending_tasks = usage.pending_tasks.saturating_add(figures.pending_tasks);
        });
        self.usages
            .update(&self.tree, QueueId::ROOT, &[partition], |usage| usage.preferred.add(&pending));
        Ok(())
    }

    fn add_user_figures(&mut self, figures: &ReportedUser) -> Result<(), FiguresError> {
        let queue = self.tree.id(&figures.path).ok_or(FiguresError::UnknownSubject)?;
        let partition = self.partitions.find(&figures.partition)?;
        let [used, drivers] = self.vectors([&figures.used, &figures.drivers])?;
        self.usages.update(&self.tree, queue, &[partition], |usage| usage.drivers.add(&drivers));
        self.usages.update_user(&self.tree, (queue, &figures.user), partition, |usage| {
            usage.used.add(&used);
            usage.drivers.add(&drivers);
        });
        Ok(())
    }

    fn vectors<const N: usize>(
        &mut self,
        all: [&Resources; N],
    ) -> Result<[Amounts; N], FiguresError> {
        self.add_to_catalog(all.iter().flat_map(|sums| sums.iter().map(|(name, _)| name)))?;
        Ok(all.map(|resources| self.catalog.vector(resources)))
    }
}
