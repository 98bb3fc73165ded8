//! Types shared by Allot's server and its WebAssembly client.
//!
//! Text is checked once, when it becomes one of these types; code that holds one may trust it.
//! Everything here is linked into the client, so dependencies stay small.
//! The doc comments of types that derive `ToSchema` are the descriptions in the OpenAPI document.

/// Gives a type that implements `Display` and `FromStr` its serde form: that same text.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::PartialSchema for $type {
            fn schema() -> utoipa::openapi::RefOr<utoipa::openapi::schema::Schema> {
                String::schema()
            }
        }

        #[cfg(feature = "openapi")]
        impl utoipa::ToSchema for $type {}
    };
}

pub mod access;
pub mod admin;
pub mod admission;
pub mod affinity;
mod app_filter;
pub mod body;
pub mod change;
mod choice;
pub mod disruption;
pub mod external_rules;
pub mod format;
pub mod label_order;
mod label_roles;
mod labels;
mod name;
mod node;
mod nouns;
pub mod owner;
mod params;
pub mod policy;
pub mod predicates;
mod quantity;
pub mod query;
mod queue_order;
mod quota;
pub mod report;
mod reported_usage;
mod resource;
pub mod selector;
pub mod semantics;
pub mod source_state;
pub mod spec;
pub mod submission;
pub mod typed_amount;
pub mod workload;

pub use choice::UnknownChoice;
pub use label_roles::{KeyRank, LabelRole, POOL_KEYS, label_titles};
pub use labels::Labels;
pub use name::{LabelKey, NameError, PartitionName, QueuePath, ResourceName, natural_order};
pub use node::{NodeState, Taint, TaintEffect, Toleration, TolerationError};
pub use nouns::{Noun, Nouns};
pub use params::{Params, page_path};
pub use quantity::{Quantity, QuantityError};
pub use quota::{Factor, Guarantee, Max, PerResource, Quota, QuotaError};
pub use resource::{Amount, Limit, Limits, Resources, ResourcesError, Unit};
pub use selector::{Selector, SelectorError};
