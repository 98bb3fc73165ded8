//! The probes, the writer, and what holds for every reply, the console's included.

use allot_core::{Cluster, ClusterTime, RoundResult};
use allot_server::{RouterOptions, service};
use allot_service::{Clock, SimulatedWorkload, Snapshot, Writers};
use axum::Router;
use axum::http::Request;
use axum::routing::get;

use crate::client::{CLUSTER, Client, snapshot};

fn client(writer: &Writers) -> Client {
    Client(service(writer, RouterOptions::default(), Router::new()))
}

/// Panics at its second step.
struct PanickingWorkload(Cluster, u32);

impl SimulatedWorkload for PanickingWorkload {
    fn cluster(&self) -> &Cluster {
        &self.0
    }

    fn cluster_mut(&mut self) -> &mut Cluster {
        &mut self.0
    }

    fn step(&mut self, now: ClusterTime) -> RoundResult {
        self.1 += 1;
        assert!(self.1 < 2, "a fault");
        self.0.schedule(now)
    }

    fn next_wake(&self) -> Option<ClusterTime> {
        None
    }
}

#[tokio::test]
async fn before_the_first_snapshot_it_is_alive_and_not_ready() {
    let writer = Writers::default();
    let client = client(&writer);
    assert_eq!(client.get("/healthz").await.status, 200);
    let waiting = ["/readyz", "/metrics", "/api/v1/nodes"];
    for address in waiting {
        assert_eq!(client.get(address).await.problem(503), "the cluster is still being read");
    }
    writer.snapshots().publish(snapshot(CLUSTER));
    for address in waiting {
        assert_eq!(client.get(address).await.status, 200);
    }
}

#[tokio::test]
async fn a_dead_writer_fails_writes_and_the_health_check_and_publishes_no_half_change() {
    let (writer, Snapshot { cluster, source, .. }) = (Writers::default(), snapshot(CLUSTER));
    writer.schedule(source, Clock::start(), PanickingWorkload(cluster, 0)).unwrap();
    let client = Client::of(&writer);
    assert_eq!(client.get("/healthz").await.status, 200);
    for _ in 0..2 {
        assert!(client.write("DELETE nodes/n3", "").await.problem(503).contains("has stopped"));
    }
    while client.get("/healthz").await.status != 503 {
        tokio::task::yield_now().await;
    }
    assert_eq!(client.api("nodes").await["total"], 4);
}

#[tokio::test]
async fn a_panic_fails_its_own_request_and_tells_the_client_nothing() {
    async fn broken() {
        panic!("a secret");
    }
    let client =
        Client::with(CLUSTER, RouterOptions::default(), Router::new().route("/", get(broken)));
    let reply = client.get("/").await;
    assert!(!reply.problem(500).contains("secret"));
    assert_eq!(reply.header("x-content-type-options"), "nosniff");
    assert_eq!(client.get("/healthz").await.status, 200);
}

#[tokio::test]
async fn replies_are_compressed_once_and_never_sniffed() {
    let packed = async || ([("content-encoding", "br")], "packed ".repeat(100));
    let console = Router::new().route("/asset", get(packed)).fallback(async || "page ".repeat(100));
    let client = Client::with(CLUSTER, RouterOptions::default(), console);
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
