//! The routes that read a cluster.

use allot_model::report::*;

use super::GET;
use super::Handler::{AllClusters, History, Snapshot, Stream};
use crate::RequiredAccess::Read;
use crate::api::parameter::{count, text};
use crate::api::parameter_sets::*;
use crate::api::{Route, history, reads};

pub(super) const ROUTES: &[Route] = &[
    Route::new(GET, "/nodes", "nodes", Read, Snapshot(reads::nodes))
        .summary("The matching nodes, with totals for all of them")
        .parameters(&[NODE_FILTER, NODE_LAYOUT, LIST])
        .returns::<NodeList>(),
    Route::new(GET, "/nodes/{name}", "node", Read, Snapshot(reads::node))
        .summary("One node, with a page of its tasks")
        .parameters(&[TASKS])
        .returns::<NodeDetail>(),
    Route::new(GET, "/labels", "labels", Read, Snapshot(reads::labels))
        .summary("The label keys of the matching nodes")
        .parameters(&[NODE_FILTER, KEY_ORDER, LIST])
        .returns::<LabelList>(),
    Route::new(GET, "/labels/{key}", "label", Read, Snapshot(reads::label))
        .summary("The matching nodes, grouped by their value of one label")
        .parameters(&[NODE_FILTER, VALUE_ORDER, LIST])
        .returns::<LabelGroups>(),
    Route::new(GET, "/label-nodes", "labelNodes", Read, Snapshot(reads::label_nodes))
        .summary("The names of the matching nodes under each of their labels; not paged")
        .parameters(&[&[text("key", "Only the labels with this key.")], NODE_FILTER])
        .returns::<reads::LabelNodes>(),
    Route::new(GET, "/queues", "queues", Read, Snapshot(reads::queues))
        .summary("Each queue's usage, limits and headroom, across the cluster and by partition")
        .parameters(&[QUEUE_FILTER, LIST])
        .returns::<QueueList>(),
    Route::new(GET, "/queues/{path}", "queue", Read, Snapshot(reads::queue))
        .summary("One queue, with the limits on its path to the root and its settings")
        .parameters(&[&[text("partition", "On this partition, not across the cluster.")]])
        .returns::<QueueDetail>(),
    Route::new(GET, "/partitions", "partitions", Read, Snapshot(reads::partitions))
        .summary("Each partition's size, use and waiting demand")
        .parameters(&[LIST])
        .returns::<PartitionList>(),
    Route::new(GET, "/apps", "apps", Read, Snapshot(reads::apps))
        .summary("The matching applications, waiting ones first")
        .parameters(&[APP_FILTER, LIST])
        .returns::<AppList>(),
    Route::new(GET, "/apps/{id}", "app", Read, Snapshot(reads::app))
        .summary("One application, with a page of its running tasks")
        .parameters(&[TASKS])
        .returns::<AppDetail>(),
    Route::new(GET, "/search", "search", Read, Snapshot(reads::search))
        .summary("The pods, applications, nodes, queues, partitions and labels with some text in their name")
        .parameters(&[SEARCH_FILTER, LIST])
        .returns::<SearchResults>(),
    Route::new(GET, "/overview", "overview", Read, Snapshot(reads::overview))
        .summary("What needs attention, most urgent first")
        .parameters(&[&[count("limit", "The most concerns; 50 if unset.")]])
        .returns::<Overview>(),
    Route::new(GET, "/history", "history", Read, History(history::history))
        .summary("The use of one resource over time, against its limits; gaps are left out")
        .parameters(&[history::QUERY, history::CHART])
        .returns::<UsageHistory>(),
    Route::new(GET, "/usage", "usage", Read, History(history::usage))
        .summary("Resource-hours over a period, by queue, partition, user or a label's values")
        .parameters(&[history::QUERY, LIST])
        .returns::<UsageReport>(),
    Route::new(GET, "/source", "source", Read, Snapshot(reads::source))
        .summary("Where the figures come from, how old they are, and why if they are stale")
        .returns::<SourceStatus>(),
    Route::new(GET, "/clusters", "clusters", Read, AllClusters(reads::clusters))
        .summary("Every cluster's source, size and use; with `cluster`, that one's alone")
        .parameters(&[LIST])
        .returns::<ClusterList>(),
    Route::new(GET, "/events", "events", Read, Snapshot(reads::events))
        .summary(
            "The matching events that are still kept: newest first, or with `after` oldest first",
        )
        .parameters(&[EVENT_FILTER, LIST])
        .returns::<EventList>(),
    Route::new(GET, "/events/stream", "eventStream", Read, Stream)
        .summary("The matching events as they happen; `Last-Event-ID` or `after` resumes it")
        .parameters(&[EVENT_FILTER])
        .returns::<Event>(),
    Route::new(GET, "/export", "export", Read, Snapshot(reads::export))
        .summary("The whole cluster, as a file that `--file` opens; not paged")
        .returns::<reads::Export>(),
];
