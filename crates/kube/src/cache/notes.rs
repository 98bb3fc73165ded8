//! Tells the user what a live reading lacks, in a few sentences however much that is.

use allot_model::format::{count, excerpt};

use super::ObjectCache;
use crate::client::ClientRole;
use crate::watcher::Unavailable;

/// The most objects that the notes name.
const MAX_NAMED_OBJECTS: usize = 5;
/// The most forbidden kinds that a note names.
const MAX_NAMED_KINDS: usize = 3;

impl ObjectCache {
    /// Warnings for the user, a sentence each. `role` decides what they advise.
    pub fn notes(&self, role: ClientRole) -> Vec<String> {
        let invalid = self.invalid.iter().map(|(id, error)| match &*id.namespace {
            "" => error.to_string(),
            namespace => format!("{error} (in namespace `{}`)", excerpt(namespace)),
        });
        let mut notes = left_out(invalid);
        notes.extend(self.forbidden_note(role).into_iter().chain(self.failure_note()));
        notes
    }

    fn forbidden_note(&self, role: ClientRole) -> Option<String> {
        let forbidden = self.unavailable.iter().filter(|(_, why)| **why == Unavailable::Forbidden);
        let kinds = named(forbidden.map(|(kind, _)| kind.resource()).collect())?;
        Some(format!(
            "Allot may not list and watch {kinds}, so answers that need them are unknown{}.",
            role.advice()
        ))
    }

    fn failure_note(&self) -> Option<String> {
        let failures = self.unavailable.iter().filter_map(|(kind, why)| match why {
            Unavailable::Failed(error) => Some((kind.resource(), error)),
            Unavailable::Forbidden | Unavailable::NotServed => None,
        });
        let (kinds, errors): (Vec<_>, Vec<_>) = failures.unzip();
        let (kinds, error) = (named(kinds)?, errors.first()?);
        Some(format!("Allot cannot read {kinds}, so answers that need them are unknown: {error}."))
    }
}

/// A note for each of the first few `items`, which follow "Left out", and one that counts the rest.
pub(crate) fn left_out(mut items: impl ExactSizeIterator<Item = impl AsRef<str>>) -> Vec<String> {
    let named = items.by_ref().take(MAX_NAMED_OBJECTS);
    let mut notes: Vec<_> = named.map(|item| format!("Left out {}.", item.as_ref())).collect();
    if let more @ 1.. = items.len() {
        notes.push(format!("Left out {} too.", count(more as u64, "other object")));
    }
    notes
}

fn named(mut kinds: Vec<&str>) -> Option<String> {
    let last = match kinds.len().saturating_sub(MAX_NAMED_KINDS) {
        0 | 1 => kinds.pop()?.to_owned(),
        more => count(more as u64, "more kind"),
    };
    kinds.truncate(MAX_NAMED_KINDS);
    Some(if kinds.is_empty() { last } else { format!("{} and {last}", kinds.join(", ")) })
}
