//! Finds the workload that a pod's owners would name: its Deployment, say, and not its ReplicaSet.
//!
//! Owner references are followed as far as the objects are read. Beyond that, the labels and the
//! names that well-known controllers give tell the rest.

use std::sync::Arc;

use allot_model::format::printable;

use super::Owner;
use super::intent::{label, named_application};
use crate::objects::cluster::ClusterObjects;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::Pod;

/// Ends the search if references form a cycle.
const MAX_DEPTH: usize = 8;
/// An annotation may be far longer than an id.
const MAX_NAME_CHARS: usize = 253;
/// The characters of the hashes and the random suffixes in generated names.
const SUFFIX_ALPHABET: &str = "bcdfghjklmnpqrstvwxz2456789";
const SPARK_SELECTOR: &str = "spark-app-selector";
const STATIC_POD: &str = "StaticPod";

/// Labels that name a pod's workload. Each has that workload's kind, and the kinds that it owns
/// directly or, if none is listed, through any. The first that applies counts.
const WORKLOAD_LABELS: &[(&str, &str, &[&str])] = &[
    ("sparkoperator.k8s.io/app-name", "SparkApplication", &[]),
    (SPARK_SELECTOR, "Spark", &[]),
    ("jobset.sigs.k8s.io/jobset-name", "JobSet", &["Job"]),
    ("training.kubeflow.org/job-name", "MPIJob", &["Job"]),
    ("leaderworkerset.sigs.k8s.io/name", "LeaderWorkerSet", &["StatefulSet", "Pod"]),
    ("tekton.dev/pipelineRun", "PipelineRun", &["TaskRun"]),
    ("serving.kserve.io/inferenceservice", "InferenceService", &["Deployment", "Revision"]),
    ("serving.knative.dev/service", "Service", &["Deployment", "Revision"]),
    ("deploymentconfig", "DeploymentConfig", &["ReplicationController"]),
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopOwner {
    pub kind: String,
    pub name: String,
    /// Whether a label gave the name. Pods so named are one application, whatever their owners.
    pub is_labelled: bool,
}

pub fn top_owner(pod: &Pod, objects: &ClusterObjects) -> TopOwner {
    let mut top = match &pod.owner {
        _ if pod.is_mirror => static_pod(pod),
        Some(owner) if owner.kind == "Node" => static_pod(pod),
        Some(owner) => above(&pod.namespace, (&owner.kind, &owner.name), Some(pod), objects),
        None => TopOwner::new("Pod", &pod.name),
    };
    let by_label = WORKLOAD_LABELS.iter().find_map(|&(key, kind, owned)| {
        let applies = owned.is_empty() || owned.contains(&top.kind.as_str());
        applies.then(|| label(pod, key)).flatten().map(|name| (kind, name))
    });
    if let Some((kind, name)) = by_label {
        top = TopOwner { is_labelled: true, ..TopOwner::new(kind, name) };
    } else if top.kind == "RayCluster" {
        top = above_ray_cluster(top, pod);
    }
    if let Some(name) = named_application(pod) {
        top.name = printable(name).chars().take(MAX_NAME_CHARS).collect();
        top.is_labelled = true;
    }
    top
}

/// The last of the controllers from `start` up. `pod` is one of its pods, if it has any.
pub(super) fn above(
    namespace: &str,
    start: (&str, &str),
    pod: Option<&Pod>,
    objects: &ClusterObjects,
) -> TopOwner {
    let (kind, name) = chain(namespace, start, objects).last().unwrap_or(start);
    let is_read = stored(namespace, (kind, name), objects).is_some();
    let inferred = if is_read { None } else { inferred_controller(kind, name, pod) };
    match inferred {
        // The inferred controller may be read, and have a controller of its own.
        Some(top) => {
            let start = (top.kind.as_str(), top.name.as_str());
            let (kind, name) = chain(namespace, start, objects).last().unwrap_or(start);
            TopOwner::new(kind, name)
        }
        None => TopOwner::new(kind, name),
    }
}

/// `start`, and each controller above it that the objects tell of, by kind and name.
pub(super) fn chain<'a>(
    namespace: &'a str,
    start: (&'a str, &'a str),
    objects: &'a ClusterObjects,
) -> impl Iterator<Item = (&'a str, &'a str)> {
    let controller = move |owner: &(&'a str, &'a str)| {
        let (kind, name) = stored(namespace, *owner, objects)?.controller.as_ref()?;
        Some((kind.as_str(), name.as_str()))
    };
    std::iter::successors(Some(start), controller).take(MAX_DEPTH)
}

pub(super) fn stored<'a>(
    namespace: &str,
    (kind, name): (&str, &str),
    objects: &'a ClusterObjects,
) -> Option<&'a Arc<Owner>> {
    objects.owner(owner_kind(kind)?, namespace, name)
}

pub(super) fn owner_kind(name: &str) -> Option<ObjectKind> {
    ObjectKind::ALL.iter().copied().find(|kind| kind.is_owner() && kind.name() == name)
}

/// The controller of a ReplicaSet or a Job that is not read, from the name which that gave it.
fn inferred_controller(kind: &str, name: &str, pod: Option<&Pod>) -> Option<TopOwner> {
    let (stem, suffix) = name.rsplit_once('-').filter(|(stem, _)| !stem.is_empty())?;
    let has_hash = |key| pod.is_some_and(|pod| label(pod, key) == Some(suffix));
    let controller = match kind {
        "ReplicaSet" if has_hash("rollouts-pod-template-hash") => "Rollout",
        "ReplicaSet" if has_hash("pod-template-hash") => "Deployment",
        "ReplicaSet" if pod.is_none() && is_generated(suffix, 8..=10) => "Deployment",
        "Job" if is_scheduled_time(suffix, pod.and_then(|pod| pod.created)) => "CronJob",
        _ => return None,
    };
    Some(TopOwner::new(controller, stem))
}

fn is_generated(suffix: &str, length: std::ops::RangeInclusive<usize>) -> bool {
    length.contains(&suffix.len()) && suffix.chars().all(|letter| SUFFIX_ALPHABET.contains(letter))
}

/// A CronJob ends a Job's name with the minutes from 1970 to when it was due. A date, such as
/// 20260101, is a far smaller number.
fn is_scheduled_time(suffix: &str, pod_created: Option<u64>) -> bool {
    /// 2021, when CronJobs began to count in minutes, to 2046.
    const MINUTES: std::ops::Range<u64> = 26_800_000..40_000_000;
    let is_due = |minutes| pod_created.is_none_or(|created| minutes * 60 <= created);
    suffix.parse().is_ok_and(|minutes: u64| MINUTES.contains(&minutes) && is_due(minutes))
}

/// The RayJob or RayService that made a RayCluster, if its labels or its name tell.
fn above_ray_cluster(cluster: TopOwner, pod: &Pod) -> TopOwner {
    let by_name = cluster.name.rsplit_once("-raycluster-");
    let by_name = by_name.filter(|(_, suffix)| is_generated(suffix, 5..=5)).map(|(stem, _)| stem);
    match label(pod, "ray.io/originated-from-cr-name").or(by_name) {
        Some(name) => {
            let kind = label(pod, "ray.io/originated-from-crd").unwrap_or(&cluster.kind);
            TopOwner { is_labelled: true, ..TopOwner::new(kind, name) }
        }
        None => cluster,
    }
}

/// The kubelet adds its node's name to a static pod's, so the same file on each node is one
/// workload.
fn static_pod(pod: &Pod) -> TopOwner {
    let node = pod.node().map(|node| &**node).or(pod.owner.as_ref().map(|node| &*node.name));
    let stem = node.and_then(|node| pod.name.strip_suffix(node)?.strip_suffix('-'));
    TopOwner::new(STATIC_POD, stem.filter(|stem| !stem.is_empty()).unwrap_or(&pod.name))
}

/// The names that labels give a pod's workload, by any of which it may be looked for.
pub(super) fn labelled_names(pod: &Pod) -> impl Iterator<Item = &str> {
    let keys = WORKLOAD_LABELS.iter().map(|(key, ..)| *key).chain(["spark-app-name"]);
    keys.filter_map(|key| label(pod, key))
}

impl TopOwner {
    fn new(kind: &str, name: &str) -> Self {
        Self { kind: kind.into(), name: name.into(), is_labelled: false }
    }
}
