//! A cluster that is kept in step with Kubernetes objects as they change.
//!
//! Invariant: its figures are those that the same objects give as files. A change costs in
//! proportion to the nodes, queues and applications that it touches.

mod owner_pods;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem;
use std::sync::Arc;

use allot_core::{Cluster, Finding, Subject};
use allot_formats::source::SourceError;
use allot_model::format::{count, excerpt};
use allot_model::owner::Owner;
use allot_model::rules::Repulsion;
use allot_model::spec::{ClusterSpec, Config, NodeSpec, QueueSpec};
use allot_model::{LabelKey, QueuePath, ResourceName};

use self::owner_pods::Family;
use crate::objects::quota;
use crate::watcher::compact_pod::LeanPod;
use crate::watcher::delta_queue::Changes;
use crate::watcher::store::{Item, Key};
use crate::{Quota, unmodelled};

/// The most objects that the notes name as left out.
const MOST_NAMED: usize = 5;

type Name = Arc<str>;
/// A namespace, and the name of an owner of pods in it.
type FamilyKey = (Name, Name);

#[derive(Default)]
pub(super) struct Mirror {
    partition_by: Option<LabelKey>,
    nodes: BTreeMap<Name, Arc<NodeSpec>>,
    namespaces: BTreeMap<Name, Namespace>,
    /// For each node's name, whether it is listed or not, the family of each pod bound to it.
    tenants: HashMap<Name, Vec<FamilyKey>>,
    /// How many nodes have each value of `partition_by`.
    values: HashMap<String, usize>,
    /// How many nodes say how many pods they take.
    with_slots: usize,
    /// Why each thing that is left out is.
    faults: BTreeMap<Culprit, String>,
    /// `None` while it has to be built from the start.
    cluster: Option<Cluster>,
    touched: Touched,
}

#[derive(Default)]
struct Namespace {
    quotas: BTreeMap<Name, Arc<Quota>>,
    families: HashMap<Name, Family>,
    /// How many of its pods have each.
    repels: HashMap<Repulsion, usize>,
}

/// What has changed since the cluster was last brought up to date.
#[derive(Default)]
struct Touched {
    nodes: BTreeSet<Name>,
    namespaces: BTreeSet<Name>,
    families: BTreeSet<FamilyKey>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Culprit {
    /// An object that cannot be read, by its kind, namespace and name.
    Object(&'static str, Name, Name),
    // What the core refuses.
    Node(Name),
    Quotas(Name),
    Family(FamilyKey),
}

impl Mirror {
    pub fn new(partition_by: Option<LabelKey>) -> Self {
        Self { partition_by, ..Self::default() }
    }

    /// The cluster after `changes`. It fails only if the nodes cannot be partitioned as asked.
    pub fn apply(&mut self, changes: Changes) -> Result<Cluster, SourceError> {
        let lacked_slots = self.lacks_slots();
        for (key, change) in changes {
            change.old.into_iter().for_each(|old| self.forget(&key, old));
            change.new.into_iter().for_each(|new| self.learn(&key, new));
        }
        // The core never forgets a partition, so the rare loss of one means starting over.
        let values = self.values.len();
        self.values.retain(|_, nodes| *nodes > 0);
        let reusable = self.values.len() == values && self.lacks_slots() == lacked_slots;
        let mut cluster = match self.cluster.take().filter(|_| reusable) {
            Some(cluster) => cluster,
            None => self.start_over()?,
        };

        let nodes = mem::take(&mut self.touched.nodes);
        self.update_nodes(&mut cluster, &nodes)?;
        let Touched { namespaces, families, .. } = mem::take(&mut self.touched);
        self.update_queues(&mut cluster, &namespaces);
        self.update_families(&mut cluster, &families);
        self.prune(&mut cluster, namespaces.iter().chain(families.iter().map(|(name, _)| name)));
        Ok(self.cluster.insert(cluster).clone())
    }

    /// What a reader of the cluster should know, a sentence each.
    pub fn notes(&self) -> Vec<String> {
        let named = self.faults.values().take(MOST_NAMED);
        let mut notes: Vec<_> = named.map(|fault| format!("Left out {fault}.")).collect();
        if let more @ 1.. = self.faults.len().saturating_sub(MOST_NAMED) {
            notes.push(format!("Left out {} too.", count(more as u64, "other object")));
        }
        let adrift = self.tenants.iter().filter(|(node, _)| !self.nodes.contains_key(*node));
        if let pods @ 1.. = adrift.map(|(_, pods)| pods.len() as u64).sum() {
            let pods = count(pods, "running pod");
            notes.push(format!("The node of {pods} is not listed; such nodes count as down."));
        }
        notes
    }

    fn learn(&mut self, key: &Key, item: Item) {
        match item {
            Item::Node(node) => {
                self.count_node(&node, 1);
                self.nodes.insert(key.name.clone(), node);
                self.touched.nodes.insert(key.name.clone());
            }
            Item::Pod(pod) => {
                self.count_repulsions(key, &pod, 1);
                let family = self.touch_family(key, &pod);
                if let Some(node) = pod.node() {
                    self.tenants.entry(node.clone()).or_default().push(family.clone());
                }
                let namespace = self.namespaces.entry(family.0).or_default();
                if namespace.families.is_empty() {
                    self.touched.namespaces.insert(key.namespace.clone());
                }
                namespace.families.entry(family.1).or_default().insert(pod);
            }
            Item::Quota(quota) => {
                self.touch_quotas(key).insert(key.name.clone(), quota);
            }
            Item::Other => {}
            Item::Faulty(fault) => {
                let place = match &*key.namespace {
                    "" => String::new(),
                    namespace => format!(" (in namespace `{}`)", excerpt(namespace)),
                };
                self.faults.insert(Culprit::object(key), format!("{fault}{place}"));
            }
        }
    }

    fn forget(&mut self, key: &Key, item: Item) {
        match item {
            Item::Node(node) => {
                self.count_node(&node, -1);
                self.nodes.remove(&key.name);
                self.touched.nodes.insert(key.name.clone());
            }
            Item::Pod(pod) => {
                self.count_repulsions(key, &pod, -1);
                let family = self.touch_family(key, &pod);
                if let Some(node) = pod.node() {
                    self.leave(node, &family);
                }
                let namespace = self.namespaces.entry(family.0).or_default();
                namespace.families.entry(family.1).or_default().remove(&pod.name);
            }
            Item::Quota(_) => {
                self.touch_quotas(key).remove(&key.name);
            }
            Item::Other => {}
            Item::Faulty(_) => {
                self.faults.remove(&Culprit::object(key));
            }
        }
    }

    fn touch_family(&mut self, key: &Key, pod: &LeanPod) -> FamilyKey {
        let family = (key.namespace.clone(), pod.owner_name.clone());
        self.touched.families.insert(family.clone());
        family
    }

    fn count_repulsions(&mut self, key: &Key, pod: &LeanPod, by: isize) {
        for repulsion in pod.repels() {
            let repels = &mut self.namespaces.entry(key.namespace.clone()).or_default().repels;
            let before = repels.remove(repulsion).unwrap_or(0);
            let after = before.saturating_add_signed(by);
            repels.extend((after > 0).then(|| (repulsion.clone(), after)));
            if before == 0 || after == 0 {
                self.touched.namespaces.insert(key.namespace.clone());
            }
        }
    }

    fn touch_quotas(&mut self, key: &Key) -> &mut BTreeMap<Name, Arc<Quota>> {
        self.touched.namespaces.insert(key.namespace.clone());
        &mut self.namespaces.entry(key.namespace.clone()).or_default().quotas
    }

    fn leave(&mut self, node: &Name, family: &FamilyKey) {
        let Some(tenants) = self.tenants.get_mut(node) else { return };
        if let Some(index) = tenants.iter().position(|other| other == family) {
            tenants.swap_remove(index);
        }
        if tenants.is_empty() {
            self.tenants.remove(node);
        }
    }

    fn count_node(&mut self, node: &NodeSpec, by: isize) {
        if node.resources.listed(&ResourceName::pods()).is_some() {
            self.with_slots = self.with_slots.saturating_add_signed(by);
        }
        if let Some(value) = self.partition_by.as_ref().and_then(|key| node.labels.get(key)) {
            let nodes = self.values.entry(value.clone()).or_default();
            *nodes = nodes.saturating_add_signed(by);
        }
    }

    /// Whether there are nodes and none has pod slots, so that asking for one would overfill all.
    fn lacks_slots(&self) -> bool {
        self.with_slots == 0 && !self.nodes.is_empty()
    }

    /// An empty cluster, with everything marked as yet to be put in it.
    fn start_over(&mut self) -> Result<Cluster, SourceError> {
        self.touched.nodes.extend(self.nodes.keys().cloned());
        for (name, namespace) in &mut self.namespaces {
            self.touched.namespaces.insert(name.clone());
            for (owner, family) in &mut namespace.families {
                family.disown();
                self.touched.families.insert((name.clone(), owner.clone()));
            }
        }
        let partition_by = self.partition_by.clone();
        let config = Config { owner: Owner::Kubernetes, partition_by, ..Config::default() };
        Cluster::build(ClusterSpec { config, ..ClusterSpec::default() }).map_err(first_of)
    }

    fn update_nodes(
        &mut self,
        cluster: &mut Cluster,
        names: &BTreeSet<Name>,
    ) -> Result<(), SourceError> {
        for name in names {
            self.faults.remove(&Culprit::Node(name.clone()));
        }
        let mut wanted: BTreeSet<_> =
            names.iter().filter(|name| self.nodes.contains_key(*name)).cloned().collect();
        let specs = |names: &BTreeSet<Name>| {
            names.iter().filter_map(|name| Some(NodeSpec::clone(self.nodes.get(name)?))).collect()
        };
        // Pods may have been bound to a node before it came.
        for name in wanted.iter().filter(|name| !cluster.has_node(name)) {
            self.touched.families.extend(self.tenants.get(name).into_iter().flatten().cloned());
        }
        if !wanted.is_empty()
            && let Err(findings) = cluster.put_nodes(specs(&wanted))
        {
            for Finding { subject, message } in findings {
                let Subject::Node(name) = subject else { return Err(SourceError::new(message)) };
                wanted.remove(name.as_str());
                self.faults.insert(Culprit::Node(name.into()), format!("a node, as {message}"));
            }
            cluster.put_nodes(specs(&wanted)).map_err(first_of)?;
        }
        if wanted.len() < names.len() {
            cluster.unlist_nodes(names.difference(&wanted).map(|name| &**name));
        }
        Ok(())
    }

    fn update_queues(&mut self, cluster: &mut Cluster, names: &BTreeSet<Name>) {
        let queue = |name: &Name, with_quotas: bool| {
            let mut queue = QueueSpec { automatic: true, ..QueueSpec::new(queue_path(name)?) };
            let quotas = self.namespaces.get(name)?.quotas.values().filter(|_| with_quotas);
            quota::apply(&quotas.map(|quota| &**quota).collect::<Vec<_>>(), &mut queue);
            unmodelled::record(self.namespaces.get(name)?.repels.keys(), &mut queue);
            Some(queue)
        };
        for name in names {
            self.faults.remove(&Culprit::Quotas(name.clone()));
        }
        let all = names.iter().filter_map(|name| queue(name, true));
        if names.is_empty() || cluster.put_queues(all.collect()).is_ok() {
            return;
        }
        for name in names {
            let mut put =
                |with_quotas| cluster.put_queues(Vec::from_iter(queue(name, with_quotas)));
            if let Err(findings) = put(true) {
                let fault = format!("some quotas, as {}", first_of(findings));
                let fault = put(false).map_or_else(|more| first_of(more).message, |()| fault);
                self.faults.insert(Culprit::Quotas(name.clone()), fault);
            }
        }
    }

    fn update_families(&mut self, cluster: &mut Cluster, keys: &BTreeSet<FamilyKey>) {
        let lacks_slots = self.lacks_slots();
        // New applications are listed in the order in which they go in.
        let mut keys: Vec<_> = keys.iter().collect();
        keys.sort_by_cached_key(|(namespace, owner)| {
            self.namespaces.get(namespace)?.families.get(owner)?.created()
        });
        for key @ (namespace, owner) in keys {
            let Some(Namespace { families, .. }) = self.namespaces.get_mut(namespace) else {
                continue;
            };
            let Some(family) = families.get_mut(owner) else { continue };
            let culprit = Culprit::Family(key.clone());
            match family.put_in(cluster, namespace, lacks_slots) {
                Ok(()) => self.faults.remove(&culprit),
                Err(fault) => self.faults.insert(culprit, format!("some pods, as {fault}")),
            };
            if family.is_empty() {
                families.remove(owner);
            }
        }
    }

    /// Removes those of the namespaces that have neither pods nor quotas, with their queues.
    fn prune<'a>(&mut self, cluster: &mut Cluster, names: impl Iterator<Item = &'a Name>) {
        let mut paths = Vec::new();
        for name in names {
            let is_empty = |it: &Namespace| it.quotas.is_empty() && it.families.is_empty();
            if self.namespaces.get(name).is_some_and(is_empty) {
                self.namespaces.remove(name);
                paths.extend(queue_path(name));
            }
        }
        cluster.remove_queues(&paths);
    }
}

impl Culprit {
    fn object(key: &Key) -> Self {
        Self::Object(key.kind.resource(), key.namespace.clone(), key.name.clone())
    }
}

/// Every namespace that is held has one, since conversion checks its name.
fn queue_path(namespace: &str) -> Option<QueuePath> {
    QueuePath::root().child(namespace).ok()
}

fn first_of(findings: Vec<Finding>) -> SourceError {
    SourceError::new(findings.into_iter().next().map(|it| it.message).unwrap_or_default())
}
