//! Which queues a typed word finds, and the order of siblings.

use std::cmp::{Ordering, Reverse};

use allot_model::natural_order;
use allot_model::query::{QueueOrder, QueueSortKey};
use allot_model::report::{PartitionRow, UsageBar};

use super::queues::UsageView;
use crate::prelude::*;
use crate::state::ratio::millionths;

/// The resource to show for a scope unless the user chooses one.
pub fn default_resource(cluster: &Cluster, scope: &PartitionRow) -> ResourceName {
    let of_shares = || super::share_resources(cluster).into_iter().next();
    scope.scarce().or_else(of_shares).unwrap_or_else(ResourceName::cpu)
}

/// A typed selector, split into the words that find queues and the part that finds nodes.
pub(super) struct QueueSearch {
    /// In lower case.
    pub words: Vec<String>,
    pub nodes: Selector,
}

impl QueueSearch {
    /// A bare word that is no label key finds queues if some queue's path has it, or if the source
    /// cannot narrow usage to nodes. Otherwise it finds nodes.
    pub fn of(cluster: &Cluster, selector: &Selector) -> Self {
        let (mut words, mut nodes) = (Vec::new(), Vec::new());
        for part in selector.requirements() {
            let word = part.key.as_str().to_lowercase();
            let is_in_a_path =
                || cluster.tree.iter().any(|(_, queue)| has_word(&queue.spec.path, &word));
            if cluster.nodes.is_search_word(part) && (!cluster.lists_tasks || is_in_a_path()) {
                words.push(word);
            } else {
                nodes.push(part.clone());
            }
        }
        Self { words, nodes: Selector::from_iter(nodes) }
    }

    pub fn finds(&self, path: &QueuePath) -> bool {
        self.words.iter().all(|word| has_word(path, word))
    }
}

/// Every path starts with `root`, so a word is looked for in that part only if it starts there too.
fn has_word(path: &QueuePath, word: &str) -> bool {
    let path = path.as_str().to_lowercase();
    let below_root = path.split_once('.').map_or("", |(_, rest)| rest);
    below_root.contains(word) || (word.starts_with("root") && path.starts_with(word))
}

/// The queues from `top` down, each parent before its children. `is_open` says whose children are
/// listed, and `sort` orders them.
pub(super) fn walk_in_order(
    cluster: &Cluster,
    top: QueueId,
    is_open: impl Fn(QueueId) -> bool,
    sort: impl Fn(&mut Vec<QueueId>),
) -> Vec<QueueId> {
    let (mut walked, mut stack) = (Vec::new(), vec![top]);
    while let Some(queue) = stack.pop() {
        walked.push(queue);
        if is_open(queue) {
            let mut children = cluster.tree.get(queue).children.clone();
            sort(&mut children);
            stack.extend(children.into_iter().rev());
        }
    }
    walked
}

impl UsageView<'_> {
    /// Sorts siblings by their figures for `resource`, unless `order` names its own.
    pub fn sort(
        &self,
        queues: &mut Vec<QueueId>,
        scope: Scope,
        resource: &ResourceName,
        order: &QueueOrder,
    ) {
        let resource = order.resource.as_ref().unwrap_or(resource);
        let directed = |by: Ordering| if order.descending { by.reverse() } else { by };
        if order.key == QueueSortKey::Name {
            let name = |queue| self.cluster.tree.path(queue).name();
            return queues.sort_by(|&a, &b| directed(natural_order(name(a), name(b))));
        }
        let keyed = |queue| (self.figure(queue, scope, resource, order.key), queue);
        let mut keyed: Vec<_> = queues.drain(..).map(keyed).collect();
        keyed.sort_by(|(a, _), (b, _)| a.is_none().cmp(&b.is_none()).then(directed(a.cmp(b))));
        queues.extend(keyed.into_iter().map(|(_, queue)| queue));
    }

    /// Puts first the queues that have waiting tasks or are nearly at their max, and the fullest
    /// first among those and among the rest.
    pub fn rank(&self, queues: &mut [QueueId], scope: Scope, resource: &ResourceName) {
        queues.sort_by_cached_key(|&queue| {
            let gauge = self.gauge(queue, scope, resource);
            let waits = self.cluster.usages.usage(queue, scope).pending_tasks > 0;
            Reverse((waits || gauge.is_nearly_at_max(), fullness(&gauge)))
        });
    }

    fn figure(
        &self,
        queue: QueueId,
        scope: Scope,
        resource: &ResourceName,
        key: QueueSortKey,
    ) -> Option<Amount> {
        let gauge = || self.gauge(queue, scope, resource);
        match key {
            QueueSortKey::Name => None,
            QueueSortKey::Fullness => Some(fullness(&gauge())),
            QueueSortKey::Used => Some(gauge().used),
            QueueSortKey::Guaranteed => Some(gauge().guaranteed),
            QueueSortKey::Max => gauge().max.into(),
            QueueSortKey::Pending => Some(gauge().pending),
            QueueSortKey::Headroom => Some(self.row(queue, scope).headroom.get(resource)),
            QueueSortKey::Tainted => Some(self.row(queue, scope).headroom_tainted.get(resource)),
        }
    }
}

fn fullness(gauge: &UsageBar) -> Amount {
    let fullness = gauge.fullness();
    millionths(fullness.part, fullness.whole)
}
