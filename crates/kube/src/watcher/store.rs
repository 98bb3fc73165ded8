//! The objects of one kind, cut down to what Allot uses.
//!
//! Every change to a store is given out as a [`Change`], and an update that alters nothing in use
//! is no change.

use std::collections::HashMap;
use std::sync::Arc;

use allot_model::format::{excerpt, printable};
use allot_model::spec::NodeSpec;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::compact_pod::{Commons, LeanPod};
use crate::{Converted, Kind, Object, Quota, convert};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub kind: Kind,
    /// Empty for a node.
    pub namespace: Arc<str>,
    pub name: Arc<str>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Item {
    Node(Arc<NodeSpec>),
    Pod(Arc<LeanPod>),
    Quota(Arc<Quota>),
    /// An object that tells Allot nothing.
    Other,
    /// What is wrong with an object that is left out.
    Faulty(Arc<String>),
}

/// An object before and after; `None` where it does not exist.
#[derive(Debug)]
pub(crate) struct Change {
    pub old: Option<Item>,
    pub new: Option<Item>,
}

pub(crate) struct Store {
    kind: Kind,
    /// Each with the number of the last list that had it.
    items: HashMap<Key, (Item, u32)>,
    lists: u32,
    commons: Commons,
}

/// What can be read of an object however malformed the rest is.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Names {
    pub namespace: String,
    pub name: String,
}

impl Names {
    pub fn of(object: &RawValue) -> Self {
        #[derive(Default, Deserialize)]
        #[serde(default)]
        struct Identity {
            metadata: Names,
        }
        serde_json::from_str::<Identity>(object.get()).unwrap_or_default().metadata
    }
}

impl Store {
    pub fn new(kind: Kind) -> Self {
        Self { kind, items: HashMap::new(), lists: 0, commons: Commons::default() }
    }

    pub fn put(&mut self, object: &RawValue) -> Option<(Key, Change)> {
        let (key, item) = self.read(object);
        let same = self.items.get(&key).is_some_and(|(held, _)| *held == item);
        (!same).then(|| self.replace(key, item))
    }

    pub fn remove(&mut self, object: &RawValue) -> Option<(Key, Change)> {
        let key = self.identify(object);
        let (old, _) = self.items.remove(&key)?;
        Some((key, Change { old: Some(old), new: None }))
    }

    pub fn begin_list(&mut self) -> Listing<'_> {
        self.lists = self.lists.wrapping_add(1);
        Listing { store: self, differing: Vec::new() }
    }

    fn replace(&mut self, key: Key, item: Item) -> (Key, Change) {
        let old = self.items.insert(key.clone(), (item.clone(), self.lists));
        (key, Change { old: old.map(|(old, _)| old), new: Some(item) })
    }

    fn read(&mut self, text: &RawValue) -> (Key, Item) {
        let faulty = |fault: String| Item::Faulty(Arc::new(printable(&fault)));
        let Ok(object) = serde_json::from_str::<Object>(text.get()) else {
            // The parser's message would quote the value, which may be anything.
            let key = self.identify(text);
            let fault =
                format!("{} `{}`: a field has the wrong type", key.kind, excerpt(&key.name));
            return (key, faulty(fault));
        };
        let key = self.key(&object.metadata.namespace, &object.metadata.name);
        let item = match convert(self.kind, object) {
            Ok(Converted::Node(node)) => Item::Node(Arc::new(node)),
            Ok(Converted::Pod(pod)) => {
                // A refusal's name is set apart from those of pods.
                let name =
                    if *key.name == pod.name { key.name.clone() } else { pod.name.as_str().into() };
                Item::Pod(self.commons.shrink(name, pod).into())
            }
            Ok(Converted::Quota(quota)) => Item::Quota(Arc::new(quota)),
            Ok(Converted::Other) => Item::Other,
            Err(faults) => faulty(faults.into_iter().next().unwrap_or_default()),
        };
        (key, item)
    }

    fn identify(&mut self, object: &RawValue) -> Key {
        let Names { namespace, name } = Names::of(object);
        self.key(&namespace, &name)
    }

    fn key(&mut self, namespace: &str, name: &str) -> Key {
        let unstated = namespace.is_empty() && self.kind != Kind::Node;
        let namespace = self.commons.text(if unstated { "default" } else { namespace });
        Key { kind: self.kind, namespace, name: name.into() }
    }
}

/// A list in progress. It holds only what differs from the store, so listing a large cluster again
/// takes little memory. Dropped unfinished, it changes nothing.
pub(crate) struct Listing<'a> {
    store: &'a mut Store,
    differing: Vec<(Key, Item)>,
}

impl Listing<'_> {
    pub fn add(&mut self, object: &RawValue) {
        let (key, item) = self.store.read(object);
        if let Some((held, list)) = self.store.items.get_mut(&key) {
            *list = self.store.lists;
            if *held == item {
                return;
            }
        }
        self.differing.push((key, item));
    }

    /// Makes the store hold just what was listed.
    pub fn finish(self) -> impl Iterator<Item = (Key, Change)> {
        let Self { store, differing } = self;
        let this_list = store.lists;
        let gone = store.items.extract_if(|_, (_, list)| *list != this_list);
        let gone: Vec<_> =
            gone.map(|(key, (old, _))| (key, Change { old: Some(old), new: None })).collect();
        gone.into_iter().chain(differing.into_iter().map(|(key, item)| store.replace(key, item)))
    }
}
