//! Which node a task takes, and what happens when nodes change under running work.

use allot_core::Cluster;
use allot_model::NodeState;
use allot_model::policy::{NodeScoring, PartitionPolicy};
use allot_model::spec::NodeSpec;

use crate::builders::*;
use crate::clock::*;

fn packing(packing: NodeScoring) -> PartitionPolicy {
    PartitionPolicy { packing: Some(packing), ..PartitionPolicy::default() }
}

/// How many tasks each node that has any of the application's runs, most first.
fn heaps(cluster: &Cluster, id: &str) -> Vec<usize> {
    let mut heaps: Vec<_> = hosts(cluster, id).chunk_by(|a, b| a == b).map(<[_]>::len).collect();
    heaps.sort_by(|a, b| b.cmp(a));
    heaps
}

#[test]
fn work_spreads_unless_its_partition_packs() {
    let six = |id| app(id, "root").on(id).tasks(6, "cpu=1");
    let cluster = given()
        .pool("loose", 3, "cpu=4")
        .pool("tight", 3, "cpu=4")
        .there(packing(NodeScoring::Pack))
        .then([six("loose"), six("tight")]);
    assert_eq!((heaps(&cluster, "loose"), heaps(&cluster, "tight")), (vec![2, 2, 2], vec![4, 2]));
}

#[test]
fn spreading_takes_the_emptiest_node_and_packing_the_fullest_with_room() {
    let host = |how| {
        let held = app("held", "root").running("n0", "cpu=7").running("n1", "cpu=1");
        let nodes = given().policy(packing(how)).nodes("n", 4, "cpu=8", "");
        let busy = nodes.app(held.running("n2", "cpu=5").running("n3", "cpu=3"));
        hosts(&busy.then([app("x", "root").tasks(1, "cpu=2")]), "x")
    };
    assert_eq!([host(NodeScoring::Spread), host(NodeScoring::Pack)], [["n1"], ["n2"]]);
}

#[test]
fn work_without_gpus_keeps_off_gpu_nodes_while_others_have_room() {
    let on_gpu_node = |spare_accelerators, count| {
        let cluster = given()
            .policy(PartitionPolicy { spare_accelerators, ..PartitionPolicy::default() })
            .node(node("gpu", "cpu=8 gpu=1", ""))
            .nodes("plain", 2, "cpu=8", "")
            .then([app("x", "root").tasks(count, "cpu=1")]);
        count_on(&cluster, "x", "gpu")
    };
    assert_eq!([on_gpu_node(None, 16), on_gpu_node(None, 18)], [0, 2]);
    assert_eq!(on_gpu_node(Some(false), 12), 4);
}

#[test]
fn preferred_nodes_fill_in_order_of_their_summed_weights_and_then_any_will_do() {
    let taken = |count| {
        let work = app("x", "root").tasks(count, "cpu=1");
        let cluster = given()
            .node(node("none", "cpu=9", ""))
            .node(node("a", "cpu=1", "a=1"))
            .node(node("bc", "cpu=1", "b=1 c=1"))
            .node(node("b", "cpu=1", "b=1"))
            .then([work.preferring("a", 10).preferring("b", 6).preferring("c", 6)]);
        hosts(&cluster, "x").join(" ")
    };
    assert_eq!([1, 2, 3, 4].map(taken), ["bc", "a bc", "a b bc", "a b bc none"]);
}

#[test]
fn a_preference_never_widens_a_selector() {
    let work = app("x", "root").tasks(2, "cpu=1").selecting("zone=a").preferring("zone=b", 100);
    let zones = given().node(node("a", "cpu=1", "zone=a")).node(node("b", "cpu=1", "zone=b"));
    assert_eq!(hosts(&zones.then([work]), "x"), ["a"]);
}

fn change(cluster: &mut Cluster, node: NodeSpec) {
    cluster.put_nodes(vec![node]).unwrap();
    settle(cluster);
}

#[test]
fn a_percentage_max_lets_more_start_as_its_pool_grows_and_evicts_nothing_as_it_shrinks() {
    let mut cluster = given()
        .pool("a100", 2, "gpu=8")
        .queue(queue("q").max_on("a100", "50%"))
        .then([app("x", "q").on("a100").tasks(20, "gpu=1")]);
    assert_eq!(running(&cluster, ["x"]), [8]);
    change(&mut cluster, node("third", "gpu=8", "pool=a100"));
    assert_eq!(running(&cluster, ["x"]), [12]);
    change(&mut cluster, cordoned(node("third", "gpu=8", "pool=a100")));
    assert_eq!((running(&cluster, ["x"]), preempted(&cluster, ["x"])), ([12], [0]));
}

#[test]
fn a_share_of_a_pool_starts_no_more_than_its_part_of_the_ready_nodes() {
    let cluster = given()
        .pool("a", 3, "cpu=10")
        .node(cordoned(node("spare", "cpu=10", "pool=a")))
        .pool("b", 6, "cpu=10")
        .queue(queue("q").max_on("a", "50%"))
        .then([app("x", "q").on("a").tasks(99, "cpu=1")]);
    assert_eq!(running(&cluster, ["x"]), [15]);
}

#[test]
fn a_relabelled_node_keeps_its_tasks_and_takes_their_usage_along() {
    let mut cluster = given()
        .pool("a", 1, "cpu=4")
        .pool("b", 0, "")
        .queue(queue("q").access("a"))
        .queue(queue("other"))
        .then([
            app("x", "q").on("a").tasks(2, "cpu=1").selecting("pool=a"),
            app("waits", "other").on("b").tasks(4, "cpu=1"),
        ]);
    change(&mut cluster, node("a0", "cpu=4", "pool=b"));
    assert_eq!(["q@a", "q@b"].map(|place| cores(&row(&cluster, place).used)), [0, 2]);
    assert_eq!((running(&cluster, ["x", "waits"]), preempted(&cluster, ["x"])), ([2, 2], [0]));
}

#[test]
fn a_node_that_shrinks_keeps_its_tasks_and_takes_none_until_it_has_room() {
    let mut cluster = given()
        .node(node("n", "cpu=4", ""))
        .app(app("short", "root").tasks(2, "cpu=1").lasting(5))
        .app(app("long", "root").tasks(2, "cpu=1").lasting(8))
        .app(app("next", "root").tasks(4, "cpu=1"))
        .run();
    cluster.put_nodes(vec![node("n", "cpu=2", "")]).unwrap();
    let mut at = |seconds| {
        until(&mut cluster, seconds);
        running(&cluster, ["short", "long", "next"])
    };
    assert_eq!([at(1), at(5), at(8)], [[2, 2, 0], [0, 2, 0], [0, 0, 2]]);
}

#[test]
fn a_cordoned_node_keeps_its_tasks_and_takes_more_once_it_is_ready() {
    let mut cluster =
        given().node(node("n", "cpu=2", "")).then([app("old", "root").tasks(1, "cpu=1")]);
    change(&mut cluster, cordoned(node("n", "cpu=2", "")));
    arrive(&mut cluster, 2, [app("new", "root").tasks(1, "cpu=1")]);
    assert_eq!(running(&cluster, ["old", "new"]), [1, 0]);
    change(&mut cluster, node("n", "cpu=2", ""));
    assert_eq!(running(&cluster, ["old", "new"]), [1, 1]);
}

#[test]
fn the_tasks_of_a_node_that_goes_down_wait_again_and_a_gang_whole() {
    let mut cluster = given().nodes("n", 2, "cpu=3", "").then([
        app("gang", "root").gang().tasks(2, "cpu=2"),
        app("loose", "root").tasks(2, "cpu=1"),
    ]);
    let down = NodeSpec { state: NodeState::Down, ..node("n0", "cpu=3", "") };
    cluster.put_nodes(vec![down]).unwrap();
    assert_eq!(running(&cluster, ["gang", "loose"]), [0, 1]);
    assert_eq!(preempted(&cluster, ["gang", "loose"]), [0, 0]);
    settle(&mut cluster);
    assert_eq!(hosts(&cluster, "loose"), ["n1", "n1"]);
    change(&mut cluster, node("n2", "cpu=4", ""));
    assert_eq!(hosts(&cluster, "gang"), ["n2", "n2"]);
}
