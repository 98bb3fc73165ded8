//! Room is held for large tasks and gangs, so that small ones cannot starve them.

use allot_core::{Cluster, ClusterTime, query};
use allot_model::policy::PartitionPolicy;
use allot_model::query::Paging;
use allot_model::report::{AppState, EventKind};

use crate::builders::*;
use crate::clock::*;

/// Nodes of four cores, kept full by an endless stream of small tasks that end at odd moments.
fn stream(nodes: u32, policy: PartitionPolicy) -> Cluster {
    let mut cluster = given()
        .policy(policy)
        .nodes("n", nodes as usize, "cpu=4", "")
        .queue(queue("small"))
        .queue(queue("large"))
        .run();
    for second in 0..4 * nodes {
        let small = app(&format!("small{second}"), "small").tasks(1, "cpu=1").lasting(20);
        arrive(&mut cluster, second.into(), [small]);
    }
    cluster.submit(app("stream", "small").tasks(10_000, "cpu=1").lasting(20).0).unwrap();
    cluster
}

fn starts_within_a_minute(nodes: u32, policy: PartitionPolicy, large: App) -> bool {
    let mut cluster = stream(nodes, policy);
    arrive(&mut cluster, 12, [large]);
    until(&mut cluster, 72);
    status(&cluster, "large").state == AppState::Running
}

#[test]
fn a_large_task_starts_behind_a_stream_of_small_ones_only_by_reserving() {
    let large = || app("large", "large").tasks(1, "cpu=4");
    assert!(starts_within_a_minute(1, PartitionPolicy::default(), large()));
    assert!(!starts_within_a_minute(1, never_reserving(), large()));
}

#[test]
fn so_does_a_gang() {
    let gang = || app("large", "large").gang().tasks(2, "cpu=4");
    assert!(starts_within_a_minute(3, PartitionPolicy::default(), gang()));
    assert!(!starts_within_a_minute(3, never_reserving(), gang()));
}

#[test]
fn two_gangs_that_each_need_most_of_the_nodes_both_finish() {
    let mut cluster = stream(3, PartitionPolicy::default());
    let gang = |id, queue| app(id, queue).priority(1).gang().tasks(2, "cpu=4").lasting(30);
    arrive(&mut cluster, 12, [gang("one", "large"), gang("two", "small")]);
    until(&mut cluster, 200);
    assert_eq!(["one", "two"].map(|id| status(&cluster, id).state), [AppState::Finished; 2]);
}

/// One node of four cores, of which one is held for ever.
fn nearly_free(leaf: Queue) -> ClusterBuilder {
    let one = given().node(node("n", "cpu=4", "k=1")).queue(queue("other")).queue(leaf);
    one.app(app("held", "other").running("n", "cpu=1"))
}

fn reserved(cluster: &Cluster) -> u128 {
    cores(&row(cluster, "root").reserved)
}

#[test]
fn a_reservation_comes_after_ten_seconds_and_shows_on_the_node_the_queue_and_the_application() {
    let mut cluster = nearly_free(queue("q")).app(app("x", "q").tasks(1, "cpu=4")).run();
    assert_eq!((reserved(&cluster), cluster.next_wake()), (0, Some(ClusterTime(10_000))));
    until(&mut cluster, 10);

    let node = query::node(&cluster, "n", Paging::ALL).unwrap();
    let queue = query::queue(&cluster, &path("q"), Some(&parse("default"))).unwrap();
    let x = detail(&cluster, "x");
    assert_eq!([&node.node.reserved, &queue.row.reserved, &x.app.reserved].map(cores), [4; 3]);
    assert_eq!((cores(&node.node.free), cores(&queue.row.used)), (0, 0));
    assert_eq!((&x.reservations, x.reservations.len()), (&queue.reservations, 1));
    assert_eq!(node.reservation.as_ref(), x.reservations.first());
    assert_eq!(queue.row.gauge(&resource("cpu")).reserved, 4000);
    assert_eq!(events_of(&cluster, EventKind::Reserved).len(), 1);
}

#[test]
fn only_work_within_its_limits_that_would_fit_the_emptied_nodes_reserves() {
    let held_for = |leaf, work| reserved(&nearly_free(leaf).then([work]));
    let x = || app("x", "q").by("ann");
    assert_eq!(held_for(queue("q"), x().tasks(1, "cpu=4")), 4);
    assert_eq!(held_for(queue("q"), x().tasks(1, "cpu=5")), 0);
    assert_eq!(held_for(queue("q"), x().tasks(1, "cpu=4").selecting("k=2")), 0);
    assert_eq!(held_for(queue("q"), x().gang().tasks(2, "cpu=3")), 0);
    assert_eq!(held_for(queue("q").max("cpu=3"), x().tasks(1, "cpu=4")), 0);
    assert_eq!(held_for(queue("q").sharing(user_max("cpu=3")), x().tasks(1, "cpu=4")), 0);
}

#[test]
fn reserved_room_counts_against_a_max() {
    let mut cluster = nearly_free(queue("q").max("cpu=5"))
        .node(node("side", "cpu=3", ""))
        .app(app("x", "q").tasks(1, "cpu=4"))
        .run();
    arrive(&mut cluster, 20, [app("small", "q").tasks(3, "cpu=1")]);
    assert_eq!(hosts(&cluster, "small"), ["side"]);
}

#[test]
fn a_reservation_is_given_up_with_its_work_or_its_node() {
    let changes: [fn(&mut Cluster); 6] = [
        |cluster| cluster.end_app("x", true).unwrap(),
        |cluster| assert!(cluster.remove_app("x")),
        |cluster| assert!(cluster.remove_node("n")),
        |cluster| cluster.put_nodes(vec![cordoned(node("n", "cpu=4", "k=1"))]).unwrap(),
        |cluster| cluster.put_nodes(vec![node("n", "cpu=3", "k=1")]).unwrap(),
        |cluster| cluster.put_nodes(vec![node("n", "cpu=4", "k=2")]).unwrap(),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut cluster =
            nearly_free(queue("q")).then([app("x", "q").tasks(1, "cpu=4").selecting("k=1")]);
        change(&mut cluster);
        settle(&mut cluster);
        let given_up = events_of(&cluster, EventKind::Unreserved).len();
        assert_eq!((reserved(&cluster), given_up), (0, 1), "change {number}");
    }
}

#[test]
fn work_that_has_reserved_one_node_starts_on_another_that_has_room_first() {
    let mut cluster = nearly_free(queue("q").max("cpu=4")).then([app("x", "q").tasks(1, "cpu=4")]);
    cluster.put_nodes(vec![node("new", "cpu=4", "")]).unwrap();
    settle(&mut cluster);
    assert_eq!((hosts(&cluster, "x"), reserved(&cluster)), (vec!["new".into()], 0));
}

#[test]
fn a_reservation_does_not_keep_a_queue_from_its_guarantee() {
    let mut cluster = nearly_free(queue("q").guaranteed("cpu=2"))
        .app(app("large", "other").tasks(1, "cpu=4"))
        .run();
    arrive(&mut cluster, 20, [app("owed", "q").tasks(2, "cpu=1")]);
    assert_eq!(running(&cluster, ["owed"]), [0]);
    until(&mut cluster, 50);
    assert_eq!(running(&cluster, ["owed"]), [2]);
}

#[test]
fn room_that_never_clears_goes_to_small_work_though_two_large_tasks_want_it() {
    let large = |id| app(id, "q").priority(1).tasks(1, "cpu=4");
    let mut cluster = nearly_free(queue("q")).app(large("one")).app(large("two")).run();
    arrive(&mut cluster, 20, [app("small", "q").tasks(3, "cpu=1")]);
    assert_eq!(running(&cluster, ["small"]), [0]);
    until(&mut cluster, 310);
    assert_eq!(running(&cluster, ["small"]), [3]);
    settle(&mut cluster);
}
