//! Groups all waiting work by the main cause of its wait.

use std::cmp::Reverse;

use allot_model::report::{Bottleneck, Bottlenecks};

use super::funnel::funnel;
use super::owner_wording::unlisted_nodes;
use super::summary::capitalized;
use super::trial::StartGoal;
use super::verdict::{Evaluation, Evaluator};
use crate::prelude::*;

pub(super) const MAX_EXAMPLES: usize = 5;

#[derive(Default)]
struct BottleneckTotals {
    apps: u64,
    tasks: u64,
    demand: Amounts,
    examples: Vec<String>,
    /// The application that was counted last, since several of its groups may share a cause.
    last: Option<AppId>,
}

impl BottleneckTotals {
    fn add(&mut self, (id, app): (AppId, &App), tasks: u64, demand: &Amounts) {
        self.tasks += tasks;
        self.demand.add(demand);
        if self.last.replace(id) != Some(id) {
            self.apps += 1;
            if self.examples.len() < MAX_EXAMPLES {
                self.examples.push(app.meta.id.to_string());
            }
        }
    }
}

/// Costs a round and an evaluation of each waiting application, so callers should cache it.
pub fn bottlenecks(cluster: &Cluster, paging: Paging) -> Bottlenecks {
    let waiting = cluster.apps.pending.iter().filter_map(|id| cluster.apps.get(AppId(id)));
    let before = cluster.trial_for(waiting.flat_map(App::waiting_constraints));
    let mut after = before.clone();
    after.run_round(None);
    let mut evaluator = Evaluator::new(&before);
    let mut totals_by_key = BTreeMap::<_, BottleneckTotals>::new();
    let mut keys = BottleneckKeys::default();
    for id in after.apps.pending.iter().map(AppId) {
        let Some(app) = after.apps.get(id) else { continue };
        // Each group of a workload has its own cause. Any that has none counts with the worst.
        let mut each = match after.has_pods(app) && !app.meta.gang {
            true => evaluator.evaluate_each(&after, app, StartGoal::All),
            false => Vec::new(),
        };
        let worst = each.first().map(|&(_, worst)| worst);
        let worst = worst.unwrap_or_else(|| evaluator.evaluate(&after, id, StartGoal::Rest));
        each.sort_by_key(|&(group, _)| group);
        for (group, waiting) in app.waiting() {
            let own = each.binary_search_by_key(&group, |&(group, _)| group).ok();
            let Evaluation { verdict, cause } = own.map_or(worst, |index| each[index].1);
            let Some((blocked, cause)) = cause else { continue };
            let stated =
                (verdict == Verdict::Unknown).then(|| before.stated_cause(app, None)).flatten();
            let key = match cause {
                BlockReason::NoNodes if unlisted_nodes(&after, app).is_some() => {
                    (keys.of(&after, app, blocked, BlockReason::NotModelled), Verdict::Unknown)
                }
                _ => (keys.of(&after, app, blocked, cause), verdict),
            };
            let key = stated.map_or((key, None), |message| stated_key(&before, message));
            let (tasks, totals) = (waiting.pending.into(), totals_by_key.entry(key).or_default());
            totals.add((id, app), tasks, &waiting.shape.demand.times(tasks));
        }
    }
    for (id, app) in
        after.apps.stalled.iter().map(AppId).filter_map(|id| Some((id, after.apps.get(id)?)))
    {
        for task in app.stalled() {
            let key = (BottleneckKey(BlockReason::Held, task.cause.code), Verdict::Waits);
            totals_by_key.entry((key, None)).or_default().add((id, app), 1, &Amounts::ZERO);
        }
    }
    let mut about_to_start = &*before.apps.pending - &*after.apps.pending;
    let waiting = before.apps.by_state.get(&AppState::Waiting);
    let unlisted = waiting.map(|waiting| waiting - &*before.apps.pending).unwrap_or_default();
    for id in (&about_to_start | unlisted).iter().map(AppId) {
        let Some(app) = before.apps.get(id) else { continue };
        let Some(message) = before.stated_cause(app, None) else { continue };
        let totals = totals_by_key.entry(stated_key(&before, message)).or_default();
        totals.add((id, app), app.pending, &app.wanted());
        about_to_start.remove(id.0);
    }
    let mut totals_by_key: Vec<_> = totals_by_key.into_iter().collect();
    totals_by_key.sort_by_key(|(_, totals)| Reverse((totals.tasks, totals.apps)));
    let unreported = super::unreported::bottlenecks(cluster);
    let total = (totals_by_key.len() + unreported.len()) as u64;
    let counted = totals_by_key.into_iter().map(|(key, totals)| row(&after, key, totals));
    Bottlenecks {
        total,
        estimate: !cluster.tree.owner.semantics.is_native,
        about_to_start: about_to_start.len(),
        items: paging.cut(counted.chain(unreported)).collect(),
    }
}

/// What the work of one row shares: a cause, a verdict, and the owner's words if they are all that
/// is known of the cause.
type RowKey = ((BottleneckKey, Verdict), Option<String>);

fn stated_key(cluster: &Cluster, message: &str) -> RowKey {
    let key = BottleneckKey(BlockReason::NotModelled, ReasonCode::NotModelled);
    ((key, Verdict::Unknown), Some(cluster.quoted_briefly(message)))
}

/// A cause of waiting, without the details that are particular to one application.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BottleneckKey(BlockReason, ReasonCode);

/// Makes keys. Caches why each kind of task has no feasible node, since that takes a funnel.
#[derive(Default)]
pub(super) struct BottleneckKeys(HashMap<(Constraints, Amounts, Vec<PartitionId>), ReasonCode>);

impl BottleneckKeys {
    pub fn of(
        &mut self,
        cluster: &Cluster,
        app: &App,
        id: GroupId,
        cause: BlockReason,
    ) -> BottleneckKey {
        let group = app.group(id);
        let home = |node| cluster.nodes.partition_of(node);
        let cause = match cause {
            BlockReason::Held => {
                let code = group.shape.hold.as_ref().map_or(cause.code(), |hold| hold.code);
                return BottleneckKey(cause, code);
            }
            _ if cluster.orders_by_task_priority() && app.has_reservation_for(id) => {
                return BottleneckKey(BlockReason::Reserving, ReasonCode::Nominated);
            }
            BlockReason::Reserved { .. } => BlockReason::Reserved { by: AppId(0) },
            BlockReason::Affinity { partition, rule } => {
                BlockReason::Affinity { partition, rule: rule.typical() }
            }
            BlockReason::NoRoom { partition } => {
                BlockReason::NoRoom { partition: suited_partition(cluster, group, partition) }
            }
            // A reservation is a remedy; the cause is the lack of room.
            BlockReason::Reserving => {
                let partition = app.reserved().first().and_then(|placement| home(placement.node));
                partition.map_or(cause, |partition| BlockReason::NoRoom { partition })
            }
            BlockReason::NoNodes => {
                let TaskShape { constraints, demand, .. } = &*group.shape;
                let kind = (constraints.clone(), demand.clone(), group.partitions.to_vec());
                let code = *self.0.entry(kind).or_insert_with(|| {
                    let funnel = funnel(cluster, app, id);
                    let last_step = funnel.dead_end().map(|index| funnel.steps[index].kind);
                    last_step.map_or(cause.code(), super::nodes::code)
                });
                return BottleneckKey(cause, code);
            }
            other => other,
        };
        BottleneckKey(cause, cause.code())
    }
}

impl BottleneckKey {
    pub fn title(self, cluster: &Cluster) -> String {
        let Self(cause, code) = self;
        if let Some(title) = cause.admission_title(cluster) {
            return title;
        }
        let queue = cause.limiter().map_or("", |queue| cluster.tree.path(queue).as_str());
        let place = cluster.scope_phrase(cause.scope());
        let (task, is_pod) =
            (cluster.task_noun(), cluster.tree.owner.semantics.terminology.has_pods);
        // In a cluster of pods, the only partition would read as the namespace `default`.
        let there =
            if is_pod && cluster.is_undivided() { String::new() } else { format!(" {place}") };
        let tasks = capitalized(&format!("{task}s"));
        let noun =
            cause.resource().map_or("", |resource| resource_noun(cluster.catalog.name(resource)));
        let driver_share = cluster.enforced_rules().terminology.driver_share;
        match code {
            ReasonCode::QueueMax => format!("The {noun} max of {queue} {place}"),
            ReasonCode::ApplicationCap => format!("The cap on applications of {queue}"),
            ReasonCode::UserApplicationCap => {
                format!("The cap on each user's applications of {queue}")
            }
            ReasonCode::UserLimit => format!("The user limit on {noun} of {queue} {place}"),
            ReasonCode::UserTurn => format!("Other users' turn in {queue} {place}"),
            ReasonCode::DriverShare => format!("The {driver_share} of {queue} {place}"),
            ReasonCode::QueueClosed => format!("{queue} is closed {place}"),
            ReasonCode::NoCapacity => format!("No capacity set {place}"),
            ReasonCode::TooLarge => format!("{tasks} larger than any node{there}"),
            ReasonCode::ReservedForOthers => "Room reserved for other work".into(),
            ReasonCode::EmptyPartition => "Partitions with no nodes".into(),
            ReasonCode::NoMatchingNode => "Selectors that match no node".into(),
            ReasonCode::NodesNotReady => "Matching nodes that are cordoned or down".into(),
            ReasonCode::UntoleratedTaint => "Taints that are not tolerated".into(),
            ReasonCode::NotModelled => "Constraints that Allot cannot check".into(),
            ReasonCode::PortTaken => format!("Ports that are taken{there}"),
            ReasonCode::TaskAffinity => format!("Affinity to other {task}s{there}"),
            ReasonCode::TaskAntiAffinity => format!("Anti-affinity to other {task}s{there}"),
            ReasonCode::Spread => format!("{tasks} that must spread evenly{there}"),
            ReasonCode::Held => "Work that is held back".into(),
            ReasonCode::Rejected => "Work that its queue would reject".into(),
            ReasonCode::SchedulingGate => "Scheduling gates".into(),
            ReasonCode::SchedulingGroup => "Scheduling groups that lack members".into(),
            ReasonCode::OtherScheduler => "Pods for another scheduler".into(),
            ReasonCode::Suspended => "Suspended workloads".into(),
            ReasonCode::Deleted => "Pods that are being deleted".into(),
            ReasonCode::ImagePull => "Images that cannot be pulled".into(),
            ReasonCode::NotStarted => "Containers that cannot be started".into(),
            ReasonCode::VolumeClaim => "Volume claims that are missing, unbound or in use".into(),
            ReasonCode::VolumeNodes => "Volumes that no matching node can reach".into(),
            ReasonCode::AttachLimit => "Limits on attached volumes".into(),
            ReasonCode::RuntimeClass => "Runtime classes that no matching node has".into(),
            ReasonCode::DeviceClaim => "Device claims that cannot be met".into(),
            ReasonCode::QuotaTerm => "Quotas that refuse new pods".into(),
            ReasonCode::LimitRange => "Pods that a LimitRange refuses".into(),
            ReasonCode::AdmissionRefused => "Pods that the API server refuses".into(),
            ReasonCode::Nominated => "Preempted pods that have yet to end".into(),
            _ => format!("No room{there}"),
        }
    }
}

/// The partition whose room a group lacks. The scheduler blames the first one that it tried, whose
/// nodes may be too small for the tasks even when empty.
fn suited_partition(cluster: &Cluster, group: &TaskGroup, blamed: PartitionId) -> PartitionId {
    if group.partitions.len() < 2 {
        return blamed;
    }
    let nodes = cluster.nodes_that_could_take(&group.shape);
    let mut partitions = [blamed].into_iter().chain(group.partitions.iter().copied());
    partitions.find(|&partition| cluster.has_any_in(partition, &nodes)).unwrap_or(blamed)
}

fn row(cluster: &Cluster, key: RowKey, totals: BottleneckTotals) -> Bottleneck {
    let ((key @ BottleneckKey(cause, code), verdict), stated) = key;
    Bottleneck {
        code,
        title: stated.unwrap_or_else(|| key.title(cluster)),
        verdict,
        queue: cause.limiter().map(|queue| cluster.tree.path(queue).clone()),
        partition: cause.partition().map(|id| cluster.partition_name(id)),
        resource: cause.resource().map(|id| cluster.catalog.name(id).clone()),
        apps: totals.apps,
        tasks: totals.tasks,
        demand: cluster.catalog.sparse(&totals.demand),
        examples: totals.examples,
    }
}
