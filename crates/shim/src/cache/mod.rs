//! The core's cluster, kept in step with Kubernetes and with what the shim has decided.
//!
//! Invariant: once [settled](Books::settle), every pod that holds room or is promised some, and is
//! no victim, is in the cluster exactly once: as a task of its application, else as foreign work.

mod affinity_labels;
mod app_spec;
mod apps;
mod gang;
mod nodes;
mod pod;
mod queues;
mod sync;

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use allot_core::{Cluster, Started};

use self::affinity_labels::Marks;
use self::apps::Apps;
pub(crate) use self::apps::{App, AppNumber};
pub(crate) use self::pod::{Binding, Pod, Seat};
use self::pod::{Role, node_of};
use self::queues::Queues;
use crate::{PodId, PodView};

pub(crate) struct Books {
    pub cluster: Cluster,
    pub apps: Apps,
    /// The applications that have pods waiting, or have had since they were last followed.
    pub waiting: BTreeSet<AppNumber>,
    /// Those whose gangs have changed since somebody last took this.
    pub changed_gangs: BTreeSet<AppNumber>,
    /// Rises with every change that could alter a decision.
    pub serial: u64,
    pods: HashMap<PodId, Pod>,
    bound: HashMap<Arc<str>, HashSet<PodId>>,
    marks: Marks,
    queues: Queues,
    /// What the cluster is still to hear of.
    stale_apps: BTreeSet<AppNumber>,
    stale_nodes: HashSet<Arc<str>>,
    /// The serial at which a seat on each node, and on any, last came into doubt.
    shaken: HashMap<Arc<str>, u64>,
    all_shaken: u64,
    /// What is wrong with each node that is not as Kubernetes has it.
    node_faults: HashMap<Arc<str>, String>,
}

impl Books {
    pub fn new(mut cluster: Cluster) -> Self {
        cluster.steer();
        let (apps, waiting, changed_gangs, pods, bound, marks) = Default::default();
        let (stale_apps, stale_nodes, shaken, node_faults) = Default::default();
        Self {
            queues: Queues::new(&cluster.describe_config()),
            cluster,
            apps,
            waiting,
            changed_gangs,
            serial: 0,
            pods,
            bound,
            marks,
            stale_apps,
            stale_nodes,
            shaken,
            all_shaken: 0,
            node_faults,
        }
    }

    pub fn pod(&self, id: &PodId) -> Option<&Pod> {
        self.pods.get(id)
    }

    pub fn app_of(&self, id: &PodId) -> Option<&App> {
        self.apps.get(self.pods.get(id)?.app?)
    }

    /// The pods that Kubernetes has on a node.
    pub fn pods_on(&self, node: &str) -> impl Iterator<Item = (&PodId, &Pod)> {
        self.bound.get(node).into_iter().flatten().filter_map(|id| self.pods.get_key_value(id))
    }

    /// The seat of a pod, for a change that is nothing to the core.
    pub fn seat_mut(&mut self, id: &PodId) -> Option<&mut Seat> {
        self.pods.get_mut(id)?.seat.as_mut()
    }

    pub fn change_pod<T>(&mut self, id: &PodId, change: impl FnOnce(&mut Pod) -> T) -> Option<T> {
        let pod = self.pods.get_mut(id)?;
        self.stale_apps.extend(pod.app);
        Some(change(pod))
    }

    pub fn change_app<T>(
        &mut self,
        app: AppNumber,
        change: impl FnOnce(&mut App) -> T,
    ) -> Option<T> {
        self.stale_apps.insert(app);
        self.apps.get_mut(app).map(change)
    }

    pub fn take_pods(&mut self, mut changes: Vec<(PodId, Option<PodView>)>) {
        // Applications get their places in line by their oldest pods.
        let names_none = |view: &PodView| view.wish.as_ref().is_none_or(|it| it.queue.is_none());
        let age = |view: &Option<PodView>| view.as_ref().map(|it| (it.created, names_none(it)));
        changes.sort_by_key(|(_, view)| age(view));
        for (id, view) in changes {
            self.take_pod(id, view);
        }
    }

    fn take_pod(&mut self, id: PodId, view: Option<PodView>) {
        if view.as_ref().is_some_and(|view| self.marks.learn(&view.form.neighbours)) {
            self.doubt_everything();
        }
        let old = self.pods.remove(&id);
        let (left, was_in) = (old.as_ref().and_then(Pod::node).cloned(), old.as_ref().map(place));
        let node = view.as_ref().and_then(node_of).cloned();
        let (new, is_change) = match (old, view) {
            (Some(mut pod), Some(view)) => {
                let is_rehomed = pod.view.wish != view.wish;
                let is_change = pod.update(view);
                pod.app = if is_rehomed { self.home(&id, &pod.view) } else { pod.app };
                (Some(pod), is_change)
            }
            (None, Some(view)) => {
                let app = self.home(&id, &view);
                (Some(Pod::new(view, app)), true)
            }
            (old, None) => (None, old.is_some()),
        };
        let is_in = new.as_ref().map(place);
        if was_in != is_in {
            self.move_between_apps(&id, was_in.flatten(), is_in.flatten());
        }
        if left != node {
            self.move_between_nodes(&id, left.as_ref(), node.as_ref());
        }
        if is_change {
            self.note_change(new.as_ref(), [was_in.flatten(), is_in.flatten()], [left, node]);
        }
        self.pods.extend(new.map(|pod| (id, pod)));
    }

    fn home(&mut self, id: &PodId, view: &PodView) -> Option<AppNumber> {
        Some(self.apps.enter(&id.namespace, view.wish.as_ref()?))
    }

    fn move_between_apps(&mut self, id: &PodId, from: Option<Place>, to: Option<Place>) {
        if let Some((number, created)) = from {
            self.change_app(number, |app| app.pods.remove(&(created, id.clone())));
        }
        if let Some((number, created)) = to {
            self.change_app(number, |app| app.pods.insert((created, id.clone())));
        }
    }

    fn move_between_nodes(&mut self, id: &PodId, from: Option<&Arc<str>>, to: Option<&Arc<str>>) {
        if let Some((node, pods)) = from.and_then(|node| Some((node, self.bound.get_mut(node)?))) {
            pods.remove(id);
            if pods.is_empty() {
                self.bound.remove(node);
                self.shaken.remove(node);
            }
        }
        if let Some(node) = to {
            self.bound.entry(node.clone()).or_default().insert(id.clone());
        }
    }

    /// A pod has changed in a way that the shim did not bring about. Each pair is before and after.
    fn note_change(
        &mut self,
        pod: Option<&Pod>,
        apps: [Option<Place>; 2],
        nodes: [Option<Arc<str>>; 2],
    ) {
        self.serial += 1;
        let numbers = apps.iter().flatten().map(|&(number, _)| number);
        self.stale_apps.extend(numbers.clone());
        let is_queued = |number| self.apps.get(number).is_some_and(|app| app.queue.is_some());
        if apps == [None, None] || !numbers.into_iter().all(is_queued) {
            self.stale_nodes.extend(nodes.iter().flatten().cloned());
        }
        let held = pod.and_then(|pod| match pod.present() {
            Role::Holds(node) if !pod.view.is_leaving => Some((node, pod.app.is_some())),
            _ => None,
        });
        // One of Allot's own counts against quotas, and rules about pods reach across nodes.
        let is_neighbour = self.marks.are_used() && nodes.iter().any(Option::is_some);
        match held {
            _ if is_neighbour => self.all_shaken = self.serial,
            Some((_, true)) => self.all_shaken = self.serial,
            Some((node, false)) => drop(self.shaken.insert(node.clone(), self.serial)),
            None => {}
        }
    }

    /// Has every application and every node's foreign work described afresh.
    fn doubt_everything(&mut self) {
        self.stale_apps.extend(self.apps.all.keys());
        self.stale_nodes.extend(self.bound.keys().cloned());
        self.shake();
    }

    /// Puts every seat in doubt.
    pub fn shake(&mut self) {
        self.serial += 1;
        self.all_shaken = self.serial;
    }

    /// Whether anything has happened since `serial` that may have spoilt a seat on `node`.
    pub fn is_shaken(&self, node: &str, serial: u64) -> bool {
        self.all_shaken > serial || self.shaken.get(node).is_some_and(|&at| at > serial)
    }

    /// Gives the room of a task that a round has started to the first pod in its line.
    pub fn promise(&mut self, start: Started) -> Option<PodId> {
        let number = self.apps.number(&start.app)?;
        let app = self.apps.get_mut(number)?;
        let id = app.lines.iter_mut().find(|line| line.group == start.group)?.pods.pop_front()?;
        let Started { node, borrowed, .. } = start;
        self.pods.get_mut(&id)?.seat =
            Some(Seat { node, borrowed, serial: self.serial, stage: Binding::Unsent });
        self.cluster.name_task(&app.id, start.number, id.name.to_string());
        if app.gang.is_some() {
            self.stale_apps.insert(number);
        }
        Some(id)
    }

    /// Makes a pod that has a seat wait again, for `cause`.
    pub fn take_back(&mut self, id: &PodId, cause: &str) {
        let Some(app) = self.app_of(id).map(|app| app.id.clone()) else { return };
        if self.change_pod(id, |pod| pod.seat.take()).flatten().is_some() {
            self.cluster.take_back(&app, &id.name, cause);
            // Other seats may have counted on it as a neighbour.
            if self.marks.are_used() {
                self.shake();
            }
        }
    }

    /// Forgets all that the shim has decided, and Kubernetes does not show.
    pub fn forget_decisions(&mut self) {
        for pod in self.pods.values_mut() {
            let had_seat = pod.seat.take().is_some() | pod.setback.take().is_some();
            if had_seat | std::mem::take(&mut pod.is_victim) {
                self.stale_apps.extend(pod.app);
            }
        }
        for (&number, app) in &mut self.apps.all {
            app.told = None;
            self.changed_gangs.extend(app.gang.is_some().then_some(number));
            self.stale_apps.extend(std::mem::take(&mut app.is_protected).then_some(number));
        }
    }
}

/// An application, and when its pod was made.
type Place = (AppNumber, i64);

fn place(pod: &Pod) -> Option<Place> {
    Some((pod.app?, pod.view.created))
}
