//! Names one affinity rule of a task, and words it for an explanation.

use allot_model::affinity::{AffinityTerm, HostPort, InterTaskRules};
use allot_model::report::StepKind;

use crate::prelude::*;

/// A variant's number is an index into the task's own anti-affinity terms or spread constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AffinityRule {
    Ports,
    Affinity,
    AntiAffinity(u32),
    /// The anti-affinity of a task that already runs.
    ExistingAntiAffinity,
    Spread(u32),
}

impl AffinityRule {
    pub fn code(self) -> ReasonCode {
        match self {
            Self::Ports => ReasonCode::PortTaken,
            Self::Affinity => ReasonCode::TaskAffinity,
            Self::AntiAffinity(_) | Self::ExistingAntiAffinity => ReasonCode::TaskAntiAffinity,
            Self::Spread(_) => ReasonCode::Spread,
        }
    }

    pub fn step(self) -> StepKind {
        match self {
            Self::Ports => StepKind::Ports,
            Self::Affinity => StepKind::TaskAffinity,
            Self::AntiAffinity(_) | Self::ExistingAntiAffinity => StepKind::TaskAntiAffinity,
            Self::Spread(_) => StepKind::Spread,
        }
    }

    /// One representative for all the rules with this reason code, so that they can be grouped.
    pub fn typical(self) -> Self {
        match self {
            Self::AntiAffinity(_) => Self::ExistingAntiAffinity,
            Self::Spread(_) => Self::Spread(0),
            other => other,
        }
    }

    /// What the rule requires of a node, worded to follow "a node that".
    pub fn requirement(self, shape: &TaskShape) -> String {
        let own = shape.affinity.as_deref();
        own.and_then(|own| self.describe(own)).unwrap_or_else(|| "suits its neighbours".into())
    }

    fn describe(self, own: &InterTaskRules) -> Option<String> {
        Some(match self {
            Self::Ports => {
                let ports: Vec<_> = own.ports.iter().map(port).collect();
                let noun = if ports.len() == 1 { "port" } else { "ports" };
                format!("has {noun} {} free", ports.join(", "))
            }
            Self::Affinity => {
                let domains: Vec<_> =
                    own.affinity.iter().map(|term| term.domain.as_str()).collect();
                let all = own.affinity.iter().flat_map(|term| term.tasks.requirements()).cloned();
                let tasks = Selector::default().and(all);
                format!("shares its {} with a task{}", domains.join(" and its "), matching(&tasks))
            }
            Self::AntiAffinity(index) => {
                let AffinityTerm { tasks, domain } = own.anti_affinity.get(index as usize)?;
                format!("is outside the {domain} of every task{}", matching(tasks))
            }
            Self::ExistingAntiAffinity => {
                "is clear of the tasks whose anti-affinity keeps it away".into()
            }
            Self::Spread(index) => {
                let spread = own.spread.get(index as usize)?;
                let (tasks, domain) = (matching(&spread.of.tasks), &spread.of.domain);
                let skew = spread.max_skew;
                format!("keeps the tasks{tasks} spread over {domain} with a skew of at most {skew}")
            }
        })
    }
}

fn matching(tasks: &Selector) -> String {
    if tasks.is_empty() { String::new() } else { format!(" matching {tasks}") }
}

fn port(HostPort { address, protocol, number }: &HostPort) -> String {
    let address =
        address.as_deref().map(|address| format!(" on {}", excerpt(address))).unwrap_or_default();
    format!("{number}/{}{address}", excerpt(protocol))
}
