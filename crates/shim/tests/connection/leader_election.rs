//! Who leads, and from when until when.

use std::time::{Duration, Instant};

use allot_shim::{LinkOptions, Order, Outcome, Stage, Standing};
use serde_json::{Value, json};

use crate::harness::{Linked, id, options};
use crate::mock_api_server::{Mock, Mood, ours};

fn brief(mock: &Mock) -> LinkOptions {
    LinkOptions { lease: Duration::from_secs(2), ..options(mock) }
}

/// Its time is long past, which must not matter.
fn held_by_rival(seconds: u32) -> Value {
    let spec = json!({"holderIdentity": "rival", "leaseDurationSeconds": seconds, "renewTime": "2001-01-01T00:00:00.000000Z"});
    json!({"metadata": {"name": "allot"}, "spec": spec})
}

fn bind() -> Order {
    Order::Bind(id("p"), "n1".into())
}

#[test]
fn a_silent_leader_is_waited_for_and_its_last_binds_are_seen() {
    let (mock, began) = (Mock::start(), Instant::now());
    mock.change(|state| {
        state.put("leases", held_by_rival(600));
        state.put("pods", ours("p", json!({})));
    });
    let mut linked = Linked::start(brief(&mock));
    linked.until(|it| {
        it.trouble.is_none() && it.standing == Standing::Follower(Some("rival".into()))
    });
    assert_eq!(linked.order(bind()), Outcome::Dropped);
    mock.change(|state| {
        state.put_unseen("pods", ours("p", json!({"spec": {"nodeName": "n2"}})));
        state.put("leases", held_by_rival(1));
    });
    linked.until(|it| matches!(it.standing, Standing::Leader(_)));
    assert!(began.elapsed() >= Duration::from_secs(1));
    assert_eq!(linked.pod("p").stage, Stage::Bound("n2".into()));
    assert_eq!(mock.get("leases", "allot").unwrap()["spec"]["leaseTransitions"], 1);
    assert!(mock.calls("binding").is_empty());
}

#[test]
fn a_leader_that_cannot_renew_stops_and_later_has_a_new_term() {
    let mock = Mock::start();
    mock.change(|state| state.put("pods", ours("p", json!({}))));
    let mut linked = Linked::leading(brief(&mock));
    let first = linked.standing.clone();
    mock.change(|state| state.set_mood(Mood::Holds("leases")));
    linked.until(|it| it.standing == Standing::Follower(None));
    assert_eq!(linked.order(bind()), Outcome::Dropped);
    mock.change(|state| state.set_mood(Mood::Normal));
    linked.until(Linked::leads);
    assert_ne!(linked.standing, first);
    assert!(mock.calls("binding").is_empty());
}

#[test]
fn a_leader_that_finds_another_holder_stops_though_its_news_is_not_taken() {
    let mock = Mock::start();
    let mut linked = Linked::leading(brief(&mock));
    mock.change(|state| {
        state.put("leases", held_by_rival(600));
        state.calls.clear();
    });
    mock.until(|state| state.calls_with("GET leases").get(1).cloned());
    assert_eq!(linked.order(bind()), Outcome::Dropped);
    assert_eq!(linked.standing, Standing::Follower(Some("rival".into())));
    assert_eq!(mock.get("leases", "allot").unwrap()["spec"]["holderIdentity"], "rival");
}

#[test]
fn a_leader_that_resigns_is_not_waited_for() {
    let mock = Mock::start();
    let mut first = Linked::leading(options(&mock));
    let mut second = Linked::start(brief(&mock));
    second.until(|it| matches!(it.standing, Standing::Follower(Some(_))));
    first.link.resign();
    assert_eq!(first.order(bind()), Outcome::Dropped);
    second.until(Linked::leads);
    first.link.resign();
}

#[test]
fn a_lease_that_is_denied_is_noted() {
    let mock = Mock::start();
    mock.change(|state| state.set_mood(Mood::Refuses("leases", 403)));
    let mut linked = Linked::start(brief(&mock));
    linked.until(|it| it.notes.iter().any(|note| note.contains("election")));
    mock.change(|state| state.set_mood(Mood::Normal));
    linked.until(|it| it.leads() && it.notes.is_empty());
}
