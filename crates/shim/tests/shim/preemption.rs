use std::sync::Arc;

use allot_shim::{Notice, PodView, Stage};

use crate::world::{World, id, plain, pod};

const SHARED: &str = "
scheduling: {preemptAfter: 2s}
queues: [{name: owed, guaranteed: {cpu: 4}}, {name: a}, {name: b}]";

/// `a` fills a node of 4 cores with two pods, and then `owed` asks for `wanted`.
fn contended(wanted: PodView) -> World {
    let mut world = World::new(SHARED, &[4]);
    (0..2).for_each(|n| {
        world.create(&format!("a/p{n}"), pod(2, |it| it.application = Some("j".into())))
    });
    world.settle();
    world.create("owed/p", wanted);
    world
}

#[test]
fn the_freed_room_is_kept_for_the_pod_that_it_was_freed_for() {
    let mut world = contended(plain(4));
    world.pass(4);
    assert_eq!(world.leaving(), ["a/p0", "a/p1"]);
    assert_eq!((world.app("a/j").running, world.app("owed/p").pending), (2, 1));
    let nominated = |(pod, notice): &(_, Notice)| {
        *pod == id("owed/p") && matches!(notice, Notice::Waiting { nominated: Some(_), .. })
    };
    assert!(world.kube().notices.iter().any(nominated));
    world.delete("a/p0");
    world.create("b/eager", plain(1));
    world.pass(5);
    assert_eq!(world.bound(), ["a/p1"]);
    world.delete("a/p1");
    world.settle();
    assert_eq!(world.bound(), ["owed/p"]);
}

#[test]
fn a_new_leader_keeps_it_too_and_evicts_nobody_else() {
    let mut world = contended(plain(2));
    world.create("a/older", plain(2));
    world.pass(4);
    let victim = world.leaving().remove(0);
    world.change("owed/p", |it| it.stage = Stage::Waiting { nominated: Some("n0".into()) });
    world.restart();
    world.pass(10);
    assert_eq!(world.leaving(), [victim.as_str()]);
    world.delete(&victim);
    world.settle();
    assert!(world.node_of("owed/p").is_some());
}

#[test]
fn a_budget_holds_a_preemption_until_it_allows_it() {
    let mut world = contended(plain(2));
    world.kube().guarded = "a";
    world.kube().budget = Some(0);
    world.pass(20);
    assert_eq!((world.leaving().len(), world.app("a/j").preempted), (0, 0));
    world.kube().notices.clear();
    let (_, message) = world.condition("owed/p");
    assert!(message.ends_with(": the disruption budget allows none."), "{message}");
    world.kube().budget = Some(1);
    world.pass(40);
    assert_eq!(world.leaving().len(), 1);
}

#[test]
fn a_victim_that_no_budget_guards_is_taken_instead() {
    let mut world = World::new(SHARED, &[4]);
    world.create("b/free", plain(2));
    world.pass(1);
    world.create("a/guarded", plain(2));
    world.settle();
    world.kube().guarded = "a";
    world.kube().budget = Some(0);
    world.create("owed/p", plain(2));
    world.pass(6);
    assert_eq!(world.leaving(), ["b/free"]);
}

#[test]
fn a_preemption_that_a_budget_stops_half_way_is_given_up() {
    let mut world = contended(plain(4));
    world.kube().guarded = "a";
    world.kube().budget = Some(1);
    world.pass(4);
    let gone = world.leaving().remove(0);
    world.delete(&gone);
    world.create("b/small", plain(1));
    world.pass(50);
    assert_eq!(world.node_of("b/small"), None);
    world.pass(20);
    assert_eq!((world.node_of("b/small").is_some(), world.node_of("owed/p")), (true, None));
}

#[test]
fn a_pod_that_never_preempts_waits() {
    let mut world = contended(pod(2, |it| it.never_preempts = true));
    world.pass(10);
    assert!(world.leaving().is_empty());
    world.change("owed/p", |it| Arc::make_mut(it.wish.as_mut().unwrap()).never_preempts = false);
    world.pass(10);
    assert_eq!(world.leaving().len(), 1);
}

#[test]
fn higher_priority_goes_first() {
    let mut world = World::new(SHARED, &[1]);
    world.create("a/low", plain(1));
    world.create("a/high", pod(1, |it| it.priority = 10));
    world.settle();
    assert_eq!(world.bound(), ["a/high"]);
}
