//! The label keys that the shim itself reads or sets.

use allot_kube::objects::keys;
use allot_model::LabelKey;

/// A pseudo-label that holds a pod's namespace, for affinity terms to select on. It must replace
/// any real label of the pod with that key.
pub fn namespace_label() -> LabelKey {
    known_key("allot/namespace")
}

/// The label that assigns a Node to a partition.
pub fn partition_label() -> LabelKey {
    known_key(keys::PARTITION)
}

#[allow(clippy::expect_used, reason = "no input reaches it")]
pub(crate) fn known_key(key: &'static str) -> LabelKey {
    key.parse().expect("a valid key")
}
