//! Pod affinity, host ports and topology spread: the rules that depend on other tasks.
//!
//! A *domain* is a topology domain: the nodes that share one value of a label.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::spec::NodeTerm;
use crate::{LabelKey, Labels, Resources, Selector};

/// The task label that holds a pod's namespace, so that a rule's namespaces are part of its
/// selector. Sentences say "in namespace X" instead.
pub const NAMESPACE_LABEL: &str = "allot/namespace";

/// A task's labels, and its rules about other tasks, including those of its own application and of
/// other schedulers. A task without a `InterTaskRules` is matched by no rule.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct InterTaskRules {
    /// The labels that other tasks' rules select on.
    pub labels: Labels,
    /// The task shares no node with a task whose host port clashes with one of these.
    pub ports: Vec<HostPort>,
    /// The node must have each term's label, and each of those domains must run a task that matches
    /// all the terms' selectors. If no task anywhere matches and this one does, it may be the
    /// first.
    pub affinity: Vec<AffinityTerm>,
    /// The task shares no domain with a task that a term matches, whichever was placed first.
    pub anti_affinity: Vec<AffinityTerm>,
    /// Topology spread constraints.
    pub spread: Vec<Spread>,
    /// Whether the task is terminating, and so counts toward no spread.
    pub leaving: bool,
    /// Whether the task shares no node with one that has these same rules, as a new DaemonSet's
    /// pods do.
    pub one_per_node: bool,
    pub device_room: Option<Arc<DeviceRoom>>,
}

/// How many tasks each node's free devices can serve, where a count of devices does not say: a task
/// may need one model among several, or all of a node's devices. Preemption frees none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct DeviceRoom {
    /// The name of the claim that asks for the devices.
    pub claim: String,
    /// By node name. Tasks whose `tasks` are equal share this room. A node that is left out has no limit.
    pub tasks: BTreeMap<String, u32>,
}

impl InterTaskRules {
    pub fn has_rules(&self) -> bool {
        self.one_per_node
            || self.device_room.is_some()
            || !self.ports.is_empty()
            || self.selectors().next().is_some()
    }

    /// The task selectors of all affinity, anti-affinity and spread rules.
    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let spread = self.spread.iter().map(|spread| &spread.of);
        self.affinity.iter().chain(&self.anti_affinity).chain(spread).map(|rule| &rule.tasks)
    }

    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.labels.get(key).map(String::as_str))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    /// Kubernetes' `hostIP`; `None` is all of the node's addresses.
    pub address: Option<String>,
    pub protocol: String,
    pub number: u16,
}

impl HostPort {
    /// Whether the two ports cannot be used on the same node.
    pub fn clashes(&self, other: &Self) -> bool {
        let addresses = self.address.as_ref().zip(other.address.as_ref());
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && addresses.is_none_or(|(own, other)| own == other)
    }
}

/// Kubernetes' `PodAffinityTerm`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    /// Selects tasks by their [`InterTaskRules::labels`].
    pub tasks: Selector,
    /// The node label that defines the domains: Kubernetes' `topologyKey`.
    pub domain: LabelKey,
}

/// A topology spread constraint. Only nodes that have the topology labels of all the task's spreads
/// are counted, or can take the task.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub of: AffinityTerm,
    /// How many more matching tasks the chosen domain may have than the emptiest one, counting the
    /// new task if it matches.
    pub max_skew: u32,
    /// With fewer domains than this, the emptiest counts as having no tasks.
    pub min_domains: u32,
    /// Whether only nodes that match the task's selector and node affinity are counted.
    pub honours_selector: bool,
    /// If not empty, only nodes that match one of these terms are counted.
    pub among: Vec<NodeTerm>,
    /// Whether only nodes whose taints the task tolerates are counted.
    pub honours_taints: bool,
}

/// A task that another scheduler placed. It uses capacity on its node, and is charged to no queue.
#[derive(Clone, Debug, PartialEq)]
pub struct ForeignTask {
    pub resources: Resources,
    pub affinity: Option<Arc<InterTaskRules>>,
}
