//! Binds, evictions, conditions and events.

use std::time::{Duration, Instant};

use allot_shim::{
    ActionResult, ApiConnection, ClusterApi, PodAction, PodId, SchedulingState, StatusUpdate,
};
use serde_json::{Value, json};

use crate::harness::{Harness, id, id_with, leading};
use crate::mock_api_server::object_requests::failure;
use crate::mock_api_server::{Behavior, MockApiServer, allot_pod};

fn with_pods(names: &[&str]) -> (MockApiServer, Harness) {
    leading(names.iter().map(|name| allot_pod(name, json!({}))))
}

fn earlier(name: &str) -> PodId {
    id_with(name, "earlier")
}

fn waiting(pod: &str, reason: &'static str, message: &str) -> (PodId, StatusUpdate) {
    (id(pod), StatusUpdate::Waiting { reason, message: message.into(), nominated: None })
}

fn event(message: &str) -> (PodId, StatusUpdate) {
    (
        id("p"),
        StatusUpdate::Event { reason: "Scheduled", message: message.into(), is_warning: false },
    )
}

/// The status of `pod`, once it has this message.
#[track_caller]
fn until_status(mock: &MockApiServer, pod: &str, message: &str) -> Value {
    let status = |state: &crate::mock_api_server::ServerState| {
        Some(state.get("pods", pod)?["status"].take())
    };
    mock.until(|state| status(state).filter(|it| it["conditions"][0]["message"] == message))
}

/// Waits until all earlier status updates have been sent, and returns the warning events' messages.
#[track_caller]
fn flush(mock: &MockApiServer, harness: &Harness) -> Vec<Value> {
    // Whatever is in one batch with the first marker is done before the second is sent.
    for _ in 0..2 {
        let marker = format!("mark {}", mock.calls("events").len());
        harness.connection.update_status(vec![event(&marker)]);
        mock.until(|state| state.calls.iter().find(|it| it.body["message"] == *marker).cloned());
    }
    let warnings = mock.calls("events").into_iter().filter(|it| it.body["type"] == "Warning");
    warnings.map(|it| it.body["message"].clone()).collect()
}

#[test]
fn a_bind_is_done_refused_or_unknown() {
    let (mock, mut harness) = with_pods(&["p"]);
    let bind = |pod| PodAction::Bind(pod, "n1".into());
    assert!(
        matches!(harness.action(bind(earlier("p"))), ActionResult::Refused(why) if why.contains("UID"))
    );
    for behavior in [
        Behavior::Refuses("binding", 504),
        Behavior::Always(200, "<html>".into()),
        Behavior::Stopped,
    ] {
        mock.change(|state| state.set_behavior(behavior));
        assert!(matches!(harness.action(bind(id("p"))), ActionResult::Unknown(_)));
    }
    mock.change(|state| state.set_behavior(Behavior::Normal));
    assert_eq!(harness.action(bind(id("p"))), ActionResult::Done);
    harness.until(|it| it.pod("p").state == SchedulingState::Bound("n1".into()));
    assert_eq!(
        harness.action(bind(id("p"))),
        ActionResult::Refused("it is already assigned".into())
    );
    assert!(mock.calls("binding").iter().all(|call| call.query.starts_with("timeout=")));

    let long = failure(403, &format!("\u{1b}[2J{}", "x".repeat(9000)));
    mock.change(|state| state.set_behavior(Behavior::Answers("binding", long)));
    let ActionResult::Refused(why) = harness.action(bind(id("p"))) else { panic!() };
    assert!(why.len() < 600 && !why.contains('\u{1b}'), "{why}");
}

#[test]
fn actions_in_flight_are_bounded_and_each_has_one_result() {
    let (mock, mut harness) = with_pods(&[]);
    mock.change(|state| state.set_behavior(Behavior::Holds("binding")));
    let all = ApiConnection::MAX_IN_FLIGHT + 10;
    harness
        .connection
        .send((0..all).map(|it| PodAction::Bind(id(&it.to_string()), "n1".into())).collect());
    mock.until(|state| state.calls_with("binding").get(ApiConnection::MAX_IN_FLIGHT - 1).cloned());
    // The Lease is kept, since those that are under way may yet take effect.
    harness.connection.resign();
    assert!(mock.get("leases", "allot").unwrap()["spec"]["holderIdentity"].is_string());
    mock.change(|state| state.set_behavior(Behavior::Normal));
    harness.until(|it| it.results.len() == all);
    assert_eq!(harness.results.iter().filter(|it| it.1 == ActionResult::Dropped).count(), 10);
    assert_eq!(mock.calls("binding").len(), ApiConnection::MAX_IN_FLIGHT);
}

#[test]
fn an_eviction_respects_budgets_dry_runs_and_uids() {
    let (mock, mut harness) = with_pods(&["p"]);
    let mut budget = failure(429, "Cannot evict pod.");
    budget["details"] = json!({"causes": [{"message": "The budget web needs 2 healthy pods"}]});
    mock.change(|state| state.set_behavior(Behavior::Answers("eviction", budget)));
    let refused =
        ActionResult::Refused("Cannot evict pod. The budget web needs 2 healthy pods".into());
    assert_eq!(harness.action(PodAction::Evict(id("p"))), refused);
    mock.change(|state| state.set_behavior(Behavior::Normal));
    for harmless in [
        PodAction::DryRunEviction(id("p")),
        PodAction::Evict(earlier("p")),
        PodAction::Evict(id("gone")),
    ] {
        assert_eq!(harness.action(harmless), ActionResult::Done);
        assert!(mock.get("pods", "p").is_some());
    }
    assert_eq!(harness.action(PodAction::Evict(id("p"))), ActionResult::Done);
    harness.until(|it| it.pods.is_empty());
}

#[test]
fn only_the_latest_condition_is_sent_and_only_once() {
    let (mock, harness) = with_pods(&["p"]);
    harness
        .connection
        .update_status(vec![waiting("p", "Waiting", "old"), waiting("p", "Waiting", "first")]);
    let since = until_status(&mock, "p", "first")["conditions"][0]["lastTransitionTime"].take();
    assert!(since.is_string());
    harness.connection.update_status(vec![waiting("p", "Waiting", "first")]);
    assert_eq!(flush(&mock, &harness), ["first"]);
    assert_eq!(mock.calls("pods/status").len(), 1);

    let second = StatusUpdate::Waiting {
        reason: "Waiting",
        message: "second".into(),
        nominated: Some("n1".into()),
    };
    harness.connection.update_status(vec![(id("p"), second)]);
    assert_eq!(until_status(&mock, "p", "second")["nominatedNodeName"], "n1");
    harness.connection.update_status(vec![waiting("p", "Rejected", "third")]);
    let last = until_status(&mock, "p", "third");
    assert_eq!(
        (&last["conditions"][0]["lastTransitionTime"], &last["nominatedNodeName"]),
        (&since, &Value::Null)
    );
    assert_eq!(flush(&mock, &harness), ["first", "third"]);
}

#[test]
fn a_pod_that_was_bound_meanwhile_is_not_marked_and_another_is_tried_again() {
    let (mock, mut harness) = with_pods(&["p", "q"]);
    mock.change(|state| state.set_behavior(Behavior::Holds("pods/status")));
    harness
        .connection
        .update_status(vec![waiting("p", "Waiting", "late"), waiting("q", "Waiting", "still")]);
    mock.until(|state| state.calls_with("pods/status").get(1).cloned());
    mock.change(|state| {
        state.patch("pods", "q", json!({"metadata": {"annotations": {"touched": "yes"}}}));
        state.patch("pods", "p", json!({"spec": {"nodeName": "n1"}}));
    });
    harness.until(|it| it.pod("p").state == SchedulingState::Bound("n1".into()));
    mock.change(|state| state.set_behavior(Behavior::Normal));
    until_status(&mock, "q", "still");
    assert_eq!(flush(&mock, &harness), ["still"]);
    assert_eq!(mock.get("pods", "p").unwrap()["status"], Value::Null);
}

#[test]
fn events_are_bounded_in_number_and_in_rate() {
    let ((mock, harness), began) = (with_pods(&[]), Instant::now());
    harness.connection.update_status((0..6000).map(|number| event(&number.to_string())).collect());
    let sent = mock.until(|state| Some(state.calls_with("events")).filter(|it| it.len() > 30));
    assert!(began.elapsed() >= Duration::from_millis(300));
    let numbers =
        sent.iter().map(|it| it.body["message"].as_str().unwrap().parse::<u32>().unwrap());
    assert_eq!(numbers.min(), Some(1000));
    assert_eq!(sent[0].body["involvedObject"]["uid"], "uid-p");
}
