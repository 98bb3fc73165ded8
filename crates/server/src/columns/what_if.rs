//! The columns of a what-if.

use std::collections::BTreeSet;

use allot_model::owner::Figure;
use allot_model::query::Paging;
use allot_model::report::{QueueChange, QueueRow, WhatIf};
use allot_model::{Limit, QueuePath, ResourceName};

use super::{Columns, Csv, CsvResult, exact_limit, or_empty};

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
    ("guaranteed", |row, name| or_empty(row.amount(Figure::Guaranteed, name))),
    ("max", |row, name| known_limit(row, row.max.get(name))),
    ("resolved_max", |row, name| known_limit(row, row.resolved_max.get(name))),
    ("headroom", |row, name| or_empty(row.amount(Figure::Headroom, name))),
    ("used", |row, name| or_empty(row.amount(Figure::Used, name))),
];

fn known_limit(row: &QueueRow, limit: Limit) -> String {
    if row.lacks(Figure::Max) { String::new() } else { exact_limit(limit) }
}

impl Csv {
    /// A row for each verdict, count of tasks, exceeded limit and figure of a queue that would
    /// differ.
    pub fn what_if(report: &WhatIf) -> CsvResult {
        let verdicts = report.apps.iter().map(|app| WhatIfRow {
            app: app.id.clone(),
            queue: app.queue.to_string(),
            figure: "verdict",
            before: app.before.as_str().into(),
            after: app.after.as_str().into(),
            ..WhatIfRow::default()
        });
        let displaced = report.displaced.iter().flat_map(|row| {
            let counts = [
                ("displaced", row.tasks),
                ("stranded", row.stranded),
                ("lost", row.lost),
                ("unknown", row.unknown),
            ];
            let counts = counts.into_iter().filter(|&(_, count)| count > 0);
            counts.map(|(figure, count)| tasks(figure, &row.app, &row.queue, count))
        });
        let blocked = report.blocked_by.iter().map(|row| WhatIfRow {
            resource: row.budget.clone(),
            ..tasks("blocked_by", &row.app, &row.queue, row.tasks)
        });
        let over_limit = report.over_limit.iter().flat_map(|limit| {
            let figure = |figure, before, after: u128| WhatIfRow {
                app: String::new(),
                queue: limit.queue.to_string(),
                partition: or_empty(limit.partition.as_ref()),
                figure,
                resource: limit.resource.clone(),
                before: or_empty(before),
                after: after.to_string(),
            };
            [
                figure("exceeded_limit", limit.limit_before, limit.limit),
                figure("used_of_exceeded_limit", None, limit.used),
            ]
        });
        let rows = verdicts
            .chain(
                report
                    .preempted
                    .iter()
                    .map(|row| tasks("preempted", &row.app, &row.queue, row.tasks)),
            )
            .chain(displaced)
            .chain(blocked)
            .chain(
                report
                    .unblocked
                    .iter()
                    .map(|row| tasks("unblocked", &row.app, &row.queue, row.tasks)),
            )
            .chain(over_limit)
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

/// A number of an application's tasks that is 0 without the change.
fn tasks(figure: &'static str, app: &str, queue: &QueuePath, count: u64) -> WhatIfRow {
    let (app, queue, after) = (app.into(), queue.to_string(), count.to_string());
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
