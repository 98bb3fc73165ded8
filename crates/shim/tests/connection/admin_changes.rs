//! Patches of nodes, and the ConfigMap.

use allot_shim::{ClusterApi, ConnectionOptions, NodePatch, partition_label};
use serde_json::{Value, json};

use crate::harness::{Harness, options};
use crate::mock_api_server::{Behavior, MockApiServer, serving};

fn relabel(nodes: &[&str]) -> Vec<(String, NodePatch)> {
    let labels = [(partition_label(), Some("gpu".into())), ("pool".parse().unwrap(), None)];
    let patch = NodePatch { labels: labels.into(), unschedulable: Some(true) };
    nodes.iter().map(|name| (name.to_string(), patch.clone())).collect()
}

fn seen(mock: &MockApiServer, name: &str) -> (Value, bool) {
    let node = mock.get("nodes", name).unwrap();
    (node["metadata"]["labels"].clone(), node["spec"]["unschedulable"] == true)
}

#[test]
fn nodes_are_patched_all_or_none() {
    let mock = serving(&["n1", "n2", "n3"]);
    let connection = Harness::start(options(&mock)).connection;
    let error = connection.patch_nodes(relabel(&["n1", "../pods/x"])).unwrap_err().to_string();
    assert_eq!(error, "there is no node `../pods/x`; no node was changed");

    mock.change(|state| state.set_behavior(Behavior::Refuses("PATCH nodes n3", 403)));
    let error = connection.patch_nodes(relabel(&["n1", "n2", "n3"])).unwrap_err().to_string();
    assert!(
        error.starts_with("cannot patch node `n3`") && error.ends_with("undone on 2 nodes"),
        "{error}"
    );
    assert_eq!(seen(&mock, "n1"), (json!({"pool": "a"}), false));

    mock.change(|state| state.set_behavior(Behavior::Refuses("PATCH nodes n3", 504)));
    let error = connection.patch_nodes(relabel(&["n1", "n3"])).unwrap_err().to_string();
    assert!(error.ends_with("could not be undone on 1 node: `n3`"), "{error}");

    connection.patch_nodes(relabel(&["n1", "n2"])).unwrap();
    assert_eq!(seen(&mock, "n2"), (json!({"allot/partition": "gpu"}), true));
}

#[test]
fn the_config_map_is_followed_and_written_only_as_it_was_last_seen() {
    let mock = MockApiServer::start();
    let map = |name, data| json!({"metadata": {"namespace": "allot", "name": name}, "data": data});
    mock.change(|state| state.put("configmaps", map("other", json!({"allot.yaml": "no"}))));
    let mut harness =
        Harness::leading(ConnectionOptions { config_map: Some("queues".into()), ..options(&mock) });
    assert_eq!(harness.config, Some(Err("the ConfigMap allot/queues does not exist".into())));
    assert!(
        harness.connection.write_config("a").unwrap_err().to_string().contains("does not exist")
    );

    let file = |name: &str, text: &str| Some(Ok((name.into(), text.into())));
    mock.change(|state| state.put("configmaps", map("queues", json!({"queues.yaml": "1"}))));
    harness.until(|it| it.config == file("queues.yaml", "1"));
    mock.change(|state| {
        state.put("configmaps", map("queues", json!({"queues.yaml": "2", "x": "y"})))
    });
    assert!(
        harness
            .connection
            .write_config("a")
            .unwrap_err()
            .to_string()
            .contains("has changed meanwhile")
    );
    harness.until(|it| it.config == file("queues.yaml", "2"));
    harness.connection.write_config("a").unwrap();
    assert_eq!(
        mock.get("configmaps", "queues").unwrap()["data"],
        json!({"allot.yaml": "a", "x": "y"})
    );
    harness.until(|it| it.config == file("allot.yaml", "a"));
}
