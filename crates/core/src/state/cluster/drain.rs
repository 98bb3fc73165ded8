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

    /// The tasks that draining the named nodes stops, by application and then oldest first.
    pub(crate) fn drained_tasks(&self, nodes: &[Arc<str>]) -> BTreeSet<TaskId> {
        let is_evicted = |id: &TaskId| {
            self.apps.task(*id).is_some_and(|(_, _, shape)| shape.on_drain != OnDrain::Stays)
        };
        let nodes = nodes.iter().filter_map(|name| self.nodes.named(name));
        let mut tasks: BTreeSet<_> =
            nodes.flat_map(|node| &node.tasks).copied().filter(is_evicted).collect();
        // Where each task is scheduled by its own priority, the rest of its gang runs on without it.
        if self.tree.owner.semantics.order != SchedulingOrder::TaskPriority {
            let mut gangs: BTreeSet<_> = tasks.iter().map(|task| task.app).collect();
            gangs.retain(|&id| self.apps.get(id).is_some_and(|app| app.meta.gang));
            tasks.extend(gangs.into_iter().flat_map(|id| self.task_ids(id)).filter(is_evicted));
        }
        tasks
    }

    /// Empties the named nodes at once, whatever the disruption budgets say.
    pub(crate) fn evict_all(&mut self, nodes: &[Arc<str>]) {
        for task in self.drained_tasks(nodes) {
            let waits = self.apps.task(task).is_some_and(|(_, _, shape)| shape.is_recreated());
            self.stop_task(
                task,
                if waits { StopOutcome::WaitsAgain } else { StopOutcome::Evicted },
            );
        }
    }
}
