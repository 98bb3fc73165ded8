//! Whatever goes wrong, the reply is a problem document that says what.

use axum::http::Request;

use crate::client::{CLUSTER, Client};

async fn check(status: u16, cases: &[(&str, &str)]) {
    let client = Client::on(CLUSTER);
    for (route, expected) in cases {
        let detail = client.get(&format!("/api/v1/{route}")).await.problem(status);
        assert!(detail.contains(expected), "{route}: {detail}");
    }
}

#[tokio::test]
async fn a_malformed_parameter_is_named() {
    let cases = [
        ("nodes?selector=gpu+in+(", "(at character 9)"),
        ("nodes?limit=-1", "limit: `-1` is not a whole number"),
        ("nodes?state=up", "state: `up` is not one of ready, cordoned, down"),
        ("nodes?sort=size", "sort: `size` is not one of"),
        ("nodes?format=xml", "format: `xml` is not one of json, csv"),
        ("nodes?format=csv&column=a+b", "column: `a b` is not a valid label key"),
        ("labels/a%20b", "key: `a b` is not a valid label key"),
        ("queues/a..b", "is not a valid queue path"),
        ("nodes/%FF", "not UTF-8"),
    ];
    check(400, &cases).await;
    let reply = Client::on(CLUSTER).get("/api/v1/apps?offset=x").await;
    assert_eq!(reply.json()["parameter"], "offset");
}

#[tokio::test]
async fn no_filter_is_ever_ignored() {
    let cases = [
        ("nodes?selctor=gpu", "did you mean `selector`?"),
        ("nodes?labelSelector=gpu", "did you mean `selector`?"),
        ("nodes?selector=gpu&selector=!gpu", "selector: it is given more than once"),
        ("apps?selector=gpu", "it takes queue, partition, state"),
        ("partitions?partition=gpu", "partition: this route has no such parameter"),
        ("queues/team?selector=gpu", "selector: this route has no such parameter"),
        ("label-nodes?limit=1", "limit: this route has no such parameter"),
        ("overview?format=csv", "format: this route has no such parameter"),
    ];
    check(400, &cases).await;
}

#[tokio::test]
async fn an_unknown_name_is_not_an_empty_answer() {
    let cases = [
        ("nodes/n11", "there is no node `n11`; did you mean `n1`?"),
        ("nodes?partition=gpus", "did you mean `gpu`?"),
        ("nodes?partition=gpus&format=csv", "did you mean `gpu`?"),
        ("labels/zone", "there is no label key `zone`"),
        ("queues?queue=teem", "did you mean `root.team`?"),
        ("apps/ml/none", "there is no application `ml/none`"),
        ("source?cluster=prod", "there is no cluster `prod`; did you mean `files`?"),
        ("node", "did you mean `/api/v1/nodes`?"),
    ];
    check(404, &cases).await;
}

#[tokio::test]
async fn only_addresses_outside_the_api_fall_to_the_console() {
    let client = Client::on(CLUSTER);
    for address in ["/api", "/api/", "/api/v1", "/api/v1/", "/api/v1/nodes/", "/api/v2/nodes"] {
        client.get(address).await.problem(404);
    }
    assert_eq!(client.get("/apiary").await.text, "the console");
}

#[tokio::test]
async fn other_methods_are_told_which_are_allowed() {
    let client = Client::on(CLUSTER);
    for address in ["/api/v1/nodes", "/api/v1/queues/team", "/metrics", "/healthz"] {
        let reply = client.send(Request::delete(address)).await;
        assert_eq!(reply.problem(405), "this route takes GET, not DELETE");
        assert_eq!(reply.header("allow"), "GET,HEAD");
        assert_eq!(client.send(Request::head(address)).await.status, 200);
    }
    let reply = client.send(Request::delete("/api/v1/apps")).await;
    assert_eq!(reply.problem(405), "this route takes GET or POST, not DELETE");
    assert_eq!(reply.header("allow"), "GET,HEAD,POST");
}
