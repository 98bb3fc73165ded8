//! Lists and trees of queues.

use allot_core::Cluster;
use allot_core::query::{self, ToggledQueues};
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
    let tree = query::queue_tree(cluster, filter, &folds, show_all, Paging::ALL).unwrap();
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
            QueueFilter { queue: Some(path("a")), selector: parse(selector), partition: None };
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
    let columns = ["default", "gpu"].map(|name| (parse(name), resource("cpu")));
    let matrix =
        query::queue_matrix(&teams(), &columns, &ToggledQueues(vec![path("a")]), Paging::ALL);
    let cores = |row: allot_model::report::MatrixRow| -> Vec<_> {
        row.cells.into_iter().map(|cell| Some(cell?.headroom / 1000)).collect()
    };
    let headroom: Vec<_> = matrix.unwrap().items.into_iter().map(cores).collect();
    assert_eq!(headroom, [[Some(13), Some(10)], [Some(5), Some(5)], [Some(13), None]]);
}

#[test]
fn children_are_listed_greatest_user_first() {
    let list = query::queue_children(&teams(), &path("a"), None, &resource("cpu"), Paging::ALL);
    assert_eq!(places(&list.unwrap().items), "y x");
}
