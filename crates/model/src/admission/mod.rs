//! Quotas and size bounds that are checked when a task is created, before any scheduler sees it.

mod bounds;
mod quota;

use std::collections::BTreeMap;

pub use self::bounds::{BoundKind, BrokenBound, Declared, SizeBound, Subject};
pub use self::quota::{AdmissionQuota, Charge, Measure, NameMatch, QuotaScope, QuotaTerm, unit_of};
use crate::{Amount, Max, PerResource, ResourceName, Resources};

/// The admission rules of one queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdmissionRules {
    pub quotas: Vec<AdmissionQuota>,
    /// Where two give a default for one resource, the first counts.
    pub bounds: Vec<SizeBound>,
    /// The priority class of a task that names none, where a quota's scope depends on it.
    pub default_priority_class: Option<String>,
}

/// What admission counts of one task, beside its resources.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct AdmissionRequest {
    /// The sum of its containers' limits.
    pub limits: Resources,
    pub class: TaskClass,
    /// The requests and limits that a quota may demand, and that some container leaves out.
    pub unstated: Vec<Unstated>,
    /// The sizes that bounds are checked against. Empty for a task that already exists.
    pub declared: Vec<Declared>,
    /// The objects that must still be created before it can start.
    pub objects: Vec<ObjectUse>,
    /// Whether only its requests were given, and the rest is [`AdmissionRules::assume`]d.
    pub is_assumed: bool,
}

/// What the scopes of a quota select tasks by.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TaskClass {
    pub has_deadline: bool,
    /// Whether it has no request or limit for CPU or memory.
    pub best_effort: bool,
    pub priority_class: Option<String>,
    pub cross_namespace_affinity: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Unstated {
    pub measure: Measure,
    /// The first container that leaves it out.
    pub container: String,
}

/// An object other than a task that quotas count, such as a volume claim.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ObjectUse {
    /// Its kind and name, for a sentence.
    pub title: String,
    /// Whether the whole application has one, and not each task.
    pub is_shared: bool,
    /// What it adds to each term, by the term's name.
    pub amounts: BTreeMap<String, Amount>,
    /// For a volume claim, the size that it asks for.
    pub storage: Option<Amount>,
    /// For a volume claim, the class that a quota's scope can select it by.
    pub volume_class: Option<String>,
}

impl ObjectUse {
    /// This object, created once for the whole application.
    pub fn once(self) -> Self {
        Self { is_shared: true, ..self }
    }
}

impl AdmissionRequest {
    /// Follows a change of the task's request for `resource`. Each limit and each container's
    /// request keeps its proportion to that request.
    pub fn resize(&mut self, resource: &ResourceName, from: Amount, to: Amount) {
        let declared = self.declared.iter_mut();
        let declared = declared.flat_map(|sizes| [&mut sizes.requests, &mut sizes.limits]);
        for amounts in declared.chain([&mut self.limits]) {
            let resized = |old: Amount| old.checked_mul(to)?.checked_div(from);
            if let Some(new) = amounts.listed(resource).and_then(resized) {
                amounts.set(resource.clone(), new);
            }
        }
    }
}

impl AdmissionRules {
    pub fn is_empty(&self) -> bool {
        self.quotas.is_empty() && self.bounds.is_empty()
    }

    /// Every term, with its quota.
    pub fn terms(&self) -> impl Iterator<Item = (&AdmissionQuota, &QuotaTerm)> {
        self.quotas.iter().flat_map(|quota| quota.terms.iter().map(move |term| (quota, term)))
    }

    /// The queue's max: for each resource, the lowest of the terms that are part of it.
    pub fn max(&self) -> PerResource<Max> {
        let mut least = BTreeMap::new();
        for (quota, term) in self.terms() {
            if let Some(resource) = quota.max_resource(term) {
                let least = least.entry(resource).or_insert(term.hard);
                *least = term.hard.min(*least);
            }
        }
        if least.is_empty() {
            return PerResource::Unset;
        }
        let each = least.into_iter().map(|(resource, hard)| (resource, Max::Amount(hard)));
        PerResource::ByResource(each.collect())
    }

    /// The owner's count against [`Self::max`]. Those terms count the same tasks, so their counts
    /// differ only while one is stale.
    pub fn reported(&self) -> Resources {
        let mut reported = Resources::default();
        for (quota, term) in self.terms() {
            if let Some((resource, used)) = quota.max_resource(term).zip(term.used) {
                reported.set(resource.clone(), used.max(reported.get(&resource)));
            }
        }
        reported
    }

    /// Moves the terms that are part of the queue's max of `resource`, or of every resource. A max
    /// that is no amount replaces them.
    pub fn set_max(&mut self, resource: Option<&ResourceName>, max: Option<Max>) {
        for quota in self.quotas.iter_mut().filter(|quota| quota.is_part_of_max()) {
            quota.terms.retain_mut(|term| {
                let own = term.measure.max_resource();
                match (own.is_some_and(|own| resource.is_none_or(|name| *name == own)), max) {
                    (false, _) => {}
                    (true, Some(Max::Amount(hard))) => term.hard = hard,
                    (true, _) => return false,
                }
                true
            });
        }
    }

    /// `old`, with these quotas and bounds in place of their namesakes. What the owner has counted
    /// is kept for each term that still counts the same things.
    pub fn replacing(self, old: Self) -> Self {
        let mut quotas = old.quotas.clone();
        for mut quota in self.quotas {
            let group = quota.is_shared.then_some(quota.name.as_str());
            for term in &mut quota.terms {
                let alike = old.terms().filter(|(other, known)| {
                    other.is_shared.then_some(other.name.as_str()) == group
                        && other.scopes == quota.scopes
                        && known.measure == term.measure
                });
                term.used = alike.filter_map(|(_, known)| known.used).max();
            }
            let is_namesake = |known: &&mut AdmissionQuota| {
                (&known.name, known.is_shared) == (&quota.name, quota.is_shared)
            };
            match quotas.iter_mut().find(is_namesake) {
                Some(known) => *known = quota,
                None => quotas.push(quota),
            }
        }
        let mut bounds = old.bounds;
        bounds.retain(|known| self.bounds.iter().all(|bound| bound.name != known.name));
        bounds.extend(self.bounds);
        Self { quotas, bounds, default_priority_class: old.default_priority_class }
    }

    /// The bound that gives a container its default limit of `resource`.
    pub fn default_limit(&self, resource: &ResourceName) -> Option<&SizeBound> {
        self.bounds
            .iter()
            .find(|bound| bound.resource == *resource && bound.default_limit.is_some())
    }

    /// Gives a container the default of each request and limit that it leaves out.
    pub fn set_defaults(&self, requests: &mut Resources, limits: &mut Resources) {
        for bound in &self.bounds {
            let defaults = [bound.default_request, bound.default_limit];
            for (amounts, default) in [&mut *requests, &mut *limits].into_iter().zip(defaults) {
                if let (None, Some(default)) = (amounts.listed(&bound.resource), default) {
                    amounts.set(bound.resource.clone(), default);
                }
            }
        }
    }

    /// The class of a task that has requests, and nothing else that a scope selects by.
    pub fn ordinary_class(&self) -> TaskClass {
        TaskClass { priority_class: self.default_priority_class.clone(), ..TaskClass::default() }
    }

    /// Completes a task of which only the requests are known. It is taken for one container whose
    /// limits equal those requests, and which gets the defaults for the resources that they omit.
    pub fn assume(&self, requests: &mut Resources) -> AdmissionRequest {
        let mut limits = requests.clone();
        self.set_defaults(requests, &mut limits);
        let declare = |subject| Declared {
            subject,
            name: String::new(),
            requests: requests.clone(),
            limits: limits.clone(),
        };
        let declared = [Subject::Container, Subject::Task].map(declare).into();
        let best_effort = [ResourceName::cpu(), ResourceName::memory()]
            .iter()
            .all(|resource| requests.get(resource) == 0 && limits.get(resource) == 0);
        let class = TaskClass { best_effort, ..self.ordinary_class() };
        AdmissionRequest { limits, class, declared, is_assumed: true, ..Default::default() }
    }

    /// The first request or limit that `request` leaves out, that no default supplies, and that a
    /// quota demands.
    pub fn demanded<'a>(
        &'a self,
        request: &'a AdmissionRequest,
    ) -> Option<(&'a AdmissionQuota, &'a QuotaTerm, &'a Unstated)> {
        let has_default = |measure: &Measure| {
            self.bounds.iter().any(|bound| match measure {
                Measure::Request(name) => {
                    *name == bound.resource && bound.default_request.is_some()
                }
                Measure::Limit(name) => *name == bound.resource && bound.default_limit.is_some(),
                _ => false,
            })
        };
        request.unstated.iter().filter(|left| !has_default(&left.measure)).find_map(|left| {
            let (quota, term) = self.terms().find(|(quota, term)| {
                term.measure == left.measure && quota.covers_task(&request.class)
            })?;
            Some((quota, term, left))
        })
    }
}
