//! The pages, one to a module: its data, the server function that reads it, and its view. Code that
//! runs only on the server, such as the handler of a posted form, is in the page's folder too.

pub mod admin;
pub mod app;
pub mod apps;
pub mod clusters;
pub mod events;
pub mod fit;
pub mod help;
pub mod label;
pub mod labels;
pub mod node;
pub mod nodes;
pub mod not_found;
pub mod overview;
pub mod queue;
pub mod queues;
pub mod search;
pub mod sign_in;
pub mod submit;
pub mod usage;
pub mod what_if;
