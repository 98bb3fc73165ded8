//! Reads Kubernetes objects as Allot's specs, from files or an API server, and launches pods.
//!
//! - [`objects`] converts objects, and resolves a pod against those that it names.
//! - [`admission`] turns quotas and LimitRanges into a queue's rules.
//! - [`cache`] keeps a cluster's objects current, for every reader and for the scheduler.
//! - [`files`] reads objects from `kubectl` output.
//! - [`workloads`] groups pods into applications, and [`manifest`] makes those of a manifest.
//! - [`client`] sends requests to the API server.
//! - [`watcher`] lists and watches objects, and stores them.
//! - `reader` turns the watched objects into readings of a cluster. It never writes.
//! - [`launcher`] creates and deletes the pods of `allot run --image`.
//!
//! The scheduler that binds pods is in `allot-shim`, which builds on `cache`, `client` and
//! `watcher`.

pub mod admission;
pub mod cache;
pub mod client;
pub mod files;
pub mod launcher;
pub mod manifest;
pub mod objects;
mod pool_labels;
mod reader;
mod semantics;
pub mod watcher;
pub mod workloads;

pub use client::KubeOptions;
pub use pool_labels::POOL_LABELS;
pub use reader::{watch_cluster, watch_nodes};
pub use semantics::OWNER;
