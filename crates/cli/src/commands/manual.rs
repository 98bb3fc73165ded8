//! `allot manual`: writes the man pages.

use std::path::PathBuf;

use clap::{Args, CommandFactory};

use crate::Cli;
use crate::error::{CliError, Result};

#[derive(Args)]
pub struct ManualCommand {
    /// The folder for allot.1 and a page for each command, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl ManualCommand {
    pub fn run(self) -> Result<()> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|cause| CliError::Save { path: self.folder, cause })
    }
}
