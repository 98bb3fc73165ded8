//! Where another scheduler's rules differ from Allot's, as inputs to the one check.
//!
//! Invariant: these bind only a copy on which [`Cluster::follow`] was called. A cluster that
//! Allot itself schedules keeps Allot's rules, whoever wrote its configuration.

mod kubernetes;
mod reservations;
mod shares;
mod yarn;
mod yunikorn;

use std::sync::Arc;

use allot_model::report::Reason;
use allot_model::semantics::{QuotaCharge, ReportedReservations};
use allot_model::spec::{AppSpec, QueueSpec};
use allot_model::{Amount, ResourceName, Selector};

use super::Cap;
use crate::Cluster;
use crate::apps::{App, Shape};
use crate::ids::{AppId, GroupId, ResourceId, Scope};
use crate::ledger::Usage;

/// The tag by which work says that it is a pod, and of which namespace.
const NAMESPACE: &str = "namespace";

impl Cluster {
    /// Charges, on a trial copy, what the source only reported: the tasks that wait, their
    /// reservations, and what quotas have counted.
    pub(crate) fn charge_reported_work(&mut self) {
        for id in self.apps.unbooked_pending.clone().iter().map(AppId) {
            let observation = self.apps.get(id).and_then(|app| app.head.observation.as_ref());
            let counts = observation.map(|it| it.unbooked.clone()).unwrap_or_default();
            self.overlook_uncounted(id);
            for (index, count) in counts.into_iter().enumerate() {
                self.add_pending(id, GroupId::at(index), count);
            }
        }
        if self.enforced().quota_charge == QuotaCharge::AtCreation {
            self.book_quotas();
        }
        if self.enforced().reported_reservations != ReportedReservations::NotReported {
            self.adopt_reservations();
        }
    }

    /// `spec` as the owner would see it on submission. A namespace that has no queue gets one.
    pub(crate) fn as_newcomer(&mut self, mut spec: AppSpec) -> AppSpec {
        let is_namespace = spec.tags.get(NAMESPACE).is_some_and(|it| it == spec.queue.name());
        let parent = spec.queue.parent().and_then(|path| self.tree.id(&path));
        let has_template =
            parent.is_some_and(|id| self.tree.get(id).spec.policy.template.is_some());
        let takes_any = self.tree.semantics.creates_namespace_queues;
        if is_namespace && takes_any && !has_template && self.tree.id(&spec.queue).is_none() {
            // If it cannot be made, submission says that it does not exist.
            let queue = QueueSpec { automatic: true, ..QueueSpec::new(spec.queue.clone()) };
            let _ = self.put_queues(vec![queue]);
        }
        if self.enforced().is_native {
            return spec;
        }
        let lineage = std::iter::successors(Some(spec.queue.clone()), |path| path.parent());
        let queues = lineage.filter_map(|path| self.tree.id(&path));
        let doubts: Vec<_> =
            queues.flat_map(|id| &self.tree.get(id).spec.rules.unmodelled).cloned().collect();
        // Where the labels are among what is hidden, a selector would seem to match nothing.
        let hides_labels = !doubts.is_empty() && self.nodes.labels.keys().next().is_none();
        if hides_labels {
            (spec.defaults.selector, spec.defaults.any_of) = (Selector::default(), Vec::new());
        }
        for group in &mut spec.groups {
            group.uncreated = true;
            group.constraints.unmodelled.extend_from_slice(&doubts);
            if hides_labels {
                (group.constraints.selector, group.constraints.any_of) = Default::default();
            }
            let counted = group.resources.iter().filter(|(name, _)| self.counts(name));
            group.resources = counted.map(|(name, amount)| (name.clone(), amount)).collect();
        }
        spec
    }

    /// Why the owner refused an application, or would refuse one that is being tried.
    pub(crate) fn owner_refusal(&self, app: &App) -> Option<Reason> {
        match app.head.observed() {
            Some(observed) => observed.refusal.as_deref().cloned(),
            None if self.enforced().caps_submissions => self.submission_refusal(app),
            None => None,
        }
    }

    /// What counts against `cap` when a task of `shape` is to start; `None` if it does not bind it.
    pub(super) fn counted(
        &self,
        usage: &Usage,
        shape: &Shape,
        (scope, resource, cap): (Scope, ResourceId, Cap),
    ) -> Option<Amount> {
        // Waiting work is left out even where it counts, or it would stand in its own way.
        let placed = usage.placed(scope, resource, cap.absolute);
        let rules = self.enforced();
        if rules.quota_charge == QuotaCharge::AtCreation && scope == Scope::Cluster {
            shape.uncreated.then(|| usage.created.get(resource))
        } else if rules.charges_reservations {
            Some(placed)
        } else {
            Some(placed.saturating_sub(usage.reserved.get(resource)))
        }
    }

    /// Whether the owner looks at `resource` at all.
    fn counts(&self, resource: &ResourceName) -> bool {
        let memory_only = self.enforced().honours_memory_only && self.tree.root_rules().memory_only;
        !memory_only || *resource == ResourceName::memory()
    }

    /// Takes what the owner does not look at out of the requests of an application.
    fn overlook_uncounted(&mut self, id: AppId) {
        let others = self.catalog.iter().filter(|(_, name)| !self.counts(name));
        let others: Vec<_> = others.map(|(resource, _)| resource).collect();
        if others.is_empty() {
            return;
        }
        self.change_app(id, |app| {
            for group in &mut app.groups {
                let demand = &mut Arc::make_mut(&mut group.shape).demand;
                others.iter().for_each(|&resource| demand.set(resource, 0));
            }
        });
    }
}
