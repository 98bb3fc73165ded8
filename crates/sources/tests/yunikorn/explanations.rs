//! Why, fit and what-if by YuniKorn's rules, on the scenario that the captures' README tells of.

use std::fs;

use allot_core::Cluster;
use allot_model::report::{ReasonCode, Verdict};
use allot_sources::loader;

use crate::explain_support::*;
use crate::support::{MockYuniKorn, capture, case, open, open_texts};

const REPLIES: [&str; 5] = [
    "queues.json",
    "nodes.json",
    "applications-active.json",
    "applications-rejected.json",
    "usage-users.json",
];

/// The causes that need nothing of Kubernetes, each with words of YuniKorn's own.
const LIMITS: [(&str, &str, &str); 5] = [
    ("finetune", "waits, QueueMax, root.research, limit 10, used 8, needed 3", "queue quota"),
    ("transcode", "never, QueueMax, root.prod.etl, limit 0, used 0, needed 1", "queue quota"),
    ("nightly-c", "waits, ApplicationCap, root.batch, limit 2, used 2, needed 1", "already runs 2"),
    ("notebook", "waits, UserLimit, root.adhoc, dave, limit 4, used 3, needed 3", "user quota"),
    (
        "pretrain",
        "never, GangOverMax, root.research, limit 10, needed 12",
        "cannot fit application",
    ),
];

#[track_caller]
fn check(cluster: &Cluster, expected: &[(&str, &str, &str)]) {
    let answers: Vec<_> = expected.iter().map(|(app, ..)| why(cluster, app)).collect();
    assert_eq!(
        answers.iter().map(gist).collect::<Vec<_>>(),
        expected.iter().map(|it| it.1).collect::<Vec<_>>()
    );
    for (answer, (app, _, words)) in answers.iter().zip(expected) {
        assert!(answer.estimate && answer.owner_message.as_ref().unwrap().contains(words), "{app}");
    }
}

fn captured() -> Cluster {
    open(&["fullstatedump.json", "kubernetes.json"], None).cluster
}

/// The captured cluster under its own `queues.yaml`, with `new` in place of `old`.
fn reconfigured(old: &str, new: &str) -> (Cluster, allot_model::change::WhatIfInput) {
    let (cluster, text) =
        (captured(), fs::read_to_string(capture("scenario/queues.yaml")).unwrap());
    assert!(text.contains(old));
    let proposal = loader::proposal("queues.yaml", text.replace(old, new).as_bytes(), &cluster);
    (cluster, proposal.unwrap())
}

#[test]
fn every_captured_application_gets_its_cause() {
    let with_pods = open(&[&REPLIES[..], &["kubernetes.json"]].concat(), None).cluster;
    let dumped = open(&["fullstatedump.json"], None).cluster;
    // It matches only a tainted node, and the dump has no tolerations.
    assert!(has(&why(&dumped, "nightly-c"), ReasonCode::NotModelled));
    for cluster in [dumped, captured(), with_pods, MockYuniKorn::captured().read(None).state] {
        check(&cluster, &LIMITS);
        check(
            &cluster,
            &[
                ("llm", "never, NoMatchingNode, on default", "node affinity/selector"),
                ("cache", "waits, NoRoom, on default, needed 80 GiB", "reserved highmem-a1"),
            ],
        );
        assert!(has(&why(&cluster, "cache"), ReasonCode::Reserving));
        assert_eq!(why(&cluster, "sweep").verdict, Verdict::None);
    }
}

#[test]
fn without_kubernetes_the_limits_still_tell_and_the_rest_is_said_to_be_hidden() {
    let cluster = open(&REPLIES, None).cluster;
    check(&cluster, &LIMITS);
    check(
        &cluster,
        &[
            ("llm", "unknown, NotModelled", "node affinity/selector"),
            ("cache", "waits, Reserving", "reserved highmem-a1"),
        ],
    );
    let mut picky = work("prod.web", "ann", 1, "cpu=1");
    picky.groups[0].constraints.selector = "pool=general".parse().unwrap();
    assert_eq!(gist(&fit(&cluster, picky)), "unknown, NotModelled");
}

#[test]
fn an_edited_configuration_is_tried_against_the_cluster() {
    let tried = |old, new| {
        let (cluster, proposal) = reconfigured(old, new);
        what_if(&cluster, proposal)
    };
    let same = tried("", "");
    assert_eq!((rows(&same), verdicts(&same)), (vec![], vec![]));
    assert_eq!(verdicts(&tried("nvidia.com/gpu: 10", "nvidia.com/gpu: 11")), ["finetune starts"]);
    assert_eq!(verdicts(&tried("maxapplications: 2", "maxapplications: 3")), ["nightly-c starts"]);
    assert_eq!(
        verdicts(&tried("{vcore: 4, memory: 16Gi}", "{vcore: 6, memory: 16Gi}")),
        ["notebook starts"]
    );
    assert_eq!(
        verdicts(&tried("{vcore: 4, memory: 16Gi}", "{vcore: 2, memory: 16Gi}")),
        ["notebook never"]
    );
}

#[test]
fn a_named_limit_replaces_the_wildcard_and_a_group_shares_one() {
    let under = |limits: &str| {
        let (mut cluster, proposal) = reconfigured(
            "maxapplications: 3\n",
            &format!("maxapplications: 3\n              - {limits}\n"),
        );
        cluster.apply(proposal).unwrap();
        move |user, request| gist(&fit(&cluster, work("adhoc", user, 1, request)))
    };
    let wildcard = under("{users: ['*'], maxresources: {vcore: 500m}}");
    assert_eq!(wildcard("dave", "cpu=1"), "starts");
    assert_eq!(
        wildcard("erin", "cpu=1"),
        "never, UserLimit, root.adhoc, erin, limit 0.5, used 0, needed 1"
    );
    // Dave and Erin are in the group `batch`, and Alice is not.
    let group = under("{groups: [batch], maxresources: {vcore: 5}}");
    assert_eq!(group("erin", "cpu=3"), "waits, UserLimit, root.adhoc, limit 5, used 3, needed 3");
    assert_eq!(group("alice", "cpu=3"), "starts");
    let one = under("{groups: [batch], maxapplications: 1}");
    assert_eq!(
        one("erin", "cpu=1"),
        "waits, UserApplicationCap, root.adhoc, limit 1, used 1, needed 1"
    );
}

#[test]
fn a_manifest_goes_where_its_label_or_the_placement_rules_send_it() {
    let cluster = captured();
    let placed = |metadata: &str| {
        let text = format!(
            "kind: Namespace\nmetadata: {{name: new}}\n---\nkind: Pod\nmetadata: {metadata}\nspec: {{containers: [{{resources: {{limits: {{cpu: 7}}}}}}]}}"
        );
        gist(&loader::manifest(text.as_bytes(), &cluster).unwrap().fit().unwrap())
    };
    assert_eq!(
        placed("{namespace: new}"),
        "never, QueueMax, root.tenants.new, limit 6, used 0, needed 7"
    );
    let dave = r#"{labels: {queue: root.adhoc}, annotations: {yunikorn.apache.org/user.info: '{"user": "dave"}'}}"#;
    assert!(placed(dave).starts_with("never, UserLimit, root.adhoc, dave"));
}

#[test]
fn the_ports_of_other_schedulers_pods_and_the_cluster_s_claims_count_for_a_manifest() {
    let pod = |name: &str, spec: &str| {
        format!(
            "{{kind: Pod, metadata: {{name: {name}, labels: {{queue: root.prod.web}}}}, spec: {{{spec}}}}}\n---\n"
        )
    };
    let on_port = |port| format!("containers: [{{ports: [{{hostPort: {port}}}]}}]");
    let agents = captured().describe().nodes.into_iter().map(|node| {
        pod(&format!("agent-{}", node.name), &format!("nodeName: {}, {}", node.name, on_port(9100)))
    });
    let more =
        agents.collect::<String>() + "{kind: PersistentVolumeClaim, metadata: {name: other}}";
    let [dump, objects] = ["fullstatedump.json", "kubernetes.json"]
        .map(|name| fs::read_to_string(capture(name)).unwrap());
    let cluster = open_texts(&[&dump, &objects, &more]).unwrap().cluster;
    let tried = |spec: &str| {
        loader::manifest(pod("new", spec).as_bytes(), &cluster).unwrap().fit().unwrap()
    };
    assert_eq!(tried(&on_port(9200)).verdict, Verdict::Starts);
    assert!(has(&tried(&on_port(9100)), ReasonCode::PortTaken));
    let mounting = "containers: [{}], volumes: [{persistentVolumeClaim: {claimName: absent}}]";
    assert!(has(&tried(mounting), ReasonCode::VolumeClaim));
}

#[test]
fn a_running_application_keeps_its_slot_with_nothing_allocated() {
    let dump = case("running-without-allocation.json");
    let answer = |dump: &str| why(&open_texts(&[dump]).unwrap().cluster, "new");
    assert_eq!(answer(&dump).verdict, Verdict::Waits);
    let accepted = dump.replace(r#""Running""#, r#""Accepted""#);
    let allocating = accepted.replace(r#""runningApps":1"#, r#""allocatingAcceptedApps":["old"]"#);
    assert_eq!(answer(&allocating).verdict, Verdict::Waits);
    assert_eq!(answer(&accepted.replace(r#","runningApps":1"#, "")).verdict, Verdict::Starts);
}

#[test]
fn new_work_is_not_said_to_start_past_limits_that_could_not_be_read() {
    let small = |queue| work(queue, "ann", 1, "cpu=100m");
    let mut scheduler = MockYuniKorn::captured();
    assert_eq!(fit(&scheduler.read(None).state, small("root.idle")).verdict, Verdict::Starts);
    scheduler.failures.insert("/ws/v1/config".into(), 403);
    assert_eq!(fit(&scheduler.read(None).state, small("root.idle")).verdict, Verdict::Unknown);

    let unlisted = open(&["queues.json", "nodes.json", "kubernetes.json"], None).cluster;
    assert_ne!(fit(&unlisted, small("root.batch")).verdict, Verdict::Starts);
}
