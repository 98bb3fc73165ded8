use allot_shim::{Outcome, Stage};

use crate::world::{World, foreign, member};

const OPEN: &str = "queues: [{name: a, max: {cpu: 6}}]";

#[test]
fn a_gang_starts_once_all_its_pods_exist_and_fit() {
    let mut world = World::new(OPEN, &[2, 2]);
    world.create("x/theirs", foreign(2, "n1"));
    (0..2).for_each(|n| world.create(&format!("a/p{n}"), member(1, "g", 3)));
    let (reason, message) = world.condition("a/p0");
    assert_eq!(reason, "Waiting");
    assert!(message.contains("only 2 of its 3 pods"), "{message}");
    world.create("a/p2", member(1, "g", 3));
    world.pass(1);
    assert!(world.bound().is_empty());
    world.delete("x/theirs");
    world.settle();
    assert_eq!(world.bound().len(), 3);
}

#[test]
fn a_gang_over_its_max_is_rejected_with_the_numbers() {
    let mut world = World::new(OPEN, &[64]);
    (0..2).for_each(|n| world.create(&format!("a/p{n}"), member(4, "g", 2)));
    let message = "It was rejected: the gang needs 8 CPU at once, but the cpu max of root.a across the cluster is 6 CPU.";
    assert_eq!(world.condition("a/p1"), ("Rejected", message.into()));
}

/// Of a gang of two, the first is bound and the second refused.
fn half_bound() -> World {
    let mut world = World::new(OPEN, &[1, 1]);
    (0..2).for_each(|n| world.create(&format!("a/p{n}"), member(1, "g", 2)));
    world.step();
    let first = world.kube().orders.remove(0);
    world.kube().carry_out(first);
    world.answer(&Outcome::Refused("conflict".into()));
    world.step();
    world
}

#[test]
fn a_partly_bound_gang_is_completed_if_it_can_be() {
    let mut world = half_bound();
    world.pass(30);
    assert_eq!((world.bound().len(), world.leaving().len()), (2, 0));
}

#[test]
fn and_else_released_even_by_another_leader() {
    let mut world = half_bound();
    let other = if world.node_of("a/p0").unwrap() == "n0" { "n1" } else { "n0" };
    world.create("x/theirs", foreign(1, other));
    world.restart();
    world.pass(15);
    assert!(world.leaving().is_empty());
    world.pass(10);
    assert_eq!(world.leaving(), ["a/p0"]);
}

#[test]
fn a_gang_that_was_whole_may_end_pod_by_pod() {
    let mut world = World::new(OPEN, &[4]);
    (0..3).for_each(|n| world.create(&format!("a/p{n}"), member(1, "g", 3)));
    world.pass(1);
    world.change("a/p0", |it| it.stage = Stage::Succeeded);
    world.delete("a/p1");
    world.pass(30);
    assert!(world.leaving().is_empty());
}
