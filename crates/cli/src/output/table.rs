//! Prints tables as kubectl does: aligned columns with no borders. Control characters are escaped.

use std::io::{self, Write};

use allot_model::format::printable;
use allot_server::columns::{Align, Columns, Content, Heading, Importance};
use unicode_width::UnicodeWidthStr;

use super::table_layout::{Column, EMPTY_CELL, Layout};
use super::{RowFlags, text};
use crate::terminal::Screen;

pub struct Table<'a, Row> {
    rows: &'a [Row],
    columns: Vec<Column>,
    screen: Screen,
    /// Whether columns may be left out for want of room. That needs a flag that brings them back.
    may_drop_columns: bool,
    /// Where a last column of prose must end, if before the screen does.
    prose_end: usize,
    /// The titles of the columns of zeros that were left out.
    zero_columns: Vec<String>,
}

impl<'a, Row> Table<'a, Row> {
    pub fn new(rows: &'a [Row]) -> Self {
        let (columns, zero_columns, screen) = (Vec::new(), Vec::new(), Screen::of_stdout());
        Self { rows, columns, screen, may_drop_columns: false, prose_end: usize::MAX, zero_columns }
    }

    pub fn text<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a Row) -> T) -> Self {
        self.column(title, Align::Left, |row| cell(row).as_ref().into())
    }

    /// A column of names, which a narrow terminal shows shortened.
    pub fn name<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a Row) -> T) -> Self {
        self.text(title, cell).change_last(|column| column.content = Content::Name)
    }

    /// A column of phrases, which wrap.
    pub fn prose<T: AsRef<str>>(self, title: &str, cell: impl Fn(&'a Row) -> T) -> Self {
        self.text(title, cell).change_last(|column| column.content = Content::Prose)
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
        let table = self.column(&heading.title, heading.align, cell).change_last(|column| {
            (column.content, column.importance) = (heading.content, heading.importance);
        });
        if heading.is_optional { table.if_any() } else { table }
    }

    /// Keeps only the columns whose printed titles pass `is_kept`.
    pub fn retain(mut self, is_kept: impl Fn(&str) -> bool) -> Self {
        self.columns.retain(|column| is_kept(column.title()));
        self
    }

    /// Drops the column that was added last, if all its cells are empty.
    pub fn if_any(mut self) -> Self {
        self.columns.pop_if(|column| column.cells.iter().skip(1).all(|cell| cell == EMPTY_CELL));
        self
    }

    /// Leaves out columns of zeros, and those that do not fit, unless `flags` ask for them.
    pub fn folded(mut self, flags: &RowFlags) -> Self {
        if !flags.all && !self.rows.is_empty() {
            let is_zero = |column: &mut Column| {
                column.importance != Importance::Essential
                    && column.cells.iter().skip(1).all(|cell| cell == EMPTY_CELL || cell == "0")
            };
            let zeros = self.columns.extract_if(1.min(self.columns.len()).., is_zero);
            self.zero_columns = zeros.map(|column| column.title().into()).collect();
        }
        self.fitted(flags)
    }

    /// Leaves out the columns that do not fit, unless `flags` ask for them.
    pub fn fitted(mut self, flags: &RowFlags) -> Self {
        if flags.wide {
            self.screen = Screen::UNLIMITED;
        }
        Self { may_drop_columns: true, ..self }
    }

    /// Wraps the last column, if it is prose, where the paragraphs around the table wrap.
    pub fn among_paragraphs(self) -> Self {
        Self { prose_end: text::MAX_WIDTH, ..self }
    }

    /// Writes the titles and the rows; with no rows, nothing.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_after("", out)
    }

    /// Like [`Self::write`], indented to stand under a heading.
    pub fn write_indented(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_after("  ", out)
    }

    /// Writes the table, then the lines of `totals` as a paragraph of their own.
    pub fn write_with(&self, totals: &[String], out: &mut dyn Write) -> io::Result<()> {
        let notes = self.write_rows("", out)?;
        if !self.rows.is_empty() {
            writeln!(out)?;
        }
        let mut lines = notes.iter().chain(totals).filter(|line| !line.is_empty());
        lines.try_for_each(|line| text::wrapped(self.screen.width, "", line, out))
    }

    fn write_after(&self, indent: &str, out: &mut dyn Write) -> io::Result<()> {
        let notes = self.write_rows(indent, out)?;
        notes.iter().try_for_each(|note| text::wrapped(self.screen.width, indent, note, out))
    }

    /// Returns a sentence for each kind of column that is left out.
    fn write_rows(&self, indent: &str, out: &mut dyn Write) -> io::Result<Vec<String>> {
        if self.rows.is_empty() {
            return Ok(Vec::new());
        }
        let [width, prose_end] = [self.screen.width, self.prose_end.min(self.screen.width)]
            .map(|width| width.saturating_sub(indent.len()));
        let screen = Screen { width, ..self.screen };
        let layout = Layout::fit(&self.columns, screen, prose_end, self.may_drop_columns);
        for index in 0..=self.rows.len() {
            layout.lines(index).iter().try_for_each(|line| writeln!(out, "{indent}{line}"))?;
        }
        let (zeros, dropped) = (self.zero_columns.join(", "), layout.dropped.join(", "));
        let notes = [
            (!zeros.is_empty())
                .then(|| format!("Left out, as all zero or empty: {zeros} (--all).")),
            (!dropped.is_empty())
                .then(|| format!("Left out, for want of room: {dropped} (--wide).")),
        ];
        Ok(notes.into_iter().flatten().collect())
    }

    fn change_last(mut self, change: impl FnOnce(&mut Column)) -> Self {
        if let Some(column) = self.columns.last_mut() {
            change(column);
        }
        self
    }

    fn column(mut self, title: &str, align: Align, cell: impl Fn(&'a Row) -> String) -> Self {
        let mut cells: Vec<_> = self.rows.iter().map(cell).collect();
        if align == Align::Slash {
            align_at_slash(&mut cells);
        }
        let cells = cells.iter().map(|cell| if cell.is_empty() { EMPTY_CELL } else { cell });
        self.columns.push(Column {
            cells: [&*title.to_uppercase()].into_iter().chain(cells).map(printable).collect(),
            is_right_aligned: align != Align::Left,
            content: Content::Exact,
            importance: Importance::Normal,
        });
        self
    }
}

/// Pads what follows ` / ` to one width, so that the slashes line up in a right-aligned column.
fn align_at_slash(cells: &mut [String]) {
    let widths = cells.iter().filter_map(|cell| Some(cell.split_once(" / ")?.1.width()));
    let width = widths.max().unwrap_or(0);
    for cell in cells {
        if let Some((used, capacity)) = cell.split_once(" / ") {
            *cell = format!("{used} / {capacity:>width$}");
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lines<Row>(table: Table<'_, Row>, width: usize, is_terminal: bool) -> Vec<String> {
        let mut out = Vec::new();
        Table { screen: Screen { width, is_terminal }, ..table }.write(&mut out).unwrap();
        String::from_utf8(out).unwrap().lines().map(Into::into).collect()
    }

    #[test]
    fn columns_line_up_by_what_a_terminal_shows() {
        let rows = [("节点", Some((8, 128))), ("a\tb", Some((16, 32))), ("long-name", None)];
        let table =
            Table::new(&rows).text("Name", |row| row.0).text("Unused", |_| "").if_any().column(
                "CPU",
                Align::Slash,
                |row| row.1.map(|(part, whole)| format!("{part} / {whole}")).unwrap_or_default(),
            );
        let expected = [
            "NAME            CPU",
            "节点        8 / 128",
            "a\\tb       16 /  32",
            "long-name         -",
        ];
        assert_eq!(lines(table, 80, true), expected);
    }

    #[test]
    fn only_a_terminal_gets_shortened_names_and_no_figure_is_cut() {
        let rows = ["ip-10-42-106-62.us-west-2.compute.internal"];
        let table = || Table::new(&rows).name("Name", |row| row).number("CPU", |_| "1,234".into());
        assert_eq!(lines(table(), 32, true)[1], "ip-10-42-106-62.…internal  1,234");
        assert_eq!(lines(table(), 32, false)[1], format!("{}  1,234", rows[0]));
    }

    #[test]
    fn a_last_column_of_prose_goes_under_its_row_if_there_is_no_room_beside_it() {
        let rows = [("a", "It waits, since no node that it may use has room for it."), ("b", "")];
        let table = Table::new(&rows).name("Id", |row| row.0).prose("Why", |row| row.1);
        let expected =
            ["ID", "a", "    It waits, since no node that it may", "    use has room for it.", "b"];
        assert_eq!(lines(table, 40, true), expected);
    }
}
