//! Lets equal values share one allocation.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};
use std::sync::Arc;

/// Bounds what the pool keeps alive, so that it needs no sweep for values that have gone.
const SLOTS: u64 = 4096;

/// The latest value for each slot, which its hash chooses. Copying one is O(1).
#[derive(Debug)]
pub(super) struct SharedValues<T>(imbl::OrdMap<u64, Arc<T>>);

impl<T> Default for SharedValues<T> {
    fn default() -> Self {
        Self(imbl::OrdMap::new())
    }
}

impl<T> Clone for SharedValues<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T: Eq + Hash> SharedValues<T> {
    /// Points `value` at an equal one if the pool has it, and else keeps `value` for the next.
    pub fn share(&mut self, value: &mut Arc<T>) {
        let slot = BuildHasherDefault::<DefaultHasher>::default().hash_one(&**value) % SLOTS;
        match self.0.get(&slot) {
            Some(known) if known == value => *value = known.clone(),
            _ => drop(self.0.insert(slot, value.clone())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_values_share_and_no_value_changes() {
        let mut pool = SharedValues::default();
        for number in 0..3 * SLOTS {
            let [mut first, mut second] = [number; 2].map(Arc::new);
            pool.share(&mut first);
            pool.share(&mut second);
            assert!(Arc::ptr_eq(&first, &second) && *first == number);
        }
        assert!(pool.0.len() as u64 <= SLOTS);
    }
}
