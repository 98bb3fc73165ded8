//! From a request to Allot's own edits.
//!
//! The checks here give YARN's messages in YARN's order. They protect nothing: whoever applies the
//! batch checks it again. A batch has two edits for each partition at most, however many nodes.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use allot_core::{Cluster, query};
use allot_model::PartitionName;
use allot_model::admin::{Batch, Edit, Nodes, host_of};
use allot_model::format::excerpt;

use super::view::View;
use super::{Fault, Label, NodeId, Request, several_labels, trim};
use crate::yarn::labels;

const LONGEST_NAME: usize = 255;

type Mappings = BTreeMap<NodeId, BTreeSet<String>>;
/// Where nodes go, by Allot's names for them.
type Moves<'a> = BTreeMap<String, &'a PartitionName>;

impl Request {
    /// The edits that do to `cluster` what YARN would. There may be none.
    pub fn to_batch(&self, cluster: &Cluster) -> Result<Batch, Fault> {
        let view = View::of(cluster);
        let edits = match self {
            Self::Add(labels) => add(&view, labels),
            Self::Remove(labels) => remove(&view, labels),
            Self::Replace { nodes, known_nodes_only: false } => replace(&view, nodes),
            Self::Replace { nodes, known_nodes_only: true } => {
                check_known(&view, nodes).and_then(|()| replace(&view, nodes))
            }
        };
        let known_nodes_only = matches!(self, Self::Replace { known_nodes_only: true, .. });
        Ok(Batch { edits: edits.map_err(Fault::Rule)?, known_nodes_only, ..Batch::default() })
    }
}

fn add(view: &View, wanted: &[Label]) -> Result<Vec<Edit>, String> {
    let differs = |label: &&Label| {
        view.labels.get(trim(&label.name)).is_some_and(|row| row.shared == label.exclusive)
    };
    let changed: BTreeSet<_> = wanted.iter().filter(differs).map(Label::to_string).collect();
    if !changed.is_empty() {
        let changed = Vec::from_iter(changed).join(",");
        return Err(format!(
            "Exclusivity cannot be modified for an existing label with : {changed}"
        ));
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

fn check_name(name: &str) -> Result<(), String> {
    if name.is_empty() || name.chars().count() > LONGEST_NAME {
        return Err(format!("label added is empty or exceeds {LONGEST_NAME} character(s)"));
    }
    let is_mark = |c| matches!(c, '-' | '_');
    if name.starts_with(is_mark) || !name.chars().all(|c| c.is_ascii_alphanumeric() || is_mark(c)) {
        return Err(format!(
            "label name should only contains {{0-9, a-z, A-Z, -, _}} and should not started with \
             {{-,_}}, now it is= {name}"
        ));
    }
    Ok(())
}

fn remove(view: &View, names: &[String]) -> Result<Vec<Edit>, String> {
    let names: BTreeSet<_> = names.iter().map(|name| trim(name)).collect();
    for queue in view.cluster.describe_config().queues {
        let mut used = queue.access.iter().flatten().map(labels::label);
        if let Some(label) = used.find(|label| !label.is_empty() && names.contains(label)) {
            return Err(format!(
                "Cannot remove label={label}, because queue={} is using this label. Please remove \
                 label on queue before remove the label",
                queue.path
            ));
        }
    }
    let edit = |label: &str| match view.partition(label) {
        Some(name) if name.is_default() => Err("Label to be removed is null or empty".into()),
        Some(name) => Ok(Edit::RemovePartition { name: name.clone() }),
        None => Err(format!(
            "Node label={} to be removed doesn't existed in cluster node labels collection.",
            excerpt(label)
        )),
    };
    let removals = names.iter().copied().map(edit).collect::<Result<Vec<_>, String>>()?;

    // A port that loses its own label has none, and does not fall back on its host's.
    let loses = |(name, partition): &(&str, PartitionName)| {
        host_of(name).is_some() && names.contains(labels::label(partition))
    };
    let none = PartitionName::default();
    let ports = view.all_placed("").filter(loses).map(|(port, _)| (port.into(), &none));
    Ok(assign(ports.collect()).chain(removals).collect())
}

fn check_known(view: &View, nodes: &Mappings) -> Result<(), String> {
    let names = query::members(view.cluster).map(|node| node.name);
    let known: HashSet<_> = names.flat_map(|name| [name, host_of(name).unwrap_or(name)]).collect();
    let unknown = nodes.keys().filter(|id| !known.contains(view.name(id).as_str()));
    match unknown.map(NodeId::to_string).collect::<Vec<_>>().join(", ").as_str() {
        "" => Ok(()),
        unknown => Err(format!("Failed to replace labels as there are unknown nodes:[{unknown}]")),
    }
}

fn replace(view: &View, nodes: &Mappings) -> Result<Vec<Edit>, String> {
    let (mut hosts, mut ports) = (Moves::new(), Moves::new());
    for (id, labels) in nodes {
        let (name, partition) = (view.name(id), partition_for(view, id, labels)?);
        let kind = if name == id.host() { &mut hosts } else { &mut ports };
        kind.insert(name, partition);
    }

    // YARN drops an entry that repeats what was set under its id before the request. That shows
    // only where a host's label would wipe those of its ports, or just has.
    hosts.retain(|host, to| {
        view.placed(host).unwrap_or_default() != **to
            || view.all_placed(&format!("{host}:")).next().is_none()
    });
    ports.retain(|port, to| {
        let is_wiped = host_of(port).is_some_and(|host| hosts.contains_key(host));
        !is_wiped || view.placed(port).as_ref() != Some(*to)
    });
    Ok(assign(hosts).chain(assign(ports)).collect())
}

/// With no label it is `default`, and not whichever partition's selector would claim the node.
fn partition_for<'a>(
    view: &'a View,
    id: &NodeId,
    labels: &BTreeSet<String>,
) -> Result<&'a PartitionName, String> {
    let labels: BTreeSet<_> = labels.iter().map(|label| trim(label)).collect();
    if labels.len() > 1 {
        return Err(several_labels(labels.len(), id.host()));
    }
    let label = labels.first().copied().unwrap_or_default();
    view.partition(label).ok_or_else(|| {
        format!(
            "Not all labels being replaced contained by known label collections, please check, \
             new labels=[{}]",
            excerpt(label)
        )
    })
}

fn assign(nodes: Moves) -> impl Iterator<Item = Edit> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, partition) in nodes {
        groups.entry(partition).or_default().push(name);
    }
    groups.into_iter().map(|(partition, names)| Edit::Assign {
        nodes: Nodes::Names(names),
        partition: partition.clone(),
    })
}
