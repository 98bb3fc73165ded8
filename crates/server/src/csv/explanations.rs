//! The columns of the answers to why, fit and what-if, and of the bottlenecks.

use std::collections::BTreeSet;

use allot_model::query::{QueryError, Window};
use allot_model::report::{
    Bottleneck, Bottlenecks, Explanation, Loss, QueueChange, QueueRow, Reason, WhatIf,
};
use allot_model::{ResourceName, Resources};

use super::Csv;
use super::columns::Columns;
use super::lists::{by_prominence, exact, or_empty};

/// One thing that a change would alter.
#[derive(Clone, Default)]
struct Difference {
    app: String,
    queue: String,
    partition: String,
    figure: &'static str,
    resource: String,
    before: String,
    after: String,
}

type Figure = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, Figure); 5] = [
    ("guaranteed", |row, name| row.guaranteed.get(name).to_string()),
    ("max", |row, name| exact(row.max.get(name))),
    ("resolved_max", |row, name| exact(row.resolved_max.get(name))),
    ("headroom", |row, name| row.headroom.get(name).to_string()),
    ("used", |row, name| row.used.get(name).to_string()),
];

impl Csv {
    /// A row for each reason, the binding one first; with no reason, one row with the summary.
    pub fn explanation(answer: &Explanation) -> Result<Self, QueryError> {
        fn of<T: ToString>(
            field: fn(&Reason) -> Option<T>,
        ) -> impl Fn(&Option<Reason>) -> String + Send {
            move |row| or_empty(row.as_ref().and_then(field))
        }
        let &Explanation { verdict, estimate, .. } = answer;
        let summary = answer.summary.clone();
        let columns = Columns::<Option<Reason>>::new(Vec::new())
            .add("verdict", move |_| verdict.as_str())
            .add("estimate", move |_| estimate)
            .add("code", of(|it| Some(it.code.name())))
            .add("queue", of(|it| it.queue.clone()))
            .add("partition", of(|it| it.partition.clone()))
            .add("user", of(|it| it.user.clone()))
            .add("resource", of(|it| it.resource.clone()))
            .add("limit", of(|it| it.limit))
            .add("used", of(|it| it.used))
            .add("needed", of(|it| it.needed))
            .add("left", of(|it| it.left))
            .add("short_by", of(|it| it.short_by))
            .add("largest", of(|it| it.largest))
            .add("position", of(|it| it.position))
            .add("message", move |row| row.as_ref().map_or(&summary, |it| &it.message).clone());
        let reasons = answer.reasons.iter().cloned().map(Some);
        Self::of_rows(columns, reasons.chain(answer.reasons.is_empty().then_some(None)).collect())
    }

    /// The rows of `report`.
    pub fn bottlenecks(report: Bottlenecks) -> Result<Self, QueryError> {
        let mut all = Resources::default();
        report.items.iter().for_each(|row| all.add(&row.demand));
        let columns = Columns::<Bottleneck>::new(by_prominence(&all))
            .add("code", |row| row.code.name())
            .add("verdict", |row| row.verdict.as_str())
            .add("queue", |row| or_empty(row.queue.as_ref()))
            .add("partition", |row| or_empty(row.partition.as_ref()))
            .add("resource", |row| or_empty(row.resource.as_ref()))
            .add("apps", |row| row.apps)
            .add("tasks", |row| row.tasks)
            .amounts("pending_", |row, resource| row.demand.get(resource))
            .add("title", |row| row.title.clone());
        Self::of_rows(columns, report.items)
    }

    /// A row for each verdict, loss of tasks and figure of a queue that would differ.
    pub fn what_if(report: &WhatIf) -> Result<Self, QueryError> {
        let verdicts = report.apps.iter().map(|app| Difference {
            app: app.id.clone(),
            queue: app.queue.to_string(),
            figure: "verdict",
            before: app.before.as_str().into(),
            after: app.after.as_str().into(),
            ..Difference::default()
        });
        let rows = verdicts
            .chain(report.preempted.iter().map(|it| loss("preempted", it)))
            .chain(report.displaced.iter().map(|it| loss("displaced", it)))
            .chain(report.queues.iter().flat_map(differences));
        let columns = Columns::<Difference>::new(Vec::new())
            .add("app", |row| row.app.clone())
            .add("queue", |row| row.queue.clone())
            .add("partition", |row| row.partition.clone())
            .add("figure", |row| row.figure)
            .add("resource", |row| row.resource.clone())
            .add("before", |row| row.before.clone())
            .add("after", |row| row.after.clone());
        Self::of_rows(columns, rows.collect())
    }

    fn of_rows<Row: Clone + Send + 'static>(
        columns: Columns<Row>,
        rows: Vec<Row>,
    ) -> Result<Self, QueryError> {
        Self::new(columns, Window::ALL, move |part| Ok(part.cut(&rows).cloned().collect()))
    }
}

fn loss(figure: &'static str, Loss { app, queue, tasks, .. }: &Loss) -> Difference {
    let (app, queue, after) = (app.clone(), queue.to_string(), tasks.to_string());
    Difference { app, queue, figure, before: "0".into(), after, ..Difference::default() }
}

/// Where a queue has no row, its figures are empty.
fn differences(QueueChange { before, after }: &QueueChange) -> Vec<Difference> {
    let Some(either) = after.as_ref().or(before.as_ref()) else { return Vec::new() };
    let difference = |figure, resource: &str, value: &dyn Fn(&QueueRow) -> String| Difference {
        app: String::new(),
        queue: either.path.to_string(),
        partition: or_empty(either.partition.as_ref()),
        figure,
        resource: resource.into(),
        before: or_empty(before.as_ref().map(value)),
        after: or_empty(after.as_ref().map(value)),
    };
    let mut all = vec![
        difference("state", "", &|row| row.state.as_str().into()),
        difference("access", "", &|row| row.access.to_string()),
        difference("closed_by", "", &|row| or_empty(row.closed_by.as_ref())),
    ];
    let names = before.iter().chain(after).flat_map(|row| row.capacity.iter().map(|it| it.0));
    for name in names.collect::<BTreeSet<_>>() {
        let each = |(figure, value): (_, Figure)| {
            difference(figure, name.as_str(), &|row| value(row, name))
        };
        all.extend(FIGURES.map(each));
    }
    all.retain(|it| it.before != it.after);
    all
}
