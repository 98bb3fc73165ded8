//! The columns of past usage. Every row says how much of its time was observed.

use allot_model::query::Paging;
use allot_model::report::{
    HistoryPoint, ResourceHours, UsageHistory, UsagePartKind, UsageReport, UsageRow,
};
use allot_model::{ResourceName, Unit, format};
use allot_service::time::utc;

use super::{Columns, Csv, CsvResult, amount_header, left, or_empty, resource_header, right};

/// The resource-hours of `report`. `title` heads the table's column of queues, users or the like.
pub fn usage(report: &UsageReport, resources: &[ResourceName], title: &str) -> Columns<UsageRow> {
    let UsageReport { period, items, .. } = report;
    let (from, to, observed) = (utc(period.from), utc(period.to), period.observed_seconds);
    let mut columns = Columns::<UsageRow>::new(resources)
        .csv("name", |row| row.part.name.clone().unwrap_or_default())
        .table(left(1, title).name(), |row| row.part.title().to_string())
        .csv("kind", |row| match row.part.kind {
            UsagePartKind::Named => "named",
            UsagePartKind::Unset => "unset",
            UsagePartKind::Unknown => "unknown",
            UsagePartKind::Other => "other",
        })
        .csv_by_resource(hours_header, |row, name| or_empty(row.usage.hours.get(name)))
        .each_resource(|columns, name| {
            columns
                .table(right(2, &ResourceHours::title(&name)), move |row| hours(&row.usage, &name))
        });
    if items.iter().any(|row| row.usage.capacity_hours.is_some()) {
        columns = columns.csv_by_resource(
            |name| format!("capacity_{}", hours_header(name)),
            |row, name| or_empty(row.usage.capacity_hours.as_ref().and_then(|sum| sum.get(name))),
        );
    }
    columns
        .csv_amounts("peak_", |row, name| {
            or_empty(row.usage.peak.as_ref().map(|peak| peak.get(name)))
        })
        .csv("from", move |_| from.clone())
        .csv("to", move |_| to.clone())
        .csv("observed_seconds", move |_| observed)
}

/// The hours of one resource, rounded for people.
pub fn hours(usage: &ResourceHours, resource: &ResourceName) -> String {
    ResourceHours::text(usage.of(resource))
}

impl Csv {
    /// A row for each point. A gap has no row.
    pub(crate) fn history(history: &UsageHistory) -> CsvResult {
        let header = |what: &str| format!("{what}_{}", amount_header(&history.resource));
        let mut columns = Columns::<HistoryPoint>::new(&[])
            .csv("from", |point| utc(point.from))
            .csv("to", |point| utc(point.to))
            .csv("observed_seconds", |point| point.observed_seconds)
            .csv(&header("used"), |point| point.used)
            .csv(&header("peak"), |point| point.peak)
            .csv(&header("capacity"), |point| or_empty(point.capacity))
            .csv(&header("guaranteed"), |point| or_empty(point.guaranteed))
            .csv(&header("max"), |point| match (point.guaranteed, point.max) {
                (Some(_), None) => format::NOT_APPLICABLE.into(),
                (_, max) => or_empty(max),
            });
        for (place, part) in history.parts.iter().enumerate() {
            let header = format!("used:{}", part.title());
            columns = columns.csv(&header, move |point| or_empty(point.parts.get(place)));
        }
        Self::of_rows(columns, history.points.clone(), Paging::ALL)
    }

    pub(crate) fn usage(report: UsageReport) -> CsvResult {
        Self::of_rows(usage(&report, &report.period.resources, ""), report.items, Paging::ALL)
    }
}

fn hours_header(resource: &ResourceName) -> String {
    let unit = if resource.unit() == Unit::Bytes { "_gib" } else { "" };
    format!("{}{unit}_hours", resource_header(resource))
}

#[cfg(test)]
mod tests {
    use allot_model::report::{Period, UsagePart};

    use super::*;

    #[test]
    fn a_row_has_its_figures_and_its_observed_time() {
        let (cpu, gpu) = (ResourceName::cpu(), ResourceName::gpu());
        let (from, to, observed_seconds) = (1_767_225_600, 1_767_226_500, 900);
        let (resources, labels, notes) = (vec![cpu.clone(), gpu.clone()], Vec::new(), Vec::new());
        let period = Period { from, to, observed_seconds, durable: true, resources, labels, notes };
        let point = HistoryPoint {
            from,
            to,
            observed_seconds,
            used: 3.0,
            peak: 7,
            capacity: None,
            guaranteed: Some(0.0),
            max: None,
            parts: Vec::new(),
        };
        let chart = UsageHistory {
            period: period.clone(),
            resource: gpu.clone(),
            parts: Vec::new(),
            points: vec![point],
        };
        assert_eq!(
            Csv::history(&chart).unwrap().map(Result::unwrap).collect::<String>(),
            "from,to,observed_seconds,used_gpu,peak_gpu,capacity_gpu,guaranteed_gpu,max_gpu\n\
             2026-01-01T00:00:00Z,2026-01-01T00:15:00Z,900,3,7,,0,N/A\n"
        );

        let usage = ResourceHours {
            hours: [(cpu.clone(), 0.4), (gpu.clone(), 0.3)].into(),
            amount_seconds: Default::default(),
            capacity_hours: None,
            peak: Some([(cpu, 8000), (gpu, 6)].into_iter().collect()),
        };
        let part = UsagePart { kind: UsagePartKind::Named, name: Some("u1".into()) };
        let items = vec![UsageRow { part, usage: usage.clone() }];
        let csv = Csv::usage(UsageReport { period, total: 1, sum: usage, items }).unwrap();
        let csv: String = csv.map(Result::unwrap).collect();
        assert_eq!(
            csv.lines().take(2).collect::<Vec<_>>(),
            [
                "name,kind,cpu_hours,gpu_hours,peak_cpu_milli,peak_gpu,from,to,observed_seconds",
                "u1,named,0.4,0.3,8000,6,2026-01-01T00:00:00Z,2026-01-01T00:15:00Z,900"
            ]
        );
    }
}
