//! YARN, live and as files, against the replies of real ResourceManagers.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

#[path = "../answers/mod.rs"]
mod answers;
mod arithmetic;
mod capacity_scheduler_xml;
mod check;
#[path = "../data/mod.rs"]
mod data;
mod explanations;
mod figures;
mod files;
mod policies;
mod polling;
