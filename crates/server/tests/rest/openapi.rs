//! The OpenAPI document is whole, and true of the replies.

use std::collections::BTreeSet;

use allot_model::Params;
use axum::http::Request;
use serde_json::Value;

use crate::client::{CLUSTER, Client, scheduling};

/// Every route that reads once, with an address of it that the fixture answers.
const ROUTES: [(&str, &str); 22] = [
    ("nodes", "nodes"),
    ("nodes/{name}", "nodes/n1"),
    ("labels", "labels"),
    ("labels/{key}", "labels/gpu"),
    ("label-nodes", "label-nodes"),
    ("queues", "queues"),
    ("queues/{path}", "queues/root.team"),
    ("partitions", "partitions"),
    ("search", "search?q=n"),
    ("apps", "apps"),
    ("apps/{id}", "apps/batch"),
    ("apps/{id}/why", "apps/batch/why"),
    ("bottlenecks", "bottlenecks"),
    ("fit", "fit?queue=open&request=cpu=1"),
    ("whatif", "whatif?change=drain+gpu"),
    ("overview", "overview"),
    ("history", "history"),
    ("usage", "usage"),
    ("source", "source"),
    ("clusters", "clusters"),
    ("events", "events"),
    ("export", "export"),
];

/// Likewise those that are asked with a token, of a server that schedules.
const SERVER_ROUTES: [(&str, &str); 7] = [
    ("admin/config", "admin/config"),
    ("admin/versions", "admin/versions"),
    ("admin/versions/{number}", "admin/versions/1"),
    ("admin/overrides", "admin/overrides"),
    ("admin/tokens", "admin/tokens"),
    ("admin/audit", "admin/audit"),
    ("whoami", "whoami"),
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
    read.retain(|path| document["paths"][path].get("get").is_some());
    read.retain(|path| !path.ends_with("/stream") && !path.ends_with("/backup"));
    let routes = ROUTES.into_iter().chain(SERVER_ROUTES);
    assert_eq!(read, routes.clone().map(|(route, _)| format!("/api/v1/{route}")).collect());

    let scheduled = Client::of(&scheduling(CLUSTER));
    for (route, example) in routes {
        let get = async |address: String| match SERVER_ROUTES.contains(&(route, example)) {
            true => scheduled.write(&address.replace("/api/v1/", "GET "), "").await,
            false => client.get(&address).await,
        };
        let answer = &document["paths"][format!("/api/v1/{route}")]["get"]["responses"]["200"];
        let schema = follow(&document, &answer["content"]["application/json"]["schema"]["$ref"]);
        let reply = get(format!("/api/v1/{example}")).await.with_status(200);
        let schema = schema.unwrap();
        if schema.get("properties").is_some() {
            assert_eq!(keys(&schema["properties"]), keys(&reply), "{route}");
        }
        let csv = get(with(example, "format", "csv")).await;
        assert_eq!(answer["content"].get("text/csv").is_some(), csv.status == 200, "{route}");
    }
}

#[tokio::test]
async fn every_described_parameter_is_read() {
    let client = Client::on(CLUSTER);
    let document = client.api("openapi.json").await;
    for (route, example) in ROUTES {
        let parameters = &document["paths"][format!("/api/v1/{route}")]["get"]["parameters"];
        for parameter in
            parameters.as_array().unwrap().iter().filter(|parameter| parameter["in"] == "query")
        {
            // Only the name of a user or a group can take this value and still give the whole answer.
            let address = with(example, parameter["name"].as_str().unwrap(), "% :%");
            let reply = client.get(&address).await;
            let is_read = reply.status != 200
                || reply.json()["total"] == 0
                || reply.json()["verdict"] == "never";
            let is_name = parameter["name"] == "user" || parameter["name"] == "groups";
            assert!(is_read || is_name, "{address} is ignored");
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
        document["paths"].as_object().unwrap().iter().filter(|path| !is_trial(path.0))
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
    assert_eq!(writes, 13);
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
