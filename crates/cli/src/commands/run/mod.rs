//! `allot run`: asks a server for tasks, and runs a command here for each one that is granted.
//! With an image it makes `pods` instead.
//!
//! Invariant: however it ends, it leaves nothing held and nothing running. It finishes the
//! application itself when it can; when it cannot, the lease and the `guard` do the rest.

mod application_master;
pub mod orphan_killer;
mod pods;
mod process_group;
mod signals;
mod supervisor;

use std::ffi::OsString;
use std::sync::mpsc::channel;
use std::time::{Duration, Instant};

use allot_model::body::Application;
use allot_model::format::excerpt;
use allot_model::query::Window;
use allot_model::report::{Explanation, Heartbeat};
use clap::{Args, ValueHint};
use rustix::process::Signal;

use self::application_master::Master;
use self::pods::PodFlags;
use self::supervisor::{Job, Supervisor};
use crate::error::Failure;
use crate::request::Request;
use crate::{connection, terminal};

/// Shorter ones would run out on an ordinary delay.
const SHORTEST_LEASE: Duration = Duration::from_secs(2);
const LONGEST_TIME: Duration = Duration::from_hours(24 * 365);

#[derive(Args)]
pub struct Run {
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
    #[arg(long, value_name = "TIME", value_parser = time)]
    timeout: Option<Duration>,
    /// How long the server holds the tasks without hearing from this command
    #[arg(long, value_name = "TIME", default_value = "30s", value_parser = lease)]
    lease: Duration,
    /// How long a command that is told to stop has before it is killed
    #[arg(long, value_name = "TIME", default_value = "10s", value_parser = time)]
    grace: Duration,
    /// Tell only of failures, not of waits, grants and preemptions
    #[arg(short, long)]
    quiet: bool,
    /// What to run for each task, on this machine or in a pod, with the granted node in ALLOT_NODE
    #[arg(last = true, required = true, value_name = "COMMAND", value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    #[command(flatten)]
    request: Request,
    #[command(flatten)]
    pods: PodFlags,
}

/// What the other threads tell the supervisor.
enum Message {
    Beat(Box<Heartbeat>),
    Explained(Box<Explanation>),
    /// The server will not be heard from again, and no longer holds the tasks.
    Lost(Failure),
    Signal(Signal),
}

impl Run {
    pub fn run(mut self) -> Result<(), Failure> {
        let id = self.id.take().unwrap_or_else(|| format!("run-{:012x}", fastrand::u64(..1 << 48)));
        if self.pods.are_asked_for() {
            return pods::run(self, id);
        }
        let Self { server, cluster, timeout, lease, grace, quiet, command, request, .. } = self;
        let client = connection::connect(&connection::url(server.as_deref())?, cluster.as_deref())?;
        let app =
            request.application(id, &client.partitions(Window::first(0))?.cluster.capacity)?;
        let app = Application { lease: Some(format!("{}ms", lease.as_millis())), ..app };
        let (messages, inbox) = channel();
        // Before the submission, so that no signal ends this process with something held.
        signals::listen(messages.clone(), Message::Signal)
            .map_err(failed("cannot catch signals"))?;
        let orphan_killer =
            orphan_killer::Guard::start().map_err(failed("cannot start a process"))?;
        let asked = Instant::now();
        let submitted = client.submit(&app)?;
        if !submitted.is_new {
            return Err(Failure::Run(format!("the id `{}` has been used", excerpt(&app.id))));
        }
        if !quiet {
            terminal::note(format_args!("Submitted {} to {}.", app.id, submitted.app.queue));
        }
        let master = Master::start(client, &app.id, lease, asked, messages);
        let (count, gang) = (request.count as usize, app.gang);
        let job = Job { app: app.id, command, count, gang, timeout, grace, quiet };
        let outcome = Supervisor::new(job, &master, orphan_killer).run(&inbox);
        master.finish(outcome.is_err());
        outcome
    }
}

fn failed(step: &str) -> impl Fn(std::io::Error) -> Failure {
    move |cause| Failure::Run(format!("{step}: {cause}"))
}

/// A bare number is seconds, as it is for the other commands' `--timeout`.
fn time(text: &str) -> Result<Duration, String> {
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    let time = time.ok().filter(|&time| time <= LONGEST_TIME);
    time.ok_or_else(|| "write a time such as 90s, 15m or 1h30m, of a year at most".into())
}

fn lease(text: &str) -> Result<Duration, String> {
    let lease = Some(time(text)?).filter(|&lease| lease >= SHORTEST_LEASE);
    lease.ok_or_else(|| format!("a lease is at least {SHORTEST_LEASE:?}"))
}
