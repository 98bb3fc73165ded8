//! Turns cached objects into the specs of nodes, queues and applications, and tracks which of
//! those a change has touched. Files and a live cluster both go through here.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::sync::Arc;

use allot_model::disruption::DisruptionBudget;
use allot_model::format::{count, excerpt};
use allot_model::spec::{Config, QueueSpec};
use allot_model::{LabelKey, NameError, QueuePath};

use super::{CachedObject, Delta, ObjectCache};
use crate::admission;
use crate::objects::cluster::{ClusterObjects, Touched};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{DEFAULT_SCHEDULER, Pod};
use crate::watcher::Unavailable;
use crate::workloads::{AppChange, Context, QueueResolver, Workloads};

type Names = BTreeSet<Arc<str>>;

pub(crate) struct SpecCache {
    pub cache: ObjectCache,
    workloads: Workloads,
    queues: QueueResolver,
    user_label: Option<LabelKey>,
    /// What the applications' pods say of their queue, by namespace and application name.
    app_notes: BTreeMap<Arc<str>, BTreeMap<Arc<str>, Vec<String>>>,
    /// The namespaces that have a queue, or are about to.
    namespaces: Names,
    changed_nodes: Names,
    are_all_nodes_changed: bool,
    changed_namespaces: Names,
}

pub(crate) enum NamespaceQueue {
    /// A configured queue keeps its own limits.
    Configured(QueuePath),
    Automatic(Box<QueueSpec>),
}

impl SpecCache {
    pub fn new(config: &Config, user_label: Option<LabelKey>) -> Self {
        let queues = QueueResolver::new(config);
        Self {
            // YuniKorn's adapter tells its pods from those of other schedulers.
            cache: ObjectCache::new((!queues.is_for_yunikorn()).then_some(DEFAULT_SCHEDULER)),
            workloads: Workloads::default(),
            queues,
            user_label,
            app_notes: BTreeMap::new(),
            namespaces: Names::new(),
            changed_nodes: Names::new(),
            are_all_nodes_changed: false,
            changed_namespaces: Names::new(),
        }
    }

    pub fn objects(&self) -> &ClusterObjects {
        self.cache.objects()
    }

    /// A batch costs least with its pods last, since other objects then touch none of them.
    pub fn apply(&mut self, id: &ObjectId, delta: &Delta) {
        self.touch_policy(delta.old.as_ref());
        let touched = self.cache.apply(id, delta);
        self.touch_policy(delta.new.as_ref());
        match (id.kind, delta.new_pod()) {
            (ObjectKind::Node, _) => {}
            (_, Some(pod)) => {
                self.add_namespace(&id.namespace);
                self.workloads.insert_pod(pod.clone(), self.cache.objects());
            }
            (ObjectKind::Pod, None) => {
                self.workloads.remove_pod(&(id.namespace.clone(), id.name.clone()));
            }
            _ => self.workloads.object_changed(id, self.cache.objects()),
        }
        match id.kind {
            ObjectKind::PriorityClass => self.touch_all_namespaces(),
            ObjectKind::Namespace => self.touch_namespace(&id.name),
            ObjectKind::PersistentVolumeClaim | ObjectKind::PodDisruptionBudget => {
                self.touch_namespace(&id.namespace)
            }
            _ => {}
        }
        self.touch(touched);
    }

    pub fn set_watched(&mut self, kind: ObjectKind, outcome: Result<(), Unavailable>) {
        let before = self.objects().availability(kind);
        let touched = self.cache.set_watched(kind, outcome);
        self.touch(touched);
        if self.objects().availability(kind) != before {
            self.workloads.touch_all();
            self.touch_all_namespaces();
        }
    }

    fn touch(&mut self, touched: Touched) {
        self.workloads.touch(&touched);
        self.are_all_nodes_changed |= touched.all_nodes;
        self.changed_nodes.extend(touched.nodes);
    }

    fn touch_policy(&mut self, object: Option<&CachedObject>) {
        if let Some(policy) = object.and_then(CachedObject::as_policy) {
            for namespace in policy.namespaces(self.cache.objects()) {
                self.touch_namespace(&namespace.into());
            }
        }
    }

    fn touch_namespace(&mut self, namespace: &Arc<str>) {
        self.changed_namespaces.insert(namespace.clone());
    }

    fn add_namespace(&mut self, namespace: &Arc<str>) {
        if self.namespaces.insert(namespace.clone()) {
            self.touch_namespace(namespace);
        }
    }

    fn touch_all_namespaces(&mut self) {
        self.changed_namespaces.extend(self.namespaces.iter().cloned());
    }

    /// Makes everything count as changed, for a cluster that is built afresh.
    pub fn touch_all(&mut self) {
        self.are_all_nodes_changed = true;
        self.workloads.touch_all();
        self.touch_all_namespaces();
    }

    pub fn touch_pods(&mut self, is_touched: impl Fn(&Pod) -> bool) {
        let pods = self.workloads.pods().filter(|pod| is_touched(pod)).map(|pod| pod.key());
        self.touch(Touched { pods: pods.collect(), ..Touched::default() });
    }

    /// The names of the nodes that have changed or gone since the last call.
    pub fn take_nodes(&mut self) -> Names {
        if mem::take(&mut self.are_all_nodes_changed) {
            self.changed_nodes.extend(self.cache.node_names().cloned());
        }
        mem::take(&mut self.changed_nodes)
    }

    /// The namespaces whose queues may be new, different or idle since the last call. Taking the
    /// applications can add to them.
    pub fn take_namespaces(&mut self) -> Names {
        let mut changed = mem::take(&mut self.changed_namespaces);
        changed.retain(|name| self.namespaces.contains(name) || self.has_rules(name));
        self.namespaces.extend(changed.iter().cloned());
        changed
    }

    /// Gives `visit` the applications that have changed since the last call, oldest first. Without
    /// `has_pod_slots` no task requests the `pods` resource.
    pub fn take_apps(&mut self, has_pod_slots: bool, mut visit: impl FnMut(AppChange)) {
        let (objects, user_label) = (self.cache.objects(), self.user_label.as_ref());
        let context = Context { objects, queues: &self.queues, user_label, has_pod_slots };
        for mut change in self.workloads.take_changes(&context) {
            let (key, notes) = (&change.key, mem::take(&mut change.notes));
            let old = self.app_notes.get(&key.namespace).and_then(|apps| apps.get(&key.name));
            if old.map_or(&[][..], Vec::as_slice) != notes {
                let apps = self.app_notes.entry(key.namespace.clone()).or_default();
                apps.remove(&key.name);
                apps.extend((!notes.is_empty()).then(|| (key.name.clone(), notes)));
                self.changed_namespaces.insert(key.namespace.clone());
            }
            if !change.apps.is_empty() && self.namespaces.insert(key.namespace.clone()) {
                self.changed_namespaces.insert(key.namespace.clone());
            }
            visit(change);
        }
    }

    /// Whether a namespace needs a queue even with no application.
    pub fn has_rules(&self, namespace: &str) -> bool {
        admission::has_rules(namespace, self.objects())
    }

    /// Drops what is kept for a namespace whose queue has been removed.
    pub fn forget_namespace(&mut self, namespace: &str) {
        self.namespaces.remove(namespace);
        self.app_notes.remove(namespace);
    }

    pub fn queue_path(&self, namespace: &str) -> Result<QueuePath, NameError> {
        self.queues.of_namespace(namespace)
    }

    /// A namespace's queue with none of its objects' rules.
    pub fn plain_queue(&self, namespace: &str) -> Result<NamespaceQueue, NameError> {
        let path = self.queue_path(namespace)?;
        Ok(match self.queues.automatic(&path) {
            Some(queue) => NamespaceQueue::Automatic(queue.into()),
            None => NamespaceQueue::Configured(path),
        })
    }

    pub fn queue(&self, namespace: &str) -> Result<NamespaceQueue, NameError> {
        let mut found = self.plain_queue(namespace)?;
        if let NamespaceQueue::Automatic(queue) = &mut found {
            admission::apply(namespace, self.objects(), queue);
            queue.rules.budgets = self.budgets(namespace).collect();
            let apps = self.app_notes.get(namespace).into_iter().flat_map(BTreeMap::values);
            queue.notes.extend(BTreeSet::from_iter(apps.flatten()).into_iter().cloned());
        }
        Ok(found)
    }

    /// A note that leads to the queues whose own notes say what is not known of their pods.
    pub fn note_on_pods(&self) -> Option<String> {
        let mut namespaces = (self.app_notes.iter())
            .filter_map(|(namespace, apps)| Some((namespace, apps.values().flatten().next()?)));
        let (namespace, note) = namespaces.next()?;
        let more = match namespaces.count() as u64 {
            0 => String::new(),
            more => format!(" and {}", count(more, "other")),
        };
        Some(format!("In namespace `{}`{more}: {note}", excerpt(namespace)))
    }

    pub fn budgets(&self, namespace: &str) -> impl Iterator<Item = DisruptionBudget> {
        self.objects().budgets(namespace).map(|object| object.budget.clone())
    }

    /// Records on the root queue which kinds of rule could not be read.
    pub fn add_to_root(&self, root: &mut QueueSpec) {
        admission::apply_to_root(self.objects(), root);
        root.rules.budgets_unread = self.objects().is_missing(ObjectKind::PodDisruptionBudget);
    }
}
