//! Lists of nodes: filters, totals, order and pages.

use allot_core::{Cluster, query};
use allot_model::query::{NodeFilter, Paging};
use allot_model::report::UsageBar;
use allot_model::{Quantity, Selector, format};

use crate::builders::*;

fn listed(cluster: &Cluster, filter: &NodeFilter, order: &str, window: Paging) -> String {
    names(&query::nodes(cluster, filter, &parse(order), window).unwrap()).join(" ")
}

#[test]
fn not_equal_also_matches_nodes_without_the_label() {
    let cluster = given()
        .node(node("n1", "cpu=1", "gpu=t4"))
        .node(node("n2", "cpu=2", "gpu=a100"))
        .node(node("n3", "cpu=4", ""))
        .build();
    let list = nodes(&cluster, "gpu!=t4");
    assert_eq!(
        (names(&list), list.total, &list.capacity),
        (vec!["n2", "n3"], 2, &amounts("cpu=6"))
    );
    assert!("gpu in (".parse::<Selector>().is_err());
}

#[test]
fn memory_in_millibytes_reads_at_its_true_size() {
    let work = app("x", "root").running("n", "memory=1288490188800m");
    let list = nodes(&given().node(node("n", "memory=12Gi", "")).app(work).build(), "");
    let memory = resource("memory");
    let (used, capacity) = (list.used.get(&memory), list.capacity.get(&memory));
    assert_eq!(format::amount(&memory, used), "1.2 GiB");
    assert_eq!(format::percent(used, capacity), "10%");
}

#[test]
fn a_max_in_any_valid_notation_is_that_exact_amount() {
    let memory = resource("memory");
    for (text, bytes) in [
        ("1.5Gi", 1_610_612_736),
        ("1G", 1_000_000_000),
        ("2Pi", 2_251_799_813_685_248),
        ("1k", 1000),
        ("1e3", 1000),
    ] {
        let cluster = given().queue(queue("q").max(&format!("memory={text}"))).build();
        assert_eq!(row(&cluster, "q").resolved_max.get(&memory), Some(bytes).into(), "{text}");
    }
    assert!(Quantity::amount("1GB", &memory).is_err());
}

#[test]
fn nodes_without_gpus_leave_the_gpu_total_alone() {
    let cluster = given()
        .node(node("a", "gpu=8", ""))
        .node(node("b", "cpu=1", ""))
        .node(node("c", "gpu=0", ""))
        .app(app("x", "root").running("a", "gpu=2"))
        .build();
    let (list, gpu) = (nodes(&cluster, ""), resource("gpu"));
    let total = UsageBar::of(&gpu, &list.used, &list.capacity).describe();
    assert_eq!(total, "2 GPU requested; 25% of the 8 GPU on ready nodes");
    let capacities: Vec<_> = list.items.iter().map(|node| node.capacity.listed(&gpu)).collect();
    assert_eq!(capacities, [Some(8), None, Some(0)]);
}

#[test]
fn an_overfull_node_takes_no_room_from_the_others() {
    let work = app("x", "root").running("n0", "cpu=7");
    let list = nodes(&given().nodes("n", 2, "cpu=4", "").app(work).build(), "");
    assert_eq!((list.used, list.free), (amounts("cpu=7"), amounts("cpu=4")));
}

fn mixed() -> Cluster {
    given()
        .partition("p", "rack=9")
        .queue(queue("team"))
        .queue(queue("team.a"))
        .queue(queue("other"))
        .node(node("n10", "cpu=8", "rack=9"))
        .node(cordoned(node("n2", "cpu=2", "rack=10")))
        .node(node("n1", "gpu=1", ""))
        .node(node("n3", "cpu=4", "rack=9"))
        .app(app("x", "team.a").running("n10", "cpu=1").running("n10", "cpu=1"))
        .app(app("y", "other").running("n2", "cpu=1"))
        .build()
}

#[test]
fn ties_go_by_name_and_nodes_without_the_key_come_last_both_ways() {
    let cluster = mixed();
    for (order, expected) in [
        ("name", "n1 n2 n3 n10"),
        ("-name", "n10 n3 n2 n1"),
        ("partition", "n1 n2 n3 n10"),
        ("-partition", "n3 n10 n1 n2"),
        ("state", "n1 n3 n10 n2"),
        ("-tasks", "n10 n2 n1 n3"),
        ("used:cpu", "n3 n10 n2 n1"),
        ("-used:cpu", "n2 n10 n3 n1"),
        ("-free:cpu", "n10 n3 n2 n1"),
        ("label:rack", "n3 n10 n2 n1"),
        ("-label:rack", "n2 n3 n10 n1"),
    ] {
        assert_eq!(listed(&cluster, &matching(""), order, Paging::ALL), expected, "{order}");
    }
}

#[test]
fn a_page_has_the_totals_of_the_whole_match() {
    let page = |offset, limit| {
        query::nodes(&mixed(), &matching(""), &parse("name"), Paging { offset, limit }).unwrap()
    };
    assert_eq!(names(&page(1, 2)), ["n2", "n3"]);
    for empty in [page(0, 0), page(usize::MAX, usize::MAX)] {
        assert_eq!((empty.items.len(), empty.total), (0, 4));
        assert_eq!(empty.capacity, amounts("cpu=12 gpu=1"));
        assert_eq!((empty.not_ready.cordoned, empty.not_ready.used), (1, amounts("cpu=1 gpu=0")));
    }
}

#[test]
fn nodes_can_be_narrowed_by_partition_state_and_the_queue_that_uses_them() {
    let any = NodeFilter::default;
    for (filter, expected) in [
        (NodeFilter { partition: Some(parse("p")), ..any() }, "n3 n10"),
        (NodeFilter { state: Some(parse("cordoned")), ..any() }, "n2"),
        (NodeFilter { queue: Some(path("team")), ..any() }, "n10"),
    ] {
        assert_eq!(listed(&mixed(), &filter, "name", Paging::ALL), expected);
    }
}

#[test]
fn an_unknown_name_is_an_error_that_offers_the_nearest() {
    let cluster = mixed();
    let error = query::node(&cluster, "n100", Paging::ALL).unwrap_err();
    assert_eq!(error.to_string(), "there is no node `n100`; did you mean `n10`?");
    let error =
        query::nodes(&cluster, &matching(""), &parse("used:cpus"), Paging::ALL).unwrap_err();
    assert_eq!(error.to_string(), "there is no resource `cpus`; did you mean `cpu`?");
}

#[test]
fn a_change_of_nodes_with_any_fault_changes_nothing() {
    let mut cluster = mixed();
    let batch = ["new", "new", ""].map(|name| node(name, "fpga=1", ""));
    assert_eq!(cluster.put_nodes(batch.into()).unwrap_err().len(), 2);
    assert_eq!(nodes(&cluster, ""), nodes(&mixed(), ""));
}
