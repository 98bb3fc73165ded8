//! Parses an object of any kind, from a file or from an API server, into what Allot keeps of it.

use std::sync::Arc;

use allot_formats::FileError;
use allot_formats::syntax::Fragment;
use allot_model::format::excerpt;
use allot_model::spec::NodeSpec;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::classes::{Namespace, PodGroup, PriorityClass, RuntimeClass};
use super::devices::{DeviceClass, ResourceClaim, Slice};
use super::kind::{ObjectId, ObjectKind};
use super::pods::Pod;
use super::pods::schema::PodObject;
use super::schema::{Condition, ObjectMeta, empty_if_null, seconds};
use super::storage::schema::CsiObject;
use super::storage::{Claim, CsiNode, StorageCapacity, StorageClass, Volume};
use super::{ConvertError, FieldErrors, InvalidValue, budget, node};
use crate::{admission, api_types, workloads};

#[derive(Debug)]
pub struct Converted {
    pub id: ObjectId,
    pub resource_version: String,
    pub object: ConvertedObject,
    /// A pod's `PodScheduled` condition.
    pub scheduled: Option<Condition>,
    /// The latest time that the object states, in seconds since 1970: the cluster was read after it.
    pub time: Option<u64>,
    /// What is wrong with the object. The invalid parts are left out of `object`.
    pub errors: Vec<ConvertError>,
}

#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most are pods, and each is unpacked at once")]
pub enum ConvertedObject {
    Node(NodeSpec),
    Pod(Pod),
    /// An object for [`ClusterObjects`](super::cluster::ClusterObjects).
    Stored(StoredObject),
    /// An object that tells nothing, as most events do.
    Ignored,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StoredObject(pub(super) Stored);

impl From<admission::Policy> for StoredObject {
    fn from(policy: admission::Policy) -> Self {
        Self(Stored::Policy(policy.into()))
    }
}

impl StoredObject {
    pub fn policy(&self) -> Option<&Arc<admission::Policy>> {
        if let Stored::Policy(policy) = &self.0 { Some(policy) } else { None }
    }

    pub fn owner(&self) -> Option<&Arc<workloads::Owner>> {
        if let Stored::Owner(owner) = &self.0 { Some(owner) } else { None }
    }

    pub fn event(&self) -> Option<&Arc<workloads::Event>> {
        if let Stored::Event(event) = &self.0 { Some(event) } else { None }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stored {
    Namespace(Arc<Namespace>),
    Policy(Arc<admission::Policy>),
    Event(Arc<workloads::Event>),
    Owner(Arc<workloads::Owner>),
    Budget(Arc<budget::Budget>),
    Claim(Arc<Claim>),
    Volume(Arc<Volume>),
    StorageClass(Arc<StorageClass>),
    CsiNode(Arc<CsiNode>),
    CsiDriver { reports_capacity: bool },
    Capacity(Arc<StorageCapacity>),
    RuntimeClass(Arc<RuntimeClass>),
    PriorityClass(PriorityClass),
    Slice(Arc<Slice>),
    ResourceClaim(Arc<ResourceClaim>),
    DeviceClass(Arc<DeviceClass>),
    PodGroup(Arc<PodGroup>),
}

api_types! {
    struct Identified {
        metadata: Identity,
    }

    struct Identity {
        name: String,
        namespace: String,
        resource_version: String,
        creation_timestamp: String,
    }
}

/// Fails only if a field has the wrong type. The error may then quote a value that is secret.
pub fn convert(kind: ObjectKind, object: Fragment) -> Result<Converted, FileError> {
    let mut errors = FieldErrors::default();
    let (time, identity, object) = match kind {
        ObjectKind::Pod => return Ok(convert_pod(object.parse()?, errors)),
        ObjectKind::Node => {
            let mut given: node::NodeObject = object.parse()?;
            let resource_version = std::mem::take(&mut given.metadata.resource_version);
            let time = latest_time(&given.metadata, &given.status.conditions);
            let node = node::convert(given, &mut errors);
            let identity =
                Identity { name: node.name.clone(), resource_version, ..Identity::default() };
            (time, identity, ConvertedObject::Node(node))
        }
        _ => {
            let stored = stored(kind, object, &mut errors)?.map(StoredObject);
            let Identified { metadata } = object.parse()?;
            (
                seconds(&metadata.creation_timestamp),
                metadata,
                stored.map_or(ConvertedObject::Ignored, ConvertedObject::Stored),
            )
        }
    };
    let namespace = match identity.namespace.as_str() {
        _ if !kind.is_namespaced() => "",
        "" => "default",
        stated => stated,
    };
    let id = ObjectId::new(kind, namespace, &identity.name);
    let errors = errors.of_object(&id);
    Ok(Converted {
        id,
        resource_version: identity.resource_version,
        object,
        scheduled: None,
        time,
        errors,
    })
}

fn convert_pod(mut given: PodObject, mut errors: FieldErrors) -> Converted {
    let resource_version = std::mem::take(&mut given.metadata.resource_version);
    let scheduled = given.status.condition("PodScheduled").cloned();
    let time = latest_time(&given.metadata, &given.status.conditions);
    let pod = Pod::convert(given, &mut errors);
    let id = ObjectId {
        namespace: pod.namespace.clone(),
        kind: ObjectKind::Pod,
        name: pod.name.clone(),
    };
    let errors = errors.of_object(&id);
    Converted { id, resource_version, object: ConvertedObject::Pod(pod), scheduled, time, errors }
}

fn latest_time(metadata: &ObjectMeta, conditions: &[Condition]) -> Option<u64> {
    let times =
        conditions.iter().flat_map(|each| [&each.last_heartbeat_time, &each.last_transition_time]);
    // The API server writes every time in UTC, so that they sort as text.
    seconds(times.chain([&metadata.creation_timestamp]).max()?)
}

/// Reads what it can of a pod that [`convert`] fails on: its identity, node, scheduler and
/// containers. A scheduler must count such a pod on its node, and say why it does not place it.
pub fn salvage_pod(json: &str) -> Converted {
    fn part<T: DeserializeOwned + Default>(all: &Value, pointer: &str) -> T {
        all.pointer(pointer).and_then(|part| T::deserialize(part).ok()).unwrap_or_default()
    }
    let all = &serde_json::from_str(json).unwrap_or_default();
    let mut pod = PodObject::default();
    pod.metadata.name = part(all, "/metadata/name");
    pod.metadata.namespace = part(all, "/metadata/namespace");
    pod.metadata.uid = part(all, "/metadata/uid");
    pod.metadata.resource_version = part(all, "/metadata/resourceVersion");
    pod.metadata.creation_timestamp = part(all, "/metadata/creationTimestamp");
    pod.metadata.deletion_timestamp = part(all, "/metadata/deletionTimestamp");
    pod.metadata.labels = part(all, "/metadata/labels");
    pod.spec.node_name = part(all, "/spec/nodeName");
    pod.spec.scheduler_name = part(all, "/spec/schedulerName");
    pod.status.phase = part(all, "/status/phase");
    pod.status.conditions = part(all, "/status/conditions");
    let containers = part::<Vec<Value>>(all, "/spec/containers").into_iter().map(|given| {
        let (name, resources) = (part(&given, "/name"), part(&given, "/resources"));
        super::pods::schema::Container { name, resources, ..Default::default() }
    });
    pod.spec.containers = containers.collect();
    let mut errors = FieldErrors::default();
    errors.add("spec", InvalidValue::WrongType);
    convert_pod(pod, errors)
}

fn stored(
    kind: ObjectKind,
    object: Fragment,
    errors: &mut FieldErrors,
) -> Result<Option<Stored>, FileError> {
    use ObjectKind as Kind;
    Ok(Some(match kind {
        Kind::Node | Kind::Pod => return Ok(None),
        Kind::Event => {
            return Ok(workloads::convert_event(object, errors)?.map(Arc::new).map(Stored::Event));
        }
        Kind::ReplicaSet
        | Kind::Deployment
        | Kind::StatefulSet
        | Kind::DaemonSet
        | Kind::Job
        | Kind::CronJob
        | Kind::ReplicationController => {
            let owner = workloads::convert_owner(kind, object, errors)?;
            return Ok(owner.map(Arc::new).map(Stored::Owner));
        }
        Kind::ResourceQuota
        | Kind::LimitRange
        | Kind::ClusterResourceQuota
        | Kind::AppliedClusterResourceQuota => {
            Stored::Policy(admission::convert(kind, object, errors)?.into())
        }
        Kind::PodDisruptionBudget => {
            Stored::Budget(budget::convert(object.parse()?, errors).into())
        }
        Kind::Namespace => Stored::Namespace(Namespace::convert(object.parse()?).into()),
        Kind::PersistentVolumeClaim => {
            Stored::Claim(Claim::convert(object.parse()?, errors).into())
        }
        Kind::PersistentVolume => Stored::Volume(Volume::convert(object.parse()?).into()),
        Kind::StorageClass => {
            Stored::StorageClass(StorageClass::convert(object.parse()?, errors).into())
        }
        Kind::CsiNode => Stored::CsiNode(CsiNode::convert(object.parse()?).into()),
        Kind::CsiDriver => Stored::CsiDriver {
            reports_capacity: object.parse::<CsiObject>()?.spec.storage_capacity,
        },
        Kind::CsiStorageCapacity => {
            Stored::Capacity(StorageCapacity::convert(object.parse()?, errors).into())
        }
        Kind::RuntimeClass => {
            Stored::RuntimeClass(RuntimeClass::convert(object.parse()?, errors).into())
        }
        Kind::PriorityClass => Stored::PriorityClass(PriorityClass::convert(object.parse()?)),
        Kind::ResourceSlice => Stored::Slice(Slice::convert(object.parse()?).into()),
        Kind::ResourceClaim | Kind::ResourceClaimTemplate => {
            Stored::ResourceClaim(ResourceClaim::convert(object.parse()?, errors).into())
        }
        Kind::DeviceClass => Stored::DeviceClass(DeviceClass::convert(object.parse()?).into()),
        Kind::PodGroup => Stored::PodGroup(PodGroup::convert(object.parse()?).into()),
    }))
}

impl FieldErrors {
    fn of_object(self, ObjectId { kind, name, .. }: &ObjectId) -> Vec<ConvertError> {
        if name.is_empty() {
            return vec![ConvertError::NoName(*kind)];
        }
        let in_object = |source| ConvertError::Field { kind: *kind, name: excerpt(name), source };
        self.0.into_iter().map(in_object).collect()
    }
}
