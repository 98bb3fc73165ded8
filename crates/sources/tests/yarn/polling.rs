//! Asking a ResourceManager: old releases, odd replies, and the bound on ended applications.

use allot_core::query;
use allot_model::query::{AppFilter, Paging};
use allot_model::report::AppState;
use allot_sources::poller::PolledSource;
use allot_sources::yarn::Yarn;
use serde_json::{Value, json};

use crate::support::{MockResourceManager, fact, gib, max, reply, row};

/// Takes out every field that came after 2.10.
fn age(value: &mut Value) {
    const LATER: [&str; 12] = [
        "resourceInformations",
        "effectiveMinResource",
        "effectiveMaxResource",
        "configuredMinResource",
        "configuredMaxResource",
        "totalResource",
        "usedResource",
        "availableResource",
        "nodeAttributesInfo",
        "weight",
        "maxParallelApps",
        "mode",
    ];
    match value {
        Value::Object(fields) => {
            fields.retain(|key, _| !LATER.contains(&key.as_str()));
            fields.values_mut().for_each(age);
        }
        Value::Array(items) => items.iter_mut().for_each(age),
        _ => {}
    }
}

#[test]
fn a_release_with_no_effective_resources_gets_them_from_its_percentages() {
    let mut manager = MockResourceManager::captured("3.3.6").with("apps", r#"{"apps":null}"#);
    for route in ["scheduler", "nodes"] {
        let mut body = reply("3.3.6", route);
        age(&mut body);
        manager = manager.with(route, body);
    }
    let cluster = manager.read().state;
    let training = row(&cluster, "root.research.vision.training", "gpu");
    assert_eq!(
        [&training.capacity, &training.guaranteed, &training.used].map(gib),
        [128.0, 24.0, 33.0]
    );
    assert_eq!(max(&training, "memory"), "96 GiB from research");
    assert_eq!(fact(&training, "effectiveMaxResource"), None);
    assert_eq!(max(&row(&cluster, "root.frozen", "default"), "memory"), "Closed from frozen");
}

#[test]
fn the_order_of_a_reply_makes_no_difference() {
    let read =
        |manager: &mut MockResourceManager| Yarn::default().read(manager).unwrap().remove(0).state;
    let mut reversed = MockResourceManager::captured("3.4.1");
    for (route, list) in [
        ("scheduler", "/scheduler/schedulerInfo/queues/queue"),
        ("nodes", "/nodes/node"),
        ("apps", "/apps/app"),
    ] {
        let mut body = reply("3.4.1", route);
        body.pointer_mut(list).unwrap().as_array_mut().unwrap().reverse();
        reversed = reversed.with(route, body);
    }
    assert_eq!(read(&mut reversed), read(&mut MockResourceManager::captured("3.4.1")));
}

#[test]
fn labels_are_read_however_they_are_written_or_if_they_cannot_be() {
    let borrowed = |manager: &mut MockResourceManager| {
        gib(&row(&manager.read().state, "root.adhoc", "highmem").borrowed)
    };
    let with = |labels| MockResourceManager::captured("3.4.1").with("get-node-labels", labels);
    assert_eq!(
        borrowed(&mut with(r#"{"nodeLabelInfo":{"name":"highmem","exclusivity":"false"}}"#)),
        8.0
    );
    assert_eq!(
        borrowed(&mut with(r#"{"nodeLabelInfo":[{"name":"highmem","exclusivity":true}]}"#)),
        0.0
    );
    assert_eq!(borrowed(&mut with("null")), 0.0);

    let mut gateway = MockResourceManager::captured("3.4.1");
    gateway.bodies.retain(|route, _| !matches!(*route, "info" | "get-node-labels"));
    assert_eq!((borrowed(&mut gateway), gateway.read().version), (8.0, None));
    assert_eq!(MockResourceManager::captured("3.5.0").read().version.as_deref(), Some("3.5.0"));
}

#[test]
fn whatever_yarn_accepted_loads() {
    let scheduler = json!({"scheduler": {"schedulerInfo": {"type": "capacityScheduler", "queues": {"queue": {
        "queueName": "parent", "nodeLabels": "default", "users": {},
        "queues": {"queue": [
            {"queueName": "jo doe", "nodeLabels": ["gpu"], "defaultNodeLabelExpression": "gpu"},
            {"queueName": "jo_doe", "nodeLabels": ["*"], "capacities": {"queueCapacitiesByPartition":
                {"partitionName": "", "usedCapacity": "NaN", "absoluteMaxCapacity": 100}}},
        ]},
    }}}}});
    let cluster = MockResourceManager::captured("3.4.1").with("scheduler", scheduler).read().state;
    assert!(!row(&cluster, "root.parent.jo_doe", "gpu").access);
    assert!(row(&cluster, "root.parent.jo_doe_", "label=default").access);
}

#[test]
fn other_types_are_counted_in_their_base_unit() {
    let nodes = json!({"nodes": {"node": {"id": "a:1", "state": "RUNNING", "totalResource": {
        "memory": 1024, "vCores": 1,
        "resourceInformations": {"resourceInformation": {"name": "scratch", "units": "Gi", "value": "2"}},
    }}}});
    let cluster = MockResourceManager::captured("3.4.1").with("nodes", nodes).read().state;
    assert_eq!(row(&cluster, "root", "*").capacity.get(&"scratch".parse().unwrap()), 2 << 30);
}

#[test]
fn a_reply_that_is_not_the_capacity_schedulers_is_an_error_and_no_empty_cluster() {
    let error = |route, body| MockResourceManager::captured("3.4.1").with(route, body).error();
    assert_eq!(
        error(
            "scheduler",
            r#"{"scheduler":{"schedulerInfo":{"type":"fairScheduler","rootQueue":{}}}}"#
        ),
        "this ResourceManager runs the FairScheduler; Allot reads only the CapacityScheduler"
    );
    assert!(error("nodes", "{}").contains("missing field `nodes`"));
    assert!(error("apps", r#"{"error":"busy"}"#).contains("missing field `apps`"));
    assert!(error("nodes", r#"{"nodes":{"node":[{"id":"a"#).contains("cut off"));
}

#[test]
fn only_the_latest_ended_applications_are_kept_or_asked_for_again() {
    let app = |n: u32| json!({"id": format!("application_1_{n}"), "queue": "etl", "state": "FINISHED", "finishedTime": n});
    let apps = json!({"apps": {"app": (1..=500).map(app).collect::<Vec<_>>()}});
    let mut manager = MockResourceManager::captured("3.4.1").with("apps", apps);
    let list = query::apps(&manager.read().state, &AppFilter::default(), Paging::first(1)).unwrap();
    assert_eq!(
        (list.total, &*list.items[0].id, list.items[0].state),
        (200, "application_1_301", AppState::Finished)
    );

    let mut yarn = Yarn::default();
    let mut since = |manager: &mut MockResourceManager| {
        yarn.read(manager).unwrap();
        manager.asked.last().unwrap().split('&').nth(1).unwrap().to_owned()
    };
    assert_eq!(
        [since(&mut manager), since(&mut manager)],
        ["finishedTimeBegin=0", "finishedTimeBegin=301"]
    );
    let mut restarted = manager.with("info", r#"{"clusterInfo":{"startedOn":7}}"#);
    assert_eq!(since(&mut restarted), "finishedTimeBegin=0");
}
