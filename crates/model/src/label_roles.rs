//! What well-known node labels say, so that lists can lead with the keys that people look for.
//!
//! Allot's nodes take their labels from Kubernetes, whoever schedules them. A role only orders and
//! titles keys: no decision depends on it.

use serde::{Deserialize, Serialize};

use crate::LabelKey;
use crate::report::wording::short_key;

/// What a label key says about a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub enum LabelRole {
    /// The group of nodes that is created and scaled together.
    Pool,
    /// The model of its GPUs or other accelerators.
    GpuModel,
    /// Its kind of machine.
    InstanceType,
    /// Its availability zone.
    Zone,
    /// Whether it is on demand, spot or reserved.
    CapacityType,
}

/// The keys whose value names a node's pool. Karpenter's come before those that a platform also puts
/// on the nodes that Karpenter makes.
pub const POOL_KEYS: &[&str] = &[
    "eks.amazonaws.com/nodegroup",
    "karpenter.sh/nodepool",
    "karpenter.sh/provisioner-name",
    "alpha.eksctl.io/nodegroup-name",
    "cloud.google.com/gke-nodepool",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "hypershift.openshift.io/nodePool",
    "machine.openshift.io/cluster-api-machineset",
    "kops.k8s.io/instancegroup",
    "doks.digitalocean.com/node-pool",
    "lke.linode.com/pool-id",
    "k8s.scaleway.com/pool-name",
    "ibm-cloud.kubernetes.io/worker-pool-name",
    "worker.gardener.cloud/pool",
    "alibabacloud.com/nodepool-id",
];

/// The keys that platforms set, the preferred spelling of each role first.
const WELL_KNOWN: &[(LabelRole, &[&str])] = &[
    (LabelRole::Pool, POOL_KEYS),
    (
        LabelRole::GpuModel,
        &[
            "nvidia.com/gpu.product",
            "amd.com/gpu.product-name",
            "beta.amd.com/gpu.product-name",
            "gpu.intel.com/product",
            "cloud.google.com/gke-accelerator",
            "cloud.google.com/gke-tpu-accelerator",
            "karpenter.k8s.aws/instance-gpu-name",
            "eks.amazonaws.com/instance-gpu-name",
            "karpenter.azure.com/sku-gpu-name",
            "k8s.amazonaws.com/accelerator",
            "doks.digitalocean.com/gpu-model",
            "gpu.nvidia.com/class",
            "aliyun.accelerator/nvidia_name",
        ],
    ),
    (
        LabelRole::InstanceType,
        &["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"],
    ),
    (LabelRole::Zone, &["topology.kubernetes.io/zone", "failure-domain.beta.kubernetes.io/zone"]),
    (
        LabelRole::CapacityType,
        &[
            "eks.amazonaws.com/capacityType",
            "karpenter.sh/capacity-type",
            "cloud.google.com/gke-provisioning",
            "cloud.google.com/gke-spot",
            "cloud.google.com/gke-preemptible",
            "kubernetes.azure.com/priority",
            "kubernetes.azure.com/scalesetpriority",
            "node.kubernetes.io/lifecycle",
        ],
    ),
];

/// The last parts of the keys that people choose themselves, in lower case and without punctuation.
const USUAL_NAMES: &[(LabelRole, &[&str])] = &[
    (LabelRole::Pool, &["pool", "nodepool", "nodegroup"]),
    (LabelRole::GpuModel, &["gpumodel", "gputype", "gpuproduct", "accelerator", "gpu"]),
    (LabelRole::InstanceType, &["instancetype", "machinetype"]),
    (LabelRole::Zone, &["zone", "availabilityzone", "az"]),
    (LabelRole::CapacityType, &["capacitytype", "lifecycle", "spot"]),
];

/// The starts of keys that record how a node was built, which few people choose nodes by.
const INCIDENTAL: &[&str] = &[
    "kubernetes.io/hostname",
    "beta.kubernetes.io/",
    "failure-domain.beta.kubernetes.io/",
    "feature.node.kubernetes.io/",
    "alpha.eksctl.io/",
    "eks.amazonaws.com/nodegroup-image",
    "eks.amazonaws.com/sourceLaunchTemplate",
    "karpenter.sh/initialized",
    "karpenter.sh/registered",
    "karpenter.k8s.aws/instance-",
    "cloud.google.com/gke-",
    "kubernetes.azure.com/",
    "nvidia.com/cuda.",
    "nvidia.com/gfd.",
    "nvidia.com/gpu.deploy.",
];

/// How much people care about a key, judging by its name alone. The least sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeyRank {
    /// With its place among the role's well-known keys, or `usize::MAX` if it is none of them.
    Role(LabelRole, usize),
    Other,
    Incidental,
}

impl KeyRank {
    pub fn of(key: &LabelKey) -> Self {
        let place = |keys: &[&str]| keys.iter().position(|known| *known == key.as_str());
        if let Some(rank) =
            WELL_KNOWN.iter().find_map(|(role, keys)| Some(Self::Role(*role, place(keys)?)))
        {
            return rank;
        }
        if INCIDENTAL.iter().any(|start| key.as_str().starts_with(start)) {
            return Self::Incidental;
        }
        let name = short_key(key).replace(['-', '_', '.'], "").to_lowercase();
        let usual = USUAL_NAMES.iter().find(|(_, names)| names.contains(&name.as_str()));
        usual.map_or(Self::Other, |(role, _)| Self::Role(*role, usize::MAX))
    }

    pub fn role(self) -> Option<LabelRole> {
        match self {
            Self::Role(role, _) => Some(role),
            Self::Other | Self::Incidental => None,
        }
    }
}

impl LabelRole {
    pub fn title(self) -> &'static str {
        match self {
            Self::Pool => "Pool",
            Self::GpuModel => "GPU model",
            Self::InstanceType => "Instance type",
            Self::Zone => "Zone",
            Self::CapacityType => "Capacity type",
        }
    }
}

/// A heading for each of `keys`, unlike the others and unlike those that are `taken`: a well-known
/// key's role, or else the last part of the key, or else all of it.
pub fn label_titles(keys: &[LabelKey], taken: &[&str]) -> Vec<String> {
    let first_choice = |key: &LabelKey| match KeyRank::of(key) {
        KeyRank::Role(role, place) if place < usize::MAX => role.title().to_owned(),
        _ => short_key(key).to_owned(),
    };
    let is_taken = |title: &str| taken.iter().any(|other| other.eq_ignore_ascii_case(title));
    let mut titles: Vec<String> = keys.iter().map(first_choice).collect();
    let fallbacks: [fn(&LabelKey) -> String; 3] =
        [|key| short_key(key).into(), LabelKey::to_string, |key| format!("label {key}")];
    for fallback in fallbacks {
        let clashes = |title: &String| {
            is_taken(title)
                || titles.iter().filter(|other| other.eq_ignore_ascii_case(title)).count() > 1
        };
        let next = |(key, title)| if clashes(title) { fallback(key) } else { String::clone(title) };
        titles = keys.iter().zip(&titles).map(next).collect();
    }
    titles
}

#[cfg(test)]
mod tests {
    use super::*;

    fn titles(keys: &[&str], taken: &[&str]) -> Vec<String> {
        label_titles(&keys.iter().map(|key| key.parse().unwrap()).collect::<Vec<_>>(), taken)
    }

    #[test]
    fn a_key_has_a_role_by_its_whole_name_or_by_its_last_part() {
        for (key, role) in [
            ("cloud.google.com/gke-nodepool", Some(LabelRole::Pool)),
            ("kubernetes.azure.com/scalesetpriority", Some(LabelRole::CapacityType)),
            ("example.com/GPU_model", Some(LabelRole::GpuModel)),
            ("eks.amazonaws.com/nodegroup-image", None),
            ("rack", None),
        ] {
            assert_eq!(KeyRank::of(&key.parse().unwrap()).role(), role, "{key}");
        }
    }

    #[test]
    fn no_two_headings_are_the_same() {
        assert_eq!(titles(&["nvidia.com/gpu.product", "a.io/rack"], &[]), ["GPU model", "rack"]);
        assert_eq!(titles(&["a.io/rack", "b.io/rack"], &[]), ["a.io/rack", "b.io/rack"]);
        let pools = ["eks.amazonaws.com/nodegroup", "karpenter.sh/nodepool"];
        assert_eq!(titles(&pools, &[]), ["nodegroup", "nodepool"]);
        assert_eq!(titles(&["state"], &["State"]), ["label state"]);
    }
}
