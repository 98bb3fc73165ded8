//! Which partition a node is in, and which partitions a task may use.

use allot_core::{Cluster, query};
use allot_model::query::Paging;
use allot_model::report::AppState;
use allot_model::spec::NodeTerm;

use crate::builders::*;

fn homes(cluster: &Cluster) -> Vec<String> {
    nodes(cluster, "").items.into_iter().map(|node| node.partition.to_string()).collect()
}

/// The partitions open to the first group of `work`.
fn open_to(given: ClusterBuilder, work: App) -> String {
    let id = work.0.id.clone();
    let groups = query::app(&given.app(work).build(), &id, Paging::ALL).unwrap().groups;
    groups[0].partitions.iter().map(ToString::to_string).collect::<Vec<_>>().join(" ")
}

#[test]
fn the_clusters_totals_include_every_partition() {
    let cluster = given()
        .node(node("plain", "memory=64Gi", ""))
        .pool("gpu", 1, "memory=128Gi")
        .app(app("x", "root").running("gpu0", "memory=32Gi"))
        .build();
    let all = query::partitions(&cluster, Paging::ALL).cluster;
    assert_eq!((all.capacity, all.free), (amounts("memory=192Gi"), amounts("memory=160Gi")));
    assert_eq!(partition(&cluster, "default").free, amounts("memory=64Gi"));
    assert_eq!(partition(&cluster, "gpu").free, amounts("memory=96Gi"));
}

#[test]
fn an_assignment_wins_then_the_first_selector_then_the_label_then_default() {
    let cluster = given()
        .partition("first", "a")
        .partition("second", "b")
        .partition_by("zone")
        .node(assigned(node("n0", "", "a=1 b=1 zone=z"), "second"))
        .node(node("n1", "", "a=1 b=1 zone=z"))
        .node(node("n2", "", "b=1"))
        .node(node("n3", "", "zone=z"))
        .node(node("n4", "", ""))
        .build();
    assert_eq!(homes(&cluster), ["second", "first", "second", "z", "default"]);
    let reason = |name| query::node(&cluster, name, Paging::ALL).unwrap().partition_reason;
    assert_eq!(
        ["n0", "n1", "n3", "n4"].map(reason),
        ["assigned to it", "matches a", "by its value of zone", "has no label zone"]
    );
}

#[test]
fn a_value_whose_name_is_taken_is_spelt_with_its_key() {
    let cluster = given()
        .partition("gpu", "accelerator")
        .partition_by("k")
        .node(node("n0", "", "k=default"))
        .node(node("n1", "", "k="))
        .node(node("n2", "", "k=gpu"))
        .node(node("n3", "", "k=x"))
        .node(node("n4", "", ""))
        .build();
    assert_eq!(homes(&cluster), ["k=default", "k=", "k=gpu", "x", "default"]);
}

#[test]
fn a_label_makes_at_most_500_partitions() {
    let with = |count| {
        let numbered = |n| node(&format!("n{n}"), "", &format!("k={n}"));
        (0..count).map(numbered).fold(given().partition_by("k"), ClusterBuilder::node)
    };
    assert_eq!(query::partitions(&with(500).build(), Paging::first(0)).total, 500);
    assert_eq!(
        with(503).faults(),
        ["the cluster has more than 500 values of `k`, too many to partition by"]
    );
}

#[test]
fn a_node_may_be_assigned_to_a_partition_that_a_later_node_makes() {
    let cluster = given()
        .partition_by("zone")
        .node(assigned(node("n0", "cpu=1", "zone=a"), "b"))
        .node(node("n1", "cpu=1", "zone=b"))
        .app(app("x", "root").tasks(1, "cpu=1").selecting("zone=a"))
        .run();
    assert_eq!(homes(&cluster), ["b", "b"]);
    assert_eq!(hosts(&cluster, "x"), ["n0"]);
}

#[test]
fn usage_moves_with_its_node() {
    let work = app("x", "q").running("a0", "cpu=3");
    let mut cluster = given()
        .pool("a", 1, "cpu=8")
        .pool("b", 0, "")
        .queue(queue("q").access("a"))
        .app(work)
        .build();
    cluster.put_nodes(vec![node("a0", "cpu=8", "pool=b")]).unwrap();
    check(&cluster, "q@a", "cpu", "used 0, max N/A, headroom 0 by nodes");
    check(&cluster, "q@b", "cpu", "used 3, max N/A, headroom 0 by nodes");
    assert_eq!(hosts(&cluster, "x"), ["a0"]);
}

#[test]
fn a_task_takes_its_own_partitions_else_its_applications_else_its_queues() {
    let pools = || {
        let pools = given().pool("a", 1, "").pool("b", 1, "").pool("c", 1, "");
        pools.queue(queue("top").home("c")).queue(queue("top.q"))
    };
    let work = || app("x", "top.q").tasks(1, "");
    assert_eq!(open_to(pools(), work().on("b").group_on("a default a")), "a default");
    assert_eq!(open_to(pools(), work().on("b")), "b");
    assert_eq!(open_to(pools(), work()), "c");
}

#[test]
fn a_task_that_names_none_may_use_those_whose_defining_label_it_requires() {
    let gpus = || given().partition("gpu", "model in (a100,t4)").queue(queue("q"));
    for (selector, expected) in [
        ("", "default"),
        ("model=a100", "gpu default"),
        ("model", "gpu default"),
        ("model!=t4", "default"),
        ("model=v100", "default"),
        ("zone=a", "default"),
    ] {
        let work = app("x", "q").tasks(1, "").selecting(selector);
        assert_eq!(open_to(gpus(), work), expected, "{selector}");
    }
    let term = NodeTerm { selector: parse("model=t4"), ..NodeTerm::default() };
    let affine = app("x", "q").tasks(1, "").with(|group| group.constraints.any_of.push(term));
    assert_eq!(open_to(gpus(), affine), "gpu default");

    let barred = app("x", "barred").tasks(1, "").selecting("model=a100");
    assert_eq!(open_to(gpus().queue(queue("barred").access("")), barred), "default");
}

#[test]
fn a_labels_partitions_are_open_to_all_tasks_whose_selector_allows_them() {
    let zones = || given().partition_by("z").node(node("m", "", "z=b")).node(node("n", "", "z=a"));
    let work = |selector| app("x", "root").tasks(1, "").selecting(selector);
    assert_eq!(open_to(zones(), work("")), "default a b");
    assert_eq!(open_to(zones(), work("z=b")), "b");
}

#[test]
fn pending_demand_shows_where_it_could_run_and_counts_once_across_the_cluster() {
    let work = app("x", "root").tasks(3, "cpu=1");
    let mut cluster = given().partition_by("z").node(node("m", "cpu=1", "z=a")).app(work).build();
    cluster.put_nodes(vec![node("n", "cpu=1", "z=b")]).unwrap();
    assert!(row(&cluster, "root@default").pending.is_zero(), "it has no node");
    for place in ["root", "root@a", "root@b"] {
        assert_eq!(row(&cluster, place).pending, amounts("cpu=3"), "{place}");
    }
}

#[test]
fn asking_for_a_partition_that_is_unknown_or_not_open_is_rejected() {
    let cluster = given()
        .pool("gpus", 0, "")
        .queue(queue("barred").access(""))
        .queue(queue("q"))
        .app(app("typo", "q").on("gpsu").tasks(1, ""))
        .app(app("barred", "barred").on("gpus").tasks(1, ""))
        .app(app("early", "q").on("gpus").tasks(1, ""))
        .run();
    let outcome = |id| (status(&cluster, id).state, status(&cluster, id).message);
    let unknown = "It names partition `gpsu`, which does not exist; did you mean `gpus`?";
    assert_eq!(outcome("typo"), (AppState::Rejected, unknown.into()));
    let barred = "Queue root.barred may not use partition `gpus`";
    assert_eq!(outcome("barred"), (AppState::Rejected, barred.into()));
    assert_eq!(outcome("early").0, AppState::Waiting);
}
