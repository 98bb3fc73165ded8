//! The columns of applications, and of the events that happen to them.

use std::sync::Arc;

use allot_core::explain::WaitingWork;
use allot_core::{Cluster, query};
use allot_model::owner::Figure;
use allot_model::query::{AppFilter, EventFilter, Paging};
use allot_model::report::wording::main_resources;
use allot_model::report::{AppRow, Event};
use allot_model::{ResourceName, Resources, format};

use super::{
    Columns, Csv, CsvResult, Heading, in_words, left, of_cluster, or_empty, right, unless_zero,
};

pub fn apps(resources: &[ResourceName]) -> Columns<AppRow> {
    let words = |amounts: &Resources| in_words(amounts, &main_resources(amounts));
    Columns::<AppRow>::new(resources)
        .both("id", left(1, "Id").name(), |app| app.id.clone())
        .csv("queue", |app| known(app, Figure::Queue, &app.queue))
        .table(left(3, "{queue}").name(), |app| shown(app, Figure::Queue, app.queue.to_string()))
        .both("user", left(4, "User").name().minor().optional(), |app| app.user.clone())
        .both("state", left(5, "State").essential(), |app| app.state.as_str())
        .csv("priority", |app| app.priority)
        .csv("gang", |app| app.gang)
        .tasks("running", right(6, "Running").essential(), Figure::RunningTasks, |app| app.running)
        .tasks("pending", right(7, "Pending").essential(), Figure::PendingTasks, |app| app.pending)
        .tasks(
            "preempted",
            right(8, "Preempted").minor().optional(),
            Figure::PreemptedTasks,
            |app| app.preempted,
        )
        .csv("age_seconds", |app| or_empty(app.age_seconds))
        .table(right(10, "Age").essential().optional(), |app| {
            or_empty(app.age_seconds.map(format::duration))
        })
        .csv_amounts("used_", |app, name| known(app, Figure::Used, app.used.get(name)))
        .each_resource(|columns, name| {
            let heading = columns.used_heading(9, &name);
            columns.table(heading, move |app| {
                shown(app, Figure::Used, unless_zero(&name, app.used.get(&name)))
            })
        })
        .csv_amounts("wanted_", |app, name| known(app, Figure::Pending, app.wanted.get(name)))
        .table(left(11, "Waits for").minor().optional(), move |app| {
            shown(app, Figure::Pending, words(&app.wanted))
        })
        .csv("message", |app| app.message.clone())
        .table(left(13, "Reason").prose().optional(), |app| app.reason().to_owned())
        .both("name", left(2, "Name").name().minor().optional(), |app| or_empty(app.name.as_ref()))
        .csv_amounts("reserved_", |app, name| app.reserved.get(name))
        .table(left(12, "Reserved").minor().optional(), move |app| words(&app.reserved))
        .both("kind", left(2, "Kind").minor().optional(), |app| or_empty(app.kind.as_ref()))
        .count("stalled", right(7, "Stalled").optional(), |app| app.stalled)
        .csv("verdict", |app| or_empty(app.why.as_ref().map(|why| why.verdict.as_str())))
        .csv("summary", |app| or_empty(app.why.as_ref().map(|why| &why.summary)))
        .csv("cause", |app| or_empty(app.why.as_ref().and_then(|why| why.cause.as_ref())))
}

/// A CSV cell, which is empty if the source does not give `figure`.
fn known(app: &AppRow, figure: Figure, value: impl ToString) -> String {
    or_empty((!app.lacks(figure)).then_some(value))
}

/// A table cell, which says so if the source does not give `figure`.
fn shown(app: &AppRow, figure: Figure, text: String) -> String {
    if app.lacks(figure) { Figure::UNKNOWN.into() } else { text }
}

impl Columns<AppRow> {
    /// A number of tasks that the source may not give. An optional column is not shown for that.
    fn tasks(
        self,
        header: &str,
        heading: Heading,
        figure: Figure,
        tasks: fn(&AppRow) -> u64,
    ) -> Self {
        let is_optional = heading.is_optional;
        self.csv(header, move |app| known(app, figure, tasks(app))).table(heading, move |app| {
            match tasks(app) {
                0 if is_optional => String::new(),
                tasks => shown(app, figure, format::integer(tasks.into())),
            }
        })
    }
}

pub fn events(resources: &[ResourceName]) -> Columns<Event> {
    Columns::<Event>::new(resources)
        .both("id", right(1, "Id"), |event| event.id)
        .csv("at_milliseconds", |event| event.at)
        .table(right(2, "Age"), |event| format::duration(event.age_seconds))
        .both("kind", left(3, "Kind"), |event| event.kind.as_str())
        .csv("app", |event| or_empty(event.app.as_ref()))
        .both("queue", left(4, "{queue}").name().minor().optional(), |event| {
            or_empty(event.queue.as_ref())
        })
        .csv("task", |event| or_empty(event.task))
        .csv("node", |event| or_empty(event.node.as_ref()))
        .csv("partition", |event| or_empty(event.partition.as_ref()))
        .csv_amounts("", |event, name| or_empty(event.resources.listed(name)))
        .csv("preempted_by", |event| or_empty(event.preemptor.as_ref().map(|by| &by.app)))
        .both("message", left(5, "Message").prose(), |event| event.message.clone())
}

impl Csv {
    pub fn apps(cluster: &Cluster, filter: &AppFilter, paging: Paging) -> CsvResult {
        Self::apps_explained_by(Arc::default(), cluster, filter, paging)
    }

    /// Like [`Self::apps`], with what is already known of the waiting work of `cluster`.
    pub fn apps_explained_by(
        waiting: Arc<WaitingWork>,
        cluster: &Cluster,
        filter: &AppFilter,
        paging: Paging,
    ) -> CsvResult {
        let columns = apps(&of_cluster(cluster));
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, paging, move |page| Ok(waiting.apps(&cluster, &filter, page)?.items))
    }

    pub fn events(cluster: &Cluster, filter: &EventFilter, paging: Paging) -> CsvResult {
        let columns = events(&of_cluster(cluster));
        let (cluster, filter) = (cluster.clone(), filter.clone());
        Self::new(columns, paging, move |page| Ok(query::events(&cluster, &filter, page)?.items))
    }
}
