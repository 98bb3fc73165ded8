//! Changes to the nodes, which are offered when no limit is in the way.

use allot_model::change::{MAX_ADDED, NodeSet, WhatIfChange};
use allot_model::report::{StepKind, SuggestionCode};

use super::{Suggester, apply, changing};
use crate::explain::limits::violations;
use crate::prelude::*;

/// A new node wakes all waiting work, so past this many applications a trial costs too much.
const MAX_WAITING: u64 = 3000;
/// Work that is ahead in the queue may take new nodes first, so this many counts are tried, each
/// twice the last.
const MAX_DOUBLINGS: u32 = 4;

impl Suggester<'_> {
    /// The partitions on which no limit blocks the work. None if too many applications wait.
    fn open_partitions(&self) -> Vec<PartitionId> {
        let (cluster, group) = (&self.diagnosis.after, self.diagnosis.group);
        let is_affordable = cluster.apps.pending.len() <= MAX_WAITING;
        let app = if is_affordable { cluster.apps.get(self.diagnosis.id) } else { None };
        let is_open = |&id: &PartitionId| {
            app.is_some_and(|app| violations(cluster, app, group, id).is_empty())
        };
        self.partitions.iter().copied().filter(is_open).collect()
    }

    pub(super) fn uncordon(&mut self) {
        let (cluster, shape) = (&self.diagnosis.after, &self.app.group(self.diagnosis.group).shape);
        let funnel = &self.funnel;
        let Some(ready) = funnel.steps.iter().position(|step| step.kind == StepKind::Ready) else {
            return;
        };
        let mut nodes = funnel.sets[ready - 1].clone();
        cluster.nodes.by_state.narrow(&mut nodes, &NodeState::Cordoned);
        let tolerations = &shape.constraints.tolerations;
        let found = cluster.nodes.each(&nodes).find(|&(id, node)| {
            cluster.nodes.utilization.has_room(id, &shape.demand)
                && !node.info.taints.iter().any(|taint| taint.repels(tolerations))
        });
        if let Some((_, node)) = found
            && !self.open_partitions().is_empty()
        {
            let changes = [WhatIfChange::Uncordon(NodeSet::Named(node.info.name.to_string()))];
            let message = format!("Uncordon {}", node.info.name);
            let suggestion = changing(SuggestionCode::Uncordon, message, &changes);
            self.offer(suggestion, |copy| apply(copy, &changes));
        }
    }

    pub(super) fn add_nodes(&mut self) {
        let cluster = &self.diagnosis.after;
        let demand = &self.app.group(self.diagnosis.group).shape.demand;
        let mut nodes = self.funnel.after(StepKind::LargeEnough).clone();
        let has_model = |id: &&PartitionId| cluster.has_any_in(**id, &nodes);
        let Some(partition) = self.open_partitions().iter().find(has_model).copied() else {
            return;
        };
        cluster.nodes.by_partition.narrow(&mut nodes, &partition);
        let model = nodes.iter().map(NodeId).min_by_key(|&node| cluster.nodes.order.place(node));
        let Some(model) = model.and_then(|node| cluster.nodes.get(node)) else { return };
        let add = |count| WhatIfChange::Add(count, model.info.name.to_string());
        let works = |suggester: &mut Self, count| {
            let trial = suggester.trial(false, |copy| apply(copy, &[add(count)]));
            trial.is_some_and(|(_, starts)| starts)
        };
        let each =
            demand.iter().map(|(id, needed)| model.sums.totals.capacity.get(id) / needed).min();
        let enough = self.wanted().div_ceil(each.unwrap_or(1).clamp(1, u32::MAX.into()) as u32);
        let mut counts =
            (0..MAX_DOUBLINGS).map(|doubling| enough.saturating_mul(1 << doubling).min(MAX_ADDED));
        let Some(mut least) = counts.find(|&count| works(self, count)) else { return };
        // Bisect for the fewest nodes that work: room that is already free may replace some.
        let mut failing = if least > enough { least / 2 } else { 0 };
        while failing + 1 < least && !self.is_done() {
            let middle = failing.midpoint(least);
            if works(self, middle) { least = middle } else { failing = middle }
        }
        let message = format!("Add {} like {}", count(least.into(), "node"), model.info.name);
        self.found.push(changing(SuggestionCode::AddNodes, message, &[add(least)]));
    }
}
