//! The event log: what it records, how it is searched, and that it is bounded.

use allot_core::{Cluster, query};
use allot_model::query::{EventFilter, Paging};
use allot_model::report::{Event, EventKind};

use crate::builders::*;
use crate::clock::*;

/// `x` starts, is preempted for `owed`, starts again and loses its node. `refused` is rejected.
fn history() -> Cluster {
    let mut cluster = given()
        .policy(never_reserving())
        .pool("p", 1, "cpu=1")
        .queue(queue("top"))
        .queue(queue("top.q"))
        .queue(queue("owed").guaranteed("100%"))
        .then([
            app("x", "top.q").on("p").tasks(1, "cpu=1"),
            app("owed", "owed").on("p").tasks(1, "cpu=1").lasting(8),
            app("refused", "owed").on("nowhere").tasks(1, "cpu=1"),
        ]);
    until(&mut cluster, 100);
    cluster.put_nodes(vec![node("p0", "cpu=1", "pool=p rack=7")]).unwrap();
    cluster.put_nodes(vec![node("other", "cpu=1", "")]).unwrap();
    cluster.remove_node("p0");
    cluster
}

fn outline(events: &[Event]) -> String {
    let each = events.iter().map(|event| format!("{} {}", event.at / 1000, event.kind.as_str()));
    each.collect::<Vec<_>>().join(", ")
}

fn about(app: &str) -> EventFilter {
    EventFilter { app: Some(app.into()), ..EventFilter::default() }
}

#[test]
fn an_applications_events_tell_its_life_with_the_preemptions_for_its_sake() {
    let cluster = history();
    assert_eq!(
        ["x", "owed", "refused"].map(|id| outline(&events(&cluster, about(id)))),
        [
            "1 submitted, 1 placed, 32 preempted, 40 placed, 100 lost",
            "2 submitted, 32 preempted, 32 placed, 40 released, 40 finished",
            "3 rejected",
        ]
    );
    assert!(events(&cluster, about("refused"))[0].message.contains("nowhere"));
}

#[test]
fn a_placement_names_its_task_node_partition_queue_and_size() {
    let cluster = history();
    let placed = &events_of(&cluster, EventKind::Placed)[0];
    assert_eq!((placed.node.as_deref(), &placed.partition), (Some("p0"), &Some(parse("p"))));
    assert_eq!((&placed.queue, cores(&placed.resources)), (&Some(path("top.q")), 1));
    assert_eq!((placed.task.is_some(), placed.age_seconds), (true, 99));
}

#[test]
fn events_outlive_their_node_and_are_found_by_node_queue_and_partition() {
    let cluster = history();
    let all = EventFilter::default;
    let on_node = events(&cluster, EventFilter { node: Some("p0".into()), ..all() });
    let count = |kind| on_node.iter().filter(|event| event.kind == kind).count();
    assert_eq!([EventKind::Placed, EventKind::Label, EventKind::Node].map(count), [3, 1, 1]);

    let under = events(&cluster, EventFilter { queue: Some(path("top")), ..all() });
    assert_eq!(under, events(&cluster, about("x")));
    let elsewhere = events(&cluster, EventFilter { partition: Some(parse("default")), ..all() });
    assert_eq!(outline(&elsewhere), "100 node");
}

#[test]
fn a_node_put_again_unchanged_is_no_event() {
    let mut cluster = given().node(node("n", "cpu=1", "k=1")).run();
    cluster.put_nodes(vec![node("n", "cpu=1", "k=1")]).unwrap();
    assert_eq!(events(&cluster, EventFilter::default()), []);
}

#[test]
fn a_reader_that_resumes_page_by_page_sees_every_event_once() {
    let cluster = history();
    let newest_first = query::events(&cluster, &EventFilter::default(), Paging::ALL).unwrap();
    let mut seen: Vec<Event> = Vec::new();
    while seen.len() < newest_first.items.len() {
        let after = Some(seen.last().map_or(0, |event| event.id));
        let filter = EventFilter { after, ..EventFilter::default() };
        let page = query::events(&cluster, &filter, Paging::first(4)).unwrap();
        assert!(!page.missed && !page.items.is_empty());
        seen.extend(page.items);
    }
    assert!(seen.iter().map(|event| event.id).eq(1..=newest_first.latest));
    assert!(seen.iter().rev().eq(&newest_first.items));
}

#[test]
fn the_log_is_bounded_and_tells_a_reader_that_fell_behind() {
    let mut cluster = given().node(node("n", "cpu=1", "")).run();
    let mut kept_after_flood = |id| {
        arrive(&mut cluster, 0, [app(id, "root").tasks(150_000, "")]);
        let filter = EventFilter { after: Some(1), ..EventFilter::default() };
        query::events(&cluster, &filter, Paging::first(1)).unwrap()
    };
    let (first, second) = (kept_after_flood("first"), kept_after_flood("second"));
    assert_eq!((first.latest, second.latest), (150_001, 300_002));
    assert!(second.missed && second.total < 150_000);
}
