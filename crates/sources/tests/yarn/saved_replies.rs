//! The ResourceManager's other replies as files, and a federation Router's.

use allot_core::query;
use allot_model::owner::Figure;
use allot_model::query::Paging;
use allot_sources::loader::load;
use serde_json::json;

use crate::support::{MockResourceManager, capture, errors, files, gib, reply};

#[test]
fn single_objects_and_every_form_of_label_list_load() {
    let saved =
        |name| load(&[capture(&format!("cases/other-replies/{name}.json"))], None).unwrap().cluster;
    let node = query::partition(&saved("one-node"), None).unwrap();
    assert_eq!((node.nodes, gib(&node.capacity), gib(&node.used)), (1, 100.0, 40.0));
    let apps = query::apps(&saved("one-app"), &Default::default(), Paging::ALL).unwrap();
    assert_eq!((apps.total, apps.items[0].queue.as_str()), (1, "root.default"));
    assert!(apps.items[0].lacks(Figure::PendingTasks));
    assert_eq!(query::overview(&saved("empty-users"), 0).leaf_queues, 1);

    let labels = |name| {
        let all = query::partitions(&saved(name), Paging::ALL).items.into_iter().skip(1);
        all.map(|row| (row.name.unwrap().to_string(), row.shared)).collect::<Vec<_>>()
    };
    assert_eq!(labels("labels-old"), [("gpu".into(), false), ("ssd".into(), false)]);
    assert_eq!(labels("labels-wrapped"), [("gpu".into(), true)]);
}

#[test]
fn a_field_may_be_blank_and_one_of_the_wrong_kind_names_no_type_of_allots() {
    for (route, list) in [
        ("scheduler", "/scheduler/schedulerInfo/queues/queue/0"),
        ("nodes", "/nodes/node/0"),
        ("apps", "/apps/app/0"),
    ] {
        let body = reply("cases/scheduling-request", route);
        for key in body.pointer(list).unwrap().as_object().unwrap().keys() {
            for wrong in [json!(7), json!([7]), json!([[]]), json!("text"), json!({"a": 1})] {
                let mut body = body.clone();
                body.pointer_mut(list).unwrap()[key] = wrong;
                let found = crate::support::try_files(&[&body.to_string()], None).err();
                let text = found.unwrap_or_default().concat();
                assert!(!text.contains("struct") && !text.contains("Wrapper"), "{key}: {text}");
            }
        }
    }
    let mut body = reply("cases/scheduling-request", "scheduler");
    for key in ["users", "queues", "resourcesUsed", "leafQueueTemplate", "numContainers"] {
        body["scheduler"]["schedulerInfo"]["queues"]["queue"][0][key] = json!("");
    }
    assert_eq!(query::overview(&files(&[&body.to_string()]), 0).leaf_queues, 1);
}

#[test]
fn a_federation_router_is_named_with_what_to_do() {
    let parts = json!({"subCluster": [
        {"subClusterId": "SC-1", "schedulerInfo": {"type": "capacityScheduler"}},
        {"subClusterId": "SC-2", "schedulerInfo": {"type": "capacityScheduler"}},
    ]});
    for body in [json!({"scheduler": parts}), json!({"federationSchedulerTypeInfo": parts}), parts]
    {
        let live = MockResourceManager::captured("3.4.1").with("scheduler", &body).error();
        assert!(
            live.starts_with("this is a federation Router") && live.contains("--yarn NAME=URL")
        );
        assert!(live.ends_with("(it lists SC-1, SC-2)"), "{live}");
        assert_eq!(errors(&[&body.to_string()]), [format!("a: {live}")]);
    }
}
