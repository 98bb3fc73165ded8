//! The columns of the answers to why, fit and what-if, and of the bottlenecks.

use allot_model::query::Paging;
use allot_model::report::wording::sum_resources;
use allot_model::report::{Bottleneck, Bottlenecks, Explanation, Reason};

use super::{Columns, Csv, CsvResult, by_prominence, or_empty};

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
            .csv("title", |row| row.title.clone())
            .csv("id", |row| row.id.clone());
        Self::of_rows(columns, report.items, Paging::ALL)
    }
}
