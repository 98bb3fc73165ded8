//! The core, tested through its public API alone. It is one binary, since each costs a link.

#![cfg(test)]

mod applications;
mod books;
mod build;
mod figures;
mod gangs;
mod index;
mod labels;
mod limits;
mod nodes;
mod overview;
mod owners;
mod partitions;
mod queues;
mod reconfigure;
mod scheduling;
mod warnings;
