//! Reports on applications and their tasks.

use super::{Event, Verdict};
use crate::choice::{choices, parse_as_choice};
use crate::owner::{Figure, ReportedField};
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

    /// Applications: those that only wait first, then those that partly run, then running and ended
    /// ones, each in order of submission, unless `sort` is given.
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
        /// How many wait: all that have a waiting or a stalled task, whether or not others run.
        pub waiting: u64,
        /// How many run.
        pub running: u64,
        /// How many are counted in both `waiting` and `running`.
        #[serde(default)]
        pub partly_running: u64,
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
        /// What its owners created, in the source's own word, such as `Deployment` or `SPARK`; `null` if the
        /// source has none.
        #[serde(default)]
        pub kind: Option<String>,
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
        /// How many of `running` hold room on a node but have not started, such as pods whose image
        /// cannot be pulled.
        #[serde(default)]
        pub stalled: u64,
        /// How many have ever been preempted.
        pub preempted: u64,
        /// What its running tasks request, on nodes in any state.
        pub used: Resources,
        /// What its waiting tasks ask for.
        pub wanted: Resources,
        /// The resources reserved for its waiting tasks.
        #[serde(default)]
        pub reserved: Resources,
        /// Its part on the partition by which a list is filtered.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub on_partition: Option<AppShare>,
        /// Why it was rejected, or what its scheduler last said of its waiting tasks; empty if
        /// nothing.
        pub message: String,
        /// Allot's account of why it waits. Only a list has it, and only for those that wait or
        /// that another scheduler rejected.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub why: Option<WaitSummary>,
        /// Seconds since it was created or submitted; `null` if the source gives no time.
        pub age_seconds: Option<u64>,
        /// The figures that its source hides or omits. Their fields hold only what is known, so a 0
        /// there does not mean none.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        pub unknown: Vec<Figure>,
        /// Why those are unknown, and what would reveal them.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pub unknown_cause: Option<String>,
    }

    /// An application's tasks on one partition. Of a source that gives only each application's
    /// sums, the running ones are all that it has.
    pub struct AppShare {
        /// How many run there.
        pub running: u64,
        /// How many wait, and count in the partition's pending demand.
        pub pending: u64,
        /// What the running ones request.
        pub used: Resources,
        /// What the waiting ones ask for.
        pub wanted: Resources,
    }

    /// Why an application waits, in short.
    pub struct WaitSummary {
        /// The verdict of its explanation.
        pub verdict: Verdict,
        /// The summary of its explanation. Past the first 50 waiting rows of a page, a large
        /// cluster gives the title of the bottleneck instead.
        pub summary: String,
        /// The id of the bottleneck in which it counts; `null` if in none.
        pub cause: Option<String>,
    }

    /// One application, with its tasks.
    pub struct AppDetail {
        /// The application.
        pub app: AppRow,
        /// For a gang, the node label whose value all its tasks' nodes must share.
        pub within: Option<LabelKey>,
        /// The task whose name found the application; `null` if another name did.
        #[serde(default)]
        pub named_task: Option<String>,
        /// How many groups of identical tasks it has. Replicas that differ only in their own
        /// volumes, labels or node are one group.
        pub group_count: u64,
        /// The first 50 of them.
        pub groups: Vec<GroupRow>,
        /// Its running tasks, as far as the source lists them.
        pub tasks: TaskList,
        /// Its stalled tasks and then its waiting ones, as far as the source names them. The page
        /// is the same as that of `tasks`.
        #[serde(default)]
        pub waiting: WaitingTaskList,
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
        /// Those of them that have one of its `eligibleNodes`.
        #[serde(default)]
        pub eligible_partitions: Vec<PartitionName>,
        /// Its node requirements, as alternatives. A node must match one.
        pub matches: Vec<NodeMatch>,
        /// Its preferred nodes.
        pub preferred: Vec<PreferredTerm>,
        /// The taints that it tolerates.
        pub tolerations: Vec<String>,
        /// The first 5 of the volume claims, device claims and runtime classes that further limit
        /// its nodes.
        #[serde(default)]
        pub requirements: Vec<String>,
        /// How many of those there are.
        #[serde(default)]
        pub requirement_count: u64,
        /// How many ready nodes in its partitions could take one of its tasks, by their labels and
        /// taints.
        pub eligible_nodes: u64,
        /// How many ready nodes could take one of its tasks if they were empty: those eligible
        /// that are large enough, with those from which it may borrow.
        #[serde(default)]
        pub usable_nodes: u64,
        /// The query string with which `/nodes` and the nodes route list exactly those.
        #[serde(default)]
        pub usable_filter: String,
    }

    /// One alternative of a task's node requirements.
    pub struct NodeMatch {
        /// The labels that the node must have.
        pub selector: Selector,
        /// The name that the node must have.
        pub named: Vec<String>,
        /// The names that the node must not have.
        pub not_named: Vec<String>,
        /// Whether each task of the group names a node of its own, as a DaemonSet's pods do.
        #[serde(default)]
        pub each_named: bool,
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

    /// Named tasks that have not started.
    #[derive(Default)]
    pub struct WaitingTaskList {
        /// How many there are.
        pub total: u64,
        /// The requested page of rows.
        pub items: Vec<WaitingTaskRow>,
    }

    /// One named task that has not started.
    pub struct WaitingTaskRow {
        /// Its name.
        pub name: String,
        /// What it asks for.
        pub resources: Resources,
        /// Whether it holds room on `node`, and so is also among the running tasks.
        pub stalled: bool,
        /// The node that it is stalled on, or nominated to.
        pub node: Option<String>,
        /// What holds it back, or what its scheduler says of it.
        pub message: Option<String>,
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
        /// Why it has not started, though it holds its room; `null` if it has.
        #[serde(default)]
        pub stalled: Option<String>,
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

impl AppRow {
    pub fn lacks(&self, figure: Figure) -> bool {
        self.unknown.contains(&figure)
    }

    /// Why it waits or was rejected: Allot's sentence if the row has one, else its message.
    pub fn reason(&self) -> &str {
        self.why.as_ref().map_or(&self.message, |why| &why.summary)
    }

    /// Whether it has waiting tasks, or its source does not rule that out.
    pub fn may_wait(&self) -> bool {
        self.pending > 0 || self.lacks(Figure::PendingTasks)
    }
}

impl AppList {
    /// The different causes of the unknown figures in `items`.
    pub fn unknown_causes(&self) -> Vec<&str> {
        let mut causes = Vec::new();
        for cause in self.items.iter().filter_map(|app| app.unknown_cause.as_deref()) {
            if !causes.contains(&cause) {
                causes.push(cause);
            }
        }
        causes
    }
}

impl AppCounts {
    /// How many there are in all.
    pub fn total(&self) -> u64 {
        AppState::ALL.into_iter().map(|state| self.exactly(state)).sum()
    }

    /// How many have `state` as their own, so that each is counted once.
    pub fn exactly(&self, state: AppState) -> u64 {
        let also_running = if state == AppState::Waiting { self.partly_running } else { 0 };
        self.of(state).saturating_sub(also_running)
    }

    /// How many the filter for `state` lists.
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
