//! Which pods depend on which objects. Most pods depend on none, and take no room here.

use std::sync::Arc;

use imbl::OrdSet;

use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodKey};

/// An object, the node of a pod that uses it, and that pod. The node is empty for a waiting pod. An
/// object with no name stands for every object of its kind.
pub(super) type Use = (ObjectId, Arc<str>, PodKey);

#[derive(Clone, Debug, Default)]
pub(crate) struct Users(pub(super) OrdSet<Use>);

pub(super) fn whole_kind(kind: ObjectKind) -> ObjectId {
    ObjectId { namespace: Arc::default(), kind, name: Arc::default() }
}

pub(super) fn uses(pod: &Pod) -> Vec<Use> {
    if pod.has_ended() {
        return Vec::new();
    }
    let claims =
        pod.claims.iter().map(|claim| (ObjectKind::PersistentVolumeClaim, claim.name.clone()));
    let device_claims = pod.device_claims.iter().flat_map(|claim| {
        let template = claim.template.clone().map(|name| (ObjectKind::ResourceClaimTemplate, name));
        claim.name.clone().map(|name| (ObjectKind::ResourceClaim, name)).into_iter().chain(template)
    });
    let group = Some(pod.spec.scheduling_group.as_str()).filter(|name| !name.is_empty());
    let named =
        claims.chain(device_claims).chain(group.map(|name| (ObjectKind::PodGroup, name.into())));
    let named = named.map(|(kind, name)| {
        let node = pod.node().cloned().unwrap_or_default();
        (ObjectId { namespace: pod.namespace.clone(), kind, name }, node, pod.key())
    });

    let needs_volume = pod.claims.iter().any(|claim| claim.is_ephemeral || pod.is_waiting());
    let selects_namespaces =
        pod.spec.affinity.iter().any(|term| term.namespace_selector().is_some());
    let has_devices = pod.spec.names_device_class() || !pod.device_claims.is_empty();
    let kinds = [
        (needs_volume, ObjectKind::PersistentVolume),
        (has_devices, ObjectKind::ResourceSlice),
        (has_devices && pod.is_waiting(), ObjectKind::ResourceClaim),
        (selects_namespaces, ObjectKind::Namespace),
    ];
    let kinds = kinds.into_iter().filter(|(applies, _)| *applies);
    named.chain(kinds.map(|(_, kind)| (whole_kind(kind), Arc::default(), pod.key()))).collect()
}

impl Users {
    /// The users of `object` on `node` and on the nodes after it by name, each with its node.
    fn from<'a>(
        &'a self,
        object: &ObjectId,
        node: &str,
    ) -> impl Iterator<Item = (&'a str, &'a PodKey)> + use<'a> {
        let object = object.clone();
        let uses = self.0.range((object.clone(), Arc::from(node), PodKey::default())..);
        uses.take_while(move |(used, ..)| *used == object).map(|(_, node, pod)| (&**node, pod))
    }

    pub fn all<'a>(&'a self, object: &ObjectId) -> impl Iterator<Item = &'a PodKey> + use<'a> {
        self.from(object, "").map(|(_, pod)| pod)
    }

    pub fn bound<'a>(&'a self, object: &ObjectId) -> impl Iterator<Item = &'a PodKey> + use<'a> {
        // This sorts after the empty name, and before every other.
        self.from(object, "\0").map(|(_, pod)| pod)
    }

    pub fn on_node<'a>(
        &'a self,
        object: &ObjectId,
        node: &'a str,
    ) -> impl Iterator<Item = &'a PodKey> + use<'a> {
        self.from(object, node).take_while(move |(found, _)| *found == node).map(|(_, pod)| pod)
    }
}
