//! A node inventory as CSV, as people and spreadsheets save it.
//!
//! Every row below the header becomes a node or an error, apart from those that are empty, repeat
//! the header or give totals.

mod amount;
mod column;

use std::fmt::Display;
use std::io::Read;

use allot_model::format::{count, excerpt};
use allot_model::spec::NodeSpec;
use csv::{ReaderBuilder, StringRecord};

use self::amount::{AmountError, NumberFormat};
use self::column::Column;
use crate::limits::{COLUMNS, ENTRIES};
use crate::syntax::LineCounter;
use crate::{Definitions, FileError, FileId, Location, ReadError};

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

const TOTALS: [&str; 7] = ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt"];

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
        let delimiters =
            declared.filter(u8::is_ascii).map_or(b",;\t".to_vec(), |delimiter| vec![delimiter]);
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

        let columns = column::read_header(&header, file.line(header.line), defs);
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

        let mut reader = RowReader { header: &header, columns, number_format, file, defs };
        let mut body = rows().skip(1).filter(|row| !row.is_sentinel()).peekable();
        if body.peek().is_none() {
            return Err(broken(header.line, &"no rows follow the header; the file may be cut off"));
        }
        body.for_each(|row| reader.row(&row));
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
enum RowError {
    #[error("the row has {} where the header has {expected}; the file may be cut off", count(*.cells, "cell"))]
    TooShort { cells: u64, expected: usize },
    #[error("the row has {} where the header has {expected}; put a cell that holds the delimiter in quotes", count(*.cells, "cell"))]
    TooLong { cells: u64, expected: usize },
    #[error("the row has no node name")]
    NoName,
    #[error("`{}` has no resources; remove the row if it is not a node", excerpt(.0))]
    NoResources(String),
}

struct RowReader<'a> {
    header: &'a Row,
    columns: Vec<Column>,
    number_format: NumberFormat,
    file: FileId,
    defs: &'a mut Definitions,
}

impl RowReader<'_> {
    fn row(&mut self, row: &Row) {
        let location = self.file.line(row.line);
        if row.cells().eq(self.header.cells()) {
            return;
        }
        let name =
            self.columns.iter().zip(row.cells()).find(|(column, _)| matches!(column, Column::Name));
        let name = name.map_or("", |(_, name)| name);
        let caption =
            if name.is_empty() { row.cells().find(|cell| !cell.is_empty()) } else { Some(name) };
        let caption = caption.unwrap_or_default().trim_end_matches(':');
        if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(caption)) {
            let message = format!("the row `{caption}` is taken for totals, and is not a node");
            return self.defs.warnings.add(location, message);
        }

        if let Err(cause) = self.check_shape(row, name) {
            return self.defs.error_hiding_node(location, cause);
        }
        let mut node = NodeSpec { name: name.into(), ..NodeSpec::default() };
        for (index, cell) in row.cells().enumerate().take(self.columns.len()) {
            self.cell(index, cell, &mut node, location);
        }
        self.defs.add_node(node, None, location);
    }

    fn check_shape(&self, row: &Row, name: &str) -> Result<(), RowError> {
        let expected = self.columns.len();

        let mut cells = self.columns.iter().zip(row.cells());
        if row.cells.len() < expected {
            Err(RowError::TooShort { cells: row.cells.len() as u64, expected })
        } else if row.width() > expected {
            Err(RowError::TooLong { cells: row.width() as u64, expected })
        } else if name.is_empty() {
            Err(RowError::NoName)
        } else if !cells.any(|(column, cell)| column.is_resource() && !cell.is_empty()) {
            Err(RowError::NoResources(name.into()))
        } else {
            Ok(())
        }
    }

    fn cell(&mut self, index: usize, cell: &str, node: &mut NodeSpec, location: Location) {
        let title = || excerpt(self.header.cells().nth(index).unwrap_or_default());
        // An error of the whole column is reported once, at the header.
        let cause = match &self.columns[index] {
            // An empty GPU cell is normal, but a node with no CPU or memory is probably a mistake.
            Column::Resource { resource, .. }
                if cell.is_empty() && matches!(resource.as_str(), "cpu" | "memory") =>
            {
                let message = format!("{}: the cell is empty, so the node has none", title());
                return self.defs.warnings.add(location, message);
            }
            _ if cell.is_empty() => return,
            Column::Name | Column::Invalid { .. } => return,
            Column::Label(key) => return drop(node.labels.insert(key.clone(), cell.into())),
            Column::Untitled => format!("column {} has values but no header", index + 1),
            Column::Resource { resource, unit } => {
                match self.number_format.amount(cell, resource, *unit) {
                    Ok(read) => {
                        if let Some(warning) = read.warning {
                            self.defs.warnings.add(location, format!("{}: {warning}", title()));
                        }
                        return node.resources.set(resource.clone(), read.amount);
                    }
                    Err(AmountError::NoUnit) => format!(
                        "column `{0}` has no unit for `{1}`; write one in the header, as in \
                         `{0} (GiB)`, or in each cell",
                        title(),
                        excerpt(cell)
                    ),
                    Err(cause) => {
                        return self.defs.errors.add(location, format!("{}: {cause}", title()));
                    }
                }
            }
        };
        self.defs.errors.add(self.file.line(self.header.line), cause);
        self.columns[index] = Column::Invalid { resource: self.columns[index].is_resource() };
    }
}
