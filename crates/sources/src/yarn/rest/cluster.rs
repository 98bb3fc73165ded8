//! Builds one cluster spec from any mix of replies.
//!
//! Each figure has one source: the `scheduler` reply if there is one, else the `apps` reply.
//! Replies are of different moments, so a label that any of them names is a partition.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use allot_model::spec::{ClusterSpec, QueueSpec, ReportedPartition, ReportedQueue};
use allot_model::{PartitionName, Resources};

use super::ReplyError;
use super::apps::{self, QueueLookup};
use super::queue_capacity_and_max::LimitContext;
use super::queues::QueueTreeBuilder;
use super::reply::{App, Label, Queue};
use crate::yarn::ResourceCalculator;
use crate::yarn::labels::{self, ANY, partition};

/// The replies other than `nodes`.
#[derive(Default)]
pub(crate) struct YarnReplies {
    pub root: Option<Queue>,
    /// `None` if no reply says which labels are exclusive.
    pub labels: Option<Vec<Label>>,
    pub apps: Vec<App>,
    /// Set if a configuration names it.
    pub calculator: Option<ResourceCalculator>,
}

impl YarnReplies {
    /// Adds to `spec`, which already has its nodes. Returns notes for the user.
    pub fn add_to(mut self, spec: &mut ClusterSpec) -> Result<Vec<String>, ReplyError> {
        self.apps = apps::in_order(self.apps);
        let partitions = self.partitions(spec);
        labels::declare(spec, partitions.iter().cloned());

        let mut notes = Vec::new();
        let mut usage = None;
        if let Some(root) = &self.root {
            let limits = LimitContext::new(root, self.calculator);
            let tree = QueueTreeBuilder::new(root, &limits, &partitions)?;
            notes.extend(limits.calculator.note(self.calculator.is_some()));
            spec.config.queues.extend(tree.queues);
            spec.figures.users = tree.users;
            usage = Some(tree.usage);
        }
        let lookup = QueueLookup::new(&spec.config.queues);
        spec.apps.extend(self.apps.iter().map(|app| apps::convert(app, &lookup)));
        let of_apps: Vec<_> = self.apps.iter().flat_map(|app| apps::usage(app, &lookup)).collect();
        let mut usage = if let Some(mut usage) = usage {
            count_pending_tasks(&mut usage, &of_apps);
            usage
        } else {
            add_missing_queues(&mut spec.config.queues, &of_apps);
            of_apps
        };

        let shared = self.shared(&usage);
        for spec in &mut spec.config.partitions {
            spec.exclusive &= !shared.contains(&spec.name);
        }
        // An exclusive partition lends nothing: such usage came with a node that was relabelled.
        for row in usage.iter_mut().filter(|row| !shared.contains(&row.partition)) {
            row.borrowed = Resources::default();
        }
        if self.labels.is_none() && !partitions.is_empty() {
            let note = "No `get-node-labels` reply says which partitions are shared, so only those \
                        with borrowed work show as such.";
            notes.push(note.into());
        }
        spec.figures.partitions.extend(self.partition_totals(&usage, spec.nodes.is_empty()));
        spec.figures.queues.extend(usage);
        Ok(notes)
    }

    /// Every partition but `default` that a reply or a node names.
    fn partitions(&self, spec: &ClusterSpec) -> BTreeSet<PartitionName> {
        let mut names: HashSet<&str> =
            self.labels.iter().flatten().map(|label| &*label.name).collect();
        for queue in self.root.iter().flat_map(Queue::walk) {
            names.extend(queue.labels_with_rows());
            names.extend(queue.node_labels.0.iter().map(String::as_str));
            names.extend(queue.default_node_label_expression.as_deref());
        }
        names.remove(ANY);
        let lookup = QueueLookup::new(&[]);
        let of_apps = self.apps.iter().flat_map(|app| apps::usage(app, &lookup));
        let of_nodes = spec.figures.nodes.iter().map(|node| &*node.name).collect::<HashSet<_>>();
        let ours = spec.nodes.iter().filter(|node| of_nodes.contains(node.name.as_str()));
        let all = (names.into_iter().map(partition))
            .chain(of_apps.map(|row| row.partition))
            .chain(ours.filter_map(|node| node.partition.clone()));
        all.filter(|name| !name.is_default()).collect()
    }

    /// The partitions that are not exclusive; with no reply to say, those where a queue borrows.
    fn shared(&self, usage: &[ReportedQueue]) -> HashSet<PartitionName> {
        let mut names: HashSet<_> = if let Some(labels) = &self.labels {
            let is_shared = |label: &&Label| label.exclusivity.is_some_and(|value| !value.flag());
            labels.iter().filter(is_shared).map(|label| partition(&label.name)).collect()
        } else {
            let borrows = usage.iter().filter(|row| !row.borrowed.is_zero());
            borrows.map(|row| row.partition.clone()).collect()
        };
        names.remove(&PartitionName::default());
        names
    }

    /// What is reserved on each partition and, if no nodes are listed, its size and usage.
    fn partition_totals(&self, usage: &[ReportedQueue], no_nodes: bool) -> Vec<ReportedPartition> {
        let of_labels = self.labels.iter().flatten().filter_map(|label| {
            Some((&label.name, &label.partition_info.as_ref()?.resource_available.amounts))
        });
        let rows = self.root.iter().flat_map(|root| &root.capacities.0);
        let of_root = rows.filter_map(|row| Some((&row.partition_name, row.effective_max()?)));

        let mut all = BTreeMap::<_, ReportedPartition>::new();
        if no_nodes {
            for (label, size) in of_labels.chain(of_root) {
                all.entry(partition(label)).or_default().capacity = size.clone();
            }
        }
        for row in usage {
            let totals = all.get_mut(&row.partition);
            if let Some(sized) = totals.filter(|totals| !totals.capacity.is_zero()) {
                sized.used.add(&row.used);
            }
            if !row.reserved.is_zero() {
                all.entry(row.partition.clone()).or_default().reserved.add(&row.reserved);
            }
        }
        all.into_iter().map(|(name, totals)| ReportedPartition { name, ..totals }).collect()
    }
}

/// The `scheduler` reply counts pending containers on the default partition only, so the counts of
/// the applications win.
fn count_pending_tasks(usage: &mut [ReportedQueue], of_apps: &[ReportedQueue]) {
    let mut counts = HashMap::<_, u64>::new();
    for row in of_apps {
        let count = counts.entry((&row.path, &row.partition)).or_default();
        *count = count.saturating_add(row.pending_tasks);
    }
    for row in usage {
        let counted = counts.get(&(&row.path, &row.partition)).copied().filter(|&count| count > 0);
        row.pending_tasks =
            if row.pending.is_zero() { 0 } else { counted.unwrap_or(row.pending_tasks) };
    }
}

/// Adds the queues that only applications name, each after its parent.
fn add_missing_queues(queues: &mut Vec<QueueSpec>, usage: &[ReportedQueue]) {
    let lineages = usage.iter().flat_map(|row| row.path.lineage());
    let mut missing: BTreeSet<_> = lineages.filter(|path| path.depth() > 0).collect();
    for queue in &*queues {
        missing.remove(&queue.path);
    }
    let automatic = |path| QueueSpec { automatic: true, ..QueueSpec::new(path) };
    queues.extend(missing.into_iter().map(automatic));
}
