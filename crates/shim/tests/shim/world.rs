//! A Kubernetes that does what a test tells it to, and a shim that schedules it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use allot_core::{Cluster, Tick, query};
use allot_model::ResourceName;
use allot_model::query::Window;
use allot_model::report::AppRow;
use allot_model::spec::{ClusterSpec, Config, NodeSpec};
use allot_shim::{
    Api, News, NodePatch, Notice, Options, Order, Outcome, PodForm, PodId, PodNames, PodView, Shim,
    Stage, Standing, Wish,
};
use allot_sources::files::body;

#[derive(Default)]
pub struct Kube {
    pub nodes: BTreeMap<String, NodeSpec>,
    pub pods: BTreeMap<PodId, PodView>,
    pub news: News,
    pub standing: Standing,
    pub trouble: Option<String>,
    /// Those that have been sent, and not carried out yet.
    pub orders: Vec<Order>,
    pub notices: Vec<(PodId, Notice)>,
    pub patches: Vec<(String, NodePatch)>,
    pub written: Vec<String>,
    pub refuses_writes: bool,
    /// How many more pods may be evicted; `None` is any number.
    pub budget: Option<u32>,
    /// The namespace that the budget covers.
    pub guarded: &'static str,
}

struct Wire(Arc<Mutex<Kube>>);

impl Api for Wire {
    fn take(&self) -> News {
        let mut kube = self.0.lock().unwrap();
        let mut news = mem::take(&mut kube.news);
        // As the link does, it gives only the latest state of each.
        news.pods = BTreeMap::from_iter(news.pods).into_iter().collect();
        news.nodes = BTreeMap::from_iter(news.nodes).into_iter().collect();
        News { standing: kube.standing.clone(), trouble: kube.trouble.clone(), ..news }
    }

    fn send(&self, orders: Vec<Order>) {
        self.0.lock().unwrap().orders.extend(orders);
    }

    fn tell(&self, notices: Vec<(PodId, Notice)>) {
        self.0.lock().unwrap().notices.extend(notices);
    }

    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), String> {
        self.0.lock().unwrap().patches.extend(patches);
        Ok(())
    }

    fn write_config(&self, text: &str) -> Result<(), String> {
        let mut kube = self.0.lock().unwrap();
        if kube.refuses_writes {
            return Err("the ConfigMap has changed".into());
        }
        kube.written.push(text.into());
        Ok(())
    }

    fn resign(&self) {}
}

pub struct World {
    kube: Arc<Mutex<Kube>>,
    pub shim: Shim,
    bell: Receiver<()>,
    pub now: Tick,
    made: i64,
}

pub fn config(yaml: &str) -> Config {
    body::configuration("allot.yaml", yaml.as_bytes()).unwrap().0
}

pub fn id(name: &str) -> PodId {
    let (namespace, name) = name.split_once('/').unwrap();
    PodNames { namespace: namespace.into(), name: name.into(), uid: name.into() }.into()
}

/// A waiting pod of Allot's that asks for so many cores.
pub fn pod(cpu: u128, wish: impl FnOnce(&mut Wish)) -> PodView {
    let request = [(ResourceName::cpu(), cpu * 1000)].into_iter().collect();
    let mut wanted = Wish::default();
    wish(&mut wanted);
    PodView {
        created: 0,
        form: Arc::new(PodForm { request, ..PodForm::default() }),
        labels: Arc::default(),
        wish: Some(Arc::new(wanted)),
        stage: Stage::Waiting { nominated: None },
        is_leaving: false,
    }
}

pub fn plain(cpu: u128) -> PodView {
    pod(cpu, |_| {})
}

pub fn foreign(cpu: u128, node: &str) -> PodView {
    PodView { wish: None, stage: Stage::Bound(node.into()), ..plain(cpu) }
}

pub fn member(cpu: u128, app: &str, size: u32) -> PodView {
    pod(cpu, |it| (it.application, it.gang_size) = (Some(app.into()), Some(size)))
}

impl World {
    /// With a node `n0`, `n1`, … of so many cores for each of `nodes`.
    pub fn new(yaml: &str, nodes: &[u128]) -> Self {
        Self::with_config_map(yaml, nodes, None)
    }

    pub fn with_config_map(yaml: &str, nodes: &[u128], config_map: Option<&str>) -> Self {
        let kube = Arc::new(Mutex::new(Kube { standing: Standing::Leader(1), ..Kube::default() }));
        let (shim, bell) = start(&kube, config(yaml), config_map);
        let world = Self { kube, shim, bell, now: Tick(1_000_000), made: 0 };
        for (number, &cpu) in nodes.iter().enumerate() {
            world.put_node(&format!("n{number}"), cpu, &[]);
        }
        world
    }

    /// Another process takes over, and lists everything afresh.
    pub fn restart(&mut self) {
        let config = Config::clone(self.shim.config());
        (self.shim, self.bell) = start(&self.kube, config, None);
        let mut kube = self.kube();
        let nodes = kube.nodes.values().map(|it| (it.name.as_str().into(), Some(it.clone())));
        let pods = kube.pods.iter().map(|(id, view)| (id.clone(), Some(view.clone())));
        kube.news = News { nodes: nodes.collect(), pods: pods.collect(), ..News::default() };
        kube.orders.clear();
    }

    pub fn kube(&self) -> MutexGuard<'_, Kube> {
        self.kube.lock().unwrap()
    }

    pub fn put_node(&self, name: &str, cpu: u128, labels: &[(&str, &str)]) {
        let node = NodeSpec {
            name: name.into(),
            labels: labels.iter().map(|&(key, it)| (key.parse().unwrap(), it.into())).collect(),
            resources: [(ResourceName::cpu(), cpu * 1000)].into_iter().collect(),
            ..NodeSpec::default()
        };
        self.set_node(name, Some(node));
    }

    pub fn set_node(&self, name: &str, node: Option<NodeSpec>) {
        let mut kube = self.kube();
        kube.nodes.remove(name);
        kube.nodes.extend(node.clone().map(|node| (name.into(), node)));
        kube.news.nodes.push((name.into(), node));
    }

    pub fn create(&mut self, name: &str, mut view: PodView) {
        self.made += 1;
        view.created = self.made;
        if let Some(wish) = &mut view.wish {
            Arc::make_mut(wish).owner = ("Pod".into(), id(name).name.to_string());
        }
        self.kube().put(id(name), Some(view));
    }

    pub fn change(&self, name: &str, change: impl FnOnce(&mut PodView)) {
        let mut kube = self.kube();
        let mut view = kube.pods[&id(name)].clone();
        change(&mut view);
        kube.put(id(name), Some(view));
    }

    pub fn delete(&self, name: &str) {
        self.kube().put(id(name), None);
    }

    /// One step, whose orders are left for the test to answer.
    pub fn step(&mut self) {
        self.now.0 += 10;
        self.shim.step(self.now);
    }

    /// Steps, with every order carried out, until none follows.
    pub fn settle(&mut self) {
        for _ in 0..1000 {
            self.step();
            let mut kube = self.kube();
            let orders = mem::take(&mut kube.orders);
            if orders.is_empty() && self.shim.next_wake() > self.now {
                return;
            }
            orders.into_iter().for_each(|order| kube.carry_out(order));
        }
        panic!("the shim never comes to rest");
    }

    pub fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now.0 += 1000;
            self.settle();
        }
    }

    /// Gives each order that has been sent this outcome, and does nothing.
    pub fn answer(&self, outcome: &Outcome) {
        let mut kube = self.kube();
        let orders = mem::take(&mut kube.orders);
        kube.news.outcomes.extend(orders.into_iter().map(|order| (order, outcome.clone())));
    }

    pub fn node_of(&self, name: &str) -> Option<String> {
        match &self.kube().pods[&id(name)].stage {
            Stage::Bound(node) => Some(node.to_string()),
            _ => None,
        }
    }

    pub fn names(&self, test: impl Fn(&PodView) -> bool) -> Vec<String> {
        let kube = self.kube();
        let pods = kube.pods.iter().filter(|(_, view)| test(view));
        pods.map(|(id, _)| format!("{}/{}", id.namespace, id.name)).collect()
    }

    pub fn bound(&self) -> Vec<String> {
        self.names(|view| view.wish.is_some() && matches!(view.stage, Stage::Bound(_)))
    }

    pub fn leaving(&self) -> Vec<String> {
        self.names(|view| view.is_leaving)
    }

    pub fn app(&self, id: &str) -> AppRow {
        query::app(self.shim.shown(), id, Window::first(0)).unwrap().app
    }

    /// The reason and the message of the next condition that the pod is given.
    pub fn condition(&mut self, name: &str) -> (&'static str, String) {
        for _ in 0..200 {
            let told = self.kube().notices.iter().rev().find_map(|(pod, notice)| match notice {
                Notice::Waiting { reason, message, .. } if *pod == id(name) => {
                    Some((*reason, message.clone()))
                }
                _ => None,
            });
            if let Some(told) = told {
                return told;
            }
            self.now.0 += 100;
            self.settle();
            self.bell.recv_timeout(Duration::from_millis(50)).ok();
        }
        panic!("{name} is never told why it waits");
    }
}

fn start(
    kube: &Arc<Mutex<Kube>>,
    config: Config,
    config_map: Option<&str>,
) -> (Shim, Receiver<()>) {
    let cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).unwrap();
    let options =
        Options { config_map: config_map.map(Into::into), gang_timeout: Duration::from_secs(20) };
    let (ring, bell) = channel();
    let shim =
        Shim::new(Wire(kube.clone()), cluster, options, move || ring.send(()).unwrap_or_default());
    (shim.unwrap(), bell)
}

impl Kube {
    pub fn put(&mut self, id: PodId, view: Option<PodView>) {
        self.pods.remove(&id);
        self.pods.extend(view.clone().map(|view| (id.clone(), view)));
        self.news.pods.push((id, view));
    }

    pub fn carry_out(&mut self, order: Order) {
        let outcome = self.effect(&order);
        self.news.outcomes.push((order, outcome));
    }

    pub fn effect(&mut self, order: &Order) -> Outcome {
        let (Order::Bind(id, _) | Order::TryEviction(id) | Order::Evict(id)) = order;
        let is_guarded = *id.namespace == *self.guarded;
        let changed = match (order, self.pods.get(id).cloned()) {
            (Order::Bind(_, node), Some(view @ PodView { stage: Stage::Waiting { .. }, .. })) => {
                PodView { stage: Stage::Bound(node.clone()), ..view }
            }
            (Order::Bind(..), _) => return Outcome::Refused("conflict".into()),
            (_, Some(_)) if is_guarded && self.budget == Some(0) => {
                return Outcome::Refused("the disruption budget allows none".into());
            }
            (Order::Evict(_), Some(view)) => {
                self.budget = self.budget.map(|left| left - u32::from(is_guarded));
                PodView { is_leaving: true, ..view }
            }
            _ => return Outcome::Done,
        };
        self.put(id.clone(), Some(changed));
        Outcome::Done
    }
}
