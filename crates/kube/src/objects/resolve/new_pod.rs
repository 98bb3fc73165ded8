//! Makes a pod from a template, as the API server's admission plugins would. LimitRanges and quotas
//! are left to [`admission`](crate::admission).

use std::sync::Arc;

use allot_model::format::excerpt;
use allot_model::report::ReasonCode;
use allot_model::workload::Hold;
use allot_model::{Selector, Taint, TaintEffect, Toleration};

use super::add_unmodelled;
use crate::objects::classes::PriorityClass;
use crate::objects::cluster::{ClusterObjects, variant};
use crate::objects::kind::ObjectKind;
use crate::objects::pods::{Pod, PodResources, PodSpec, PodTemplate};

/// Every pod tolerates these for a while, with the effect `NoExecute`.
const DEFAULT_TOLERATED: [&str; 2] =
    ["node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"];

impl ClusterObjects {
    /// A waiting pod. If the API server would refuse it, it resolves with a hold that says why.
    pub fn new_pod(&self, template: &PodTemplate, namespace: &str, name: &str) -> Pod {
        let mut pod = template.to_pod(namespace, name);
        let spec = Arc::make_mut(&mut pod.spec);
        self.apply_namespace(namespace, spec);
        self.apply_priority_class(spec);
        add_default_tolerations(spec);
        self.apply_runtime_class(spec);
        if !spec.node_name.is_empty() {
            // No scheduler sees the pod, and the kubelet does not check these.
            let effect = Some(TaintEffect::NoSchedule);
            spec.constraints.tolerations.push(Toleration { effect, ..Toleration::default() });
            spec.spread.clear();
            spec.affinity.clear();
        }
        pod
    }

    fn apply_namespace(&self, name: &str, spec: &mut PodSpec) {
        let Some(namespace) = self.namespace(name) else { return };
        let name = excerpt(name);
        if namespace.is_terminating {
            refuse(
                spec,
                ReasonCode::AdmissionRefused,
                format!("the namespace `{name}` is being deleted"),
            );
        }
        if let Some(nodes) = namespace.node_selector()
            && !merge_selector(spec, &nodes)
        {
            let cause = format!("its nodeSelector conflicts with that of the namespace `{name}`");
            refuse(spec, ReasonCode::AdmissionRefused, cause);
        }
    }

    fn apply_priority_class(&self, spec: &mut PodSpec) {
        let kind = ObjectKind::PriorityClass;
        if spec.priority_class.is_empty() {
            let Some(name) = self.default_priority_class() else { return };
            spec.priority_class = name.into();
        }
        let stored = self.get(kind, "", &spec.priority_class).and_then(variant!(PriorityClass));
        let class = stored.copied().or(PriorityClass::built_in(&spec.priority_class));
        let name = excerpt(&spec.priority_class);
        if let Some(class) = class {
            (spec.priority, spec.never_preempts) = (class.value, class.never_preempts);
        } else if let Some(unknown) =
            self.unknown_without(kind, &format!("its priority class {name}"))
        {
            add_unmodelled(&mut spec.constraints, unknown);
        } else {
            refuse(
                spec,
                ReasonCode::AdmissionRefused,
                format!("its PriorityClass `{name}` does not exist"),
            );
        }
    }

    fn apply_runtime_class(&self, spec: &mut PodSpec) {
        if spec.runtime_class.is_empty() {
            return;
        }
        let (kind, name) = (ObjectKind::RuntimeClass, excerpt(&spec.runtime_class));
        let Some(class) = self.get(kind, "", &spec.runtime_class).and_then(variant!(RuntimeClass))
        else {
            return match self.unknown_without(kind, &format!("its runtime class {name}")) {
                Some(unknown) => add_unmodelled(&mut spec.constraints, unknown),
                None => refuse(
                    spec,
                    ReasonCode::RuntimeClass,
                    format!("its RuntimeClass `{name}` does not exist"),
                ),
            };
        };
        if !merge_selector(spec, &class.nodes) {
            let cause =
                format!("its nodeSelector conflicts with that of its RuntimeClass `{name}`");
            refuse(spec, ReasonCode::RuntimeClass, cause);
        }
        for toleration in &class.tolerations {
            if !spec.constraints.tolerations.contains(toleration) {
                spec.constraints.tolerations.push(toleration.clone());
            }
        }
        if !class.overhead.is_zero() {
            spec.set_resources(PodResources {
                overhead: class.overhead.clone(),
                ..spec.resources.clone()
            });
        }
    }
}

fn refuse(spec: &mut PodSpec, code: ReasonCode, cause: String) {
    spec.refusal
        .get_or_insert(Hold::new(code, format!("The API server refuses the pod: {cause}.")));
}

/// Adds to the pod's node selector. Returns false if the two give one label different values.
fn merge_selector(spec: &mut PodSpec, more: &Selector) -> bool {
    let own = std::mem::take(&mut spec.constraints.selector);
    let conflicts = own.requirements().iter().any(|own| {
        more.requirements().iter().any(|other| other.key == own.key && other.test != own.test)
    });
    spec.constraints.selector = own.and(more.requirements().iter().cloned());
    !conflicts
}

fn add_default_tolerations(spec: &mut PodSpec) {
    for key in DEFAULT_TOLERATED {
        let taint = Taint { key: key.into(), value: String::new(), effect: TaintEffect::NoExecute };
        if !taint.is_tolerated(&spec.constraints.tolerations) {
            spec.constraints.tolerations.push(Toleration::of(&taint));
        }
    }
}
