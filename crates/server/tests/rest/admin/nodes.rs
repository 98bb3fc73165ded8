//! Labels, cordons and partitions.

use serde_json::json;

use super::{client, named, put_queue};
use crate::client::column;

#[tokio::test]
async fn a_batch_is_made_whole_or_not_at_all() {
    let client = client();
    let edits = |partition: &str| {
        json!({"edits": [
            {"op": "addPartition", "name": "fast"},
            {"op": "label", "nodes": named(&["c1"]), "set": {"disk": "ssd"}},
            {"op": "assign", "nodes": {"selector": "disk=ssd"}, "partition": partition},
        ]})
    };
    let (file, events) = (client.file().await, client.api("events").await["total"].clone());
    assert!(client.batch(edits("fats")).await.problem(404).contains("fats"));
    assert_eq!(client.file().await, file);
    assert_eq!(client.nodes_with("selector=disk").await, json!([]));
    assert_eq!(client.admin("overrides").await["total"], 0);
    assert_eq!(client.api("events").await["total"], events);

    let applied = client.batch(edits("fast")).await.with_status(200);
    assert_eq!([&applied["version"], &applied["durable"]], [&json!(2), &json!(false)]);
    assert_eq!(client.nodes_with("partition=fast").await, json!(["c1"]));
    let again = client.batch(edits("fast")).await.with_status(200);
    assert_eq!([&again["version"], &again["changed"]], [&json!(2), &json!(false)]);
}

#[tokio::test]
async fn a_selector_takes_the_nodes_that_match_now() {
    let client = client();
    client.make(json!({"op": "cordon", "nodes": {"selector": "zone in (a,b)"}})).await;
    client.write("PUT nodes/c3", "{labels: {zone: a}, resources: {cpu: 1}}").await.with_status(200);
    assert_eq!(client.nodes_with("state=cordoned").await, json!(["c1", "c2"]));
    assert_eq!(client.submit("job", "guest", 3).await.with_status(201)["running"], 1);

    client.make(json!({"op": "uncordon", "nodes": {"selector": "zone=b"}})).await;
    assert_eq!(client.running("job").await, 3);
    let none = client.attempt(json!({"op": "cordon", "nodes": {"selector": "zone=z"}})).await;
    assert!(none.problem(422).contains("zone=z"));
}

#[tokio::test]
async fn labels_come_before_a_node_and_outlast_its_reports() {
    let client = client();
    let (set, nodes) = (json!({"rack": "r1"}), named(&["new"]));
    let label = json!({"op": "label", "nodes": nodes, "set": set});
    client.batch(json!({"edits": [label], "knownNodesOnly": true})).await.problem(422);
    client.make(label).await;
    client.make(json!({"op": "assign", "nodes": nodes, "partition": "gpu"})).await;
    assert_eq!(column(&client.admin("overrides").await["items"], "registered"), json!([false]));

    let first = client.write("PUT nodes/new", "{labels: {spot: ''}, resources: {cpu: 1}}").await;
    assert_eq!(first.with_status(200)["labels"], json!({"rack": "r1", "spot": ""}));
    client.make(json!({"op": "label", "nodes": nodes, "remove": ["spot"]})).await;
    for zone in ["a", "b"] {
        let own =
            json!({"labels": {"rack": "own", "spot": "", "zone": zone}, "resources": {"cpu": 1}});
        let node = client.write("PUT nodes/new", &own.to_string()).await.with_status(200);
        assert_eq!(node["labels"], json!({"rack": "r1", "zone": zone}));
        assert_eq!(node["partition"], "gpu");
    }
    let admin = &client.api("nodes/new").await["admin"];
    assert_eq!(admin["reportedLabels"], json!({"rack": "own", "spot": ""}));
    let csv = client.write("GET admin/overrides?format=csv", "").await.text;
    assert_eq!(csv.lines().nth(1), Some("new,true,gpu,false,,\"rack=r1,spot-\""));

    client.make(json!({"op": "reset", "nodes": nodes})).await;
    assert_eq!(
        client.nodes_with("selector=rack%3Down,spot&partition=default").await,
        json!(["new"])
    );
    assert_eq!(client.admin("overrides").await["total"], 0);
}

#[tokio::test]
async fn usage_moves_with_its_node() {
    let client = client();
    client.submit("job", "guest", 8).await.with_status(201);
    client.make(json!({"op": "assign", "nodes": named(&["c1"]), "partition": "gpu"})).await;
    assert_eq!(client.api("queues/root.guest?partition=gpu").await["row"]["used"]["cpu"], 4000);
    client.make(json!({"op": "unassign", "nodes": named(&["c1"])})).await;
    assert_eq!(client.nodes_with("partition=gpu").await, json!(["g1"]));
    assert_eq!(client.running("job").await, 8);
}

#[tokio::test]
async fn a_partition_stays_while_queues_name_it() {
    let client = client();
    client.make(put_queue("root.visitor", "access: [gpu]")).await;
    client
        .make(json!({"op": "assign", "nodes": named(&["c1", "later"]), "partition": "gpu"}))
        .await;
    let remove = json!({"op": "removePartition", "name": "gpu"});
    let refusal = client.attempt(remove.clone()).await.problem(409);
    for (queue, is_listed) in [("root.owner", true), ("root.visitor", true), ("root.guest", false)]
    {
        assert_eq!(refusal.contains(queue), is_listed, "{refusal}");
    }
    client.attempt(json!({"op": "addPartition", "name": "gpu", "shared": true})).await.problem(409);

    let edits = [put_queue("root.owner", ""), put_queue("root.visitor", ""), remove];
    client.batch(json!({"edits": edits})).await.with_status(200);
    assert_eq!(client.nodes_with("partition=default").await, json!(["c1", "c2", "g1"]));
    let later = client.write("PUT nodes/later", "resources: {cpu: 1}").await;
    assert_eq!(later.with_status(200)["partition"], "default");
}
