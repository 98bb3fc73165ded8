//! Draws the fields of the form, and the picker of an application that exists.

use allot_model::owner::SchedulerKind;

use crate::prelude::*;
use crate::ssr::form_reader::known_resources;

/// A field accepts any name, so a cluster with more names than this loses only suggestions.
const MAX_CHOICES: usize = 200;
const MAX_RESOURCES_NAMED: usize = 6;

/// The cluster's leaf queues, partitions and resources, for fields to suggest.
pub struct FieldChoices {
    pub scheduler: SchedulerKind,
    pub queues: Vec<String>,
    pub partitions: Vec<String>,
    pub resources: Vec<String>,
}

pub fn field_choices(cluster: &Cluster) -> Result<FieldChoices, QueryError> {
    let partitions = query::partitions(cluster, Paging::first(MAX_CHOICES)).items;
    // Every queue has exactly one row on the partition `default`.
    let filter = QueueFilter { partition: Some(PartitionName::default()), ..Default::default() };
    let queues = query::queues(cluster, &filter, Paging::first(MAX_CHOICES))?.items;
    let leaves = queues.iter().filter(|row| row.leaf);
    let resources = known_resources(cluster);
    Ok(FieldChoices {
        scheduler: cluster.scheduler(),
        queues: leaves.map(|row| queue_text(&row.path, cluster).to_owned()).collect(),
        partitions: partitions.into_iter().filter_map(|row| Some(row.name?.to_string())).collect(),
        resources: resources.iter().take(MAX_RESOURCES_NAMED).map(ToString::to_string).collect(),
    })
}

/// A queue as its users type it. The root stands for no queue.
pub fn queue_text<'a>(path: &'a QueuePath, cluster: &Cluster) -> &'a str {
    if path.depth() == 0 { "" } else { cluster.nouns().queue_name(path) }
}

/// The fields, but for those in `omitted`. One that the scheduler has no use for is shown only if
/// it has a value.
pub fn work_fields(form_state: &FormState, choices: &FieldChoices, omitted: &[&str]) -> AnyView {
    let unused: &[&str] = match choices.scheduler {
        SchedulerKind::Allot => &[],
        SchedulerKind::Kubernetes => &["duration", "user"],
        SchedulerKind::YuniKorn => &["duration"],
        SchedulerKind::Yarn => &["duration", "tolerations", "gang"],
    };
    let field = |field: Field, hint: &str, choices: &[String]| {
        let is_unused = unused.contains(&field.name) && form_state.values.get(field.name).is_none();
        when(!is_unused && !omitted.contains(&field.name), || {
            form_state.field(field, hint, choices)
        })
    };
    let input = |name: &'static str, label: &str, placeholder: &str, hint: &str| {
        field(Field::text(name, label, placeholder), hint, &[])
    };
    let (queue, task, partition) = (nouns().queue, nouns().task, nouns().partition);
    let mut resources = format!("For each {task}, such as cpu=2, memory=4 GiB.");
    if !choices.resources.is_empty() {
        resources += &format!(" The nodes have {}.", choices.resources.join(", "));
    }
    let (queue_hint, no_partition, priority_hint) = match choices.scheduler {
        SchedulerKind::Kubernetes => ("Its quotas apply.", "any", "Higher may preempt lower."),
        _ => (
            "A leaf queue. Placement rules may choose it.",
            "the queue's default",
            "Higher goes first in its queue.",
        ),
    };
    let together = format!("All {} start together, or none does.", task.many);
    all([
        field(Field::text("queue", &queue.title(), ""), queue_hint, &choices.queues),
        input("resources", "Resources", "", &resources),
        input("count", "Count", "1", &format!("How many {}.", task.many)),
        field(Field::text("partition", &partition.title(), no_partition), "", &choices.partitions),
        input("selector", "Selector", "any node", "Such as zone in (a,b), !spot."),
        input("tolerations", "Tolerations", "none", "Taints, such as spot, gpu=a100."),
        input("priority", "Priority", "0", priority_hint),
        input(
            "duration",
            "Duration",
            "for ever",
            &format!("Of each {task}, such as 90s or 1h30m."),
        ),
        input("user", "User", "unknown", "For user limits and placement rules."),
        field(Field::checkbox("gang", "Gang"), &together, &[]),
    ])
}

/// The ids of some applications, those that wait first, and then `with_running` those that run.
pub fn app_choices(cluster: &Cluster, with_running: bool) -> Vec<String> {
    let waiting = AppFilter { pending: true, ..AppFilter::default() };
    let running = AppFilter { state: Some(AppState::Running), ..AppFilter::default() };
    let mut ids = Vec::new();
    for filter in [waiting].into_iter().chain(with_running.then_some(running)) {
        let list = query::apps(cluster, &filter, Paging::first(MAX_CHOICES));
        for app in list.map(|list| list.items).unwrap_or_default() {
            if !ids.contains(&app.id) {
                ids.push(app.id);
            }
        }
    }
    ids
}

/// A card that goes to `page_url` with the name of an application in the parameter `name`.
pub fn app_picker(
    form_state: &FormState,
    page_url: &PageUrl,
    (name, hint): (&'static str, &str),
    ids: &[String],
) -> AnyView {
    let (app, task) = (nouns().app, nouns().task);
    let (label, placeholder) = (app.title(), format!("its name, or that of one {task}"));
    let field = form_state.field(Field::text(name, &label, &placeholder), hint, ids);
    let kept = hidden_fields(&page_url.params.only(&["cluster"]));
    let content = block("picker", [field, kept, actions("Start from it", false, nothing())]);
    let title = format!("Start from {} that exists", app.with_article());
    card(title, nothing(), [form("get", page_url.path.clone(), content)])
}
