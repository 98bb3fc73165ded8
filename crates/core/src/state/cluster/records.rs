//! A cluster as records that can be stored one by one, and the way back.
//!
//! Invariant: applying each [`Delta`] in turn to nothing gives records from which
//! [`Cluster::restore`] makes the same cluster, but for its reservations and its log. Finding a
//! delta of work costs in proportion to the change.

use allot_model::admin::Overrides;
use allot_model::spec::{ReportedUsage, RunningTask};

use crate::prelude::*;
use crate::state::diff_sides;

/// The records that differ between two states. `None` beside a key removes its record.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delta {
    pub counters: Counters,
    /// The partitions and the queues, those made on demand and those that drain among them.
    pub config: Option<Config>,
    /// The usage that has no tasks.
    pub figures: Option<ReportedUsage>,
    /// The nodes' own reports.
    pub nodes: BTreeMap<String, Option<NodeSpec>>,
    pub overrides: BTreeMap<String, Option<Overrides>>,
    /// Keyed by application number, which follows the order of submission.
    pub apps: BTreeMap<u32, Option<AppRecord>>,
    /// Keyed by application number and task number.
    pub tasks: BTreeMap<(u32, u32), Option<TaskRecord>>,
}

/// The counters that must never go back.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counters {
    pub time: ClusterTime,
    pub latest_event: u64,
    /// The number that the next application gets.
    pub next_app: u32,
}

/// An application, without its running tasks.
#[derive(Clone, Debug, PartialEq)]
pub struct AppRecord {
    /// What it is, and how many of its tasks wait or have ended.
    pub spec: AppSpec,
    pub submitted: Option<ClusterTime>,
    /// When its state last changed.
    pub changed: ClusterTime,
    /// Set if it was rejected, or has been ended for good.
    pub ended: Option<AppState>,
    pub next_task: u32,
    /// How many of its tasks have been preempted.
    pub preempted: u64,
    /// See [`Cluster::submission_hash`].
    pub submission_hash: Option<u64>,
    /// For each group, how many tasks were withdrawn.
    pub cancelled: Vec<u32>,
    /// For each group, when its waiting tasks began to wait and how many did then.
    pub arrivals: Vec<Vec<(ClusterTime, u32)>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct TaskRecord {
    /// The index of its group in the application.
    pub group: u32,
    pub task: RunningTask,
    pub started: ClusterTime,
    pub borrowed: bool,
}

impl Delta {
    /// Whether no record differs, whatever the counters.
    pub fn is_empty(&self) -> bool {
        *self == Self { counters: self.counters, ..Self::default() }
    }
}

impl Cluster {
    /// What must be stored to get from `earlier`, or from nothing, to this.
    pub fn delta_since(&self, earlier: Option<&Self>) -> Delta {
        let blank = || Self::configure(Config::default(), Arc::default(), &mut Vec::new());
        let old = if let Some(earlier) = earlier { earlier } else { &blank() };
        let is_same_tree =
            Arc::ptr_eq(&self.tree, &old.tree) && Arc::ptr_eq(&self.partitions, &old.partitions);
        let config = (!is_same_tree).then(|| self.describe_config());
        let is_same_usage = Arc::ptr_eq(&self.reported_usage, &old.reported_usage)
            || self.reported_usage == old.reported_usage;
        let overrides = self.overrides_since(old).into_iter();
        let overrides = overrides.map(|(name, _, set)| (name, (!set.is_empty()).then_some(set)));
        let mut delta = Delta {
            counters: self.counters(),
            config: config.filter(|config| earlier.is_none() || *config != old.describe_config()),
            figures: (!is_same_usage).then(|| ReportedUsage::clone(&self.reported_usage)),
            nodes: self.reports_since(old),
            overrides: overrides.collect(),
            ..Delta::default()
        };
        self.work_since(old, &mut delta);
        delta
    }

    pub fn counters(&self) -> Counters {
        Counters {
            time: self.now_or_zero(),
            latest_event: self.log.latest,
            next_app: self.apps.next_id,
        }
    }

    fn reports_since(&self, old: &Self) -> BTreeMap<String, Option<NodeSpec>> {
        if self.nodes.revision == old.nodes.revision {
            return BTreeMap::new();
        }
        // `Nodes::put` always makes new attributes, so an equal address means an unchanged node.
        let replaced = |of: &'_ Self, other: &'_ Self| -> Vec<Arc<str>> {
            let is_kept = |id: NodeId, node: &Node| {
                other.nodes.get(id).is_some_and(|same| Arc::ptr_eq(&same.info, &node.info))
            };
            let gone = of.nodes.each(of.nodes.all()).filter(|&(id, node)| !is_kept(id, node));
            gone.map(|(_, node)| node.info.name.clone()).collect()
        };
        let names: BTreeSet<_> =
            [replaced(self, old), replaced(old, self)].concat().into_iter().collect();
        let reports = names.into_iter().map(|name| (name.to_string(), self.report_of(&name)));
        reports.filter(|(name, report)| *report != old.report_of(name)).collect()
    }

    fn work_since(&self, old: &Self, delta: &mut Delta) {
        let none = Tasks::default();
        // After a rebuild, a node's id may mean another node.
        let is_rebuilt = self.nodes.numbering != old.nodes.numbering;
        let differences = old.apps.records.diff(&self.apps.records).map(diff_sides);
        for (&AppId(app_number), was, is) in differences {
            let record = is.map(|app| self.app_record(app));
            if record != was.map(|app| old.app_record(app)) {
                delta.apps.insert(app_number, record);
            }
            let [before, after] = [was, is].map(|app| app.map_or(&none, |app| &app.tasks));
            let numbers: BTreeSet<u32> = match is_rebuilt {
                true => before.numbers().chain(after.numbers()).collect(),
                false => before.differences(after),
            };
            for number in numbers {
                let record = after.get(number).map(|task| self.task_record(task));
                if record != before.get(number).map(|task| old.task_record(task)) {
                    delta.tasks.insert((app_number, number), record);
                }
            }
        }
    }

    fn app_record(&self, app: &App) -> AppRecord {
        AppRecord {
            spec: self.describe_request(app),
            submitted: app.meta.submitted,
            changed: app.changed,
            ended: if app.meta.rejected { Some(AppState::Rejected) } else { app.ended },
            next_task: app.next_task,
            preempted: app.preempted,
            submission_hash: app.submission_hash,
            cancelled: app.groups.iter().map(|group| group.cancelled).collect(),
            arrivals: app.groups.iter().map(|group| group.arrivals.to_vec()).collect(),
        }
    }

    fn task_record(&self, task: &Task) -> TaskRecord {
        let Task { group: GroupId(group), started, borrowed, .. } = *task;
        TaskRecord { group, task: self.describe_task(task), started, borrowed }
    }

    /// The cluster that has these records, at the time in its counters.
    pub fn restore(records: Delta) -> Result<Self, Vec<SpecIssue>> {
        let Delta { counters, config, figures, nodes, overrides, apps, mut tasks } = records;
        let mut faults = Vec::new();
        let mut cluster = Self::configure(config.unwrap_or_default(), Arc::default(), &mut faults);
        if !faults.is_empty() {
            return Err(faults);
        }
        let set = overrides.into_iter().filter_map(|(name, set)| Some((name, Arc::new(set?))));
        cluster.overrides.set = set.map(|(name, set)| (Arc::<str>::from(name), set)).collect();
        let nodes = nodes.into_values().flatten().map(|report| cluster.overrides.apply_to(report));
        let nodes = nodes.collect();
        cluster.take_over_nodes(nodes, &mut faults);
        for (app_number, record) in apps {
            let Some(record) = record else { continue };
            let own = std::iter::from_fn(|| {
                let first = tasks.first_entry().filter(|first| first.key().0 == app_number)?;
                Some((first.key().1, first.remove()))
            });
            let own = own.filter_map(|(number, task)| Some((number, task?)));
            let app = cluster.app_from_records(record, own);
            let adopted =
                app.and_then(|app| cluster.adopt(AppId(app_number), &app, |_, node| node));
            faults.extend(adopted.err());
        }
        if !tasks.is_empty() {
            faults.push(IssueSubject::Cluster.issue("has tasks of no application"));
        }
        cluster.charge_reported(figures.unwrap_or_default(), &mut faults);
        let past_last = cluster.apps.records.get_max().map_or(0, |(id, _)| id.0.saturating_add(1));
        cluster.apps.next_id = counters.next_app.max(past_last);
        (cluster.log.latest, cluster.log.dropped) = (counters.latest_event, counters.latest_event);
        cluster.refresh_and_wake();
        cluster.advance(counters.time);
        if faults.is_empty() { Ok(cluster) } else { Err(faults) }
    }

    /// The application of these records, in no queue and charged nowhere.
    fn app_from_records(
        &mut self,
        record: AppRecord,
        tasks: impl Iterator<Item = (u32, TaskRecord)>,
    ) -> Result<App, SpecIssue> {
        let AppRecord { spec, submitted, changed, ended, cancelled, arrivals, .. } = record;
        let subject = IssueSubject::App(spec.id.clone());
        let names = spec.groups.iter().flat_map(|group| group.resources.names());
        self.add_to_catalog(names).map_err(|fault| subject.clone().issue(fault))?;
        let is_summed = spec.observed.as_ref().is_some_and(|observed| observed.totals.is_some());
        let group = |(spec, (cancelled, arrivals)): (&GroupSpec, (u32, Vec<_>))| {
            let pending = if is_summed { 0 } else { spec.pending };
            let waiting: u64 = arrivals.iter().map(|&(_, count)| u64::from(count)).sum();
            let group = self.group_with(spec, spec.constraints.clone(), spec.partitions.clone());
            let group = TaskGroup { pending, cancelled, arrivals: arrivals.into(), ..group };
            (waiting == u64::from(pending)).then_some(group)
        };
        let groups = spec.groups.iter().zip(cancelled.into_iter().zip(arrivals)).map_while(group);
        let groups: Vec<_> = groups.collect();
        let task = |TaskRecord { group, task, started, borrowed }| {
            let node = self.nodes.id(&task.node);
            let names = TaskNames::of(task, node);
            Task { group: GroupId(group), node, started, borrowed, names }
        };
        let tasks: Tasks = tasks.map(|(number, record)| (number, task(record))).collect();
        let is_whole = groups.len() == spec.groups.len() && !self.has_app(&spec.id);
        if !is_whole || tasks.values().any(|task| task.group.index() >= groups.len()) {
            return Err(subject.issue("has records that do not agree"));
        }
        let (rejected, message) = (ended == Some(AppState::Rejected), spec.message.clone());
        // Without its lease, one that is between tasks would read as ended. The clock renews it.
        let expires = (spec.lease.is_some() && ended.is_none()).then_some(changed);
        let meta = AppMeta::of(&spec, (QueueId::ROOT, spec.queue.clone()), submitted, rejected);
        Ok(App {
            tasks,
            changed,
            expires,
            ended: if rejected { None } else { ended },
            next_task: record.next_task,
            preempted: record.preempted,
            submission_hash: record.submission_hash,
            ..App::new(meta, groups, message)
        })
    }

    /// The hash that the caller stored with an application, to recognise a repeated submission.
    pub fn submission_hash(&self, app: &str) -> Option<u64> {
        self.apps.named(app)?.1.submission_hash
    }

    pub fn set_submission_hash(&mut self, app: &str, submission_hash: u64) {
        if let Some(id) = self.apps.id(app) {
            self.change_app(id, |app| app.submission_hash = Some(submission_hash));
        }
    }
}
