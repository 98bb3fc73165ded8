//! The fields of DRA objects that Allot reads. `v1beta1` keeps a device's fields under `basic`, and
//! later versions keep a request's under `exactly`.

use std::collections::BTreeMap;
use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

use crate::api_types;
use crate::objects::schema::{NodeSelector, ObjectMeta, QuantityText, empty_if_null};

api_types! {
    struct DeviceObject {
        metadata: ObjectMeta,
        spec: DeviceObjectSpec,
        status: ClaimStatus,
    }

    struct DeviceObjectSpec {
        devices: Devices,
        // ResourceSlice fields.
        driver: String,
        pool: Pool,
        node_name: String,
        // DeviceClass fields.
        selectors: Vec<SelectorFields>,
        extended_resource_name: String,
        // A ResourceClaimTemplate's claim.
        spec: Option<Box<DeviceObjectSpec>>,
    }

    struct Pool {
        name: String,
        generation: i64,
    }

    struct DeviceFields {
        name: String,
        basic: Option<Box<DeviceFields>>,
        attributes: BTreeMap<String, Attribute>,
        capacity: BTreeMap<String, Capacity>,
        taints: Vec<IgnoredAny>,
        consumes_counters: Vec<IgnoredAny>,
        allow_multiple_allocations: bool,
    }

    struct Attribute {
        string: Option<String>,
        int: Option<i64>,
        bool: Option<bool>,
    }

    struct Capacity {
        value: Option<QuantityText>,
    }

    struct WantedDevices {
        requests: Vec<RequestFields>,
        constraints: Vec<IgnoredAny>,
    }

    struct RequestFields {
        exactly: Option<Box<RequestFields>>,
        first_available: Vec<IgnoredAny>,
        device_class_name: String,
        selectors: Vec<SelectorFields>,
        allocation_mode: String,
        count: u64,
        admin_access: bool,
        capacity: Option<IgnoredAny>,
    }

    struct SelectorFields {
        cel: CelFields,
    }

    struct CelFields {
        expression: String,
    }

    struct ClaimStatus {
        allocation: Option<AllocationFields>,
    }

    struct AllocationFields {
        devices: AllocatedDevices,
        node_selector: Option<NodeSelector>,
    }

    struct AllocatedDevices {
        results: Vec<AllocationResult>,
    }

    struct AllocationResult {
        driver: String,
        pool: String,
        device: String,
        admin_access: bool,
    }
}

/// `spec.devices`, which is a list in a slice and a map in a claim.
#[derive(Debug, Default)]
pub struct Devices {
    pub slice: Vec<DeviceFields>,
    pub claim: WantedDevices,
}

impl<'de> Deserialize<'de> for Devices {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self::default())
    }
}

impl<'de> Visitor<'de> for Devices {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a list or a map")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<Self, A::Error> {
        Ok(Self { slice: Deserialize::deserialize(SeqAccessDeserializer::new(list))?, ..self })
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        Ok(Self { claim: Deserialize::deserialize(MapAccessDeserializer::new(map))?, ..self })
    }
}
