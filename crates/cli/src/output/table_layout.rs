//! Fits a table's columns to the screen.
//!
//! Invariant: no figure is ever cut. Room comes from minor columns, then from wrapping phrases and
//! shortening names, and last from other columns. A table of essential columns alone may overflow.

use allot_server::columns::{Content, Importance};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::text;
use crate::terminal::Screen;

/// Stands in an empty cell, so that the eye can follow a row.
pub const EMPTY_CELL: &str = "-";
const GAP: usize = 2;
/// A longer name shifts the rest of its own row, and does not widen the column.
const MAX_COLUMN_WIDTH: usize = 72;
/// Names and phrases are narrowed to this before a minor column goes.
const COMFORTABLE_WIDTH: usize = 34;
/// And to this before any other column goes.
const MIN_WIDTH: usize = 24;
/// With less room, a last column of prose goes under its row.
const MIN_LAST_PROSE_WIDTH: usize = 48;
const UNDER_ROW_INDENT: &str = "    ";

pub struct Column {
    /// The title, then a cell for each row.
    pub cells: Vec<String>,
    pub is_right_aligned: bool,
    pub content: Content,
    pub importance: Importance,
}

impl Column {
    pub fn title(&self) -> &str {
        &self.cells[0]
    }

    fn width(&self) -> usize {
        let widths = self.cells.iter().map(|cell| cell.width());
        let counts = |&width: &usize| width <= MAX_COLUMN_WIDTH || self.content == Content::Prose;
        widths.filter(counts).max().unwrap_or(0)
    }
}

struct SizedColumn<'a> {
    column: &'a Column,
    width: usize,
    /// Whether its cells may be wrapped or shortened.
    is_flexible: bool,
}

impl SizedColumn<'_> {
    fn narrowed_to(&self, width: usize) -> usize {
        let floor = width.max(self.column.title().width());
        if self.is_flexible { self.width.min(floor) } else { self.width }
    }

    /// The lines of one cell, unpadded.
    fn cell(&self, index: usize) -> Vec<String> {
        let cell = &self.column.cells[index];
        match self.column.content {
            _ if !self.is_flexible || cell.width() <= self.width => vec![cell.clone()],
            Content::Prose => text::wrap(self.width, "", cell),
            _ => vec![shorten(cell, self.width)],
        }
    }
}

pub struct Layout<'a> {
    columns: Vec<SizedColumn<'a>>,
    /// A last column of prose that goes under each row, with no title.
    under_row: Option<&'a Column>,
    width: usize,
    prose_end: usize,
    /// The titles of the columns that there is no room for, from left to right.
    pub dropped: Vec<&'a str>,
}

impl<'a> Layout<'a> {
    /// A last column of prose ends by `prose_end`, which is at most the screen's width.
    pub fn fit(
        all: &'a [Column],
        Screen { width, is_terminal }: Screen,
        prose_end: usize,
        may_drop: bool,
    ) -> Self {
        let sized = all.iter().map(|column| {
            let is_name = column.content == Content::Name;
            let is_flexible = column.content == Content::Prose || (is_name && is_terminal);
            SizedColumn { column, width: column.width(), is_flexible }
        });
        let mut layout = Self {
            columns: sized.collect(),
            under_row: None,
            width,
            prose_end,
            dropped: Vec::new(),
        };
        let last_prose =
            layout.columns.pop_if(|last| last.column.content == Content::Prose && all.len() > 1);
        if may_drop {
            layout.drop_until_it_fits(Importance::Minor, COMFORTABLE_WIDTH);
            layout.drop_until_it_fits(Importance::Normal, MIN_WIDTH);
            let is_kept = |column: &Column| {
                let mut kept = layout.columns.iter().chain(&last_prose);
                kept.any(|sized| std::ptr::eq(sized.column, column))
            };
            let mut dropped: Vec<_> =
                all.iter().filter(|column| !is_kept(column)).map(Column::title).collect();
            dropped.dedup();
            layout.dropped = dropped;
        }
        layout.narrow();
        if let Some(mut last) = last_prose {
            let room = prose_end.saturating_sub(layout.width_at(usize::MAX) + GAP);
            if room >= last.width.min(MIN_LAST_PROSE_WIDTH) {
                last.width = last.width.min(room);
                layout.columns.push(last);
            } else {
                layout.under_row = Some(last.column);
            }
        }
        layout
    }

    /// The table's width, were its flexible columns no wider than `flexible`.
    fn width_at(&self, flexible: usize) -> usize {
        let widths = self.columns.iter().map(|column| column.narrowed_to(flexible) + GAP);
        widths.sum::<usize>().saturating_sub(GAP)
    }

    /// Drops columns of one importance from the right. The first column names the row, and stays.
    fn drop_until_it_fits(&mut self, importance: Importance, flexible: usize) {
        while self.width_at(flexible) > self.width
            && let Some(index @ 1..) =
                self.columns.iter().rposition(|sized| sized.column.importance == importance)
        {
            self.columns.remove(index);
        }
    }

    /// Narrows the flexible columns as little as it takes.
    fn narrow(&mut self) {
        let widest = self.columns.iter().map(|column| column.width).max().unwrap_or(0);
        let mut tried = (MIN_WIDTH..=widest.min(self.width)).rev();
        let flexible = tried.find(|&flexible| self.width_at(flexible) <= self.width);
        for column in &mut self.columns {
            column.width = column.narrowed_to(flexible.unwrap_or(MIN_WIDTH));
        }
    }

    /// The lines of the titles, which have `index` 0, or of a row.
    pub fn lines(&self, index: usize) -> Vec<String> {
        let cells: Vec<_> = self.columns.iter().map(|column| column.cell(index)).collect();
        let line = |number: usize| {
            let mut line = String::new();
            for (SizedColumn { column, width, .. }, cell) in self.columns.iter().zip(&cells) {
                let part = cell.get(number).map_or("", String::as_str);
                let spare = width.saturating_sub(part.width());
                let before = if column.is_right_aligned { spare } else { 0 };
                line += &" ".repeat(before);
                line += part;
                line += &" ".repeat(spare - before + GAP);
            }
            line.truncate(line.trim_end().len());
            line
        };
        let mut lines: Vec<_> =
            (0..cells.iter().map(Vec::len).max().unwrap_or(0)).map(line).collect();
        if let Some(Column { cells, .. }) = self.under_row
            && index > 0
            && cells[index] != EMPTY_CELL
        {
            lines.extend(text::wrap(self.prose_end, UNDER_ROW_INDENT, &cells[index]));
        }
        lines
    }
}

/// `name` in at most `width` columns, with `…` for its middle. Most of the room goes to its start,
/// where the names of nodes differ.
fn shorten(name: &str, width: usize) -> String {
    fn within(chars: impl Iterator<Item = char>, mut room: usize) -> Vec<char> {
        let fits =
            |c: &char| room.checked_sub(c.width().unwrap_or(0)).map(|left| room = left).is_some();
        chars.take_while(fits).collect()
    }
    let tail = width / 3;
    let start = within(name.chars(), width.saturating_sub(tail + 1));
    let end = within(name.chars().rev(), tail);
    start.into_iter().chain(['…']).chain(end.into_iter().rev()).collect()
}
