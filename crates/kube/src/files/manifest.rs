//! A Kubernetes manifest as the pods that it would make.
//!
//! Invariant: they are converted, and given their queue, by the code that reads pods which exist.

use allot_core::{Cluster, query};
use allot_formats::syntax::Value;
use allot_formats::syntax::yaml::Documents;
use allot_formats::{FileError, LoadError};
use allot_model::format::excerpt;
use allot_model::spec::{AppSpec, Config, NodeTerm};
use allot_model::{NameError, QueuePath, ResourceName};
use serde::Deserialize;

use crate::{ConvertedObject, Object, ObjectKind, Pod, unmodelled};

const JOB: &[&str] = &["spec", "jobTemplate", "spec"];
/// Each kind, the path to the spec that has its pod template, and the key there that counts its
/// pods.
const WORKLOADS: [(&str, &[&str], &str); 6] = [
    ("Pod", &[], ""),
    ("Job", &["spec"], "parallelism"),
    ("CronJob", JOB, "parallelism"),
    ("Deployment", &["spec"], "replicas"),
    ("StatefulSet", &["spec"], "replicas"),
    ("ReplicaSet", &["spec"], "replicas"),
];
const KINDS: &str = "a Pod, Job, CronJob, Deployment, StatefulSet or ReplicaSet";
const YUNIKORN_USER: &str = "yunikorn.apache.org/user.info";
const YUNIKORN_GANG: &str = "yunikorn.apache.org/task-groups";

/// The queue that a cluster's owner gives a new pod with this queue label; `None` leaves the choice
/// to the label and the namespace, as for pods that exist.
pub type PodQueueRule = fn(Option<&str>, &Config) -> Result<Option<QueuePath>, NameError>;

/// The pods of the one workload in `bytes`, which are YAML or JSON. Objects of other kinds beside
/// it, such as its Service, are passed over.
pub fn manifest(
    bytes: &[u8],
    cluster: &Cluster,
    queue_rule: PodQueueRule,
) -> Result<AppSpec, LoadError> {
    let app = workload(bytes).and_then(|workload| workload.to_app(cluster, queue_rule));
    app.map_err(|error| LoadError::single("manifest", error))
}

struct WorkloadManifest<'a> {
    document: Value<'a>,
    spec_path: &'static [&'static str],
    count_key: &'static str,
}

fn workload(bytes: &[u8]) -> Result<WorkloadManifest<'_>, FileError> {
    let mut documents = Documents::of_bytes(bytes)?;
    let (mut found, mut other) = (None, None);
    while let Some(document) = documents.next_whole()? {
        let kind = document.get("kind").and_then(Value::text);
        match WORKLOADS.iter().find(|workload| Some(workload.0) == kind) {
            Some(_) if found.is_some() => {
                return Err(FileError::at(document.line, "a second workload; try one at a time"));
            }
            Some(&(_, spec_path, count_key)) => {
                found = Some(WorkloadManifest { document, spec_path, count_key })
            }
            None if document.is_null() => {}
            None => {
                let what = kind.map_or("it has no `kind`".into(), |kind| {
                    format!("its `kind` is `{}`", excerpt(kind))
                });
                other.get_or_insert(FileError::at(document.line, format!("{what}; give {KINDS}")));
            }
        }
    }
    found.ok_or_else(|| other.unwrap_or_else(|| FileError::whole("it is empty")))
}

impl<'a> WorkloadManifest<'a> {
    fn to_app(&self, cluster: &Cluster, queue_rule: PodQueueRule) -> Result<AppSpec, FileError> {
        let spec = required(&self.document, self.spec_path)?;
        let template =
            if self.spec_path.is_empty() { spec } else { required(spec, &["template"])? };
        let pod = self.pod(template)?;
        let config = cluster.describe_config();
        let mut app = application_of(&pod, &config, queue_rule)
            .map_err(|error| FileError::at(template.line, error))?;
        let annotation = |key| template.find(&["metadata", "annotations", key])?.text();
        app.user = annotation(YUNIKORN_USER).and_then(user).unwrap_or_default();

        let has_conflict = matches_anti_affinity(template, &app.queue, &config);
        let unmodelled_parts = [
            (spec.find(&["volumeClaimTemplates"]).is_some(), unmodelled::VOLUME_CLAIMS),
            (template.find(&["spec", "runtimeClassName"]).is_some(), "its runtime class"),
            (annotation(YUNIKORN_GANG).is_some(), "its task groups"),
            (has_conflict, unmodelled::RUNNING_POD_ANTI_AFFINITY),
        ];
        let root = query::queue(cluster, &QueuePath::root(), None);
        let has_slots = root.is_ok_and(|detail| detail.row.capacity.get(&ResourceName::pods()) > 0);
        for group in &mut app.groups {
            group.pending = self.count(spec)?;
            group.constraints.unmodelled.extend(unmodelled::applicable(&unmodelled_parts));
            if !has_slots {
                group.resources.remove(&ResourceName::pods());
            }
        }
        Ok(app)
    }

    /// A pod as the workload would create it: with no status and no node.
    fn pod(&self, template: &Value) -> Result<Pod, FileError> {
        let mut object = Object::deserialize(template)?;
        let given = |key| self.document.find(&["metadata", key]).and_then(Value::text);
        object.metadata.name = given("name").or(given("generateName")).unwrap_or("new").into();
        object.metadata.namespace = given("namespace").unwrap_or_default().into();
        // In a pod copied from a cluster, `nodeName` is where it was bound, and no constraint.
        let was_copied = !std::mem::take(&mut object.status).phase.is_empty();
        let node = std::mem::take(&mut object.spec.node_name);
        match crate::convert(ObjectKind::Pod, object) {
            Ok(ConvertedObject::Pod(mut pod)) => {
                if !was_copied && !node.is_empty() {
                    pod.constraints.any_of =
                        vec![NodeTerm { named: vec![node], ..Default::default() }];
                }
                Ok(pod)
            }
            other => {
                let errors: Vec<_> =
                    other.err().iter().flatten().map(ToString::to_string).collect();
                Err(FileError::at(template.line, errors.join("; ")))
            }
        }
    }

    /// How many pods it runs at once.
    fn count(&self, spec: &Value<'a>) -> Result<u32, FileError> {
        if self.spec_path.is_empty() {
            return Ok(1);
        }
        let number = |key: &str| {
            let Some(value) = spec.find(&[key]) else { return Ok(None) };
            let why = match value.integer::<u32>("a number of pods") {
                Ok(0) => "with 0 there is no pod to try".into(),
                Ok(number) => return Ok(Some(number)),
                Err(why) => why.to_string(),
            };
            Err(FileError::at(value.line, format!("{key}: {why}")))
        };
        let count = number(self.count_key)?.unwrap_or(1);
        Ok(number("completions")?.map_or(count, |all| count.min(all)))
    }
}

/// The pod as an application in the queue that its label or its namespace gives it.
fn application_of(pod: &Pod, config: &Config, rule: PodQueueRule) -> Result<AppSpec, FileError> {
    let configured: Vec<_> =
        config.queues.iter().filter(|queue| !queue.automatic).cloned().collect();
    let workload = crate::group_pods(&configured, [pod].into_iter(), std::iter::empty());
    let first = workload.map_err(FileError::whole)?.apps.into_iter().next();
    let (mut app, _) = first.ok_or_else(|| FileError::whole("it makes no pod"))?;
    app.tags.insert("namespace".into(), pod.namespace.clone());
    if let Some(queue) = rule(pod.queue.as_deref(), config).map_err(FileError::whole)? {
        app.queue = queue;
    }
    Ok(app)
}

/// Whether the anti-affinity of some running pod selects pods with the template's labels.
fn matches_anti_affinity(template: &Value, queue: &QueuePath, config: &Config) -> bool {
    let labels = template.find(&["metadata", "labels"]);
    config.queues.iter().any(|other| {
        let mut terms = other
            .rules
            .anti_affinity
            .iter()
            .filter(|term| term.all_namespaces || other.path == *queue);
        terms.any(|term| term.selector.matches(|key| labels?.get(key.as_str())?.text()))
    })
}

fn user(annotation: &str) -> Option<String> {
    let info: serde_json::Value = serde_json::from_str(annotation).ok()?;
    info.get("user")?.as_str().map(Into::into)
}

fn required<'v, 'a>(value: &'v Value<'a>, path: &[&str]) -> Result<&'v Value<'a>, FileError> {
    let missing = || FileError::at(value.line, format!("`{}` is missing", path.join(".")));
    value.find(path).ok_or_else(missing)
}
