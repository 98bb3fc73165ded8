//! A quota's terms and scopes, and what a new task adds to each term.

use std::fmt;

use super::{AdmissionRequest, ObjectUse, TaskClass};
use crate::{Amount, ResourceName};

/// Kubernetes' ResourceQuota.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct AdmissionQuota {
    pub name: String,
    /// Whether it counts the work of all the queues that have a shared quota of this name, as
    /// OpenShift's ClusterResourceQuota does.
    pub is_shared: bool,
    /// It covers what matches all of these.
    pub scopes: Vec<QuotaScope>,
    pub terms: Vec<QuotaTerm>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuotaTerm {
    /// As the owner writes it, such as `limits.cpu`. Its amounts are in the [`unit_of`] this name.
    pub name: String,
    pub measure: Measure,
    pub hard: Amount,
    /// The owner's own count. Without one, the tasks are counted.
    pub used: Option<Amount>,
}

/// What a term counts. Waiting tasks count as running ones do.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Measure {
    Request(ResourceName),
    Limit(ResourceName),
    /// The tasks that have not ended.
    Tasks,
    /// The tasks, even those that have ended.
    AllTasks,
    /// What other objects add under this name in [`ObjectUse::amounts`].
    Objects(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum QuotaScope {
    Deadline(bool),
    BestEffort(bool),
    PriorityClass(NameMatch),
    CrossNamespaceAffinity,
    /// Selects volume claims, and no task.
    VolumeClass(NameMatch),
    /// A scope that Allot does not know, by its name. It selects nothing, as with an API server
    /// that does not know it.
    Other(String),
}

/// A condition on a name that may be absent.
#[derive(Clone, Debug, PartialEq)]
pub enum NameMatch {
    Exists,
    DoesNotExist,
    In(Vec<String>),
    NotIn(Vec<String>),
}

/// What an application's new tasks add to one term.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Charge {
    /// For the objects that they share.
    pub once: Amount,
    pub each: Amount,
}

impl Charge {
    pub fn of(self, tasks: u32) -> Amount {
        self.once.saturating_add(self.each.saturating_mul(tasks.into()))
    }

    /// How many tasks fit in `left`. A term that they add nothing to admits them all, even if it is
    /// exceeded.
    pub fn tasks_within(self, left: Amount) -> u32 {
        let Some(left) = left.checked_sub(self.once) else { return 0 };
        left.checked_div(self.each).and_then(|tasks| tasks.try_into().ok()).unwrap_or(u32::MAX)
    }
}

/// The resource in whose unit the term of this name is read and written.
pub fn unit_of(term: &str) -> ResourceName {
    let last = term.rsplit_once(".storageclass.storage.k8s.io/").map_or(term, |(_, last)| last);
    let resource = last.strip_prefix("requests.").or(last.strip_prefix("limits.")).unwrap_or(last);
    resource.parse().unwrap_or_else(|_| ResourceName::pods())
}

impl Measure {
    /// The resource of a node that a task must have some of this measure to ask for.
    pub fn resource(&self) -> Option<ResourceName> {
        match self {
            Self::Request(resource) | Self::Limit(resource) => Some(resource.clone()),
            Self::Tasks | Self::AllTasks => Some(ResourceName::pods()),
            Self::Objects(_) => None,
        }
    }

    /// The resource of which this counts just what a queue's max does.
    pub(super) fn max_resource(&self) -> Option<ResourceName> {
        if matches!(self, Self::Request(_) | Self::Tasks) { self.resource() } else { None }
    }
}

impl AdmissionQuota {
    pub(super) fn is_part_of_max(&self) -> bool {
        !self.is_shared && self.scopes.is_empty()
    }

    /// The resource of the queue's max that `term` is part of, if any.
    pub fn max_resource(&self, term: &QuotaTerm) -> Option<ResourceName> {
        if self.is_part_of_max() { term.measure.max_resource() } else { None }
    }

    pub fn covers_task(&self, class: &TaskClass) -> bool {
        self.scopes.iter().all(|scope| match scope {
            QuotaScope::Deadline(wanted) => class.has_deadline == *wanted,
            QuotaScope::BestEffort(wanted) => class.best_effort == *wanted,
            QuotaScope::PriorityClass(names) => names.matches(class.priority_class.as_deref()),
            QuotaScope::CrossNamespaceAffinity => class.cross_namespace_affinity,
            QuotaScope::VolumeClass(_) | QuotaScope::Other(_) => false,
        })
    }

    pub fn covers_object(&self, object: &ObjectUse) -> bool {
        self.scopes.iter().all(|scope| match scope {
            QuotaScope::VolumeClass(names) => {
                object.storage.is_some() && names.matches(object.volume_class.as_deref())
            }
            _ => false,
        })
    }

    /// What tasks add to `term`. `requested` gives one task's request for a resource.
    pub fn charge(
        &self,
        term: &QuotaTerm,
        requested: impl Fn(&ResourceName) -> Amount,
        request: &AdmissionRequest,
    ) -> Charge {
        let each = match &term.measure {
            Measure::Objects(name) => {
                let mut charge = Charge::default();
                for object in request.objects.iter().filter(|object| self.covers_object(object)) {
                    let sum = if object.is_shared { &mut charge.once } else { &mut charge.each };
                    *sum = sum.saturating_add(object.amounts.get(name).copied().unwrap_or(0));
                }
                return charge;
            }
            _ if !self.covers_task(&request.class) => 0,
            Measure::Request(resource) => requested(resource),
            Measure::Limit(resource) => request.limits.get(resource),
            Measure::Tasks | Measure::AllTasks => 1,
        };
        Charge { once: 0, each }
    }

    /// Its scopes as their owner names them; `None` if it covers everything.
    pub fn scope_text(&self) -> Option<String> {
        let each: Vec<_> = self.scopes.iter().map(ToString::to_string).collect();
        (!each.is_empty()).then(|| each.join(", "))
    }
}

impl NameMatch {
    fn matches(&self, name: Option<&str>) -> bool {
        let is_among = |names: &[String]| names.iter().any(|listed| Some(listed.as_str()) == name);
        match self {
            Self::Exists => name.is_some(),
            Self::DoesNotExist => name.is_none(),
            Self::In(names) => is_among(names),
            Self::NotIn(names) => !is_among(names),
        }
    }
}

impl fmt::Display for QuotaScope {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (subject, names) = match self {
            Self::Deadline(true) => return f.write_str("Terminating"),
            Self::Deadline(false) => return f.write_str("NotTerminating"),
            Self::BestEffort(true) => return f.write_str("BestEffort"),
            Self::BestEffort(false) => return f.write_str("NotBestEffort"),
            Self::CrossNamespaceAffinity => return f.write_str("CrossNamespacePodAffinity"),
            Self::Other(name) => return f.write_str(name),
            Self::PriorityClass(names) => ("PriorityClass", names),
            Self::VolumeClass(names) => ("VolumeAttributesClass", names),
        };
        match names {
            NameMatch::Exists => write!(f, "any {subject}"),
            NameMatch::DoesNotExist => write!(f, "no {subject}"),
            NameMatch::In(names) => write!(f, "{subject} in ({})", names.join(", ")),
            NameMatch::NotIn(names) => write!(f, "{subject} not in ({})", names.join(", ")),
        }
    }
}
