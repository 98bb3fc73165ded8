//! Pod affinity, host ports and topology spread: the rules that depend on other tasks.
//!
//! A *domain* is a topology domain: the nodes that share one value of a label.

use crate::spec::NodeTerm;
use crate::{LabelKey, Labels, Resources, Selector};

/// How a task stands to other tasks, its own application's and other schedulers' among them. No
/// rule selects a task that has none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodAffinity {
    /// What the rules of tasks select it by.
    pub labels: Labels,
    /// It shares no node with a task that has a port which clashes with one of these.
    pub ports: Vec<HostPort>,
    /// Its node has each of these labels, and in each of those domains runs a task that matches
    /// all the selectors. If no task anywhere does and it matches them itself, it may be the first.
    pub affinity: Vec<AffinityTerm>,
    /// It shares none of these domains with a task that matches, whichever of the two came first.
    pub anti_affinity: Vec<AffinityTerm>,
    /// It keeps each of these even.
    pub spread: Vec<Spread>,
    /// Whether it is on its way out, and so counts toward no spread.
    pub leaving: bool,
}

impl PodAffinity {
    /// Whether it demands anything of other tasks.
    pub fn has_rules(&self) -> bool {
        !self.ports.is_empty() || self.selectors().next().is_some()
    }

    /// The tasks on which its rules depend, but for their ports.
    pub fn selectors(&self) -> impl Iterator<Item = &Selector> {
        let spread = self.spread.iter().map(|spread| &spread.of);
        self.affinity.iter().chain(&self.anti_affinity).chain(spread).map(|rule| &rule.tasks)
    }

    /// Whether its marks pass `selector`.
    pub fn matches(&self, selector: &Selector) -> bool {
        selector.matches(|key| self.labels.get(key).map(String::as_str))
    }
}

/// A port of a node.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    /// One of the node's addresses; `None` is all of them.
    pub address: Option<String>,
    /// Such as `TCP`.
    pub protocol: String,
    /// Its number.
    pub number: u16,
}

impl HostPort {
    /// Whether one node cannot give out both.
    pub fn clashes(&self, other: &Self) -> bool {
        let addresses = self.address.as_ref().zip(other.address.as_ref());
        (self.number, &self.protocol) == (other.number, &other.protocol)
            && addresses.is_none_or(|(own, other)| own == other)
    }
}

/// Some tasks, within a domain.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct AffinityTerm {
    /// On their marks.
    pub tasks: Selector,
    /// The label of the domain.
    pub domain: LabelKey,
}

/// A bound on how unevenly some tasks lie over the domains of a label.
///
/// Only nodes that have the labels of all the task's spreads count, or can take it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    /// The tasks, and the label.
    pub of: AffinityTerm,
    /// How many more of them its domain may have than the emptiest, itself counted if it matches.
    pub max_skew: u32,
    /// With fewer domains than this, the emptiest counts as having none.
    pub min_domains: u32,
    /// Whether only the nodes that match its selector and affinity count.
    pub honours_selector: bool,
    /// If there are any, only the nodes that match one of these count.
    pub among: Vec<NodeTerm>,
    /// Whether only the nodes whose taints it tolerates count.
    pub honours_taints: bool,
}

/// A task that another scheduler placed. It fills its node and no queue.
#[derive(Clone, Debug, PartialEq)]
pub struct ForeignTask {
    /// What it holds.
    pub resources: Resources,
    /// How it stands to other tasks.
    pub affinity: Option<std::sync::Arc<PodAffinity>>,
}
