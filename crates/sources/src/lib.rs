//! Reads the clusters of other schedulers, from saved files (`loader`) or over HTTP (`poller`).
//!
//! Each system is whole in one folder, and is listed in `registry`, through which alone the loader
//! and the poller reach it. `demo` makes up a cluster.

pub mod demo;
mod kubernetes;
mod lenient_json;
pub mod loader;
pub mod poller;
mod registry;
mod reported_fields;
pub mod yarn;
pub mod yunikorn;

pub use registry::owner_named;
