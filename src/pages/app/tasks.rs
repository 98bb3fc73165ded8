//! The tables of an application's running and waiting tasks.

use crate::prelude::*;
use crate::ssr::PageRequest;

/// The parameter that holds the offset of the waiting tasks' page.
const WAITING_OFFSET: &str = "waiting";
const WAITING_ROWS: usize = 10;
/// Sorting builds every row at each refresh, so a longer list stays in order of starting.
const MAX_SORTED: u64 = 20_000;

/// The page that is shown of each list.
pub struct TaskPages {
    running: (TaskList, Paging),
    waiting: (WaitingTaskList, Paging),
}

fn running_sort(page_url: &PageUrl) -> TableSort<'_> {
    TableSort::new(page_url, "sort", "")
}

fn waiting_sort(page_url: &PageUrl) -> TableSort<'_> {
    TableSort::new(page_url, "waitingSort", "").paged_by(WAITING_OFFSET)
}

impl TaskPages {
    pub fn read(request: &PageRequest<'_>, detail: &AppDetail) -> Result<Self, QueryError> {
        let read = |paging| query::app(request.cluster, &detail.app.id, paging);
        let is_sorted =
            |parameter, total| request.params.get(parameter).is_some() && total <= MAX_SORTED;
        let cpu = |resources: &Resources| resources.get(&ResourceName::cpu());

        let (window, mut running) = (request.window()?, detail.tasks.clone());
        if is_sorted("sort", running.total) {
            let mut rows = read(Paging::ALL)?.tasks.items;
            running_sort(request.page_url).apply(&mut rows, |task, key| match key {
                "name" => task.name.as_str().into(),
                "node" => task.node.as_str().into(),
                "partition" => task.partition.as_ref().map(PartitionName::as_str).into(),
                "cpu" => cpu(&task.resources).into(),
                "age" => task.age_seconds.into(),
                _ => SortValue::Missing,
            });
            running.items = window.cut(rows).collect();
        } else if running.total > 0 {
            running = read(window)?.tasks;
        }

        let offset = request.params.read(WAITING_OFFSET)?.unwrap_or(0);
        let (waiting_window, mut waiting) =
            (Paging { offset, limit: WAITING_ROWS }, detail.waiting.clone());
        if is_sorted("waitingSort", waiting.total) {
            let mut rows = read(Paging::first(MAX_SORTED as usize))?.waiting.items;
            waiting_sort(request.page_url).apply(&mut rows, |task, key| match key {
                "name" => task.name.as_str().into(),
                "cpu" => cpu(&task.resources).into(),
                "message" => task.message.as_deref().into(),
                _ => SortValue::Missing,
            });
            waiting.items = waiting_window.cut(rows).collect();
        } else if waiting.total > 0 {
            waiting = read(waiting_window)?.waiting;
        }
        Ok(Self { running: (running, window), waiting: (waiting, waiting_window) })
    }

    /// `counted` also counts the tasks that the source does not list.
    pub fn running_card(&self, counted: u64, page_url: &PageUrl) -> AnyView {
        let ((tasks, window), noun) = (&self.running, nouns().task);
        let title = format!("Running {}", noun.many);
        if tasks.total == 0 {
            let advice = text("This source counts them, but does not list them.");
            return when(counted > 0, || {
                card(title, nothing(), [empty(noun.count(counted), advice)])
            });
        }
        let header = |class, title: &str, key| {
            header(running_sort(page_url), tasks.total, class, title, key)
        };
        let mut head = vec![
            header("", &noun.title(), "name"),
            header("", "Node", "node"),
            header("", &nouns().partition.title(), "partition"),
            header("num", "Requests", "cpu"),
        ];
        let timed = tasks.items.iter().any(|task| task.age_seconds.is_some());
        head.extend(timed.then(|| header("num", "Running for", "age")));
        let table_row = |task: &TaskRow| {
            let node = middle_ellipsis_to(&task.node, 28);
            let (node, partition) = match &task.partition {
                Some(partition) => {
                    (styled_link("", links::node(&task.node), node), partition_link(partition))
                }
                None => (node, muted("node not listed")),
            };
            let requests = text(brief_resources(&task.resources));
            let mut cells =
                vec![cell("", node), cell("wrap", partition), cell("num requests", requests)];
            cells.extend(task.age_seconds.map(|age| cell("num age", text(format::duration(age)))));
            let name = all([
                middle_ellipsis_to(&task.name, 30),
                when(task.borrowed, || badge("plain", "borrowed")),
                when(task.stalled.is_some(), || badge("warn", "stalled")),
            ]);
            row("", name, cells)
        };
        let rows = block("stacked apps", [table("Tasks", head, tasks.items.iter().map(table_row))]);
        card(title, muted(noun.count(tasks.total)), [rows, pager(page_url, *window, tasks.total)])
    }

    /// The named tasks of the application `id` that have not started. Each leads to its explanation.
    pub fn waiting_card(&self, id: &str, page_url: &PageUrl) -> AnyView {
        let ((tasks, window), noun) = (&self.waiting, nouns().task);
        let table_row = |task: &WaitingTaskRow| {
            let name = match id.split_once('/') {
                Some((namespace, _)) => format!("{namespace}/{}", task.name),
                None => task.name.clone(),
            };
            let place = |node: &String| {
                let words = if task.stalled { "stalled on " } else { "nominated to " };
                let node = styled_link("", links::node(node), middle_ellipsis_to(node, 24));
                span("note", all([text(words), node]))
            };
            let name = styled_link("", links::app(&name), middle_ellipsis(&task.name));
            let name = all([name, task.node.as_ref().map_or_else(nothing, place)]);
            let message = task.message.as_ref().map_or_else(nothing, |message| {
                view! { <p title=message.clone()>{prose(message)}</p> }.into_any()
            });
            let requests = text(brief_resources(&task.resources));
            row("", name, vec![cell("num requests", requests), cell("reason", message)])
        };
        when(tasks.total > 0, || {
            let header = |class, title: &str, key| {
                header(waiting_sort(page_url), tasks.total, class, title, key)
            };
            let head = vec![
                header("", &noun.title(), "name"),
                header("num", "Requests", "cpu"),
                header("reason", "Reported cause", "message"),
            ];
            let rows = table("Waiting tasks", head, tasks.items.iter().map(table_row));
            let more = pager_by(WAITING_OFFSET, page_url, *window, tasks.total);
            let body = [block("stacked apps reported-causes", [rows]), more];
            card(format!("Waiting {}", noun.many), muted(noun.count(tasks.total)), body)
        })
    }
}

fn header(sort: TableSort<'_>, rows: u64, class: &'static str, title: &str, key: &str) -> AnyView {
    if rows <= MAX_SORTED { sort.column(class, title, key) } else { column(class, title) }
}
