//! Every route of the API: what it takes, what it gives, and the query behind it.

use std::collections::BTreeMap;

use allot_core::query;
use allot_model::query::{AppFilter, NodeFilter, QueryError, QueueFilter, Window};
use allot_model::report::{
    AppDetail, AppList, AppState, ClusterList, LabelGroups, LabelList, NodeDetail, NodeList,
    Overview, PartitionList, QueueDetail, QueueList, Source,
};
use allot_model::{LabelKey, NodeState, Params, QueuePath};
use serde::Serialize;
use utoipa::ToSchema;

use super::BASE;
use super::openapi::{Describe, describe};
use super::parameter::{Kind, Parameter};
use super::reply::Reply;
use super::request::{Request, list};
use crate::problem::Problem;
use crate::{Csv, Hub};

pub(super) struct Route {
    /// Below the base, with at most one name in braces, at its end.
    pub path: &'static str,
    /// Names the operation in OpenAPI, and the file of a download.
    pub id: &'static str,
    pub summary: &'static str,
    pub parameters: &'static [&'static [Parameter]],
    /// Describes the JSON that `answer` gives.
    pub body: Describe,
    pub answer: Answer,
}

pub(super) enum Answer {
    /// From the cluster that the `cluster` parameter names, else the first.
    OfOne(fn(&Request) -> Result<Reply, Problem>),
    /// From all of them, read or not.
    OfAll(fn(&Hub, &Params) -> Result<Reply, Problem>),
}

use Answer::{OfAll, OfOne};

impl Route {
    pub fn address(&self) -> String {
        format!("{BASE}{}", self.path)
    }
}

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "/nodes",
        id: "nodes",
        summary: "The matching nodes, with totals for all of them",
        parameters: &[NODE_FILTER, NODE_LAYOUT, LIST],
        body: describe::<NodeList>,
        answer: OfOne(nodes),
    },
    Route {
        path: "/nodes/{name}",
        id: "node",
        summary: "One node, with a page of its tasks",
        parameters: &[TASKS],
        body: describe::<NodeDetail>,
        answer: OfOne(node),
    },
    Route {
        path: "/labels",
        id: "labels",
        summary: "The label keys of the matching nodes",
        parameters: &[NODE_FILTER, LIST],
        body: describe::<LabelList>,
        answer: OfOne(labels),
    },
    Route {
        path: "/labels/{key}",
        id: "label",
        summary: "The matching nodes, grouped by their value of one label",
        parameters: &[NODE_FILTER, LIST],
        body: describe::<LabelGroups>,
        answer: OfOne(label),
    },
    Route {
        path: "/label-nodes",
        id: "labelNodes",
        summary: "The names of the matching nodes under each of their labels; not paged",
        parameters: &[&[Parameter::text("key", "Only the labels with this key.")], NODE_FILTER],
        body: describe::<LabelNodes>,
        answer: OfOne(label_nodes),
    },
    Route {
        path: "/queues",
        id: "queues",
        summary: "Each queue's usage, limits and headroom, across the cluster and by partition",
        parameters: &[QUEUE_FILTER, LIST],
        body: describe::<QueueList>,
        answer: OfOne(queues),
    },
    Route {
        path: "/queues/{path}",
        id: "queue",
        summary: "One queue, with the limits on its path to the root and its settings",
        parameters: &[&[Parameter::text(
            "partition",
            "On this partition, not across the cluster.",
        )]],
        body: describe::<QueueDetail>,
        answer: OfOne(queue),
    },
    Route {
        path: "/partitions",
        id: "partitions",
        summary: "Each partition's size, use and waiting demand",
        parameters: &[LIST],
        body: describe::<PartitionList>,
        answer: OfOne(partitions),
    },
    Route {
        path: "/apps",
        id: "apps",
        summary: "The matching applications, waiting ones first",
        parameters: &[APP_FILTER, LIST],
        body: describe::<AppList>,
        answer: OfOne(apps),
    },
    Route {
        path: "/apps/{id}",
        id: "app",
        summary: "One application, with a page of its running tasks",
        parameters: &[TASKS],
        body: describe::<AppDetail>,
        answer: OfOne(app),
    },
    Route {
        path: "/overview",
        id: "overview",
        summary: "What needs attention, most urgent first",
        parameters: &[&[Parameter::new("limit", Kind::Count, "The most concerns; 50 if unset.")]],
        body: describe::<Overview>,
        answer: OfOne(overview),
    },
    Route {
        path: "/source",
        id: "source",
        summary: "Where the figures come from, how old they are, and why if they are stale",
        parameters: &[],
        body: describe::<Source>,
        answer: OfOne(source),
    },
    Route {
        path: "/clusters",
        id: "clusters",
        summary: "Every cluster's source, size and use; with `cluster`, that one's alone",
        parameters: &[LIST],
        body: describe::<ClusterList>,
        answer: OfAll(clusters),
    },
];

const LIST: &[Parameter] = &[
    Parameter::new(
        "limit",
        Kind::Count,
        "The most rows. For JSON it is 50 if unset and 10,000 at most; CSV has every row if unset.",
    ),
    Parameter::new("offset", Kind::Count, "The rows to skip."),
    Parameter::new("format", Kind::OneOf(|| vec!["json", "csv"]), "`csv` gives a download."),
];

const TASKS: &[Parameter] = &[
    Parameter::new("limit", Kind::Count, "The most tasks: 50 if unset, and 10,000 at most."),
    Parameter::new("offset", Kind::Count, "The tasks to skip."),
];

const NODE_FILTER: &[Parameter] = &[
    Parameter::text("selector", "Only nodes that match this Kubernetes label selector."),
    Parameter::text("partition", "Only nodes in this partition."),
    Parameter::new(
        "state",
        Kind::OneOf(|| NodeState::ALL.map(NodeState::as_str).into()),
        "Only nodes in this state.",
    ),
    Parameter::text("queue", "Only nodes that run work of this queue, or of one below it."),
];

const NODE_LAYOUT: &[Parameter] = &[
    Parameter::text(
        "sort",
        "`name`, `partition`, `state`, `tasks`, `used:RESOURCE`, `free:RESOURCE` or `label:KEY`; \
         descending after a `-`.",
    ),
    Parameter::new(
        "column",
        Kind::Texts,
        "The label keys that get a column in CSV; all if unset. JSON always has every label.",
    ),
];

const QUEUE_FILTER: &[Parameter] = &[
    Parameter::text("queue", "Only this queue and those below it."),
    Parameter::text("partition", "Only rows on this partition."),
    Parameter::text("selector", "Count usage and free room only on the nodes that match this."),
];

const APP_FILTER: &[Parameter] = &[
    Parameter::text("queue", "Only applications in this queue, or in one below it."),
    Parameter::text("partition", "Only those that run on this partition, or wait for it."),
    Parameter::new(
        "state",
        Kind::OneOf(|| AppState::ALL.map(AppState::as_str).into()),
        "Only those in this state.",
    ),
    Parameter::new("pending", Kind::Flag, "If true, only those with tasks that wait."),
    Parameter::text(
        "search",
        "Only those whose id, name or user contains this, in any letter case.",
    ),
];

/// Node names under each `KEY=VALUE`.
#[derive(Serialize, ToSchema)]
struct LabelNodes(BTreeMap<String, Vec<String>>);

fn nodes(request @ &Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let filter = NodeFilter::from_params(params)?;
    let order = params.read("sort")?.unwrap_or_default();
    let columns = params.all("column").map(|key| label_key("column", key));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    request.list(
        |window| query::nodes(cluster, &filter, &order, window),
        |window| Csv::nodes(cluster, &filter, &order, &columns, window),
    )
}

fn node(request: &Request) -> Result<Reply, Problem> {
    Reply::json(&query::node(request.cluster, request.name, request.window()?)?)
}

fn labels(request @ &Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let filter = NodeFilter::from_params(params)?;
    request.list(
        |window| query::labels(cluster, &filter, window),
        |window| Csv::labels(cluster, &filter, window),
    )
}

fn label(request @ &Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let (key, filter) = (label_key("key", request.name)?, NodeFilter::from_params(params)?);
    request.list(
        |window| query::label_groups(cluster, &key, &filter, window),
        |window| Csv::label_groups(cluster, &key, &filter, window),
    )
}

fn label_nodes(&Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let (key, filter) = (params.read("key")?, NodeFilter::from_params(params)?);
    Reply::json(&LabelNodes(query::label_nodes(cluster, key.as_ref(), &filter)?))
}

fn queues(request @ &Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let filter = QueueFilter::from_params(params)?;
    request.list(
        |window| query::queues(cluster, &filter, window),
        |window| Csv::queues(cluster, &filter, window),
    )
}

fn queue(&Request { cluster, name, params, .. }: &Request) -> Result<Reply, Problem> {
    let path = QueuePath::lenient(name).map_err(|error| QueryError::bad("path", error))?;
    Reply::json(&query::queue(cluster, &path, params.read("partition")?.as_ref())?)
}

fn partitions(request @ &Request { cluster, .. }: &Request) -> Result<Reply, Problem> {
    request.list(
        |window| Ok(query::partitions(cluster, window)),
        |window| Csv::partitions(cluster, window),
    )
}

fn apps(request @ &Request { cluster, params, .. }: &Request) -> Result<Reply, Problem> {
    let filter = AppFilter::from_params(params)?;
    request.list(
        |window| query::apps(cluster, &filter, window),
        |window| Csv::apps(cluster, &filter, window),
    )
}

fn app(request: &Request) -> Result<Reply, Problem> {
    Reply::json(&query::app(request.cluster, request.name, request.window()?)?)
}

fn overview(request: &Request) -> Result<Reply, Problem> {
    Reply::json(&query::overview(request.cluster, request.window()?.limit))
}

fn source(request: &Request) -> Result<Reply, Problem> {
    Reply::json(request.source)
}

fn clusters(hub: &Hub, params: &Params) -> Result<Reply, Problem> {
    let rows = match params.get("cluster") {
        Some(name) => vec![hub.cluster(name)?],
        None => hub.clusters().items,
    };
    let page = |window: Window| window.cut(&rows).cloned().collect();
    list(
        params,
        |window| Ok(ClusterList { total: rows.len() as u64, items: page(window) }),
        |window| Csv::clusters(rows.clone(), window),
    )
}

fn label_key(parameter: &str, text: &str) -> Result<LabelKey, QueryError> {
    text.parse().map_err(|error| QueryError::bad(parameter, error))
}
