//! Allot's cluster state, label index, quota tree and scheduler.
//!
//! Nothing here does I/O, reads a clock or makes the writer wait, and nothing depends on hash
//! order: the same calls always give the same state. A [`Cluster`] is built from a source's
//! description, changed by one writer through its methods, and read through
//! [`query`].

#![warn(missing_docs)]

mod apps;
mod cluster;
mod events;
pub mod explain;
mod finding;
mod ids;
mod implication;
mod ledger;
mod neighbours;
mod nodes;
mod partitions;
mod postings;
pub mod query;
mod quota;
mod schedule;
mod share;
mod simulate;
mod texts;
mod tree;
mod vector;
mod warnings;

pub use cluster::{AppRecord, Cluster, Delta, Edition, Marks, Moves, TaskRecord, WorkError};
pub use finding::{Finding, Subject, in_words, nearest};
pub use ids::Tick;
pub use schedule::{Decisions, PreemptedTask, Round, StartedTask, Waited};
// TEMPORARY
pub use schedule::{PreemptedTask as Stopped, StartedTask as Started};
pub use simulate::{Progress, Timeline};
