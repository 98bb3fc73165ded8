//! Builds a service on a fixture, and asks it.

use allot_server::{Settings, Snapshot, Writer, service};
use allot_sources::files::{Loaded, load};
use axum::Router;
use axum::body::Body;
use axum::http::{HeaderMap, Request, StatusCode};
use http_body_util::BodyExt;
use serde_json::Value;
use tower::ServiceExt;

pub const CLUSTER: &str = include_str!("cluster.yaml");

pub fn snapshot(text: &str) -> Snapshot {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let Loaded { cluster, source, .. } = load(&[file.path().into()], None).unwrap();
    Snapshot { cluster, source }
}

pub struct Client(pub Router);

impl Client {
    pub fn on(text: &str) -> Self {
        Self::with(text, Settings::default(), Router::new().fallback(async || "the console"))
    }

    pub fn with(text: &str, settings: Settings, console: Router) -> Self {
        let writer = Writer::default();
        writer.hub().publish(snapshot(text));
        Self(service(&writer, settings, console))
    }

    pub async fn send(&self, request: axum::http::request::Builder) -> Reply {
        let response = self.0.clone().oneshot(request.body(Body::empty()).unwrap()).await.unwrap();
        let (head, body) = response.into_parts();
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
