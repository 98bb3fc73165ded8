//! Keeps a [`Cluster`] up to date as watched objects change.
//!
//! Invariant: its figures are those that the same objects give when read from files. A change costs
//! in proportion to the nodes, queues and applications that it touches.

mod owner_pods;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;

use allot_core::{Cluster, IssueSubject, SpecIssue};
use allot_formats::source::SourceError;
use allot_model::external_rules::AntiAffinityTerm;
use allot_model::format::{count, excerpt};
use allot_model::spec::{ClusterSpec, Config, NodeSpec, QueueSpec};
use allot_model::{LabelKey, QueuePath, ResourceName};

use self::owner_pods::OwnerPods;
use crate::objects::quota;
use crate::watcher::{CompactPod, Deltas, ObjectKey, StoredObject};
use crate::{Quota, unmodelled};

/// The most skipped items that the notes name.
const MAX_LISTED_SKIPS: usize = 5;

type Name = Arc<str>;
/// A namespace, and the name of an owner of pods in it.
type OwnerKey = (Name, Name);

#[derive(Default)]
pub(super) struct ClusterCache {
    partition_by: Option<LabelKey>,
    nodes: BTreeMap<Name, Arc<NodeSpec>>,
    namespaces: BTreeMap<Name, NamespaceState>,
    /// The owner of each bound pod, by node name. The node itself need not exist.
    owners_by_node: HashMap<Name, Vec<OwnerKey>>,
    /// How many nodes have each value of `partition_by`.
    partition_sizes: HashMap<String, usize>,
    /// How many nodes have an allocatable `pods` resource.
    nodes_with_pod_limit: usize,
    /// What is left out of the cluster, and why.
    skipped: BTreeMap<SkippedItem, String>,
    /// `None` if the cluster must be rebuilt from scratch.
    cluster: Option<Cluster>,
    dirty: DirtySet,
}

#[derive(Default)]
struct NamespaceState {
    quotas: BTreeMap<Name, Arc<Quota>>,
    owners: HashMap<Name, OwnerPods>,
    /// How many of the namespace's pods have each anti-affinity term.
    anti_affinity: HashMap<AntiAffinityTerm, usize>,
}

/// What has changed since the cluster was last brought up to date.
#[derive(Default)]
struct DirtySet {
    nodes: BTreeSet<Name>,
    namespaces: BTreeSet<Name>,
    owners: BTreeSet<OwnerKey>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SkippedItem {
    /// A malformed object, by its resource, namespace and name.
    Object(&'static str, Name, Name),
    // These are well formed, but the core has rejected them.
    Node(Name),
    Quotas(Name),
    OwnerPods(OwnerKey),
}

impl ClusterCache {
    pub fn new(partition_by: Option<LabelKey>) -> Self {
        Self { partition_by, ..Self::default() }
    }

    /// Applies `deltas` and returns the cluster. It fails only if the nodes cannot be partitioned
    /// as asked.
    pub fn apply(&mut self, deltas: Deltas) -> Result<Cluster, SourceError> {
        let lacked_pod_limits = self.lacks_pod_limits();
        for (key, delta) in deltas {
            delta.old.into_iter().for_each(|old| self.remove(&key, old));
            delta.new.into_iter().for_each(|new| self.add(&key, new));
        }
        // The core cannot remove a partition, so the rare loss of one means a rebuild.
        let partitions = self.partition_sizes.len();
        self.partition_sizes.retain(|_, nodes| *nodes > 0);
        let reusable = self.partition_sizes.len() == partitions
            && self.lacks_pod_limits() == lacked_pod_limits;
        let mut cluster = match self.cluster.take() {
            Some(cluster) if reusable => cluster,
            _ => self.reset()?,
        };

        self.update_nodes(&mut cluster)?;
        let DirtySet { namespaces, owners, .. } = mem::take(&mut self.dirty);
        self.update_queues(&mut cluster, &namespaces);
        self.update_apps(&mut cluster, &owners);
        self.prune(&mut cluster, namespaces.iter().chain(owners.iter().map(|(name, _)| name)));
        Ok(self.cluster.insert(cluster).clone())
    }

    /// Warnings for the user, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let named = self.skipped.values().take(MAX_LISTED_SKIPS);
        let mut notes: Vec<_> = named.map(|error| format!("Left out {error}.")).collect();
        if let more @ 1.. = self.skipped.len().saturating_sub(MAX_LISTED_SKIPS) {
            notes.push(format!("Left out {} too.", count(more as u64, "other object")));
        }
        let on_unlisted_nodes =
            self.owners_by_node.iter().filter(|(node, _)| !self.nodes.contains_key(*node));
        if let pods @ 1.. = on_unlisted_nodes.map(|(_, pods)| pods.len() as u64).sum() {
            let pods = count(pods, "running pod");
            notes.push(format!("The node of {pods} is not listed; such nodes count as down."));
        }
        notes
    }

    fn add(&mut self, key: &ObjectKey, item: StoredObject) {
        match item {
            StoredObject::Node(node) => {
                self.count_node(&node, 1);
                self.nodes.insert(key.name.clone(), node);
                self.dirty.nodes.insert(key.name.clone());
            }
            StoredObject::Pod(pod) => {
                self.count_anti_affinity(key, &pod, 1);
                let owner = self.mark_owner_dirty(key, &pod);
                if let Some(node) = pod.node() {
                    self.owners_by_node.entry(node.clone()).or_default().push(owner.clone());
                }
                let namespace = self.namespaces.entry(owner.0).or_default();
                if namespace.owners.is_empty() {
                    self.dirty.namespaces.insert(key.namespace.clone());
                }
                namespace.owners.entry(owner.1).or_default().insert(pod);
            }
            StoredObject::Quota(quota) => {
                self.quotas_mut(key).insert(key.name.clone(), quota);
            }
            StoredObject::Other => {}
            StoredObject::Invalid(error) => {
                let place = match &*key.namespace {
                    "" => String::new(),
                    namespace => format!(" (in namespace `{}`)", excerpt(namespace)),
                };
                self.skipped.insert(SkippedItem::object(key), format!("{error}{place}"));
            }
        }
    }

    fn remove(&mut self, key: &ObjectKey, item: StoredObject) {
        match item {
            StoredObject::Node(node) => {
                self.count_node(&node, -1);
                self.nodes.remove(&key.name);
                self.dirty.nodes.insert(key.name.clone());
            }
            StoredObject::Pod(pod) => {
                self.count_anti_affinity(key, &pod, -1);
                let owner = self.mark_owner_dirty(key, &pod);
                if let Some(node) = pod.node() {
                    self.remove_from_node(node, &owner);
                }
                let namespace = self.namespaces.entry(owner.0).or_default();
                namespace.owners.entry(owner.1).or_default().remove(&pod.name);
            }
            StoredObject::Quota(_) => {
                self.quotas_mut(key).remove(&key.name);
            }
            StoredObject::Other => {}
            StoredObject::Invalid(_) => {
                self.skipped.remove(&SkippedItem::object(key));
            }
        }
    }

    fn mark_owner_dirty(&mut self, key: &ObjectKey, pod: &CompactPod) -> OwnerKey {
        let owner = (key.namespace.clone(), pod.owner_name.clone());
        self.dirty.owners.insert(owner.clone());
        owner
    }

    fn count_anti_affinity(&mut self, key: &ObjectKey, pod: &CompactPod, by: isize) {
        for term in pod.anti_affinity() {
            let namespace = self.namespaces.entry(key.namespace.clone()).or_default();
            let anti_affinity = &mut namespace.anti_affinity;
            let before = anti_affinity.remove(term).unwrap_or(0);
            let after = before.saturating_add_signed(by);
            anti_affinity.extend((after > 0).then(|| (term.clone(), after)));
            if before == 0 || after == 0 {
                self.dirty.namespaces.insert(key.namespace.clone());
            }
        }
    }

    fn quotas_mut(&mut self, key: &ObjectKey) -> &mut BTreeMap<Name, Arc<Quota>> {
        self.dirty.namespaces.insert(key.namespace.clone());
        &mut self.namespaces.entry(key.namespace.clone()).or_default().quotas
    }

    fn remove_from_node(&mut self, node: &Name, owner: &OwnerKey) {
        let Some(owners_by_node) = self.owners_by_node.get_mut(node) else { return };
        if let Some(index) = owners_by_node.iter().position(|other| other == owner) {
            owners_by_node.swap_remove(index);
        }
        if owners_by_node.is_empty() {
            self.owners_by_node.remove(node);
        }
    }

    fn count_node(&mut self, node: &NodeSpec, by: isize) {
        if node.resources.listed(&ResourceName::pods()).is_some() {
            self.nodes_with_pod_limit = self.nodes_with_pod_limit.saturating_add_signed(by);
        }
        if let Some(value) = self.partition_by.as_ref().and_then(|key| node.labels.get(key)) {
            let nodes = self.partition_sizes.entry(value.clone()).or_default();
            *nodes = nodes.saturating_add_signed(by);
        }
    }

    /// Whether there are nodes and none has a `pods` resource. Pods then must not request it, or
    /// every node would look overcommitted.
    fn lacks_pod_limits(&self) -> bool {
        self.nodes_with_pod_limit == 0 && !self.nodes.is_empty()
    }

    /// Returns an empty cluster, and marks everything dirty so that it is added again.
    fn reset(&mut self) -> Result<Cluster, SourceError> {
        self.dirty.nodes.extend(self.nodes.keys().cloned());
        for (name, namespace) in &mut self.namespaces {
            self.dirty.namespaces.insert(name.clone());
            for (owner, owner_pods) in &mut namespace.owners {
                owner_pods.forget_apps();
                self.dirty.owners.insert((name.clone(), owner.clone()));
            }
        }
        let partition_by = self.partition_by.clone();
        let config = Config { owner: crate::OWNER, partition_by, ..Config::default() };
        Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).map_err(first_finding)
    }

    fn update_nodes(&mut self, cluster: &mut Cluster) -> Result<(), SourceError> {
        let names = mem::take(&mut self.dirty.nodes);
        for name in &names {
            self.skipped.remove(&SkippedItem::Node(name.clone()));
        }
        let mut wanted: BTreeSet<_> =
            names.iter().filter(|name| self.nodes.contains_key(*name)).cloned().collect();
        let specs = |names: &BTreeSet<Name>| {
            names.iter().filter_map(|name| Some(NodeSpec::clone(self.nodes.get(name)?))).collect()
        };
        // Pods may have been bound to a node before the node was seen.
        for name in wanted.iter().filter(|name| !cluster.has_node(name)) {
            self.dirty.owners.extend(self.owners_by_node.get(name).into_iter().flatten().cloned());
        }
        if !wanted.is_empty()
            && let Err(findings) = cluster.put_nodes(specs(&wanted))
        {
            for SpecIssue { subject, message } in findings {
                let IssueSubject::Node(name) = subject else {
                    return Err(SourceError::new(message));
                };
                wanted.remove(name.as_str());
                self.skipped
                    .insert(SkippedItem::Node(name.into()), format!("a node, as {message}"));
            }
            cluster.put_nodes(specs(&wanted)).map_err(first_finding)?;
        }
        if wanted.len() < names.len() {
            cluster.unlist_nodes(names.difference(&wanted).map(|name| &**name));
        }
        Ok(())
    }

    fn update_queues(&mut self, cluster: &mut Cluster, names: &BTreeSet<Name>) {
        let queue = |name: &Name, with_quotas: bool| {
            let mut queue = QueueSpec { automatic: true, ..QueueSpec::new(queue_path(name)?) };
            let namespace = self.namespaces.get(name)?;
            if with_quotas {
                let quotas: Vec<_> = namespace.quotas.values().map(|quota| &**quota).collect();
                quota::apply(&quotas, &mut queue);
            }
            unmodelled::set_anti_affinity(namespace.anti_affinity.keys(), &mut queue);
            Some(queue)
        };
        for name in names {
            self.skipped.remove(&SkippedItem::Quotas(name.clone()));
        }
        let all = names.iter().filter_map(|name| queue(name, true));
        if names.is_empty() || cluster.put_queues(all.collect()).is_ok() {
            return;
        }
        for name in names {
            let mut put =
                |with_quotas| cluster.put_queues(Vec::from_iter(queue(name, with_quotas)));
            if let Err(findings) = put(true) {
                let error = format!("some quotas, as {}", first_finding(findings));
                let error = put(false).map_or_else(|more| first_finding(more).message, |()| error);
                self.skipped.insert(SkippedItem::Quotas(name.clone()), error);
            }
        }
    }

    fn update_apps(&mut self, cluster: &mut Cluster, keys: &BTreeSet<OwnerKey>) {
        let lacks_pod_limits = self.lacks_pod_limits();
        // The cluster lists applications in the order of their submission, so add the oldest first.
        let mut keys: Vec<_> = keys.iter().collect();
        keys.sort_by_cached_key(|(namespace, owner)| {
            self.namespaces.get(namespace)?.owners.get(owner)?.created()
        });
        for key @ (namespace, owner) in keys {
            let Some(state) = self.namespaces.get_mut(namespace) else { continue };
            let Some(owner_pods) = state.owners.get_mut(owner) else { continue };
            let item = SkippedItem::OwnerPods(key.clone());
            match owner_pods.sync_apps(cluster, namespace, lacks_pod_limits) {
                Ok(()) => self.skipped.remove(&item),
                Err(error) => self.skipped.insert(item, format!("some pods, as {error}")),
            };
            if owner_pods.is_empty() {
                state.owners.remove(owner);
            }
        }
    }

    /// Removes the namespaces among `names` that have neither pods nor quotas, and their queues.
    fn prune<'a>(&mut self, cluster: &mut Cluster, names: impl Iterator<Item = &'a Name>) {
        let mut paths = Vec::new();
        for name in names {
            let is_empty =
                |state: &NamespaceState| state.quotas.is_empty() && state.owners.is_empty();
            if self.namespaces.get(name).is_some_and(is_empty) {
                self.namespaces.remove(name);
                paths.extend(queue_path(name));
            }
        }
        cluster.remove_queues(&paths);
    }
}

impl SkippedItem {
    fn object(key: &ObjectKey) -> Self {
        Self::Object(key.kind.resource(), key.namespace.clone(), key.name.clone())
    }
}

/// Never `None` for a namespace in the cache, since conversion has checked its name.
fn queue_path(namespace: &str) -> Option<QueuePath> {
    QueuePath::root().child(namespace).ok()
}

fn first_finding(findings: Vec<SpecIssue>) -> SourceError {
    SourceError::new(findings.into_iter().next().map(|finding| finding.message).unwrap_or_default())
}
