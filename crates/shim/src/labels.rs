//! The label keys that the shim itself reads or sets.

use allot_kube::objects::keys;
use allot_model::LabelKey;

/// The mark whose value is a pod's namespace. It must replace any label of the pod's with that key.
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
