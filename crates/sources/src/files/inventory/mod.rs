//! A node inventory as CSV, as people and spreadsheets save it.
//!
//! Every row below the header becomes a node or an error, apart from those that are empty, repeat
//! the header or give totals.

mod amount;
mod column;

use std::io::Read;

use allot_model::format::{count, excerpt};
use allot_model::spec::NodeSpec;
use csv::{ReaderBuilder, StringRecord};

use super::content::Unread;
use super::diagnostic::{Fault, FileId, Place};
use super::draft::Draft;
use super::limits::{COLUMNS, ENTRIES};
use super::lines::Lines;
use amount::{AmountError, Notation};
use column::Column;

/// How many rows are searched for the header.
const HEAD_ROWS: usize = 50;

/// Columns that mark a table of work. It has resource columns too, but they are requests.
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

/// A last row that is put after the text. The parser accepts a quote that is never closed, and
/// only the loss of this row shows it.
const END_MARK: &str = "\0";

/// A table whose header has been found.
pub(super) struct Table<'a> {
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
        self.cells()
            .enumerate()
            .filter(|(_, cell)| !cell.is_empty())
            .last()
            .map_or(0, |(i, _)| i + 1)
    }

    /// Whether most rows `below` are as wide as this, and have figures under its resources.
    /// Prose may list `cpu, memory` too, but it does not go on like that.
    fn heads(&self, below: &[Self]) -> bool {
        let is_figure = |(title, cell): (&str, &str)| {
            cell.starts_with(|c: char| c.is_ascii_digit()) && column::is_resource(title)
        };
        let width = self.width();
        let fits =
            |row: &Self| row.cells.len() >= width && self.cells().zip(row.cells()).any(is_figure);
        let below = || below.iter().filter(|row| !row.is_end());
        below().filter(|row| fits(row)).count() * 2 >= below().count().max(1)
    }

    fn is_end(&self) -> bool {
        self.cells.iter().eq([END_MARK])
    }
}

/// The rows that are not empty, and then the end mark.
fn rows(text: &str, delimiter: u8) -> impl Iterator<Item = Row> {
    let marked = text.as_bytes().chain(&b"\n"[..]).chain(END_MARK.as_bytes());
    let mut builder = ReaderBuilder::new();
    let reader = builder.delimiter(delimiter).has_headers(false).flexible(true).from_reader(marked);
    let mut lines = Lines::new(text);
    // Rows of any length, from valid text in memory: no error is possible.
    let rows = reader.into_records().map_while(Result::ok).map(move |cells| {
        // The parser's position is before any line breaks that it skipped.
        let position = cells.position().map_or(0, |position| position.byte() as usize);
        let rest = text.get(position..).unwrap_or(&text[text.len()..]);
        Row { line: lines.of(rest.trim_start_matches(['\r', '\n'])), cells }
    });
    rows.filter(|row| row.cells().any(|cell| !cell.is_empty()))
}

impl<'a> Table<'a> {
    /// Finds the header in the first `head` bytes: the row with the most resource columns, under
    /// the delimiter that gives the most.
    pub fn find(text: &'a str, head: usize) -> Option<Self> {
        let declared = text.strip_prefix("sep=").and_then(|rest| rest.bytes().next());
        let delimiters = declared.filter(u8::is_ascii).map_or(b",;\t".to_vec(), |it| vec![it]);
        let mut best = (0, None);
        for delimiter in delimiters {
            let rows: Vec<_> = rows(&text[..head], delimiter).take(HEAD_ROWS).collect();
            for (header, row) in rows.iter().enumerate().filter(|(_, row)| row.width() > 1) {
                let score = row.cells().filter(|title| column::is_resource(title)).count();
                if score > best.0 && (header == 0 || row.heads(&rows[header + 1..])) {
                    best = (score, Some(Self { text, delimiter, header }));
                }
            }
        }
        best.1
    }

    pub fn read(&self, file: FileId, draft: &mut Draft) -> Result<(), Unread> {
        let broken = |line, message: &str| Unread::Broken(Fault::at(line, message));
        let rows = || rows(self.text, self.delimiter).skip(self.header);
        let header = rows().next().ok_or_else(|| Unread::foreign("the file is empty"))?;
        COLUMNS.check(header.width()).map_err(|refusal| broken(header.line, &refusal))?;
        if let Some(mark) =
            header.cells().map(column::words).find(|it| TRACE_COLUMNS.contains(&&**it))
        {
            let why = format!("its column `{mark}` shows a list of tasks, not of nodes");
            return Err(Unread::foreign(why));
        }

        let columns = column::read_header(&header, file.line(header.line), draft);
        let mut notation = Notation::new(self.delimiter);
        let mut last = None;
        for (above, row) in rows().skip(1).enumerate() {
            if !row.is_end() {
                ENTRIES.check(above + 1).map_err(|refusal| broken(row.line, &refusal))?;
            }
            let cells = columns.iter().zip(row.cells());
            cells.filter(|(it, _)| it.is_resource()).for_each(|(_, cell)| notation.learn(cell));
            last = Some(row);
        }
        match last {
            Some(row) if row.is_end() => {}
            last => {
                let line = last.map_or(header.line, |row| row.line);
                return Err(broken(line, "a quote is never closed; the file may be cut off"));
            }
        }

        let mut reader = Reader { header: &header, columns, notation, file, draft };
        let mut body = rows().skip(1).filter(|row| !row.is_end()).peekable();
        if body.peek().is_none() {
            return Err(broken(header.line, "no rows follow the header; the file may be cut off"));
        }
        body.for_each(|row| reader.row(&row));
        Ok(())
    }
}

struct Reader<'a> {
    header: &'a Row,
    columns: Vec<Column>,
    notation: Notation,
    file: FileId,
    draft: &'a mut Draft,
}

impl Reader<'_> {
    fn row(&mut self, row: &Row) {
        let place = self.file.line(row.line);
        if row.cells().eq(self.header.cells()) {
            return;
        }
        let name = self.columns.iter().zip(row.cells()).find(|(it, _)| matches!(it, Column::Name));
        let name = name.map_or("", |(_, name)| name);
        let caption =
            if name.is_empty() { row.cells().find(|it| !it.is_empty()) } else { Some(name) };
        let caption = caption.unwrap_or_default().trim_end_matches(':');
        if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(caption)) {
            let message = format!("the row `{caption}` is taken for totals, and is not a node");
            return self.draft.warnings.add(place, message);
        }

        if let Err(cause) = self.check_shape(row, name) {
            return self.draft.lose_node(place, cause);
        }
        let mut node = NodeSpec { name: name.into(), ..NodeSpec::default() };
        for (index, cell) in row.cells().enumerate().take(self.columns.len()) {
            self.cell(index, cell, &mut node, place);
        }
        self.draft.add_node(node, None, place);
    }

    fn check_shape(&self, row: &Row, name: &str) -> Result<(), String> {
        let expected = self.columns.len();
        let has = |cells: usize| {
            format!("the row has {} where the header has {expected}", count(cells as u64, "cell"))
        };
        let mut cells = self.columns.iter().zip(row.cells());
        if row.cells.len() < expected {
            Err(format!("{}; the file may be cut off", has(row.cells.len())))
        } else if row.width() > expected {
            Err(format!("{}; put a cell that holds the delimiter in quotes", has(row.width())))
        } else if name.is_empty() {
            Err("the row has no node name".into())
        } else if !cells.any(|(column, cell)| column.is_resource() && !cell.is_empty()) {
            Err(format!("`{}` has no resources; remove the row if it is not a node", excerpt(name)))
        } else {
            Ok(())
        }
    }

    fn cell(&mut self, index: usize, cell: &str, node: &mut NodeSpec, place: Place) {
        let title = || excerpt(self.header.cells().nth(index).unwrap_or_default());
        // A fault of the whole column is reported once, at the header.
        let cause = match &self.columns[index] {
            // Many nodes have no GPU, but none lacks these two.
            Column::Resource { resource, .. }
                if cell.is_empty() && matches!(resource.as_str(), "cpu" | "memory") =>
            {
                return self
                    .draft
                    .warnings
                    .add(place, format!("{}: the cell is empty, so the node has none", title()));
            }
            _ if cell.is_empty() => return,
            Column::Name | Column::Refused { .. } => return,
            Column::Label(key) => return drop(node.labels.insert(key.clone(), cell.into())),
            Column::Untitled => format!("column {} has values but no header", index + 1),
            Column::Resource { resource, unit } => {
                match self.notation.amount(cell, resource, *unit) {
                    Ok(read) => {
                        if let Some(doubt) = read.doubt {
                            self.draft.warnings.add(place, format!("{}: {doubt}", title()));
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
                        return self.draft.errors.add(place, format!("{}: {cause}", title()));
                    }
                }
            }
        };
        self.draft.errors.add(self.file.line(self.header.line), cause);
        self.columns[index] = Column::Refused { resource: self.columns[index].is_resource() };
    }
}
