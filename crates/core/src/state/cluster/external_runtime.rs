//! For a caller whose tasks are run by another system: it makes the books follow that system, and
//! carries out what a round decides.
//!
//! Invariant: what has not changed in an application is not touched, so its waiting tasks keep their
//! age and their reservation, and its running ones their numbers.

use std::sync::Arc;

use allot_model::report::EventKind;

use super::{Cluster, StopReason};
use crate::state::apps::{App, Task, TaskNames};
use crate::state::diff_sides;
use crate::state::events::TaskAction;
use crate::state::ids::TaskId;
use crate::{Started, Stopped};

// TEMPORARY
/// What a round did, task by task.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Moves {
    /// The tasks that it started, in the order of their applications.
    pub starts: Vec<Started>,
    /// Those that it preempted.
    pub stops: Vec<Stopped>,
    /// The applications that lost a task, which may be one that the same round had started.
    pub losers: Vec<Arc<str>>,
}

impl Cluster {
    /// Names a task that a round has started.
    pub fn name_task(&mut self, app: &str, number: u32, name: String) {
        let names = Arc::new(TaskNames { own: Some(name), unlisted_node: None });
        let name = |app: &mut App| app.tasks.get_mut(number).map(|task| task.names = Some(names));
        if let Some(id) = self.apps.id(app) {
            self.change_app(id, name);
        }
    }

    /// Makes a task whose start could not be carried out wait again, and logs the `cause`.
    pub fn take_back(&mut self, app: &str, name: &str, cause: &str) {
        let Some((id, found)) = self.apps.named(app) else { return };
        let task = found.tasks.iter().find(|(_, task)| task.name() == Some(name));
        let Some(task) = task.map(|(number, _)| TaskId { app: id, number }) else { return };
        self.record(|cluster| {
            let event = cluster.task_event(task, TaskAction::Failed)?;
            Some(event.with(cluster, EventKind::Lost, &format!("waits again: {cause}")))
        });
        self.stop_task(task, StopReason::WaitsAgain);
        self.changed();
    }

    /// Gives this copy the log of `other`, so that what was tried on it is not news.
    pub fn share_log(&mut self, other: &Self) {
        self.log = other.log.clone();
    }

    /// What the rounds since `earlier` have done.
    pub fn moves_since(&self, earlier: &Self) -> Moves {
        let mut moves = Moves::default();
        for (_, was, is) in earlier.apps.records.diff(&self.apps.records).map(diff_sides) {
            let Some((was, is)) = was.zip(is) else { continue };
            let app = &is.meta.id;
            moves.losers.extend((is.preempted != was.preempted).then(|| app.clone()));
            for number in was.tasks.differences(&is.tasks) {
                match (was.tasks.get(number), is.tasks.get(number)) {
                    (None, Some(task)) => moves.starts.extend(self.started(app, number, task)),
                    (Some(task), None) => moves.stops.extend(task.name().map(|name| {
                        let event = is.preemptions.iter().find(|event| event.task == Some(number));
                        let by =
                            event.and_then(|event| Some(event.preemptor.as_ref()?.app.clone()));
                        Stopped { app: app.clone(), name: name.into(), by }
                    })),
                    _ => {}
                }
            }
        }
        moves
    }

    fn started(&self, app: &Arc<str>, number: u32, task: &Task) -> Option<Started> {
        let node = self.nodes.get(task.node?)?.info.name.clone();
        Some(Started {
            app: app.clone(),
            group: task.group.0,
            number,
            node,
            borrowed: task.borrowed,
        })
    }

    /// Withdraws all that an application has waiting but for one group and a driver, unless it is a
    /// gang. On a copy, [`why`](crate::explain::why) is then about that group.
    pub fn single_out(&mut self, app: &str, group: u32) {
        let Some((id, app)) = self.apps.named(app) else { return };
        let others =
            app.waiting().filter(|(other, waiting)| other.0 != group && !waiting.shape.driver);
        let others: Vec<_> = others.filter(|_| !app.meta.gang).map(|(other, _)| other).collect();
        for other in others {
            self.take_pending(id, other, u32::MAX);
        }
        self.backlog.wake(id);
        self.changed();
    }
}
