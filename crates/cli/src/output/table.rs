//! Prints tables as kubectl does: aligned columns with no borders. Control characters are escaped.

use std::io::{self, Write};

use allot_model::format::printable;
use allot_server::columns::{Align, Columns, Heading};
use unicode_width::UnicodeWidthStr;

const GAP: usize = 2;
/// A longer cell shifts the rest of its own row, and does not widen the column.
const MAX_COLUMN_WIDTH: usize = 72;
/// Stands in an empty cell, so that the eye can follow a row.
const EMPTY_CELL: &str = "-";

pub struct Table<'a, Row> {
    rows: &'a [Row],
    columns: Vec<Column>,
}

struct Column {
    /// The title, then a cell for each row.
    cells: Vec<String>,
    is_right_aligned: bool,
}

impl<'a, Row> Table<'a, Row> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn text<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a Row) -> T) -> Self {
        self.column(title, Align::Left, |row| cell(row).as_ref().into())
    }

    pub fn number(self, title: &str, cell: impl Fn(&'a Row) -> String) -> Self {
        self.column(title, Align::Right, cell)
    }

    /// Adds a report's own columns.
    pub fn columns(self, columns: Columns<Row>) -> Self
    where
        Row: 'static,
    {
        let columns = columns.into_table();
        columns.iter().fold(self, |table, (heading, cell)| table.headed(heading, cell))
    }

    /// Adds a column as `heading` describes it.
    pub fn headed(self, heading: &Heading, cell: impl Fn(&'a Row) -> String) -> Self {
        let table = self.column(&heading.title, heading.align, cell);
        if heading.is_optional { table.if_any() } else { table }
    }

    /// Keeps only the columns whose printed titles are among `titles`.
    pub fn only(mut self, titles: &[&str]) -> Self {
        self.columns.retain(|column| titles.contains(&column.cells[0].as_str()));
        self
    }

    /// Drops the column that was added last, if all its cells are empty.
    pub fn if_any(mut self) -> Self {
        self.columns.pop_if(|column| column.cells.iter().skip(1).all(|cell| cell == EMPTY_CELL));
        self
    }

    /// Writes the titles and the rows; with no rows, nothing.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.lines().try_for_each(|line| writeln!(out, "{line}"))
    }

    /// Like [`Self::write`], indented to stand under a heading.
    pub fn write_indented(&self, out: &mut dyn Write) -> io::Result<()> {
        self.lines().try_for_each(|line| writeln!(out, "  {line}"))
    }

    /// Writes the table, then the lines of `totals` as a paragraph of their own.
    pub fn write_with(&self, totals: &[String], out: &mut dyn Write) -> io::Result<()> {
        self.write(out)?;
        if !self.rows.is_empty() {
            writeln!(out)?;
        }
        let mut lines = totals.iter().filter(|line| !line.is_empty());
        lines.try_for_each(|line| writeln!(out, "{}", printable(line)))
    }

    /// The titles, then a line for each row; with no rows, nothing.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let widths: Vec<_> = self.columns.iter().map(Column::width).collect();
        let count = if self.rows.is_empty() { 0 } else { self.rows.len() + 1 };
        (0..count).map(move |index| {
            let mut line = String::new();
            for (column, width) in self.columns.iter().zip(&widths) {
                let cell = &column.cells[index];
                let spare = width.saturating_sub(cell.width());
                let before = if column.is_right_aligned { spare } else { 0 };
                line += &" ".repeat(before);
                line += cell;
                line += &" ".repeat(spare - before + GAP);
            }
            line.truncate(line.trim_end().len());
            line
        })
    }

    fn column(mut self, title: &str, align: Align, cell: impl Fn(&'a Row) -> String) -> Self {
        let mut cells: Vec<_> = self.rows.iter().map(cell).collect();
        if align == Align::Slash {
            align_at_slash(&mut cells);
        }
        let cells = cells.iter().map(|cell| if cell.is_empty() { EMPTY_CELL } else { cell });
        let cells = [&*title.to_uppercase()].into_iter().chain(cells).map(printable).collect();
        self.columns.push(Column { cells, is_right_aligned: align != Align::Left });
        self
    }
}

/// Pads what follows ` / ` to one width, so that the slashes line up in a right-aligned column.
fn align_at_slash(cells: &mut [String]) {
    let widths = cells.iter().filter_map(|cell| Some(cell.split_once(" / ")?.1.len()));
    let width = widths.max().unwrap_or(0);
    for cell in cells {
        if let Some((used, capacity)) = cell.split_once(" / ") {
            *cell = format!("{used} / {capacity:>width$}");
        }
    }
}

impl Column {
    fn width(&self) -> usize {
        let widths = self.cells.iter().map(|cell| cell.width());
        widths.filter(|&width| width <= MAX_COLUMN_WIDTH).max().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_what_a_terminal_shows() {
        let rows = [("节点", Some((8, 128))), ("a\tb", Some((16, 32))), ("long-name", None)];
        let mut out = Vec::new();
        Table::new(&rows)
            .text("Name", |row| row.0)
            .text("Unused", |_| "")
            .if_any()
            .column("CPU", Align::Slash, |row| {
                row.1.map(|(part, whole)| format!("{part} / {whole}")).unwrap_or_default()
            })
            .write(&mut out)
            .unwrap();
        let lines = [
            "NAME            CPU",
            "节点        8 / 128",
            "a\\tb       16 /  32",
            "long-name         -",
        ];
        assert_eq!(String::from_utf8(out).unwrap().lines().collect::<Vec<_>>(), lines);
    }
}
