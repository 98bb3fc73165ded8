//! A queue's applications: those that wait, and those that run.

use std::sync::Arc;

use allot_model::owner::QueueState;
use allot_service::Snapshot;

use super::QueueData;
use crate::components::app_table::{AppColumns, app_table, explained};
use crate::components::work_form::submit_button;
use crate::prelude::*;
use crate::ssr::request::PageRequest;

/// Few enough that the limits below them are still on the first screen.
const WAITING_LISTED: Paging = Paging::first(4);
const RUNNING_LISTED: Paging = Paging::first(10);

pub struct AppQueries {
    snapshot: Arc<Snapshot>,
    waiting: AppFilter,
    running: AppFilter,
}

pub struct QueueApps {
    waiting: AppList,
    running: AppList,
}

impl AppQueries {
    pub fn new(request: &PageRequest<'_>, row: &QueueRow) -> Result<Self, QueryError> {
        let (queue, partition) = (Some(row.path.clone()), row.partition.clone());
        let own = AppFilter { queue, partition, ..AppFilter::default() };
        Ok(Self {
            snapshot: request.snapshot.clone(),
            waiting: AppFilter {
                pending: true,
                sort: request.params.read("waitingSort")?,
                ..own.clone()
            },
            running: AppFilter {
                state: Some(AppState::Running),
                sort: request.params.read("appSort")?,
                ..own
            },
        })
    }

    pub async fn run(self) -> Result<QueueApps, QueryError> {
        Ok(QueueApps {
            waiting: explained(self.snapshot.clone(), self.waiting, WAITING_LISTED).await?,
            running: explained(self.snapshot, self.running, RUNNING_LISTED).await?,
        })
    }
}

/// Says that `list` is cut, if it is, and links to the whole of it at `href`.
fn rest(list: &AppList, href: String) -> AnyView {
    when(list.total > list.items.len() as u64, || {
        let shown = format!("The first {} of {}", list.items.len(), integer(list.total));
        all([muted(shown), link(href, "Show all")])
    })
}

pub fn waiting_card(data: &QueueData, apps: &QueueApps, page_url: &PageUrl) -> AnyView {
    let (row, list) = (&data.detail.row, &apps.waiting);
    when(list.total > 0, || {
        let rest = rest(list, links::pending_apps(&row.path, row.partition.as_ref()));
        let sort = TableSort::new(page_url, "waitingSort", "");
        let rows = app_table(&list.items, &sort, AppColumns { queue: !row.leaf });
        card(format!("Waiting {}", nouns().app.many), rest, [rows])
    })
}

pub fn apps_card(data: &QueueData, apps: &QueueApps, page_url: &PageUrl) -> AnyView {
    let (row, list, app) = (&data.detail.row, &apps.running, nouns().app);
    let (title, partition) = (format!("Running {}", app.many), row.partition.as_ref());
    let is_open = data.takes_work && row.leaf && row.access && row.state == QueueState::Open;
    let submit = when(is_open, || {
        submit_button(&links::partition_params(partition).with("queue", &row.path))
    });
    let every = link(links::all_apps(&row.path, partition), format!("All its {}", app.many));
    let tools = all([rest(list, links::running_apps(&row.path, partition)), every, submit]);
    let body = match list.total {
        0 => block("pad muted", [text(format!("No {app} runs{}.", row.partition_suffix()))]),
        _ => app_table(
            &list.items,
            &TableSort::new(page_url, "appSort", ""),
            AppColumns { queue: !row.leaf },
        ),
    };
    card(title, tools, [body])
}
