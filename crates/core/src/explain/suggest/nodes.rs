//! Changes to the nodes, which are offered when no limit is in the way.

use allot_model::affinity::ForeignTask;
use allot_model::change::{MAX_ADDED, NodeSet, WhatIfChange};
use allot_model::disruption::OnDrain;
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
        let mut nodes = funnel.before(StepKind::Ready) - funnel.exclusions.nodes();
        for requirement in &shape.constraints.required {
            nodes &= cluster.nodes.matching_any(&requirement.any_of);
        }
        cluster.nodes.by_state.narrow(&mut nodes, &NodeState::Cordoned);
        let tolerations = &shape.constraints.tolerations;
        let found = cluster.nodes.each(&nodes).find(|&(id, node)| {
            cluster.nodes.utilization.has_room(id, &shape.demand)
                && !node.info.taints.iter().any(|taint| taint.repels(tolerations))
        });
        if let Some((_, node)) = found
            && !self.open_partitions().is_empty()
        {
            self.rivals.add_users_of(self.diagnosis.before, node, self.app);
            let changes = [WhatIfChange::Uncordon(NodeSet::Named(node.info.name.to_string()))];
            let message = format!("Uncordon {}", node.info.name);
            let suggestion = changing(SuggestionCode::Uncordon, message, &changes);
            self.offer(suggestion, |copy| apply(copy, &changes));
        }
    }

    /// Whether the cause is an anti-affinity for which each node is a domain of its own.
    fn keeps_one_on_each_node(&self) -> bool {
        let Some((_, BlockReason::Affinity { rule: AffinityRule::AntiAffinity(index), .. })) =
            self.diagnosis.evaluation.cause
        else {
            return false;
        };
        let term =
            self.shape().affinity.as_ref().and_then(|own| own.anti_affinity.get(index as usize));
        let key = term.and_then(|term| self.diagnosis.after.nodes.labels.key(&term.domain));
        key.is_some_and(KeyIndex::is_unique)
    }

    fn needs_node_to_itself(&self) -> bool {
        let has_port = self.shape().affinity.as_ref().is_some_and(|own| !own.ports.is_empty());
        has_port || self.keeps_one_on_each_node()
    }

    pub(super) fn add_nodes(&mut self) {
        let cluster = &self.diagnosis.after;
        let demand = &self.app.group(self.diagnosis.group).shape.demand;
        let is_hopeless = self.diagnosis.evaluation.verdict == Verdict::Never
            && !self.app.meta.gang
            && !self.needs_node_to_itself();
        if self.belongs_to_node() || is_hopeless {
            return;
        }
        let mut nodes = self.funnel.before(StepKind::Room).clone();
        let allowed = &nodes - self.funnel.exclusions.nodes();
        if !allowed.is_empty() {
            nodes = allowed;
        } else if !self.needs_node_to_itself() {
            return;
        }
        let has_model = |id: &&PartitionId| cluster.has_any_in(**id, &nodes);
        let Some(partition) = self.open_partitions().iter().find(has_model).copied() else {
            return;
        };
        cluster.nodes.by_partition.narrow(&mut nodes, &partition);
        let model = nodes.iter().map(NodeId).min_by_key(|&node| cluster.nodes.order.place(node));
        let Some(model) = model.and_then(|node| cluster.nodes.get(node)) else { return };
        self.rivals.add_users_of(self.diagnosis.before, model, self.app);
        let add = |count| WhatIfChange::Add(count, model.info.name.to_string());
        // A new node would get the tasks that belong to its model, with their ports.
        let tasks = model.tasks.iter().filter_map(|&id| Some(cluster.apps.task(id)?.2));
        let daemons =
            tasks.filter(|shape| shape.on_drain == OnDrain::Stays).map(|shape| ForeignTask {
                resources: cluster.catalog.sparse(&shape.demand),
                affinity: shape.affinity.clone(),
            });
        let daemons: Vec<_> = daemons.collect();
        let mut own_ports =
            self.app.group(self.diagnosis.group).shape.affinity.iter().flat_map(|own| &own.ports);
        let held =
            || daemons.iter().flat_map(|daemon| &daemon.affinity).flat_map(|rules| &rules.ports);
        if own_ports.any(|port| held().any(|held| port.clashes(held))) {
            return;
        }
        let works = |suggester: &mut Self, count| {
            let trial = suggester.trial(false, |copy| {
                apply(copy, &[add(count)])?;
                let added = copy.nodes.all() - cluster.nodes.all();
                let names: Vec<_> =
                    copy.nodes.each(&added).map(|(_, node)| node.info.name.clone()).collect();
                names
                    .iter()
                    .filter(|_| !daemons.is_empty())
                    .try_for_each(|name| copy.set_foreign(name, daemons.clone()).ok())
            });
            trial.is_some_and(|(_, starts)| starts)
        };
        let each =
            demand.iter().map(|(id, needed)| model.sums.totals.capacity.get(id) / needed).min();
        let each = each.filter(|_| !self.needs_node_to_itself());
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
