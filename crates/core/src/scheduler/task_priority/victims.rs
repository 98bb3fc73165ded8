//! Chooses the node on which one task preempts, and its victims there, as kube-scheduler does.
//!
//! On each node all tasks of lower priority are removed, and then as many as possible are put back:
//! first those that a disruption budget protects, then the rest, the most important first. The best
//! node breaks the fewest budgets, and then has the least important victims.

use std::cell::OnceCell;
use std::cmp::Reverse;

use allot_model::affinity::InterTaskRules;
use allot_model::disruption::{BudgetStatus, DisruptionBudget};
use roaring::MultiOps;

use super::priority_of;
use crate::prelude::*;

/// How many nodes are compared. kube-scheduler also stops at a sample of at least this size.
const MAX_CANDIDATES: usize = 100;

/// What the tasks below one priority hold on each node. Evictions only make it an overestimate.
pub(super) struct LowerPriorityLoad {
    priority: i32,
    is_empty: bool,
    /// Summed on first use, since that reads every such task.
    by_node: OnceCell<HashMap<NodeId, Amounts>>,
}

impl LowerPriorityLoad {
    pub fn of(cluster: &Cluster, priority: i32) -> Self {
        let is_empty = !cluster.apps.records.values().any(|app| runs_below(app, priority));
        Self { priority, is_empty, by_node: OnceCell::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.is_empty
    }

    fn on(&self, cluster: &Cluster, node: NodeId) -> Option<&Amounts> {
        let sum = || {
            let mut by_node = HashMap::<_, Amounts>::new();
            for app in cluster.apps.records.values().filter(|app| runs_below(app, self.priority)) {
                for (task, node) in app.tasks.values().filter_map(|task| Some((task, task.node?))) {
                    let shape = &app.group(task.group).shape;
                    if priority_of(app, shape) < self.priority {
                        by_node.entry(node).or_default().add(&shape.demand);
                    }
                }
            }
            by_node
        };
        self.by_node.get_or_init(sum).get(&node)
    }
}

fn runs_below(app: &App, priority: i32) -> bool {
    app.groups.iter().any(|group| group.running > 0 && priority_of(app, &group.shape) < priority)
}

/// How bad a set of victims is; the least is chosen.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Disruption {
    broken_budgets: usize,
    highest_priority: i32,
    /// Each priority is counted from the least possible one, so that a further victim always adds.
    priority_sum: u64,
    victims: usize,
    /// The most important victim's application. The newest is preferred, as it loses the least.
    newest: Reverse<AppId>,
}

/// A running task that may be preempted.
struct Evictable<'a> {
    id: TaskId,
    priority: i32,
    app: &'a App,
    shape: &'a TaskShape,
}

/// The search for the tasks of one group.
pub(super) struct VictimSearch<'a> {
    load: &'a LowerPriorityLoad,
    shape: &'a TaskShape,
    feasible: RoaringBitmap,
    unexamined: RoaringBitmap,
    candidates: BTreeMap<(Disruption, NodeId), Vec<TaskId>>,
}

impl<'a> VictimSearch<'a> {
    pub fn new(load: &'a LowerPriorityLoad, shape: &'a TaskShape, feasible: RoaringBitmap) -> Self {
        Self { load, shape, unexamined: feasible.clone(), feasible, candidates: BTreeMap::new() }
    }

    /// The best node for one more task. The caller evicts the victims and starts the task there
    /// before it asks again. A node that needs no victim is the best of all.
    pub fn next(&mut self, cluster: &Cluster) -> Option<(NodeId, Vec<TaskId>)> {
        let is_restricted = cluster.affinity.restricts(self.shape);
        // Under affinity rules, a start on one node changes what the others allow.
        if is_restricted {
            (self.unexamined, self.candidates) = (self.feasible.clone(), BTreeMap::new());
        }
        let exclusions = cluster.affinity.exclusions(&cluster.nodes, self.shape);
        let excluded = exclusions.nodes();
        if let Some(own) = &self.shape.affinity {
            // Victims can lift a rule only from a node that runs a task which the rule is about.
            for (rule, nodes) in exclusions.0 {
                let hosts = cluster.affinity.tasks_under(rule, own).map(|(_, hosts)| hosts).union();
                self.unexamined -= nodes - hosts;
            }
        }
        while self.candidates.len() < MAX_CANDIDATES
            && let Some(node) = self.unexamined.min()
        {
            self.unexamined.remove(node);
            let found = self.victims_on(cluster, NodeId(node), excluded.contains(node));
            self.candidates.extend(found.map(|(cost, victims)| ((cost, NodeId(node)), victims)));
        }
        let ((_, node), victims) = self.candidates.pop_first()?;
        self.unexamined.insert(node.0);
        Some((node, victims))
    }

    fn victims_on(
        &self,
        cluster: &Cluster,
        id: NodeId,
        is_excluded: bool,
    ) -> Option<(Disruption, Vec<TaskId>)> {
        let node = cluster.nodes.get(id)?;
        let totals = &node.sums.totals;
        let has_room = |freed: &Amounts| {
            self.shape.demand.iter().all(|(resource, needed)| {
                let held = totals.used.get(resource) + totals.reserved.get(resource);
                held + needed <= totals.capacity.get(resource) + freed.get(resource)
            })
        };
        // Few excluded nodes come here, too few to be worth summing the load of all.
        if !is_excluded && !has_room(self.load.on(cluster, id)?) {
            return None;
        }
        let tasks = node.tasks.iter().filter_map(|&id| {
            let (app, _, shape) = cluster.apps.task(id)?;
            let priority = priority_of(app, shape);
            let may_go = priority < self.load.priority && !shape.non_preemptible;
            may_go.then_some(Evictable { id, priority, app, shape })
        });
        let mut tasks: Vec<_> = tasks.collect();
        tasks.sort_by_key(|task| (Reverse(task.priority), task.id));

        let (mut freed, mut index) = (Amounts::default(), cluster.affinity.clone());
        let mut breaks_rules = is_excluded;
        let related = |task: &Evictable<'_>| {
            task.shape.affinity.as_ref().filter(|other| self.is_related_to(other)).cloned()
        };
        let is_ruled_out = |index: &AffinityIndex| {
            index.exclusions(&cluster.nodes, self.shape).nodes().contains(id.0)
        };
        tasks.iter().for_each(|task| freed.add(&task.shape.demand));
        let removed = tasks.iter().filter_map(related);
        if removed.map(|rules| index.apply(Sign::Remove, &rules, [id])).count() > 0 {
            breaks_rules = is_ruled_out(&index);
        }
        if breaks_rules || !has_room(&freed) {
            return None;
        }

        let is_protected = protected_by_budgets(cluster, &tasks);
        let mut order: Vec<_> = tasks.iter().zip(is_protected).collect();
        order.sort_by_key(|&(_, is_protected)| !is_protected);
        order.retain(|&(task, _)| {
            freed.apply(Sign::Remove, &task.shape.demand);
            let mut is_needed = !has_room(&freed);
            if !is_needed && let Some(rules) = related(task) {
                index.apply(Sign::Add, &rules, [id]);
                is_needed = is_ruled_out(&index);
                if is_needed {
                    index.apply(Sign::Remove, &rules, [id]);
                }
            }
            if is_needed {
                freed.add(&task.shape.demand);
            }
            is_needed
        });
        let most_important =
            order.iter().map(|(task, _)| (task.priority, Reverse(task.id.app))).max();
        let (highest_priority, newest) = most_important.unwrap_or((i32::MIN, Reverse(AppId(0))));
        let disruption = Disruption {
            broken_budgets: order.iter().filter(|&&(_, is_protected)| is_protected).count(),
            highest_priority,
            priority_sum: order
                .iter()
                .map(|(task, _)| u64::from(task.priority.abs_diff(i32::MIN)))
                .sum(),
            victims: order.len(),
            newest,
        };
        Some((disruption, order.into_iter().map(|(task, _)| task.id).collect()))
    }

    /// Whether a running task with these rules can change which nodes the preemptor may use.
    fn is_related_to(&self, other: &InterTaskRules) -> bool {
        self.shape.affinity.as_deref().is_some_and(|own| {
            own.selectors().any(|selector| other.matches(selector))
                || other.anti_affinity.iter().any(|term| own.matches(&term.tasks))
                || own.ports.iter().any(|port| other.ports.iter().any(|held| port.clashes(held)))
        })
    }
}

/// For each of `tasks`, whether evicting it and those before it would break a disruption budget.
fn protected_by_budgets(cluster: &Cluster, tasks: &[Evictable<'_>]) -> Vec<bool> {
    let mut evicted = HashMap::<(QueueId, usize), u32>::new();
    let mut is_protected = |task: &Evictable<'_>| {
        let queue = task.app.meta.queue;
        let mut breaks = false;
        for (index, budget) in cluster.tree.get(queue).spec.rules.budgets.iter().enumerate() {
            // kube-scheduler takes an empty selector to match no pod here.
            let selector = budget.tasks.as_ref().filter(|selector| !selector.is_empty());
            if selector
                .zip(task.shape.affinity.as_ref())
                .is_some_and(|(tasks, own)| own.matches(tasks))
            {
                let count = evicted.entry((queue, index)).or_default();
                *count += 1;
                breaks |= *count > allowed_disruptions(budget);
            }
        }
        breaks
    };
    tasks.iter().map(&mut is_protected).collect()
}

fn allowed_disruptions(budget: &DisruptionBudget) -> u32 {
    match budget.status {
        BudgetStatus::Counted(counts) => {
            counts.healthy.saturating_sub(budget.rule.required(counts.expected))
        }
        BudgetStatus::Uncounted | BudgetStatus::Failed => 0,
    }
}
