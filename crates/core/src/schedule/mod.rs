//! The scheduler: decide on a snapshot, then commit. The same cluster always gives the same plan.
//!
//! Leaf queues take turns, one application each; within a queue, priority goes first, then
//! arrival. Work that cannot start never holds up work that can.

mod backlog;
mod blocked;
mod trial;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};

use allot_model::report::AppState;

pub(crate) use self::backlog::{Backlog, Wait};
pub(crate) use self::blocked::Blocked;
use self::trial::Trial;
use crate::Cluster;
use crate::apps::App;
use crate::ids::{AppId, GroupId, NodeId, QueueId, Tick};
use crate::vector::Sign;

/// The tasks to start, and what holds back the rest.
#[derive(Clone, Debug, PartialEq)]
pub struct Plan {
    version: u64,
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

/// Everything that stopped an application's tasks.
#[derive(Clone, Debug, Default, PartialEq)]
struct Hold(BTreeSet<(GroupId, Blocked)>);

impl Hold {
    fn note(&mut self, group: GroupId, reasons: Vec<Blocked>) {
        self.0.extend(reasons.into_iter().map(|reason| (group, reason)));
    }
}

/// The cluster changed between [`plan`] and [`commit`]; plan again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the cluster has changed since the plan was made")]
pub struct StalePlan;

/// Decides which waiting tasks start at `now`: on nodes that suit them, within every max.
pub fn plan(cluster: &Cluster, now: Tick) -> Plan {
    let mut trial = Trial::over(cluster);
    let mut started: HashMap<QueueId, u64> = HashMap::new();
    let mut held = Vec::new();
    for (id, app) in turn_order(cluster) {
        let lineage = cluster.tree.lineage(app.head.queue);
        let is_new = app.state() == AppState::Waiting;
        let full = lineage.clone().find(|queue| {
            let running =
                cluster.ledger.account(*queue).running_apps + started.get(queue).unwrap_or(&0);
            is_new
                && cluster
                    .tree
                    .get(*queue)
                    .spec
                    .max_applications
                    .is_some_and(|most| running >= most.into())
        });
        let (before, mut hold) = (trial.placements.len(), Hold::default());
        match full {
            Some(queue) => hold.note(GroupId::default(), vec![Blocked::AtApplicationCap { queue }]),
            None if app.head.gang => place_gang(cluster, &mut trial, (id, app), &mut hold),
            None => app.waiting().for_each(|(group, _)| {
                hold.note(group, trial.place((id, app), group, None).err().unwrap_or_default())
            }),
        }
        if is_new && trial.placements.len() > before {
            lineage.for_each(|queue| *started.entry(queue).or_default() += 1);
        }
        if !hold.0.is_empty() {
            held.push((id, hold));
        }
    }
    Plan { version: cluster.version(), now, placements: trial.placements, held }
}

/// Carries out a plan, if the cluster is still the one that it was made for.
pub fn commit(cluster: &mut Cluster, plan: Plan) -> Result<(), StalePlan> {
    if plan.version != cluster.version() {
        return Err(StalePlan);
    }
    cluster.now = cluster.now.max(Some(plan.now));
    for run in plan.placements.chunk_by(|a, b| (a.app, a.group) == (b.app, b.group)) {
        let Placement { app, group, .. } = run[0];
        run.iter().for_each(|placement| cluster.start_task(app, group, Some(placement.node), None));
        cluster.book_pending(Sign::Remove, app, group, run.len() as u32);
    }
    cluster.backlog.mark_all_tried();
    for (app, Hold(reasons)) in plan.held {
        reasons
            .iter()
            .filter_map(|(_, reason)| reason.wait())
            .for_each(|wait| cluster.backlog.park(app, wait));
        let first = reasons.first().copied();
        if cluster.apps.get(app).is_some_and(|app| app.blocked != first) {
            cluster.change_app(app, |app| app.blocked = first);
        }
    }
    cluster.changed();
    Ok(())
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

/// Places all of a gang or none of it; with `within`, on the first value of that label that can
/// hold it, or on the value where some of it already runs.
fn place_gang<'a>(
    cluster: &'a Cluster,
    trial: &mut Trial<'a>,
    (id, app): (AppId, &'a App),
    hold: &mut Hold,
) {
    let domains = match &app.head.within {
        None => vec![None],
        Some(key) => {
            let anchor = app.tasks.values().find_map(|task| task.node);
            let values =
                cluster.nodes.labels.key(key).into_iter().flat_map(|index| index.values.iter());
            values
                .filter(|(_, nodes)| anchor.is_none_or(|node| nodes.contains(node.0)))
                .map(|(_, nodes)| Some(nodes))
                .collect()
        }
    };
    if domains.is_empty() {
        hold.note(GroupId::default(), vec![Blocked::NoNodes]);
    }
    for domain in domains {
        let place = |trial: &mut Trial<'a>, group| {
            trial.place((id, app), group, domain).map_err(|reasons| (group, reasons))
        };
        match trial
            .all_or_none(|trial| app.waiting().try_for_each(|(group, _)| place(trial, group)))
        {
            Ok(()) => return *hold = Hold::default(),
            Err((group, reasons)) => hold.note(group, reasons),
        }
    }
}
