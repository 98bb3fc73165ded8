//! Lists as CSV, for downloads and for the CLI alike.
//!
//! Amounts are exact integers whose unit is in the header, and an unlimited max is `N/A`. Rows are
//! fetched a part at a time from one snapshot, so memory does not grow with the list.

mod admin;
mod audit;
mod columns;
mod explanations;
mod history;
mod lists;
mod simulation;

use allot_model::query::{QueryError, Window};

use self::columns::Columns;

const ROWS_PER_PART: usize = 2_500;

type Records = Vec<Vec<String>>;

/// One list as CSV: an iterator over the parts of the file.
///
/// Each constructor fails as its query would, so nothing is written for a bad question.
pub struct Csv {
    /// Fetched and not yet given out; at first, the header and the first rows.
    ready: Records,
    /// The rows that are still to be fetched.
    rest: Window,
    fetch: Box<dyn Fn(Window) -> Result<Records, QueryError> + Send>,
}

impl Csv {
    fn new<Row: 'static>(
        columns: Columns<Row>,
        window: Window,
        rows: impl Fn(Window) -> Result<Vec<Row>, QueryError> + Send + 'static,
    ) -> Result<Self, QueryError> {
        let ready = vec![columns.header()];
        let fetch = move |part| Ok(rows(part)?.iter().map(|row| columns.record(row)).collect());
        let mut csv = Self { ready, rest: window, fetch: Box::new(fetch) };
        csv.fetch_part()?;
        Ok(csv)
    }

    fn fetch_part(&mut self) -> Result<(), QueryError> {
        let Window { offset, limit } = std::mem::replace(&mut self.rest, Window::first(0));
        let records = (self.fetch)(Window { offset, limit: limit.min(ROWS_PER_PART) })?;
        if records.len() == ROWS_PER_PART {
            self.rest = Window { offset: offset + ROWS_PER_PART, limit: limit - ROWS_PER_PART };
        }
        self.ready.extend(records);
        Ok(())
    }
}

impl Iterator for Csv {
    type Item = Result<String, QueryError>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.ready.is_empty()
            && self.rest.limit > 0
            && let Err(error) = self.fetch_part()
        {
            return Some(Err(error));
        }
        let part: String = self.ready.drain(..).map(|cells| cells.join(",") + "\n").collect();
        (!part.is_empty()).then_some(Ok(part))
    }
}
