//! How much some nodes have changed, so that a new label wakes only the work that asks about it.

use crate::prelude::*;

pub(super) enum NodeChanges {
    /// Nothing differs but the values of these keys.
    Labels(BTreeSet<LabelKey>),
    Any,
}

impl NodeChanges {
    /// Records that `new`, in `partition`, replaces `old`.
    pub fn add(&mut self, old: Option<&Node>, new: &NodeSpec, partition: PartitionId) {
        let Self::Labels(keys) = self else { return };
        let is_alike = |old: &&Node| {
            (old.sums.partition, old.sums.state) == (partition, new.state)
                && (&old.info.resources, &old.info.taints) == (&new.resources, &new.taints)
        };
        let Some(old) = old.filter(is_alike).map(|old| &old.info.labels) else {
            *self = Self::Any;
            return;
        };
        let has_value = |key, value: &str| new.labels.get(key).is_some_and(|new| new == value);
        let changed = old.iter().filter(|(key, value)| !has_value(key, &value.0));
        let is_new = |key: &&LabelKey| old.binary_search_by_key(key, |(old, _)| old).is_err();
        keys.extend(changed.map(|(key, _)| key).chain(new.labels.keys().filter(is_new)).cloned());
    }
}

impl Cluster {
    /// Wakes the waiting work to which the values of `keys` can make a difference.
    pub(super) fn wake_for_labels(&mut self, keys: &BTreeSet<LabelKey>) {
        if keys.is_empty() {
            return;
        }
        let selects_by =
            |&id: &u32| self.apps.get(AppId(id)).is_some_and(|app| selects_by_any(app, keys));
        self.backlog.wake_each(&self.apps.pending.iter().filter(selects_by).collect());
        // A running task's anti-affinity covers a topology domain, which node labels define.
        self.backlog.release(WakeOn::Affinity);
        self.backlog.note_usage_change();
    }
}

fn selects_by_any(app: &App, keys: &BTreeSet<LabelKey>) -> bool {
    app.meta.within.as_ref().is_some_and(|key| keys.contains(key))
        || app.waiting().any(|(_, group)| {
            let constraints = &group.shape.constraints;
            let required = constraints.required.iter().flat_map(|required| &required.any_of);
            let selectors = constraints.any_of.iter().chain(required).map(|term| &term.selector);
            let selectors = selectors.chain([&constraints.selector]);
            let mut terms = selectors.flat_map(|selector| selector.requirements());
            group.shape.affinity.is_some() || terms.any(|term| keys.contains(&term.key))
        })
}
