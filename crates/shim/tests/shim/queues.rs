use allot_model::report::AppState;
use allot_shim::{PodInfo, SchedulingState};

use crate::fixture::{Fixture, plain, pod};

fn named(queue: &str) -> PodInfo {
    pod(1, |it| it.queue = Some(queue.into()))
}

#[test]
fn a_queue_is_named_else_placed_else_the_namespaces() {
    let yaml = "
queues: [{name: org, queues: [{name: ml}, {name: web}]}, {name: night}]
placement: [{queue: night, tags: {namespace: cron}}]";
    let mut fixture = Fixture::new(yaml, &[16]);
    for (name, info, queue) in [
        ("x/by-path", named("root.org.ml"), "root.org.ml"),
        ("x/by-name", named("web"), "root.org.web"),
        ("cron/by-rule", plain(1), "root.night"),
        ("ml/by-namesake", plain(1), "root.org.ml"),
        ("new/own", plain(1), "root.new"),
    ] {
        fixture.create(name, info);
        fixture.settle();
        assert_eq!(
            (fixture.app(name).queue.as_str(), fixture.node_of(name).is_some()),
            (queue, true)
        );
    }
}

#[test]
fn a_namespaces_own_queue_reaches_no_pool_and_goes_with_its_pods() {
    let mut fixture =
        Fixture::new("partitions: [{name: gpu, selector: gpu}]\nqueues: [{name: a}]", &[]);
    fixture.put_node("g", 8, &[("gpu", "yes")]);
    fixture.create("new/p", pod(1, |it| it.partitions = vec!["gpu".parse().unwrap()]));
    assert_eq!(fixture.condition("new/p").0, "Rejected");
    fixture.delete("new/p");
    fixture.settle();
    assert_eq!(fixture.shim.actual().describe_config().queues.len(), 2);
}

#[test]
fn an_acl_keeps_other_namespaces_out() {
    let mut fixture = Fixture::new("queues: [{name: ml, acl: {namespaces: [team-*]}}]", &[4]);
    fixture.create("team-a/p", named("ml"));
    fixture.create("guest/p", named("ml"));
    let message = "It was rejected. Queue root.ml does not admit namespace `guest`: its ACL does not list it.";
    assert_eq!(fixture.condition("guest/p"), ("Rejected", message.into()));
    assert_eq!(fixture.bound(), ["team-a/p"]);
    assert_eq!(fixture.app("guest/p").state, AppState::Rejected);
}

#[test]
fn a_bound_pod_of_an_unknown_queue_still_fills_its_node() {
    let mut fixture = Fixture::new("queues: [{name: vision}]", &[1]);
    fixture
        .create("x/old", PodInfo { state: SchedulingState::Bound("n0".into()), ..named("gone") });
    fixture.create("x/typo", named("visoin"));
    fixture.create("x/new", named("vision"));
    let (_, message) = fixture.condition("x/typo");
    assert!(message.ends_with("does not exist; did you mean root.vision?"), "{message}");
    assert_eq!(fixture.bound(), ["x/old"]);
    fixture.delete("x/old");
    fixture.settle();
    assert_eq!(fixture.bound(), ["x/new"]);
}

#[test]
fn pods_without_a_queue_join_their_driver_and_others_part_from_it() {
    let mut fixture = Fixture::new("queues: [{name: a}, {name: b}]", &[8]);
    for (name, queue) in [("driver", Some("a")), ("executor", None), ("stray", Some("b"))] {
        let info =
            pod(1, |it| (it.application, it.queue) = (Some("job".into()), queue.map(Into::into)));
        fixture.create(&format!("x/{name}"), info);
    }
    fixture.settle();
    let seen =
        ["x/job", "x/job@b"].map(|id| (fixture.app(id).queue.to_string(), fixture.app(id).running));
    assert_eq!(seen, [("root.a".into(), 2), ("root.b".into(), 1)]);
}

#[test]
fn a_restart_finds_the_quota_as_used_as_it_was() {
    let mut fixture = Fixture::new("queues: [{name: a, max: {cpu: 2}}]", &[8]);
    (0..3).for_each(|n| fixture.create(&format!("a/p{n}"), plain(1)));
    fixture.settle();
    fixture.restart();
    fixture.pass(1);
    assert_eq!(fixture.bound(), ["a/p0", "a/p1"]);
}
