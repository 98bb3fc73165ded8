//! Applies a [`Proposal`]: whole, or not at all.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::change::{Change, NodeSet, Proposal, QueueSetting};
use allot_model::format::{amount, count, excerpt, integer, resource_noun};
use allot_model::policy::QueuePolicy;
use allot_model::query::QueryError;
use allot_model::spec::{NodeSpec, QueueSpec};
use allot_model::{Guarantee, NodeState, PartitionName, QueuePath, ResourceName, Setting};

use super::Cluster;
use crate::state::finding::Finding;
use crate::state::ids::NodeId;

/// The most nodes that one proposal may add.
const MAX_NEW_NODES: u64 = 50_000;

impl Cluster {
    /// Makes the changes of `proposal`, and tells what each did. Running work is kept.
    pub fn apply(&mut self, mut proposal: Proposal) -> Result<Vec<String>, QueryError> {
        let (mut next, mut done) = (self.clone(), Vec::new());
        let nodes = std::mem::take(&mut proposal.nodes);
        let changes = std::mem::take(&mut proposal.changes);
        let added = changes
            .iter()
            .map(|change| if let Change::Add(count, _) = change { u64::from(*count) } else { 0 });
        if added.sum::<u64>() > MAX_NEW_NODES {
            return Err(QueryError::bad(
                "change",
                format!("at most {} can be added at once", count(MAX_NEW_NODES, "node")),
            ));
        }
        let parts = [
            (proposal.partitions.len(), "partition"),
            (proposal.queues.len(), "queue"),
            (nodes.len(), "node"),
        ];
        let parts: Vec<_> = parts
            .iter()
            .filter(|part| part.0 > 0)
            .map(|&(n, noun)| count(n as u64, noun))
            .collect();
        done.extend(
            (!parts.is_empty()).then(|| format!("Took {} from the file", parts.join(", "))),
        );
        if !proposal.partitions.is_empty() || !proposal.queues.is_empty() {
            next.reconfigure(next.overlaid(proposal))
                .map_err(|faults| bad_parameter("with", &faults))?;
        }
        if !nodes.is_empty() {
            next.register_nodes(nodes).map_err(|faults| bad_parameter("with", &faults))?;
            next.rescale_quotas(self.nodes.pools());
        }
        for change in &changes {
            let located = |error| match error {
                QueryError::BadParameter { cause, .. } => cause,
                unknown => unknown.to_string(),
            };
            let quoted = |error| {
                QueryError::bad(
                    "change",
                    format!("`{}`: {}", excerpt(&change.to_string()), located(error)),
                )
            };
            done.push(next.apply_change(change).map_err(quoted)?);
        }
        *self = next;
        Ok(done)
    }

    /// On an error the cluster may be left half changed.
    pub(crate) fn apply_change(&mut self, change: &Change) -> Result<String, QueryError> {
        let some = |nodes: &[NodeId], cluster: &Self| match nodes {
            [only] => {
                cluster.nodes.get(*only).map(|node| node.info.name.to_string()).unwrap_or_default()
            }
            _ => count(nodes.len() as u64, "node"),
        };
        let before = self.nodes.pools().clone();
        let done = match change {
            Change::Queue { queue, partition, setting } => {
                self.set(queue, partition.as_ref(), setting)?;
                let place = self.scope_phrase(self.find_scope(partition.as_ref())?);
                described(setting, queue, &place)
            }
            Change::Move(set, partition) => {
                self.find_partition(partition)?;
                let nodes =
                    self.revise_nodes(set, |node| node.partition = Some(partition.clone()))?;
                format!("Moved {} to {partition}", some(&nodes, self))
            }
            Change::Label(set, key, Some(value)) => {
                let nodes = self.revise_nodes(set, |node| {
                    drop(node.labels.insert(key.clone(), value.clone()))
                })?;
                format!("Labelled {} with {key}={}", some(&nodes, self), excerpt(value))
            }
            Change::Label(set, key, None) => {
                let nodes = self.revise_nodes(set, |node| drop(node.labels.remove(key)))?;
                format!("Took the label {key} off {}", some(&nodes, self))
            }
            Change::Drain(set) => {
                let nodes = self
                    .revise_nodes(set, |node| node.state = node.state.max(NodeState::Cordoned))?;
                nodes.iter().for_each(|&node| self.clear_node(node, "was drained"));
                format!("Drained {}", some(&nodes, self))
            }
            Change::Uncordon(set) => {
                let nodes = self.revise_nodes(set, |node| {
                    if node.state == NodeState::Cordoned {
                        node.state = NodeState::Ready;
                    }
                })?;
                format!("Uncordoned {}", some(&nodes, self))
            }
            Change::Add(copies, model) => {
                self.add_copies(*copies, model)?;
                format!("Added {} like {model}", count((*copies).into(), "node"))
            }
        };
        self.rescale_quotas(&before);
        self.changed();
        Ok(done)
    }

    fn set(
        &mut self,
        path: &QueuePath,
        partition: Option<&PartitionName>,
        setting: &QueueSetting,
    ) -> Result<(), QueryError> {
        let id = self.find_queue(path)?;
        self.find_scope(partition)?;
        match (partition, setting) {
            (Some(name), QueueSetting::Guarantee(..)) => {
                let parent = self.tree.get(id).parent.unwrap_or(id);
                self.apply_percent_quotas(parent, name, |quota, percent| {
                    quota.guaranteed = percent.guaranteed.clone()
                });
            }
            (Some(name), QueueSetting::Max(..)) => {
                self.apply_percent_quotas(id, name, |quota, percent| {
                    quota.max = percent.max.clone()
                })
            }
            _ => {}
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
        if let Some(cause) =
            fault.or_else(|| Some(self.add_to_catalog(tree.get(id).resources()).err()?.into()))
        {
            return Err(bad_parameter("change", &[tree.get(id).subject().finding(cause)]));
        }
        if tree.get(id).limits_users && !had_accounts {
            return self
                .reconfigure(self.describe_config())
                .map_err(|faults| bad_parameter("change", &faults));
        }
        self.resolve_limits();
        // A guarantee moves those of its siblings too. Any other limit binds only the work below
        // it.
        let top = if matches!(setting, QueueSetting::Guarantee(..)) {
            tree.get(id).parent.unwrap_or(id)
        } else {
            id
        };
        if let Some(apps) = self.apps.by_queue.get(&top) {
            self.backlog.wake_each(&(apps & &*self.apps.pending));
        }
        self.backlog.note_usage_change();
        Ok(())
    }

    fn revise_nodes(
        &mut self,
        set: &NodeSet,
        change: impl Fn(&mut NodeSpec),
    ) -> Result<Vec<NodeId>, QueryError> {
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
        self.put_nodes(specs).map_err(|faults| bad_parameter("change", &faults))?;
        Ok(nodes)
    }

    fn add_copies(&mut self, copies: u32, model: &str) -> Result<(), QueryError> {
        let spec =
            NodeSpec { state: NodeState::Ready, ..self.describe_node(self.find_node(model)?.1) };
        let names = (1_u64..)
            .map(|number| format!("{model}-new-{number}"))
            .filter(|name| !self.has_node(name));
        let nodes = names.take(copies as usize).map(|name| {
            // A label that repeats the node's name, as its host name does, follows the name.
            let renamed =
                |value: &String| if value == model { name.clone() } else { value.clone() };
            let labels =
                spec.labels.iter().map(|(key, value)| (key.clone(), renamed(value))).collect();
            NodeSpec { name, labels, ..spec.clone() }
        });
        self.put_nodes(nodes.collect()).map_err(|faults| bad_parameter("change", &faults))
    }
}

/// What it is to give `queue` this setting at `place`, in a sentence.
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
        QueueSetting::Max(name, max) => {
            (of(name.as_ref(), "max"), max.map(|max| share(name, max.into())))
        }
        QueueSetting::Guarantee(name, part) => {
            (of(name.as_ref(), "guarantee"), part.map(|part| share(name, part)))
        }
        QueueSetting::Applications(most) => {
            (format!("the cap on applications of {queue}"), number(most))
        }
        QueueSetting::UserApplications(most) => {
            (format!("the cap on each user's applications of {queue}"), number(most))
        }
        QueueSetting::UserMax(name, most) => {
            (of(Some(name), "user limit"), most.map(|most| amount(name, most)))
        }
        QueueSetting::UserFactor(factor) => {
            (of(None, "user limit factor"), factor.map(|factor| factor.to_string()))
        }
        QueueSetting::DriverShare(part) => {
            (of(None, "drivers' share"), part.map(|percent| format!("{percent}%")))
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
    let QueueSpec { quota, partitions, policy, max_applications, provisioned, .. } = spec;
    let quota = || partition.map_or(quota, |name| partitions.entry(name.clone()).or_default());
    let QueuePolicy { sharing, sharing_on, max_applications_per_user, .. } = policy;
    let sharing = || partition.map_or(sharing, |name| sharing_on.entry(name.clone()).or_default());
    match setting {
        QueueSetting::Max(resource, max) => {
            set_one(&mut quota().max, resource.as_ref(), *max, known)
        }
        QueueSetting::Guarantee(resource, share) => {
            set_one(&mut quota().guaranteed, resource.as_ref(), *share, known);
            provisioned.iter_mut().for_each(|only| {
                only.extend(partition.filter(|name| !only.contains(name)).cloned())
            });
        }
        QueueSetting::Applications(most) => *max_applications = *most,
        QueueSetting::UserApplications(most) => *max_applications_per_user = *most,
        QueueSetting::UserMax(resource, Some(most)) => {
            sharing().user_max.set(resource.clone(), *most)
        }
        QueueSetting::UserMax(resource, None) => sharing().user_max.remove(resource),
        QueueSetting::UserFactor(factor) => sharing().user_factor = *factor,
        QueueSetting::DriverShare(share) => sharing().driver_share = *share,
    }
}

/// Sets one resource, and leaves each other that is `known` as it was; or sets them all.
fn set_one<T: Copy>(
    setting: &mut Setting<T>,
    resource: Option<&ResourceName>,
    value: Option<T>,
    known: &[ResourceName],
) {
    let Some(resource) = resource else {
        *setting = value.map_or(Setting::Unset, Setting::Every);
        return;
    };
    let others = known
        .iter()
        .filter(|&name| name != resource)
        .filter_map(|name| Some((name.clone(), setting.get(name)?)));
    let each: BTreeMap<_, _> = others.chain(value.map(|value| (resource.clone(), value))).collect();
    *setting = if each.is_empty() { Setting::Unset } else { Setting::Each(each) };
}

fn bad_parameter(parameter: &str, faults: &[Finding]) -> QueryError {
    const MAX_TOLD: usize = 5;
    let told: Vec<_> = faults.iter().take(MAX_TOLD).map(|fault| fault.message.as_str()).collect();
    QueryError::bad(parameter, told.join("; "))
}
