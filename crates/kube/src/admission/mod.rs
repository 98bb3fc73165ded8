//! What the API server checks before it creates a pod: quotas and LimitRanges.
//!
//! This module turns those objects into a queue's rules, and a pod into what the rules count of it.
//! The core applies the rules.

mod new_pod;
mod object_use;
mod policy;
mod request;
mod rules;
mod schema;
#[cfg(test)]
mod tests;

pub use self::new_pod::{existing_request, new_request, set_defaults, would_refuse};
pub use self::object_use::{object, volume_claim};
pub use self::policy::{Policy, convert};
pub use self::rules::{apply, apply_to_root, has_rules, propose, restore_limit_ranges};
