//! Faults that refuse a description, and doubts that only warn of it.

use allot_core::Cluster;

use crate::builders::*;

fn warnings(cluster: &Cluster) -> Vec<String> {
    cluster.warnings().into_iter().map(|warning| warning.message).collect()
}

#[test]
fn every_fault_is_reported_at_once() {
    let faults = given()
        .pool("gpu", 1, "")
        .partition("gpu", "")
        .partition("default", "k")
        .queue(queue("root").guaranteed("50%"))
        .queue(queue("team").access("").max_on("gpu", "50%").home("gpu"))
        .queue(queue("team"))
        .queue(queue("team.q").access("gpu gpus"))
        .queue(queue("lost.q"))
        .node(node("gpu0", "", ""))
        .node(assigned(node("n", "", ""), "nowhere"))
        .app(app("x", "team"))
        .app(app("y", "team.p"))
        .app(app("z", "team.q"))
        .app(app("z", "team.q"))
        .faults();
    assert_eq!(
        faults,
        [
            "partition `gpu` is defined twice",
            "partition `default` is the nodes that no other partition claims, and cannot have a selector or be shared",
            "queue `root` cannot be given a guarantee: it has all the ready capacity",
            "queue `root.team` has a quota on `gpu` but no access to it; add it to `access`",
            "queue `root.team` has `gpu` as its default partition but no access to it; add it to \
             `access`",
            "queue `root.team` is defined twice",
            "queue `root.team.q` names partition `gpus`, which does not exist; did you mean `gpu`?",
            "queue `root.team.q` is given access to `gpu`, which its parent may not use",
            "queue `root.lost.q` comes before its parent `root.lost`",
            "node `gpu0` is given twice",
            "node `n` names partition `nowhere`, which does not exist",
            "application `x` names queue `root.team`, which has children; work goes in a leaf",
            "application `y` names queue `root.team.p`, which does not exist; did you mean \
             `root.team.q`?",
            "application `z` is given twice",
        ]
    );
}

#[test]
fn the_kinds_of_resource_are_bounded() {
    let kinds: Vec<_> = (0..257).map(|n| format!("r{n}=1")).collect();
    assert_eq!(
        given().node(node("n", &kinds.join(" "), "")).faults(),
        ["node `n` takes the cluster past 256 kinds of resource"]
    );
}

#[test]
fn an_amount_above_a_max_on_its_path_is_doubtful() {
    let tree =
        given().queue(queue("a").guaranteed("cpu=9").max("cpu=4")).queue(queue("a.b").max("cpu=5"));
    assert_eq!(
        warnings(&tree.build()),
        [
            "queue `root.a` is guaranteed 9 CPU across the cluster, above the max of 4 CPU on `root.a`",
            "queue `root.a.b` has a max of 5 CPU across the cluster, above the 4 CPU that `root.a` \
             may hold across the cluster",
        ]
    );
}

#[test]
fn guarantees_that_exceed_their_parents_are_doubtful() {
    let with = |parent: Queue, each| {
        let child = |name| queue(name).guaranteed(each);
        let tree = given().node(node("n", "cpu=10", "")).queue(parent);
        warnings(&tree.queue(child("a.x")).queue(child("a.y")).build()).join("\n")
    };
    let sum = "queue `root.a` has children whose guarantees across the cluster add up to";
    assert_eq!(with(queue("a").guaranteed("50%"), "50%"), "");
    assert_eq!(
        with(queue("a").guaranteed("50%"), "60%"),
        format!("{sum} 120% of its own; they shrink in proportion")
    );
    assert_eq!(
        with(queue("a").guaranteed("50%"), "cpu=3"),
        format!("{sum} 6 CPU, which exceeds its own 5 CPU; they shrink in proportion")
    );
    assert_eq!(
        with(queue("a"), "1w"),
        "queue `root.a` has no guarantee across the cluster, so its children's guarantees exceed \
         it and come to 0"
    );
}

#[test]
fn shares_are_not_judged_before_there_are_nodes() {
    let child = queue("a.b").guaranteed("cpu=4").max("cpu=8");
    let tree = given().queue(queue("a").guaranteed("50%").max("50%")).queue(child);
    assert_eq!(warnings(&tree.build()), [""; 0]);
}

#[test]
fn overlaps_are_judged_by_the_nodes_or_else_by_the_selectors() {
    let both = || given().partition("gpu", "model in (a100,t4)").partition("t4", "model=t4");
    assert_eq!(
        warnings(&both().nodes("n", 2, "", "model=t4").build()),
        ["partition `t4` overlaps `gpu` on 2 nodes, such as `n0`; `gpu` comes first and wins"]
    );
    assert_eq!(
        warnings(&both().partition("v100", "model=v100").build()),
        [
            "partition `t4` overlaps `gpu`: one node can match both selectors; `gpu` comes first and wins"
        ]
    );
}

#[test]
fn an_empty_partition_of_a_label_is_doubtful_only_if_a_queue_names_it() {
    let zones = given().partition_by("z").queue(queue("q").access("typo"));
    let mut cluster = zones.node(node("n", "", "z=old")).build();
    cluster.put_nodes(vec![node("n", "", "z=new")]).unwrap();
    let expected = "partition `typo` is named by a queue, but has no node with `z=typo`";
    assert_eq!(warnings(&cluster), [expected]);
}

#[test]
fn an_overfull_node_is_doubtful() {
    let cluster = given().node(node("n", "cpu=1", "")).app(app("x", "root").running("n", "cpu=2"));
    let expected = "node `n` is overfull: its tasks request 2 CPU, and it has 1 CPU";
    assert_eq!(warnings(&cluster.build()), [expected]);
}
