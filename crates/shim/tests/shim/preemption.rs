use std::sync::Arc;

use allot_shim::{PodInfo, SchedulingState, StatusUpdate};

use crate::fixture::{Fixture, id, plain, pod};

const SHARED: &str = "
scheduling: {preemptAfter: 2s}
queues: [{name: owed, guaranteed: {cpu: 4}}, {name: a}, {name: b}]";

/// `a` fills a node of 4 cores with two pods, and then `owed` asks for `wanted`.
fn contended(wanted: PodInfo) -> Fixture {
    let mut fixture = Fixture::new(SHARED, &[4]);
    (0..2).for_each(|n| {
        fixture.create(&format!("a/p{n}"), pod(2, |it| it.application = Some("j".into())))
    });
    fixture.settle();
    fixture.create("owed/p", wanted);
    fixture
}

#[test]
fn the_freed_room_is_kept_for_the_pod_that_it_was_freed_for() {
    let mut fixture = contended(plain(4));
    fixture.pass(4);
    assert_eq!(fixture.leaving(), ["a/p0", "a/p1"]);
    assert_eq!((fixture.app("a/j").running, fixture.app("owed/p").pending), (2, 1));
    let nominated = |(pod, status_update): &(_, StatusUpdate)| {
        *pod == id("owed/p")
            && matches!(status_update, StatusUpdate::Waiting { nominated: Some(_), .. })
    };
    assert!(fixture.kube().status_updates.iter().any(nominated));
    fixture.delete("a/p0");
    fixture.create("b/eager", plain(1));
    fixture.pass(5);
    assert_eq!(fixture.bound(), ["a/p1"]);
    fixture.delete("a/p1");
    fixture.settle();
    assert_eq!(fixture.bound(), ["owed/p"]);
}

#[test]
fn a_new_leader_keeps_a_nomination_and_evicts_nobody_else() {
    let mut fixture = contended(plain(2));
    fixture.create("a/older", plain(2));
    fixture.pass(4);
    let victim = fixture.leaving().remove(0);
    fixture.change("owed/p", |it| {
        it.state = SchedulingState::Waiting { nominated: Some("n0".into()) }
    });
    fixture.restart();
    fixture.pass(10);
    assert_eq!(fixture.leaving(), [victim.as_str()]);
    fixture.delete(&victim);
    fixture.settle();
    assert!(fixture.node_of("owed/p").is_some());
}

#[test]
fn a_budget_holds_a_preemption_until_it_allows_it() {
    let mut fixture = contended(plain(2));
    fixture.kube().budget_namespace = "a";
    fixture.kube().budget = Some(0);
    fixture.pass(20);
    assert_eq!((fixture.leaving().len(), fixture.app("a/j").preempted), (0, 0));
    fixture.kube().status_updates.clear();
    let (_, message) = fixture.condition("owed/p");
    assert!(message.ends_with(": the disruption budget allows none."), "{message}");
    fixture.kube().budget = Some(1);
    fixture.pass(40);
    assert_eq!(fixture.leaving().len(), 1);
}

#[test]
fn a_victim_that_no_budget_guards_is_taken_instead() {
    let mut fixture = Fixture::new(SHARED, &[4]);
    fixture.create("b/free", plain(2));
    fixture.pass(1);
    fixture.create("a/guarded", plain(2));
    fixture.settle();
    fixture.kube().budget_namespace = "a";
    fixture.kube().budget = Some(0);
    fixture.create("owed/p", plain(2));
    fixture.pass(6);
    assert_eq!(fixture.leaving(), ["b/free"]);
}

#[test]
fn a_preemption_that_a_budget_stops_half_way_is_given_up() {
    let mut fixture = contended(plain(4));
    fixture.kube().budget_namespace = "a";
    fixture.kube().budget = Some(1);
    fixture.pass(4);
    let gone = fixture.leaving().remove(0);
    fixture.delete(&gone);
    fixture.create("b/small", plain(1));
    fixture.pass(50);
    assert_eq!(fixture.node_of("b/small"), None);
    fixture.pass(20);
    assert_eq!((fixture.node_of("b/small").is_some(), fixture.node_of("owed/p")), (true, None));
}

#[test]
fn a_pod_that_never_preempts_waits() {
    let mut fixture = contended(pod(2, |it| it.never_preempts = true));
    fixture.pass(10);
    assert!(fixture.leaving().is_empty());
    fixture
        .change("owed/p", |it| Arc::make_mut(it.intent.as_mut().unwrap()).never_preempts = false);
    fixture.pass(10);
    assert_eq!(fixture.leaving().len(), 1);
}

#[test]
fn higher_priority_goes_first() {
    let mut fixture = Fixture::new(SHARED, &[1]);
    fixture.create("a/low", plain(1));
    fixture.create("a/high", pod(1, |it| it.priority = 10));
    fixture.settle();
    assert_eq!(fixture.bound(), ["a/high"]);
}
