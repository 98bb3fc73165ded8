//! Marks the figures that no reply gives, so that reports say `unknown` and not 0.

use std::collections::HashSet;

use allot_model::owner::{Figure, UnreportedWork};
use allot_model::spec::QueueSpec;
use allot_model::{PartitionName, QueuePath};

use super::apps;
use super::queues::QueueTree;
use super::release::PendingGap;
use crate::yunikorn::rest::Application;

/// What the replies about one partition leave out.
pub(super) struct Omissions {
    /// No application lists its requests.
    pub requests: bool,
    /// No queue has the sum of its requests, and applications may be missing.
    pub pending_sums: bool,
    /// Nodes run work that is in no known queue.
    pub queues_of_usage: bool,
}

impl Omissions {
    pub fn mark(&self, queues: &mut [QueueSpec], tree: &QueueTree, apps: &[Application]) {
        let listed: HashSet<_> =
            apps.iter().filter(|app| !app.has_ended()).map(apps::queue).collect();
        // The leaves that none of `apps` is in, and the queues above them.
        let leaves =
            tree.iter().filter(|(path, entry)| !entry.has_children && !listed.contains(*path));
        let unlisted: HashSet<QueuePath> = leaves.flat_map(|(path, _)| path.lineage()).collect();
        for queue in queues {
            let mut figures = Vec::new();
            let is_unlisted = unlisted.contains(&queue.path);
            if self.queues_of_usage && is_unlisted && queue.path.depth() > 0 {
                figures.push(Figure::Used);
                if !tree.is_parent(&queue.path) {
                    queue.rules.unmodelled.push("what its queue uses, which no file gives".into());
                }
            }
            if self.requests || (self.pending_sums && is_unlisted) {
                figures.extend([Figure::Pending, Figure::PendingTasks]);
            }
            if !figures.is_empty() {
                queue.unreported.insert(PartitionName::default(), figures);
            }
        }
    }
}

/// What is unknown of a live application in a release that lists no requests.
pub(super) fn requests() -> UnreportedWork {
    UnreportedWork {
        figures: vec![Figure::Pending, Figure::PendingTasks],
        cause: PendingGap::Requests.cause().into(),
        ..UnreportedWork::default()
    }
}
