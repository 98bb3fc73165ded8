//! The terms of a queue's admission quotas, and what counts against each.

use allot_model::admission::{
    AdmissionQuota, AdmissionRequest, AdmissionRules, Charge, Measure, QuotaTerm, unit_of,
};
use allot_model::report::QuotaTermUse;

use crate::prelude::*;

/// One term of a quota of `queue`.
#[derive(Clone, Copy)]
pub(crate) struct QueueTerm<'a> {
    pub queue: QueueId,
    pub quota: &'a AdmissionQuota,
    pub term: &'a QuotaTerm,
    /// Its position in [`AdmissionRules::terms`].
    index: u32,
}

impl QueueTerm<'_> {
    pub fn cause(self, cluster: &Cluster) -> BlockReason {
        let max_of = self.quota.max_resource(self.term).and_then(|name| cluster.catalog.id(&name));
        BlockReason::QuotaTerm { queue: self.queue, term: self.index, max_of }
    }

    /// `quota compute of namespace shop`, or `cluster quota team`.
    pub fn quota_phrase(self, cluster: &Cluster) -> String {
        let name = excerpt(&self.quota.name);
        match self.quota.is_shared {
            true => format!("cluster quota {name}"),
            false => format!("quota {name} of namespace {}", cluster.tree.path(self.queue).name()),
        }
    }

    pub fn counts_objects(self) -> bool {
        matches!(self.term.measure, Measure::Objects(_))
    }

    pub(super) fn counter(self) -> QuotaCounter {
        QuotaCounter::Term {
            queue: (!self.quota.is_shared).then_some(self.queue),
            quota: self.quota.name.clone(),
            term: self.term.name.clone(),
        }
    }

    pub(super) fn charge(
        self,
        cluster: &Cluster,
        demand: &Amounts,
        request: &AdmissionRequest,
    ) -> Charge {
        let requested = |name: &_| cluster.catalog.id(name).map_or(0, |id| demand.get(id));
        self.quota.charge(self.term, requested, request)
    }
}

impl Cluster {
    pub(crate) fn admission(&self, queue: QueueId) -> &AdmissionRules {
        &self.tree.get(queue).spec.rules.admission
    }

    pub(crate) fn terms(&self, queue: QueueId) -> impl Iterator<Item = QueueTerm<'_>> {
        let terms = self.admission(queue).terms().zip(0..);
        terms.map(move |((quota, term), index)| QueueTerm { queue, quota, term, index })
    }

    /// The term that `cause` names, if it names one.
    pub(crate) fn term_of(&self, cause: BlockReason) -> Option<QueueTerm<'_>> {
        let BlockReason::QuotaTerm { queue, term, .. } = cause else { return None };
        self.terms(queue).nth(term as usize)
    }

    /// What counts against a term: the owner's count, else the tasks'. `None` for objects that the
    /// owner has not counted.
    pub(super) fn term_used(&self, term: QueueTerm<'_>) -> Option<Amount> {
        if term.term.used.is_some() || term.counts_objects() {
            return term.term.used;
        }
        Some(self.term_holders(term).map(|(_, held)| held).fold(0, Amount::saturating_add))
    }

    /// Each application under a term, with what its existing tasks add to it.
    pub(crate) fn term_holders<'a>(
        &'a self,
        term: QueueTerm<'a>,
    ) -> impl Iterator<Item = (&'a App, Amount)> {
        let queues = match term.quota.is_shared {
            _ if term.counts_objects() => Vec::new(),
            true => self.queues_sharing(&term.quota.name).collect(),
            false => vec![term.queue],
        };
        let apps = queues.into_iter().filter_map(|queue| self.apps.by_queue.get(&queue)).flatten();
        let (ordinary, counts_ended) =
            (AdmissionRequest::default(), term.term.measure == Measure::AllTasks);
        apps.filter_map(|id| self.apps.get(AppId(id))).map(move |app| {
            let existing = app.groups.iter().filter(|group| !group.shape.uncreated);
            let held = existing.map(|group| {
                let request = group.shape.admission.as_deref().unwrap_or(&ordinary);
                let ended = if counts_ended { [group.finished, group.failed] } else { [0, 0] };
                let tasks = ended.into_iter().chain([group.running, group.pending]);
                let each = term.charge(self, &group.shape.demand, request).each;
                each.saturating_mul(tasks.map(Amount::from).sum())
            });
            (app, held.fold(0, Amount::saturating_add))
        })
    }

    /// Every term of a queue, with its use as the source has it.
    pub(crate) fn quota_terms(&self, queue: QueueId) -> Vec<QuotaTermUse> {
        let with_use = |each: QueueTerm<'_>| QuotaTermUse {
            quota: each.quota.name.clone(),
            shared: each.quota.is_shared,
            scope: each.quota.scope_text(),
            term: each.term.name.clone(),
            in_max: each.quota.max_resource(each.term).is_some(),
            unit: unit_of(&each.term.name),
            used: self.term_used(each),
            hard: each.term.hard,
        };
        self.terms(queue).map(with_use).collect()
    }

    /// What is left of each term that binds an ordinary task and is no part of the queue's max.
    /// `uses` is the queue's [`Cluster::quota_terms`].
    pub(crate) fn terms_left<'a>(
        &'a self,
        queue: QueueId,
        uses: &'a [QuotaTermUse],
    ) -> impl Iterator<Item = (ResourceId, Amount, &'a QuotaTermUse)> {
        let ordinary = self.admission(queue).ordinary_class();
        self.terms(queue).zip(uses).filter_map(move |(QueueTerm { quota, term, .. }, used)| {
            if quota.max_resource(term).is_some() || !quota.covers_task(&ordinary) {
                return None;
            }
            let resource = self.catalog.id(&term.measure.resource()?)?;
            Some((resource, term.hard.saturating_sub(used.used?), used))
        })
    }
}
