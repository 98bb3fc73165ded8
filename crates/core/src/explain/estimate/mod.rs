//! Prepares a trial copy of a cluster that another scheduler owns, so that a round on it estimates
//! what that owner would do.

mod driver_limit;
pub(super) mod intake;
mod queue_choice;
pub(super) mod refusal;
mod reservations;

use allot_model::affinity::InterTaskRules;
use allot_model::semantics::ReportedReservations;
use allot_model::submission::NAMESPACE_TAG;

use crate::prelude::*;

impl Cluster {
    /// Charges, on a trial copy, what the source only reported: the tasks that wait, and their
    /// reservations.
    pub(crate) fn charge_reported_work(&mut self) {
        for id in self.apps.uncharged_pending.clone().iter().map(AppId) {
            let observation = self.apps.get(id).and_then(|app| app.meta.observation.as_ref());
            let counts =
                observation.map(|observation| observation.uncharged.clone()).unwrap_or_default();
            self.drop_uncounted(id);
            for (index, count) in counts.into_iter().enumerate() {
                self.add_pending(id, GroupId::at(index), count);
            }
        }
        if self.enforced_rules().reported_reservations != ReportedReservations::NotReported {
            self.adopt_reservations();
        }
        if self.enforced_rules().takes_slot_at_submission {
            self.assign_slots();
        }
    }

    /// Counts the waiting applications against the caps on running ones, oldest first, as far as
    /// those have room. The source does not say which of them the owner counts.
    fn assign_slots(&mut self) {
        let is_capped = |spec: &QueueSpec| {
            spec.max_applications.or(spec.policy.max_applications_per_user).is_some()
                || !spec.rules.user_limits.is_empty()
        };
        if !self.tree.iter().any(|(_, queue)| is_capped(&queue.spec)) {
            return;
        }
        let waiting = self.apps.by_state.get(&AppState::Waiting).cloned().unwrap_or_default();
        for id in waiting.iter().map(AppId) {
            if self.apps.get(id).is_some_and(|app| !app.has_slot() && self.has_slot_for(app)) {
                self.take_slot(id);
            }
        }
    }

    /// `spec` as the owner would see it on submission. A namespace that has no queue gets one.
    pub(crate) fn as_submitted(&mut self, mut spec: AppSpec) -> AppSpec {
        let is_namespace =
            spec.tags.get(NAMESPACE_TAG).is_some_and(|namespace| namespace == spec.queue.name());
        let parent = spec.queue.parent().and_then(|path| self.tree.id(&path));
        let has_template =
            parent.is_some_and(|id| self.tree.get(id).spec.policy.template.is_some());
        let takes_any = self.tree.owner.semantics.creates_namespace_queues;
        if is_namespace && takes_any && !has_template && self.tree.id(&spec.queue).is_none() {
            // If this fails, submission reports that the queue does not exist.
            let queue = QueueSpec { automatic: true, ..QueueSpec::new(spec.queue.clone()) };
            let _ = self.put_queues(vec![queue]);
        }
        let rules = self.tree.id(&spec.queue).map(|queue| self.admission(queue));
        if let Some(rules) = rules.filter(|rules| !rules.is_empty()) {
            for group in &mut spec.groups {
                group.uncreated = true;
                group.admission.get_or_insert_with(|| Arc::new(rules.assume(&mut group.resources)));
            }
        }
        if self.enforced_rules().is_native {
            return spec;
        }
        let queues = spec.queue.lineage().filter_map(|path| self.tree.id(&path));
        let unmodelled: Vec<_> =
            queues.flat_map(|id| &self.tree.get(id).spec.rules.unmodelled).cloned().collect();
        // If the source hides node labels, any selector would wrongly seem to match nothing.
        let hides_labels = !unmodelled.is_empty() && self.nodes.labels.keys().next().is_none();
        if hides_labels {
            (spec.defaults.selector, spec.defaults.any_of) = (Selector::default(), Vec::new());
        }
        for group in &mut spec.groups {
            group.uncreated = true;
            group.constraints.unmodelled.extend_from_slice(&unmodelled);
            let unseen = group.affinity.as_ref().and_then(|own| self.unseen_pods(&spec.queue, own));
            group.constraints.unmodelled.extend(unseen.map(Into::into));
            if hides_labels {
                (group.constraints.selector, group.constraints.any_of) = Default::default();
            }
            let counted = group.resources.iter().filter(|(name, _)| self.counts(name));
            group.resources = counted.map(|(name, amount)| (name.clone(), amount)).collect();
        }
        spec
    }

    /// What a new pod's placement depends on, where the source gives running pods without their
    /// labels and rules, as an export of version 1 does.
    fn unseen_pods(&self, queue: &QueuePath, own: &InterTaskRules) -> Option<&'static str> {
        let is_idle = self.usages.usage(QueueId::ROOT, Scope::Cluster).used.is_zero();
        if is_idle || !self.affinity.is_empty() {
            return None;
        }
        if own.has_rules() {
            return Some(
                "the labels and host ports of running pods, which the source does not give",
            );
        }
        let is_repelled = self.tree.iter().any(|(_, other)| {
            let mut terms = other.spec.rules.anti_affinity.iter();
            terms.any(|term| {
                (term.all_namespaces || other.spec.path == *queue) && own.matches(&term.selector)
            })
        });
        is_repelled.then_some("the anti-affinity of running pods")
    }

    /// Why the owner refused an application, or would refuse one that is being tried.
    pub(crate) fn owner_refusal(&self, app: &App) -> Option<Reason> {
        match app.meta.observed() {
            Some(observed) => observed.refusal.as_deref().cloned(),
            None if self.enforced_rules().caps_submissions => self.submission_refusal(app),
            None => None,
        }
    }

    /// The refusal, if `app` exceeds a cap on submitted applications. Usage already counts `app`.
    fn submission_refusal(&self, app: &App) -> Option<Reason> {
        let (account, path) = (self.usages.account(app.meta.queue), &app.meta.path);
        let rules = &self.tree.get(app.meta.queue).spec.rules;
        let full = |account: &QueueUsage, most: Option<u32>| {
            let others = (account.running_apps + account.waiting_apps).saturating_sub(1);
            most.filter(|&most| others >= most.into()).map(|most| (others, most))
        };
        let refusal = |code, who: String, (others, most): (u64, u32)| {
            let message = format!(
                "{who} already has {} running or waiting, and {} accepts no more than {most}",
                count(others, "application"),
                self.tree.owner.name.title()
            );
            let reason = Reason { queue: Some(path.clone()), ..Reason::new(code, message) };
            reason.against(most.into(), others.into(), 1)
        };
        if let Some(numbers) = full(account, rules.max_submitted) {
            return Some(refusal(ReasonCode::ApplicationCap, format!("Queue {path}"), numbers));
        }
        let numbers = full(account.users.get(&app.meta.user)?, rules.max_submitted_per_user)?;
        let who = format!("User {} in {path}", excerpt(&app.meta.user));
        let user = Some(app.meta.user.to_string());
        Some(Reason { user, ..refusal(ReasonCode::UserApplicationCap, who, numbers) })
    }

    /// Removes from an application's requests the resources that the owner does not schedule by.
    fn drop_uncounted(&mut self, id: AppId) {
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
