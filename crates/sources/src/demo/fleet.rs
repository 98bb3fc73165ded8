//! The demo's nodes. The mix of instance types is the same at every size.

use allot_model::spec::NodeSpec;
use allot_model::{Amount, LabelKey, NodeState, ResourceName, Resources, Taint, TaintEffect};
use fastrand::Rng;

use super::{DemoResult, apportion, parsed};

pub(super) const ZONE: &str = "topology.kubernetes.io/zone";
const ZONES: [&str; 3] = ["a", "b", "c"];
const NODES_IN_A_RACK: usize = 20;

/// Nodes bought for one purpose. Each pool is one of the demo's partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pool {
    General,
    A100,
    T4,
    Highmem,
}

impl Pool {
    pub const ALL: [Self; 4] = [Self::General, Self::A100, Self::T4, Self::Highmem];

    /// The pool's value of the `pool` label.
    pub fn name(self) -> &'static str {
        match self {
            Self::General => "general",
            Self::A100 => "a100",
            Self::T4 => "t4",
            Self::Highmem => "highmem",
        }
    }

    pub fn partition(self) -> &'static str {
        if self == Self::General { "default" } else { self.name() }
    }

    /// The selector of the pool's partition and tasks; `None` for the general pool.
    pub fn selector(self) -> Option<&'static str> {
        match self {
            Self::General => None,
            Self::A100 => Some("accelerator=a100"),
            Self::T4 => Some("accelerator=t4"),
            Self::Highmem => Some("pool=highmem"),
        }
    }

    /// The taint that keeps other work off the pool, even where the pool is not a partition.
    pub fn taint(self) -> Option<Taint> {
        let (key, value) = match self {
            Self::General => return None,
            Self::A100 | Self::T4 => ("nvidia.com/gpu", "present"),
            Self::Highmem => ("dedicated", "highmem"),
        };
        Some(Taint { key: key.into(), value: value.into(), effect: TaintEffect::NoSchedule })
    }

    /// The sum of `resource` over the pool's nodes.
    pub fn total(self, nodes: &[NodeSpec], resource: &ResourceName) -> Amount {
        let own = |node: &&NodeSpec| node.labels.get("pool").is_some_and(|v| v == self.name());
        nodes.iter().filter(own).map(|node| node.resources.get(resource)).sum()
    }
}

struct InstanceType {
    name: &'static str,
    /// How many of every 25 nodes are of this type.
    share: u32,
    pool: Pool,
    arch: &'static str,
    cores: u32,
    gibibytes: u32,
    /// The number of GPUs, and their product name.
    gpus: Option<(u32, &'static str)>,
}

#[rustfmt::skip]
const TYPES: [InstanceType; 9] = {
    use Pool::{A100, General, Highmem, T4};
    use InstanceType as Type;
    [
        Type { name: "m6i.8xlarge",   share: 6, pool: General, arch: "amd64", cores: 32,  gibibytes: 128,  gpus: None },
        Type { name: "m6i.16xlarge",  share: 3, pool: General, arch: "amd64", cores: 64,  gibibytes: 256,  gpus: None },
        Type { name: "c6i.12xlarge",  share: 4, pool: General, arch: "amd64", cores: 48,  gibibytes: 96,   gpus: None },
        Type { name: "m7g.8xlarge",   share: 4, pool: General, arch: "arm64", cores: 32,  gibibytes: 128,  gpus: None },
        Type { name: "c7g.8xlarge",   share: 2, pool: General, arch: "arm64", cores: 32,  gibibytes: 64,   gpus: None },
        Type { name: "r6i.32xlarge",  share: 1, pool: Highmem, arch: "amd64", cores: 128, gibibytes: 1024, gpus: None },
        Type { name: "g4dn.12xlarge", share: 3, pool: T4,      arch: "amd64", cores: 48,  gibibytes: 192,  gpus: Some((4, "Tesla-T4")) },
        Type { name: "p4d.24xlarge",  share: 1, pool: A100,    arch: "amd64", cores: 96,  gibibytes: 1152, gpus: Some((8, "NVIDIA-A100-SXM4-40GB")) },
        Type { name: "p4de.24xlarge", share: 1, pool: A100,    arch: "amd64", cores: 96,  gibibytes: 1152, gpus: Some((8, "NVIDIA-A100-SXM4-80GB")) },
    ]
};

/// `count` nodes, of which up to two are down.
pub(super) fn nodes(count: usize, rng: &mut Rng) -> DemoResult<Vec<NodeSpec>> {
    let (mut in_pool, mut in_zone) = ([0; Pool::ALL.len()], [0; ZONES.len()]);
    let mut nodes = Vec::with_capacity(count);
    for index in apportion(&TYPES.map(|kind| kind.share)).take(count) {
        let kind = &TYPES[index];
        // The scarce GPUs are kept close together, for the gangs that need them.
        let zone = rng.usize(..if kind.pool == Pool::A100 { 2 } else { ZONES.len() });
        let (number, place) = (&mut in_pool[kind.pool as usize], &mut in_zone[zone]);
        let spot = matches!(kind.pool, Pool::General | Pool::T4) && rng.u8(..100) < 35;
        let mut node =
            kind.node(name(nodes.len(), zone), ZONES[zone], *place / NODES_IN_A_RACK + 1, spot)?;
        if kind.pool == Pool::General && matches!(*number, 60 | 310) {
            node.state = NodeState::Down;
        }
        *number += 1;
        *place += 1;
        nodes.push(node);
    }
    Ok(nodes)
}

/// A name as EC2 gives one, after an address in its zone's subnets. Each `index` has its own.
pub(super) fn name(index: usize, zone: usize) -> String {
    // Multiplying modulo a prime above `MAX_NODES` scatters the addresses, and repeats none.
    let address = (index as u64 + 1) * 7_919 % 262_139;
    let (subnet, host) = (address / 250, address % 250 + 4);
    format!("ip-10-{}-{}-{host}.ec2.internal", 16 * zone as u64 + subnet / 256, subnet % 256)
}

impl InstanceType {
    fn node_pool(&self) -> &'static str {
        match self.pool {
            Pool::General if self.arch == "arm64" => "graviton",
            Pool::A100 => "gpu-a100",
            Pool::T4 => "gpu-t4",
            pool => pool.name(),
        }
    }

    fn node(&self, name: String, zone: &str, rack: usize, spot: bool) -> DemoResult<NodeSpec> {
        let mut labels = vec![
            ("kubernetes.io/hostname", name.clone()),
            ("kubernetes.io/arch", self.arch.into()),
            ("node.kubernetes.io/instance-type", self.name.into()),
            (ZONE, format!("us-east-1{zone}")),
            ("topology.kubernetes.io/region", "us-east-1".into()),
            ("kubernetes.io/os", "linux".into()),
            ("karpenter.sh/nodepool", self.node_pool().into()),
            ("rack", format!("{zone}{rack}")),
            ("pool", self.pool.name().into()),
            ("karpenter.sh/capacity-type", if spot { "spot" } else { "on-demand" }.into()),
        ];
        if let Some((count, product)) = self.gpus {
            labels.push(("accelerator", self.pool.name().into()));
            labels.push(("nvidia.com/gpu.product", product.into()));
            labels.push(("nvidia.com/gpu.count", count.to_string()));
        }
        let label = |(key, value)| parsed::<LabelKey>(key).map(|key| (key, value));
        let gpus = self.gpus.map_or(0, |(count, _)| count);
        Ok(NodeSpec {
            name,
            labels: labels.into_iter().map(label).collect::<Result<_, _>>()?,
            taints: self.pool.taint().into_iter().collect(),
            resources: resources(self.cores * 1000, self.gibibytes, gpus),
            ..NodeSpec::default()
        })
    }
}

/// A resource list that names GPUs only if there are any.
pub(super) fn resources(millicores: u32, gibibytes: u32, gpus: u32) -> Resources {
    let amounts = [
        (ResourceName::cpu(), millicores.into()),
        (ResourceName::memory(), Amount::from(gibibytes) << 30),
        (ResourceName::gpu(), gpus.into()),
    ];
    amounts.into_iter().filter(|&(_, amount)| amount > 0).collect()
}
