//! Groups all waiting work by the main cause of its wait.
//!
//! Invariant: an application counts in one row, that of the cause with which its explanation leads.

use std::cmp::Reverse;

use allot_model::predicates::NodeSubset;
use allot_model::report::{Bottleneck, Bottlenecks};

use super::funnel::funnel;
use super::owner_wording::unlisted_nodes;
use super::summary::capitalized;
use super::trial::StartGoal;
use super::unreported;
use super::verdict::{Evaluation, Evaluator};
use crate::prelude::*;
use crate::query::AppsByCause;

const MAX_EXAMPLES: usize = 5;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Cause {
    Found(BottleneckKey, Verdict),
    /// Allot has no cause of its own, only this title: the owner's words, or what the source hides.
    Unknown(String),
}

#[derive(Default)]
struct BottleneckTotals {
    apps: RoaringBitmap,
    tasks: u64,
    demand: Amounts,
}

/// `before` is a trial copy of `cluster`, and `after` what a round makes of it. Costs an evaluation
/// of each waiting application.
pub(super) fn by_cause(cluster: &Cluster, before: &Cluster, after: &Cluster) -> AppsByCause {
    let (mut evaluator, mut keys) = (Evaluator::new(before), BottleneckKeys::default());
    let mut about_to_start = &*before.apps.pending - &*after.apps.pending;
    let mut candidates = &*before.apps.pending | &*after.apps.pending | &*before.apps.stalled;
    candidates.extend(before.apps.by_state.get(&AppState::Waiting).into_iter().flatten());
    candidates.extend(cluster.unreported_apps().map(|(id, ..)| id.0));
    let mut by_cause = BTreeMap::<_, BottleneckTotals>::new();
    for id in candidates.iter().map(AppId) {
        let Some(was) = before.apps.get(id) else { continue };
        let left = after.apps.get(id).filter(|_| after.apps.pending.contains(id.0));
        let found = left.and_then(|app| found_cause(&mut evaluator, &mut keys, after, (id, app)));
        let stated = before
            .stated_cause(was, None)
            .filter(|_| found.is_none_or(|(_, verdict)| verdict == Verdict::Unknown));
        let stalled = was.stalled().iter().map(|task| task.cause.code).min();
        let hidden = was.unreported().filter(|work| work.may_wait());
        let cause = match (stated, found, hidden, stalled) {
            (Some(message), ..) => Cause::Unknown(before.quoted_briefly(message)),
            (_, Some((key, verdict)), ..) => Cause::Found(key, verdict),
            (_, _, Some(work), _) => Cause::Unknown(work.cause.clone()),
            (.., Some(code)) => {
                Cause::Found(BottleneckKey(BlockReason::Held, code), Verdict::Waits)
            }
            _ => continue,
        };
        about_to_start.remove(id.0);
        let totals = by_cause.entry(cause).or_default();
        totals.apps.insert(id.0);
        totals.tasks += was.stalled().len() as u64;
        // If the owner gives a cause that Allot cannot find, none of the tasks is known to start.
        if let Some(app) = left.or(stated.and(Some(was))) {
            totals.tasks += app.pending;
            totals.demand.add(&app.wanted());
        }
        if let Some(work) = hidden {
            totals.demand.add(&after.catalog.vector(&work.pending));
        }
    }
    let unlisted = unreported::without_applications(cluster).map(|demand| {
        let title = "Queues that have work, but whose applications the source does not list";
        let demand = after.catalog.vector(&demand);
        (Cause::Unknown(title.into()), BottleneckTotals { demand, ..Default::default() })
    });
    let (items, members): (Vec<_>, _) = rows(after, by_cause.into_iter().chain(unlisted)).unzip();
    let report = Bottlenecks {
        total: items.len() as u64,
        estimate: !cluster.tree.owner.semantics.is_native,
        about_to_start: about_to_start.len(),
        items,
    };
    AppsByCause { report, members, about_to_start }
}

/// What keeps the worst off of an application's tasks waiting after the round.
fn found_cause(
    evaluator: &mut Evaluator,
    keys: &mut BottleneckKeys,
    after: &Cluster,
    (id, app): (AppId, &App),
) -> Option<(BottleneckKey, Verdict)> {
    let goal = if after.has_pods(app) { StartGoal::All } else { StartGoal::Rest };
    let Evaluation { verdict, cause } = evaluator.evaluate(after, id, goal);
    Some(match cause? {
        (group, BlockReason::NoNodes) if unlisted_nodes(after, app).is_some() => {
            (keys.of(after, app, group, BlockReason::NotModelled), Verdict::Unknown)
        }
        (group, cause) => (keys.of(after, app, group, cause), verdict),
    })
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
            // The partition may have plenty of room, on nodes that the task cannot go to.
            BlockReason::NoRoom { .. } if is_pinned(&group.shape.constraints) => {
                return BottleneckKey(BlockReason::NoNodes, ReasonCode::NoRoom);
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
            ReasonCode::QueueMax => {
                format!("The {noun} {} of {queue} {place}", cluster.nouns().max)
            }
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
            ReasonCode::EmptyPartition => {
                format!("{} with no nodes", cluster.nouns().partition.titles())
            }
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
            _ if cause == BlockReason::NoNodes => {
                format!("No room on the nodes that {task}s are tied to")
            }
            _ if there.is_empty() => "No room on the nodes that match".into(),
            _ => format!("No room{there}"),
        }
    }
}

/// Whether a task names its node, as a DaemonSet's pods do.
fn is_pinned(Constraints { any_of, .. }: &Constraints) -> bool {
    !any_of.is_empty() && any_of.iter().all(|term| !term.named.is_empty())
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

/// The rows with their applications, the most tasks first. Causes that read alike make one row.
fn rows(
    cluster: &Cluster,
    causes: impl Iterator<Item = (Cause, BottleneckTotals)>,
) -> impl Iterator<Item = (Bottleneck, RoaringBitmap)> {
    let (mut rows, mut place_of) = (Vec::<(Bottleneck, RoaringBitmap)>::new(), HashMap::new());
    for (cause, totals) in causes {
        let new = empty_row(cluster, cause);
        let place = *place_of.entry(new.id.clone()).or_insert(rows.len());
        if place == rows.len() {
            rows.push((new.clone(), RoaringBitmap::new()));
        }
        let (row, apps) = &mut rows[place];
        row.partition.take_if(|partition| Some(&*partition) != new.partition.as_ref());
        row.resource.take_if(|resource| Some(&*resource) != new.resource.as_ref());
        row.tasks += totals.tasks;
        row.demand.add(&cluster.catalog.sparse(&totals.demand));
        *apps |= totals.apps;
    }
    for (row, apps) in &mut rows {
        let first = apps.iter().take(MAX_EXAMPLES).filter_map(|id| cluster.apps.get(AppId(id)));
        (row.apps, row.examples) = (apps.len(), first.map(|app| app.meta.id.to_string()).collect());
    }
    rows.sort_by_key(|(row, _)| Reverse((row.tasks, row.apps)));
    rows.into_iter()
}

fn empty_row(cluster: &Cluster, cause: Cause) -> Bottleneck {
    let (BottleneckKey(cause, code), verdict, title) = match cause {
        Cause::Found(key, verdict) => (key, verdict, key.title(cluster)),
        Cause::Unknown(title) => (
            BottleneckKey(BlockReason::NotModelled, ReasonCode::NotModelled),
            Verdict::Unknown,
            title,
        ),
    };
    let checksum = NodeSubset::checksum_of([verdict.as_str(), &title].into_iter());
    Bottleneck {
        id: format!("{}-{checksum:08x}", code.name()),
        code,
        title,
        verdict,
        queue: cause.limiter().map(|queue| cluster.tree.path(queue).clone()),
        partition: cause.partition().map(|id| cluster.partition_name(id)),
        resource: cause.resource().map(|id| cluster.catalog.name(id).clone()),
        apps: 0,
        tasks: 0,
        demand: Resources::default(),
        examples: Vec::new(),
    }
}
