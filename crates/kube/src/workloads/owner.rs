//! The controllers that Kubernetes has built in, such as Deployments and Jobs.
//!
//! Invariant: an owner keeps its pod template only while it lacks pods, so that the many which lack
//! none stay small.

use std::sync::Arc;

use allot_formats::FileError;
use allot_formats::syntax::Fragment;
use allot_model::format::printable;
use serde::de::IgnoredAny;

use super::event::FAILED_CREATE;
use crate::api_types;
use crate::objects::FieldErrors;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::PodTemplate;
use crate::objects::pods::schema::PodTemplateSpec;
use crate::objects::schema::{Condition, ObjectMeta, OwnerReference, empty_if_null, seconds};
use crate::objects::storage::ClaimSpec;
use crate::objects::storage::schema::ClaimObject;

/// A Job's `backoffLimit` if it states none.
const DEFAULT_BACKOFF_LIMIT: i32 = 6;

#[derive(Debug, PartialEq)]
pub struct Owner {
    pub kind: ObjectKind,
    pub namespace: String,
    pub name: String,
    /// In seconds since 1970.
    pub created: Option<u64>,
    /// The kind and the name of its own controller.
    pub controller: Option<(String, String)>,
    /// Whether it is a Job that fails if it loses one more pod.
    pub(super) fails_on_eviction: bool,
    pub(super) shortfall: Option<Box<Shortfall>>,
}

/// The pods that an owner wants and does not have.
#[derive(Debug, PartialEq)]
pub(super) struct Shortfall {
    /// How many pods it wants to have at once.
    pub wanted: u32,
    /// How many of those it lacks, by its own status.
    pub missing: u32,
    /// `None` if it is absent or invalid.
    pub template: Option<PodTemplate>,
    /// The message of its condition about a refused pod or ReplicaSet.
    pub failure: Option<String>,
    /// Whether it is a Deployment that has been refused the ReplicaSet of its template.
    pub lacks_replica_set: bool,
    pub is_suspended: bool,
    // A StatefulSet's fields.
    pub first_ordinal: u32,
    pub is_ordered: bool,
    pub claims: Vec<ClaimTemplate>,
}

/// The name and the spec of one of a StatefulSet's `volumeClaimTemplates`.
pub(crate) type ClaimTemplate = (String, Arc<ClaimSpec>);

api_types! {
    struct MetadataOnly {
        metadata: ObjectMeta,
    }

    struct OwnerObject {
        metadata: ObjectMeta,
        spec: OwnerSpec,
        status: OwnerStatus,
    }

    struct OwnerSpec {
        replicas: Option<i32>,
        paused: bool,
        pod_management_policy: String,
        ordinals: Ordinals,
        parallelism: Option<i32>,
        completions: Option<i32>,
        suspend: bool,
        backoff_limit: Option<i32>,
        backoff_limit_per_index: Option<i32>,
        pod_failure_policy: Option<IgnoredAny>,
    }

    struct Ordinals {
        start: i32,
    }

    struct OwnerStatus {
        conditions: Vec<Condition>,
        replicas: i32,
        desired_number_scheduled: i32,
        current_number_scheduled: i32,
        active: i32,
        succeeded: i32,
        failed: i32,
    }

    struct WithTemplates {
        spec: Templates,
    }

    struct Templates {
        template: PodTemplateSpec,
        volume_claim_templates: Vec<ClaimObject>,
    }
}

pub fn convert_owner(
    kind: ObjectKind,
    fragment: Fragment,
    errors: &mut FieldErrors,
) -> Result<Option<Owner>, FileError> {
    // A CronJob makes Jobs and no pods, and its `status.active` is a list.
    let object = match kind {
        ObjectKind::CronJob => OwnerObject {
            metadata: fragment.parse::<MetadataOnly>()?.metadata,
            ..Default::default()
        },
        _ => fragment.parse()?,
    };
    let shortfall = object.shortfall(kind, fragment).map(Box::new);
    let OwnerObject { metadata, spec, status } = object;
    let controller = metadata.owner_references.into_iter().find(|owner| owner.controller);
    // A Deployment keeps ten old ReplicaSets. Any pod that one still has names the Deployment by
    // its hash label.
    let is_revision = |owner: &OwnerReference| {
        let stem = metadata.name.rsplit_once('-').map(|(stem, _)| stem);
        owner.kind == "Deployment" && stem == Some(&owner.name)
    };
    let is_idle =
        kind == ObjectKind::ReplicaSet && spec.replicas == Some(0) && status.replicas == 0;
    if is_idle && controller.as_ref().is_some_and(is_revision) {
        return Ok(None);
    }
    let has_retries = status.failed < spec.backoff_limit.unwrap_or(DEFAULT_BACKOFF_LIMIT);
    // A failure policy commonly exempts evictions, so such a Job is taken to go on.
    let has_policy = spec.pod_failure_policy.is_some() || spec.backoff_limit_per_index.is_some();
    Ok(Some(Owner {
        kind,
        namespace: errors.namespace(metadata.namespace),
        name: metadata.name,
        created: seconds(&metadata.creation_timestamp),
        controller: controller.map(|owner| (owner.kind, owner.name)),
        fails_on_eviction: kind == ObjectKind::Job && !has_retries && !has_policy,
        shortfall,
    }))
}

impl Owner {
    /// Its latest timestamp, in seconds since 1970.
    pub fn time(&self) -> Option<u64> {
        self.created
    }

    pub(super) fn lacks_replica_set(&self) -> bool {
        self.shortfall.as_ref().is_some_and(|shortfall| shortfall.lacks_replica_set)
    }

    pub(super) fn template(&self) -> Option<&PodTemplate> {
        self.shortfall.as_ref()?.template.as_ref()
    }
}

impl OwnerObject {
    fn shortfall(&self, kind: ObjectKind, fragment: Fragment) -> Option<Shortfall> {
        let Self { metadata, spec, status } = self;
        let (wanted, present) = match kind {
            ObjectKind::CronJob => return None,
            ObjectKind::Job => (self.wanted_by_job(), status.active),
            ObjectKind::DaemonSet => {
                (status.desired_number_scheduled, status.current_number_scheduled)
            }
            _ => (spec.replicas.unwrap_or(1), status.replicas),
        };
        let refused_set =
            status.conditions.iter().find(|found| found.reason == "ReplicaSetCreateError");
        let refused_pod =
            self.condition("ReplicaFailure").filter(|found| found.reason == FAILED_CREATE);
        let failure = refused_set.or(refused_pod);
        // In a rollout, the pod that a Deployment is refused may be one beyond its replicas.
        let least = i32::from(failure.is_some() && kind == ObjectKind::Deployment && wanted > 0);
        let missing = wanted.saturating_sub(present).max(least).unsigned_abs();
        if missing == 0 || !metadata.deletion_timestamp.is_empty() {
            return None;
        }
        let (template, claims) = templates(fragment).unzip();
        Some(Shortfall {
            wanted: wanted.max(0).unsigned_abs(),
            missing,
            template,
            failure: failure.map(|failure| printable(&failure.message)),
            lacks_replica_set: refused_set.is_some(),
            is_suspended: spec.suspend || spec.paused && present == 0 && failure.is_none(),
            first_ordinal: spec.ordinals.start.max(0).unsigned_abs(),
            is_ordered: spec.pod_management_policy != "Parallel",
            claims: claims.unwrap_or_default(),
        })
    }

    fn wanted_by_job(&self) -> i32 {
        let ends = ["Complete", "Failed", "FailureTarget", "SuccessCriteriaMet"];
        let (parallelism, succeeded) = (self.spec.parallelism.unwrap_or(1), self.status.succeeded);
        match self.spec.completions {
            _ if ends.into_iter().any(|end| self.condition(end).is_some()) => 0,
            Some(completions) => parallelism.min(completions.saturating_sub(succeeded)),
            // Without `completions`, the first success stops the making of pods.
            None if succeeded > 0 => 0,
            None => parallelism,
        }
    }

    /// The condition of this type, if it is true.
    fn condition(&self, name: &str) -> Option<&Condition> {
        let mut conditions = self.status.conditions.iter();
        conditions.find(|condition| condition.r#type == name && condition.status == "True")
    }
}

/// `None` if they are invalid, which leaves the owner itself usable.
fn templates(fragment: Fragment) -> Option<(PodTemplate, Vec<ClaimTemplate>)> {
    let Templates { template, volume_claim_templates } =
        fragment.parse::<WithTemplates>().ok()?.spec;
    let mut errors = FieldErrors::default();
    let template = PodTemplate::convert(template, &mut errors);
    let claims = volume_claim_templates.iter().map(|claim| claim_template(claim, &mut errors));
    let claims = claims.collect();
    errors.0.is_empty().then_some((template, claims))
}

pub(crate) fn claim_template(claim: &ClaimObject, errors: &mut FieldErrors) -> ClaimTemplate {
    (claim.metadata.name.clone(), Arc::new(ClaimSpec::convert(claim, errors)))
}
