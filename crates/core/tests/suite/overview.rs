//! What the overview puts before an operator.

use allot_core::query;
use allot_model::NodeState;
use allot_model::report::Severity;
use allot_model::spec::NodeSpec;

use crate::builders::*;

fn concerns(given: ClusterBuilder) -> Vec<String> {
    let attention = query::overview(&given.run(), usize::MAX).attention;
    attention.iter().map(|concern| format!("{}: {}", concern.title, concern.detail)).collect()
}

#[test]
fn a_cluster_where_all_runs_has_no_concerns() {
    let full = given().node(node("n", "cpu=2", "")).queue(queue("q").max("cpu=2"));
    assert_eq!(concerns(full.app(app("x", "q").tasks(2, "cpu=1"))), [""; 0]);
}

#[test]
fn concerns_come_by_urgency_and_then_by_how_much_they_affect() {
    let given = given()
        .node(node("n", "cpu=100", ""))
        .node(cordoned(node("cordoned", "cpu=1", "")))
        .node(NodeSpec { state: NodeState::Down, ..node("down", "cpu=2 pods=110", "") })
        .pool("gpu", 1, "gpu=2")
        .queue(queue("open"))
        .queue(queue("capped").max("cpu=1"))
        .queue(queue("over").max("cpu=1"))
        .queue(queue("closed").max("0"))
        .app(app("a", "open").on("gpu").tasks(6, "gpu=1"))
        .app(app("b", "capped").tasks(4, "cpu=1"))
        .app(app("c", "closed").tasks(2, "cpu=1"))
        .app(app("d", "open").on("gpus").tasks(1, ""))
        .app(app("e", "over").running("n", "cpu=3"));
    assert_eq!(
        concerns(given.clone()),
        [
            "gpu is full: Waiting work asks for 4 GPU; all 2 GPU are taken.",
            "root.capped wants more than its max: It holds 1 of its 1 CPU across the cluster, and \
             waiting work asks for 3 CPU more.",
            "root.closed is closed: It starts nothing across the cluster, and has 2 tasks waiting.",
            "1 node down: 1 of 3 in default. Left out of every capacity and percentage: 2 CPU.",
            "1 application rejected: d: It names partition `gpus`, which does not exist; did you \
             mean `gpu`?",
            "root.over is over its max: It holds 3 of its 1 CPU across the cluster.",
            "1 node cordoned: 1 of 3 in default. Left out of every capacity and percentage: 1 CPU.",
        ]
    );
    let first = query::overview(&given.run(), 1);
    assert_eq!((first.total, first.attention.len(), first.leaf_queues), (7, 1, 4));
}

#[test]
fn a_lack_is_a_concern_only_of_the_partition_that_the_work_would_choose() {
    let work = || app("x", "root").tasks(1, "gpu=4").selecting("pool=a100");
    let with =
        |a100s| given().node(node("n", "cpu=1", "")).pool("a100", a100s, "gpu=2").app(work());
    assert_eq!(
        concerns(with(1)),
        [
            "1 waiting task suits no node: Selectors, volumes, taints or size keep it off every ready \
          node, even an empty one: x."
        ]
    );
    assert_eq!(
        concerns(with(0)),
        ["a100 has no nodes: Waiting work asks for 4 GPU, and no ready node there has any."]
    );
}

#[test]
fn a_lack_in_all_of_a_labels_partitions_is_one_concern() {
    let zones =
        || given().partition_by("z").node(node("a", "cpu=1", "z=a")).node(node("b", "", "z=b"));
    assert_eq!(concerns(zones().app(app("x", "root").tasks(2, "cpu=1"))).len(), 1);
    assert_eq!(concerns(zones().app(app("x", "root").tasks(2, "gpu=1"))).len(), 1);
}

/// Two nodes of 4 CPU and 8 GPU in the pool `gpu`, and one of 8 CPU in `cpu`.
fn pools() -> ClusterBuilder {
    let gpus = given().partition_by("pool").nodes("g", 2, "cpu=4 gpu=8", "pool=gpu");
    gpus.node(node("c", "cpu=8", "pool=cpu"))
}

/// The concerns of a cluster that is only read, where work that fits has yet to start.
fn concerns_as_read(given: ClusterBuilder) -> Vec<String> {
    let attention = query::overview(&given.build(), usize::MAX).attention;
    attention.iter().map(|concern| format!("{}: {}", concern.title, concern.detail)).collect()
}

#[test]
fn a_full_partition_is_no_concern_while_another_has_room_for_the_work() {
    let with = |tasks| {
        let full = pools().app(app("old", "root").running("c", "cpu=8"));
        concerns_as_read(full.app(app("new", "root").tasks(tasks, "cpu=1")))
    };
    assert_eq!(with(8), [""; 0]);
    assert_eq!(
        with(9),
        ["cpu and gpu are short of CPU: Waiting work asks for 9 CPU; 8 of 16 CPU are free."]
    );
}

#[test]
fn work_that_is_tied_to_one_partition_makes_no_other_short() {
    let tied = app("tied", "root").tasks(100, "cpu=1").selecting("pool=cpu");
    assert_eq!(
        concerns_as_read(pools().app(tied).app(app("any", "root").tasks(2, "cpu=1"))),
        ["cpu is short of CPU: Waiting work asks for 100 CPU; 8 of 8 CPU are free."]
    );
}

#[test]
fn room_that_is_free_but_on_no_one_node_is_fragmentation() {
    let with = |first, second, asked| {
        let old = app("old", "root").running("g0", first).running("g1", second);
        concerns_as_read(pools().app(old).app(app("new", "root").tasks(1, asked)))
    };
    assert_eq!(with("gpu=2", "gpu=3", "gpu=6"), [""; 0]);
    assert_eq!(
        with("gpu=2", "gpu=3", "gpu=8"),
        ["gpu is fragmented: A waiting task asks for 8 GPU. The 2 nodes that suit it have 11 GPU \
          free, but at most 6 GPU on any one."]
    );
    assert_eq!(
        with("gpu=8", "cpu=4", "cpu=1 gpu=1"),
        ["gpu is fragmented: A waiting task asks for 1 CPU, 1 GPU. The 2 nodes that suit it have \
          enough of each free, but no one node has it all."]
    );
}

#[test]
fn lost_nodes_are_as_urgent_as_their_share() {
    let severity = |ready, lost| {
        let down =
            |index| NodeSpec { state: NodeState::Down, ..node(&format!("d{index}"), "cpu=1", "") };
        let given = given().nodes("n", ready, "cpu=1", "");
        let given = (0..lost).map(down).fold(given, ClusterBuilder::node);
        query::overview(&given.build(), 1).attention[0].severity
    };
    assert_eq!(severity(44, 1), Severity::Note);
    assert_eq!(severity(42, 3), Severity::Note);
    assert_eq!(severity(3, 1), Severity::Warning);
    assert_eq!(severity(40, 5), Severity::Critical);
}

#[test]
fn work_that_is_tied_to_one_full_node_does_not_make_its_partition_short() {
    let given = given().nodes("n", 4, "cpu=4", "").node(node("only", "cpu=4", "disk=ssd"));
    let full = given.app(app("old", "root").running("only", "cpu=4"));
    let tied = app("new", "root").tasks(1, "cpu=1").selecting("disk=ssd");
    assert_eq!(concerns_as_read(full.app(tied)), [""; 0]);
}
