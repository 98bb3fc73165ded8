//! Everything is served under a base path, and the probes at the root too.

use allot_server::{RouterOptions, service};
use axum::Router;
use axum::http::Request;
use axum::http::header::SET_COOKIE;
use axum::response::Redirect;
use axum::routing::get;

use crate::client::{Client, SCHEDULED, TOKEN, access, scheduling};

fn client() -> Client {
    let cookie = [(SET_COOKIE, "a=Path=/; Path=/; HttpOnly")];
    let console = Router::new()
        .route("/", get(async || "the console"))
        .route("/in", get(async move || (cookie, Redirect::to("/nodes?a=b"))))
        .route("/out", get(async || Redirect::to("https://example.com/")));
    let (writer, base_path) = (scheduling(SCHEDULED), "/a/b/".parse().unwrap());
    let settings = RouterOptions { base_path, access: access(&writer), ..RouterOptions::default() };
    Client(service(&writer, settings, console))
}

#[tokio::test]
async fn only_the_probes_answer_outside_it() {
    let client = client();
    for path in ["/", "/api/v1/nodes?limit=1", "/metrics", "/ws/v1/cluster/get-node-labels"] {
        assert_eq!(client.get(&format!("/a/b{path}")).await.status, 200, "{path}");
        assert!(client.get(path).await.problem(404).contains("under /a/b/"), "{path}");
    }
    for path in ["/healthz", "/readyz", "/a/b/healthz", "/a/b/readyz"] {
        assert_eq!(client.get(path).await.text, "ok\n", "{path}");
    }
    client.get("/a/bc/healthz").await.problem(404);
    assert_eq!(client.get("/a/b?cluster=c").await.header("location"), "/a/b/?cluster=c");
}

#[tokio::test]
async fn redirects_cookies_and_the_description_lead_back_under_it() {
    let client = client();
    let reply = client.get("/a/b/in").await;
    assert_eq!(reply.header("location"), "/a/b/nodes?a=b");
    assert_eq!(reply.header("set-cookie"), "a=Path=/; Path=/a/b; HttpOnly");
    assert_eq!(client.get("/a/b/out").await.header("location"), "https://example.com/");

    let post = Request::post("/a/b/api/v1/apps").header("authorization", format!("Bearer {TOKEN}"));
    let reply = client.send_with(post, "{id: x/y, queue: guest, lease: 1m}").await;
    assert_eq!(reply.header("location"), "/a/b/api/v1/apps/x%2Fy");
    assert_eq!(client.get(reply.header("location")).await.json()["app"]["id"], "x/y");
    assert_eq!(client.get("/a/b/api/v1/openapi.json").await.json()["servers"][0]["url"], "/a/b");
}
