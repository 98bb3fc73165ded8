//! The `allot` command as a user or a script meets it.

#![cfg(test)]

mod check;
mod real_data;
mod run;
mod serve;
mod tables;
mod terminal;
mod usage;
