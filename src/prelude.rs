//! What most views import: Leptos, and the console's basic elements.

pub use allot_model::{Params, format};
pub use leptos::prelude::*;
pub use leptos::server_fn::codec::GetUrl;
pub use serde::{Deserialize, Serialize};

pub use crate::components::chips::*;
pub use crate::components::empty_states::{empty, empty_card};
pub use crate::components::figures::*;
pub use crate::components::layout::*;
pub use crate::components::pager::*;
pub use crate::components::server_html::ServerHtml;
pub(crate) use crate::links;
pub use crate::page_url::PageUrl;
