//! The full state dump: every reply at one moment, and the scheduler's own view of Kubernetes.
//!
//! That view is the only place where YuniKorn gives labels, taints and what pods demand of nodes.
//! Each object is converted as it streams past, and a pod that has a node is dropped at once.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use allot_formats::source::{PodPlacement, PodPlacements};
use allot_formats::syntax::Fragment;
use allot_kube::objects::convert::ConvertedObject;
use allot_kube::objects::kind::ObjectKind;
use allot_model::source_state::SourceState;
use allot_model::spec::{Constraints, NodeSpec, NodeTerm};
use allot_model::{LabelKey, NodeState, Toleration};
use serde::de::{DeserializeOwned, MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::json;
use serde_json::value::RawValue;

use super::reply::{Application, ClusterInfo, Node, Partition, Queue};
use super::scalar::{Integer, replies};
use crate::yunikorn::queues_yaml::Config;

/// The dump's only sign of a cordon.
const CORDON_TAINT: &str = "node.kubernetes.io/unschedulable";

// The keys are capitalised before 1.4.
replies! {
    struct StateDump {
        /// In nanoseconds since 1970.
        taken: Integer = "timestamp" | "Timestamp",
        clusters: Vec<ClusterInfo> = "clusterInfo" | "ClusterInfo",
        partitions: Vec<Partition> = "partitions" | "Partitions",
        queues: Vec<Queue> = "queues" | "Queues",
        nodes: Vec<PartitionNodes> = "nodes" | "Nodes",
        applications: Vec<Application> = "applications" | "Applications",
        config: Config = "config" | "Config",
        diagnostics: Diagnostics = "rmDiagnostics" | "RMDiagnostics",
    }

    /// As much of a dump as a live reading needs.
    struct DumpDiagnostics {
        diagnostics: Diagnostics = "rmDiagnostics" | "RMDiagnostics",
    }

    struct PartitionNodes {
        partition: String = "partitionName",
        nodes: Vec<Node> = "nodesInfo",
    }

    struct Diagnostics {
        cache: Cache = "cache",
    }

    struct Cache {
        nodes: ConvertedObjects<CachedNode> = "nodes",
        pods: ConvertedObjects<CachedPod> = "pods",
    }

    struct CachedNode {
        labels: BTreeMap<String, String> = "labels",
        taints: Vec<serde_json::Value> = "taints",
        conditions: Option<Box<RawValue>> = "conditions",
    }

    struct CachedPod {
        node: String = "nodeName",
        selector: Option<Box<RawValue>> = "nodeSelector",
        affinity: Option<Box<RawValue>> = "affinity",
        tolerations: Option<Box<RawValue>> = "tolerations",
    }
}

/// What Kubernetes knows and YuniKorn's replies leave out.
#[derive(Debug, Default)]
pub(crate) struct KubernetesData {
    /// By name. Only their labels, taints and states are used.
    pub nodes: HashMap<String, NodeSpec>,
    /// A state dump gives only the waiting pods.
    pub pods: PodPlacements,
    pub source: SourceState,
}

impl From<Diagnostics> for KubernetesData {
    /// A dump may leave out tolerations, of which every real pod has some. That makes an answer
    /// uncertain only for a pod that selects a tainted node.
    fn from(Diagnostics { cache }: Diagnostics) -> Self {
        let (nodes, mut pods) = (cache.nodes.0, cache.pods.0);
        let is_tainted = |node: &&NodeSpec| {
            node.state == NodeState::Ready && node.taints.iter().any(|taint| taint.repels(&[]))
        };
        let tainted: Vec<_> = nodes.values().filter(is_tainted).collect();
        let mut meets_taint_by_constraints = HashMap::new();
        for pod in pods.values_mut().filter(|pod| pod.tolerations.is_empty()) {
            let meets_taint = || tainted.iter().any(|node| selects(pod, node));
            if *meets_taint_by_constraints.entry(pod.clone()).or_insert_with(meets_taint) {
                pod.tolerations.push(Toleration::default());
                pod.unmodelled.push("the tolerations that YuniKorn's state dump leaves out".into());
            }
        }
        let pods = pods.into_iter().map(|(name, constraints)| {
            (name, (None, Arc::new(PodPlacement { constraints, ..PodPlacement::default() })))
        });
        Self { nodes, pods: pods.collect(), source: SourceState::default() }
    }
}

fn selects(pod: &Constraints, node: &NodeSpec) -> bool {
    let label = |key: &LabelKey| node.labels.get(key).map(String::as_str);
    let suits = |term: &NodeTerm| {
        term.named.iter().all(|name| *name == node.name) && term.selector.matches(label)
    };
    pod.selector.matches(label) && (pod.any_of.is_empty() || pod.any_of.iter().any(suits))
}

/// A Kubernetes object in the dump's cache. `convert` gives the part that is kept, if any.
pub(crate) trait CachedObject: DeserializeOwned {
    type Output: fmt::Debug;

    fn convert(self, name: &str) -> Option<Self::Output>;
}

impl CachedObject for CachedNode {
    type Output = NodeSpec;

    fn convert(self, name: &str) -> Option<NodeSpec> {
        let cordoned = self.taints.iter().any(|taint| taint["key"] == CORDON_TAINT);
        let object = json!({
            "metadata": {"name": name, "labels": self.labels},
            "spec": {"taints": self.taints, "unschedulable": cordoned},
            "status": {"conditions": serde_json::to_value(self.conditions).ok()?},
        });
        let ConvertedObject::Node(node) = convert(ObjectKind::Node, object)? else { return None };
        Some(node)
    }
}

impl CachedObject for CachedPod {
    type Output = Constraints;

    fn convert(self, name: &str) -> Option<Constraints> {
        if !self.node.is_empty() {
            return None;
        }
        let object = json!({
            "metadata": {"name": name},
            "spec": {
                "containers": [{}],
                "nodeSelector": serde_json::to_value(self.selector).ok()?,
                "affinity": serde_json::to_value(self.affinity).ok()?,
                "tolerations": serde_json::to_value(self.tolerations).ok()?,
            },
        });
        let ConvertedObject::Pod(pod) = convert(ObjectKind::Pod, object)? else { return None };
        let mut constraints = pod.spec.constraints.clone();
        let only_node = pod.only_node.iter().map(|node| vec![node.to_string()]);
        constraints.any_of.extend(only_node.map(|named| NodeTerm { named, ..NodeTerm::default() }));
        if !pod.spec.affinity.is_empty() {
            let rules = "its pod affinity, since the state dump has no labels of pods";
            constraints.unmodelled.push(rules.into());
        }
        Some(constraints)
    }
}

/// YuniKorn calls this part of the dump unstable, so an object that does not convert is left out.
fn convert(kind: ObjectKind, object: serde_json::Value) -> Option<ConvertedObject> {
    let fragment = Fragment::Json { text: &object.to_string(), line: 1 };
    let converted = allot_kube::objects::convert::convert(kind, fragment).ok()?;
    converted.errors.is_empty().then_some(converted.object)
}

/// What is kept of a map of cached objects.
#[derive(Debug)]
pub(crate) struct ConvertedObjects<T: CachedObject>(HashMap<String, T::Output>, PhantomData<T>);

impl<T: CachedObject> Default for ConvertedObjects<T> {
    fn default() -> Self {
        Self(HashMap::new(), PhantomData)
    }
}

impl<'de, T: CachedObject> Deserialize<'de> for ConvertedObjects<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de, T: CachedObject> Visitor<'de> for ConvertedObjects<T> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("objects by name")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, object)) = map.next_entry::<String, T>()? {
            self.0.extend(object.convert(&name).map(|output| (name, output)));
        }
        Ok(self)
    }
}
