//! How much input is accepted. Every limit lies well above what a real cluster brings, and is
//! checked before the memory that it guards is spent. `docs/files.md` states them all.

use allot_model::format::integer;

#[derive(Clone, Copy, Debug)]
pub struct InputLimit {
    pub max: usize,
    what: &'static str,
}

const fn at_most(max: usize, what: &'static str) -> InputLimit {
    InputLimit { max, what }
}

pub const FILE_BYTES: InputLimit = at_most(1 << 30, "bytes in a file");
pub const FOLDER_ENTRIES: InputLimit = at_most(100_000, "entries in a folder");
pub const NESTING: InputLimit = at_most(100, "levels of nesting");
pub const ENTRIES: InputLimit = at_most(200_000, "entries in a list");
pub const VALUES: InputLimit = at_most(20_000_000, "values in a document");
pub const ALIAS_BYTES: InputLimit = at_most(32 << 20, "bytes repeated by aliases");
pub const COPIED_BYTES: InputLimit = at_most(512 << 20, "bytes repeated by `count`");
pub const COLUMNS: InputLimit = at_most(1000, "columns");
pub const NODES: InputLimit = at_most(200_000, "nodes");
pub const NODE_NAME: InputLimit = at_most(253, "bytes in a node's name");
pub const PARTITIONS: InputLimit = at_most(10_000, "partitions");
pub const QUEUES: InputLimit = at_most(50_000, "queues");
pub const PLACEMENT_RULES: InputLimit = at_most(10_000, "placement rules");
pub const APPLICATIONS: InputLimit = at_most(200_000, "applications");
pub const RUNNING_TASKS: InputLimit = at_most(5_000_000, "running tasks");
pub const PODS: InputLimit = at_most(5_000_000, "pods");
pub const OBJECTS: InputLimit = at_most(5_000_000, "pods and other Kubernetes objects");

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
