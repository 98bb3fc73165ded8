//! All waiting work, by what binds it.

use allot_model::Params;
use allot_model::query::AppFilter;
use allot_model::report::{AppRow, Bottleneck};

use super::*;

fn crowded() -> ClusterBuilder {
    let given = given().node(node("n", "cpu=100", "")).pool("gpu", 1, "gpu=2");
    given
        .queue(queue("a").max("cpu=4"))
        .queue(queue("b"))
        .app(app("a1", "a").tasks(5, "cpu=2"))
        .app(app("a2", "a").tasks(4, "cpu=1"))
        .app(app("train", "b").on("gpu").tasks(5, "gpu=1"))
        .app(app("typo", "b").tasks(2, "cpu=1").selecting("zome=a"))
        .app(app("huge", "b").tasks(1, "cpu=101"))
        .app(app("fine", "b").tasks(1, "cpu=1"))
}

fn line(row: &Bottleneck) -> String {
    let (verdict, demand) = (row.verdict.as_str(), format::resources(&row.demand));
    format!(
        "{}: {verdict}, {} tasks, {demand}, of {}",
        row.title,
        row.tasks,
        row.examples.join(" ")
    )
}

#[test]
fn the_limit_or_pool_that_holds_back_most_comes_first() {
    let list = explain::bottlenecks(&crowded().run(), Paging::ALL);
    assert_eq!(
        list.items.iter().map(line).collect::<Vec<_>>(),
        [
            "The CPU max of root.a across the cluster: waits, 7 tasks, 10 CPU, of a1 a2",
            "No room on gpu: waits, 3 tasks, 3 GPU, of train",
            "Selectors that match no node: never, 2 tasks, 2 CPU, of typo",
            "Tasks larger than any node on default: never, 1 tasks, 101 CPU, of huge",
        ]
    );
    let first = &list.items[0];
    assert_eq!(
        (first.apps, &first.queue, &first.resource),
        (2, &Some(path("a")), &Some(resource("cpu")))
    );
    assert_eq!((list.total, list.about_to_start), (4, 0));
}

#[test]
fn work_that_the_first_round_would_start_is_no_bottleneck() {
    let (unscheduled, window) = (crowded().build(), Paging { offset: 1, limit: 2 });
    let list = explain::bottlenecks(&unscheduled, window);
    assert_eq!((list.total, list.about_to_start), (4, 1));
    assert_eq!(list.items, explain::bottlenecks(&crowded().run(), Paging::ALL).items[1..3]);
}

#[test]
fn a_lack_of_room_is_blamed_on_a_partition_whose_nodes_could_take_the_task() {
    let cluster = given()
        .pool("small", 1, "gpu=1")
        .pool("large", 1, "gpu=8")
        .queue(queue("q"))
        .app(app("holder", "q").running("large0", "gpu=8"))
        .app(app("train", "q").on("small large").tasks(1, "gpu=4"))
        .build();
    let rows = explain::bottlenecks(&cluster, Paging::ALL).items;
    assert_eq!(rows.iter().map(|row| &*row.title).collect::<Vec<_>>(), ["No room on large"]);
}

fn listed(cluster: &Cluster, query: &str, paging: Paging) -> Vec<AppRow> {
    let filter = AppFilter::from_params(&Params::parse(query)).unwrap();
    explain::apps(cluster, &filter, paging).unwrap().items
}

fn ids(cluster: &Cluster, query: &str) -> String {
    Vec::from_iter(listed(cluster, query, Paging::ALL).into_iter().map(|row| row.id)).join(" ")
}

#[test]
fn a_cause_lists_exactly_its_applications() {
    let cluster = crowded().build();
    for row in explain::bottlenecks(&cluster, Paging::ALL).items {
        assert_eq!(ids(&cluster, &format!("cause={}", row.id)), row.examples.join(" "));
    }
    assert_eq!(ids(&cluster, "cause=queueMax"), "a1 a2");
    assert_eq!(ids(&cluster, "cause=queueMax&queue=b"), "");
    assert_eq!(ids(&cluster, "cause=starts"), "fine");
    assert_eq!(ids(&cluster, "cause=noRoom-00000000"), "");
}

#[test]
fn a_waiting_row_has_the_sentence_of_its_explanation() {
    let cluster = crowded().run();
    for row in listed(&cluster, "", Paging::ALL) {
        let answer = explain::why(&cluster, &row.id).unwrap();
        let expected = (row.pending > 0).then_some((answer.verdict, answer.summary));
        assert_eq!(row.why.map(|why| (why.verdict, why.summary)), expected, "{}", row.id);
    }
}

#[test]
fn a_sorted_list_is_cut_after_it_is_sorted() {
    let cluster = crowded().build();
    assert_eq!(ids(&cluster, "sort=id"), "a1 a2 fine huge train typo");
    assert_eq!(ids(&cluster, "sort=-pending"), "a1 train a2 typo huge fine");
    // Work that has no cause comes last in both directions.
    assert_eq!(ids(&cluster, "sort=-cause"), "huge typo train a1 a2 fine");
    let page = listed(&cluster, "sort=-wanted:cpu", Paging { offset: 1, limit: 2 });
    assert_eq!(Vec::from_iter(page.iter().map(|row| &*row.id)), ["a1", "a2"]);
}

#[test]
fn a_partitions_list_has_each_applications_part_there() {
    let both = app("both", "root").running("n", "cpu=1").tasks(3, "gpu=1");
    let cluster = given()
        .node(node("n", "cpu=4", ""))
        .pool("gpu", 1, "gpu=1")
        .app(both.on("default gpu"))
        .build();
    let part = |query| {
        let rows = listed(&cluster, query, Paging::ALL).into_iter();
        Vec::from_iter(
            rows.filter_map(|row| row.on_partition).map(|part| (part.running, part.pending)),
        )
    };
    assert_eq!((part("partition=default"), part("partition=gpu")), (vec![(1, 0)], vec![(0, 3)]));
    assert_eq!(part("partition=default&pending=true"), []);
}
