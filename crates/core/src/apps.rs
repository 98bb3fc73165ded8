//! Applications, their tasks and their indexes.
//!
//! Waiting tasks that are alike are one [`Group`] with a count. Only running tasks have records.

use std::sync::Arc;
use std::time::Duration;

use allot_model::report::AppState;
use allot_model::spec::{AppTotals, Constraints, Observed};
use allot_model::{LabelKey, PartitionName, QueuePath};
use imbl::{OrdMap, OrdSet};
use roaring::RoaringBitmap;
use smallvec::SmallVec;

use crate::ids::{AppId, GroupId, NodeId, PartitionId, QueueId, TaskId, Tick};
use crate::postings::Postings;
use crate::schedule::Blocked;
use crate::texts::Texts;
use crate::vector::{Sign, Vector};

/// The part of an application that is fixed at submission.
#[derive(Debug)]
pub(crate) struct Head {
    pub id: Arc<str>,
    pub queue: QueueId,
    pub user: String,
    pub priority: i32,
    pub gang: bool,
    pub within: Option<LabelKey>,
    pub submitted: Option<Tick>,
    pub rejected: bool,
    pub observation: Option<Box<Observation>>,
}

/// What another scheduler says of an application.
#[derive(Debug)]
pub(crate) struct Observation {
    pub report: Observed,
    /// The queue that it names, which may be gone; the head has the nearest that exists.
    pub queue: QueuePath,
    /// How many tasks of each group wait, if they are not in the books.
    pub unbooked: Vec<u32>,
}

impl Head {
    pub fn observed(&self) -> Option<&Observed> {
        self.observation.as_ref().map(|observation| &observation.report)
    }

    /// The sums that stand in for its tasks, if its source lists none.
    pub fn totals(&self) -> Option<&AppTotals> {
        self.observed()?.totals.as_ref()
    }
}

/// What each task of a group is like.
#[derive(Debug, PartialEq)]
pub(crate) struct Shape {
    pub name: String,
    pub demand: Vector,
    pub constraints: Constraints,
    /// The partitions named by the group, else by its application.
    pub asked: Vec<PartitionName>,
    pub driver: bool,
    pub duration: Option<Duration>,
}

#[derive(Clone, Debug)]
pub(crate) struct Group {
    pub shape: Arc<Shape>,
    /// The partitions on which its waiting tasks are booked as pending, best first.
    pub partitions: Arc<[PartitionId]>,
    pub pending: u32,
    pub running: u32,
    pub finished: u32,
    pub failed: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Task {
    pub group: GroupId,
    /// `None` if its source names a node that it does not list.
    pub node: Option<NodeId>,
    pub started: Tick,
    pub names: Option<Arc<TaskNames>>,
}

/// The names that only a task read from a source can have.
#[derive(Debug)]
pub(crate) struct TaskNames {
    pub own: Option<String>,
    pub unlisted_node: Option<String>,
}

#[derive(Clone, Debug)]
pub(crate) struct App {
    pub head: Arc<Head>,
    pub groups: Vec<Group>,
    pub tasks: OrdMap<u32, Task>,
    pub next_task: u32,
    /// The sum over its groups.
    pub pending: u64,
    /// Why it was rejected, or what its source said of it before Allot started any of its tasks.
    pub message: Option<Arc<str>>,
    /// Why a group of it could not start, when last tried.
    pub blocked: Option<(GroupId, Blocked)>,
    /// For each partition, how many running tasks and waiting groups it has there.
    pub presence: SmallVec<[(PartitionId, u64); 1]>,
}

impl App {
    /// An application none of whose tasks is booked yet.
    pub fn new(head: Head, groups: Vec<Group>, message: Option<String>) -> Self {
        let (tasks, presence) = Default::default();
        Self {
            head: Arc::new(head),
            groups,
            tasks,
            next_task: 0,
            pending: 0,
            message: message.map(Into::into),
            blocked: None,
            presence,
        }
    }

    pub fn state(&self) -> AppState {
        if let Some(observed) = self.head.observed() {
            observed.state
        } else if self.head.rejected {
            AppState::Rejected
        } else if !self.tasks.is_empty() {
            AppState::Running
        } else if self.pending > 0 {
            AppState::Waiting
        } else if self.groups.iter().any(|group| group.failed > 0)
            && self.groups.iter().all(|group| group.finished == 0)
        {
            AppState::Failed
        } else {
            AppState::Finished
        }
    }

    pub fn group(&self, id: GroupId) -> &Group {
        &self.groups[id.index()]
    }

    /// How many tasks of a group wait, in the books or by its source's word.
    pub fn shown_pending(&self, id: GroupId) -> u64 {
        let unbooked = self.head.observation.as_ref().and_then(|it| it.unbooked.get(id.index()));
        u64::from(self.group(id).pending) + u64::from(unbooked.copied().unwrap_or(0))
    }

    /// The groups that have waiting tasks.
    pub fn waiting(&self) -> impl Iterator<Item = (GroupId, &Group)> {
        self.groups
            .iter()
            .enumerate()
            .filter(|(_, group)| group.pending > 0)
            .map(|(index, group)| (GroupId::at(index), group))
    }

    /// Counts it in or out of a partition. True if it came or went with that.
    pub fn attend(&mut self, sign: Sign, partition: PartitionId, count: u64) -> bool {
        let found = self.presence.binary_search_by_key(&partition, |&(partition, _)| partition);
        let index = found.unwrap_or_else(|index| {
            self.presence.insert(index, (partition, 0));
            index
        });
        sign.apply(&mut self.presence[index].1, count);
        let gone = self.presence[index].1 == 0;
        if gone {
            self.presence.remove(index);
        }
        gone || found.is_err()
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Apps {
    pub records: OrdMap<AppId, Arc<App>>,
    pub by_name: imbl::HashMap<Arc<str>, AppId>,
    /// The id and the user of each.
    pub texts: Texts,
    pub next_id: u32,
    pub by_state: Postings<AppState>,
    /// Under its queue and each of that queue's ancestors.
    pub by_queue: Postings<QueueId>,
    pub by_partition: Postings<PartitionId>,
    /// Those with waiting tasks.
    pub pending: Arc<RoaringBitmap>,
    /// Those whose source says that tasks wait, but gives no tasks to schedule.
    pub unbooked_pending: Arc<RoaringBitmap>,
    /// When the tasks that have a duration end.
    pub endings: OrdSet<(Tick, TaskId)>,
}

impl Apps {
    pub fn get(&self, id: AppId) -> Option<&App> {
        self.records.get(&id).map(|app| &**app)
    }

    pub fn id(&self, name: &str) -> Option<AppId> {
        self.by_name.get(name).copied()
    }
}
