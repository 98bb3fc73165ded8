//! An owner's message that gives a cause is never contradicted, and never hides one.

use allot_core::{Cluster, explain};
use allot_model::query::Paging;
use allot_model::report::ReasonCode;
use allot_model::report::Verdict::{Starts, Unknown, Waits};
use serde_json::json;

use crate::explain_support::*;
use crate::{edited, of_texts};

const NO_ROOM: &str = "0/1 nodes are available: 1 Insufficient cpu.";
const OTHER_CAUSE: &str = "0/1 nodes are available: 1 node(s) were vetoed by a plugin.";

/// One node of 4 CPU with a pod of `used` on it, and a pod of 2 CPU that waits with `message`.
fn kubernetes(used: u32, message: &str) -> Cluster {
    let pod = |name, cpu: u32, node: &str, status| {
        let container = json!({"name": "c", "resources": {"requests": {"cpu": cpu.to_string()}}});
        json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "ml"},
            "spec": {"nodeName": node, "containers": [container]}, "status": status})
    };
    let refusal = json!({"type": "PodScheduled", "status": "False", "message": message});
    let items = [
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}, "status": {
            "allocatable": {"cpu": "4", "pods": "110"},
            "conditions": [{"type": "Ready", "status": "True"}]}}),
        pod("old", used, "n1", json!({"phase": "Running"})),
        pod("new", 2, "", json!({"phase": "Pending", "conditions": [refusal]})),
    ];
    of_texts(&[json!({"apiVersion": "v1", "kind": "List", "items": items}).to_string()])
}

/// A master that every limit admits, with these diagnostics.
fn yarn(diagnostics: &str) -> Cluster {
    let given = "Application is added to the scheduler and is not yet activated. User's AM resource limit exceeded.";
    edited(
        "user-first-master",
        &[(given, diagnostics), (r#""userLimitFactor":1"#, r#""userLimitFactor":5"#)],
    )
}

#[track_caller]
fn assert_defers(cluster: &Cluster, app: &str, start: &str) {
    let answer = why(cluster, app);
    assert_eq!((answer.verdict, answer.starts.tasks), (Unknown, 0));
    assert!(answer.summary.starts_with(start), "{}", answer.summary);
    assert!(answer.reasons[0].message.starts_with(start));
    let bottlenecks = explain::bottlenecks(cluster, Paging::ALL);
    let row = bottlenecks.items.iter().find(|row| row.title.starts_with(start)).unwrap();
    assert_eq!((row.verdict, row.apps, row.tasks, bottlenecks.about_to_start), (Unknown, 1, 1, 0));
}

#[test]
fn a_cause_that_only_the_owner_sees_comes_first() {
    let limit = yarn("Queue's AM resource limit exceeded.");
    assert_defers(&limit, "application_1_0002", "YARN says: Queue's AM resource limit exceeded");
    assert_defers(&kubernetes(1, OTHER_CAUSE), "ml/new", "Kubernetes says: 0/1 nodes");
    let log = r#""allocationKey":"small","allocationLog":[{"message":"Not enough user quota","count":3}]"#;
    let edits =
        [(r#""allocationKey":"small""#, log), (r#""maxRunningApps":1"#, r#""maxRunningApps":2"#)];
    assert_defers(&edited("running-without-allocation.json", &edits), "new", "YuniKorn says:");
}

#[test]
fn a_report_of_progress_is_no_cause() {
    let activated = yarn("Application is Activated, waiting for resources to be assigned for AM.");
    assert_eq!(why(&activated, "application_1_0002").verdict, Starts);
    assert_eq!(why(&kubernetes(1, ""), "ml/new").verdict, Starts);
}

#[test]
fn a_message_hides_no_cause_that_allot_finds_and_a_change_can_lift_that() {
    for message in [NO_ROOM, OTHER_CAUSE] {
        let full = kubernetes(3, message);
        let answer = why(&full, "ml/new");
        assert_eq!((answer.verdict, answer.reasons[0].code), (Waits, ReasonCode::NoRoom));
        assert_eq!(what_if(&full, changes(&["add 1 like n1"])).unblocked[0].tasks, 1);
    }
}

#[test]
fn new_nodes_lift_a_stated_lack_of_room_and_no_other_stated_cause() {
    let tried = |message| what_if(&kubernetes(1, message), changes(&["add 1 like n1"]));
    let lifted = tried(NO_ROOM);
    assert_eq!((lifted.apps[0].before, lifted.apps[0].after), (Unknown, Starts));
    let other = tried(OTHER_CAUSE);
    assert!(other.apps.is_empty() && other.unblocked.is_empty());
    assert!(other.notes[0].starts_with("Kubernetes says: 0/1 nodes"), "{:?}", other.notes);
}
