//! YuniKorn, live and as files, against the replies of a real scheduler.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

mod arithmetic;
#[path = "../data/mod.rs"]
mod data;
#[path = "../explain_support/mod.rs"]
mod explain_support;
mod explanations;
mod files;
mod history;
mod live;
mod pods;
mod policies;
mod published;
mod queues_yaml;
mod release_1_9;
mod releases;
mod support;
