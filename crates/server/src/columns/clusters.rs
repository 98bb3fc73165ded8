//! The columns of the list of clusters. A cluster that has not been read has empty figures.

use allot_model::format::{self, integer};
use allot_model::query::Paging;
use allot_model::report::ClusterRow;
use allot_model::report::wording::sum_resources;
use allot_model::{ResourceName, Resources};

use super::{Columns, Csv, CsvResult, Heading, by_prominence, left, or_empty, right};

pub fn clusters(resources: &[ResourceName]) -> Columns<ClusterRow> {
    let age = |row: &ClusterRow| or_empty(row.source.age_seconds.map(format::duration));
    let state = |row: &ClusterRow| if row.source.stale.is_some() { "not read" } else { "" };
    Columns::<ClusterRow>::new(resources)
        .both("name", left(1, "Name"), |row| row.source.name.clone())
        .both("description", left(2, "Source").name().minor(), |row| row.source.description.clone())
        .both("version", left(3, "Version").minor().optional(), |row| {
            or_empty(row.source.version.as_ref())
        })
        .csv("live", |row| row.source.live)
        .csv("age_seconds", |row| or_empty(row.source.age_seconds))
        .table(right(8, "Age").optional(), age)
        .csv("stale", |row| or_empty(row.source.stale.as_ref()))
        .table(left(9, "State").essential().optional(), state)
        .optional_count("nodes", right(4, "Nodes"), |row| Some(row.totals.as_ref()?.nodes))
        .optional_count("running_apps", right(6, "Running apps"), |row| {
            Some(row.apps.as_ref()?.running)
        })
        .optional_count("waiting_apps", right(7, "Waiting apps").essential(), |row| {
            Some(row.apps.as_ref()?.waiting)
        })
        .csv_amounts("", |row, name| {
            or_empty(row.totals.as_ref().map(|sum| sum.capacity.get(name)))
        })
        .csv_amounts("used_", |row, name| {
            or_empty(row.totals.as_ref().map(|sum| sum.used.get(name)))
        })
        .table_usage(5, |row| row.totals.as_ref().map(|sum| (&sum.used, &sum.capacity)))
}

/// The capacity of all of `rows`, which lists every resource that any of them has.
pub fn total_capacity(rows: &[ClusterRow]) -> Resources {
    sum_resources(rows.iter().flat_map(|row| &row.totals).map(|totals| &totals.capacity))
}

type OptionalCount = fn(&ClusterRow) -> Option<u64>;

impl Columns<ClusterRow> {
    /// A column of counts that is empty for a cluster that has not been read.
    fn optional_count(self, header: &str, heading: Heading, value: OptionalCount) -> Self {
        self.csv(header, move |row| or_empty(value(row)))
            .table(heading, move |row| or_empty(value(row).map(|count| integer(count.into()))))
    }
}

impl Csv {
    pub fn clusters(rows: Vec<ClusterRow>, paging: Paging) -> CsvResult {
        Self::of_rows(clusters(&by_prominence(&total_capacity(&rows))), rows, paging)
    }
}
