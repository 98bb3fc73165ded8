//! The replies of a real 1.9.0, and what that scheduler then did with new pods.

use std::path::PathBuf;

use allot_core::Cluster;
use allot_model::report::{Explanation, ReasonCode, Verdict};
use allot_model::submission::GROUPS_TAG;
use allot_sources::loader;
use serde_json::json;

use crate::explain_support::*;
use crate::support::*;

fn file(name: &str) -> PathBuf {
    capture("../yunikorn-1.9.0").join(name).with_extension("json")
}

fn captured(with_namespaces: bool) -> Cluster {
    let replies = [
        "clusters",
        "config",
        "queues",
        "nodes",
        "applications-active",
        "usage-users",
        "usage-groups",
    ];
    let mut objects = json(&file("kubernetes"));
    objects["items"].as_array_mut().unwrap().retain(|it| with_namespaces || it["kind"] == "Node");
    let texts = replies.map(|name| json(&file(name))).into_iter().chain([objects]);
    let texts: Vec<_> = texts.map(|reply| reply.to_string()).collect();
    open_texts(&Vec::from_iter(texts.iter().map(String::as_str))).unwrap().cluster
}

/// A Job of `count` pods of 1 CPU each, by a user who states no group.
fn job(cluster: &Cluster, namespace: &str, queue: &str, user: &str, count: u32) -> Explanation {
    let annotations = json!({"yunikorn.apache.org/queue": queue, "yunikorn.apache.org/app-id": "new",
        "yunikorn.apache.org/user.info": json!({"user": user}).to_string()});
    let template = json!({"metadata": {"annotations": annotations},
        "spec": {"schedulerName": "yunikorn", "containers": [{"resources": {"requests": {"cpu": "1"}}}]}});
    let job = json!({"apiVersion": "batch/v1", "kind": "Job",
        "metadata": {"name": "new", "namespace": namespace},
        "spec": {"parallelism": count, "template": template}});
    loader::manifest(job.to_string().as_bytes(), cluster).unwrap().fit().unwrap()
}

fn outcome(answer: Explanation) -> String {
    format!("{} in {}", answer.starts.tasks, answer.request.unwrap().queue)
}

#[test]
fn every_queue_has_yunikorns_figures_and_waiting_work_its_cause() {
    let cluster = captured(true);
    assert_figures_agree(&cluster, &json(&file("queues")));
    for (id, code) in [
        ("q2", ReasonCode::QueueMax),
        ("s2", ReasonCode::ApplicationCap),
        ("dev2", ReasonCode::ApplicationCap),
        ("lab3", ReasonCode::UserLimit),
        ("lab4", ReasonCode::UserLimit),
    ] {
        assert!(has(&why(&cluster, id), code), "{id}");
    }
}

#[test]
fn new_pods_start_where_yunikorn_started_them() {
    let cluster = captured(true);
    for (namespace, queue, user, count, expected) in [
        ("plain", "root.IDLE", "u1", 6, "4 in root.idle"),
        ("plain", "root.prod.web", "u1", 1, "1 in root.tenants.plain"),
        ("fresh", "", "u1", 4, "2 in root.tenants.fresh"),
        ("child", "", "u1", 1, "0 in root.users.child"),
        // A user who states no group is in one of the same name.
        ("plain", "root.prod.web", "prod", 1, "1 in root.prod.web"),
        ("plain", "root.idle", "sre", 1, "1 in root.ops"),
        // The queue is written `Shared`, so its limits do nothing.
        ("plain", "root.shared", "hana", 1, "1 in root.shared"),
        ("plain", "root.shared", "u5", 4, "4 in root.shared"),
    ] {
        assert_eq!(outcome(job(&cluster, namespace, queue, user, count)), expected, "{user}");
    }
    assert_noted(&queue(&cluster, "root.shared").settings.notes, "lower case");
}

#[test]
fn without_namespaces_what_their_annotations_decide_is_unknown() {
    let cluster = captured(false);
    let verdict = |namespace, queue| job(&cluster, namespace, queue, "u1", 1).verdict;
    assert_eq!(verdict("plain", "root.idle"), Verdict::Starts);
    assert_eq!([verdict("fresh", ""), verdict("child", "")], [Verdict::Unknown; 2]);
    assert_eq!(verdict("fresh", "root.tenants.team-blue"), Verdict::Unknown);
}

#[test]
fn work_with_no_namespace_follows_the_rules_that_need_none() {
    let cluster = captured(true);
    let tried = |queue, groups: &str| {
        let mut app = work(queue, "u2", 3, "cpu=1");
        app.tags.insert(GROUPS_TAG.into(), groups.into());
        fit(&cluster, app)
    };
    assert_eq!(outcome(tried("root.idle", "sre")), "2 in root.ops");
    assert_eq!(outcome(tried("root.IDLE", "g")), "3 in root.idle");
    assert_eq!(tried("root.prod.web", "g").verdict, Verdict::Unknown);
}

#[test]
fn limits_below_a_name_with_capitals_get_a_warning() {
    let text = "partitions: [{queues: [{name: A, queues: [{name: b, limits: [{users: [ann], maxapplications: 1}]}]}]}]";
    let warnings = open_texts(&[text]).unwrap().warnings;
    assert!(format!("{warnings:?}").contains("in queue `root.a.b`, `limits` do nothing"));
}
