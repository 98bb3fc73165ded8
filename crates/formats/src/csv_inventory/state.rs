//! A node's state in the words of Kubernetes, YARN, Slurm and asset lists.

use allot_model::NodeState;

use super::column::words;

const READY: &[&str] = &[
    "ready",
    "up",
    "running",
    "active",
    "online",
    "available",
    "healthy",
    "ok",
    "in_use",
    "in_service",
    "production",
    "free",
    "busy",
    "idle",
    "alloc",
    "allocated",
    "mix",
    "mixed",
    "comp",
    "completing",
    "resv",
    "reserved",
    "plnd",
    "planned",
];
const CORDONED: &[&str] = &[
    "cordoned",
    "schedulingdisabled",
    "unschedulable",
    "disabled",
    "drain",
    "drained",
    "draining",
    "drng",
    "maint",
    "maintenance",
    "decommissioning",
];
const DOWN: &[&str] = &[
    "down",
    "notready",
    "not_ready",
    "unknown",
    "unk",
    "offline",
    "lost",
    "unhealthy",
    "rebooted",
    "shutdown",
    "stopped",
    "decommissioned",
    "retired",
    "inactive",
    "fail",
    "failed",
    "failing",
    "dead",
    "broken",
    "not_responding",
];

/// `None` for a word that is no state. Of several, as in `Ready,SchedulingDisabled` or `idle+drain`,
/// the worst counts.
pub(super) fn parse(cell: &str) -> Option<NodeState> {
    let state_of = |part: &str| {
        let lists =
            [(NodeState::Ready, READY), (NodeState::Cordoned, CORDONED), (NodeState::Down, DOWN)];
        let word = words(part);
        lists.into_iter().find(|(_, list)| list.contains(&&*word)).map(|(state, _)| state)
    };
    let parts = cell.split([',', '+']).filter(|part| !part.is_empty());
    let worst = parts.map(state_of).collect::<Option<Vec<_>>>()?.into_iter().max()?;
    // Slurm marks a node that does not respond with `*`.
    Some(if cell.ends_with('*') { NodeState::Down } else { worst })
}
