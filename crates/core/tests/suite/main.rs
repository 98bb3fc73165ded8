//! The core, tested through its public API alone. It is one binary, since each costs a link.

#![cfg(test)]

mod admission;
mod affinity;
mod applications;
mod borrowing;
mod builders;
mod clock;
mod events;
mod explain;
mod external_runtime;
mod fair_share;
mod figures;
mod gangs;
mod invariants;
mod label_index;
mod labels;
mod layers;
mod limits;
mod nodes;
mod overrides;
mod overview;
mod owners;
mod partitions;
mod placement;
mod preemption;
mod queues;
mod quota_terms;
mod read_only_updates;
mod reconfigure;
mod requests;
mod reservations;
mod scheduling;
mod search;
mod simulation;
mod snapshot_diff;
mod warnings;
mod workloads;
mod yarn_cases;
mod yunikorn_cases;
