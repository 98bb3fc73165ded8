//! Allot's writer, snapshots, REST API and metrics.
//!
//! The [`Writer`] publishes each cluster's snapshots to the [`Hub`]. A request takes one snapshot
//! and answers from it alone, so no reply mixes two states, and none asks anything of a source.

#![warn(missing_docs)]

mod api;
mod attached;
mod csv;
mod health;
mod hub;
mod listener;
mod metrics;
mod problem;
mod readers;
mod service;
mod writer;

pub use self::attached::Attached;
pub use self::csv::Csv;
pub use self::hub::{Absent, Hub, Snapshot};
pub use self::listener::{Listener, stop_signal};
pub use self::service::{Settings, service};
pub use self::writer::{Feed, Writer};
