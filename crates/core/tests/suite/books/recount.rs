//! Every sum, worked out afresh from the list of tasks and the world's own records.

use std::collections::BTreeSet;

use allot_core::query;
use allot_model::query::{AppFilter, NodeFilter, QueueFilter, Window};
use allot_model::report::{AppState, GroupRow};
use allot_model::spec::{GroupSpec, NodeSpec};
use allot_model::{NodeState, PartitionName, Quantity, QueuePath, Resources};

use super::world::{LEAVES, MAXIMA, MOST_APPLICATIONS, World};
use crate::build::*;

/// A task, running or waiting.
struct Task {
    app: String,
    name: String,
    queue: QueuePath,
    group: GroupSpec,
    /// The partitions open to it.
    partitions: Vec<PartitionName>,
    /// `None` while it waits.
    node: Option<NodeSpec>,
}

impl Task {
    fn is_on(&self, test: impl Fn(&NodeSpec) -> bool) -> bool {
        self.node.as_ref().is_some_and(test)
    }

    fn waits_for(&self, partition: Option<&PartitionName>) -> bool {
        self.node.is_none() && partition.is_none_or(|name| self.partitions.contains(name))
    }
}

pub struct Recount(Vec<Task>);

impl Recount {
    pub fn of(world: &World) -> Self {
        let mut tasks = Vec::new();
        for (id, spec) in &world.apps {
            let detail = query::app(&world.cluster, id, Window::ALL).unwrap();
            let task = |row: &GroupRow, name: &str, node| Task {
                app: id.clone(),
                name: name.into(),
                queue: spec.queue.clone(),
                group: spec.groups[parse::<usize>(&row.name)].clone(),
                partitions: row.partitions.clone(),
                node,
            };
            for (row, group) in detail.groups.iter().zip(&spec.groups) {
                let running = detail.tasks.items.iter().filter(|t| t.name.starts_with(&row.name));
                let before = tasks.len();
                tasks.extend(
                    running.map(|t| task(row, &t.name, Some(world.nodes[&t.node].clone()))),
                );
                tasks.extend((0..row.pending).map(|_| task(row, "", None)));
                let admitted =
                    if detail.app.state == AppState::Rejected { 0 } else { group.pending };
                assert_eq!((tasks.len() - before) as u64 + row.ended, u64::from(admitted), "{id}");
            }
        }
        Self(tasks)
    }

    fn sum(&self, counts: impl Fn(&Task) -> bool) -> Resources {
        total(self.0.iter().filter(|task| counts(task)).map(|task| &task.group.resources))
    }

    fn apps(&self, counts: impl Fn(&Task) -> bool) -> BTreeSet<&str> {
        self.0.iter().filter(|task| counts(task)).map(|task| task.app.as_str()).collect()
    }

    pub fn assert_sums(&self, world: &World) {
        self.assert_nodes(world);
        self.assert_queues(world, "");
        self.assert_queues(world, "zone!=a");
        self.assert_apps(world);
    }

    fn assert_nodes(&self, world: &World) {
        let cluster = &world.cluster;
        let list = nodes(cluster, "");
        assert_eq!(list.items.len(), world.nodes.len());
        for row in &list.items {
            assert_eq!(row.partition.as_str(), world.home(&world.nodes[&row.name]));
            assert_eq!(nonzero(&row.used), self.sum(|task| task.is_on(|n| n.name == row.name)));
        }
        let assert_pool = |capacity, used, member: &dyn Fn(&NodeSpec) -> bool| {
            let counts = |node: &NodeSpec| is_ready(node) && member(node);
            let ready = world.nodes.values().filter(|node| counts(node));
            assert_eq!(nonzero(&capacity), total(ready.map(|node| &node.resources)));
            assert_eq!(nonzero(&used), self.sum(|task| task.is_on(counts)));
        };
        let partitions = query::partitions(cluster, Window::ALL);
        for row in partitions.items.into_iter().chain([partitions.cluster]) {
            assert_pool(row.capacity, row.used, &|node| is_in(world, node, row.name.as_ref()));
            assert_eq!(nonzero(&row.pending), self.sum(|task| task.waits_for(row.name.as_ref())));
        }
        let zones = query::label_groups(cluster, &parse("zone"), &matching(""), Window::ALL);
        for group in zones.into_iter().flat_map(|list| list.groups) {
            let member = |node: &NodeSpec| node.labels.get("zone") == group.value.as_ref();
            assert_pool(group.capacity, group.used, &member);
        }
    }

    fn assert_queues(&self, world: &World, selector: &str) {
        let filter = QueueFilter { selector: parse(selector), ..Default::default() };
        for row in query::queues(&world.cluster, &filter, Window::ALL).unwrap().items {
            let (partition, own) =
                (row.partition.as_ref(), |task: &Task| row.path.contains(&task.queue));
            let here =
                |node: &NodeSpec| is_in(world, node, partition) && suits(&filter.selector, node);
            let used = |ready| self.sum(|t| own(t) && t.is_on(|n| here(n) && is_ready(n) == ready));
            let waits = |task: &Task| own(task) && task.waits_for(partition);
            let place = format!("{} on {partition:?}", row.path);
            assert_eq!(nonzero(&row.used), used(true), "{place}");
            assert_eq!(nonzero(&row.used_not_ready), used(false), "{place}");
            assert_eq!(nonzero(&row.pending), self.sum(waits), "{place}");
            assert_eq!(row.pending_tasks as usize, self.0.iter().filter(|t| waits(t)).count());
        }
    }

    fn assert_apps(&self, world: &World) {
        let cluster = &world.cluster;
        let count = |filter| query::apps(cluster, &filter, Window::first(0)).unwrap();
        for queue in ["root", "a"].into_iter().chain(LEAVES).map(path) {
            let own = |task: &Task| queue.contains(&task.queue);
            let running = self.apps(|task| own(task) && task.node.is_some()).len() as u64;
            let expected = (running, self.apps(own).len() as u64 - running);
            let settings = query::queue(cluster, &queue, None).unwrap().settings;
            assert_eq!((settings.running_applications, settings.waiting_applications), expected);
            let states =
                count(AppFilter { queue: Some(queue.clone()), ..Default::default() }).states;
            assert_eq!((states.running, states.waiting), expected);

            let filter = NodeFilter { queue: Some(queue.clone()), ..Default::default() };
            let listed = query::nodes(cluster, &filter, &parse("name"), Window::first(0)).unwrap();
            let hosts =
                self.0.iter().filter(|t| own(t)).filter_map(|t| Some(&t.node.as_ref()?.name));
            assert_eq!(listed.total as usize, hosts.collect::<BTreeSet<_>>().len());
        }
        for name in query::partitions(cluster, Window::ALL).items.into_iter().map(|row| row.name) {
            let there = |task: &Task| {
                task.waits_for(name.as_ref())
                    || task.is_on(|node| is_in(world, node, name.as_ref()))
            };
            let listed = count(AppFilter { partition: name.clone(), ..Default::default() });
            assert_eq!(listed.total as usize, self.apps(there).len(), "on {name:?}");
        }
        for (id, _) in world.apps.iter().filter(|(_, spec)| spec.gang) {
            let has = |running| self.0.iter().any(|t| t.app == *id && t.node.is_some() == running);
            assert!(!(has(true) && has(false)), "gang {id} is partial");
        }
    }

    /// Checks every task that has started since `before`.
    pub fn assert_lawful(&self, world: &World, before: &Self) {
        let is_new =
            |task: &&Task| !before.0.iter().any(|t| (&t.app, &t.name) == (&task.app, &task.name));
        for (task, node) in self.0.iter().filter(is_new).filter_map(|t| Some((t, t.node.as_ref()?)))
        {
            let constraints = &task.group.constraints;
            assert!(is_ready(node) && suits(&constraints.selector, node));
            assert!(node.taints.is_empty() || !constraints.tolerations.is_empty());
            assert!(task.partitions.iter().any(|name| name.as_str() == world.home(node)));
            let load = self.sum(|other| other.is_on(|host| host.name == node.name));
            for (resource, _) in task.group.resources.iter() {
                assert!(
                    load.get(resource) <= node.resources.get(resource),
                    "{} is overfull",
                    node.name
                );
            }
            if world.apps[&task.app].within.is_some() {
                let zone = node.labels.get("zone").unwrap();
                let mut gang = self.0.iter().filter(|other| other.app == task.app);
                assert!(
                    gang.all(|other| other.is_on(|host| host.labels.get("zone") == Some(zone)))
                );
            }
            self.assert_within_maxima(world, task, node);
        }
        let running = self.apps(|task| path("a").contains(&task.queue) && task.node.is_some());
        assert!(running.len() <= MOST_APPLICATIONS as usize);
    }

    fn assert_within_maxima(&self, world: &World, task: &Task, node: &NodeSpec) {
        for (queue, partition, name, max) in MAXIMA {
            let (queue, partition, resource) = (path(queue), partition.map(parse), resource(name));
            let here = |node: &NodeSpec| is_in(world, node, partition.as_ref());
            if !queue.contains(&task.queue)
                || !here(node)
                || task.group.resources.get(&resource) == 0
            {
                continue;
            }
            let percent = max.strip_suffix('%').map(parse::<u128>);
            let counts = |node: &NodeSpec| here(node) && (percent.is_none() || is_ready(node));
            let capacity = total(world.nodes.values().filter(|n| counts(n)).map(|n| &n.resources));
            let max = match percent {
                Some(percent) => capacity.get(&resource) * percent / 100,
                None => Quantity::amount(max, &resource).unwrap(),
            };
            let held = self.sum(|other| queue.contains(&other.queue) && other.is_on(counts));
            assert!(held.get(&resource) <= max, "{queue} is past its {name} max on {partition:?}");
        }
    }
}

fn total<'a>(parts: impl Iterator<Item = &'a Resources>) -> Resources {
    let mut total = Resources::default();
    parts.for_each(|part| total.add(part));
    total
}

fn is_ready(node: &NodeSpec) -> bool {
    node.state == NodeState::Ready
}

/// Whether a node is in a partition; `None` is the whole cluster.
fn is_in(world: &World, node: &NodeSpec, partition: Option<&PartitionName>) -> bool {
    partition.is_none_or(|name| name.as_str() == world.home(node))
}

fn suits(selector: &allot_model::Selector, node: &NodeSpec) -> bool {
    selector.matches(|key| node.labels.get(key).map(String::as_str))
}
