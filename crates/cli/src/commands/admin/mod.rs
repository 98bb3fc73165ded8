//! `allot admin`: edits a running server. Each edit is one batch, which is applied atomically.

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
use allot_model::admin::Edit;
use clap::Subcommand;

use self::change::{ChangeFlags, ReplyFormat};
pub use self::nodes::NodeArgsError;
use crate::prelude::*;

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
pub struct AdminCommand {
    #[command(subcommand)]
    action: AdminAction,
    #[command(flatten)]
    server: ServerFlags,
}

#[derive(Subcommand)]
enum AdminAction {
    /// Set and remove labels on nodes, whatever the nodes report
    Label(nodes::LabelCommand),
    /// Keep new work off nodes
    Cordon(nodes::NodeArgs),
    /// Let cordoned nodes take work again
    Uncordon(nodes::NodeArgs),
    /// Drop all that admins have set on nodes
    Reset(nodes::NodeArgs),
    /// List what admins have set on nodes
    Overrides(nodes::OverridesCommand),
    /// Add and remove partitions, and put nodes in them
    #[command(subcommand)]
    Partition(partition::PartitionCommand),
    /// Close, reopen or remove a queue
    #[command(subcommand)]
    Queue(queue::QueueCommand),
    /// Print the configuration as an allot.yaml
    Config(configuration::ConfigCommand),
    /// Replace the configuration with a file's
    Apply(configuration::ApplyCommand),
    /// List the versions, or show what one of them changed
    History(history::HistoryCommand),
    /// Restore a version's configuration, and what admins had set on nodes by then
    Rollback(history::RollbackCommand),
    /// Copy the store to a file, while the server runs
    Backup(backup::BackupCommand),
    /// Make, list and revoke tokens
    #[command(subcommand)]
    Token(token::TokenCommand),
    /// List changes and refused changes, the newest first
    Audit(audit::AuditCommand),
}

impl AdminCommand {
    pub fn run(self) -> Result<()> {
        let server = &self.server;
        match self.action {
            AdminAction::Label(command) => command.run(server),
            AdminAction::Cordon(args) => args.apply(|nodes| Edit::Cordon { nodes }, server),
            AdminAction::Uncordon(args) => args.apply(|nodes| Edit::Uncordon { nodes }, server),
            AdminAction::Reset(args) => args.apply(|nodes| Edit::Reset { nodes }, server),
            AdminAction::Overrides(command) => command.run(server),
            AdminAction::Partition(command) => command.run(server),
            AdminAction::Queue(command) => command.run(server),
            AdminAction::Config(command) => command.run(server),
            AdminAction::Apply(command) => command.run(server),
            AdminAction::History(command) => command.run(server),
            AdminAction::Rollback(command) => command.run(server),
            AdminAction::Backup(command) => command.run(server),
            AdminAction::Token(command) => command.run(server),
            AdminAction::Audit(command) => command.run(server),
        }
    }
}

/// Which server, and which of its clusters.
#[derive(Args)]
#[command(next_help_heading = "Server")]
struct ServerFlags {
    /// The running Allot [default: ALLOT_SERVER]; the token comes from ALLOT_TOKEN
    #[arg(long, global = true, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<String>,
    /// Of the server's clusters, this one
    #[arg(long, global = true, value_name = "NAME")]
    cluster: Option<String>,
}

impl ServerFlags {
    fn connect(&self) -> Result<Client> {
        connection::connect(self.server.as_deref(), self.cluster.as_deref())
    }
}

fn warn_unless_durable(is_durable: bool) {
    if !is_durable {
        let text = "this server has no --data folder, so it keeps nothing of its own when it stops";
        terminal::warn(text);
    }
}
