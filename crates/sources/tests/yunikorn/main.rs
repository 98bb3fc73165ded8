//! YuniKorn, live and as files, against the replies of a real scheduler.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

mod arithmetic;
mod configuration;
#[path = "../data/mod.rs"]
mod data;
mod live;
mod policies;
mod published;
mod releases;
mod saved;
mod support;
