//! Keeps a cluster's applications up to date as its pods and other objects change.
//!
//! Invariant: the applications depend on the objects alone, and not on the order of their changes.
//! A change costs in proportion to the applications that it touches.

use std::collections::{BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;

use allot_model::LabelKey;
use allot_model::spec::AppSpec;

use super::QueueResolver;
use super::application::Applications;
use super::namespace::{Name, NamespaceIndex};
use crate::objects::cluster::{ClusterObjects, Touched};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodKey};

/// What pods need, beside themselves, to become applications.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub objects: &'a ClusterObjects,
    pub queues: &'a QueueResolver,
    /// The label of a pod, or else of its namespace, that names its user.
    pub user_label: Option<&'a LabelKey>,
    /// False if no node has the `pods` resource. Requesting it would then overcommit every node.
    pub has_pod_slots: bool,
}

/// A namespace, and the name of a top owner in it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct AppKey {
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

pub struct AppChange {
    pub key: AppKey,
    /// All its applications as they are now. There is one for each kind of owner and each queue.
    pub apps: Vec<AppSpec>,
    /// The ids of those that it had before and has no longer.
    pub removed: Vec<String>,
    /// What is not known of its pods, a sentence each.
    pub notes: Vec<String>,
    /// Its oldest pod.
    pub first_pod: Option<Arc<Pod>>,
}

#[derive(Default)]
pub struct Workloads {
    namespaces: HashMap<Name, NamespaceIndex>,
    /// Those that may have changes.
    changed: BTreeSet<Name>,
}

impl Workloads {
    /// Returns the pod of the same name that it replaces.
    pub fn insert_pod(&mut self, pod: Arc<Pod>, objects: &ClusterObjects) -> Option<Arc<Pod>> {
        self.namespace(&pod.namespace.clone()).insert_pod(pod, objects)
    }

    pub fn remove_pod(&mut self, (namespace, name): &PodKey) -> Option<Arc<Pod>> {
        self.namespace(namespace).remove_pod(name)
    }

    pub fn pod(&self, (namespace, name): &PodKey) -> Option<&Arc<Pod>> {
        self.namespaces.get(namespace)?.pods.get(name).map(|(pod, _)| pod)
    }

    /// In no order.
    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.namespaces.values().flat_map(|index| index.pods.values().map(|(pod, _)| pod))
    }

    /// Whether the namespace had an application at the last [`Self::take_changes`].
    pub fn has_namespace(&self, namespace: &str) -> bool {
        let index = self.namespaces.get(namespace);
        index.is_some_and(|index| index.members.values().any(|members| !members.apps.is_empty()))
    }

    pub fn touch_pod(&mut self, (namespace, name): &PodKey) {
        self.namespace(namespace).touch_pod(name);
    }

    pub fn touch(&mut self, touched: &Touched) {
        if touched.all_pods {
            return self.touch_all();
        }
        touched.pods.iter().for_each(|pod| self.touch_pod(pod));
    }

    pub fn touch_all(&mut self) {
        self.namespaces.values_mut().for_each(NamespaceIndex::touch_all);
        self.changed.extend(self.namespaces.keys().cloned());
    }

    /// To be called after any object that is no node or pod has been put in `objects` or removed.
    pub fn object_changed(&mut self, id: &ObjectId, objects: &ClusterObjects) {
        use ObjectKind::*;

        match id.kind {
            Event => {
                let event = objects.event(&id.namespace, &id.name);
                self.namespace(&id.namespace).set_event(&id.name, event);
            }
            kind if kind.is_owner() => self.namespace(&id.namespace).owner_changed(id),
            // Its labels may name the user, and decide which cluster quotas apply.
            Namespace => self.namespace(&id.name).touch_all(),
            // These decide what becomes of pods that do not exist, which `Touched` cannot name.
            ResourceQuota
            | AppliedClusterResourceQuota
            | LimitRange
            | PersistentVolumeClaim
            | ResourceClaimTemplate
            | PodGroup => self.namespace(&id.namespace).touch_shortfalls(),
            ClusterResourceQuota | PriorityClass | RuntimeClass | StorageClass | DeviceClass => {
                self.namespaces.values_mut().for_each(NamespaceIndex::touch_shortfalls);
                self.changed.extend(self.namespaces.keys().cloned());
            }
            _ => {}
        }
    }

    /// The applications that have changed since the last call, oldest first. Each is built when the
    /// iterator reaches it, so all must be taken.
    pub fn take_changes<'a>(
        &'a mut self,
        context: &'a Context,
    ) -> impl Iterator<Item = AppChange> + 'a {
        let mut keys = Vec::new();
        for namespace in mem::take(&mut self.changed) {
            let Some(index) = self.namespaces.get_mut(&namespace) else { continue };
            index.regroup(&namespace, context.objects);
            for name in mem::take(&mut index.dirty) {
                let pods = index.members.get(&name).into_iter().flat_map(|members| &members.pods);
                let oldest = pods.map(|pod| pod.created).min().unwrap_or(Some(u64::MAX));
                keys.push((oldest, AppKey { namespace: namespace.clone(), name }));
            }
            if index.is_empty() {
                self.namespaces.remove(&namespace);
            }
        }
        keys.sort_unstable();
        keys.into_iter().filter_map(|(_, key)| self.rebuild(key, context))
    }

    fn rebuild(&mut self, key: AppKey, context: &Context) -> Option<AppChange> {
        let index = self.namespaces.get_mut(&key.namespace)?;
        let members = index.members.get(&key.name)?;
        let (apps, notes) = Applications { key: &key, index, members, context }.build();
        let first_pod = members.pods.iter().min_by_key(|pod| pod.created).cloned();

        let members = index.members.get_mut(&key.name)?;
        let ids = apps.iter().map(|app| app.id.clone()).collect();
        let mut removed = mem::replace(&mut members.apps, ids);
        removed.retain(|id| !members.apps.contains(id));
        if members.pods.is_empty() && members.controllers.is_empty() {
            index.members.remove(&key.name);
            if index.is_empty() {
                self.namespaces.remove(&key.namespace);
            }
        }
        let has_news = !(apps.is_empty() && removed.is_empty() && notes.is_empty());
        has_news.then_some(AppChange { key, apps, removed, notes, first_pod })
    }

    fn namespace(&mut self, name: &Name) -> &mut NamespaceIndex {
        self.changed.insert(name.clone());
        self.namespaces.entry(name.clone()).or_default()
    }
}
