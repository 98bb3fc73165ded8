//! The cluster spec while it is put together from the definitions, with the checks that need every
//! file to have been read.

use std::mem;

use allot_core::IssueSubject;
use allot_model::format::excerpt;
use allot_model::report::SourceStatus;
use allot_model::spec::{ClusterSpec, NodeSpec};
use allot_model::{LabelKey, PartitionName, QueuePath};
use indexmap::IndexMap;

use super::map::{AllowedRepeats, DefinitionMap};
use super::{Definitions, NodeEntry};
use crate::allot_yaml::queue_placement::RuleChecker;
use crate::diagnostic::{FileId, Location, suggestion};
use crate::limits;
use crate::source::ReadOptions;

/// A cluster spec to which each reader adds its share before the core builds it.
#[derive(Default)]
pub struct PartialCluster {
    pub spec: ClusterSpec,
    /// Further clusters that the same files describe, by name.
    pub others: Vec<(String, ClusterSpec)>,
    pub locations: Locations,
    /// The label that names an application's user.
    pub user_label: Option<LabelKey>,
    pub source: SourceStatus,
    /// Whether a file brought the description and notes of `source`, so that none are made up.
    pub has_own_description: bool,
}

#[derive(Default)]
pub struct Locations {
    pub partitions: IndexMap<PartitionName, Location>,
    pub queues: IndexMap<QueuePath, Location>,
    pub nodes: IndexMap<String, Location>,
    pub apps: IndexMap<String, Location>,
}

impl Locations {
    pub fn of(&self, subject: &IssueSubject) -> Location {
        let location = match subject {
            IssueSubject::Cluster => None,
            IssueSubject::Partition(name) => self.partitions.get(name),
            IssueSubject::Queue(path) => self.queues.get(path),
            IssueSubject::Node(name) => self.nodes.get(name),
            IssueSubject::App(id) => self.apps.get(id),
        };
        location.copied().unwrap_or(FileId::ALL.whole())
    }
}

impl PartialCluster {
    /// Moves the partitions, queues, nodes and applications out of `defs`.
    pub fn take_from(defs: &mut Definitions, options: ReadOptions) -> Self {
        let ReadOptions { partition_by, user_label } = options;
        let mut partial = Self { user_label, ..Self::default() };
        let Self { spec, locations, source, .. } = &mut partial;
        (spec.nodes, locations.nodes) = numbered_nodes(defs).split();
        (spec.apps, locations.apps) = defs.apps.take().split();
        (spec.config.partitions, locations.partitions) = defs.partitions.take().split();
        (spec.config.queues, locations.queues) = defs.queues.take().split();
        // A later file may configure the root, which must still come before its children.
        spec.config.queues.sort_by_key(|queue| queue.path.depth() > 0);
        spec.config.partition_by = partition_by.label().cloned();
        source.name = "files".into();
        partial
    }

    /// Reports each task whose `node` no file defines.
    pub fn check_named_nodes(&self, defs: &mut Definitions) {
        if defs.may_lack_nodes {
            return;
        }
        let nodes = &self.locations.nodes;
        let unknown = defs.named_nodes.iter().filter(|(name, _)| !nodes.contains_key(name));
        for (index, (name, location)) in unknown.enumerate() {
            // A suggestion reads every node's name, so only the first few errors get one.
            let known = nodes.keys().map(String::as_str);
            let hint = if index < 3 { suggestion(name, known) } else { String::new() };
            defs.errors.add(*location, format!("there is no node `{}`{hint}", excerpt(name)));
        }
    }

    /// Applies the `scheduling` and `placement` of an `allot.yaml`, which win over another
    /// scheduler's.
    pub fn add_policies(&mut self, defs: &mut Definitions) {
        let config = &mut self.spec.config;
        if let Some((policy, _)) = defs.scheduling.take() {
            config.policy = policy.or(config.policy);
        }
        let Some((rules, _)) = defs.placement.take() else { return };
        if !defs.may_lack_config {
            let checker = RuleChecker::new(&config.queues);
            for (rule, &location) in rules.iter().zip(&defs.rule_locations) {
                checker.error(rule).into_iter().for_each(|error| defs.errors.add(location, error));
            }
        }
        config.placement.splice(..0, rules);
    }
}

/// Expands each entry with a `count` to that many nodes, named `NAME-0` and onwards.
fn numbered_nodes(defs: &mut Definitions) -> DefinitionMap<String, NodeSpec> {
    let mut nodes = DefinitionMap::new(AllowedRepeats::Anywhere, limits::NODES);
    if defs.node_count.is_exceeded() || defs.copied_bytes.is_exceeded() {
        return nodes;
    }
    for NodeEntry { node, count, location } in mem::take(&mut defs.nodes) {
        if node.resources.is_zero() {
            let name = excerpt(&node.name);
            defs.warnings
                .add(location, format!("node `{name}` has no resources, so nothing fits it"));
        }
        let mut add = |node: NodeSpec| {
            let name = node.name.clone();
            let added = nodes.add(name.clone(), node, location, &defs.files);
            let is_added = added.is_ok();
            defs.object_conflicts.report(added, location, "node", name);
            is_added
        };
        match count {
            None => add(node),
            // Stops at the first conflict, so that an entry gets one error.
            Some(count) => (0..count).all(|index| {
                add(NodeSpec { name: format!("{}-{index}", node.name), ..node.clone() })
            }),
        };
    }
    nodes
}
