//! `allot run`: asks a server for tasks, and runs a command on this machine for each one that is
//! granted. With `--image` it creates Kubernetes pods instead.
//!
//! However it ends, it leaves no task held and no command running. If it cannot finish the
//! application itself, the lease frees the tasks and the [`orphan_killer`] ends the commands.

mod application_master;
mod error;
pub mod orphan_killer;
mod pods;
mod process_group;
mod signals;
mod supervisor;

use std::ffi::OsString;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use allot_model::body::Application;
use rustix::process::Signal;

use self::application_master::ApplicationMaster;
pub use self::error::RunError;
use self::orphan_killer::OrphanKiller;
use self::pods::PodRunFlags;
use self::supervisor::{RunOptions, Supervisor};
use crate::prelude::*;
use crate::request::RequestFlags;

/// A shorter lease would expire on an ordinary network delay.
const MIN_LEASE: Duration = Duration::from_secs(2);
const MAX_DURATION: Duration = Duration::from_hours(24 * 365);

#[derive(Args)]
pub struct RunCommand {
    /// The Allot that schedules [default: ALLOT_SERVER]; the token comes from ALLOT_TOKEN
    #[arg(long, value_name = "URL", value_hint = ValueHint::Url)]
    server: Option<String>,
    /// Of the server's clusters, ask this one
    #[arg(long, value_name = "NAME")]
    cluster: Option<String>,
    /// The application's id [default: run- and a random number]
    #[arg(long)]
    id: Option<String>,
    /// Give up after waiting this long with nothing running [default: never]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    timeout: Option<Duration>,
    /// How long the server holds the tasks without hearing from this command
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = parse_lease)]
    lease: Duration,
    /// How long a command that is told to stop has before it is killed
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = parse_duration)]
    grace: Duration,
    /// Tell only of failures, not of waits, grants and preemptions
    #[arg(short, long)]
    quiet: bool,
    /// What to run for each task, on this machine or in a pod, with the granted node in ALLOT_NODE
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    pods: PodRunFlags,
}

/// What the other threads tell the supervisor.
enum SupervisorEvent {
    Heartbeat(Box<HeartbeatResponse>),
    Explained(Box<Explanation>),
    /// The server will not be heard from again, and no longer holds the tasks.
    LeaseLost(CliError),
    Signal(Signal),
}

impl RunCommand {
    pub fn run(mut self) -> Result<()> {
        let id = self.id.take().unwrap_or_else(|| format!("run-{:012x}", fastrand::u64(..1 << 48)));
        if self.pods.image.is_some() {
            return pods::run(self, id);
        }
        let Self { server, cluster, timeout, lease, grace, quiet, command, request, .. } = self;
        let client = connection::connect(server.as_deref(), cluster.as_deref())?;
        let capacity = client.partitions(Paging::first(0))?.cluster.capacity;
        let app = request.application(id, &capacity)?;
        let app = Application { lease: Some(format!("{}ms", lease.as_millis())), ..app };
        let (events, inbox) = channel();
        // Before the submission, so that no signal ends this process with something held.
        signals::listen(events.clone(), SupervisorEvent::Signal).map_err(RunError::CatchSignals)?;
        let orphan_killer = OrphanKiller::start().map_err(RunError::StartOrphanKiller)?;
        let submitted_at = Instant::now();
        let submitted = client.submit(&app)?;
        if !submitted.is_new {
            return Err(RunError::IdUsed(app.id).into());
        }
        if !quiet {
            terminal::note(format_args!("Submitted {} to {}.", app.id, submitted.app.queue));
        }
        let master = ApplicationMaster::start(client, &app.id, lease, submitted_at, events);
        let (count, gang) = (request.count as usize, app.gang);
        let options = RunOptions { app: app.id, command, count, gang, timeout, grace, quiet };
        let outcome = Supervisor::new(options, master.clone(), orphan_killer).run(&inbox);
        master.finish(outcome.is_err());
        outcome
    }
}

#[derive(Debug, thiserror::Error)]
enum DurationError {
    #[error("write a time such as 90s, 15m or 1h30m, of a year at most")]
    Invalid,
    #[error("a lease is at least {MIN_LEASE:?}")]
    LeaseTooShort,
}

/// A bare number is seconds, as it is for the other commands' `--timeout`.
fn parse_duration(text: &str) -> Result<Duration, DurationError> {
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    time.ok().filter(|&time| time <= MAX_DURATION).ok_or(DurationError::Invalid)
}

fn parse_lease(text: &str) -> Result<Duration, DurationError> {
    let lease = parse_duration(text)?;
    if lease < MIN_LEASE { Err(DurationError::LeaseTooShort) } else { Ok(lease) }
}
