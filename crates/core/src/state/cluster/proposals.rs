//! Applies a [`WhatIfInput`]: whole, or not at all.

use allot_model::admission::unit_of;
use allot_model::change::QueueSetting::{
    Applications, DriverShare, Max, QuotaTerm, UserApplications, UserFactor, UserMax,
};
use allot_model::change::{NodeSet, QueueSetting, WhatIfChange, WhatIfInput};
use allot_model::format::exact_amount;
use allot_model::policy::QueuePolicy;
use allot_model::{Guarantee, PerResource};

use crate::prelude::*;

/// The most nodes that one what-if may add.
const MAX_NEW_NODES: u64 = 50_000;

impl Cluster {
    /// Makes the changes of `proposal`, and tells what each did. Running work is kept.
    pub fn apply(&mut self, proposal: WhatIfInput) -> Result<Vec<String>, QueryError> {
        let (done, drained) = self.apply_before_evictions(proposal)?;
        self.evict_all(&drained);
        Ok(done)
    }

    /// Like [`Cluster::apply`], but only cordons the nodes to drain, and returns their names too.
    pub(crate) fn apply_before_evictions(
        &mut self,
        mut proposal: WhatIfInput,
    ) -> Result<(Vec<String>, Vec<Arc<str>>), QueryError> {
        let (mut next, mut done, mut drained) = (self.clone(), Vec::new(), Vec::new());
        let nodes = std::mem::take(&mut proposal.nodes);
        let changes = std::mem::take(&mut proposal.changes);
        let added = |change: &WhatIfChange| {
            if let WhatIfChange::Add(count, _) = change { *count } else { 0 }
        };
        if changes.iter().map(added).map(u64::from).sum::<u64>() > MAX_NEW_NODES {
            let cause = format!("at most {} can be added at once", count(MAX_NEW_NODES, "node"));
            return Err(QueryError::bad("change", cause));
        }
        let sizes = [proposal.partitions.len(), proposal.queues.len(), nodes.len()];
        let parts = sizes.into_iter().zip(["partition", "queue", "node"]).filter(|part| part.0 > 0);
        let parts: Vec<_> = parts.map(|(size, noun)| count(size as u64, noun)).collect();
        if !parts.is_empty() {
            done.push(format!("Took {} from the file", parts.join(", ")));
        }
        if !proposal.partitions.is_empty() || !proposal.queues.is_empty() {
            next.reconfigure(next.overlaid(proposal))
                .map_err(|faults| bad_parameter("with", &faults))?;
        }
        if !nodes.is_empty() {
            next.register_nodes(nodes).map_err(|faults| bad_parameter("with", &faults))?;
            next.rescale_quotas(self.nodes.totals());
        }
        for change in &changes {
            done.push(next.apply_or_cordon(change, &mut drained).map_err(|error| {
                let cause = match error {
                    QueryError::BadParameter { cause, .. } => cause,
                    unknown => unknown.to_string(),
                };
                QueryError::bad("change", format!("`{}`: {cause}", excerpt(&change.to_string())))
            })?);
        }
        *self = next;
        Ok((done, drained))
    }

    /// On an error the cluster may be left half changed.
    pub(crate) fn apply_change(&mut self, change: &WhatIfChange) -> Result<String, QueryError> {
        let mut drained = Vec::new();
        let done = self.apply_or_cordon(change, &mut drained)?;
        self.evict_all(&drained);
        Ok(done)
    }

    /// A drain only adds its nodes to `drained`: by name, since a later change may renumber them.
    fn apply_or_cordon(
        &mut self,
        change: &WhatIfChange,
        drained: &mut Vec<Arc<str>>,
    ) -> Result<String, QueryError> {
        let before = self.nodes.totals().clone();
        let done = match change {
            WhatIfChange::Queue { queue, partition, setting } => {
                self.set_queue(queue, partition.as_ref(), setting)?;
                let place = self.scope_phrase(self.find_scope(partition.as_ref())?);
                described(setting, queue, &place)
            }
            WhatIfChange::Move(set, partition) => {
                self.find_partition(partition)?;
                let assign = |node: &mut NodeSpec| node.partition = Some(partition.clone());
                format!("Moved {} to {partition}", self.revise_nodes(set, assign)?.1)
            }
            WhatIfChange::Label(set, key, Some(value)) => {
                let label =
                    |node: &mut NodeSpec| drop(node.labels.insert(key.clone(), value.clone()));
                let (_, nodes) = self.revise_nodes(set, label)?;
                format!("Labelled {nodes} with {key}={}", excerpt(value))
            }
            WhatIfChange::Label(set, key, None) => {
                let (_, nodes) = self.revise_nodes(set, |node| drop(node.labels.remove(key)))?;
                format!("Took the label {key} off {nodes}")
            }
            WhatIfChange::Drain(set) => {
                let taint = self.cordon_taint();
                let cordon = |node: &mut NodeSpec| {
                    node.state = node.state.max(NodeState::Cordoned);
                    node.taints.extend(taint.clone().filter(|taint| !node.taints.contains(taint)));
                };
                let (ids, nodes) = self.revise_nodes(set, cordon)?;
                for &id in &ids {
                    self.drop_reservation_on(id, "its node is drained");
                    drained.extend(self.nodes.get(id).map(|node| node.info.name.clone()));
                }
                format!("Drained {nodes}")
            }
            WhatIfChange::Uncordon(set) => {
                let cordon = self.cordon_taint();
                let (_, nodes) = self.revise_nodes(set, |node| {
                    node.taints.retain(|taint| Some(taint) != cordon.as_ref());
                    if node.state == NodeState::Cordoned {
                        node.state = NodeState::Ready;
                    }
                })?;
                format!("Uncordoned {nodes}")
            }
            WhatIfChange::Add(copies, model) => {
                self.add_copies(*copies, model)?;
                format!("Added {} like {model}", count((*copies).into(), "node"))
            }
        };
        self.rescale_quotas(&before);
        self.changed();
        Ok(done)
    }

    fn set_queue(
        &mut self,
        path: &QueuePath,
        partition: Option<&PartitionName>,
        setting: &QueueSetting,
    ) -> Result<(), QueryError> {
        let id = self.find_queue(path)?;
        self.find_scope(partition)?;
        if let QuotaTerm { quota, term, hard } = setting {
            return self.set_quota_term(id, quota, term, *hard);
        }
        // A guarantee moves those of its siblings too. Any other limit binds only the work below.
        let is_guarantee = matches!(setting, QueueSetting::Guarantee(..));
        let top = if is_guarantee { self.tree.get(id).parent.unwrap_or(id) } else { id };
        if let Some(name) = partition
            && (is_guarantee || matches!(setting, Max(..)))
        {
            self.apply_percent_quotas(top, name, |quota, percent| match is_guarantee {
                true => quota.guaranteed = percent.guaranteed.clone(),
                false => quota.max = percent.max.clone(),
            });
        }
        let mut spec = self.tree.get(id).spec.clone();
        let known: Vec<_> = self.catalog.iter().map(|(_, name)| name.clone()).collect();
        amend(&mut spec, partition, setting, &known);
        spec.rules.amend(partition.map(|name| (name, spec.partitions.get(name))), setting);
        let (had_accounts, mut fault) = (self.tree.get(id).limits_users, None);
        let tree = Arc::make_mut(&mut self.tree);
        let partitions = Arc::make_mut(&mut self.partitions);
        tree.amend(id, spec, partitions, &mut |cause| fault = Some(cause));
        let tree = self.tree.clone();
        let register = || Some(self.add_to_catalog(tree.get(id).resources()).err()?.into());
        if let Some(cause) = fault.or_else(register) {
            return Err(bad_parameter("change", &[tree.get(id).subject().issue(cause)]));
        }
        if tree.get(id).limits_users && !had_accounts {
            let config = self.describe_config();
            return self.reconfigure(config).map_err(|faults| bad_parameter("change", &faults));
        }
        self.resolve_limits();
        if let Some(apps) = self.apps.by_queue.get(&top) {
            self.backlog.wake_each(&(apps & &*self.apps.pending));
        }
        self.backlog.note_usage_change();
        Ok(())
    }

    /// Returns the changed nodes, and the words for them: one's name, or their count.
    fn revise_nodes(
        &mut self,
        set: &NodeSet,
        change: impl Fn(&mut NodeSpec),
    ) -> Result<(Vec<NodeId>, String), QueryError> {
        let nodes = match set {
            NodeSet::Named(name) => vec![self.find_node(name)?.0],
            NodeSet::Matching(selector, most) => {
                let matching = self.nodes.matching(selector);
                if matching.len() < most.map_or(1, u64::from) {
                    let found = count(matching.len(), "node");
                    return Err(QueryError::bad("change", format!("the selector matches {found}")));
                }
                let in_order = self.nodes.order.iter().filter(|node| matching.contains(node.0));
                in_order.take(most.map_or(usize::MAX, |most| most as usize)).collect()
            }
        };
        let specs =
            nodes.iter().filter_map(|&id| self.nodes.get(id)).map(|node| self.describe_node(node));
        let mut specs: Vec<_> = specs.collect();
        specs.iter_mut().for_each(change);
        let words = match &specs[..] {
            [only] => only.name.clone(),
            _ => count(nodes.len() as u64, "node"),
        };
        self.put_nodes(specs).map_err(|faults| bad_parameter("change", &faults))?;
        Ok((nodes, words))
    }

    fn add_copies(&mut self, copies: u32, model: &str) -> Result<(), QueryError> {
        let mut spec =
            NodeSpec { state: NodeState::Ready, ..self.describe_node(self.find_node(model)?.1) };
        // The copies are healthy, whatever is wrong with their model.
        let faults = self.tree.owner.semantics.fault_taints;
        spec.taints.retain(|taint| !faults.contains(&&*taint.key));
        let names = (1_u64..).map(|number| format!("{model}-new-{number}"));
        let nodes = names.filter(|name| !self.has_node(name)).take(copies as usize).map(|name| {
            // A label that repeats the node's name, as its host name does, follows the name.
            let mut labels = spec.labels.clone();
            for value in labels.values_mut().filter(|value| *value == model) {
                value.clone_from(&name);
            }
            NodeSpec { name, labels, ..spec.clone() }
        });
        self.put_nodes(nodes.collect()).map_err(|faults| bad_parameter("change", &faults))
    }
}

/// A sentence that says that `queue` was given `setting` at `place`.
fn described(setting: &QueueSetting, queue: &QueuePath, place: &str) -> String {
    let of = |resource: Option<&ResourceName>, what: &str| match resource {
        Some(name) => format!("the {} {what} of {queue} {place}", resource_noun(name)),
        None => format!("the {what} of {queue} {place}"),
    };
    let share = |resource: &Option<ResourceName>, share: Guarantee| {
        share.describe(resource.as_ref().unwrap_or(&ResourceName::pods()))
    };
    let number = |most: &Option<u32>| most.map(|most| integer(most.into()));
    let (subject, value) = match setting {
        Max(name, max) => (of(name.as_ref(), "max"), max.map(|max| share(name, max.into()))),
        QueueSetting::Guarantee(name, part) => {
            (of(name.as_ref(), "guarantee"), part.map(|part| share(name, part)))
        }
        Applications(max) => (format!("the cap on applications of {queue}"), number(max)),
        UserApplications(max) => {
            (format!("the cap on each user's applications of {queue}"), number(max))
        }
        UserMax(name, max) => {
            (of(Some(name), "user limit"), max.map(|max| exact_amount(name, max)))
        }
        UserFactor(by) => (of(None, "user limit factor"), by.map(|factor| factor.to_string())),
        DriverShare(part) => (of(None, "drivers' share"), part.map(|part| format!("{part}%"))),
        QuotaTerm { quota, term, hard } => {
            let subject = format!("{} of quota {} of {queue}", excerpt(term), excerpt(quota));
            (subject, hard.map(|hard| exact_amount(&unit_of(term), hard)))
        }
    };
    value.map_or_else(|| format!("Removed {subject}"), |value| format!("Set {subject} to {value}"))
}

fn amend(
    spec: &mut QueueSpec,
    partition: Option<&PartitionName>,
    setting: &QueueSetting,
    known: &[ResourceName],
) {
    let QueueSpec { quota, partitions, policy, max_applications, capacity_on, .. } = spec;
    let quota = || partition.map_or(quota, |name| partitions.entry(name.clone()).or_default());
    let QueuePolicy { sharing, sharing_on, max_applications_per_user, .. } = policy;
    let sharing = || partition.map_or(sharing, |name| sharing_on.entry(name.clone()).or_default());
    match setting {
        Max(resource, max) => set_one(&mut quota().max, resource.as_ref(), *max, known),
        QueueSetting::Guarantee(resource, share) => {
            set_one(&mut quota().guaranteed, resource.as_ref(), *share, known);
            if let Some(only) = capacity_on {
                only.extend(partition.filter(|name| !only.contains(name)).cloned());
            }
        }
        Applications(max) => *max_applications = *max,
        UserApplications(max) => *max_applications_per_user = *max,
        UserMax(resource, Some(max)) => sharing().user_max.set(resource.clone(), *max),
        UserMax(resource, None) => sharing().user_max.remove(resource),
        UserFactor(factor) => sharing().user_factor = *factor,
        DriverShare(share) => sharing().driver_share = *share,
        // A quota may be shared between queues, so `set_quota_term` changes it.
        QuotaTerm { .. } => {}
    }
}

/// Sets one resource, and leaves each other that is `known` as it was; or sets them all.
fn set_one<T: Copy>(
    setting: &mut PerResource<T>,
    resource: Option<&ResourceName>,
    value: Option<T>,
    known: &[ResourceName],
) {
    let Some(resource) = resource else {
        *setting = value.map_or(PerResource::Unset, PerResource::All);
        return;
    };
    let others = known.iter().filter(|&name| name != resource);
    let others = others.filter_map(|name| Some((name.clone(), setting.get(name)?)));
    let each: BTreeMap<_, _> = others.chain(value.map(|value| (resource.clone(), value))).collect();
    *setting = if each.is_empty() { PerResource::Unset } else { PerResource::ByResource(each) };
}

fn bad_parameter(parameter: &str, faults: &[SpecIssue]) -> QueryError {
    const MAX_REPORTED: usize = 5;
    QueryError::bad(parameter, join_messages(&faults[..faults.len().min(MAX_REPORTED)]))
}
