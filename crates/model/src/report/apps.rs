//! Reports on applications and their tasks.

use super::Event;
use crate::choice::{choices, parse_as_choice};
use crate::owner::Fact;
use crate::{LabelKey, PartitionName, QueuePath, Resources, Selector};

reports! {
    /// Where an application is in its life.
    #[derive(Copy, Eq, PartialOrd, Ord)]
    pub enum AppState {
        /// It has tasks that wait, and none that runs.
        Waiting,
        /// At least one of its tasks runs.
        Running,
        /// It was refused at submission.
        Rejected,
        /// All its tasks have ended, and none ended well.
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
        /// The wanted rows.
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
        /// Where it is in its life.
        pub state: AppState,
        /// Higher goes first within its queue.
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
        /// The room held for its waiting tasks.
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
        /// The label on one value of which its gang must run.
        pub within: Option<LabelKey>,
        /// How many groups of like tasks it has.
        pub group_count: u64,
        /// The first 50 of them.
        pub groups: Vec<GroupRow>,
        /// Its running tasks, as far as the source lists them.
        pub tasks: TaskList,
        /// What else its own scheduler says of it.
        pub owner_facts: Vec<Fact>,
        /// The first 50 nodes on which room is held for it.
        pub reservations: Vec<Reserved>,
        /// Its last 20 preemptions, newest first. They stay when the event log drops them.
        pub preemptions: Vec<Event>,
        /// Seconds until its lease runs out; `null` if it holds none.
        pub lease_seconds: Option<u64>,
    }

    /// Room on one node that is held for waiting work.
    pub struct Reserved {
        /// The application's id.
        pub app: String,
        /// Its queue.
        pub queue: QueuePath,
        /// The node's name.
        pub node: String,
        /// What its tasks will take there, some of which other tasks still hold.
        pub resources: Resources,
        /// Seconds since it was set aside.
        pub age_seconds: u64,
    }

    /// Nodes that a task would rather have.
    pub struct Preferred {
        /// The nodes.
        pub selector: Selector,
        /// How much it matters beside the others.
        pub weight: u8,
    }

    /// Tasks of one application that are all alike.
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
        /// The ways in which a node can suit it; any one will do.
        pub matches: Vec<NodeMatch>,
        /// The nodes that it would rather have.
        pub preferred: Vec<Preferred>,
        /// The taints that it tolerates.
        pub tolerations: Vec<String>,
        /// How many ready nodes of its partitions match and have no taint that keeps it off.
        pub eligible_nodes: u64,
    }

    /// One way in which a node can suit a task.
    pub struct NodeMatch {
        /// The labels that it needs.
        pub selector: Selector,
        /// The name that it must have.
        pub named: Vec<String>,
        /// The names that it must not have.
        pub not_named: Vec<String>,
        /// How many nodes of the cluster suit it this way.
        pub nodes: u64,
    }

    /// Running tasks.
    pub struct TaskList {
        /// How many there are.
        pub total: u64,
        /// The wanted rows.
        pub items: Vec<TaskRow>,
    }

    /// One running task.
    pub struct TaskRow {
        /// Its own name, or its group's and its number.
        pub name: String,
        /// Its number in its application, which no other task of it ever has.
        pub number: u32,
        /// Its group's name.
        pub group: String,
        /// Whether it runs on borrowed room, which it gives back when the partition's own work asks.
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
    /// The count for `state`.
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
