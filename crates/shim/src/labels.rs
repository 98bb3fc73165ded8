//! The label key that the shim itself reads and sets.

use allot_kube::objects::keys;
use allot_model::LabelKey;

/// The label that assigns a Node to a partition.
#[allow(clippy::expect_used, reason = "no input reaches it")]
pub fn partition_label() -> LabelKey {
    keys::PARTITION.parse().expect("a valid key")
}
