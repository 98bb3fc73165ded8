//! Tracks which label keys any pod affinity or topology spread selects on.
//!
//! The core is given only those labels. So the pods of a Job, which differ in a label that nothing
//! selects on, stay one group.

use std::collections::HashSet;
use std::sync::Arc;

use allot_model::LabelKey;
use allot_model::affinity::InterTaskRules;

use crate::{PodId, PodInfo, namespace_label};

/// `None` until some pod has had a pod affinity, an anti-affinity or a spread constraint.
#[derive(Default)]
pub(super) struct AffinityLabels(Option<HashSet<LabelKey>>);

impl AffinityLabels {
    pub fn are_used(&self) -> bool {
        self.0.is_some()
    }

    /// Adds the keys that a pod's rules select on. Returns whether more labels now matter.
    pub fn add_keys(&mut self, rules: &InterTaskRules) -> bool {
        let mut is_new = false;
        for selector in rules.selectors() {
            is_new |= self.0.is_none();
            let keys = self.0.get_or_insert_default();
            for requirement in selector.requirements() {
                is_new |= keys.insert(requirement.key.clone());
            }
        }
        is_new
    }

    /// A pod's rules, host ports and relevant labels, for the core; `None` if none can matter.
    pub fn of(&self, id: &PodId, info: &PodInfo) -> Option<Arc<InterTaskRules>> {
        let own = &info.requirements.affinity;
        let Some(keys) = &self.0 else {
            return (!own.ports.is_empty()).then(|| Arc::new(own.clone()));
        };
        let labels = info.labels.iter().filter(|(key, _)| keys.contains(*key));
        let labels = labels.map(|(key, value)| (key.clone(), value.clone()));
        let labels = labels.chain([(namespace_label(), id.namespace.to_string())]).collect();
        Some(Arc::new(InterTaskRules { labels, leaving: info.is_terminating, ..own.clone() }))
    }
}
