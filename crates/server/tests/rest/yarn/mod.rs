//! YARN's label routes, held against what a real ResourceManager answered.

use axum::http::Request;
use serde_json::{Value, json};

use crate::client::{CLUSTER, Client, Reply, TOKEN, column, scheduling};

fn captured(name: &str) -> String {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../sources/tests/captures/yarn/3.5.0");
    std::fs::read_to_string(format!("{folder}/{name}")).unwrap()
}

/// The cluster of the captures, with its labels on its hosts.
async fn labelled() -> Client {
    let client = Client::of(&scheduling(include_str!("cluster.yaml")));
    client.replace("gpu-0=gpu gpu-1=gpu gpu-lost=gpu highmem-0=highmem highmem-1=highmem").await;
    client
}

impl Client {
    /// Sends a line such as `POST add-node-labels {}`.
    async fn yarn_as(&self, token: Option<&str>, line: &str) -> Reply {
        let (method, rest) = line.split_once(' ').unwrap();
        let (route, body) = rest.split_once(' ').unwrap_or((rest, ""));
        let mut request = Request::builder().method(method).uri(format!("/ws/v1/cluster/{route}"));
        if let Some(token) = token {
            request = request.header("authorization", format!("Bearer {token}"));
        }
        self.send_with(request, body).await
    }

    async fn yarn(&self, line: &str) -> Reply {
        self.yarn_as(Some(TOKEN), line).await
    }

    /// Sets labels, which are written as for `rmadmin`.
    async fn replace(&self, mappings: &str) {
        let entries = mappings.split(' ').map(|mapping| mapping.split_once('=').unwrap());
        let entries = entries.map(|(node, label)| json!({"nodeId": node, "labels": label}));
        let body = json!({"nodeToLabels": entries.collect::<Vec<_>>()});
        self.yarn(&format!("POST replace-node-to-labels {body}")).await.with_status(200);
    }

    async fn home_of(&self, node: &str) -> Value {
        self.api(&format!("nodes/{node}")).await["node"]["partition"].clone()
    }
}

/// The name and the message of a reply that must be an exception with `status`.
#[track_caller]
fn exception(reply: &Reply, status: u16) -> String {
    assert_eq!(reply.header("content-type"), "application/json");
    let exception = &reply.with_status(status)["RemoteException"];
    let [name, message] = ["exception", "message"].map(|key| exception[key].as_str().unwrap());
    format!("{name}: {message}")
}

/// With every list in one order, since YARN's come from hash tables.
fn sorted(value: Value) -> Value {
    match value {
        Value::Array(items) => {
            let mut items: Vec<_> = items.into_iter().map(sorted).collect();
            items.sort_by_cached_key(Value::to_string);
            items.into()
        }
        Value::Object(mut fields) => {
            fields.sort_keys();
            fields.into_iter().map(|(key, value)| (key, sorted(value))).collect()
        }
        scalar => scalar,
    }
}

#[tokio::test]
async fn reads_are_yarns_own() {
    let client = labelled().await;
    for route in ["get-node-labels", "get-rm-node-labels", "get-node-to-labels", "label-mappings"] {
        let expected = serde_json::from_str(&captured(&format!("{route}.json"))).unwrap();
        let found = client.yarn_as(None, &format!("GET {route}")).await.with_status(200);
        assert_eq!(sorted(found), sorted(expected), "{route}");
    }
}

#[tokio::test]
async fn the_transcript_replays() {
    let (client, transcript) = (labelled().await, captured("label-admin.md"));
    let mut lines = transcript.lines().take_while(|line| *line != "## Others");
    let mut replayed = 0;
    while let Some(line) = lines.next() {
        if let Some(expected) = line.strip_prefix("# get-node-labels now lists: ") {
            let labels = client.yarn("GET get-node-labels").await.json();
            let each = |label: &Value| format!("{} ({})", label["name"], label["exclusivity"]);
            let labels = labels["nodeLabelInfo"].as_array().unwrap().iter().map(each);
            assert_eq!(labels.collect::<Vec<_>>().join(", ").replace('"', ""), expected);
        } else if line.starts_with("GET ") || line.starts_with("POST ") {
            replay(&client, line, lines.next().unwrap()).await;
            replayed += 1;
        }
    }
    assert_eq!(replayed, 40);
}

async fn replay(client: &Client, line: &str, answer: &str) {
    let user = line.split_once("user.name=").and_then(|(_, rest)| rest.split(' ').next());
    let token = match user {
        None => None,
        Some("yarn") => Some(TOKEN.into()),
        Some(user) => {
            let request = json!({"user": user, "role": "submitter"}).to_string();
            let made = client.write("POST admin/tokens", &request).await.json();
            made["secret"].as_str().map(String::from)
        }
    };
    let (status, body) = answer.split_once(' ').unwrap_or((answer, "null"));
    let mut expected: Value = serde_json::from_str(body).unwrap();
    let mut found =
        client.yarn_as(token.as_deref(), line).await.with_status(status.parse().unwrap());
    if status != "200" {
        // Allot may go on to say more: which role is needed, or where the JSON breaks off.
        let [expected, found] = [&mut expected, &mut found].map(|reply| {
            let message = reply["RemoteException"]["message"].take();
            message.as_str().unwrap_or_default().to_owned()
        });
        assert!(found.starts_with(&expected), "{line}: {found}");
    }
    assert_eq!(found, expected, "{line}");
}

#[tokio::test]
async fn hosts_and_ports_follow_yarns_rules() {
    let client = labelled().await;
    for (mappings, partition) in [
        ("worker-0=gpu", "gpu"),
        ("worker-0:8041=", "default"),
        // The label that the host has already wipes nothing.
        ("worker-0=gpu", "default"),
        ("worker-0:0=fpga", "fpga"),
        ("worker-0:8041=highmem worker-0=gpu", "highmem"),
        // The port's entry is nothing new, so it is lost.
        ("worker-0:8041=highmem worker-0=fpga", "fpga"),
        ("worker-0:9000=gpu", "fpga"),
        // So is one that repeats what the port had from its host.
        ("worker-0:8041=fpga worker-0=gpu", "gpu"),
    ] {
        client.replace(mappings).await;
        assert_eq!(client.home_of("worker-0:8041").await, partition, "{mappings}");
    }

    client.yarn(r#"POST add-node-labels {"nodeLabelInfo":{"name":"default"}}"#).await;
    client.replace("gpu-0:8041=default future=gpu").await;
    assert_eq!(client.home_of("gpu-0:8041").await, "label=default");
    client.yarn("POST remove-node-labels?labels=default").await.with_status(200);
    assert_eq!(client.home_of("gpu-0:8041").await, "default");

    let node = client.write("PUT nodes/future:8041", "{resources: {cpu: 1}}").await;
    assert_eq!(node.with_status(200)["partition"], "gpu");
}

#[tokio::test]
async fn nodes_and_partitions_that_yarn_could_not_have_are_within_reach() {
    let client = Client::of(&scheduling(
        "partitions: [{name: a.b, selector: pool=a}, {name: held}]
queues: [{name: batch, partitions: {held: {max: 50%}}}]
nodes: [{name: n, count: 2, labels: {pool: a}, resources: {cpu: 1}}]",
    ));
    client.replace("n-0:8041=").await;
    assert_eq!(client.home_of("n-0").await, "default");
    let mappings = client.yarn("GET get-node-to-labels").await.json();
    assert_eq!(column(&mappings["nodeToLabels"]["entry"], "key"), json!(["n-1:0"]));
    client.replace("n-0=a.b").await;
    let labels = client.yarn("GET nodes/n-0%3A8041/get-labels/").await.json();
    assert_eq!(labels, json!({"nodeLabelInfo": [{"name": "a.b", "exclusivity": true}]}));

    let refused = exception(&client.yarn("POST remove-node-labels?labels=held").await, 400);
    assert!(refused.starts_with("BadRequestException") && refused.contains("root.batch"));
}

#[tokio::test]
async fn a_request_is_one_version_or_none() {
    let client = labelled().await;
    client.replace("gpu-0=gpu").await;
    let half = r#"[{"nodeId":"worker-0","labels":"gpu"},{"nodeId":"worker-1","labels":"nope"}]"#;
    let half = format!(r#"POST replace-node-to-labels {{"nodeToLabels":{half}}}"#);
    client.yarn(&half).await.with_status(400);
    assert_eq!(client.home_of("worker-0:8041").await, "default");
    assert_eq!(client.write("GET admin/versions", "").await.json()["total"], 2);
}

#[tokio::test]
async fn every_failure_is_a_remote_exception() {
    let client = labelled().await;
    let large = format!("POST add-node-labels {}", " ".repeat(9 << 20));
    for (line, status, start) in [
        ("GET scheduler", 404, "NotFoundException: there is no `/ws/v1/cluster/scheduler`"),
        ("GET get-node-labels?cluster=nope", 404, "NotFoundException: there is no cluster"),
        ("GET add-node-labels", 405, "WebApplicationException: this route takes POST"),
        ("GET nodes/%FF/get-labels", 400, "IllegalArgumentException"),
        ("GET nodes/h:70000/get-labels", 400, "IllegalArgumentException: Invalid port: 70000"),
        ("POST nodes/:1/replace-labels", 400, "IllegalArgumentException: Invalid NodeId [:1]"),
        ("POST nodes/../replace-labels?labels=gpu", 400, "BadRequestException"),
        ("POST remove-node-labels?labels=", 400, "BadRequestException: Label to be removed is"),
        ("POST add-node-labels <nodeLabelsInfo/>", 400, "WebApplicationException: the body is not"),
        (r#"POST replace-node-to-labels {"nodeToLabels":[7]}"#, 400, "WebApplicationException"),
        (&large, 413, "WebApplicationException: a body may be 8 MiB"),
    ] {
        let found = exception(&client.yarn(line).await, status);
        assert!(found.starts_with(start), "{found}");
    }

    let wrong = client.yarn_as(Some("wrong"), "POST remove-node-labels?user.name=yarn").await;
    assert!(exception(&wrong, 401).starts_with("AuthorizationException"));
    assert_eq!(wrong.header("www-authenticate"), "Bearer");
    let foreign = Request::post("/ws/v1/cluster/remove-node-labels");
    let foreign = client.send(foreign.header("origin", "http://elsewhere.example")).await;
    assert!(exception(&foreign, 403).starts_with("ForbiddenException"));
}

#[tokio::test]
async fn a_cluster_that_is_only_read_answers_only_reads() {
    let writer = allot_service::Writers::default();
    writer.snapshots().publish(crate::client::snapshot(CLUSTER));
    let client = Client::of(&writer);
    assert!(client.yarn("GET get-rm-node-labels").await.json()["nodeLabelInfo"].is_array());
    let refused = exception(&client.yarn("POST nodes/n/replace-labels").await, 404);
    assert!(refused.contains("only reads"), "{refused}");
}
