//! Pod affinity, host ports and topology spread, as the export stores them.

use allot_model::{LabelKey, Labels, affinity};

use super::apps::NodeTerm;
use super::values::{List, Map, Maybe, Selector, maybe_shared, mirror};

mirror!(InterTaskRules of affinity::InterTaskRules {;
    labels as "marks": Labels,
    ports: List<HostPort>,
    affinity as "with": List<AffinityTerm>,
    anti_affinity as "without": List<AffinityTerm>,
    spread: List<Spread>,
    leaving: bool,
    one_per_node: bool,
    device_room: Maybe<DeviceRoom>,
});
maybe_shared!(InterTaskRules => affinity::InterTaskRules);

mirror!(DeviceRoom of affinity::DeviceRoom {;
    claim: String,
    tasks: Map<String, u32>,
});
maybe_shared!(DeviceRoom => affinity::DeviceRoom);

mirror!(HostPort of affinity::HostPort {
    protocol: String,
    number: u16;
    address: Option<String>,
});

mirror!(AffinityTerm of affinity::AffinityTerm {
    domain: LabelKey;
    tasks: Selector,
});

mirror!(Spread of affinity::Spread {
    of: AffinityTerm,
    max_skew: u32;
    min_domains: u32,
    honours_selector: bool,
    among: List<NodeTerm>,
    honours_taints: bool,
});
