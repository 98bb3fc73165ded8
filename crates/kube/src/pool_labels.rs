//! The labels by which Kubernetes distributions and autoscalers name a node's pool.

use allot_model::POOL_KEYS;
use allot_model::spec::PoolLabel::{self, Role, Value};

/// OpenShift's machine config pools select nodes by role. A master or an infra node may have the
/// worker role too.
const OPENSHIFT_ROLES: &[&str] = &[
    "node-role.kubernetes.io/master",
    "node-role.kubernetes.io/control-plane",
    "node-role.kubernetes.io/infra",
    "node-role.kubernetes.io/worker",
];

/// A node's pool comes from the first of these that it has.
pub const POOL_LABELS: &[PoolLabel] = &{
    let mut labels = [Value(""); POOL_KEYS.len() + OPENSHIFT_ROLES.len()];
    let mut index = 0;
    while index < labels.len() {
        labels[index] = match index.checked_sub(POOL_KEYS.len()) {
            None => Value(POOL_KEYS[index]),
            Some(role) => {
                Role { key: OPENSHIFT_ROLES[role], on_nodes_with: "node.openshift.io/os_id" }
            }
        };
        index += 1;
    }
    labels
};
