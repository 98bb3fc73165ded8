//! The OpenAPI document is whole, and true of the replies.

use std::collections::BTreeSet;

use allot_model::Params;
use axum::http::Request;
use serde_json::Value;

use crate::client::{CLUSTER, Client, scheduling};

/// Every route that reads once, with an address of it that the fixture answers.
const ROUTES: [(&str, &str); 19] = [
    ("nodes", "nodes"),
    ("nodes/{name}", "nodes/n1"),
    ("labels", "labels"),
    ("labels/{key}", "labels/gpu"),
    ("label-nodes", "label-nodes"),
    ("queues", "queues"),
    ("queues/{path}", "queues/root.team"),
    ("partitions", "partitions"),
    ("apps", "apps"),
    ("apps/{id}", "apps/batch"),
    ("apps/{id}/why", "apps/batch/why"),
    ("bottlenecks", "bottlenecks"),
    ("fit", "fit?queue=open&request=cpu=1"),
    ("whatif", "whatif?change=drain+gpu"),
    ("overview", "overview"),
    ("source", "source"),
    ("clusters", "clusters"),
    ("events", "events"),
    ("export", "export"),
];

/// The address of `example`, with `name` set to `value`.
fn with(example: &str, name: &str, value: &str) -> String {
    let (route, query) = example.split_once('?').unwrap_or((example, ""));
    Params::parse(query).with(name, value).url(&format!("/api/v1/{route}"))
}

fn keys(object: &Value) -> BTreeSet<String> {
    object.as_object().into_iter().flat_map(|object| object.keys().cloned()).collect()
}

fn follow<'a>(document: &'a Value, reference: &Value) -> Option<&'a Value> {
    document.pointer(reference.as_str()?.strip_prefix('#')?)
}

#[tokio::test]
async fn every_route_is_described_with_the_fields_of_its_reply() {
    let client = Client::on(CLUSTER);
    let document = client.api("openapi.json").await;
    let mut read = keys(&document["paths"]);
    read.retain(|path| document["paths"][path].get("get").is_some() && !path.ends_with("/stream"));
    assert_eq!(read, ROUTES.map(|(route, _)| format!("/api/v1/{route}")).into());

    for (route, example) in ROUTES {
        let answer = &document["paths"][format!("/api/v1/{route}")]["get"]["responses"]["200"];
        let schema = follow(&document, &answer["content"]["application/json"]["schema"]["$ref"]);
        let (schema, reply) = (schema.unwrap(), client.api(example).await);
        if schema.get("properties").is_some() {
            assert_eq!(keys(&schema["properties"]), keys(&reply), "{route}");
        }
        let csv = client.get(&with(example, "format", "csv")).await;
        assert_eq!(answer["content"].get("text/csv").is_some(), csv.status == 200, "{route}");
    }
}

#[tokio::test]
async fn every_described_parameter_is_read() {
    let client = Client::on(CLUSTER);
    let document = client.api("openapi.json").await;
    for (route, example) in ROUTES {
        let parameters = &document["paths"][format!("/api/v1/{route}")]["get"]["parameters"];
        for parameter in parameters.as_array().unwrap().iter().filter(|it| it["in"] == "query") {
            // Only a user's name can take this value and still give the whole answer.
            let address = with(example, parameter["name"].as_str().unwrap(), "% :%");
            let reply = client.get(&address).await;
            let is_read = reply.status != 200
                || reply.json()["total"] == 0
                || reply.json()["verdict"] == "never";
            assert!(is_read || parameter["name"] == "user", "{address} is ignored");
            assert!(!reply.text.contains("no such parameter"), "{address} is refused");
        }
    }
}

#[tokio::test]
async fn every_described_write_needs_the_token() {
    let client = Client::of(&scheduling(CLUSTER));
    let (document, mut writes) = (client.api("openapi.json").await, 0);
    let is_trial = |path: &str| ["/api/v1/fit", "/api/v1/whatif"].contains(&path);
    for (path, operations) in
        document["paths"].as_object().unwrap().iter().filter(|it| !is_trial(it.0))
    {
        for method in keys(operations).into_iter().filter(|method| method != "get") {
            assert!(operations[&method]["security"][0].get("adminToken").is_some(), "{path}");
            let request = Request::builder().method(method.to_uppercase().as_str());
            let reply = client.send(request.uri(path.replace(['{', '}'], ""))).await;
            reply.problem(401);
            assert_eq!(reply.header("www-authenticate"), "Bearer");
            writes += 1;
        }
    }
    assert_eq!(writes, 9);
}

#[tokio::test]
async fn every_reference_resolves() {
    let document = Client::on(CLUSTER).api("openapi.json").await;
    let (mut unvisited, mut references) = (vec![&document], 0);
    while let Some(value) = unvisited.pop() {
        if let Some(reference) = value.get("$ref") {
            assert!(follow(&document, reference).is_some(), "{reference}");
            references += 1;
        }
        unvisited.extend(value.as_array().into_iter().flatten());
        unvisited.extend(value.as_object().into_iter().flat_map(|object| object.values()));
    }
    assert!(references > ROUTES.len());
}
