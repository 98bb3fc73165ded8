//! Reports on what has happened.

use crate::choice::choices;
use crate::{PartitionName, QueuePath, Resources};

reports! {
    /// Some of the events that match and are still kept.
    pub struct EventList {
        /// How many match.
        pub total: u64,
        /// The number of the latest event of any kind; pass it as `after` to get only newer ones.
        pub latest: u64,
        /// Whether events after the one asked for have already been dropped from the log.
        pub missed: bool,
        /// The wanted rows: newest first, or with `after` oldest first.
        pub items: Vec<Event>,
    }

    /// One thing that happened. It outlives what it is about.
    #[derive(Default)]
    pub struct Event {
        /// Its number, which rises by one with each event of its cluster.
        pub id: u64,
        /// When, in milliseconds on the cluster's clock: since 1970, or since a simulation's start.
        pub at: u64,
        /// Seconds since then.
        pub age_seconds: u64,
        /// What happened.
        pub kind: EventKind,
        /// What happened, as a sentence.
        pub message: String,
        /// The application's id.
        pub app: Option<String>,
        /// Its queue.
        pub queue: Option<QueuePath>,
        /// The task's number in its application.
        pub task: Option<u32>,
        /// The node's name.
        pub node: Option<String>,
        /// The node's partition.
        pub partition: Option<PartitionName>,
        /// What the task or the reservation holds.
        pub resources: Resources,
        /// For `preempted`, by whom and why.
        pub preemptor: Option<Preemptor>,
        /// Not serialised, so it is empty in an event that was read from JSON.
        #[serde(skip)]
        pub parts: MessageParts,
    }

    /// A kind of event.
    #[derive(Copy, Default, Eq, PartialOrd, Ord)]
    pub enum EventKind {
        /// An application was taken in, or asked for more tasks.
        #[default]
        Submitted,
        /// An application was refused.
        Rejected,
        /// A task started.
        Placed,
        /// Room on a node was set aside for work that waits.
        Reserved,
        /// Such room was given up unused.
        Unreserved,
        /// A task was stopped for another's sake, and waits again.
        Preempted,
        /// A task lost its node, or its gang did, and waits again.
        Lost,
        /// A task ended.
        Released,
        /// An application ended.
        Finished,
        /// A node joined, left, or changed its state, size or taints.
        Node,
        /// A node's labels or partition changed.
        Label,
    }

    /// The work for which a task was preempted.
    pub struct Preemptor {
        /// Its application's id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// What gave it the right.
        pub reason: PreemptionReason,
    }

    /// What gives work the right to preempt a task.
    #[derive(Copy, Eq)]
    pub enum PreemptionReason {
        /// Its queue is below its guarantee.
        Guarantee,
        /// It asks for the partition on which the task borrowed room.
        Reclaim,
        /// It is in the same queue, and has a higher priority.
        Priority,
    }
}

/// An event's message in parts, for a table that has columns for the application and the node.
#[derive(Clone, Debug, Default)]
pub struct MessageParts {
    /// The words that name the task, such as `Task 3`, if the event is about one task.
    pub task: Option<String>,
    /// What happened. Kinds are broad: only this tells a node that joined from one that left.
    pub action: String,
    /// `action` for several tasks, where that differs.
    pub plural_action: Option<String>,
}

/// The parts only restate the message, so an event still equals its copy from JSON.
impl PartialEq for MessageParts {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

choices!(EventKind {
    Submitted: "submitted",
    Rejected: "rejected",
    Placed: "placed",
    Reserved: "reserved",
    Unreserved: "unreserved",
    Preempted: "preempted",
    Lost: "lost",
    Released: "released",
    Finished: "finished",
    Node: "node",
    Label: "label",
});
