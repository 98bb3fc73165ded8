//! Why, fit, what-if and the bottlenecks.

use axum::http::Request;
use serde_json::{Value, json};

use crate::client::{Client, Reply, column, snapshot};

const WAITING: &str = include_str!("../../../../tests/fixtures/waiting.yaml");

const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: j, namespace: open}
spec:
  parallelism: 3
  template:
    spec:
      nodeSelector: {zone: west}
      containers: [{name: c, resources: {requests: {cpu: 6}}}]
";

/// With no token.
async fn post(client: &Client, route: &str, body: &str) -> Reply {
    client.send_with(Request::post(format!("/api/v1/{route}")), body).await
}

fn verdict(answer: &Value) -> (&str, &str) {
    (answer["verdict"].as_str().unwrap(), answer["reasons"][0]["code"].as_str().unwrap_or(""))
}

#[tokio::test]
async fn why_gives_the_limit_and_a_change_that_what_if_confirms() {
    let client = Client::on(WAITING);
    let answer = client.api("apps/ml/tune/why").await;
    assert_eq!(client.api("apps/ml%2Ftune/why").await, answer);
    assert_eq!(verdict(&answer), ("waits", "queueMax"));
    let numbers = ["limit", "used", "needed", "shortBy"].map(|name| &answer["reasons"][0][name]);
    assert_eq!(json!(numbers), json!([10_000, 8000, 4000, 2000]));

    let change = answer["suggestions"][0]["changes"][0].as_str().unwrap().replace(' ', "+");
    let after = client.api(&format!("whatif?change={change}")).await;
    assert_eq!(column(&after["apps"], "id"), json!(["ml/tune"]));
    assert_eq!(after["apps"][0]["after"], "starts");
    assert_eq!(client.api("apps/ml/tune/why").await, answer, "a trial changes nothing");
    assert_eq!(verdict(&client.api("apps/ml/train/why").await), ("none", ""));
}

#[tokio::test]
async fn each_step_of_a_funnel_leads_to_the_nodes_that_it_counts() {
    let client = Client::on(WAITING);
    for route in [
        "apps/ml/tune/why",
        "apps/render/why",
        "fit?queue=open&request=cpu=12&selector=zone+in+(east,west)",
        "fit?queue=open&request=gpu=1&partition=gpu,default&tolerate=spot",
    ] {
        let answer = client.api(route).await;
        assert!(answer["funnel"].as_array().unwrap().len() >= 6, "{route}");
        for step in answer["funnel"].as_array().unwrap() {
            let query = step["nodes"].as_str().unwrap();
            assert_eq!(client.api(&format!("nodes?{query}")).await["total"], step["left"]);
            let groups = client.api(&format!("labels/zone?{query}")).await;
            let counts = groups["groups"].as_array().unwrap().iter();
            assert_eq!(step["left"], counts.map(|it| it["nodes"].as_u64().unwrap()).sum::<u64>());
        }
    }
}

#[tokio::test]
async fn fit_answers_alike_from_parameters_an_application_and_a_manifest() {
    let client = Client::on(WAITING);
    let application =
        "{queue: open, tasks: [{count: 3, resources: {cpu: 6}, selector: zone=west}]}";
    for answer in [
        client.api("fit?queue=open&request=cpu=6&count=3&selector=zone=west").await,
        post(&client, "fit", application).await.with_status(200),
        post(&client, "fit", JOB).await.with_status(200),
    ] {
        assert_eq!(verdict(&answer).0, "waits");
        assert_eq!([&answer["starts"]["tasks"], &answer["starts"]["of"]], [2, 3]);
    }
    let changed = post(&client, "fit?change=uncordon+node+c3", JOB).await.with_status(200);
    assert_eq!(verdict(&changed), ("starts", ""));
    let moved = post(&client, "fit?queue=team.a", JOB).await.with_status(200);
    assert_eq!(verdict(&moved), ("waits", "queueMax"));
    assert_eq!(client.api("apps").await["total"], 4);
}

#[tokio::test]
async fn what_if_takes_a_file_and_then_changes() {
    let client = Client::on(WAITING);
    let file = "queues: [{name: team, max: {cpu: 3}}]";
    let answer = post(&client, "whatif?change=label+node+c2+with+zone=eats", file).await;
    let apps = &answer.with_status(200)["apps"];
    assert_eq!(column(apps, "id"), json!(["ml/tune", "slip"]));
    assert_eq!(column(apps, "after"), json!(["never", "starts"]));

    let page = post(&client, "whatif?limit=1", file).await.with_status(200);
    assert!(page["queueCount"].as_u64() > Some(1) && page["queues"].as_array().unwrap().len() == 1);
    let csv = post(&client, "whatif?format=csv", file).await.text;
    assert!(csv.contains("\nml/tune,root.team.b,,verdict,,waits,never\n"), "{csv}");
    assert!(csv.contains("\n,root.team,,max,cpu,10000,3000\n"), "{csv}");
}

#[tokio::test]
async fn a_file_may_be_larger_than_a_write_but_not_without_end() {
    let client = Client::on(WAITING);
    let padded = |mebibytes: usize| {
        let comments = format!("#{}\n", " ".repeat(1022)).repeat(mebibytes << 10);
        format!("queues: [{{name: open, max: 0}}]\n{comments}")
    };
    post(&client, "whatif", &padded(2)).await.with_status(200);
    assert!(post(&client, "whatif", &padded(8)).await.problem(413).contains("8 MiB"));
    assert!(post(&client, "fit", &padded(2)).await.problem(413).contains("2 MiB"));
}

#[tokio::test]
async fn bottlenecks_group_all_that_waits_and_are_worked_out_once() {
    let client = Client::on(WAITING);
    let all = client.api("bottlenecks").await;
    assert_eq!((&all["total"], &all["items"][0]["code"]), (&json!(3), &json!("queueMax")));
    let second = client.api("bottlenecks?offset=1&limit=1").await;
    assert_eq!((&second["total"], &second["items"]), (&json!(3), &json!([all["items"][1]])));

    let snapshot = snapshot(WAITING);
    assert!(std::ptr::eq(snapshot.bottlenecks(), snapshot.bottlenecks()));
}

#[tokio::test]
async fn a_bad_question_says_where_its_fault_is() {
    let client = Client::on(WAITING);
    for (route, parameter) in [
        ("fit?queue=open", "request"),
        ("fit?queue=open&request=cpu", "request"),
        ("fit?queue=open&request=cpu=1&count=0", "count"),
        ("fit?queue=open&request=cpu=1&count=10001", "count"),
        ("fit?queue=open&request=cpu=1&within=zone", "within"),
        ("fit?queue=open&request=cpu=1&tolerate=a:Never", "tolerate"),
        ("fit?queue=open&resources=cpu=1", "resources"),
        ("whatif", "change"),
        ("whatif?change=raise+team", "change"),
        ("whatif?change=drain+node+c9", "change"),
        ("nodes?room=cpu", "room"),
    ] {
        let reply = client.get(&format!("/api/v1/{route}")).await;
        reply.problem(400);
        assert_eq!(reply.json()["parameter"], parameter, "{route}");
    }
    let unknown = client.get("/api/v1/apps/ml/tume/why").await.problem(404);
    assert!(unknown.contains("did you mean `ml/tune`?"), "{unknown}");
    for (route, body, place) in [
        ("fit?name=job.yaml", "queue: open\ntasks: [{resources: {cpu: lots}}]", "job.yaml:2: "),
        ("fit", "", "body: "),
        ("whatif?name=new.yaml", "queues:\n  - {name: open, mx: 0}", "new.yaml:2: "),
        ("whatif?name=new.yaml", "queues: [{name: open, access: [tpu]}]", "new.yaml"),
    ] {
        let detail = post(&client, route, body).await.problem(422);
        assert!(detail.starts_with(place), "{detail}");
    }
}
