//! A Pod as a scheduler sees it. However malformed it is, it still counts on its node.

use allot_kube::Object;
use allot_kube::objects::{Faults, pod};
use allot_model::Labels;
use allot_model::format::printable;
use k8s_openapi::jiff::Timestamp;
use serde_json::value::RawValue;
use serde_json::{Value, from_str};

use super::intent;
use super::pod_affinity::{self, Namespaces, OpenRule};
use super::schema::{Pod, PodSpec, Texts};
use super::volumes::{Mounts, Storage};
use crate::{PodForm, PodId, Wish};

pub(crate) const WRONG_TYPE: &str = "a field has the wrong type";

/// A pod's form, short of what depends on other objects.
pub(crate) struct Draft {
    pub form: PodForm,
    pub rules: Vec<OpenRule>,
    pub mounts: Mounts,
    waits: bool,
}

/// A pod, apart from its stage.
pub(crate) struct Reading {
    pub created: i64,
    pub draft: Draft,
    pub labels: Labels,
    pub wish: Option<Wish>,
    /// The first thing that is wrong with it.
    pub fault: Option<String>,
}

impl Draft {
    /// Whether no other object bears on it.
    pub fn is_whole(&self) -> bool {
        self.rules.is_empty() && self.mounts.is_empty()
    }

    pub fn complete(&self, pod: &PodId, namespaces: &Namespaces, storage: &Storage) -> PodForm {
        let mut form = self.form.clone();
        self.rules.iter().for_each(|rule| rule.add_to(&mut form.neighbours, namespaces));
        storage.add_to(&mut form, pod, &self.mounts, self.waits);
        form
    }
}

/// A scheduler's fields, or if they are at fault those that say whose the pod is and where.
pub(crate) fn fields(text: &RawValue, faults: &mut Faults) -> Pod {
    from_str(text.get()).unwrap_or_else(|_| {
        faults.add("spec", WRONG_TYPE);
        let all: Value = from_str(text.get()).unwrap_or_default();
        let text = |part: &str, field: &str| all[part][field].as_str().unwrap_or_default().into();
        let mut pod = Pod::default();
        pod.metadata.name = text("metadata", "name");
        pod.metadata.namespace = text("metadata", "namespace");
        pod.metadata.uid = text("metadata", "uid");
        pod.metadata.resource_version = text("metadata", "resourceVersion");
        pod.metadata.deletion_timestamp = text("metadata", "deletionTimestamp");
        pod.spec.node_name = text("spec", "nodeName");
        pod.spec.scheduler_name = text("spec", "schedulerName");
        pod.status.phase = text("status", "phase");
        pod
    })
}

/// The fields that a reader has too, or if they are at fault the containers at least.
fn common(text: &RawValue, name: &str, faults: &mut Faults) -> Object {
    from_str(text.get()).unwrap_or_else(|_| {
        faults.add("spec", WRONG_TYPE);
        let mut all: Value = from_str(text.get()).unwrap_or_default();
        let containers = all.pointer_mut("/spec/containers").map(Value::take).unwrap_or_default();
        let mut object = Object::default();
        object.metadata.name = name.into();
        object.spec.containers = serde_json::from_value(containers).unwrap_or_default();
        object
    })
}

pub(crate) fn read(
    text: &RawValue,
    fields: &Pod,
    is_ours: bool,
    waits: bool,
    mut faults: Faults,
) -> Reading {
    let pod = pod::convert(common(text, &fields.metadata.name, &mut faults), &mut faults);
    let (neighbours, rules) = pod_affinity::read(fields, &mut faults);
    let wish = is_ours.then(|| intent::read(fields, pod.owner, pod.priority, &mut faults));
    let fault = faults.0.first().map(|fault| printable(fault));

    let (request, mut constraints) = (pod.request, pod.constraints);
    constraints.unmodelled = if waits { unmodelled(&fields.spec) } else { Vec::new() };
    let obstacle = fault.as_ref().filter(|_| waits).map(|it| format!("It is malformed: {it}."));
    let form = PodForm { container: pod.container, request, constraints, neighbours, obstacle };
    Reading {
        created: pod.created.parse().map_or(0, Timestamp::as_second),
        draft: Draft { form, rules, mounts: Mounts::of(fields), waits },
        labels: labels(&fields.metadata.labels),
        wish,
        fault,
    }
}

/// The API server takes no key that Allot does not.
pub(crate) fn labels(given: &Texts) -> Labels {
    given.iter().filter_map(|(key, value)| Some((key.parse().ok()?, value.clone()))).collect()
}

/// The filters of kube-scheduler that bear on this spec and that Allot does not have.
fn unmodelled(spec: &PodSpec) -> Vec<String> {
    let has_disk = spec.volumes.iter().any(|it| {
        it.aws_elastic_block_store.or(it.gce_persistent_disk).or(it.iscsi).or(it.rbd).is_some()
    });
    let containers = spec.containers.iter().chain(&spec.init_containers);
    let mut restarts = containers.flat_map(|container| &container.restart_policy_rules);
    let all = [
        (!spec.resource_claims.is_empty(), "its resource claims"),
        (has_disk, "conflicts over its EBS, GCE, iSCSI or RBD disks"),
        (spec.workload_ref.or(spec.scheduling_group).is_some(), "its scheduling group"),
        (
            restarts.any(|rule| rule.action == "RestartAllContainers"),
            "the node feature that restarts all its containers",
        ),
        (
            spec.host_network && spec.host_users == Some(false),
            "the node feature for a user namespace on the host's network",
        ),
    ];
    all.into_iter().filter(|it| it.0).map(|it| it.1.into()).collect()
}
