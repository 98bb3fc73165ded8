//! Stores the objects of one kind, cut down to what Allot uses.
//!
//! Every change is returned as a [`Delta`]. An update to fields that Allot does not use gives none.

use std::collections::HashMap;
use std::sync::Arc;

use allot_model::format::{excerpt, printable};
use allot_model::spec::NodeSpec;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::compact_pod::{CompactPod, PodInterner};
use crate::objects::InvalidValue;
use crate::{ConvertedObject, Object, ObjectKind, Quota, convert};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct ObjectKey {
    pub kind: ObjectKind,
    /// Empty for a node.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum StoredObject {
    Node(Arc<NodeSpec>),
    Pod(Arc<CompactPod>),
    Quota(Arc<Quota>),
    /// An Event that reports no refused pod.
    Other,
    /// An object that cannot be converted, with the first reason.
    Invalid(Arc<String>),
}

/// An object before and after; `None` where it does not exist.
#[derive(Debug)]
pub(crate) struct Delta {
    pub old: Option<StoredObject>,
    pub new: Option<StoredObject>,
}

pub(crate) struct ObjectStore {
    kind: ObjectKind,
    /// Each object, with the number of the last list that included it.
    items: HashMap<ObjectKey, (StoredObject, u32)>,
    lists: u32,
    /// The objects of the list in progress that differ from `items`. Holding only those keeps a
    /// relist of a large cluster small, and `items` unchanged if the list fails.
    listed_changes: Vec<(ObjectKey, StoredObject)>,
    interner: PodInterner,
}

/// An object's namespace and name, which can be read however malformed the rest is.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ObjectName {
    pub namespace: String,
    pub name: String,
}

impl ObjectName {
    pub fn of(object: &RawValue) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Identity {
            metadata: ObjectName,
        }
        serde_json::from_str::<Identity>(object.get()).unwrap_or_default().metadata
    }
}

impl ObjectStore {
    pub fn new(kind: ObjectKind) -> Self {
        let interner = PodInterner::default();
        Self { kind, items: HashMap::new(), lists: 0, listed_changes: Vec::new(), interner }
    }

    pub fn put(&mut self, object: &RawValue) -> Option<(ObjectKey, Delta)> {
        let (key, item) = self.read(object);
        let same = self.items.get(&key).is_some_and(|(stored, _)| *stored == item);
        (!same).then(|| self.replace(key, item))
    }

    pub fn remove(&mut self, object: &RawValue) -> Option<(ObjectKey, Delta)> {
        let key = self.identify(object);
        let (old, _) = self.items.remove(&key)?;
        Some((key, Delta { old: Some(old), new: None }))
    }

    pub fn begin_relist(&mut self) {
        self.lists = self.lists.wrapping_add(1);
        self.listed_changes.clear();
    }

    pub fn add_listed(&mut self, object: &RawValue) {
        let (key, item) = self.read(object);
        if let Some((stored, list)) = self.items.get_mut(&key) {
            *list = self.lists;
            if *stored == item {
                return;
            }
        }
        self.listed_changes.push((key, item));
    }

    /// Makes the store hold just what was listed.
    pub fn finish_relist(&mut self) -> impl Iterator<Item = (ObjectKey, Delta)> {
        let gone = self.items.extract_if(|_, (_, list)| *list != self.lists);
        let gone: Vec<_> =
            gone.map(|(key, (old, _))| (key, Delta { old: Some(old), new: None })).collect();
        let changed = std::mem::take(&mut self.listed_changes).into_iter();
        gone.into_iter().chain(changed.map(|(key, item)| self.replace(key, item)))
    }

    fn replace(&mut self, key: ObjectKey, item: StoredObject) -> (ObjectKey, Delta) {
        let old = self.items.insert(key.clone(), (item.clone(), self.lists));
        (key, Delta { old: old.map(|(old, _)| old), new: Some(item) })
    }

    fn read(&mut self, text: &RawValue) -> (ObjectKey, StoredObject) {
        let invalid = |error: String| StoredObject::Invalid(Arc::new(printable(&error)));
        let Ok(object) = serde_json::from_str::<Object>(text.get()) else {
            // The JSON parser's message would quote the value, which may be secret.
            let key = self.identify(text);
            let error =
                format!("{} `{}`: {}", key.kind, excerpt(&key.name), InvalidValue::WrongType);
            return (key, invalid(error));
        };
        let key = self.key(&object.metadata.namespace, &object.metadata.name);
        let item = match convert(self.kind, object) {
            Ok(ConvertedObject::Node(node)) => StoredObject::Node(Arc::new(node)),
            Ok(ConvertedObject::Pod(pod)) => {
                // The pod made from an event has a prefixed name, so it cannot share the key's.
                let name =
                    if *key.name == pod.name { key.name.clone() } else { pod.name.as_str().into() };
                StoredObject::Pod(self.interner.compact(name, pod).into())
            }
            Ok(ConvertedObject::Quota(quota)) => StoredObject::Quota(Arc::new(quota)),
            Ok(ConvertedObject::Other) => StoredObject::Other,
            Err(errors) => invalid(errors.first().map(ToString::to_string).unwrap_or_default()),
        };
        (key, item)
    }

    fn identify(&mut self, object: &RawValue) -> ObjectKey {
        let ObjectName { namespace, name } = ObjectName::of(object);
        self.key(&namespace, &name)
    }

    fn key(&mut self, namespace: &str, name: &str) -> ObjectKey {
        let unstated = namespace.is_empty() && self.kind != ObjectKind::Node;
        let namespace = self.interner.text(if unstated { "default" } else { namespace });
        ObjectKey { kind: self.kind, namespace, name: name.into() }
    }
}
