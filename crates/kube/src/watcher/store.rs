//! Stores the objects of one watch, cut down to what Allot uses.
//!
//! Every change is returned as a [`Delta`]. An update to fields that Allot does not use gives none.

use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;

use allot_formats::syntax::Fragment;
use allot_model::format::{excerpt, printable};
use hashbrown::HashTable;
use serde::Deserialize;
use serde_json::value::RawValue;

use crate::cache::{CachedObject, Delta};
use crate::objects::InvalidValue;
use crate::objects::convert::{Converted, convert};
use crate::objects::kind::{ObjectId, ObjectKind};
use crate::objects::pods::{Pod, PodInterner, PodKey};

pub struct ObjectStore {
    kind: ObjectKind,
    items: HashTable<Entry>,
    hasher: RandomState,
    lists: u32,
    /// The objects of the list in progress that differ from `items`. Holding only those keeps a
    /// relist of a large cluster small, and `items` unchanged if the list fails.
    listed_changes: Vec<Entry>,
    interner: PodInterner,
}

/// An object and the number of the last list that included it, in two words.
/// A pod is its own key.
enum Entry {
    Pod(Arc<Pod>, u32),
    Other(Box<(ObjectId, CachedObject)>, u32),
}

impl Entry {
    fn new(id: ObjectId, object: CachedObject, list: u32) -> Self {
        match object {
            CachedObject::Pod(pod) => Self::Pod(pod, list),
            object => Self::Other(Box::new((id, object)), list),
        }
    }

    /// The namespace, which is empty for a kind that has none, and the name.
    fn key(&self) -> (&str, &str) {
        match self {
            Self::Pod(pod, _) => (&pod.namespace, &pod.name),
            Self::Other(other, _) => (&other.0.namespace, &other.0.name),
        }
    }

    fn list(&mut self) -> &mut u32 {
        let (Self::Pod(_, list) | Self::Other(_, list)) = self;
        list
    }

    fn holds(&self, object: &CachedObject) -> bool {
        match self {
            Self::Pod(pod, _) => object.as_pod() == Some(pod),
            Self::Other(other, _) => other.1 == *object,
        }
    }

    fn as_pod(&self) -> Option<&Arc<Pod>> {
        if let Self::Pod(pod, _) = self { Some(pod) } else { None }
    }

    fn parts(&self) -> (ObjectId, CachedObject) {
        match self {
            Self::Pod(pod, _) => {
                let (namespace, name) = pod.key();
                (
                    ObjectId { namespace, kind: ObjectKind::Pod, name },
                    CachedObject::Pod(pod.clone()),
                )
            }
            Self::Other(other, _) => (**other).clone(),
        }
    }

    fn removal(self) -> (ObjectId, Delta) {
        let (id, old) = self.parts();
        (id, Delta { old: Some(old), new: None })
    }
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
        let (items, hasher, listed_changes, interner) = Default::default();
        Self { kind, items, hasher, lists: 0, listed_changes, interner }
    }

    pub fn kind(&self) -> ObjectKind {
        self.kind
    }

    pub fn pod(&self, (namespace, name): &PodKey) -> Option<&Arc<Pod>> {
        let key = (&**namespace, &**name);
        self.items.find(self.hasher.hash_one(key), |entry| entry.key() == key)?.as_pod()
    }

    pub fn pods(&self) -> impl Iterator<Item = &Arc<Pod>> {
        self.items.iter().filter_map(Entry::as_pod)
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
        let Some(item) = item else {
            return self.take((&id.namespace, &id.name)).map(Entry::removal);
        };
        (!self.confirm(&id, &item)).then(|| self.replace(Entry::new(id, item, self.lists)))
    }

    pub fn begin_relist(&mut self) {
        self.lists = self.lists.wrapping_add(1);
        self.listed_changes.clear();
    }

    pub fn add_listed(&mut self, object: &RawValue) {
        let (id, Some(item)) = self.read(object) else { return };
        if !self.confirm(&id, &item) {
            self.listed_changes.push(Entry::new(id, item, self.lists));
        }
    }

    /// Makes the store hold just what was listed.
    pub fn finish_relist(&mut self) -> impl Iterator<Item = (ObjectId, Delta)> {
        let gone = self.items.extract_if(|entry| *entry.list() != self.lists);
        let gone: Vec<_> = gone.map(Entry::removal).collect();
        let changed = std::mem::take(&mut self.listed_changes).into_iter();
        gone.into_iter().chain(changed.map(|entry| self.replace(entry)))
    }

    /// Marks any object at `id` as listed, and returns whether it equals `item`.
    fn confirm(&mut self, id: &ObjectId, item: &CachedObject) -> bool {
        let key = (&*id.namespace, &*id.name);
        let found = self.items.find_mut(self.hasher.hash_one(key), |entry| entry.key() == key);
        let Some(stored) = found else { return false };
        *stored.list() = self.lists;
        stored.holds(item)
    }

    fn take(&mut self, key: (&str, &str)) -> Option<Entry> {
        let found = self.items.find_entry(self.hasher.hash_one(key), |entry| entry.key() == key);
        Some(found.ok()?.remove().0)
    }

    fn replace(&mut self, entry: Entry) -> (ObjectId, Delta) {
        let (old, (id, new)) = (self.take(entry.key()).map(|old| old.parts().1), entry.parts());
        let hash = |entry: &Entry| self.hasher.hash_one(entry.key());
        self.items.insert_unique(hash(&entry), entry, hash);
        (id, Delta { old, new: Some(new) })
    }

    fn read(&mut self, text: &RawValue) -> (ObjectId, Option<CachedObject>) {
        let invalid = |error: String| Some(CachedObject::Invalid(Arc::new(printable(&error))));
        match convert(self.kind, Fragment::Json { text: text.get(), line: 1 }) {
            Ok(Converted { mut id, object, errors, .. }) => {
                let item = match errors.first() {
                    Some(first) => invalid(first.to_string()),
                    None => CachedObject::for_reading(&mut id, object, &mut self.interner),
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
