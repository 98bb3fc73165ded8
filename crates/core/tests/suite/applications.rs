//! Applications: their lists, their tasks and their end.

use allot_core::{Cluster, ClusterTime, query};
use allot_model::query::{AppFilter, Paging};
use allot_model::report::AppState;
use allot_model::spec::AppSpec;

use crate::builders::*;

fn of_every_state() -> Cluster {
    given()
        .pool("p", 1, "cpu=4")
        .queue(queue("a"))
        .queue(queue("b"))
        .app(app("done", "a").tasks(0, "").with(|group| (group.finished, group.failed) = (1, 1)))
        .app(app("broken", "a").tasks(0, "").with(|group| group.failed = 1))
        .app(app("refused", "a").on("nowhere").tasks(1, ""))
        .app(app("Growing", "b").running("p0", "cpu=1").tasks(1, "cpu=1"))
        .app(App(AppSpec { user: "Ünal".into(), ..app("queued", "b").tasks(1, "cpu=1").0 }))
        .build()
}

fn ids(cluster: &Cluster, filter: &AppFilter) -> String {
    let items = query::apps(cluster, filter, Paging::ALL).unwrap().items;
    items.into_iter().map(|app| app.id).collect::<Vec<_>>().join(" ")
}

fn searching(text: &str) -> AppFilter {
    AppFilter { search: Some(text.into()), ..AppFilter::default() }
}

#[test]
fn lists_put_waiting_work_first_and_obey_every_filter() {
    let any = AppFilter::default;
    for (filter, expected) in [
        (any(), "queued Growing refused broken done"),
        (AppFilter { queue: Some(path("b")), ..any() }, "queued Growing"),
        (AppFilter { partition: Some(parse("p")), ..any() }, "Growing"),
        (AppFilter { state: Some(AppState::Failed), ..any() }, "broken"),
        (AppFilter { pending: true, ..any() }, "queued Growing"),
        (searching("gROW"), "Growing"),
        (searching("ün"), "queued"),
        (searching("queuedü"), ""),
    ] {
        assert_eq!(ids(&of_every_state(), &filter), expected, "{filter:?}");
    }
}

#[test]
fn a_search_stays_right_as_applications_come_and_go() {
    let all: Vec<_> = (0..700).map(|n| format!("job-{n}")).collect();
    let mut cluster =
        all.iter().map(|id| app(id, "root")).fold(given(), ClusterBuilder::app).build();
    let (gone, kept): (Vec<_>, Vec<_>) =
        all.into_iter().partition(|id| id.contains(['2', '3', '4']));
    gone.iter().for_each(|id| assert!(cluster.remove_app(id)));
    for text in ["", "job", "-5", "1", "99", "2"] {
        let expected: Vec<_> = kept.iter().filter(|id| id.contains(text)).cloned().collect();
        assert_eq!(ids(&cluster, &searching(text)), expected.join(" "), "{text}");
    }
}

#[test]
fn forgetting_keeps_all_that_lives_and_the_newest_that_ended() {
    let mut cluster = of_every_state();
    cluster.forget_ended(1);
    assert_eq!(ids(&cluster, &AppFilter::default()), "queued Growing refused");
}

#[test]
fn ages_need_a_clock_and_the_clock_never_goes_back() {
    let mut cluster = of_every_state();
    assert_eq!(status(&cluster, "queued").age_seconds, None);
    cluster.advance(ClusterTime(5000));
    cluster.submit(app("late", "a").0).unwrap();
    cluster.advance(ClusterTime(65_000));
    cluster.advance(ClusterTime(0));
    assert_eq!(status(&cluster, "late").age_seconds, Some(60));
}

#[test]
fn a_task_on_an_unlisted_node_counts_as_on_one_that_is_down() {
    let cluster = given().app(app("x", "root").running("ghost", "cpu=2")).build();
    let root = row(&cluster, "root@default");
    assert_eq!((root.used, root.used_not_ready), (amounts("cpu=0"), amounts("cpu=2")));
    assert_eq!(hosts(&cluster, "x"), ["ghost"]);
}

#[test]
fn a_group_says_how_many_nodes_match_and_how_many_it_could_use() {
    let cluster = given()
        .partition("p", "pool")
        .node(node("usable", "", "k=v"))
        .node(cordoned(node("cordoned", "", "k=v")))
        .node(node("elsewhere", "", "k=v pool=p"))
        .node(node("unlabelled", "", ""))
        .app(app("x", "root").tasks(1, "").selecting("k=v"))
        .build();
    let [group] = query::app(&cluster, "x", Paging::ALL).unwrap().groups.try_into().unwrap();
    assert_eq!((group.matches[0].nodes, group.eligible_nodes), (3, 1));
}
