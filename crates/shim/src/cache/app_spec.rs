//! An application's pods as the core's groups of tasks.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use allot_model::neighbours::Neighbours;
use allot_model::spec::{AppSpec, GroupSpec, RunningTask};
use allot_model::{PartitionName, QueuePath};

use super::apps::{App, Line};
use super::gang::Gang;
use super::pod::{Pod, Role};
use super::{Books, queues};
use crate::{PodForm, PodId, Wish};

pub(super) struct Description {
    pub spec: AppSpec,
    /// The waiting pods of each of its groups.
    pub waiting: Vec<VecDeque<PodId>>,
    pub gang: Option<Gang>,
}

/// All in which the pods of one group are alike.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Kind<'a> {
    form: &'a PodForm,
    neighbours: Option<Arc<Neighbours>>,
    partitions: &'a [String],
    is_driver: bool,
    never_preempts: bool,
    pinned: bool,
    held: Option<&'a str>,
}

impl Books {
    /// `app` in `queue`, with each pod in the role that `role_of` gives it.
    pub(super) fn describe<'a>(
        &'a self,
        app: &'a App,
        queue: QueuePath,
        role_of: impl Fn(&PodId, &'a Pod) -> Role<'a>,
    ) -> Description {
        let pods = app.pods.iter().filter_map(|(_, id)| Some((id, self.pods.get(id)?)));
        let pods: Vec<_> = pods.map(|(id, pod)| (id, pod, role_of(id, pod))).collect();
        let gang = Gang::of(pods.iter().map(|&(_, pod, role)| (pod, role)));
        let common = app.refusal.clone().or_else(|| gang.as_ref()?.shortfall());
        let (mut groups, mut waiting) = (Vec::<GroupSpec>::new(), Vec::<VecDeque<_>>::new());
        let (mut by_kind, mut by_address, mut priority) = (HashMap::new(), HashMap::new(), None);
        for &(id, pod, role) in pods.iter().filter(|it| it.2 != Role::Absent) {
            let (view, Some(wish)) = (&pod.view, &pod.view.wish) else { continue };
            let own = view.form.obstacle.as_deref().or(pod.setback.as_deref());
            let held = own.or(common.as_deref()).filter(|_| role == Role::Waits);
            let pinned = app.is_protected && matches!(role, Role::Holds(_)) && !view.is_leaving;
            // Pods that are alike mostly share their parts, which spares comparing those.
            let parts = (Arc::as_ptr(&view.form), Arc::as_ptr(&view.labels), Arc::as_ptr(wish));
            let address = (parts, held.map(str::as_ptr), pinned, view.is_leaving);
            let place = *by_address.entry(address).or_insert_with(|| {
                let kind = Kind::new(&view.form, wish, self.marks.of(id, view), pinned, held);
                *by_kind.entry(kind).or_insert_with_key(|kind| {
                    groups.push(kind.group());
                    waiting.push(VecDeque::new());
                    groups.len() - 1
                })
            });
            let group = &mut groups[place];
            match role {
                Role::Waits => {
                    group.pending += 1;
                    waiting[place].push_back(id.clone());
                }
                Role::Holds(node) => group.running.push(task(id, node)),
                Role::Succeeded => group.finished += 1,
                Role::Failed => group.failed += 1,
                Role::Absent => {}
            }
            let is_live = matches!(role, Role::Waits | Role::Holds(_));
            priority = priority.max(Some((is_live, wish.priority)));
        }
        let spec = AppSpec {
            priority: priority.map_or(0, |(_, priority)| priority),
            gang: gang.is_some(),
            within: gang.as_ref().and_then(|gang| gang.within.clone()),
            groups,
            ..queues::head(app, queue)
        };
        Description { spec, waiting, gang }
    }
}

impl<'a> Kind<'a> {
    fn new(
        form: &'a PodForm,
        wish: &'a Wish,
        neighbours: Option<Arc<Neighbours>>,
        pinned: bool,
        held: Option<&'a str>,
    ) -> Self {
        let &Wish { ref partitions, is_driver, never_preempts, .. } = wish;
        Self { form, neighbours, partitions, is_driver, never_preempts, pinned, held }
    }

    fn group(&self) -> GroupSpec {
        let partitions: Result<Vec<PartitionName>, _> =
            self.partitions.iter().map(|name| name.parse()).collect();
        let misnamed = partitions.as_ref().err().map(|cause| format!("Its partition {cause}"));
        GroupSpec {
            name: self.form.container.clone(),
            resources: self.form.request.clone(),
            constraints: self.form.constraints.clone(),
            neighbours: self.neighbours.clone(),
            pinned: self.pinned,
            never_preempts: self.never_preempts,
            held: self.held.map(Into::into).or(misnamed),
            partitions: partitions.unwrap_or_default(),
            driver: self.is_driver,
            ..GroupSpec::default()
        }
    }
}

pub(super) fn task(id: &PodId, node: &str) -> RunningTask {
    RunningTask { node: node.into(), name: Some(id.name.to_string()) }
}

/// The lines of a description whose groups the core has given these numbers.
pub(super) fn lines(numbers: Vec<u32>, waiting: Vec<VecDeque<PodId>>) -> Vec<Line> {
    let all = numbers.into_iter().zip(waiting).map(|(group, pods)| Line { group, pods });
    let mut lines: Vec<_> = all.filter(|line| !line.pods.is_empty()).collect();
    lines.shrink_to_fit();
    lines
}
