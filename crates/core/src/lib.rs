//! Allot's cluster state, quota arithmetic and scheduler, and the answers that come from them.
//!
//! Nothing here does I/O, reads a clock or makes the writer wait, and nothing depends on hash
//! order: the same calls always give the same state. A [`Cluster`] is built from a source's
//! description, and changed by one writer through its methods.
//!
//! Each layer uses only those before it, and a test holds them to that:
//!
//! 1. `state`: nodes, queues, applications, usage and limits, with their indexes.
//! 2. `quota`: whether the limits let a task start, and how much headroom they leave.
//! 3. `scheduler`: one round of placement, reservation and preemption.
//! 4. [`query`]: reports of the cluster as it is.
//! 5. [`explain`]: what would happen, found by running rounds on a copy. Its answers embed reports.

pub mod explain;
mod prelude;
pub mod query;
mod quota;
mod scheduler;
mod state;

pub use explain::simulation::SimulationProgress;
pub use scheduler::{Decisions, PreemptedTask, RoundResult, Scenario, StartedTask, WaitTime};
pub use state::{
    AppConflict, AppError, AppRecord, Cluster, ClusterTime, Counters, Delta, IssueSubject,
    QueueChoice, QueueFinder, Revision, SpecIssue, Submission, TaskRecord, TooManyResources,
    Unsatisfiable, Untold, groups_of, join_messages, nearest, queues_to_make, resolves_groups,
};
