//! What the API server checks before it creates a pod: quotas and LimitRanges.
//!
//! This module turns those objects into a queue's rules, and a pod into what the rules count of it.
//! The core applies the rules.

mod policy;
mod request;
mod schema;

pub use self::policy::{Policy, convert};
pub use self::request::request;
