//! `allot completions`.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::error::Failure;
use crate::{Cli, terminal};

#[derive(Args)]
pub struct Completions {
    /// The shell that will read the script
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<(), Failure> {
        // The generator panics if a write fails, so it never gets the real output.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "allot", &mut script);
        terminal::answer(|out| Ok(out.write_all(&script)?))
    }
}
