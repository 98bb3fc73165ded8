//! Reads the clusters of other schedulers, from saved files (`loader`) or over HTTP (`poller`).
//!
//! All that reads YARN is in `yarn`, and all that reads YuniKorn in `yunikorn`. `kubernetes` only
//! adapts the `allot-kube` crate. The loader and the poller reach each through `registry` alone.
//! `demo` makes up a cluster.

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
