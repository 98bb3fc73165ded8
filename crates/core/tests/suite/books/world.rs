//! A small cluster under random change, beside a plain record of what it was told.

use std::collections::BTreeMap;

use allot_core::{Cluster, Tick};
use allot_model::spec::{AppSpec, NodeSpec};
use allot_model::{NodeState, Taint, TaintEffect, Toleration};
use fastrand::Rng;

use crate::build::*;

pub const LEAVES: [&str; 4] = ["a.x", "a.y", "b", "c"];

/// Each max: its queue, its partition if it has one, its resource, and an amount or a percentage.
/// No percentage lies below another max of its scope and resource, so each is of the capacity.
pub const MAXIMA: [(&str, Option<&str>, &str, &str); 6] = [
    ("a", None, "cpu", "24"),
    ("a", Some("gpu"), "gpu", "50%"),
    ("a.x", Some("default"), "cpu", "6"),
    ("a.y", None, "gpu", "3"),
    ("b", None, "cpu", "30%"),
    ("b", Some("big"), "cpu", "5"),
];

/// The most applications that may run in `a`.
pub const MOST_APPLICATIONS: u32 = 4;

pub struct World {
    pub cluster: Cluster,
    pub rng: Rng,
    pub seconds: u64,
    pub nodes: BTreeMap<String, NodeSpec>,
    pub apps: BTreeMap<String, AppSpec>,
    /// Whether gangs have several shapes. The scheduler may miss an arrangement of such a gang.
    pub mixed_gangs: bool,
    by_zone: bool,
}

impl World {
    pub fn new(seed: u64) -> Self {
        let by_zone = seed.is_multiple_of(3);
        let pools = given().partition("gpu", "kind=gpu").partition("big", "kind in (big,gpu)");
        let queues = [
            queue("a").applications(MOST_APPLICATIONS),
            queue("a.x").access("gpu"),
            queue("a.y"),
            queue("b").home("big default"),
            queue("c"),
        ];
        let given = queues.map(limited).into_iter().fold(pools, Given::queue);
        let mut world = Self {
            cluster: if by_zone { given.partition_by("zone") } else { given }.build(),
            rng: Rng::with_seed(seed),
            seconds: 0,
            nodes: BTreeMap::new(),
            apps: BTreeMap::new(),
            mixed_gangs: seed.is_multiple_of(4),
            by_zone,
        };
        (0..10).for_each(|_| world.put_node());
        world
    }

    pub fn change(&mut self) {
        match self.rng.u8(..20) {
            0..9 => self.submit(),
            9..15 => {
                self.seconds += self.rng.u64(..12);
                self.cluster.advance(Tick(self.seconds * 1000));
            }
            15..17 => self.put_node(),
            17 => {
                let name = self.node_name();
                assert_eq!(self.cluster.remove_node(&name), self.nodes.remove(&name).is_some());
            }
            _ => {
                let id = self.rng.choice(self.apps.keys()).cloned().unwrap_or_default();
                assert_eq!(self.cluster.remove_app(&id), self.apps.remove(&id).is_some());
            }
        }
    }

    /// The partition of a node, worked out without the core.
    pub fn home<'a>(&self, node: &'a NodeSpec) -> &'a str {
        let label = |key| node.labels.get(key).map(String::as_str);
        let chosen = node.partition.as_ref().map(|name| name.as_str());
        chosen.or(label("kind")).or(label("zone").filter(|_| self.by_zone)).unwrap_or("default")
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        self.rng.choice(choices).unwrap()
    }

    fn node_name(&mut self) -> String {
        format!("n{}", self.rng.u8(..14))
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
            _ => {}
        }
        self.cluster.put_nodes(vec![node.clone()]).unwrap();
        self.nodes.insert(node.name.clone(), node);
    }

    fn submit(&mut self) {
        let mut work = app(&format!("app{}", self.cluster.version()), self.pick(&LEAVES))
            .on(self.pick(&["", "", "", "gpu", "gpu default", "default big"]))
            .priority(self.rng.i32(0..2));
        work = match self.rng.u8(..6) {
            0 => work.gang(),
            1 => work.within("zone"),
            _ => work,
        };
        let groups = if work.0.gang && !self.mixed_gangs { 1 } else { self.rng.usize(1..=3) };
        let seconds = self.rng.u64(1..40);
        for index in 0..groups {
            let tolerations = self.rng.bool().then(Toleration::default).into_iter().collect();
            work = work
                .tasks(
                    self.rng.u32(1..5),
                    self.pick(&["cpu=1", "cpu=500m", "cpu=3", "cpu=1 gpu=1"]),
                )
                .selecting(self.pick(&["", "", "", "kind=gpu", "zone=a", "zone!=b"]))
                .lasting(seconds)
                .with(|group| {
                    (group.name, group.constraints.tolerations) = (index.to_string(), tolerations)
                });
        }
        self.cluster.submit(work.0.clone()).unwrap();
        self.apps.insert(work.0.id.clone(), work.0);
    }
}

fn limited(queue: Queue) -> Queue {
    let own = queue.0.path.clone();
    let maxima = MAXIMA.into_iter().filter(|max| path(max.0) == own);
    maxima.fold(queue, |queue, (_, partition, resource, max)| match partition {
        Some(partition) => queue.max_on(partition, &format!("{resource}={max}")),
        None => queue.max(&format!("{resource}={max}")),
    })
}
