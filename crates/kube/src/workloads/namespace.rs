//! One namespace's pods and controllers, by the name of their top owner.
//!
//! Invariant: once [`NamespaceIndex::regroup`] has run, each pod and each controller is among the
//! members of exactly the name that the objects give it now.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::mem;
use std::sync::Arc;

use hashbrown::HashTable;

use super::event::Topic;
use super::top_owner::{TopOwner, above, stored, top_owner};
use super::{Event, Owner};
use crate::objects::cluster::ClusterObjects;
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{OwnerRef, Pod};

pub(super) type Name = Arc<str>;
/// A kind and a name.
pub(super) type ControllerKey = (String, String);

#[derive(Default)]
pub(super) struct NamespaceIndex {
    pub pods: PodsByName,
    pub members: HashMap<Name, Members>,
    /// Each controller that is read, or that has a FailedCreate event.
    controllers: HashMap<ControllerKey, ControllerEntry>,
    events: HashMap<Name, Arc<Event>>,
    /// The same events, by the name of their subject.
    events_about: HashMap<String, Vec<Arc<Event>>>,
    /// The top owners whose applications are out of date.
    pub dirty: HashSet<Name>,
    /// The top owners whose members may belong to others now.
    stale: BTreeSet<Name>,
    changed_controllers: BTreeSet<ControllerKey>,
}

/// Each pod with the name of its top owner. A map would hold each pod's own name a second time.
#[derive(Default)]
pub(super) struct PodsByName {
    entries: HashTable<(Arc<Pod>, Name)>,
    hasher: RandomState,
}

impl PodsByName {
    pub fn get(&self, name: &str) -> Option<&(Arc<Pod>, Name)> {
        self.entries.find(self.hasher.hash_one(name), |(pod, _)| *pod.name == *name)
    }

    pub fn values(&self) -> impl Iterator<Item = &(Arc<Pod>, Name)> {
        self.entries.iter()
    }

    fn insert_new(&mut self, pod: Arc<Pod>, top: Name) {
        let hash = |(pod, _): &(Arc<Pod>, Name)| self.hasher.hash_one(&*pod.name);
        let entry = (pod, top);
        self.entries.insert_unique(hash(&entry), entry, hash);
    }

    fn remove(&mut self, name: &str) -> Option<(Arc<Pod>, Name)> {
        let found =
            self.entries.find_entry(self.hasher.hash_one(name), |(pod, _)| *pod.name == *name);
        Some(found.ok()?.remove().0)
    }
}

struct ControllerEntry {
    top: Name,
    owner: Option<Arc<Owner>>,
}

/// All that has a top owner of one name. The ids of their applications depend on each other.
#[derive(Default)]
pub(super) struct Members {
    /// In the order of their names.
    pub pods: Vec<Arc<Pod>>,
    pub controllers: Vec<ControllerKey>,
    /// The ids of the applications that were last made of them.
    pub apps: Vec<String>,
}

impl NamespaceIndex {
    pub fn insert_pod(&mut self, pod: Arc<Pod>, objects: &ClusterObjects) -> Option<Arc<Pod>> {
        let old = self.remove_pod(&pod.name);
        // The pods that it owns were listed under its name while it was unknown.
        if old.is_none() && self.members.get(&pod.name).is_some_and(|found| !found.pods.is_empty())
        {
            self.stale.insert(pod.name.clone());
        }
        self.touch_scheduling_group(&pod);
        let top = self.top_of_pod(&pod, objects).name;
        let top = if *top == *pod.name { pod.name.clone() } else { self.shared_name(&top) };
        let pods = &mut self.members.entry(top.clone()).or_default().pods;
        let index = pods.partition_point(|other| other.name < pod.name);
        pods.insert(index, pod.clone());
        self.dirty.insert(top.clone());
        self.pods.insert_new(pod, top);
        old
    }

    pub fn remove_pod(&mut self, name: &str) -> Option<Arc<Pod>> {
        let (pod, top) = self.pods.remove(name)?;
        let pods = &mut self.members.get_mut(&top)?.pods;
        if let Ok(index) = pods.binary_search_by(|other| (*other.name).cmp(name)) {
            pods.remove(index);
        }
        self.dirty.insert(top);
        self.touch_scheduling_group(&pod);
        Some(pod)
    }

    pub fn touch_pod(&mut self, name: &str) {
        self.dirty.extend(self.pods.get(name).map(|(_, top)| top.clone()));
    }

    pub fn touch_all(&mut self) {
        self.dirty.extend(self.members.keys().cloned());
    }

    /// Marks the controllers that may lack pods.
    pub fn touch_shortfalls(&mut self) {
        let is_short = |entry: &&ControllerEntry| {
            entry.owner.as_ref().is_none_or(|owner| owner.shortfall.is_some())
        };
        self.dirty
            .extend(self.controllers.values().filter(is_short).map(|entry| entry.top.clone()));
    }

    fn touch_scheduling_group(&mut self, pod: &Pod) {
        let group = &pod.spec.scheduling_group;
        if !group.is_empty() {
            let others = self.pods.values().filter(|(pod, _)| pod.spec.scheduling_group == *group);
            self.dirty.extend(others.map(|(_, top)| top.clone()));
        }
    }

    pub fn owner_changed(&mut self, id: &ObjectId) {
        self.changed_controllers.insert((id.kind.name().into(), id.name.to_string()));
    }

    pub fn set_event(&mut self, name: &Name, new: Option<&Arc<Event>>) {
        let old = self.events.remove(name);
        for event in old.iter().chain(new) {
            let about = self.events_about.entry(event.subject.1.clone()).or_default();
            about.retain(|other| other.name != event.name);
            if about.is_empty() {
                self.events_about.remove(&event.subject.1);
            }
            match event.topic {
                Topic::RefusedPod => drop(self.changed_controllers.insert(event.subject.clone())),
                Topic::Autoscaler => self.touch_pod(&event.subject.1),
            }
        }
        if let Some(event) = new {
            self.events_about.entry(event.subject.1.clone()).or_default().push(event.clone());
            self.events.insert(name.clone(), event.clone());
        }
    }

    pub fn latest_event(&self, topic: Topic, (kind, name): (&str, &str)) -> Option<&Event> {
        let about = self.events_about.get(name)?.iter().map(|event| &**event);
        let about = about.filter(|event| event.topic == topic && event.subject.0 == kind);
        about.max_by_key(|event| (event.time, &event.name))
    }

    /// Moves the pods and the controllers whose top owner has changed.
    pub fn regroup(&mut self, namespace: &str, objects: &ClusterObjects) {
        let mut controllers = mem::take(&mut self.changed_controllers);
        for key in &controllers {
            self.mark_stale_if_relinked(namespace, key, objects);
        }
        while let Some(top) = self.stale.pop_first() {
            let Some(members) = self.members.get(&top) else { continue };
            controllers.extend(members.controllers.iter().cloned());
            let has_moved = |pod: &&Arc<Pod>| *self.top_of_pod(pod, objects).name != *top;
            let moved: Vec<_> = members.pods.iter().filter(has_moved).cloned().collect();
            moved.into_iter().for_each(|pod| drop(self.insert_pod(pod, objects)));
            self.dirty.insert(top);
        }
        controllers.into_iter().for_each(|key| self.place_controller(namespace, key, objects));
    }

    /// If a controller has come, gone or got another owner, marks each name under which its pods
    /// may be: its old top owner's, its own, and the one that was inferred from its own.
    fn mark_stale_if_relinked(
        &mut self,
        namespace: &str,
        key: &ControllerKey,
        objects: &ClusterObjects,
    ) {
        let old = self.controllers.get(key);
        let old_link = old.and_then(|entry| entry.owner.as_ref()).map(|owner| &owner.controller);
        let new_link = stored(namespace, (&key.0, &key.1), objects).map(|owner| &owner.controller);
        if old_link != new_link {
            let stem = key.1.rsplit_once('-').map(|(stem, _)| stem);
            let names = old.map(|entry| &*entry.top).into_iter().chain([&*key.1]).chain(stem);
            let known = names.filter_map(|name| self.members.get_key_value(name));
            self.stale.extend(known.map(|(name, _)| name.clone()));
        }
    }

    fn place_controller(&mut self, namespace: &str, key: ControllerKey, objects: &ClusterObjects) {
        if let Some(ControllerEntry { top, .. }) = self.controllers.remove(&key) {
            let members = self.members.entry(top.clone()).or_default();
            members.controllers.retain(|other| *other != key);
            self.dirty.insert(top);
        }
        let controller = (key.0.as_str(), key.1.as_str());
        let owner = stored(namespace, controller, objects).cloned();
        if owner.is_none() && self.latest_event(Topic::RefusedPod, controller).is_none() {
            return;
        }
        let top = self.shared_name(&self.top_of_controller(namespace, controller, objects).name);
        let controllers = &mut self.members.entry(top.clone()).or_default().controllers;
        controllers.reserve_exact(1);
        controllers.insert(controllers.partition_point(|other| *other < key), key.clone());
        self.dirty.insert(top.clone());
        self.controllers.insert(key, ControllerEntry { top, owner });
    }

    /// As [`top_owner`], but it also follows a reference to another pod.
    pub fn top_of_pod(&self, pod: &Pod, objects: &ClusterObjects) -> TopOwner {
        let top = top_owner(pod, objects);
        let is_owned_by_pod = top.kind == ObjectKind::Pod.name() && pod.owner.is_some();
        match (is_owned_by_pod && !top.is_labelled).then(|| self.pods.get(&top.name)).flatten() {
            Some((owner, _)) => top_owner(owner, objects),
            None => top,
        }
    }

    /// That of the pods which it would make, whose labels may name an application.
    pub fn top_of_controller(
        &self,
        namespace: &str,
        controller: (&str, &str),
        objects: &ClusterObjects,
    ) -> TopOwner {
        let sibling = || {
            let own = self.pods.values().filter(|(pod, _)| is_owned_by(pod, controller));
            own.map(|(pod, _)| Pod::clone(pod)).min_by(|a, b| a.name.cmp(&b.name))
        };
        let pod = match stored(namespace, controller, objects) {
            Some(owner) => owner.template().map(|template| {
                let (kind, name, uid) = (controller.0.into(), controller.1.into(), String::new());
                let owner = Some(Arc::new(OwnerRef { kind, name, uid }));
                Pod { owner, ..template.to_pod(namespace, controller.1) }
            }),
            None => sibling(),
        };
        match pod {
            Some(pod) => top_owner(&pod, objects),
            None => above(namespace, controller, None, objects),
        }
    }

    fn shared_name(&self, name: &str) -> Name {
        self.members.get_key_value(name).map_or_else(|| name.into(), |(known, _)| known.clone())
    }

    pub fn has_changes(&self) -> bool {
        !(self.dirty.is_empty() && self.stale.is_empty() && self.changed_controllers.is_empty())
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty() && self.events.is_empty() && !self.has_changes()
    }
}

pub(super) fn is_owned_by(pod: &Pod, (kind, name): (&str, &str)) -> bool {
    pod.owner.as_ref().is_some_and(|owner| owner.kind == kind && owner.name == name)
}
