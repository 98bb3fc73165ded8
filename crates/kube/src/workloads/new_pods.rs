//! Pods that do not exist yet, as a controller would send them and the API server would take them.

use std::sync::Arc;

use allot_model::admission::{AdmissionRequest, ObjectUse};
use allot_model::spec::GroupSpec;
use allot_model::{TaintEffect, Toleration};

use super::groups::{group_spec, split_at_limit};
use super::owner::ClaimTemplate;
use crate::admission;
use crate::objects::cluster::ClusterObjects;
use crate::objects::pods::{OwnerRef, Pod, PodTemplate};

/// The taints under `node.kubernetes.io/` that the DaemonSet controller makes its pods tolerate.
const DAEMON_TOLERATIONS: [(&str, TaintEffect); 6] = [
    ("not-ready", TaintEffect::NoExecute),
    ("unreachable", TaintEffect::NoExecute),
    ("disk-pressure", TaintEffect::NoSchedule),
    ("memory-pressure", TaintEffect::NoSchedule),
    ("pid-pressure", TaintEffect::NoSchedule),
    ("unschedulable", TaintEffect::NoSchedule),
];
/// It adds this one for a pod on the host's network.
const HOST_NETWORK_TOLERATION: (&str, TaintEffect) =
    ("network-unavailable", TaintEffect::NoSchedule);

/// Makes the pods of one template.
pub(crate) struct PodMaker<'a> {
    pub objects: &'a ClusterObjects,
    pub namespace: &'a str,
    /// The kind and the name of the controller. The kind `Pod` stands for none.
    pub owner: (&'a str, &'a str),
    pub template: &'a PodTemplate,
}

/// `count` pods that differ from `pod` in nothing but their names.
pub(crate) struct NewPods {
    pub pod: Pod,
    pub count: u32,
    /// The objects that must be created before any of them, and that a quota may refuse.
    pub preceded_by: Vec<ObjectUse>,
    /// How many new pods use the claims that these name, these included.
    pub sharers: u32,
}

impl PodMaker<'_> {
    pub fn alike(&self, count: u32) -> NewPods {
        let pod = match self.owner {
            ("Pod", name) => self.pod(name),
            // The API server ends a generated name with random letters.
            (_, name) => self.pod(&format!("{name}-xxxxx")),
        };
        NewPods::new(pod, count)
    }

    /// A StatefulSet's pods with these ordinals, in order. One that has a claim already stands
    /// alone, since that claim's volume decides where it can run.
    pub fn numbered(
        &self,
        ordinals: impl Iterator<Item = u64>,
        claims: &[ClaimTemplate],
    ) -> Vec<NewPods> {
        let (mut runs, mut is_open) = (Vec::<NewPods>::new(), false);
        for ordinal in ordinals {
            let name = format!("{}-{ordinal}", self.owner.1);
            let claim_name = |template: &str| format!("{template}-{name}");
            let is_new = claims.iter().all(|(template, _)| {
                self.objects.claim(self.namespace, &claim_name(template)).is_none()
            });
            match runs.last_mut() {
                Some(run) if is_new && is_open => run.count += 1,
                _ => {
                    let mut pod = self.pod(&name);
                    for (template, spec) in claims {
                        pod.add_claim(&claim_name(template), spec.clone());
                    }
                    runs.push(NewPods::new(pod, 1));
                }
            }
            is_open = is_new;
        }
        let all = runs.iter().map(|run| run.count).sum();
        runs.iter_mut().for_each(|run| run.sharers = all);
        runs
    }

    fn pod(&self, name: &str) -> Pod {
        let mut pod = self.objects.new_pod(self.template, self.namespace, name);
        let (kind, name) = self.owner;
        let owner = || OwnerRef { kind: kind.into(), name: name.into(), uid: String::new() };
        pod.owner = (kind != "Pod").then(|| Arc::new(owner()));
        if kind == "DaemonSet" {
            let spec = Arc::make_mut(&mut pod.spec);
            let on_host = spec.host_network.then_some(HOST_NETWORK_TOLERATION);
            for (key, effect) in DAEMON_TOLERATIONS.into_iter().chain(on_host) {
                let key = Some(format!("node.kubernetes.io/{key}").into());
                let toleration = Toleration { key, value: None, effect: Some(effect) };
                if !spec.constraints.tolerations.contains(&toleration) {
                    spec.constraints.tolerations.push(toleration);
                }
            }
        }
        admission::set_defaults(&mut pod, self.objects);
        pod
    }
}

impl NewPods {
    pub fn new(pod: Pod, count: u32) -> Self {
        Self { pod, count, preceded_by: Vec::new(), sharers: count }
    }

    /// One group, or two if only some of the pods could start whatever room there is.
    pub fn groups(&self, objects: &ClusterObjects) -> Vec<GroupSpec> {
        let resolved = objects.resolve_replicas(&self.pod, self.sharers);
        let mut group = GroupSpec {
            admission: Some(Arc::new(self.request(objects))),
            uncreated: true,
            pending: self.count,
            ..group_spec(&self.pod, &resolved, objects)
        };
        if self.pod.owner.as_ref().is_some_and(|owner| owner.kind == "DaemonSet") {
            group.affinity.iter_mut().for_each(|rules| Arc::make_mut(rules).one_per_node = true);
        }
        let rest = resolved.max_pods.and_then(|limit| split_at_limit(&mut group, &limit));
        [group].into_iter().chain(rest).collect()
    }

    /// Whether a quota or a LimitRange would refuse the first of them now.
    pub fn is_refused(&self, objects: &ClusterObjects) -> bool {
        admission::would_refuse(&self.pod, &self.request(objects), objects)
    }

    fn request(&self, objects: &ClusterObjects) -> AdmissionRequest {
        let mut request = admission::new_request(&self.pod, objects);
        request.objects.extend_from_slice(&self.preceded_by);
        request
    }
}
