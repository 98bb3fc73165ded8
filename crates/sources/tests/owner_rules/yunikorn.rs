//! YuniKorn's application slots, placement rules, ACLs and namespace quotas.

use std::sync::Arc;

use allot_core::Cluster;
use allot_model::report::Verdict::{Never, Starts, Unknown, Waits};
use allot_model::spec::AppSpec;
use allot_model::submission::{NAMESPACE_TAG, NamespaceSettings};
use allot_model::{Max, PerResource, Quota};

use crate::explain_support::*;
use crate::{case, edited, in_groups, of_texts, with_rules};

const QUEUES: &str = "
    queues:
      - name: root
        queues:
          - {name: open, submitacl: '*'}
          - {name: private, submitacl: 'ann', adminacl: ' ops'}
          - {name: fair, submitacl: '*', properties: {application.sort.policy: fair}}
          - name: shared
            submitacl: '*'
            limits: [{groups: [ml], maxresources: {vcore: 2}}]
          - name: teams
            parent: true
            submitacl: '*'
            childtemplate: {resources: {max: {vcore: 3}}}
";

fn with_placement(rules: &str) -> Cluster {
    let config = format!("partitions:\n  - name: default\n    placementrules: {rules}{QUEUES}");
    of_texts(&[&config, "name,cpu,memory\nn1,16,64Gi\n"])
}

fn pods(queue: &str, user: &str, count: u32) -> AppSpec {
    let mut app = work(queue, user, count, "cpu=1");
    app.tags.insert(NAMESPACE_TAG.into(), "ML".into());
    AppSpec { workload: Some(Arc::default()), ..app }
}

/// The verdict, the queue and how many pods start.
fn outcome(cluster: &Cluster, work: AppSpec) -> String {
    let answer = fit(cluster, work);
    format!("{} {} {}", answer.verdict.as_str(), answer.request.unwrap().queue, answer.starts.tasks)
}

#[test]
fn a_running_application_keeps_its_slot_with_nothing_allocated() {
    let answer = why(&case("running-without-allocation.json"), "new");
    assert_eq!(gist(&answer), "waits, ApplicationCap, root.a, limit 1, used 1, needed 1");
    assert_eq!(answer.reasons[0].holders[0].app.as_deref(), Some("old"));
    let smaller = edited("running-without-allocation.json", &[("64000", "2000")]);
    assert_eq!(["old", "new"].map(|app| why(&smaller, app).verdict), [Starts, Waits]);
}

#[test]
fn a_rule_passes_on_a_queue_that_is_missing_or_denied() {
    let cluster = with_placement("[{name: provided}, {name: fixed, value: root.open}]");
    assert_eq!(outcome(&cluster, pods("Private", "ann", 1)), "starts root.private 1");
    assert_eq!(outcome(&cluster, pods("teams.new", "ann", 1)), "starts root.open 1");
    assert_eq!(
        outcome(&cluster, in_groups(pods("private", "bob", 1), "web")),
        "starts root.open 1"
    );
    assert_eq!(
        outcome(&cluster, in_groups(pods("private", "bob", 1), "ops")),
        "starts root.private 1"
    );
    assert_eq!(fit(&cluster, pods("private", "bob", 1)).verdict, Unknown);
}

#[test]
fn work_that_no_rule_places_is_rejected() {
    let cluster = with_placement("[{name: provided}]");
    assert_eq!(outcome(&cluster, pods("missing", "ann", 1)), "never root 0");
    let denied = fit(&cluster, in_groups(pods("private", "bob", 1), ""));
    assert_eq!(gist(&denied), "never, Rejected, root.private");
}

#[test]
fn a_filter_chooses_by_pattern_or_group() {
    let cluster = with_placement(
        "[{name: fixed, value: root.fair, filter: {users: ['^ci-.*']}},
          {name: fixed, value: root.open, filter: {type: deny, groups: [guests]}}]",
    );
    assert_eq!(outcome(&cluster, pods("root", "ci-7", 1)), "starts root.fair 1");
    assert_eq!(outcome(&cluster, in_groups(pods("root", "ann", 1), "ml")), "starts root.open 1");
    assert_eq!(outcome(&cluster, in_groups(pods("root", "ann", 1), "guests")), "never root 0");
    assert_eq!(fit(&cluster, pods("root", "ann", 1)).verdict, Unknown);
}

#[test]
fn a_new_queue_has_its_namespaces_quota_or_else_its_template() {
    let cluster = with_placement(
        "[{name: tag, value: namespace, create: true, parent: {name: fixed, value: root.teams}}]",
    );
    assert_eq!(outcome(&cluster, pods("root", "ann", 6)), "waits root.teams.ml 3");
    let max = PerResource::ByResource([("cpu".parse().unwrap(), Max::Amount(5000))].into());
    let settings =
        NamespaceSettings { quota: Quota { max, ..Quota::default() }, ..Default::default() };
    let annotated = with_rules(&cluster, "root", |rules| {
        rules.namespaces = Some([("ML".into(), settings)].into())
    });
    assert_eq!(outcome(&annotated, pods("root", "ann", 6)), "waits root.teams.ml 5");
}

#[test]
fn a_groups_limit_makes_the_answer_unknown_only_if_it_could_bind() {
    let cluster = with_placement("[{name: provided}]");
    let verdict = |work| fit(&cluster, work).verdict;
    assert_eq!(verdict(pods("shared", "ann", 2)), Starts);
    assert_eq!(verdict(pods("shared", "ann", 3)), Unknown);
    assert_eq!(verdict(in_groups(pods("shared", "ann", 3), "ml")), Waits);
    assert_eq!(verdict(in_groups(pods("shared", "ann", 3), "web")), Starts);
}

#[test]
fn a_fair_queue_rejects_a_gang() {
    let cluster = with_placement("[{name: provided}]");
    let verdict =
        |queue| fit(&cluster, AppSpec { gang: true, ..work(queue, "ann", 2, "cpu=1") }).verdict;
    assert_eq!(["open", "fair"].map(verdict), [Starts, Never]);
}
