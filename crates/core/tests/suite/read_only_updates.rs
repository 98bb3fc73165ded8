//! Changes to the queues, nodes and applications of a cluster that another scheduler runs.

use allot_core::{Cluster, query};
use allot_model::query::{Paging, QueueFilter};
use allot_model::spec::QueueSpec;

use crate::builders::*;

fn busy() -> ClusterBuilder {
    given()
        .node(node("n", "cpu=8", ""))
        .queue(queue("a"))
        .app(app("x", "a").running("n", "cpu=2").tasks(1, "cpu=1"))
}

#[track_caller]
fn same_queues(changed: &Cluster, fresh: ClusterBuilder) {
    let rows = |cluster| query::queues(cluster, &QueueFilter::default(), Paging::ALL).unwrap();
    assert_eq!(rows(changed), rows(&fresh.build()));
}

#[test]
fn a_new_queue_inherits_nothing_from_one_that_was_removed() {
    let mut cluster =
        busy().queue(queue("b").max("cpu=1")).app(app("y", "b").running("n", "cpu=1")).build();
    assert_eq!(cluster.remove_queues(&[path("b"), path("root"), path("nowhere")]), 0);
    cluster.remove_app("y");
    assert_eq!(cluster.remove_queues(&[path("b")]), 1);
    cluster.put_queues(vec![queue("c").0, queue("c.d").max("50%").0]).unwrap();
    same_queues(&cluster, busy().queue(queue("c")).queue(queue("c.d").max("50%")));
}

#[test]
fn queues_are_put_all_or_none() {
    let mut cluster = busy().build();
    let mut refusal = |bad: QueueSpec| {
        cluster.put_queues(vec![queue("a").max("cpu=1").0, bad]).unwrap_err().remove(0).message
    };
    assert!(refusal(queue("a.b").0).ends_with("below a queue that has applications"));
    assert!(refusal(queue("root").0).ends_with("only a leaf can be replaced"));
    assert!(refusal(queue("b.c").0).ends_with("comes before its parent `root.b`"));
    same_queues(&cluster, busy());
}

#[test]
fn tasks_outlive_an_unlisted_node() {
    let mut cluster = busy().build();
    cluster.unlist_nodes(["n", "nowhere"]);
    assert!(!cluster.has_node("n"));
    assert_eq!(hosts(&cluster, "x"), ["n"]);
    assert_eq!((status(&cluster, "x").running, status(&cluster, "x").pending), (1, 1));
}

#[test]
fn an_update_drops_and_reorders_groups_as_a_fresh_build_would() {
    let base = || given().node(node("n", "cpu=8", "")).queue(queue("a"));
    let named = |app: App, name: &str| app.with(|group| group.running[0].name = Some(name.into()));
    let first = named(app("x", "a").tasks(1, "cpu=4").running("n", "cpu=1"), "kept");
    let second = || named(app("x", "a").running("n", "cpu=1"), "kept").tasks(2, "cpu=2");
    let mut cluster = base().app(first).build();
    assert_eq!(cluster.update_app(second().0).unwrap(), [0, 1]);
    assert_eq!(cluster.describe(), base().app(second()).build().describe());
}

#[test]
fn an_application_is_replaced_whole_or_not_at_all() {
    let mut cluster = busy().queue(queue("b")).build();
    assert!(cluster.update_app(app("x", "nowhere").0).is_err());
    same_queues(&cluster, busy().queue(queue("b")));
    cluster.update_app(app("x", "b").running("n", "cpu=3").0).unwrap();
    let moved = given().node(node("n", "cpu=8", "")).queue(queue("a")).queue(queue("b"));
    same_queues(&cluster, moved.app(app("x", "b").running("n", "cpu=3")));
}
