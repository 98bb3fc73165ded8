//! Converts the objects of dynamic resource allocation (DRA), in its stable and beta versions.

mod cel;
pub(super) mod schema;

use std::collections::BTreeMap;

use allot_model::spec::NodeTerm;
use allot_model::{Quantity, ResourceName};

pub(super) use self::cel::Expression;
use self::cel::Value;
use self::schema::{DeviceFields, DeviceObject, RequestFields, SelectorFields};
use super::FieldErrors;
use super::constraints::node_terms;

/// The drivers whose devices are also known by a device plugin's resource, and that resource.
const PLUGIN_RESOURCES: [(&str, &str); 4] = [
    ("gpu.amd.com", "amd.com/gpu"),
    ("gpu.nvidia.com", "nvidia.com/gpu"),
    ("neuron.aws.com", "aws.amazon.com/neuron"),
    ("tpu.google.com", "google.com/tpu"),
];
/// Followed by a class's name, this is an extended resource that every DeviceClass backs.
pub(super) const CLASS_RESOURCE_PREFIX: &str = "deviceclass.resource.kubernetes.io/";

#[derive(Debug, PartialEq)]
pub(super) struct Slice {
    pub driver: String,
    pub pool: String,
    /// Of a pool's slices, only those of the highest generation count.
    pub generation: i64,
    /// Empty unless its devices are on one node.
    pub node: String,
    pub devices: Vec<Device>,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Device {
    pub name: String,
    /// By `DOMAIN/NAME`. `None` is a value of a type that is not read.
    attributes: BTreeMap<String, Option<Value>>,
    capacity: BTreeMap<String, Option<Value>>,
    /// Whether it is simply free or taken: it has no taint, shares no counters with others, and
    /// serves one claim at a time.
    pub is_plain: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct DeviceClass {
    pub selectors: Vec<Expression>,
    /// The extended resource by which a container may ask for its devices.
    pub resource: Option<ResourceName>,
}

/// A ResourceClaim or a ResourceClaimTemplate.
#[derive(Debug, PartialEq)]
pub(super) struct ResourceClaim {
    pub requests: Vec<DeviceRequest>,
    /// Whether it has constraints among its devices, such as a common PCI root.
    pub has_constraints: bool,
    pub allocation: Option<Allocation>,
    pub is_terminating: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct DeviceRequest {
    pub class: String,
    /// At least 1.
    pub count: u64,
    /// Whether it takes every device of its node that it selects.
    pub takes_all: bool,
    pub selectors: Vec<Expression>,
    /// Whether it asks for whole devices, with no alternatives and no admin access.
    pub is_plain: bool,
}

#[derive(Debug, PartialEq)]
pub(super) struct Allocation {
    /// The devices that it keeps from other claims.
    pub devices: Vec<AllocatedDevice>,
    /// The nodes that can reach them; `None` is all.
    pub nodes: Option<Vec<NodeTerm>>,
}

#[derive(Debug, PartialEq)]
pub(super) struct AllocatedDevice {
    pub driver: String,
    pub pool: String,
    pub name: String,
}

/// The resource of a device plugin that serves the same devices as `driver`.
pub(super) fn plugin_resource(driver: &str) -> Option<ResourceName> {
    PLUGIN_RESOURCES.into_iter().find(|(known, _)| *known == driver)?.1.parse().ok()
}

pub(super) fn is_plugin_resource(resource: &ResourceName) -> bool {
    PLUGIN_RESOURCES.into_iter().any(|(_, known)| known == resource.as_str())
}

impl Slice {
    pub fn convert(DeviceObject { spec, .. }: DeviceObject) -> Self {
        let devices = spec.devices.slice.into_iter();
        Self {
            devices: devices.map(|device| Device::convert(device, &spec.driver)).collect(),
            driver: spec.driver,
            pool: spec.pool.name,
            generation: spec.pool.generation,
            node: spec.node_name,
        }
    }
}

impl Device {
    fn convert(mut given: DeviceFields, driver: &str) -> Self {
        let name = std::mem::take(&mut given.name);
        let given = given.basic.take().map_or(given, |basic| *basic);
        let qualified =
            |name: String| if name.contains('/') { name } else { format!("{driver}/{name}") };
        let attributes = given.attributes.into_iter().map(|(name, value)| {
            let text = value.string.map(Value::Text);
            (qualified(name), text.or(value.int.map(Value::Int)).or(value.bool.map(Value::Bool)))
        });
        let capacity = (given.capacity.into_iter())
            .map(|(name, given)| (qualified(name), given.value.and_then(|text| quantity(&text.0))));
        Self {
            name,
            attributes: attributes.collect(),
            capacity: capacity.collect(),
            is_plain: given.taints.is_empty()
                && given.consumes_counters.is_empty()
                && !given.allow_multiple_allocations,
        }
    }

    /// The node resource that counts it, if no class gives it one. Drivers that have several kinds
    /// of device, such as whole GPUs and their partitions, tell them apart by `type`.
    pub fn default_resource(&self, driver: &str) -> Option<ResourceName> {
        let kind = match self.attributes.get(&format!("{driver}/type")) {
            Some(Some(Value::Text(kind))) => kind,
            _ => "device",
        };
        let named = |kind| format!("{driver}/{kind}").parse().ok();
        match plugin_resource(driver) {
            Some(resource) if kind == "device" || resource.as_str().ends_with(kind) => {
                Some(resource)
            }
            _ => named(kind).or_else(|| named("device")),
        }
    }
}

fn quantity(text: &str) -> Option<Value> {
    // Reading it as CPU gives thousandths.
    Quantity::amount(text, &ResourceName::cpu()).ok().map(Value::Quantity)
}

fn selectors(given: &[SelectorFields]) -> Vec<Expression> {
    given.iter().map(|selector| Expression::parse(&selector.cel.expression)).collect()
}

impl DeviceClass {
    pub fn convert(DeviceObject { spec, .. }: DeviceObject) -> Self {
        Self {
            selectors: selectors(&spec.selectors),
            resource: spec.extended_resource_name.parse().ok(),
        }
    }
}

impl ResourceClaim {
    pub fn convert(given: DeviceObject, errors: &mut FieldErrors) -> Self {
        let DeviceObject { metadata, mut spec, status } = given;
        let wanted = spec.spec.take().map_or(spec, |inner| *inner).devices.claim;
        let allocation = status.allocation.map(|given| {
            let held = given.devices.results.into_iter().filter(|result| !result.admin_access);
            let held = held.map(|result| AllocatedDevice {
                driver: result.driver,
                pool: result.pool,
                name: result.device,
            });
            let nodes = given.node_selector.map(|nodes| node_terms(&nodes, errors));
            Allocation { devices: held.collect(), nodes }
        });
        Self {
            requests: wanted.requests.into_iter().map(DeviceRequest::convert).collect(),
            has_constraints: !wanted.constraints.is_empty(),
            allocation,
            is_terminating: !metadata.deletion_timestamp.is_empty(),
        }
    }
}

impl DeviceRequest {
    fn convert(mut given: RequestFields) -> Self {
        let given = given.exactly.take().map_or(given, |exactly| *exactly);
        Self {
            count: given.count.max(1),
            selectors: selectors(&given.selectors),
            takes_all: given.allocation_mode == "All",
            is_plain: given.first_available.is_empty()
                && given.capacity.is_none()
                && !given.admin_access,
            class: given.device_class_name,
        }
    }
}
