//! What-if changes to a cluster, each of which is one line of text.
//!
//! Invariant: a change reads back as it is written, so a URL or a command can hold it.

use std::fmt;
use std::str::FromStr;

use crate::admission::unit_of;
use crate::format::excerpt;
use crate::selector::quote_value;
use crate::spec::{NodeSpec, PartitionSpec, QueueSpec};
use crate::typed_amount::without_separators;
use crate::{
    Amount, Factor, Guarantee, LabelKey, Max, NameError, PartitionName, QueuePath, QuotaError,
    ResourceName, Selector, SelectorError, UnknownChoice,
};

const UNLIMITED: &str = "unlimited";
/// The most nodes that one change may add.
pub const MAX_ADDED: u32 = 10_000;

/// A what-if trial: the contents of a file, then `changes` in order. Partitions, queues and nodes
/// replace those of the same name, or are added.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WhatIfInput {
    pub partitions: Vec<PartitionSpec>,
    /// Each comes after its parent.
    pub queues: Vec<QueueSpec>,
    /// Whether `queues` is the whole tree, so that those which it leaves out drain.
    pub whole_tree: bool,
    pub nodes: Vec<NodeSpec>,
    pub changes: Vec<WhatIfChange>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum WhatIfChange {
    /// `max research@gpu nvidia.com/gpu=12`, and the other settings of a queue. Without a
    /// partition, the setting is across the cluster.
    Queue { queue: QueuePath, partition: Option<PartitionName>, setting: QueueSetting },
    /// `move 4 of zone=a to gpu`.
    Move(NodeSet, PartitionName),
    /// `label node n1 with zone=b`, or `with zone-` to remove the label.
    Label(NodeSet, LabelKey, Option<String>),
    /// `drain zone=a`: they take no more work, and their tasks wait again.
    Drain(NodeSet),
    /// `uncordon node n1`.
    Uncordon(NodeSet),
    /// `add 2 like n1`: empty, ready copies of a node.
    Add(u32, String),
}

/// A setting of a queue. A value of `None` unsets it; a resource of `None` is every resource.
#[derive(Clone, Debug, PartialEq)]
pub enum QueueSetting {
    Max(Option<ResourceName>, Option<Max>),
    Guarantee(Option<ResourceName>, Option<Guarantee>),
    Applications(Option<u32>),
    UserApplications(Option<u32>),
    UserMax(ResourceName, Option<u128>),
    UserFactor(Option<Factor>),
    DriverShare(Option<Factor>),
    /// `quota search compute limits.memory=136Gi`: one term of one of the queue's quota objects.
    QuotaTerm {
        quota: String,
        term: String,
        hard: Option<Amount>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum NodeSet {
    /// `node NAME`.
    Named(String),
    /// `SELECTOR`, or `N of SELECTOR` for the first so many by name.
    Matching(Selector, Option<u32>),
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum ChangeError {
    #[error(transparent)]
    UnknownVerb(#[from] UnknownChoice),
    #[error("write it as `{0}`")]
    NodeSyntax(&'static str),
    #[error("write it as `{0} QUEUE VALUE`, or `{0} QUEUE@PARTITION VALUE`")]
    QueueSyntax(String),
    #[error("write it as `quota QUEUE NAME TERM=AMOUNT`")]
    QuotaSyntax,
    #[error("write the label as KEY=VALUE, or KEY- to remove it")]
    LabelSyntax,
    #[error("say which nodes: `node NAME`, a selector, or `COUNT of SELECTOR`")]
    MissingNodes,
    #[error("the count must be from 1 to {MAX_ADDED}")]
    NodeCount,
    #[error("`{0}` is not a count")]
    NotACount(String),
    #[error("a user's max is an amount")]
    UserMaxPercent,
    #[error("say of which resource, as in `cpu=8`")]
    MissingResource,
    #[error("`{0}` is not set by resource")]
    UnexpectedResource(String),
    #[error("`{0}` is not set by partition")]
    UnexpectedPartition(String),
    #[error(transparent)]
    Name(#[from] NameError),
    #[error(transparent)]
    Quota(#[from] QuotaError),
    #[error(transparent)]
    Selector(#[from] SelectorError),
}

impl FromStr for WhatIfChange {
    type Err = ChangeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (verb, rest) = text.trim().split_once(' ').unwrap_or((text.trim(), ""));
        let rest = rest.trim();
        let halves = |word: &str, example: &'static str| {
            let halves = rest.rsplit_once(&format!(" {word} ")).map(|(a, b)| (a.trim(), b.trim()));
            halves.ok_or(ChangeError::NodeSyntax(example))
        };
        Ok(match verb {
            "move" => {
                let (nodes, partition) = halves("to", "move NODES to PARTITION")?;
                Self::Move(nodes.parse()?, partition.parse()?)
            }
            "label" => {
                let (nodes, label) = halves("with", "label NODES with KEY=VALUE")?;
                let (key, value) = match (label.split_once('='), label.strip_suffix('-')) {
                    (Some((key, value)), _) => (key, Some(value.trim_matches('"').into())),
                    (None, Some(key)) => (key, None),
                    (None, None) => return Err(ChangeError::LabelSyntax),
                };
                Self::Label(nodes.parse()?, key.parse()?, value)
            }
            "drain" => Self::Drain(rest.parse()?),
            "uncordon" => Self::Uncordon(rest.parse()?),
            "add" => {
                let (count, node) = rest
                    .split_once(" like ")
                    .ok_or(ChangeError::NodeSyntax("add COUNT like NODE"))?;
                let count =
                    count.trim().parse().ok().filter(|count| (1..=MAX_ADDED).contains(count));
                Self::Add(count.ok_or(ChangeError::NodeCount)?, node.trim().into())
            }
            "quota" => quota_change(rest)?,
            _ => queue_change(verb, rest)?,
        })
    }
}

fn quota_change(rest: &str) -> Result<WhatIfChange, ChangeError> {
    let (names, text) = rest.split_once('=').ok_or(ChangeError::QuotaSyntax)?;
    let [queue, quota, term] = Vec::from_iter(names.split_whitespace())[..] else {
        return Err(ChangeError::QuotaSyntax);
    };
    let hard = match text {
        UNLIMITED | "none" => None,
        _ => match Max::parse(text, Some(&unit_of(term)))? {
            Max::Amount(amount) => Some(amount),
            Max::Percent(_) => return Err(ChangeError::QuotaSyntax),
        },
    };
    let setting = QueueSetting::QuotaTerm { quota: quota.into(), term: term.into(), hard };
    Ok(WhatIfChange::Queue { queue: QueuePath::lenient(queue)?, partition: None, setting })
}

fn queue_change(verb: &str, rest: &str) -> Result<WhatIfChange, ChangeError> {
    // An amount follows its resource and `=`, and may hold spaces: `memory=64 GiB`.
    let head = &rest[..rest.rfind('=').unwrap_or(rest.len())];
    let space = head.rfind(' ').or(rest.rfind(' '));
    let (place, text) = space.map_or((rest, ""), |at| (&rest[..at], &rest[at + 1..]));
    let (resource, text) = match text.split_once('=') {
        Some((name, text)) => (Some(ResourceName::lenient(name)?), text),
        None => (None, text),
    };
    let value = Some(text).filter(|&text| !matches!(text, UNLIMITED | "none"));
    let parse_count = |text: &str| {
        without_separators(text).parse().map_err(|_| ChangeError::NotACount(excerpt(text)))
    };
    let count = || value.map(parse_count).transpose();
    let max = || value.map(|text| Max::parse(text, resource.as_ref())).transpose();
    let setting = || {
        Ok(match (verb, resource.clone()) {
            ("max", resource) => QueueSetting::Max(resource, max()?),
            ("guarantee", resource) => {
                let share = value.map(|text| Guarantee::parse(text, resource.as_ref())).transpose();
                QueueSetting::Guarantee(resource, share?)
            }
            ("user-max", Some(resource)) => match max()? {
                Some(Max::Percent(_)) => return Err(ChangeError::UserMaxPercent),
                Some(Max::Amount(amount)) => QueueSetting::UserMax(resource, Some(amount)),
                None => QueueSetting::UserMax(resource, None),
            },
            ("user-max", None) => return Err(ChangeError::MissingResource),
            (_, Some(_)) => return Err(ChangeError::UnexpectedResource(verb.into())),
            ("max-applications", _) => QueueSetting::Applications(count()?),
            ("max-applications-per-user", _) => QueueSetting::UserApplications(count()?),
            ("user-factor", _) => QueueSetting::UserFactor(value.map(str::parse).transpose()?),
            _ => QueueSetting::DriverShare(
                value.map(|text| text.trim_end_matches('%').parse()).transpose()?,
            ),
        })
    };
    if !QueueSetting::VERBS.contains(&verb) {
        let verbs = QueueSetting::VERBS
            .into_iter()
            .chain(["quota", "move", "label", "drain", "uncordon", "add"]);
        return Err(UnknownChoice::new(verb, verbs).into());
    }
    if text.is_empty() {
        return Err(ChangeError::QueueSyntax(verb.into()));
    }
    // A queue made for a user may have an `@` in its name; one at the end then says "no partition".
    let (queue, partition) = place.trim().rsplit_once('@').unwrap_or((place.trim(), ""));
    let partition = if partition.is_empty() { None } else { Some(partition.parse()?) };
    let setting = setting()?;
    if partition.is_some()
        && matches!(setting, QueueSetting::Applications(_) | QueueSetting::UserApplications(_))
    {
        return Err(ChangeError::UnexpectedPartition(verb.into()));
    }
    Ok(WhatIfChange::Queue { queue: QueuePath::lenient(queue)?, partition, setting })
}

impl FromStr for NodeSet {
    type Err = ChangeError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // `node in (a,b)` is a selector on a label of that name.
        if let Some(name) = text.strip_prefix("node ")
            && text.parse::<Selector>().is_err()
        {
            return Ok(Self::Named(name.trim().into()));
        }
        let counted =
            text.split_once(" of ").and_then(|(count, rest)| Some((count.parse().ok()?, rest)));
        let (count, selector) = counted.map_or((None, text), |(count, rest)| (Some(count), rest));
        if selector.trim().is_empty() {
            return Err(ChangeError::MissingNodes);
        }
        Ok(Self::Matching(selector.parse()?, count))
    }
}

impl QueueSetting {
    const VERBS: [&str; 7] = [
        "max",
        "guarantee",
        "max-applications",
        "max-applications-per-user",
        "user-max",
        "user-factor",
        "driver-share",
    ];

    /// The setting's verb, its resource, and its value as text; `None` if it is being unset.
    fn parts(&self) -> (&'static str, Option<&ResourceName>, Option<String>) {
        let share = |resource: &Option<ResourceName>, share| match (share, resource) {
            (Guarantee::Amount(amount), Some(resource)) => resource.spell(amount),
            (share, _) => Guarantee::describe(share, &ResourceName::pods()),
        };
        let [max, guarantee, apps, user_apps, user_max, factor, drivers] = Self::VERBS;
        match self {
            Self::Max(resource, value) => {
                (max, resource.as_ref(), value.map(|max| share(resource, max.into())))
            }
            Self::Guarantee(resource, value) => {
                (guarantee, resource.as_ref(), value.map(|guarantee| share(resource, guarantee)))
            }
            Self::Applications(value) => (apps, None, value.map(|max| max.to_string())),
            Self::UserApplications(value) => (user_apps, None, value.map(|max| max.to_string())),
            Self::UserMax(name, max) => (user_max, Some(name), max.map(|max| name.spell(max))),
            Self::UserFactor(value) => (factor, None, value.map(|factor| factor.to_string())),
            Self::DriverShare(value) => (drivers, None, value.map(|percent| format!("{percent}%"))),
            Self::QuotaTerm { term, hard, .. } => {
                ("quota", None, hard.map(|hard| unit_of(term).spell(hard)))
            }
        }
    }
}

impl fmt::Display for WhatIfChange {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Queue { queue, partition, setting } => {
                let (verb, resource, value) = setting.parts();
                let at = if partition.is_some() || queue.as_str().contains('@') { "@" } else { "" };
                let partition = partition.as_ref().map_or("", PartitionName::as_str);
                let resource = resource.map(|name| format!("{name}=")).unwrap_or_default();
                let unset =
                    if matches!(setting, QueueSetting::Guarantee(..)) { "none" } else { UNLIMITED };
                let value = value.as_deref().unwrap_or(unset);
                if let QueueSetting::QuotaTerm { quota, term, .. } = setting {
                    return write!(f, "{verb} {queue} {quota} {term}={value}");
                }
                write!(f, "{verb} {queue}{at}{partition} {resource}{value}")
            }
            Self::Move(nodes, partition) => write!(f, "move {nodes} to {partition}"),
            Self::Label(nodes, key, Some(value)) => {
                write!(f, "label {nodes} with {key}={}", quote_value(value))
            }
            Self::Label(nodes, key, None) => write!(f, "label {nodes} with {key}-"),
            Self::Drain(nodes) => write!(f, "drain {nodes}"),
            Self::Uncordon(nodes) => write!(f, "uncordon {nodes}"),
            Self::Add(count, node) => write!(f, "add {count} like {node}"),
        }
    }
}

impl fmt::Display for NodeSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Named(name) => write!(f, "node {name}"),
            Self::Matching(selector, Some(count)) => write!(f, "{count} of {selector}"),
            Self::Matching(selector, None) => write!(f, "{selector}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn changes_read_back_as_written() {
        for text in [
            "max root.a@gpu nvidia.com/gpu=12",
            "max root.a memory=1536Mi",
            "max root.a 50%",
            "max root.a cpu=unlimited",
            "guarantee root.a@default 3w",
            "guarantee root.a none",
            "max-applications root.a 3",
            "max-applications-per-user root.a unlimited",
            "user-max root.a cpu=1500m",
            "user-factor root.a@gpu 1.5",
            "driver-share root.a 20%",
            "quota root.a compute limits.memory=136Gi",
            "quota root.a objects count/jobs.batch=unlimited",
            "move 4 of zone in (a,b) to gpu",
            "label node n 1 with model=\"Tesla T4\"",
            "label zone=a with zone-",
            "drain rack=r1",
            "uncordon node n1",
            "add 2 like n1",
        ] {
            assert_eq!(text.parse::<WhatIfChange>().unwrap().to_string(), text);
        }
    }

    #[test]
    fn amounts_are_taken_as_they_are_printed() {
        for (typed, written) in [
            ("max a@gpu memory=64 GiB", "max root.a@gpu memory=64Gi"),
            ("user-max a cpu=1,200 CPU", "user-max root.a cpu=1200"),
            ("max-applications a 10,000", "max-applications root.a 10000"),
            ("quota a compute limits.memory=1.5 TiB", "quota root.a compute limits.memory=1536Gi"),
        ] {
            assert_eq!(typed.parse::<WhatIfChange>().unwrap().to_string(), written);
        }
    }

    #[test]
    fn a_label_may_be_called_node() {
        let selector = "node in (a,b)";
        assert_eq!(selector.parse(), Ok(NodeSet::Matching(selector.parse().unwrap(), None)));
    }

    #[test]
    fn a_faulty_change_says_what_is_wrong() {
        for (text, cause) in [
            ("raise a 4", "`raise` is not one of max,"),
            ("max a", "write it as `max QUEUE VALUE`"),
            ("max a 40", "does not say of which resource"),
            ("max-applications a@gpu 2", "not set by partition"),
            ("quota a limits.cpu=4", "quota QUEUE NAME TERM=AMOUNT"),
            ("quota a compute limits.cpu=4%", "quota QUEUE NAME TERM=AMOUNT"),
            ("drain", "say which nodes"),
            ("move zone=a", "move NODES to PARTITION"),
            ("add 0 like n1", "from 1 to 10000"),
        ] {
            let error = text.parse::<WhatIfChange>().unwrap_err();
            assert!(error.to_string().contains(cause), "{text}: {error}");
        }
    }
}
