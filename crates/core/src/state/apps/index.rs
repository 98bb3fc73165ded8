//! All applications of a cluster, and their indexes.

use allot_model::admission::AdmissionRequest;
use allot_model::affinity::InterTaskRules;
use imbl::{OrdMap, OrdSet};

use super::sharing::SharedValues;
use super::task_names::TaskNameIndex;
use crate::prelude::*;

#[derive(Clone, Debug, Default)]
pub(crate) struct Apps {
    pub records: OrdMap<AppId, Arc<App>>,
    pub by_name: imbl::HashMap<Arc<str>, AppId>,
    /// Each application's id, user and name, for text search.
    pub texts: TextIndex,
    pub next_id: u32,
    pub by_state: InvertedIndex<AppState>,
    /// Under its queue and each of that queue's ancestors.
    pub by_queue: InvertedIndex<QueueId>,
    pub by_partition: InvertedIndex<PartitionId>,
    /// By their kind, if they have one.
    pub by_kind: InvertedIndex<Arc<str>>,
    /// Those with running tasks, by their leaf and their priority.
    pub by_rank: InvertedIndex<(QueueId, i32)>,
    /// Those with waiting tasks.
    pub pending: Arc<RoaringBitmap>,
    /// Those whose source says that tasks wait, but gives no tasks to schedule.
    pub uncharged_pending: Arc<RoaringBitmap>,
    /// Those with a stalled task.
    pub stalled: Arc<RoaringBitmap>,
    /// Those that have a workload, or have ever had a named task.
    pub with_names: Arc<RoaringBitmap>,
    pub(super) task_names: TaskNameIndex,
    /// When the tasks that have a duration end.
    pub endings: OrdSet<(ClusterTime, TaskId)>,
    pub leases: OrdSet<(ClusterTime, AppId)>,
    /// Those with a reservation.
    pub reserving: Arc<RoaringBitmap>,
    admissions: SharedValues<AdmissionRequest>,
    rules: SharedValues<InterTaskRules>,
}

impl Apps {
    pub fn get(&self, id: AppId) -> Option<&App> {
        self.records.get(&id).map(|app| &**app)
    }

    pub fn id(&self, name: &str) -> Option<AppId> {
        self.by_name.get(name).copied()
    }

    /// Unlike `find_app`, this spends nothing on suggesting a name after a miss.
    pub fn named(&self, name: &str) -> Option<(AppId, &App)> {
        self.id(name).and_then(|id| Some((id, self.get(id)?)))
    }

    /// The applications that a name other than their id may find.
    pub fn with_other_names(&self) -> impl Iterator<Item = (AppId, &App)> {
        // Walking the records beats a descent for each, unless few are wanted.
        let is_sparse = self.with_names.len() < self.records.len() as u64 / 8;
        let few = is_sparse.then(|| self.with_names.iter().map(AppId)).into_iter().flatten();
        let many = (!is_sparse).then(|| self.records.iter()).into_iter().flatten();
        let many = many.filter(|(id, _)| self.with_names.contains(id.0));
        few.filter_map(|id| Some((id, self.get(id)?))).chain(many.map(|(&id, app)| (id, &**app)))
    }

    /// Call when an application gains or loses the name of a task or an owner.
    pub fn note_names(&mut self, id: AppId) {
        self.task_names.invalidate(id);
        set_member(&mut self.with_names, id, true);
    }

    /// Brings the indexes of an application's workload and waiting names up to date.
    pub fn index_workload(&mut self, id: AppId) {
        let Some(app) = self.get(id) else { return };
        let has_names = app.meta.workload.is_some() || app.named_waiting().next().is_some();
        let is_stalled = !app.stalled().is_empty();
        let kind = app.meta.kind().map(Arc::from);
        set_member(&mut self.stalled, id, is_stalled);
        self.set_kind(id, kind);
        if has_names || self.with_names.contains(id.0) {
            self.note_names(id);
        }
    }

    pub fn unindex_workload(&mut self, id: AppId) {
        set_member(&mut self.stalled, id, false);
        if self.with_names.contains(id.0) {
            set_member(&mut self.with_names, id, false);
            self.task_names.remove(id, &self.with_names);
        }
        self.set_kind(id, None);
    }

    /// Searches the kinds for the old one, since a cluster has few.
    fn set_kind(&mut self, id: AppId, kind: Option<Arc<str>>) {
        let old = self.by_kind.iter().find(|(_, apps)| apps.contains(id.0));
        let old = old.map(|(kind, _)| kind.clone());
        if old != kind {
            old.iter().for_each(|old| self.by_kind.apply(Sign::Remove, old, id.0));
            kind.iter().for_each(|kind| self.by_kind.apply(Sign::Add, kind, id.0));
        }
    }

    /// The applications that reports list as waiting: all with a waiting or a stalled task,
    /// whether or not others run.
    pub fn listed_as_waiting(&self) -> RoaringBitmap {
        let mut apps = &*self.pending | &*self.uncharged_pending | &*self.stalled;
        self.by_state.narrow(&mut apps, &AppState::Running);
        if let Some(waiting) = self.by_state.get(&AppState::Waiting) {
            apps |= waiting;
        }
        apps
    }

    /// How many of [`Apps::listed_as_waiting`] are in `queue` or below it.
    pub fn count_waiting_in(&self, queue: QueueId) -> u64 {
        self.by_queue.get(&queue).map_or(0, |apps| apps.intersection_len(&self.listed_as_waiting()))
    }

    /// A running task, with its application and its shape.
    pub fn task(&self, id: TaskId) -> Option<(&App, &Task, &Arc<TaskShape>)> {
        let app = self.get(id.app)?;
        let task = app.tasks.get(id.number)?;
        Some((app, task, &app.group(task.group).shape))
    }

    /// The applications that have waiting tasks in `queue` or below it.
    pub fn pending_in(&self, queue: QueueId) -> RoaringBitmap {
        self.by_queue.get(&queue).map(|apps| apps & &*self.pending).unwrap_or_default()
    }

    /// Adds a record. Consecutive applications are often alike, as a Job's or a user's are, so it
    /// shares equal shapes and options with the latest few, to save memory.
    pub fn insert(&mut self, id: AppId, mut app: App) {
        const LATEST: usize = 8;
        let latest = || self.records.values().rev().take(LATEST);
        let shapes = || latest().flat_map(|app| &app.groups).take(LATEST).map(|group| &group.shape);
        app.groups.iter_mut().for_each(|group| share(&mut group.shape, shapes()));
        if let Some(options) = &mut Arc::make_mut(&mut app.meta).options {
            share(options, latest().filter_map(|app| app.meta.options.as_ref()));
        }
        app.groups.iter_mut().for_each(|group| self.share_parts(group));
        self.records.insert(id, Arc::new(app));
    }

    /// Shares the large parts of a new group's shape with other groups that have equal ones.
    pub fn share_parts(&mut self, group: &mut TaskGroup) {
        let Some(shape) = Arc::get_mut(&mut group.shape) else { return };
        shape.admission.iter_mut().for_each(|admission| self.admissions.share(admission));
        shape.affinity.iter_mut().for_each(|rules| self.rules.share(rules));
    }
}

/// Leaves a shared set uncopied if it is already right.
fn set_member(set: &mut Arc<RoaringBitmap>, id: AppId, is_member: bool) {
    if set.contains(id.0) != is_member {
        let sign = if is_member { Sign::Add } else { Sign::Remove };
        sign.apply_to_set(Arc::make_mut(set), id.0);
    }
}

fn share<'a, T: PartialEq + 'a>(own: &mut Arc<T>, mut others: impl Iterator<Item = &'a Arc<T>>) {
    if let Some(equal) = others.find(|other| *other == own) {
        *own = equal.clone();
    }
}
