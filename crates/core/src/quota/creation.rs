//! Quotas that are checked when a task is created. On a trial copy, each round first creates as
//! many of the `uncreated` tasks as those admit. The created ones count against the quotas whether
//! or not they find a node, and the others cannot start. A task that exists, but whose claims do
//! not, goes the same way with only those claims charged.

use std::borrow::Cow;

use allot_model::admission::{AdmissionRequest, Charge};
use allot_model::semantics::QuotaCharge;
use allot_model::spec::QuotaAccounting;

use super::QueueTerm;
use crate::prelude::*;

/// A sum that some new tasks add to.
struct Check<'a> {
    counter: QuotaCounter,
    /// `None` for a max that no term stands for.
    term: Option<QueueTerm<'a>>,
    cause: BlockReason,
    hard: Amount,
    charge: Charge,
}

impl TaskShape {
    /// Whether its waiting tasks, or objects that they need, have yet to be created.
    pub(crate) fn awaits_creation(&self) -> bool {
        self.uncreated || self.admission.as_ref().is_some_and(|request| !request.objects.is_empty())
    }
}

impl Cluster {
    /// From now on, rounds create the `uncreated` tasks first. An estimate always does.
    pub(crate) fn track_creations(&mut self) {
        self.usages.creations.get_or_insert_default();
    }

    /// Creates what the quotas admit, oldest application first.
    pub(crate) fn create_uncreated_tasks(&mut self) {
        if self.usages.creations.is_some() || self.charges_at_creation() {
            self.create_through(AppId(u32::MAX));
        }
    }

    /// Like [`Cluster::create_uncreated_tasks`], but for no application after `last`.
    pub(crate) fn create_through(&mut self, last: AppId) {
        let waiting = self.apps.pending.iter().map(AppId).take_while(|&id| id <= last);
        let apps = waiting.filter_map(|id| Some((id, self.apps.get(id)?)));
        let apps = apps.filter(|(_, app)| self.checks_creation(app.meta.queue));
        let groups = apps.flat_map(|(id, app)| {
            let new = app.waiting().filter(|(_, group)| is_submitted(&group.shape));
            new.map(move |(group, _)| (id, group))
        });
        for (id, group) in groups.collect::<Vec<_>>() {
            self.create_group(id, group);
        }
    }

    fn create_group(&mut self, id: AppId, group: GroupId) {
        let Some(app) = self.apps.get(id) else { return };
        let (queue, tasks) = (app.meta.queue, app.group(group));
        let (shape, wanted) = (tasks.shape.clone(), tasks.running.saturating_add(tasks.pending));
        let creations = self.creations_mut();
        let before = creations.groups.get(&(id, group)).map_or(0, |known| known.created);
        if before >= wanted {
            return;
        }
        let mut request = shape.admission.as_deref().cloned().unwrap_or_default();
        let is_charged = |title: &String| creations.shared_objects.contains(&(id, title.clone()));
        request.objects.retain(|object| !object.is_shared || !is_charged(&object.title));

        let (more, refusals) =
            self.create(queue, (&request, shape.uncreated), &shape.demand, wanted - before);
        let creations = self.creations_mut();
        creations.groups.insert((id, group), GroupCreation { created: before + more, refusals });
        if more > 0 {
            let shared = request.objects.into_iter().filter(|object| object.is_shared);
            creations.shared_objects.extend(shared.map(|object| (id, object.title)));
            self.backlog.wake(id);
        }
    }

    /// Charges as many of `count` new tasks as the quotas of `queue` admit, and tells how many.
    pub(crate) fn create_tasks(&mut self, queue: QueueId, shape: &TaskShape, count: u32) -> u32 {
        self.create(queue, (&request_of(shape), true), &shape.demand, count).0
    }

    fn create(
        &mut self,
        queue: QueueId,
        (request, is_new): (&AdmissionRequest, bool),
        demand: &Amounts,
        count: u32,
    ) -> (u32, Vec<Refusal>) {
        if let Some(refusal) = self.inadmissible(queue, request, is_new) {
            return (0, vec![refusal]);
        }
        let checks = self.checks(queue, demand, request, is_new);
        let checks: Vec<_> =
            checks.into_iter().map(|check| (self.counted(&check), check)).collect();
        let within = |used: Amount, check: &Check<'_>| {
            check.charge.tasks_within(check.hard.saturating_sub(used))
        };
        let created = checks.iter().map(|(used, check)| within(*used, check)).fold(count, u32::min);
        let (mut sums, mut refusals) = (Vec::new(), Vec::new());
        for (before, check) in checks {
            let is_binding = created < count && within(before, &check) == created;
            let Check { counter, cause, hard, charge, .. } = check;
            let (used, needed) = match created {
                0 => (before, charge.of(1)),
                _ => (before.saturating_add(charge.of(created)), charge.each),
            };
            sums.push((counter, used));
            if is_binding {
                refusals.push(Refusal { cause, hard, used, needed });
            }
        }
        // A term that could not hold even one task comes first, since no wait helps against it.
        refusals.sort_by_key(|refusal| refusal.needed <= refusal.hard);
        self.creations_mut().used.extend(sums);
        (created, refusals)
    }

    /// Takes `count` deleted tasks off the quotas of `queue`. They must have been stopped already.
    pub(crate) fn release_quota(&mut self, queue: QueueId, shape: &TaskShape, count: u32) {
        let checks = self.checks(queue, &shape.demand, &request_of(shape), true);
        // A sum that is counted from the tasks has lost them already.
        let kept = checks.into_iter().filter_map(|check| {
            let used = self.changed_sum(&check.counter).or_else(|| self.reported_sum(&check))?;
            let freed = check.charge.each.saturating_mul(count.into());
            Some((check.counter, used.saturating_sub(freed)))
        });
        let kept: Vec<_> = kept.collect();
        self.creations_mut().used.extend(kept);
    }

    /// Why not all the tasks of `group` exist, after a round. Before one, only what would refuse
    /// them in an empty queue.
    pub(crate) fn refusals(&self, app: &App, group: GroupId) -> Cow<'_, [Refusal]> {
        let (queue, tasks) = (app.meta.queue, app.group(group));
        if !tasks.shape.awaits_creation() || !self.checks_creation(queue) {
            return Cow::Borrowed(&[]);
        }
        if let Some(known) = self.creation(app, group) {
            return Cow::Borrowed(&known.refusals);
        }
        let request = request_of(&tasks.shape);
        let count = if app.meta.gang { tasks.pending } else { 1 };
        let is_new = tasks.shape.uncreated;
        let checks = self.checks(queue, &tasks.shape.demand, &request, is_new).into_iter();
        let too_large = checks.filter_map(|Check { cause, hard, charge, .. }| {
            let needed = charge.of(count);
            (needed > hard).then_some(Refusal { cause, hard, used: 0, needed })
        });
        self.inadmissible(queue, &request, is_new).into_iter().chain(too_large).collect()
    }

    /// What keeps the next task of `group`, or any task of its gang, from being created.
    pub(crate) fn creation_refusal(&self, app: &App, group: GroupId) -> Option<Refusal> {
        app.groups_starting_with(group).find_map(|(id, tasks)| {
            let refusal = *self.refusals(app, id).first()?;
            (app.meta.gang || self.created(app, id) <= tasks.running).then_some(refusal)
        })
    }

    /// How many tasks of an `uncreated` group the trial has created.
    pub(crate) fn created(&self, app: &App, group: GroupId) -> u32 {
        self.creation(app, group).map_or(0, |known| known.created)
    }

    /// Like [`Cluster::creation_refusal`], for the group that has `shape`. A shape that is no
    /// group's stands for several tasks, and is refused if any task of `app` is.
    pub(super) fn shape_refusal(&self, app: &App, shape: &TaskShape) -> Option<Refusal> {
        if !shape.awaits_creation() || !self.checks_creation(app.meta.queue) {
            return None;
        }
        // Groups that are alike may share one shape.
        let own = || app.waiting().filter(|(_, group)| std::ptr::eq(&*group.shape, shape));
        let first_refusal = |(id, _)| self.refusals(app, id).first().copied();
        if app.meta.gang || own().next().is_none() {
            return app.waiting().find_map(first_refusal);
        }
        let created: u64 = own().map(|(id, _)| u64::from(self.created(app, id))).sum();
        let running: u64 = own().map(|(_, group)| u64::from(group.running)).sum();
        if created > running { None } else { own().find_map(first_refusal) }
    }

    /// What counts against the limit in `cause`, with the tasks that the trial has created.
    pub(crate) fn created_against(&self, cause: BlockReason) -> Option<Amount> {
        self.changed_sum(&match cause {
            BlockReason::Max { queue, resource, .. } => QuotaCounter::Max(queue, resource),
            _ => self.term_of(cause)?.counter(),
        })
    }

    /// What the tasks that exist in `queue` request of `resource`, running or waiting.
    pub(super) fn existing_demand(&self, queue: QueueId, resource: ResourceId) -> Amount {
        let usage = self.usages.usage(queue, Scope::Cluster);
        let all = [&usage.used, &usage.not_ready, &usage.pending].map(|part| part.get(resource));
        let mut all = all.into_iter().fold(0, Amount::saturating_add);
        if usage.pending.get(resource) > 0 {
            let waiting = self.apps.pending_in(queue);
            let apps = waiting.iter().filter_map(|id| self.apps.get(AppId(id)));
            for (_, group) in apps.flat_map(App::waiting).filter(|(_, group)| group.shape.uncreated)
            {
                let each = group.shape.demand.get(resource);
                all = all.saturating_sub(each.saturating_mul(group.pending.into()));
            }
        }
        all
    }

    pub(super) fn charges_at_creation(&self) -> bool {
        self.enforced_rules().quota_charge == QuotaCharge::AtCreation
    }

    fn checks_creation(&self, queue: QueueId) -> bool {
        self.charges_at_creation() || !self.admission(queue).is_empty()
    }

    /// The refusal of a task for how it is written, whatever the queue holds.
    fn inadmissible(
        &self,
        queue: QueueId,
        request: &AdmissionRequest,
        is_new: bool,
    ) -> Option<Refusal> {
        let rules = self.admission(queue);
        // In the API server's order: validation, bounds, quotas.
        let code = if let Some((_, resource)) = request.over_own_limit() {
            match rules.default_limit(resource) {
                Some(_) => ReasonCode::LimitRange,
                None => ReasonCode::AdmissionRefused,
            }
        } else if rules.broken_bound(request).is_some() {
            ReasonCode::LimitRange
        } else if is_new && rules.demanded(request).is_some() {
            ReasonCode::QuotaTerm
        } else {
            return None;
        };
        let cause = BlockReason::Inadmissible { queue, code };
        Some(Refusal { cause, hard: 0, used: 0, needed: 0 })
    }

    /// Every sum that a task of `leaf` adds to. Unless it `is_new`, only its objects add to any.
    fn checks(
        &self,
        leaf: QueueId,
        demand: &Amounts,
        request: &AdmissionRequest,
        is_new: bool,
    ) -> Vec<Check<'_>> {
        let terms = self.terms(leaf).map(|term| Check {
            counter: term.counter(),
            term: Some(term),
            cause: term.cause(self),
            hard: term.term.hard,
            charge: term.charge(self, demand, request),
        });
        let mut checks: Vec<_> = terms.collect();
        let steps = self.limits_on_path(leaf, Scope::Cluster);
        for step in steps.filter(|step| self.charges_at_creation() && !step.limits.closed) {
            let (queue, scope) = (step.queue, step.scope);
            for &(resource, max) in &step.limits.maxima {
                let is_term = |check: &Check<'_>| {
                    check.term.is_some_and(|term| term.queue == queue)
                        && check.cause.resource() == Some(resource)
                        && check.hard <= max.amount
                };
                if !checks.iter().any(is_term) {
                    checks.push(Check {
                        counter: QuotaCounter::Max(queue, resource),
                        term: None,
                        cause: BlockReason::Max { queue, scope, resource },
                        hard: max.amount,
                        charge: Charge { once: 0, each: demand.get(resource) },
                    });
                }
            }
        }
        let is_charged =
            |check: &Check<'_>| is_new || check.term.is_some_and(QueueTerm::counts_objects);
        checks.retain(|check| check.charge != Charge::default() && is_charged(check));
        checks
    }

    fn counted(&self, check: &Check<'_>) -> Amount {
        let known = self.changed_sum(&check.counter).or_else(|| self.reported_sum(check));
        known.unwrap_or_else(|| match (check.term, &check.counter) {
            (Some(term), _) => self.term_used(term).unwrap_or(0),
            (None, &QuotaCounter::Max(queue, resource)) => self.existing_demand(queue, resource),
            (None, QuotaCounter::Term { .. }) => 0,
        })
    }

    fn reported_sum(&self, check: &Check<'_>) -> Option<Amount> {
        let QuotaCounter::Max(queue, resource) = check.counter else {
            return check.term?.term.used;
        };
        match &self.tree.get(queue).spec.accounting {
            QuotaAccounting::Admitted { reported } => reported.listed(self.catalog.name(resource)),
            QuotaAccounting::Placed => None,
        }
    }

    fn changed_sum(&self, counter: &QuotaCounter) -> Option<Amount> {
        self.usages.creations.as_ref()?.used.get(counter).copied()
    }

    fn creation(&self, app: &App, group: GroupId) -> Option<&GroupCreation> {
        self.usages.creations.as_ref()?.groups.get(&(self.apps.id(&app.meta.id)?, group))
    }

    fn creations_mut(&mut self) -> &mut Creations {
        Arc::make_mut(self.usages.creations.get_or_insert_default())
    }
}

/// Whether `shape` awaits creation, and gets as far as the quotas.
fn is_submitted(shape: &TaskShape) -> bool {
    use ReasonCode::{AdmissionRefused, RuntimeClass, Suspended};
    let stops_earlier = |code| matches!(code, Suspended | AdmissionRefused | RuntimeClass);
    shape.awaits_creation() && !shape.hold.as_ref().is_some_and(|hold| stops_earlier(hold.code))
}

fn request_of(shape: &TaskShape) -> Cow<'_, AdmissionRequest> {
    shape.admission.as_deref().map_or_else(Cow::default, Cow::Borrowed)
}
