//! Cases from the unit tests of YuniKorn's core, each named for the test whose numbers it has.
//! Where Allot rules otherwise, the case holds Allot's result, and `docs/yunikorn.md` says why.

use allot_core::Cluster;
use allot_model::report::AppState;
use serde_json::{Value, json};

use crate::support::*;

/// A queue in a reply.
fn q(path: &str, max: Value, used: Value, children: &[Value]) -> Value {
    json!({"queuename": path, "maxResource": max, "allocatedResource": used, "children": children})
}

fn cluster(root: Value) -> Cluster {
    open_texts(&[&root.to_string()]).unwrap().cluster
}

#[track_caller]
fn assert_headroom(cluster: &Cluster, path: &str, expected: Value) {
    assert_eq!(ours(&[&queue(cluster, path).row.headroom]), theirs(&expected), "{path}");
}

#[track_caller]
fn assert_resolved(cluster: &Cluster, path: &str, expected: Value) {
    assert_eq!(limited(&queue(cluster, path).row.resolved_max), theirs(&expected), "{path}");
}

/// Two leaves that use `{a: 5, b: 3}` each, under a parent with a max of `{a: 20, b: 8}`.
fn two_leaves(size: Value, first_max: Value) -> Cluster {
    let (each, both) = (json!({"a": 5, "b": 3}), json!({"a": 10, "b": 6}));
    let leaves = [q("root.p.x", first_max, each.clone(), &[]), q("root.p.y", json!({}), each, &[])];
    let parent = q("root.p", json!({"a": 20, "b": 8}), both.clone(), &leaves);
    cluster(q("root", size, both, &[parent]))
}

/// The state of a gang that asks for 10 CPU in `root.q` of `queues`.
fn gang_state(queues: &str) -> AppState {
    let gang = "applications:
  - {id: g, queue: root.q, gang: true, tasks: [{count: 10, resources: {cpu: 1}}]}";
    app(&open_texts(&[queues, gang]).unwrap().cluster, "g").app.state
}

#[test]
fn headroom() {
    let bare = cluster(q("root", json!({}), json!({}), &[q("root.x", json!({}), json!({}), &[])]));
    assert_eq!(queue(&bare, "root.x").row.owner_headroom, None);
    assert_resolved(&bare, "root.x", json!({}));

    let cluster = two_leaves(json!({"a": 20, "b": 10}), json!({}));
    assert_headroom(&cluster, "root", json!({"a": 10, "b": 4}));
    for path in ["root.p", "root.p.x", "root.p.y"] {
        assert_headroom(&cluster, path, json!({"a": 10, "b": 2}));
    }
}

#[test]
fn max_headroom_max() {
    let cluster = two_leaves(json!({"a": 1000, "b": 1000}), json!({"a": 10, "b": 8}));
    assert_resolved(&cluster, "root", json!({}));
    assert_headroom(&cluster, "root.p", json!({"a": 10, "b": 2}));
    assert_headroom(&cluster, "root.p.x", json!({"a": 5, "b": 2}));
    assert_headroom(&cluster, "root.p.y", json!({"a": 10, "b": 2}));
}

#[test]
fn get_head_room_from_two_queues() {
    let used = json!({"vcore": 2000, "memory": 2000});
    let child = q("root.p.x", json!({"vcore": 3000}), used.clone(), &[]);
    let parent = q("root.p", json!({"vcore": 3000, "memory": 3000}), used.clone(), &[child]);
    let cluster = cluster(q("root", json!({"vcore": 9000, "memory": 9000}), used, &[parent]));
    assert_headroom(&cluster, "root.p.x", json!({"vcore": 1000, "memory": 1000}));
}

/// YuniKorn's resolved max, which includes the root's, is Allot's headroom on an idle cluster.
#[test]
fn get_max_resource() {
    let leaf = q("root.p.x", json!({"a": 5, "b": 10}), json!({}), &[]);
    let parent = q("root.p", json!({}), json!({}), &[leaf]);
    let cluster = cluster(q("root", json!({"a": 10, "b": 5}), json!({}), &[parent]));
    assert_resolved(&cluster, "root.p", json!({}));
    assert_resolved(&cluster, "root.p.x", json!({"a": 5, "b": 10}));
    assert_headroom(&cluster, "root.p", json!({"a": 10, "b": 5}));
    assert_headroom(&cluster, "root.p.x", json!({"a": 5, "b": 5}));
}

#[test]
fn get_max_queue_set() {
    let leaf = q("root.p.x", json!({"a": 5, "b": 10}), json!({}), &[]);
    let parent = q("root.p", json!({"b": 5, "c": 2}), json!({}), &[leaf]);
    let children = [parent, q("root.free", json!({}), json!({}), &[])];
    let cluster = cluster(q("root", json!({"a": 10, "b": 10}), json!({}), &children));
    assert_resolved(&cluster, "root.free", json!({}));
    assert_resolved(&cluster, "root.p", json!({"b": 5, "c": 2}));
    assert_resolved(&cluster, "root.p.x", json!({"a": 5, "b": 5, "c": 2}));
}

#[test]
fn set_resources() {
    for amounts in ["{memory: 0, vcore: 0}", "{}"] {
        let resources = format!("{{max: {amounts}, guaranteed: {amounts}}}");
        let text = format!("partitions: [{{queues: [{{name: q, resources: {resources}}}]}}]");
        let row = queue(&open_texts(&[&text]).unwrap().cluster, "root.q").row;
        assert!(row.configured_max.is_empty() && row.configured_guarantee.is_empty());
    }
}

#[test]
fn allocated_res_fits() {
    let leaf = |max, used: Value| {
        cluster(q("root", json!({"a": 9, "b": 9}), used.clone(), &[q("root.x", max, used, &[])]))
    };
    assert_headroom(&leaf(json!({"a": 1, "b": 0}), json!({"b": 1})), "root.x", json!({"a": 1}));
    assert_headroom(&leaf(json!({"a": 1}), json!({"a": 1})), "root.x", json!({"b": 9}));

    let root = |size, used| cluster(q("root", size, used, &[]));
    let ones = json!({"a": 1, "b": 1});
    assert_headroom(&root(json!({"a": 1}), json!({"a": 1})), "root", json!({}));
    assert_headroom(&root(json!({}), json!({})), "root", json!({}));
    assert_headroom(&root(json!({"a": 2, "b": 2}), ones.clone()), "root", ones);
}

#[test]
fn can_run_app() {
    let message = |cap: u32| {
        let leaf = json!({"queuename": "root.x"});
        let root = json!({"queuename": "root", "maxRunningApps": cap, "runningApps": 1, "children": [leaf]});
        let apps =
            r#"[{"applicationID": "w", "queueName": "root.x", "applicationState": "Accepted"}]"#;
        app(&open_texts(&[&root.to_string(), apps]).unwrap().cluster, "w").app.message
    };
    assert_eq!(message(1), "`root` already runs 1 application, the most that it may.");
    assert_eq!(message(2), "");
}

/// Allot does not work this figure out. It shows YuniKorn's, and survives the extremes behind it.
#[test]
fn calculate_abs_used_capacity() {
    for (max, used, shares, shown) in [
        (
            json!({"a": 2048, "b": 3}),
            json!({"a": 1024, "b": 1}),
            json!({"a": 50, "b": 33}),
            "50% a, 33% b",
        ),
        (json!({"a": i64::MIN}), json!({"a": 10}), json!({"a": 100}), "100% a"),
        (json!({"a": 1}), json!({"a": i64::MAX}), json!({"a": i32::MAX}), "2147483647% a"),
        (json!({"a": 10}), json!({"a": i64::MIN}), json!({"a": 0}), "0% a"),
    ] {
        let mut leaf = q("root.x", max, used.clone(), &[]);
        leaf["absUsedCapacity"] = shares;
        let cluster = cluster(q("root", json!({"a": i64::MAX}), used, &[leaf]));
        let facts = queue(&cluster, "root.x").row.owner_facts;
        assert_eq!(
            facts.iter().find(|it| it.key == "absUsedCapacity").unwrap().value.describe(),
            shown
        );
    }
}

#[test]
fn a_negative_headroom_stands_beside_allots() {
    let mut leaf = q("root.x", json!({"a": 1}), json!({"a": 3}), &[]);
    leaf["headroom"] = json!({"a": -2});
    let row = queue(&cluster(q("root", json!({"a": 9}), json!({"a": 3}), &[leaf])), "root.x").row;
    assert_eq!((row.headroom.is_zero(), row.owner_headroom.unwrap()["a"]), (true, -2));
}

#[test]
fn add_tg_application() {
    let state = |max| {
        gang_state(&format!("partitions: [{{queues: [{{name: q, resources: {{max: {max}}}}}]}}]"))
    };
    let states = ["{vcore: 1}", "{vcore: 100}", "{b: 100}"].map(state);
    assert_eq!(states, [AppState::Rejected, AppState::Waiting, AppState::Waiting]);
}

#[test]
fn add_tg_app_dynamic() {
    let state = |max: Value| {
        let leaf = json!({"queuename": "root.q", "isManaged": false, "maxResource": max});
        gang_state(&q("root", json!({"vcore": 500}), json!({}), &[leaf]).to_string())
    };
    let states = [json!({}), json!({"vcore": 10_000}), json!({"vcore": 1000})].map(state);
    assert_eq!(states, [AppState::Waiting, AppState::Waiting, AppState::Rejected]);
}

/// YuniKorn refuses a gang in a `fair` queue. Allot judges a gang of its own by quota alone.
#[test]
fn add_app_task_group() {
    for order in ["fifo", "fair"] {
        let queue = format!("{{name: q, properties: {{application.sort.policy: {order}}}}}");
        assert_eq!(gang_state(&format!("partitions: [{{queues: [{queue}]}}]")), AppState::Waiting);
    }
}
