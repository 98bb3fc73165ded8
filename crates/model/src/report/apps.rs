//! Reports on applications and their tasks.

use super::Event;
use crate::choice::{choices, parse_as_choice};
use crate::owner::ReportedField;
use crate::{LabelKey, PartitionName, QueuePath, Resources, Selector};

reports! {
    /// The state of an application.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum AppState {
        /// It has tasks that wait, and none that runs.
        Waiting,
        /// At least one of its tasks runs.
        Running,
        /// It was refused at submission.
        Rejected,
        /// All its tasks have ended, and none succeeded.
        Failed,
        /// All its tasks have ended.
        Finished,
    }

    /// Applications: waiting ones first, then running and ended ones, each in order of submission.
    pub struct AppList {
        /// How many match.
        pub total: u64,
        /// How many are in each state, of those that match every filter but `state`.
        pub states: AppCounts,
        /// The requested page of rows.
        pub items: Vec<AppRow>,
    }

    /// Applications by state.
    #[derive(Copy, Default)]
    pub struct AppCounts {
        /// How many wait.
        pub waiting: u64,
        /// How many run.
        pub running: u64,
        /// How many were rejected.
        pub rejected: u64,
        /// How many failed.
        pub failed: u64,
        /// How many finished.
        pub finished: u64,
    }

    /// One application.
    pub struct AppRow {
        /// Its id.
        pub id: String,
        /// Its name, if its scheduler gives it one beside its id.
        pub name: Option<String>,
        /// Its queue.
        pub queue: QueuePath,
        /// Who submitted it; empty if unknown.
        pub user: String,
        /// The application's state.
        pub state: AppState,
        /// Higher priorities are scheduled first within the queue.
        pub priority: i32,
        /// Whether its tasks start together.
        pub gang: bool,
        /// How many of its tasks run.
        pub running: u64,
        /// How many wait.
        pub pending: u64,
        /// How many have ever been preempted.
        pub preempted: u64,
        /// What its running tasks request, on nodes in any state.
        pub used: Resources,
        /// What its waiting tasks ask for.
        pub wanted: Resources,
        /// The resources reserved for its waiting tasks.
        #[serde(default)]
        pub reserved: Resources,
        /// Why it waits or was rejected; empty if nothing is known.
        pub message: String,
        /// Seconds since it was submitted; `null` if the source has no clock.
        pub age_seconds: Option<u64>,
    }

    /// One application, with its tasks.
    pub struct AppDetail {
        /// The application.
        pub app: AppRow,
        /// For a gang, the node label whose value all its tasks' nodes must share.
        pub within: Option<LabelKey>,
        /// How many groups of identical tasks it has.
        pub group_count: u64,
        /// The first 50 of them.
        pub groups: Vec<GroupRow>,
        /// Its running tasks, as far as the source lists them.
        pub tasks: TaskList,
        /// Other figures that the cluster's own scheduler reports for it.
        pub owner_facts: Vec<ReportedField>,
        /// Its reservations, on the first 50 nodes.
        pub reservations: Vec<ReservationRow>,
        /// Its last 20 preemptions, newest first. They stay when the event log drops them.
        pub preemptions: Vec<Event>,
        /// Seconds until its lease runs out; `null` if it holds none.
        pub lease_seconds: Option<u64>,
    }

    /// A reservation on one node for waiting work.
    #[cfg_attr(feature = "openapi", schema(as = Reserved))]
    pub struct ReservationRow {
        /// The application's id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// The node's name.
        pub node: String,
        /// What its tasks will take there, some of which other tasks still hold.
        pub resources: Resources,
        /// Seconds since the reservation was made.
        pub age_seconds: u64,
    }

    /// A preferred node affinity term: a soft constraint.
    #[cfg_attr(feature = "openapi", schema(as = Preferred))]
    pub struct PreferredTerm {
        /// The preferred nodes.
        pub selector: Selector,
        /// The weight of this term against the others, from 1 to 100.
        pub weight: u8,
    }

    /// A group of identical tasks of one application.
    pub struct GroupRow {
        /// Its name, or its number from 1.
        pub name: String,
        /// Whether it is the driver.
        pub driver: bool,
        /// What each task asks for.
        pub resources: Resources,
        /// How many run.
        pub running: u64,
        /// How many wait.
        pub pending: u64,
        /// How many have ended.
        pub ended: u64,
        /// The partitions that it may use, in order of preference.
        pub partitions: Vec<PartitionName>,
        /// Its node requirements, as alternatives. A node must match one.
        pub matches: Vec<NodeMatch>,
        /// Its preferred nodes.
        pub preferred: Vec<PreferredTerm>,
        /// The taints that it tolerates.
        pub tolerations: Vec<String>,
        /// How many ready nodes in its partitions match, and have only taints that it tolerates.
        pub eligible_nodes: u64,
    }

    /// One alternative of a task's node requirements.
    pub struct NodeMatch {
        /// The labels that the node must have.
        pub selector: Selector,
        /// The name that the node must have.
        pub named: Vec<String>,
        /// The names that the node must not have.
        pub not_named: Vec<String>,
        /// How many nodes of the cluster match this alternative.
        pub nodes: u64,
    }

    /// Running tasks.
    pub struct TaskList {
        /// How many there are.
        pub total: u64,
        /// The requested page of rows.
        pub items: Vec<TaskRow>,
    }

    /// One running task.
    pub struct TaskRow {
        /// Its own name, or its group's and its number.
        pub name: String,
        /// Its number within the application. Numbers are never reused.
        pub number: u32,
        /// Its group's name.
        pub group: String,
        /// Whether it runs on capacity borrowed from a shared partition, whose own work may preempt
        /// it.
        pub borrowed: bool,
        /// Its application's id.
        pub app: String,
        /// The queue that it is charged to.
        pub queue: QueuePath,
        /// Its node's name.
        pub node: String,
        /// Its node's partition; `null` if the cluster does not list that node.
        pub partition: Option<PartitionName>,
        /// What it requests.
        pub resources: Resources,
        /// Seconds since it started; `null` if the source has no clock.
        pub age_seconds: Option<u64>,
    }
}

choices!(AppState {
    Waiting: "waiting",
    Running: "running",
    Rejected: "rejected",
    Failed: "failed",
    Finished: "finished",
});
parse_as_choice!(AppState, str::eq_ignore_ascii_case);

impl AppState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Waiting | Self::Running)
    }
}

impl AppCounts {
    pub fn of(&self, state: AppState) -> u64 {
        match state {
            AppState::Waiting => self.waiting,
            AppState::Running => self.running,
            AppState::Rejected => self.rejected,
            AppState::Failed => self.failed,
            AppState::Finished => self.finished,
        }
    }
}
