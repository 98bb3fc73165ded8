//! Gives queues to the pods that are read beside a configuration alone, as YuniKorn would on
//! receiving them in order.
//!
//! Invariant: a pod that runs is never rejected, and another scheduler's pod is in no queue.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::mem;
use std::sync::Arc;

use allot_core::{Submission, groups_of, queues_to_make, resolves_groups};
use allot_formats::PartialCluster;
use allot_kube::objects::pods::namespace_label;
use allot_kube::workloads::yunikorn::{self, DEFAULT_USER, SCHEDULER, SCHEDULER_TAG, UNNAMED_TAG};
use allot_model::QueuePath;
use allot_model::format::{count, excerpt};
use allot_model::report::{AppState, ReasonCode};
use allot_model::selector::Requirement;
use allot_model::spec::{AppSpec, QueueSpec, ReportedNode, ReportedStatus};
use allot_model::submission::{GROUPS_TAG, NAMESPACE_TAG, NamespaceSettings, REQUESTED_QUEUE_TAG};
use allot_model::workload::Hold;
use indexmap::IndexMap;

use super::submission;

/// Where YuniKorn keeps running pods that no rule places.
const RECOVERY_QUEUE: &str = "root.@recovery@";

/// Places the applications from the index `first` on, which were made of pods.
pub(crate) fn place(PartialCluster { spec, source, .. }: &mut PartialCluster, first: usize) {
    let Some(root) = spec.config.queues.first_mut() else { return };
    submission::add_namespaces(root, &spec.source);
    let mut apps = spec.apps.split_off(first.min(spec.apps.len()));
    if apps.is_empty() {
        return;
    }
    let is_own = |app: &AppSpec| app.tags.get(SCHEDULER_TAG).is_none_or(|name| name == SCHEDULER);
    let mut foreign = Vec::new();
    if apps.iter().any(is_own) {
        foreign.extend(apps.extract_if(.., |app| !is_own(app)));
    } else {
        let note = "No pod names the scheduler `yunikorn`, so all are placed as if they did.";
        source.notes.push(note.into());
    }

    let mut queues = Queues::new(mem::take(&mut spec.config.queues));
    for app in &mut apps {
        queues.place(app, &mut spec.figures.groups);
    }
    let apps = join_unnamed(apps, &queues);
    spec.config.queues = queues.into_specs();

    let mut nodes: HashMap<_, _> = spec.nodes.iter().map(|node| (&*node.name, None)).collect();
    let running: u64 = foreign.iter_mut().map(|app| move_to_nodes(app, &mut nodes)).sum();
    spec.figures.nodes.extend(spec.nodes.iter().filter_map(|node| nodes.remove(&*node.name)?));
    if running > 0 {
        let pods = count(running, "running pod");
        source.notes.push(format!("Other schedulers have {pods}, on nodes but in no queue."));
    }
    foreign.retain(|app| !app.groups.is_empty());
    for mut app in apps.into_iter().chain(foreign) {
        app.tags.retain(|key, _| key == NAMESPACE_TAG);
        spec.apps.push(app);
    }
}

struct Queues {
    /// The root is first.
    specs: IndexMap<QueuePath, QueueSpec>,
    parents: HashSet<QueuePath>,
    /// The queues that stand for namespaces with a ResourceQuota. No rule finds one until a rule
    /// has made it.
    unmade: BTreeMap<QueuePath, QueueSpec>,
    namespaces: BTreeMap<String, NamespaceSettings>,
    /// Each queue with each namespace that has an application in it.
    uses: HashSet<(QueuePath, String)>,
}

impl Queues {
    fn new(all: Vec<QueueSpec>) -> Self {
        let namespaces = all.first().and_then(|root| root.rules.namespaces.clone());
        let by_path = all.into_iter().map(|queue| (queue.path.clone(), queue));
        let (unmade, specs): (IndexMap<_, _>, _) = by_path.partition(|(_, queue)| queue.automatic);
        let childless = specs.values().filter(|queue| queue.rules.is_parent);
        let parents = specs.keys().filter_map(QueuePath::parent).chain([QueuePath::root()]);
        Self {
            parents: parents.chain(childless.map(|queue| queue.path.clone())).collect(),
            specs,
            unmade: unmade.into_iter().collect(),
            namespaces: namespaces.unwrap_or_default(),
            uses: HashSet::new(),
        }
    }

    fn into_specs(self) -> Vec<QueueSpec> {
        let mut all: Vec<_> = self.specs.into_values().chain(self.unmade.into_values()).collect();
        all.sort_by_key(|queue| queue.path.depth());
        all
    }

    /// Also records the groups of the application's user in `memberships`.
    fn place(&mut self, app: &mut AppSpec, memberships: &mut BTreeMap<String, Vec<String>>) {
        if app.user.is_empty() {
            app.user = DEFAULT_USER.into();
        }
        let tag = |key| app.tags.get(key).map(String::as_str);
        let groups = self.specs.values().next().and_then(|root| {
            let list = tag(GROUPS_TAG).or((!resolves_groups(root)).then_some(""))?;
            Some(groups_of(&app.user, list, root))
        });
        let namespace = tag(NAMESPACE_TAG).unwrap_or_default().to_owned();
        let settings = self.namespaces.get(&namespace).cloned().unwrap_or_default();
        let mut tags = settings.tags.clone();
        tags.insert(NAMESPACE_TAG.into(), namespace.clone());
        let queue = tag(REQUESTED_QUEUE_TAG).unwrap_or_default();
        let choice =
            Submission { queue, user: Some(&app.user), groups: groups.as_deref(), tags: &tags }
                .choose_queue(&|path| self.find(path));
        memberships.extend(groups.map(|groups| (app.user.clone(), groups)));
        if choice.untold.is_some() {
            add_unmodelled(
                app,
                "its user's groups, which YuniKorn looks up and which decide its queue",
            );
        }

        let has_run =
            app.groups.iter().any(|group| !group.running.is_empty() || group.pending == 0);
        let can_be_made = |path: &QueuePath| {
            let nearest = path.lineage().find(|path| self.specs.contains_key(path));
            nearest.is_some_and(|nearest| nearest == *path || self.parents.contains(&nearest))
        };
        let path = match (choice.queue, choice.denied) {
            (Some(path), _) => path,
            // It was admitted once, so the ACL or its user was then another.
            (None, Some(path)) if has_run && can_be_made(&path) => path,
            (None, _) if has_run && let Ok(path) = RECOVERY_QUEUE.parse() => path,
            (None, _) if choice.untold.is_some() => return keep_at_root(app),
            (None, denied) => {
                let cause = match denied {
                    Some(path) => format!("no ACL admits `{}` to {path}", excerpt(&app.user)),
                    None => "no placement rule gives it a queue".into(),
                };
                let message = format!("YuniKorn rejects it: {cause}.");
                return hold_outside_queues(app, &Hold::new(ReasonCode::Rejected, message));
            }
        };
        if self.uses.insert((path.clone(), namespace.clone())) {
            self.make(&path, Some(&settings).filter(|_| path.as_str() != RECOVERY_QUEUE));
            self.add_budgets(&path, &namespace);
        }
        app.queue = path;
    }

    fn find(&self, path: &QueuePath) -> Option<(&QueueSpec, bool)> {
        Some((self.specs.get(path)?, !self.parents.contains(path)))
    }

    /// Makes the leaf and its parents if they are missing, and applies the namespace's limits.
    fn make(&mut self, leaf: &QueuePath, namespace: Option<&NamespaceSettings>) {
        for path in leaf.lineage() {
            self.specs.extend(self.unmade.remove_entry(&path));
        }
        let made = queues_to_make(leaf, &|path| self.find(path), namespace);
        self.specs.extend(made.into_iter().map(|queue| (queue.path.clone(), queue)));
        self.parents.extend(leaf.lineage().skip(1));
    }

    /// Copies the namespace's disruption budgets from the root, where its pods were until now.
    fn add_budgets(&mut self, leaf: &QueuePath, namespace: &str) {
        let own = Requirement::exactly(namespace_label(), Some(namespace));
        let all = self.specs.values().take(1).flat_map(|root| &root.rules.budgets);
        let budgets = all.filter(|budget| {
            budget.tasks.as_ref().is_some_and(|tasks| tasks.requirements().contains(&own))
        });
        let budgets: Vec<_> = budgets.cloned().collect();
        let Some(queue) = self.specs.get_mut(leaf) else { return };
        queue.rules.budgets.retain(|known| budgets.iter().all(|budget| budget.name != known.name));
        queue.rules.budgets.extend(budgets);
    }

    fn caps_applications(&self, leaf: &QueuePath) -> bool {
        leaf.lineage().filter_map(|path| self.specs.get(&path)).any(|queue| {
            queue.max_applications.or(queue.policy.max_applications_per_user).is_some()
                || queue.rules.user_limits.iter().any(|limit| limit.max_applications.is_some())
        })
    }
}

/// YuniKorn makes one application of a namespace's pods that have no application id. They stay
/// apart here, under the names of their workloads, unless their queue counts applications.
fn join_unnamed(apps: Vec<AppSpec>, queues: &Queues) -> Vec<AppSpec> {
    let (mut joined, mut firsts) = (Vec::<AppSpec>::new(), HashMap::new());
    for mut app in apps {
        let is_live = app.groups.iter().any(|group| group.pending > 0 || !group.running.is_empty());
        let is_unnamed = is_live && app.observed.is_none() && app.tags.contains_key(UNNAMED_TAG);
        let Some(namespace) = app.tags.get(NAMESPACE_TAG).filter(|_| is_unnamed).cloned() else {
            joined.push(app);
            continue;
        };
        let index = *firsts.entry(namespace.clone()).or_insert(joined.len());
        let id = yunikorn::generated_id(&namespace);
        match joined.get_mut(index) {
            Some(first) if first.queue != app.queue => {
                let phrase = format!("its joining the application `{id}` in {}", first.queue);
                add_unmodelled(&mut app, &phrase);
                joined.push(app);
            }
            Some(first) if queues.caps_applications(&app.queue) => {
                let id = format!("{namespace}/{id}");
                let names = [mem::replace(&mut first.id, id), app.id];
                let workload = Arc::make_mut(first.workload.get_or_insert_default());
                let other = Arc::unwrap_or_clone(app.workload.unwrap_or_default());
                let names = names.iter().filter(|&name| *name != first.id);
                workload.aliases.extend(names.filter_map(|id| Some(id.rsplit_once('/')?.1.into())));
                workload.aliases.extend(other.aliases);
                workload.stalled.extend(other.stalled);
                workload.unready.extend(other.unready);
                for mut group in app.groups {
                    group.priority = group.priority.or(Some(app.priority));
                    first.groups.push(group);
                }
            }
            _ => joined.push(app),
        }
    }
    joined
}

/// Counts the running pods of another scheduler's application on their nodes, and leaves it those
/// that wait. Returns how many ran.
fn move_to_nodes(app: &mut AppSpec, nodes: &mut HashMap<&str, Option<ReportedNode>>) -> u64 {
    let mut running = 0;
    for group in &mut app.groups {
        for task in mem::take(&mut group.running) {
            running += 1;
            let Some(row) = nodes.get_mut(&*task.node) else { continue };
            let row =
                row.get_or_insert_with(|| ReportedNode { name: task.node, ..Default::default() });
            row.foreign.add(&group.resources);
            row.foreign_rules.extend(group.affinity.clone());
        }
    }
    app.groups.retain(|group| group.pending > 0);
    let name = excerpt(app.tags.get(SCHEDULER_TAG).map_or("", String::as_str));
    let message = format!("It names the scheduler `{name}`, and only that scheduler can start it.");
    hold_outside_queues(app, &Hold::new(ReasonCode::OtherScheduler, message));
    running
}

/// Only an application that was observed may stay at the root.
fn keep_at_root(app: &mut AppSpec) {
    app.observed = Some(ReportedStatus::new(AppState::Waiting));
}

fn add_unmodelled(app: &mut AppSpec, phrase: &str) {
    let waiting = app.groups.iter_mut().filter(|group| group.pending > 0);
    waiting.for_each(|group| group.constraints.unmodelled.push(phrase.into()));
}

fn hold_outside_queues(app: &mut AppSpec, hold: &Hold) {
    keep_at_root(app);
    app.groups.iter_mut().for_each(|group| group.hold = Some(hold.clone()));
}
