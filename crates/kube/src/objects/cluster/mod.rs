//! A cluster's objects other than its nodes and pods. A clone costs nothing and is a snapshot.

mod changes;
mod users;

use std::sync::Arc;

use allot_model::{LabelKey, ResourceName};
use imbl::{OrdMap, OrdSet};

pub use self::changes::Touched;
use self::users::Users;
use super::budget::Budget;
pub use super::classes::Namespace;
use super::convert::Stored;
use super::kind::{ObjectId, ObjectKind};
use super::pods::DEFAULT_SCHEDULER;
use super::resolve::DeviceMatches;
use super::storage::{Claim, StorageClass};
use crate::admission::Policy;
use crate::workloads::{Event, Owner};

type ByName<T> = OrdMap<Arc<str>, T>;

/// Whether the objects of a kind are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Availability {
    Read,
    /// No file has one, so there may or may not be any.
    #[default]
    NotInFiles,
    Forbidden,
    /// The API server has no such kind.
    NotServed,
}

#[derive(Clone, Debug)]
pub struct ClusterObjects {
    /// By kind, namespace and name.
    objects: OrdMap<ObjectKind, ByName<ByName<Stored>>>,
    availability: [Availability; ObjectKind::ALL.len()],
    /// The scheduler whose pods are explained; `None` is any.
    pub(super) scheduler: Option<Arc<str>>,
    pub(super) allot_schedules: bool,
    pub(super) users: Users,
    /// The per-pod label keys on which some pod's rule or some budget has selected.
    pub(super) selected_labels: OrdSet<LabelKey>,
    /// How many nodes state an attach limit, for each driver's resource.
    pub(super) limited_drivers: OrdMap<ResourceName, usize>,
    links: OrdSet<(Link, Arc<str>, ObjectId)>,
    pub(super) device_matches: Arc<DeviceMatches>,
}

/// The indexes by which objects are found, other than by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Link {
    /// Claims, by the name of their volume.
    ClaimsOfVolume,
    /// Volumes, by the `NAMESPACE/NAME` of the claim that they are kept for.
    VolumesOfClaim,
    /// Available volumes, by their class.
    FreeVolumesOfClass,
    /// Available local volumes, by their node's `kubernetes.io/hostname`.
    FreeVolumesOfHost,
    CapacitiesOfClass,
    SlicesOfNode,
}

impl Default for ClusterObjects {
    fn default() -> Self {
        Self {
            objects: OrdMap::new(),
            availability: [Availability::default(); ObjectKind::ALL.len()],
            scheduler: Some(DEFAULT_SCHEDULER.into()),
            allot_schedules: false,
            users: Users::default(),
            selected_labels: OrdSet::new(),
            limited_drivers: OrdMap::new(),
            links: OrdSet::new(),
            device_matches: Arc::default(),
        }
    }
}

/// The content of a `&Stored`, if it is the given variant.
macro_rules! variant {
    ($name:ident) => {
        |stored| {
            if let $crate::objects::convert::Stored::$name(object) = stored {
                Some(object)
            } else {
                None
            }
        }
    };
}
pub(super) use variant;

impl ClusterObjects {
    pub fn availability(&self, kind: ObjectKind) -> Availability {
        self.availability[kind as usize]
    }

    pub fn is_missing(&self, kind: ObjectKind) -> bool {
        self.availability(kind) != Availability::Read
    }

    /// Waiting pods that name another scheduler are held. With `None`, none is.
    pub fn set_scheduler(&mut self, name: Option<&str>) {
        self.scheduler = name.map(Into::into);
    }

    /// Resolves pods for Allot's own scheduler, which binds no claims and allocates no devices. No
    /// pod is held for the scheduler that it names.
    pub fn set_allot_schedules(&mut self) {
        (self.scheduler, self.allot_schedules) = (None, true);
    }

    pub fn contains(&self, id: &ObjectId) -> bool {
        self.get(id.kind, &id.namespace, &id.name).is_some()
    }

    pub fn ids(&self, kind: ObjectKind) -> impl Iterator<Item = ObjectId> {
        self.objects.get(&kind).into_iter().flatten().flat_map(move |(namespace, objects)| {
            let id = move |name: &Arc<str>| ObjectId {
                namespace: namespace.clone(),
                kind,
                name: name.clone(),
            };
            objects.keys().map(id)
        })
    }

    pub fn owner(&self, kind: ObjectKind, namespace: &str, name: &str) -> Option<&Arc<Owner>> {
        self.get(kind, namespace, name).and_then(variant!(Owner))
    }

    pub fn owners(&self, namespace: &str) -> impl Iterator<Item = &Arc<Owner>> {
        let kinds = ObjectKind::ALL.into_iter().filter(|kind| kind.is_owner());
        kinds.flat_map(|kind| self.values(kind, namespace)).filter_map(variant!(Owner))
    }

    pub fn event(&self, namespace: &str, name: &str) -> Option<&Arc<Event>> {
        self.get(ObjectKind::Event, namespace, name).and_then(variant!(Event))
    }

    pub fn events(&self, namespace: &str) -> impl Iterator<Item = &Arc<Event>> {
        self.values(ObjectKind::Event, namespace).filter_map(variant!(Event))
    }

    pub fn policy(&self, id: &ObjectId) -> Option<&Arc<Policy>> {
        self.get(id.kind, &id.namespace, &id.name).and_then(variant!(Policy))
    }

    /// The quotas and LimitRanges of a namespace. Those of the empty one are the cluster's.
    pub fn policies(&self, namespace: &str) -> impl Iterator<Item = &Arc<Policy>> {
        let kinds = [
            ObjectKind::ResourceQuota,
            ObjectKind::LimitRange,
            ObjectKind::ClusterResourceQuota,
            ObjectKind::AppliedClusterResourceQuota,
        ];
        kinds.into_iter().flat_map(|kind| self.values(kind, namespace)).filter_map(variant!(Policy))
    }

    pub fn budgets(&self, namespace: &str) -> impl Iterator<Item = &Arc<Budget>> {
        self.values(ObjectKind::PodDisruptionBudget, namespace).filter_map(variant!(Budget))
    }

    pub fn namespace(&self, name: &str) -> Option<&Namespace> {
        self.get(ObjectKind::Namespace, "", name).and_then(variant!(Namespace)).map(Arc::as_ref)
    }

    pub fn namespaces(&self) -> impl Iterator<Item = (&str, &Namespace)> {
        (self.entries(ObjectKind::Namespace, "")).filter_map(|(name, stored)| {
            Some((name, Some(stored).and_then(variant!(Namespace))?.as_ref()))
        })
    }

    pub fn claim(&self, namespace: &str, name: &str) -> Option<&Claim> {
        let stored = self.get(ObjectKind::PersistentVolumeClaim, namespace, name);
        stored.and_then(variant!(Claim)).map(Arc::as_ref)
    }

    pub fn claims(&self, namespace: &str) -> impl Iterator<Item = &Claim> {
        let stored = self.values(ObjectKind::PersistentVolumeClaim, namespace);
        stored.filter_map(variant!(Claim)).map(Arc::as_ref)
    }

    /// The newest of the classes that are marked as the default; among equals, the first by name.
    pub fn default_storage_class(&self) -> Option<&str> {
        let classes = self.entries(ObjectKind::StorageClass, "");
        let defaults = classes.filter_map(|(name, stored)| match stored {
            Stored::StorageClass(class) if class.is_default => Some((name, class.created)),
            _ => None,
        });
        defaults.min_by_key(|&(_, created)| std::cmp::Reverse(created)).map(|(name, _)| name)
    }

    /// The lowest of the classes that are marked as the global default.
    pub fn default_priority_class(&self) -> Option<&str> {
        let classes = self.entries(ObjectKind::PriorityClass, "");
        let defaults = classes.filter_map(|(name, stored)| match stored {
            Stored::PriorityClass(class) if class.is_default => Some((class.value, name)),
            _ => None,
        });
        defaults.min().map(|(_, name)| name)
    }

    pub(super) fn storage_class(&self, name: &str) -> Option<&Arc<StorageClass>> {
        self.get(ObjectKind::StorageClass, "", name).and_then(variant!(StorageClass))
    }

    pub(super) fn get(&self, kind: ObjectKind, namespace: &str, name: &str) -> Option<&Stored> {
        self.objects.get(&kind)?.get(namespace)?.get(name)
    }

    pub(super) fn entries<'a>(
        &'a self,
        kind: ObjectKind,
        namespace: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Stored)> + use<'a> {
        let objects = self.objects.get(&kind).and_then(|all| all.get(namespace));
        objects.into_iter().flatten().map(|(name, stored)| (&**name, stored))
    }

    pub(super) fn values<'a>(
        &'a self,
        kind: ObjectKind,
        namespace: &str,
    ) -> impl Iterator<Item = &'a Stored> + use<'a> {
        self.entries(kind, namespace).map(|(_, stored)| stored)
    }

    /// The objects of a kind in every namespace.
    pub(super) fn all(&self, kind: ObjectKind) -> impl Iterator<Item = &Stored> {
        self.objects.get(&kind).into_iter().flat_map(OrdMap::values).flat_map(OrdMap::values)
    }

    fn linked_ids<'a>(
        &'a self,
        link: Link,
        key: &str,
    ) -> impl Iterator<Item = &'a ObjectId> + use<'a> {
        let key: Arc<str> = key.into();
        let first = (link, key.clone(), ObjectId::new(ObjectKind::ALL[0], "", ""));
        let entries = self.links.range(first..);
        entries.take_while(move |entry| entry.0 == link && entry.1 == key).map(|entry| &entry.2)
    }

    pub(super) fn linked<'a>(
        &'a self,
        link: Link,
        key: &str,
    ) -> impl Iterator<Item = &'a Stored> + use<'a> {
        self.linked_ids(link, key).filter_map(|id| self.get(id.kind, &id.namespace, &id.name))
    }
}
