//! The sets of parameters that routes share, each with its description.

use allot_model::NodeState;
use allot_model::report::{AppState, EventKind};

use super::parameter::{Parameter, ParameterType};

pub(super) const FORMAT: Parameter = Parameter::new(
    "format",
    ParameterType::OneOf(|| vec!["json", "csv"]),
    "`csv` gives a download.",
);

pub(super) const LIST: &[Parameter] = &[
    Parameter::new(
        "limit",
        ParameterType::Count,
        "The most rows. For JSON it is 50 if unset and 10,000 at most; CSV has every row if unset.",
    ),
    Parameter::new("offset", ParameterType::Count, "The rows to skip."),
    FORMAT,
];

pub(super) const TASKS: &[Parameter] = &[
    Parameter::new(
        "limit",
        ParameterType::Count,
        "The most tasks: 50 if unset, and 10,000 at most.",
    ),
    Parameter::new("offset", ParameterType::Count, "The tasks to skip."),
];

pub(super) const NODE_FILTER: &[Parameter] = &[
    Parameter::text("selector", "Only nodes that match this Kubernetes label selector."),
    Parameter::text("partition", "Only nodes in this partition."),
    Parameter::new(
        "state",
        ParameterType::OneOf(|| NodeState::ALL.map(NodeState::as_str).into()),
        "Only nodes in this state.",
    ),
    Parameter::text("queue", "Only nodes that run work of this queue, or of one below it."),
    Parameter::new("in", ParameterType::Texts, "Only nodes in one of these partitions."),
    Parameter::new(
        "anyOf",
        ParameterType::Texts,
        "Only nodes that match one of these selectors, in which `metadata.name` is a node's name.",
    ),
    Parameter::new(
        "tolerate",
        ParameterType::Texts,
        "Only nodes with no taint that keeps off work with these tolerations; `-` is none.",
    ),
    Parameter::text("size", "Only nodes with at least these resources, such as `cpu=4,gpu=1`."),
    Parameter::text("room", "Only nodes with at least this much free."),
];

pub(super) const NODE_LAYOUT: &[Parameter] = &[
    Parameter::text(
        "sort",
        "`name`, `partition`, `state`, `tasks`, `used:RESOURCE`, `free:RESOURCE` or `label:KEY`; \
         descending after a `-`.",
    ),
    Parameter::new(
        "column",
        ParameterType::Texts,
        "The label keys that get a column in CSV; all if unset. JSON always has every label.",
    ),
];

pub(super) const QUEUE_FILTER: &[Parameter] = &[
    Parameter::text("queue", "Only this queue and those below it."),
    Parameter::text("partition", "Only rows on this partition."),
    Parameter::text("selector", "Count usage and free room only on the nodes that match this."),
];

pub(super) const APP_FILTER: &[Parameter] = &[
    Parameter::text("queue", "Only applications in this queue, or in one below it."),
    Parameter::text("partition", "Only those that run on this partition, or wait for it."),
    Parameter::new(
        "state",
        ParameterType::OneOf(|| AppState::ALL.map(AppState::as_str).into()),
        "Only those in this state.",
    ),
    Parameter::new("pending", ParameterType::Flag, "If true, only those with tasks that wait."),
    Parameter::text(
        "search",
        "Only those whose id, name or user contains this, in any letter case.",
    ),
];

pub(super) const EVENT_FILTER: &[Parameter] = &[
    Parameter::text("app", "Only events of this application, and preemptions for its sake."),
    Parameter::text("queue", "Only those of this queue, or of one below it."),
    Parameter::text("node", "Only those of this node."),
    Parameter::text("partition", "Only those on this partition."),
    Parameter::new(
        "kind",
        ParameterType::OneOf(|| EventKind::ALL.map(EventKind::as_str).into()),
        "Only those of this kind.",
    ),
    Parameter::new("after", ParameterType::Count, "Only those with a greater number than this."),
];

pub(super) const HEARTBEAT: &[Parameter] = &[
    Parameter::new(
        "after",
        ParameterType::Count,
        "The `cursor` of the last heartbeat; 0 if unset.",
    ),
    Parameter::new(
        "wait",
        ParameterType::Count,
        "Seconds to wait for an event if there is none yet; at most 60, and half of the lease.",
    ),
    Parameter::new("limit", ParameterType::Count, "The most tasks: 10,000 if unset, and at most."),
    Parameter::new("offset", ParameterType::Count, "The tasks to skip."),
];

pub(super) const OUTCOME: &[Parameter] =
    &[Parameter::new("failed", ParameterType::Flag, "If true, it ended badly.")];

pub(super) const WORK: &[Parameter] = &[
    Parameter::text("queue", "The leaf queue; if unset, the placement rules choose."),
    Parameter::text("request", "What each task needs, such as `cpu=4,memory=8Gi`.").required(),
    Parameter::new(
        "count",
        ParameterType::Count,
        "How many tasks: 1 if unset, and 10,000 at most.",
    ),
    Parameter::new("gang", ParameterType::Flag, "If true, they start together or not at all."),
    Parameter::text("within", "For a gang, a label on one value of which it must run."),
    Parameter::new("partition", ParameterType::Texts, "The partitions, in order of preference."),
    Parameter::text("selector", "What a node must match."),
    Parameter::new(
        "prefer",
        ParameterType::Texts,
        "Selectors of the nodes that it would rather have.",
    ),
    Parameter::new(
        "tolerate",
        ParameterType::Texts,
        "Taints that it bears: `KEY[=VALUE][:EFFECT]`.",
    ),
    Parameter::text("priority", "An integer. Higher goes first within the queue; 0 if unset."),
    Parameter::text("user", "Whose work it is."),
];

pub(super) const CHANGE: Parameter = Parameter::new(
    "change",
    ParameterType::Texts,
    "Changes to make on the copy, in order, such as `max research@gpu gpu=12` or `drain zone=a`.",
);

pub(super) const FILE_NAME: Parameter =
    Parameter::text("name", "What errors call the body; `body` if unset.");
