//! `allot whatif`: tries a change on a copy of the cluster, and prints only what would differ.

mod markdown;
mod queues;
mod sections;
mod text;

use std::path::PathBuf;

use allot_model::change::WhatIfChange;
use clap::{ArgGroup, ValueEnum};

use self::sections::View;
use crate::input::InputFile;
use crate::output::{self, RowFlags};
use crate::prelude::*;

const CHANGES: &str = "\
Changes:
  max QUEUE[@PARTITION] [RESOURCE=]VALUE         gpu=12, 50%, cpu=unlimited
  guarantee QUEUE[@PARTITION] [RESOURCE=]VALUE   gpu=8, 40%, 3w, none
  user-max QUEUE[@PARTITION] RESOURCE=AMOUNT
  user-factor QUEUE[@PARTITION] FACTOR
  driver-share QUEUE[@PARTITION] PERCENT
  max-applications QUEUE COUNT
  max-applications-per-user QUEUE COUNT
  quota QUEUE NAME TERM=AMOUNT                   limits.cpu=40, pods=unlimited
  move NODES to PARTITION
  label NODES with KEY=VALUE                     KEY- removes the label
  drain NODES
  uncordon NODES
  add COUNT like NODE

NODES is `node NAME`, a selector, or `COUNT of SELECTOR`. For example:
  allot whatif --file allot.yaml --change 'move 2 of zone=a to gpu'";

#[derive(Args)]
#[command(group = ArgGroup::new("proposal").required(true).multiple(true), after_help = CHANGES)]
pub struct WhatIfCommand {
    /// Part of an allot.yaml, a capacity-scheduler.xml, a queues.yaml or ResourceQuotas; `-` is standard input
    #[arg(long, value_name = "FILE", group = "proposal", value_hint = ValueHint::FilePath)]
    with: Option<PathBuf>,
    /// One of the changes below; may be repeated. They are made in order, after the file's
    #[arg(long = "change", value_name = "TEXT", group = "proposal")]
    changes: Vec<WhatIfChange>,
    /// Exit with status 1 if one of these would follow
    #[arg(long, value_name = "CONDITION", value_delimiter = ',')]
    fail_on: Vec<Condition>,
    #[command(flatten)]
    source: SourceArgs,
    /// Text for people, exact figures for programs, or a comment for a pull request
    #[arg(short = 'o', long = "output", value_name = "FORMAT", default_value = "table")]
    #[arg(help_heading = "Output")]
    format: Format,
    #[command(flatten)]
    rows: RowFlags,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    Markdown,
}

#[derive(Clone, Copy, ValueEnum)]
enum Condition {
    /// Some work could never start
    Never,
    /// A queue would be over a limit, newly or further
    OverLimit,
    /// Some tasks on drained nodes would not start again
    Stranded,
    /// A disruption budget would block the drain
    Blocked,
    /// Allot cannot judge some work
    Unknown,
}

impl Condition {
    /// Reads only the report's counts, which do not depend on its paging.
    fn holds(self, report: &WhatIf) -> bool {
        0 < match self {
            Self::Never => report.never_count,
            Self::OverLimit => report.over_limit_count,
            Self::Stranded => report.stranded_count,
            Self::Blocked => report.blocked_by_count,
            Self::Unknown => report.unknown_count,
        }
    }
}

impl WhatIfCommand {
    pub fn run(self) -> Result<()> {
        let Self { with, changes, fail_on, source, format, rows } = self;
        let file = with.map(|path| InputFile::read(&path, &source)).transpose()?;
        let cluster = source.reader("whatif")?;
        let report =
            cluster.what_if(file.as_ref().map(InputFile::upload), &changes, rows.paging())?;
        let chosen = match format {
            Format::Table | Format::Markdown => rows.resources(&cluster.capacity()?)?,
            Format::Json | Format::Csv => None,
        };
        let view = View { report: &report, chosen: chosen.as_deref(), rows: &rows, all: rows.all };
        let printed = terminal::write_stdout(|out| match format {
            Format::Table => Ok(text::write(&view, out)?),
            Format::Markdown => Ok(markdown::write(&view, out)?),
            Format::Json => Ok(output::json(&report, out)?),
            Format::Csv => output::write_csv(csv_chunks(Csv::what_if(&report))?, out),
        });
        let met = fail_on.iter().filter(|condition| condition.holds(&report));
        let met: Vec<_> =
            met.filter_map(|met| Some(met.to_possible_value()?.get_name().to_owned())).collect();
        if met.is_empty() {
            return printed;
        }
        // A check fails even if its output is cut short, as by `head`.
        if let Err(error) = printed {
            error.report();
        }
        terminal::print_stderr(format!("failed: --fail-on {}", met.join(",")));
        Err(CliError::Exit(1))
    }
}

/// Prints an admin's preview as `allot whatif` would.
pub fn write(report: &WhatIf, out: &mut dyn Write) -> io::Result<()> {
    text::write(&View { report, chosen: None, rows: &RowFlags::default(), all: true }, out)
}
