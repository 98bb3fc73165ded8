//! YARN, live and as files, against the replies of real ResourceManagers.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

#[path = "../answers/mod.rs"]
mod answers;
mod arithmetic;
mod check;
mod configuration;
#[path = "../data/mod.rs"]
mod data;
mod explanations;
mod figures;
mod policies;
mod polling;
mod saved;
