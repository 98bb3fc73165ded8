//! One task's command, with all that it starts: it leads a process group of its own.
//!
//! Invariant: it counts as ended only once its whole group has, or has been killed.

use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

pub struct ProcessGroup {
    child: Child,
    grace: Duration,
    /// When it is killed, once it has been told to stop.
    deadline: Option<Instant>,
}

impl ProcessGroup {
    pub fn start(command: &mut Command, grace: Duration) -> io::Result<Self> {
        Ok(Self { child: command.process_group(0).spawn()?, grace, deadline: None })
    }

    pub fn group(&self) -> Pid {
        Pid::from_child(&self.child)
    }

    pub fn signal(&self, signal: Signal) {
        // It fails only if nothing is left to get it.
        kill_process_group(self.group(), signal).ok();
    }

    /// Sends `signal`, and starts the grace unless that has begun.
    pub fn stop(&mut self, signal: Signal) {
        self.signal(signal);
        // A suspended process acts on no signal until it goes on.
        self.signal(Signal::CONT);
        self.deadline.get_or_insert(Instant::now() + self.grace);
    }

    /// Ends its grace now.
    pub fn kill(&mut self) {
        self.deadline = Some(Instant::now());
    }

    pub fn is_stopping(&self) -> bool {
        self.deadline.is_some()
    }

    /// Its exit status as a shell gives it, if it has ended.
    pub fn poll(&mut self) -> Option<u8> {
        let is_overdue = self.deadline.is_some_and(|deadline| deadline <= Instant::now());
        if is_overdue {
            self.signal(Signal::KILL);
        }
        let status = match self.child.try_wait() {
            Ok(status) => status?,
            Err(_) => return Some(1),
        };
        if !is_overdue && test_kill_process_group(self.group()).is_ok() {
            // What it has left behind would go on using room that is about to be given back.
            if !self.is_stopping() {
                self.stop(Signal::TERM);
            }
            return None;
        }
        Some(status.signal().map_or(status.code().unwrap_or(1) as u8, signal_exit_status))
    }
}

/// The exit status that stands for an end by the signal with that number.
pub fn signal_exit_status(signal: i32) -> u8 {
    (128 + signal) as u8
}
