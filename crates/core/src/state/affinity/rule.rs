//! Names one affinity rule of a task, and words it for an explanation.

use allot_model::affinity::{AffinityTerm, HostPort, InterTaskRules, NAMESPACE_LABEL};
use allot_model::report::StepKind;
use allot_model::selector::{Operator, Requirement};

use crate::prelude::*;

/// A variant's number is an index into the task's own anti-affinity terms or spread constraints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum AffinityRule {
    OnePerNode,
    Ports,
    Devices,
    Affinity,
    AntiAffinity(u32),
    /// The anti-affinity of a task that already runs.
    ExistingAntiAffinity,
    Spread(u32),
}

impl AffinityRule {
    pub fn code(self) -> ReasonCode {
        match self {
            Self::OnePerNode => ReasonCode::NoRoom,
            Self::Devices => ReasonCode::DeviceClaim,
            Self::Ports => ReasonCode::PortTaken,
            Self::Affinity => ReasonCode::TaskAffinity,
            Self::AntiAffinity(_) | Self::ExistingAntiAffinity => ReasonCode::TaskAntiAffinity,
            Self::Spread(_) => ReasonCode::Spread,
        }
    }

    pub fn step(self) -> StepKind {
        match self {
            Self::OnePerNode => StepKind::OnePerNode,
            Self::Devices => StepKind::DeviceClaim,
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
        let own = shape.affinity.clone().unwrap_or_default();
        match self {
            Self::Devices | Self::Ports => format!("has {} free", self.title(&own, "task")),
            _ => format!("satisfies {}", self.title(&own, "task")),
        }
    }

    /// The rule as a noun phrase. `noun` is `task`, or the owner's word for one.
    pub fn title(self, own: &InterTaskRules, noun: &str) -> String {
        let by = |AffinityTerm { tasks, domain }: &AffinityTerm| {
            format!("{noun}s{} by {domain}", Self::selection(tasks.requirements()))
        };
        match self {
            Self::OnePerNode => format!("its limit of one {noun} on each node"),
            Self::Devices => {
                let claim = own.device_room.as_ref().map(|room| excerpt(&room.claim));
                format!("the devices for its claim {}", claim.unwrap_or_default())
            }
            Self::Ports => Self::port_names(&own.ports),
            Self::Affinity => {
                let terms: Vec<_> = own.affinity.iter().map(by).collect();
                format!("its affinity to {}", terms.join(" and to "))
            }
            Self::AntiAffinity(index) => {
                let term = own.anti_affinity.get(index as usize).map(by).unwrap_or_default();
                format!("its anti-affinity to {term}")
            }
            Self::ExistingAntiAffinity => format!("the anti-affinity of other {noun}s"),
            Self::Spread(index) => {
                let spread = own.spread.get(index as usize);
                let terms = spread.map(|spread| (by(&spread.of), spread.max_skew));
                let (term, skew) = terms.unwrap_or_default();
                format!("its spread of {term} (max skew {skew})")
            }
        }
    }

    /// ` matching app=web in namespace shop`, to follow a noun. Empty if all tasks are selected.
    pub fn selection<'a>(requirements: impl IntoIterator<Item = &'a Requirement>) -> String {
        const MAX_NAMESPACES: usize = 3;
        let (mut labels, mut keys, mut place) = (Selector::default(), Vec::new(), String::new());
        for requirement in requirements {
            match (requirement.key.as_str(), &requirement.test) {
                (NAMESPACE_LABEL, Operator::In(names)) => {
                    let names: Vec<_> = names.iter().filter(|name| !name.is_empty()).collect();
                    let spelled = names.iter().map(|name| excerpt(name));
                    let phrase = match names.len() {
                        0 => " in no namespace".into(),
                        1..=MAX_NAMESPACES => {
                            format!(" in namespace {}", Vec::from_iter(spelled).join(" or "))
                        }
                        many => format!(" in {}", count(many as u64, "namespace")),
                    };
                    place = phrase;
                }
                (key, Operator::Exists) => keys.push(key),
                _ => labels = labels.and([requirement.clone()]),
            }
        }
        let labels = if labels.is_empty() { String::new() } else { format!(" matching {labels}") };
        let keys = if keys.is_empty() {
            String::new()
        } else {
            format!(" with the label {}", keys.join(" and "))
        };
        format!("{labels}{keys}{place}")
    }

    /// `host port 80/TCP`, or `host ports 80/TCP, 53/UDP on 10.0.0.1`.
    pub fn port_names<'a>(ports: impl IntoIterator<Item = &'a HostPort>) -> String {
        let name = |HostPort { address, protocol, number }: &HostPort| {
            let address = address.as_deref().map(|address| format!(" on {}", excerpt(address)));
            format!("{number}/{}{}", excerpt(protocol), address.unwrap_or_default())
        };
        let names: Vec<_> = ports.into_iter().map(name).collect();
        format!("host port{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", "))
    }
}
