//! The labels by which pods' rules can tell other pods apart.
//!
//! The core is given no others. So the pods of a Job, which differ in a label that nobody selects
//! on, stay one group.

use std::collections::HashSet;
use std::sync::Arc;

use allot_model::LabelKey;
use allot_model::neighbours::Neighbours;

use crate::{PodId, PodInfo, namespace_label};

/// `None` until some pod has had a rule about others.
#[derive(Default)]
pub(super) struct AffinityLabels(Option<HashSet<LabelKey>>);

impl AffinityLabels {
    pub fn are_used(&self) -> bool {
        self.0.is_some()
    }

    /// Takes note of a pod's rules. True if other pods' marks may change for it.
    pub fn add_keys(&mut self, rules: &Neighbours) -> bool {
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

    /// How a pod stands to the others; `None` if that cannot matter.
    pub fn of(&self, id: &PodId, info: &PodInfo) -> Option<Arc<Neighbours>> {
        let own = &info.requirements.neighbours;
        let Some(keys) = &self.0 else {
            return (!own.ports.is_empty()).then(|| Arc::new(own.clone()));
        };
        let labels = info.labels.iter().filter(|(key, _)| keys.contains(*key));
        let labels = labels.map(|(key, value)| (key.clone(), value.clone()));
        let marks = labels.chain([(namespace_label(), id.namespace.to_string())]).collect();
        Some(Arc::new(Neighbours { marks, leaving: info.is_terminating, ..own.clone() }))
    }
}
