//! The tasks that run on a node, and the queues that they are charged to.

use crate::prelude::*;

/// `tasks` are all of the node's. Those that hold most of its scarcest resource come first.
pub fn task_card(
    node: &NodeRow,
    mut tasks: Vec<TaskRow>,
    window: Paging,
    page_url: &PageUrl,
) -> AnyView {
    let words = nouns();
    let title = format!("Running {}", words.task.many);
    if tasks.is_empty() {
        let advice = "This source counts them, but does not list them.";
        let body = match node.tasks {
            0 => empty(format!("No {} runs", words.task), nothing()),
            running => empty(words.task.count(running), text(advice)),
        };
        return card(title, nothing(), [body]);
    }
    let resources = main_resources(&sum_resources(tasks.iter().map(|task| &task.resources)));
    let default = largest_first(node, &resources);
    let sort = TableSort::new(page_url, "sort", &default);
    sort.apply(&mut tasks, |task, key| match key {
        "name" => task.name.as_str().into(),
        "app" => task.app.as_str().into(),
        "queue" => task.queue.as_str().into(),
        "age" => task.age_seconds.into(),
        _ => amount_named(&task.resources, key),
    });
    let is_timed = tasks.iter().any(|task| task.age_seconds.is_some());
    let mut head = vec![
        sort.column("", words.task.title(), "name"),
        sort.column("", words.app.title(), "app"),
        sort.column("minor", words.queue.title(), "queue"),
    ];
    head.extend(amount_columns(sort, &resources));
    head.extend(is_timed.then(|| sort.column("num minor", "Running for", "age")));
    let table_row = |task: &TaskRow| {
        let app = styled_link("", links::app(&task.app), middle_ellipsis(&task.app));
        let mut cells = vec![cell("", app), cell("minor", queue_on(node, &task.queue))];
        cells.extend(amount_cells(&task.resources, &resources));
        let age = task.age_seconds.map_or_else(nothing, |age| text(format::duration(age)));
        cells.extend(is_timed.then(|| cell("num minor", age)));
        let name = all([
            middle_ellipsis(&task.name),
            when(task.borrowed, || badge("plain", "borrowed")),
            when(task.stalled.is_some(), || badge("warn", "stalled")),
        ]);
        row("", name, cells)
    };
    let total = tasks.len() as u64;
    let rows = block("figures-below", [table("Tasks", head, window.cut(&tasks).map(table_row))]);
    card(title, muted(words.task.count(total)), [rows, pager(page_url, window, total)])
}

pub fn queue_card(node: &NodeRow, queues: Option<Vec<QueueUse>>, page_url: &PageUrl) -> AnyView {
    let noun = nouns().queue;
    let title = format!("Requests by {noun}");
    let Some(mut queues) = queues else {
        let unknown = format!("Unknown: this source does not say which {noun} uses which node.");
        return card(title, nothing(), [block("pad", [muted(unknown)])]);
    };
    if queues.is_empty() {
        return nothing();
    }
    let resources = main_resources(&sum_resources(queues.iter().map(|usage| &usage.used)));
    let default = largest_first(node, &resources);
    let sort = TableSort::new(page_url, "queueSort", &default);
    sort.apply(&mut queues, |usage, key| match key {
        "name" => usage.queue.as_str().into(),
        _ => amount_named(&usage.used, key),
    });
    let mut head = vec![sort.column("", noun.title(), "name")];
    head.extend(amount_columns(sort, &resources));
    let table_row = |usage: &QueueUse| {
        row("", queue_on(node, &usage.queue), amount_cells(&usage.used, &resources).collect())
    };
    let rows = table("Queues on this node", head, queues.iter().map(table_row));
    card(title, nothing(), [block("figures-below", [rows])])
}

/// The order by the resource that characterises the node, or else by the first that is requested.
fn largest_first(node: &NodeRow, requested: &[ResourceName]) -> String {
    let signature = node.capacity.signature().filter(|resource| requested.contains(resource));
    signature.as_ref().or(requested.first()).map(|name| format!("-used:{name}")).unwrap_or_default()
}

/// The amount that a sort key such as `used:cpu` names.
fn amount_named(amounts: &Resources, key: &str) -> SortValue {
    let resource = key.strip_prefix("used:").and_then(|name| name.parse().ok());
    resource.map(|resource| amounts.get(&resource)).into()
}

fn amount_columns(sort: TableSort, resources: &[ResourceName]) -> impl Iterator<Item = AnyView> {
    resources.iter().map(move |resource| {
        sort.column("num", resource_title_among(resource, resources), &format!("used:{resource}"))
    })
}

fn amount_cells(amounts: &Resources, resources: &[ResourceName]) -> impl Iterator<Item = AnyView> {
    resources.iter().map(|resource| match amounts.get(resource) {
        0 => cell("num", muted("0")),
        amount => cell("num", text(format::amount(resource, amount))),
    })
}

fn queue_on(node: &NodeRow, queue: &QueuePath) -> AnyView {
    let name = all([queue_dot(queue), middle_ellipsis(nouns().queue_name(queue))]);
    styled_link("quiet", links::queue(queue, Some(&node.partition), None), name)
}
