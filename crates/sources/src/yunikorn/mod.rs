//! Apache YuniKorn, live and saved.
//!
//! `reply`, `dump` and `config` are its formats. Whoever has them, the poller or the file reader,
//! gathers them in a `State` for each partition, and one conversion makes a cluster of that. So a
//! live scheduler and its saved replies give the same figures.

mod apps;
pub(crate) mod config;
pub(crate) mod dump;
mod labels;
mod load;
mod nodes;
pub(crate) mod placement;
mod policy;
mod poll;
mod queues;
mod rejection;
pub(crate) mod reply;
pub(crate) mod scalar;
pub(crate) mod state;
mod users;

pub use poll::YuniKorn;
