//! Gangs: those that `allot/gang-size` declares, and Kubernetes' own scheduling groups.

use allot_model::format::{count, excerpt};
use allot_model::report::ReasonCode;
use allot_model::spec::{AppSpec, GroupSpec};
use allot_model::workload::Hold;

use super::Intent;

/// Why a gang of `size` may not start while only `present` of its pods exist, if it may not.
pub fn gang_shortfall(present: u32, size: u32) -> Option<String> {
    let whole = count(size.into(), "pod");
    (present < size).then(|| format!("Its gang has only {present} of its {whole} so far"))
}

/// Makes `app` a gang if its pods declare one. `members` are those that exist or are to be made,
/// oldest first, each with how many it stands for.
pub(crate) fn apply_gang_size(app: &mut AppSpec, members: impl Iterator<Item = (Intent, u32)>) {
    let (mut present, mut declared) = (0u32, None);
    for (intent, pods) in members {
        if let Some(size) = intent.gang_size {
            present = present.saturating_add(pods);
            // The newest pod's size wins, so that a gang can be resized.
            declared = Some((size, intent.within));
        }
    }
    let Some((size, within)) = declared else { return };
    (app.gang, app.within) = (true, within);
    if let Some(message) = gang_shortfall(present, size) {
        hold_waiting(app, &Hold::new(ReasonCode::Held, message));
    }
}

/// Holds each group that has waiting tasks and no hold of its own.
pub(crate) fn hold_waiting(app: &mut AppSpec, hold: &Hold) {
    for group in app.groups.iter_mut().filter(|group| group.pending > 0) {
        group.hold.get_or_insert_with(|| hold.clone());
    }
}

/// A PodGroup that starts no pod until `min_count` can start together.
pub(crate) struct SchedulingGroup<'a> {
    pub name: &'a str,
    pub min_count: u32,
    /// Its pods that are bound, and those that wait, in any application.
    pub bound: u32,
    pub waiting: u32,
}

impl SchedulingGroup<'_> {
    /// Applies it to a group of an application that has `own_waiting` of its waiting pods. Returns
    /// whether that application is a gang.
    pub fn apply(&self, group: &mut GroupSpec, own_waiting: u32) -> bool {
        let (name, present) = (excerpt(self.name), self.bound.saturating_add(self.waiting));
        if group.pending == 0 || self.bound >= self.min_count {
            return false;
        }
        if present < self.min_count {
            let whole = count(self.min_count.into(), "pod");
            let message =
                format!("Its scheduling group `{name}` has only {present} of its {whole} so far.");
            group.hold.get_or_insert(Hold::new(ReasonCode::SchedulingGroup, message));
            return false;
        }
        // The core's gang is exactly the waiting tasks of one application.
        let is_whole = present == self.min_count && own_waiting == self.waiting;
        if !is_whole {
            let phrase = format!("the other pods of its scheduling group `{name}`");
            group.constraints.unmodelled.push(phrase);
        }
        is_whole
    }
}
