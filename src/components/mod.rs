//! The parts that pages share. Those with state are Leptos components; the rest are plain
//! functions of report types, which a page calls afresh with each answer.

pub mod app_table;
pub mod bar;
pub mod chips;
pub mod figures;
pub mod form;
pub mod header;
pub mod layout;
pub mod markup;
pub mod owner_facts;
pub mod pager;
pub mod queue_cells;
pub mod reservations;
pub mod search_box;
pub mod selector_box;
pub mod states;
pub mod task_table;
pub mod timeline;
mod typed_param;
pub mod work_fields;
