//! The core, tested through its public API alone. It is one binary, since each costs a link.

#![cfg(test)]

mod administering;
mod admission;
mod applications;
mod books;
mod build;
mod explain;
mod figures;
mod gangs;
mod index;
mod labels;
mod layers;
mod lending;
mod limits;
mod log;
mod masters;
mod neighbours;
mod nodes;
mod overrides;
mod overview;
mod owners;
mod partitions;
mod placing;
mod play;
mod preemption;
mod queues;
mod readings;
mod reconfigure;
mod reservations;
mod scheduling;
mod shares;
mod simulation;
mod steering;
mod warnings;
mod yarn_cases;
mod yunikorn_cases;
