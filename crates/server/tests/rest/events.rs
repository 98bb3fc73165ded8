//! The event log, as a list and as a stream.

use axum::body::Body;
use axum::http::Request;
use axum::http::request::Builder;
use http_body_util::BodyExt;
use serde_json::{Value, json};

use crate::client::{Client, SCHEDULED, column, scheduling};

async fn submit(client: &Client, id: &str) {
    let app = format!("{{id: '{id}', queue: guest, tasks: [{{resources: {{cpu: 1}}}}]}}");
    client.write("POST apps", &app).await.with_status(201);
}

fn asking(query: &str) -> Builder {
    Request::get(format!("/api/v1/events/stream?{query}"))
}

struct Stream(Body);

impl Stream {
    async fn open(client: &Client, request: Builder) -> Self {
        let response = client.open(request.header("accept-encoding", "gzip, br"), "").await;
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        assert!(!response.headers().contains_key("content-encoding"));
        Self(response.into_body())
    }

    async fn message(&mut self) -> Option<String> {
        let data = self.0.frame().await?.unwrap().into_data().unwrap();
        Some(String::from_utf8(data.into()).unwrap())
    }

    async fn event(&mut self) -> Value {
        loop {
            if let Some((id, data)) = self.message().await.unwrap().split_once("\ndata: ") {
                let event: Value = serde_json::from_str(data).unwrap();
                assert_eq!(id, format!("id: {}", event["id"]));
                return event;
            }
        }
    }
}

#[tokio::test]
async fn the_list_is_filtered_ordered_and_downloaded() {
    let client = Client::of(&scheduling(SCHEDULED));
    submit(&client, "=a").await;
    submit(&client, "b").await;
    let kinds = async |query| column(&client.api(query).await["items"], "kind");
    assert_eq!(kinds("events?app=b").await, json!(["placed", "submitted"]));
    assert_eq!(kinds("events?app=b&after=0").await, json!(["submitted", "placed"]));

    let csv = client.get("/api/v1/events?kind=placed&format=csv").await.text;
    let rows = csv::Reader::from_reader(csv.as_bytes()).into_records();
    assert_eq!(rows.map(|row| row.unwrap()[3].to_owned()).collect::<Vec<_>>(), ["b", "'=a"]);
}

#[tokio::test]
async fn a_stream_starts_now_and_resumes_where_it_broke_off() {
    let client = Client::of(&scheduling(SCHEDULED));
    submit(&client, "before").await;
    let mut stream = Stream::open(&client, asking("kind=placed")).await;
    submit(&client, "first").await;
    let first = stream.event().await;
    assert_eq!(first["app"], "first");
    drop(stream);

    submit(&client, "second\\ndata: x").await;
    let by_header = asking("kind=placed&after=0").header("last-event-id", first["id"].to_string());
    for request in [by_header, asking(&format!("kind=placed&after={}", first["id"]))] {
        assert_eq!(Stream::open(&client, request).await.event().await["app"], "second\\ndata: x");
    }
    client.send(asking("").header("last-event-id", "x")).await.problem(400);
    client.send(asking("limit=1")).await.problem(400);
}

#[tokio::test]
async fn a_cursor_from_before_a_restart_is_told_that_it_has_missed_events() {
    let client = Client::of(&scheduling(SCHEDULED));
    submit(&client, "a").await;
    let mut stream = Stream::open(&client, asking("app=a&after=999")).await;
    assert_eq!(stream.message().await.unwrap(), "event: missed\ndata: {}\n\n");
    assert_eq!(stream.event().await["kind"], "submitted");
}

#[tokio::test]
async fn a_long_backlog_comes_whole_and_in_order() {
    let client = Client::of(&scheduling(SCHEDULED));
    let app = "{id: a, queue: guest, tasks: [{count: 2500, resources: {cpu: 1m}}]}";
    client.write("POST apps", app).await.with_status(201);
    let all = client.api("events?after=0&limit=10000").await;
    assert!(all["total"].as_u64() > Some(2500));
    let mut stream = Stream::open(&client, asking("after=0")).await;
    for event in all["items"].as_array().unwrap() {
        assert_eq!(stream.event().await["id"], event["id"]);
    }
}

#[tokio::test]
async fn streams_are_bounded_and_end_when_the_server_stops() {
    let writer = scheduling(SCHEDULED);
    let (client, mut streams) = (Client::of(&writer), Vec::new());
    for _ in 0..64 {
        streams.push(Stream::open(&client, asking("")).await);
    }
    assert!(client.send(asking("")).await.problem(429).contains("64 streams"));
    streams.pop();
    let mut last = Stream::open(&client, asking("")).await;
    assert!(last.message().await.unwrap().starts_with("id: "));
    let end = async { while last.message().await.is_some() {} };
    tokio::join!(end, async { writer.snapshots().close() });
}

#[tokio::test]
async fn a_stream_follows_one_application_and_resumes_after_its_placement() {
    let client = Client::of(&scheduling(SCHEDULED));
    let filter = "app=ml%2Fa%3Fb";
    let mut stream = Stream::open(&client, asking(filter)).await;
    submit(&client, "other").await;
    submit(&client, "ml/a?b").await;
    let app = client.api("apps/ml%2Fa%3Fb").await;
    let release =
        format!("POST apps/ml%2Fa%3Fb/tasks/{}/release", app["tasks"]["items"][0]["number"]);
    client.write(&release, "").await.with_status(204);

    assert_eq!(stream.event().await["kind"], "submitted");
    let placed = stream.event().await;
    assert_eq!([&placed["kind"], &placed["app"]], ["placed", "ml/a?b"]);
    let mut resumed =
        Stream::open(&client, asking(&format!("{filter}&after={}", placed["id"]))).await;
    assert_eq!(resumed.event().await["kind"], "released");
}
