//! Adds, replaces and removes leaf queues.
//!
//! Invariant: after each change, the usage is that of a cluster built afresh from the changed
//! specs.

use allot_model::PerResource;
use allot_model::admission::AdmissionRules;
use allot_model::spec::QuotaAccounting;

use crate::prelude::*;

impl Cluster {
    /// Adds leaf queues, or replaces those of the same paths, which keep their work. All or none.
    pub fn put_queues(&mut self, queues: Vec<QueueSpec>) -> Result<(), Vec<SpecIssue>> {
        self.transact(|cluster, faults| {
            let before = cluster.tree.clone();
            let paths: Vec<_> = queues.iter().map(|queue| queue.path.clone()).collect();
            for spec in queues {
                let subject = IssueSubject::Queue(spec.path.clone());
                cluster.put_queue(spec, &mut |fault| faults.push(subject.clone().issue(fault)));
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
        let tree = Arc::make_mut(&mut self.tree);
        let partitions = Arc::make_mut(&mut self.partitions);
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

    /// The queues that have the shared quota called `name`.
    pub(crate) fn queues_sharing(&self, name: &str) -> impl Iterator<Item = QueueId> {
        let sharing = self.tree.iter().filter(move |(_, queue)| {
            let mut quotas = queue.spec.rules.admission.quotas.iter();
            quotas.any(|quota| quota.is_shared && quota.name == name)
        });
        sharing.map(|(id, _)| id)
    }

    /// Sets a term of a quota of `queue`, in every queue that shares the quota. `None` removes it.
    pub(crate) fn set_quota_term(
        &mut self,
        queue: QueueId,
        quota: &str,
        term: &str,
        hard: Option<Amount>,
    ) -> Result<(), QueryError> {
        let rules = &self.tree.get(queue).spec.rules.admission;
        let is_named = |names: [&str; 2]| names == [quota, term];
        let found = rules.terms().find(|(quota, term)| is_named([&quota.name, &term.name]));
        let Some(is_shared) = found.map(|(quota, _)| quota.is_shared) else {
            let (path, quota, term) = (self.tree.path(queue), excerpt(quota), excerpt(term));
            let cause = format!("{path} has no quota `{quota}` with the term `{term}`");
            return Err(QueryError::bad("change", cause));
        };
        let queues = if is_shared { self.queues_sharing(quota).collect() } else { vec![queue] };
        let changed = queues.into_iter().map(|queue| {
            let spec = self.tree.get(queue).spec.clone();
            let mut rules = spec.rules.admission.clone();
            for each in rules.quotas.iter_mut().filter(|each| each.is_shared == is_shared) {
                let name = &each.name;
                each.terms.retain_mut(|term| {
                    !is_named([name, &term.name]) || hard.map(|hard| term.hard = hard).is_some()
                });
            }
            with_admission(spec, rules)
        });
        let changed = changed.collect();
        self.put_queues(changed).map_err(|faults| QueryError::bad("change", join_messages(&faults)))
    }

    fn has_apps(&self, queue: QueueId) -> bool {
        self.apps.by_queue.get(&queue).is_some()
    }
}

/// `spec` with other admission rules, and the max that follows from them. A max for which the old
/// rules had no term stays.
pub(super) fn with_admission(mut spec: QueueSpec, rules: AdmissionRules) -> QueueSpec {
    let (old, new) = (spec.rules.admission.max(), rules.max());
    if old != new {
        let kept = spec.quota.max.resources().filter(|name| old.get(name).is_none());
        let each = kept
            .chain(new.resources())
            .filter_map(|name| Some((name.clone(), new.get(name).or(spec.quota.max.get(name))?)));
        let each: BTreeMap<_, _> = each.collect();
        spec.quota.max =
            if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) };
    }
    if new != PerResource::Unset {
        let mut reported = match spec.accounting {
            QuotaAccounting::Admitted { reported } => reported,
            QuotaAccounting::Placed => Resources::default(),
        };
        rules.reported().iter().for_each(|(name, used)| reported.set(name.clone(), used));
        spec.accounting = QuotaAccounting::Admitted { reported };
    }
    spec.rules.admission = rules;
    spec
}
