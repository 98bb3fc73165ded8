//! What most views import: Leptos, the reports, the model's commonest types, and the console's
//! shared components.

pub use allot_model::query::{Paging, QueryError};
pub use allot_model::report::wording::*;
pub use allot_model::report::*;
pub use allot_model::{
    Amount, LabelKey, Limit, NodeState, Params, PartitionName, QueuePath, ResourceName, format,
};
pub use leptos::prelude::*;
pub use leptos::server_fn::codec::GetUrl;
pub use serde::{Deserialize, Serialize};

#[cfg(feature = "ssr")]
pub use self::server_only::*;
pub use crate::components::amounts::*;
pub use crate::components::bar::*;
pub use crate::components::bar_scale::*;
pub use crate::components::chips::*;
pub use crate::components::colours::*;
pub use crate::components::empty_states::{empty, empty_card, no_nodes};
pub use crate::components::form::*;
pub use crate::components::layout::*;
pub use crate::components::pager::*;
pub use crate::components::queue_cells::*;
pub use crate::components::reservations::*;
pub use crate::components::selector_box::SelectorBox;
pub use crate::components::server_html::{ServerHtml, optional_html};
pub use crate::components::table_sort::*;
pub(crate) use crate::links;
pub use crate::links::param;
pub use crate::nouns::nouns;
pub use crate::page_data::*;
pub use crate::page_url::{PageUrl, use_page_url};

/// What server functions, form handlers and the views that only the server renders also import.
#[cfg(feature = "ssr")]
mod server_only {
    pub use allot_core::{Cluster, query};
    pub use allot_model::Resources;
    pub use allot_model::access::Role;
    pub use allot_model::query::{AppFilter, NodeFilter, NodeOrder, QueueFilter};
    pub use axum::http::StatusCode;

    pub use crate::components::event_table::{EventPage, timeline_card};
    pub use crate::components::history::history_card;
    pub use crate::components::local_time::{TimeFormat, local_time, time_as};
    pub use crate::components::text_area::text_area;
    pub use crate::components::verdict::{estimate_badge, truncation_note, verdict_badge};
    pub use crate::ssr::ConsoleState;
    pub use crate::ssr::form_reader::{FormReader, comma_separated, field_error};
}
