//! Events worked out from two readings of a cluster that another scheduler runs.

use allot_core::{Cluster, ClusterTime};
use allot_model::report::{AppState, Event, EventKind};
use allot_model::spec::{AppSpec, AppTotals, ReportedStatus};

use crate::builders::*;

/// Each event's kind and message, without the words that they all start with.
fn changes_between(old: &Cluster, new: &Cluster) -> Vec<String> {
    let line = |event: Event| {
        assert_eq!(event.at, 5000);
        let message = event.message.strip_prefix("Since the last reading, ").unwrap();
        format!("{}: {message}", event.kind.as_str())
    };
    new.events_since(old, ClusterTime(5000)).into_iter().map(line).collect()
}

fn base() -> ClusterBuilder {
    given().queue(queue("a")).partition("gpu", "pool=gpu")
}

fn pod(app: App, name: &str, node: &str) -> App {
    app.running(node, "cpu=1").with(|group| group.running[0].name = Some(name.into()))
}

#[test]
fn the_same_cluster_in_another_order_has_no_events() {
    let (first, second) = (node("m", "cpu=4", "pool=gpu"), node("n", "cpu=4", ""));
    let job = |id, [a, b]: [&str; 2]| app(id, "a").running(a, "cpu=1").running(b, "cpu=1");
    let old = base().node(first.clone()).node(second.clone());
    let old = old.app(job("x", ["m", "n"])).app(job("y", ["n", "n"])).build();
    let new = base().node(second).node(first).app(job("y", ["n", "n"])).app(job("x", ["n", "m"]));
    assert_eq!(changes_between(&old, &new.build()), [""; 0]);
    assert_eq!(changes_between(&old, &old.clone()), [""; 0]);
}

#[test]
fn nodes_join_leave_and_change_whether_or_not_the_readings_share_memory() {
    let old = base().nodes("n", 4, "cpu=4", "zone=a").build();
    let mut new = old.clone();
    new.remove_node("n0");
    let changed = [
        node("m", "cpu=2", ""),
        cordoned(node("n1", "cpu=4", "zone=a")),
        node("n2", "cpu=4", "pool=gpu"),
    ];
    new.put_nodes(changed.into()).unwrap();
    let expected = [
        "node: m joined default with 2 CPU",
        "node: n0 left",
        "node: n1 is now cordoned",
        "label: n2 was relabelled: pool=gpu, zone removed",
        "label: n2 moved from default to gpu",
    ];
    assert_eq!(changes_between(&old, &new), expected);
    assert_eq!(changes_between(&old, &Cluster::build(new.describe()).unwrap()), expected);
}

#[test]
fn tasks_are_told_apart_by_name_and_node() {
    let cluster = || base().nodes("n", 2, "cpu=4", "");
    let old = cluster().app(pod(pod(app("web", "a"), "p1", "n0"), "p2", "n0"));
    let old = old.app(app("gone", "a").running("n1", "cpu=1")).build();
    let new = cluster().app(pod(pod(app("web", "a"), "p3", "n0"), "p2", "n0"));
    let new = new.app(app("new", "a").tasks(1, "cpu=1")).build();
    assert_eq!(
        changes_between(&old, &new),
        [
            "released: a task of gone ended on n1",
            "finished: gone ended, and is no longer listed",
            "submitted: new was submitted to root.a",
            "released: task p1 of web ended on n0",
            "placed: task p3 of web started on n0",
        ]
    );
    let placed = new.events_since(&old, ClusterTime(0)).pop().unwrap();
    assert_eq!((placed.kind, placed.resources), (EventKind::Placed, amounts("cpu=1")));
    assert_eq!((placed.node.as_deref(), placed.queue), (Some("n0"), Some(path("a"))));
}

#[test]
fn sums_give_their_net_change() {
    let reading = |state, running, preempted, message: Option<&str>| {
        let totals = Some(AppTotals { running, ..AppTotals::default() });
        let observed = Some(ReportedStatus { totals, preempted, ..ReportedStatus::new(state) });
        let message = message.map(Into::into);
        base().app(App(AppSpec { observed, message, ..app("job", "a").0 })).build()
    };
    let running = reading(AppState::Running, 5, 0, None);
    let failed = reading(AppState::Failed, 0, 2, Some("killed"));
    assert_eq!(
        changes_between(&running, &failed),
        [
            "preempted: job had 2 tasks preempted",
            "released: job went from 5 to 0 running tasks",
            "finished: job failed: killed",
        ]
    );
    assert_eq!(changes_between(&failed, &base().build()), [""; 0]);
    let rejected = reading(AppState::Rejected, 0, 0, Some("no access"));
    assert_eq!(
        changes_between(&base().build(), &rejected),
        ["rejected: job was rejected: no access"]
    );
}
