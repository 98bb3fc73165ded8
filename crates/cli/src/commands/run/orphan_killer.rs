//! Kills the commands if `allot run` itself is killed. Otherwise they would go on using nodes that
//! the server gives to others once the lease runs out.
//!
//! The orphan killer is a second process of this program. It reads `+PGID` and `-PGID` lines from a
//! pipe. When the pipe closes, for whatever cause, it kills the process groups still listed.

use std::collections::HashSet;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process_group};

/// The `argv[0]` that makes this program the orphan killer. A subcommand would show in completions.
const PROCESS_NAME: &str = "allot-run-guard";

pub struct OrphanKiller(Child);

impl OrphanKiller {
    pub fn start() -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg0(PROCESS_NAME);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        // A process group of its own, so that it outlives a kill of the shell's whole job.
        command.process_group(0).spawn().map(Self)
    }

    pub fn watch(&mut self, group: Pid) {
        self.send('+', group);
    }

    pub fn forget(&mut self, group: Pid) {
        self.send('-', group);
    }

    fn send(&mut self, sign: char, group: Pid) {
        // One write, so that a kill cannot cut a number short. A failure does not stop the run.
        if let Some(pipe) = &mut self.0.stdin {
            pipe.write_all(format!("{sign}{}\n", group.as_raw_nonzero()).as_bytes()).ok();
        }
    }
}

impl Drop for OrphanKiller {
    fn drop(&mut self) {
        // `wait` closes the pipe first, which ends the orphan killer.
        self.0.wait().ok();
    }
}

/// Whether this process was started as the orphan killer.
pub fn is_this_process() -> bool {
    std::env::args_os().next().is_some_and(|name| name == PROCESS_NAME)
}

/// The main function of the orphan killer's process.
pub fn run() {
    let mut groups = HashSet::new();
    for line in io::stdin().lines().map_while(Result::ok) {
        match line.parse::<i32>() {
            // Never group 1: `kill(-1)` would signal every process.
            Ok(group @ 2..) => groups.insert(group),
            Ok(group) => groups.remove(&group.saturating_neg()),
            Err(_) => false,
        };
    }
    for group in groups.into_iter().filter_map(Pid::from_raw) {
        kill_process_group(group, Signal::KILL).ok();
    }
}
