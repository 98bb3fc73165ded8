//! Who may preempt, whom, and how many.

use allot_core::{Cluster, ClusterTime};
use allot_model::policy::PartitionPolicy;
use allot_model::report::{EventKind, PreemptionReason, Preemptor};

use crate::builders::*;
use crate::clock::*;

/// A node of `size` cores. The queue `owed` is guaranteed `owed` of them, and the queue `over`
/// none.
fn contested(size: u32, owed: u32) -> ClusterBuilder {
    given().node(node("n", &format!("cpu={size}"), "")).queue(queue("over")).queue(claim(owed))
}

fn claim(cores: u32) -> Queue {
    queue("owed").guaranteed(&format!("cpu={cores}"))
}

fn over(id: &str, count: u32) -> App {
    app(id, "over").tasks(count, "cpu=1")
}

fn owed(count: u32) -> App {
    app("owed", "owed").tasks(count, "cpu=1")
}

#[test]
fn a_queue_gets_its_guarantee_after_thirty_seconds_and_the_victims_wait_again() {
    let mut cluster = contested(10, 4).app(over("x", 10)).run();
    arrive(&mut cluster, 5, [owed(10)]);
    until(&mut cluster, 34);
    assert_eq!(
        (running(&cluster, ["owed"]), cluster.next_wake()),
        ([0], Some(ClusterTime(35_000)))
    );
    until(&mut cluster, 35);
    let x = status(&cluster, "x");
    assert_eq!((running(&cluster, ["owed"]), x.running, x.pending, x.preempted), ([4], 6, 4, 4));

    cluster.end_app("owed", false).unwrap();
    settle(&mut cluster);
    assert_eq!(running(&cluster, ["x"]), [10]);
}

#[test]
fn each_partition_has_its_own_delay_or_none() {
    let names = ["quick", "never", "usual"];
    let mut cluster = given()
        .pool("quick", 1, "cpu=1")
        .there(PartitionPolicy { preempt_after: after(2), ..PartitionPolicy::default() })
        .pool("never", 1, "cpu=1")
        .there(never_preempting())
        .pool("usual", 1, "cpu=1")
        .queue(queue("over"))
        .queue(queue("owed").guaranteed("100%"))
        .run();
    arrive(&mut cluster, 0, names.map(|name| over(&format!("over-{name}"), 1).on(name)));
    arrive(&mut cluster, 0, names.map(|name| app(name, "owed").on(name).tasks(1, "cpu=1")));
    let mut at = |seconds| {
        until(&mut cluster, seconds);
        running(&cluster, names)
    };
    assert_eq!([at(1), at(2), at(30), at(9999)], [[0, 0, 0], [1, 0, 0], [1, 0, 1], [1, 0, 1]]);
}

#[test]
fn neither_priority_nor_a_lower_share_gives_the_right() {
    let cluster = contested(10, 2).queue(queue("none")).then([
        owed(2),
        over("x", 8),
        app("more", "owed").tasks(1, "cpu=1"),
        app("unguaranteed", "none").priority(99).tasks(1, "cpu=1"),
        over("urgent", 1).priority(99),
    ]);
    assert_eq!(preempted(&cluster, ["owed", "x"]), [0, 0]);
}

#[test]
fn a_guarantee_on_one_partition_gives_no_right_on_another() {
    let cluster = given()
        .pool("a", 1, "cpu=2")
        .pool("b", 1, "cpu=2")
        .queue(queue("over"))
        .queue(queue("owed").guaranteed_on("a", "100%"))
        .then([over("x", 2).on("b"), owed(2).on("b")]);
    assert_eq!(preempted(&cluster, ["x"]), [0]);
}

#[test]
fn victims_are_only_on_nodes_that_the_task_can_use() {
    let cluster = contested(1, 2).node(node("ssd", "cpu=1", "disk=ssd")).then([
        over("older", 1).selecting("disk=ssd"),
        over("newer", 1),
        owed(2).selecting("disk=ssd"),
    ]);
    assert_eq!(preempted(&cluster, ["older", "newer"]), [1, 0]);
}

#[test]
fn borrowers_go_first_then_the_lowest_priority_then_the_newest_and_drivers_last() {
    let ids = ["borrower", "low", "new", "old", "driver"];
    for wanted in 1..=ids.len() {
        let own = |id| over(id, 1).on("s");
        let cluster = given()
            .pool("s", 1, "cpu=5")
            .shared()
            .queue(queue("over"))
            .queue(queue("owed").guaranteed_on("s", "100%"))
            .then([
                over("borrower", 1).priority(9),
                own("low").priority(-1),
                own("old"),
                own("new"),
                app("driver", "over").on("s").priority(-9).driver("cpu=1"),
                owed(wanted as u32).on("s"),
            ]);
        let expected: [u64; 5] = std::array::from_fn(|rank| u64::from(rank < wanted));
        assert_eq!(preempted(&cluster, ids), expected);
    }
}

#[test]
fn that_order_also_chooses_among_nodes() {
    let ids = ["low", "new", "old", "driver"];
    for wanted in 1..=ids.len() {
        let cluster = contested(1, 4).nodes("more", 3, "cpu=1", "").then([
            over("old", 1),
            over("low", 1).priority(-1),
            over("new", 1),
            app("driver", "over").driver("cpu=1"),
            owed(wanted as u32),
        ]);
        let expected: [u64; 4] = std::array::from_fn(|rank| u64::from(rank < wanted));
        assert_eq!(preempted(&cluster, ids), expected);
    }
}

#[test]
fn no_victims_queue_is_pushed_below_its_guarantee() {
    let halves = || given().node(node("n", "cpu=10", "")).queue(queue("over").guaranteed("cpu=5"));
    let lost = |size, count| {
        let work = [app("x", "over").tasks(count, size), owed(5)];
        status(&halves().queue(claim(5)).then(work), "x").preempted
    };
    assert_eq!([lost("cpu=1", 10), lost("cpu=2", 5), lost("cpu=10", 1)], [5, 2, 0]);
}

#[test]
fn a_queue_over_its_own_guarantee_is_safe_from_outsiders_while_its_parent_is_not_over() {
    let cluster = given()
        .node(node("n", "cpu=10", ""))
        .queue(queue("team").guaranteed("cpu=4"))
        .queue(queue("team.busy").guaranteed("cpu=1"))
        .queue(queue("team.idle").guaranteed("cpu=3"))
        .queue(queue("over"))
        .queue(claim(6))
        .then([over("x", 6), app("busy", "team.busy").tasks(4, "cpu=1"), owed(3)]);
    assert_eq!(preempted(&cluster, ["x", "busy"]), [3, 0]);
}

#[test]
fn siblings_settle_their_guarantees_inside_a_parent_that_is_at_its_own() {
    let cluster = given()
        .node(node("n", "cpu=4", ""))
        .queue(queue("team").guaranteed("100%"))
        .queue(queue("team.a").guaranteed("50%"))
        .queue(queue("team.b").guaranteed("50%"))
        .then(["a", "b"].map(|id| app(id, &format!("team.{id}")).tasks(4, "cpu=1")));
    assert_eq!(running(&cluster, ["a", "b"]), [2, 2]);
}

#[test]
fn an_unpreemptible_queue_keeps_everything_and_so_do_its_children() {
    let cluster = contested(4, 4)
        .queue(queue("fixed").unpreemptible())
        .queue(queue("fixed.q"))
        .then([over("x", 1), app("safe", "fixed.q").tasks(3, "cpu=1"), owed(4)]);
    assert_eq!(preempted(&cluster, ["x", "safe"]), [1, 0]);
}

#[test]
fn nothing_is_preempted_unless_the_task_then_starts() {
    let lost = |leaf: Queue, work: App| {
        let cluster = given()
            .node(node("n", "cpu=4", ""))
            .queue(queue("over"))
            .queue(queue("fixed").unpreemptible())
            .queue(leaf)
            .then([over("x", 3), app("safe", "fixed").tasks(1, "cpu=1"), work]);
        status(&cluster, "x").preempted
    };
    let task = |size| app("owed", "owed").by("ann").tasks(1, size);
    assert_eq!(lost(claim(4), task("cpu=3")), 3);
    assert_eq!(lost(claim(4), task("cpu=4")), 0);
    assert_eq!(lost(claim(4), task("cpu=1 gpu=1")), 0);
    assert_eq!(lost(claim(4), owed(4).gang()), 0);
    assert_eq!(lost(claim(4).max_on("default", "cpu=2"), task("cpu=3")), 0);
    assert_eq!(lost(claim(4).sharing(user_max("cpu=2")), task("cpu=3")), 0);
    assert_eq!(lost(claim(4).applications(0), task("cpu=3")), 0);
}

#[test]
fn a_victim_that_the_task_can_do_without_is_spared() {
    let cluster = contested(5, 5).then([
        app("large", "over").tasks(1, "cpu=4"),
        over("newest", 1),
        app("owed", "owed").tasks(1, "cpu=3"),
    ]);
    assert_eq!(preempted(&cluster, ["large", "newest"]), [1, 0]);
}

#[test]
fn a_task_that_holds_none_of_what_is_short_is_spared() {
    let cluster = given()
        .node(node("n", "cpu=8 gpu=1", ""))
        .queue(queue("over"))
        .queue(queue("owed").guaranteed("100%"))
        .then([
            app("gpu", "over").tasks(1, "cpu=1 gpu=1"),
            over("newer", 3),
            app("owed", "owed").tasks(1, "cpu=1 gpu=1"),
        ]);
    assert_eq!(preempted(&cluster, ["gpu", "newer"]), [1, 0]);
}

#[test]
fn a_gang_goes_whole_and_only_if_its_queue_can_spare_all_of_it() {
    let lost = |kept: &str| {
        let nodes = given().nodes("n", 4, "cpu=1", "").queue(claim(1));
        let cluster =
            nodes.queue(queue("over").guaranteed(kept)).then([over("x", 4).gang(), owed(1)]);
        (status(&cluster, "x").preempted, running(&cluster, ["x", "owed"]))
    };
    assert_eq!(lost("cpu=0"), (4, [0, 1]));
    assert_eq!(lost("cpu=2"), (0, [4, 0]));
}

#[test]
fn a_gang_preempts_on_several_nodes_at_once_within_its_label() {
    let cluster = given()
        .nodes("a", 1, "cpu=2", "rack=a")
        .nodes("b", 2, "cpu=2", "rack=b")
        .queue(queue("over"))
        .queue(claim(4))
        .then([over("x", 6), app("owed", "owed").within("rack").tasks(2, "cpu=2")]);
    assert_eq!(
        (hosts(&cluster, "owed").join(" "), preempted(&cluster, ["x"])),
        ("b0 b1".into(), [4])
    );
}

#[test]
fn queues_whose_tasks_do_not_divide_their_guarantees_do_not_take_turns_to_preempt() {
    let mut cluster = given()
        .node(node("n", "cpu=9", ""))
        .queue(queue("a").guaranteed("50%"))
        .queue(queue("b").guaranteed("50%"))
        .then(["a", "b"].map(|id| app(id, id).tasks(9, "cpu=3")));
    until(&mut cluster, 100_000);
    assert_eq!((running(&cluster, ["a", "b"]), preempted(&cluster, ["a", "b"])), ([2, 1], [1, 0]));
}

#[test]
fn the_record_of_a_preemption_outlives_the_task_the_preemptor_and_the_log() {
    let mut cluster = contested(1, 1).then([over("x", 1), owed(1)]);
    cluster.remove_app("owed");
    let check = |cluster: &Cluster| {
        let [event] = &detail(cluster, "x").preemptions[..] else { panic!("one is expected") };
        let reason = PreemptionReason::Guarantee;
        let by = Preemptor { app: "owed".into(), queue: path("owed"), reason };
        assert_eq!((event.at, event.node.as_deref()), (32_000, Some("n")));
        assert_eq!((&event.preemptor, &event.queue), (&Some(by), &Some(path("over"))));
    };
    check(&cluster);

    cluster.put_nodes(given().nodes("flood", 11_000, "", "").0.nodes).unwrap();
    assert_eq!(events_of(&cluster, EventKind::Preempted), []);
    check(&cluster);
}
