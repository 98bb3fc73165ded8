//! What other tasks would still deny a task after all the work that can end had ended.
//!
//! Two kinds of task never make way: those that belong to their node, as a DaemonSet's pods do, and
//! the other replicas of a workload that runs until it is stopped.

use allot_model::affinity::InterTaskRules;
use allot_model::disruption::OnDrain;

use crate::prelude::*;
use crate::scheduler::priority_of;

/// Past this many nodes, it is cheaper to find the few applications whose tasks belong to nodes than
/// to look up every task.
const NODES_BEFORE_SCAN: usize = 100;

pub(super) struct LastingRule {
    pub rule: AffinityRule,
    /// How many of the group's waiting tasks the rule leaves a place for.
    pub places: u64,
}

/// The rule that keeps a task of `group` off all of `capable` for good. With `must_all_start`, also
/// one that has a place for only some of the group's waiting tasks.
pub(super) fn rule(
    cluster: &Cluster,
    app: &App,
    group: GroupId,
    capable: &RoaringBitmap,
    must_all_start: bool,
) -> Option<LastingRule> {
    let TaskGroup { shape, pending, .. } = app.group(group);
    let own = shape.affinity.as_deref()?;
    let now = cluster.affinity.exclusions(&cluster.nodes, shape);
    let run_together = app.meta.gang || (must_all_start && app.runs_until_stopped());
    let needed = if run_together { u64::from(*pending) } else { 1 };
    let find = |exclusions: &Exclusions| {
        let open = capable - exclusions.nodes();
        if !open.is_empty() {
            return places(cluster, own, &open).filter(|found| found.places < needed);
        }
        let alone = exclusions.0.iter().find(|(_, nodes)| capable.is_subset(nodes));
        let rule = alone.map(|(rule, _)| *rule).or_else(|| exclusions.blame(capable));
        Some(LastingRule { rule: rule.unwrap_or(AffinityRule::OnePerNode), places: 0 })
    };
    // Whatever lasts is also in the way now, and that is far cheaper to rule out.
    find(&now).filter(|_| !capable.is_empty())?;
    let lasting = lasting_tasks(cluster, app, shape, &now);
    find(&cluster.affinity.lasting_exclusions(&lasting, &cluster.nodes, shape))
}

/// The rule of `own` by which its tasks exclude each other that has the fewest places on `open`.
fn places(cluster: &Cluster, own: &InterTaskRules, open: &RoaringBitmap) -> Option<LastingRule> {
    let terms = (0..).zip(&own.anti_affinity).filter(|(_, term)| own.matches(&term.tasks));
    let terms = terms.filter_map(|(index, term)| {
        // A node without the label is in no domain, and can take any number.
        let key =
            cluster.nodes.labels.key(&term.domain).filter(|key| open.is_subset(&key.nodes))?;
        Some(LastingRule {
            rule: AffinityRule::AntiAffinity(index),
            places: key.count_domains(open),
        })
    });
    let ports = LastingRule { rule: AffinityRule::Ports, places: open.len() };
    terms.chain((!own.ports.is_empty()).then_some(ports)).min_by_key(|found| found.places)
}

/// An index of the tasks that `exclusions` are about and that never make way for one of `shape`.
fn lasting_tasks(
    cluster: &Cluster,
    app: &App,
    shape: &TaskShape,
    exclusions: &Exclusions,
) -> AffinityIndex {
    let mut lasting = AffinityIndex::default();
    let Some(own) = shape.affinity.as_deref() else { return lasting };
    if app.runs_until_stopped() || own.one_per_node {
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        app.tasks.values().for_each(|task| nodes.entry(task.group).or_default().extend(task.node));
        for (group, nodes) in nodes {
            if let Some(rules) =
                app.group(group).shape.affinity.as_ref().filter(|rules| !rules.leaving)
            {
                lasting.apply(Sign::Add, rules, nodes);
            }
        }
    }
    for (rule, _) in exclusions.0.iter().filter(|(rule, _)| *rule != AffinityRule::Affinity) {
        for (rules, nodes) in cluster.affinity.tasks_under(*rule, own) {
            let holder = nodes.min().and_then(|node| cluster.task_with_rules(rules, NodeId(node)));
            if holder.is_some_and(|holder| stays(cluster, holder, (app, shape))) {
                lasting.copy_class(&cluster.affinity, rules);
            }
        }
    }
    lasting
}

/// Whether the task `holder` belongs to its node, and `waiting` cannot preempt it.
fn stays(cluster: &Cluster, holder: (&App, &TaskShape), waiting: (&App, &TaskShape)) -> bool {
    let can_preempt = || {
        cluster.orders_by_task_priority()
            && !waiting.1.never_preempts
            && priority_of(holder.0, holder.1) < priority_of(waiting.0, waiting.1)
    };
    holder.1.on_drain == OnDrain::Stays && !holder.1.is_leaving() && !can_preempt()
}

/// What is left of each of `nodes` beside the tasks that belong to it and that `waiting` cannot
/// preempt.
pub(super) fn rooms_on<'a>(
    cluster: &'a Cluster,
    nodes: &'a RoaringBitmap,
    waiting: (&'a App, &'a TaskShape),
) -> impl Iterator<Item = Amounts> + 'a {
    let mut held_by_node = None;
    cluster.nodes.each(nodes).enumerate().map(move |(index, (id, node))| {
        let held = if index < NODES_BEFORE_SCAN {
            let mut held = Amounts::default();
            let tasks = node.tasks.iter().filter_map(|&id| cluster.apps.task(id));
            let staying = tasks.filter(|(app, _, shape)| stays(cluster, (app, shape), waiting));
            staying.for_each(|(_, _, shape)| held.add(&shape.demand));
            held
        } else {
            let all = held_by_node.get_or_insert_with(|| staying_load(cluster, waiting));
            all.remove(&id).unwrap_or_default()
        };
        let mut room = node.sums.totals.capacity.clone();
        for (resource, held) in held.iter() {
            room.set(resource, room.get(resource).saturating_sub(held));
        }
        room
    })
}

/// What the tasks that stay hold on each node.
fn staying_load(cluster: &Cluster, waiting: (&App, &TaskShape)) -> HashMap<NodeId, Amounts> {
    let mut load = HashMap::<_, Amounts>::new();
    for app in cluster.apps.records.values() {
        let is_staying = |group: &TaskGroup| stays(cluster, (app, &group.shape), waiting);
        if !app.groups.iter().any(is_staying) {
            continue;
        }
        for (task, node) in app.tasks.values().filter_map(|task| Some((task, task.node?))) {
            let group = app.group(task.group);
            if is_staying(group) {
                load.entry(node).or_default().add(&group.shape.demand);
            }
        }
    }
    load
}

/// Whether each of `capable` is too small for `waiting` beside the tasks that belong to the node.
pub(super) fn lacks_room(
    cluster: &Cluster,
    capable: &RoaringBitmap,
    waiting: (&App, &TaskShape),
) -> bool {
    let fits = |room: Amounts| room.covers(&waiting.1.demand);
    !capable.is_empty() && !rooms_on(cluster, capable, waiting).any(fits)
}

impl App {
    fn runs_until_stopped(&self) -> bool {
        self.meta.workload.as_ref().is_some_and(|workload| !workload.runs_to_completion)
    }
}

impl Cluster {
    /// A task with these `rules` on `node`. `None` if it is another scheduler's.
    pub(super) fn task_with_rules(
        &self,
        rules: &Arc<InterTaskRules>,
        node: NodeId,
    ) -> Option<(&App, &TaskShape)> {
        let ids = self.nodes.get(node)?.tasks.iter();
        let mut tasks =
            ids.filter_map(|&id| self.apps.task(id)).map(|(app, _, shape)| (app, &**shape));
        tasks.find(|(_, shape)| shape.affinity.as_ref() == Some(rules))
    }
}
