//! Tests of the whole `allot` program that need the console. The others are in `crates/cli/tests`.

#![cfg(test)]

mod access_matrix;
mod http;
mod live_sources;
#[cfg(unix)]
mod serve;
mod sign_in;
#[allow(dead_code, reason = "the CLI's tests use the rest")]
#[path = "../../crates/cli/tests/cli/support/mod.rs"]
mod support;

use std::process::Command;

const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

fn program() -> Command {
    Command::new(env!("CARGO_BIN_EXE_allot"))
}
