//! Mock YuniKorn and YARN servers, which replay the replies captured from real ones.

use std::time::{Duration, Instant};

use serde_json::Value;

use super::Server;
use super::mock::{Mock, reply, target};
use crate::REPOSITORY;

/// The full path of `file` in the folder of captures.
pub fn captures(file: &str) -> String {
    format!("{REPOSITORY}/crates/sources/tests/captures/{file}")
}

/// The capture in `folder` that is named after the end of the route that `head` asks for.
pub fn captured(folder: &str, head: &str) -> String {
    let route = target(head).split('?').next().unwrap();
    let starts = ["/ws/v1/partition/default/", "/ws/v1/cluster/", "/ws/v1/", "/debug/"];
    let name = starts.iter().find_map(|start| route.strip_prefix(start)).unwrap_or("info");
    std::fs::read_to_string(captures(&format!("{folder}/{}.json", name.replace('/', "-"))))
        .map_or_else(|_| reply(404, "", ""), |body| reply(200, "", &body))
}

pub fn yunikorn() -> Mock {
    Mock::new(|head| captured("yunikorn", head))
}

pub fn yarn() -> Mock {
    Mock::new(|head| captured("yarn/3.4.1", head))
}

pub fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// The server's `source` report, once it passes `done`.
pub fn source_when(server: &Server, done: impl Fn(&Value) -> bool) -> Value {
    let deadline = Instant::now() + Duration::from_secs(300);
    loop {
        let source = parsed(&server.get("/api/v1/clusters"))["items"][0]["source"].take();
        if done(&source) {
            return source;
        }
        assert!(Instant::now() < deadline, "it stayed {source}");
        std::thread::sleep(Duration::from_millis(50));
    }
}
