//! Turns each row below the header into nodes, or into an error on its line.

use std::collections::HashMap;

use allot_model::ResourceName;
use allot_model::format::{count, excerpt};
use allot_model::spec::NodeSpec;

use super::amount::{AmountError, NumberFormat};
use super::column::Column;
use super::{Row, gres, state};
use crate::limits::NODES;
use crate::{Definitions, FileId, Location};

const TOTALS: [&str; 7] = ["total", "totals", "subtotal", "grand total", "sum", "summe", "gesamt"];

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
    #[error("this line is a Markdown code fence; remove it, and the one that opens the file")]
    CodeFence,
    #[error("`{}` is a range of nodes; give one row for each, as `sinfo -N` does, or their number in a `nodes` column", excerpt(.0))]
    NameRange(String),
    #[error("`{}` is not a number of nodes", excerpt(.0))]
    Count(String),
}

/// The number in a row's `cell` of the count column, if the table has that column.
fn node_count(name: &str, cell: Option<&str>) -> Result<Option<u32>, RowError> {
    let is_range = |(_, rest): (&str, &str)| {
        rest.starts_with(|c: char| c.is_ascii_digit())
            && rest.contains(['-', ','])
            && rest.ends_with(']')
    };
    match cell {
        Some(cell) => cell.parse().map(Some).map_err(|_| RowError::Count(cell.into())),
        None if name.split_once('[').is_some_and(is_range) => Err(RowError::NameRange(name.into())),
        None => Ok(None),
    }
}

pub(super) struct RowReader<'a> {
    header: &'a Row,
    columns: Vec<Column>,
    number_format: NumberFormat,
    /// How many counted nodes have been named after each type so far.
    numbered: HashMap<String, u32>,
    file: FileId,
    defs: &'a mut Definitions,
}

impl<'a> RowReader<'a> {
    pub fn new(
        header: &'a Row,
        columns: Vec<Column>,
        number_format: NumberFormat,
        file: FileId,
        defs: &'a mut Definitions,
    ) -> Self {
        Self { header, columns, number_format, numbered: HashMap::new(), file, defs }
    }

    pub fn row(&mut self, row: &Row) {
        let location = self.file.line(row.line);
        if row.cells().eq(self.header.cells()) {
            return;
        }
        let cell_of = |is_wanted: fn(&Column) -> bool| {
            self.columns
                .iter()
                .zip(row.cells())
                .find(|(column, _)| is_wanted(column))
                .map(|(_, cell)| cell)
        };
        let name = cell_of(|column| matches!(column, Column::Name | Column::Type(_)));
        let count = cell_of(|column| *column == Column::Count);
        let name = name.unwrap_or(if count.is_some() { "node" } else { "" });
        let caption =
            if name.is_empty() { row.cells().find(|cell| !cell.is_empty()) } else { Some(name) };
        let caption = caption.unwrap_or_default().trim_end_matches(':');
        if TOTALS.iter().any(|word| word.eq_ignore_ascii_case(caption)) {
            let message = format!("the row `{caption}` is taken for totals, and is not a node");
            return self.defs.warnings.add(location, message);
        }

        let count = match self.check_shape(row, name).and_then(|()| node_count(name, count)) {
            Ok(count) => count,
            Err(cause) => return self.defs.error_hiding_node(location, cause),
        };
        let mut node = NodeSpec { name: name.into(), ..NodeSpec::default() };
        for (index, cell) in row.cells().enumerate().take(self.columns.len()) {
            self.cell(index, cell, &mut node, location);
        }
        match count {
            Some(count) if count != 1 || !self.columns.contains(&Column::Name) => {
                self.add_copies(&node, count, row);
            }
            _ => self.defs.add_node(node, None, location),
        }
    }

    /// Adds `count` nodes like `node`. Rows of one type, in several zones say, are numbered through.
    fn add_copies(&mut self, node: &NodeSpec, count: u32, row: &Row) {
        let location = self.file.line(row.line);
        if self.defs.node_count.is_exceeded() || self.defs.copied_bytes.is_exceeded() {
            return;
        }
        let bytes = row.cells.as_slice().len() + self.header.cells.as_slice().len();
        let within_limits = (NODES.check(count as usize))
            .and_then(|()| self.defs.copied_bytes.add(bytes.saturating_mul(count as usize)));
        if let Err(refusal) = within_limits {
            return self.defs.error_hiding_node(location, refusal);
        }
        let next = self.numbered.entry(node.name.clone()).or_default();
        for number in *next..*next + count {
            let name = format!("{}-{number}", node.name);
            self.defs.add_node(NodeSpec { name, ..node.clone() }, None, location);
        }
        *next += count;
    }

    fn check_shape(&self, row: &Row, name: &str) -> Result<(), RowError> {
        let expected = self.columns.len();

        let mut cells = self.columns.iter().zip(row.cells());
        if row.cells().next().is_some_and(|cell| cell.starts_with("```")) {
            Err(RowError::CodeFence)
        } else if row.cells.len() < expected {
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
            Column::Name | Column::Count | Column::Invalid { .. } => return,
            Column::Label(key) | Column::Type(key) => {
                return drop(node.labels.insert(key.clone(), cell.into()));
            }
            Column::State(key) => {
                node.labels.insert(key.clone(), cell.into());
                let Some(state) = state::parse(cell) else {
                    let cause = "is no state that Allot knows; write ready, cordoned or down";
                    return self
                        .defs
                        .errors
                        .add(location, format!("{}: `{}` {cause}", title(), excerpt(cell)));
                };
                return node.state = state;
            }
            Column::Gres(key) => {
                node.labels.insert(key.clone(), cell.into());
                return match gres::gpus(cell) {
                    Some(0) => {}
                    Some(gpus) => node.resources.set(ResourceName::gpu(), gpus),
                    None => {
                        let cause = "has a GPU with no count; write it as `gpu:MODEL:COUNT`";
                        self.defs
                            .errors
                            .add(location, format!("{}: `{}` {cause}", title(), excerpt(cell)));
                    }
                };
            }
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
