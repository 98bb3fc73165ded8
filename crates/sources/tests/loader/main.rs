//! The file readers, through `load`: text in, and out a cluster or what is wrong.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used, clippy::panic)]

mod allot_yaml;
#[path = "../answers/mod.rs"]
mod answers;
mod check;
mod convert;
mod csv_inventory;
#[path = "../data/mod.rs"]
mod data;
mod entries;
mod explanations;
mod export;
mod input;
mod kubernetes;
mod policies;
mod real_clusters;
mod write;
