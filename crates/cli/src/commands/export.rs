//! `allot export`: saves a cluster as one JSON file.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::UNIX_EPOCH;

use allot_formats::export;
use allot_service::Snapshot;

use crate::output::escape_controls;
use crate::output::save::save;
use crate::prelude::*;

#[derive(Args)]
pub struct ExportCommand {
    /// Write to this file [default: standard output]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    to: Option<PathBuf>,
    #[command(flatten)]
    source: SourceArgs,
}

impl ExportCommand {
    pub fn run(self) -> Result<()> {
        let Self { to, source } = self;
        if let Some(client) = source.server()? {
            let json = client.export()?;
            return write_to(to, |out| out.write_all(&json));
        }
        let Snapshot { cluster, mut source, .. } = source.snapshot("export")?;
        // The demo has no read time of its own, but an export of it needs one to show its age.
        if source.live && source.read_at.is_none() {
            source.read_at = UNIX_EPOCH.elapsed().ok().map(|since| since.as_secs());
        }
        write_to(to, |out| export::write(&cluster, &source, out))
    }
}

fn write_to(to: Option<PathBuf>, write: impl Fn(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    match to.filter(|path| path != Path::new("-")) {
        Some(path) => save(&path, write).map_err(|cause| CliError::Save { path, cause }),
        None if io::stdout().is_terminal() => {
            let mut json = Vec::new();
            write(&mut json)?;
            terminal::print(escape_controls(&String::from_utf8_lossy(&json)))
        }
        None => terminal::write_stdout(|out| Ok(write(out)?)),
    }
}
