//! `allot admin history` and `rollback`.

use allot_model::admin::Edit;
use allot_server::columns::{author, timestamp};

use super::{ChangeFlags, ServerFlags, diff, warn_unless_durable};
use crate::prelude::*;

#[derive(Args)]
pub struct HistoryCommand {
    /// Show what this version changed [default: list them all, the newest first]
    #[arg(value_name = "VERSION")]
    number: Option<u64>,
    #[command(flatten)]
    output: OutputFlags,
}

impl HistoryCommand {
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        let (client, output) = (server.connect()?, &self.output);
        if let Some(number) = self.number {
            return output.list(
                |paging| Ok(client.version(number, paging)?),
                |_| Err(UsageError::VersionAsCsv.into()),
                |detail, out| Ok(describe(detail, output, out)?),
            );
        }
        output.list(
            |paging| Ok(client.versions(paging)?),
            |paging| Ok(download(&client, client.versions_csv(paging)?)),
            |list, out| {
                warn_unless_durable(list.durable);
                let summary = count(list.total, "version") + ".";
                output.table(columns::versions(), (&list.items, list.total), &summary, out)
            },
        )
    }
}

fn describe(detail: &VersionDetail, output: &OutputFlags, out: &mut dyn Write) -> io::Result<()> {
    let row = &detail.version;
    let title = format!("Version {}, by {} at {}", row.version, author(row), timestamp(row.at));
    paragraph("", &title, out)?;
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
    pub fn run(self, server: &ServerFlags) -> Result<()> {
        self.change.apply(Edit::Rollback { version: self.number }, server)
    }
}
