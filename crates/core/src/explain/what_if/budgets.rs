//! Which evictions the disruption budgets allow, by the rules of Kubernetes' eviction API.

use std::collections::VecDeque;

use allot_model::disruption::{BudgetRule, BudgetStatus, DisruptionBudget, OnDrain, TaskCount};
use allot_model::report::BlockingBudget;

use crate::prelude::*;

/// The budgets that select a task on the drained nodes, and the tasks that they still hold.
pub(super) struct Budgets {
    all: Vec<Budget>,
}

struct Budget {
    spec: DisruptionBudget,
    queue: QueueId,
    /// The applications that have tasks which it selects.
    apps: Vec<AppId>,
    expected: u32,
    /// How many more of its tasks run than are healthy. A replacement that starts is taken as healthy.
    unhealthy: i64,
    held_ready: VecDeque<TaskId>,
    held_unready: Vec<TaskId>,
    /// The tasks that another budget selects too. No such task can be evicted.
    held_shared: Vec<TaskId>,
    /// How many healthy tasks it has let go.
    evicted: u64,
    /// Whether it has let go a task whose replacement Allot cannot judge.
    has_unchecked_replacement: bool,
    is_uncertain: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Health {
    Ready,
    Unready,
    /// It has a node but has not begun to run, so it is evicted without asking any budget.
    Stalled,
}

/// The tasks of `app` that are not ready, by name.
fn unhealthy_tasks(app: &App) -> HashMap<&str, Health> {
    let Some(workload) = &app.meta.workload else { return HashMap::new() };
    let unready = workload.unready.iter().map(|name| (&**name, Health::Unready));
    unready.chain(workload.stalled.iter().map(|task| (&*task.name, Health::Stalled))).collect()
}

/// A terminating task counts for no budget, and none holds it.
fn selects(budget: &DisruptionBudget, shape: &TaskShape) -> bool {
    let rules = shape.affinity.as_deref().zip(budget.tasks.as_ref());
    rules.is_some_and(|(rules, tasks)| !rules.leaving && rules.matches(tasks))
}

impl Budgets {
    /// Sorts the tasks to be evicted under their budgets. Returns also those that no budget holds.
    pub fn over(cluster: &Cluster, tasks: BTreeSet<TaskId>) -> (Self, Vec<TaskId>) {
        let (mut all, mut unguarded) = (Vec::new(), Vec::new());
        let mut places = HashMap::new();
        for tasks in Vec::from_iter(tasks).chunk_by(|a, b| a.app == b.app) {
            let Some(app) = cluster.apps.get(tasks[0].app) else { continue };
            let (queue, unhealthy) = (app.meta.queue, unhealthy_tasks(app));
            let specs = &cluster.tree.get(queue).spec.rules.budgets;
            let mut by_group = BTreeMap::new();
            for &id in tasks {
                let Some(task) = app.tasks.get(id.number) else { continue };
                let selecting: &Vec<usize> = by_group.entry(task.group).or_insert_with(|| {
                    let shape = &app.group(task.group).shape;
                    let specs = specs.iter().enumerate().filter(|(_, spec)| selects(spec, shape));
                    let place = |(index, spec)| {
                        *places.entry((queue, index)).or_insert_with(|| {
                            all.push(Budget::new(cluster, queue, spec));
                            all.len() - 1
                        })
                    };
                    specs.map(place).collect()
                });
                let health = task.name().and_then(|name| unhealthy.get(name));
                let health = health.copied().unwrap_or(Health::Ready);
                if selecting.is_empty() || health == Health::Stalled {
                    unguarded.push(id);
                }
                for &place in selecting {
                    let budget = &mut all[place];
                    match health {
                        Health::Stalled => budget.forget_unhealthy(1),
                        _ if selecting.len() > 1 => budget.held_shared.push(id),
                        Health::Unready => budget.held_unready.push(id),
                        Health::Ready => budget.held_ready.push_back(id),
                    }
                }
            }
        }
        (Self { all }, unguarded)
    }

    /// Lets go every task that may be evicted from `cluster` now. The caller must evict them.
    pub fn allow(&mut self, cluster: &Cluster) -> Vec<TaskId> {
        self.all.iter_mut().flat_map(|budget| budget.allow(cluster)).collect()
    }

    pub fn held(&self) -> Vec<TaskId> {
        Vec::from_iter(self.all.iter().flat_map(Budget::held).collect::<BTreeSet<_>>())
    }

    /// Whether an eviction was allowed only because a replacement that Allot cannot judge started.
    pub fn is_uncertain(&self) -> bool {
        self.all.iter().any(|budget| budget.is_uncertain)
    }

    /// A row for each budget and each application of which it holds tasks.
    pub fn blocking(&self, cluster: &Cluster) -> Vec<BlockingBudget> {
        let mut rows = Vec::new();
        for budget in &self.all {
            let mut counts = BTreeMap::<_, u64>::new();
            budget.held().for_each(|task| *counts.entry(task.app).or_default() += 1);
            for (id, tasks) in counts {
                let Some(app) = cluster.apps.get(id) else { continue };
                let is_shared = budget.held_shared.iter().any(|task| task.app == id);
                rows.push(BlockingBudget {
                    budget: format!("{}/{}", app.meta.path.name(), budget.spec.name),
                    app: app.meta.id.to_string(),
                    queue: cluster.tree.path(budget.queue).clone(),
                    tasks,
                    reason: match is_shared {
                        true => "Another budget selects the same pods, and no pod under two can be evicted".into(),
                        false => budget.refusal(cluster),
                    },
                });
            }
        }
        rows.sort_by(|a, b| (&a.budget, &a.app).cmp(&(&b.budget, &b.app)));
        rows
    }
}

impl Budget {
    fn new(cluster: &Cluster, queue: QueueId, spec: &DisruptionBudget) -> Self {
        let (mut apps, mut running, mut unhealthy, mut expected) = (Vec::new(), 0, 0, 0_u32);
        // Only a plain minimum does without the number of tasks that their controllers want.
        let counts_unowned = matches!(spec.rule, BudgetRule::MinAvailable(TaskCount::Exactly(_)));
        for id in cluster.apps.by_queue.get(&queue).into_iter().flatten().map(AppId) {
            let Some(app) = cluster.apps.get(id) else { continue };
            for group in app.groups.iter().filter(|group| selects(spec, &group.shape)) {
                running += i64::from(group.running);
                if counts_unowned || group.shape.on_drain != OnDrain::Lost {
                    expected = expected.saturating_add(group.running.saturating_add(group.pending));
                }
                if apps.last() != Some(&id) {
                    apps.push(id);
                }
            }
            if spec.status == BudgetStatus::Uncounted && apps.last() == Some(&id) {
                let names = unhealthy_tasks(app);
                let tasks = app.tasks.values().filter(|task| {
                    task.name().is_some_and(|name| names.contains_key(name))
                        && selects(spec, &app.group(task.group).shape)
                });
                unhealthy += tasks.count() as i64;
            }
        }
        if let BudgetStatus::Counted(counts) = spec.status {
            (expected, unhealthy) = (counts.expected, running - i64::from(counts.healthy));
        }
        Self {
            spec: spec.clone(),
            queue,
            apps,
            expected,
            unhealthy,
            held_ready: VecDeque::new(),
            held_unready: Vec::new(),
            held_shared: Vec::new(),
            evicted: 0,
            has_unchecked_replacement: false,
            is_uncertain: false,
        }
    }

    fn held(&self) -> impl Iterator<Item = TaskId> {
        self.held_ready.iter().chain(&self.held_unready).chain(&self.held_shared).copied()
    }

    /// Notes that `count` tasks which are not healthy are evicted. The reported status may be older
    /// than the tasks, and not have counted them.
    fn forget_unhealthy(&mut self, count: usize) {
        self.unhealthy -= self.unhealthy.clamp(0, count as i64);
    }

    fn healthy(&self, cluster: &Cluster) -> u64 {
        let groups =
            self.apps.iter().filter_map(|&id| cluster.apps.get(id)).flat_map(|app| &app.groups);
        let selected = groups.filter(|group| selects(&self.spec, &group.shape));
        let running: u64 = selected.map(|group| u64::from(group.running)).sum();
        running.saturating_add_signed(-self.unhealthy)
    }

    fn required(&self) -> u64 {
        self.spec.rule.required(self.expected).into()
    }

    /// Whether it knows how many tasks there should be. If not, it allows no disruption.
    fn is_working(&self) -> bool {
        self.expected > 0
            && self.spec.rule != BudgetRule::Unset
            && self.spec.status != BudgetStatus::Failed
    }

    fn allow(&mut self, cluster: &Cluster) -> Vec<TaskId> {
        if self.held_ready.is_empty() && self.held_unready.is_empty() {
            return Vec::new();
        }
        let (healthy, required) = (self.healthy(cluster), self.required());
        let mut spare =
            if self.is_working() { healthy.saturating_sub(required) as usize } else { 0 };
        let is_met = self.is_working() && required > 0 && healthy >= required;
        let mut unready = self.held_unready.len();
        // Unless these rules let it go for free, a task that is not ready uses up a disruption.
        if !self.spec.always_evicts_unready && !is_met {
            unready = unready.min(spare);
            spare -= unready;
        }
        let ready = spare.min(self.held_ready.len());
        let mut tasks: Vec<_> = self.held_unready.drain(..unready).collect();
        tasks.extend(self.held_ready.drain(..ready));
        self.forget_unhealthy(unready);
        self.evicted += ready as u64;
        self.is_uncertain |= self.has_unchecked_replacement && !tasks.is_empty();
        let mut shapes = tasks.iter().filter_map(|&id| Some(cluster.apps.task(id)?.2));
        self.has_unchecked_replacement |=
            shapes.any(|shape| !shape.constraints.unmodelled.is_empty());
        tasks
    }

    /// Why it allows no further eviction from `cluster`.
    fn refusal(&self, cluster: &Cluster) -> String {
        if !self.is_working() {
            return "It cannot tell how many pods there should be, and so allows no eviction"
                .into();
        }
        let (required, expected) = (self.required(), integer(self.expected.into()));
        let needs = format!("It needs {} of {expected}", count(required, "healthy pod"));
        let healthy = integer(self.healthy(cluster).into());
        match self.evicted {
            0 if required >= self.expected.into() => format!("{needs}, and so allows no eviction"),
            0 => format!("{needs}, and has {healthy}"),
            evicted => {
                format!("{needs}, and would stay at {healthy} after {}", count(evicted, "eviction"))
            }
        }
    }
}
