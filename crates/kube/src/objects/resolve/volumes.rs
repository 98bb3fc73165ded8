//! What a pod's volumes require of its node.
//!
//! A CSI driver's attach limit is a resource of each node, and a pod requests one unit for each
//! volume of that driver. Of the pods that share a volume on a node, only the first requests it.

use std::collections::BTreeSet;
use std::sync::Arc;

use allot_model::format::{count, excerpt};
use allot_model::report::ReasonCode;
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::{NodeSpec, NodeTerm, RequirementOrigin};
use allot_model::workload::Hold;
use allot_model::{Amount, Selector};
use indexmap::IndexSet;

use super::{PodLimit, Resolver, named, selecting};
use crate::objects::cluster::{Availability, ClusterObjects, Link, variant};
use crate::objects::convert::Stored;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{VolumeClaim, known_key};
use crate::objects::storage::{
    Claim, ClaimSpec, HOSTNAME, StorageClass, Volume, attachment, local_volumes,
};

/// The attach limit of a node that states none for a driver that is limited on other nodes. A node
/// runs a few hundred pods at most.
const NO_ATTACH_LIMIT: Amount = 1000;
const NO_DELAYED_BINDING: &str =
    "is not bound, and Allot does not implement delayed binding (WaitForFirstConsumer)";

impl ClusterObjects {
    pub(super) fn add_volume_resources(&self, node: &mut NodeSpec) {
        let limits = self.get(ObjectKind::CsiNode, "", &node.name).and_then(variant!(AttachLimits));
        for resource in self.limited_drivers.keys() {
            let limit = limits.and_then(|limits| limits.listed(resource));
            node.resources.set(resource.clone(), limit.unwrap_or(NO_ATTACH_LIMIT));
        }
        let Some(host) = node.labels.get(HOSTNAME) else { return };
        let free = self.linked(Link::FreeVolumesOfHost, host).filter_map(variant!(Volume));
        for resource in free.filter_map(|volume| local_volumes(&volume.class)) {
            node.resources.set(resource.clone(), node.resources.get(&resource) + 1);
        }
    }

    /// The nodes for which a class can make a volume of `size` bytes; `None` is all.
    fn provisioned_on(
        &self,
        name: &str,
        class: &StorageClass,
        size: Amount,
    ) -> Option<Vec<NodeTerm>> {
        let Some(driver) = &class.provisioner else { return Some(Vec::new()) };
        let allowed = (!class.topologies.is_empty()).then(|| class.topologies.clone());
        let driver = self.get(ObjectKind::CsiDriver, "", driver);
        if driver != Some(&Stored::CsiDriver { reports_capacity: true })
            || self.is_missing(ObjectKind::CsiStorageCapacity)
        {
            return allowed;
        }
        let capacities = self.linked(Link::CapacitiesOfClass, name).filter_map(variant!(Capacity));
        let with_room = capacities.filter(|capacity| capacity.largest >= size);
        let with_room: IndexSet<_> =
            with_room.filter_map(|capacity| capacity.nodes.as_ref()).collect();
        if with_room.contains(&Selector::default()) {
            return allowed;
        }
        let allowed = allowed.unwrap_or_else(|| vec![NodeTerm::default()]);
        let both = with_room.into_iter().flat_map(|nodes| {
            let more = || nodes.requirements().iter().cloned();
            allowed.iter().map(move |term| selecting(term.selector.clone().and(more())))
        });
        Some(both.collect())
    }
}

/// The nodes that can reach one of the volumes; `None` is all.
fn reaching(volumes: &[&Arc<Volume>]) -> Option<Vec<NodeTerm>> {
    let (mut hosts, mut terms) = (BTreeSet::new(), IndexSet::new());
    for volume in volumes {
        match volume.host() {
            Some(host) => _ = hosts.insert(host.to_owned()),
            None => terms.extend(volume.required.first()?.iter().cloned()),
        }
    }
    if !hosts.is_empty() {
        let test = Operator::In(hosts.into_iter().collect());
        terms.insert(selecting(Selector::from_iter([Requirement {
            key: known_key(HOSTNAME),
            test,
        }])));
    }
    Some(terms.into_iter().collect())
}

/// One claim of a pod, whether or not it exists.
struct Mount<'a> {
    given: &'a VolumeClaim,
    spec: &'a ClaimSpec,
    /// `None` if the claim has yet to be created.
    existing: Option<&'a Claim>,
}

impl<'a> Resolver<'a> {
    pub(super) fn add_volumes(&mut self) {
        let pod = self.pod;
        pod.spec.inline_disks.iter().for_each(|driver| self.attach(driver));
        pod.claims.iter().for_each(|claim| self.add_claim(claim));
    }

    fn add_claim(&mut self, given: &'a VolumeClaim) {
        let (pod, name) = (self.pod, &given.name);
        let found = self.objects.claim(&pod.namespace, name);
        // The name of a new pod's ephemeral claim is new too.
        let is_certainly_new = given.is_ephemeral && pod.created.is_none();
        if found.is_none()
            && !is_certainly_new
            && !self.knows(ObjectKind::PersistentVolumeClaim, "its persistent volume claims")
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

    fn hold_for_claim(&mut self, name: &str, state: &str) {
        self.hold(ReasonCode::VolumeClaim, format!("Its claim `{}` {state}.", excerpt(name)));
    }

    fn attach(&mut self, driver: &str) {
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

    fn limit_pods(&mut self, most: usize, message: String) {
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
            if self.knows(kind, "where its volumes are") {
                self.hold_for_claim(name, &bound_to("does not exist"));
            }
            return;
        };
        if let Some(error) = &volume.error {
            self.hold_for_claim(name, &bound_to(&format!("cannot be read: {error}")));
        }
        let claim = self.id(ObjectKind::PersistentVolumeClaim, name);
        let first =
            self.pod.node().and_then(|node| self.objects.users.on_node(&claim, node).next());
        if let Some(driver) = &volume.driver
            && first.is_none_or(|(_, first)| *first == self.pod.name)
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

    fn add_unbound(&mut self, mount: &Mount) {
        let (objects, name) = (self.objects, &mount.given.name);
        let class_name = mount.spec.class.as_deref().or(objects.default_storage_class());
        let class = class_name.and_then(|name| objects.storage_class(name));
        if objects.allot_schedules && objects.is_missing(ObjectKind::StorageClass) {
            return self.hold_for_claim(name, NO_DELAYED_BINDING);
        }
        if class.is_none()
            && class_name != Some("")
            && !self.knows(ObjectKind::StorageClass, "the storage class of its unbound claim")
        {
            return;
        }
        let class_name = class_name.unwrap_or_default();
        let volumes = self.suitable_volumes(mount, class_name);
        let provisioner = class.and_then(|class| class.provisioner.as_deref());
        if volumes.is_empty() && provisioner.is_none() {
            let shown = excerpt(class_name);
            let cause = match class {
                None if class_name.is_empty() => {
                    "it has no StorageClass, and no free volume suits it".into()
                }
                None => format!("its StorageClass `{shown}` does not exist"),
                Some(_) => {
                    format!("no free volume suits it, and its StorageClass `{shown}` makes none")
                }
            };
            // A volume made by hand could serve the claim, though its class does not exist.
            let is_stuck =
                mount.existing.is_some() && class.is_none_or(|class| !class.waits_for_consumer);
            if is_stuck
                || self.knows(ObjectKind::PersistentVolume, "the free volumes for its claim")
            {
                let verb = if mount.existing.is_some() { "is not" } else { "would not be" };
                self.hold_for_claim(name, &format!("{verb} bound: {cause}"));
            }
            return;
        }
        match class {
            Some(class) if class.waits_for_consumer => {
                self.add_delayed(mount, class_name, class, &volumes)
            }
            _ if mount.existing.is_some() => {
                let state = match provisioner {
                    Some(driver) if volumes.is_empty() => {
                        format!(
                            "is not bound: the provisioner `{}` has not made its volume",
                            excerpt(driver)
                        )
                    }
                    _ => "is not bound yet".into(),
                };
                self.hold_for_claim(name, &state);
            }
            _ => self.add_immediate(mount, class_name, provisioner, &volumes),
        }
        if provisioner.is_none() && mount.given.template.is_some() && volumes[0].claim.is_none() {
            let (free, class) = (count(volumes.len() as u64, "free volume"), excerpt(class_name));
            let message = format!(
                "Each pod needs a volume of the class `{class}`, which has only {free} to suit it."
            );
            self.limit_pods(volumes.len(), message);
        }
    }

    /// The volume that is kept for the claim, else the available ones that suit it.
    fn suitable_volumes(&self, mount: &Mount, class: &str) -> Vec<&'a Arc<Volume>> {
        let key = format!("{}/{}", self.pod.namespace, mount.given.name);
        let mut kept = self.objects.linked(Link::VolumesOfClaim, &key).filter_map(variant!(Volume));
        // With another UID, the volume was an earlier claim's of the same name.
        let is_own =
            |uid: &str| uid.is_empty() || mount.existing.is_some_and(|claim| claim.uid == uid);
        let kept = kept.find(|volume| {
            volume.size >= mount.spec.size
                && volume.claim.as_ref().is_some_and(|(.., uid)| is_own(uid))
        });
        if let Some(volume) = kept {
            return vec![volume];
        }
        let free =
            self.objects.linked(Link::FreeVolumesOfClass, class).filter_map(variant!(Volume));
        free.filter(|volume| volume.suits(mount.spec)).collect()
    }

    /// A claim that is bound once the scheduler has chosen a node for its first pod.
    fn add_delayed(
        &mut self,
        mount: &Mount,
        class_name: &str,
        class: &StorageClass,
        volumes: &[&Arc<Volume>],
    ) {
        let name = &mount.given.name;
        if self.objects.allot_schedules {
            return self.hold_for_claim(name, NO_DELAYED_BINDING);
        }
        if let Some(driver) = &class.provisioner {
            self.attach(driver);
        }
        if let Some(node) = mount.existing.and_then(|claim| claim.selected_node.as_ref()) {
            return self.require(RequirementOrigin::UnboundClaim, name, vec![named(node)]);
        }
        let made = self.objects.provisioned_on(class_name, class, mount.spec.size);
        if let Some((found, made)) = reaching(volumes).zip(made) {
            // A running pod's replacement has a claim of another name, and its group need not differ.
            let shown = if self.pod.is_waiting() { name } else { class_name };
            self.require(RequirementOrigin::UnboundClaim, shown, [found, made].concat());
        }
        let driver = class
            .provisioner
            .as_ref()
            .and_then(|name| self.objects.get(ObjectKind::CsiDriver, "", name));
        if driver == Some(&Stored::CsiDriver { reports_capacity: true }) {
            self.knows(ObjectKind::CsiStorageCapacity, "the room for its new volume");
        }

        let is_free_and_local =
            |volume: &&Arc<Volume>| volume.is_available && volume.host().is_some();
        let is_local = class.provisioner.is_none() && volumes.iter().all(is_free_and_local);
        let is_shared = mount.given.template.is_none()
            && self.may_share(&self.id(ObjectKind::PersistentVolumeClaim, name));
        let spec = &self.pod.spec;
        let keeps_apart = !spec.spread.is_empty() || spec.affinity.iter().any(|term| term.is_anti);
        if is_shared && (is_local || keeps_apart) {
            self.unmodelled(format!(
                "where the first of the pods that share the claim {} binds it",
                excerpt(name)
            ));
        } else if is_local && let Some(resource) = local_volumes(class_name) {
            self.request(resource, 1);
        }
    }

    /// A new claim that is bound at once, wherever its pod could run.
    fn add_immediate(
        &mut self,
        mount: &Mount,
        class: &str,
        provisioner: Option<&str>,
        volumes: &[&Arc<Volume>],
    ) {
        provisioner.into_iter().for_each(|driver| self.attach(driver));
        // The smallest volume that suits the claim is taken.
        let least = volumes.iter().map(|volume| volume.size).min();
        let mut places: IndexSet<_> = volumes
            .iter()
            .filter(|volume| mount.given.template.is_some() || Some(volume.size) == least)
            .map(|volume| &volume.required)
            .collect();
        if volumes.is_empty() {
            // The class's existing volumes show whether its driver ties a volume to some nodes.
            let all =
                self.objects.values(ObjectKind::PersistentVolume, "").filter_map(variant!(Volume));
            let made = all.filter(|volume| volume.class == class).take(1);
            places
                .extend(made.map(|volume| &volume.required).filter(|required| required.is_empty()));
        }
        match places.pop() {
            Some(required) if places.is_empty() => {
                for terms in required {
                    self.require(RequirementOrigin::UnboundClaim, &mount.given.name, terms.clone());
                }
            }
            _ => self
                .unmodelled(format!("where a new volume of the class {} would be", excerpt(class))),
        }
    }
}
