//! How much input is accepted. Every limit lies well above what a real cluster brings, and is
//! checked before the memory that it guards is spent. `docs/files.md` states them all.

use std::time::Duration;

use allot_model::format::{excerpt, integer};

/// A hundred years, so that sums of times stay far from overflow.
const LONGEST: Duration = Duration::from_hours(100 * 8766);

/// Reads a length of time as files write it: `90s`, `15m`, `1h30m`.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    match humantime::parse_duration(text) {
        Ok(duration) if duration <= LONGEST => Ok(duration),
        Ok(_) => Err(format!("`{}` is over the limit of 100 years", excerpt(text))),
        Err(_) => Err(format!("`{}` is not a time such as 90s, 15m or 1h30m", excerpt(text))),
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub most: usize,
    what: &'static str,
}

pub(super) const FILE_BYTES: Limit = Limit { most: 1 << 30, what: "bytes in a file" };
pub(super) const FOLDER_ENTRIES: Limit = Limit { most: 100_000, what: "entries in a folder" };
pub(super) const NESTING: Limit = Limit { most: 100, what: "levels of nesting" };
pub(super) const ENTRIES: Limit = Limit { most: 200_000, what: "entries in a list" };
pub(super) const VALUES: Limit = Limit { most: 20_000_000, what: "values in a document" };
pub(super) const ALIAS_BYTES: Limit = Limit { most: 32 << 20, what: "bytes repeated by aliases" };
pub(super) const COPIED_BYTES: Limit = Limit { most: 512 << 20, what: "bytes repeated by `count`" };
pub(super) const COLUMNS: Limit = Limit { most: 1000, what: "columns" };
pub(super) const NODES: Limit = Limit { most: 200_000, what: "nodes" };
pub(super) const NODE_NAME: Limit = Limit { most: 253, what: "bytes in a node's name" };
pub(super) const PARTITIONS: Limit = Limit { most: 10_000, what: "partitions" };
pub(super) const QUEUES: Limit = Limit { most: 50_000, what: "queues" };
pub(super) const PLACEMENT_RULES: Limit = Limit { most: 10_000, what: "placement rules" };
pub(super) const APPLICATIONS: Limit = Limit { most: 200_000, what: "applications" };
pub(super) const RUNNING_TASKS: Limit = Limit { most: 5_000_000, what: "running tasks" };
pub(super) const PODS: Limit = Limit { most: 5_000_000, what: "pods" };
pub(super) const QUOTAS: Limit = Limit { most: 100_000, what: "resource quotas" };

impl Limit {
    pub fn check(self, amount: usize) -> Result<(), String> {
        if amount <= self.most { Ok(()) } else { Err(self.refusal()) }
    }

    pub fn refusal(self) -> String {
        format!("over the limit of {} {}", integer(self.most as u128), self.what)
    }
}

/// A running total against a limit.
#[derive(Clone)]
pub(super) struct Budget {
    limit: Limit,
    spent: usize,
}

impl Budget {
    pub fn new(limit: Limit) -> Self {
        Self { limit, spent: 0 }
    }

    pub fn spend(&mut self, amount: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(amount);
        self.limit.check(self.spent)
    }

    pub fn is_overdrawn(&self) -> bool {
        self.spent > self.limit.most
    }
}
