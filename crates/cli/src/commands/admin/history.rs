//! `allot admin history` and `rollback`.

use std::io::{self, Write};

use allot_model::admin::Edit;
use allot_model::format::count;
use allot_model::report::{VersionDetail, VersionList};
use allot_server::columns::admin::{author, timestamp, versions};
use clap::Args;

use super::change::ChangeFlags;
use super::{ServerFlags, diff, warn_unless_durable};
use crate::error::{CliError, UsageError};
use crate::output::table::Table;
use crate::output::text::{paragraph, sentence};
use crate::output::{OutputFlags, download};

#[derive(Args)]
pub struct HistoryCommand {
    /// Show what this version changed [default: list them all, the newest first]
    #[arg(value_name = "VERSION")]
    number: Option<u64>,
    #[command(flatten)]
    output: OutputFlags,
}

impl HistoryCommand {
    pub fn run(self, server: &ServerFlags) -> Result<(), CliError> {
        let (client, output) = (server.connect()?, &self.output);
        match self.number {
            None => output.list(
                |window| Ok(client.versions(window)?),
                |window| Ok(download(&client, client.versions_csv(window)?)),
                |list, out| Ok(table(list, output, out)?),
            ),
            Some(number) => output.list(
                |window| Ok(client.version(number, window)?),
                |_| Err(UsageError::VersionAsCsv.into()),
                |detail, out| Ok(describe(detail, output, out)?),
            ),
        }
    }
}

fn table(list: &VersionList, output: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
    warn_unless_durable(list.durable);
    let totals =
        [output.shown_rows(list.items.len(), list.total), count(list.total, "version") + "."];
    Table::new(&list.items).columns(versions()).write_with(&totals, out)
}

fn describe(detail: &VersionDetail, output: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
    let row = &detail.version;
    paragraph(
        "",
        &format!("Version {}, by {} at {}", row.version, author(row), timestamp(row.at)),
        out,
    )?;
    row.changes.iter().try_for_each(|change| paragraph("  ", &sentence(change), out))?;
    if !row.comment.is_empty() {
        paragraph("  Why: ", &row.comment, out)?;
    }
    diff::write(&detail.difference, output, out)
}

#[derive(Args)]
pub struct RollbackCommand {
    /// The version to go back to; doing so makes a new one
    #[arg(value_name = "VERSION")]
    number: u64,
    #[command(flatten)]
    change: ChangeFlags,
}

impl RollbackCommand {
    pub fn run(self, server: &ServerFlags) -> Result<(), CliError> {
        self.change.apply(Edit::Rollback { version: self.number }, server)
    }
}
