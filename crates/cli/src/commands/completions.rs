//! `allot completions`: prints a shell's completion script.

use clap::{Args, CommandFactory};
use clap_complete::Shell;

use crate::error::Result;
use crate::{Cli, terminal};

#[derive(Args)]
pub struct CompletionsCommand {
    /// The shell that will read the script
    shell: Shell,
}

impl CompletionsCommand {
    pub fn run(self) -> Result<()> {
        // clap_complete panics if a write fails, so it writes to memory and not to standard output.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "allot", &mut script);
        terminal::write_stdout(|out| Ok(out.write_all(&script)?))
    }
}
