//! Allot's application layer, shared by the REST API, the console and the CLI. It has no HTTP.
//!
//! Each cluster has one writer thread, which publishes immutable [`Snapshot`]s to the [`Hub`]. A
//! request takes one snapshot and answers from it alone, so no reply mixes two states or waits for
//! a source. A cluster that Allot schedules takes changes through its [`Desk`].

mod admin;
mod audit;
pub mod error;
mod history;
pub mod questions;
mod snapshots;
mod store;
pub mod time;
pub mod tokens;
pub mod trials;
mod writers;

pub use self::admin::ReloadFiles;
pub use self::audit::{Act, AuditLog};
pub use self::error::{StartError, WriteError};
pub use self::history::{GroupBy, HistoryError, Past, Sampler, Sampling};
pub use self::snapshots::{Absent, Hub, Snapshot, Subscription};
pub use self::store::{Corruption, OpenError, Store, StoreError, run_blocking};
pub use self::tokens::AdminToken;
pub use self::writers::scheduled::{Bell, Clock, Desk, Engine, LiveDemo, WriterCounters, claim};
pub use self::writers::{Attached, Writer};
