//! Allot's writer, snapshots, REST API and metrics.
//!
//! The [`Writer`] publishes each cluster's snapshots to the [`Hub`]. A request takes one snapshot
//! and answers from it alone, so no reply mixes two states, and none asks anything of a source.
//! A cluster that Allot schedules takes changes at its [`Desk`].

#![warn(missing_docs)]

mod access;
mod admin;
mod api;
mod attached;
mod audit;
mod base_path;
mod csv;
mod health;
mod history;
mod hub;
mod listener;
mod metrics;
mod problem;
pub mod questions;
mod readers;
mod schedule;
mod service;
mod store;
mod time;
mod token;
pub mod trials;
mod writer;
mod yarn;

pub use self::access::{
    Access, Audience, Caller, Denied, Grant, HostPattern, Limits, Network, Policy, Proxy, Refusal,
    Rule,
};
pub use self::admin::Reread;
pub use self::attached::Attached;
pub use self::audit::Act;
pub use self::base_path::BasePath;
pub use self::csv::Csv;
pub use self::history::{HistoryError, Past, Sampler, Sampling};
pub use self::hub::{Absent, Hub, Snapshot};
pub use self::listener::{Listener, stop_signal};
pub use self::schedule::{Bell, Clock, Desk, Engine, LiveDemo, StartError, WriteError, claim};
pub use self::service::{Settings, service};
pub use self::store::{OpenError, Store, StoreError};
pub use self::time::utc;
pub use self::token::AdminToken;
pub use self::writer::Writer;
pub use self::yarn::yarn_routes;
