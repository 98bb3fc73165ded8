//! What most views import: Leptos, the model's commonest types, and the console's basic elements.

pub use allot_model::query::{QueryError, Window};
pub use allot_model::{Params, PartitionName, QueuePath, ResourceName, format};
pub use leptos::prelude::*;
pub use leptos::server_fn::codec::GetUrl;
pub use serde::{Deserialize, Serialize};

pub use crate::components::bar::*;
pub use crate::components::chips::*;
pub use crate::components::empty_states::{empty, empty_card};
pub use crate::components::figures::*;
pub use crate::components::form::*;
pub use crate::components::layout::*;
pub use crate::components::pager::*;
pub use crate::components::server_html::{ServerHtml, optional_html};
pub(crate) use crate::links;
pub use crate::links::param;
pub use crate::page_data::*;
pub use crate::page_url::{PageUrl, use_page_url};
