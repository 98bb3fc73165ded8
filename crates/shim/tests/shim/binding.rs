use std::sync::Arc;

use allot_model::affinity::AffinityTerm;
use allot_model::report::AppState;
use allot_shim::{ActionResult, ApiConnection, Leadership, PodAction, SchedulingState};

use crate::fixture::{Fixture, foreign, id, plain, pod};

const OPEN: &str = "queues: [{name: a}]";

#[test]
fn other_schedulers_pods_take_room() {
    let mut fixture = Fixture::new(OPEN, &[4, 4]);
    fixture.create("x/theirs", foreign(3, "n0"));
    fixture.create("a/p", plain(2));
    fixture.create("a/q", plain(3));
    fixture.settle();
    assert_eq!((fixture.node_of("a/p"), fixture.node_of("a/q")), (Some("n1".into()), None));
    fixture.change("x/theirs", |it| it.state = SchedulingState::Succeeded);
    fixture.settle();
    assert_eq!(fixture.node_of("a/q"), Some("n0".into()));
}

#[test]
fn pods_count_on_a_node_that_is_listed_after_them() {
    let mut fixture = Fixture::new(OPEN, &[]);
    fixture.create("x/theirs", foreign(2, "late"));
    fixture.create("a/ours", plain(1));
    fixture.change("a/ours", |it| it.state = SchedulingState::Bound("late".into()));
    fixture.create("a/p", plain(2));
    fixture.settle();
    fixture.put_node("late", 4, &[]);
    fixture.settle();
    assert_eq!(fixture.bound(), ["a/ours"]);
}

#[test]
fn a_gated_pod_waits_for_its_gates() {
    let mut fixture = Fixture::new(OPEN, &[4]);
    fixture.create("a/p", plain(1));
    fixture.change("a/p", |it| it.state = SchedulingState::Gated);
    fixture.settle();
    assert!(fixture.bound().is_empty());
    fixture.change("a/p", |it| it.state = SchedulingState::Waiting { nominated: None });
    fixture.settle();
    assert_eq!(fixture.bound(), ["a/p"]);
}

#[test]
fn a_refused_bind_frees_its_room_and_is_tried_again() {
    let mut fixture = Fixture::new(OPEN, &[1]);
    fixture.create("a/denied", plain(1));
    fixture.create("a/next", plain(1));
    fixture.step();
    fixture.answer(&ActionResult::Refused("a webhook says no".into()));
    fixture.settle();
    assert_eq!(fixture.bound(), ["a/next"]);
    fixture.delete("a/next");
    fixture.pass(2);
    assert_eq!(fixture.bound(), ["a/denied"]);
}

#[test]
fn a_bind_with_no_answer_keeps_its_room_and_is_sent_again() {
    let mut fixture = Fixture::new(OPEN, &[1]);
    fixture.create("a/p", plain(1));
    fixture.create("a/q", plain(1));
    fixture.step();
    fixture.answer(&ActionResult::Unknown("timed out".into()));
    fixture.step();
    fixture.now.0 += 1000;
    fixture.step();
    assert_eq!(fixture.kube().actions, [PodAction::Bind(id("a/p"), "n0".into())]);
    // The first one got through, though the watch has yet to show that.
    fixture.answer(&ActionResult::Refused("already assigned".into()));
    fixture.pass(3);
    assert!(fixture.bound().is_empty());
    fixture.change("a/p", |it| it.state = SchedulingState::Bound("n0".into()));
    fixture.pass(20);
    assert_eq!(fixture.bound(), ["a/p"]);
}

#[test]
fn a_placement_that_another_scheduler_has_taken_meanwhile_is_not_bound() {
    let sent = 2 * ApiConnection::MAX_IN_FLIGHT;
    let mut fixture = Fixture::new(OPEN, &[sent as u128 + 10]);
    (0..sent + 10).for_each(|n| fixture.create(&format!("a/p{n}"), plain(1)));
    fixture.step();
    assert_eq!(fixture.kube().actions.len(), sent);
    fixture.create("x/theirs", foreign(7, "n0"));
    fixture.settle();
    assert_eq!(fixture.bound().len(), sent + 3);
}

#[test]
fn a_rule_counts_labels_that_nobody_had_selected_on_before() {
    let mut fixture = Fixture::new(OPEN, &[]);
    fixture.put_node("big", 64, &[("host", "big")]);
    fixture.put_node("small", 2, &[("host", "small")]);
    fixture.create("x/db", foreign(1, "big"));
    fixture.change("x/db", |it| {
        let rules = Arc::make_mut(&mut Arc::make_mut(&mut it.requirements).affinity);
        rules.labels = [("app".parse().unwrap(), "db".into())].into();
    });
    fixture.create("a/filler", pod(1, |_| {}));
    fixture.change("a/filler", |it| it.state = SchedulingState::Bound("small".into()));
    fixture.settle();
    let mut shy = plain(1);
    let rule = AffinityTerm { tasks: "app=db".parse().unwrap(), domain: "host".parse().unwrap() };
    Arc::make_mut(&mut Arc::make_mut(&mut shy.requirements).affinity).anti_affinity.push(rule);
    fixture.create("a/shy", shy);
    fixture.settle();
    assert_eq!(fixture.node_of("a/shy"), Some("small".into()));
}

#[test]
fn only_a_leader_with_a_current_view_binds() {
    let mut fixture = Fixture::new(OPEN, &[4]);
    fixture.create("a/p", plain(1));
    fixture.kube().leadership = Leadership::Follower(Some("other".into()));
    fixture.pass(2);
    assert_eq!(fixture.app("a/p").state, AppState::Waiting);
    assert_eq!(fixture.shim.status().notes, ["This replica only reads; other schedules."]);
    fixture.kube().leadership = Leadership::Leader(2);
    fixture.kube().watch_error = Some("the API server does not answer".into());
    fixture.pass(2);
    assert!(fixture.bound().is_empty());
    fixture.kube().watch_error = None;
    fixture.settle();
    assert_eq!(fixture.bound(), ["a/p"]);
}

#[test]
fn a_deposed_leader_forgets_its_placements_and_sends_no_more() {
    let all = 2 * ApiConnection::MAX_IN_FLIGHT + 5;
    let mut fixture = Fixture::new(OPEN, &[1000]);
    (0..all).for_each(|n| {
        fixture.create(&format!("a/p{n}"), pod(1, |it| it.application = Some("j".into())))
    });
    fixture.step();
    fixture.kube().leadership = Leadership::Follower(None);
    fixture.answer(&ActionResult::Dropped);
    fixture.pass(3);
    assert!(fixture.bound().is_empty());
    assert_eq!((fixture.app("a/j").running, fixture.app("a/j").pending), (0, all as u64));
}
