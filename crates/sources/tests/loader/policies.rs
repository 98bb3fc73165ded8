//! The keys of `allot.yaml` that Allot's scheduler acts on.

use std::time::Duration;

use allot_model::owner::QueueState;
use allot_model::policy::{Delay, NodeScoring, Ordering};
use allot_model::spec::{ClusterSpec, Constraints};
use allot_model::{Factor, ResourceName};
use allot_sources::loader::scenario;

use crate::support::{check, save};

const EVERY_KEY: &str = include_str!("every-policy.yaml");

fn spec(files: &[&str]) -> ClusterSpec {
    scenario(&save(files).1, None, &|_| {}).unwrap().0
}

fn preferences(constraints: &Constraints) -> Vec<String> {
    constraints.preferred.iter().map(|it| format!("{} {}", it.selector, it.weight)).collect()
}

#[test]
fn the_cluster_and_its_partitions_keep_their_settings_apart() {
    let config = spec(&[EVERY_KEY]).config;
    assert_eq!(config.policy.packing, Some(NodeScoring::Pack));
    assert_eq!(config.policy.preempt_after, Some(Delay::After(Duration::from_secs(90))));
    let [default, gpu] = [0, 1].map(|index| config.partitions[index].policy);
    assert_eq!((default.spare_accelerators, default.packing), (Some(false), None));
    assert_eq!(gpu.reserve_after, Some(Delay::Never));
    let rule = &config.placement[0];
    assert_eq!((rule.queue.as_str(), rule.overrides), ("root.users.{user}", true));
    assert_eq!((&rule.users[..], rule.tags["team"].as_str()), (&["ci-*".to_owned()][..], "ml"));
}

#[test]
fn a_queue_has_limits_at_both_scopes_and_a_template() {
    let queues = spec(&[EVERY_KEY]).config.queues;
    let (team, users) = (&queues[0].policy, &queues[1].policy);
    assert_eq!((team.ordering, team.max_applications_per_user), (Some(Ordering::Fair), Some(3)));
    assert_eq!(team.sharing.user_max.get(&ResourceName::cpu()), 8000);
    let factors =
        [team.sharing.minimum_user_percent, team.sharing.user_factor, team.sharing.driver_share];
    assert_eq!(factors.map(|it| it.unwrap().to_string()), ["25", "1.5", "10"]);
    assert_eq!(team.sharing_on["gpu"].driver_share, Some(Factor::whole(50)));
    assert_eq!(preferences(&team.defaults), ["zone=a 1"]);
    assert_eq!(users.template.as_ref().unwrap().max_applications, Some(2));
    assert_eq!(queues[2].state, QueueState::Draining);
}

#[test]
fn an_application_needs_no_queue_and_with_a_lease_no_tasks() {
    let apps = spec(&[EVERY_KEY]).apps;
    assert_eq!((apps[0].queue.as_str(), apps[0].groups.len()), ("root", 0));
    assert_eq!(
        (apps[0].lease, apps[1].at),
        (Some(Duration::from_secs(30)), Duration::from_secs(60))
    );
    assert_eq!(preferences(&apps[0].defaults), ["zone=b 1"]);
    assert_eq!(preferences(&apps[1].groups[0].constraints), ["zone=a 10", "disk=ssd 1"]);
}

#[test]
fn bad_values_are_reported_together_with_their_lines() {
    let text = "scheduling: {packing: tight, preemptAfter: soon}
queues:
  - {name: a, ordering: lifo, state: closed}
  - {name: b, driverShare: 0.1, userLimit: {minimumPercent: 101, factor: 0}}
  - {name: c, template: {queues: []}}
applications:
  - {id: x, queue: a, lease: 0s}
  - {id: y, queue: a, tasks: [{preferred: [{selector: a=b, weight: 101}, {weight: 1}]}]}";
    let error = scenario(&save(&[text]).1, None, &|_| {}).err().unwrap();
    let found: Vec<_> =
        error.diagnostics.iter().map(|it| (it.line.unwrap(), &it.message)).collect();
    let expected = [
        (1, "packing: `tight` is not one of spread, pack"),
        (1, "preemptAfter: `soon` is not a time such as 90s, 15m or 1h30m; `never` turns it off"),
        (3, "state: `closed` is not one of open, draining, stopped"),
        (3, "ordering: `lifo` is not one of fifo, fair"),
        (4, "driverShare: `0.1` is not a percentage such as 10%"),
        (4, "minimumPercent: 101% is more than the whole"),
        (4, "factor: `0` is not a number above 0"),
        (5, "unknown key `queues`"),
        (7, "lease: it would run out at once"),
        (8, "weight: expected a whole number from 1 to 100, found `101`"),
        (8, "preferred: an entry has no `selector`"),
    ];
    assert_eq!(found.len(), expected.len(), "{error}");
    for (found, (line, start)) in found.into_iter().zip(expected) {
        assert!(found.0 == line && found.1.starts_with(start), "{error}");
    }
}

#[test]
fn a_rule_must_be_able_to_reach_a_leaf() {
    let queues = "queues:
  - {name: teams, queues: [{name: team-ml}]}
  - {name: users, template: {}}
  - {name: orgs, template: {template: {}}}";
    let rule = |queue: &str| format!("placement:\n  - queue: '{queue}'");
    for queue in ["teams.team-{team}", "users.{user}", "users.guest", "orgs.{a.b/org}.{user}"] {
        check(&[queues, &rule(queue)], "");
    }
    let never = "can ever exist; add it, or give its parent a `template`";
    for (queue, expected) in [
        ("teams.x-{team}", format!("placement: no queue `root.teams.x-{{team}}` {never}")),
        ("users.{user}.a", format!("placement: no queue `root.users.{{user}}.a` {never}")),
        ("teams", "placement: `root.teams` is a parent; work goes in a leaf".into()),
        ("orgs.{org}", "placement: `root.orgs.{org}` is a parent; work goes in a leaf".into()),
        ("a..{user}", "queue: `a..{user}` is not a path such as root.users.{user}".into()),
        (
            "{user",
            "queue: `{user` has braces with no name, or that do not pair; write {user} or {TAG}"
                .into(),
        ),
    ] {
        check(&[queues, &rule(queue)], &format!("b:2: {expected}"));
    }
}

#[test]
fn two_files_must_agree_on_the_policies() {
    let (queues, pack) = ("queues: [{name: a}]", "scheduling: {packing: pack}");
    assert_eq!(spec(&[queues, pack, pack]).config.policy.packing, Some(NodeScoring::Pack));
    check(
        &[queues, pack, "scheduling: {packing: spread}"],
        "c:1: key `scheduling` is also given at b:1, with different contents",
    );
}

#[test]
fn a_pods_preferred_affinity_is_kept_where_a_selector_can_say_it() {
    let pod = "
kind: Pod
metadata: {name: p, namespace: n}
spec:
  containers: [{name: c}]
  affinity:
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
        - {weight: 80, preference: {matchExpressions: [{key: ssd, operator: Exists}]}}
        - {weight: 20, preference: {matchFields: [{key: metadata.name, operator: In, values: [n]}]}}
        - {weight: 10, preference: {}}";
    assert_eq!(preferences(&spec(&[pod]).apps[0].groups[0].constraints), ["ssd 80"]);
}

#[test]
fn a_namespace_gets_its_queue_from_the_template() {
    let pod = "{kind: Pod, metadata: {name: p, namespace: n}, spec: {containers: [{name: c}]}}";
    let queues =
        spec(&["queues: [{name: root, template: {maxApplications: 2}}]", pod]).config.queues;
    assert_eq!((queues[1].path.as_str(), queues[1].max_applications), ("root.n", Some(2)));
}
