//! A small cluster under random change, beside a plain record of what it was told.

use std::collections::BTreeMap;
use std::time::Duration;

use allot_core::{AppError, Cluster, ClusterTime};
use allot_model::policy::{NodeScoring, PartitionPolicy};
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, Config, GroupSpec, NodeSpec};
use allot_model::{NodeState, Taint, TaintEffect, Toleration};
use fastrand::Rng;

use super::queues::{self, LEAVES, PREEMPT_AFTER_SECONDS};
use crate::builders::*;
use crate::clock::{after, detail};

/// Enough to crowd the nodes, and few enough to recount quickly.
const MAX_APPS: usize = 24;

#[derive(Default)]
pub struct Expected {
    pub nodes: BTreeMap<String, NodeSpec>,
    /// Each has `at` set to when it was submitted. Each of its groups is named by its index, and
    /// has as `pending` all that was asked for and not cancelled.
    pub apps: BTreeMap<String, AppSpec>,
    by_zone: bool,
}

impl Expected {
    /// The partition of a node, worked out without the core.
    pub fn home<'a>(&self, node: &'a NodeSpec) -> &'a str {
        let label = |key| node.labels.get(key).map(String::as_str);
        let chosen = node.partition.as_ref().map(|name| name.as_str());
        chosen.or(label("kind")).or(label("zone").filter(|_| self.by_zone)).unwrap_or("default")
    }

    /// Whether a node is in a partition; `None` is the whole cluster.
    pub fn is_in(&self, node: &NodeSpec, partition: Option<&str>) -> bool {
        partition.is_none_or(|name| name == self.home(node))
    }
}

pub struct RandomCluster {
    pub cluster: Cluster,
    pub record: Expected,
    pub rng: Rng,
    pub now: ClusterTime,
    submitted: u32,
}

impl RandomCluster {
    pub fn new(seed: u64) -> Self {
        let by_zone = seed.is_multiple_of(3);
        let policy = PartitionPolicy {
            packing: seed.is_multiple_of(2).then_some(NodeScoring::Pack),
            reserve_after: after(if seed.is_multiple_of(5) { 20 } else { 4 }),
            preempt_after: after(PREEMPT_AFTER_SECONDS),
            ..PartitionPolicy::default()
        };
        let pools = given().partition("gpu", "kind=gpu").partition("big", "kind in (big,gpu)");
        let given =
            queues::queues().into_iter().fold(pools.shared().policy(policy), ClusterBuilder::queue);
        let mut world = Self {
            cluster: if by_zone { given.partition_by("zone") } else { given }.run(),
            record: Expected { by_zone, ..Expected::default() },
            rng: Rng::with_seed(seed),
            now: ClusterTime(0),
            submitted: 0,
        };
        (0..10).for_each(|_| world.put_node());
        world
    }

    pub fn change(&mut self) {
        match self.rng.u8(..30) {
            0..9 => self.submit(),
            9..17 => {
                self.now.0 += self.rng.u64(..8000);
                self.cluster.advance(self.now);
            }
            17..20 => self.put_node(),
            20 => {
                let name = self.node_name();
                let known = self.record.nodes.remove(&name).is_some();
                assert_eq!(self.cluster.remove_node(&name), known);
            }
            _ => self.act_as_master(),
        }
    }

    /// Divides the cluster by zone, or ceases to, which moves nodes and renumbers partitions.
    pub fn reconfigure(&mut self) {
        self.record.by_zone = !self.record.by_zone;
        let partition_by = self.record.by_zone.then(|| parse("zone"));
        self.cluster
            .reconfigure(Config { partition_by, ..self.cluster.describe().config })
            .unwrap();
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        self.rng.choice(choices).unwrap()
    }

    fn node_name(&mut self) -> String {
        format!("n{}", self.rng.u8(..12))
    }

    fn put_node(&mut self) {
        let kind = self.pick(&["", "", "kind=gpu", "kind=big"]);
        let labels = format!("{kind} {}", self.pick(&["", "zone=a", "zone=a", "zone=b", "zone=c"]));
        let size = self.pick(&["cpu=4", "cpu=8 gpu=2", "cpu=12 gpu=4"]);
        let mut node = node(&self.node_name(), size, &labels);
        let taint =
            Taint { key: "t".into(), value: String::new(), effect: TaintEffect::NoSchedule };
        match self.rng.u8(..14) {
            0 | 1 => node.state = NodeState::Cordoned,
            2 => node.state = NodeState::Down,
            3 => node.partition = Some(parse(self.pick(&["default", "big"]))),
            4 => node.taints.push(taint),
            5..8 if let Some(old) = self.record.nodes.get(&node.name) => {
                node = NodeSpec { labels: node.labels, ..old.clone() };
            }
            _ => {}
        }
        self.cluster.put_nodes(vec![node.clone()]).unwrap();
        self.record.nodes.insert(node.name.clone(), node);
    }

    fn group(&mut self, index: usize, duration: Option<Duration>) -> GroupSpec {
        let size = self.pick(&["cpu=1", "cpu=1", "cpu=500m", "cpu=3", "cpu=1 gpu=1", "cpu=7"]);
        let mut group = request(&index.to_string(), self.rng.u32(1..5), size);
        group.duration = duration;
        group.constraints.selector =
            parse(self.pick(&["", "", "", "kind=gpu", "zone=a", "zone!=b"]));
        group.constraints.tolerations.extend(self.rng.bool().then(Toleration::default));
        if self.rng.u8(..5) == 0 {
            group.constraints.preferred.push(preference("zone=b", 5));
        }
        group
    }

    fn duration(&mut self) -> Option<Duration> {
        (self.rng.u8(..4) > 0).then(|| Duration::from_secs(self.rng.u64(1..90)))
    }

    fn submit(&mut self) {
        if self.record.apps.len() >= MAX_APPS {
            let mut ids = self.record.apps.keys();
            let ended = ids.clone().find(|id| !is_live(status(&self.cluster, id).state));
            let id = ended.or_else(|| ids.next()).unwrap().clone();
            self.remove(&id);
        }
        self.submitted += 1;
        let mut spec = self.draw_app(&format!("app{:04}", self.submitted));
        self.cluster.submit(spec.clone()).unwrap();
        spec.at = Duration::from_millis(self.now.0);
        self.record.apps.insert(spec.id.clone(), spec);
    }

    pub fn draw_app(&mut self, id: &str) -> AppSpec {
        let work = app(id, self.pick(&LEAVES))
            .on(self.pick(&["", "", "", "gpu", "big", "gpu default", "default big"]))
            .by(self.pick(&["ann", "ann", "bo", "cy"]))
            .priority(self.rng.i32(0..2));
        let App(mut spec) = match self.rng.u8(..8) {
            0 => work.gang(),
            1 => work.within("zone"),
            2 | 3 => work.leased(self.rng.u64(20..200)),
            _ => work,
        };
        // A gang's tasks end together, so that one which is partial is always a fault.
        let duration = self.duration();
        let groups = if spec.gang && self.rng.bool() { 1 } else { self.rng.usize(1..=3) };
        spec.groups = (0..groups).map(|index| self.group(index, duration)).collect();
        if self.rng.u8(..3) == 0 {
            let driver = &mut spec.groups[0];
            (driver.driver, driver.pending, driver.resources) = (true, 1, amounts("cpu=1"));
        }
        spec
    }

    fn remove(&mut self, id: &str) {
        assert_eq!(self.cluster.remove_app(id), self.record.apps.remove(id).is_some());
    }

    fn act_as_master(&mut self) {
        let Some(mut spec) = self.rng.choice(self.record.apps.values()).cloned() else { return };
        let (id, failed) = (&spec.id.clone(), self.rng.bool());
        let before = detail(&self.cluster, id);
        let outcome = match self.rng.u8(..12) {
            0 => return self.remove(id),
            1 => self.cluster.end_app(id, failed),
            2 | 3 if spec.lease.is_some() => self.cluster.renew(id),
            _ if spec.gang => return,
            2..6 => {
                let Some(task) = self.rng.choice(&before.tasks.items) else { return };
                self.cluster.release(id, task.number, failed)
            }
            6..8 => {
                let group = self.rng.choice(&mut spec.groups).unwrap();
                let count = self.rng.bool().then(|| self.rng.u32(..3));
                let cancelled = self.cluster.cancel_request(id, &group.name, count);
                cancelled.map(|count| group.pending -= count)
            }
            _ => {
                let duration = self.duration();
                let group = self.group(spec.groups.len(), duration);
                self.cluster.add_request(id, group.clone()).map(|()| spec.groups.push(group))
            }
        };
        if let Err(error) = outcome {
            let ended = !is_live(before.app.state) && !matches!(error, AppError::Refused(_));
            assert!(ended, "{id} is {:?}, and yet: {error}", before.app.state);
        }
        self.record.apps.insert(id.clone(), spec);
    }
}

pub fn is_live(state: AppState) -> bool {
    matches!(state, AppState::Waiting | AppState::Running)
}
