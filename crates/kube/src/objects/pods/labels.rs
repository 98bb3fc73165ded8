//! A pod's labels, divided into those of its template and those that a controller gives it alone.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::affinity::NAMESPACE_LABEL;
use allot_model::{LabelKey, Labels};

use super::ThinList;

/// Stands for the hash that a controller will give the pods of a template that is not applied yet.
/// No existing pod has it.
pub const NEW_REVISION: &str = "new-revision";

/// The keys whose values differ among the pods of one template.
const PER_POD_KEYS: [&str; 12] = [
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "jobset.sigs.k8s.io/job-global-index",
    "jobset.sigs.k8s.io/job-index",
    "leaderworkerset.sigs.k8s.io/worker-index",
    "replica-index",
    "spark-exec-id",
    "statefulset.kubernetes.io/pod-name",
    "strimzi.io/pod-name",
    "training.kubeflow.org/replica-index",
    "volcano.sh/task-index",
    "ray.io/worker-group-replica-index",
];

pub fn is_per_pod_label(key: &str) -> bool {
    PER_POD_KEYS.contains(&key)
}

/// A pseudo-label that holds a pod's namespace, for affinity terms to select on. It replaces any
/// real label of the pod with that key.
pub fn namespace_label() -> LabelKey {
    known_key(NAMESPACE_LABEL)
}

#[allow(clippy::expect_used, reason = "no input reaches it")]
pub(crate) fn known_key(key: &'static str) -> LabelKey {
    key.parse().expect("a valid key")
}

/// No label of a real object is lost here: Allot accepts every key that the API server does.
pub fn labels(given: BTreeMap<String, String>) -> Labels {
    given.into_iter().filter_map(|(key, value)| Some((key.parse().ok()?, value))).collect()
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct PodLabels {
    pub shared: Arc<Labels>,
    /// Those for which [`is_per_pod_label`] holds.
    pub own: ThinList<(LabelKey, Arc<str>)>,
}

impl PodLabels {
    pub fn get(&self, key: &str) -> Option<&str> {
        let own = || self.own.iter().find(|(own, _)| own.as_str() == key);
        self.shared.get(key).map(String::as_str).or_else(|| own().map(|(_, value)| &**value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&LabelKey, &str)> {
        let shared = self.shared.iter().map(|(key, value)| (key, value.as_str()));
        shared.chain(self.own.iter().map(|(key, value)| (key, &**value)))
    }
}

impl From<Labels> for PodLabels {
    fn from(all: Labels) -> Self {
        let (own, shared): (Vec<_>, Vec<_>) =
            all.into_iter().partition(|(key, _)| is_per_pod_label(key.as_str()));
        let own = own.into_iter().map(|(key, value)| (key, value.into())).collect();
        Self { shared: Arc::new(shared.into_iter().collect()), own }
    }
}
