//! Random objects with few names, so that they often refer to each other.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::objects::kind::ObjectKind::{self, *};

/// Some are listed more than once, to be chosen more often.
pub const KINDS: [ObjectKind; 22] = [
    Node,
    Node,
    Pod,
    Pod,
    Pod,
    Pod,
    Pod,
    Pod,
    ResourceQuota,
    LimitRange,
    ClusterResourceQuota,
    Namespace,
    PersistentVolumeClaim,
    PersistentVolume,
    StorageClass,
    CsiNode,
    ReplicaSet,
    Job,
    Event,
    PodDisruptionBudget,
    ResourceSlice,
    ResourceClaim,
];
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

pub struct RandomObjects(pub Rng);

impl RandomObjects {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.0.usize(..choices.len())]
    }

    pub fn object(&mut self, kind: ObjectKind) -> Value {
        let (name, mut object) = self.named(kind);
        object["kind"] = json!(kind.name());
        object["metadata"]["name"] = json!(name);
        object["metadata"]["creationTimestamp"] = json!(self.time());
        if kind.is_namespaced() {
            object["metadata"]["namespace"] = json!(self.namespace());
        }
        object
    }

    fn named(&mut self, kind: ObjectKind) -> (String, Value) {
        let hard = json!({"requests.cpu": self.0.u8(..3), "requests.storage": "5Gi", "secrets": 1});
        let used = json!({"requests.cpu": self.0.u8(..3)});
        let team = json!({"team": self.pick(&["a", "b"])});
        let (name, object) = match kind {
            Node => return (self.node_name(), self.node()),
            Pod => return (format!("p{}", self.0.u8(..6)), self.pod()),
            CsiNode => {
                let driver = json!({"name": "disk.io", "allocatable": {"count": self.0.u8(1..3)}});
                return (self.node_name(), json!({"spec": {"drivers": [driver]}}));
            }
            Namespace => (self.namespace(), json!({"metadata": {"labels": team}})),
            ResourceQuota => {
                (self.letter(), json!({"spec": {"hard": hard}, "status": {"used": used}}))
            }
            ClusterResourceQuota => {
                let selector = json!({"labels": {"matchLabels": team}});
                ("a", json!({"spec": {"selector": selector, "quota": {"hard": hard}}}))
            }
            LimitRange => {
                let limit = json!({"type": "Container", "default": {"cpu": self.0.u8(1..3)}});
                ("a", json!({"spec": {"limits": [limit]}}))
            }
            PersistentVolumeClaim => (self.letter(), self.claim()),
            PersistentVolume => {
                let labels = json!({"topology.kubernetes.io/zone": self.pick(&["x", "y"])});
                let spec = json!({"csi": {"driver": "disk.io"}});
                (self.letter(), json!({"metadata": {"labels": labels}, "spec": spec}))
            }
            StorageClass => {
                let mode = self.pick(&["Immediate", "WaitForFirstConsumer"]);
                ("a", json!({"provisioner": "disk.io", "volumeBindingMode": mode}))
            }
            ReplicaSet | Job => (self.owner_name(), self.owner()),
            Event => {
                let subject =
                    json!({"kind": self.pick(&["Job", "ReplicaSet"]), "name": self.owner_name()});
                let message = "exceeded quota: a, requested: requests.cpu=1, used: requests.cpu=2";
                (
                    self.letter(),
                    json!({"involvedObject": subject, "reason": "FailedCreate", "message": message}),
                )
            }
            PodDisruptionBudget => {
                ("a", json!({"spec": {"selector": {"matchLabels": team}, "minAvailable": 1}}))
            }
            ResourceSlice => {
                let (node, devices) = (self.node_name(), json!([{"name": "a"}, {"name": "b"}]));
                let spec = json!({"driver": "gpu.io", "nodeName": node, "pool": {"name": node}, "devices": devices});
                (self.letter(), json!({"spec": spec}))
            }
            ResourceClaim => {
                let device =
                    json!({"driver": "gpu.io", "pool": self.node_name(), "device": self.letter()});
                (
                    self.letter(),
                    json!({"status": {"allocation": {"devices": {"results": [device]}}}}),
                )
            }
            _ => unreachable!("{kind} is not among the kinds"),
        };
        (name.into(), object)
    }

    fn namespace(&mut self) -> &'static str {
        self.pick(&["ml", "ml", "ml", "ml", "web", "root"])
    }

    fn letter(&mut self) -> &'static str {
        self.pick(&["a", "b"])
    }

    fn owner_name(&mut self) -> &'static str {
        self.pick(&["train", "train", "p0"])
    }

    fn node_name(&mut self) -> String {
        format!("n{}", self.0.u8(..4))
    }

    fn time(&mut self) -> String {
        format!("2026-01-0{}T00:00:00Z", self.0.u8(1..4))
    }

    fn one_in<T>(&mut self, chances: u8, value: T) -> Option<T> {
        (self.0.u8(..chances) == 0).then_some(value)
    }

    fn node(&mut self) -> Value {
        let (pool, zone) = (self.pick(&["a", "a", "b", "c"]), self.pick(&["x", "y"]));
        json!({
            "metadata": {"labels": {"pool": pool, "topology.kubernetes.io/zone": zone}},
            "spec": {"unschedulable": self.0.u8(..5) == 0},
            "status": {
                "allocatable": {"cpu": self.pick(&["4", "8", "8", "lots"]), "pods": 110},
                "conditions": [{"type": "Ready", "status": self.pick(&["True", "True", "Unknown"])}],
            },
        })
    }

    fn pod(&mut self) -> Value {
        let requests =
            json!({"cpu": self.pick(&["1", "1", "250m"]), "nvidia.com/gpu": self.0.u8(..2)});
        let (node, team) = (self.node_name(), json!({"matchLabels": {"team": self.letter()}}));
        let term = json!({"topologyKey": "pool", "labelSelector": team, "namespaceSelector": team});
        let volume = json!({"name": "v", "persistentVolumeClaim": {"claimName": self.letter()}});
        let device = json!({"name": "d", "resourceClaimName": self.letter()});
        json!({
            "metadata": {
                "labels": {"team": self.letter()},
                "ownerReferences": [{
                    "kind": self.pick(&["Job", "Job", "ReplicaSet"]),
                    "name": self.owner_name(),
                    "controller": self.0.u8(..5) > 0,
                }],
            },
            "spec": {
                "nodeName": (self.0.u8(..3) > 0).then_some(node),
                "priority": self.0.u8(..2),
                "nodeSelector": self.one_in(2, json!({"pool": "b"})),
                "affinity": self.one_in(3, json!({"podAntiAffinity": {REQUIRED: [term]}})),
                "volumes": self.one_in(2, [volume]),
                "resourceClaims": self.one_in(4, [device]),
                "containers": [{"name": "main", "resources": {"requests": requests}}],
            },
            "status": {
                "phase": self.pick(&["Running", "Running", "Pending", "Succeeded", "Failed"]),
                "conditions": [
                    {"type": "PodScheduled", "status": "False", "message": self.pick(&["", "full"])}
                ],
            },
        })
    }

    fn claim(&mut self) -> Value {
        json!({
            "metadata": {"annotations": {"pv.kubernetes.io/bind-completed": "yes"}},
            "spec": {
                "volumeName": self.pick(&["a", "b", ""]),
                "storageClassName": "a",
                "accessModes": [self.pick(&["ReadWriteOnce", "ReadWriteOncePod"])],
                "resources": {"requests": {"storage": "1Gi"}},
            },
        })
    }

    fn owner(&mut self) -> Value {
        let controller = json!({"kind": "Deployment", "name": self.letter(), "controller": true});
        let failure = json!({"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": "no"});
        let count = self.0.u8(..3);
        json!({
            "metadata": {"ownerReferences": self.one_in(2, [controller])},
            "spec": {
                "replicas": count,
                "parallelism": count,
                "suspend": self.0.u8(..4) == 0,
                "template": {"spec": {"containers": [{"name": "main"}]}},
            },
            "status": {"observedGeneration": 1, "conditions": self.one_in(2, [failure])},
        })
    }
}
