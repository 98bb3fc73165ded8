//! Every route of the API: what it takes, what it gives, and the function behind it.

use std::pin::Pin;

use allot_model::report::{
    AppDetail, AppList, AppRow, AppState, Cancelled, ClusterList, Event, EventKind, EventList,
    Heartbeat, LabelGroups, LabelList, NodeDetail, NodeList, NodeRow, Overview, PartitionList,
    QueueDetail, QueueList, Source,
};
use allot_model::{NodeState, Params, body};
use axum::http::Method;
use axum::response::Response;

use super::call::Call;
use super::openapi::{Describe, describe};
use super::parameter::{Kind, Parameter};
use super::reply::Reply;
use super::request::Request;
use super::{BASE, reads, writes};
use crate::Hub;
use crate::problem::Problem;

pub(super) struct Route {
    /// Below the base, with its names in braces. Only the first name may span segments.
    pub path: &'static str,
    /// Names the operation in OpenAPI, and the file of a download.
    pub id: &'static str,
    pub summary: &'static str,
    pub parameters: &'static [&'static [Parameter]],
    /// Describes the JSON that `answer` gives, if it gives any.
    pub body: Option<Describe>,
    pub answer: Answer,
}

pub(super) enum Answer {
    /// From the cluster that the `cluster` parameter names, else the first.
    OfOne(fn(&Request) -> Result<Reply, Problem>),
    /// From all of them, read or not.
    OfAll(fn(&Hub, &Params) -> Result<Reply, Problem>),
    /// With that cluster's events, as they happen.
    Stream,
    /// By changing that cluster, which needs the admin token.
    Write(Write),
}

use Answer::{OfAll, OfOne};

pub(super) struct Write {
    pub method: Method,
    /// Describes the body that it takes, if it takes one.
    pub takes: Option<Describe>,
    /// What it answers when all is well.
    pub statuses: &'static [u16],
    pub run: fn(Call) -> Answering,
}

type Answering = Pin<Box<dyn Future<Output = Result<Response, Problem>> + Send>>;

impl Route {
    pub fn address(&self) -> String {
        format!("{BASE}{}", self.path)
    }

    pub fn method(&self) -> &Method {
        match &self.answer {
            Answer::Write(write) => &write.method,
            _ => &Method::GET,
        }
    }
}

pub(super) const ROUTES: &[Route] = &[
    Route {
        path: "/nodes",
        id: "nodes",
        summary: "The matching nodes, with totals for all of them",
        parameters: &[NODE_FILTER, NODE_LAYOUT, LIST],
        body: Some(describe::<NodeList>),
        answer: OfOne(reads::nodes),
    },
    Route {
        path: "/nodes/{name}",
        id: "node",
        summary: "One node, with a page of its tasks",
        parameters: &[TASKS],
        body: Some(describe::<NodeDetail>),
        answer: OfOne(reads::node),
    },
    Route {
        path: "/labels",
        id: "labels",
        summary: "The label keys of the matching nodes",
        parameters: &[NODE_FILTER, LIST],
        body: Some(describe::<LabelList>),
        answer: OfOne(reads::labels),
    },
    Route {
        path: "/labels/{key}",
        id: "label",
        summary: "The matching nodes, grouped by their value of one label",
        parameters: &[NODE_FILTER, LIST],
        body: Some(describe::<LabelGroups>),
        answer: OfOne(reads::label),
    },
    Route {
        path: "/label-nodes",
        id: "labelNodes",
        summary: "The names of the matching nodes under each of their labels; not paged",
        parameters: &[&[Parameter::text("key", "Only the labels with this key.")], NODE_FILTER],
        body: Some(describe::<reads::LabelNodes>),
        answer: OfOne(reads::label_nodes),
    },
    Route {
        path: "/queues",
        id: "queues",
        summary: "Each queue's usage, limits and headroom, across the cluster and by partition",
        parameters: &[QUEUE_FILTER, LIST],
        body: Some(describe::<QueueList>),
        answer: OfOne(reads::queues),
    },
    Route {
        path: "/queues/{path}",
        id: "queue",
        summary: "One queue, with the limits on its path to the root and its settings",
        parameters: &[&[Parameter::text(
            "partition",
            "On this partition, not across the cluster.",
        )]],
        body: Some(describe::<QueueDetail>),
        answer: OfOne(reads::queue),
    },
    Route {
        path: "/partitions",
        id: "partitions",
        summary: "Each partition's size, use and waiting demand",
        parameters: &[LIST],
        body: Some(describe::<PartitionList>),
        answer: OfOne(reads::partitions),
    },
    Route {
        path: "/apps",
        id: "apps",
        summary: "The matching applications, waiting ones first",
        parameters: &[APP_FILTER, LIST],
        body: Some(describe::<AppList>),
        answer: OfOne(reads::apps),
    },
    Route {
        path: "/apps/{id}",
        id: "app",
        summary: "One application, with a page of its running tasks",
        parameters: &[TASKS],
        body: Some(describe::<AppDetail>),
        answer: OfOne(reads::app),
    },
    Route {
        path: "/overview",
        id: "overview",
        summary: "What needs attention, most urgent first",
        parameters: &[&[Parameter::new("limit", Kind::Count, "The most concerns; 50 if unset.")]],
        body: Some(describe::<Overview>),
        answer: OfOne(reads::overview),
    },
    Route {
        path: "/source",
        id: "source",
        summary: "Where the figures come from, how old they are, and why if they are stale",
        parameters: &[],
        body: Some(describe::<Source>),
        answer: OfOne(reads::source),
    },
    Route {
        path: "/clusters",
        id: "clusters",
        summary: "Every cluster's source, size and use; with `cluster`, that one's alone",
        parameters: &[LIST],
        body: Some(describe::<ClusterList>),
        answer: OfAll(reads::clusters),
    },
    Route {
        path: "/events",
        id: "events",
        summary: "The matching events that are still kept: newest first, or with `after` oldest first",
        parameters: &[EVENT_FILTER, LIST],
        body: Some(describe::<EventList>),
        answer: OfOne(reads::events),
    },
    Route {
        path: "/events/stream",
        id: "eventStream",
        summary: "The matching events as they happen; `Last-Event-ID` or `after` resumes it",
        parameters: &[EVENT_FILTER],
        body: Some(describe::<Event>),
        answer: Answer::Stream,
    },
    Route {
        path: "/export",
        id: "export",
        summary: "The whole cluster, as a file that `--file` opens; not paged",
        parameters: &[],
        body: Some(describe::<reads::Export>),
        answer: OfOne(reads::export),
    },
    Route {
        path: "/apps",
        id: "submit",
        summary: "Submit an application: 201, or 200 if that very one is there already",
        parameters: &[],
        body: Some(describe::<AppRow>),
        answer: Answer::Write(Write {
            method: Method::POST,
            takes: Some(describe::<body::Application>),
            statuses: &[201, 200],
            run: |call| Box::pin(writes::submit(call)),
        }),
    },
    Route {
        path: "/apps/{id}",
        id: "removeApp",
        summary: "Free all that an application holds, and forget it",
        parameters: &[],
        body: None,
        answer: Answer::Write(Write {
            method: Method::DELETE,
            takes: None,
            statuses: &[204],
            run: |call| Box::pin(writes::remove_app(call)),
        }),
    },
    Route {
        path: "/apps/{id}/requests/{name}",
        id: "request",
        summary: "Ask for more tasks under a name; the same request again adds nothing",
        parameters: &[],
        body: Some(describe::<AppRow>),
        answer: Answer::Write(Write {
            method: Method::PUT,
            takes: Some(describe::<body::Tasks>),
            statuses: &[200],
            run: |call| Box::pin(writes::request(call)),
        }),
    },
    Route {
        path: "/apps/{id}/requests/{name}/cancel",
        id: "cancel",
        summary: "Withdraw a request's waiting tasks",
        parameters: &[&[Parameter::new("count", Kind::Count, "How many; all if unset.")]],
        body: Some(describe::<Cancelled>),
        answer: Answer::Write(Write {
            method: Method::POST,
            takes: None,
            statuses: &[200],
            run: |call| Box::pin(writes::cancel(call)),
        }),
    },
    Route {
        path: "/apps/{id}/heartbeat",
        id: "heartbeat",
        summary: "Renew an application's lease, and get its tasks and its events since a cursor",
        parameters: &[HEARTBEAT],
        body: Some(describe::<Heartbeat>),
        answer: Answer::Write(Write {
            method: Method::POST,
            takes: None,
            statuses: &[200],
            run: |call| Box::pin(writes::heartbeat(call)),
        }),
    },
    Route {
        path: "/apps/{id}/tasks/{task}/release",
        id: "release",
        summary: "End one task, by its number; one that has ended already is no error",
        parameters: &[OUTCOME],
        body: None,
        answer: Answer::Write(Write {
            method: Method::POST,
            takes: None,
            statuses: &[204],
            run: |call| Box::pin(writes::release(call)),
        }),
    },
    Route {
        path: "/apps/{id}/finish",
        id: "finish",
        summary: "End an application: free all that it holds, and keep its record",
        parameters: &[OUTCOME],
        body: Some(describe::<AppRow>),
        answer: Answer::Write(Write {
            method: Method::POST,
            takes: None,
            statuses: &[200],
            run: |call| Box::pin(writes::finish(call)),
        }),
    },
    Route {
        path: "/nodes/{name}",
        id: "putNode",
        summary: "Add a node, or replace the one of that name",
        parameters: &[],
        body: Some(describe::<NodeRow>),
        answer: Answer::Write(Write {
            method: Method::PUT,
            takes: Some(describe::<body::Node>),
            statuses: &[200],
            run: |call| Box::pin(writes::put_node(call)),
        }),
    },
    Route {
        path: "/nodes/{name}",
        id: "removeNode",
        summary: "Remove a node; its tasks wait again",
        parameters: &[],
        body: None,
        answer: Answer::Write(Write {
            method: Method::DELETE,
            takes: None,
            statuses: &[204],
            run: |call| Box::pin(writes::remove_node(call)),
        }),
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

const EVENT_FILTER: &[Parameter] = &[
    Parameter::text("app", "Only events of this application, and preemptions for its sake."),
    Parameter::text("queue", "Only those of this queue, or of one below it."),
    Parameter::text("node", "Only those of this node."),
    Parameter::text("partition", "Only those on this partition."),
    Parameter::new(
        "kind",
        Kind::OneOf(|| EventKind::ALL.map(EventKind::as_str).into()),
        "Only those of this kind.",
    ),
    Parameter::new("after", Kind::Count, "Only those with a greater number than this."),
];

const HEARTBEAT: &[Parameter] = &[
    Parameter::new("after", Kind::Count, "The `cursor` of the last heartbeat; 0 if unset."),
    Parameter::new(
        "wait",
        Kind::Count,
        "Seconds to wait for an event if there is none yet; at most 60, and half of the lease.",
    ),
    Parameter::new("limit", Kind::Count, "The most tasks: 10,000 if unset, and at most."),
    Parameter::new("offset", Kind::Count, "The tasks to skip."),
];

const OUTCOME: &[Parameter] = &[Parameter::new("failed", Kind::Flag, "If true, it ended badly.")];
