//! Keeps a [`Cluster`] up to date as watched objects change.
//!
//! Invariant: its figures are those that the same objects give when read from files. A change costs
//! in proportion to the nodes, queues and applications that it touches.

#[cfg(test)]
mod random_objects;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::Hash;
use std::sync::Arc;

use allot_core::{Cluster, IssueSubject, SpecIssue};
use allot_formats::source::{Partitioning, ReadOptions, SourceError};
use allot_model::format::count;
use allot_model::spec::{ClusterSpec, Config, NodeSpec, PoolLabel, QueueSpec};
use allot_model::{LabelKey, QueuePath, ResourceName};

use crate::cache::{CachedObject, NamespaceQueue, SpecCache, left_out};
use crate::client::ClientRole;
use crate::objects::kind::ObjectKind;
use crate::watcher::DeltaBatch;
use crate::workloads::AppChange;

type Name = Arc<str>;

pub(super) struct ClusterCache {
    partition_by: Partitioning,
    specs: SpecCache,
    /// How many pods are bound to each node. The node itself need not exist.
    pods_by_node: HashMap<Name, usize>,
    /// How many nodes have each label that makes a partition, or none.
    partition_sizes: HashMap<Option<(LabelKey, String)>, usize>,
    /// How many nodes have an allocatable `pods` resource.
    nodes_with_pod_limit: usize,
    /// What the core has rejected, and why.
    skipped: BTreeMap<SkippedItem, String>,
    /// `None` if the cluster must be built from scratch.
    built: Option<(Cluster, Foundation)>,
}

/// What the core cannot change in place. A change to it is rare, and means a rebuild.
#[derive(PartialEq)]
struct Foundation {
    root: QueueSpec,
    /// False if there are nodes and none has a `pods` resource. Pods then must not request it, or
    /// every node would look overcommitted.
    has_pod_slots: bool,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum SkippedItem {
    Node(Name),
    Quotas(Name),
    /// By namespace and name.
    Workload(Name, Name),
}

impl ClusterCache {
    pub fn new(ReadOptions { partition_by, user_label }: ReadOptions) -> Self {
        Self {
            partition_by,
            specs: SpecCache::new(&Config { owner: crate::OWNER, ..Config::default() }, user_label),
            pods_by_node: HashMap::new(),
            partition_sizes: HashMap::new(),
            nodes_with_pod_limit: 0,
            skipped: BTreeMap::new(),
            built: None,
        }
    }

    /// Applies `batch` and returns the cluster at `time`, in seconds since 1970. It fails only if
    /// the nodes cannot be partitioned as asked.
    pub fn apply(&mut self, batch: DeltaBatch, time: Option<u64>) -> Result<Cluster, SourceError> {
        batch.watched.into_iter().for_each(|(kind, outcome)| self.specs.set_watched(kind, outcome));
        let of_pods = |wanted| {
            batch.deltas.iter().filter(move |(id, _)| (id.kind == ObjectKind::Pod) == wanted)
        };
        for (id, delta) in of_pods(false).chain(of_pods(true)) {
            delta.new.iter().for_each(|new| self.count(new, 1));
            delta.old.iter().for_each(|old| self.count(old, -1));
            self.specs.apply(id, delta);
        }
        drop(batch.deltas);
        // The core cannot remove a partition either.
        let has_lost_partition =
            self.partition_sizes.extract_if(|_, nodes| *nodes == 0).count() > 0;
        let foundation = self.foundation();
        let mut cluster = match self.built.take() {
            Some((cluster, old)) if old == foundation && !has_lost_partition => cluster,
            _ => self.reset(&foundation)?,
        };

        self.update_nodes(&mut cluster)?;
        let mut namespaces = self.update_queues(&mut cluster);
        // An owner with no pods can give a namespace its first application, and only then its queue.
        let mut early = Vec::new();
        self.specs.take_apps(foundation.has_pod_slots, |change| {
            namespaces.extend(change.apps.is_empty().then(|| change.key.namespace.clone()));
            match change.apps.iter().all(|app| cluster.is_leaf(&app.queue)) {
                true => update_apps(&mut cluster, change, &mut self.skipped),
                false => early.push(change),
            }
        });
        namespaces.extend(self.update_queues(&mut cluster));
        early.into_iter().for_each(|change| update_apps(&mut cluster, change, &mut self.skipped));
        self.prune(&mut cluster, namespaces);
        cluster.set_source_state(self.specs.cache.source_state(time));
        self.built = Some((cluster.clone(), foundation));
        Ok(cluster)
    }

    /// Warnings for the user, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let cache = &self.specs.cache;
        let mut notes = [cache.notes(ClientRole::Reader), left_out(self.skipped.values())].concat();
        notes.extend(self.specs.note_on_pods());
        let on_unlisted_nodes = self.pods_by_node.iter().filter(|(node, _)| !cache.has_node(node));
        if let pods @ 1.. = on_unlisted_nodes.map(|(_, &pods)| pods as u64).sum() {
            let pods = count(pods, "running pod");
            notes.push(format!("The node of {pods} is not listed; such nodes count as down."));
        }
        notes
    }

    fn count(&mut self, object: &CachedObject, by: isize) {
        match object {
            CachedObject::Node(node) => self.count_node(node, by),
            CachedObject::Pod(pod) if let Some(node) = pod.node() => {
                let pods_left = add(&mut self.pods_by_node, node.clone(), by);
                if pods_left == 0 {
                    self.pods_by_node.remove(node);
                }
            }
            _ => {}
        }
    }

    fn count_node(&mut self, node: &NodeSpec, by: isize) {
        if node.resources.listed(&ResourceName::pods()).is_some() {
            self.nodes_with_pod_limit = self.nodes_with_pod_limit.saturating_add_signed(by);
        }
        let label = match &self.partition_by {
            Partitioning::Pools => PoolLabel::find(crate::POOL_LABELS, &node.labels)
                .map(|(_, key, value)| (key.clone(), value.into())),
            Partitioning::Label(key) => {
                node.labels.get(key).map(|value| (key.clone(), value.clone()))
            }
            Partitioning::None => None,
        };
        add(&mut self.partition_sizes, label, by);
    }

    fn foundation(&self) -> Foundation {
        let mut root = QueueSpec::new(QueuePath::root());
        self.specs.add_to_root(&mut root);
        let has_no_nodes = self.specs.cache.node_names().len() == 0;
        Foundation { root, has_pod_slots: self.nodes_with_pod_limit > 0 || has_no_nodes }
    }

    /// Returns an empty cluster, and marks everything as changed so that it is added again.
    fn reset(&mut self, foundation: &Foundation) -> Result<Cluster, SourceError> {
        self.specs.touch_all();
        let queues = vec![foundation.root.clone()];
        let mut config = Config { owner: crate::OWNER, queues, ..Config::default() };
        self.partition_by.apply(&mut config, crate::POOL_LABELS);
        Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).map_err(first_finding)
    }

    fn update_nodes(&mut self, cluster: &mut Cluster) -> Result<(), SourceError> {
        let names = self.specs.take_nodes();
        for name in &names {
            self.skipped.remove(&SkippedItem::Node(name.clone()));
        }
        let mut wanted: BTreeSet<_> =
            names.iter().filter(|name| self.specs.cache.has_node(name)).cloned().collect();
        // Pods may have been bound to a node before the node was seen.
        let is_late =
            |name: &&Name| !cluster.has_node(name) && self.pods_by_node.contains_key(*name);
        let late: HashSet<_> = wanted.iter().filter(is_late).collect();
        if !late.is_empty() {
            self.specs.touch_pods(|pod| pod.node().is_some_and(|node| late.contains(node)));
        }
        let cache = &self.specs.cache;
        let specs =
            |names: &BTreeSet<Name>| names.iter().filter_map(|name| cache.node(name)).collect();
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

    /// Puts the queues of the namespaces that have changed, and returns those namespaces.
    fn update_queues(&mut self, cluster: &mut Cluster) -> BTreeSet<Name> {
        let names = self.specs.take_namespaces();
        for name in &names {
            self.skipped.remove(&SkippedItem::Quotas(name.clone()));
        }
        let specs = &self.specs;
        let automatic = |queue| match queue {
            Ok(NamespaceQueue::Automatic(queue)) => Some(*queue),
            // Nothing is configured, and conversion has checked each namespace's name.
            Ok(NamespaceQueue::Configured(_)) | Err(_) => None,
        };
        let all: Vec<_> = names.iter().filter_map(|name| automatic(specs.queue(name))).collect();
        if all.is_empty() || cluster.put_queues(all).is_ok() {
            return names;
        }
        for name in &names {
            let mut put = |queue| cluster.put_queues(Vec::from_iter(automatic(queue)));
            if let Err(findings) = put(specs.queue(name)) {
                let error = match put(specs.plain_queue(name)) {
                    Ok(()) => format!("some quotas, as {}", first_finding(findings)),
                    Err(more) => first_finding(more).message,
                };
                self.skipped.insert(SkippedItem::Quotas(name.clone()), error);
            }
        }
        names
    }

    /// Removes the queues of those of `namespaces` that have neither applications nor rules.
    fn prune(&mut self, cluster: &mut Cluster, namespaces: BTreeSet<Name>) {
        let idle = namespaces.iter().filter(|name| !self.specs.has_rules(name));
        let idle = idle.filter_map(|name| Some((name, self.specs.queue_path(name).ok()?)));
        let (names, paths): (Vec<_>, Vec<_>) = idle.unzip();
        cluster.remove_queues(&paths);
        for (name, _) in names.into_iter().zip(paths).filter(|(_, path)| !cluster.is_leaf(path)) {
            self.specs.forget_namespace(name);
        }
    }
}

/// Leaves out any application that the core rejects.
fn update_apps(
    cluster: &mut Cluster,
    change: AppChange,
    skipped: &mut BTreeMap<SkippedItem, String>,
) {
    let AppChange { key, apps, removed, .. } = change;
    for id in &removed {
        cluster.remove_app(id);
    }
    let item = || SkippedItem::Workload(key.namespace.clone(), key.name.clone());
    skipped.remove(&item());
    for app in apps {
        let id = app.id.clone();
        if let Err(finding) = cluster.update_app(app) {
            cluster.remove_app(&id);
            skipped.insert(item(), format!("some pods, as {finding}"));
        }
    }
}

/// Adds `by` to the count of `key`, and returns the new count.
fn add<K: Eq + Hash>(counts: &mut HashMap<K, usize>, key: K, by: isize) -> usize {
    let count = counts.entry(key).or_default();
    *count = count.saturating_add_signed(by);
    *count
}

fn first_finding(findings: Vec<SpecIssue>) -> SourceError {
    SourceError::new(findings.into_iter().next().map(|finding| finding.message).unwrap_or_default())
}
