//! Counts the devices of dynamic resource allocation (DRA) as node resources.
//!
//! Each device on a node counts under exactly one resource: the extended resource of the first class
//! that selects it, else one named after its driver. A pod requests as many as its claims hold or
//! ask for. Of the pods that share a claim, only the first requests its devices. Where a count does
//! not say whether a waiting pod fits, its [`DeviceRoom`] does.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use allot_model::affinity::DeviceRoom;
use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::spec::{NodeSpec, RequirementOrigin};
use allot_model::{ResourceName, Resources};

use super::{Resolver, named};
use crate::objects::cluster::{ClusterObjects, Link, variant};
use crate::objects::convert::Stored;
use crate::objects::devices::{
    AllocatedDevice, Allocation, CLASS_RESOURCE_PREFIX, Device, DeviceClass, DeviceRequest,
    Expression, ResourceClaim, Slice, is_plugin_resource, plugin_resource,
};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::DeviceClaim;

/// The most requests whose devices are remembered. Manifests can bring any number of new ones.
const MAX_REMEMBERED: usize = 1024;

/// The devices that each request selects, remembered until a slice, a class or an allocation changes.
#[derive(Debug, Default)]
pub(crate) struct DeviceMatches(Mutex<HashMap<DeviceRequest, Option<Arc<Matched>>>>);

#[derive(Debug, Default)]
struct Matched {
    /// `None` if no device is selected.
    resource: Option<ResourceName>,
    /// The fewest devices that the request takes on any node.
    count: u64,
    /// The nodes that have enough of them; `None` if the resource alone says that.
    nodes: Option<Vec<String>>,
    /// Whether a count of the resource says whether the request fits on one of those nodes.
    is_countable: bool,
    /// How many such requests the free devices can meet, on each node that has a device in use or
    /// is not countable.
    room: BTreeMap<String, u32>,
}

/// The selected devices of one node.
#[derive(Default)]
struct Selected {
    all: u64,
    free: u64,
}

/// The slices that are not outdated by a later generation of their pool.
fn current<'a>(slices: impl Iterator<Item = &'a Stored>) -> Vec<&'a Arc<Slice>> {
    let mut slices: Vec<_> = slices.filter_map(variant!(Slice)).collect();
    let mut latest = HashMap::new();
    for &slice in &slices {
        let generation = latest.entry((&slice.driver, &slice.pool)).or_insert(slice.generation);
        *generation = slice.generation.max(*generation);
    }
    slices.retain(|slice| latest.get(&(&slice.driver, &slice.pool)) == Some(&slice.generation));
    slices
}

impl ClusterObjects {
    /// The class and the number of the devices that each request of a claim asks for.
    pub fn requested_devices(&self, namespace: &str, claim: &DeviceClaim) -> Vec<(&str, u64)> {
        let requests =
            self.resource_claim(namespace, claim).into_iter().flat_map(|claim| &claim.requests);
        let exact = requests.filter(|request| !request.class.is_empty());
        exact.map(|request| (request.class.as_str(), request.count)).collect()
    }

    /// The claim, or its template until it has been made.
    fn resource_claim(&self, namespace: &str, claim: &DeviceClaim) -> Option<&Arc<ResourceClaim>> {
        let (kind, name) = source(claim)?;
        self.get(kind, namespace, name).and_then(variant!(ResourceClaim))
    }

    pub(super) fn add_device_resources(&self, node: &mut NodeSpec) {
        // Allot's scheduler could not allocate these for a pod that asks by an extended resource.
        if self.allot_schedules {
            return;
        }
        let mut counts = Resources::default();
        for slice in current(self.linked(Link::SlicesOfNode, &node.name)) {
            for resource in
                slice.devices.iter().filter_map(|device| self.resource_of(slice, device))
            {
                counts.set(resource.clone(), counts.get(&resource) + 1);
            }
        }
        // A device plugin may offer the same devices.
        for (resource, count) in counts.iter() {
            node.resources.set(resource.clone(), count.max(node.resources.get(resource)));
        }
    }

    fn resource_of(&self, slice: &Slice, device: &Device) -> Option<ResourceName> {
        let mut classes =
            self.values(ObjectKind::DeviceClass, "").filter_map(variant!(DeviceClass));
        let of_class = classes.find_map(|class| {
            let resource = class.resource.as_ref()?;
            Expression::all_select(&class.selectors, &slice.driver, device)?
                .then(|| resource.clone())
        });
        of_class.or_else(|| device.default_resource(&slice.driver))
    }

    /// The resource under which `node` counts a device; `None` if it does not.
    fn allocated_resource(&self, node: &str, held: &AllocatedDevice) -> Option<ResourceName> {
        if self.is_missing(ObjectKind::ResourceSlice) {
            return plugin_resource(&held.driver);
        }
        let slices = current(self.linked(Link::SlicesOfNode, node)).into_iter();
        slices.filter(|slice| slice.driver == held.driver && slice.pool == held.pool).find_map(
            |slice| {
                let device = slice.devices.iter().find(|device| device.name == held.name)?;
                self.resource_of(slice, device)
            },
        )
    }

    /// `None` if the request cannot be judged by counting.
    fn matched(&self, request: &DeviceRequest, class: &DeviceClass) -> Option<Arc<Matched>> {
        let mut known = self.device_matches.0.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MAX_REMEMBERED {
            known.clear();
        }
        let entry = known.entry(request.clone());
        entry.or_insert_with(|| self.search(request, class).map(Arc::new)).clone()
    }

    fn search(&self, request: &DeviceRequest, class: &DeviceClass) -> Option<Matched> {
        let claims = self.all(ObjectKind::ResourceClaim).filter_map(variant!(ResourceClaim));
        let held =
            claims.filter_map(|claim| claim.allocation.as_ref()).flat_map(|held| &held.devices);
        let held: HashSet<_> = held.map(|held| (&held.driver, &held.pool, &held.name)).collect();

        let mut matched = Matched::default();
        let (mut selected, mut passed_over) = (BTreeMap::<&str, Selected>::new(), HashSet::new());
        for slice in current(self.all(ObjectKind::ResourceSlice)) {
            for device in &slice.devices {
                let resource = self.resource_of(slice, device)?;
                let selectors = class.selectors.iter().chain(&request.selectors);
                if !Expression::all_select(selectors, &slice.driver, device)? {
                    passed_over.insert((resource, slice.node.as_str()));
                    continue;
                }
                let is_same_resource =
                    *matched.resource.get_or_insert(resource.clone()) == resource;
                if !is_same_resource || !device.is_plain || slice.node.is_empty() {
                    return None;
                }
                let node = selected.entry(&slice.node).or_default();
                node.all += 1;
                node.free += u64::from(!held.contains(&(&slice.driver, &slice.pool, &device.name)));
            }
        }
        selected.retain(|_, node| node.all >= request.count);
        passed_over.retain(|(resource, _)| Some(resource) == matched.resource.as_ref());
        let mixed: HashSet<_> = passed_over.iter().map(|&(_, node)| node).collect();
        let needed = |node: &Selected| if request.takes_all { node.all } else { request.count };
        matched.count = selected.values().map(needed).min().unwrap_or(request.count);
        matched.is_countable = true;
        for (&name, node) in &selected {
            let is_countable = !mixed.contains(name) && needed(node) == matched.count;
            matched.is_countable &= is_countable;
            if !is_countable || node.free < node.all {
                let tasks = u32::try_from(node.free / needed(node)).unwrap_or(u32::MAX);
                matched.room.insert(name.into(), tasks);
            }
        }
        // Under a device plugin's resource, nodes may have devices that no claim can get.
        let may_be_a_plugins =
            class.resource.is_some() || matched.resource.as_ref().is_some_and(is_plugin_resource);
        if matched.resource.is_none() || !passed_over.is_empty() || may_be_a_plugins {
            matched.nodes = Some(selected.into_keys().map(Into::into).collect());
        }
        Some(matched)
    }
}

fn source(claim: &DeviceClaim) -> Option<(ObjectKind, &Arc<str>)> {
    let template = claim.template.as_ref().map(|name| (ObjectKind::ResourceClaimTemplate, name));
    claim.name.as_ref().map(|name| (ObjectKind::ResourceClaim, name)).or(template)
}

impl Resolver<'_> {
    pub(super) fn add_devices(&mut self) {
        let pod = self.pod;
        let has_devices = !pod.device_claims.is_empty() || pod.spec.names_device_class();
        if has_devices && self.needs_kube_scheduler("its resource claims") {
            return;
        }
        pod.device_claims.iter().for_each(|claim| self.add_device_claim(claim));
        for (resource, count) in pod.spec.request.iter() {
            if let Some(class) = resource.as_str().strip_prefix(CLASS_RESOURCE_PREFIX) {
                let count = u64::try_from(count).unwrap_or(u64::MAX);
                let request = DeviceRequest {
                    class: class.into(),
                    count,
                    selectors: Vec::new(),
                    takes_all: false,
                    is_plain: true,
                };
                self.resolved.request.remove(resource);
                self.add_device_request(resource.as_str(), &request, true);
            }
        }
    }

    fn add_device_claim(&mut self, given: &DeviceClaim) {
        let Some((kind, name)) = source(given) else { return };
        let is_waiting = self.pod.is_waiting();
        let Some(claim) = self.objects.resource_claim(&self.pod.namespace, given) else {
            if self.knows(kind, "its resource claims") {
                self.hold(
                    ReasonCode::DeviceClaim,
                    format!("Its {kind} `{}` does not exist.", excerpt(name)),
                );
            }
            return self.note_unknown_devices("a ResourceClaim that was not read");
        };
        if claim.is_terminating && kind == ObjectKind::ResourceClaim {
            self.hold(
                ReasonCode::DeviceClaim,
                format!("Its {kind} `{}` is being deleted.", excerpt(name)),
            );
        }
        let id = self.id(kind, name);
        let is_shared = given.template.is_none() && self.may_share(&id);
        if let Some(allocation) = &claim.allocation {
            let first = self.objects.users.bound(&id).chain(self.objects.users.all(&id)).next();
            if first.is_none_or(|(_, first)| *first == self.pod.name) {
                self.count_allocation(allocation);
            }
            // The devices of a running pod's own claim are freed with it, and chosen anew.
            if is_waiting || is_shared {
                let nodes = allocation.nodes.clone().into_iter();
                return nodes
                    .for_each(|nodes| self.require(RequirementOrigin::DeviceClaim, name, nodes));
            }
        } else if is_shared {
            return self.unmodelled(format!(
                "where the first of the pods that share the claim {} gets its devices",
                excerpt(name)
            ));
        }
        if claim.has_constraints {
            self.unmodelled("the constraints among the devices of its resource claim");
        }
        // A template's name keeps the pods of one owner alike.
        let shown = given.template.as_ref().unwrap_or(name);
        for request in &claim.requests {
            self.add_device_request(shown, request, claim.allocation.is_none());
        }
    }

    fn note_unknown_devices(&mut self, through: &str) {
        if !self.pod.is_waiting() {
            let note = format!(
                "A running pod holds devices through {through}, so the devices in use are unknown."
            );
            self.resolved.note.get_or_insert(note);
        }
    }

    fn count_allocation(&mut self, allocation: &Allocation) {
        let only_node = || allocation.nodes.as_ref()?.first()?.named.first().map(String::as_str);
        let Some(node) = self.pod.node().map(|node| &**node).or_else(only_node) else { return };
        for held in &allocation.devices {
            match self.objects.allocated_resource(node, held) {
                Some(resource) => self.request(resource, 1),
                None if self.objects.is_missing(ObjectKind::ResourceSlice) => {
                    self.note_unknown_devices("a ResourceClaim whose ResourceSlices were not read")
                }
                None => {}
            }
        }
    }

    /// `is_counted` is false if the claim's allocation has been counted in place of its requests.
    fn add_device_request(&mut self, claim: &str, request: &DeviceRequest, is_counted: bool) {
        let shown = excerpt(claim);
        let unjudged = format!("which devices its resource claim {shown} would get");
        if !request.is_plain {
            return self.unmodelled(unjudged);
        }
        let kind = ObjectKind::DeviceClass;
        let Some(class) =
            self.objects.get(kind, "", &request.class).and_then(variant!(DeviceClass))
        else {
            if self.knows(kind, "its resource claims") {
                let class = excerpt(&request.class);
                let message = format!(
                    "Its claim `{shown}` asks for the DeviceClass `{class}`, which does not exist."
                );
                self.hold(ReasonCode::DeviceClaim, message);
            }
            return;
        };
        if !self.knows(ObjectKind::ResourceSlice, "its resource claims") {
            return;
        }
        let Some(matched) = self.objects.matched(request, class) else {
            return self.unmodelled(unjudged);
        };
        if let Some(nodes) = &matched.nodes {
            self.require(
                RequirementOrigin::DeviceClaim,
                claim,
                nodes.iter().map(|node| named(node)).collect(),
            );
        }
        let Some(resource) = &matched.resource else { return };
        // Two requests may want the same devices, and a running pod's replacement finds others free.
        let is_alone = self.pod.is_waiting() && self.resolved.request.get(resource) == 0;
        if is_counted {
            self.request(resource.clone(), matched.count);
        }
        if !is_alone && !matched.is_countable {
            self.unmodelled(unjudged);
        } else if is_alone && !matched.room.is_empty() {
            let room = &mut Arc::make_mut(&mut self.resolved.affinity).device_room;
            let new = || Arc::new(DeviceRoom { claim: claim.into(), tasks: BTreeMap::new() });
            let tasks = &mut Arc::make_mut(room.get_or_insert_with(new)).tasks;
            for (node, &most) in &matched.room {
                let least = tasks.entry(node.clone()).or_insert(most);
                *least = most.min(*least);
            }
        }
    }
}
