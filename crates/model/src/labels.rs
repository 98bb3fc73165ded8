//! The labels of a node or a task.

use std::borrow::Borrow;
use std::collections::BTreeMap;
use std::ops::Index;
use std::{fmt, iter, slice, vec};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::LabelKey;

type Label = (LabelKey, String);
type Iter<'a> = iter::Map<slice::Iter<'a, Label>, fn(&'a Label) -> (&'a LabelKey, &'a String)>;

/// Values by key. A value may be any text: inventories and YARN allow more than Kubernetes does.
// Sorted by key. Most sets have a few labels, and a B-tree's smallest node has room for eleven.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Labels(Vec<Label>);

impl Labels {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    fn find(&self, key: &str) -> Result<usize, usize> {
        self.0.binary_search_by(|(known, _)| known.as_str().cmp(key))
    }

    pub fn get(&self, key: &(impl Borrow<str> + ?Sized)) -> Option<&String> {
        self.find(key.borrow()).ok().map(|index| &self.0[index].1)
    }

    pub fn get_key_value(&self, key: &str) -> Option<(&LabelKey, &String)> {
        let (key, value) = &self.0[self.find(key).ok()?];
        Some((key, value))
    }

    pub fn contains_key(&self, key: &(impl Borrow<str> + ?Sized)) -> bool {
        self.get(key).is_some()
    }

    /// Returns the value that `key` had.
    pub fn insert(&mut self, key: LabelKey, value: String) -> Option<String> {
        match self.find(key.as_str()) {
            Ok(index) => Some(std::mem::replace(&mut self.0[index].1, value)),
            Err(index) => {
                if self.0.len() == self.0.capacity() {
                    self.0.reserve_exact(1 + self.0.len() / 8);
                }
                self.0.insert(index, (key, value));
                None
            }
        }
    }

    pub fn remove(&mut self, key: &(impl Borrow<str> + ?Sized)) -> Option<String> {
        self.find(key.borrow()).ok().map(|index| self.0.remove(index).1)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&LabelKey, &mut String) -> bool) {
        self.0.retain_mut(|(key, value)| keep(key, value));
    }

    /// In the order of the keys.
    pub fn iter(&self) -> Iter<'_> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn values_mut(&mut self) -> impl Iterator<Item = &mut String> {
        self.0.iter_mut().map(|(_, value)| value)
    }

    pub fn keys(&self) -> impl Iterator<Item = &LabelKey> {
        self.0.iter().map(|(key, _)| key)
    }
}

/// Of the values for one key, the last is kept.
impl Extend<Label> for Labels {
    fn extend<I: IntoIterator<Item = Label>>(&mut self, labels: I) {
        self.0.extend(labels);
        self.0.sort_by(|a, b| a.0.cmp(&b.0));
        self.0.dedup_by(|later, kept| {
            let is_repeated = later.0 == kept.0;
            if is_repeated {
                std::mem::swap(later, kept);
            }
            is_repeated
        });
        self.0.shrink_to_fit();
    }
}

impl FromIterator<Label> for Labels {
    fn from_iter<I: IntoIterator<Item = Label>>(labels: I) -> Self {
        let mut all = Self::new();
        all.extend(labels);
        all
    }
}

impl<const N: usize> From<[Label; N]> for Labels {
    fn from(labels: [Label; N]) -> Self {
        labels.into_iter().collect()
    }
}

impl From<BTreeMap<LabelKey, String>> for Labels {
    fn from(labels: BTreeMap<LabelKey, String>) -> Self {
        labels.into_iter().collect()
    }
}

impl From<Labels> for BTreeMap<LabelKey, String> {
    fn from(labels: Labels) -> Self {
        labels.into_iter().collect()
    }
}

impl IntoIterator for Labels {
    type Item = Label;
    type IntoIter = vec::IntoIter<Label>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a> IntoIterator for &'a Labels {
    type Item = (&'a LabelKey, &'a String);
    type IntoIter = Iter<'a>;

    fn into_iter(self) -> Iter<'a> {
        self.iter()
    }
}

/// Panics if there is no such key, as a map does.
impl<K: Borrow<str> + ?Sized> Index<&K> for Labels {
    type Output = String;

    fn index(&self, key: &K) -> &String {
        &self.0[self.find(key.borrow()).unwrap_or(self.len())].1
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self).finish()
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self)
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        BTreeMap::deserialize(deserializer).map(Self::from)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn they_behave_as_a_map(pairs in prop::collection::vec(("[a-f]", "[0-9]"), 0..12), gone in "[a-f]") {
            let pairs: Vec<Label> = pairs.into_iter().map(|(key, value)| (key.parse().unwrap(), value)).collect();
            let (mut labels, mut map) = (Labels::new(), BTreeMap::new());
            for (key, value) in pairs.clone() {
                prop_assert_eq!(labels.insert(key.clone(), value.clone()), map.insert(key, value));
            }
            prop_assert_eq!(&labels, &Labels::from_iter(pairs));
            prop_assert_eq!(labels.remove(&gone), map.remove(gone.as_str()));
            prop_assert!(labels.iter().eq(&map));
        }
    }
}
