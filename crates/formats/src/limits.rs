//! How much input is accepted. Every limit lies well above what a real cluster brings, and is
//! checked before the memory that it guards is spent. `docs/files.md` states them all.

use allot_model::format::integer;

#[derive(Clone, Copy, Debug)]
pub struct InputLimit {
    pub max: usize,
    what: &'static str,
}

pub const FILE_BYTES: InputLimit = InputLimit { max: 1 << 30, what: "bytes in a file" };
pub const FOLDER_ENTRIES: InputLimit = InputLimit { max: 100_000, what: "entries in a folder" };
pub const NESTING: InputLimit = InputLimit { max: 100, what: "levels of nesting" };
pub const ENTRIES: InputLimit = InputLimit { max: 200_000, what: "entries in a list" };
pub const VALUES: InputLimit = InputLimit { max: 20_000_000, what: "values in a document" };
pub const ALIAS_BYTES: InputLimit = InputLimit { max: 32 << 20, what: "bytes repeated by aliases" };
pub const COPIED_BYTES: InputLimit =
    InputLimit { max: 512 << 20, what: "bytes repeated by `count`" };
pub const COLUMNS: InputLimit = InputLimit { max: 1000, what: "columns" };
pub const NODES: InputLimit = InputLimit { max: 200_000, what: "nodes" };
pub const NODE_NAME: InputLimit = InputLimit { max: 253, what: "bytes in a node's name" };
pub const PARTITIONS: InputLimit = InputLimit { max: 10_000, what: "partitions" };
pub const QUEUES: InputLimit = InputLimit { max: 50_000, what: "queues" };
pub const PLACEMENT_RULES: InputLimit = InputLimit { max: 10_000, what: "placement rules" };
pub const APPLICATIONS: InputLimit = InputLimit { max: 200_000, what: "applications" };
pub const RUNNING_TASKS: InputLimit = InputLimit { max: 5_000_000, what: "running tasks" };
pub const PODS: InputLimit = InputLimit { max: 5_000_000, what: "pods" };
pub const QUOTAS: InputLimit = InputLimit { max: 100_000, what: "resource quotas" };

#[derive(Clone, Copy, Debug, thiserror::Error)]
#[error("over the limit of {} {}", integer(.0.max as u128), .0.what)]
pub struct LimitExceeded(pub InputLimit);

impl InputLimit {
    pub fn check(self, amount: usize) -> Result<(), LimitExceeded> {
        if amount <= self.max { Ok(()) } else { Err(LimitExceeded(self)) }
    }
}

/// A running total against a limit.
#[derive(Clone)]
pub struct LimitCounter {
    limit: InputLimit,
    total: usize,
}

impl LimitCounter {
    pub fn new(limit: InputLimit) -> Self {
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
