//! The probes, the writer, and what holds for every reply, the console's included.

use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use allot_server::{Feed, Settings, Snapshot, Writer, service};
use axum::Router;
use axum::http::Request;
use axum::routing::get;

use crate::client::{CLUSTER, Client, Reply, snapshot};

fn client(writer: &Writer) -> Client {
    Client(service(writer, Settings::default(), Router::new()))
}

/// Asks again until the writer's thread has had its effect.
async fn eventually(client: &Client, address: &str, done: impl Fn(&Reply) -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !done(&client.get(address).await) {
        assert!(Instant::now() < deadline, "{address} never changed");
        std::thread::yield_now();
    }
}

/// Takes each step when it is sent a number of nodes, and panics when the sender is gone.
struct Scripted {
    nodes: u32,
    script: Receiver<u32>,
}

impl Feed for Scripted {
    const PAUSE: Duration = Duration::ZERO;

    fn step(&mut self, _: Duration) {
        self.nodes = self.script.recv().expect("the script ends in a fault");
    }

    fn snapshot(&self) -> Snapshot {
        snapshot(&format!("nodes: [{{name: n, count: {}, resources: {{cpu: 1}}}}]", self.nodes))
    }
}

#[tokio::test]
async fn before_the_first_snapshot_it_is_alive_and_not_ready() {
    let writer = Writer::default();
    let client = client(&writer);
    assert_eq!(client.get("/healthz").await.status, 200);
    let waiting = ["/readyz", "/metrics", "/api/v1/nodes"];
    for address in waiting {
        assert_eq!(client.get(address).await.problem(503), "the cluster is still being read");
    }
    writer.hub().publish(snapshot(CLUSTER));
    for address in waiting {
        assert_eq!(client.get(address).await.status, 200);
    }
}

#[tokio::test]
async fn each_step_is_published_and_a_dead_writer_fails_the_health_check() {
    let (writer, (steps, script)) = (Writer::default(), channel());
    let client = client(&writer);
    writer.start(Scripted { nodes: 1, script }).unwrap();
    assert_eq!(client.api("nodes").await["total"], 1);

    steps.send(2).unwrap();
    eventually(&client, "/api/v1/nodes", |reply| reply.json()["total"] == 2).await;
    assert_eq!(client.get("/healthz").await.status, 200);

    drop(steps);
    eventually(&client, "/healthz", |reply| reply.status == 503).await;
    assert_eq!(client.api("nodes").await["total"], 2);
}

#[tokio::test]
async fn a_panic_fails_its_own_request_and_tells_the_client_nothing() {
    async fn broken() {
        panic!("a secret");
    }
    let client = Client::with(CLUSTER, Settings::default(), Router::new().route("/", get(broken)));
    let reply = client.get("/").await;
    assert!(!reply.problem(500).contains("secret"));
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
    assert_eq!(client.get("/healthz").await.status, 200);
}

#[tokio::test]
async fn replies_are_compressed_once_and_never_sniffed() {
    let packed = async || ([("content-encoding", "br")], "packed ".repeat(100));
    let console = Router::new().route("/asset", get(packed)).fallback(async || "page ".repeat(100));
    let client = Client::with(CLUSTER, Settings::default(), console);
    for encoding in ["br", "gzip"] {
        let ask = |address| client.send(Request::get(address).header("accept-encoding", encoding));
        for address in ["/page", "/api/v1/nodes", "/api/v1/nodes?format=csv", "/metrics"] {
            let reply = ask(address).await;
            assert_eq!(reply.header("content-encoding"), encoding, "{address}");
            assert_eq!(reply.header("x-content-type-options"), "nosniff", "{address}");
        }
        assert_eq!(ask("/asset").await.text, "packed ".repeat(100));
    }
}
