//! Pods as they are held: whatever two pods have in common is stored once.
//!
//! Invariant: expanding a lean pod gives back the pod that it was made from.

use std::sync::Arc;

use allot_model::rules::Repulsion;
use allot_model::spec::{Constraints, NodeTerm, Preference};
use allot_model::{Resources, Selector, Toleration};

use super::interner::Pool;
use crate::objects::pod::Owner;
use crate::{Phase, Pod};

#[derive(Debug, PartialEq)]
pub(crate) struct LeanPod {
    pub name: Arc<str>,
    pub owner_name: Arc<str>,
    pub created: Box<str>,
    template: Arc<Template>,
    /// Apart from the template, since each waiting pod of a DaemonSet names its own node here.
    any_of: Arc<Vec<NodeTerm>>,
    phase: LeanPhase,
}

/// What the pods of one owner, and often of many, have in common.
#[derive(Debug, PartialEq, Eq, Hash)]
struct Template {
    owner_kind: String,
    queue: Option<String>,
    priority: i32,
    container: String,
    request: Arc<Resources>,
    selector: Selector,
    tolerations: Arc<Vec<Toleration>>,
    preferred: Vec<Preference>,
    unmodelled: Box<[String]>,
    repels: Box<[Repulsion]>,
}

#[derive(Debug, PartialEq)]
enum LeanPhase {
    Waiting(Option<Arc<str>>),
    Bound(Arc<str>),
    Refused(Arc<str>),
    Succeeded,
    Failed,
}

impl LeanPod {
    /// The node on which it holds room.
    pub fn node(&self) -> Option<&Arc<str>> {
        if let LeanPhase::Bound(node) = &self.phase { Some(node) } else { None }
    }

    pub fn repels(&self) -> &[Repulsion] {
        &self.template.repels
    }

    pub fn expand(&self, namespace: &str) -> Pod {
        let template = &*self.template;
        Pod {
            namespace: namespace.into(),
            name: self.name.to_string(),
            owner: Owner { kind: template.owner_kind.clone(), name: self.owner_name.to_string() },
            created: self.created.to_string(),
            queue: template.queue.clone(),
            priority: template.priority,
            container: template.container.clone(),
            request: Resources::clone(&template.request),
            constraints: Constraints {
                selector: template.selector.clone(),
                any_of: self.any_of.to_vec(),
                tolerations: template.tolerations.to_vec(),
                preferred: template.preferred.clone(),
                unmodelled: template.unmodelled.to_vec(),
            },
            repels: template.repels.to_vec(),
            phase: match &self.phase {
                LeanPhase::Waiting(why) => {
                    Phase::Waiting { message: why.as_deref().map(Into::into) }
                }
                LeanPhase::Bound(node) => Phase::Bound { node: node.to_string() },
                LeanPhase::Refused(why) => Phase::Refused { message: why.to_string() },
                LeanPhase::Succeeded => Phase::Succeeded,
                LeanPhase::Failed => Phase::Failed,
            },
        }
    }
}

/// The parts that pods share.
#[derive(Default)]
pub(crate) struct Commons {
    texts: Pool<str>,
    requests: Pool<Resources>,
    tolerations: Pool<Vec<Toleration>>,
    affinities: Pool<Vec<NodeTerm>>,
    templates: Pool<Template>,
}

impl Commons {
    pub fn text(&mut self, text: &str) -> Arc<str> {
        self.texts.share(text)
    }

    /// `name` is the pod's, which its key holds too.
    pub fn shrink(&mut self, name: Arc<str>, pod: Pod) -> LeanPod {
        let Constraints { selector, any_of, tolerations, preferred, unmodelled } = pod.constraints;
        let template = Template {
            owner_kind: pod.owner.kind,
            queue: pod.queue,
            priority: pod.priority,
            container: pod.container,
            request: self.requests.share(pod.request),
            selector,
            tolerations: self.tolerations.share(tolerations),
            preferred,
            unmodelled: unmodelled.into(),
            repels: pod.repels.into(),
        };
        LeanPod {
            owner_name: if *pod.owner.name == *name {
                name.clone()
            } else {
                self.text(&pod.owner.name)
            },
            name,
            created: pod.created.into(),
            template: self.templates.share(template),
            any_of: self.affinities.share(any_of),
            phase: match pod.phase {
                Phase::Waiting { message } => LeanPhase::Waiting(message.map(|it| self.text(&it))),
                Phase::Bound { node } => LeanPhase::Bound(self.text(&node)),
                Phase::Refused { message } => LeanPhase::Refused(self.text(&message)),
                Phase::Succeeded => LeanPhase::Succeeded,
                Phase::Failed => LeanPhase::Failed,
            },
        }
    }
}
