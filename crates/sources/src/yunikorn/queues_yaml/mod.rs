//! YuniKorn's configuration: `queues.yaml`, or the JSON with capitalised keys that `config` sends.
//!
//! These types accept anything. A running scheduler has accepted its configuration, and files go
//! through `validate` first.

pub(crate) mod convert;
pub(crate) mod go_yaml;
pub(crate) mod validate;

use std::collections::BTreeMap;

use allot_model::QueuePath;
use allot_model::format::excerpt;
use serde::{Deserialize, Deserializer};

use super::rest::{Amounts, Flag, Integer, replies};

replies! {
    #![derive(Clone, PartialEq)]
    struct Config {
        partitions: Vec<PartitionConfig> = "partitions" | "Partitions",
        /// In a reply, the other keys of YuniKorn's ConfigMaps.
        extra: BTreeMap<String, String> = "extra" | "Extra",
    }

    struct PartitionConfig {
        name: String = "name" | "Name",
        queues: Vec<QueueConfig> = "queues" | "Queues",
        limits: Vec<UserLimit> = "limits" | "Limits",
        rules: Vec<PlacementRuleConfig> = "placementrules" | "PlacementRules",
        node_sorting: NodeSorting = "nodesortpolicy" | "NodeSortPolicy",
        preemption: Preemption = "preemption" | "Preemption",
        group_resolver: GroupResolver = "usergroupresolver" | "UserGroupResolver",
    }

    struct GroupResolver {
        kind: String = "type" | "Type",
    }

    struct NodeSorting {
        policy: String = "type" | "Type",
    }

    struct Preemption {
        enabled: Option<Flag> = "enabled" | "Enabled",
    }

    struct PlacementRuleConfig {
        name: String = "name" | "Name",
        value: String = "value" | "Value",
        create: Flag = "create" | "Create",
        filter: RuleFilter = "filter" | "Filter",
        parent: Option<Box<PlacementRuleConfig>> = "parent" | "Parent",
    }

    struct RuleFilter {
        kind: String = "type" | "Type",
        users: Vec<String> = "users" | "Users",
        groups: Vec<String> = "groups" | "Groups",
    }

    struct QueueConfig {
        name: String = "name" | "Name",
        is_parent: Flag = "parent" | "Parent",
        resources: QuotaConfig = "resources" | "Resources",
        max_applications: Integer = "maxapplications" | "MaxApplications",
        properties: BTreeMap<String, String> = "properties" | "Properties",
        submit_acl: String = "submitacl" | "SubmitACL",
        admin_acl: String = "adminacl" | "AdminACL",
        template: ChildTemplate = "childtemplate" | "ChildTemplate",
        limits: Vec<UserLimit> = "limits" | "Limits",
        queues: Vec<QueueConfig> = "queues" | "Queues",
    }

    struct QuotaConfig {
        guaranteed: Quantities = "guaranteed" | "Guaranteed",
        max: Quantities = "max" | "Max",
    }

    struct ChildTemplate {
        properties: BTreeMap<String, String> = "properties" | "Properties",
        resources: QuotaConfig = "resources" | "Resources",
        max_applications: Integer = "maxapplications" | "MaxApplications",
    }

    struct UserLimit {
        users: Vec<String> = "users" | "Users",
        groups: Vec<String> = "groups" | "Groups",
        max: Quantities = "maxresources" | "MaxResources",
        max_applications: Integer = "maxapplications" | "MaxApplications",
    }
}

/// One partition's configuration, with its queues under one root, as YuniKorn arranges them.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct PartitionSetup {
    pub root: QueueConfig,
    pub rules: Vec<PlacementRuleConfig>,
    pub node_sorting: String,
    pub preemption: Option<Flag>,
    pub group_resolver: String,
    /// The admission controller's setting, which it has only before 1.6.
    pub default_queue: Option<String>,
}

impl Config {
    pub fn into_setups(self) -> Vec<(String, PartitionSetup)> {
        let default_queue = self.extra.get("admissionController.filtering.defaultQueue");
        let partitions = self.partitions.into_iter();
        partitions.map(|partition| partition.into_setup(default_queue.cloned())).collect()
    }
}

impl RuleFilter {
    /// YuniKorn accepts the type in any letter case, but denies only by this spelling.
    pub fn denies(&self) -> bool {
        self.kind == "deny"
    }
}

/// Why a queue's `limits` do nothing if [`has_capitals`] holds for its name or an ancestor's.
pub(crate) const IGNORED_LIMITS: &str = "`limits` do nothing, since YuniKorn finds them only if \
    the names of the queue and its ancestors are written in lower case";

pub(crate) fn has_capitals(name: &str) -> bool {
    name.contains(|c: char| c.is_ascii_uppercase())
}

impl QueueConfig {
    /// The children of this queue, which is at `path`, with their paths.
    pub fn children(&self, path: &QueuePath) -> impl Iterator<Item = (QueuePath, &Self)> {
        let children = self.queues.iter();
        children.filter_map(|child| Some((path.child(&child.name.to_lowercase()).ok()?, child)))
    }
}

impl PartitionConfig {
    fn into_setup(mut self, default_queue: Option<String>) -> (String, PartitionSetup) {
        let has_root = matches!(&self.queues[..], [only] if only.name.eq_ignore_ascii_case("root"));
        let mut root = match self.queues.pop_if(|_| has_root) {
            Some(root) => root,
            None => QueueConfig { queues: self.queues, ..QueueConfig::default() },
        };
        root.name = "root".into();
        root.is_parent = Flag(true);
        if root.limits.is_empty() {
            root.limits = self.limits;
        }
        let (node_sorting, preemption) = (self.node_sorting.policy, self.preemption.enabled);
        let setup = PartitionSetup {
            root,
            rules: self.rules,
            node_sorting,
            preemption,
            group_resolver: self.group_resolver.kind,
            default_queue,
        };
        (canonical_partition(&self.name), setup)
    }
}

/// The name under which YuniKorn runs a configured partition.
pub(crate) fn canonical_partition(name: &str) -> String {
    if name.is_empty() || name.eq_ignore_ascii_case("default") { "default" } else { name }.into()
}

/// Amounts that are written with units.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Quantities(pub Amounts);

impl<'de> Deserialize<'de> for Quantities {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let texts = BTreeMap::<String, String>::deserialize(deserializer)?;
        let amounts = texts.into_iter().filter_map(|(resource, text)| {
            let amount = quantity(&resource, &text).ok()?;
            Some((resource.into(), amount))
        });
        Ok(Self(amounts.collect()))
    }
}

#[derive(Debug, thiserror::Error)]
enum QuantityError {
    #[error(
        "`{0}` is not a quantity to YuniKorn, which takes a whole number and one of \
         k M G T P E Ki Mi Gi Ti Pi Ei, or m for `vcore` alone"
    )]
    Malformed(String),
    #[error("`{0}` is more than YuniKorn can count")]
    TooLarge(String),
}

/// Reads a quantity by YuniKorn's grammar, which is narrower than Kubernetes'.
fn quantity(resource: &str, text: &str) -> Result<i64, QuantityError> {
    let text = text.trim();
    let (digits, suffix) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    let suffix = suffix.trim_start();
    let scale: i128 = if resource == "vcore" { 1000 } else { 1 };
    let power = |base: i128, suffixes: [&str; 6]| {
        let (power, _) = (1..).zip(suffixes).find(|&(_, known)| known == suffix)?;
        Some(base.pow(power) * scale)
    };
    let factor = match suffix {
        _ if digits.is_empty() => None,
        "" => Some(scale),
        "m" if resource == "vcore" => Some(1),
        _ => power(1000, ["k", "M", "G", "T", "P", "E"])
            .or_else(|| power(1024, ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"])),
    };
    let factor = factor.ok_or_else(|| QuantityError::Malformed(excerpt(text)))?;
    let amount = digits.parse::<i128>().ok().and_then(|number| number.checked_mul(factor));
    let amount = amount.and_then(|amount| amount.try_into().ok());
    amount.ok_or_else(|| QuantityError::TooLarge(excerpt(text)))
}

/// Which of a queue's two `resources` settings some amounts are.
#[derive(Clone, Copy)]
pub(crate) enum QuotaKind {
    Max,
    Guarantee,
}

impl QuotaKind {
    /// Why `amounts` does less than it seems to, in words that follow "its" or "whose".
    pub fn ineffective_reason(self, amounts: &Amounts) -> Option<String> {
        let (noun, verb) = match self {
            Self::Max => ("max", "limits"),
            Self::Guarantee => ("guarantee", "promises"),
        };
        if !amounts.is_empty() && !amounts.any_positive() {
            Some(format!(
                "{noun} is all zeros, so YuniKorn discards it and it {verb} nothing; a zero \
                 holds only beside an amount above 0"
            ))
        } else if amounts.names_cpu() {
            Some(format!("{noun} on `cpu` {verb} nothing, since YuniKorn calls CPU `vcore`"))
        } else {
            None
        }
    }
}
