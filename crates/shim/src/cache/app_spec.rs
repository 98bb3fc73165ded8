//! Builds the core's spec of an application, in which equivalent pods are one group of tasks.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use allot_model::affinity::InterTaskRules;
use allot_model::report::ReasonCode;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};
use allot_model::workload::Hold;
use allot_model::{PartitionName, QueuePath};

use super::PodAccounting::{self, Absent, Failed, OnNode, Pending, Succeeded};
use super::{App, Cache, Gang, PendingGroup, Pod, queues};
use crate::{PodId, PodRequirements, SchedulingSpec};

pub(super) struct AppWithPods {
    pub spec: AppSpec,
    /// The pending pods of each group, in the order of `spec.groups`.
    pub waiting: Vec<VecDeque<PodId>>,
    pub gang: Option<Gang>,
}

/// Everything that two pods must share to be in one group.
#[derive(Clone, PartialEq, Eq, Hash)]
struct GroupKey<'a> {
    requirements: &'a PodRequirements,
    affinity: Option<Arc<InterTaskRules>>,
    partitions: &'a [String],
    is_driver: bool,
    never_preempts: bool,
    /// Whether the pods are exempt from preemption.
    non_preemptible: bool,
    /// Why the pods may not start yet.
    gate_reason: Option<&'a str>,
}

impl Cache {
    /// Describes `app` in `queue`, with each pod in the role that `role_of` gives it.
    pub(super) fn to_app_spec<'a>(
        &'a self,
        app: &'a App,
        queue: QueuePath,
        role_of: impl Fn(&PodId, &'a Pod) -> PodAccounting<'a>,
    ) -> AppWithPods {
        let pods: Vec<_> = self.pods_of(app).map(|(id, pod)| (id, pod, role_of(id, pod))).collect();
        let gang = Gang::of(pods.iter().map(|&(_, pod, role)| (pod, role)));
        let common = app.rejection.clone().or_else(|| gang.as_ref()?.shortfall());
        let (mut groups, mut waiting) = (Vec::<GroupSpec>::new(), Vec::<VecDeque<_>>::new());
        let (mut by_key, mut by_address, mut priority) = (HashMap::new(), HashMap::new(), None);
        for &(id, pod, role) in pods.iter().filter(|entry| entry.2 != Absent) {
            let (info, Some(wanted)) = (&pod.info, &pod.info.intent) else { continue };
            let own = info.requirements.blocker.as_deref().or(pod.backoff_reason.as_deref());
            let gate_reason = if role == Pending { own.or(common.as_deref()) } else { None };
            let non_preemptible =
                app.is_protected && matches!(role, OnNode(_)) && !info.is_terminating;
            // Equivalent pods mostly share interned parts, whose addresses are cheaper to hash.
            let parts =
                (Arc::as_ptr(&info.requirements), Arc::as_ptr(&info.labels), Arc::as_ptr(wanted));
            let address =
                (parts, gate_reason.map(str::as_ptr), non_preemptible, info.is_terminating);
            let index = *by_address.entry(address).or_insert_with(|| {
                let &SchedulingSpec { ref partitions, is_driver, never_preempts, .. } = &**wanted;
                let key = GroupKey {
                    requirements: &info.requirements,
                    affinity: self.affinity_labels.of(id, info),
                    partitions,
                    is_driver,
                    never_preempts,
                    non_preemptible,
                    gate_reason,
                };
                *by_key.entry(key).or_insert_with_key(|key| {
                    groups.push(key.group());
                    waiting.push(VecDeque::new());
                    groups.len() - 1
                })
            });
            let group = &mut groups[index];
            match role {
                Pending => {
                    group.pending += 1;
                    waiting[index].push_back(id.clone());
                }
                OnNode(node) => group.running.push(task(id, node)),
                Succeeded => group.finished += 1,
                Failed => group.failed += 1,
                Absent => {}
            }
            let is_live = matches!(role, Pending | OnNode(_));
            priority = priority.max(Some((is_live, wanted.priority)));
        }
        let spec = AppSpec {
            priority: priority.map_or(0, |(_, priority)| priority),
            gang: gang.is_some(),
            within: gang.as_ref().and_then(|gang| gang.within.clone()),
            groups,
            ..queues::empty_app_spec(app, queue)
        };
        AppWithPods { spec, waiting, gang }
    }
}

impl GroupKey<'_> {
    fn group(&self) -> GroupSpec {
        let partitions: Result<Vec<PartitionName>, _> =
            self.partitions.iter().map(|name| name.parse()).collect();
        let misnamed = partitions.as_ref().err().map(|cause| format!("Its partition {cause}"));
        GroupSpec {
            name: self.requirements.container.clone(),
            resources: self.requirements.request.clone(),
            constraints: self.requirements.constraints.clone(),
            affinity: self.affinity.clone(),
            non_preemptible: self.non_preemptible,
            never_preempts: self.never_preempts,
            hold: self
                .gate_reason
                .map(Into::into)
                .or(misnamed)
                .map(|message| Hold::new(ReasonCode::Held, message)),
            partitions: partitions.unwrap_or_default(),
            driver: self.is_driver,
            ..GroupSpec::default()
        }
    }
}

pub(super) fn task(id: &PodId, node: &str) -> RunningTask {
    RunningTask { node: node.into(), name: Some(id.name.to_string()) }
}

/// Pairs the core's group numbers with each group's pending pods, leaving out empty groups.
pub(super) fn pending_groups(numbers: Vec<u32>, pods: Vec<VecDeque<PodId>>) -> Vec<PendingGroup> {
    let all = numbers.into_iter().zip(pods).map(|(group, pods)| PendingGroup { group, pods });
    let mut pending_groups: Vec<_> =
        all.filter(|pending_group| !pending_group.pods.is_empty()).collect();
    pending_groups.shrink_to_fit();
    pending_groups
}
