use std::sync::Arc;

use allot_model::report::ReasonCode;
use allot_model::workload::Hold;

use crate::fixture::{Fixture, plain, pod};

#[test]
fn only_a_lack_of_nodes_is_unschedulable() {
    let mut fixture = Fixture::new("queues: [{name: capped, max: {cpu: 1}}, {name: open}]", &[2]);
    fixture.create("capped/runs", plain(1));
    fixture.create("open/runs", plain(1));
    fixture.create("capped/waits", plain(1));
    fixture.create("open/waits", plain(1));
    let message = "It waits: root.capped holds 1 of the 1 CPU that it may have across the cluster, and the task needs 1.";
    assert_eq!(fixture.condition("capped/waits"), ("WaitingForQuota", message.into()));
    assert_eq!(fixture.condition("open/waits").0, "Unschedulable");
}

#[test]
fn only_as_many_pods_as_the_max_would_let_start_are_unschedulable() {
    let mut fixture = Fixture::new("queues: [{name: a, max: {cpu: 4}}]", &[1]);
    fixture.create("a/runs", plain(1));
    fixture.create("a/first", plain(1));
    (0..3).for_each(|n| {
        fixture.create(&format!("a/j{n}"), pod(1, |it| it.application = Some("j".into())))
    });
    let reasons = ["a/first", "a/j0", "a/j1", "a/j2"].map(|name| fixture.condition(name).0);
    assert_eq!(reasons, ["Unschedulable", "Unschedulable", "Unschedulable", "WaitingForQuota"]);
}

#[test]
fn a_share_of_an_empty_pool_lets_it_grow_from_nothing() {
    let yaml = "
partitions: [{name: gpu, selector: gpu}]
queues: [{name: a, partitions: {gpu: {max: 50%}}}, {name: b, partitions: {gpu: {max: 0}}}]";
    let mut fixture = Fixture::new(yaml, &[4]);
    for name in ["a/p", "b/p"] {
        fixture.create(name, pod(1, |it| it.partitions = vec!["gpu".parse().unwrap()]));
    }
    assert_eq!(
        ["a/p", "b/p"].map(|it| fixture.condition(it).0),
        ["Unschedulable", "WaitingForQuota"]
    );
}

#[test]
fn a_constraint_that_is_not_implemented_is_named() {
    let mut fixture = Fixture::new("queues: [{name: a}]", &[4]);
    let (mut claims, mut unbound) = (plain(1), plain(1));
    Arc::make_mut(&mut claims.requirements).constraints.unmodelled =
        vec!["its resource claims".into()];
    Arc::make_mut(&mut unbound.requirements).hold =
        Some(Hold::new(ReasonCode::VolumeClaim, "Its claim `data` is not bound"));
    for (name, info, words) in [("a/p", claims, "its resource claims"), ("a/q", unbound, "`data`")]
    {
        fixture.create(name, info);
        let (reason, message) = fixture.condition(name);
        assert!(reason == "Waiting" && message.contains(words), "{reason}: {message}");
    }
    assert!(fixture.bound().is_empty());
}
