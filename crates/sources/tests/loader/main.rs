//! The file readers, through `load`: text in, and out a cluster or what is wrong.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used, clippy::panic)]

mod allot_yaml;
mod convert;
mod csv_inventory;
#[path = "../data/mod.rs"]
mod data;
mod entries;
#[path = "../explain_support/mod.rs"]
mod explain_support;
mod explanations;
mod export;
mod input;
mod kubernetes;
mod manifests;
mod policies;
mod real_clusters;
mod support;
mod write;
