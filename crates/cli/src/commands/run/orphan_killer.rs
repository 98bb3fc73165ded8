//! Kills the commands if `allot run` itself is killed. Otherwise they would go on using nodes that
//! the server gives to others once the lease runs out.
//!
//! The guard is a second process of this program. It reads `+GROUP` and `-GROUP` lines from a
//! pipe, and when that closes, for whatever cause, it kills the groups that are still listed.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// The name under which this program is the guard. A subcommand would show in completions.
const PROCESS_NAME: &str = "allot-run-guard";

pub struct OrphanKiller(Child);

impl OrphanKiller {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command
            .arg0(PROCESS_NAME)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        // A group of its own, so that it outlives a kill of the shell's whole job.
        command.process_group(0).spawn().map(Self)
    }

    pub fn watch(&mut self, group: Pid) {
        self.send('+', group);
    }

    pub fn forget(&mut self, group: Pid) {
        self.send('-', group);
    }

    fn send(&mut self, sign: char, group: Pid) {
        // One write, so that a kill cannot cut a number short. If it fails, the run is still of use.
        if let Some(pipe) = &mut self.0.stdin {
            pipe.write_all(format!("{sign}{}\n", group.as_raw_nonzero()).as_bytes()).ok();
        }
    }
}

impl Drop for OrphanKiller {
    fn drop(&mut self) {
        // This closes the pipe first.
        self.0.wait().ok();
    }
}

/// Whether this process was started as the guard.
pub fn is_this_process() -> bool {
    std::env::args_os().next().is_some_and(|name| name == PROCESS_NAME)
}

/// The guard's own life.
pub fn run() {
    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.parse::<i32>() {
            // To the system, group 1 means every process.
            Ok(group @ 2..) => groups.insert(group),
            Ok(group) => groups.remove(&group.saturating_neg()),
            Err(_) => false,
        };
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        kill_process_group(group, Signal::KILL).ok();
    }
}
