//! A Kubernetes that does what a test tells it to, and a shim that schedules it.

use std::collections::BTreeMap;
use std::mem;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use allot_core::{Cluster, ClusterTime, query};
use allot_model::ResourceName;
use allot_model::query::Paging;
use allot_model::report::AppRow;
use allot_model::spec::{ClusterSpec, Config, NodeSpec};
use allot_shim::{
    ActionResult, ClusterApi, ClusterUpdate, Leadership, NodePatch, PodAction, PodId, PodIdentity,
    PodInfo, PodRequirements, SchedulingSpec, SchedulingState, Shim, ShimOptions, StatusUpdate,
    WriteError,
};
use allot_sources::loader;

#[derive(Default)]
pub struct FakeCluster {
    pub nodes: BTreeMap<String, NodeSpec>,
    pub pods: BTreeMap<PodId, PodInfo>,
    pub update: ClusterUpdate,
    pub leadership: Leadership,
    pub watch_error: Option<String>,
    /// Those that have been sent, and not carried out yet.
    pub actions: Vec<PodAction>,
    pub status_updates: Vec<(PodId, StatusUpdate)>,
    pub patches: Vec<(String, NodePatch)>,
    pub written: Vec<String>,
    pub refuses_writes: bool,
    /// How many more pods may be evicted; `None` is any number.
    pub budget: Option<u32>,
    /// The namespace that the budget covers.
    pub budget_namespace: &'static str,
}

struct FakeApi(Arc<Mutex<FakeCluster>>);

impl ClusterApi for FakeApi {
    fn take(&self) -> ClusterUpdate {
        let mut kube = self.0.lock().unwrap();
        let mut update = mem::take(&mut kube.update);
        // Like the real connection, it reports only the latest state of each object.
        update.pods = BTreeMap::from_iter(update.pods).into_iter().collect();
        update.nodes = BTreeMap::from_iter(update.nodes).into_iter().collect();
        ClusterUpdate {
            leadership: kube.leadership.clone(),
            watch_error: kube.watch_error.clone(),
            ..update
        }
    }

    fn send(&self, actions: Vec<PodAction>) {
        self.0.lock().unwrap().actions.extend(actions);
    }

    fn update_status(&self, status_updates: Vec<(PodId, StatusUpdate)>) {
        self.0.lock().unwrap().status_updates.extend(status_updates);
    }

    fn patch_nodes(&self, patches: Vec<(String, NodePatch)>) -> Result<(), WriteError> {
        self.0.lock().unwrap().patches.extend(patches);
        Ok(())
    }

    fn write_config(&self, text: &str) -> Result<(), WriteError> {
        let mut kube = self.0.lock().unwrap();
        if kube.refuses_writes {
            return Err(WriteError::ConfigMapConflict("allot/allot".into()));
        }
        kube.written.push(text.into());
        Ok(())
    }

    fn resign(&self) {}
}

pub struct Fixture {
    kube: Arc<Mutex<FakeCluster>>,
    pub shim: Shim,
    wake: Receiver<()>,
    pub now: ClusterTime,
    made: u64,
}

pub fn config(yaml: &str) -> Config {
    loader::configuration("allot.yaml", yaml.as_bytes()).unwrap().0
}

pub fn id(name: &str) -> PodId {
    let (namespace, name) = name.split_once('/').unwrap();
    PodIdentity { namespace: namespace.into(), name: name.into(), uid: name.into() }.into()
}

/// A waiting pod of Allot's that asks for so many cores.
pub fn pod(cpu: u128, intent: impl FnOnce(&mut SchedulingSpec)) -> PodInfo {
    let request = [(ResourceName::cpu(), cpu * 1000)].into_iter().collect();
    let mut wanted = SchedulingSpec::default();
    intent(&mut wanted);
    PodInfo {
        created: 0,
        requirements: Arc::new(PodRequirements { request, ..PodRequirements::default() }),
        intent: Some(Arc::new(wanted)),
        state: SchedulingState::Waiting { nominated: None },
        is_terminating: false,
    }
}

pub fn plain(cpu: u128) -> PodInfo {
    pod(cpu, |_| {})
}

pub fn foreign(cpu: u128, node: &str) -> PodInfo {
    PodInfo { intent: None, state: SchedulingState::Bound(node.into()), ..plain(cpu) }
}

pub fn member(cpu: u128, app: &str, size: u32) -> PodInfo {
    pod(cpu, |it| (it.application, it.gang_size) = (Some(app.into()), Some(size)))
}

impl Fixture {
    /// With a node `n0`, `n1`, … of so many cores for each of `nodes`.
    pub fn new(yaml: &str, nodes: &[u128]) -> Self {
        Self::with_config_map(yaml, nodes, None)
    }

    pub fn with_config_map(yaml: &str, nodes: &[u128], config_map: Option<&str>) -> Self {
        let kube = Arc::new(Mutex::new(FakeCluster {
            leadership: Leadership::Leader(1),
            ..FakeCluster::default()
        }));
        let (shim, wake) = start(&kube, config(yaml), config_map);
        let fixture = Self { kube, shim, wake, now: ClusterTime(1_000_000), made: 0 };
        for (number, &cpu) in nodes.iter().enumerate() {
            fixture.put_node(&format!("n{number}"), cpu, &[]);
        }
        fixture
    }

    /// Another process takes over, and lists everything afresh.
    pub fn restart(&mut self) {
        let config = Config::clone(self.shim.config());
        (self.shim, self.wake) = start(&self.kube, config, None);
        let mut kube = self.kube();
        let nodes = kube.nodes.values().map(|it| (it.name.as_str().into(), Some(it.clone())));
        let pods = kube.pods.iter().map(|(id, info)| (id.clone(), Some(info.clone())));
        kube.update = ClusterUpdate {
            nodes: nodes.collect(),
            pods: pods.collect(),
            ..ClusterUpdate::default()
        };
        kube.actions.clear();
    }

    pub fn kube(&self) -> MutexGuard<'_, FakeCluster> {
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
        kube.update.nodes.push((name.into(), node));
    }

    pub fn create(&mut self, name: &str, mut info: PodInfo) {
        self.made += 1;
        info.created = self.made;
        if let Some(intent) = &mut info.intent {
            Arc::make_mut(intent).owner = ("Pod".into(), id(name).name.to_string());
        }
        self.kube().put(id(name), Some(info));
    }

    pub fn change(&self, name: &str, change: impl FnOnce(&mut PodInfo)) {
        let mut kube = self.kube();
        let mut info = kube.pods[&id(name)].clone();
        change(&mut info);
        kube.put(id(name), Some(info));
    }

    pub fn delete(&self, name: &str) {
        self.kube().put(id(name), None);
    }

    /// One step, whose actions are left for the test to answer.
    pub fn step(&mut self) {
        self.now.0 += 10;
        self.shim.step(self.now);
    }

    /// Steps, with every action carried out, until none follows.
    pub fn settle(&mut self) {
        for _ in 0..1000 {
            self.step();
            let mut kube = self.kube();
            let actions = mem::take(&mut kube.actions);
            if actions.is_empty() && self.shim.next_wake() > self.now {
                return;
            }
            actions.into_iter().for_each(|action| kube.carry_out(action));
        }
        panic!("the shim never comes to rest");
    }

    pub fn pass(&mut self, seconds: u64) {
        for _ in 0..seconds {
            self.now.0 += 1000;
            self.settle();
        }
    }

    /// Gives each action that has been sent this result, without carrying it out.
    pub fn answer(&self, result: &ActionResult) {
        let mut kube = self.kube();
        let actions = mem::take(&mut kube.actions);
        kube.update.results.extend(actions.into_iter().map(|action| (action, result.clone())));
    }

    pub fn node_of(&self, name: &str) -> Option<String> {
        match &self.kube().pods[&id(name)].state {
            SchedulingState::Bound(node) => Some(node.to_string()),
            _ => None,
        }
    }

    pub fn names(&self, test: impl Fn(&PodInfo) -> bool) -> Vec<String> {
        let kube = self.kube();
        let pods = kube.pods.iter().filter(|(_, info)| test(info));
        pods.map(|(id, _)| format!("{}/{}", id.namespace, id.name)).collect()
    }

    pub fn bound(&self) -> Vec<String> {
        self.names(|info| info.intent.is_some() && matches!(info.state, SchedulingState::Bound(_)))
    }

    pub fn leaving(&self) -> Vec<String> {
        self.names(|info| info.is_terminating)
    }

    pub fn app(&self, id: &str) -> AppRow {
        query::app(self.shim.actual(), id, Paging::first(0)).unwrap().app
    }

    /// The reason and the message of the next condition that the pod is given.
    pub fn condition(&mut self, name: &str) -> (&'static str, String) {
        for _ in 0..200 {
            let explained_at =
                self.kube().status_updates.iter().rev().find_map(|(pod, status_update)| {
                    match status_update {
                        StatusUpdate::Waiting { reason, message, .. } if *pod == id(name) => {
                            Some((*reason, message.clone()))
                        }
                        _ => None,
                    }
                });
            if let Some(explained_at) = explained_at {
                return explained_at;
            }
            self.now.0 += 100;
            self.settle();
            self.wake.recv_timeout(Duration::from_millis(50)).ok();
        }
        panic!("{name} is never told why it waits");
    }
}

fn start(
    kube: &Arc<Mutex<FakeCluster>>,
    config: Config,
    config_map: Option<&str>,
) -> (Shim, Receiver<()>) {
    let cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).unwrap();
    let options = ShimOptions {
        config_map: config_map.map(Into::into),
        gang_timeout: Duration::from_secs(20),
    };
    let (ring, wake) = channel();
    let shim = Shim::new(FakeApi(kube.clone()), cluster, options, move || {
        ring.send(()).unwrap_or_default()
    });
    (shim.unwrap(), wake)
}

impl FakeCluster {
    pub fn put(&mut self, id: PodId, info: Option<PodInfo>) {
        self.pods.remove(&id);
        self.pods.extend(info.clone().map(|info| (id.clone(), info)));
        self.update.pods.push((id, info));
    }

    pub fn carry_out(&mut self, action: PodAction) {
        let result = self.effect(&action);
        self.update.results.push((action, result));
    }

    pub fn effect(&mut self, action: &PodAction) -> ActionResult {
        let (PodAction::Bind(id, _) | PodAction::DryRunEviction(id) | PodAction::Evict(id)) =
            action;
        let is_guarded = *id.namespace == *self.budget_namespace;
        let changed = match (action, self.pods.get(id).cloned()) {
            (
                PodAction::Bind(_, node),
                Some(info @ PodInfo { state: SchedulingState::Waiting { .. }, .. }),
            ) => PodInfo { state: SchedulingState::Bound(node.clone()), ..info },
            (PodAction::Bind(..), _) => return ActionResult::Refused("conflict".into()),
            (_, Some(_)) if is_guarded && self.budget == Some(0) => {
                return ActionResult::Refused("the disruption budget allows none".into());
            }
            (PodAction::Evict(_), Some(info)) => {
                self.budget = self.budget.map(|left| left - u32::from(is_guarded));
                PodInfo { is_terminating: true, ..info }
            }
            _ => return ActionResult::Done,
        };
        self.put(id.clone(), Some(changed));
        ActionResult::Done
    }
}
