//! The output flags, and printing as a table, JSON or CSV. JSON and CSV are those of the REST API.

pub mod explanation;
mod node_totals;
pub mod owner_fields;
pub mod save;
mod table;
mod table_layout;
pub mod text;

use std::io::{self, BufRead, BufReader, IsTerminal, Read, Write};

use allot_client::Client;
use allot_model::format::{integer, printable};
use allot_model::query::{Paging, QueryError};
use allot_model::{ResourceName, Resources};
use allot_server::columns::{Columns, Csv};
use clap::{Args, ValueEnum};
use serde::Serialize;

pub use self::node_totals::NodeTotals;
pub use self::table::Table;
use crate::error::Result;
use crate::{resource, terminal};

#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// A table for people, or exact figures for programs
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    pub format: OutputFormat,
    #[command(flatten)]
    rows: RowFlags,
}

/// Which rows and resources to print, in whatever format.
#[derive(Args, Default)]
#[command(next_help_heading = "Output")]
pub struct RowFlags {
    /// Print at most this many rows [default: all]
    #[arg(long, value_name = "N")]
    limit: Option<usize>,
    /// Skip this many rows
    #[arg(long, value_name = "N", default_value_t = 0)]
    offset: usize,
    /// Show these resources in a table, in place of the main ones
    #[arg(long = "resource", value_name = "NAME", value_delimiter = ',')]
    resources: Vec<ResourceName>,
    /// In a table, also show the rows and columns that are folded away, such as those of zeros
    #[arg(long)]
    pub all: bool,
    /// In a table, show every column and whole names, however wide that is
    #[arg(long)]
    pub wide: bool,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum OutputFormat {
    #[default]
    Table,
    Json,
    Csv,
}

impl OutputFormat {
    /// Prints one answer that is not a list.
    pub fn print<Report: Serialize>(
        self,
        report: &Report,
        csv: impl FnOnce(&Report) -> Result<Csv, QueryError>,
        text: impl FnOnce(&Report, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        terminal::write_stdout(|out| match self {
            Self::Table => Ok(text(report, out)?),
            Self::Json => Ok(json(report, out)?),
            Self::Csv => write_csv(csv_chunks(csv(report))?, out),
        })
    }
}

/// A CSV file in pieces, so that a long list is never in memory whole.
pub type CsvChunks = Box<dyn Iterator<Item = Result<String>>>;

pub fn csv_chunks(csv: Result<Csv, QueryError>) -> Result<CsvChunks> {
    Ok(Box::new(csv?.map(|chunk| Ok(chunk?))))
}

pub fn write_csv(mut chunks: CsvChunks, out: &mut dyn Write) -> Result<()> {
    chunks.try_for_each(|chunk| Ok(out.write_all(chunk?.as_bytes())?))
}

/// The lines of a CSV file that `client` is downloading.
pub fn download(client: &Client, file: impl Read + 'static) -> CsvChunks {
    let client = client.clone();
    Box::new(BufReader::new(file).lines().map(move |line| match line {
        Ok(line) => Ok(format!("{line}\n")),
        Err(error) => Err(client.unreachable(&error).into()),
    }))
}

impl OutputFlags {
    /// Prints one list. `table` renders the report that `query` gives, which is also the JSON.
    pub fn list<Report: Serialize>(
        &self,
        query: impl FnOnce(Paging) -> Result<Report>,
        csv: impl FnOnce(Paging) -> Result<CsvChunks>,
        table: impl FnOnce(&Report, &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let paging = self.paging();
        terminal::write_stdout(|out| match self.format {
            OutputFormat::Table => table(&query(paging)?, out),
            OutputFormat::Json => Ok(json(&query(paging)?, out)?),
            OutputFormat::Csv => write_csv(csv(paging)?, out),
        })
    }
}

impl std::ops::Deref for OutputFlags {
    type Target = RowFlags;

    fn deref(&self) -> &RowFlags {
        &self.rows
    }
}

impl RowFlags {
    pub fn paging(&self) -> Paging {
        Paging { offset: self.offset, limit: self.limit.unwrap_or(Paging::ALL.limit) }
    }

    /// The resources that `--resource` names, if it is given, out of the cluster's `known` ones.
    pub fn resources(&self, known: &Resources) -> Result<Option<Vec<ResourceName>>, QueryError> {
        let chosen = self.resources.iter().map(|wanted| resource::find(wanted, known));
        let chosen = chosen.collect::<Result<Vec<_>, _>>()?;
        Ok(Some(chosen).filter(|chosen| !chosen.is_empty()))
    }

    /// Writes `rows` as a table, then which of the list's `total` rows they are, then `summary`.
    pub fn table<Row: 'static>(
        &self,
        columns: Columns<Row>,
        (rows, total): (&[Row], u64),
        summary: &str,
        out: &mut dyn Write,
    ) -> Result<()> {
        let mut footer = vec![self.shown_rows(rows.len(), total)];
        footer.extend(summary.lines().map(Into::into));
        Ok(Table::new(rows).columns(columns).folded(self).write_with(&footer, out)?)
    }

    /// Writes [`Self::shown_rows`] under a section of a longer answer.
    pub fn write_shown(&self, shown: usize, total: u64, out: &mut dyn Write) -> io::Result<()> {
        let line = self.shown_rows(shown, total);
        if line.is_empty() { Ok(()) } else { text::paragraph("  ", &line, out) }
    }

    /// `Shown: rows 1 to 20 of 95.`, or an empty string if all `total` rows are shown.
    pub fn shown_rows(&self, shown: usize, total: u64) -> String {
        let row = |number: usize| integer(self.offset as u128 + number as u128);
        let rows = match shown {
            _ if shown as u64 == total => return String::new(),
            0 => "none".into(),
            1 => format!("row {}", row(1)),
            _ => format!("rows {} to {}", row(1), row(shown)),
        };
        format!("Shown: {rows} of {}.", integer(total.into()))
    }
}

/// Writes the same bytes as the API into a pipe or file, and indented JSON to a terminal.
pub fn json(report: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    if !io::stdout().is_terminal() {
        serde_json::to_writer(&mut *out, report)?;
        return writeln!(out);
    }
    writeln!(out, "{}", escape_controls(&serde_json::to_string_pretty(report)?))
}

/// Escapes the characters that JSON allows unescaped but that a terminal would act on.
pub fn escape_controls(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for c in json.chars() {
        if c > '~' && !printable(c.encode_utf8(&mut [0; 4])).starts_with(c) {
            safe += &format!("\\u{:04x}", u32::from(c));
        } else {
            safe.push(c);
        }
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_for_a_terminal_keeps_its_meaning_and_has_no_controls() {
        let text = "é\u{1b}\u{7f}\u{9b}2J\u{202e}";
        let json = escape_controls(&serde_json::to_string(text).unwrap());
        assert_eq!(json, "\"é\\u001b\\u007f\\u009b2J\\u202e\"");
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), text);
    }
}
