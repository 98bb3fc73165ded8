//! Turns pods into the core's task groups. Pods that the core need not tell apart share one.

use std::collections::HashMap;
use std::sync::Arc;

use allot_model::disruption::OnDrain;
use allot_model::report::ReasonCode;
use allot_model::spec::{GroupSpec, RequirementOrigin, RunningTask};
use allot_model::workload::{Hold, WaitingTask};

use super::Intent;
use super::intent::{SPARK_ROLE, label};
use super::top_owner::stored;
use crate::admission;
use crate::objects::cluster::ClusterObjects;
use crate::objects::pods::{Pod, PodPhase};
use crate::objects::resolve::{PodLimit, Resolved, SharingKey};

/// The labels by which operators name a pod's part in its workload. The first that it has counts.
const ROLE_LABELS: [&str; 5] = [
    SPARK_ROLE,
    "training.kubeflow.org/replica-type",
    "training.kubeflow.org/job-role",
    "ray.io/group",
    "jobset.sigs.k8s.io/replicatedjob-name",
];
/// Controllers that fail their step when its pod is lost, and by default do not try it again.
const SINGLE_ATTEMPT_KINDS: [&str; 2] = ["Workflow", "TaskRun"];
/// In a larger application, running pods that differ only in their claims' names share a group.
const MAX_PODS_WITH_NAMED_CLAIMS: usize = 10;
/// Up to so many waiting pods of a DaemonSet have a group each, and so an answer about their own
/// node. More share one, which has a task for each of their nodes.
const MAX_SEPARATE_DAEMON_PODS: usize = 100;

/// The group of a pod, with no task in it yet.
pub fn group_spec(pod: &Pod, resolved: &Resolved, objects: &ClusterObjects) -> GroupSpec {
    let Intent { partitions, is_driver, error, .. } = Intent::of(pod);
    let mislabelled = error.filter(|_| pod.is_waiting());
    GroupSpec {
        name: group_name(pod).into(),
        resources: resolved.request.clone(),
        constraints: resolved.constraints.clone(),
        affinity: Some(resolved.affinity.clone()),
        never_preempts: pod.spec.never_preempts,
        priority: Some(pod.spec.priority),
        on_drain: on_drain(pod, objects),
        hold: (resolved.hold.clone())
            .or(mislabelled.map(|message| Hold::new(ReasonCode::Held, message))),
        admission: Some(Arc::new(admission::existing_request(pod, objects))),
        partitions,
        driver: is_driver,
        ..GroupSpec::default()
    }
}

fn group_name(pod: &Pod) -> &str {
    ROLE_LABELS.iter().find_map(|key| label(pod, key)).unwrap_or(&pod.spec.container)
}

fn on_drain(pod: &Pod, objects: &ClusterObjects) -> OnDrain {
    let Some(owner) = pod.owner.as_deref().filter(|_| !pod.is_mirror) else {
        return if pod.is_mirror { OnDrain::Stays } else { OnDrain::Lost };
    };
    let job = || stored(&pod.namespace, (&owner.kind, &owner.name), objects);
    match (owner.kind.as_str(), label(pod, SPARK_ROLE)) {
        ("DaemonSet" | "Node", _) => OnDrain::Stays,
        // A Spark driver asks for new executors, but its own loss ends the job.
        (_, Some("executor")) => OnDrain::Recreated,
        ("SparkApplication", _) | ("Pod", _) => OnDrain::Lost,
        ("Job", _) if job().is_some_and(|job| job.fails_on_eviction) => OnDrain::Lost,
        (kind, _) if SINGLE_ATTEMPT_KINDS.contains(&kind) => OnDrain::Lost,
        _ => OnDrain::Recreated,
    }
}

/// Moves the waiting tasks beyond `limit` to a group of their own, which it holds.
pub(super) fn split_at_limit(group: &mut GroupSpec, limit: &PodLimit) -> Option<GroupSpec> {
    if group.hold.is_some() || group.pending <= limit.count {
        return None;
    }
    let pending = group.pending - limit.count;
    group.pending = limit.count;
    let waiting = group.waiting.split_off(group.waiting.len().min(limit.count as usize));
    let (hold, running) = (Some(limit.hold.clone()), Vec::new());
    Some(GroupSpec { pending, waiting, hold, running, finished: 0, failed: 0, ..group.clone() })
}

/// The groups of one application's existing pods.
pub(super) struct Groups<'a> {
    objects: &'a ClusterObjects,
    abbreviates_claims: bool,
    merges_daemon_pods: bool,
    /// Each group with its oldest pod and what that resolves to.
    entries: Vec<(GroupSpec, &'a Pod, Arc<Resolved>)>,
    by_key: HashMap<GroupKey, usize>,
    /// Saves resolving each pod of a template.
    by_address: HashMap<(SharingKey, usize, OnDrain), usize>,
}

/// All that two pods must share to be in one group.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey {
    resolved: Arc<Resolved>,
    name: String,
    intent: Intent,
    priority: i32,
    never_preempts: bool,
    on_drain: OnDrain,
    hold: Option<Hold>,
    admission: Option<Arc<allot_model::admission::AdmissionRequest>>,
}

impl<'a> Groups<'a> {
    /// `pods` are oldest first.
    pub fn of(pods: &[&'a Pod], objects: &'a ClusterObjects) -> Self {
        let mut groups = Self {
            objects,
            abbreviates_claims: pods.len() > MAX_PODS_WITH_NAMED_CLAIMS,
            merges_daemon_pods: pods.iter().filter(|pod| pod.only_node.is_some()).count()
                > MAX_SEPARATE_DAEMON_PODS,
            entries: Vec::new(),
            by_key: HashMap::new(),
            by_address: HashMap::new(),
        };
        // Ended pods come last, so that they can join the groups of those that have not ended.
        for has_ended in [false, true] {
            pods.iter().filter(|pod| pod.has_ended() == has_ended).for_each(|pod| groups.add(pod));
        }
        groups
    }

    fn add(&mut self, pod: &'a Pod) {
        let is_alike = |(group, first, _): &(GroupSpec, &Pod, _)| {
            first.spec.request == pod.spec.request && group.name == group_name(pod)
        };
        let alike = pod.has_ended().then(|| self.entries.iter().position(is_alike)).flatten();
        let index = alike.unwrap_or_else(|| self.index_of(pod));
        let group = &mut self.entries[index].0;
        match &pod.phase {
            PodPhase::Waiting { message, nominated } => {
                group.pending += 1;
                group.waiting.push(WaitingTask {
                    name: pod.name.to_string(),
                    message: message.as_deref().map(Into::into),
                    nominated: nominated.as_deref().map(Into::into),
                });
            }
            PodPhase::Bound { node } => group
                .running
                .push(RunningTask { node: node.to_string(), name: Some(pod.name.clone()) }),
            PodPhase::Succeeded => group.finished += 1,
            PodPhase::Failed => group.failed += 1,
        }
    }

    fn index_of(&mut self, pod: &'a Pod) -> usize {
        let annotations = Arc::as_ptr(&pod.annotations).addr();
        let address = self.objects.sharing_key(pod);
        let address = address.map(|key| (key, annotations, on_drain(pod, self.objects)));
        if let Some(&index) = address.as_ref().and_then(|address| self.by_address.get(address)) {
            return index;
        }
        let mut resolved = self.objects.resolve(pod);
        let mut own_node = Vec::new();
        if self.merges_daemon_pods && pod.only_node.is_some() {
            own_node = std::mem::take(&mut resolved.constraints.any_of);
            Arc::make_mut(&mut resolved.affinity).one_per_node = true;
        }
        if self.abbreviates_claims && !pod.is_waiting() {
            abbreviate_claims(&mut resolved, pod);
        }
        let (group, resolved) = (group_spec(pod, &resolved, self.objects), Arc::new(resolved));
        let key = GroupKey {
            resolved: resolved.clone(),
            name: group.name.clone(),
            intent: Intent::of(pod),
            priority: pod.spec.priority,
            never_preempts: group.never_preempts,
            on_drain: group.on_drain,
            hold: group.hold.clone(),
            admission: group.admission.clone(),
        };
        let index = *self.by_key.entry(key).or_insert_with(|| {
            self.entries.push((group, pod, resolved));
            self.entries.len() - 1
        });
        self.entries[index].0.constraints.any_of.append(&mut own_node);
        self.by_address.extend(address.map(|address| (address, index)));
        index
    }

    pub fn entries_mut(&mut self) -> impl Iterator<Item = (&mut GroupSpec, &'a Pod, &Resolved)> {
        self.entries.iter_mut().map(|(group, pod, resolved)| (group, *pod, &**resolved))
    }

    pub fn into_specs(self) -> Vec<GroupSpec> {
        let each = self.entries.into_iter().flat_map(|(mut group, _, resolved)| {
            let rest = resolved.max_pods.as_ref().and_then(|max| split_at_limit(&mut group, max));
            [group].into_iter().chain(rest)
        });
        each.collect()
    }
}

/// Writes a StatefulSet's claim `data-kafka-7` as `data-kafka-*`.
fn abbreviate_claims(resolved: &mut Resolved, pod: &Pod) {
    let required = resolved.constraints.required.iter_mut();
    for requirement in required.filter(|found| found.origin == RequirementOrigin::BoundVolume) {
        if requirement.name.ends_with(&*pod.name) {
            let stem = requirement.name.trim_end_matches(|letter: char| letter.is_ascii_digit());
            requirement.name = format!("{stem}*");
        }
    }
}
