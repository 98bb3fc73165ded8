//! The routes that read a cluster.

use allot_model::report::{
    AppDetail, AppList, ClusterList, Event, EventList, LabelGroups, LabelList, NodeDetail,
    NodeList, Overview, PartitionList, QueueDetail, QueueList, Source, UsageHistory, UsageReport,
};
use axum::http::Method;

use super::{Handler, Route};
use crate::Rule::Read;
use crate::api::parameter::{Parameter, ParameterType};
use crate::api::parameter_sets::{
    APP_FILTER, EVENT_FILTER, LIST, NODE_FILTER, NODE_LAYOUT, QUEUE_FILTER, TASKS,
};
use crate::api::{history, reads};

pub(super) const ROUTES: &[Route] = &[
    Route::new(&Method::GET, "/nodes", "nodes", Read)
        .summary("The matching nodes, with totals for all of them")
        .parameters(&[NODE_FILTER, NODE_LAYOUT, LIST])
        .returns::<NodeList>()
        .handler(Handler::Snapshot(reads::nodes)),
    Route::new(&Method::GET, "/nodes/{name}", "node", Read)
        .summary("One node, with a page of its tasks")
        .parameters(&[TASKS])
        .returns::<NodeDetail>()
        .handler(Handler::Snapshot(reads::node)),
    Route::new(&Method::GET, "/labels", "labels", Read)
        .summary("The label keys of the matching nodes")
        .parameters(&[NODE_FILTER, LIST])
        .returns::<LabelList>()
        .handler(Handler::Snapshot(reads::labels)),
    Route::new(&Method::GET, "/labels/{key}", "label", Read)
        .summary("The matching nodes, grouped by their value of one label")
        .parameters(&[NODE_FILTER, LIST])
        .returns::<LabelGroups>()
        .handler(Handler::Snapshot(reads::label)),
    Route::new(&Method::GET, "/label-nodes", "labelNodes", Read)
        .summary("The names of the matching nodes under each of their labels; not paged")
        .parameters(&[&[Parameter::text("key", "Only the labels with this key.")], NODE_FILTER])
        .returns::<reads::LabelNodes>()
        .handler(Handler::Snapshot(reads::label_nodes)),
    Route::new(&Method::GET, "/queues", "queues", Read)
        .summary("Each queue's usage, limits and headroom, across the cluster and by partition")
        .parameters(&[QUEUE_FILTER, LIST])
        .returns::<QueueList>()
        .handler(Handler::Snapshot(reads::queues)),
    Route::new(&Method::GET, "/queues/{path}", "queue", Read)
        .summary("One queue, with the limits on its path to the root and its settings")
        .parameters(&[&[Parameter::text(
            "partition",
            "On this partition, not across the cluster.",
        )]])
        .returns::<QueueDetail>()
        .handler(Handler::Snapshot(reads::queue)),
    Route::new(&Method::GET, "/partitions", "partitions", Read)
        .summary("Each partition's size, use and waiting demand")
        .parameters(&[LIST])
        .returns::<PartitionList>()
        .handler(Handler::Snapshot(reads::partitions)),
    Route::new(&Method::GET, "/apps", "apps", Read)
        .summary("The matching applications, waiting ones first")
        .parameters(&[APP_FILTER, LIST])
        .returns::<AppList>()
        .handler(Handler::Snapshot(reads::apps)),
    Route::new(&Method::GET, "/apps/{id}", "app", Read)
        .summary("One application, with a page of its running tasks")
        .parameters(&[TASKS])
        .returns::<AppDetail>()
        .handler(Handler::Snapshot(reads::app)),
    Route::new(&Method::GET, "/overview", "overview", Read)
        .summary("What needs attention, most urgent first")
        .parameters(&[&[Parameter::new(
            "limit",
            ParameterType::Count,
            "The most concerns; 50 if unset.",
        )]])
        .returns::<Overview>()
        .handler(Handler::Snapshot(reads::overview)),
    Route::new(&Method::GET, "/history", "history", Read)
        .summary("The use of one resource over time, against its limits; gaps are left out")
        .parameters(&[history::QUERY, history::CHART])
        .returns::<UsageHistory>()
        .handler(Handler::History(history::history)),
    Route::new(&Method::GET, "/usage", "usage", Read)
        .summary("Resource-hours over a period, by queue, partition, user or a label's values")
        .parameters(&[history::QUERY, LIST])
        .returns::<UsageReport>()
        .handler(Handler::History(history::usage)),
    Route::new(&Method::GET, "/source", "source", Read)
        .summary("Where the figures come from, how old they are, and why if they are stale")
        .returns::<Source>()
        .handler(Handler::Snapshot(reads::source)),
    Route::new(&Method::GET, "/clusters", "clusters", Read)
        .summary("Every cluster's source, size and use; with `cluster`, that one's alone")
        .parameters(&[LIST])
        .returns::<ClusterList>()
        .handler(Handler::AllClusters(reads::clusters)),
    Route::new(&Method::GET, "/events", "events", Read)
        .summary(
            "The matching events that are still kept: newest first, or with `after` oldest first",
        )
        .parameters(&[EVENT_FILTER, LIST])
        .returns::<EventList>()
        .handler(Handler::Snapshot(reads::events)),
    Route::new(&Method::GET, "/events/stream", "eventStream", Read)
        .summary("The matching events as they happen; `Last-Event-ID` or `after` resumes it")
        .parameters(&[EVENT_FILTER])
        .returns::<Event>()
        .handler(Handler::Stream),
    Route::new(&Method::GET, "/export", "export", Read)
        .summary("The whole cluster, as a file that `--file` opens; not paged")
        .returns::<reads::Export>()
        .handler(Handler::Snapshot(reads::export)),
];
