//! One task's command and its descendants, as a process group.
//!
//! The command counts as ended only once its whole group has exited or been killed.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

pub struct ProcessGroup {
    child: Child,
    grace: Duration,
    /// When the group gets SIGKILL. It is set once the group has been told to stop.
    deadline: Option<Instant>,
}

impl ProcessGroup {
    pub fn start(command: &mut Command, grace: Duration) -> io::Result<Self> {
        Ok(Self { child: command.process_group(0).spawn()?, grace, deadline: None })
    }

    pub fn id(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        // This fails only if the group has no process left.
        kill_process_group(self.id(), signal).ok();
    }

    /// Sends `signal`, and starts the grace period unless it has begun.
    pub fn stop(&mut self, signal: Signal) {
        self.signal(signal);
        // A stopped process handles no signal until it is continued.
        self.signal(Signal::CONT);
        self.deadline.get_or_insert(Instant::now() + self.grace);
    }

    /// Ends the grace period, so that the next [`Self::poll`] kills the group.
    pub fn kill(&mut self) {
        self.deadline = Some(Instant::now());
    }

    pub fn is_stopping(&self) -> bool {
        self.deadline.is_some()
    }

    /// The command's exit status as a shell gives it, once the group has ended.
    pub fn poll(&mut self) -> Option<u8> {
        let is_overdue = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
        if is_overdue {
            self.signal(Signal::KILL);
        }
        let status = match self.child.try_wait() {
            Ok(status) => status?,
            Err(_) => return Some(1),
        };
        if !is_overdue && test_kill_process_group(self.id()).is_ok() {
            // The command has exited, but its descendants would go on using the task's resources.
            if !self.is_stopping() {
                self.stop(Signal::TERM);
            }
            return None;
        }
        Some(status.signal().map_or(status.code().unwrap_or(1) as u8, signal_exit_status))
    }
}

/// A shell's exit status for a process that `signal` killed.
pub fn signal_exit_status(signal: i32) -> u8 {
    (128 + signal) as u8
}
