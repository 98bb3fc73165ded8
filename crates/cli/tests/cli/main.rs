//! The `allot` command as a user or a script meets it.
//!
//! This executable is both the tests and the program under test: with `RUN_AS_ALLOT` set, it is
//! `allot` without the console. So the program is never stale and needs no Leptos. A `[[bin]]`
//! cannot do that job, because `cargo install --git` refuses a repository in which two packages
//! have one.
//!
//! That needs a `main` of its own, so mark a test with `#[apply(cli_test!)]`: a plain `#[test]`
//! would never run. [`no_test_is_left_out`] fails if there is one.

#![cfg(test)]

#[macro_use(apply)]
extern crate macro_rules_attribute;

/// Registers a test function. It may have `#[ignore = "reason"]`, or return a [`Completion`] in
/// order to skip itself.
macro_rules! cli_test {
    ($(#[doc = $doc:literal])* $(#[ignore = $reason:literal])? fn $name:ident() $body:block) => {
        cli_test! {
            $(#[ignore = $reason])?
            fn $name() -> libtest_mimic::Completion {
                $body;
                libtest_mimic::Completion::Completed
            }
        }
    };
    ($(#[ignore = $reason:literal])? fn $name:ident() -> $completion:ty $body:block) => {
        fn $name() -> $completion $body

        inventory::submit!(crate::Test {
            path: concat!(module_path!(), "::", stringify!($name)),
            is_ignored: !concat!("" $(, $reason)?).is_empty(),
            run: $name,
        });
    };
}

mod access;
mod admin;
mod arguments;
mod check;
mod convert;
mod durable;
mod explain;
mod kubernetes;
mod live_sources;
mod openb;
mod pools;
mod remote;
mod rmadmin;
#[cfg(unix)]
mod run;
mod search;
mod serve;
mod simulate;
mod support;
mod tables;
mod terminal;
mod usage;
mod whatif;

use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use libtest_mimic::{Arguments, Completion, Trial};

const REPOSITORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");
const RUN_AS_ALLOT: &str = "RUN_AS_ALLOT";

struct Test {
    path: &'static str,
    is_ignored: bool,
    run: fn() -> Completion,
}

inventory::collect!(Test);

fn program() -> Command {
    let mut command = Command::new(env::current_exe().unwrap());
    command.env(RUN_AS_ALLOT, "1");
    // Usage messages take the program's name from its first argument.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::arg0(&mut command, "allot");
    command
}

/// The files at or under `path` in which a line starts with `#[test]` or `#[tokio::test]`.
fn files_with_plain_tests(path: &Path) -> Vec<PathBuf> {
    if path.is_dir() {
        let entries = fs::read_dir(path).unwrap();
        return entries.flat_map(|entry| files_with_plain_tests(&entry.unwrap().path())).collect();
    }
    let is_rust = path.extension().is_some_and(|extension| extension == "rs");
    let is_test = |line: &str| line.starts_with("#[test]") || line.starts_with("#[tokio::test");
    let has_test = is_rust && fs::read_to_string(path).unwrap().lines().map(str::trim).any(is_test);
    Vec::from_iter(has_test.then(|| path.into()))
}

#[apply(cli_test!)]
fn no_test_is_left_out() {
    let files = files_with_plain_tests(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/cli"));
    assert!(files.is_empty(), "a plain test never runs; use `#[apply(cli_test!)]` in {files:?}");
}

fn main() -> ExitCode {
    if env::var_os(RUN_AS_ALLOT).is_some() {
        return allot_cli::main(allot_cli::ConsoleHooks {
            console: |_, _| axum::Router::new(),
            has_client: false,
            release_memory_eagerly: || {},
        });
    }
    let trial = |test: &'static Test| {
        Trial::ignorable_test(test.path.trim_start_matches("cli::"), || Ok((test.run)()))
            .with_ignored_flag(test.is_ignored)
    };
    let mut trials: Vec<_> = inventory::iter::<Test>.into_iter().map(trial).collect();
    trials.sort_by(|a, b| a.name().cmp(b.name()));
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
