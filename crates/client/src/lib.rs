//! A typed, blocking client of Allot's REST API.
//!
//! It takes the same filters and gives the same reports as the server's own queries. A list is
//! fetched page by page until its [`Paging`](allot_model::query::Paging) is full.
//!
//! ```no_run
//! use std::time::Duration;
//!
//! use allot_client::Client;
//! use allot_model::body::{Application, TaskRequest};
//! use allot_model::ResourceName;
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let client = Client::new("http://localhost:8080")?.with_token("secret")?;
//! let (queue, lease) = (Some("root.batch".parse()?), Some("30s".into()));
//! client.submit(&Application { id: "job".into(), queue, lease, ..Default::default() })?;
//! let resources = [(ResourceName::gpu(), "1".into())].into();
//! let selector = "accelerator=a100".parse()?;
//! client.request("job", &TaskRequest { name: "train".into(), resources, selector, ..Default::default() })?;
//! for task in client.heartbeat("job", 0, Duration::from_secs(10))?.tasks.items {
//!     println!("task {} is on {}", task.number, task.node);
//! }
//! client.finish("job", false)?;
//! # Ok(())
//! # }
//! ```

mod access;
mod admin;
mod connection;
mod error;
mod history;
mod list;
mod reads;

mod trials;
mod writes;
mod yarn;

pub use self::connection::Client;
pub use self::error::{Error, InvalidRequest, Result};
pub use self::list::ListQuery;

pub use self::writes::Submission;
