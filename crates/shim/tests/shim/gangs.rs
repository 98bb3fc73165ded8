use allot_shim::{ActionResult, SchedulingState};

use crate::fixture::{Fixture, foreign, member};

const OPEN: &str = "queues: [{name: a, max: {cpu: 6}}]";

#[test]
fn a_gang_starts_once_all_its_pods_exist_and_fit() {
    let mut fixture = Fixture::new(OPEN, &[2, 2]);
    fixture.create("x/theirs", foreign(2, "n1"));
    (0..2).for_each(|n| fixture.create(&format!("a/p{n}"), member(1, "g", 3)));
    let (reason, message) = fixture.condition("a/p0");
    assert_eq!(reason, "Waiting");
    assert!(message.contains("only 2 of its 3 pods"), "{message}");
    fixture.create("a/p2", member(1, "g", 3));
    fixture.pass(1);
    assert!(fixture.bound().is_empty());
    fixture.delete("x/theirs");
    fixture.settle();
    assert_eq!(fixture.bound().len(), 3);
}

#[test]
fn a_gang_over_its_max_is_rejected_with_the_numbers() {
    let mut fixture = Fixture::new(OPEN, &[64]);
    (0..2).for_each(|n| fixture.create(&format!("a/p{n}"), member(4, "g", 2)));
    let message = "It was rejected: the gang needs 8 CPU at once, but the cpu max of root.a across the cluster is 6 CPU.";
    assert_eq!(fixture.condition("a/p1"), ("Rejected", message.into()));
}

/// Of a gang of two, the first is bound and the second refused.
fn half_bound() -> Fixture {
    let mut fixture = Fixture::new(OPEN, &[1, 1]);
    (0..2).for_each(|n| fixture.create(&format!("a/p{n}"), member(1, "g", 2)));
    fixture.step();
    let first = fixture.kube().actions.remove(0);
    fixture.kube().carry_out(first);
    fixture.answer(&ActionResult::Refused("conflict".into()));
    fixture.step();
    fixture
}

#[test]
fn a_partly_bound_gang_is_completed_if_it_can_be() {
    let mut fixture = half_bound();
    fixture.pass(30);
    assert_eq!((fixture.bound().len(), fixture.leaving().len()), (2, 0));
}

#[test]
fn a_gang_that_cannot_be_completed_is_released_even_by_another_leader() {
    let mut fixture = half_bound();
    let other = if fixture.node_of("a/p0").unwrap() == "n0" { "n1" } else { "n0" };
    fixture.create("x/theirs", foreign(1, other));
    fixture.restart();
    fixture.pass(15);
    assert!(fixture.leaving().is_empty());
    fixture.pass(10);
    assert_eq!(fixture.leaving(), ["a/p0"]);
}

#[test]
fn a_gang_that_was_whole_may_end_pod_by_pod() {
    let mut fixture = Fixture::new(OPEN, &[4]);
    (0..3).for_each(|n| fixture.create(&format!("a/p{n}"), member(1, "g", 3)));
    fixture.pass(1);
    fixture.change("a/p0", |it| it.state = SchedulingState::Succeeded);
    fixture.delete("a/p1");
    fixture.pass(30);
    assert!(fixture.leaving().is_empty());
}
