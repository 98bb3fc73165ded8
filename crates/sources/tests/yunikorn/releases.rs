//! The captured cluster, reshaped as other releases would report it.

use allot_model::NodeState;
use allot_model::owner::Figure;
use allot_model::report::Verdict;
use allot_sources::poller::PolledSource;
use allot_sources::yunikorn::YuniKorn;
use serde_json::{Map, Value, json};

use crate::explain_support::why;
use crate::support::*;

const OLD_DUMP: &str = "/ws/v1/fullstatedump";

/// A release that lists applications only by leaf, and answers 400 for what it does not know.
fn before_1_5(version: &str) -> MockYuniKorn {
    let mut scheduler = MockYuniKorn::captured();
    let clusters = json!([{"rmBuildInformation": [{"buildVersion": version}]}]);
    scheduler.replies.insert("/ws/v1/clusters".into(), clusters);
    scheduler.replies.remove(DUMP);
    for state in ["active", "rejected", "completed"] {
        scheduler.failures.insert(format!("{PARTITION}/applications/{state}"), 400);
    }
    for app in scheduler.reply("applications/active").take().as_array().unwrap() {
        let route = format!("queue/{}/applications", app["queueName"].as_str().unwrap());
        match scheduler.reply(&route) {
            Value::Array(apps) => apps.push(app.clone()),
            empty => *empty = json!([app]),
        }
    }
    scheduler
}

/// Gives each node the attributes that `attributes` makes of its labels.
fn label(scheduler: &mut MockYuniKorn, attributes: fn(&Value) -> Value) {
    let cached = json(&capture("fullstatedump.json"))["rmDiagnostics"]["cache"]["nodes"].take();
    for node in scheduler.reply("nodes").as_array_mut().unwrap() {
        node["attributes"] = attributes(&cached[node["nodeID"].as_str().unwrap()]["labels"]);
        node["schedulable"] = json!(node["nodeID"] != "general-c1");
        node["reservations"] = Value::Null;
    }
}

#[test]
fn releases_1_2_to_1_4_give_labels_as_attributes() {
    let packed: fn(&Value) -> Value = |labels| json!({"si.io/nodelabels": labels.to_string()});
    let spread: fn(&Value) -> Value = |labels| {
        let mut attributes = labels.clone();
        attributes["ready"] = json!((labels["pool"] != "spot").to_string());
        attributes["si/instance-type"] = json!("");
        attributes
    };
    for (version, attributes, spot) in
        [("1.2.0", packed, NodeState::Ready), ("1.4.0", spread, NodeState::Down)]
    {
        let mut scheduler = before_1_5(version);
        label(&mut scheduler, attributes);
        let cluster = scheduler.read(Some("pool")).state;
        assert_queues_agree(&cluster);
        assert_pools_agree(&cluster);
        assert_eq!(node(&cluster, "general-c1").state, NodeState::Cordoned);
        assert_eq!(node(&cluster, "general-c1").labels.len(), 6);
        assert_eq!(node(&cluster, "spot-b1").state, spot);
        assert!(!scheduler.asked.iter().any(|path| path.contains("dump")));
    }
}

#[test]
fn release_1_0_has_neither_labels_nor_usage_nor_requests() {
    let mut scheduler = before_1_5("1.0.0");
    scheduler.replies.retain(|route, _| !route.contains("usage"));
    scheduler.replies.insert(OLD_DUMP.into(), json!({"Timestamp": "2022-05-01", "Nodes": null}));
    for (_, apps) in scheduler.replies.iter_mut().filter(|it| it.0.ends_with("/applications")) {
        for app in apps.as_array_mut().unwrap() {
            app.as_object_mut().unwrap().remove("requests");
        }
    }
    let reading = scheduler.read(None);
    for path in ["root", "root.batch"] {
        let row = queue(&reading.state, path).row;
        assert!(row.lacks(Figure::Pending) && !row.lacks(Figure::Used), "{path}");
    }
    assert_eq!(
        ["llm", "notebook"].map(|id| why(&reading.state, id).verdict),
        [Verdict::Unknown; 2]
    );
    assert_nodes_agree(&reading.state);
    assert_noted(&reading.notes, "its state dump has none either");
    assert_noted(&reading.notes, "does not report what waits");
    assert_eq!(queue(&reading.state, "root.adhoc").users[0].used, None);
}

#[test]
fn a_busy_leaf_whose_applications_cannot_be_had_fails_the_reading() {
    let mut scheduler = before_1_5("1.3.0");
    scheduler.replies.remove(&format!("{PARTITION}/queue/root.batch/applications"));
    assert!(YuniKorn::new(None).read(&mut scheduler).unwrap_err().message.contains("root.batch"));
}

#[test]
fn before_1_7_the_dump_is_elsewhere_and_usage_is_wrapped() {
    let mut scheduler = MockYuniKorn::captured();
    let dump = scheduler.replies.remove(DUMP).unwrap();
    scheduler.replies.insert(OLD_DUMP.into(), dump);
    *scheduler.reply("usage/users") = json!([{"userName": "ann", "queues": {
        "queuePath": "root", "resourceUsage": {"Resources": {"vcore": 500}}, "maxResources": null}}]);
    let cluster = scheduler.read(Some("pool")).state;
    assert_pools_agree(&cluster);
    assert_eq!(ours(&[queue(&cluster, "root").users[0].used.as_ref().unwrap()])["cpu"], 500);
}

#[test]
fn a_dump_from_before_1_4_has_capitalised_keys() {
    let dump = json(&capture("fullstatedump.json"));
    let capitalise = |key: &str| match key {
        "rmDiagnostics" => "RMDiagnostics".into(),
        _ => key[..1].to_uppercase() + &key[1..],
    };
    let entries = dump.as_object().unwrap().iter().map(|(key, it)| (capitalise(key), it.clone()));
    let mut old = Value::Object(entries.collect::<Map<_, _>>());
    for app in old["Applications"].as_array_mut().unwrap() {
        app["partition"] = json!("[mycluster]default");
    }
    let loaded = open_texts(&[&old.to_string()]).unwrap();
    assert_queues_agree(&loaded.cluster);
    assert_eq!((node_count(&loaded.cluster, "pool=gpu"), loaded.others.len()), (3, 0));
}

#[test]
fn a_release_before_1_0_is_refused_by_name() {
    let error = open_texts(&[r#"{"queuename": "root", "maxResource": "[memory:1 vcore:2]"}"#]);
    assert!(error.err().unwrap().contains("as YuniKorn 1.0 and later send"));
}

#[test]
fn a_field_that_a_release_lacks_is_unknown_and_an_omitted_one_is_zero() {
    let is_unknown = |reply: Value| {
        let notes = open_texts(&[&reply.to_string()]).unwrap().source.notes;
        notes.iter().any(|note| note.contains("pending demand is unknown"))
    };
    assert!(is_unknown(json!({"queuename": "root", "parent": ""})));
    assert!(!is_unknown(json!({"queuename": "root", "parent": "", "pendingResource": {}})));
    assert!(!is_unknown(json!({"queuename": "root"})));
    assert!(is_unknown(json!([{"applicationID": "a", "rejectedMessage": ""}])));
    assert!(!is_unknown(json!([{"applicationID": "a", "rejectedMessage": "", "requests": []}])));
    assert!(!is_unknown(json!([{"applicationID": "a"}])));
}

#[test]
fn before_1_2_pending_demand_is_summed_from_requests_where_they_are_given() {
    let leaves = [json!({"queuename": "root.a"}), json!({"queuename": "root.b"})];
    let root = json!({"queuename": "root", "parent": "", "children": leaves});
    let nodes = json!([{"nodeID": "n", "capacity": {"vcore": 1000}}]);
    let apps = json!([{"applicationID": "w", "queueName": "root.a", "rejectedMessage": "",
        "requests": [{"allocationKey": "k", "resource": {"vcore": 500}, "pendingCount": 3}]}]);
    let texts = [root, nodes, apps].map(|reply| reply.to_string());
    let cluster = open_texts(&texts.each_ref().map(String::as_str)).unwrap().cluster;
    let rows = ["root", "root.a", "root.b"].map(|path| queue(&cluster, path).row);
    assert_eq!(rows.each_ref().map(|row| row.lacks(Figure::Pending)), [true, false, true]);
    assert_eq!(ours(&[&rows[1].pending])["cpu"], 1500);
}
