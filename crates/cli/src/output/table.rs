//! Aligned columns with no rules between them. Every cell is made printable on its way in.

use std::io::{self, Write};

use allot_model::format::printable;
use unicode_width::UnicodeWidthStr;

const GAP: usize = 2;
/// A longer cell pushes its own row along, and does not widen every other.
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
    flush_right: bool,
}

impl<'a, Row> Table<'a, Row> {
    pub fn new(rows: &'a [Row]) -> Self {
        Self { rows, columns: Vec::new() }
    }

    pub fn text<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a Row) -> T) -> Self {
        self.column(title, cell, false)
    }

    pub fn number(self, title: &str, cell: impl Fn(&'a Row) -> String) -> Self {
        self.column(title, cell, true)
    }

    /// A column of `part / whole`, lined up at the stroke.
    pub fn ratio(self, title: &str, cell: impl Fn(&'a Row) -> Option<(String, String)>) -> Self {
        let wholes = self.rows.iter().filter_map(|row| Some(cell(row)?.1.len()));
        let width = wholes.max().unwrap_or(0);
        self.number(title, |row| {
            cell(row).map(|(part, whole)| format!("{part} / {whole:>width$}")).unwrap_or_default()
        })
    }

    /// Drops the latest column if no row has anything in it.
    pub fn if_any(mut self) -> Self {
        self.columns.pop_if(|column| column.cells.iter().skip(1).all(|cell| cell == EMPTY_CELL));
        self
    }

    /// Writes the titles and the rows; with no rows, nothing.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.lines().try_for_each(|line| writeln!(out, "{line}"))
    }

    /// The same, under a heading.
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

    fn lines(&self) -> impl Iterator<Item = String> {
        let widths: Vec<_> = self.columns.iter().map(Column::width).collect();
        let count = if self.rows.is_empty() { 0 } else { self.rows.len() + 1 };
        (0..count).map(move |index| {
            let mut line = String::new();
            for (column, width) in self.columns.iter().zip(&widths) {
                let cell = &column.cells[index];
                let spare = width.saturating_sub(cell.width());
                let (before, after) = if column.flush_right { (spare, 0) } else { (0, spare) };
                line.extend(
                    [&" ".repeat(before), cell, &" ".repeat(after + GAP)].map(String::as_str),
                );
            }
            line.truncate(line.trim_end().len());
            line
        })
    }

    fn column<T: AsRef<str>>(
        mut self,
        title: &str,
        cell: impl Fn(&'a Row) -> T,
        flush_right: bool,
    ) -> Self {
        let cells = self.rows.iter().map(|row| match cell(row).as_ref() {
            "" => EMPTY_CELL.into(),
            text => printable(text),
        });
        let cells = [printable(&title.to_uppercase())].into_iter().chain(cells).collect();
        self.columns.push(Column { cells, flush_right });
        self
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
            .ratio("CPU", |row| row.1.map(|(part, whole)| (part.to_string(), whole.to_string())))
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
