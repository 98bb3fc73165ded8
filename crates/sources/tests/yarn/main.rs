//! YARN, live and as files, against the replies of real ResourceManagers.

// Clippy exempts test functions, but not the helpers that they share.
#![allow(clippy::unwrap_used)]

mod arithmetic;
mod capacity_scheduler_xml;
mod configuration_forms;
mod configuration_rules;
#[path = "../data/mod.rs"]
mod data;
#[path = "../explain_support/mod.rs"]
mod explain_support;
mod explanations;
mod figures;
mod files;
mod omissions;
mod policies;
mod polling;
mod saved_replies;
mod support;
mod totals;
