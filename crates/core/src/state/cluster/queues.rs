//! Changes that keep a cluster in step with one that another scheduler runs.
//!
//! Invariant: after each, the books are those of a cluster built afresh from the changed specs.

use std::sync::Arc;

use allot_model::spec::QueueSpec;
use allot_model::{NodeState, QueuePath};

use super::Cluster;
use crate::state::apps::TaskNames;
use crate::state::error::QueueError;
use crate::state::finding::{Finding, Subject};
use crate::state::ids::{NodeId, QueueId, TaskId};
use crate::state::resources::Sign;

impl Cluster {
    /// Adds leaf queues, or replaces those of the same paths, which keep their work. All or none.
    pub fn put_queues(&mut self, queues: Vec<QueueSpec>) -> Result<(), Vec<Finding>> {
        self.transact(|cluster, faults| {
            let before = cluster.tree.clone();
            let paths: Vec<_> = queues.iter().map(|queue| queue.path.clone()).collect();
            for spec in queues {
                let subject = Subject::Queue(spec.path.clone());
                cluster.put_queue(spec, &mut |fault| faults.push(subject.clone().finding(fault)));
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
        let (tree, partitions) =
            (Arc::make_mut(&mut self.tree), Arc::make_mut(&mut self.partitions));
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

    /// Whether it has an application with that id, in any state.
    pub fn has_app(&self, id: &str) -> bool {
        self.apps.id(id).is_some()
    }

    /// Whether it lists a node of that name.
    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.id(name).is_some()
    }

    /// Whether it lists a node of that name, which takes new tasks.
    pub fn is_ready(&self, node: &str) -> bool {
        let node = self.nodes.named(node);
        node.is_some_and(|node| node.sums.state == NodeState::Ready)
    }

    /// Takes nodes off the list. Their tasks run on, as on nodes that are down, since only their
    /// own scheduler can end them. Unknown names are passed over.
    pub fn unlist_nodes<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        for name in names {
            let Some(node) = self.nodes.id(name) else { continue };
            self.tasks_on(name).into_iter().for_each(|task| self.detach_task(task, node, name));
            self.drop_reservation_on(node, &format!("{name} has gone"));
            self.charge_foreign(node, Arc::default());
            self.nodes.remove(node);
        }
        self.refresh_and_wake();
        self.changed();
    }

    fn detach_task(&mut self, id: TaskId, node: NodeId, name: &str) {
        let Some(app) = self.apps.get(id.app) else { return };
        let Some(mut task) = app.tasks.get(id.number).cloned() else { return };
        let (queue, shape) = (app.meta.queue, app.group(task.group).shape.clone());
        self.charge_running(Sign::Remove, id);
        self.take_off_node(id, node, (queue, task.borrowed), &shape);
        let own = task.names.and_then(|names| names.own.clone());
        task.names = Some(Arc::new(TaskNames { own, unlisted_node: Some(name.into()) }));
        (task.node, task.borrowed) = (None, false);
        self.change_app(id.app, |app| app.tasks.insert(id.number, task));
        self.charge_running(Sign::Add, id);
    }
}
