//! Versions: what they record, how they guard against two admins, and going back.

use axum::http::Request;
use serde_json::json;

use super::{client, named, put_queue};
use crate::client::{TOKEN, column};

#[tokio::test]
async fn two_admins_collide_only_on_the_same_thing() {
    let client = client();
    let on_first = |edit| client.batch(json!({"base": 1, "edits": [edit]}));
    let rack = |node, rack| json!({"op": "label", "nodes": named(&[node]), "set": {"rack": rack}});
    on_first(put_queue("root.guest", "max: {cpu: 4}")).await.with_status(200);
    on_first(put_queue("root.guest", "max: {cpu: 8}")).await.problem(409);
    on_first(put_queue("root.owner", "max: {cpu: 8}")).await.with_status(200);
    on_first(rack("c1", "r1")).await.with_status(200);
    on_first(rack("c1", "r2")).await.problem(409);
    on_first(rack("c2", "r2")).await.with_status(200);
    on_first(json!({"op": "rollback", "version": 1})).await.problem(409);
    assert_eq!(client.api("queues/root.guest").await["row"]["max"]["cpu"], 4000);
}

#[tokio::test]
async fn a_file_that_was_edited_from_an_old_version_is_refused() {
    let client = client();
    let first = client.write("GET admin/config?format=yaml", "").await;
    assert_eq!([first.header("etag"), first.header("content-type")], ["\"1\"", "application/yaml"]);
    let same = client.write("PUT admin/config", &first.text).await;
    assert_eq!(same.with_status(200)["changed"], false);
    client.make(put_queue("root.guest", "max: {cpu: 4}")).await;

    let file = first.text.replace("16", "12");
    let put = |tag: &str, query: &str| {
        let request = Request::put(format!("/api/v1/admin/config{query}")).header("if-match", tag);
        client.send_with(request.header("authorization", format!("Bearer {TOKEN}")), &file)
    };
    client.write("PUT admin/config", &file).await.problem(409);
    client.write("PUT admin/config?base=1", "queues: [{name: a}]").await.problem(409);
    put("\"1\"", "").await.problem(412);
    put("latest", "").await.problem(400);
    put("\"2\"", "?base=1").await.problem(400);
    assert_eq!(put("W/\"2\"", "").await.with_status(200)["version"], 3);
    assert_eq!(client.admin("config?version=1").await["text"], first.text);
}

#[tokio::test]
async fn each_version_has_its_author_and_its_difference() {
    let client = client();
    let edits = [
        put_queue("root.guest", "max: {cpu: 4}"),
        json!({"op": "cordon", "nodes": {"selector": "zone"}}),
    ];
    client.batch(json!({"edits": edits, "comment": "=1+1"})).await.with_status(200);

    let rows = &client.admin("versions").await["items"];
    assert_eq!(column(rows, "version"), json!([2, 1]));
    assert_eq!(column(rows, "user"), json!(["admin", ""]));
    assert_eq!(column(&client.admin("versions?offset=1").await["items"], "version"), json!([1]));
    let csv = client.write("GET admin/versions?format=csv&limit=1", "").await.text;
    assert!(csv.lines().count() == 2 && csv.ends_with(",'=1+1\n"), "{csv}");

    let difference = &client.admin("versions/2?limit=1").await["difference"];
    let lines = difference["config"].as_str().unwrap().lines();
    let changed: Vec<_> = lines.filter(|line| line.contains("cpu")).collect();
    assert!(matches!(changed[..], [old, new] if old.starts_with('-') && new.contains("cpu: 4")));
    assert_eq!(difference["nodeCount"], 2);
    assert_eq!(
        difference["nodes"],
        json!([{"name": "c1", "before": {}, "after": {"cordoned": true}}])
    );
    for route in ["versions/0", "versions/3", "config?version=3", "versions/18446744073709551615"] {
        client.write(&format!("GET admin/{route}"), "").await.problem(404);
    }
    client.write("GET admin/versions/last", "").await.problem(400);
}

#[tokio::test]
async fn a_rollback_restores_queues_and_nodes_as_a_new_version() {
    let client = client();
    let (first, rollback) =
        (client.file().await, |to: u64| json!({"op": "rollback", "version": to}));
    client.submit("job", "guest", 8).await.with_status(201);
    client.make(json!({"op": "addPartition", "name": "fast"})).await;
    client.make(json!({"op": "assign", "nodes": named(&["c1"]), "partition": "fast"})).await;
    let third = client.make(put_queue("root.guest", "partitions: {fast: {max: 50%}}")).await;
    client.make(json!({"op": "assign", "nodes": named(&["c1", "c2"]), "partition": "gpu"})).await;

    assert_eq!(client.make(rollback(1)).await, 6);
    assert_eq!(client.file().await, first.replace("version: 1", "version: 6"));
    assert_eq!(client.nodes_with("partition=default").await, json!(["c1", "c2"]));
    assert_eq!(client.admin("versions/6").await["difference"]["nodeCount"], 2);

    client.make(rollback(third)).await;
    assert_eq!(client.nodes_with("partition=fast").await, json!(["c1"]));
    assert_eq!(client.nodes_with("partition=default").await, json!(["c2"]));
    assert_eq!(client.running("job").await, 8);
    client.attempt(rollback(99)).await.problem(404);
}
