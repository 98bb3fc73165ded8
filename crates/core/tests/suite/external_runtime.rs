//! A cluster whose tasks another system runs, and tasks that are non-preemptible, gated or never preempt.

use allot_core::{Cluster, ClusterTime, explain};
use allot_model::NodeState;
use allot_model::report::{AppState, EventKind, PreemptionReason, ReasonCode, Verdict};
use allot_model::spec::{NodeSpec, RunningTask};
use allot_model::workload::Hold;

use crate::affinity::labelled;
use crate::builders::*;
use crate::clock::*;

fn with_external_runtime(given: ClusterBuilder) -> Cluster {
    let mut cluster = given.run();
    cluster.use_external_runtime();
    cluster
}

fn one_node() -> ClusterBuilder {
    given().node(node("n", "cpu=4", "")).queue(queue("q"))
}

fn task(name: &str, node: &str) -> RunningTask {
    RunningTask { node: node.into(), name: Some(name.into()) }
}

impl App {
    /// Gives the group added last these running tasks on the node `n`.
    fn named(self, names: &str) -> Self {
        self.with(|group| group.running = names.split(' ').map(|name| task(name, "n")).collect())
    }
}

fn numbers(cluster: &Cluster, id: &str) -> Vec<(String, u32)> {
    let tasks = detail(cluster, id).tasks.items.into_iter();
    let mut numbers: Vec<_> = tasks.map(|task| (task.name, task.number)).collect();
    numbers.sort();
    numbers
}

#[test]
fn updating_an_application_touches_only_what_has_changed() {
    let mut cluster = with_external_runtime(one_node());
    let first = app("x", "q").tasks(0, "cpu=1").named("a b").tasks(1, "cpu=3");
    assert_eq!(cluster.update_app(first.0).unwrap(), [0, 1]);
    assert_eq!(run_at(&mut cluster, 5), 0);

    // `a` ends, and `b` is relabelled.
    let before = events_of(&cluster, EventKind::Placed).len();
    let second =
        app("x", "q").tasks(1, "cpu=3").tasks(0, "cpu=1").among(labelled("k=v")).named("b");
    assert_eq!(cluster.update_app(second.priority(7).0).unwrap(), [1, 2]);
    assert_eq!(
        (numbers(&cluster, "x"), status(&cluster, "x").priority),
        (vec![("b".into(), 1)], 7)
    );
    assert_eq!(events_of(&cluster, EventKind::Placed).len(), before);
    assert_eq!(events_of(&cluster, EventKind::Released).len(), 1);
    assert_eq!(cluster.schedule(ClusterTime(6000)).waits[0].milliseconds, 6000);

    // The group that emptied is used again.
    let third = app("x", "q").tasks(2, "cpu=2");
    assert_eq!(cluster.update_app(third.0).unwrap(), [0]);
    assert_eq!((run_at(&mut cluster, 7), cores(&row(&cluster, "q").used)), (2, 4));
    assert_eq!(events_of(&cluster, EventKind::Submitted).len(), 1);
    assert_eq!(events_of(&cluster, EventKind::Finished).len(), 0);
}

#[test]
fn an_application_follows_its_partitions_and_its_queue_and_outlasts_a_change_that_fails() {
    let given = one_node().pool("p", 1, "cpu=8").queue(queue("r").access("default p"));
    let mut cluster = with_external_runtime(given);
    let large = |queue| app("x", queue).tasks(1, "cpu=8");
    cluster.update_app(large("q").on("unknown").0).unwrap();
    assert_eq!(status(&cluster, "x").state, AppState::Rejected);
    cluster.update_app(large("r").on("default").0).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 0);
    cluster.update_app(large("missing").0).unwrap_err();
    assert_eq!(status(&cluster, "x").queue, path("r"));
    cluster.update_app(large("r").on("p").0).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 1);
}

#[test]
fn tasks_follow_a_driver_that_was_started_from_outside() {
    let mut cluster = with_external_runtime(one_node());
    let spec = || app("x", "q").tasks(2, "cpu=1").driver("cpu=1").selecting("absent");
    cluster.update_app(spec().0).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 0);
    cluster.update_app(spec().with(|group| group.pending = 0).named("driver").0).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 2);
}

#[test]
fn a_start_is_named_and_can_be_taken_back() {
    let mut cluster = with_external_runtime(one_node());
    cluster.update_app(app("x", "q").tasks(1, "cpu=1").0).unwrap();
    let starts = cluster.schedule(ClusterTime(0)).decisions.starts;
    let [start] = starts.as_slice() else { panic!("{starts:?}") };
    assert_eq!((&*start.app, start.group, &*start.node), ("x", 0, "n"));
    cluster.name_task("x", start.number, "a".into());
    cluster.forget_start("x", "a", "its node refused it");
    assert_eq!((status(&cluster, "x").pending, cores(&row(&cluster, "q").used)), (1, 0));
    assert!(events_of(&cluster, EventKind::Lost)[0].message.ends_with("its node refused it"));
    assert_eq!(run_at(&mut cluster, 0), 1);
}

#[test]
fn a_start_from_outside_passes_the_scheduler_s_own_checks() {
    let given = one_node().queue(queue("small").max("cpu=1")).pool("p", 1, "cpu=4");
    let mut cluster = with_external_runtime(given.node(cordoned(node("shut", "cpu=4", ""))));
    cluster.set_foreign("n", vec![labelled("").port("", "TCP", 80).foreign("cpu=1")]).unwrap();
    assert_eq!(["n", "shut", "unknown"].map(|name| cluster.is_ready(name)), [true, false, false]);
    let plain = || app("x", "q").tasks(1, "cpu=3");
    for (app, node, borrowed, expected) in [
        (plain(), "n", false, true),
        (plain(), "n", true, false),
        (plain(), "shut", false, false),
        (plain(), "p0", false, false),
        (plain(), "unknown", false, false),
        (plain().selecting("absent"), "n", false, false),
        (plain().among(labelled("").port("", "TCP", 80)), "n", false, false),
        (
            plain().with(|group| group.hold = Some(Hold::new(ReasonCode::Held, "It is held"))),
            "n",
            false,
            false,
        ),
        (app("x", "q").tasks(1, "cpu=4"), "n", false, false),
        (app("x", "small").tasks(1, "cpu=2"), "n", false, false),
    ] {
        let mut copy = cluster.clone();
        copy.update_app(app.0.clone()).unwrap();
        let started = copy.try_start("x", 0, task("a", node), borrowed);
        let x = status(&copy, "x");
        assert_eq!(
            (started, x.running == 1, x.pending == 0),
            (expected, expected, expected),
            "{:?} on {node}",
            app.0
        );
    }
}

#[test]
fn tasks_stay_charged_on_a_node_that_is_down_or_gone() {
    let mut cluster = with_external_runtime(one_node());
    let spec = || app("x", "q").tasks(0, "cpu=1").named("a").0;
    // How many tasks wait, and the cores that are charged on ready nodes and on others.
    let usage = |cluster: &Cluster| {
        let queue = row(cluster, "q");
        (status(cluster, "x").pending, cores(&queue.used), cores(&queue.used_not_ready))
    };
    cluster.update_app(spec()).unwrap();
    cluster.put_nodes(vec![NodeSpec { state: NodeState::Down, ..node("n", "cpu=4", "") }]).unwrap();
    run_at(&mut cluster, 1);
    assert_eq!(usage(&cluster), (0, 0, 1));
    cluster.remove_node("n");
    assert_eq!(usage(&cluster), (0, 0, 1));
    cluster.put_nodes(vec![node("n", "cpu=4", "")]).unwrap();
    cluster.update_app(spec()).unwrap();
    assert_eq!((usage(&cluster), cores(&nodes(&cluster, "").items[0].used)), ((0, 1, 0), 1));
}

#[test]
fn a_higher_priority_preempts_in_its_own_queue_and_the_victims_do_not_wait_again() {
    let names: Vec<_> = (0..30).map(|n| format!("t{n}")).collect();
    let full = given().node(node("n", "cpu=30", "")).queue(queue("q").guaranteed("cpu=30"));
    let at_max = given().node(node("n", "cpu=99", "")).queue(queue("q").max("cpu=30"));
    for given in [full, at_max] {
        let mut cluster = with_external_runtime(given);
        cluster.update_app(app("low", "q").tasks(0, "cpu=1").named(&names.join(" ")).0).unwrap();
        let high = app("high", "q").tasks(1, "cpu=25").priority(1);
        arrive(&mut cluster, 0, [app("equal", "q").tasks(1, "cpu=25"), high]);
        until(&mut cluster, 29);
        assert_eq!(cluster.schedule_without_preemption(ClusterTime(30_000)).started, 0);
        let moves = cluster.schedule(ClusterTime(30_000)).decisions;
        assert_eq!(
            (moves.starts.len(), moves.stops.len(), moves.preempted_apps),
            (1, 25, vec!["low".into()])
        );
        assert!(moves.stops.iter().all(|stop| stop.by.as_deref() == Some("high")));
        settle(&mut cluster);
        assert_eq!(running(&cluster, ["low", "equal", "high"]), [5, 0, 1]);
        assert_eq!(status(&cluster, "low").pending, 0);
        let preemptor = events_of(&cluster, EventKind::Preempted).remove(0).preemptor.unwrap();
        assert_eq!(preemptor.reason, PreemptionReason::Priority);
    }
}

#[test]
fn priority_preempts_nothing_in_another_queue_or_where_allot_runs_the_tasks() {
    let given = || one_node().queue(queue("r")).app(app("low", "q").tasks(4, "cpu=1"));
    for (mut cluster, queue) in [(with_external_runtime(given()), "r"), (given().run(), "q")] {
        arrive(&mut cluster, 1, [app("high", queue).tasks(1, "cpu=1").priority(1)]);
        settle(&mut cluster);
        assert_eq!(running(&cluster, ["low", "high"]), [4, 0]);
    }
}

#[test]
fn pinned_tasks_stay_and_work_that_never_preempts_or_is_held_takes_nothing() {
    let outcome = |over: App, owed: App| {
        let cluster = one_node().queue(queue("owed").guaranteed("cpu=4")).then([over, owed]);
        running(&cluster, ["over", "owed"])
    };
    let over = || app("over", "q").tasks(2, "cpu=1").tasks(2, "cpu=1");
    let owed = || app("owed", "owed").tasks(4, "cpu=1");
    assert_eq!(outcome(over(), owed()), [0, 4]);
    assert_eq!(outcome(over().with(|group| group.non_preemptible = true), owed()), [2, 2]);
    assert_eq!(outcome(over().with(|group| group.non_preemptible = true).gang(), owed()), [4, 0]);
    assert_eq!(outcome(over(), owed().with(|group| group.never_preempts = true)), [4, 0]);
    assert_eq!(
        outcome(over(), owed().with(|group| group.hold = Some(Hold::new(ReasonCode::Held, "")))),
        [4, 0]
    );
}

#[test]
fn a_held_group_holds_its_gang_and_says_why() {
    let held = || {
        let app = app("x", "q").tasks(1, "cpu=1").tasks(1, "cpu=9");
        app.with(|group| group.hold = Some(Hold::new(ReasonCode::Held, "Its gang lacks 2 tasks")))
    };
    for (app, started) in [(held(), 1), (held().gang(), 0)] {
        let cluster = one_node().then([app]);
        let (x, answer) = (status(&cluster, "x"), explain::why(&cluster, "x").unwrap());
        assert_eq!((x.running, cores(&x.reserved)), (started, 0));
        assert_eq!((answer.verdict, answer.reasons[0].code), (Verdict::Waits, ReasonCode::Held));
        assert_eq!(answer.summary, "It waits: its gang lacks 2 tasks.");
    }
}

#[test]
fn one_group_can_be_singled_out_to_be_explained() {
    let busy = app("busy", "q").tasks(1, "cpu=4");
    let mut cluster = one_node().then([busy, app("x", "q").tasks(1, "cpu=1").tasks(1, "cpu=2")]);
    cluster.keep_only_group("x", 1);
    let request = explain::why(&cluster, "x").unwrap().request.unwrap();
    assert_eq!(cores(&request.resources), 2);
}
