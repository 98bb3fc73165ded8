//! Applications from the `apps` reply. Their containers are given as sums, since YARN lists
//! containers only one application at a time.

use std::collections::BTreeMap;

use allot_model::format::{count, excerpt};
use allot_model::owner::{Figure, ReportedField};
use allot_model::report::{AppState, Reason, ReasonCode};
use allot_model::spec::{
    AppSpec, AppTotals, Constraints, GroupSpec, ReportedQueue, ReportedStatus, Reservation,
};
use allot_model::{Amount, PartitionName, QueuePath, Resources, natural_order};

use super::queue_lookup::{QueueLookup, common_ancestor};
use super::reply::{App, ResourceRequest};
use super::unreported;
use crate::reported_fields::ReportedFields;
use crate::yarn::labels::{ANY, partition};
use crate::yarn::{memory_and_cpu, saturating_difference};

/// Diagnostics can hold whole stack traces; their start has the cause.
const MAX_MESSAGE_BYTES: usize = 2000;

/// What the diagnostics say once an application master has passed the AM limit and counts against
/// it.
const ACTIVATED: [&str; 2] =
    ["Application is Activated", "Scheduler has assigned a container for AM"];
/// The most reserved containers of one application that an estimate holds nodes for.
const MAX_RESERVATIONS: usize = 100;

/// Sorts by id, which is the order of submission. Of two entries with one id, the later is kept.
pub(super) fn in_order(mut apps: Vec<App>) -> Vec<App> {
    apps.reverse();
    apps.sort_by(|a, b| natural_order(&a.id, &b.id));
    apps.dedup_by(|later, first| later.id == first.id);
    apps
}

/// The application, and what it adds to its queue on each partition.
pub(super) fn convert(app: &App, queues: &QueueLookup) -> (AppSpec, Vec<ReportedQueue>) {
    let candidates = queues.candidates(app);
    let queue = common_ancestor(&candidates);
    let leaf = queues.reported(&queue);
    let unreported = unreported::of_app(app, &candidates, leaf);
    let rows = usage(app, &queue);
    let mut used = Resources::default();
    let mut partitions: Vec<_> = requested_partitions(app).collect();
    for row in rows.iter().filter(|row| !row.used.is_zero() || !row.pending.is_zero()) {
        used.add(&row.used);
        partitions.push(row.partition.clone());
    }
    let mut groups: Vec<_> = requests(app).map(|request| group(app, request)).collect();
    for group in &mut groups {
        if unreported.as_ref().is_some_and(|work| work.figures.contains(&Figure::Queue)) {
            group.constraints.unmodelled.push("the limits of its queue, which is unknown".into());
        }
        if group.driver && leaf.is_some_and(|leaf| leaf.is_default_only) {
            group.constraints.unmodelled.push("the AM share, which YARN's reply omits".into());
        }
    }
    partitions.sort();
    partitions.dedup();
    let running = if app.has_ended() { 0 } else { app.running_containers.count() };
    // For an ended application the elapsed time is how long it ran, not its age.
    let age = if app.has_ended() || app.is_hidden() { None } else { app.elapsed_time.known() };
    let diagnostics = app.diagnostics.as_deref().unwrap_or_default();
    let observed = ReportedStatus {
        state: state(app, &used),
        name: app.name.clone().filter(|name| !name.is_empty()),
        kind: app.application_type.clone(),
        age_seconds: age.map(|time| time.count() / 1000),
        preempted: app.tasks_preempted.count().saturating_add(app.masters_preempted.count()),
        totals: Some(AppTotals { running, used, partitions }),
        admitted: ACTIVATED.iter().any(|words| diagnostics.contains(words)),
        reservations: reservations(app),
        refusal: refusal(app, diagnostics, queue.clone()).map(Box::new),
        facts: reported_fields(app),
        unreported,
    };
    let spec = AppSpec {
        user: app.user.clone().unwrap_or_default(),
        priority: app.priority.number() as i32,
        partitions: label(app).map(partition).into_iter().collect(),
        message: message(diagnostics),
        groups,
        observed: Some(observed),
        ..AppSpec::new(&app.id, queue)
    };
    (spec, rows)
}

/// What an application adds to `queue` on each partition.
pub(super) fn usage(app: &App, queue: &QueuePath) -> Vec<ReportedQueue> {
    if app.has_ended() {
        return Vec::new();
    }
    let mut waiting = BTreeMap::<_, u64>::new();
    for request in requests(app) {
        let count = waiting.entry(partition_of(app, request)).or_default();
        *count = count.saturating_add(request.num_containers.count());
    }
    let usage_on =
        |partition: PartitionName, [used, reserved, pending]: [Resources; 3]| ReportedQueue {
            path: queue.clone(),
            pending_tasks: waiting.get(&partition).copied().unwrap_or(0),
            partition,
            used,
            borrowed: Resources::default(),
            reserved,
            pending,
        };
    if app.resource_info.0.is_empty() {
        let used = memory_and_cpu(app.allocated_mb, app.allocated_v_cores);
        let label = label(app).or(app.am_node_label_expression.as_deref()).unwrap_or_default();
        let mut by_partition = BTreeMap::<_, [Resources; 3]>::new();
        by_partition.entry(partition(label)).or_default()[0] = used;
        for request in requests(app) {
            let tasks = Amount::from(request.num_containers.count());
            let each = request.capability.amounts.iter();
            let all = each.map(|(name, amount)| (name.clone(), amount.saturating_mul(tasks)));
            by_partition.entry(partition_of(app, request)).or_default()[2].add(&all.collect());
        }
        return by_partition.into_iter().map(|(name, amounts)| usage_on(name, amounts)).collect();
    }
    let rows = app.resource_info.0.iter().map(|row| {
        let amounts =
            [&row.used, &row.reserved, &row.pending].map(|resource| resource.amounts.clone());
        usage_on(partition(&row.partition_name), amounts)
    });
    rows.collect()
}

/// The application's own label. Releases before 3.0 may write `<Not set>`.
fn label(app: &App) -> Option<&str> {
    app.app_node_label_expression.as_deref().filter(|&label| label != "<Not set>")
}

/// The pending requests. Those for a host or a rack only repeat the one for `*`.
pub(super) fn requests(app: &App) -> impl Iterator<Item = &ResourceRequest> {
    let all = if app.has_ended() { &[][..] } else { &app.resource_requests.0 };
    all.iter().filter(|request| {
        request.resource_name.as_deref().is_none_or(|name| name == ANY)
            && request.num_containers.count() > 0
    })
}

pub(super) fn requested_partitions(app: &App) -> impl Iterator<Item = PartitionName> {
    requests(app).map(|request| partition_of(app, request))
}

fn partition_of(app: &App, request: &ResourceRequest) -> PartitionName {
    if request.resource_name.is_some() || request.node_label_expression.is_some() {
        return partition(request.node_label_expression.as_deref().unwrap_or_default());
    }
    // A SchedulingRequest has its partition among its constraints, and else in the sum that waits.
    let constraint = request.placement_constraint.as_deref().unwrap_or_default();
    let named =
        constraint.split_once("yarn_node_partition/=[").and_then(|it| it.1.split(']').next());
    let mut waits_on = app.resource_info.0.iter().filter(|row| !row.pending.amounts.is_zero());
    let only = waits_on.next().filter(|_| waits_on.next().is_none());
    partition(named.or(only.map(|row| &*row.partition_name)).unwrap_or_default())
}

fn group(app: &App, request: &ResourceRequest) -> GroupSpec {
    // Until its master runs, an application can ask for nothing else.
    let driver = app.state != "RUNNING" && !app.unmanaged_application.flag();
    // A SchedulingRequest never sets `relaxLocality`, which then reads false.
    let is_local =
        request.resource_name.is_some() && request.relax_locality.is_some_and(|it| it.is_zero());
    let constraint = request.placement_constraint.as_deref().filter(|text| !text.is_empty());
    let unmodelled = [
        is_local.then(|| "the hosts or racks that it insists on".into()),
        constraint.map(|text| format!("its placement constraint `{}`", excerpt(text))),
        (!request.capability.is_given).then(|| "its containers' size, which YARN omits".into()),
    ];
    let unmodelled = unmodelled.into_iter().flatten().collect();
    GroupSpec {
        name: if driver { "application master".into() } else { String::new() },
        resources: request.capability.amounts.clone(),
        partitions: vec![partition_of(app, request)],
        driver,
        constraints: Constraints { unmodelled, ..Constraints::default() },
        pending: request.num_containers.count().try_into().unwrap_or(u32::MAX),
        ..GroupSpec::default()
    }
}

/// YARN gives only the sum that is reserved on each partition, so this infers which pending
/// requests make it up.
fn reservations(app: &App) -> Vec<Reservation> {
    let mut found = Vec::new();
    for row in &app.resource_info.0 {
        let mut left = row.reserved.amounts.clone();
        for (request, group) in requests(app).zip(0..) {
            let each = &request.capability.amounts;
            if each.is_zero() || partition_of(app, request) != partition(&row.partition_name) {
                continue;
            }
            for _ in 0..request.num_containers.count() {
                let fits = each.iter().all(|(name, amount)| amount <= left.get(name));
                if found.len() == MAX_RESERVATIONS || !fits {
                    break;
                }
                left = saturating_difference(&left, each);
                found.push(Reservation { group, node: None });
            }
        }
    }
    found
}

/// Why a submission was rejected. YARN has no state for that: the application is FAILED, and only
/// its diagnostics, `text`, tell a rejection from a crash.
fn refusal(app: &App, text: &str, queue: QueuePath) -> Option<Reason> {
    if app.state != "FAILED" {
        return None;
    }
    let number = |words: &str| text.split_once(words)?.1.split(' ').next()?.parse::<u64>().ok();
    let reason = if text.contains("is STOPPED. Cannot accept submission") {
        let message = format!("Queue {queue} was stopped, and took no new applications");
        Reason::new(ReasonCode::QueueStopped, message)
    } else if text.contains("cannot accept submission") {
        let held = number(" already has ")?;
        let (code, whose) = match text.contains(" from user ") {
            true => (ReasonCode::UserApplicationCap, " of this user"),
            false => (ReasonCode::ApplicationCap, ""),
        };
        let apps = count(held, "application");
        let message =
            format!("Queue {queue} already had {apps}{whose}, the most that YARN accepts");
        Reason::new(code, message).against(held.into(), held.into(), 1)
    } else {
        return None;
    };
    Some(Reason { queue: Some(queue), ..reason })
}

fn state(app: &App, used: &Resources) -> AppState {
    match (app.state.as_str(), app.final_status.as_deref()) {
        ("FAILED" | "KILLED", _) | ("FINISHED", Some("FAILED" | "KILLED")) => AppState::Failed,
        ("FINISHED", _) => AppState::Finished,
        ("RUNNING", _) => AppState::Running,
        _ if app.running_containers.count() > 0 || !used.is_zero() => AppState::Running,
        _ => AppState::Waiting,
    }
}

/// The diagnostics, without a leading timestamp or a stack trace.
fn message(text: &str) -> Option<String> {
    let stamped = text.strip_prefix('[').and_then(|text| text.split_once("] Application "));
    let text = stamped.map_or(text, |(stamp, _)| &text[stamp.len() + "[] ".len()..]);
    let text = text.split("\n\tat ").next().unwrap_or(text).trim().trim_end_matches(';');
    let kept = &text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)];
    (!text.is_empty()).then(|| format!("{kept}{}", if kept.len() < text.len() { "…" } else { "" }))
}

fn reported_fields(app: &App) -> Vec<ReportedField> {
    let mut reserved = Resources::default();
    app.resource_info.0.iter().for_each(|row| reserved.add(&row.reserved.amounts));
    let outcome = app.final_status.as_deref().filter(|&status| status != "UNDEFINED");

    let mut fields = ReportedFields::default();
    fields.text(("state", "State in YARN"), &*app.state);
    fields.text(("finalStatus", "Final status"), outcome);
    fields.text(("applicationType", "Type"), app.application_type.as_deref());
    fields.text(("applicationTags", "Tags"), app.application_tags.as_deref());
    fields.percent(("progress", "Progress"), app.progress);
    let master_label = app.am_node_label_expression.as_deref();
    fields.text(("amNodeLabelExpression", "Label of its master"), master_label);
    fields.amounts(("reserved", "Reserved"), Some(&reserved).filter(|amounts| !amounts.is_zero()));
    fields.0
}
