//! Seeded runs against the rules written out plainly, task by task and node by node. Every start
//! must be allowed at its moment, and once the scheduler rests no waiting task may have a node.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use allot_core::Cluster;
use allot_model::affinity::*;
use allot_model::query::EventFilter;
use allot_model::report::EventKind;
use allot_model::spec::{AppSpec, GroupSpec, NodeSpec};
use allot_model::{Labels, NodeState, Selector, Taint, TaintEffect};
use fastrand::Rng;

use super::{AffinityBuilder, labelled};
use crate::builders::*;
use crate::clock::*;
use crate::invariants::seeds_or;

const SEEDS: Range<u64> = 0..30;
const STEPS: u64 = 60;

fn passes(selector: &Selector, labels: &Labels) -> bool {
    selector.matches(|key| labels.get(key).map(String::as_str))
}

#[derive(Default)]
struct World {
    nodes: BTreeMap<String, NodeSpec>,
    apps: BTreeMap<String, AppSpec>,
    foreign: BTreeMap<String, Vec<ForeignTask>>,
    /// The node and the group of each task.
    running: BTreeMap<(String, u32), (String, GroupSpec)>,
    latest_event: u64,
}

impl World {
    fn tasks(&self) -> Vec<(&NodeSpec, &InterTaskRules, u128)> {
        let own =
            self.running.values().map(|(node, group)| (node, &group.affinity, &group.resources));
        let foreign = self.foreign.iter().flat_map(|(node, tasks)| {
            tasks.iter().map(move |task| (node, &task.affinity, &task.resources))
        });
        let all = own.chain(foreign);
        all.map(|(node, affinity, size)| {
            (&self.nodes[node], affinity.as_deref().unwrap(), cores(size))
        })
        .collect()
    }

    fn allows(&self, app: &AppSpec, group: &GroupSpec, node: &NodeSpec, reserved: u128) -> bool {
        let (own, tasks) = (group.affinity.as_deref().unwrap(), self.tasks());
        let here = || tasks.iter().filter(|task| task.0.name == node.name);
        let is_near = |other: &NodeSpec, rule: &AffinityTerm| {
            let value = node.labels.get(&rule.domain);
            value.is_some() && value == other.labels.get(&rule.domain)
        };
        let used: u128 = here().map(|task| task.2).sum();
        let suits = node.state == NodeState::Ready
            && node.taints.is_empty()
            && passes(&group.constraints.selector, &node.labels)
            && app.partitions.iter().any(|name| name.as_str() == node.labels["pool"])
            && used + reserved + cores(&group.resources) <= cores(&node.resources);
        let has_ports = here().flat_map(|task| &task.1.ports).all(|held| {
            own.ports.iter().all(|port| {
                let apart = port.address.is_some() && held.address.is_some();
                port.number != held.number
                    || port.protocol != held.protocol
                    || (apart && port.address != held.address)
            })
        });
        let is_apart = tasks.iter().all(|(at, other, _)| {
            let repels = |a: &InterTaskRules, b: &InterTaskRules| {
                a.anti_affinity
                    .iter()
                    .any(|rule| passes(&rule.tasks, &b.labels) && is_near(at, rule))
            };
            !repels(own, other) && !repels(other, own)
        });
        let is_company = |affinity: &InterTaskRules| {
            own.affinity.iter().all(|rule| passes(&rule.tasks, &affinity.labels))
        };
        let company = || tasks.iter().filter(|task| is_company(task.1)).map(|task| task.0);
        let has = |node: &NodeSpec, rule: &AffinityTerm| node.labels.contains_key(&rule.domain);
        let is_first =
            is_company(own) && !company().any(|at| own.affinity.iter().any(|rule| has(at, rule)));
        let is_together = (own.affinity.iter())
            .all(|rule| has(node, rule) && (is_first || company().any(|at| is_near(at, rule))));
        let is_even = own.spread.iter().all(|spread| {
            let mut counts = BTreeMap::<&String, usize>::new();
            for other in self.nodes.values() {
                if own.spread.iter().all(|rule| has(other, &rule.of))
                    && (!spread.honours_selector
                        || passes(&group.constraints.selector, &other.labels))
                    && (!spread.honours_taints || other.taints.is_empty())
                {
                    let there =
                        tasks.iter().filter(|task| task.0.name == other.name && !task.1.leaving);
                    *counts.entry(&other.labels[&spread.of.domain]).or_default() +=
                        there.filter(|task| passes(&spread.of.tasks, &task.1.labels)).count();
                }
            }
            let is_few = counts.len() < spread.min_domains as usize;
            let least = if is_few { 0 } else { *counts.values().min().unwrap() };
            let itself = usize::from(passes(&spread.of.tasks, &own.labels));
            node.labels.get(&spread.of.domain).is_some_and(|value| {
                counts.get(value).unwrap_or(&0) + itself <= least + spread.max_skew as usize
            })
        });
        suits && has_ports && is_apart && is_together && is_even
    }

    /// Follows the log, and tells which kinds of event it met.
    fn replay(&mut self, cluster: &Cluster, place: &str) -> Vec<EventKind> {
        let events =
            events(cluster, EventFilter { after: Some(self.latest_event), ..Default::default() });
        for event in &events {
            self.latest_event = event.id;
            let Some(task) = event.app.clone().zip(event.task) else { continue };
            if event.kind != EventKind::Placed {
                self.running.remove(&task);
                continue;
            }
            let (app, node) = (&self.apps[&task.0], event.node.clone().unwrap());
            let group =
                app.groups.iter().find(|group| cores(&group.resources) == cores(&event.resources));
            let group = group.unwrap();
            assert!(self.allows(app, group, &self.nodes[&node], 0), "{place}: {}", event.message);
            self.running.insert(task, (node, group.clone()));
        }
        events.iter().map(|event| event.kind).collect()
    }

    fn check_rest(&self, cluster: &Cluster, place: &str) {
        let rows = nodes(cluster, "").items;
        for app in self.apps.values().filter(|app| !app.gang) {
            let groups = app.groups.iter().zip(detail(cluster, &app.id).groups);
            for (group, _) in groups.filter(|(_, row)| row.pending > 0) {
                let open = rows.iter().find(|row| {
                    self.allows(app, group, &self.nodes[&row.name], cores(&row.reserved))
                });
                assert_eq!(open.map(|row| &row.name), None, "{place}: {} could start", app.id);
            }
        }
    }

    fn put_node(&mut self, cluster: &mut Cluster, rng: &mut Rng, name: String) {
        let mut labels = format!("pool={} disk={}", pick(rng, ["p", "r"]), rng.u8(..2));
        for label in [format!(" zone={}", rng.u8(..3)), format!(" host={name}")] {
            labels += if rng.u8(..8) > 0 { &label } else { "" };
        }
        let mut spec = node(&name, &format!("cpu={}", rng.u8(3..7)), &labels);
        let taint =
            Taint { key: "t".into(), value: String::new(), effect: TaintEffect::NoSchedule };
        spec.taints.extend((rng.u8(..8) == 0).then_some(taint));
        spec.state = [NodeState::Cordoned, NodeState::Down]
            .get(rng.usize(..14))
            .copied()
            .unwrap_or(NodeState::Ready);
        cluster.put_nodes(vec![spec.clone()]).unwrap();
        self.nodes.insert(name, spec);
    }

    fn change(&mut self, cluster: &mut Cluster, rng: &mut Rng, step: u64) {
        let name = format!("n{}", rng.u8(..7));
        match rng.u8(..20) {
            0..2 => self.put_node(cluster, rng, name),
            2 => {
                cluster.remove_node(&name);
                self.nodes.remove(&name);
                self.foreign.remove(&name);
                self.running.retain(|_, (node, _)| *node != name);
            }
            3 => cluster.reconfigure(cluster.describe_config()).unwrap(),
            4..8 if self.nodes.contains_key(&name) => {
                let mut tasks = self.foreign.remove(&name).unwrap_or_default();
                tasks.retain(|_| rng.bool());
                for _ in 0..rng.u8(..3) {
                    let mut task = around(rng);
                    task.0.leaving = rng.u8(..4) == 0;
                    tasks.push(task.foreign(pick(rng, ["", "cpu=1"])));
                }
                cluster.set_foreign(&name, tasks.clone()).unwrap();
                self.foreign.insert(name, tasks);
            }
            8..12 if !self.apps.is_empty() => {
                let id = self.apps.keys().nth(rng.usize(..self.apps.len())).unwrap().clone();
                cluster.remove_app(&id);
                self.apps.remove(&id);
            }
            _ => {
                let spec = work(rng, &format!("app{step}"));
                cluster.submit(spec.clone()).unwrap();
                self.apps.insert(spec.id.clone(), spec);
            }
        }
    }
}

fn pick<'a, const N: usize>(rng: &mut Rng, among: [&'a str; N]) -> &'a str {
    among[rng.usize(..N)]
}

fn around(rng: &mut Rng) -> AffinityBuilder {
    let mut around = labelled(pick(rng, ["a=1", "a=2", "a=1 b=1", "a=3 b=1", ""]));
    for _ in 0..rng.u8(..3) {
        let tasks = pick(rng, ["a=1", "a=2", "b", "a in (1,3)", "a,a!=2", "!b"]);
        let domain = pick(rng, ["zone", "host", "disk"]);
        around = match rng.u8(..6) {
            0 => around.port(pick(rng, ["", "x", "y"]), pick(rng, ["TCP", "UDP"]), rng.u16(1..3)),
            1 | 2 => around.with(tasks, domain),
            3 => around.without(tasks, domain),
            _ => around.spread(tasks, domain, |rule| {
                (rule.max_skew, rule.min_domains) = (rng.u32(1..3), rng.u32(1..4));
                (rule.honours_selector, rule.honours_taints) = (rng.bool(), rng.bool());
            }),
        };
    }
    around
}

/// Its groups differ in size, by which the log tells them apart.
fn work(rng: &mut Rng, id: &str) -> AppSpec {
    let mut app = app(id, pick(rng, ["owed", "over"])).priority(rng.i32(0..3));
    for size in [1, rng.u8(2..4)].into_iter().take(rng.usize(1..3)) {
        app = app.tasks(rng.u32(1..5), &format!("cpu={size}")).among(around(rng));
        app = app.selecting(pick(rng, ["", "", "disk=1"])).preferring(pick(rng, ["", "zone=1"]), 1);
        app = if rng.bool() { app.lasting(rng.u64(20..200)) } else { app };
    }
    AppSpec { gang: rng.u8(..4) == 0, ..app.on(pick(rng, ["p r", "r p", "p"])).0 }
}

#[test]
fn every_start_keeps_the_rules_and_no_task_waits_that_they_allow() {
    let mut met = BTreeSet::new();
    for seed in seeds_or(SEEDS) {
        let (mut rng, mut world) = (Rng::with_seed(seed), World::default());
        let given = given().partition("p", "pool=p").partition("r", "pool=r");
        let given = given.queue(queue("owed").guaranteed("cpu=12").access("p r"));
        let mut cluster = given.queue(queue("over").access("p r")).run();
        if seed % 2 == 1 {
            cluster.use_external_runtime();
        }
        (0..6).for_each(|n| world.put_node(&mut cluster, &mut rng, format!("n{n}")));
        for step in 0..STEPS {
            let place = format!("seed {seed}, step {step}");
            world.change(&mut cluster, &mut rng, step);
            until(&mut cluster, step * 8);
            met.extend(world.replay(&cluster, &place).into_iter().map(EventKind::as_str));
            world.check_rest(&cluster, &place);
        }
    }
    assert!(
        ["placed", "preempted", "reserved", "lost"].iter().all(|kind| met.contains(kind)),
        "{met:?}"
    );
}
