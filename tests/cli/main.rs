//! The `allot` command as a user or a script meets it.

#![cfg(test)]

mod attach;
mod check;
mod explain;
#[path = "../../crates/sources/tests/attach/mock.rs"]
mod mock;
mod real_data;
mod remote;
mod run;
#[cfg(unix)]
mod running;
mod serve;
mod simulate;
mod tables;
mod terminal;
mod usage;
