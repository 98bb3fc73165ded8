//! Applications and nodes come and go over the API.

use std::sync::Arc;

use axum::http::Request;
use serde_json::json;

use crate::client::{CLUSTER, Client, SCHEDULED, TOKEN, scheduling};

const APP: &str = r#"{"id": "ml/a b", "queue": "guest",
    "tasks": [{"count": 3, "resources": {"cpu": 2}, "selector": "zone=a"}]}"#;

fn client() -> Client {
    Client::of(&scheduling(SCHEDULED))
}

#[tokio::test]
async fn a_submission_is_answered_after_its_round_and_may_be_repeated() {
    let client = client();
    let reply = client.write("POST apps", APP).await;
    let app = reply.with_status(201);
    assert_eq!([&app["running"], &app["pending"]], [2, 1]);
    assert_eq!(reply.header("location"), "/api/v1/apps/ml%2Fa%20b");
    assert_eq!(client.get(reply.header("location")).await.json()["tasks"]["total"], 2);

    assert_eq!(client.write("POST apps", APP).await.with_status(200)["pending"], 1);
    let other = client.write("POST apps", &APP.replace('3', "4")).await;
    assert_eq!(other.problem(409), "another application has the id `ml/a b`");

    client.write("DELETE apps/ml/a%20b", "").await.with_status(204);
    assert_eq!(client.api("nodes").await["used"]["cpu"], 0);
    client.write("DELETE apps/ml/a%20b", "").await.problem(404);
    client.write("POST apps", APP).await.with_status(201);
}

#[tokio::test]
async fn a_rejection_has_its_reason_and_does_not_use_up_the_id() {
    let client = client();
    let gang = "{id: g, queue: guest, gang: true, tasks: [{count: 20, resources: {cpu: 1}}]}";
    for _ in 0..2 {
        assert!(client.write("POST apps", gang).await.problem(422).contains("root.guest"));
    }
    assert_eq!(client.api("apps/g").await["app"]["state"], "rejected");
    let smaller = client.write("POST apps", &gang.replace("20", "2")).await;
    assert_eq!(smaller.with_status(201)["running"], 2);
}

#[tokio::test]
async fn a_bad_body_says_what_is_wrong_and_changes_nothing() {
    let client = client();
    for (line, body, expected) in [
        ("POST apps", "", "it is empty"),
        ("POST apps", "{\"id\": ", "body:"),
        ("POST apps", "{id: a, queue: guest, taks: []}", "`tasks`"),
        ("POST apps", "{id: a, queue: gest, tasks: [{}]}", "did you mean `root.guest`"),
        ("POST apps", "{id: a, queue: guest, at: 5s, tasks: [{}]}", "`at` is for scenarios"),
        ("POST apps", "{id: a, queue: guest, tasks: [{node: c1}]}", "`node` is for scenarios"),
        ("POST apps", "{id: .., queue: guest, tasks: [{}]}", "cannot be"),
        (
            "POST apps",
            "{id: a, queue: guest, tasks: [{count: 600000}, {count: 600000}]}",
            "1,000,000",
        ),
        ("PUT nodes/n", "{name: m}", "as in the URL"),
        ("PUT nodes/n", "{resources: {cpu: lots}}", "lots"),
        ("POST apps/a/finish", "{failed: true}", "takes no body"),
    ] {
        let detail = client.write(line, body).await.problem(422);
        assert!(detail.contains(expected), "{body}: {detail}");
    }
    client.write("POST apps", &" ".repeat((1 << 20) + 1)).await.problem(413);
    client.write("POST apps?dryRun=true", APP).await.problem(400);
    assert_eq!(client.api("apps").await["total"], 0);
    assert_eq!(client.api("nodes").await["total"], 3);
}

#[tokio::test]
async fn only_the_whole_token_is_accepted() {
    let client = client();
    let send = |header: String| {
        client.send_with(Request::post("/api/v1/apps").header("authorization", header), APP)
    };
    for header in ["Bearer ", "Bearer s3cre", "Bearer s3cret1", "Basic s3cret", TOKEN] {
        send(header.into()).await.problem(401);
    }
    assert_eq!(client.api("apps").await["total"], 0);
    send(format!("bearer {TOKEN}")).await.with_status(201);
}

#[tokio::test]
async fn a_cluster_that_is_only_read_takes_no_writes() {
    let writer = scheduling(SCHEDULED);
    writer.snapshots().publish(crate::client::snapshot(CLUSTER).into_part("old"));
    let detail =
        Client::of(&writer).write("DELETE nodes/n1?cluster=files.old", "").await.problem(409);
    assert!(detail.starts_with("Allot only reads cluster `files.old`"), "{detail}");
    // With no token set, none is accepted.
    let detail = Client::on(CLUSTER).write("DELETE nodes/n1", "").await.problem(401);
    assert!(detail.contains("--schedule"), "{detail}");
}

#[tokio::test]
async fn work_follows_nodes_as_they_join_and_leave() {
    let client = client();
    client.write("POST apps", APP).await.with_status(201);
    let node = client.write("PUT nodes/c3", "{labels: {zone: a}, resources: {cpu: 2}}").await;
    assert_eq!(node.with_status(200)["used"]["cpu"], 2000);

    client.write("DELETE nodes/c1", "").await.with_status(204);
    let app = &client.api("apps").await["items"][0];
    assert_eq!([&app["running"], &app["pending"]], [1, 2]);
    assert!(client.write("DELETE nodes/c1", "").await.problem(404).contains("no node `c1`"));
}

#[tokio::test]
async fn time_passes_with_no_write() {
    let late = "applications: [{id: late, queue: guest, at: 50ms, tasks: [{duration: 50ms}]}]";
    let client = Client::of(&scheduling(&format!("{SCHEDULED}{late}")));
    client.eventually("apps/late", |reply| reply["app"]["state"] == "finished").await;
    // The cluster is settled by now, and still its ages grow.
    client.eventually("apps/late", |reply| reply["app"]["ageSeconds"].as_u64() >= Some(1)).await;
    let metrics = client.get("/metrics").await.text;
    assert!(
        metrics.contains("allot_scheduler_started_tasks_total{cluster=\"files\"} 1"),
        "{metrics}"
    );
}

#[tokio::test]
async fn of_many_submissions_at_once_each_is_taken_in_once() {
    let client = Arc::new(client());
    let submit = |number: u32| {
        let (client, app) = (client.clone(), APP.replace("ml/a b", &format!("a{}", number / 2)));
        tokio::spawn(async move { client.write("POST apps", &app).await.status.as_u16() })
    };
    let mut statuses = Vec::new();
    for submission in (0..200).map(submit).collect::<Vec<_>>() {
        statuses.push(submission.await.unwrap());
    }
    statuses.sort();
    assert_eq!(statuses, [[200; 100], [201; 100]].concat());
    let apps = client.api("apps").await;
    assert_eq!(
        (&apps["total"], &client.api("nodes").await["used"]["cpu"]),
        (&json!(100), &json!(4000))
    );
}
