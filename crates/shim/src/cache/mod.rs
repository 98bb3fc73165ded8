//! The scheduler's cache: the core's cluster, kept in step with Kubernetes and with the shim's own
//! decisions. As in kube-scheduler, a pod is *assumed* on its node until the watch shows it bound,
//! and *forgotten* if its bind fails.
//!
//! Invariant: after [`Cache::sync`], every bound or assumed pod that is not a victim is in the
//! cluster exactly once: as a task of its application, or else as a foreign task, which takes room
//! on its node but counts against no queue.

mod app_spec;
mod apps;
mod gang;
mod nodes;
mod pod;
mod sync;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use allot_core::{Cluster, StartedTask};
use allot_kube::workloads::QueueResolver;

pub(crate) use self::apps::{App, AppNumber};
use self::apps::{Apps, PendingGroup};
pub(crate) use self::gang::Gang;
pub(crate) use self::pod::{BindState, Placement, Pod};
use self::pod::{PodAccounting, node_of};
use crate::{PodId, PodInfo};

pub(crate) struct Cache {
    pub cluster: Cluster,
    pub apps: Apps,
    /// The applications that had pending pods when they were last synced.
    pub waiting: BTreeSet<AppNumber>,
    /// The applications whose gangs have changed since the gang timeouts were last checked.
    pub changed_gangs: BTreeSet<AppNumber>,
    /// Rises with every change that could alter a decision.
    pub generation: u64,
    pods: HashMap<PodId, Pod>,
    pods_by_node: HashMap<Arc<str>, HashSet<PodId>>,
    /// Whether any pod has had a pod affinity, an anti-affinity or a spread constraint.
    has_rules_about_pods: bool,
    queues: QueueResolver,
    /// What the next [`Cache::sync`] must update in the cluster.
    dirty_apps: BTreeSet<AppNumber>,
    dirty_nodes: HashSet<Arc<str>>,
    /// The generation at which placements last needed revalidation: on one node, and on all.
    node_invalidated_at: HashMap<Arc<str>, u64>,
    all_invalidated_at: u64,
    /// A message for each node that the cluster cannot hold as Kubernetes has it.
    node_problems: HashMap<Arc<str>, String>,
}

impl Cache {
    pub fn new(mut cluster: Cluster) -> Self {
        cluster.use_external_runtime();
        Self {
            queues: QueueResolver::new(&cluster.describe_config()),
            cluster,
            apps: Apps::default(),
            waiting: BTreeSet::new(),
            changed_gangs: BTreeSet::new(),
            generation: 0,
            pods: HashMap::new(),
            pods_by_node: HashMap::new(),
            has_rules_about_pods: false,
            dirty_apps: BTreeSet::new(),
            dirty_nodes: HashSet::new(),
            node_invalidated_at: HashMap::new(),
            all_invalidated_at: 0,
            node_problems: HashMap::new(),
        }
    }

    pub fn pod(&self, id: &PodId) -> Option<&Pod> {
        self.pods.get(id)
    }

    pub fn app_of(&self, id: &PodId) -> Option<&App> {
        self.apps.get(self.pods.get(id)?.app?)
    }

    /// An application's pods, oldest first.
    pub fn pods_of<'a>(&'a self, app: &'a App) -> impl Iterator<Item = (&'a PodId, &'a Pod)> {
        app.pods.iter().filter_map(|(_, id)| Some((id, self.pods.get(id)?)))
    }

    pub fn waiting_apps(&self) -> impl Iterator<Item = (AppNumber, &App)> {
        self.waiting.iter().filter_map(|&number| Some((number, self.apps.get(number)?)))
    }

    /// The pods that the watch shows bound to a node. Assumed pods are not among them.
    pub fn pods_on(&self, node: &str) -> impl Iterator<Item = (&PodId, &Pod)> {
        let ids = self.pods_by_node.get(node).into_iter().flatten();
        ids.filter_map(|id| self.pods.get_key_value(id))
    }

    /// Unlike [`Cache::change_pod`] this marks nothing dirty, so use it only for the bind state.
    pub fn placement_mut(&mut self, id: &PodId) -> Option<&mut Placement> {
        self.pods.get_mut(id)?.placement.as_mut()
    }

    pub fn change_pod<T>(&mut self, id: &PodId, change: impl FnOnce(&mut Pod) -> T) -> Option<T> {
        let pod = self.pods.get_mut(id)?;
        self.dirty_apps.extend(pod.app);
        Some(change(pod))
    }

    pub fn change_app(&mut self, number: AppNumber, change: impl FnOnce(&mut App)) {
        self.dirty_apps.insert(number);
        self.apps.get_mut(number).map(change);
    }

    pub fn update_pods(&mut self, mut changes: Vec<(PodId, Option<PodInfo>)>) {
        // Oldest first, since applications queue in the order in which they are created here.
        // Among pods of one age, those that name a queue go first, so that the others can join
        // them.
        let sort_key = |info: &PodInfo| {
            (info.created, info.intent.as_ref().is_none_or(|spec| spec.queue.is_none()))
        };
        changes.sort_by_key(|(_, info)| info.as_ref().map(sort_key));
        for (id, info) in changes {
            self.update_pod(id, info);
        }
    }

    fn update_pod(&mut self, id: PodId, info: Option<PodInfo>) {
        let affinity = info.as_ref().map(|info| &info.requirements.affinity);
        self.has_rules_about_pods |= affinity.is_some_and(|own| own.selectors().next().is_some());
        let old = self.pods.remove(&id);
        let old_node = old.as_ref().and_then(Pod::node).cloned();
        let was_in = old.as_ref().and_then(membership);
        let node = info.as_ref().and_then(node_of).cloned();
        let (new, is_change) = match (old, info) {
            (Some(mut pod), Some(info)) => {
                let spec_changed = pod.info.intent != info.intent;
                let is_change = pod.update(info);
                pod.app = if spec_changed { self.app_for(&id, &pod.info) } else { pod.app };
                (Some(pod), is_change)
            }
            (None, Some(info)) => {
                let app = self.app_for(&id, &info);
                (Some(Pod::new(info, app)), true)
            }
            (old, None) => (None, old.is_some()),
        };
        let is_in = new.as_ref().and_then(membership);
        if was_in != is_in {
            if let Some((number, created)) = was_in {
                self.change_app(number, |app| _ = app.pods.remove(&(created, id.clone())));
            }
            if let Some((number, created)) = is_in {
                self.change_app(number, |app| _ = app.pods.insert((created, id.clone())));
            }
        }
        if old_node != node {
            self.move_between_nodes(&id, old_node.as_ref(), node.as_ref());
        }
        if is_change {
            self.note_change(new.as_ref(), [was_in, is_in], [old_node, node]);
        }
        self.pods.extend(new.map(|pod| (id, pod)));
    }

    fn app_for(&mut self, id: &PodId, info: &PodInfo) -> Option<AppNumber> {
        Some(self.apps.find_or_create(&id.namespace, info.intent.as_ref()?))
    }

    fn move_between_nodes(&mut self, id: &PodId, from: Option<&Arc<str>>, to: Option<&Arc<str>>) {
        if let Some(node) = from
            && let Some(pods) = self.pods_by_node.get_mut(node)
        {
            pods.remove(id);
            if pods.is_empty() {
                self.pods_by_node.remove(node);
                self.node_invalidated_at.remove(node);
            }
        }
        if let Some(node) = to {
            self.pods_by_node.entry(node.clone()).or_default().insert(id.clone());
        }
    }

    /// Records a change to a pod that the shim did not cause. Each pair is before and after.
    fn note_change(
        &mut self,
        pod: Option<&Pod>,
        apps: [Option<AppMembership>; 2],
        nodes: [Option<Arc<str>>; 2],
    ) {
        self.generation += 1;
        let numbers = apps.iter().flatten().map(|&(number, _)| number);
        self.dirty_apps.extend(numbers.clone());
        let is_queued = |number| self.apps.get(number).is_some_and(|app| app.queue.is_some());
        if apps == [None, None] || !numbers.into_iter().all(is_queued) {
            self.dirty_nodes.extend(nodes.iter().flatten().cloned());
        }
        let occupied = pod.and_then(|pod| match pod.actual() {
            PodAccounting::OnNode(node) if !pod.info.is_terminating => {
                Some((node, pod.app.is_some()))
            }
            _ => None,
        });
        // Allot's own pods count against quotas, and pod affinity reaches across nodes, so either
        // may invalidate a placement anywhere. Any other pod affects only its node.
        let affects_affinity = self.has_rules_about_pods && nodes.iter().any(Option::is_some);
        match occupied {
            _ if affects_affinity => self.all_invalidated_at = self.generation,
            Some((_, true)) => self.all_invalidated_at = self.generation,
            Some((node, false)) => {
                self.node_invalidated_at.insert(node.clone(), self.generation);
            }
            None => {}
        }
    }

    /// Marks every application and node dirty, and invalidates every placement.
    fn invalidate_all(&mut self) {
        self.dirty_apps.extend(self.apps.all.keys());
        self.dirty_nodes.extend(self.pods_by_node.keys().cloned());
        self.invalidate_placements();
    }

    /// Revalidates every assumed pod before its bind is sent.
    pub fn invalidate_placements(&mut self) {
        self.generation += 1;
        self.all_invalidated_at = self.generation;
    }

    /// Whether a placement on `node` that was valid at `generation` must be validated again.
    pub fn is_invalidated(&self, node: &str, generation: u64) -> bool {
        self.all_invalidated_at > generation
            || self.node_invalidated_at.get(node).is_some_and(|&at| at > generation)
    }

    /// Assumes the oldest pending pod of a group on the node where a round has started a task.
    pub fn assume(&mut self, start: StartedTask) -> Option<PodId> {
        let number = self.apps.number(&start.app)?;
        let app = self.apps.get_mut(number)?;
        let pending = app.pending_groups.iter_mut().find(|pending| pending.group == start.group)?;
        let id = pending.pods.pop_front()?;
        let placement = Placement::new(start.node, start.borrowed, self.generation);
        self.pods.get_mut(&id)?.placement = Some(placement);
        self.cluster.name_task(&app.id, start.number, id.name.to_string());
        if app.gang.is_some() {
            self.dirty_apps.insert(number);
        }
        Some(id)
    }

    /// Makes an assumed pod pending again, because of `cause`.
    pub fn forget(&mut self, id: &PodId, cause: &str) {
        let Some(app) = self.app_of(id).map(|app| app.id.clone()) else { return };
        if self.change_pod(id, |pod| pod.placement.take()).flatten().is_some() {
            self.cluster.forget_start(&app, &id.name, cause);
            // Other placements may have relied on this pod for their affinity.
            if self.has_rules_about_pods {
                self.invalidate_placements();
            }
        }
    }

    /// Forgets every placement, victim, backoff and protection. Called when the leader changes.
    pub fn forget_decisions(&mut self) {
        for pod in self.pods.values_mut() {
            let had_placement =
                pod.placement.take().is_some() | pod.backoff_reason.take().is_some();
            if had_placement | std::mem::take(&mut pod.is_victim) {
                self.dirty_apps.extend(pod.app);
            }
        }
        for (&number, app) in &mut self.apps.all {
            app.explained_at = None;
            self.changed_gangs.extend(app.gang.is_some().then_some(number));
            self.dirty_apps.extend(std::mem::take(&mut app.is_protected).then_some(number));
        }
    }
}

/// A pod's application, and the pod's creation time.
type AppMembership = (AppNumber, u64);

fn membership(pod: &Pod) -> Option<AppMembership> {
    Some((pod.app?, pod.info.created))
}
