//! The file readers, through `load`: text in, and out a cluster or what is wrong.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used, clippy::panic)]

#[path = "../answers/mod.rs"]
mod answers;
mod body;
mod check;
mod convert;
#[path = "../data/mod.rs"]
mod data;
mod explanations;
mod input;
mod inventory;
mod kubernetes;
mod policies;
mod real_clusters;
mod scenario;
mod write;
