//! A Kubernetes manifest as the pods that it would make.
//!
//! Invariant: they are converted, and given their queue, by the code that reads pods which exist.

use allot_core::{Cluster, query};
use allot_model::format::excerpt;
use allot_model::owner::Owner;
use allot_model::spec::{AppSpec, Config, NodeTerm};
use allot_model::{QueuePath, ResourceName};
use serde::Deserialize;

use crate::files::LoadError;
use crate::files::diagnostic::Fault;
use crate::files::draft::Draft;
use crate::files::value::Value;
use crate::files::yaml::Documents;
use crate::kubernetes::{self, Converted, Kind, Object, Pod, unmodelled};

const JOB: &[&str] = &["spec", "jobTemplate", "spec"];
/// Each kind, the way to the spec that has its template, and the key there that counts its pods.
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

/// The pods of the one workload in `bytes`, which are YAML or JSON. Objects of other kinds beside
/// it, such as its Service, are passed over.
pub fn manifest(bytes: &[u8], cluster: &Cluster) -> Result<AppSpec, LoadError> {
    workload(bytes).and_then(|workload| workload.application(cluster)).map_err(|fault| {
        let mut draft = Draft::new();
        let file = draft.files.add("manifest".into());
        draft.errors.add(fault.place(file), fault);
        LoadError { diagnostics: draft.errors.into_diagnostics(&draft.files) }
    })
}

struct Workload<'a> {
    document: Value<'a>,
    way: &'static [&'static str],
    counter: &'static str,
}

fn workload(bytes: &[u8]) -> Result<Workload<'_>, Fault> {
    let mut documents = Documents::new(super::text(bytes)?, 1);
    let (mut found, mut other) = (None, None);
    while let Some(document) = documents.next(&mut |_| false)? {
        let kind = document.get("kind").and_then(Value::text);
        match WORKLOADS.iter().find(|it| Some(it.0) == kind) {
            Some(_) if found.is_some() => {
                return Err(Fault::at(document.line, "a second workload; try one at a time"));
            }
            Some(&(_, way, counter)) => found = Some(Workload { document, way, counter }),
            None if document.is_null() => {}
            None => {
                let what = kind.map_or("it has no `kind`".into(), |it| {
                    format!("its `kind` is `{}`", excerpt(it))
                });
                other.get_or_insert(Fault::at(document.line, format!("{what}; give {KINDS}")));
            }
        }
    }
    found.ok_or_else(|| other.unwrap_or_else(|| Fault::whole("it is empty")))
}

impl<'a> Workload<'a> {
    fn application(&self, cluster: &Cluster) -> Result<AppSpec, Fault> {
        let spec = required(&self.document, self.way)?;
        let template = if self.way.is_empty() { spec } else { required(spec, &["template"])? };
        let pod = self.pod(template)?;
        let config = cluster.describe_config();
        let mut app = place(&pod, &config).map_err(|cause| Fault::at(template.line, cause))?;
        let annotation = |key| find(template, &["metadata", "annotations", key])?.text();
        app.user = annotation(YUNIKORN_USER).and_then(user).unwrap_or_default();

        let doubts = [
            (find(spec, &["volumeClaimTemplates"]).is_some(), unmodelled::VOLUME_CLAIMS),
            (find(template, &["spec", "runtimeClassName"]).is_some(), "its runtime class"),
            (annotation(YUNIKORN_GANG).is_some(), "its task groups"),
            (is_repelled(template, &app.queue, &config), unmodelled::REPULSION),
        ];
        let root = query::queue(cluster, &QueuePath::root(), None);
        let has_slots = root.is_ok_and(|it| it.row.capacity.get(&ResourceName::pods()) > 0);
        for group in &mut app.groups {
            group.pending = self.count(spec)?;
            let unmodelled = &mut group.constraints.unmodelled;
            unmodelled.extend(doubts.iter().filter(|it| it.0).map(|it| it.1.into()));
            if !has_slots {
                group.resources.remove(&ResourceName::pods());
            }
        }
        Ok(app)
    }

    /// One of its pods, just made.
    fn pod(&self, template: &Value) -> Result<Pod, Fault> {
        let mut object = Object::deserialize(template)?;
        let given = |key| find(&self.document, &["metadata", key]).and_then(Value::text);
        object.metadata.name = given("name").or(given("generateName")).unwrap_or("new").into();
        object.metadata.namespace = given("namespace").unwrap_or_default().into();
        // A pod that was copied from a cluster has a node because it was given one there.
        let was_copied = !std::mem::take(&mut object.status).phase.is_empty();
        let node = std::mem::take(&mut object.spec.node_name);
        match kubernetes::convert(Kind::Pod, object) {
            Ok(Converted::Pod(mut pod)) => {
                if !was_copied && !node.is_empty() {
                    pod.constraints.any_of =
                        vec![NodeTerm { named: vec![node], ..Default::default() }];
                }
                Ok(pod)
            }
            other => Err(Fault::at(template.line, other.err().unwrap_or_default().join("; "))),
        }
    }

    /// How many pods it runs at once.
    fn count(&self, spec: &Value<'a>) -> Result<u32, Fault> {
        let number = |key: &str| {
            let read = |value: &Value| match value.integer::<u32>("a number of pods") {
                Ok(0) => {
                    Err(Fault::at(value.line, format!("{key}: with 0 there is no pod to try")))
                }
                outcome => outcome.map_err(|why| Fault::at(value.line, format!("{key}: {why}"))),
            };
            find(spec, &[key]).filter(|_| !self.way.is_empty()).map(read).transpose()
        };
        let count = number(self.counter)?.unwrap_or(1);
        Ok(number("completions")?.map_or(count, |all| count.min(all)))
    }
}

/// The pod as an application in the queue that its label or its namespace gives it.
fn place(pod: &Pod, config: &Config) -> Result<AppSpec, String> {
    let configured: Vec<_> = config.queues.iter().filter(|it| !it.automatic).cloned().collect();
    let workload = kubernetes::arrange(&configured, [pod].into_iter(), std::iter::empty());
    let first = workload.map_err(|error| error.to_string())?.apps.into_iter().next();
    let (mut app, _) = first.ok_or("it makes no pod")?;
    app.tags.insert("namespace".into(), pod.namespace.clone());
    if config.owner == Owner::YuniKorn {
        let label = pod.queue.as_ref().map(|it| QueuePath::lenient(&it.to_lowercase()));
        match label.transpose().map_err(|error| error.to_string())? {
            Some(path) => app.queue = path,
            None if !config.placement.is_empty() => app.queue = QueuePath::root(),
            None => {}
        }
    }
    Ok(app)
}

/// Whether the anti-affinity of some running pod is about pods with these labels.
fn is_repelled(template: &Value, queue: &QueuePath, config: &Config) -> bool {
    let labels = find(template, &["metadata", "labels"]);
    config.queues.iter().any(|other| {
        let mut terms = other.rules.repels.iter().filter(|it| it.anywhere || other.path == *queue);
        terms.any(|term| term.selector.matches(|key| labels?.get(key.as_str())?.text()))
    })
}

fn user(annotation: &str) -> Option<String> {
    let info: serde_json::Value = serde_json::from_str(annotation).ok()?;
    info.get("user")?.as_str().map(Into::into)
}

fn find<'v, 'a>(value: &'v Value<'a>, way: &[&str]) -> Option<&'v Value<'a>> {
    way.iter().try_fold(value, |value, key| value.get(key)).filter(|it| !it.is_null())
}

fn required<'v, 'a>(value: &'v Value<'a>, way: &[&str]) -> Result<&'v Value<'a>, Fault> {
    find(value, way).ok_or_else(|| Fault::at(value.line, format!("`{}` is missing", way.join("."))))
}
