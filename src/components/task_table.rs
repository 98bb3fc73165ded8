//! The tables of running and of waiting tasks, on the page of a node or of an application.

use crate::prelude::*;

/// Whether the listed tasks are those of one node or of one application, which then needs no
/// column.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskParent {
    Node,
    App,
}

/// The parameter that holds the offset of the waiting tasks' page.
pub const WAITING_OFFSET: &str = "waiting";

/// `running` also counts the tasks that the source does not list. `noun` is its word for a task.
pub fn task_card(
    tasks: &TaskList,
    running: u64,
    (of, noun): (TaskParent, &str),
    window: Paging,
    page_url: &PageUrl,
) -> AnyView {
    let title = format!("Running {noun}s");
    if tasks.total == 0 {
        let advice = "This source counts them, but does not list them.";
        let body = match running {
            0 => empty(format!("No {noun} runs"), text("")),
            _ => empty(format::count(running, noun), text(advice)),
        };
        return card(title, nothing(), [body]);
    }
    let timed = tasks.items.iter().any(|task| task.age_seconds.is_some());
    let (first, second) =
        if of == TaskParent::Node { ("Application", "Queue") } else { ("Node", "Partition") };
    let mut head = columns(&[column_title(noun), first, second, "Requests"], &[]);
    head.extend(timed.then(|| column("num", "Running for")));
    let table_row = |task: &TaskRow| {
        let (first, second) = match (of, &task.partition) {
            (TaskParent::Node, partition) => {
                let href = links::queue(&task.queue, partition.as_ref(), None);
                let queue = quiet_link(href, task.queue.as_str());
                (app_link(&task.app), queue)
            }
            (TaskParent::App, Some(partition)) => {
                (node_link(&task.node), partition_link(partition))
            }
            (TaskParent::App, None) => (text(&task.node), muted("node not listed")),
        };
        let requests = text(brief_resources(&task.resources));
        let mut cells = vec![cell("", first), cell("", second), cell("", requests)];
        cells.extend(task.age_seconds.map(|age| cell("num", text(format::duration(age)))));
        let name = all([
            text(&task.name),
            when(task.borrowed, || badge("plain", "borrowed")),
            when(task.stalled.is_some(), || badge("warn", "stalled")),
        ]);
        row("", name, cells)
    };
    let rows = table("Tasks", head, tasks.items.iter().map(table_row));
    let total = muted(format::count(tasks.total, noun));
    card(title, total, [rows, pager(page_url, window, tasks.total)])
}

/// The named tasks of the application `id` that have not started. Each leads to its explanation.
pub fn waiting_card(
    tasks: &WaitingTaskList,
    (id, noun): (&str, &str),
    window: Paging,
    page_url: &PageUrl,
) -> AnyView {
    let table_row = |task: &WaitingTaskRow| {
        let name = match id.split_once('/') {
            Some((namespace, _)) => format!("{namespace}/{}", task.name),
            None => task.name.clone(),
        };
        let place = |node: &String| {
            let words = if task.stalled { "stalled on " } else { "nominated to " };
            span("note", all([text(words), node_link(node)]))
        };
        let name = link(links::app(&name), &task.name);
        let name = all([name, task.node.as_ref().map_or_else(nothing, place)]);
        let message = task.message.as_ref().map_or_else(nothing, text);
        row("", name, vec![cell("", text(brief_resources(&task.resources))), cell("wrap", message)])
    };
    when(tasks.total > 0, || {
        let head = columns(&[column_title(noun), "Requests", "Reported cause"], &[]);
        let rows = table("Waiting tasks", head, tasks.items.iter().map(table_row));
        let more = pager_by(WAITING_OFFSET, page_url, window, tasks.total);
        card(format!("Waiting {noun}s"), muted(format::count(tasks.total, noun)), [rows, more])
    })
}

fn column_title(noun: &str) -> &'static str {
    if noun == "pod" { "Pod" } else { "Task" }
}
