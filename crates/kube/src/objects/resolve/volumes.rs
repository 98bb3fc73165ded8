//! What a pod's volumes require of its node.
//!
//! A CSI driver's attach limit is a resource of each node, and a pod requests one unit for each
//! volume of that driver. Of the pods that share a volume on a node, only the first requests it,
//! and a waiting pod requests none that is attached somewhere already.

use allot_model::Amount;
use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::spec::{NodeSpec, RequirementOrigin};
use allot_model::workload::Hold;

use super::{PodLimit, Resolver};
use crate::objects::cluster::{Availability, ClusterObjects, Link, variant};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::VolumeClaim;
use crate::objects::storage::{Claim, ClaimSpec, HOSTNAME, attachment, local_volumes};

/// The attach limit of a node that states none for a driver that is limited on other nodes. A node
/// runs a few hundred pods at most.
const NO_ATTACH_LIMIT: Amount = 1000;

impl ClusterObjects {
    pub(super) fn add_volume_resources(&self, node: &mut NodeSpec) {
        let stated = self.get(ObjectKind::CsiNode, "", &node.name).and_then(variant!(CsiNode));
        for resource in self.limited_drivers.keys() {
            let limit = stated.and_then(|stated| stated.limits.listed(resource));
            node.resources.set(resource.clone(), limit.unwrap_or(NO_ATTACH_LIMIT));
        }
        let Some(host) = node.labels.get(HOSTNAME) else { return };
        let free = self.linked(Link::FreeVolumesOfHost, host).filter_map(variant!(Volume));
        for resource in free.filter_map(|volume| local_volumes(&volume.class)) {
            node.resources.set(resource.clone(), node.resources.get(&resource) + 1);
        }
    }
}

/// One claim of a pod, whether or not it exists.
pub(super) struct Mount<'a> {
    pub given: &'a VolumeClaim,
    pub spec: &'a ClaimSpec,
    /// `None` if the claim has yet to be created.
    pub existing: Option<&'a Claim>,
}

impl<'a> Resolver<'a> {
    pub(super) fn add_volumes(&mut self) {
        let pod = self.pod;
        pod.spec.inline_disks.iter().for_each(|driver| self.attach(driver));
        pod.claims.iter().for_each(|claim| self.add_claim(claim));
    }

    fn add_claim(&mut self, given: &'a VolumeClaim) {
        let (pod, name) = (self.pod, &given.name);
        let objects = self.objects;
        let is_new_pod = pod.uid.is_empty() && pod.created.is_none();
        // The name of a new pod's ephemeral claim is new too.
        let is_new_name = given.is_ephemeral && is_new_pod;
        let found = objects.claim(&pod.namespace, name).filter(|_| !is_new_name);
        // Files with storage classes and no claim at all are of a cluster that has no claims yet.
        let has_no_claims = objects.availability(ObjectKind::PersistentVolumeClaim)
            == Availability::NotInFiles
            && !objects.is_missing(ObjectKind::StorageClass);
        let is_new = is_new_name || (is_new_pod && has_no_claims && given.template.is_some());
        if found.is_none()
            && !is_new
            && !self.knows(ObjectKind::PersistentVolumeClaim, &self.shown(given))
        {
            return;
        }
        let Some(spec) = found.map(|claim| &claim.spec).or(given.template.as_deref()) else {
            return self.hold_for_claim(name, "does not exist");
        };
        let mount = Mount { given, spec, existing: found.filter(|claim| !claim.is_new) };
        match mount.existing {
            Some(claim) if claim.is_terminating => self.hold_for_claim(name, "is being deleted"),
            Some(claim) if claim.is_lost => self.hold_for_claim(name, "has lost its volume"),
            Some(claim) if given.is_ephemeral && claim.owner.as_deref() != Some(&pod.uid) => {
                self.hold_for_claim(name, "was not made for this pod")
            }
            _ => {}
        }
        if spec.access.is_once_pod() && pod.is_waiting() {
            self.add_exclusive_use(&mount);
        }
        match mount.existing {
            Some(claim) if !claim.is_bound && !spec.volume.is_empty() => {
                let volume = excerpt(&spec.volume);
                self.hold_for_claim(
                    name,
                    &format!("is not bound to the volume `{volume}` that it names"),
                );
            }
            _ if !spec.volume.is_empty() => self.add_bound(&mount),
            _ if pod.is_waiting() => self.add_unbound(&mount),
            _ => {}
        }
    }

    /// A claim as a noun phrase. Naming a running pod's would split its group for nothing.
    pub(super) fn shown(&self, claim: &VolumeClaim) -> String {
        if self.pod.is_waiting() {
            format!("its volume claim {}", excerpt(&claim.name))
        } else {
            "its volume claims".into()
        }
    }

    pub(super) fn hold_for_claim(&mut self, name: &str, state: &str) {
        self.hold(ReasonCode::VolumeClaim, format!("Its claim `{}` {state}.", excerpt(name)));
    }

    pub(super) fn attach(&mut self, driver: &str) {
        let resource = attachment(driver);
        if let Some(resource) =
            resource.filter(|name| self.objects.limited_drivers.contains_key(name))
        {
            self.request(resource, 1);
        }
        // A pod does not name a CSINode, so files without any are taken to have no limits.
        if self.objects.availability(ObjectKind::CsiNode) == Availability::Forbidden {
            self.knows(ObjectKind::CsiNode, "the attach limits of its volumes");
        }
    }

    pub(super) fn limit_pods(&mut self, most: usize, message: String) {
        let count = u32::try_from(most).unwrap_or(u32::MAX);
        if self.resolved.max_pods.as_ref().is_none_or(|limit| count < limit.count) {
            let hold = Hold::new(ReasonCode::VolumeClaim, message);
            self.resolved.max_pods = Some(PodLimit { count, hold });
        }
    }

    fn add_exclusive_use(&mut self, Mount { given, .. }: &Mount) {
        if self.needs_kube_scheduler("its ReadWriteOncePod claim") {
            return;
        }
        let claim = self.id(ObjectKind::PersistentVolumeClaim, &given.name);
        let user = self.objects.users.bound(&claim).find(|(_, name)| *name != self.pod.name);
        if let Some((_, user)) = user {
            let state = format!("is ReadWriteOncePod, and the pod `{}` uses it", excerpt(user));
            self.hold_for_claim(&given.name, &state);
        } else if given.template.is_none() {
            let name = excerpt(&given.name);
            self.limit_pods(
                1,
                format!("Its claim `{name}` is ReadWriteOncePod, so only one pod can use it."),
            );
        }
    }

    fn add_bound(&mut self, Mount { given, spec, .. }: &Mount) {
        let (kind, name) = (ObjectKind::PersistentVolume, &given.name);
        let bound_to = |what: &str| {
            format!("is bound to the volume `{}`, which {what}", excerpt(&spec.volume))
        };
        let Some(volume) = self.objects.get(kind, "", &spec.volume).and_then(variant!(Volume))
        else {
            if self.knows(kind, &self.shown(given)) {
                self.hold_for_claim(name, &bound_to("does not exist"));
            }
            return;
        };
        if let Some(error) = &volume.error {
            self.hold_for_claim(name, &bound_to(&format!("cannot be read: {error}")));
        }
        let claim = self.id(ObjectKind::PersistentVolumeClaim, name);
        let users = &self.objects.users;
        let is_attached = match self.pod.node() {
            Some(node) => {
                users.on_node(&claim, node).next().is_some_and(|(_, first)| *first != self.pod.name)
            }
            // Allot's scheduler may choose a node that lacks the volume, and must have room there.
            None => {
                !self.objects.allot_schedules
                    && users.bound(&claim).any(|(_, user)| *user != self.pod.name)
            }
        };
        if let Some(driver) = &volume.driver
            && !is_attached
        {
            self.attach(driver);
        }
        match &given.template {
            // The pod's replacement would get a volume of its own.
            Some(template) if given.is_ephemeral && !self.pod.is_waiting() => {
                let request = self.resolved.request.clone();
                self.add_unbound(&Mount { given, spec: template, existing: None });
                self.resolved.request = request;
            }
            _ => {
                for terms in &volume.required {
                    self.require(RequirementOrigin::BoundVolume, name, terms.clone());
                }
            }
        }
    }
}
