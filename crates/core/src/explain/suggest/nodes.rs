//! Changes to the nodes, which are offered when no limit is in the way.

use allot_model::NodeState;
use allot_model::change::{Change, MAX_ADDED, NodeSet};
use allot_model::format::count;
use allot_model::report::{StepKind, Suggestion, SuggestionCode};

use super::Suggester;
use crate::explain::limits::violations;
use crate::state::ids::{NodeId, PartitionId};

/// A new node wakes all waiting work, so past this many applications a trial costs too much.
const MAX_WAITING: u64 = 3000;
/// Work that is ahead in line may take new nodes first, so their number is doubled this often.
const MAX_DOUBLINGS: u32 = 4;

impl Suggester<'_> {
    /// The partitions on which the work lacks only nodes, if a change of nodes can be tried.
    fn open_partitions(&self) -> Vec<PartitionId> {
        let (cluster, group) = (&self.diagnosis.after, self.diagnosis.group);
        let app = cluster
            .apps
            .get(self.diagnosis.id)
            .filter(|_| cluster.apps.pending.len() <= MAX_WAITING);
        let is_open = |&id: &PartitionId| {
            app.is_some_and(|app| violations(cluster, app, group, id).is_empty())
        };
        self.partitions.iter().copied().filter(is_open).collect()
    }

    fn offer_change(&mut self, code: SuggestionCode, message: String, change: &Change) -> bool {
        let suggestion =
            Suggestion { changes: vec![change.to_string()], ..Suggestion::new(code, message) };
        self.offer(suggestion, |copy| copy.apply_change(change).ok().map(drop))
    }

    pub(super) fn uncordon(&mut self) {
        let (cluster, shape) = (&self.diagnosis.after, &self.app.group(self.diagnosis.group).shape);
        let funnel = &self.funnel;
        let Some(ready) = funnel.steps.iter().position(|step| step.kind == StepKind::Ready) else {
            return;
        };
        let mut nodes = funnel.sets[ready - 1].clone();
        cluster.nodes.by_state.narrow(&mut nodes, &NodeState::Cordoned);
        let found = cluster.nodes.each(&nodes).find(|&(id, node)| {
            cluster.nodes.utilization.has_room(id, &shape.demand)
                && !node
                    .info
                    .taints
                    .iter()
                    .any(|taint| taint.repels(&shape.constraints.tolerations))
        });
        if let Some((_, node)) = found.filter(|_| !self.open_partitions().is_empty()) {
            let change = Change::Uncordon(NodeSet::Named(node.info.name.to_string()));
            self.offer_change(
                SuggestionCode::Uncordon,
                format!("Uncordon {}", node.info.name),
                &change,
            );
        }
    }

    pub(super) fn add_nodes(&mut self) {
        let cluster = &self.diagnosis.after;
        let demand = &self.app.group(self.diagnosis.group).shape.demand;
        let mut nodes = self.funnel.after(StepKind::LargeEnough).clone();
        let has_model = |id: &&PartitionId| {
            cluster.nodes.by_partition.get(id).is_some_and(|members| !members.is_disjoint(&nodes))
        };
        let Some(partition) = self.open_partitions().iter().find(has_model).copied() else {
            return;
        };
        cluster.nodes.by_partition.narrow(&mut nodes, &partition);
        let model = nodes.iter().map(NodeId).min_by_key(|&node| cluster.nodes.order.place(node));
        let Some(model) = model.and_then(|node| cluster.nodes.get(node)) else { return };
        let add = |count| Change::Add(count, model.info.name.to_string());
        let works = |suggester: &mut Self, count| {
            let trial =
                suggester.trial(false, |copy| copy.apply_change(&add(count)).ok().map(drop));
            trial.is_some_and(|(_, starts)| starts)
        };
        let each =
            demand.iter().map(|(id, needed)| model.sums.totals.capacity.get(id) / needed).min();
        let enough = self.wanted().div_ceil(each.unwrap_or(1).clamp(1, u32::MAX.into()) as u32);
        let mut counts =
            (0..MAX_DOUBLINGS).map(|doubling| enough.saturating_mul(1 << doubling).min(MAX_ADDED));
        let Some(mut least) = counts.find(|&count| works(self, count)) else { return };
        // The room that is free already may make up for some of them.
        let mut failing = if least > enough { least / 2 } else { 0 };
        while failing + 1 < least && !self.is_done() {
            let middle = failing.midpoint(least);
            if works(self, middle) { least = middle } else { failing = middle }
        }
        let message = format!("Add {} like {}", count(least.into(), "node"), model.info.name);
        self.found.push(Suggestion {
            changes: vec![add(least).to_string()],
            ..Suggestion::new(SuggestionCode::AddNodes, message)
        });
    }
}
