//! The views that pages share. Those with state are Leptos components; the rest are plain functions
//! of report types, which a page calls again whenever its data changes.

pub mod amounts;
pub mod bar;
pub mod bar_scale;
pub mod chips;
pub mod colours;
pub mod empty_states;
pub mod form;
pub mod header;
pub mod layout;
pub mod local_time;
pub mod menus;
pub mod pager;
pub mod queue_cells;
pub mod reservations;
pub mod search_box;
pub mod selector_box;
pub mod server_html;
pub mod table_sort;
mod url_input;

// Rendered only on the server, and so left out of the WebAssembly client.
#[cfg(feature = "ssr")]
pub mod app_table;
#[cfg(feature = "ssr")]
pub mod event_table;
#[cfg(feature = "ssr")]
pub mod explanation;
#[cfg(feature = "ssr")]
pub mod history;
#[cfg(feature = "ssr")]
pub mod holders;
#[cfg(feature = "ssr")]
pub mod owner_facts;
#[cfg(feature = "ssr")]
pub mod text_area;
#[cfg(feature = "ssr")]
pub mod verdict;
#[cfg(feature = "ssr")]
pub mod work_form;
