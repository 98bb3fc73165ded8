//! Writes a report's columns as CSV, for downloads and for the CLI alike.
//!
//! Amounts are exact integers whose unit is in the header, and an unlimited max is `N/A`. Rows are
//! fetched a chunk at a time from one snapshot, so memory does not grow with the list.

use allot_model::format::printable;
use allot_model::query::{Paging, QueryError};

use super::Columns;

const ROWS_PER_CHUNK: usize = 2_500;

pub(super) type CsvResult = Result<Csv, QueryError>;

/// One list as CSV: an iterator over the chunks of the file.
///
/// Each constructor fails as its query would, so nothing is written for a bad request.
pub struct Csv {
    /// Lines that have been fetched and not yet returned; at first, the header and the first rows.
    ready: String,
    /// The rows that are still to be fetched.
    rest: Paging,
    fetch: Box<dyn Fn(Paging) -> Result<Vec<String>, QueryError> + Send>,
}

impl Csv {
    pub(super) fn new<Row: 'static>(
        columns: Columns<Row>,
        paging: Paging,
        rows: impl Fn(Paging) -> Result<Vec<Row>, QueryError> + Send + 'static,
    ) -> CsvResult {
        let columns = columns.csv;
        let ready = line(columns.iter().map(|(header, _)| header.clone()));
        let fetch = move |page| {
            let record = |row| line(columns.iter().map(|(_, value)| value(&row)));
            Ok(rows(page)?.into_iter().map(record).collect())
        };
        let mut csv = Self { ready, rest: paging, fetch: Box::new(fetch) };
        csv.fetch_chunk()?;
        Ok(csv)
    }

    /// For rows that are in memory already.
    pub(super) fn of_rows<Row: Clone + Send + 'static>(
        columns: Columns<Row>,
        rows: Vec<Row>,
        paging: Paging,
    ) -> CsvResult {
        Self::new(columns, paging, move |page| Ok(page.cut(&rows).cloned().collect()))
    }

    fn fetch_chunk(&mut self) -> Result<(), QueryError> {
        let Paging { offset, limit } = std::mem::replace(&mut self.rest, Paging::first(0));
        let records = (self.fetch)(Paging { offset, limit: limit.min(ROWS_PER_CHUNK) })?;
        if records.len() == ROWS_PER_CHUNK {
            self.rest = Paging { offset: offset + ROWS_PER_CHUNK, limit: limit - ROWS_PER_CHUNK };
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
            && let Err(error) = self.fetch_chunk()
        {
            return Some(Err(error));
        }
        (!self.ready.is_empty()).then(|| Ok(std::mem::take(&mut self.ready)))
    }
}

fn line(fields: impl Iterator<Item = String>) -> String {
    fields.map(|field| cell(&field)).collect::<Vec<_>>().join(",") + "\n"
}

/// `text` as one RFC 4180 field, escaped so that neither a spreadsheet nor a terminal acts on it.
fn cell(text: &str) -> String {
    let mut text = printable(text);
    if text.trim_start().starts_with(['=', '+', '-', '@']) && text.parse::<i64>().is_err() {
        text.insert(0, '\'');
    }
    // Spreadsheets in many locales split at `;`, which would let a formula start mid-cell.
    if text.contains([',', ';', '"']) { format!("\"{}\"", text.replace('"', "\"\"")) } else { text }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cell_is_always_plain_text() {
        for (text, written) in [
            ("a100", "a100"),
            ("-5", "-5"),
            ("-5+1", "'-5+1"),
            ("=SUM(A1)", "'=SUM(A1)"),
            ("  @x", "'  @x"),
            ("\t=1", "\\t=1"),
            ("a\r\n\u{1b}[2J", "a\\r\\n\\u{1b}[2J"),
            ("a;=1", "\"a;=1\""),
            ("+\"a\",b", "\"'+\"\"a\"\",b\""),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
