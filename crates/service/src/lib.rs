//! Allot's application layer, shared by the REST API, the console and the CLI. It has no HTTP.
//!
//! Each source that changes has one writer thread, which publishes immutable [`Snapshot`]s of its
//! clusters. A request takes one from [`Snapshots`] and answers from it alone, so no reply mixes
//! two states or waits for a source. A cluster that Allot schedules takes changes through its
//! [`WriterHandle`].

mod admin;
mod audit;
pub mod error;
pub mod fit_and_what_if;
mod history;
mod snapshots;
mod store;
pub mod time;
pub mod tokens;
pub mod trials;
mod writers;

pub use self::admin::ReloadFiles;
pub use self::audit::{AuditLog, AuthorizedAction};
use self::error::{ConflictError, StartResult, WriteResult};
pub use self::error::{StartError, WriteError};
pub use self::history::{
    DemoPast, DemoPastOptions, GroupBy, HistoryError, HistoryReader, Sampler, SamplerOptions,
};
pub use self::snapshots::{NoSnapshot, Snapshot, Snapshots, Subscription};
pub use self::store::{Corruption, OpenError, Store, StoreError, run_blocking};
pub use self::tokens::AdminToken;
pub use self::writers::scheduled::{
    AppHandle, Clock, LiveDemo, SimulatedWorkload, Waker, WriterCounters, WriterHandle,
    authorize_submission,
};
pub use self::writers::{AttachedSource, Writers};
