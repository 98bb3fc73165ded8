//! The `allot` commands and their output. The caller supplies the console, as [`ConsoleHooks`].
//!
//! Results go to standard output and all else to standard error. The exit status is 0 on success, 1
//! on failure and 2 on bad usage. `allot run` passes on the status of the command that it ran, and
//! `allot rmadmin` fails with 255, as YARN's does.

mod commands;
mod connection;
mod error;
mod input;
mod output;
mod prelude;
mod request;
mod resource;
mod selector;
mod source;
mod terminal;

use std::process::ExitCode;

use allot_server::Access;
use allot_service::Writers;
use clap::Parser;

use self::commands::Command;
use self::error::CliError;

const EXAMPLES: &str = "\
Examples:
  allot serve --demo
  allot serve --yunikorn http://localhost:9080 --kube --yarn http://rm1:8088,http://rm2:8088
  kubectl get nodes,pods -A -o json | allot labels node.kubernetes.io/instance-type --file -
  allot queues --file allot.yaml --partition gpu
  allot why ml/train --kube
  allot run --server http://localhost:8080 --queue batch --request cpu=4 -l zone=a -- ./job.sh

`serve` takes its admin token from ALLOT_ADMIN_TOKEN, and other commands present ALLOT_TOKEN.
With no source and no --server, they ask the server in ALLOT_SERVER.
Credentials for --yunikorn and --yarn come from the environment: ALLOT_SOURCE_TOKEN,
ALLOT_SOURCE_BASIC (user:password), ALLOT_SOURCE_HEADER (Name: value), ALLOT_SOURCE_USER (Hadoop's
user.name) and ALLOT_SOURCE_CA. Add _FILE to name a file that holds the value. For the cluster
called prod alone, write ALLOT_SOURCE_PROD_TOKEN.";

#[derive(Parser)]
#[command(name = "allot", version, about, after_help = EXAMPLES, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

/// What the program around the commands supplies, so that this crate compiles without Leptos.
#[derive(Clone, Copy)]
pub struct ConsoleHooks {
    /// Makes the console's routes, which `allot serve` serves beside the API.
    pub console: fn(Writers, Access) -> axum::Router,
    /// Whether the console's WebAssembly client is embedded.
    pub has_client: bool,
    /// Tunes the allocator for a server that reads live sources.
    pub release_memory_eagerly: fn(),
}

/// Runs the command that the process's arguments name.
pub fn main(hooks: ConsoleHooks) -> ExitCode {
    #[cfg(unix)]
    if commands::orphan_killer::is_this_process() {
        commands::orphan_killer::run();
        return ExitCode::SUCCESS;
    }
    let outcome = match Cli::try_parse() {
        Ok(cli) => cli.command.run(hooks),
        Err(usage) if usage.use_stderr() => Err(CliError::Arguments(usage)),
        Err(help) => help.print().map_err(CliError::Output),
    };
    outcome.map_or_else(CliError::report, |()| ExitCode::SUCCESS)
}
