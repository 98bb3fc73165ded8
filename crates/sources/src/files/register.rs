//! Named things, each with the place that defined it. A name has one definition, whichever file
//! is read first: a repeat is either the same thing again, or an error.

use std::hash::Hash;

use indexmap::IndexMap;
use indexmap::map::Entry;

use super::diagnostic::{FileNames, Place};
use super::limits::Limit;

/// Where the same definition may appear a second time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Repeats {
    /// Exports overlap, and are joined with `cat`.
    Anywhere,
    /// In a file that a person wrote, a repeat is a copy that was not renamed.
    InOtherFiles,
}

pub(super) struct Register<K, T> {
    things: IndexMap<K, (T, Place)>,
    repeats: Repeats,
    limit: Limit,
}

impl<K: Hash + Eq, T: PartialEq> Register<K, T> {
    pub fn new(repeats: Repeats, limit: Limit) -> Self {
        Self { things: IndexMap::new(), repeats, limit }
    }

    /// Records `thing`, or says what is wrong in words that follow its name.
    pub fn add(&mut self, key: K, thing: T, place: Place, files: &FileNames) -> Result<(), String> {
        let room = self.limit.check(self.things.len() + 1);
        match self.things.entry(key) {
            Entry::Vacant(entry) => {
                room.map_err(|refusal| format!("is {refusal}"))?;
                entry.insert((thing, place));
                Ok(())
            }
            Entry::Occupied(entry) => {
                let (first, first_place) = entry.get();
                let cited = || files.cite(*first_place);
                if *first != thing {
                    Err(format!("is also defined at {}, with different contents", cited()))
                } else if self.repeats == Repeats::InOtherFiles && first_place.file == place.file {
                    Err(format!("is already defined at {}", cited()))
                } else {
                    Ok(())
                }
            }
        }
    }

    pub fn place(&self, key: &K) -> Option<Place> {
        self.things.get(key).map(|&(_, place)| place)
    }

    pub fn places(&self) -> impl Iterator<Item = (&K, Place)> {
        self.things.iter().map(|(key, &(_, place))| (key, place))
    }

    /// Moves everything out, and leaves this register empty.
    pub fn take(&mut self) -> Self {
        Self { things: std::mem::take(&mut self.things), ..*self }
    }

    pub fn is_empty(&self) -> bool {
        self.things.is_empty()
    }

    pub fn things(&self) -> impl Iterator<Item = &T> {
        self.things.values().map(|(thing, _)| thing)
    }

    /// The things in the order of their definition, and their places by name.
    pub fn split(self) -> (Vec<T>, IndexMap<K, Place>) {
        self.things.into_iter().map(|(key, (thing, place))| (thing, (key, place))).unzip()
    }
}
