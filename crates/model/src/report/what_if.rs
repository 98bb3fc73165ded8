//! What a change to a cluster would do.

use super::{LostTasks, QueueRow, Verdict};
use crate::QueuePath;

reports! {
    /// What some changes would do. Only what differs is listed.
    pub struct WhatIf {
        /// Whether another scheduler runs the cluster, so that this is Allot's estimate.
        pub estimate: bool,
        /// What was changed, a sentence each.
        pub changes: Vec<String>,
        /// What the comparison cannot take into account, a sentence each.
        pub notes: Vec<String>,
        /// How many rows of the queue tree differ in guarantee, max, headroom or usage.
        pub queue_count: u64,
        /// The requested page of those rows.
        pub queues: Vec<QueueChange>,
        /// How many applications differ in their verdict.
        pub app_count: u64,
        /// The requested page of the applications whose verdict differs.
        pub apps: Vec<VerdictChange>,
        /// How many applications would have tasks preempted that otherwise would not.
        pub preempted_count: u64,
        /// The requested page of the applications that would be preempted.
        pub preempted: Vec<LostTasks>,
        /// How many applications would have tasks stopped on drained nodes.
        pub displaced_count: u64,
        /// The requested page of the applications on drained nodes.
        pub displaced: Vec<LostTasks>,
    }

    /// One queue at one scope, before and after, with no waiting work started in either.
    pub struct QueueChange {
        /// The row before the change; `null` if the change adds it.
        pub before: Option<QueueRow>,
        /// The row after the change; `null` if the change removes it.
        pub after: Option<QueueRow>,
    }

    /// One application's verdict, before and after.
    pub struct VerdictChange {
        /// Its id.
        pub id: String,
        /// Its queue.
        pub queue: QueuePath,
        /// The verdict before the change.
        pub before: Verdict,
        /// The verdict after the change.
        pub after: Verdict,
        /// What would hold the application back after the change, in a few words; `null` if
        /// nothing.
        pub reason: Option<String>,
    }
}
