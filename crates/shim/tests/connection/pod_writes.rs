//! Binds, evictions, conditions and events.

use std::time::{Duration, Instant};

use allot_shim::{Link, Notice, Order, Outcome, PodId, Stage};
use serde_json::{Value, json};

use crate::harness::{Linked, id, id_with, leading};
use crate::mock_api_server::object_requests::failure;
use crate::mock_api_server::{Mock, Mood, ours};

fn with_pods(names: &[&str]) -> (Mock, Linked) {
    leading(names.iter().map(|name| ours(name, json!({}))))
}

fn earlier(name: &str) -> PodId {
    id_with(name, "earlier")
}

fn waiting(pod: &str, reason: &'static str, message: &str) -> (PodId, Notice) {
    (id(pod), Notice::Waiting { reason, message: message.into(), nominated: None })
}

fn event(message: &str) -> (PodId, Notice) {
    (id("p"), Notice::Event { reason: "Scheduled", message: message.into(), is_warning: false })
}

/// The status of `pod`, once it has this message.
#[track_caller]
fn until_told(mock: &Mock, pod: &str, message: &str) -> Value {
    let status =
        |state: &crate::mock_api_server::State| Some(state.get("pods", pod)?["status"].take());
    mock.until(|state| status(state).filter(|it| it["conditions"][0]["message"] == message))
}

/// Waits until all that was told before has been sent, and gives the messages of its events.
#[track_caller]
fn flush(mock: &Mock, linked: &Linked) -> Vec<Value> {
    // Whatever goes out in one turn with the first is done before the second goes out.
    for _ in 0..2 {
        let mark = format!("mark {}", mock.calls("events").len());
        linked.link.tell(vec![event(&mark)]);
        mock.until(|state| state.calls.iter().find(|it| it.body["message"] == *mark).cloned());
    }
    let warnings = mock.calls("events").into_iter().filter(|it| it.body["type"] == "Warning");
    warnings.map(|it| it.body["message"].clone()).collect()
}

#[test]
fn a_bind_is_done_refused_or_unknown() {
    let (mock, mut linked) = with_pods(&["p"]);
    let bind = |pod| Order::Bind(pod, "n1".into());
    assert!(
        matches!(linked.order(bind(earlier("p"))), Outcome::Refused(why) if why.contains("UID"))
    );
    for mood in [Mood::Refuses("binding", 504), Mood::Always(200, "<html>".into()), Mood::Stopped] {
        mock.change(|state| state.set_mood(mood));
        assert!(matches!(linked.order(bind(id("p"))), Outcome::Unknown(_)));
    }
    mock.change(|state| state.set_mood(Mood::Normal));
    assert_eq!(linked.order(bind(id("p"))), Outcome::Done);
    linked.until(|it| it.pod("p").stage == Stage::Bound("n1".into()));
    assert_eq!(linked.order(bind(id("p"))), Outcome::Refused("it is already assigned".into()));
    assert!(mock.calls("binding").iter().all(|call| call.query.starts_with("timeout=")));

    let long = failure(403, &format!("\u{1b}[2J{}", "x".repeat(9000)));
    mock.change(|state| state.set_mood(Mood::Answers("binding", long)));
    let Outcome::Refused(why) = linked.order(bind(id("p"))) else { panic!() };
    assert!(why.len() < 600 && !why.contains('\u{1b}'), "{why}");
}

#[test]
fn only_so_many_orders_are_under_way_and_each_has_one_outcome() {
    let (mock, mut linked) = with_pods(&[]);
    mock.change(|state| state.set_mood(Mood::Holds("binding")));
    let all = Link::IN_FLIGHT + 10;
    linked.link.send((0..all).map(|it| Order::Bind(id(&it.to_string()), "n1".into())).collect());
    mock.until(|state| state.calls_with("binding").get(Link::IN_FLIGHT - 1).cloned());
    // The Lease is kept, since those that are under way may yet take effect.
    linked.link.resign();
    assert!(mock.get("leases", "allot").unwrap()["spec"]["holderIdentity"].is_string());
    mock.change(|state| state.set_mood(Mood::Normal));
    linked.until(|it| it.outcomes.len() == all);
    assert_eq!(linked.outcomes.iter().filter(|it| it.1 == Outcome::Dropped).count(), 10);
    assert_eq!(mock.calls("binding").len(), Link::IN_FLIGHT);
}

#[test]
fn an_eviction_minds_budgets_trials_and_uids() {
    let (mock, mut linked) = with_pods(&["p"]);
    let mut budget = failure(429, "Cannot evict pod.");
    budget["details"] = json!({"causes": [{"message": "The budget web needs 2 healthy pods"}]});
    mock.change(|state| state.set_mood(Mood::Answers("eviction", budget)));
    let refused = Outcome::Refused("Cannot evict pod. The budget web needs 2 healthy pods".into());
    assert_eq!(linked.order(Order::Evict(id("p"))), refused);
    mock.change(|state| state.set_mood(Mood::Normal));
    for harmless in
        [Order::TryEviction(id("p")), Order::Evict(earlier("p")), Order::Evict(id("gone"))]
    {
        assert_eq!(linked.order(harmless), Outcome::Done);
        assert!(mock.get("pods", "p").is_some());
    }
    assert_eq!(linked.order(Order::Evict(id("p"))), Outcome::Done);
    linked.until(|it| it.pods.is_empty());
}

#[test]
fn only_the_latest_condition_is_sent_and_only_once() {
    let (mock, linked) = with_pods(&["p"]);
    linked.link.tell(vec![waiting("p", "Waiting", "old"), waiting("p", "Waiting", "first")]);
    let since = until_told(&mock, "p", "first")["conditions"][0]["lastTransitionTime"].take();
    assert!(since.is_string());
    linked.link.tell(vec![waiting("p", "Waiting", "first")]);
    assert_eq!(flush(&mock, &linked), ["first"]);
    assert_eq!(mock.calls("pods/status").len(), 1);

    let second = Notice::Waiting {
        reason: "Waiting",
        message: "second".into(),
        nominated: Some("n1".into()),
    };
    linked.link.tell(vec![(id("p"), second)]);
    assert_eq!(until_told(&mock, "p", "second")["nominatedNodeName"], "n1");
    linked.link.tell(vec![waiting("p", "Rejected", "third")]);
    let last = until_told(&mock, "p", "third");
    assert_eq!(
        (&last["conditions"][0]["lastTransitionTime"], &last["nominatedNodeName"]),
        (&since, &Value::Null)
    );
    assert_eq!(flush(&mock, &linked), ["first", "third"]);
}

#[test]
fn a_pod_that_was_bound_meanwhile_is_not_marked_and_another_is_tried_again() {
    let (mock, mut linked) = with_pods(&["p", "q"]);
    mock.change(|state| state.set_mood(Mood::Holds("pods/status")));
    linked.link.tell(vec![waiting("p", "Waiting", "late"), waiting("q", "Waiting", "still")]);
    mock.until(|state| state.calls_with("pods/status").get(1).cloned());
    mock.change(|state| {
        state.patch("pods", "q", json!({"metadata": {"annotations": {"touched": "yes"}}}));
        state.patch("pods", "p", json!({"spec": {"nodeName": "n1"}}));
    });
    linked.until(|it| it.pod("p").stage == Stage::Bound("n1".into()));
    mock.change(|state| state.set_mood(Mood::Normal));
    until_told(&mock, "q", "still");
    assert_eq!(flush(&mock, &linked), ["still"]);
    assert_eq!(mock.get("pods", "p").unwrap()["status"], Value::Null);
}

#[test]
fn events_are_bounded_in_number_and_in_rate() {
    let ((mock, linked), began) = (with_pods(&[]), Instant::now());
    linked.link.tell((0..6000).map(|number| event(&number.to_string())).collect());
    let sent = mock.until(|state| Some(state.calls_with("events")).filter(|it| it.len() > 30));
    assert!(began.elapsed() >= Duration::from_millis(300));
    let numbers =
        sent.iter().map(|it| it.body["message"].as_str().unwrap().parse::<u32>().unwrap());
    assert_eq!(numbers.min(), Some(1000));
    assert_eq!(sent[0].body["involvedObject"]["uid"], "uid-p");
}
