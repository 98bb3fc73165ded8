//! The columns of a search's results.

use allot_core::{Cluster, query};
use allot_model::query::Paging;
use allot_model::report::{SearchFilter, SearchItem};

use super::{Columns, Csv, CsvResult, left};

pub fn search() -> Columns<SearchItem> {
    Columns::<SearchItem>::new(&[])
        .both("kind", left(1, "Kind"), |row| row.kind.as_str())
        .both("name", left(2, "Name"), |row| row.name.clone())
        .csv("url", |row| row.url.clone())
        .both("detail", left(3, "Detail"), |row| row.detail.clone())
}

impl Csv {
    pub fn search(cluster: &Cluster, filter: &SearchFilter, paging: Paging) -> CsvResult {
        // Ranked once: each chunk of a later offset would rank all earlier rows again.
        let rows = query::search(cluster, filter, paging)?.items;
        Self::of_rows(search(), rows, Paging::ALL)
    }
}
