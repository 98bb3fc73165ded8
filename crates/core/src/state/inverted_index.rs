//! Sets of ids by key: the building block of every index. No set in it is ever empty.

use imbl::OrdMap;

use crate::prelude::*;

/// Copying one is O(1); a change after a copy duplicates only the set that it touches.
#[derive(Clone, Debug)]
pub(crate) struct InvertedIndex<K: Ord + Clone>(OrdMap<K, Arc<RoaringBitmap>>);

impl<K: Ord + Clone> Default for InvertedIndex<K> {
    fn default() -> Self {
        Self(OrdMap::new())
    }
}

impl<K: Ord + Clone> InvertedIndex<K> {
    pub fn apply(&mut self, sign: Sign, key: &K, id: u32) {
        match (sign, self.0.get_mut(key)) {
            (_, Some(set)) => {
                sign.apply_to_set(Arc::make_mut(set), id);
                if set.is_empty() {
                    self.0.remove(key);
                }
            }
            (Sign::Add, None) => {
                // Most label values have one member. A clone has no spare capacity, which halves
                // the memory of such a set.
                let set = RoaringBitmap::from([id]);
                self.0.insert(key.clone(), Arc::new(RoaringBitmap::clone(&set)));
            }
            (Sign::Remove, None) => {}
        }
    }

    pub fn get(&self, key: &K) -> Option<&RoaringBitmap> {
        self.0.get(key).map(|set| &**set)
    }

    /// The key as it is stored, so that equal keys can share their memory.
    pub fn stored(&self, key: &K) -> Option<&K> {
        self.0.get_key_value(key).map(|(stored, _)| stored)
    }

    /// The least key that is not below `from`.
    pub fn first_from(&self, from: &K) -> Option<&K> {
        self.0.get_next(from).map(|(key, _)| key)
    }

    /// Keeps in `ids` only those that are listed under `key`.
    pub fn narrow(&self, ids: &mut RoaringBitmap, key: &K) {
        match self.get(key) {
            Some(set) => *ids &= set,
            None => ids.clear(),
        }
    }

    pub fn count(&self, key: &K) -> u64 {
        self.get(key).map_or(0, RoaringBitmap::len)
    }

    pub fn take(&mut self, key: &K) -> Option<Arc<RoaringBitmap>> {
        self.get(key)?;
        self.0.remove(key)
    }

    /// Every key with its set, in key order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &RoaringBitmap)> {
        self.0.iter().map(|(key, set)| (key, &**set))
    }

    /// Like [`InvertedIndex::iter`], with owned keys and sets.
    pub fn shared(&self) -> impl Iterator<Item = (K, Arc<RoaringBitmap>)> {
        self.0.iter().map(|(key, set)| (key.clone(), set.clone()))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }
}
