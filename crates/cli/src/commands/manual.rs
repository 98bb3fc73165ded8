//! `allot manual`.

use std::path::PathBuf;

use clap::{Args, CommandFactory};

use crate::Cli;
use crate::error::Failure;

#[derive(Args)]
pub struct Manual {
    /// The folder for allot.1 and a page for each command, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manual {
    pub fn run(self) -> Result<(), Failure> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(Cli::command(), &self.folder))
            .map_err(|cause| Failure::Save { path: self.folder, cause })
    }
}
