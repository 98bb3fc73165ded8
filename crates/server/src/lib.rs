//! Allot's writer, snapshots, REST API and metrics.

#![warn(missing_docs)]

mod hub;

pub use hub::{Hub, Snapshot};
