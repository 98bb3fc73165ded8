//! The table of running tasks, on the page of a node or of an application.

use crate::prelude::*;

/// Whether the listed tasks are those of one node or of one application, which then needs no
/// column.
#[derive(Clone, Copy, PartialEq)]
pub enum TaskParent {
    Node,
    App,
}

/// `running` also counts the tasks that the source does not list.
pub fn task_card(
    tasks: &TaskList,
    running: u64,
    of: TaskParent,
    window: Paging,
    page_url: &PageUrl,
) -> AnyView {
    if tasks.total == 0 {
        let advice = "This source counts them, but does not list them.";
        let body = match running {
            0 => empty("No task runs", text("")),
            _ => empty(format::count(running, "task"), text(advice)),
        };
        return card("Running tasks", nothing(), [body]);
    }
    let timed = tasks.items.iter().any(|task| task.age_seconds.is_some());
    let (first, second) =
        if of == TaskParent::Node { ("Application", "Queue") } else { ("Node", "Partition") };
    let mut head = columns(&["Task", first, second, "Requests"], &[]);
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
        row("", all([text(&task.name), when(task.borrowed, || badge("plain", "borrowed"))]), cells)
    };
    let rows = table("Tasks", head, tasks.items.iter().map(table_row));
    let total = muted(format::count(tasks.total, "task"));
    card("Running tasks", total, [rows, pager(page_url, window, tasks.total)])
}
