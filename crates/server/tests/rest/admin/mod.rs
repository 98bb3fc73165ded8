//! The admin service as a whole, by way of its routes.

mod nodes;
mod queues;
mod requests;
mod versions;

use serde_json::{Value, json};

use crate::client::{Client, Reply, SCHEDULED, column, scheduling};

fn client() -> Client {
    Client::of(&scheduling(SCHEDULED))
}

impl Client {
    async fn batch(&self, batch: Value) -> Reply {
        self.write("POST admin/edits", &batch.to_string()).await
    }

    async fn attempt(&self, edit: Value) -> Reply {
        self.batch(json!({"edits": [edit]})).await
    }

    /// Makes an edit that must change something, and gives its version.
    async fn make(&self, edit: Value) -> u64 {
        let applied = self.attempt(edit).await.with_status(200);
        assert_eq!(applied["changed"], true, "{applied}");
        applied["version"].as_u64().unwrap()
    }

    async fn admin(&self, route: &str) -> Value {
        self.write(&format!("GET admin/{route}"), "").await.with_status(200)
    }

    /// The configuration in force, as a file.
    async fn file(&self) -> String {
        self.admin("config").await["text"].as_str().unwrap().into()
    }

    async fn nodes_with(&self, filter: &str) -> Value {
        column(&self.api(&format!("nodes?{filter}")).await["items"], "name")
    }

    /// Submits an application with `count` tasks of one CPU.
    async fn submit(&self, id: &str, queue: &str, count: u32) -> Reply {
        let tasks = json!([{"count": count, "resources": {"cpu": 1}}]);
        self.write("POST apps", &json!({"id": id, "queue": queue, "tasks": tasks}).to_string())
            .await
    }

    async fn running(&self, id: &str) -> Value {
        self.api(&format!("apps/{id}")).await["app"]["running"].clone()
    }
}

fn named(names: &[&str]) -> Value {
    json!({"names": names})
}

fn put_queue(path: &str, settings: &str) -> Value {
    json!({"op": "putQueue", "path": path, "settings": settings})
}
