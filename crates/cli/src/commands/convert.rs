//! `allot convert`: turns YARN's or YuniKorn's queue configuration into an `allot.yaml`. Settings
//! that cannot be converted are reported, and do not fail the command.

use std::path::{Path, PathBuf};

use allot_sources::loader::{self, ConvertedConfig};

use crate::output::save::save;
use crate::prelude::*;

#[derive(Args)]
pub struct ConvertCommand {
    /// A capacity-scheduler.xml, or a queues.yaml alone or in its ConfigMap; `-` is standard input
    #[arg(value_name = "FILE", required = true, value_hint = ValueHint::AnyPath)]
    files: Vec<PathBuf>,
    /// Write to this file [default: standard output]
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath)]
    to: Option<PathBuf>,
}

impl ConvertCommand {
    pub fn run(self) -> Result<()> {
        let ConvertedConfig { text, report, warnings } = loader::convert(&self.files)?;
        let write = |out: &mut dyn Write| out.write_all(text.as_bytes());
        match self.to.filter(|path| path != Path::new("-")) {
            Some(path) => save(&path, write).map_err(|cause| CliError::Save { path, cause })?,
            None => terminal::write_stdout(|out| Ok(write(out)?))?,
        }
        warnings.iter().for_each(terminal::warn);
        for (title, lines) in report.sections() {
            terminal::print_stderr(format_args!("{title}:\n  {}", lines.join("\n  ")));
        }
        Ok(())
    }
}
