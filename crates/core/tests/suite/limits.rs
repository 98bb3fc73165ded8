//! Guarantees, maxima and headroom.

use allot_core::query;
use allot_model::report::HeadroomBound;
use allot_model::spec::{NodeSpec, QueueSpec};
use allot_model::{Amount, Limit, NodeState};

use crate::builders::*;

#[test]
fn a_share_is_of_the_ready_nodes_of_its_own_partition() {
    let cluster = given()
        .pool("a", 3, "cpu=10")
        .node(cordoned(node("a3", "cpu=10", "pool=a")))
        .pool("b", 6, "cpu=10")
        .queue(queue("q").guaranteed_on("a", "50%").max_on("a", "50%"))
        .build();
    check(&cluster, "q@a", "cpu", "used 0, max 15 from q, headroom 15 by q");
    assert_eq!(row(&cluster, "q@a").guaranteed, amounts("cpu=15"));
    let a = partition(&cluster, "a");
    assert_eq!((a.capacity, a.not_ready.capacity), (amounts("cpu=30"), amounts("cpu=10")));
}

#[test]
fn a_percentage_follows_its_pool_as_nodes_come_and_go() {
    let mut cluster = given()
        .partition("a100", "gpu=a100")
        .nodes("n", 2, "gpu=8", "gpu=a100")
        .queue(queue("q").max_on("a100", "50%"))
        .build();
    check(&cluster, "q@a100", "gpu", "used 0, max 8 from q, headroom 8 by q");
    cluster.put_nodes(vec![node("n2", "gpu=8", "gpu=a100")]).unwrap();
    check(&cluster, "q@a100", "gpu", "used 0, max 12 from q, headroom 12 by q");
    cluster.put_nodes(vec![node("n0", "gpu=8", "gpu=t4")]).unwrap();
    check(&cluster, "q@a100", "gpu", "used 0, max 8 from q, headroom 8 by q");
}

#[test]
fn a_child_with_no_max_inherits_its_parents_and_shares_it() {
    let cluster = given()
        .node(node("n", "cpu=100", ""))
        .queue(queue("parent").max("cpu=40"))
        .queue(queue("parent.child"))
        .queue(queue("parent.sibling"))
        .app(app("x", "parent.child").tasks(10, "cpu=1"))
        .app(app("y", "parent.sibling").tasks(25, "cpu=1"))
        .run();
    check(&cluster, "parent.child", "cpu", "used 10, max 40 from parent, headroom 5 by parent");
    check(&cluster, "root", "cpu", "used 35, max N/A, headroom 65 by nodes");
    assert_eq!(row(&cluster, "parent.child").max.get(&resource("cpu")), Limit::Unlimited);
}

#[test]
fn a_resource_left_out_of_a_max_is_unlimited_and_a_zero_forbids_it() {
    let with_max = |max| {
        let work = app("x", "q").tasks(1, "cpu=1 gpu=1");
        given().node(node("n", "cpu=16 gpu=8", "")).queue(queue("q").max(max)).app(work).run()
    };
    check(&with_max("cpu=10"), "q", "gpu", "used 1, max N/A, headroom 7 by nodes");

    let cluster = with_max("cpu=10 gpu=0");
    check(&cluster, "q", "gpu", "used 0, max Closed from q, headroom 0 by q");
    check(&cluster, "q", "cpu", "used 0, max 10 from q, headroom 10 by q");
    assert_eq!(row(&cluster, "q").closed_by, None);
    let message = "root.q is closed to GPU across the cluster: its max is 0";
    assert_eq!(status(&cluster, "x").message, message);
}

#[test]
fn every_percentage_names_its_base() {
    let cluster = given()
        .node(node("n", "cpu=16", ""))
        .queue(queue("q").guaranteed("cpu=4").max("cpu=8"))
        .app(app("x", "q").running("n", "cpu=2"))
        .build();
    let (row, cpu) = (row(&cluster, "q"), resource("cpu"));
    assert_eq!((row.used_of_guarantee[&cpu], row.used_of_capacity[&cpu]), (Some(50.0), Some(12.5)));
    assert_eq!(
        row.gauge(&cpu).describe(),
        "2 of max 8 CPU requested; 50% of the 4 CPU guaranteed; 12.5% of the 16 CPU on ready nodes"
    );
}

#[test]
fn weights_show_beside_the_amounts_that_they_come_to() {
    let automatic = QueueSpec { automatic: true, ..queue("b").guaranteed_on("p", "3w").0 };
    let cluster = given()
        .pool("p", 1, "memory=100Gi")
        .queue(queue("a").guaranteed_on("p", "1w"))
        .queue(Queue(automatic))
        .build();
    for (place, amount, weight) in [("a@p", "memory=25Gi", "1w"), ("b@p", "memory=75Gi", "3w")] {
        let row = row(&cluster, place);
        assert_eq!(row.guaranteed, amounts(amount));
        assert_eq!(row.configured_guarantee[&resource("memory")], weight);
    }
}

#[test]
fn an_unset_guarantee_is_zero_and_use_relative_to_it_is_not_applicable() {
    let work = app("x", "q").running("n", "cpu=2");
    let cluster = given().node(node("n", "cpu=4", "")).queue(queue("q")).app(work).build();
    assert_eq!(row(&cluster, "q").guaranteed, amounts("cpu=0"));
    assert_eq!(row(&cluster, "q").used_of_guarantee[&resource("cpu")], None);
    assert_eq!(row(&cluster, "root").guaranteed, amounts("cpu=4"));
}

#[test]
fn a_chain_of_percentages_is_rounded_down_once() {
    // Half of 7 is 3.5, and 90% of that is 3.15. Rounded at each step it would be 2.
    let cluster = given()
        .node(node("n", "gpu=7", ""))
        .queue(queue("a").guaranteed("50%").max("50%"))
        .queue(queue("a.b").guaranteed("100%"))
        .queue(queue("a.b.c").guaranteed("90%").max("90%"))
        .build();
    check(&cluster, "a.b.c", "gpu", "used 0, max 3 from c, headroom 3 by c");
    assert_eq!(row(&cluster, "a.b.c").guaranteed, amounts("gpu=3"));
}

#[test]
fn a_percentage_is_of_the_nearest_max_at_its_own_scope() {
    let cluster = given()
        .pool("p", 1, "cpu=40")
        .node(node("n", "cpu=160", ""))
        .queue(queue("a").max("cpu=100"))
        .queue(queue("a.b").max("10%").max_on("p", "10%"))
        .build();
    check(&cluster, "a.b", "cpu", "used 0, max 10 from b, headroom 10 by b");
    check(&cluster, "a.b@p", "cpu", "used 0, max 4 from b, headroom 4 by b");
}

#[test]
fn on_a_partition_the_maxima_of_both_scopes_bind() {
    let cluster = given()
        .pool("p", 1, "cpu=40")
        .node(node("n", "cpu=40", ""))
        .queue(queue("a").max("cpu=20"))
        .queue(queue("a.b").max_on("p", "cpu=10"))
        .app(app("x", "a.b").running("n", "cpu=15").running("p0", "cpu=1"))
        .build();
    check(&cluster, "a.b@p", "cpu", "used 1, max 10 from b, headroom 4 by a");
    assert_eq!(row(&cluster, "a.b@p").headroom_bound[&resource("cpu")], HeadroomBound::ClusterMax);
}

#[test]
fn work_on_nodes_that_are_not_ready_counts_against_absolute_limits_only() {
    for state in [NodeState::Cordoned, NodeState::Down] {
        let work = |id, queue| app(id, queue).running("out", "cpu=3");
        let cluster = given()
            .node(node("in", "cpu=20", ""))
            .node(NodeSpec { state, ..node("out", "cpu=20", "") })
            .queue(queue("amount").max("cpu=10"))
            .queue(queue("share").max("50%"))
            .queue(queue("top").max("cpu=20"))
            .queue(queue("top.part").max("50%"))
            .app(work("x", "amount"))
            .app(work("y", "share"))
            .app(work("z", "top.part"))
            .build();
        check(&cluster, "amount", "cpu", "used 0, max 10 from amount, headroom 7 by amount");
        check(&cluster, "share", "cpu", "used 0, max 10 from share, headroom 10 by share");
        check(&cluster, "top.part", "cpu", "used 0, max 10 from part, headroom 7 by part");
        assert_eq!(row(&cluster, "share").used_not_ready, amounts("cpu=3"));
    }
}

#[test]
fn a_tie_with_the_nodes_names_the_queue_and_a_tie_of_queues_the_nearest() {
    let cluster = given()
        .node(node("n", "cpu=8", ""))
        .queue(queue("a").max("cpu=8"))
        .queue(queue("a.b").max("cpu=8"))
        .build();
    for place in ["a.b", "a.b@default"] {
        check(&cluster, place, "cpu", "used 0, max 8 from b, headroom 8 by b");
    }
}

#[test]
fn a_closed_queue_keeps_what_runs_and_starts_nothing() {
    let cluster = given()
        .node(node("n", "cpu=8", ""))
        .queue(queue("a").max("0"))
        .queue(queue("a.b").max("50%"))
        .app(app("x", "a.b").running("n", "cpu=2").tasks(1, ""))
        .run();
    check(&cluster, "a.b", "cpu", "used 2, max Closed from a, headroom 0 by a");
    assert_eq!(row(&cluster, "a.b").closed_by, Some(path("a")));
    let x = status(&cluster, "x");
    assert_eq!((x.running, x.pending, &*x.message), (1, 1, "root.a is closed across the cluster"));
}

#[test]
fn a_percentage_of_an_empty_pool_is_zero_and_not_closed() {
    let cluster = given()
        .partition("empty", "pool=empty")
        .node(node("n", "cpu=8", ""))
        .queue(queue("q").max_on("empty", "50%"))
        .build();
    check(&cluster, "q@empty", "cpu", "used 0, max 0 from q, headroom 0 by q");
    assert_eq!(row(&cluster, "q@empty").closed_by, None);
}

#[test]
fn being_over_a_max_is_its_own_figure() {
    let work = app("x", "q").running("n", "cpu=7");
    let cluster =
        given().node(node("n", "cpu=10", "")).queue(queue("q").max("50%")).app(work).build();
    check(&cluster, "q", "cpu", "used 7, max 5 from q, headroom 0 by q");
    assert_eq!(row(&cluster, "q").over, amounts("cpu=2"));
}

#[test]
fn headroom_across_the_cluster_is_at_most_the_sum_over_its_partitions() {
    let with = |queue: Queue| {
        let pools = given().pool("a", 1, "cpu=10").pool("b", 1, "cpu=100");
        pools.node(node("n", "cpu=5", "")).queue(queue.access("a")).build()
    };
    check(&with(queue("q")), "q", "cpu", "used 0, max N/A, headroom 15 by nodes");
    check(&with(queue("q").max("cpu=12")), "q", "cpu", "used 0, max 12 from q, headroom 12 by q");

    let cluster = with(queue("q").max("cpu=12").max_on("a", "cpu=2"));
    check(&cluster, "q", "cpu", "used 0, max 12 from q, headroom 7 by q");
    let bound = |place| row(&cluster, place).headroom_bound[&resource("cpu")];
    assert_eq!((bound("q"), bound("q@b")), (HeadroomBound::PartitionSum, HeadroomBound::NoAccess));
    assert_eq!(row(&cluster, "q@b").headroom, amounts("cpu=0"));
}

#[test]
fn a_kubernetes_quota_counts_waiting_work_unless_it_reports_its_own_count() {
    let with = |reported| {
        given()
            .node(node("n", "cpu=100", ""))
            .queue(queue("ns").max("cpu=10").admitting(reported))
            .app(app("x", "ns").running("n", "cpu=2").tasks(3, "cpu=1"))
            .build()
    };
    check(&with(""), "ns", "cpu", "used 2, max 10 from ns, headroom 5 by ns");
    check(&with("cpu=9"), "ns@default", "cpu", "used 2, max 10 from ns, headroom 1 by ns");
}

#[test]
fn under_a_kubernetes_quota_waiting_work_starts_up_to_the_max_and_no_further() {
    for (asked, running) in [(10, 10), (15, 10)] {
        let cluster = given()
            .node(node("n", "cpu=100", ""))
            .queue(queue("ns").max("cpu=10").admitting(""))
            .app(app("x", "ns").tasks(asked, "cpu=1"))
            .run();
        assert_eq!(status(&cluster, "x").running, running);
    }
}

#[test]
fn sums_past_two_to_the_sixty_four_stay_exact() {
    const MAX: Amount = i64::MAX as Amount;
    let size = format!("cpu={MAX} memory={MAX}");
    let cluster = given()
        .nodes("n", 5, &size, "")
        .queue(queue("q").max("99.999999%"))
        .app(app("x", "q").tasks(u32::MAX, &size))
        .run();
    let (row, memory) = (row(&cluster, "q"), resource("memory"));
    let max = 5 * MAX * 99_999_999 / 100_000_000;
    assert_eq!(row.used.get(&resource("cpu")), 4000 * MAX);
    assert_eq!(row.resolved_max.get(&memory), Limit::AtMost(max));
    assert_eq!(row.headroom.get(&memory), max - 4 * MAX);
    assert_eq!(row.pending.get(&memory), Amount::from(u32::MAX - 4) * MAX);
}

#[test]
fn amounts_that_no_file_can_spell_saturate() {
    let all: allot_model::Resources = [(resource("cpu"), Amount::MAX)].into_iter().collect();
    let huge = |name, pool| NodeSpec { resources: all.clone(), ..node(name, "", pool) };
    let work = app("x", "q").running("m", "").with(|group| {
        (group.resources, group.pending) = (all.clone(), 3);
    });
    let cluster = given()
        .partition("p", "pool=p")
        .node(huge("m", ""))
        .node(huge("n", "pool=p"))
        .node(huge("o", ""))
        .queue(queue("q").max("cpu=1").admitting(""))
        .app(work)
        .run();
    assert_eq!(row(&cluster, "q").over.get(&resource("cpu")), Amount::MAX - 1000);
    assert_eq!(
        query::overview(&cluster, 9).attention.last().unwrap().title,
        "root.q is over its max"
    );
}

/// The worked example of `docs/concepts.md`.
#[test]
fn the_worked_example_gives_the_figures_in_the_manual() {
    let cluster = given()
        .partition("a100", "accelerator=a100")
        .nodes("a100-", 4, "gpu=8", "accelerator=a100")
        .node(cordoned(node("spare", "gpu=8", "accelerator=a100")))
        .queue(queue("research").guaranteed_on("a100", "gpu=16").max_on("a100", "75%"))
        .queue(queue("research.language").guaranteed_on("a100", "3w"))
        .queue(queue("research.vision").guaranteed_on("a100", "1w").max_on("a100", "50%"))
        .queue(queue("product").guaranteed_on("a100", "50%"))
        .app(app("pretrain", "research.language").on("a100").tasks(8, "gpu=2"))
        .app(app("segment", "research.vision").on("a100").tasks(10, "gpu=1"))
        .app(app("rank", "product").on("a100").tasks(3, "gpu=1"))
        .run();
    let manual = include_str!("../../../../docs/concepts.md");
    for name in ["root", "research", "research.language", "research.vision", "product"] {
        let (row, gpu) = (row(&cluster, &format!("{name}@a100")), resource("gpu"));
        let [used, pending, guaranteed, headroom] =
            [&row.used, &row.pending, &row.guaranteed, &row.headroom].map(|all| all.get(&gpu));
        let source = row.max_source(&gpu).map(|source| format!(" ({source})")).unwrap_or_default();
        let (path, max, bound) = (&row.path, row.max_text(&gpu), row.headroom_source(&gpu));
        let line = format!(
            "| `{path}` | {used} | {pending} | {guaranteed} | {max}{source} | {headroom} ({bound}) |"
        );
        assert!(manual.contains(&line), "the manual lacks: {line}");
    }
}
