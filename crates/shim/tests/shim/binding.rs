use std::sync::Arc;

use allot_model::neighbours::Nearby;
use allot_model::report::AppState;
use allot_shim::{Link, Order, Outcome, Stage, Standing};

use crate::world::{World, foreign, id, plain, pod};

const OPEN: &str = "queues: [{name: a}]";

#[test]
fn other_schedulers_pods_take_room() {
    let mut world = World::new(OPEN, &[4, 4]);
    world.create("x/theirs", foreign(3, "n0"));
    world.create("a/p", plain(2));
    world.create("a/q", plain(3));
    world.settle();
    assert_eq!((world.node_of("a/p"), world.node_of("a/q")), (Some("n1".into()), None));
    world.change("x/theirs", |it| it.stage = Stage::Succeeded);
    world.settle();
    assert_eq!(world.node_of("a/q"), Some("n0".into()));
}

#[test]
fn pods_count_on_a_node_that_is_listed_after_them() {
    let mut world = World::new(OPEN, &[]);
    world.create("x/theirs", foreign(2, "late"));
    world.create("a/ours", plain(1));
    world.change("a/ours", |it| it.stage = Stage::Bound("late".into()));
    world.create("a/p", plain(2));
    world.settle();
    world.put_node("late", 4, &[]);
    world.settle();
    assert_eq!(world.bound(), ["a/ours"]);
}

#[test]
fn a_gated_pod_waits_for_its_gates() {
    let mut world = World::new(OPEN, &[4]);
    world.create("a/p", plain(1));
    world.change("a/p", |it| it.stage = Stage::Gated);
    world.settle();
    assert!(world.bound().is_empty());
    world.change("a/p", |it| it.stage = Stage::Waiting { nominated: None });
    world.settle();
    assert_eq!(world.bound(), ["a/p"]);
}

#[test]
fn a_refused_bind_frees_its_room_and_is_tried_again() {
    let mut world = World::new(OPEN, &[1]);
    world.create("a/denied", plain(1));
    world.create("a/next", plain(1));
    world.step();
    world.answer(&Outcome::Refused("a webhook says no".into()));
    world.settle();
    assert_eq!(world.bound(), ["a/next"]);
    world.delete("a/next");
    world.pass(2);
    assert_eq!(world.bound(), ["a/denied"]);
}

#[test]
fn a_bind_with_no_answer_keeps_its_room_and_is_sent_again() {
    let mut world = World::new(OPEN, &[1]);
    world.create("a/p", plain(1));
    world.create("a/q", plain(1));
    world.step();
    world.answer(&Outcome::Unknown("timed out".into()));
    world.step();
    world.now.0 += 1000;
    world.step();
    assert_eq!(world.kube().orders, [Order::Bind(id("a/p"), "n0".into())]);
    // The first one got through, though the watch has yet to show that.
    world.answer(&Outcome::Refused("already assigned".into()));
    world.pass(3);
    assert!(world.bound().is_empty());
    world.change("a/p", |it| it.stage = Stage::Bound("n0".into()));
    world.pass(20);
    assert_eq!(world.bound(), ["a/p"]);
}

#[test]
fn a_seat_that_another_scheduler_has_taken_meanwhile_is_not_bound() {
    let sent = 2 * Link::IN_FLIGHT;
    let mut world = World::new(OPEN, &[sent as u128 + 10]);
    (0..sent + 10).for_each(|n| world.create(&format!("a/p{n}"), plain(1)));
    world.step();
    assert_eq!(world.kube().orders.len(), sent);
    world.create("x/theirs", foreign(7, "n0"));
    world.settle();
    assert_eq!(world.bound().len(), sent + 3);
}

#[test]
fn a_rule_counts_labels_that_nobody_had_selected_on_before() {
    let mut world = World::new(OPEN, &[]);
    world.put_node("big", 64, &[("host", "big")]);
    world.put_node("small", 2, &[("host", "small")]);
    world.create("x/db", foreign(1, "big"));
    world.change("x/db", |it| it.labels = Arc::new([("app".parse().unwrap(), "db".into())].into()));
    world.create("a/filler", pod(1, |_| {}));
    world.change("a/filler", |it| it.stage = Stage::Bound("small".into()));
    world.settle();
    let mut shy = plain(1);
    let rule = Nearby { tasks: "app=db".parse().unwrap(), domain: "host".parse().unwrap() };
    Arc::make_mut(&mut shy.form).neighbours.without.push(rule);
    world.create("a/shy", shy);
    world.settle();
    assert_eq!(world.node_of("a/shy"), Some("small".into()));
}

#[test]
fn only_a_leader_with_a_current_view_binds() {
    let mut world = World::new(OPEN, &[4]);
    world.create("a/p", plain(1));
    world.kube().standing = Standing::Follower(Some("other".into()));
    world.pass(2);
    assert_eq!(world.app("a/p").state, AppState::Waiting);
    assert_eq!(world.shim.status().notes, ["This replica only reads; other schedules."]);
    world.kube().standing = Standing::Leader(2);
    world.kube().trouble = Some("the API server does not answer".into());
    world.pass(2);
    assert!(world.bound().is_empty());
    world.kube().trouble = None;
    world.settle();
    assert_eq!(world.bound(), ["a/p"]);
}

#[test]
fn a_deposed_leader_forgets_its_seats_and_sends_no_more() {
    let all = 2 * Link::IN_FLIGHT + 5;
    let mut world = World::new(OPEN, &[1000]);
    (0..all).for_each(|n| {
        world.create(&format!("a/p{n}"), pod(1, |it| it.application = Some("j".into())))
    });
    world.step();
    world.kube().standing = Standing::Follower(None);
    world.answer(&Outcome::Dropped);
    world.pass(3);
    assert!(world.bound().is_empty());
    assert_eq!((world.app("a/j").running, world.app("a/j").pending), (0, all as u64));
}
