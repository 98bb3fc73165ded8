//! Who leads, and from when until when.

use std::time::{Duration, Instant};

use allot_shim::{
    ActionResult, ClusterApi, ConnectionOptions, Leadership, PodAction, SchedulingState,
};
use serde_json::{Value, json};

use crate::harness::{Harness, id, options};
use crate::mock_api_server::{Behavior, MockApiServer, allot_pod};

fn brief(mock: &MockApiServer) -> ConnectionOptions {
    ConnectionOptions { lease: Duration::from_secs(2), ..options(mock) }
}

/// Its time is long past, which must not matter.
fn held_by_rival(seconds: u32) -> Value {
    let spec = json!({"holderIdentity": "rival", "leaseDurationSeconds": seconds, "renewTime": "2001-01-01T00:00:00.000000Z"});
    json!({"metadata": {"name": "allot"}, "spec": spec})
}

fn bind() -> PodAction {
    PodAction::Bind(id("p"), "n1".into())
}

#[test]
fn a_silent_leader_is_waited_for_and_its_last_binds_are_seen() {
    let (mock, began) = (MockApiServer::start(), Instant::now());
    mock.change(|state| {
        state.put("leases", held_by_rival(600));
        state.put("pods", allot_pod("p", json!({})));
    });
    let mut harness = Harness::start(brief(&mock));
    harness.until(|it| {
        it.watch_error.is_none() && it.leadership == Leadership::Follower(Some("rival".into()))
    });
    assert_eq!(harness.action(bind()), ActionResult::Dropped);
    mock.change(|state| {
        state.put_unseen("pods", allot_pod("p", json!({"spec": {"nodeName": "n2"}})));
        state.put("leases", held_by_rival(1));
    });
    harness.until(|it| matches!(it.leadership, Leadership::Leader(_)));
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_eq!(harness.pod("p").state, SchedulingState::Bound("n2".into()));
    assert_eq!(mock.get("leases", "allot").unwrap()["spec"]["leaseTransitions"], 1);
    assert!(mock.calls("binding").is_empty());
}

#[test]
fn a_leader_that_cannot_renew_stops_and_later_has_a_new_term() {
    let mock = MockApiServer::start();
    mock.change(|state| state.put("pods", allot_pod("p", json!({}))));
    let mut harness = Harness::leading(brief(&mock));
    let first = harness.leadership.clone();
    mock.change(|state| state.set_behavior(Behavior::Holds("leases")));
    harness.until(|it| it.leadership == Leadership::Follower(None));
    assert_eq!(harness.action(bind()), ActionResult::Dropped);
    mock.change(|state| state.set_behavior(Behavior::Normal));
    harness.until(Harness::leads);
    assert_ne!(harness.leadership, first);
    assert!(mock.calls("binding").is_empty());
}

#[test]
fn a_leader_that_finds_another_holder_stops_before_its_update_is_taken() {
    let mock = MockApiServer::start();
    let mut harness = Harness::leading(brief(&mock));
    mock.change(|state| {
        state.put("leases", held_by_rival(600));
        state.calls.clear();
    });
    mock.until(|state| state.calls_with("GET leases").get(1).cloned());
    assert_eq!(harness.action(bind()), ActionResult::Dropped);
    assert_eq!(harness.leadership, Leadership::Follower(Some("rival".into())));
    assert_eq!(mock.get("leases", "allot").unwrap()["spec"]["holderIdentity"], "rival");
}

#[test]
fn a_leader_that_resigns_is_not_waited_for() {
    let mock = MockApiServer::start();
    let mut first = Harness::leading(options(&mock));
    let mut second = Harness::start(brief(&mock));
    second.until(|it| matches!(it.leadership, Leadership::Follower(Some(_))));
    first.connection.resign();
    assert_eq!(first.action(bind()), ActionResult::Dropped);
    second.until(Harness::leads);
    first.connection.resign();
}

#[test]
fn a_lease_that_is_denied_is_noted() {
    let mock = MockApiServer::start();
    mock.change(|state| state.set_behavior(Behavior::Refuses("leases", 403)));
    let mut harness = Harness::start(brief(&mock));
    harness.until(|it| it.notes.iter().any(|note| note.contains("election")));
    mock.change(|state| state.set_behavior(Behavior::Normal));
    harness.until(|it| it.leads() && it.notes.is_empty());
}
