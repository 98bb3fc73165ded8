//! Query results. Pages, REST and the CLI render these same values, and their JSON is the API.
//!
//! Summed `capacity` and `used` cover ready nodes; the other nodes are summed in `notReady`.

/// Declares report types, which all have the same derives and camelCase JSON.
macro_rules! reports {
    ($($item:item)*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
        #[serde(rename_all = "camelCase")]
        $item
    )*};
}

mod access;
mod admin;
mod app_master;
mod apps;
mod events;
mod explain;
mod history;
mod labels;
mod nodes;
mod overview;
mod queue_tree;
mod queues;
mod quota_terms;
mod scarcity;
mod search;
mod simulation;
mod usage_bar;
mod what_if;
pub mod wording;

pub use access::*;
pub use admin::*;
pub use app_master::*;
pub use apps::*;
pub use events::*;
pub use explain::*;
pub use history::*;
pub use labels::*;
pub use nodes::*;
pub use overview::*;
pub use queue_tree::*;
pub use queues::*;
pub use quota_terms::*;
pub use search::*;
pub use simulation::*;
pub use usage_bar::*;
pub use what_if::*;

#[cfg(all(test, feature = "openapi"))]
mod tests {
    use utoipa::{PartialSchema, ToSchema};

    use super::{GuaranteeUsage, QueueDetail};

    #[test]
    fn a_schema_keeps_its_published_name_whatever_its_type_is_called() {
        assert_eq!(GuaranteeUsage::name(), "Standing");
        let user = serde_json::to_string(&QueueDetail::schema()).unwrap();
        assert!(user.contains("#/components/schemas/Standing\""), "{user}");
    }
}
