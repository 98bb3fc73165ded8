//! The starts and stops that a round hands to the system that runs the tasks.

use crate::prelude::*;

/// What a round decided, task by task. Each list is in the applications' order of submission.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Decisions {
    /// The tasks to start. One that the same round went on to preempt is left out.
    pub starts: Vec<StartedTask>,
    /// The named tasks to stop.
    pub stops: Vec<PreemptedTask>,
    /// The applications that lost a task, which may be one that the same round had started.
    pub preempted_apps: Vec<Arc<str>>,
}

/// A task that has been given a node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StartedTask {
    pub app: Arc<str>,
    /// The task's group, as [`Cluster::update_app`] numbers them.
    pub group: u32,
    /// The task's number within its application.
    pub number: u32,
    pub node: Arc<str>,
    /// Whether the task borrows idle room from a shared partition.
    pub borrowed: bool,
}

/// A named task that has been preempted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PreemptedTask {
    pub app: Arc<str>,
    /// The name that the external runtime gave the task.
    pub name: String,
    /// The preemptor's application. `None` if the task's node is no longer listed.
    pub by: Option<String>,
}

/// Collects [`Decisions`] as a round makes them.
#[derive(Default)]
pub(super) struct DecisionRecorder {
    starts: BTreeSet<TaskId>,
    /// `None` for a task that has no name, and so is not known to the caller.
    stops: BTreeMap<TaskId, Option<PreemptedTask>>,
}

impl DecisionRecorder {
    /// Records the `count` tasks that an application has just started.
    pub fn record_starts(&mut self, cluster: &Cluster, app: AppId, count: u32) {
        let Some(next) = cluster.apps.get(app).map(|app| app.next_task) else { return };
        self.starts.extend((1..=count).map(|back| TaskId { app, number: next.wrapping_sub(back) }));
    }

    /// Records a task that is about to be stopped, given the `event` of its preemption.
    pub fn record_stop(&mut self, cluster: &Cluster, id: TaskId, event: Option<&Event>) {
        let stop = cluster.apps.task(id).and_then(|(app, task, _)| {
            let name = task.name()?.into();
            let by = event.and_then(|event| Some(event.preemptor.as_ref()?.app.clone()));
            Some(PreemptedTask { app: app.meta.id.clone(), name, by })
        });
        self.stops.insert(id, stop);
    }

    pub fn finish(self, cluster: &Cluster) -> Decisions {
        let starts = self.starts.into_iter().filter_map(|id| {
            let (app, task, _) = cluster.apps.task(id)?;
            let node = cluster.nodes.get(task.node?)?.info.name.clone();
            let (app, group) = (app.meta.id.clone(), task.group.0);
            Some(StartedTask { app, group, number: id.number, node, borrowed: task.borrowed })
        });
        let apps: BTreeSet<_> = self.stops.keys().map(|task| task.app).collect();
        let apps = apps.into_iter().filter_map(|id| cluster.apps.get(id));
        Decisions {
            starts: starts.collect(),
            stops: self.stops.into_values().flatten().collect(),
            preempted_apps: apps.map(|app| app.meta.id.clone()).collect(),
        }
    }
}
