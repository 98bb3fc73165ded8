//! Translates a label request to Allot's own edits.
//!
//! The checks here only give YARN's messages in YARN's order: whoever applies the batch checks it
//! again. A batch has at most two edits for each partition, however many nodes it moves.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use allot_core::{Cluster, query};
use allot_model::PartitionName;
use allot_model::admin::{Batch, Edit, NodeSelection, host_of};
use allot_model::format::excerpt;

use super::view::LabelView;
use super::{AdminRequestError, Label, LabelError, LabelRequest, MAX_LABEL_CHARS, NodeId, trim};
use crate::yarn::labels;

type NodeToLabels = BTreeMap<NodeId, BTreeSet<String>>;
/// The partition to assign to each node or host, by Allot's name for it.
type Assignments<'a> = BTreeMap<String, &'a PartitionName>;

impl LabelRequest {
    /// The edits that do to `cluster` what YARN would. There may be none.
    pub fn to_batch(&self, cluster: &Cluster) -> Result<Batch, AdminRequestError> {
        let view = LabelView::of(cluster);
        let edits = match self {
            Self::Add(labels) => add(&view, labels),
            Self::Remove(labels) => remove(&view, labels),
            Self::Replace { nodes, known_nodes_only: false } => replace(&view, nodes),
            Self::Replace { nodes, known_nodes_only: true } => {
                check_known(&view, nodes).and_then(|()| replace(&view, nodes))
            }
        };
        let known_nodes_only = matches!(self, Self::Replace { known_nodes_only: true, .. });
        let edits = edits.map_err(|error| AdminRequestError::Rule(error.to_string()))?;
        Ok(Batch { edits, known_nodes_only, ..Batch::default() })
    }
}

fn add(view: &LabelView, wanted: &[Label]) -> Result<Vec<Edit>, LabelError> {
    let differs = |label: &&Label| {
        view.labels.get(trim(&label.name)).is_some_and(|row| row.shared == label.exclusive)
    };
    let changed: BTreeSet<_> = wanted.iter().filter(differs).map(Label::to_string).collect();
    if !changed.is_empty() {
        return Err(LabelError::ExclusivityChanged(Vec::from_iter(changed).join(",")));
    }
    let (mut edits, mut seen) = (Vec::new(), HashSet::new());
    for Label { name, exclusive } in wanted {
        let name = trim(name);
        check_name(name)?;
        if !view.labels.contains_key(name) && seen.insert(name) {
            let name = labels::partition(name);
            edits.push(Edit::AddPartition { name, selector: None, shared: !exclusive });
        }
    }
    Ok(edits)
}

fn check_name(name: &str) -> Result<(), LabelError> {
    if name.is_empty() || name.chars().count() > MAX_LABEL_CHARS {
        return Err(LabelError::NameLength);
    }
    let is_dash = |c| matches!(c, '-' | '_');
    if name.starts_with(is_dash) || !name.chars().all(|c| c.is_ascii_alphanumeric() || is_dash(c)) {
        return Err(LabelError::NameCharacters(name.into()));
    }
    Ok(())
}

fn remove(view: &LabelView, names: &[String]) -> Result<Vec<Edit>, LabelError> {
    let names: BTreeSet<_> = names.iter().map(|name| trim(name)).collect();
    for queue in view.cluster.describe_config().queues {
        let mut used = queue.access.iter().flatten().map(labels::label);
        if let Some(label) = used.find(|label| !label.is_empty() && names.contains(label)) {
            return Err(LabelError::InUse { label: label.into(), queue: queue.path.clone() });
        }
    }
    let edit = |label: &str| match view.partition(label) {
        Some(name) if name.is_default() => Err(LabelError::RemovesDefault),
        Some(name) => Ok(Edit::RemovePartition { name: name.clone() }),
        None => Err(LabelError::RemovesUnknown(excerpt(label))),
    };
    let removals = names.iter().copied().map(edit).collect::<Result<Vec<_>, LabelError>>()?;

    // A `host:port` node whose own label is removed has none: it does not inherit its host's.
    let loses = |(name, partition): &(&str, PartitionName)| {
        host_of(name).is_some() && names.contains(labels::label(partition))
    };
    let none = PartitionName::default();
    let ports = view.assignments_from("").filter(loses).map(|(port, _)| (port.into(), &none));
    Ok(assign(ports.collect()).chain(removals).collect())
}

fn check_known(view: &LabelView, nodes: &NodeToLabels) -> Result<(), LabelError> {
    let names = query::members(view.cluster).map(|node| node.name);
    let known: HashSet<_> = names.flat_map(|name| [name, host_of(name).unwrap_or(name)]).collect();
    let unknown = nodes.keys().filter(|id| !known.contains(view.name(id).as_str()));
    match unknown.map(NodeId::to_string).collect::<Vec<_>>().join(", ").as_str() {
        "" => Ok(()),
        unknown => Err(LabelError::UnknownNodes(unknown.into())),
    }
}

fn replace(view: &LabelView, nodes: &NodeToLabels) -> Result<Vec<Edit>, LabelError> {
    let (mut hosts, mut ports) = (Assignments::new(), Assignments::new());
    for (id, labels) in nodes {
        let labels: BTreeSet<_> = labels.iter().map(|label| trim(label)).collect();
        if labels.len() > 1 {
            return Err(LabelError::SeveralLabels { count: labels.len(), host: excerpt(&id.host) });
        }
        // With no label a node goes to `default`, not to a partition whose selector would claim it.
        let label = labels.first().copied().unwrap_or_default();
        let unknown = || LabelError::AssignsUnknown(excerpt(label));
        let (name, partition) = (view.name(id), view.partition(label).ok_or_else(unknown)?);
        let kind = if name == id.host { &mut hosts } else { &mut ports };
        kind.insert(name, partition);
    }

    // YARN ignores an entry that repeats the label already set for its id. That matters only where
    // setting a host's label would clear, or has just cleared, those of its `host:port` nodes.
    hosts.retain(|host, to| {
        view.assigned(host).unwrap_or_default() != **to
            || view.assignments_from(&format!("{host}:")).next().is_none()
    });
    ports.retain(|port, to| {
        let Some(host) = host_of(port).filter(|&host| hosts.contains_key(host)) else {
            return true;
        };
        // A host's label is also set under the id of each of its registered nodes.
        let copied = || view.assigned(host).filter(|from| !from.is_default() && view.has(port));
        view.assigned(port).or_else(copied).as_ref() != Some(*to)
    });
    Ok(assign(hosts).chain(assign(ports)).collect())
}

fn assign(nodes: Assignments) -> impl Iterator<Item = Edit> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, partition) in nodes {
        groups.entry(partition).or_default().push(name);
    }
    groups.into_iter().map(|(partition, names)| Edit::Assign {
        nodes: NodeSelection::Names(names),
        partition: partition.clone(),
    })
}
