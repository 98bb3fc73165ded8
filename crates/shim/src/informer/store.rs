//! Stores enough of each watched object to tell which nodes and pods a change affects.
//!
//! Invariant: each [`PodInfo`] reflects the current pod, claims, volumes and namespaces, and every
//! change to one, or to a node, is pushed to the update queue.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use allot_kube::objects::{FieldErrors, InvalidValue, keys, node};
use allot_kube::watcher::interner::Interner;
use allot_kube::watcher::store::ObjectName;
use allot_model::Labels;
use allot_model::format::{excerpt, printable};
use allot_model::spec::NodeSpec;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::pod::{self, UnresolvedPod};
use super::pod_affinity::NamespaceLabels;
use super::schema::{self, Pod};
use super::volumes::{self, StorageState};
use crate::connection::update_queue::UpdateQueue;
use crate::{PodId, PodIdentity, PodInfo, PodRequirements, SchedulingSpec, SchedulingState};

/// The most malformed objects that the notes name.
const MAX_LISTED_MALFORMED: usize = 5;

/// A namespace, which is empty for a cluster-scoped object, and a name.
pub(crate) type ObjectKey = (Arc<str>, Arc<str>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WatchedKind {
    Namespaces,
    Volumes,
    Claims,
    CsiNodes,
    Nodes,
    Pods,
}

/// The parts of a pending pod's status that the scheduler writes.
#[derive(Clone, PartialEq)]
pub(crate) struct PodStatusFields {
    /// The reason and the message of `PodScheduled=False`.
    pub condition: Option<(Arc<str>, Arc<str>)>,
    pub nominated: Option<Arc<str>>,
}

/// What the status writer needs to know of a pending pod.
pub(crate) struct PendingPod {
    /// The pod's resource version.
    pub version: String,
    pub status: PodStatusFields,
    /// When the pod's last `FailedScheduling` event was queued, and its condition's reason then.
    pub last_event: Option<(Instant, &'static str)>,
}

struct StoredPod {
    uid: Arc<str>,
    info: PodInfo,
    pending: Option<Box<PendingPod>>,
}

pub(crate) struct ObjectStore {
    scheduler: String,
    updates: Arc<UpdateQueue>,
    namespaces: NamespaceLabels,
    storage: StorageState,
    /// The nodes, without their attach limits, which are added as a node is pushed.
    nodes: HashMap<Arc<str>, NodeSpec>,
    pods: HashMap<ObjectKey, StoredPod>,
    /// The pods whose requirements depend on other objects.
    unresolved_pods: HashMap<ObjectKey, UnresolvedPod>,
    malformed: BTreeMap<(WatchedKind, ObjectKey), String>,
    texts: Interner<str>,
    requirements: Interner<PodRequirements>,
    labels: Interner<Labels>,
    specs: Interner<SchedulingSpec>,
}

impl ObjectStore {
    pub fn new(scheduler: String, updates: Arc<UpdateQueue>) -> Self {
        Self {
            scheduler,
            updates,
            namespaces: NamespaceLabels::new(),
            storage: StorageState::default(),
            nodes: HashMap::new(),
            pods: HashMap::new(),
            unresolved_pods: HashMap::new(),
            malformed: BTreeMap::new(),
            texts: Interner::default(),
            requirements: Interner::default(),
            labels: Interner::default(),
            specs: Interner::default(),
        }
    }

    /// `None` unless the pod is Allot's, and has neither a node nor a scheduling gate.
    pub fn pending_pod(&mut self, pod: &PodId) -> Option<&mut PendingPod> {
        let stored = self.pods.get_mut(&(pod.namespace.clone(), pod.name.clone()))?;
        if stored.uid == pod.uid { stored.pending.as_deref_mut() } else { None }
    }

    pub fn name(&mut self, object: &RawValue) -> ObjectKey {
        let ObjectName { namespace, name } = ObjectName::of(object);
        (self.texts.intern(&*namespace), name.into())
    }

    /// The keys of all stored objects of a kind, including the malformed ones.
    pub fn names(&mut self, kind: WatchedKind) -> Vec<ObjectKey> {
        let none = self.texts.intern("");
        let global = |name: &Arc<str>| (none.clone(), name.clone());
        let mut names: Vec<_> = match kind {
            WatchedKind::Namespaces => self.namespaces.keys().map(global).collect(),
            WatchedKind::Volumes => self.storage.volumes.keys().map(global).collect(),
            WatchedKind::Claims => self.storage.claims.keys().cloned().collect(),
            WatchedKind::CsiNodes => self.storage.limits.keys().map(global).collect(),
            WatchedKind::Nodes => self.nodes.keys().map(global).collect(),
            WatchedKind::Pods => self.pods.keys().cloned().collect(),
        };
        names.extend(self.malformed.keys().filter(|key| key.0 == kind).map(|key| key.1.clone()));
        names
    }

    pub fn put(&mut self, kind: WatchedKind, object: &RawValue) -> ObjectKey {
        if kind == WatchedKind::Pods {
            return self.put_pod(object);
        }
        let name = self.name(object);
        self.set(kind, &name, Some(object));
        name
    }

    /// Records that CSINodes, which hold the attach limits, may not be read.
    pub fn set_limits_forbidden(&mut self) {
        self.storage.are_limits_forbidden = true;
        let note = "Pods with CSI volumes wait, since Allot may not list and watch csinodes. \
                    Grant that, and restart it.";
        self.updates.set_notes("limits", vec![note.into()]);
        self.resolve_again(|_, _, unresolved| !unresolved.mounts.is_empty());
    }

    /// Stores `object` under `name`, or removes what is there. For pods it only removes.
    pub fn set(&mut self, kind: WatchedKind, name: &ObjectKey, object: Option<&RawValue>) {
        let mut errors = FieldErrors::default();
        match kind {
            WatchedKind::Namespaces => {
                let new = parse::<schema::Namespace>(object, &mut errors);
                let new = new.map(|namespace| pod::labels(&namespace.metadata.labels));
                if replace(&mut self.namespaces, &name.1, new) {
                    self.resolve_again(|_, _, unresolved| !unresolved.namespace_terms.is_empty());
                }
            }
            WatchedKind::Volumes => {
                let new = parse::<schema::PersistentVolume>(object, &mut errors).map(Into::into);
                if replace(&mut self.storage.volumes, &name.1, new) {
                    self.resolve_again(|storage, pod, unresolved| {
                        let mut claims = unresolved.mounts.claims();
                        claims.any(|claim| storage.volume_of(&pod.0, claim) == Some(&*name.1))
                    });
                }
            }
            WatchedKind::Claims => {
                let new = parse::<schema::Claim>(object, &mut errors).map(Into::into);
                if replace(&mut self.storage.claims, name, new) {
                    self.resolve_again(|_, pod, unresolved| {
                        pod.0 == name.0 && unresolved.mounts.claims().any(|claim| *claim == name.1)
                    });
                }
            }
            WatchedKind::CsiNodes => {
                let new = parse(object, &mut errors).map(volumes::limits);
                let new = new.filter(|limits| limits.iter().next().is_some());
                if self.storage.limits.get(&name.1) != new.as_ref() {
                    if self.storage.set_limits(&name.1, new) {
                        self.resolve_again(|_, _, unresolved| !unresolved.mounts.is_empty());
                    }
                    if self.nodes.contains_key(&name.1) {
                        self.push_node(&name.1);
                    }
                }
            }
            WatchedKind::Nodes => {
                let node = parse(object, &mut errors).map(|node| node::convert(node, &mut errors));
                let new = if errors.0.is_empty() { node.map(with_partition) } else { None };
                if replace(&mut self.nodes, &name.1, new) {
                    self.push_node(&name.1);
                }
            }
            WatchedKind::Pods => {
                self.unresolved_pods.remove(name);
                if let Some(stored) = self.pods.remove(name) {
                    self.updates.push_pod(id(name, &stored.uid), None);
                }
            }
        }
        self.set_malformed(kind, name, errors.first_message().as_deref().map(printable));
    }

    fn push_node(&self, name: &Arc<str>) {
        let mut node = self.nodes.get(name).cloned();
        if let (Some(node), Some(limits)) = (&mut node, self.storage.limits.get(name)) {
            limits.iter().for_each(|(resource, count)| node.resources.set(resource.clone(), count));
        }
        self.updates.push_node(name.clone(), node);
    }

    fn put_pod(&mut self, text: &RawValue) -> ObjectKey {
        let mut errors = FieldErrors::default();
        let pod = pod::parse_scheduler_fields(text, &mut errors);
        let mut name: ObjectKey =
            (self.texts.intern(&*pod.metadata.namespace), (*pod.metadata.name).into());
        let (state, is_ours) = (self.state(&pod), pod.spec.scheduler_name == self.scheduler);
        let is_wanted = is_ours || matches!(state, SchedulingState::Bound(_));
        let mut uid = None;
        match self.pods.get_key_value(&name) {
            Some((known, stored)) if is_wanted && *stored.uid == pod.metadata.uid => {
                (name, uid) = (known.clone(), Some(stored.uid.clone()));
            }
            Some(_) => self.set(WatchedKind::Pods, &name, None),
            None => {}
        }
        if !is_wanted {
            return name;
        }

        let id = id(&name, &uid.unwrap_or_else(|| (*pod.metadata.uid).into()));
        let is_pending = matches!(state, SchedulingState::Gated | SchedulingState::Waiting { .. });
        let parsed = pod::read(text, &pod, is_ours, is_pending, errors);
        let requirements = if parsed.unresolved.is_resolved() {
            self.unresolved_pods.remove(&name);
            parsed.unresolved.requirements
        } else {
            let requirements = parsed.unresolved.resolve(&id, &self.namespaces, &self.storage);
            self.unresolved_pods.insert(name.clone(), parsed.unresolved);
            requirements
        };
        // A pending pod's error goes into its own condition, so it needs no note.
        let is_bound = matches!(state, SchedulingState::Bound(_));
        self.set_malformed(WatchedKind::Pods, &name, if is_bound { parsed.error } else { None });
        let info = PodInfo {
            created: parsed.created,
            requirements: self.requirements.intern(requirements),
            labels: self.labels.intern(parsed.labels),
            intent: parsed.scheduling.map(|spec| self.specs.intern(spec)),
            state,
            is_terminating: !pod.metadata.deletion_timestamp.is_empty(),
        };
        let old = self.pods.remove(&name);
        if old.as_ref().is_none_or(|old| old.info != info) {
            self.updates.push_pod(id.clone(), Some(info.clone()));
        }
        let pending = match &info.state {
            SchedulingState::Waiting { nominated } => Some(Box::new(PendingPod {
                status: self.status_fields(&pod, nominated.clone()),
                version: pod.metadata.resource_version,
                last_event: old.and_then(|old| old.pending?.last_event),
            })),
            _ => None,
        };
        self.pods.insert(name.clone(), StoredPod { uid: id.uid.clone(), info, pending });
        name
    }

    fn state(&mut self, Pod { spec, status, .. }: &Pod) -> SchedulingState {
        let mut node = |name: &str| (!name.is_empty()).then(|| self.texts.intern(name));
        match status.phase.as_str() {
            "Succeeded" => SchedulingState::Succeeded,
            "Failed" => SchedulingState::Failed,
            _ if let Some(node) = node(&spec.node_name) => SchedulingState::Bound(node),
            _ if !spec.scheduling_gates.is_empty() => SchedulingState::Gated,
            _ => SchedulingState::Waiting { nominated: node(&status.nominated_node_name) },
        }
    }

    fn status_fields(&mut self, pod: &Pod, nominated: Option<Arc<str>>) -> PodStatusFields {
        let mut conditions = pod.status.conditions.iter();
        let found = conditions.find(|one| one.r#type == "PodScheduled" && one.status == "False");
        let mut intern = |text: &str| self.texts.intern(text);
        let condition = found.map(|found| (intern(&found.reason), intern(&found.message)));
        PodStatusFields { condition, nominated }
    }

    /// Resolves the requirements of the affected pods again, and pushes those that have changed.
    fn resolve_again(
        &mut self,
        is_affected: impl Fn(&StorageState, &ObjectKey, &UnresolvedPod) -> bool,
    ) {
        for (name, unresolved) in &self.unresolved_pods {
            if is_affected(&self.storage, name, unresolved)
                && let Some(stored) = self.pods.get_mut(name)
            {
                let id = id(name, &stored.uid);
                let requirements = unresolved.resolve(&id, &self.namespaces, &self.storage);
                if requirements != *stored.info.requirements {
                    stored.info.requirements = self.requirements.intern(requirements);
                    self.updates.push_pod(id, Some(stored.info.clone()));
                }
            }
        }
    }

    fn set_malformed(&mut self, kind: WatchedKind, name: &ObjectKey, error: Option<String>) {
        let key = (kind, name.clone());
        if self.malformed.get(&key) == error.as_ref() {
            return;
        }
        self.malformed.remove(&key);
        self.malformed.extend(error.map(|error| (key, error)));
        let listed = self.malformed.iter().take(MAX_LISTED_MALFORMED);
        let notes = listed.map(|((kind, (namespace, name)), error)| {
            let slash = if namespace.is_empty() { "" } else { "/" };
            let name = excerpt(&format!("{namespace}{slash}{name}"));
            let fate =
                if *kind == WatchedKind::Pods { "counts only in part" } else { "is left out" };
            format!("Of the {}, `{name}` {fate}: {error}.", kind.resource())
        });
        let more = self.malformed.len().saturating_sub(MAX_LISTED_MALFORMED);
        let more = (more > 0).then(|| format!("Malformed objects beside those: {more}."));
        self.updates.set_notes("faults", notes.chain(more).collect());
    }
}

impl WatchedKind {
    /// Its name in URLs and in RBAC rules.
    pub fn resource(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Volumes => "persistentvolumes",
            Self::Claims => "persistentvolumeclaims",
            Self::CsiNodes => "csinodes",
            Self::Nodes => "nodes",
            Self::Pods => "pods",
        }
    }
}

fn id((namespace, name): &ObjectKey, uid: &Arc<str>) -> PodId {
    PodIdentity { namespace: namespace.clone(), name: name.clone(), uid: uid.clone() }.into()
}

fn with_partition(node: NodeSpec) -> NodeSpec {
    let partition = node.labels.get(keys::PARTITION).and_then(|label| label.parse().ok());
    NodeSpec { partition, ..node }
}

fn parse<T: DeserializeOwned>(object: Option<&RawValue>, errors: &mut FieldErrors) -> Option<T> {
    errors.check("spec", serde_json::from_str(object?.get()).map_err(|_| InvalidValue::WrongType))
}

/// Sets or removes the entry at `key`, and returns whether that is a change.
fn replace<K, V>(map: &mut HashMap<K, V>, key: &K, new: Option<V>) -> bool
where
    K: Clone + Eq + Hash,
    V: PartialEq,
{
    let old = map.remove(key);
    let is_change = old != new;
    map.extend(new.map(|new| (key.clone(), new)));
    is_change
}
