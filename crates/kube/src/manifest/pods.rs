//! Makes the pods of a manifest's workload, and their task groups.

use std::collections::BTreeSet;
use std::sync::Arc;

use allot_core::{Cluster, explain, query};
use allot_formats::FileError;
use allot_formats::syntax::{Fragment, Value};
use allot_model::admission::ObjectUse;
use allot_model::format::{excerpt, integer};
use allot_model::predicates::NodePredicates;
use allot_model::query::{NodeFilter, NodeOrder, Paging};
use allot_model::spec::{Constraints, GroupSpec};

use super::kinds::{PodSet, Replicas, WorkloadManifest};
use super::value::text_at;
use crate::admission;
use crate::objects::FieldErrors;
use crate::objects::cluster::ClusterObjects;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{DEFAULT_SCHEDULER, Pod, PodTemplate};
use crate::workloads::Intent;
use crate::workloads::new_pods::{NewPods, PodMaker};
use crate::workloads::owner::claim_template;

/// The name under which Allot schedules by default. A pod that asks for it is judged as by any
/// scheduler, since the question is then what Allot would do.
const ALLOT_SCHEDULER: &str = "allot";

/// Pods that are alike, with their groups.
pub(super) struct Batch {
    pub pod: Pod,
    pub groups: Vec<GroupSpec>,
    /// Whether they are created only once the pods of the batches before them run.
    pub follows: bool,
}

pub(super) struct BatchMaker<'a> {
    pub workload: &'a WorkloadManifest<'a>,
    /// All the manifest's workloads, this one included.
    pub all: &'a [WorkloadManifest<'a>],
    pub cluster: &'a Cluster,
    pub objects: &'a ClusterObjects,
    /// The namespace and the name of each claim that the manifest would create.
    pub new_claims: &'a BTreeSet<(String, String)>,
}

impl BatchMaker<'_> {
    pub fn batches(&self) -> Result<Vec<Batch>, FileError> {
        let mut batches = Vec::new();
        for set in self.workload.sets.iter().filter(|set| !set.is_empty()) {
            let is_ordered = matches!(set.replicas, Replicas::Numbered { is_ordered: true, .. });
            for (index, mut new) in self.pods_of(set)?.into_iter().enumerate() {
                new.sharers = new.sharers.max(self.sets_with_claims_of(set));
                new.preceded_by = self.created_objects(&new.pod);
                let mut groups = new.groups(self.objects);
                for group in &mut groups {
                    group.constraints.unmodelled.extend(set.unmodelled.map(Into::into));
                }
                let follows = set.follows || is_ordered && index > 0;
                batches.push(Batch { pod: new.pod, groups, follows });
            }
        }
        Ok(batches)
    }

    fn pods_of(&self, set: &PodSet) -> Result<Vec<NewPods>, FileError> {
        let WorkloadManifest { kind, name, namespace, .. } = self.workload;
        self.convert(&self.workload.document, |errors| Ok(errors.namespace(namespace.clone())))?;
        let mut template = self.convert(&set.template, |errors| {
            Ok(PodTemplate::convert(Fragment::Yaml(&set.template).parse()?, errors))
        })?;
        if template.spec.scheduler_name == ALLOT_SCHEDULER {
            Arc::make_mut(&mut template.spec).scheduler_name = DEFAULT_SCHEDULER.into();
        }
        if let Some(error) = Intent::of(&template.to_pod(namespace, name)).error {
            let line = set.template.get("metadata").unwrap_or(&set.template).line;
            return Err(self.error(line, error.trim_end_matches('.')));
        }
        let maker =
            PodMaker { objects: self.objects, namespace, owner: (kind, name), template: &template };
        Ok(match &set.replicas {
            Replicas::Count(count) => vec![maker.alike(self.checked(*count)?)],
            Replicas::EachNode => {
                let constraints = self.objects.resolve(&maker.alike(1).pod).constraints;
                // With no node to run on, one pod stands for them, so that the answer says why.
                vec![maker.alike(eligible_nodes(self.cluster, &constraints).max(1))]
            }
            Replicas::Numbered { first, count, claims, .. } => {
                let claims = claims.iter().map(|claim| {
                    self.convert(claim, |errors| {
                        Ok(claim_template(&Fragment::Yaml(claim).parse()?, errors))
                    })
                });
                let claims: Vec<_> = claims.collect::<Result<_, _>>()?;
                let ordinals = (u64::from(*first)..).take(self.checked(*count)? as usize);
                maker.numbered(ordinals, &claims)
            }
        })
    }

    /// How many of the manifest's sets name some claim that `set` does. Each has at least one pod.
    fn sets_with_claims_of(&self, set: &PodSet) -> u32 {
        let own: BTreeSet<_> = set.named_claims().collect();
        let near = self.all.iter().filter(|other| other.namespace == self.workload.namespace);
        let sets = near.flat_map(|other| &other.sets).filter(|other| !other.is_empty());
        let sharing = sets.filter(|other| other.named_claims().any(|name| own.contains(name)));
        sharing.count().try_into().unwrap_or(u32::MAX)
    }

    /// The objects that a quota may refuse before there is any pod to refuse.
    fn created_objects(&self, pod: &Pod) -> Vec<ObjectUse> {
        let WorkloadManifest { kind, name, namespace, group, .. } = self.workload;
        let version = text_at(&self.workload.document, &["apiVersion"]);
        let version = version.map_or_else(|| format!("{group}/v1"), Into::into);
        let version = version.trim_start_matches('/');
        let known = ObjectKind::named(version, kind);
        let exists =
            known.is_some_and(|known| self.objects.owner(known, namespace, name).is_some());
        let own = (*kind != "Pod" && !exists).then_some(*kind);
        let made = match known {
            Some(ObjectKind::Deployment) => Some("ReplicaSet"),
            Some(ObjectKind::CronJob) => Some("Job"),
            _ => None,
        };
        let owners = own.into_iter().chain(made).map(|kind| admission::object(version, kind, name));
        let claims = pod.claims.iter().filter_map(|claim| {
            self.new_claims.get(&(namespace.clone(), claim.name.to_string()))?;
            let spec = &self.objects.claim(namespace, &claim.name)?.spec;
            Some(admission::volume_claim(&claim.name, spec, self.objects).once())
        });
        owners.chain(claims).collect()
    }

    fn checked(&self, count: u32) -> Result<u32, FileError> {
        if u64::from(count) <= explain::MAX_TASKS {
            return Ok(count);
        }
        let (count, most) = (integer(count.into()), integer(explain::MAX_TASKS.into()));
        let cause = format!("it makes {count} pods, and up to {most} can be tried at once");
        Err(self.error(self.workload.document.line, &cause))
    }

    /// Runs a conversion of `value`, and reports the field errors that it collects at that line.
    fn convert<T>(
        &self,
        value: &Value,
        convert: impl FnOnce(&mut FieldErrors) -> Result<T, FileError>,
    ) -> Result<T, FileError> {
        let mut errors = FieldErrors::default();
        let converted = convert(&mut errors)?;
        let causes: Vec<_> = errors.0.iter().map(ToString::to_string).collect();
        if causes.is_empty() {
            Ok(converted)
        } else {
            Err(self.error(value.line, &causes.join("; ")))
        }
    }

    fn error(&self, line: usize, cause: &str) -> FileError {
        let WorkloadManifest { kind, name, .. } = self.workload;
        FileError::at(line, format!("{kind} `{}`: {cause}", excerpt(name)))
    }
}

/// The nodes on which the DaemonSet controller makes a pod: it looks at labels and taints alone.
fn eligible_nodes(cluster: &Cluster, constraints: &Constraints) -> u32 {
    let (any_of, tolerations) = (constraints.any_of.clone(), Some(constraints.tolerations.clone()));
    let filter = NodeFilter {
        selector: constraints.selector.clone(),
        predicates: NodePredicates { any_of, tolerations, ..NodePredicates::default() },
        ..NodeFilter::default()
    };
    let nodes = query::nodes(cluster, &filter, &NodeOrder::default(), Paging::first(0));
    nodes.map_or(0, |nodes| nodes.total.try_into().unwrap_or(u32::MAX))
}
