//! Every route of the API: what it takes, what it gives, and the function behind it.

use std::pin::Pin;

use allot_model::report::{
    AppDetail, AppList, AppRow, Bottlenecks, Cancelled, ClusterList, Event, EventList, Explanation,
    Heartbeat, LabelGroups, LabelList, NodeDetail, NodeList, NodeRow, Overview, PartitionList,
    QueueDetail, QueueList, Source, WhatIf,
};
use allot_model::{Params, body};
use axum::http::Method;
use axum::response::Response;

use super::call::Call;
use super::openapi::{Describe, describe};
use super::parameter::{Kind, Parameter};
use super::parameter_sets::{
    APP_FILTER, CHANGE, EVENT_FILTER, FILE_NAME, FORMAT, HEARTBEAT, LIST, NODE_FILTER, NODE_LAYOUT,
    OUTCOME, QUEUE_FILTER, TASKS, WORK,
};
use super::reply::Reply;
use super::request::Request;
use super::trials::{self, Question};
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
    /// By trying something on a copy of that cluster.
    Trial(Trial),
    /// By changing that cluster, which needs the admin token.
    Write(Write),
}

use Answer::{OfAll, OfOne};

pub(super) struct Trial {
    /// The file that it takes, by POST; with none it is a GET.
    pub takes: Option<Takes>,
    pub run: fn(&Question) -> Result<Reply, Problem>,
}

pub(super) struct Takes {
    pub about: &'static str,
    pub media_types: &'static [&'static str],
    pub most_mebibytes: usize,
}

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
            Answer::Trial(Trial { takes: Some(_), .. }) => &Method::POST,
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
        path: "/apps/{id}/why",
        id: "why",
        summary: "Why an application's next task or gang waits, and what would start it",
        parameters: &[&[FORMAT]],
        body: Some(describe::<Explanation>),
        answer: Answer::Trial(Trial { takes: None, run: trials::why }),
    },
    Route {
        path: "/bottlenecks",
        id: "bottlenecks",
        summary: "All waiting work by what binds it, the most tasks first",
        parameters: &[LIST],
        body: Some(describe::<Bottlenecks>),
        answer: Answer::Trial(Trial { takes: None, run: trials::bottlenecks }),
    },
    Route {
        path: "/fit",
        id: "fit",
        summary: "What would become of some tasks if they were submitted now",
        parameters: &[WORK, &[CHANGE, FORMAT]],
        body: Some(describe::<Explanation>),
        answer: Answer::Trial(Trial { takes: None, run: trials::fit }),
    },
    Route {
        path: "/fit",
        id: "fitFile",
        summary: "What would become of an application or a manifest; it changes nothing",
        parameters: &[&[
            Parameter::text("queue", "The leaf queue, in place of the body's own."),
            FILE_NAME,
            CHANGE,
            FORMAT,
        ]],
        body: Some(describe::<Explanation>),
        answer: Answer::Trial(Trial {
            takes: Some(Takes {
                about: "An application as in `allot.yaml`, or a Kubernetes Pod or workload.",
                media_types: &["application/json", "application/yaml"],
                // Kubernetes stores no object of over 1.5 MiB.
                most_mebibytes: 2,
            }),
            run: trials::fit_file,
        }),
    },
    Route {
        path: "/whatif",
        id: "whatIf",
        summary: "What some changes would do to queues and to waiting and running work",
        parameters: &[&[CHANGE.required()], LIST],
        body: Some(describe::<WhatIf>),
        answer: Answer::Trial(Trial { takes: None, run: trials::what_if }),
    },
    Route {
        path: "/whatif",
        id: "whatIfFile",
        summary: "What a file, and then some changes, would do; it changes nothing",
        parameters: &[&[FILE_NAME, CHANGE], LIST],
        body: Some(describe::<WhatIf>),
        answer: Answer::Trial(Trial {
            takes: Some(Takes {
                about: "Part of an `allot.yaml`, a `capacity-scheduler.xml` or a `queues.yaml`.",
                media_types: &["application/json", "application/yaml", "application/xml"],
                // About 5,000 queues of ten properties each.
                most_mebibytes: 8,
            }),
            run: trials::what_if,
        }),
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
