//! The sets of parameters that routes share, each with its description.

use allot_model::NodeState;
use allot_model::report::{AppState, EventKind, SearchKind};

use super::parameter::{Parameter, count, flag, one_of, text, texts};

pub(super) const FORMAT: Parameter =
    one_of("format", || vec!["json", "csv"], "`csv` gives a download.");

pub(super) const LIST: &[Parameter] = &[
    count(
        "limit",
        "The most rows. For JSON it is 50 if unset and 10,000 at most; CSV has every row if unset.",
    ),
    count("offset", "The rows to skip."),
    FORMAT,
];

pub(super) const SEARCH_FILTER: &[Parameter] = &[
    text(
        "q",
        "Part of a name, in any letter case; also `NAMESPACE/NAME`, or `KEY=VALUE` for a label.",
    )
    .required(),
    one_of("kind", || SearchKind::ALL.map(SearchKind::as_str).into(), "Only things of this kind."),
];

pub(super) const TASKS: &[Parameter] = &[
    count("limit", "The most tasks: 50 if unset, and 10,000 at most."),
    count("offset", "The tasks to skip."),
];

pub(super) const NODE_FILTER: &[Parameter] = &[
    text(
        "selector",
        "Only nodes that match this Kubernetes label selector. A bare word that is no label key \
         finds nodes by name or label value.",
    ),
    text("partition", "Only nodes in this partition."),
    one_of("state", || NodeState::ALL.map(NodeState::as_str).into(), "Only nodes in this state."),
    text("queue", "Only nodes that run work of this queue, or of one below it."),
    texts(
        "taint",
        "Only nodes with each of these taints: `KEY` or `KEY=VALUE`, with or without `:EFFECT`.",
    ),
    texts("in", "Only nodes in one of these partitions."),
    texts(
        "anyOf",
        "Only nodes that match one of these selectors, in which `metadata.name` is a node's name.",
    ),
    texts(
        "tolerate",
        "Only nodes with no taint that keeps off work with these tolerations; `-` is none.",
    ),
    text("size", "Only nodes with at least these resources, such as `cpu=4,gpu=1`."),
    text("room", "Only nodes with at least this much free."),
    texts(
        "require",
        "Only nodes that match, for each value, one of its selectors, with `|` between.",
    ),
    texts("port", "Only nodes with these host ports free: `NUMBER[/PROTOCOL][@ADDRESS]`."),
    texts(
        "antiAffinity",
        "`KEY:SELECTOR`: only nodes that share their value of the label `KEY` with no task that \
         matches. A pod's namespace is its label `allot/namespace`.",
    ),
    text(
        "taskLabels",
        "The labels of a new task, such as `app=web`; `-` is none. Only nodes from which no running \
         task's anti-affinity would keep it. `affinity` and `spread` read them too.",
    ),
    texts(
        "affinity",
        "`KEY:SELECTOR`: only nodes that share their value of each `KEY` with a task that matches \
         all the selectors.",
    ),
    texts(
        "spread",
        "`KEY[,OPTION]...:SELECTOR`: only nodes where a new task would keep the matching tasks \
         spread over `KEY`. The options are `maxSkew=N`, `minDomains=N`, \
         `nodeAffinityPolicy=Ignore` and `nodeTaintsPolicy=Honor`.",
    ),
    texts("spreadKey", "Labels that a node must also have to count toward a `spread`."),
    text(
        "among",
        "A set of nodes, as a funnel's step gives one whose conditions are too long for a URL. It \
         is refused once one of those nodes has gone.",
    ),
];

pub(super) const KEY_ORDER: &[Parameter] =
    &[text("sort", "`useful` (the default), `key`, `nodes` or `values`; descending after a `-`.")];

pub(super) const VALUE_ORDER: &[Parameter] = &[text(
    "sort",
    "`value` (the default), `nodes`, `used:RESOURCE`, `capacity:RESOURCE` or `free:RESOURCE`; \
     descending after a `-`.",
)];

pub(super) const NODE_LAYOUT: &[Parameter] = &[
    text(
        "sort",
        "`name`, `partition`, `state`, `tasks`, `used:RESOURCE`, `free:RESOURCE`, \
         `queue:RESOURCE` (what the `queue` requests) or `label:KEY`; descending after a `-`.",
    ),
    texts(
        "column",
        "The label keys that get a column in CSV; all if unset. JSON always has every label.",
    ),
];

pub(super) const QUEUE_FILTER: &[Parameter] = &[
    text("queue", "Only this queue and those below it."),
    text("partition", "Only rows on this partition."),
    text(
        "selector",
        "Count usage and free room only on the nodes that match this. A bare word that is no \
         label key, and is in some queue's path, finds those queues instead.",
    ),
    text(
        "sort",
        "The order of siblings: `name`, or one of `fullness`, `used`, `guaranteed`, `max`, \
         `headroom`, `tainted` and `pending`, with `:RESOURCE` unless it is the scarce one. A `-` \
         in front descends.",
    ),
];

pub(super) const APP_FILTER: &[Parameter] = &[
    text("queue", "Only applications in this queue, or in one below it."),
    text("partition", "Only those that run on this partition, or wait for it."),
    one_of("state", || AppState::ALL.map(AppState::as_str).into(), "Only those in this state."),
    flag("pending", "If true, only those with tasks that wait."),
    text("search", "Only those whose id, name or user contains this, in any letter case."),
    text("kind", "Only those of this kind, such as `Deployment`, in any letter case."),
    text(
        "cause",
        "Only those that wait under this cause: the `id` or the `code` of a bottleneck, or `starts` for those that can start now.",
    ),
    text(
        "sort",
        "`id`, `kind`, `state`, `queue`, `user`, `running`, `pending`, `age`, `cause`, `used:RESOURCE` or `wanted:RESOURCE`, after `-` if descending.",
    ),
];

pub(super) const EVENT_FILTER: &[Parameter] = &[
    text("app", "Only events of this application, and preemptions for its sake."),
    text("queue", "Only those of this queue, or of one below it."),
    text("node", "Only those of this node."),
    text("partition", "Only those on this partition."),
    one_of("kind", || EventKind::ALL.map(EventKind::as_str).into(), "Only those of this kind."),
    count("after", "Only those with a greater number than this."),
];

pub(super) const HEARTBEAT: &[Parameter] = &[
    count("after", "The `cursor` of the last heartbeat; 0 if unset."),
    count(
        "wait",
        "Seconds to wait for an event if there is none yet; at most 60, and half of the lease.",
    ),
    count("limit", "The most tasks: 10,000 if unset, and at most."),
    count("offset", "The tasks to skip."),
];

pub(super) const OUTCOME: &[Parameter] = &[flag("failed", "If true, it ended badly.")];

pub(super) const WORK: &[Parameter] = &[
    text(
        "queue",
        "The leaf queue; if unset, the placement rules choose. With none, only the nodes count.",
    ),
    text("request", "What each task needs, such as `cpu=4,memory=8Gi`.").required(),
    count("count", "How many tasks: 1 if unset, and 10,000 at most."),
    flag("gang", "If true, they start together or not at all."),
    text("within", "For a gang, a label on one value of which it must run."),
    texts("partition", "The partitions, in order of preference."),
    text("selector", "What a node must match."),
    texts("prefer", "Selectors of the nodes that it would rather have."),
    texts("tolerate", "Taints that it bears: `KEY[=VALUE][:EFFECT]`."),
    text("priority", "An integer. Higher goes first within the queue; 0 if unset."),
    text("user", "Whose work it is."),
    GROUPS,
];

pub(super) const GROUPS: Parameter =
    text("groups", "All the user's groups, separated by commas; a comma alone for none.");

pub(super) const CHANGE: Parameter = texts(
    "change",
    "Changes to make on the copy, in order, such as `max research@gpu gpu=12` or `drain zone=a`.",
);

pub(super) const FILE_NAME: Parameter = text("name", "What errors call the body; `body` if unset.");
