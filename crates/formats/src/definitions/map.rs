//! Definitions by name, each with its location. A name has one definition, whichever file is read
//! first: a repeat is either identical, or an error.

use std::fmt::Display;
use std::hash::Hash;

use allot_model::format::excerpt;
use indexmap::IndexMap;
use indexmap::map::Entry;

use crate::diagnostic::{DiagnosticList, FileNames, Location};
use crate::limits::{InputLimit, LimitExceeded};

/// Where the same definition may appear a second time.
#[derive(Clone, Copy, PartialEq)]
pub enum AllowedRepeats {
    /// Dumps of a cluster overlap, and people join them with `cat`.
    Anywhere,
    /// In a file that a person wrote, a repeat is a copy that was not renamed.
    InOtherFiles,
}

/// Why a definition is rejected, as the rest of a sentence that starts with its name. The texts
/// are the `file:line` of the earlier definition.
#[derive(Debug, thiserror::Error)]
pub enum DefinitionError {
    #[error("is {0}")]
    OverLimit(#[from] LimitExceeded),
    #[error("is also defined at {0}, with different contents")]
    Conflict(String),
    #[error("is already defined at {0}")]
    Repeated(String),
    #[error("is also given at {0}, with different contents")]
    KeyConflict(String),
}

impl DiagnosticList {
    /// Adds a diagnostic if the definition of the `noun` called `name` was rejected.
    pub fn report(
        &mut self,
        added: Result<(), DefinitionError>,
        at: Location,
        noun: &str,
        name: impl Display,
    ) {
        if let Err(cause) = added {
            self.add(at, format!("{noun} `{}` {cause}", excerpt(&name.to_string())));
        }
    }
}

pub struct DefinitionMap<K, T> {
    entries: IndexMap<K, (T, Location)>,
    repeats: AllowedRepeats,
    limit: InputLimit,
}

impl<K: Hash + Eq, T: PartialEq> DefinitionMap<K, T> {
    pub fn new(repeats: AllowedRepeats, limit: InputLimit) -> Self {
        Self { entries: IndexMap::new(), repeats, limit }
    }

    /// Records `value`, unless the map is full or `key` has another definition.
    pub fn add(
        &mut self,
        key: K,
        value: T,
        location: Location,
        files: &FileNames,
    ) -> Result<(), DefinitionError> {
        let within_limit = self.limit.check(self.entries.len() + 1);
        match self.entries.entry(key) {
            Entry::Vacant(entry) => {
                within_limit?;
                entry.insert((value, location));
                Ok(())
            }
            Entry::Occupied(entry) => {
                let (first, first_location) = entry.get();
                let cited = || files.cite(*first_location);
                if *first != value {
                    Err(DefinitionError::Conflict(cited()))
                } else if self.repeats == AllowedRepeats::InOtherFiles
                    && first_location.file == location.file
                {
                    Err(DefinitionError::Repeated(cited()))
                } else {
                    Ok(())
                }
            }
        }
    }

    pub fn location(&self, key: &K) -> Option<Location> {
        self.entries.get(key).map(|&(_, location)| location)
    }

    pub fn locations(&self) -> impl Iterator<Item = (&K, Location)> {
        self.entries.iter().map(|(key, &(_, location))| (key, location))
    }

    /// Moves everything out, and leaves this map empty.
    pub fn take(&mut self) -> Self {
        Self { entries: std::mem::take(&mut self.entries), ..*self }
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.entries.values().map(|(value, _)| value)
    }

    /// In the order of their definition.
    pub fn iter(&self) -> impl Iterator<Item = (&K, &T)> {
        self.entries.iter().map(|(key, (value, _))| (key, value))
    }

    /// The values in the order of their definition, and their locations by name.
    pub fn split(self) -> (Vec<T>, IndexMap<K, Location>) {
        self.entries.into_iter().map(|(key, (value, location))| (value, (key, location))).unzip()
    }
}
