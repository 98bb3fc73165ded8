//! The `allot` command as a user or a script meets it.

#![cfg(test)]

mod attach;
mod check;
#[path = "../../crates/sources/tests/attach/mock.rs"]
mod mock;
mod real_data;
mod run;
mod serve;
mod tables;
mod terminal;
mod usage;
