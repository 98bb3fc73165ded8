//! What starts, where and when.

use allot_core::ClusterTime;
use allot_model::report::AppState;
use allot_model::spec::{AppSpec, NodeSpec, NodeTerm};
use allot_model::{Taint, TaintEffect, Toleration};

use crate::builders::*;

#[test]
fn work_capped_on_one_partition_spills_to_the_next() {
    let cluster = given()
        .pool("a", 1, "cpu=100")
        .pool("b", 1, "cpu=100")
        .queue(queue("q").max_on("a", "cpu=4").max_on("b", "cpu=100"))
        .app(app("x", "q").on("a b").tasks(6, "cpu=1"))
        .run();
    check(&cluster, "q@a", "cpu", "used 4, max 4 from q, headroom 0 by q");
    check(&cluster, "q@b", "cpu", "used 2, max 100 from q, headroom 98 by q");
}

#[test]
fn a_task_goes_only_to_a_ready_node_that_it_selects_and_tolerates() {
    let taint = Taint { key: "t".into(), value: String::new(), effect: TaintEffect::NoSchedule };
    let work = |id| app(id, "root").tasks(9, "cpu=1").selecting("disk=ssd");
    let cluster = given()
        .node(node("hdd", "cpu=1", "disk=hdd"))
        .node(node("ssd", "cpu=1", "disk=ssd"))
        .node(cordoned(node("cordoned", "cpu=1", "disk=ssd")))
        .node(NodeSpec { taints: vec![taint], ..node("tainted", "cpu=1", "disk=ssd") })
        .app(work("plain"))
        .app(
            work("tolerant")
                .with(|group| group.constraints.tolerations.push(Toleration::default())),
        )
        .run();
    assert_eq!(hosts(&cluster, "plain"), ["ssd"]);
    assert_eq!(hosts(&cluster, "tolerant"), ["tainted"]);
}

#[test]
fn any_term_of_an_affinity_will_do_and_an_empty_one_matches_nothing() {
    let terms = vec![
        NodeTerm::default(),
        NodeTerm { named: vec!["n0".into()], ..NodeTerm::default() },
        NodeTerm { selector: parse("k"), not_named: vec!["k0".into()], named: Vec::new() },
    ];
    let cluster = given()
        .nodes("n", 2, "cpu=1", "")
        .nodes("k", 2, "cpu=1", "k=1")
        .app(app("x", "root").tasks(4, "cpu=1").with(|group| group.constraints.any_of = terms))
        .run();
    assert_eq!(hosts(&cluster, "x"), ["k1", "n0"]);
}

#[test]
fn queues_take_turns_and_within_one_priority_goes_before_arrival() {
    let one = |id, queue| app(id, queue).tasks(1, "cpu=1");
    let cluster = given()
        .node(node("n", "cpu=3", ""))
        .queue(queue("a"))
        .queue(queue("b"))
        .app(one("first", "a"))
        .app(one("second", "a"))
        .app(one("urgent", "a").priority(1))
        .app(one("other", "b"))
        .run();
    let running = ["first", "second", "urgent", "other"].map(|id| status(&cluster, id).running);
    assert_eq!(running, [1, 0, 1, 1]);
}

#[test]
fn work_that_cannot_start_says_why_and_holds_up_nothing() {
    let cluster = given()
        .node(node("n", "cpu=4", ""))
        .queue(queue("q").max("cpu=2"))
        .queue(queue("free"))
        .app(app("capped", "q").tasks(1, "cpu=3"))
        .app(app("large", "free").tasks(1, "cpu=5"))
        .app(app("picky", "free").tasks(1, "cpu=1").selecting("k"))
        .app(app("small", "free").tasks(1, "cpu=1"))
        .run();
    assert_eq!(
        ["capped", "large", "picky", "small"].map(|id| status(&cluster, id).message),
        [
            "root.q has too little left of its max of 2 CPU across the cluster for its next task",
            "The matching nodes on default have no room for its next task (5 CPU a task)",
            "No ready node in its partitions suits its selector and tolerations",
            "",
        ]
    );
    assert_eq!(hosts(&cluster, "small"), ["n"]);
}

#[test]
fn a_sources_reason_gives_way_once_the_scheduler_has_tried() {
    let said = |app: App| App(AppSpec { message: Some("0/1 nodes are available".into()), ..app.0 });
    let mut cluster = given()
        .node(node("n", "cpu=1", ""))
        .app(said(app("fits", "root").tasks(1, "cpu=1")))
        .app(said(app("waits", "root").tasks(1, "cpu=1")))
        .build();
    assert_eq!(status(&cluster, "fits").message, "0/1 nodes are available");
    run_at(&mut cluster, 0);
    assert_eq!(status(&cluster, "fits").message, "");
    assert!(status(&cluster, "waits").message.contains("have no room"));
}

#[test]
fn a_task_larger_than_any_node_sleeps_through_the_end_of_other_work() {
    let mut cluster = given()
        .node(node("n", "cpu=4", ""))
        .app(app("small", "root").tasks(1, "cpu=1"))
        .app(app("huge", "root").tasks(1, "cpu=5"))
        .run();
    assert!(cluster.remove_app("small"));
    assert_eq!(cluster.next_wake(), None);
    cluster.put_nodes(vec![node("large", "cpu=8", "")]).unwrap();
    assert_eq!(run_at(&mut cluster, 1), 1);
}

#[test]
fn an_application_cap_holds_for_the_whole_subtree_until_one_ends() {
    let one = |id, queue| app(id, queue).tasks(1, "cpu=1").lasting(10);
    let mut cluster = given()
        .node(node("n", "cpu=100", ""))
        .queue(queue("top").applications(2))
        .queue(queue("top.a"))
        .queue(queue("top.b"))
        .app(one("x", "top.a"))
        .app(one("y", "top.b"))
        .app(one("z", "top.a"))
        .run();
    assert_eq!(status(&cluster, "z").message, "root.top already runs its max of 2 applications");
    assert_eq!((run_at(&mut cluster, 9), run_at(&mut cluster, 10)), (0, 1));
    let states = ["x", "z"].map(|id| status(&cluster, id).state);
    assert_eq!(states, [AppState::Finished, AppState::Running]);
}

#[test]
fn the_tasks_of_a_node_that_leaves_wait_again() {
    let mut cluster =
        given().nodes("n", 2, "cpu=1", "").app(app("x", "root").tasks(2, "cpu=1")).run();
    assert!(cluster.remove_node("n0") && !cluster.remove_node("n0"));
    assert_eq!((hosts(&cluster, "x"), status(&cluster, "x").pending), (vec!["n1".into()], 1));
    cluster.put_nodes(vec![node("n2", "cpu=1", "")]).unwrap();
    run_at(&mut cluster, 1);
    assert_eq!(hosts(&cluster, "x"), ["n1", "n2"]);
}

#[test]
fn a_round_on_one_copy_leaves_the_other_as_it_was() {
    let start = given().node(node("n", "cpu=1", "")).build();
    let (mut one, mut other) = (start.clone(), start);
    one.submit(app("x", "root").tasks(0, "").tasks(1, "cpu=1").0).unwrap();
    other.submit(app("y", "root").tasks(1, "cpu=9").0).unwrap();
    assert_eq!(one.version(), other.version());

    one.schedule(ClusterTime(0));
    assert_eq!((status(&one, "x").running, status(&other, "y").running), (1, 0));
}

#[test]
fn the_same_description_gives_the_same_places() {
    let given = given().nodes("n", 40, "cpu=4", "").app(app("x", "root").tasks(70, "cpu=1"));
    assert_eq!(hosts(&given.clone().run(), "x"), hosts(&given.run(), "x"));
}

#[test]
fn time_alone_makes_no_new_revision_and_a_round_or_an_ending_does() {
    let job = app("x", "root").tasks(1, "cpu=1").lasting(10);
    let mut cluster = given().node(node("n", "cpu=1", "")).app(job).build();
    cluster.advance(ClusterTime(0));
    let waiting = cluster.revision().clone();
    cluster.schedule(ClusterTime(0));
    let running = cluster.revision().clone();
    assert_ne!(waiting, running);

    cluster.advance(ClusterTime(9_999));
    assert_eq!(*cluster.revision(), running);
    cluster.advance(ClusterTime(10_000));
    assert_ne!(*cluster.revision(), running);
}

#[test]
fn a_new_label_wakes_only_the_work_that_selects_by_it() {
    let job = app("x", "root").tasks(1, "cpu=1").selecting("zone=b");
    let mut cluster = given().node(node("n", "cpu=1", "zone=a")).app(job).run();
    crate::clock::settle(&mut cluster);
    let mut wakes = |labels| {
        cluster.put_nodes(vec![node("n", "cpu=1", labels)]).unwrap();
        cluster.next_wake() == cluster.now()
    };
    assert!(!wakes("zone=a"));
    assert!(!wakes("zone=a rack=1"));
    assert!(wakes("zone=b"));
}
