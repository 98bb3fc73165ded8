//! Builds a service on a fixture, and asks it.

use allot_core::Scenario;
use allot_server::{Access, AccessPolicy, RouterOptions, service};
use allot_service::{Clock, Snapshot, Writers};
use allot_sources::loader::{LoadedCluster, load, scenario};
use axum::Router;
use axum::body::Body;
use axum::http::request::Builder;
use axum::http::{HeaderMap, Request, Response, StatusCode};
use http_body_util::BodyExt;
use serde_json::Value;
use tower::ServiceExt;

pub const CLUSTER: &str = include_str!("cluster.yaml");
pub const SCHEDULED: &str = include_str!("scheduled.yaml");

pub fn snapshot(text: &str) -> Snapshot {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let LoadedCluster { cluster, source, .. } = load(&[file.path().into()], None).unwrap();
    Snapshot::new(cluster, source)
}

pub const TOKEN: &str = "s3cret";

/// A writer that schedules the cluster in `text`.
pub fn scheduling(text: &str) -> Writers {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let (spec, LoadedCluster { source, .. }) =
        scenario(&[file.path().into()], None, &|_| {}).unwrap();
    let (writer, clock) = (Writers::default(), Clock::start());
    writer.schedule(source, clock, Scenario::new(spec, clock.now()).unwrap()).unwrap();
    writer
}

/// Takes [`TOKEN`] as the admin token.
pub fn access(writer: &Writers) -> Access {
    let policy = AccessPolicy { token: TOKEN.parse().unwrap(), ..AccessPolicy::default() };
    Access::open(writer.store().clone(), policy).unwrap()
}

pub struct Client(pub Router);

impl Client {
    pub fn on(text: &str) -> Self {
        Self::with(text, RouterOptions::default(), Router::new().fallback(async || "the console"))
    }

    pub fn with(text: &str, settings: RouterOptions, console: Router) -> Self {
        let writer = Writers::default();
        writer.snapshots().publish(snapshot(text));
        Self(service(&writer, settings, console))
    }

    pub fn of(writer: &Writers) -> Self {
        let settings = RouterOptions { access: access(writer), ..RouterOptions::default() };
        Self(service(writer, settings, Router::new()))
    }

    /// Sends a write, such as `POST apps`, with the token.
    pub async fn write(&self, line: &str, body: &str) -> Reply {
        let (method, route) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("/api/v1/{route}"));
        self.send_with(request.header("authorization", format!("Bearer {TOKEN}")), body).await
    }

    /// Asks `route` again and again, until its body is as `wanted`.
    pub async fn eventually(&self, route: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        for _ in 0..6000 {
            let reply = self.get(&format!("/api/v1/{route}")).await.json();
            if wanted(&reply) {
                return reply;
            }
            tokio::time::sleep(std::time::Duration::from_millis(10)).await;
        }
        panic!("{route} stays {}", self.api(route).await);
    }

    pub async fn send(&self, request: Builder) -> Reply {
        self.send_with(request, "").await
    }

    /// The response, with its body still to be read.
    pub async fn open(&self, request: Builder, body: &str) -> Response<Body> {
        self.0.clone().oneshot(request.body(Body::from(body.to_owned())).unwrap()).await.unwrap()
    }

    pub async fn send_with(&self, request: Builder, body: &str) -> Reply {
        let (head, body) = self.open(request, body).await.into_parts();
        let text = String::from_utf8_lossy(&body.collect().await.unwrap().to_bytes()).into();
        Reply { status: head.status, headers: head.headers, text }
    }

    pub async fn get(&self, address: &str) -> Reply {
        self.send(Request::get(address)).await
    }

    /// The body of a route of the API that must succeed.
    pub async fn api(&self, route: &str) -> Value {
        let reply = self.get(&format!("/api/v1/{route}")).await;
        assert_eq!(reply.status, 200, "{route}: {}", reply.text);
        assert_eq!(reply.header("content-type"), "application/json");
        reply.json()
    }
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub text: String,
}

impl Reply {
    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", |value| value.to_str().unwrap())
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap()
    }

    /// The body of a reply that must have `status`.
    #[track_caller]
    pub fn with_status(&self, status: u16) -> Value {
        assert_eq!(self.status, status, "{}", self.text);
        if self.text.is_empty() { Value::Null } else { self.json() }
    }

    /// The detail of a reply that must be a problem document with `status`.
    #[track_caller]
    pub fn problem(&self, status: u16) -> String {
        assert_eq!(self.status, status, "{}", self.text);
        assert_eq!(self.header("content-type"), "application/problem+json");
        let problem = self.json();
        assert_eq!(problem["status"], status);
        assert_eq!(problem["title"], self.status.canonical_reason().unwrap());
        problem["detail"].as_str().unwrap().into()
    }
}

/// One field of each row.
pub fn column(rows: &Value, field: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[field].clone()).collect()
}
