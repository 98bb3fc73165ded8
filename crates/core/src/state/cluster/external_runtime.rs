//! Changes for a caller whose tasks another system runs, as it carries out a round's decisions.

use crate::prelude::*;

impl Cluster {
    /// Names a task that a round has started.
    pub fn name_task(&mut self, app: &str, number: u32, name: String) {
        let names = TaskNames::new(Some(&name), None);
        let name = |app: &mut App| app.tasks.get_mut(number).map(|task| task.names = names);
        if let Some(id) = self.apps.id(app) {
            self.change_app(id, name);
            self.apps.note_names(id);
        }
    }

    /// Makes a task whose start could not be carried out wait again, and logs the `cause`.
    pub fn forget_start(&mut self, app: &str, name: &str, cause: &str) {
        let Some((id, found)) = self.apps.named(app) else { return };
        let task = found.tasks.iter().find(|(_, task)| task.name() == Some(name));
        let Some(task) = task.map(|(number, _)| TaskId { app: id, number }) else { return };
        let plural_cause = cause.strip_prefix("its ").map(|rest| format!("their {rest}"));
        self.record_lost(task, cause, plural_cause.as_deref());
        self.stop_task(task, StopOutcome::WaitsAgain);
        self.changed();
    }

    /// Gives this copy the log of `other`, so that what was tried on it logs no event.
    pub fn copy_log_from(&mut self, other: &Self) {
        self.log = other.log.clone();
    }

    /// Cancels an application's waiting tasks, except those of `group` and its driver. A gang is
    /// left whole. On a copy, [`why`](crate::explain::why) is then about that group.
    pub fn keep_only_group(&mut self, app: &str, group: u32) {
        let Some((id, app)) = self.apps.named(app) else { return };
        let others = app
            .waiting()
            .filter(|(other, waiting)| !app.meta.gang && other.0 != group && !waiting.shape.driver);
        let others: Vec<_> = others.map(|(other, _)| other).collect();
        for other in others {
            self.take_pending(id, other, u32::MAX);
        }
        self.backlog.wake(id);
        self.changed();
    }
}
