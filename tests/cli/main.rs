//! The `allot` command as a user or a script meets it.

#![cfg(test)]

mod access;
mod admin;
mod attach;
mod check;
mod convert;
mod durable;
mod explain;
mod history;
#[path = "../../crates/sources/tests/attach/mock.rs"]
mod mock;
mod real_data;
mod remote;
mod rmadmin;
mod run;
#[cfg(unix)]
mod running;
mod serve;
mod simulate;
mod tables;
mod terminal;
mod usage;
