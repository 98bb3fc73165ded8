//! Builds the core's spec of an application, in which equivalent pods are one group of tasks.

use std::collections::{BTreeSet, HashMap, VecDeque};
use std::sync::Arc;

use allot_model::report::ReasonCode;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};
use allot_model::workload::{Hold, WaitingTask, Workload};
use allot_model::{PartitionName, QueuePath};

use super::PodAccounting::{self, Absent, Failed, OnNode, Pending, Succeeded};
use super::{App, Cache, Gang, PendingGroup, Pod};
use crate::{PodId, PodInfo, PodRequirements, SchedulingSpec};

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
    partitions: &'a [PartitionName],
    is_driver: bool,
    never_preempts: bool,
    /// Whether the pods are exempt from preemption.
    non_preemptible: bool,
    /// Why the pods may not start yet.
    hold: Option<(ReasonCode, &'a str)>,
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
            let own = info.requirements.hold.as_ref().map(|hold| (hold.code, &*hold.message));
            let other = pod.backoff_reason.as_deref().or(common.as_deref());
            let other = other.map(|message| (ReasonCode::Held, message));
            let hold = if role == Pending { own.or(other) } else { None };
            let non_preemptible =
                app.is_protected && matches!(role, OnNode(_)) && !info.is_terminating;
            // Equivalent pods mostly share interned parts, whose addresses are cheaper to hash.
            let parts = (Arc::as_ptr(&info.requirements), Arc::as_ptr(wanted));
            let address = (parts, hold.map(|(_, message)| message.as_ptr()), non_preemptible);
            let index = *by_address.entry(address).or_insert_with(|| {
                let &SchedulingSpec { ref partitions, is_driver, never_preempts, .. } = &**wanted;
                let key = GroupKey {
                    requirements: &info.requirements,
                    partitions,
                    is_driver,
                    never_preempts,
                    non_preemptible,
                    hold,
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
                    group
                        .waiting
                        .push(WaitingTask { name: id.name.to_string(), ..Default::default() });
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
            workload: workload(pods.iter().map(|(_, pod, _)| &pod.info)).map(Arc::new),
            ..app.submission().app_spec(&*app.id, queue)
        };
        AppWithPods { spec, waiting, gang }
    }
}

/// `pods` are one application's, oldest first.
fn workload<'a>(pods: impl Iterator<Item = &'a PodInfo> + Clone) -> Option<Workload> {
    let oldest = pods.clone().next()?;
    let controllers = pods.filter_map(|pod| pod.intent.as_ref()?.controller.as_ref());
    Some(Workload {
        kind: oldest.intent.as_ref()?.owner.0.clone(),
        created: (oldest.created > 0).then_some(oldest.created),
        aliases: controllers.collect::<BTreeSet<_>>().into_iter().cloned().collect(),
        ..Workload::default()
    })
}

impl GroupKey<'_> {
    fn group(&self) -> GroupSpec {
        GroupSpec {
            name: self.requirements.group_name.clone(),
            resources: self.requirements.request.clone(),
            constraints: self.requirements.constraints.clone(),
            affinity: Some(self.requirements.affinity.clone()),
            non_preemptible: self.non_preemptible,
            never_preempts: self.never_preempts,
            on_drain: self.requirements.on_drain,
            hold: self.hold.map(|(code, message)| Hold::new(code, message)),
            partitions: self.partitions.to_vec(),
            driver: self.is_driver,
            ..GroupSpec::default()
        }
    }
}

pub(super) fn task(id: &PodId, node: &str) -> RunningTask {
    RunningTask { node: node.into(), name: Some(id.name.clone()) }
}

/// Pairs the core's group numbers with each group's pending pods, leaving out empty groups.
pub(super) fn pending_groups(numbers: Vec<u32>, pods: Vec<VecDeque<PodId>>) -> Vec<PendingGroup> {
    let all = numbers.into_iter().zip(pods).map(|(group, pods)| PendingGroup { group, pods });
    let mut pending_groups: Vec<_> =
        all.filter(|pending_group| !pending_group.pods.is_empty()).collect();
    pending_groups.shrink_to_fit();
    pending_groups
}
