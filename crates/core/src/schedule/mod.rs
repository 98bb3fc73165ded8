//! The scheduler: decide on a snapshot, then commit. The same cluster always gives the same plan.
//!
//! Leaf queues take turns, one application each; within a queue, priority goes first, then
//! arrival. Work that cannot start never holds up work that can.

mod backlog;
mod blocked;
mod gang;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use allot_model::report::AppState;

pub(crate) use self::backlog::{Backlog, Wait};
pub(crate) use self::blocked::Blocked;
use self::trial::Trial;
use crate::Cluster;
use crate::apps::App;
use crate::cluster::Stamp;
use crate::ids::{AppId, GroupId, NodeId, QueueId, Tick};
use crate::vector::Sign;

/// The tasks to start, and what holds back the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    stamp: Stamp,
    now: Tick,
    placements: Vec<Placement>,
    held: Vec<(AppId, Hold)>,
}

impl Plan {
    /// How many tasks it starts.
    pub fn starts(&self) -> usize {
        self.placements.len()
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Placement {
    app: AppId,
    group: GroupId,
    node: NodeId,
}

/// What stopped an application's tasks.
#[derive(Clone, Debug, Default, PartialEq)]
struct Hold {
    /// What its owner is told; `None` if nothing is left waiting.
    reason: Option<(GroupId, Blocked)>,
    /// The changes after which another try could go differently.
    waits: BTreeSet<Wait>,
}

impl Hold {
    /// Keeps `reason` if it is about an earlier group than the one kept, or tells more.
    fn blame(&mut self, reason: (GroupId, Blocked)) {
        self.reason = Some(self.reason.map_or(reason, |known| known.min(reason)));
    }

    fn merge(&mut self, other: Self) {
        other.reason.into_iter().for_each(|reason| self.blame(reason));
        self.waits.extend(other.waits);
    }

    fn awaits_room(&self) -> bool {
        self.waits.iter().any(|wait| matches!(wait, Wait::Room(_)))
    }
}

/// The cluster changed between [`plan`] and [`commit`]; plan again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cluster has changed since the plan was made")]
pub struct StalePlan;

/// Decides which waiting tasks start at `now`: on nodes that suit them, within every max.
pub fn plan(cluster: &Cluster, now: Tick) -> Plan {
    let mut trial = Trial::over(cluster);
    let mut begun: HashMap<QueueId, u64> = HashMap::new();
    let mut held = Vec::new();
    for (id, app) in turn_order(cluster) {
        let (is_new, before) = (app.state() == AppState::Waiting, trial.placements.len());
        let mut hold = Hold::default();
        if is_new && let Some(queue) = at_application_cap(cluster, app.head.queue, &begun) {
            hold.blame((GroupId::default(), Blocked::AtApplicationCap { queue }));
            hold.waits.insert(Wait::Queue(queue));
        } else if app.head.gang {
            hold = gang::place(cluster, &mut trial, id, app);
        } else {
            for (group, _) in app.waiting() {
                trial.place(id, app, group, None, &mut hold);
            }
        }
        if is_new && trial.placements.len() > before {
            for queue in cluster.tree.lineage(app.head.queue) {
                *begun.entry(queue).or_default() += 1;
            }
        }
        if hold.reason.is_some() {
            held.push((id, hold));
        }
    }
    Plan { stamp: cluster.stamp.clone(), now, placements: trial.placements, held }
}

/// Carries out a plan, if the cluster is still the one that it was made for.
pub fn commit(cluster: &mut Cluster, plan: Plan) -> Result<(), StalePlan> {
    if !plan.stamp.is(&cluster.stamp) {
        return Err(StalePlan);
    }
    cluster.now = cluster.now.max(Some(plan.now));
    for run in plan.placements.chunk_by(|a, b| (a.app, a.group) == (b.app, b.group)) {
        let Placement { app, group, .. } = run[0];
        let tasks = run.iter().map(|placement| (Some(placement.node), None));
        cluster.start_tasks(app, group, tasks.collect());
        cluster.book_pending(Sign::Remove, app, group, run.len() as u32);
        cluster.change_app(app, |app| app.message = None);
    }
    cluster.backlog.mark_all_tried();
    for (app, Hold { reason, waits }) in plan.held {
        waits.into_iter().for_each(|wait| cluster.backlog.park(app, wait));
        if cluster.apps.get(app).is_some_and(|app| app.blocked != reason) {
            cluster.change_app(app, |app| app.blocked = reason);
        }
    }
    cluster.changed();
    Ok(())
}

/// The nearest queue, from `leaf` up, that may run no more applications once those `begun` do.
fn at_application_cap(
    cluster: &Cluster,
    leaf: QueueId,
    begun: &HashMap<QueueId, u64>,
) -> Option<QueueId> {
    cluster.tree.lineage(leaf).find(|&queue| {
        cluster.tree.get(queue).spec.max_applications.is_some_and(|most| {
            cluster.ledger.account(queue).running_apps + begun.get(&queue).unwrap_or(&0)
                >= most.into()
        })
    })
}

/// The applications that are due, each queue's first before any queue's second.
fn turn_order(cluster: &Cluster) -> Vec<(AppId, &App)> {
    let mut lines: BTreeMap<QueueId, Vec<(AppId, &App)>> = BTreeMap::new();
    for id in (cluster.backlog.due() & &*cluster.apps.pending).into_iter().map(AppId) {
        if let Some(app) = cluster.apps.get(id) {
            lines.entry(app.head.queue).or_default().push((id, app));
        }
    }
    let mut turns = Vec::new();
    for mut line in lines.into_values() {
        line.sort_by_key(|&(id, app)| (Reverse(app.head.priority), id));
        turns.extend(line.into_iter().enumerate());
    }
    turns.sort_by_key(|&(turn, (id, _))| (turn, id));
    turns.into_iter().map(|(_, app)| app).collect()
}
