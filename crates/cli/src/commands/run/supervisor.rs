//! Starts and stops commands to match the tasks that the server has granted.
//!
//! There is an [`IndexedTask`] for each requested task, and its index is the command's
//! `ALLOT_TASK_INDEX`. It has at most one command, which either holds a grant that the latest
//! heartbeat lists or has been told to stop. It is complete only when a command exits with its
//! grant still held; after a preemption it runs again.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::io::IsTerminal;
use std::process::{Command, Stdio};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use rustix::process::Signal;

use super::SupervisorEvent;
use super::application_master::ApplicationMaster;
use super::error::{RunError, after_colon};
use super::orphan_killer::OrphanKiller;
use super::process_group::{ProcessGroup, signal_exit_status};
use super::signals::TERMINATING;
use crate::prelude::*;

/// No SIGCHLD comes when a grandchild exits, so a stopping process group is polled this often.
const STOPPING_POLL_INTERVAL: Duration = Duration::from_millis(25);
const POLL_INTERVAL: Duration = Duration::from_millis(500);
/// Linux refuses to start a command with a variable of over 128 KiB.
const MAX_ENV_VAR_BYTES: usize = 100_000;

pub struct RunOptions {
    pub app: String,
    pub command: Vec<OsString>,
    pub count: usize,
    pub gang: bool,
    pub timeout: Option<Duration>,
    pub grace: Duration,
    pub quiet: bool,
}

#[derive(Default)]
struct IndexedTask {
    process: Option<ProcessGroup>,
    /// The server's number for the task that the command runs on, until it is taken away.
    grant: Option<u32>,
    /// The node of the current or last grant.
    node: String,
    /// How many times the command has been started.
    attempts: u32,
    is_complete: bool,
}

pub struct Supervisor {
    options: RunOptions,
    master: ApplicationMaster,
    orphan_killer: OrphanKiller,
    tasks: Vec<IndexedTask>,
    /// The grants on which no command has been started yet, by the server's task number.
    grants: BTreeMap<u32, TaskRow>,
    /// The number of every grant so far, so that none is used twice.
    seen: HashSet<u32>,
    /// The status of the first command that failed.
    status: Option<u8>,
    /// Why no further command is started.
    stop_cause: Option<CliError>,
    /// Since when nothing has been running.
    idle_since: Instant,
    /// The server's reason for the wait, as last printed; `None` while no task is pending.
    wait_reason: Option<String>,
}

impl Supervisor {
    pub fn new(options: RunOptions, master: ApplicationMaster, killer: OrphanKiller) -> Self {
        let tasks = (0..options.count).map(|_| IndexedTask::default()).collect();
        Self {
            options,
            master,
            orphan_killer: killer,
            tasks,
            grants: BTreeMap::new(),
            seen: HashSet::new(),
            status: None,
            stop_cause: None,
            idle_since: Instant::now(),
            wait_reason: None,
        }
    }

    /// Runs until every task is complete, or the run is cut short and every command has ended.
    pub fn run(mut self, inbox: &Receiver<SupervisorEvent>) -> Result<()> {
        loop {
            let is_stopping = self.processes().any(|process| process.is_stopping());
            let interval = if is_stopping { STOPPING_POLL_INTERVAL } else { POLL_INTERVAL };
            let first = inbox.recv_timeout(interval);
            if self.processes().next().is_some() {
                self.idle_since = Instant::now();
            }
            // Reap first, or a heartbeat could make a command that has exited look preempted.
            self.reap();
            for message in first.into_iter().chain(inbox.try_iter()) {
                match message {
                    SupervisorEvent::Heartbeat(beat) => self.on_heartbeat(*beat),
                    SupervisorEvent::Explained(answer) => self.explain(&answer),
                    SupervisorEvent::LeaseLost(failure) => self.abandon(failure),
                    SupervisorEvent::Signal(signal) => self.on_signal(signal),
                }
            }
            self.reap();
            self.start_granted();
            if self.processes().next().is_none()
                && let Some(outcome) = self.outcome()
            {
                return outcome;
            }
        }
    }

    /// How the run ends, if it does, given that no command is running.
    fn outcome(&mut self) -> Option<Result<()>> {
        if self.tasks.iter().all(|task| task.is_complete) {
            return Some(self.status.map_or(Ok(()), |status| Err(CliError::Exit(status))));
        }
        if let Some(cause) = self.stop_cause.take() {
            return Some(Err(cause));
        }
        let (waited, reason) = (self.options.timeout?, self.wait_reason.clone()?);
        let is_overdue = self.idle_since.elapsed() >= waited;
        is_overdue.then(|| Err(RunError::WaitTimeout { waited, reason }.into()))
    }

    fn processes(&mut self) -> impl Iterator<Item = &mut ProcessGroup> {
        self.tasks.iter_mut().filter_map(|task| task.process.as_mut())
    }

    fn on_heartbeat(&mut self, HeartbeatResponse { app, tasks, events, .. }: HeartbeatResponse) {
        let held: HashSet<_> = tasks.items.iter().map(|task| task.number).collect();
        for (index, task) in self.tasks.iter_mut().enumerate() {
            let Some(number) = task.grant.take_if(|number| !held.contains(number)) else {
                continue;
            };
            task.process.iter_mut().for_each(|process| process.stop(Signal::TERM));
            let cause = events.iter().find(|event| {
                matches!(event.kind, EventKind::Preempted | EventKind::Lost)
                    && (event.app.as_ref(), event.task) == (Some(&app.id), Some(number))
            });
            let cause = cause.map_or("it no longer has its room", |event| &event.message);
            self.options.report(format_args!("Stopping task {index} on {}: {cause}", task.node));
        }
        if !matches!(app.state, AppState::Waiting | AppState::Running) {
            let ended =
                RunError::EndedByServer { app: app.id, state: app.state, reason: app.message };
            return self.abandon(ended.into());
        }
        self.grants.retain(|number, _| held.contains(number));
        let new = tasks.items.into_iter().filter(|task| self.seen.insert(task.number));
        self.grants.extend(new.map(|task| (task.number, task)));

        let reason = (app.pending > 0).then_some(app.message);
        if reason != self.wait_reason
            && let Some(reason) = &reason
        {
            let tasks = count(app.pending, "task");
            self.options.report(format_args!("Waiting for {tasks}{}", after_colon(reason)));
        }
        // Ask only when a wait begins, since each answer makes the server copy the cluster.
        if reason.is_some() && self.wait_reason.is_none() && !self.options.quiet {
            self.master.ask_why();
        }
        self.wait_reason = reason;
    }

    /// Prints why the application waits, unless the wait has ended meanwhile.
    fn explain(&self, answer: &Explanation) {
        let waits = matches!(answer.verdict, Verdict::Waits | Verdict::Never | Verdict::Unknown);
        if self.wait_reason.is_none() || !waits {
            return;
        }
        self.options.report(&answer.summary);
        if let Some(suggestion) = answer.suggestions.first() {
            self.options.report(format!("This would start it: {}", sentence(&suggestion.message)));
        }
    }

    /// Stops every command, since the run cannot go on.
    fn abandon(&mut self, failure: CliError) {
        for task in &mut self.tasks {
            if task.grant.take().is_some() {
                task.process.iter_mut().for_each(|process| process.stop(Signal::TERM));
            }
        }
        self.stop_cause.get_or_insert(failure);
    }

    fn on_signal(&mut self, signal: Signal) {
        if signal == Signal::CHILD {
            // SIGCHLD only wakes the loop, which then reaps.
        } else if !TERMINATING.contains(&signal) {
            self.processes().for_each(|process| process.signal(signal));
        } else if self.stop_cause.is_some() {
            self.processes().for_each(ProcessGroup::kill);
        } else {
            self.processes().for_each(|process| process.stop(signal));
            self.stop_cause = Some(CliError::Exit(signal_exit_status(signal.as_raw())));
        }
    }

    /// Collects the commands that have exited, and releases their tasks.
    fn reap(&mut self) {
        for (index, task) in self.tasks.iter_mut().enumerate() {
            let Some(process) = &mut task.process else { continue };
            let Some(status) = process.poll() else { continue };
            self.orphan_killer.forget(process.id());
            task.process = None;
            let Some(number) = task.grant.take() else { continue };
            task.is_complete = true;
            self.master.release(number, status != 0);
            if status != 0 {
                self.status.get_or_insert(status);
                if self.options.count > 1 && self.stop_cause.is_none() {
                    let node = &task.node;
                    terminal::warn(format!("task {index} on {node} ended with status {status}"));
                }
            }
        }
    }

    fn start_granted(&mut self) {
        // A gang starts together, so it waits until every command of its last attempt has exited.
        let is_stopping = |task: &IndexedTask| task.grant.is_none() && task.process.is_some();
        if self.stop_cause.is_some() || (self.options.gang && self.tasks.iter().any(is_stopping)) {
            return;
        }
        let mut starts = Vec::new();
        for (index, task) in self.tasks.iter_mut().enumerate() {
            if !task.is_complete
                && task.process.is_none()
                && let Some((_, grant)) = self.grants.pop_first()
            {
                task.node.clone_from(&grant.node);
                starts.push((index, grant));
            }
        }
        // A task preempted just as its command exited is granted again, though nothing needs it.
        if !self.tasks.iter().any(is_stopping) {
            let spare = std::mem::take(&mut self.grants);
            spare.into_keys().for_each(|task| self.master.release(task, false));
        }
        let nodes = (self.options.gang && !starts.is_empty())
            .then(|| self.tasks.iter().map(|task| &*task.node).collect::<Vec<_>>().join(","))
            .filter(|nodes| nodes.len() <= MAX_ENV_VAR_BYTES);
        for (index, grant) in starts {
            if let Err(cause) = self.start(index, &grant, nodes.as_deref()) {
                let program = self.options.command.first().cloned().unwrap_or_default();
                let program = excerpt(&program.to_string_lossy());
                return self.abandon(RunError::Spawn { program, cause }.into());
            }
        }
    }

    fn start(&mut self, index: usize, grant: &TaskRow, nodes: Option<&str>) -> io::Result<()> {
        let (options, task) = (&self.options, &mut self.tasks[index]);
        let (program, arguments) = options.command.split_first().ok_or(io::ErrorKind::NotFound)?;
        task.attempts += 1;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_remove(connection::TOKEN_VAR)
            .env_remove(connection::ADMIN_TOKEN_VAR)
            .env_remove("ALLOT_NODES")
            .envs(nodes.map(|nodes| ("ALLOT_NODES", nodes)))
            .env("ALLOT_NODE", &grant.node)
            .env("ALLOT_PARTITION", grant.partition.as_ref().map_or("", |name| name.as_str()))
            .env("ALLOT_APP", &options.app)
            .env("ALLOT_TASK_INDEX", index.to_string())
            .env("ALLOT_TASK_COUNT", options.count.to_string())
            .env("ALLOT_ATTEMPT", task.attempts.to_string());
        // Several commands cannot share standard input, and a background process group is stopped
        // if it reads the terminal.
        if options.count > 1 || io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        options.report(format_args!("Task {index} runs on {}.", grant.node));
        let process = ProcessGroup::start(&mut command, options.grace)?;
        self.orphan_killer.watch(process.id());
        task.process = Some(process);
        task.grant = Some(grant.number);
        Ok(())
    }
}

impl RunOptions {
    fn report(&self, progress: impl std::fmt::Display) {
        if !self.quiet {
            terminal::note(progress);
        }
    }
}
