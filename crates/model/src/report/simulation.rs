//! The report of a run of the scheduler in virtual time.

use std::collections::BTreeMap;

use super::{AppRow, QueueRow};
use crate::{PartitionName, QueuePath, ResourceName};

reports! {
    /// How a scenario turned out.
    pub struct Simulation {
        /// The virtual time that passed, in milliseconds.
        pub elapsed_ms: u64,
        /// Whether the run came to rest, so that more time would change nothing.
        pub settled: bool,
        /// Every queue's rows at the end.
        pub queues: Vec<QueueRow>,
        /// Every application that was submitted, at the end.
        pub apps: Vec<AppRow>,
        /// How long tasks waited, for each leaf queue that had any.
        pub waits: Vec<QueueWaits>,
        /// How full each partition was.
        pub utilisation: Vec<Utilisation>,
        /// How many tasks started. One that started again counts again.
        pub started: u64,
        /// How many tasks were preempted.
        pub preemptions: u64,
    }

    /// The waits of one queue's tasks, each from its request or its preemption to its start.
    pub struct QueueWaits {
        /// The queue.
        pub queue: QueuePath,
        /// How many tasks started. The wait times cover only these.
        pub started: u64,
        /// How many still wait at the end.
        pub waiting: u64,
        /// How many were preempted.
        pub preempted: u64,
        /// The median wait by nearest rank, in milliseconds; `null` if none started.
        pub median_ms: Option<u64>,
        /// The 95th percentile wait, in milliseconds; `null` if none started.
        pub p95_ms: Option<u64>,
        /// The longest wait, in milliseconds; `null` if none started.
        pub max_ms: Option<u64>,
    }

    /// What was requested of one partition, as percentages of its ready capacity.
    pub struct Utilisation {
        /// The partition.
        pub partition: PartitionName,
        /// The mean over the elapsed time, for each resource that it has.
        pub mean: BTreeMap<ResourceName, f64>,
        /// The highest at any time.
        pub peak: BTreeMap<ResourceName, f64>,
        /// The value at the end of the run.
        pub last: BTreeMap<ResourceName, f64>,
    }
}
