//! Gangs start whole or not at all.

use allot_model::report::AppState;

use crate::builders::*;

fn verdict(given: ClusterBuilder, gang: App) -> (AppState, String) {
    let id = gang.0.id.clone();
    let status = status(&given.app(gang.gang()).build(), &id);
    (status.state, status.message)
}

#[test]
fn a_gang_that_does_not_fit_takes_no_room_until_it_does() {
    let mut cluster = given()
        .nodes("n", 2, "cpu=2", "")
        .app(app("before", "root").tasks(1, "cpu=1").lasting(10))
        .app(app("gang", "root").gang().tasks(2, "cpu=2"))
        .app(app("after", "root").tasks(1, "cpu=2").lasting(20))
        .run();
    assert_eq!((status(&cluster, "gang").running, status(&cluster, "after").running), (0, 1));
    assert_eq!((run_at(&mut cluster, 10), run_at(&mut cluster, 20)), (0, 2));
}

#[test]
fn a_gang_over_an_absolute_max_is_rejected_with_the_queue_and_both_amounts() {
    let tree = || given().queue(queue("top").max("gpu=8")).queue(queue("top.q"));
    let reason = "The gang needs 9 GPU at once, but the nvidia.com/gpu max of root.top across the \
                  cluster is 8 GPU";
    let gang = |workers| app("x", "top.q").tasks(1, "gpu=1").tasks(workers, "gpu=1");
    assert_eq!(verdict(tree(), gang(8)), (AppState::Rejected, reason.into()));
    assert_eq!(verdict(tree(), gang(7)).0, AppState::Waiting);
}

#[test]
fn a_gang_is_rejected_only_if_every_partition_that_it_may_use_is_too_tight() {
    let pools = || given().pool("a", 0, "").pool("b", 0, "").queue(queue("q").max_on("a", "cpu=2"));
    let gang = |partitions| app("x", "q").on(partitions).tasks(3, "cpu=1");
    let reason = "The gang needs 3 CPU at once, but the cpu max of root.q on a is 2 CPU";
    assert_eq!(verdict(pools(), gang("a")), (AppState::Rejected, reason.into()));
    assert_eq!(verdict(pools(), gang("a b")).0, AppState::Waiting);
}

#[test]
fn the_clusters_size_and_percentages_of_it_reject_nothing() {
    let under = |top: Queue| {
        let tree = given().node(node("n", "cpu=4", "")).queue(top).queue(queue("top.q").max("50%"));
        verdict(tree, app("x", "top.q").tasks(100, "cpu=1")).0
    };
    assert_eq!(under(queue("top")), AppState::Waiting);
    assert_eq!(under(queue("top").max("cpu=100")), AppState::Rejected);
}

#[test]
fn within_keeps_a_gang_on_one_value_of_the_label() {
    let racks = || {
        let racks = given().nodes("a", 2, "cpu=1", "rack=a").nodes("b", 3, "cpu=1", "rack=b");
        racks.nodes("unlabelled", 9, "cpu=1", "")
    };
    let placed = |key, count| {
        hosts(&racks().app(app("x", "root").within(key).tasks(count, "cpu=1")).run(), "x")
    };
    assert_eq!(placed("rack", 3), ["b0", "b1", "b2"]);
    assert_eq!(placed("rack", 4), [""; 0]);
    assert_eq!(placed("no-such-key", 1), [""; 0]);
}

#[test]
fn the_rest_of_a_gang_is_tied_to_its_running_tasks_only_while_they_run() {
    let gang = app("x", "root").within("rack").running("other0", "").lasting(10).tasks(2, "cpu=1");
    let mut cluster = given().pool("other", 1, "").nodes("n", 2, "cpu=1", "rack=b").app(gang).run();
    assert_eq!(hosts(&cluster, "x"), ["other0"]);
    run_at(&mut cluster, 10);
    assert_eq!(hosts(&cluster, "x"), ["n0", "n1"]);
}

#[test]
fn a_small_member_never_takes_the_only_node_that_suits_another() {
    // Where a search starts depends on the cluster's version, so several are tried.
    for changes in 0..8 {
        let mut cluster = given()
            .node(node("big", "cpu=8", ""))
            .node(node("small", "cpu=2", ""))
            .node(node("ssd", "memory=2", "disk=ssd"))
            .node(node("hdd", "memory=2", ""))
            .build();
        (0..changes).for_each(|_| assert_eq!(run_at(&mut cluster, 0), 0));
        let by_size = app("size", "root").gang().tasks(1, "cpu=2").tasks(1, "cpu=8");
        let by_label = app("label", "root").gang().tasks(1, "memory=2").tasks(1, "memory=1");
        cluster.submit(by_size.0).unwrap();
        cluster.submit(by_label.selecting("disk=ssd").0).unwrap();
        assert_eq!(run_at(&mut cluster, 0), 4, "after {changes} changes");
    }
}

#[test]
fn a_gang_wakes_when_a_member_no_longer_has_to_spill() {
    // While `a` is taken, the large member spills to `b` and leaves the small one no room there.
    let gang = app("x", "root").gang().tasks(1, "cpu=4").group_on("a b");
    let mut cluster = given()
        .pool("a", 1, "cpu=4")
        .pool("b", 1, "cpu=4")
        .node(node("n", "cpu=1", ""))
        .app(app("before", "root").running("a0", "cpu=4").lasting(10))
        .app(gang.tasks(2, "cpu=1").group_on("b default"))
        .run();
    assert_eq!(status(&cluster, "x").running, 0);
    assert_eq!(run_at(&mut cluster, 10), 3);
}

#[test]
fn a_gang_that_loses_a_node_waits_again_whole() {
    let gang = app("x", "root").gang().tasks(3, "cpu=1");
    let mut cluster = given().nodes("n", 3, "cpu=1", "").app(gang).run();
    cluster.remove_node("n1");
    let x = status(&cluster, "x");
    assert_eq!((x.state, x.running, x.pending), (AppState::Waiting, 0, 3));
}
