//! Stores pods compactly: whatever two pods have in common is stored once.
//!
//! Invariant: expanding a compact pod gives back the pod that it was made from.

use std::sync::Arc;

use allot_model::external_rules::AntiAffinityTerm;
use allot_model::spec::{Constraints, NodeTerm, Preference};
use allot_model::{Resources, Selector, Toleration};

use super::interner::Interner;
use crate::objects::pod::PodOwner;
use crate::{Pod, PodPhase};

#[derive(Debug, PartialEq)]
pub(crate) struct CompactPod {
    pub name: Arc<str>,
    pub owner_name: Arc<str>,
    pub created: Box<str>,
    template: Arc<PodTemplate>,
    /// Not in the template, since each pending pod of a DaemonSet names its own node here.
    any_of: Arc<Vec<NodeTerm>>,
    phase: PodPhase<Arc<str>>,
}

/// What the pods of one owner, and often of many, have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
struct PodTemplate {
    owner_kind: String,
    queue: Option<String>,
    priority: i32,
    container: String,
    request: Arc<Resources>,
    selector: Selector,
    tolerations: Arc<Vec<Toleration>>,
    preferred: Vec<Preference>,
    unmodelled: Box<[String]>,
    anti_affinity: Box<[AntiAffinityTerm]>,
}

impl CompactPod {
    /// The node, if the pod is bound and has not ended.
    pub fn node(&self) -> Option<&Arc<str>> {
        if let PodPhase::Bound { node } = &self.phase { Some(node) } else { None }
    }

    pub fn anti_affinity(&self) -> &[AntiAffinityTerm] {
        &self.template.anti_affinity
    }

    pub fn expand(&self, namespace: &str) -> Pod {
        let template = &*self.template;
        let kind = template.owner_kind.clone();
        Pod {
            namespace: namespace.into(),
            name: self.name.to_string(),
            owner: PodOwner { kind, name: self.owner_name.to_string() },
            created: self.created.to_string(),
            queue: template.queue.clone(),
            priority: template.priority,
            container: template.container.clone(),
            request: Resources::clone(&template.request),
            constraints: Constraints {
                selector: template.selector.clone(),
                any_of: self.any_of.to_vec(),
                required: Vec::new(),
                tolerations: template.tolerations.to_vec(),
                preferred: template.preferred.clone(),
                unmodelled: template.unmodelled.to_vec(),
            },
            anti_affinity: template.anti_affinity.to_vec(),
            phase: self.phase.map_text(str::to_owned),
        }
    }
}

/// The parts that pods share.
#[derive(Default)]
pub(crate) struct PodInterner {
    texts: Interner<str>,
    requests: Interner<Resources>,
    tolerations: Interner<Vec<Toleration>>,
    affinities: Interner<Vec<NodeTerm>>,
    templates: Interner<PodTemplate>,
}

impl PodInterner {
    pub fn text(&mut self, text: &str) -> Arc<str> {
        self.texts.intern(text)
    }

    /// `name` is the pod's name, passed in so that it shares memory with the store's key.
    pub fn compact(&mut self, name: Arc<str>, pod: Pod) -> CompactPod {
        let Constraints { selector, any_of, tolerations, preferred, unmodelled, .. } =
            pod.constraints;
        let template = PodTemplate {
            owner_kind: pod.owner.kind,
            queue: pod.queue,
            priority: pod.priority,
            container: pod.container,
            request: self.requests.intern(pod.request),
            selector,
            tolerations: self.tolerations.intern(tolerations),
            preferred,
            unmodelled: unmodelled.into(),
            anti_affinity: pod.anti_affinity.into(),
        };
        let is_own_owner = *pod.owner.name == *name;
        CompactPod {
            owner_name: if is_own_owner { name.clone() } else { self.text(&pod.owner.name) },
            name,
            created: pod.created.into(),
            template: self.templates.intern(template),
            any_of: self.affinities.intern(any_of),
            phase: pod.phase.map_text(|text| self.text(text)),
        }
    }
}
