//! The command line. Answers go to standard output and all else to standard error; the exit
//! status is 0 when done, 1 on failure and 2 on bad usage.

mod commands;
mod failure;
mod output;
mod pool;
mod resource;
mod selector;
mod source;
mod table;
mod terminal;

use std::process::ExitCode;

use clap::Parser;

use self::commands::Command;
use self::failure::Failure;

const EXAMPLES: &str = "\
Examples:
  allot serve --demo
  kubectl get nodes,pods -A -o json | allot labels node.kubernetes.io/instance-type --file -
  allot queues --file allot.yaml --partition gpu";

#[derive(Parser)]
#[command(name = "allot", version, about, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

pub fn main() -> ExitCode {
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.command.run(),
        Err(usage) if usage.use_stderr() => Err(Failure::Arguments(usage)),
        Err(help) => help.print().map_err(Failure::Output),
    };
    outcome.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}
