//! What is held of the cluster: enough to tell what a change alters, and no more.
//!
//! Invariant: each view is what its pod, the claims, the volumes and the namespaces now make it,
//! and every change to a view or a node is posted.

use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::Arc;
use std::time::Instant;

use allot_kube::objects::{Faults, keys, node};
use allot_kube::watcher::interner::Pool;
use allot_kube::watcher::store::Names;
use allot_model::Labels;
use allot_model::format::{excerpt, printable};
use allot_model::spec::NodeSpec;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use super::pod::{self, Draft};
use super::pod_affinity::Namespaces;
use super::schema::{self, Pod};
use super::volumes::{self, Storage};
use crate::connection::update_queue::Mailbox;
use crate::{PodForm, PodId, PodNames, PodView, Stage, Wish};

/// The most malformed objects that the notes name.
const MOST_FAULTS: usize = 5;

/// A namespace, empty for an object of the cluster's, and a name.
pub(crate) type Name = (Arc<str>, Arc<str>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Shelf {
    Namespaces,
    Volumes,
    Claims,
    Limits,
    Nodes,
    Pods,
}

/// What a waiting pod's status says of its wait.
#[derive(Clone, PartialEq)]
pub(crate) struct Said {
    /// The reason and the message of `PodScheduled=False`.
    pub condition: Option<(Arc<str>, Arc<str>)>,
    pub nominated: Option<Arc<str>>,
}

/// What is needed to tell a pod why it waits.
pub(crate) struct Wait {
    /// The pod's resource version.
    pub version: String,
    pub said: Said,
    /// The time and the reason of its last `FailedScheduling` event.
    pub last_event: Option<(Instant, &'static str)>,
}

struct Held {
    uid: Arc<str>,
    view: PodView,
    wait: Option<Box<Wait>>,
}

pub(crate) struct Books {
    scheduler: String,
    mailbox: Arc<Mailbox>,
    namespaces: Namespaces,
    storage: Storage,
    /// Without their attach limits.
    nodes: HashMap<Arc<str>, NodeSpec>,
    pods: HashMap<Name, Held>,
    /// Of those pods whose forms depend on other objects.
    drafts: HashMap<Name, Draft>,
    faults: BTreeMap<(Shelf, Name), String>,
    texts: Pool<str>,
    forms: Pool<PodForm>,
    labels: Pool<Labels>,
    wishes: Pool<Wish>,
}

impl Books {
    pub fn new(scheduler: String, mailbox: Arc<Mailbox>) -> Self {
        let (namespaces, storage, nodes, pods, drafts, faults) = Default::default();
        let (texts, forms, labels, wishes) = Default::default();
        Self {
            scheduler,
            mailbox,
            namespaces,
            storage,
            nodes,
            pods,
            drafts,
            faults,
            texts,
            forms,
            labels,
            wishes,
        }
    }

    /// The wait of a pod of Allot's that has no node and no gate.
    pub fn wait(&mut self, pod: &PodId) -> Option<&mut Wait> {
        let held = self.pods.get_mut(&(pod.namespace.clone(), pod.name.clone()))?;
        held.wait.as_deref_mut().filter(|_| held.uid == pod.uid)
    }

    pub fn name(&mut self, object: &RawValue) -> Name {
        let Names { namespace, name } = Names::of(object);
        (self.texts.share(&*namespace), name.into())
    }

    /// The names of all that is held of a kind.
    pub fn names(&mut self, shelf: Shelf) -> Vec<Name> {
        let none = self.texts.share("");
        let global = |name: &Arc<str>| (none.clone(), name.clone());
        let mut names: Vec<_> = match shelf {
            Shelf::Namespaces => self.namespaces.keys().map(global).collect(),
            Shelf::Volumes => self.storage.volumes.keys().map(global).collect(),
            Shelf::Claims => self.storage.claims.keys().cloned().collect(),
            Shelf::Limits => self.storage.limits.keys().map(global).collect(),
            Shelf::Nodes => self.nodes.keys().map(global).collect(),
            Shelf::Pods => self.pods.keys().cloned().collect(),
        };
        names.extend(self.faults.keys().filter(|key| key.0 == shelf).map(|key| key.1.clone()));
        names
    }

    pub fn put(&mut self, shelf: Shelf, object: &RawValue) -> Name {
        if shelf == Shelf::Pods {
            return self.put_pod(object);
        }
        let name = self.name(object);
        self.set(shelf, &name, Some(object));
        name
    }

    pub fn remove(&mut self, shelf: Shelf, name: &Name) {
        self.set(shelf, name, None);
    }

    /// The attach limits cannot be read.
    pub fn hide_limits(&mut self) {
        self.storage.are_limits_hidden = true;
        let note = "Pods with CSI volumes wait, since Allot may not list and watch csinodes. \
                    Grant that, and restart it.";
        self.mailbox.set_notes("limits", vec![note.into()]);
        self.revise(|_, _, draft| !draft.mounts.is_empty());
    }

    /// Holds `object` under `name`, or nothing. A pod can only be removed in this way.
    fn set(&mut self, shelf: Shelf, name: &Name, object: Option<&RawValue>) {
        let mut faults = Faults::default();
        match shelf {
            Shelf::Namespaces => {
                let new = parse::<schema::Namespace>(object, &mut faults);
                let new = new.map(|it| pod::labels(&it.metadata.labels));
                if self.namespaces.get(&name.1) != new.as_ref() {
                    self.namespaces.remove(&name.1);
                    self.namespaces.extend(new.map(|labels| (name.1.clone(), labels)));
                    self.revise(|_, _, draft| !draft.rules.is_empty());
                }
            }
            Shelf::Volumes => {
                let new = parse::<schema::PersistentVolume>(object, &mut faults).map(Into::into);
                if replace(&mut self.storage.volumes, &name.1, new) {
                    self.revise(|storage, pod, draft| {
                        let mut claims = draft.mounts.claims();
                        claims.any(|claim| storage.volume_of(&pod.0, claim) == Some(&*name.1))
                    });
                }
            }
            Shelf::Claims => {
                let new = parse::<schema::Claim>(object, &mut faults).map(Into::into);
                if replace(&mut self.storage.claims, name, new) {
                    self.revise(|_, pod, draft| {
                        pod.0 == name.0 && draft.mounts.claims().any(|claim| *claim == name.1)
                    });
                }
            }
            Shelf::Limits => {
                let new = parse(object, &mut faults).map(volumes::limits);
                let new = new.filter(|limits| limits.iter().next().is_some());
                if self.storage.limits.get(&name.1) != new.as_ref() {
                    if self.storage.set_limits(&name.1, new) {
                        self.revise(|_, _, draft| !draft.mounts.is_empty());
                    }
                    if self.nodes.contains_key(&name.1) {
                        self.post_node(&name.1);
                    }
                }
            }
            Shelf::Nodes => {
                let new = parse(object, &mut faults).map(|it| node::convert(it, &mut faults));
                let new = new.filter(|_| faults.0.is_empty()).map(|node| {
                    let partition = node.labels.get(keys::PARTITION).and_then(|it| it.parse().ok());
                    NodeSpec { partition, ..node }
                });
                if replace(&mut self.nodes, &name.1, new) {
                    self.post_node(&name.1);
                }
            }
            Shelf::Pods => {
                self.drafts.remove(name);
                if let Some(held) = self.pods.remove(name) {
                    self.mailbox.post_pod(id(name, &held.uid), None);
                }
            }
        }
        self.set_fault(shelf, name, faults.0.first().map(|fault| printable(fault)));
    }

    fn post_node(&self, name: &Arc<str>) {
        let mut node = self.nodes.get(name).cloned();
        if let (Some(node), Some(limits)) = (&mut node, self.storage.limits.get(name)) {
            limits.iter().for_each(|(resource, count)| node.resources.set(resource.clone(), count));
        }
        self.mailbox.post_node(name.clone(), node);
    }

    fn put_pod(&mut self, text: &RawValue) -> Name {
        let mut faults = Faults::default();
        let pod = pod::fields(text, &mut faults);
        let mut name: Name =
            (self.texts.share(&*pod.metadata.namespace), (*pod.metadata.name).into());
        let (stage, is_ours) = (self.stage(&pod), pod.spec.scheduler_name == self.scheduler);
        let is_wanted = is_ours || matches!(stage, Stage::Bound(_));
        let mut uid = None;
        match self.pods.get_key_value(&name) {
            Some((known, held)) if is_wanted && *held.uid == pod.metadata.uid => {
                (name, uid) = (known.clone(), Some(held.uid.clone()));
            }
            Some(_) => self.remove(Shelf::Pods, &name),
            None => {}
        }
        if !is_wanted {
            return name;
        }

        let id = id(&name, &uid.unwrap_or_else(|| (*pod.metadata.uid).into()));
        let waits = matches!(stage, Stage::Gated | Stage::Waiting { .. });
        let reading = pod::read(text, &pod, is_ours, waits, faults);
        let form = if reading.draft.is_whole() {
            self.drafts.remove(&name);
            reading.draft.form
        } else {
            let form = reading.draft.complete(&id, &self.namespaces, &self.storage);
            self.drafts.insert(name.clone(), reading.draft);
            form
        };
        // A pod that waits is told itself.
        self.set_fault(
            Shelf::Pods,
            &name,
            reading.fault.filter(|_| matches!(stage, Stage::Bound(_))),
        );
        let view = PodView {
            created: reading.created,
            form: self.forms.share(form),
            labels: self.labels.share(reading.labels),
            wish: reading.wish.map(|wish| self.wishes.share(wish)),
            stage,
            is_leaving: !pod.metadata.deletion_timestamp.is_empty(),
        };
        let old = self.pods.remove(&name);
        if old.as_ref().is_none_or(|old| old.view != view) {
            self.mailbox.post_pod(id.clone(), Some(view.clone()));
        }
        let wait = match &view.stage {
            Stage::Waiting { nominated } => Some(Box::new(Wait {
                said: Said { condition: self.condition(&pod), nominated: nominated.clone() },
                version: pod.metadata.resource_version,
                last_event: old.and_then(|old| old.wait?.last_event),
            })),
            _ => None,
        };
        self.pods.insert(name.clone(), Held { uid: id.uid.clone(), view, wait });
        name
    }

    fn stage(&mut self, Pod { spec, status, .. }: &Pod) -> Stage {
        let mut node = |name: &str| (!name.is_empty()).then(|| self.texts.share(name));
        match status.phase.as_str() {
            "Succeeded" => Stage::Succeeded,
            "Failed" => Stage::Failed,
            _ if let Some(node) = node(&spec.node_name) => Stage::Bound(node),
            _ if !spec.scheduling_gates.is_empty() => Stage::Gated,
            _ => Stage::Waiting { nominated: node(&status.nominated_node_name) },
        }
    }

    fn condition(&mut self, pod: &Pod) -> Option<(Arc<str>, Arc<str>)> {
        let mut all = pod.status.conditions.iter();
        let found = all.find(|it| it.r#type == "PodScheduled" && it.status == "False")?;
        Some((self.texts.share(&*found.reason), self.texts.share(&*found.message)))
    }

    /// Completes anew the drafts that a change `touches`.
    fn revise(&mut self, touches: impl Fn(&Storage, &Name, &Draft) -> bool) {
        for (name, draft) in &self.drafts {
            if touches(&self.storage, name, draft)
                && let Some(held) = self.pods.get_mut(name)
            {
                let id = id(name, &held.uid);
                let form = draft.complete(&id, &self.namespaces, &self.storage);
                if form != *held.view.form {
                    held.view.form = self.forms.share(form);
                    self.mailbox.post_pod(id, Some(held.view.clone()));
                }
            }
        }
    }

    fn set_fault(&mut self, shelf: Shelf, name: &Name, fault: Option<String>) {
        let key = (shelf, name.clone());
        if self.faults.get(&key) == fault.as_ref() {
            return;
        }
        self.faults.remove(&key);
        self.faults.extend(fault.map(|fault| (key, fault)));
        let notes =
            self.faults.iter().take(MOST_FAULTS).map(|((shelf, (namespace, name)), fault)| {
                let slash = if namespace.is_empty() { "" } else { "/" };
                let name = excerpt(&format!("{namespace}{slash}{name}"));
                let fate =
                    if *shelf == Shelf::Pods { "counts only in part" } else { "is left out" };
                format!("Of the {}, `{name}` {fate}: {fault}.", shelf.resource())
            });
        let more = self.faults.len().saturating_sub(MOST_FAULTS);
        let more = (more > 0).then(|| format!("Malformed objects beside those: {more}."));
        self.mailbox.set_notes("faults", notes.chain(more).collect());
    }
}

impl Shelf {
    /// Its name in URLs and in RBAC rules.
    pub fn resource(self) -> &'static str {
        match self {
            Self::Namespaces => "namespaces",
            Self::Volumes => "persistentvolumes",
            Self::Claims => "persistentvolumeclaims",
            Self::Limits => "csinodes",
            Self::Nodes => "nodes",
            Self::Pods => "pods",
        }
    }
}

fn id((namespace, name): &Name, uid: &Arc<str>) -> PodId {
    PodNames { namespace: namespace.clone(), name: name.clone(), uid: uid.clone() }.into()
}

fn parse<T: DeserializeOwned>(object: Option<&RawValue>, faults: &mut Faults) -> Option<T> {
    // The parser's message would quote the value, which may be anything.
    faults.check("spec", serde_json::from_str(object?.get()).map_err(|_| pod::WRONG_TYPE))
}

/// Makes `map` hold `new` at `key`, and tells whether that is a change.
fn replace<K: Clone + Eq + Hash, V: PartialEq>(
    map: &mut HashMap<K, V>,
    key: &K,
    new: Option<V>,
) -> bool {
    let is_change = map.get(key) != new.as_ref();
    match new {
        Some(new) => map.insert(key.clone(), new),
        None => map.remove(key),
    };
    is_change
}
