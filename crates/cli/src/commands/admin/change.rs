//! The flags that every admin edit takes, and the printing of its preview or result.

use allot_model::admin::Batch;
use clap::ValueEnum;
use serde::Serialize;

use super::{ServerFlags, diff, warn_unless_durable};
use crate::commands::whatif;
use crate::output::json;
use crate::prelude::*;

// There is no `--limit`, which would seem to bound the edit and not its preview.
#[derive(Args)]
#[command(next_help_heading = "Change")]
pub struct ChangeFlags {
    /// Show what it would do, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Why it is made, for the history
    #[arg(short = 'm', long, value_name = "TEXT")]
    comment: Option<String>,
    /// Refuse it if a version after this one changed the same thing
    #[arg(long, value_name = "VERSION")]
    base: Option<u64>,
    /// Text for people, or the API's answer for programs
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    format: ReplyFormat,
}

/// The formats of an answer that has no CSV form.
#[derive(Clone, Copy, ValueEnum)]
pub enum ReplyFormat {
    Table,
    Json,
}

impl ReplyFormat {
    pub fn print<Reply: Serialize>(
        self,
        reply: &Reply,
        text: fn(&Reply, &mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        terminal::write_stdout(|out| match self {
            Self::Table => Ok(text(reply, out)?),
            Self::Json => Ok(json(reply, out)?),
        })
    }
}

impl ChangeFlags {
    pub fn apply(self, batch: impl Into<Batch>, server: &ServerFlags) -> Result<()> {
        let Self { dry_run, comment, base, format } = self;
        let batch = Batch { base, comment: comment.unwrap_or_default(), ..batch.into() };
        let client = server.connect()?;
        if dry_run {
            let preview = client.preview(&batch, Paging::ALL)?;
            return format.print(&preview, write_preview);
        }
        let applied = client.edit(&batch)?;
        format.print(&applied, write_applied)?;
        applied.notes.iter().for_each(terminal::note);
        warn_unless_durable(applied.durable);
        Ok(())
    }
}

fn write_preview(preview: &Preview, out: &mut dyn Write) -> io::Result<()> {
    let Preview { base, changed, difference, outcome } = preview;
    if !changed {
        return paragraph("", &format!("It would change nothing in version {base}."), out);
    }
    let output = OutputFlags::default();
    whatif::write(outcome, out)?;
    diff::write(difference, &output, out)?;
    heading(&format!("Nothing has been changed. This was tried on version {base}."), out)
}

fn write_applied(applied: &Applied, out: &mut dyn Write) -> io::Result<()> {
    let Applied { version, changed, changes, .. } = applied;
    if !changed {
        return writeln!(out, "It is so already; version {version} stays in force.");
    }
    changes.iter().try_for_each(|change| paragraph("", &sentence(change), out))?;
    writeln!(out, "Version {version} is in force.")
}
