//! Every sum that the cluster reports equals a recount.

use std::collections::BTreeSet;

use allot_core::{Cluster, query};
use allot_model::query::{AppFilter, NodeFilter, Paging, QueueFilter};
use allot_model::spec::NodeSpec;
use allot_model::{NodeState, PartitionName, Resources};

use super::queues::{LEAVES, SHARED};
use super::recount::{Recount, Task, is_ready, selects, total};
use crate::builders::*;

fn text(partition: &Option<PartitionName>) -> Option<&str> {
    partition.as_ref().map(PartitionName::as_str)
}

fn sum(tasks: &[&Task]) -> Resources {
    total(tasks.iter().map(|task| &task.group.resources))
}

impl Recount<'_> {
    pub fn assert_sums(&self, cluster: &Cluster) {
        self.assert_nodes(cluster);
        self.assert_queues(cluster, "");
        self.assert_queues(cluster, "zone!=a");
        self.assert_apps(cluster);
        self.assert_tasks();
    }

    fn assert_nodes(&self, cluster: &Cluster) {
        let record = self.record;
        let list = nodes(cluster, "");
        assert_eq!(list.items.len(), record.nodes.len());
        for row in &list.items {
            assert_eq!(row.partition.as_str(), record.home(&record.nodes[&row.name]));
            assert_eq!(nonzero(&row.used), self.sum(|task| task.is_on(|n| n.name == row.name)));
            assert_eq!(nonzero(&row.reserved), self.reserved(|hold| hold.node.name == row.name));
        }
        let assert_pool = |capacity, used, member: &dyn Fn(&NodeSpec) -> bool| {
            let counts = |node: &NodeSpec| is_ready(node) && member(node);
            let ready = record.nodes.values().filter(|node| counts(node));
            assert_eq!(nonzero(&capacity), total(ready.map(|node| &node.resources)));
            assert_eq!(nonzero(&used), self.sum(|task| task.is_on(counts)));
        };
        let partitions = query::partitions(cluster, Paging::ALL);
        for row in partitions.items.into_iter().chain([partitions.cluster]) {
            assert_pool(row.capacity, row.used, &|node| record.is_in(node, text(&row.name)));
            assert_eq!(
                nonzero(&row.pending),
                self.sum(|task| self.waits_for(task, text(&row.name)))
            );
        }
        let zones = query::label_groups(cluster, &parse("zone"), &matching(""), Paging::ALL);
        for group in zones.into_iter().flat_map(|list| list.groups) {
            let member = |node: &NodeSpec| node.labels.get("zone") == group.value.as_ref();
            assert_pool(group.capacity, group.used, &member);
        }
    }

    fn assert_queues(&self, cluster: &Cluster, selector: &str) {
        let filter = QueueFilter { selector: parse(selector), ..Default::default() };
        let rows = query::queues(cluster, &filter, Paging::ALL).unwrap().items;
        for rows in rows.chunk_by(|one, other| one.path == other.path) {
            let queue = &rows[0].path;
            let mut own: Vec<_> = self.tasks.iter().collect();
            own.retain(|task| queue.contains(&task.app.queue));
            let (mut running, waiting): (Vec<&Task>, _) = own.iter().partition(|t| t.run.is_some());
            running.retain(|task| task.is_on(|node| selects(&filter.selector, node)));
            for row in rows {
                let partition = text(&row.partition);
                let here = |node: &NodeSpec| self.record.is_in(node, partition);
                let there = running.iter().copied().filter(|task| task.is_on(here));
                let (mut ready, others): (Vec<_>, _) = there.partition(|task| task.is_on(is_ready));
                let mut waiting = waiting.clone();
                waiting.retain(|task| self.waits_for(task, partition));

                let place = (queue, partition);
                assert_eq!(nonzero(&row.used), sum(&ready), "{place:?}");
                assert_eq!(nonzero(&row.used_not_ready), sum(&others), "{place:?}");
                assert_eq!(nonzero(&row.pending), sum(&waiting), "{place:?}");
                assert_eq!(row.pending_tasks as usize, waiting.len(), "{place:?}");
                if selector.is_empty() {
                    ready.retain(|task| task.is_borrowed());
                    let held =
                        self.reserved(|held| queue.contains(&held.app.queue) && here(held.node));
                    assert_eq!(nonzero(&row.borrowed), sum(&ready), "borrowed by {place:?}");
                    assert_eq!(nonzero(&row.reserved), held, "reserved for {place:?}");
                }
            }
        }
    }

    fn assert_apps(&self, cluster: &Cluster) {
        let count = |filter| query::apps(cluster, &filter, Paging::first(0)).unwrap();
        for queue in ["root", "a"].into_iter().chain(LEAVES).map(path) {
            let own = |task: &Task| queue.contains(&task.app.queue);
            let running = self.apps(|task| own(task) && task.run.is_some()).len() as u64;
            let detail = query::queue(cluster, &queue, None).unwrap();
            let states =
                count(AppFilter { queue: Some(queue.clone()), ..Default::default() }).states;
            assert_eq!((detail.settings.running_applications, states.running), (running, running));
            // One that holds a lease waits even with no tasks.
            assert!(states.total() >= self.apps(own).len() as u64);
            let waiting = self.apps(|task| own(task) && task.run.is_none());
            let both = &waiting & &self.apps(|task| task.run.is_some());
            assert!(states.waiting >= waiting.len() as u64);
            assert_eq!(states.partly_running, both.len() as u64);
            assert_eq!(detail.settings.waiting_applications, states.waiting);

            let filter = NodeFilter { queue: Some(queue.clone()), ..Default::default() };
            let listed = query::nodes(cluster, &filter, &parse("name"), Paging::first(0)).unwrap();
            let hosts =
                self.tasks.iter().filter(|t| own(t)).filter_map(|t| Some(&t.run?.node.name));
            assert_eq!(listed.total as usize, hosts.collect::<BTreeSet<_>>().len());
        }
        for name in query::partitions(cluster, Paging::ALL).items.into_iter().map(|row| row.name) {
            let there = |task: &Task| {
                self.waits_for(task, text(&name))
                    || task.is_on(|n| self.record.is_in(n, text(&name)))
            };
            let listed = count(AppFilter { partition: name.clone(), ..Default::default() });
            assert_eq!(listed.total as usize, self.apps(there).len(), "on {name:?}");
        }
    }

    fn assert_tasks(&self) {
        let gangs = |running| self.apps(|task| task.app.gang && task.run.is_some() == running);
        assert!(gangs(true).is_disjoint(&gangs(false)), "a gang is partial");
        for task in &self.tasks {
            assert!(!task.is_on(|node| node.state == NodeState::Down));
            assert!(!task.is_borrowed() || task.is_on(|node| self.record.home(node) == SHARED));
        }
        for id in self.holds.iter().map(|hold| &hold.app.id) {
            let held = self.reserved(|hold| hold.app.id == *id);
            let wanted = self.sum(|task| task.app.id == *id && task.run.is_none());
            let is_wanted = held.iter().all(|(name, amount)| amount <= wanted.get(name));
            assert!(is_wanted, "{id} holds more than it waits for");
        }
    }
}
