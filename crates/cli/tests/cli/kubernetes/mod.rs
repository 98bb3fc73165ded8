//! Answers about Kubernetes, held to what a real cluster did.

mod cases;
mod company;
mod tables;

use crate::support::captures::captures;
use crate::support::{RunOutput, allot};

/// Runs `line`, as a shell would read it, in a folder of the Kubernetes captures.
fn run_in(folder: &str, line: &str) -> RunOutput {
    let mut command = allot("");
    command.current_dir(captures(&format!("kubernetes/{folder}")));
    command.args(shlex::split(line).unwrap());
    RunOutput::of(command, "")
}
