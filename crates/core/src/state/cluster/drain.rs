//! Which tasks a drain stops, and which of those wait again.

use allot_model::disruption::OnDrain;
use allot_model::semantics::SchedulingOrder;
use allot_model::{Taint, TaintEffect};

use crate::prelude::*;

impl TaskShape {
    /// Whether its tasks are ending already, so that their owner has done what it does about that.
    pub fn is_leaving(&self) -> bool {
        self.affinity.as_ref().is_some_and(|rules| rules.leaving)
    }

    /// Whether a new task takes the place of one that is evicted.
    pub fn is_recreated(&self) -> bool {
        self.on_drain == OnDrain::Recreated && !self.is_leaving()
    }
}

impl Cluster {
    /// The taint that the owner keeps on a cordoned node. A spread that honours taints skips those.
    pub(crate) fn cordon_taint(&self) -> Option<Taint> {
        let key = self.tree.owner.semantics.cordon_taint?;
        Some(Taint { key: key.into(), value: String::new(), effect: TaintEffect::NoSchedule })
    }

    /// The tasks on the named nodes that a drain evicts.
    pub(crate) fn evictable_tasks(&self, nodes: &[Arc<str>]) -> BTreeSet<TaskId> {
        let nodes = nodes.iter().filter_map(|name| self.nodes.named(name));
        nodes.flat_map(|node| &node.tasks).copied().filter(|&id| self.is_evictable(id)).collect()
    }

    fn is_evictable(&self, id: TaskId) -> bool {
        self.apps.task(id).is_some_and(|(_, _, shape)| shape.on_drain != OnDrain::Stays)
    }

    /// The tasks that draining the named nodes stops, there or elsewhere. An application whose driver
    /// would be lost ends with it: its waiting tasks are withdrawn, and its others marked as lost.
    pub(crate) fn begin_drain(&mut self, nodes: &[Arc<str>]) -> BTreeSet<TaskId> {
        let mut tasks = self.evictable_tasks(nodes);
        // Where each task is scheduled by its own priority, the rest of its gang runs on without it.
        let stops_gangs = self.tree.owner.semantics.order != SchedulingOrder::TaskPriority;
        let (mut ended, mut stopped) = (BTreeSet::new(), BTreeSet::new());
        for &id in &tasks {
            let Some((app, _, shape)) = self.apps.task(id) else { continue };
            let ends_app = shape.driver && shape.on_drain == OnDrain::Lost && !shape.is_leaving();
            ended.extend(ends_app.then_some(id.app));
            stopped.extend((ends_app || (stops_gangs && app.meta.gang)).then_some(id.app));
        }
        let others = stopped.into_iter().flat_map(|id| self.task_ids(id));
        tasks.extend(others.filter(|&id| self.is_evictable(id)));
        for id in ended {
            for (group, count) in self.waiting_counts(id) {
                self.take_pending(id, group, count);
            }
            self.change_app(id, |app| {
                for group in app.groups.iter_mut().filter(|group| group.shape.is_recreated()) {
                    Arc::make_mut(&mut group.shape).on_drain = OnDrain::Lost;
                }
            });
        }
        tasks
    }

    /// Empties the named nodes at once, whatever the disruption budgets say.
    pub(crate) fn evict_all(&mut self, nodes: &[Arc<str>]) {
        for task in self.begin_drain(nodes) {
            let waits = self.apps.task(task).is_some_and(|(_, _, shape)| shape.is_recreated());
            self.stop_task(
                task,
                if waits { StopOutcome::WaitsAgain } else { StopOutcome::Evicted },
            );
        }
    }
}
