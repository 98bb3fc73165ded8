//! Keeps the commands in step with what the server has granted.
//!
//! There is a slot for each task that was asked for, and its number is the command's index.
//! Invariant: a slot has one command at most, and that is either on a task that the latest
//! heartbeat lists, or has been told to stop. Only a command that kept its task to the end
//! completes its slot.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::process::{Command, Stdio};
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use allot_model::format::{self, count, excerpt};
use allot_model::report::{AppState, EventKind, Explanation, Heartbeat, TaskRow, Verdict};
use rustix::process::Signal;

use super::Message;
use super::application_master::Master;
use super::orphan_killer::Guard;
use super::process_group::{Process, status_after};
use super::signals::ENDING;
use crate::error::Failure;
use crate::output::text::sentence;
use crate::{connection, terminal};

/// No signal tells of a grandchild's end, so a group that is stopping is looked at this often.
const WHILE_STOPPING: Duration = Duration::from_millis(25);
const OTHERWISE: Duration = Duration::from_millis(500);
/// Linux refuses to start a command with a variable of over 128 KiB.
const LONGEST_VARIABLE: usize = 100_000;

pub struct Job {
    pub app: String,
    pub command: Vec<OsString>,
    pub count: usize,
    pub gang: bool,
    pub timeout: Option<Duration>,
    pub grace: Duration,
    pub quiet: bool,
}

#[derive(Default)]
struct Slot {
    process: Option<Process>,
    /// The number of the task that its command holds; `None` once that has been taken away.
    task: Option<u32>,
    /// Where it runs, or last did.
    node: String,
    /// How many times its command has been started.
    attempts: u32,
    is_complete: bool,
}

pub struct Supervisor<'a> {
    job: Job,
    master: &'a Master,
    orphan_killer: Guard,
    slots: Vec<Slot>,
    /// The granted tasks that no slot has taken yet.
    grants: BTreeMap<u32, TaskRow>,
    /// Every task that has been among those.
    seen: HashSet<u32>,
    /// The status of the first command that failed.
    status: Option<u8>,
    /// Why no further command is started.
    ending: Option<Failure>,
    /// Since when nothing has been running.
    idle_since: Instant,
    /// Why tasks wait, as last told.
    reason: Option<String>,
}

impl<'a> Supervisor<'a> {
    pub fn new(job: Job, master: &'a Master, orphan_killer: Guard) -> Self {
        let slots = (0..job.count).map(|_| Slot::default()).collect();
        let (grants, seen, status, ending, reason) = Default::default();
        let idle_since = Instant::now();
        Self { job, master, orphan_killer, slots, grants, seen, status, ending, idle_since, reason }
    }

    /// Runs until every slot is complete, or the run is cut short and every command has ended.
    pub fn run(mut self, inbox: &Receiver<Message>) -> Result<(), Failure> {
        loop {
            let is_stopping = self.processes().any(|process| process.is_stopping());
            let first = inbox.recv_timeout(if is_stopping { WHILE_STOPPING } else { OTHERWISE });
            if self.processes().next().is_some() {
                self.idle_since = Instant::now();
            }
            // First, so that a command which has ended by itself is not taken for preempted.
            self.reap();
            for message in first.into_iter().chain(inbox.try_iter()) {
                match message {
                    Message::Beat(beat) => self.learn(*beat),
                    Message::Explained(answer) => self.explain(&answer),
                    Message::Lost(failure) => self.abandon(failure),
                    Message::Signal(signal) => self.pass_on(signal),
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
    fn outcome(&mut self) -> Option<Result<(), Failure>> {
        if self.slots.iter().all(|slot| slot.is_complete) {
            return Some(self.status.map_or(Ok(()), |status| Err(Failure::Exit(status))));
        }
        let waited = self.job.timeout.filter(|&limit| self.idle_since.elapsed() >= limit);
        let gave_up = waited.zip(self.reason.as_ref()).map(|(waited, reason)| {
            let waited = format::duration(waited.as_secs());
            Failure::Run(format!("gave up after waiting {waited}{reason}"))
        });
        self.ending.take().or(gave_up).map(Err)
    }

    fn processes(&mut self) -> impl Iterator<Item = &mut Process> {
        self.slots.iter_mut().filter_map(|slot| slot.process.as_mut())
    }

    fn learn(&mut self, Heartbeat { app, tasks, events, .. }: Heartbeat) {
        let because =
            if app.message.is_empty() { String::new() } else { format!(": {}", app.message) };
        let held: HashSet<_> = tasks.items.iter().map(|task| task.number).collect();
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let Some(task) = slot.task.take_if(|task| !held.contains(task)) else { continue };
            slot.process.iter_mut().for_each(|process| process.stop(Signal::TERM));
            let cause = events.iter().find(|event| {
                matches!(event.kind, EventKind::Preempted | EventKind::Lost)
                    && (event.app.as_ref(), event.task) == (Some(&app.id), Some(task))
            });
            let cause = cause.map_or("it no longer has its room", |event| &event.message);
            self.job.tell(format_args!("Stopping task {index} on {}: {cause}", slot.node));
        }
        if !matches!(app.state, AppState::Waiting | AppState::Running) {
            let state = app.state.as_str();
            return self.abandon(Failure::Run(format!(
                "the server has ended {} as {state}{because}",
                app.id
            )));
        }
        self.grants.retain(|number, _| held.contains(number));
        let new = tasks.items.into_iter().filter(|task| self.seen.insert(task.number));
        self.grants.extend(new.map(|task| (task.number, task)));

        let reason = (app.pending > 0).then_some(because);
        if let Some(because) = reason.as_ref().filter(|_| reason != self.reason) {
            self.job.tell(format_args!("Waiting for {}{because}", count(app.pending, "task")));
        }
        // Once a wait, since each answer costs the server a trial.
        if reason.is_some() && self.reason.is_none() && !self.job.quiet {
            self.master.ask_why();
        }
        self.reason = reason;
    }

    /// Tells the answer to why it waits, unless the wait has ended meanwhile.
    fn explain(&self, answer: &Explanation) {
        if self.reason.is_none() || !matches!(answer.verdict, Verdict::Waits | Verdict::Never) {
            return;
        }
        self.job.tell(&answer.summary);
        if let Some(suggestion) = answer.suggestions.first() {
            self.job.tell(format_args!("This would start it: {}", sentence(&suggestion.message)));
        }
    }

    /// Stops every command, since the run cannot go on.
    fn abandon(&mut self, failure: Failure) {
        for slot in &mut self.slots {
            if slot.task.take().is_some() {
                slot.process.iter_mut().for_each(|process| process.stop(Signal::TERM));
            }
        }
        self.ending.get_or_insert(failure);
    }

    fn pass_on(&mut self, signal: Signal) {
        if signal == Signal::CHILD {
            // It has only woken the loop.
        } else if !ENDING.contains(&signal) {
            self.processes().for_each(|process| process.signal(signal));
        } else if self.ending.is_some() {
            self.processes().for_each(Process::kill);
        } else {
            self.processes().for_each(|process| process.stop(signal));
            self.ending = Some(Failure::Exit(status_after(signal.as_raw())));
        }
    }

    /// Takes note of the commands that have ended, and gives their tasks back.
    fn reap(&mut self) {
        for (index, slot) in self.slots.iter_mut().enumerate() {
            let Some(process) = &mut slot.process else { continue };
            let Some(status) = process.poll() else { continue };
            self.orphan_killer.forget(process.group());
            slot.process = None;
            let Some(task) = slot.task.take() else { continue };
            slot.is_complete = true;
            self.master.release(task, status != 0);
            if status != 0 {
                self.status.get_or_insert(status);
                if self.job.count > 1 && self.ending.is_none() {
                    let node = &slot.node;
                    terminal::warn(format_args!(
                        "task {index} on {node} ended with status {status}"
                    ));
                }
            }
        }
    }

    fn start_granted(&mut self) {
        // A gang starts together, so none of it does while any of its last attempt lingers.
        let lingers = |slot: &Slot| slot.task.is_none() && slot.process.is_some();
        if self.ending.is_some() || (self.job.gang && self.slots.iter().any(lingers)) {
            return;
        }
        let mut starts = Vec::new();
        for (index, slot) in self.slots.iter_mut().enumerate() {
            if !slot.is_complete
                && slot.process.is_none()
                && let Some((_, task)) = self.grants.pop_first()
            {
                slot.node.clone_from(&task.node);
                starts.push((index, task));
            }
        }
        // A task that was preempted just as its command ended is granted again, for no slot.
        if !self.slots.iter().any(lingers) {
            let spare = std::mem::take(&mut self.grants);
            spare.into_keys().for_each(|task| self.master.release(task, false));
        }
        let nodes = (self.job.gang && !starts.is_empty())
            .then(|| self.slots.iter().map(|slot| &*slot.node).collect::<Vec<_>>().join(","))
            .filter(|nodes| nodes.len() <= LONGEST_VARIABLE);
        for (index, task) in starts {
            if let Err(cause) = self.start(index, &task, nodes.as_deref()) {
                let program = self.job.command.first().map(|it| excerpt(&it.to_string_lossy()));
                return self
                    .abandon(Failure::Start { program: program.unwrap_or_default(), cause });
            }
        }
    }

    fn start(&mut self, index: usize, task: &TaskRow, nodes: Option<&str>) -> io::Result<()> {
        let (job, slot) = (&self.job, &mut self.slots[index]);
        let (program, arguments) = job.command.split_first().ok_or(io::ErrorKind::NotFound)?;
        slot.attempts += 1;
        let mut command = Command::new(program);
        command
            .args(arguments)
            .env_remove(connection::TOKEN)
            .env_remove(connection::ADMIN_TOKEN)
            .env_remove("ALLOT_NODES")
            .envs(nodes.map(|nodes| ("ALLOT_NODES", nodes)))
            .env("ALLOT_NODE", &task.node)
            .env("ALLOT_PARTITION", task.partition.as_ref().map_or("", |name| name.as_str()))
            .env("ALLOT_APP", &job.app)
            .env("ALLOT_TASK_INDEX", index.to_string())
            .env("ALLOT_TASK_COUNT", job.count.to_string())
            .env("ALLOT_ATTEMPT", slot.attempts.to_string());
        // Several cannot share an input, and a group in the background is suspended if it reads
        // the terminal.
        if job.count > 1 || io::stdin().is_terminal() {
            command.stdin(Stdio::null());
        }
        job.tell(format_args!("Task {index} runs on {}.", task.node));
        let process = Process::start(&mut command, job.grace)?;
        self.orphan_killer.watch(process.group());
        (slot.process, slot.task) = (Some(process), Some(task.number));
        Ok(())
    }
}

impl Job {
    fn tell(&self, progress: impl std::fmt::Display) {
        if !self.quiet {
            terminal::note(progress);
        }
    }
}
