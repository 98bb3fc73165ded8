//! Changes the stored objects, and says which pods and nodes must be resolved again.

use std::sync::Arc;

use allot_model::LabelKey;

use super::users::{uses, whole_kind};
use super::{Availability, ClusterObjects, Link};
use crate::objects::convert::{Stored, StoredObject};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodKey, is_per_pod_label};
use crate::objects::storage::Claim;

/// The pods and nodes that may resolve differently after a change. A name may be repeated.
#[derive(Debug, Default, PartialEq)]
pub struct Touched {
    pub pods: Vec<PodKey>,
    pub all_pods: bool,
    pub nodes: Vec<Arc<str>>,
    pub all_nodes: bool,
}

impl ClusterObjects {
    /// Adds or replaces an object of the cluster. Its kind then counts as read.
    pub fn put(&mut self, id: ObjectId, StoredObject(object): StoredObject) -> Touched {
        let all_pods = self.set_availability(id.kind, Availability::Read).all_pods;
        let touched = self.replace(&id, Some(object));
        Touched { all_pods: all_pods || touched.all_pods, ..touched }
    }

    /// Applies an object of a manifest. That says nothing of the cluster's other objects of its kind.
    pub fn put_new(&mut self, id: ObjectId, StoredObject(object): StoredObject) -> Touched {
        match object {
            // The spec of a claim cannot change, and applying it keeps its status.
            Stored::Claim(_) | Stored::ResourceClaim(_) | Stored::Volume(_)
                if self.contains(&id) =>
            {
                Touched::default()
            }
            Stored::Claim(claim) => {
                let claim = Claim { is_new: true, ..Claim::clone(&claim) };
                self.replace(&id, Some(Stored::Claim(claim.into())))
            }
            object => self.replace(&id, Some(object)),
        }
    }

    pub fn remove(&mut self, id: &ObjectId) -> Touched {
        self.replace(id, None)
    }

    pub fn set_availability(&mut self, kind: ObjectKind, availability: Availability) -> Touched {
        let old = std::mem::replace(&mut self.availability[kind as usize], availability);
        Touched { all_pods: old != availability, ..Touched::default() }
    }

    /// Records that a pod was added, changed or deleted. The result may leave out that pod itself.
    pub fn update_pod(&mut self, old: Option<&Pod>, new: Option<&Pod>) -> Touched {
        let all_pods = new.is_some_and(|pod| self.select_labels(pod.spec.selected_keys()));
        let mut touched = Touched { all_pods, ..Touched::default() };
        let (old, new) = (old.map(uses).unwrap_or_default(), new.map(uses).unwrap_or_default());
        if old == new {
            return touched;
        }
        old.iter().for_each(|used| drop(self.users.0.remove(used)));
        for (object, node, _) in old.iter().chain(&new) {
            let is_exclusive = || {
                let claim = self.claim(&object.namespace, &object.name);
                claim.is_some_and(|claim| claim.spec.access.is_once_pod())
            };
            let is_first_attachment = !node.is_empty() && self.users.bound(object).nth(1).is_none();
            match object.kind {
                // Thousands of pods may share a claim. The first on each node counts its attachment,
                // and a waiting pod is resolved by whether there are other users, and bound ones.
                ObjectKind::PersistentVolumeClaim if !is_first_attachment && !is_exclusive() => {
                    let others = self.users.on_node(object, node).take(1);
                    touched
                        .pods
                        .extend(others.chain(self.users.on_node(object, "").take(1)).cloned());
                }
                ObjectKind::PersistentVolumeClaim | ObjectKind::ResourceClaim => {
                    touched.pods.extend(self.users.all(object).cloned());
                }
                _ => {}
            }
        }
        self.users.0.extend(new);
        touched
    }

    /// Returns whether more per-pod labels now matter.
    fn select_labels<'a>(&mut self, keys: impl Iterator<Item = &'a LabelKey>) -> bool {
        let before = self.selected_labels.len();
        self.selected_labels.extend(keys.filter(|key| is_per_pod_label(key.as_str())).cloned());
        self.selected_labels.len() > before
    }

    fn replace(&mut self, id: &ObjectId, new: Option<Stored>) -> Touched {
        let mut touched = Touched::default();
        if self.get(id.kind, &id.namespace, &id.name) == new.as_ref() {
            return touched;
        }
        let namespaces = self.objects.entry(id.kind).or_default();
        let named = namespaces.entry(id.namespace.clone()).or_default();
        let old = match new.clone() {
            Some(new) => named.insert(id.name.clone(), new),
            None => named.remove(&id.name),
        };
        if named.is_empty() {
            namespaces.remove(&id.namespace);
        }
        for (link, key) in old.iter().flat_map(links) {
            self.links.remove(&(link, key, id.clone()));
        }
        self.links.extend(new.iter().flat_map(links).map(|(link, key)| (link, key, id.clone())));

        if self.count_attach_limits(old.as_ref(), new.as_ref()) {
            (touched.all_pods, touched.all_nodes) = (true, true);
        }
        if let Some(Stored::Budget(budget)) = &new {
            let requirements = budget.budget.tasks.iter().flat_map(|pods| pods.requirements());
            touched.all_pods = self.select_labels(requirements.map(|requirement| &requirement.key));
        }
        let holds_devices = old.iter().chain(&new).any(
            |object| matches!(object, Stored::ResourceClaim(claim) if claim.allocation.is_some()),
        );
        if holds_devices {
            touched.pods.extend(self.users.all(&whole_kind(ObjectKind::ResourceClaim)).cloned());
        }
        if holds_devices || matches!(id.kind, ObjectKind::ResourceSlice | ObjectKind::DeviceClass) {
            self.device_matches = Arc::default();
        }
        touched.pods.extend(self.users.all(id).cloned());
        old.iter().chain(&new).for_each(|object| self.touch(id, object, &mut touched));
        touched
    }

    /// Adds what depends on an object without naming it.
    fn touch(&self, id: &ObjectId, object: &Stored, touched: &mut Touched) {
        let mut touch_users = |id: &ObjectId| touched.pods.extend(self.users.all(id).cloned());
        match object {
            Stored::Namespace(_) => touch_users(&whole_kind(ObjectKind::Namespace)),
            Stored::Capacity(_) => touch_users(&whole_kind(ObjectKind::PersistentVolume)),
            Stored::Volume(volume) => {
                self.linked_ids(Link::ClaimsOfVolume, &id.name).for_each(&mut touch_users);
                if let Some((namespace, name, _)) = &volume.claim {
                    touch_users(&ObjectId::new(ObjectKind::PersistentVolumeClaim, namespace, name));
                }
                // A volume shows what the next one of its class will be like.
                let binds_at_once = self
                    .storage_class(&volume.class)
                    .is_some_and(|class| !class.waits_for_consumer);
                if volume.is_available || binds_at_once {
                    touch_users(&whole_kind(ObjectKind::PersistentVolume));
                }
                // A node's hostname label need not be its name.
                touched.all_nodes |= volume.is_available && volume.host().is_some();
            }
            Stored::Slice(slice) => {
                touch_users(&whole_kind(ObjectKind::ResourceSlice));
                touched.nodes.extend((!slice.node.is_empty()).then(|| slice.node.as_str().into()));
            }
            Stored::DeviceClass(_) => {
                touch_users(&whole_kind(ObjectKind::ResourceSlice));
                touched.all_nodes = true;
            }
            Stored::CsiNode(node) => {
                if !node.with_topology.is_empty() {
                    touch_users(&whole_kind(ObjectKind::PersistentVolume));
                }
                touched.nodes.push(id.name.clone());
            }
            // These change seldom, and an index of their users would hold most pods.
            Stored::StorageClass(_) | Stored::CsiDriver { .. } | Stored::RuntimeClass(_) => {
                touched.all_pods = true;
            }
            _ => {}
        }
    }

    /// Returns whether the set of drivers with a limit has changed.
    fn count_attach_limits(&mut self, old: Option<&Stored>, new: Option<&Stored>) -> bool {
        let mut has_changed = false;
        if let Some(Stored::CsiNode(node)) = new {
            for resource in node.limits.names() {
                let nodes = self.limited_drivers.entry(resource.clone()).or_default();
                has_changed |= *nodes == 0;
                *nodes += 1;
            }
        }
        if let Some(Stored::CsiNode(node)) = old {
            for resource in node.limits.names() {
                match self.limited_drivers.remove(resource) {
                    Some(nodes @ 2..) => {
                        _ = self.limited_drivers.insert(resource.clone(), nodes - 1)
                    }
                    _ => has_changed = true,
                }
            }
        }
        has_changed
    }
}

fn links(object: &Stored) -> Vec<(Link, Arc<str>)> {
    match object {
        Stored::Claim(claim) if !claim.spec.volume.is_empty() => {
            vec![(Link::ClaimsOfVolume, claim.spec.volume.as_str().into())]
        }
        Stored::Volume(volume) if let Some((namespace, name, _)) = &volume.claim => {
            vec![(Link::VolumesOfClaim, format!("{namespace}/{name}").into())]
        }
        Stored::Volume(volume) if volume.is_available => {
            let host = volume.host().map(|host| (Link::FreeVolumesOfHost, host.into()));
            host.into_iter()
                .chain([(Link::FreeVolumesOfClass, volume.class.as_str().into())])
                .collect()
        }
        Stored::Capacity(capacity) => {
            vec![(Link::CapacitiesOfClass, capacity.class.as_str().into())]
        }
        Stored::Slice(slice) => vec![(Link::SlicesOfNode, slice.node.as_str().into())],
        _ => Vec::new(),
    }
}
