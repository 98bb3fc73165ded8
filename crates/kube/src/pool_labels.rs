//! The labels by which Kubernetes distributions and autoscalers name a node's pool.

use allot_model::spec::PoolLabel::{self, Role, Value};

/// A node's pool comes from the first of these that it has. Autoscalers are first, since a cloud may
/// put its own label on the nodes that they make too.
pub const POOL_LABELS: &[PoolLabel] = &[
    Value("karpenter.sh/nodepool"),
    Value("karpenter.sh/provisioner-name"),
    Value("eks.amazonaws.com/nodegroup"),
    Value("alpha.eksctl.io/nodegroup-name"),
    Value("cloud.google.com/gke-nodepool"),
    Value("kubernetes.azure.com/agentpool"),
    Value("agentpool"),
    Value("doks.digitalocean.com/node-pool"),
    Value("kops.k8s.io/instancegroup"),
    Value("worker.gardener.cloud/pool"),
    Value("ibm-cloud.kubernetes.io/worker-pool-name"),
    Value("k8s.scaleway.com/pool-name"),
    Value("lke.linode.com/pool-id"),
    Value("hypershift.openshift.io/nodePool"),
    Value("machine.openshift.io/cluster-api-machineset"),
    // OpenShift's machine config pools select nodes by role. A master or an infra node may have the
    // worker role too.
    openshift_role("node-role.kubernetes.io/master"),
    openshift_role("node-role.kubernetes.io/control-plane"),
    openshift_role("node-role.kubernetes.io/infra"),
    openshift_role("node-role.kubernetes.io/worker"),
];

const fn openshift_role(key: &'static str) -> PoolLabel {
    Role { key, on_nodes_with: "node.openshift.io/os_id" }
}
