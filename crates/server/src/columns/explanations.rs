//! The columns of the answers to why, fit and what-if, and of the bottlenecks.

use std::collections::BTreeSet;

use allot_model::ResourceName;
use allot_model::query::Paging;
use allot_model::report::wording::sum_resources;
use allot_model::report::{
    Bottleneck, Bottlenecks, Explanation, LostTasks, QueueChange, QueueRow, Reason, WhatIf,
};

use super::{Columns, Csv, CsvResult, by_prominence, exact_limit, or_empty};

/// One line of a what-if's CSV: a figure before and after the change.
#[derive(Clone, Default)]
struct WhatIfRow {
    app: String,
    queue: String,
    partition: String,
    figure: &'static str,
    resource: String,
    before: String,
    after: String,
}

type QueueColumn = fn(&QueueRow, &ResourceName) -> String;

const FIGURES: [(&str, QueueColumn); 5] = [
    ("guaranteed", |row, name| row.guaranteed.get(name).to_string()),
    ("max", |row, name| exact_limit(row.max.get(name))),
    ("resolved_max", |row, name| exact_limit(row.resolved_max.get(name))),
    ("headroom", |row, name| row.headroom.get(name).to_string()),
    ("used", |row, name| row.used.get(name).to_string()),
];

impl Csv {
    /// A row for each reason, the binding one first; with no reason, one row with the summary.
    pub fn explanation(answer: &Explanation) -> CsvResult {
        fn of<T: ToString>(field: fn(&Reason) -> Option<T>) -> impl Fn(&Option<Reason>) -> String {
            move |row| or_empty(row.as_ref().and_then(field))
        }
        let &Explanation { verdict, estimate, .. } = answer;
        let summary = answer.summary.clone();
        let columns = Columns::<Option<Reason>>::new(&[])
            .csv("verdict", move |_| verdict.as_str())
            .csv("estimate", move |_| estimate)
            .csv("code", of(|reason| Some(reason.code.name())))
            .csv("queue", of(|reason| reason.queue.clone()))
            .csv("partition", of(|reason| reason.partition.clone()))
            .csv("user", of(|reason| reason.user.clone()))
            .csv("resource", of(|reason| reason.resource.clone()))
            .csv("limit", of(|reason| reason.limit))
            .csv("used", of(|reason| reason.used))
            .csv("needed", of(|reason| reason.needed))
            .csv("left", of(|reason| reason.left))
            .csv("short_by", of(|reason| reason.short_by))
            .csv("largest", of(|reason| reason.largest))
            .csv("position", of(|reason| reason.position))
            .csv("message", move |row| {
                row.as_ref().map_or(&summary, |reason| &reason.message).clone()
            });
        let reasons = answer.reasons.iter().cloned().map(Some);
        let rows = reasons.chain(answer.reasons.is_empty().then_some(None));
        Self::of_rows(columns, rows.collect(), Paging::ALL)
    }

    /// A row for each cause of waiting.
    pub fn bottlenecks(report: Bottlenecks) -> CsvResult {
        let all = sum_resources(report.items.iter().map(|row| &row.demand));
        let columns = Columns::<Bottleneck>::new(&by_prominence(&all))
            .csv("code", |row| row.code.name())
            .csv("verdict", |row| row.verdict.as_str())
            .csv("queue", |row| or_empty(row.queue.as_ref()))
            .csv("partition", |row| or_empty(row.partition.as_ref()))
            .csv("resource", |row| or_empty(row.resource.as_ref()))
            .csv("apps", |row| row.apps)
            .csv("tasks", |row| row.tasks)
            .csv_amounts("pending_", |row, resource| row.demand.get(resource))
            .csv("title", |row| row.title.clone());
        Self::of_rows(columns, report.items, Paging::ALL)
    }

    /// A row for each verdict, loss of tasks and figure of a queue that would differ.
    pub fn what_if(report: &WhatIf) -> CsvResult {
        let verdicts = report.apps.iter().map(|app| WhatIfRow {
            app: app.id.clone(),
            queue: app.queue.to_string(),
            figure: "verdict",
            before: app.before.as_str().into(),
            after: app.after.as_str().into(),
            ..WhatIfRow::default()
        });
        let rows = verdicts
            .chain(report.preempted.iter().map(|lost| loss("preempted", lost)))
            .chain(report.displaced.iter().map(|lost| loss("displaced", lost)))
            .chain(report.queues.iter().flat_map(differences));
        let columns = Columns::<WhatIfRow>::new(&[])
            .csv("app", |row| row.app.clone())
            .csv("queue", |row| row.queue.clone())
            .csv("partition", |row| row.partition.clone())
            .csv("figure", |row| row.figure)
            .csv("resource", |row| row.resource.clone())
            .csv("before", |row| row.before.clone())
            .csv("after", |row| row.after.clone());
        Self::of_rows(columns, rows.collect(), Paging::ALL)
    }
}

fn loss(figure: &'static str, LostTasks { app, queue, tasks, .. }: &LostTasks) -> WhatIfRow {
    let (app, queue, after) = (app.clone(), queue.to_string(), tasks.to_string());
    WhatIfRow { app, queue, figure, before: "0".into(), after, ..WhatIfRow::default() }
}

/// The figures of one queue that differ. They are empty on the side where the queue does not exist.
fn differences(QueueChange { before, after }: &QueueChange) -> Vec<WhatIfRow> {
    let Some(either) = after.as_ref().or(before.as_ref()) else { return Vec::new() };
    let difference = |figure, resource: &str, value: &dyn Fn(&QueueRow) -> String| WhatIfRow {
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
    let names =
        before.iter().chain(after).flat_map(|row| row.capacity.iter().map(|(name, _)| name));
    for name in names.collect::<BTreeSet<_>>() {
        let each = |(figure, value): (_, QueueColumn)| {
            difference(figure, name.as_str(), &|row| value(row, name))
        };
        all.extend(FIGURES.map(each));
    }
    all.retain(|row| row.before != row.after);
    all
}
