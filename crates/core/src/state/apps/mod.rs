//! Applications, their tasks and their indexes.
//!
//! Waiting tasks that are alike are one [`TaskGroup`] with a count. Only running tasks have
//! records.

mod index;
mod sharing;
mod task_names;
mod tasks;

use std::time::Duration;

use allot_model::admission::AdmissionRequest;
use allot_model::affinity::InterTaskRules;
use allot_model::disruption::OnDrain;
use allot_model::spec::{AppTotals, ReportedStatus};
use allot_model::workload::{Hold, StalledTask, WaitingTask, Workload};
use smallvec::SmallVec;

pub(crate) use self::index::Apps;
pub(crate) use self::task_names::NameInApp;
pub(crate) use self::tasks::{Task, TaskNames, Tasks};
use crate::prelude::*;

/// The part of an application that is fixed at submission.
#[derive(Clone, Debug)]
pub(crate) struct AppMeta {
    pub id: Arc<str>,
    pub queue: QueueId,
    /// For events, which outlive the queue and its id.
    pub path: QueuePath,
    /// The queue that it asked for, which placement rules may have overridden.
    pub named: QueuePath,
    pub user: Arc<str>,
    pub priority: i32,
    pub gang: bool,
    pub within: Option<LabelKey>,
    /// Its defaults and other rare settings, which also apply to groups that are added later.
    pub options: Option<Arc<AppOptions>>,
    pub submitted: Option<ClusterTime>,
    pub rejected: bool,
    /// Whether it counts against the caps on running applications even while it waits.
    pub holds_slot: bool,
    pub observation: Option<Box<ReportedApp>>,
    pub workload: Option<Arc<Workload>>,
}

/// The settings of an application that few have.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct AppOptions {
    pub partitions: Vec<PartitionName>,
    pub defaults: Constraints,
    pub tags: BTreeMap<String, String>,
    pub lease: Option<Duration>,
}

impl AppOptions {
    /// `None` if `spec` sets none of them.
    pub fn of(spec: &AppSpec) -> Option<Arc<Self>> {
        let AppSpec { partitions, defaults, tags, lease, .. } = spec;
        let (partitions, defaults, tags) = (partitions.clone(), defaults.clone(), tags.clone());
        let options = Self { partitions, defaults, tags, lease: *lease };
        (options != Self::default()).then(|| Arc::new(options))
    }
}

/// What another scheduler says of an application.
#[derive(Clone, Debug)]
pub(crate) struct ReportedApp {
    pub report: ReportedStatus,
    /// The queue that the owner names, which may be gone; `AppMeta` has the nearest that exists.
    pub queue: QueuePath,
    /// Each group's pending count, if the owner gives only totals, so that no task is charged.
    pub uncharged: Vec<u32>,
}

impl AppMeta {
    pub fn of(
        spec: &AppSpec,
        (queue, path): (QueueId, QueuePath),
        submitted: Option<ClusterTime>,
        rejected: bool,
    ) -> Self {
        let observation = spec.observed.clone().map(|report| {
            let summed = if report.totals.is_some() { &spec.groups[..] } else { &[] };
            let uncharged = summed.iter().map(|group| group.pending).collect();
            Box::new(ReportedApp { report, queue: spec.queue.clone(), uncharged })
        });
        Self {
            id: spec.id.as_str().into(),
            queue,
            path,
            named: spec.queue.clone(),
            user: spec.user.as_str().into(),
            priority: spec.priority,
            gang: spec.gang,
            within: spec.within.clone(),
            options: AppOptions::of(spec),
            submitted,
            rejected,
            holds_slot: spec.observed.as_ref().is_some_and(|observed| observed.admitted),
            observation,
            workload: spec.workload.clone(),
        }
    }

    pub fn observed(&self) -> Option<&ReportedStatus> {
        self.observation.as_ref().map(|observation| &observation.report)
    }

    /// What its owners created, in the source's own word.
    pub fn kind(&self) -> Option<&str> {
        let of_workload = self.workload.as_ref().map(|workload| workload.kind.as_str());
        of_workload.or_else(|| self.observed()?.kind.as_deref()).filter(|kind| !kind.is_empty())
    }

    /// The queue that reports list it under. That of an observed application may no longer exist.
    pub fn listed_queue(&self) -> &QueuePath {
        self.observation.as_ref().map_or(&self.path, |observation| &observation.queue)
    }

    /// The subject of a sentence about its user.
    pub fn user_phrase(&self) -> String {
        match &*self.user {
            "" => "Its user".into(),
            name => format!("User {}", excerpt(name)),
        }
    }

    /// Whether its owner has let it past the limits on applications and on drivers.
    pub fn is_admitted(&self) -> bool {
        self.observed().is_some_and(|observed| observed.admitted)
    }

    /// The sums that stand in for its tasks, if its source lists none.
    pub fn totals(&self) -> Option<&AppTotals> {
        self.observed()?.totals.as_ref()
    }
}

/// What each task of a group is like.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct TaskShape {
    pub name: String,
    pub demand: Amounts,
    pub constraints: Constraints,
    pub affinity: Option<Arc<InterTaskRules>>,
    pub non_preemptible: bool,
    pub never_preempts: bool,
    pub priority: Option<i32>,
    pub on_drain: OnDrain,
    pub hold: Option<Hold>,
    pub admission: Option<Arc<AdmissionRequest>>,
    /// The partitions named by the group, else by its application.
    pub asked: Vec<PartitionName>,
    pub driver: bool,
    pub uncreated: bool,
    pub duration: Option<Duration>,
}

impl TaskShape {
    pub fn affinity_rules(&self) -> Option<&InterTaskRules> {
        self.affinity.as_deref().filter(|affinity| affinity.has_rules())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct TaskGroup {
    pub shape: Arc<TaskShape>,
    /// The partitions that its waiting tasks may use, best first.
    pub partitions: Arc<[PartitionId]>,
    /// Set while it has tasks that wait for a node.
    pub demand_class: Option<DemandId>,
    pub pending: u32,
    /// The pending tasks that its source named, as of the last reading.
    pub named: Option<Arc<[WaitingTask]>>,
    pub running: u32,
    pub finished: u32,
    pub failed: u32,
    /// How many were withdrawn while they waited, or refused.
    pub cancelled: u32,
    /// When its waiting tasks began to wait, and how many each time, oldest first. The counts add
    /// up to `pending`.
    pub arrivals: SmallVec<[(ClusterTime, u32); 1]>,
}

impl TaskGroup {
    pub fn of(shape: TaskShape) -> Self {
        Self { shape: Arc::new(shape), ..Self::default() }
    }

    /// Its name, or its number from 1.
    pub fn name(&self, id: GroupId) -> String {
        match self.shape.name.as_str() {
            "" => format!("group {}", id.0 + 1),
            name => name.into(),
        }
    }

    /// When the oldest pending task began to wait.
    pub fn since(&self) -> ClusterTime {
        self.arrivals.first().map(|&(at, _)| at).unwrap_or_default()
    }

    /// Whether its oldest pending task has waited for `delay` by `now`. `None` is never.
    pub fn has_waited(&self, delay: Option<Duration>, now: ClusterTime) -> bool {
        delay.is_some_and(|delay| self.since().after(delay) <= now)
    }

    /// How many tasks were ever asked for.
    pub fn asked(&self) -> u64 {
        let counts = [self.pending, self.running, self.finished, self.failed, self.cancelled];
        counts.into_iter().map(u64::from).sum()
    }
}

/// One task of a group on one node: to be started, or with room held for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Placement {
    pub group: GroupId,
    pub node: NodeId,
    pub borrowed: bool,
}

/// Room held for one task, or for all that a gang has waiting.
#[derive(Debug)]
pub(crate) struct Reservation {
    pub placements: Vec<Placement>,
    pub made: ClusterTime,
}

/// How long an application's reservation may keep room idle that others could use.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ReservationBackoff {
    /// When a task last ended on the reserved nodes or, if later, when the room is expected to be
    /// free.
    pub progress: ClusterTime,
    /// How many reservations in a row have expired.
    pub expiries: u32,
    /// After an expiry, the application may not reserve again before this time.
    pub retry_at: ClusterTime,
}

#[derive(Clone, Debug)]
pub(crate) struct App {
    pub meta: Arc<AppMeta>,
    pub groups: Vec<TaskGroup>,
    pub tasks: Tasks,
    pub next_task: u32,
    /// Pending tasks, summed over its groups.
    pub pending: u64,
    /// Why it was rejected, or what its source said of it before Allot started any of its tasks.
    pub message: Option<Arc<str>>,
    /// Why a group of it could not start, when last tried.
    pub blocked: Option<(GroupId, BlockReason)>,
    /// Set once it has been ended from outside, or by its lease.
    pub ended: Option<AppState>,
    /// When its state last changed.
    pub changed: ClusterTime,
    /// When its lease expires.
    pub expires: Option<ClusterTime>,
    pub reservation: Option<Arc<Reservation>>,
    pub backoff: ReservationBackoff,
    /// How many of its tasks have ever been preempted.
    pub preempted: u64,
    /// The latest preemptions, oldest first.
    pub preemptions: Vec<Arc<Event>>,
    /// For each partition, how many running tasks it has there, and waiting groups that it suits.
    pub presence: SmallVec<[(PartitionId, u64); 1]>,
    pub submission_hash: Option<u64>,
}

/// Compares addresses. Every change copies the record first, so a diff of two snapshots can skip
/// the records that they share.
impl PartialEq for App {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl App {
    /// An application none of whose tasks is charged yet.
    pub fn new(meta: AppMeta, groups: Vec<TaskGroup>, message: Option<String>) -> Self {
        Self {
            changed: meta.submitted.unwrap_or_default(),
            meta: Arc::new(meta),
            groups,
            tasks: Tasks::default(),
            next_task: 0,
            pending: 0,
            message: message.map(Into::into),
            blocked: None,
            ended: None,
            expires: None,
            reservation: None,
            backoff: ReservationBackoff::default(),
            preempted: 0,
            preemptions: Vec::new(),
            presence: SmallVec::new(),
            submission_hash: None,
        }
    }

    pub fn state(&self) -> AppState {
        if let Some(observed) = self.meta.observed() {
            // Allot starts another scheduler's tasks only in a trial.
            let has_started = observed.state == AppState::Waiting && !self.tasks.is_empty();
            if has_started { AppState::Running } else { observed.state }
        } else if self.meta.rejected {
            AppState::Rejected
        } else if !self.tasks.is_empty() {
            AppState::Running
        } else if let Some(ended) = self.ended {
            ended
        } else if self.pending > 0 || self.expires.is_some() {
            AppState::Waiting
        } else if self.groups.iter().any(|group| group.failed > 0)
            && self.groups.iter().all(|group| group.finished == 0)
        {
            AppState::Failed
        } else {
            AppState::Finished
        }
    }

    /// Whether it counts against the caps on running applications.
    pub fn has_slot(&self) -> bool {
        let state = self.state();
        state == AppState::Running || (state == AppState::Waiting && self.meta.holds_slot)
    }

    pub fn group(&self, id: GroupId) -> &TaskGroup {
        &self.groups[id.index()]
    }

    /// How many tasks of a group wait, whether charged or only reported.
    pub fn shown_pending(&self, id: GroupId) -> u64 {
        let report = self.meta.observation.as_ref();
        let uncharged = report.and_then(|report| report.uncharged.get(id.index()));
        u64::from(self.group(id).pending) + u64::from(uncharged.copied().unwrap_or(0))
    }

    /// The groups that have waiting tasks.
    pub fn waiting(&self) -> impl Iterator<Item = (GroupId, &TaskGroup)> {
        (0..).map(GroupId).zip(&self.groups).filter(|(_, group)| group.pending > 0)
    }

    /// The waiting tasks that its source named, as of the last reading.
    pub fn named_waiting(&self) -> impl Iterator<Item = (GroupId, &WaitingTask)> {
        let groups = (0..).map(GroupId).zip(&self.groups);
        let named = groups.filter_map(|(id, group)| Some((id, group.named.as_deref()?)));
        named.flat_map(|(id, tasks)| tasks.iter().map(move |task| (id, task)))
    }

    pub fn stalled(&self) -> &[StalledTask] {
        self.meta.workload.as_ref().map_or(&[], |workload| &workload.stalled)
    }

    pub fn aliases(&self) -> impl Iterator<Item = &str> {
        self.meta.workload.iter().flat_map(|workload| &workload.aliases).map(String::as_str)
    }

    /// The names of its tasks and owners.
    pub fn other_names(&self) -> impl Iterator<Item = &str> {
        let waiting = self.named_waiting().map(|(_, task)| task.name.as_str());
        self.tasks.values().filter_map(Task::name).chain(waiting).chain(self.aliases())
    }

    /// The waiting groups that start with `group`: its whole gang, else itself.
    pub fn groups_starting_with(
        &self,
        group: GroupId,
    ) -> impl Iterator<Item = (GroupId, &TaskGroup)> {
        let (first, count) = if self.meta.gang { (0, usize::MAX) } else { (group.index(), 1) };
        let groups = self.groups.iter().skip(first).take(count);
        (first as u32..).map(GroupId).zip(groups).filter(|(_, group)| group.pending > 0)
    }

    /// The first group that has a gate reason, of those that must start together with `group`.
    pub fn gated_group(&self, group: GroupId) -> Option<GroupId> {
        self.groups_starting_with(group)
            .find_map(|(id, member)| member.shape.hold.is_some().then_some(id))
    }

    /// Its queue and its priority, while it has running tasks.
    pub fn rank(&self) -> Option<(QueueId, i32)> {
        (!self.tasks.is_empty()).then_some((self.meta.queue, self.meta.priority))
    }

    /// Whether it has been neither rejected nor ended for good, and so may ask for more tasks.
    pub fn is_open(&self) -> bool {
        self.ended.is_none() && !self.meta.rejected
    }

    /// The waiting groups that may start now. Until its driver runs that is the driver alone,
    /// unless they are one gang.
    pub fn startable(&self) -> impl Iterator<Item = (GroupId, &TaskGroup)> {
        let awaited =
            |group: &TaskGroup| group.shape.driver && group.pending > 0 && group.running == 0;
        let gated = !self.meta.gang && self.groups.iter().any(awaited);
        self.waiting().filter(move |(_, group)| !gated || group.shape.driver)
    }

    /// What its running tasks request.
    pub fn used(&self) -> Amounts {
        self.total_demand(|group| group.running)
    }

    /// What its waiting tasks ask for.
    pub fn wanted(&self) -> Amounts {
        self.total_demand(|group| group.pending)
    }

    fn total_demand(&self, count: impl Fn(&TaskGroup) -> u32) -> Amounts {
        let mut sum = Amounts::default();
        for group in &self.groups {
            sum.add(&group.shape.demand.times(count(group).into()));
        }
        sum
    }

    pub fn reserved(&self) -> &[Placement] {
        self.reservation.as_ref().map_or(&[], |reservation| &reservation.placements)
    }

    pub fn has_reservation_for(&self, group: GroupId) -> bool {
        self.reserved().iter().any(|placement| placement.group == group)
    }

    pub fn reserved_group(&self) -> Option<GroupId> {
        self.reserved().first().map(|placement| placement.group)
    }

    /// Changes its presence on a partition by `count`. True if it entered or left the partition.
    pub fn count_presence(&mut self, sign: Sign, partition: PartitionId, count: u64) -> bool {
        let found = self.presence.binary_search_by_key(&partition, |&(partition, _)| partition);
        let index = found.unwrap_or_else(|index| {
            self.presence.insert(index, (partition, 0));
            index
        });
        sign.apply(&mut self.presence[index].1, count);
        let gone = self.presence[index].1 == 0;
        if gone {
            self.presence.remove(index);
        }
        gone || found.is_err()
    }
}
