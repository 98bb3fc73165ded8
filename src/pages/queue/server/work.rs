//! A queue's applications: those that wait, and those that run.

use std::sync::Arc;

use allot_model::owner::QueueState;
use allot_service::Snapshot;

use super::{QueueData, cut_note};
use crate::components::app_table::{AppTableOptions, app_table, explained};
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
                state: Some(AppState::Waiting),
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

pub fn waiting_card(data: &QueueData, apps: &QueueApps, page_url: &PageUrl) -> AnyView {
    let (row, list) = (&data.detail.row, &apps.waiting);
    when(list.total > 0, || {
        let own = links::partition_params(row.partition.as_ref()).with("queue", &row.path);
        let rest =
            cut_note(list.items.len(), list.total, own.with("state", "waiting").url("/apps"));
        let sort = TableSort::new(page_url, "waitingSort", "");
        let rows = app_table(
            &list.items,
            &sort,
            AppTableOptions { label: "Waiting application list", queue: !row.leaf },
        );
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
    let is_listed_above = |app: &AppRow| apps.waiting.items.iter().any(|other| other.id == app.id);
    let others: Vec<_> = list.items.iter().filter(|app| !is_listed_above(app)).cloned().collect();
    let body = match list.total {
        0 => block("pad muted", [text(format!("No {app} runs{}.", row.partition_suffix()))]),
        _ if others.is_empty() => block(
            "pad muted",
            [text(format!("Each also has waiting {}, and is listed above.", nouns().task.many))],
        ),
        _ => app_table(
            &others,
            &TableSort::new(page_url, "appSort", ""),
            AppTableOptions { label: "Application list", queue: !row.leaf },
        ),
    };
    let is_cut = list.total > list.items.len() as u64;
    let rest = when(is_cut, || {
        cut_note(others.len(), list.total, links::running_apps(&row.path, partition))
    });
    card(title, all([rest, every, submit]), [body])
}
