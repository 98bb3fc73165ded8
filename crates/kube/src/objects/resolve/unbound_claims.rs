//! Where a claim that is not bound could find a volume, or have one made.
//!
//! The free local volumes of a class are a resource of their node, so that two pods do not count on
//! the same one.

use std::collections::BTreeSet;
use std::sync::Arc;

use allot_model::format::{count, excerpt};
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::{NodeTerm, RequirementOrigin};
use allot_model::{Amount, Selector};
use indexmap::IndexSet;

use super::volumes::Mount;
use super::{Resolver, named, selecting};
use crate::objects::cluster::{ClusterObjects, Link, variant};
use crate::objects::convert::Stored;
use crate::objects::kind::ObjectKind;
use crate::objects::pods::known_key;
use crate::objects::storage::{HOSTNAME, StorageClass, Volume, local_volumes};

const NO_DELAYED_BINDING: &str =
    "is not bound, and Allot does not implement delayed binding (WaitForFirstConsumer)";

impl ClusterObjects {
    /// Whether every node can reach a new volume of the class, as with NFS. Its existing volumes
    /// show that, or else no CSINode gives its driver a topology.
    fn has_no_topology(&self, class: &str, driver: &str) -> bool {
        let volumes = self.all(ObjectKind::PersistentVolume).filter_map(variant!(Volume));
        let mut made = volumes.filter(|volume| volume.class == class).peekable();
        if made.peek().is_some() {
            return made.all(|volume| volume.required.is_empty());
        }
        let mut nodes = self.all(ObjectKind::CsiNode).filter_map(variant!(CsiNode));
        !self.is_missing(ObjectKind::CsiNode)
            && self.storage_class(class).is_some_and(|class| class.topologies.is_empty())
            && !nodes.any(|node| node.with_topology.iter().any(|name| name == driver))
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

impl<'a> Resolver<'a> {
    pub(super) fn add_unbound(&mut self, mount: &Mount) {
        let (objects, name) = (self.objects, &mount.given.name);
        let class_name = mount.spec.class.as_deref().or(objects.default_storage_class());
        let class = class_name.and_then(|name| objects.storage_class(name));
        if objects.allot_schedules && objects.is_missing(ObjectKind::StorageClass) {
            return self.hold_for_claim(name, NO_DELAYED_BINDING);
        }
        if class.is_none()
            && class_name != Some("")
            && !self.knows(ObjectKind::StorageClass, &self.shown(mount.given))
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
            if is_stuck || self.knows(ObjectKind::PersistentVolume, &self.shown(mount.given)) {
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
        if volumes.is_empty()
            && provisioner.is_some_and(|name| self.objects.has_no_topology(class, name))
        {
            return;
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
