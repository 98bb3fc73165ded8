//! How much input is accepted. Every limit lies well above what a real cluster brings, and is
//! checked before the memory that it guards is spent. `docs/files.md` states them all.

use allot_model::format::integer;

#[derive(Clone, Copy, Debug)]
pub struct Limit {
    pub max: usize,
    what: &'static str,
}

pub const FILE_BYTES: Limit = Limit { max: 1 << 30, what: "bytes in a file" };
pub const FOLDER_ENTRIES: Limit = Limit { max: 100_000, what: "entries in a folder" };
pub const NESTING: Limit = Limit { max: 100, what: "levels of nesting" };
pub const ENTRIES: Limit = Limit { max: 200_000, what: "entries in a list" };
pub const VALUES: Limit = Limit { max: 20_000_000, what: "values in a document" };
pub const ALIAS_BYTES: Limit = Limit { max: 32 << 20, what: "bytes repeated by aliases" };
pub const COPIED_BYTES: Limit = Limit { max: 512 << 20, what: "bytes repeated by `count`" };
pub const COLUMNS: Limit = Limit { max: 1000, what: "columns" };
pub const NODES: Limit = Limit { max: 200_000, what: "nodes" };
pub const NODE_NAME: Limit = Limit { max: 253, what: "bytes in a node's name" };
pub const PARTITIONS: Limit = Limit { max: 10_000, what: "partitions" };
pub const QUEUES: Limit = Limit { max: 50_000, what: "queues" };
pub const PLACEMENT_RULES: Limit = Limit { max: 10_000, what: "placement rules" };
pub const APPLICATIONS: Limit = Limit { max: 200_000, what: "applications" };
pub const RUNNING_TASKS: Limit = Limit { max: 5_000_000, what: "running tasks" };
pub const PODS: Limit = Limit { max: 5_000_000, what: "pods" };
pub const QUOTAS: Limit = Limit { max: 100_000, what: "resource quotas" };

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("over the limit of {} {}", integer(.0.max as u128), .0.what)]
pub struct LimitExceeded(pub Limit);

impl Limit {
    pub fn check(self, amount: usize) -> Result<(), LimitExceeded> {
        if amount <= self.max { Ok(()) } else { Err(LimitExceeded(self)) }
    }
}

/// A running total against a limit.
#[derive(Clone)]
pub struct LimitCounter {
    limit: Limit,
    total: usize,
}

impl LimitCounter {
    pub fn new(limit: Limit) -> Self {
        Self { limit, total: 0 }
    }

    pub fn add(&mut self, amount: usize) -> Result<(), LimitExceeded> {
        self.total = self.total.saturating_add(amount);
        self.limit.check(self.total)
    }

    pub fn is_exceeded(&self) -> bool {
        self.total > self.limit.max
    }
}
