//! Whether the driver of new work gets past YARN's AM limits.

use std::ops::ControlFlow;

use allot_model::report::Reason;
use allot_model::semantics::DriverLimitMode;

use super::intake::Intake;
use crate::explain::{limits, summary};
use crate::prelude::*;
use crate::quota::{TaskAsk, Violation};

impl Cluster {
    /// Works out the driver limits of the queue of the new application `id` anew, as the owner does
    /// at a submission. They follow the idle room and the number of users, which the owner notes
    /// only while the queue has active users. Without any, they may also stay as reported.
    pub(in crate::explain) fn renew_driver_limits(
        &mut self,
        id: AppId,
        had_active_users: bool,
        intake: &mut Intake,
    ) {
        let Some(leaf) = self.apps.get(id).map(|app| app.meta.queue) else { return };
        let mut spec = self.tree.get(leaf).spec.clone();
        if std::mem::take(&mut spec.rules.driver_limits).is_empty() {
            return;
        }
        let was_held = self.holds_driver(id);
        let partitions = Arc::make_mut(&mut self.partitions);
        Arc::make_mut(&mut self.tree).amend(leaf, spec, partitions, &mut drop);
        if !had_active_users && was_held != self.holds_driver(id) {
            let (limit, path) =
                (self.enforced_rules().terminology.driver_limit, self.tree.path(leaf));
            let then = if was_held { "holds it back" } else { "lets it in" };
            intake.doubt(format!(
                "Allot cannot tell whether it gets past the {limit} of {path}: the limit that {} last \
                 worked out {then}, and one worked out from the cluster as it is would not",
                self.tree.owner.name.title()
            ));
        }
    }

    fn holds_driver(&self, id: AppId) -> bool {
        self.apps.get(id).is_some_and(|app| {
            let mut drivers = app.waiting().filter(|(_, group)| group.shape.driver);
            drivers.any(|(_, group)| self.driver_violation(app, group, &group.shape).is_some())
        })
    }

    /// The driver limit that stops a driver of `shape`, on the partition of `group`.
    fn driver_violation(
        &self,
        app: &App,
        group: &TaskGroup,
        shape: &TaskShape,
    ) -> Option<Violation> {
        let ask = TaskAsk { app, shape, partition: *group.partitions.first()?, borrowed: false };
        let found = self.violations(&self.usages, ask, |violation| match violation.cause.code() {
            ReasonCode::DriverShare => ControlFlow::Break(violation),
            _ => ControlFlow::Continue(()),
        });
        found.break_value()
    }

    /// The limit that would hold back even the smallest driver, for work that states none.
    pub(super) fn unstated_driver(&self, app: &App) -> Option<Reason> {
        let has_driver = app.groups.iter().any(|group| group.shape.driver);
        if has_driver || self.enforced_rules().driver_limits != DriverLimitMode::PerQueueAndUser {
            return None;
        }
        let (group, tasks) = app.waiting().next()?;
        let shape =
            TaskShape { demand: self.smallest_task(), driver: true, ..TaskShape::default() };
        let violation = self.driver_violation(app, tasks, &shape)?;
        let needed = shape.demand.get(violation.cause.resource()?);
        let limit = limits::reason(self, app, group, violation, needed);
        let message = format!(
            "A new application would wait with a driver of any size: {}",
            summary::lowered(&limit.message)
        );
        Some(Reason { message, ..limit })
    }
}
