//! Single entries, as the API takes them.

use allot_formats::allot_yaml::entry::{application, node, request};

use crate::support::loaded;

#[test]
fn an_application_reads_as_it_does_in_a_file() {
    let json = r#"{"id": "a", "queue": "q", "tasks": [{"count": 2, "resources": {"cpu": 0.5}}]}"#;
    let yaml = "id: a\nqueue: q\ntasks:\n  - {count: 2, resources: {cpu: 500m}}";
    let in_file = loaded(&[&format!("queues: [{{name: q}}]\napplications: [{json}]")]);
    let expected = &in_file.cluster.describe().apps[0];
    assert_eq!(&application(json.as_bytes()).unwrap(), expected);
    assert_eq!(&application(yaml.as_bytes()).unwrap(), expected);
}

#[test]
fn a_request_and_a_node_take_their_names_from_outside() {
    let group = request(b"{count: 3, selector: zone=a}", "workers").unwrap();
    assert_eq!((group.name.as_str(), group.pending), ("workers", 3));
    assert_eq!(node(b"{name: n1, resources: {cpu: 1}}", "n1"), node(b"resources: {cpu: 1}", "n1"));
    assert_eq!(node(b"{}", "n1").unwrap().name, "n1");
}

#[test]
fn every_refusal_has_its_place_and_cause() {
    for (error, expected) in [
        (application(b"").err(), "body: it is empty"),
        (application(b"\xff").err(), "body: it is not valid UTF-8"),
        (application(b"[]").err(), "body:1: application: expected a map, found a list"),
        (application(b"{\"id\": ").err(), "body:1: "),
        (application(b"id: a\n---\nid: b").err(), "body:3: a second document"),
        (application(b"id: a\ntask: [{}]").err(), "body:2: unknown key `task`; did you mean"),
        (request(b"node: n", "r").err(), "body:1: node: a request waits for a node"),
        (request(b"name: s", "r").err(), "body:1: name: expected `r`, as in the URL, found `s`"),
        (node(b"count: 2", "n").err(), "body:1: count: this is one node"),
    ] {
        let message = error.unwrap().to_string();
        assert!(message.starts_with(expected), "{message}");
    }
}
