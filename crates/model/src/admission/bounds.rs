//! The least and the most that one container, task or volume claim may ask for.

use super::{AdmissionRequest, AdmissionRules};
use crate::{Amount, ResourceName, Resources};

/// What Kubernetes' LimitRange says of one resource of one kind of subject.
#[derive(Clone, Debug, PartialEq)]
pub struct SizeBound {
    /// The name of the object that sets it.
    pub name: String,
    pub subject: Subject,
    pub resource: ResourceName,
    pub min: Option<Amount>,
    pub max: Option<Amount>,
    /// The most that the limit may be, in thousandths of the request.
    pub max_ratio: Option<Amount>,
    pub default_request: Option<Amount>,
    pub default_limit: Option<Amount>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Subject {
    Container,
    Task,
    VolumeClaim,
}

/// The requests and limits of a new container or task. One that is left out differs from 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Declared {
    pub subject: Subject,
    /// A container's name; may be empty.
    pub name: String,
    pub requests: Resources,
    pub limits: Resources,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BoundKind {
    Min,
    Max,
    Ratio,
}

/// A bound that a new task does not keep.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct BrokenBound<'a> {
    pub bound: &'a SizeBound,
    pub kind: BoundKind,
    /// The name of the container, or the title of the claim.
    pub by: &'a str,
    pub request: Option<Amount>,
    pub limit: Option<Amount>,
}

impl Subject {
    pub fn noun(self) -> &'static str {
        match self {
            Self::Container => "container",
            Self::Task => "pod",
            Self::VolumeClaim => "volume claim",
        }
    }
}

impl SizeBound {
    pub fn new(name: String, subject: Subject, resource: ResourceName) -> Self {
        Self {
            name,
            subject,
            resource,
            min: None,
            max: None,
            max_ratio: None,
            default_request: None,
            default_limit: None,
        }
    }

    /// A min demands a request, a max demands a limit, and a ratio demands both. A claim has no
    /// limit, so its request stands in.
    fn check<'a>(
        &'a self,
        by: &'a str,
        request: Option<Amount>,
        limit: Option<Amount>,
    ) -> Option<BrokenBound<'a>> {
        let stated = || request.into_iter().chain(limit);
        let under = |min| request.is_none() || stated().any(|amount| amount < min);
        let over = |max| limit.is_none() || stated().any(|amount| amount > max);
        let apart = |ratio: Amount| match (request.unwrap_or(0), limit.unwrap_or(0)) {
            (0, _) | (_, 0) => true,
            (request, limit) => limit.saturating_mul(1000) > request.saturating_mul(ratio),
        };
        let kind = if self.min.is_some_and(under) {
            BoundKind::Min
        } else if self.max.is_some_and(over) {
            BoundKind::Max
        } else if self.subject != Subject::VolumeClaim && self.max_ratio.is_some_and(apart) {
            BoundKind::Ratio
        } else {
            return None;
        };
        Some(BrokenBound { bound: self, kind, by, request, limit })
    }
}

impl AdmissionRules {
    /// The first bound that a new task, or a volume claim that is made with it, does not keep.
    pub fn broken_bound<'a>(&'a self, request: &'a AdmissionRequest) -> Option<BrokenBound<'a>> {
        self.bounds.iter().find_map(|bound| {
            if bound.subject == Subject::VolumeClaim {
                let is_storage = bound.resource.as_str() == "storage";
                let mut claims =
                    request.objects.iter().filter(|object| is_storage && object.storage.is_some());
                return claims
                    .find_map(|claim| bound.check(&claim.title, claim.storage, claim.storage));
            }
            let subjects = request.declared.iter().filter(|sizes| sizes.subject == bound.subject);
            let mut amounts = subjects.map(|Declared { name, requests, limits, .. }| {
                (name, requests.listed(&bound.resource), limits.listed(&bound.resource))
            });
            amounts.find_map(|(name, asked, limit)| {
                // An assumed task is not faulted for a resource that nobody has named.
                let is_unnamed = request.is_assumed && asked.is_none();
                if is_unnamed { None } else { bound.check(name, asked, limit) }
            })
        })
    }
}

impl AdmissionRequest {
    /// A container that asks for more of a resource than its limit, which a default may have set.
    pub fn over_own_limit(&self) -> Option<(&Declared, &ResourceName)> {
        let mut containers =
            self.declared.iter().filter(|sizes| sizes.subject == Subject::Container);
        containers.find_map(|sizes| {
            let over = sizes.limits.iter().find(|&(name, limit)| sizes.requests.get(name) > limit);
            Some((sizes, over?.0))
        })
    }
}
