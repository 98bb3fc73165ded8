//! `allot admin`. It decides nothing: each change is one batch, which the server checks and makes
//! whole or not at all.

mod audit;
mod backup;
mod change;
mod configuration;
mod diff;
mod history;
mod nodes;
mod partition;
mod queue;
mod token;

use allot_client::Client;
use clap::{Args, Subcommand, ValueHint};

use crate::error::Failure;
use crate::{connection, terminal};

const EXAMPLES: &str = "\
Examples:
  export ALLOT_SERVER=http://localhost:8080 ALLOT_TOKEN=...
  allot admin partition add gpu
  allot admin partition assign gpu -l accelerator=a100 --dry-run
  allot admin label node-7 rack=r2 spare- -m 'moved to the new rack'
  allot admin config > allot.yaml; $EDITOR allot.yaml; allot admin apply allot.yaml
  allot admin rollback 4";

#[derive(Args)]
#[command(after_help = EXAMPLES)]
pub struct Admin {
    #[command(subcommand)]
    action: Action,
    #[command(flatten)]
    target: Target,
}

#[derive(Subcommand)]
enum Action {
    /// Set and remove labels on nodes, whatever the nodes report
    Label(nodes::Label),
    /// Keep new work off nodes
    Cordon(nodes::OnNodes),
    /// Let cordoned nodes take work again
    Uncordon(nodes::OnNodes),
    /// Drop all that admins have set on nodes
    Reset(nodes::OnNodes),
    /// List what admins have set on nodes
    Overrides(nodes::Overrides),
    /// Add and remove partitions, and put nodes in them
    #[command(subcommand)]
    Partition(partition::Partition),
    /// Close, reopen or remove a queue
    #[command(subcommand)]
    Queue(queue::Queue),
    /// Print the configuration as an allot.yaml
    Config(configuration::Show),
    /// Replace the configuration with a file's
    Apply(configuration::Apply),
    /// List the versions, or show what one of them changed
    History(history::History),
    /// Restore a version's configuration, and what admins had set on nodes by then
    Rollback(history::Rollback),
    /// Copy the store to a file, while the server runs
    Backup(backup::Backup),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::Token),
    /// List changes and refused changes, the newest first
    Audit(audit::Audit),
}

impl Admin {
    pub fn run(self) -> Result<(), Failure> {
        let target = &self.target;
        match self.action {
            Action::Label(command) => command.run(target),
            Action::Cordon(command) => command.cordon(target),
            Action::Uncordon(command) => command.uncordon(target),
            Action::Reset(command) => command.reset(target),
            Action::Overrides(command) => command.run(target),
            Action::Partition(command) => command.run(target),
            Action::Queue(command) => command.run(target),
            Action::Config(command) => command.run(target),
            Action::Apply(command) => command.run(target),
            Action::History(command) => command.run(target),
            Action::Rollback(command) => command.run(target),
            Action::Backup(command) => command.run(target),
            Action::Token(command) => command.run(target),
            Action::Audit(command) => command.run(target),
        }
    }
}

/// Which server, and which of its clusters.
#[derive(Args)]
#[command(next_help_heading = "Server")]
struct Target {
    /// The running Allot [default: ALLOT_SERVER]; the token comes from ALLOT_TOKEN
    #[arg(long, global = true, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<String>,
    /// Of the server's clusters, this one
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
}

impl Target {
    fn connect(&self) -> Result<Client, Failure> {
        connection::connect(&connection::url(self.server.as_deref())?, self.cluster.as_deref())
    }
}

/// A time that is given in milliseconds since 1970.
fn time(at: u64) -> String {
    allot_server::utc(at / 1000)
}

fn warn_unless_durable(is_durable: bool) {
    if !is_durable {
        terminal::warn(
            "this server has no --data folder, so it keeps nothing of its own when it stops",
        );
    }
}
