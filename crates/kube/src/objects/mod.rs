//! Converts Kubernetes objects to Allot's specs, by the rules of the API server and kube-scheduler.
//!
//! Conversion does not know where an object came from, so files and a live cluster give the same
//! figures. Each object converts on its own; [`workload`] then groups them into queues and
//! applications.

pub mod budget;
mod classes;
pub mod cluster;
pub mod constraints;
pub mod convert;
mod devices;
mod error;
pub(crate) mod failed_create;
pub mod keys;
pub mod kind;
pub mod node;
pub mod pod;
pub mod pods;
pub mod queues;
pub(crate) mod quota;
mod request;
pub mod resolve;
pub mod schema;
pub mod storage;
pub mod unmodelled;
pub(crate) mod workload;

use allot_model::format::excerpt;
use allot_model::spec::NodeSpec;
use allot_model::{QueuePath, Resources};

pub use self::constraints::{label_selector, node_term};
pub use self::error::{ConvertError, FieldError, FieldErrors, InvalidValue};
pub use self::pod::PodOwner;
use self::pod::{Pod, PodPhase};
use self::queues::QueueIndex;
use self::quota::{Quota, requested_resource};
use self::schema::{Container, ContainerStatus, Object, ObjectKind, ResourceList, Spec, Status};

/// What Allot keeps of an object.
#[derive(Debug)]
#[allow(clippy::large_enum_variant, reason = "most are pods, and each is unpacked at once")]
pub enum ConvertedObject {
    Node(NodeSpec),
    Pod(Pod),
    Quota(Quota),
    /// An Event or a ReplicaSet that reports no refused pod.
    Other,
}

/// Converts an object, or returns everything that is wrong with it.
pub fn convert(kind: ObjectKind, object: Object) -> Result<ConvertedObject, Vec<ConvertError>> {
    if object.metadata.name.is_empty() {
        return Err(vec![ConvertError::NoName(kind.name())]);
    }
    let name = excerpt(&object.metadata.name);
    let mut errors = FieldErrors::default();
    let pod_or_other = |pod: Option<Pod>| pod.map_or(ConvertedObject::Other, ConvertedObject::Pod);
    let converted = match kind {
        ObjectKind::Node => ConvertedObject::Node(node::convert(object, &mut errors)),
        ObjectKind::Pod => ConvertedObject::Pod(pod::convert(object, &mut errors)),
        ObjectKind::ResourceQuota => ConvertedObject::Quota(quota::convert(object, &mut errors)),
        ObjectKind::Event => pod_or_other(failed_create::from_event(object, &mut errors)),
        ObjectKind::ReplicaSet => {
            pod_or_other(failed_create::from_replica_set(object, &mut errors))
        }
    };
    if errors.0.is_empty() {
        Ok(converted)
    } else {
        let in_object =
            |source| ConvertError::Field { kind: kind.name(), name: name.clone(), source };
        Err(errors.0.into_iter().map(in_object).collect())
    }
}

impl FieldErrors {
    /// Parses a resource list, leaving out the entries that are invalid.
    pub(crate) fn resources(&mut self, list: &schema::ResourceList) -> Resources {
        let amounts = list.iter().filter_map(|(name, quantity)| {
            let resource = self.check("resources", name.parse())?;
            let amount = self.check(name, quantity.amount(&resource))?;
            Some((resource, amount))
        });
        amounts.collect()
    }

    /// Defaults an object's namespace, and checks that it can name a queue.
    pub(crate) fn namespace(&mut self, stated: String) -> String {
        let namespace = if stated.is_empty() { "default".into() } else { stated };
        self.check("namespace", QueuePath::root().child(&namespace));
        namespace
    }
}
