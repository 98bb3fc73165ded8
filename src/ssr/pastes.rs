//! Texts that were pasted into a form. Each is too long for a URL, and may hold secrets, so the
//! server keeps it in memory and the URL has its id. A page about one can then be reloaded, sorted
//! and gone back to.
//!
//! Invariant: an id cannot be guessed, even from the text, and the memory is bounded.

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use crate::prelude::*;

/// The parameter that holds an id.
pub const PARAMETER: &str = "paste";
const MAX_BYTES: usize = 32 << 20;
const MAX_PASTES: usize = 1000;

#[derive(Default)]
struct Pastes {
    /// The random keys of the hash that makes ids.
    keys: RandomState,
    /// Ids and texts, the least recently used first.
    entries: VecDeque<(String, Arc<str>)>,
}

impl Pastes {
    fn put(&mut self, text: &str) -> String {
        let [high, low] = [0_u8, 1].map(|half| self.keys.hash_one((half, text)));
        let id = format!("{high:016x}{low:016x}");
        if self.get(&id).is_none() {
            self.entries.push_back((id.clone(), text.into()));
        }
        let mut bytes: usize = self.entries.iter().map(|(_, text)| text.len()).sum();
        while bytes > MAX_BYTES || self.entries.len() > MAX_PASTES {
            bytes -= self.entries.pop_front().map_or(bytes, |(_, text)| text.len());
        }
        id
    }

    fn get(&mut self, id: &str) -> Option<Arc<str>> {
        let place = self.entries.iter().position(|(known, _)| known == id)?;
        let (id, text) = self.entries.remove(place)?;
        self.entries.push_back((id, text.clone()));
        Some(text)
    }
}

fn pastes() -> MutexGuard<'static, Pastes> {
    static PASTES: LazyLock<Mutex<Pastes>> = LazyLock::new(Mutex::default);
    PASTES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Keeps `text`, and returns its id.
pub fn keep(text: &str) -> String {
    pastes().put(text)
}

/// The text whose id is in `params`, if one is. A text that is no longer kept is an error of `field`.
pub fn named_in(params: &Params, field: &str) -> Result<Option<Arc<str>>, FieldError> {
    let gone = || field_error(field, "the server no longer has the pasted text. Paste it again");
    params.get(PARAMETER).map(|id| pastes().get(id).ok_or_else(gone)).transpose()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_text_that_was_used_least_recently_is_dropped_first() {
        let mut pastes = Pastes::default();
        let half = "x".repeat(MAX_BYTES / 2 - 1);
        let [first, second] = ["1", "2"].map(|end| pastes.put(&format!("{half}{end}")));
        assert!(pastes.get(&first).is_some());
        let third = pastes.put("3");
        assert_eq!([first, second, third].map(|id| pastes.get(&id).is_some()), [true, false, true]);
    }

    #[test]
    fn an_id_depends_on_the_server_as_well_as_the_text() {
        let (mut one, mut other) = (Pastes::default(), Pastes::default());
        assert_eq!(one.put("a"), one.put("a"));
        assert_ne!(one.put("a"), other.put("a"));
    }
}
