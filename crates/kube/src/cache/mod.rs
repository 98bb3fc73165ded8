//! What is known of a cluster's objects, however they arrive: from watches or from files.
//!
//! An [`ObjectCache`] takes changes to single objects, and says which pods and nodes each touches.
//! The scheduler and the reader for YuniKorn use it directly. [`SpecCache`] adds the grouping into
//! queues and applications, for a cluster that Allot only reads.

mod notes;
mod specs;

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::source_state::SourceState;
use allot_model::spec::NodeSpec;

pub(crate) use self::notes::left_out;
pub(crate) use self::specs::{NamespaceQueue, SpecCache};
use crate::admission::Policy;
use crate::objects::cluster::{Availability, ClusterObjects, Touched};
use crate::objects::convert::{ConvertedObject, StoredObject};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodInterner};
use crate::watcher::Unavailable;

#[derive(Clone, Debug, PartialEq)]
pub enum CachedObject {
    Node(Arc<NodeSpec>),
    Pod(Arc<Pod>),
    Other(StoredObject),
    /// An object that cannot be converted, with the first reason.
    Invalid(Arc<String>),
}

/// An object before and after; `None` where it does not exist.
#[derive(Debug)]
pub struct Delta {
    pub old: Option<CachedObject>,
    pub new: Option<CachedObject>,
}

/// The nodes, and the objects against which pods are resolved. Its user keeps the pods, by whatever
/// key suits it.
pub struct ObjectCache {
    objects: ClusterObjects,
    /// As converted, without the resources that other objects give them.
    nodes: BTreeMap<Arc<str>, Arc<NodeSpec>>,
    invalid: BTreeMap<ObjectId, Arc<String>>,
    unavailable: BTreeMap<ObjectKind, Unavailable>,
}

impl CachedObject {
    /// As [`Self::new`], for a cluster that Allot only reads.
    pub(crate) fn for_reading(
        id: &mut ObjectId,
        mut object: ConvertedObject,
        interner: &mut PodInterner,
    ) -> Option<Self> {
        if let ConvertedObject::Pod(pod) = &mut object {
            pod.drop_needless_uid();
        }
        Self::new(id, object, interner)
    }

    /// `None` for an object that tells Allot nothing. A pod shares its parts with others through
    /// `interner`, and `id` shares its texts with the pod.
    pub fn new(
        id: &mut ObjectId,
        object: ConvertedObject,
        interner: &mut PodInterner,
    ) -> Option<Self> {
        id.namespace = interner.text(&id.namespace);
        match object {
            ConvertedObject::Node(node) => Some(Self::Node(Arc::new(node))),
            ConvertedObject::Pod(mut pod) => {
                interner.intern(&mut pod);
                id.name = pod.name.clone();
                Some(Self::Pod(Arc::new(pod)))
            }
            ConvertedObject::Stored(object) => Some(Self::Other(object)),
            ConvertedObject::Ignored => None,
        }
    }

    pub fn as_pod(&self) -> Option<&Arc<Pod>> {
        if let Self::Pod(pod) = self { Some(pod) } else { None }
    }

    pub(crate) fn as_policy(&self) -> Option<&Policy> {
        if let Self::Other(object) = self { object.policy().map(Arc::as_ref) } else { None }
    }
}

impl Delta {
    pub fn old_pod(&self) -> Option<&Arc<Pod>> {
        self.old.as_ref()?.as_pod()
    }

    pub fn new_pod(&self) -> Option<&Arc<Pod>> {
        self.new.as_ref()?.as_pod()
    }
}

impl ObjectCache {
    /// Pods that name another scheduler than `scheduler` are held. `None` holds no pod.
    pub fn new(scheduler: Option<&str>) -> Self {
        let mut objects = ClusterObjects::default();
        objects.set_scheduler(scheduler);
        let (nodes, invalid, unavailable) = Default::default();
        Self { objects, nodes, invalid, unavailable }
    }

    /// For Allot's own scheduler, which holds the pods that need what it does not implement.
    pub fn for_allot() -> Self {
        let mut cache = Self::new(None);
        cache.objects.set_allot_schedules();
        cache
    }

    pub fn objects(&self) -> &ClusterObjects {
        &self.objects
    }

    /// Records a change. A changed node is among those touched, but a changed pod need not be.
    pub fn apply(&mut self, id: &ObjectId, delta: &Delta) -> Touched {
        if let Some(CachedObject::Invalid(_)) = delta.old {
            self.invalid.remove(id);
        }
        if let Some(CachedObject::Invalid(error)) = &delta.new {
            self.invalid.insert(id.clone(), error.clone());
        }
        match (id.kind, &delta.new) {
            (ObjectKind::Pod, _) => {
                let [old, new] =
                    [delta.old_pod(), delta.new_pod()].map(|pod| pod.map(|pod| &**pod));
                self.objects.update_pod(old, new)
            }
            (ObjectKind::Node, new) => {
                match new {
                    Some(CachedObject::Node(node)) => {
                        self.nodes.insert(id.name.clone(), node.clone())
                    }
                    _ => self.nodes.remove(&id.name),
                };
                Touched { nodes: vec![id.name.clone()], ..Touched::default() }
            }
            (_, Some(CachedObject::Other(object))) => self.objects.put(id.clone(), object.clone()),
            _ => self.objects.remove(id),
        }
    }

    /// Records whether a kind is being watched.
    pub fn set_watched(&mut self, kind: ObjectKind, outcome: Result<(), Unavailable>) -> Touched {
        let availability = match &outcome {
            Ok(()) => Availability::Read,
            Err(Unavailable::NotServed) => Availability::NotServed,
            Err(Unavailable::Forbidden | Unavailable::Failed(_)) => Availability::Forbidden,
        };
        match outcome {
            Ok(()) => self.unavailable.remove(&kind),
            Err(why) => self.unavailable.insert(kind, why),
        };
        self.objects.set_availability(kind, availability)
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.contains_key(name)
    }

    pub fn node_names(&self) -> impl ExactSizeIterator<Item = &Arc<str>> {
        self.nodes.keys()
    }

    /// A node as its own object describes it.
    pub fn converted_node(&self, name: &str) -> Option<&NodeSpec> {
        self.nodes.get(name).map(|node| &**node)
    }

    /// A node with its attach limits and its devices.
    pub fn node(&self, name: &str) -> Option<NodeSpec> {
        let mut node = self.converted_node(name)?.clone();
        self.objects.resolve_node(&mut node);
        Some(node)
    }

    /// What a cluster needs so that a manifest can be resolved against it.
    pub fn source_state(&self, time: Option<u64>) -> SourceState {
        SourceState { time, objects: Some(Arc::new(self.objects.clone())) }
    }
}
