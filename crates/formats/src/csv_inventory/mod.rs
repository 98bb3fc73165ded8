//! A node inventory as CSV, as people and spreadsheets save it.
//!
//! Every row below the header becomes a node or an error, apart from those that are empty, repeat
//! the header or give totals.

mod amount;
mod column;
mod gres;
mod row_reader;
mod state;

use std::fmt::Display;
use std::io::Read;

use csv::{ReaderBuilder, StringRecord};

use self::amount::NumberFormat;
use self::row_reader::RowReader;
use crate::limits::{COLUMNS, ENTRIES};
use crate::syntax::LineCounter;
use crate::{Definitions, FileError, FileId, ReadError};

/// How many rows are searched for the header.
const MAX_HEADER_ROW: usize = 50;

/// Columns that show a table to be a trace of tasks, whose resource columns are requests.
const TRACE_COLUMNS: [&str; 8] = [
    "job_id",
    "job_name",
    "pod_name",
    "pod_phase",
    "scheduled_time",
    "submit_time",
    "task_id",
    "task_name",
];

/// A row that is appended to the text. The parser accepts a quote that is never closed, and only
/// the loss of this row shows it.
const SENTINEL_ROW: &str = "\0";

pub struct CsvInventory<'a> {
    text: &'a str,
    delimiter: u8,
    /// The header's position among the rows that are not empty.
    header: usize,
}

struct Row {
    line: usize,
    cells: StringRecord,
}

impl Row {
    fn cells(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(str::trim)
    }

    /// The number of cells up to the last one that is not empty.
    fn width(&self) -> usize {
        let filled = self.cells().enumerate().filter(|(_, cell)| !cell.is_empty());
        filled.last().map_or(0, |(index, _)| index + 1)
    }

    /// Whether most rows `below` are as wide as this, and have figures under its resources.
    /// Prose may list `cpu, memory` too, but it does not go on like that.
    fn is_header_of(&self, below: &[Self]) -> bool {
        let is_figure = |(title, cell): (&str, &str)| {
            cell.starts_with(|c: char| c.is_ascii_digit()) && column::is_resource(title)
        };
        let width = self.width();
        let fits =
            |row: &Self| row.cells.len() >= width && self.cells().zip(row.cells()).any(is_figure);
        let below = || below.iter().filter(|row| !row.is_sentinel());
        below().filter(|row| fits(row)).count() * 2 >= below().count().max(1)
    }

    fn is_sentinel(&self) -> bool {
        self.cells.iter().eq([SENTINEL_ROW])
    }
}

/// The rows that are not empty, and then the sentinel row.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let input = text.as_bytes().chain(&b"\n"[..]).chain(SENTINEL_ROW.as_bytes());
    let mut builder = ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(input);
    let mut lines = LineCounter::new(text);
    // Rows of any length, from valid text in memory: no error is possible.
    let rows = reader.into_records().map_while(Result::ok).map(move |cells| {
        // The parser's position is before any line breaks that it skipped.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let rest = text.get(position..).unwrap_or(&text[text.len()..]);
        Row { line: lines.of(rest.trim_start_matches(['\r', '\n'])), cells }
    });
    rows.filter(|row| row.cells().any(|cell| !cell.is_empty()))
}

impl<'a> CsvInventory<'a> {
    /// Finds the header in the first `head` bytes: the row with the most resource columns, under
    /// the delimiter that gives the most.
    pub fn find(text: &'a str, head: usize) -> Option<Self> {
        let declared = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        // Slurm separates cells with `|`. So does a table in Markdown, which starts with one too.
        let is_slurm = text.lines().next().is_some_and(|line| line.find('|') > Some(0));
        let usual = if is_slurm { &b",;\t|"[..] } else { b",;\t" };
        let delimiters =
            declared.filter(u8::is_ascii).map_or(usual.to_vec(), |delimiter| vec![delimiter]);
        let mut best = (0, None);
        for delimiter in delimiters {
            let rows: Vec<_> = rows(&text[..head], delimiter).take(MAX_HEADER_ROW).collect();
            for (header, row) in rows.iter().enumerate().filter(|(_, row)| row.width() > 1) {
                let score = row.cells().filter(|title| column::is_resource(title)).count();
                if score > best.0 && (header == 0 || row.is_header_of(&rows[header + 1..])) {
                    best = (score, Some(Self { text, delimiter, header }));
                }
            }
        }
        best.1
    }

    pub fn read(&self, file: FileId, defs: &mut Definitions) -> Result<(), ReadError> {
        let broken = |line, message: &dyn Display| ReadError::Invalid(FileError::at(line, message));
        let rows = || rows(self.text, self.delimiter).skip(self.header);
        let header = rows().next().ok_or_else(|| ReadError::unrecognized("the file is empty"))?;
        COLUMNS.check(header.width()).map_err(|refusal| broken(header.line, &refusal))?;
        if let Some(title) =
            header.cells().map(column::words).find(|title| TRACE_COLUMNS.contains(&&**title))
        {
            let why = format!("its column `{title}` shows a list of tasks, not of nodes");
            return Err(ReadError::unrecognized(why));
        }

        let any_cell = |index, test: fn(&str) -> bool| {
            rows().skip(1).any(|row| row.cells().nth(index).is_some_and(test))
        };
        let columns = column::read_header(&header, any_cell, file.line(header.line), defs);
        let mut number_format = NumberFormat::new(self.delimiter);
        let mut last = None;
        for (above, row) in rows().skip(1).enumerate() {
            if !row.is_sentinel() {
                ENTRIES.check(above + 1).map_err(|refusal| broken(row.line, &refusal))?;
            }
            let cells = columns.iter().zip(row.cells());
            cells
                .filter(|(column, _)| column.is_resource())
                .for_each(|(_, cell)| number_format.learn(cell));
            last = Some(row);
        }
        match last {
            Some(row) if row.is_sentinel() => {}
            last => {
                let line = last.map_or(header.line, |row| row.line);
                return Err(broken(line, &"a quote is never closed; the file may be cut off"));
            }
        }

        let mut reader = RowReader::new(&header, columns, number_format, file, defs);
        let mut body = rows().skip(1).filter(|row| !row.is_sentinel()).peekable();
        if body.peek().is_none() {
            return Err(broken(header.line, &"no rows follow the header; the file may be cut off"));
        }
        body.for_each(|row| reader.row(&row));
        Ok(())
    }
}
