//! Stores the objects of one watch, cut down to what Allot uses.
//!
//! Every change is returned as a [`Delta`]. An update to fields that Allot does not use gives none.

use std::collections::HashMap;
use std::sync::Arc;

use allot_formats::syntax::Fragment;
use allot_model::format::{excerpt, printable};
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cache::{CachedObject, Delta};
use crate::objects::InvalidValue;
use crate::objects::convert::{Converted, convert};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodInterner, PodKey};

/// A namespace, which is empty for a kind that has none, and a name.
type Key = (Arc<str>, Arc<str>);

pub struct ObjectStore {
    kind: ObjectKind,
    /// Each object, with the number of the last list that included it.
    items: HashMap<Key, (CachedObject, u32)>,
    lists: u32,
    /// The objects of the list in progress that differ from `items`. Holding only those keeps a
    /// relist of a large cluster small, and `items` unchanged if the list fails.
    listed_changes: Vec<(Key, CachedObject)>,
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

    pub fn kind(&self) -> ObjectKind {
        self.kind
    }

    pub fn pod(&self, key: &PodKey) -> Option<&Arc<Pod>> {
        self.items.get(key)?.0.as_pod()
    }

    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.items.values().filter_map(|(item, _)| item.as_pod())
    }

    pub fn interner(&mut self) -> &mut PodInterner {
        &mut self.interner
    }

    pub fn put(&mut self, object: &RawValue) -> Option<(ObjectId, Delta)> {
        let (id, item) = self.read(object);
        self.set(id, item)
    }

    pub fn remove(&mut self, object: &RawValue) -> Option<(ObjectId, Delta)> {
        let id = self.identify(object);
        self.set(id, None)
    }

    /// Stores or removes an object at once. During a list, it counts as listed.
    pub fn set(&mut self, id: ObjectId, item: Option<CachedObject>) -> Option<(ObjectId, Delta)> {
        let key = (id.namespace, id.name);
        let Some(item) = item else {
            let (old, _) = self.items.remove(&key)?;
            return Some((self.id(key), Delta { old: Some(old), new: None }));
        };
        (!self.confirm(&key, &item)).then(|| self.replace(key, item))
    }

    pub fn begin_relist(&mut self) {
        self.lists = self.lists.wrapping_add(1);
        self.listed_changes.clear();
    }

    pub fn add_listed(&mut self, object: &RawValue) {
        let (id, Some(item)) = self.read(object) else { return };
        let key = (id.namespace, id.name);
        if !self.confirm(&key, &item) {
            self.listed_changes.push((key, item));
        }
    }

    /// Makes the store hold just what was listed.
    pub fn finish_relist(&mut self) -> impl Iterator<Item = (ObjectId, Delta)> {
        let gone: Vec<_> = self.items.extract_if(|_, (_, list)| *list != self.lists).collect();
        let gone =
            gone.into_iter().map(|(key, (old, _))| (key, Delta { old: Some(old), new: None }));
        let gone: Vec<_> = gone.map(|(key, delta)| (self.id(key), delta)).collect();
        let changed = std::mem::take(&mut self.listed_changes).into_iter();
        gone.into_iter().chain(changed.map(|(key, item)| self.replace(key, item)))
    }

    /// Marks any object at `key` as listed, and returns whether it equals `item`.
    fn confirm(&mut self, key: &Key, item: &CachedObject) -> bool {
        let Some((stored, list)) = self.items.get_mut(key) else { return false };
        *list = self.lists;
        stored == item
    }

    fn replace(&mut self, key: Key, item: CachedObject) -> (ObjectId, Delta) {
        // The old key goes too, since it would keep a second copy of the name.
        let old = self.items.remove(&key).map(|(old, _)| old);
        self.items.insert(key.clone(), (item.clone(), self.lists));
        (self.id(key), Delta { old, new: Some(item) })
    }

    fn id(&self, (namespace, name): Key) -> ObjectId {
        ObjectId { namespace, kind: self.kind, name }
    }

    fn read(&mut self, text: &RawValue) -> (ObjectId, Option<CachedObject>) {
        let invalid = |error: String| Some(CachedObject::Invalid(Arc::new(printable(&error))));
        match convert(self.kind, Fragment::Json { text: text.get(), line: 1 }) {
            Ok(Converted { mut id, object, errors, .. }) => {
                let item = match errors.first() {
                    Some(first) => invalid(first.to_string()),
                    None => CachedObject::new(&mut id, object, &mut self.interner),
                };
                (id, item)
            }
            // The JSON parser's message would quote the value, which may be secret.
            Err(_) => {
                let id = self.identify(text);
                let error =
                    format!("{} `{}`: {}", id.kind, excerpt(&id.name), InvalidValue::WrongType);
                (id, invalid(error))
            }
        }
    }

    fn identify(&self, object: &RawValue) -> ObjectId {
        let ObjectName { namespace, name } = ObjectName::of(object);
        let namespace = match &*namespace {
            _ if !self.kind.is_namespaced() => "",
            "" => "default",
            stated => stated,
        };
        ObjectId::new(self.kind, namespace, &name)
    }
}
