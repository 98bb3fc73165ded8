//! Converts claims, volumes, storage classes and CSI objects.

pub mod schema;

use std::collections::BTreeMap;

use allot_model::selector::{Operator, Requirement};
use allot_model::spec::NodeTerm;
use allot_model::{Amount, Labels, ResourceName, Resources, Selector};

use self::schema::{CapacityObject, ClaimObject, ClassObject, CsiObject, MIGRATED, VolumeObject};
use super::constraints::node_terms;
use super::pods::{known_key, labels};
use super::schema::{ObjectMeta, QuantityText, seconds};
use super::{FieldErrors, label_selector};

/// Each zone or region label, with the newer label that a node may have in its place.
const ZONES: [(&str, Option<&str>); 4] = [
    ("topology.kubernetes.io/zone", None),
    ("topology.kubernetes.io/region", None),
    ("failure-domain.beta.kubernetes.io/zone", Some("topology.kubernetes.io/zone")),
    ("failure-domain.beta.kubernetes.io/region", Some("topology.kubernetes.io/region")),
];
/// Names a claim's or a volume's class, and overrides `storageClassName`.
const CLASS_ANNOTATION: &str = "volume.beta.kubernetes.io/storage-class";
pub(super) const HOSTNAME: &str = "kubernetes.io/hostname";

/// What a claim asks for.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClaimSpec {
    /// `None` is the default class, and the empty name is no class.
    pub class: Option<String>,
    pub attributes_class: Option<String>,
    /// In bytes.
    pub size: Amount,
    pub(super) access: AccessModes,
    pub(super) is_block: bool,
    pub(super) selector: Option<Selector>,
    /// The volume that it is bound to, or asks for by name; empty if none.
    pub(super) volume: String,
}

/// A set of access modes, a bit for each of [`AccessModes::NAMES`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct AccessModes(u8);

#[derive(Clone, Debug, PartialEq)]
pub struct Claim {
    pub spec: ClaimSpec,
    pub(super) uid: String,
    /// The UID of its controller.
    pub(super) owner: Option<String>,
    pub(super) is_bound: bool,
    pub(super) is_terminating: bool,
    pub(super) is_lost: bool,
    /// The node for which a scheduler has asked that its volume be made.
    pub(super) selected_node: Option<String>,
    /// Whether it comes from a manifest, so that no controller has seen it yet.
    pub(super) is_new: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Volume {
    /// A node must match at least one term of each list.
    pub required: Vec<Vec<NodeTerm>>,
    pub driver: Option<String>,
    pub class: String,
    /// The namespace, name and UID of the claim that it is bound to or kept for.
    pub claim: Option<(String, String, String)>,
    /// Whether any claim that it suits may take it.
    pub is_available: bool,
    pub size: Amount,
    access: AccessModes,
    is_block: bool,
    labels: Labels,
    pub error: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) struct StorageClass {
    /// The CSI driver or other provisioner that makes its volumes; `None` if people make them.
    pub provisioner: Option<String>,
    pub waits_for_consumer: bool,
    /// Where its volumes may be made; empty is anywhere.
    pub topologies: Vec<NodeTerm>,
    pub is_default: bool,
    pub created: Option<u64>,
}

#[derive(Debug, PartialEq)]
pub(super) struct CsiNode {
    /// The attach limits of the drivers that state one.
    pub limits: Resources,
    /// The drivers whose volumes can be reached only from some nodes.
    pub with_topology: Vec<String>,
}

/// The largest volume of a class that its driver can make for some nodes.
#[derive(Debug, PartialEq)]
pub(super) struct StorageCapacity {
    pub class: String,
    /// `None` is no node.
    pub nodes: Option<Selector>,
    pub largest: Amount,
}

impl AccessModes {
    const NAMES: [&str; 4] = ["ReadWriteOncePod", "ReadWriteOnce", "ReadOnlyMany", "ReadWriteMany"];

    fn of(given: &[String]) -> Self {
        let bit = |mode: &String| Some(1 << Self::NAMES.iter().position(|name| name == mode)?);
        Self(given.iter().filter_map(bit).fold(0, |all, bit: u8| all | bit))
    }

    pub fn is_once_pod(self) -> bool {
        self.0 & 1 != 0
    }
}

fn bytes(quantity: Option<&QuantityText>, errors: &mut FieldErrors) -> Amount {
    let amount = quantity.map(|quantity| quantity.amount(&ResourceName::memory()));
    amount.and_then(|amount| errors.check("storage", amount)).unwrap_or_default()
}

impl ClaimSpec {
    pub fn convert(given: &ClaimObject, errors: &mut FieldErrors) -> Self {
        let ClaimObject { metadata, spec, .. } = given;
        let class = metadata.annotations.get(CLASS_ANNOTATION).or(spec.storage_class_name.as_ref());
        Self {
            class: class.cloned(),
            attributes_class: spec.volume_attributes_class_name.clone(),
            size: bytes(spec.resources.requests.get("storage"), errors),
            access: AccessModes::of(&spec.access_modes),
            is_block: spec.volume_mode == "Block",
            selector: spec.selector.as_ref().map(|given| label_selector(given, "selector", errors)),
            volume: spec.volume_name.clone(),
        }
    }
}

impl Claim {
    pub(super) fn convert(given: ClaimObject, errors: &mut FieldErrors) -> Self {
        let spec = ClaimSpec::convert(&given, errors);
        let ClaimObject { metadata, status, .. } = given;
        let is_complete = metadata.annotations.contains_key("pv.kubernetes.io/bind-completed");
        Self {
            owner: metadata.controller().map(|owner| owner.uid.clone()),
            is_bound: (is_complete || status.phase == "Bound") && !spec.volume.is_empty(),
            is_terminating: !metadata.deletion_timestamp.is_empty(),
            is_lost: status.phase == "Lost",
            selected_node: metadata.annotations.get("volume.kubernetes.io/selected-node").cloned(),
            is_new: false,
            uid: metadata.uid,
            spec,
        }
    }
}

impl Volume {
    /// A volume's errors hold only the pods that use it, so they are kept and not reported.
    pub fn convert(VolumeObject { metadata, spec, status }: VolumeObject) -> Self {
        let errors = &mut FieldErrors::default();
        let affinity = spec.node_affinity.required.as_ref().map(|given| node_terms(given, errors));
        let driver = spec.csi.as_ref().map(|csi| csi.driver.as_str()).or(spec.migrated_driver());
        let class = metadata.annotations.get(CLASS_ANNOTATION).unwrap_or(&spec.storage_class_name);
        Self {
            required: affinity.into_iter().chain(zones(&metadata.labels)).collect(),
            driver: driver.map(Into::into),
            class: class.clone(),
            is_available: spec.claim_ref.is_none()
                && metadata.deletion_timestamp.is_empty()
                && matches!(status.phase.as_str(), "" | "Pending" | "Available"),
            claim: spec.claim_ref.map(|claim| (claim.namespace, claim.name, claim.uid)),
            size: bytes(spec.capacity.get("storage"), errors),
            access: AccessModes::of(&spec.access_modes),
            is_block: spec.volume_mode == "Block",
            labels: labels(metadata.labels),
            error: errors.first_message(),
        }
    }

    /// Whether it has all that a claim of its class asks for.
    pub fn suits(&self, claim: &ClaimSpec) -> bool {
        let label = |key: &_| self.labels.get(key).map(String::as_str);
        self.size >= claim.size
            && self.is_block == claim.is_block
            && self.access.0 & claim.access.0 == claim.access.0
            && claim.selector.as_ref().is_none_or(|selector| selector.matches(label))
    }

    /// The `kubernetes.io/hostname` of the one node that a local volume is on.
    pub fn host(&self) -> Option<&str> {
        let [terms] = self.required.as_slice() else { return None };
        let [term] = terms.as_slice() else { return None };
        match term.selector.requirements() {
            [Requirement { key, test: Operator::In(hosts) }] if key.as_str() == HOSTNAME => {
                if let [host] = hosts.as_slice() {
                    Some(host)
                } else {
                    None
                }
            }
            _ => None,
        }
    }
}

impl StorageClass {
    pub fn convert(given: ClassObject, errors: &mut FieldErrors) -> Self {
        let ClassObject { metadata, provisioner, volume_binding_mode, allowed_topologies } = given;
        let topologies = allowed_topologies.into_iter().map(|term| {
            let each = term.match_label_expressions.into_iter().filter_map(|given| {
                let key = errors.check("allowedTopologies", given.key.parse())?;
                Some(Requirement { key, test: Operator::In(given.values) })
            });
            NodeTerm { selector: each.collect(), ..NodeTerm::default() }
        });
        let migrated = MIGRATED.into_iter().find(|(in_tree, _)| *in_tree == provisioner);
        Self {
            provisioner: match provisioner.as_str() {
                "" | "kubernetes.io/no-provisioner" => None,
                _ => Some(migrated.map_or(provisioner, |(_, driver)| driver.into())),
            },
            waits_for_consumer: volume_binding_mode == "WaitForFirstConsumer",
            topologies: topologies.collect(),
            is_default: is_default_class(&metadata),
            created: seconds(&metadata.creation_timestamp),
        }
    }
}

fn is_default_class(metadata: &ObjectMeta) -> bool {
    [
        "storageclass.kubernetes.io/is-default-class",
        "storageclass.beta.kubernetes.io/is-default-class",
    ]
    .into_iter()
    .any(|key| metadata.annotations.get(key).is_some_and(|value| value == "true"))
}

impl StorageCapacity {
    pub fn convert(given: CapacityObject, errors: &mut FieldErrors) -> Self {
        Self {
            class: given.storage_class_name,
            nodes: given.node_topology.map(|nodes| label_selector(&nodes, "nodeTopology", errors)),
            largest: bytes(given.maximum_volume_size.or(given.capacity).as_ref(), errors),
        }
    }
}

impl CsiNode {
    pub fn convert(CsiObject { spec }: CsiObject) -> Self {
        let limits = (spec.drivers.iter()).filter_map(|driver| {
            Some((attachment(&driver.name)?, driver.allocatable.count?.into()))
        });
        let limits = limits.collect();
        let with_topology =
            spec.drivers.into_iter().filter(|driver| !driver.topology_keys.is_empty());
        Self { limits, with_topology: with_topology.map(|driver| driver.name).collect() }
    }
}

/// The node resource that stands for a CSI driver's attach limit.
pub(super) fn attachment(driver: &str) -> Option<ResourceName> {
    format!("attachable-volumes-csi-{driver}").parse().ok()
}

/// The node resource that counts the local volumes of a class that no claim has taken.
pub(super) fn local_volumes(class: &str) -> Option<ResourceName> {
    format!("local-volumes-{class}").parse().ok()
}

/// The node terms that a volume's zone and region labels imply; `None` if it has no such label.
fn zones(labels: &BTreeMap<String, String>) -> Option<Vec<NodeTerm>> {
    let each = ZONES.into_iter().filter_map(|(key, successor)| {
        let values: Vec<String> =
            labels.get(key)?.split("__").map(|value| value.trim().into()).collect();
        // kube-scheduler ignores a list of zones that it cannot parse.
        let test = (!values.iter().any(String::is_empty)).then_some(Operator::In(values))?;
        let instead = successor.map(|newer| vec![(key, Operator::Absent), (newer, test.clone())]);
        Some([vec![(key, test)]].into_iter().chain(instead).collect::<Vec<_>>())
    });
    let mut alternatives = each.reduce(|left, right| {
        let both = |left: &Vec<_>| {
            right.iter().map(|right| [&left[..], right].concat()).collect::<Vec<_>>()
        };
        left.iter().flat_map(both).collect()
    })?;
    // A node with none of these labels is taken to be in a cluster of one zone.
    alternatives.push(ZONES.map(|(key, _)| (key, Operator::Absent)).into());
    let terms = alternatives.into_iter().map(|tests| {
        let tests = tests.into_iter().map(|(key, test)| Requirement { key: known_key(key), test });
        NodeTerm { selector: tests.collect(), ..NodeTerm::default() }
    });
    Some(terms.collect())
}
