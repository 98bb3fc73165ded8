//! Allot's writer, snapshots, REST API and metrics.
//!
//! The [`Writer`] publishes snapshots to the [`Hub`]. Each request takes one snapshot and answers
//! from it alone, so no reply mixes two states.

#![warn(missing_docs)]

mod api;
mod csv;
mod health;
mod hub;
mod listener;
mod metrics;
mod problem;
mod readers;
mod service;
mod writer;

pub use self::csv::Csv;
pub use self::hub::{Hub, Snapshot};
pub use self::listener::{Listener, stop_signal};
pub use self::service::{Settings, service};
pub use self::writer::{Feed, Writer};
