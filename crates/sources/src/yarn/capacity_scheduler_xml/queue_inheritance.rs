//! The settings that a queue takes from its parent: labels, state and preemption.

use std::collections::BTreeSet;

use allot_model::PartitionName;
use allot_model::format::excerpt;
use allot_model::owner::QueueState;
use allot_model::spec::QueueSpec;

use super::queue_limits::UserWeights;
use super::{LABELS, Located, QueueReader, items};
use crate::yarn::labels::{self, ANY, AccessibleLabels};

/// What a queue takes from its parent unless it says otherwise.
#[derive(Clone, Default)]
pub(super) struct InheritedSettings {
    pub access: AccessibleLabels,
    /// The key that gives its `default-node-label-expression`, and that expression.
    expression: Option<(String, Located)>,
    default: Option<PartitionName>,
    is_stopped: bool,
    pub is_unpreemptible: bool,
    /// In seconds; 0 is none.
    pub max_lifetime: i64,
    pub user_weights: UserWeights,
}

impl QueueReader<'_> {
    pub(super) fn inherit(
        &mut self,
        spec: &mut QueueSpec,
        parent: &InheritedSettings,
        is_leaf: bool,
    ) -> InheritedSettings {
        let (path, mut own) = (spec.path.clone(), parent.clone());
        let key = format!("{path}.{LABELS}");
        if let Some((list, line)) = self.text(&key)
            && path.depth() > 0
        {
            if !items(&list).any(|label| label == ANY) {
                let listed = items(&list).map(labels::partition);
                let (open, beyond): (BTreeSet<_>, _) =
                    listed.partition(|name| parent.access.allows(name));
                for name in beyond {
                    let problem = format!("has `{name}`, which the queue's parent may not use");
                    self.error(&key, line, problem);
                }
                spec.access = Some(open.iter().cloned().collect());
                own.access = AccessibleLabels(Some(open));
            } else if parent.access.0.is_some() {
                self.error(&key, line, "is `*`, but the queue's parent may use only some labels");
            }
        }

        let key = format!("{path}.default-node-label-expression");
        match self.text(&key) {
            Some(expression) => own.expression = Some((key, expression)),
            None if own.access != parent.access => own.expression = None,
            None => {}
        }
        own.default = None;
        if let Some((key, (expression, line))) = &own.expression {
            let mut named = expression.split("&&").map(labels::partition);
            match named.find(|name| !own.access.allows(name)) {
                // Only a leaf's is checked, whichever queue it comes from.
                Some(_) if is_leaf => {
                    let expression = excerpt(expression);
                    let problem =
                        format!("is `{expression}`, which is not in the `{LABELS}` of `{path}`");
                    self.error(key, *line, problem);
                }
                Some(_) => {}
                None => own.default = Some(labels::partition(expression)),
            }
        }
        if own.default != parent.default {
            spec.default_partitions = vec![own.default.clone().unwrap_or_default()];
        }

        let key = format!("{path}.state");
        // YARN does not trim a state.
        let state =
            self.text(&key).and_then(|(_, line)| Some((self.properties.untrimmed(&key)?, line)));
        match state.map(|(state, line)| (state.to_uppercase(), line)) {
            Some((state, _)) if state == "STOPPED" => own.is_stopped = true,
            Some((state, line)) if state != "RUNNING" => {
                self.error(&key, line, "must be RUNNING or STOPPED, with no space around it")
            }
            Some((_, line)) if parent.is_stopped => {
                self.error(&key, line, "is RUNNING, but the queue's parent is STOPPED")
            }
            _ => {}
        }
        spec.state = if own.is_stopped { QueueState::Stopped } else { QueueState::Open };
        own.is_unpreemptible =
            self.flag(&format!("{path}.disable_preemption")).unwrap_or(own.is_unpreemptible);
        spec.preemptible = !own.is_unpreemptible;
        own
    }
}
