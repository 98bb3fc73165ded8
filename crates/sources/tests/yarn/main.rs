//! YARN, live and as files, against the replies of real ResourceManagers.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

mod arithmetic;
mod check;
mod configuration;
#[path = "../data/mod.rs"]
mod data;
mod figures;
mod policies;
mod polling;
mod saved;
