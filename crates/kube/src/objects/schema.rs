//! The parts that several kinds of object have in common. Fields that are not listed are ignored.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Deref, DerefMut};

use allot_formats::syntax::Fragment;
use allot_model::{Amount, Quantity, QuantityError, ResourceName};
use k8s_openapi::jiff::Timestamp;
use serde::de::{self, IgnoredAny};
use serde::{Deserialize, Deserializer};

pub use super::pods::schema::PodTemplateSpec;
pub use super::storage::schema::ClaimObject;

/// Declares API types. As in Go, a field that is absent or `null` has its empty value.
#[macro_export]
macro_rules! api_types {
    ($($(#[$doc:meta])* struct $name:ident {
        $($(#[$attribute:meta])* $field:ident: $type:ty,)*
    })*) => {$(
        $(#[$doc])*
        #[derive(Debug, Default, serde::Deserialize)]
        #[serde(default, rename_all = "camelCase", expecting = "a map")]
        pub struct $name {
            $($(#[$attribute])* #[serde(deserialize_with = "empty_if_null")] pub $field: $type,)*
        }
    )*};
}

api_types! {
    /// The fields that say what an object is, which can be read even if the rest is malformed.
    struct TypeMeta {
        api_version: String,
        kind: String,
    }

    struct ObjectMeta {
        name: String,
        generate_name: String,
        namespace: String,
        uid: String,
        resource_version: String,
        creation_timestamp: String,
        deletion_timestamp: String,
        labels: BTreeMap<String, String>,
        annotations: AnnotationMap,
        owner_references: Vec<OwnerReference>,
    }

    struct OwnerReference {
        api_version: String,
        kind: String,
        name: String,
        uid: String,
        controller: bool,
    }

    #[derive(Clone, PartialEq)]
    struct Condition {
        r#type: String,
        status: String,
        reason: String,
        message: String,
        last_heartbeat_time: String,
        last_transition_time: String,
    }

    struct Toleration {
        key: String,
        operator: String,
        value: String,
        effect: String,
    }

    struct Affinity {
        node_affinity: NodeAffinity,
        pod_affinity: PodAffinity,
        pod_anti_affinity: PodAffinity,
    }

    struct PodAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodAffinityTerm>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<WeightedPodAffinityTerm>,
    }

    struct WeightedPodAffinityTerm {
        pod_affinity_term: PodAffinityTerm,
    }

    struct PodAffinityTerm {
        label_selector: Option<LabelSelector>,
        namespaces: Vec<String>,
        namespace_selector: Option<LabelSelector>,
        topology_key: String,
        match_label_keys: Vec<String>,
        mismatch_label_keys: Vec<String>,
    }

    struct LabelSelector {
        match_labels: BTreeMap<String, String>,
        match_expressions: Vec<SelectorRequirement>,
    }

    struct NodeAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeSelector>,
        #[serde(rename = "preferredDuringSchedulingIgnoredDuringExecution")]
        preferred: Vec<PreferredSchedulingTerm>,
    }

    struct PreferredSchedulingTerm {
        weight: i32,
        preference: NodeSelectorTerm,
    }

    struct NodeSelector {
        node_selector_terms: Vec<NodeSelectorTerm>,
    }

    struct NodeSelectorTerm {
        match_expressions: Vec<SelectorRequirement>,
        match_fields: Vec<SelectorRequirement>,
    }

    struct SelectorRequirement {
        key: String,
        operator: String,
        values: Vec<String>,
    }
}

pub fn empty_if_null<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

impl ObjectMeta {
    /// The reference to the object's controlling owner.
    pub fn controller(&self) -> Option<&OwnerReference> {
        self.owner_references.iter().find(|owner| owner.controller)
    }
}

/// An RFC 3339 time in seconds since 1970; `None` if it is absent or malformed.
pub fn seconds(time: &str) -> Option<u64> {
    if time.is_empty() {
        return None;
    }
    time.parse::<Timestamp>().ok()?.as_second().try_into().ok()
}

impl TypeMeta {
    /// Reads no further than both fields, which `kubectl` prints first in most objects. A field that
    /// cannot be read is empty.
    pub fn peek(object: Fragment) -> Self {
        let Fragment::Json { text, .. } = object else { return object.parse().unwrap_or_default() };
        let mut found = Self::default();
        // Stopping early is an error to the parser. Real errors show when the object is converted.
        let _ = serde_json::Deserializer::from_str(text).deserialize_map(&mut found);
        found
    }
}

impl<'de> de::Visitor<'de> for &mut TypeMeta {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while self.api_version.is_empty() || self.kind.is_empty() {
            match map.next_key::<String>()?.as_deref() {
                Some("apiVersion") => {
                    self.api_version = map.next_value::<Option<_>>()?.unwrap_or_default()
                }
                Some("kind") => self.kind = map.next_value::<Option<_>>()?.unwrap_or_default(),
                Some(_) => drop(map.next_value::<IgnoredAny>()?),
                None => break,
            }
        }
        Ok(())
    }
}

/// An object's annotations, without the copy of the whole object that `kubectl apply` keeps there.
#[derive(Debug, Default)]
pub struct AnnotationMap(pub BTreeMap<String, String>);

impl Deref for AnnotationMap {
    type Target = BTreeMap<String, String>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for AnnotationMap {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl<'de> Deserialize<'de> for AnnotationMap {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> de::Visitor<'de> for AnnotationMap {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key == "kubectl.kubernetes.io/last-applied-configuration" {
                map.next_value::<IgnoredAny>()?;
            } else {
                self.insert(key, map.next_value::<Option<_>>()?.unwrap_or_default());
            }
        }
        Ok(self)
    }
}

pub type ResourceList = BTreeMap<String, QuantityText>;

/// A quantity, not yet checked. The API takes a JSON number for one as well as a string.
#[derive(Debug)]
pub struct QuantityText(pub String);

impl QuantityText {
    pub(crate) fn amount(&self, resource: &ResourceName) -> Result<Amount, QuantityError> {
        Quantity::amount(&self.0, resource)
    }
}

impl<'de> Deserialize<'de> for QuantityText {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(QuantityVisitor).map(Self)
    }
}

struct QuantityVisitor;

impl de::Visitor<'_> for QuantityVisitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a quantity")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_u64<E>(self, number: u64) -> Result<String, E> {
        Ok(number.to_string())
    }

    fn visit_i64<E>(self, number: i64) -> Result<String, E> {
        Ok(number.to_string())
    }

    // The shortest text that reads back as this float is the text as written, to 15 digits.
    fn visit_f64<E>(self, number: f64) -> Result<String, E> {
        Ok(number.to_string())
    }
}
