//! Shares one copy of each value among all the objects that have it.

use std::borrow::Borrow;
use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

/// Values that nothing else refers to are dropped each time the set has doubled in size.
pub struct Interner<T: ?Sized> {
    values: HashSet<Arc<T>>,
    sweep_at: usize,
}

impl<T: ?Sized> Default for Interner<T> {
    fn default() -> Self {
        Self { values: HashSet::new(), sweep_at: 0 }
    }
}

impl<T: ?Sized + Eq + Hash> Interner<T> {
    pub fn intern(&mut self, value: impl Borrow<T> + Into<Arc<T>>) -> Arc<T> {
        if let Some(known) = self.values.get::<T>(value.borrow()) {
            return known.clone();
        }
        if self.values.len() >= self.sweep_at {
            self.values.retain(|value| Arc::strong_count(value) > 1);
            self.sweep_at = 2 * self.values.len() + 64;
        }
        let value = value.into();
        self.values.insert(value.clone());
        value
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_values_in_use_and_drops_the_rest() {
        let mut interner = Interner::<u32>::default();
        let held = interner.intern(0);
        (1..10_000).for_each(|number| drop(interner.intern(number)));
        assert!(Arc::ptr_eq(&held, &interner.intern(0)));
        assert!(interner.values.len() < 100);
    }
}
