//! The columns of a simulation's waits and utilisation.

use allot_model::ResourceName;
use allot_model::format::{self, resource_title};
use allot_model::query::Paging;
use allot_model::report::{QueueWaits, Utilisation};

use super::{Columns, Csv, CsvResult, left, or_empty, right};

/// How long each queue's tasks waited.
pub fn waits() -> Columns<QueueWaits> {
    let wait = |milliseconds: Option<u64>| or_empty(milliseconds.map(duration));
    Columns::<QueueWaits>::new(&[])
        .both("queue", left(1, "Queue"), |row| row.queue.clone())
        .count("started", right(2, "Started"), |row| row.started)
        .count("waiting", right(7, "Still waiting"), |row| row.waiting)
        .count("preempted", right(6, "Preempted"), |row| row.preempted)
        .csv("median_milliseconds", |row| or_empty(row.median_ms))
        .table(right(3, "Median"), move |row| wait(row.median_ms))
        .csv("p95_milliseconds", |row| or_empty(row.p95_ms))
        .table(right(4, "P95"), move |row| wait(row.p95_ms))
        .csv("max_milliseconds", |row| or_empty(row.max_ms))
        .table(right(5, "Longest"), move |row| wait(row.max_ms))
}

/// How full each partition was, with a row for each of its resources.
pub fn utilisation() -> Columns<(Utilisation, ResourceName)> {
    let percent = |share: Option<&f64>| or_empty(share.map(|share| format!("{share:.1}%")));
    Columns::<(Utilisation, ResourceName)>::new(&[])
        .both("partition", left(1, "Partition"), |(row, _)| row.partition.clone())
        .csv("resource", |(_, name)| name.clone())
        .table(left(2, "Resource"), |(_, name)| resource_title(name).to_owned())
        .csv("mean_percent", |(row, name)| or_empty(row.mean.get(name)))
        .table(right(3, "Mean"), move |(row, name)| percent(row.mean.get(name)))
        .csv("peak_percent", |(row, name)| or_empty(row.peak.get(name)))
        .table(right(4, "Peak"), move |(row, name)| percent(row.peak.get(name)))
        .csv("last_percent", |(row, name)| or_empty(row.last.get(name)))
        .table(right(5, "At the end"), move |(row, name)| percent(row.last.get(name)))
}

/// A length of time in its two largest units, as `--until` takes it: `1h30m`, `2m5s`, `1.5s`.
pub fn duration(milliseconds: u64) -> String {
    let seconds = milliseconds / 1000;
    let (large, small) = match seconds {
        0..60 => return format!("{}s", format::number(milliseconds as f64 / 1000.0)),
        60..3600 => ((seconds / 60, 'm'), (seconds % 60, 's')),
        3600..86_400 => ((seconds / 3600, 'h'), (seconds / 60 % 60, 'm')),
        _ => ((seconds / 86_400, 'd'), (seconds / 3600 % 24, 'h')),
    };
    let parts = [large, small].into_iter().filter(|&(number, _)| number > 0);
    parts.map(|(number, unit)| format!("{number}{unit}")).collect()
}

impl Csv {
    pub fn waits(rows: Vec<QueueWaits>, paging: Paging) -> CsvResult {
        Self::of_rows(waits(), rows, paging)
    }

    pub fn utilisation(partitions: &[Utilisation], paging: Paging) -> CsvResult {
        let rows = (partitions.iter())
            .flat_map(|row| row.mean.keys().map(|name| (row.clone(), name.clone())));
        Self::of_rows(utilisation(), rows.collect(), paging)
    }
}
