//! Applications. Each allocation is a running task and each request a waiting one.
//!
//! Placeholders are tasks like any other, because YuniKorn charges them to queue, node and user.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use allot_formats::source::{PodPlacement, PodPlacements};
use allot_model::format::{self, count};
use allot_model::owner::{Figure, ReportedField};
use allot_model::report::AppState;
use allot_model::spec::{
    AppSpec, Constraints, GroupSpec, NodeTerm, ReportedStatus, Reservation, RunningTask,
};
use allot_model::{QueuePath, Toleration};
use indexmap::IndexMap;

use super::queues::QueueTree;
use super::{rejection, unreported};
use crate::reported_fields::ReportedFields;
use crate::yunikorn::rest::{Application, Task};

/// The most log messages, or nodes, that one message names.
const MAX_NAMED: usize = 5;

/// The longest id that a cluster takes, in bytes.
const MAX_ID_BYTES: usize = 1024;

/// How the log names a plugin of Kubernetes that refused a node.
const FAILED_PLUGIN: &str = "failed plugin: '";
/// The kube-scheduler plugins whose checks Allot makes too.
const MODELLED_PLUGINS: [&str; 5] =
    ["NodeAffinity", "NodeName", "NodeResourcesFit", "NodeUnschedulable", "TaintToleration"];
/// Those whose checks it makes if it has the Pod object.
const POD_PLUGINS: [&str; 5] =
    ["InterPodAffinity", "NodePorts", "PodTopologySpread", "VolumeBinding", "VolumeZone"];

/// What an application's own reply does not say.
pub(super) struct AppContext<'a> {
    pub tree: &'a QueueTree<'a>,
    pub pods: &'a PodPlacements,
    /// The node that each request has reserved, by the request's key.
    pub reservations: &'a HashMap<&'a str, &'a str>,
    /// The moment of the reading, in nanoseconds since 1970.
    pub now: Option<i64>,
    /// Whether the release lists no requests, and counts no placeholders that timed out.
    pub lacks_requests: bool,
}

/// Leaves one application of each id, in the order of submission, with its tasks in order too.
/// YuniKorn uses an id again once it has ended, so the live one wins, else the latest.
pub(super) fn deduplicate(apps: &mut Vec<Application>) {
    for app in apps.iter_mut() {
        app.id.truncate(app.id.floor_char_boundary(MAX_ID_BYTES));
        if matches!(app.id.as_str(), "" | "." | "..") {
            app.id = format!("({})", app.id);
        }
        if app.has_ended() {
            app.allocations.clear();
            app.requests.iter_mut().for_each(Vec::clear);
        }
        for tasks in [&mut app.allocations].into_iter().chain(&mut app.requests) {
            tasks.sort_by(|a, b| (&a.tags.pod, &a.key).cmp(&(&b.tags.pod, &b.key)));
        }
    }
    let rank = |app: &Application| (app.has_ended(), Reverse(app.submitted));
    apps.sort_by(|a, b| (&a.id, rank(a)).cmp(&(&b.id, rank(b))));
    apps.dedup_by(|later, first| later.id == first.id);
    apps.sort_by_key(|app| app.submitted);
}

/// The application's queue; the root if it was rejected before it had one.
pub(super) fn queue(app: &Application) -> QueuePath {
    QueuePath::lenient(&app.queue.to_lowercase()).unwrap_or_else(|_| QueuePath::root())
}

pub(super) fn spec(app: &Application, context: &AppContext) -> AppSpec {
    let tasks = || app.allocations.iter().chain(app.requests());
    let since = if app.submitted.0 > 0 { context.now } else { None };
    let age = since.map(|now| now.saturating_sub(app.submitted.0).max(0).unsigned_abs());
    let priority = tasks().map(|task| task.priority.0).max().unwrap_or(0);
    let (groups, reservations) = groups(app, context);
    AppSpec {
        user: app.user.clone(),
        priority: priority.try_into().unwrap_or(0),
        gang: !app.task_groups.is_empty()
            || tasks().any(|task| task.placeholder.0)
            || app.rejection().contains("task group request"),
        message: message(app, context),
        groups,
        observed: Some(ReportedStatus {
            age_seconds: age.map(|nanoseconds| nanoseconds / 1_000_000_000),
            preempted: app.allocations.iter().filter(|task| task.preempted.0).count() as u64,
            admitted: holds_slot(app, context.tree),
            reservations,
            refusal: rejection::over_max(app.rejection(), &queue(app), context.tree).map(Box::new),
            facts: reported_fields(app, context),
            unreported: (context.lacks_requests && !app.has_ended()).then(unreported::requests),
            ..ReportedStatus::new(state(app))
        }),
        ..AppSpec::new(&app.id, queue(app))
    }
}

/// Whether the application counts toward `maxapplications`, even with nothing allocated. One that
/// is Completing does not.
pub(super) fn holds_slot(app: &Application, tree: &QueueTree) -> bool {
    let is_allocating =
        || tree.reply(&queue(app)).is_some_and(|queue| queue.allocating.contains(&app.id));
    match app.state.as_str() {
        "Running" | "Starting" => true,
        "Accepted" | "Resuming" => !app.allocations.is_empty() || is_allocating(),
        _ => false,
    }
}

fn state(app: &Application) -> AppState {
    match app.state.as_str() {
        "Rejected" => AppState::Rejected,
        "Expired" if !app.rejection().is_empty() => AppState::Rejected,
        "Failing" | "Failed" => AppState::Failed,
        "Completed" | "Expired" => AppState::Finished,
        _ if !app.allocations.is_empty() => AppState::Running,
        _ if !app.requests().is_empty() => AppState::Waiting,
        "Completing" => AppState::Finished,
        "Running" | "Starting" => AppState::Running,
        _ => AppState::Waiting,
    }
}

/// Tasks that are alike make one group.
fn groups(app: &Application, context: &AppContext) -> (Vec<GroupSpec>, Vec<Reservation>) {
    let (mut groups, mut reservations) = (IndexMap::new(), Vec::new());
    let running = app.allocations.iter().map(|task| (task, true));
    for (task, runs) in running.chain(app.requests().iter().map(|task| (task, false))) {
        let pod = task.tags.pod().and_then(|name| context.pods.get(&name)).map(|(_, pod)| pod);
        let pod = if runs { of_allocation(pod) } else { Arc::new(of_request(task, pod)) };
        let key = (&task.task_group, task.placeholder.0, &task.resources, pod);
        let entry = groups.entry(key);
        if !runs && let Some(&node) = context.reservations.get(task.key.as_str()) {
            reservations.push(Reservation { group: entry.index() as u32, node: Some(node.into()) });
        }
        let group = entry.or_insert_with_key(|(.., pod)| GroupSpec {
            name: match task.placeholder.0 {
                true => format!("{} placeholders", task.task_group).trim_start().into(),
                false => task.task_group.clone(),
            },
            resources: task.resources.resources(),
            constraints: pod.constraints.clone(),
            affinity: pod.affinity.clone(),
            hold: pod.hold.clone(),
            ..GroupSpec::default()
        });
        if runs {
            group.running.push(RunningTask {
                node: task.node.clone(),
                name: task.tags.pod().map(Into::into),
            });
        } else {
            let copies =
                task.copies.map_or(1, |copies| copies.count().try_into().unwrap_or(u32::MAX));
            group.pending = group.pending.saturating_add(copies);
        }
    }
    (groups.into_values().collect(), reservations)
}

fn of_allocation(pod: Option<&Arc<PodPlacement>>) -> Arc<PodPlacement> {
    // A state dump may still show as waiting a pod that has been allocated since.
    let pod = pod.filter(|pod| pod.affinity.is_some());
    match pod.cloned().unwrap_or_default() {
        pod if pod.hold.is_none() => pod,
        pod => Arc::new(PodPlacement { hold: None, ..Arc::unwrap_or_clone(pod) }),
    }
}

fn of_request(request: &Task, pod: Option<&Arc<PodPlacement>>) -> PodPlacement {
    let (affinity, hold) =
        pod.map(|pod| (pod.affinity.clone(), pod.hold.clone())).unwrap_or_default();
    let mut constraints = pod.map(|pod| pod.constraints.clone()).unwrap_or_else(|| Constraints {
        // The pod's tolerations are unknown, so no taint can be said to keep it off a node.
        tolerations: vec![Toleration::default()],
        unmodelled: vec!["the selectors and tolerations that YuniKorn does not report".into()],
        ..Constraints::default()
    });
    // A state dump has no volumes or ports, but the allocation log names the plugins that refused.
    if constraints.unmodelled.is_empty() {
        let failures = request.log.iter().filter_map(|log| log.message.strip_prefix(FAILED_PLUGIN));
        let plugins: BTreeSet<_> = failures.filter_map(|rest| rest.split('\'').next()).collect();
        let is_modelled = |plugin: &&str| {
            MODELLED_PLUGINS.contains(plugin)
                || (affinity.is_some() && POD_PLUGINS.contains(plugin))
        };
        let others = plugins.into_iter().filter(|plugin| !is_modelled(plugin));
        let describe = |plugin| format!("what Kubernetes' {} plugin does", format::excerpt(plugin));
        constraints.unmodelled = others.take(MAX_NAMED).map(describe).collect();
    }
    if constraints.any_of.is_empty() && !request.required_node.is_empty() {
        let named = vec![request.required_node.clone()];
        constraints.any_of.push(NodeTerm { named, ..NodeTerm::default() });
    }
    PodPlacement { constraints, affinity, hold }
}

fn reported_fields(app: &Application, context: &AppContext) -> Vec<ReportedField> {
    let mut fields = ReportedFields::default();
    fields.text(("state", "State"), &*app.state);
    fields.text(("groups", "The user's groups"), &*app.groups.join(", "));
    fields.nonzero(("maxUsed", "Most used at once"), &app.peak);
    let mut task_groups: Vec<_> = app.task_groups.iter().collect();
    task_groups.sort_by_key(|group| &group.name);
    for group in task_groups {
        let is_placeholder = |task: &&Task| task.placeholder.0 && task.task_group == group.name;
        let if_known =
            |n: u64| if context.lacks_requests { Figure::UNKNOWN.into() } else { n.to_string() };
        let text = format!(
            "{} of {} each; placeholders: {} placed, {} waiting, {} replaced, {} timed out",
            count(group.count.count(), "member"),
            format::resources(&group.each.resources()),
            app.allocations.iter().filter(is_placeholder).count(),
            if_known(app.requests().iter().filter(is_placeholder).count() as u64),
            group.replaced.count(),
            if_known(group.timed_out.count()),
        );
        let name = &group.name;
        fields.text((&format!("taskGroup:{name}"), &format!("Task group {name}")), &*text);
    }
    fields.0
}

fn message(app: &Application, context: &AppContext) -> Option<String> {
    if !app.rejection().is_empty() {
        return Some(app.rejection().into());
    }
    let cause = allocation_log_summary(app).or_else(|| full_queue(app, context));
    let sentences: Vec<_> = reservation(app, context).into_iter().chain(cause).collect();
    (!sentences.is_empty()).then(|| sentences.join(" "))
}

fn reservation(app: &Application, context: &AppContext) -> Option<String> {
    let nodes =
        app.requests().iter().filter_map(|task| context.reservations.get(task.key.as_str()));
    let nodes: BTreeSet<&str> = nodes.copied().collect();
    let named: Vec<_> = nodes.iter().copied().take(MAX_NAMED).collect();
    let more = match nodes.len() - named.len() {
        0 => String::new(),
        more => format!(" and {}", count(more as u64, "more node")),
    };
    (!named.is_empty())
        .then(|| format!("It has reserved {}{more}, and waits for room there.", named.join(", ")))
}

/// Sums up the allocation log, which counts what each attempt ran into, on any node and at any
/// time. It may well omit the cause, since a full node leaves no entry.
fn allocation_log_summary(app: &Application) -> Option<String> {
    let mut counts = BTreeMap::<&str, u64>::new();
    for entry in app.requests().iter().flat_map(|request| &request.log) {
        let sum = counts.entry(&entry.message).or_default();
        *sum = sum.saturating_add(entry.count.count());
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    // Preemption is tried after every other refusal, and so says the least about the cause.
    counts.sort_by_key(|&(message, times)| (message.starts_with("Preemption"), Reverse(times)));
    let entries = counts.iter().take(MAX_NAMED).map(|&(message, times)| {
        format!("{} ({})", message.trim().replace('\n', ": "), count(times, "time"))
    });
    let entries = entries.collect::<Vec<_>>().join("; ");
    (!entries.is_empty()).then(|| {
        format!("YuniKorn's tally of refusals so far, which may omit the cause: {entries}.")
    })
}

/// YuniKorn logs nothing for an application that `maxapplications` holds back.
fn full_queue(app: &Application, context: &AppContext) -> Option<String> {
    if app.state != "Accepted" || holds_slot(app, context.tree) {
        return None;
    }
    queue(app).lineage().find_map(|path| {
        let queue = context.tree.reply(&path)?;
        let cap = queue.max_applications.cap()?;
        (queue.slots_in_use() >= cap).then(|| {
            format!("`{path}` already runs {}, the most that it may.", count(cap, "application"))
        })
    })
}
