//! What an application master does, from its submission to its end.

use serde_json::{Value, json};

use crate::client::{Client, SCHEDULED, column, scheduling};

const GPU: &str = "{resources: {nvidia.com/gpu: 1}, selector: gpu=t4}";

/// A server with the open application `ml/am`.
async fn submitted(lease: &str) -> Client {
    let client = Client::of(&scheduling(SCHEDULED));
    let app = format!("{{id: ml/am, queue: guest, lease: {lease}}}");
    client.write("POST apps", &app).await.with_status(201);
    client
}

async fn beat(client: &Client, query: &str) -> Value {
    client.write(&format!("POST apps/ml/am/heartbeat?{query}"), "").await.with_status(200)
}

#[tokio::test]
async fn it_asks_learns_releases_cancels_and_finishes() {
    let client = submitted("1h").await;
    let ask = |body| client.write("PUT apps/ml/am/requests/w", body);
    for _ in 0..2 {
        let app = ask("{count: 4, resources: {cpu: 4}, selector: zone=b}").await.with_status(200);
        assert_eq!([&app["running"], &app["pending"]], [1, 3]);
    }
    ask("{count: 5, resources: {cpu: 4}, selector: zone=b}").await.problem(409);

    let first = beat(&client, "").await;
    let task = &first["tasks"]["items"][0];
    assert_eq!([&task["node"], &task["group"]], ["c2", "w"]);
    for _ in 0..2 {
        let release = format!("POST apps/ml/am/tasks/{}/release", task["number"]);
        client.write(&release, "").await.with_status(204);
    }
    let second = beat(&client, &format!("after={}", first["cursor"])).await;
    assert_eq!(column(&second["events"], "kind"), json!(["released", "placed"]));
    assert_ne!(second["tasks"]["items"][0]["number"], task["number"]);

    for (query, cancelled) in [("?count=1", 1), ("", 1), ("", 0)] {
        let reply = client.write(&format!("POST apps/ml/am/requests/w/cancel{query}"), "").await;
        assert_eq!(reply.with_status(200), json!({"cancelled": cancelled}));
    }
    client.write("POST apps/ml/am/requests/x/cancel", "").await.problem(404);
    client.write("POST apps/ml/am/tasks/x/release", "").await.problem(400);

    let ended = client.write("POST apps/ml/am/finish?failed=true", "").await.with_status(200);
    assert_eq!((&ended["state"], &ended["running"]), (&json!("failed"), &json!(0)));
    assert_eq!(beat(&client, "").await["app"]["state"], "failed");
    client.write("PUT apps/ml/am/requests/more", GPU).await.problem(409);
}

#[tokio::test]
async fn a_long_poll_tells_of_a_preemption() {
    let client = submitted("1h").await;
    client.write("PUT apps/ml/am/requests/gpu", GPU).await.with_status(200);
    let query = format!("wait=60&after={}", beat(&client, "").await["cursor"]);
    let owner = format!("{{id: urgent, queue: owner, tasks: [{GPU}]}}");
    let (told, _) = tokio::join!(beat(&client, &query), client.write("POST apps", &owner));
    let event = &told["events"][0];
    assert_eq!([&event["kind"], &event["preemptor"]["app"]], ["preempted", "urgent"]);
    assert_eq!([&told["tasks"]["total"], &told["app"]["pending"]], [0, 1]);
}

#[tokio::test]
async fn a_lease_that_runs_out_frees_everything() {
    let client = Client::of(&scheduling(SCHEDULED));
    let app = format!("{{id: ml/am, queue: guest, lease: 100ms, tasks: [{GPU}]}}");
    assert_eq!(client.write("POST apps", &app).await.with_status(201)["running"], 1);
    client.eventually("nodes/g1", |reply| reply["node"]["tasks"] == 0).await;
    let app = &beat(&client, "").await["app"];
    assert_eq!(app["state"], "failed");
    assert!(app["message"].as_str().unwrap().contains("lease"), "{app}");
}

#[tokio::test]
async fn requests_together_are_bounded() {
    let client = submitted("1h").await;
    let many = "{count: 600000, resources: {cpu: 5}}";
    for _ in 0..2 {
        client.write("PUT apps/ml/am/requests/a", many).await.with_status(200);
    }
    assert!(client.write("PUT apps/ml/am/requests/b", many).await.problem(422).contains("at most"));
    assert_eq!(beat(&client, "").await["app"]["pending"], 600_000);
}
