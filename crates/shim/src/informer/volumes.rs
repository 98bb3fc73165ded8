//! Works out what a pod's volumes require of its node.
//!
//! A CSI driver's attach limit becomes a resource of each node that states one, and a pod requests
//! one unit for each volume of that driver. So a shared volume is counted once for each pod.

use std::collections::HashMap;
use std::sync::Arc;

use allot_kube::objects::unmodelled::applicable;
use allot_kube::objects::{FieldErrors, node_term};
use allot_model::format::excerpt;
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::{Constraints, NodeTerm};
use allot_model::{ResourceName, Resources};

use super::schema::{self, CsiNode, PersistentVolume, Pod, StringMap, VolumeSource};
use super::store::ObjectKey;
use crate::labels::known_key;
use crate::{PodId, PodRequirements};

/// Each zone or region label, with the newer label that a node may have in its place.
const ZONES: [(&str, Option<&str>); 4] = [
    ("topology.kubernetes.io/zone", None),
    ("topology.kubernetes.io/region", None),
    ("failure-domain.beta.kubernetes.io/zone", Some("topology.kubernetes.io/zone")),
    ("failure-domain.beta.kubernetes.io/region", Some("topology.kubernetes.io/region")),
];
/// The most terms to which the node affinities of a pod and its volumes may multiply out.
const MAX_NODE_TERMS: usize = 1024;

#[derive(PartialEq)]
pub(crate) struct Claim {
    /// The name of the claim's volume, once the binding is complete.
    volume: Option<String>,
    /// The UID of the claim's controller.
    owner: Option<String>,
    is_terminating: bool,
    is_lost: bool,
    is_once_pod: bool,
}

#[derive(PartialEq)]
pub(crate) struct Volume {
    /// A node must match at least one term of each list.
    required_terms: Vec<Vec<NodeTerm>>,
    /// The node resource that stands for the attach limit of the volume's CSI driver.
    attachment: Option<ResourceName>,
    error: Option<String>,
}

/// The volumes of one pod.
pub(crate) struct PodVolumes {
    /// Each claim's name, and whether it is the pod's own ephemeral claim.
    claims: Vec<(Arc<str>, bool)>,
    /// The attach-limit resource of each disk that the pod names inline.
    attachments: Vec<ResourceName>,
}

/// The cluster's claims, volumes and attach limits.
#[derive(Default)]
pub(crate) struct StorageState {
    pub claims: HashMap<ObjectKey, Claim>,
    pub volumes: HashMap<Arc<str>, Volume>,
    /// The attach limits of each node.
    pub limits: HashMap<Arc<str>, Resources>,
    /// How many nodes state a limit for each driver.
    limited: HashMap<ResourceName, usize>,
    pub are_limits_forbidden: bool,
}

impl From<schema::Claim> for Claim {
    fn from(schema::Claim { metadata, spec, status }: schema::Claim) -> Self {
        let is_complete = metadata.annotations.contains_key("pv.kubernetes.io/bind-completed");
        let controller = metadata.owner_references.into_iter().find(|owner| owner.controller);
        Self {
            volume: (is_complete && !spec.volume_name.is_empty()).then_some(spec.volume_name),
            owner: controller.map(|owner| owner.uid),
            is_terminating: !metadata.deletion_timestamp.is_empty(),
            is_lost: status.phase == "Lost",
            is_once_pod: spec.access_modes.iter().any(|mode| mode == "ReadWriteOncePod"),
        }
    }
}

impl From<PersistentVolume> for Volume {
    fn from(PersistentVolume { metadata, spec }: PersistentVolume) -> Self {
        let mut errors = FieldErrors::default();
        let affinity = spec.node_affinity.required.as_ref().map(|required| {
            required.node_selector_terms.iter().map(|term| node_term(term, &mut errors)).collect()
        });
        let required_terms = affinity.into_iter().chain(zones(&metadata.labels)).collect();
        let driver = spec.csi.as_ref().map(|csi| csi.driver.as_str()).or(migrated_driver(&spec));
        let attachment = driver.and_then(attachment);
        Self { required_terms, attachment, error: errors.first_message() }
    }
}

pub(crate) fn limits(node: CsiNode) -> Resources {
    let drivers = node.spec.drivers.into_iter();
    drivers
        .filter_map(|driver| Some((attachment(&driver.name)?, driver.allocatable.count?.into())))
        .collect()
}

fn attachment(driver: &str) -> Option<ResourceName> {
    format!("attachable-volumes-csi-{driver}").parse().ok()
}

/// The CSI driver to which an in-tree volume type has been migrated.
fn migrated_driver(source: &VolumeSource) -> Option<&'static str> {
    let drivers = [
        (source.aws_elastic_block_store, "ebs.csi.aws.com"),
        (source.azure_disk, "disk.csi.azure.com"),
        (source.azure_file, "file.csi.azure.com"),
        (source.cinder, "cinder.csi.openstack.org"),
        (source.gce_persistent_disk, "pd.csi.storage.gke.io"),
        (source.portworx_volume, "pxd.portworx.com"),
        (source.vsphere_volume, "csi.vsphere.vmware.com"),
    ];
    drivers.into_iter().find_map(|(disk, driver)| disk.map(|_| driver))
}

/// The node terms that a volume's zone and region labels imply; `None` if it has no such label.
fn zones(labels: &StringMap) -> Option<Vec<NodeTerm>> {
    let term = |tests: Vec<(&'static str, Operator)>| {
        let tests = tests.into_iter().map(|(key, test)| Requirement { key: known_key(key), test });
        NodeTerm { selector: tests.collect(), ..NodeTerm::default() }
    };
    let each = ZONES.into_iter().filter_map(|(key, successor)| {
        let values: Vec<String> =
            labels.get(key)?.split("__").map(|value| value.trim().into()).collect();
        // kube-scheduler ignores a list of zones that it cannot parse.
        let test = (!values.iter().any(String::is_empty)).then_some(Operator::In(values))?;
        let instead =
            successor.map(|newer| term(vec![(key, Operator::Absent), (newer, test.clone())]));
        Some([term(vec![(key, test)])].into_iter().chain(instead).collect::<Vec<_>>())
    });
    let mut terms = each.reduce(|left, right| intersect(&left, &right))?;
    // A node with none of these labels is taken to be in a cluster of one zone.
    terms.push(term(ZONES.map(|(key, _)| (key, Operator::Absent)).into()));
    Some(terms)
}

/// The terms for nodes that match both `left` and `right`. Never empty, which would allow all.
fn intersect(left: &[NodeTerm], right: &[NodeTerm]) -> Vec<NodeTerm> {
    let matches_any = |term: &&NodeTerm| **term != NodeTerm::default();
    let terms = left.iter().filter(matches_any).flat_map(|left| {
        right.iter().filter(matches_any).map(move |right| NodeTerm {
            selector: left.selector.clone().and(right.selector.requirements().iter().cloned()),
            named: [&left.named[..], &right.named].concat(),
            not_named: [&left.not_named[..], &right.not_named].concat(),
        })
    });
    Some(terms.collect::<Vec<_>>()).filter(|terms| !terms.is_empty()).unwrap_or_else(no_nodes)
}

/// A node selector and a node affinity as one list of terms; empty if they allow every node.
fn as_terms(Constraints { selector, any_of, .. }: &Constraints) -> Vec<NodeTerm> {
    let own = vec![NodeTerm { selector: selector.clone(), ..NodeTerm::default() }];
    match (selector.is_empty(), any_of.is_empty()) {
        (true, _) => any_of.clone(),
        (false, true) => own,
        (false, false) => intersect(&own, any_of),
    }
}

fn no_nodes() -> Vec<NodeTerm> {
    vec![NodeTerm::default()]
}

impl PodVolumes {
    pub fn of(pod: &Pod) -> Self {
        let volumes = pod.spec.volumes.iter();
        let claims = volumes.clone().filter_map(|volume| match &volume.persistent_volume_claim {
            Some(claim) => Some((claim.claim_name.as_str().into(), false)),
            None => (volume.ephemeral)
                .map(|_| (format!("{}-{}", pod.metadata.name, volume.name).into(), true)),
        });
        let mut claims: Vec<_> = claims.collect();
        claims.sort();
        claims.dedup();
        let attachments = volumes.filter_map(|volume| attachment(migrated_driver(volume)?));
        Self { claims, attachments: attachments.collect() }
    }

    pub fn is_empty(&self) -> bool {
        self.claims.is_empty() && self.attachments.is_empty()
    }

    pub fn claims(&self) -> impl Iterator<Item = &Arc<str>> + Clone {
        self.claims.iter().map(|(name, _)| name)
    }
}

impl StorageState {
    /// Sets a node's attach limits. Returns whether the set of drivers with a limit has changed.
    pub fn set_limits(&mut self, node: &Arc<str>, limits: Option<Resources>) -> bool {
        let before = self.limited.len();
        for (resource, _) in limits.iter().flat_map(Resources::iter) {
            *self.limited.entry(resource.clone()).or_default() += 1;
        }
        let most = self.limited.len();
        let old = match limits {
            Some(limits) => self.limits.insert(node.clone(), limits),
            None => self.limits.remove(node),
        };
        for (resource, _) in old.iter().flat_map(Resources::iter) {
            self.limited.entry(resource.clone()).and_modify(|nodes| *nodes -= 1);
        }
        self.limited.retain(|_, nodes| *nodes > 0);
        before != most || most != self.limited.len()
    }

    /// The name of the volume that a claim is bound to.
    pub fn volume_of(&self, namespace: &Arc<str>, claim: &Arc<str>) -> Option<&str> {
        self.claims.get(&(namespace.clone(), claim.clone()))?.volume.as_deref()
    }

    /// Adds the attachments of the pod's volumes to its request. For a pending pod it also adds
    /// their node affinity, and any reason why a claim cannot be used.
    pub fn add_to(
        &self,
        requirements: &mut PodRequirements,
        pod: &PodId,
        mounts: &PodVolumes,
        is_pending: bool,
    ) {
        let volumes = (mounts.claims())
            .filter_map(|claim| self.volumes.get(self.volume_of(&pod.namespace, claim)?));
        let attachments = volumes.clone().filter_map(|volume| volume.attachment.as_ref());
        let mut attachments = attachments.chain(&mounts.attachments).peekable();
        let has_unknown_limits = self.are_limits_forbidden && attachments.peek().is_some();
        for resource in attachments.filter(|resource| self.limited.contains_key(*resource)) {
            requirements.request.set(resource.clone(), requirements.request.get(resource) + 1);
        }
        if !is_pending {
            return;
        }

        let mut is_once_pod = false;
        for (name, is_own) in &mounts.claims {
            let claim = self.claims.get(&(pod.namespace.clone(), name.clone()));
            is_once_pod |= claim.is_some_and(|claim| claim.is_once_pod);
            if let Some(error) = self.claim_error(claim, is_own.then_some(&*pod.uid)) {
                let blocker = format!("Its claim `{}` {error}.", excerpt(name));
                requirements.blocker.get_or_insert(blocker);
            }
        }
        let constraints = &mut requirements.constraints;
        let mut required_terms = volumes.flat_map(|volume| &volume.required_terms).peekable();
        // Topology spread counts the nodes that the pod's own selector allows, ignoring volumes.
        for spread in &mut requirements.affinity.spread {
            if spread.honours_selector && required_terms.peek().is_some() {
                (spread.honours_selector, spread.among) = (false, as_terms(constraints));
            }
        }
        let mut is_too_wide = false;
        for terms in required_terms {
            match constraints.any_of.len() {
                0 if terms.is_empty() => constraints.any_of = no_nodes(),
                0 => constraints.any_of.clone_from(terms),
                _ if constraints.any_of == *terms => {}
                count if count * terms.len() > MAX_NODE_TERMS => is_too_wide = true,
                _ => constraints.any_of = intersect(&constraints.any_of, terms),
            }
        }
        let limits = "the attach limits of its volumes, without permission to list csinodes";
        constraints.unmodelled.extend(applicable(&[
            (is_once_pod, "its ReadWriteOncePod claim"),
            (is_too_wide, "the many alternatives in the node affinity of its volumes"),
            (has_unknown_limits, limits),
        ]));
    }

    /// Why a pod cannot use a claim. For an ephemeral claim, `owner` is the pod's UID.
    fn claim_error(&self, claim: Option<&Claim>, owner: Option<&str>) -> Option<String> {
        let Some(claim) = claim else { return Some("does not exist".into()) };
        let error = match &claim.volume {
            _ if claim.is_terminating => "is being deleted",
            _ if claim.is_lost => "has lost its volume",
            _ if owner.is_some() && claim.owner.as_deref() != owner => "was not made for this pod",
            None => {
                "is not bound, and Allot does not implement delayed binding (WaitForFirstConsumer)"
            }
            Some(name) => {
                let error = match self.volumes.get(name.as_str()) {
                    Some(volume) => format!("cannot be read: {}", volume.error.as_ref()?),
                    None => "does not exist".into(),
                };
                return Some(format!("is bound to the volume `{}`, which {error}", excerpt(name)));
            }
        };
        Some(error.into())
    }
}
