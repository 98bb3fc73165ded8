//! Adds, replaces and removes leaf queues.
//!
//! Invariant: after each change, the usage is that of a cluster built afresh from the changed
//! specs.

use crate::prelude::*;

impl Cluster {
    /// Adds leaf queues, or replaces those of the same paths, which keep their work. All or none.
    pub fn put_queues(&mut self, queues: Vec<QueueSpec>) -> Result<(), Vec<SpecIssue>> {
        self.transact(|cluster, faults| {
            let before = cluster.tree.clone();
            let paths: Vec<_> = queues.iter().map(|queue| queue.path.clone()).collect();
            for spec in queues {
                let subject = IssueSubject::Queue(spec.path.clone());
                cluster.put_queue(spec, &mut |fault| faults.push(subject.clone().issue(fault)));
            }
            // Most changes are to an owner's count of usage, which moves no limit and no task.
            let settled = paths.iter().all(|path| {
                let ids = before.id(path).zip(cluster.tree.id(path));
                ids.is_some_and(|(old, new)| before.get(old).binds_like(cluster.tree.get(new)))
            });
            if !settled {
                cluster.resolve_limits();
                // No work waits in a queue that is new.
                if paths.iter().any(|path| before.id(path).is_some()) {
                    cluster.recharge_pending();
                }
            }
            cluster.refresh_and_wake();
        })
    }

    fn put_queue(&mut self, spec: QueueSpec, fault: &mut impl FnMut(QueueError)) {
        let parent = spec.path.parent().and_then(|path| self.tree.id(&path));
        if parent.is_some_and(|id| self.tree.get(id).children.is_empty() && self.has_apps(id)) {
            return fault(QueueError::ParentInUse);
        }
        let busy = self.tree.id(&spec.path).filter(|&id| self.has_apps(id));
        let had_accounts = busy.map(|id| self.tree.get(id).limits_users);
        let tree = Arc::make_mut(&mut self.tree);
        let partitions = Arc::make_mut(&mut self.partitions);
        let Some(id) = tree.put_leaf(spec, partitions, fault) else { return };
        self.usages.open(id);
        if had_accounts.is_some_and(|had| had != self.tree.get(id).limits_users) {
            fault(QueueError::UserLimitsInUse);
        }
        if let Err(cause) = self.add_to_catalog(self.tree.clone().get(id).resources()) {
            fault(cause.into());
        }
    }

    /// Removes those of `paths` that are leaves with no application, and tells how many they were.
    pub fn remove_queues(&mut self, paths: &[QueuePath]) -> usize {
        let mut removed = 0;
        for path in paths {
            let idle = self.tree.id(path).filter(|&id| !self.has_apps(id));
            if let Some(id) = idle.filter(|&id| Arc::make_mut(&mut self.tree).remove_leaf(id)) {
                self.usages.close(id);
                removed += 1;
            }
        }
        if removed > 0 {
            self.resolve_limits();
            self.refresh_and_wake();
            self.changed();
        }
        removed
    }

    fn has_apps(&self, queue: QueueId) -> bool {
        self.apps.by_queue.get(&queue).is_some()
    }
}
