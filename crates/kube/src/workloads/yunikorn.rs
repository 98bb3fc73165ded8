//! What YuniKorn's Kubernetes shim reads from a pod and its namespace before the placement rules
//! choose a queue.

use std::collections::BTreeMap;

use allot_model::owner::FieldValue;
use allot_model::spec::{AppSpec, QueueSpec};
use allot_model::submission::{
    GROUPS_TAG, NAMESPACE_TAG, NamespaceSettings, PARENT_QUEUE_TAG, REQUESTED_QUEUE_TAG,
};
use allot_model::{Amount, Guarantee, Max, PerResource, Quantity, Quota, ResourceName};
use serde::Deserialize;

use super::intent::label;
use crate::objects::cluster::ClusterObjects;
use crate::objects::pods::{Annotations, Pod};

pub const SCHEDULER: &str = "yunikorn";
/// The user of a pod that exists and states none.
pub const DEFAULT_USER: &str = "nobody";
/// The tag of an application read from pods that holds the scheduler which they name.
pub const SCHEDULER_TAG: &str = "allot.io/scheduler";
/// The tag that marks pods with no application id. YuniKorn makes one application of all such pods
/// in a namespace.
pub const UNNAMED_TAG: &str = "allot.io/unnamed";
/// The root queue's field that is set before 1.6: the queue given to a pod that names none.
pub const DEFAULT_QUEUE_FIELD: &str = "defaultQueue";

const QUEUE: &str = "yunikorn.apache.org/queue";
const APPLICATION: &str = "yunikorn.apache.org/app-id";
const USER_INFO: &str = "yunikorn.apache.org/user.info";
const USER_NAME: &str = "yunikorn.apache.org/username";
pub(crate) const TASK_GROUPS: &str = "yunikorn.apache.org/task-groups";

pub(crate) fn annotation<'a>(pod: &'a Pod, key: &str) -> Option<&'a str> {
    pod.annotations.get(key).map(String::as_str).filter(|value| !value.is_empty())
}

/// The queue that the pod asks for, as it spells it.
pub(crate) fn requested_queue<'a>(pod: &'a Pod, root: Option<&'a QueueSpec>) -> Option<&'a str> {
    match default_queue(root) {
        // Before 1.6 the label with a prefix is not read, and the plain one comes first. The
        // admission controller adds that one to a pod that lacks it, whatever its annotation says.
        Some(default) => {
            let default = Some(default).filter(|queue| !queue.is_empty());
            label(pod, "queue").or(default).or(annotation(pod, QUEUE))
        }
        None => label(pod, QUEUE).or(annotation(pod, QUEUE)).or(label(pod, "queue")),
    }
}

/// Whether the pod would ask for another queue if no admission controller ran, and would reach
/// YuniKorn even so.
pub(crate) fn queue_depends_on_admission(pod: &Pod, root: Option<&QueueSpec>) -> bool {
    default_queue(root).is_some()
        && pod.spec.scheduler_name == SCHEDULER
        && label(pod, "queue").is_none()
        && annotation(pod, QUEUE).is_some_and(|own| requested_queue(pod, root) != Some(own))
}

/// `None` from 1.6 on.
fn default_queue(root: Option<&QueueSpec>) -> Option<&str> {
    match &root?.owner.facts.iter().find(|field| field.key == DEFAULT_QUEUE_FIELD)?.value {
        FieldValue::Text(queue) => Some(queue),
        _ => None,
    }
}

/// The id of the pod's application, if it states one.
pub(crate) fn application_id<'a>(pod: &'a Pod, root: Option<&QueueSpec>) -> Option<&'a str> {
    let by_older_label = || label(pod, "applicationId").or(label(pod, "spark-app-selector"));
    let by_label = label(pod, APPLICATION).filter(|_| default_queue(root).is_none());
    by_label.or(annotation(pod, APPLICATION)).or_else(by_older_label)
}

/// The id of the application of a namespace's pods that state none.
pub fn generated_id(namespace: &str) -> String {
    format!("yunikorn-{namespace}-autogen").chars().take(63).collect()
}

/// Gives `app` the user and the tags with which its first pod is submitted. The user stays as it is
/// if the pod states none.
pub(crate) fn describe(app: &mut AppSpec, pod: &Pod, queue: Option<&str>) {
    #[derive(Default, Deserialize)]
    struct UserInfo {
        user: Option<String>,
        groups: Option<Vec<String>>,
    }
    app.tags.insert(NAMESPACE_TAG.into(), pod.namespace.to_string());
    app.tags.extend(queue.map(|queue| (REQUESTED_QUEUE_TAG.into(), queue.into())));
    if let Some(json) = annotation(pod, USER_INFO) {
        let UserInfo { user, groups } = serde_json::from_str(json).unwrap_or_default();
        app.user = user.filter(|user| !user.is_empty()).unwrap_or_else(|| DEFAULT_USER.into());
        let groups = groups.filter(|groups| !groups.is_empty());
        app.tags.extend(groups.map(|groups| (GROUPS_TAG.into(), groups.join(","))));
    } else if let Some(user) = label(pod, USER_NAME) {
        app.user = user.into();
    }
}

/// Whether the pod states its user in a way that the admission controller leaves as it is.
pub(crate) fn states_user(pod: &Pod) -> bool {
    annotation(pod, USER_INFO).is_some()
}

/// Whether a new pod surely reaches YuniKorn. Its admission controller takes over the pods of
/// other schedulers, but by default not in `kube-system`.
pub(crate) fn takes(pod: &Pod, objects: &ClusterObjects) -> bool {
    let annotations = objects.namespace(&pod.namespace).map(|namespace| &namespace.annotations);
    let switch = annotations.and_then(|all| of_namespace(all, "namespace.enableYuniKorn"));
    pod.spec.scheduler_name == SCHEDULER
        || switch.map_or(&*pod.namespace != "kube-system", |switch| switch == "true")
}

/// What each namespace's annotations give to its applications; `None` if no namespace is known.
pub fn namespaces(objects: &ClusterObjects) -> Option<BTreeMap<String, NamespaceSettings>> {
    let all = objects.namespaces().map(|(name, found)| (name.into(), settings(&found.annotations)));
    Some(BTreeMap::from_iter(all)).filter(|all| !all.is_empty())
}

fn of_namespace<'a>(annotations: &'a Annotations, name: &str) -> Option<&'a str> {
    let value = annotations.get(&format!("yunikorn.apache.org/{name}"));
    value.map(String::as_str).filter(|value| !value.is_empty())
}

/// YuniKorn ignores an annotation that it cannot read, such as a quota with a bare number in it.
fn settings(annotations: &Annotations) -> NamespaceSettings {
    let get = |name| of_namespace(annotations, name);
    let parse = |json| serde_json::from_str::<BTreeMap<String, String>>(json).unwrap_or_default();
    let max = get("namespace.quota").map_or_else(
        || {
            let older = [("cpu", "namespace.max.cpu"), ("memory", "namespace.max.memory")];
            let given = older.into_iter().filter_map(|(name, key)| Some((name, get(key)?)));
            given.map(|(name, text)| (name.into(), text.into())).collect()
        },
        parse,
    );
    let guaranteed = get("namespace.guaranteed").map(parse).unwrap_or_default();
    let parent = get("parentqueue").map(|queue| (PARENT_QUEUE_TAG.into(), queue.into()));
    NamespaceSettings {
        quota: Quota {
            guaranteed: setting(&guaranteed, Guarantee::Amount),
            max: setting(&max, Max::Amount),
        },
        max_applications: get("namespace.maxApps")
            .and_then(|count| count.parse().ok())
            .filter(|&count| count > 0),
        tags: parent.into_iter().collect(),
    }
}

/// Unset if any quantity is invalid, or none is above 0.
fn setting<T>(texts: &BTreeMap<String, String>, kind: fn(Amount) -> T) -> PerResource<T> {
    let amounts = texts.iter().map(|(name, text)| amount(name, text)).collect::<Option<Vec<_>>>();
    match amounts.filter(|all| all.iter().any(|&(_, amount)| amount > 0)) {
        Some(all) => PerResource::ByResource(
            all.into_iter().map(|(name, amount)| (name, kind(amount))).collect(),
        ),
        None => PerResource::Unset,
    }
}

/// A Kubernetes quantity. `vcore` is YuniKorn's own name for CPU, and counts thousandths.
pub(crate) fn amount(name: &str, text: &str) -> Option<(ResourceName, Amount)> {
    if name == "vcore" {
        return Some((ResourceName::cpu(), Quantity::amount(text, &ResourceName::pods()).ok()?));
    }
    let name = name.parse().ok()?;
    Quantity::amount(text, &name).ok().map(|amount| (name, amount))
}
