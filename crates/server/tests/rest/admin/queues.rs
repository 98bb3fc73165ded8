//! Queues, edited one by one or by a whole file.

use serde_json::json;

use super::{client, put_queue};

#[tokio::test]
async fn an_edit_is_previewed_and_then_holds_at_once() {
    let client = client();
    client.make(put_queue("root.guest", "max: {cpu: 2}")).await;
    assert_eq!(client.submit("first", "guest", 2).await.with_status(201)["running"], 2);
    assert_eq!(client.submit("job", "guest", 3).await.with_status(201)["running"], 0);

    let batch = json!({"edits": [put_queue("root.guest", "max: {cpu: 6}")]}).to_string();
    let preview = client.write("POST admin/edits?dryRun=true", &batch).await.with_status(200);
    assert_eq!(preview["base"], 2);
    assert_eq!(preview["outcome"]["apps"][0]["after"], "starts");
    assert!(preview["difference"]["config"].as_str().unwrap().contains("cpu: 6"), "{preview}");
    assert_eq!(client.running("job").await, 0);

    client.write("POST admin/edits", &batch).await.with_status(200);
    assert_eq!(client.running("job").await, 3);
    client.make(json!({"op": "change", "change": "max guest cpu=1"})).await;
    assert_eq!(client.running("job").await, 3, "a lower max keeps what runs");
}

#[tokio::test]
async fn a_faulty_queue_is_refused_with_its_place() {
    let client = client();
    for (settings, cause) in [
        ("max: {cpu: 2}\nmaks: 1", "maks"),
        ("max: {cpu: lots}", "lots"),
        ("partitions: {gpus: {max: 50%}}", "gpus"),
    ] {
        let detail = client.attempt(put_queue("root.guest", settings)).await.problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
    client.attempt(json!({"op": "closeQueue", "path": "root.nobody"})).await.problem(404);
    client.attempt(json!({"op": "removeQueue", "path": "root"})).await.problem(422);
    assert_eq!(client.admin("versions").await["total"], 1);
}

#[tokio::test]
async fn a_setting_that_warns_is_noted_once() {
    let client = client();
    let greedy = client.attempt(put_queue("root.guest", "partitions: {gpu: {guaranteed: 50%}}"));
    let notes = greedy.await.with_status(200)["notes"].to_string();
    assert!(notes.contains("add up to 150%"), "{notes}");
    assert_eq!(
        client.attempt(put_queue("root.new", "")).await.with_status(200)["notes"],
        json!([])
    );
}

#[tokio::test]
async fn closing_keeps_settings_and_running_work() {
    let client = client();
    let open = client.file().await;
    client.submit("full", "owner", 7).await.with_status(201);
    assert_eq!(client.submit("job", "guest", 3).await.with_status(201)["running"], 1);
    client.make(json!({"op": "closeQueue", "path": "root.guest"})).await;
    client.write("DELETE apps/full", "").await.with_status(204);
    assert_eq!(client.running("job").await, 1);

    client.make(json!({"op": "openQueue", "path": "root.guest"})).await;
    assert_eq!(client.running("job").await, 3);
    assert_eq!(client.file().await, open.replace("version: 1", "version: 3"));
}

#[tokio::test]
async fn a_removed_queue_drains_and_then_goes() {
    let client = client();
    client.submit("job", "guest", 2).await.with_status(201);
    client.make(json!({"op": "removeQueue", "path": "root.guest"})).await;
    assert!(!client.file().await.contains("guest"));
    assert_eq!(client.api("queues/root.guest").await["row"]["state"], "draining");
    assert_eq!(client.running("job").await, 2);
    client.submit("late", "guest", 1).await.problem(422);

    client.write("POST apps/job/finish", "").await.with_status(200);
    client.eventually("queues/root.guest", |reply| reply["status"] == 404).await;
    assert_eq!(client.api("nodes").await["used"]["cpu"], 0);
}

#[tokio::test]
async fn a_file_without_queues_removes_none() {
    let client = client();
    let before = client.file().await;
    let applied = client.write("PUT admin/config", "name,cpu\nh1,4\n").await.with_status(200);
    assert!(applied["notes"].to_string().contains("stay as they are"), "{applied}");
    assert_eq!(client.file().await, before.replace("version: 1", "version: 2"));
    assert_eq!(client.nodes_with("partition=default").await, json!(["c1", "c2", "h1"]));
}

#[tokio::test]
async fn another_schedulers_file_is_taken_with_a_note_on_its_acls() {
    let file = "partitions: [{name: default, queues: [{name: root, queues: [{name: a}]}]}]";
    let applied = client().write("PUT admin/config", file).await.with_status(200);
    assert!(applied["notes"].to_string().contains("`allot convert`"), "{applied}");
}

#[tokio::test]
async fn a_file_replaces_the_queues_and_keeps_nodes_labels_and_work() {
    let client = client();
    client.submit("job", "guest", 2).await.with_status(201);
    client.make(json!({"op": "label", "nodes": {"names": ["c1"]}, "set": {"rack": "r1"}})).await;
    let file = "queues: [{name: guest}, {name: new}]\nnodes: [{name: c3, resources: {cpu: 1}}]";
    let preview = client.write("PUT admin/config?dryRun=true", file).await.with_status(200);
    assert_eq!(preview["changed"], true);
    client.get("/api/v1/queues/root.new").await.problem(404);

    client.write("PUT admin/config?comment=simpler", file).await.with_status(200);
    client.get("/api/v1/queues/root.owner").await.problem(404);
    assert_eq!(client.submit("other", "new", 1).await.with_status(201)["running"], 1);
    assert_eq!(client.running("job").await, 2);
    assert_eq!(client.nodes_with("partition=default").await, json!(["c1", "c2", "c3"]));
    assert_eq!(client.nodes_with("selector=rack").await, json!(["c1"]));
    assert_eq!(client.admin("versions/3").await["version"]["comment"], "simpler");

    let faulty = client.write("PUT admin/config?name=a.yaml", "queues:\n  - {nmae: x}").await;
    assert!(faulty.problem(422).contains("a.yaml:2:"), "{}", faulty.text);
    client.write("PUT admin/config", "").await.problem(422);
}
