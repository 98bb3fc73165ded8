//! What the routes take and refuse, before the service sees it.

use serde_json::json;

use super::{client, named};
use crate::client::{CLUSTER, Client, snapshot};

#[tokio::test]
async fn a_malformed_request_changes_nothing() {
    let client = client();
    for (body, cause) in [
        ("", "line 1"),
        (r#"{"edits": [{"op": "paint"}]}"#, "paint"),
        (r#"{"edits": [], "dryRun": true}"#, "dryRun"),
        (r#"{"edits": [{"op": "cordon", "nodes": {"selector": "a in ("}}]}"#, "line 1"),
        (r#"{"edits": [{"op": "cordon", "nodes": {"names": [""]}}]}"#, "name"),
        (r#"{"edits": [{"op": "label", "nodes": {"names": ["c1"]}, "set": {"a b": ""}}]}"#, "a b"),
    ] {
        let detail = client.write("POST admin/edits", body).await.problem(422);
        assert!(detail.contains(cause), "{detail}");
    }
    let batch = json!({"edits": [{"op": "cordon", "nodes": named(&["c1"])}]}).to_string();
    for query in ["dryRun", "dryRun=", "dryRun=yes", "dry-run=true", "limit=1"] {
        client.write(&format!("POST admin/edits?{query}"), &batch).await.problem(400);
    }
    client.write("POST admin/edits", &" ".repeat((16 << 20) + 1)).await.problem(413);
    assert_eq!(client.admin("versions").await["total"], 1);
}

#[tokio::test]
async fn a_batch_may_name_50_000_nodes() {
    let client = client();
    let names: Vec<_> = (0..50_000).map(|n| format!("node-{n}.rack.example.com")).collect();
    client.make(json!({"op": "cordon", "nodes": {"names": names}})).await;
    assert_eq!(client.admin("overrides?limit=1").await["total"], 50_000);
}

#[tokio::test]
async fn a_server_says_what_it_cannot_do() {
    assert!(client().write("GET admin/backup", "").await.problem(409).contains("--data"));
    let writer = allot_service::Writers::default();
    writer.snapshots().publish(snapshot(CLUSTER));
    for line in ["POST admin/edits", "GET admin/config", "GET admin/versions"] {
        assert!(Client::of(&writer).write(line, "").await.problem(409).contains("only reads"));
    }
}
