//! The subcommands, each in its own module with its flags.

mod admin;
mod apps;
mod check;
mod clusters;
mod completions;
mod convert;
mod events;
mod export;
mod fit;
mod labels;
mod manual;
mod nodes;
mod partitions;
mod queue_lines;
mod queues;
mod rmadmin;
#[cfg(unix)]
mod run;
mod search;
mod serve;
mod simulate;
mod usage;
mod whatif;
mod why;

use clap::Subcommand;

pub use self::admin::NodeArgsError;
#[cfg(unix)]
pub use self::run::{RunError, orphan_killer};
use crate::error::Result;

#[derive(Subcommand)]
pub enum Command {
    /// Serve the console, the REST API and metrics
    Serve(Box<serve::ServeCommand>),
    /// Find pods, workloads, nodes, queues, pools and labels by part of a name
    Search(search::SearchCommand),
    /// List the nodes that match, and how full they are
    Nodes(nodes::NodesCommand),
    /// List label keys, or group nodes by the values of one
    Labels(labels::LabelsCommand),
    /// Show what each queue uses and how much more it can get
    Queues(queues::QueuesCommand),
    /// List applications, and why they wait
    Apps(apps::AppsCommand),
    /// Explain why an application waits, or what holds back all waiting work
    Why(why::WhyCommand),
    /// Tell whether some work would start, without submitting it
    Fit(Box<fit::FitCommand>),
    /// Show what a change to queues or nodes would do, without making it
    #[command(name = "whatif")]
    WhatIf(whatif::WhatIfCommand),
    /// Show each partition's size, use and waiting demand
    Partitions(partitions::PartitionsCommand),
    /// Show each cluster's source, size and use
    Clusters(clusters::ClustersCommand),
    /// List what has happened, newest first
    Events(events::EventsCommand),
    /// Show the resource-hours that a running Allot has recorded
    Usage(Box<usage::UsageCommand>),
    /// Run the scheduler in virtual time, and report waits and utilisation
    Simulate(simulate::SimulateCommand),
    /// Ask a server for tasks, and run a command here for each one that is granted; or run it as pods
    #[cfg(unix)]
    Run(Box<run::RunCommand>),
    /// Change the labels, partitions and queues of a running Allot
    Admin(Box<admin::AdminCommand>),
    /// Take the label commands of `yarn rmadmin`, and -refreshQueues
    Rmadmin(rmadmin::RmadminCommand),
    /// Save a cluster as it is now, as one file that --file opens
    Export(export::ExportCommand),
    /// Report every mistake in some files
    Check(check::CheckCommand),
    /// Turn YARN's or YuniKorn's queue configuration into an allot.yaml
    Convert(convert::ConvertCommand),
    /// Print a shell's completion script
    Completions(completions::CompletionsCommand),
    /// Write the manual pages
    Manual(manual::ManualCommand),
}

impl Command {
    pub fn run(self, hooks: crate::ConsoleHooks) -> Result<()> {
        match self {
            Self::Serve(command) => command.run(hooks),
            Self::Search(command) => command.run(),
            Self::Nodes(command) => command.run(),
            Self::Labels(command) => command.run(),
            Self::Queues(command) => command.run(),
            Self::Apps(command) => command.run(),
            Self::Why(command) => command.run(),
            Self::Fit(command) => command.run(),
            Self::WhatIf(command) => command.run(),
            Self::Partitions(command) => command.run(),
            Self::Clusters(command) => command.run(),
            #[cfg(unix)]
            Self::Run(command) => command.run(),
            Self::Events(command) => command.run(),
            Self::Usage(command) => command.run(),
            Self::Simulate(command) => command.run(),
            Self::Admin(command) => command.run(),
            Self::Rmadmin(command) => command.run(),
            Self::Export(command) => command.run(),
            Self::Check(command) => command.run(),
            Self::Convert(command) => command.run(),
            Self::Completions(command) => command.run(),
            Self::Manual(command) => command.run(),
        }
    }
}
