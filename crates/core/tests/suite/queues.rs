//! Lists and trees of queues.

use allot_core::Cluster;
use allot_core::query::{self, MatrixOptions, ToggledQueues, TreeOptions};
use allot_model::Limit;
use allot_model::query::{Paging, QueueFilter};
use allot_model::report::QueueRow;

use crate::builders::*;

fn teams() -> Cluster {
    given()
        .pool("gpu", 1, "cpu=10")
        .node(node("east", "cpu=10", "zone=east"))
        .node(node("west", "cpu=10", "zone=west"))
        .queue(queue("a").max("cpu=12").max_on("gpu", "cpu=5"))
        .queue(queue("b").access(""))
        .queue(queue("a.x"))
        .queue(queue("a.y"))
        .app(app("x", "a.x").running("east", "cpu=1").running("west", "cpu=2"))
        .app(app("y", "a.y").running("west", "cpu=4"))
        .build()
}

fn places<'a>(rows: impl IntoIterator<Item = &'a QueueRow>) -> String {
    let place = |row: &QueueRow| match &row.partition {
        Some(partition) => format!("{}@{partition}", row.path.name()),
        None => row.path.name().into(),
    };
    rows.into_iter().map(place).collect::<Vec<_>>().join(" ")
}

fn visible(cluster: &Cluster, filter: &QueueFilter, folds: &[&str], show_all: bool) -> String {
    let folds = ToggledQueues(folds.iter().map(|name| path(name)).collect());
    let options = TreeOptions { resource: resource("cpu"), folds, show_all };
    let tree = query::queue_tree(cluster, filter, &options, Paging::ALL).unwrap();
    places(tree.items.iter().map(|branch| &branch.row))
}

#[test]
fn each_queue_has_a_row_across_the_cluster_and_one_on_each_partition_open_to_it() {
    let window = Paging { offset: 9, limit: 50 };
    let list = query::queues(&teams(), &QueueFilter::default(), window).unwrap();
    assert_eq!((list.total, &*places(&list.items)), (14, "y y@default y@gpu b b@default"));
}

#[test]
fn a_queue_asked_for_on_a_partition_that_it_may_not_use_says_so() {
    let filter =
        QueueFilter { queue: Some(path("b")), partition: Some(parse("gpu")), ..Default::default() };
    let [row] = query::queues(&teams(), &filter, Paging::ALL).unwrap().items.try_into().unwrap();
    assert_eq!((row.access, &*row.headroom_source(&resource("cpu"))), (false, "no access"));
}

#[test]
fn a_selector_narrows_usage_and_room_while_limits_count_all_usage() {
    let narrowed = |selector| {
        let filter =
            QueueFilter { queue: Some(path("a")), selector: parse(selector), ..Default::default() };
        summary(&query::queues(&teams(), &filter, Paging::ALL).unwrap().items[0], "cpu")
    };
    assert_eq!(narrowed("zone=east"), "used 1, max 12 from a, headroom 5 by a");
    assert_eq!(narrowed("zone=west"), "used 6, max 12 from a, headroom 4 by nodes");
    assert_eq!(narrowed("zone=north"), "used 0, max 12 from a, headroom 0 by nodes");
}

#[test]
fn a_queues_detail_has_each_max_on_its_path() {
    let detail = query::queue(&teams(), &path("a.x"), Some(&parse("gpu"))).unwrap();
    let steps: Vec<_> = detail
        .limits
        .iter()
        .map(|step| (step.queue.name(), step.partition.is_some(), step.left.get(&resource("cpu"))))
        .collect();
    let (none, five) = (Limit::Unlimited, Limit::AtMost(5000));
    assert_eq!(
        steps,
        [("x", true, none), ("a", true, five), ("a", false, five), ("root", true, none)]
    );
}

#[test]
fn a_small_tree_opens_whole_and_a_fold_hides_a_subtree() {
    let all = QueueFilter::default();
    assert_eq!(visible(&teams(), &all, &[], false), "root a x y b");
    assert_eq!(visible(&teams(), &all, &["a", "gone"], false), "root a b");
}

#[test]
fn a_large_tree_opens_folded_and_a_fold_shows_a_subtree() {
    let children = (0..70).map(|n| queue(&format!("big.q{n}")));
    let given = children.fold(given().queue(queue("big")), ClusterBuilder::queue);
    let cluster = given.queue(queue("small")).queue(queue("small.q")).build();
    assert_eq!(visible(&cluster, &QueueFilter::default(), &[], false), "root big small");
    assert_eq!(visible(&cluster, &QueueFilter::default(), &["small"], false), "root big small q");
}

#[test]
fn a_partitions_tree_leaves_out_queues_without_access_unless_asked() {
    let gpu = QueueFilter { partition: Some(parse("gpu")), ..Default::default() };
    assert_eq!(visible(&teams(), &gpu, &["a"], false), "root@gpu a@gpu");
    assert_eq!(visible(&teams(), &gpu, &["a"], true), "root@gpu a@gpu b@gpu");
}

#[test]
fn the_matrix_has_no_cell_where_a_queue_has_no_access() {
    let folds = ToggledQueues(vec![path("a")]);
    let options = MatrixOptions { folds, show_all: true, ..cpu_matrix() };
    let matrix = query::queue_matrix(&teams(), &options, Paging::ALL);
    let cores = |row: allot_model::report::MatrixRow| -> Vec<_> {
        row.cells.into_iter().map(|cell| Some(cell?.headroom / 1000)).collect()
    };
    let headroom: Vec<_> = matrix.unwrap().items.into_iter().map(cores).collect();
    assert_eq!(headroom, [[Some(13), Some(10)], [Some(5), Some(5)], [Some(13), None]]);
}

#[test]
fn children_are_listed_greatest_user_first() {
    let (cpu, order) = (resource("cpu"), parse("-used"));
    let list = query::queue_children(&teams(), &path("a"), None, (&cpu, &order), Paging::ALL);
    assert_eq!(places(&list.unwrap().items), "y x");
}

fn cpu_matrix() -> MatrixOptions {
    MatrixOptions {
        resource: Some(resource("cpu")),
        folds: ToggledQueues::default(),
        show_all: false,
        sort: None,
        sort_partition: None,
        columns: Paging::ALL,
    }
}

/// A flat tree: `calm` at 25% of its max, `busy` at 50%, `full` at 100%, `stuck` with only waiting
/// work, and twelve queues with nothing.
fn flat() -> Cluster {
    let given = given().node(node("n", "cpu=100", "zone=east")).pool("spare", 1, "cpu=4");
    let idle = (0..12).map(|number| queue(&format!("idle{number}")));
    let mut given = idle.fold(given, ClusterBuilder::queue);
    for (name, max) in [("calm", "cpu=8"), ("busy", "cpu=4"), ("full", "cpu=2")] {
        given = given.queue(queue(name).max(max)).app(app(name, name).running("n", "cpu=2"));
    }
    given.queue(queue("stuck").max("cpu=1")).app(app("late", "stuck").tasks(1, "cpu=50")).build()
}

#[test]
fn a_flat_tree_leads_with_the_waiting_and_the_fullest_and_folds_its_zeros() {
    let all = QueueFilter::default();
    assert_eq!(visible(&flat(), &all, &[], false), "root full stuck busy calm");
    assert_eq!(visible(&flat(), &all, &[], true).split(' ').count(), 17);
}

#[test]
fn siblings_sort_with_the_unlimited_last_in_both_directions() {
    for (order, first) in
        [("max", "root stuck full busy calm"), ("-max:cpu", "root calm busy full stuck")]
    {
        let filter = QueueFilter { sort: Some(parse(order)), ..Default::default() };
        assert!(visible(&flat(), &filter, &[], true).starts_with(first), "{order}");
        let rows = query::queues(&flat(), &filter, Paging::ALL).unwrap().items;
        assert!(places(rows.iter().filter(|row| row.partition.is_none())).starts_with(first));
    }
}

#[test]
fn a_bare_word_finds_queues_by_name_or_else_nodes_by_label_value() {
    let found = |word| QueueFilter { selector: parse(word), ..Default::default() };
    assert_eq!(visible(&flat(), &found("IDLE11"), &[], false), "root idle11");
    let rows = query::queues(&flat(), &found("east"), Paging::ALL).unwrap().items;
    assert_eq!(rows[0].capacity.get(&resource("cpu")), 100_000);
}

#[test]
fn the_matrix_counts_the_empty_rows_and_columns_that_it_leaves_out() {
    let matrix = query::queue_matrix(&flat(), &cpu_matrix(), Paging::ALL).unwrap();
    assert_eq!((matrix.total, matrix.empty_rows), (5, 12));
    assert_eq!((matrix.column_total, matrix.empty_columns), (1, 1));
}

#[test]
fn what_counts_against_a_cluster_wide_max_is_the_same_on_every_partition() {
    let held = |partition| {
        let detail = query::queue(&flat(), &path("busy"), Some(&parse(partition))).unwrap();
        (detail.row.used.get(&resource("cpu")), detail.row.held.get(&resource("cpu")))
    };
    assert_eq!([held("default"), held("spare")], [(2000, 2000), (0, 2000)]);
}
