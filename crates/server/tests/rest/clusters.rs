//! Several clusters, and live sources that fail and come back.

use std::sync::mpsc::{Receiver, Sender, channel};

use allot_formats::source::{ClusterReading, LiveSource, SourceError};
use allot_server::{RouterOptions, service};
use allot_service::{AttachedSource, Writers};
use axum::Router;
use serde_json::json;

use crate::client::{Client, column, snapshot};

enum Step {
    /// The number of nodes in each part; the empty name is the main one.
    Read(&'static [(&'static str, u32)]),
    Fail(&'static str),
    Panic,
}

/// Takes each step when it is sent, and says when it is ready for another.
struct ScriptedSource(Receiver<Step>, Sender<()>);

impl LiveSource for ScriptedSource {
    fn next(&mut self) -> Result<Vec<ClusterReading>, SourceError> {
        self.1.send(()).ok();
        let reading = |&(part, count): &(&str, u32)| ClusterReading {
            subcluster: Some(part.to_owned()).filter(|part| !part.is_empty()),
            state: snapshot(&format!(
                "nodes: [{{name: n, count: {count}, resources: {{cpu: 1}}}}]"
            ))
            .cluster,
            version: Some("1.2".into()),
            notes: Vec::new(),
        };
        match self.0.recv().unwrap_or(Step::Fail("the script has ended")) {
            Step::Read(parts) => Ok(parts.iter().map(reading).collect()),
            Step::Fail(cause) => Err(SourceError::new(cause)),
            Step::Panic => panic!("a secret"),
        }
    }
}

struct SourceController(Sender<Step>, Receiver<()>);

impl SourceController {
    /// Returns once the step's outcome is published.
    fn take(&self, step: Step) {
        self.0.send(step).unwrap();
        self.1.recv().unwrap();
    }
}

fn serve<const N: usize>(names: [&str; N]) -> ([SourceController; N], Client) {
    let writer = Writers::default();
    let scripts = names.map(|name| {
        let ((send, steps), (ready, wait)) = (channel(), channel());
        writer
            .attach(AttachedSource::new(name, "a script", Box::new(ScriptedSource(steps, ready))))
            .unwrap();
        wait.recv().unwrap();
        SourceController(send, wait)
    });
    (scripts, Client(service(&writer, RouterOptions::default(), Router::new())))
}

#[tokio::test]
async fn each_reading_but_the_first_logs_how_it_differs_from_the_last_good_one() {
    let ([source], client) = serve(["prod"]);
    source.take(Step::Read(&[("", 2)]));
    assert_eq!(client.api("events").await["total"], 0);
    source.take(Step::Read(&[("", 3)]));
    source.take(Step::Fail("it is down"));
    source.take(Step::Read(&[("", 2)]));
    let events = &client.api("events").await["items"];
    assert_eq!(events[0]["message"], "Since the last reading, n-2 left");
    assert_eq!((&events[1]["id"], &events[1]["node"]), (&json!(1), &json!("n-2")));
}

#[tokio::test]
async fn when_a_source_stops_its_last_figures_stay_marked_stale_until_it_is_back() {
    let ([source], client) = serve(["prod"]);
    source.take(Step::Read(&[("", 3)]));
    let read_at = client.api("source").await["readAt"].clone();
    assert_eq!(client.get("/api/v1/nodes").await.header("allot-stale"), "");

    source.take(Step::Fail("it is down"));
    assert_eq!(client.api("nodes").await["capacity"], json!({"cpu": 3000}));
    for route in ["nodes", "queues?format=csv", "nodes/unknown"] {
        let reply = client.get(&format!("/api/v1/{route}")).await;
        assert_eq!(reply.header("allot-stale"), "true", "{route}");
        assert!(reply.header("allot-age").parse::<u64>().is_ok(), "{route}");
    }
    let stale = client.api("source").await;
    assert_eq!((&stale["stale"], &stale["readAt"]), (&json!("it is down"), &read_at));
    assert!(stale["ageSeconds"].is_u64());
    assert!(client.get("/metrics").await.text.contains("allot_source_stale{cluster=\"prod\"} 1"));
    assert_eq!(client.get("/readyz").await.status, 200);

    source.take(Step::Read(&[("", 2)]));
    assert_eq!(client.api("nodes").await["total"], 2);
    assert_eq!(client.api("source").await["stale"], json!(null));
}

#[tokio::test]
async fn age_is_counted_to_the_moment_of_asking() {
    let (writer, mut old) = (Writers::default(), snapshot("name,cpu\nn,1\n"));
    old.source.read_at = Some(0);
    writer.snapshots().publish(old);
    let client = Client(service(&writer, RouterOptions::default(), Router::new()));
    assert!(client.api("source").await["ageSeconds"].as_u64().unwrap() > 50 * 365 * 86_400);
}

#[tokio::test]
async fn a_source_that_is_down_or_silent_holds_up_no_other() {
    let ([down, _silent, good], client) = serve(["down", "silent", "good"]);
    down.take(Step::Fail("no route"));
    assert_eq!(client.get("/readyz").await.problem(503), "cannot read cluster `down`: no route");
    good.take(Step::Read(&[("", 4)]));

    assert_eq!(client.get("/readyz").await.status, 200);
    assert_eq!(client.api("nodes?cluster=good").await["total"], 4);
    for (query, status, detail) in [
        ("", 503, "cannot read cluster `down`: no route"),
        ("cluster=down.part", 503, "cannot read cluster `down`: no route"),
        ("cluster=silent", 503, "the cluster is still being read"),
        ("cluster=goood", 404, "there is no cluster `goood`; did you mean `good`?"),
    ] {
        assert_eq!(client.get(&format!("/api/v1/nodes?{query}")).await.problem(status), detail);
    }
    let rows = &client.api("clusters").await["items"];
    assert_eq!(column(&column(rows, "source"), "stale"), json!(["no route", null, null]));
    assert_eq!(column(&column(rows, "totals"), "nodes"), json!([null, null, 4]));
    let csv = client.get("/api/v1/clusters?format=csv&cluster=down").await.text;
    assert_eq!(csv.lines().nth(1), Some("down,a script,,true,,no route,,,"));

    let metrics = client.get("/metrics").await.text;
    let of_down: Vec<_> =
        metrics.lines().filter(|line| line.contains("cluster=\"down\"")).collect();
    assert_eq!(of_down, ["allot_source_stale{cluster=\"down\"} 1.0"]);
    assert!(metrics.contains("allot_source_age_seconds{cluster=\"good\"}"));
}

#[tokio::test]
async fn further_parts_are_clusters_that_come_and_go_with_their_source() {
    let ([source], client) = serve(["yk"]);
    source.take(Step::Read(&[("gpu", 2), ("", 1)]));
    source.take(Step::Fail("it is down"));
    let sources = column(&client.api("clusters").await["items"], "source");
    assert_eq!(column(&sources, "name"), json!(["yk", "yk.gpu"]));
    assert_eq!(column(&sources, "stale"), json!(["it is down", "it is down"]));
    assert_eq!(client.api("nodes?cluster=yk.gpu").await["total"], 2);
    let metrics = client.get("/metrics").await.text;
    assert_eq!(metrics.matches("# TYPE allot_partition_nodes ").count(), 1);

    source.take(Step::Read(&[("", 1)]));
    client.get("/api/v1/nodes?cluster=yk.gpu").await.problem(404);
}

#[tokio::test]
async fn neither_a_panic_nor_an_empty_reading_ends_a_source_or_loses_its_figures() {
    let ([source], client) = serve(["prod"]);
    source.take(Step::Read(&[("", 3)]));
    for (step, cause) in [(Step::Panic, "a fault in Allot"), (Step::Read(&[]), "no cluster")] {
        source.take(step);
        assert!(client.api("source").await["stale"].as_str().unwrap().contains(cause));
        assert_eq!(client.api("nodes").await["total"], 3);
    }
    assert_eq!(client.get("/healthz").await.status, 200);
}
