//! The kinds of workload that a manifest may hold, each as the sets of pods that it would make.

use allot_formats::FileError;
use allot_formats::syntax::Value;

use super::value::{set_text, text_at};
use super::{builtin, operators, spark};

type Reader = for<'a> fn(&Value<'a>, &mut WorkloadManifest<'a>) -> Result<(), FileError>;

/// Each kind, its API group, and what reads its `spec`.
const KINDS: &[(&str, &str, Reader)] = &[
    ("Pod", "", builtin::pod),
    ("Job", "batch", builtin::job),
    ("CronJob", "batch", builtin::cron_job),
    ("Deployment", "apps", builtin::deployment),
    ("StatefulSet", "apps", builtin::stateful_set),
    ("DaemonSet", "apps", builtin::daemon_set),
    ("ReplicaSet", "apps", builtin::replica_set),
    ("ReplicationController", "", builtin::replica_set),
    ("SparkApplication", "sparkoperator.k8s.io", spark::application),
    ("ScheduledSparkApplication", "sparkoperator.k8s.io", spark::scheduled),
    ("PyTorchJob", "kubeflow.org", operators::training_job),
    ("TFJob", "kubeflow.org", operators::training_job),
    ("XGBoostJob", "kubeflow.org", operators::training_job),
    ("PaddleJob", "kubeflow.org", operators::training_job),
    ("JAXJob", "kubeflow.org", operators::training_job),
    ("MPIJob", "kubeflow.org", operators::training_job),
    ("RayCluster", "ray.io", operators::ray_cluster),
    ("RayJob", "ray.io", operators::ray_job),
    ("RayService", "ray.io", operators::ray_service),
    ("JobSet", "jobset.x-k8s.io", operators::job_set),
];

pub(super) struct WorkloadManifest<'a> {
    pub document: Value<'a>,
    pub kind: &'static str,
    /// The kind's API group; empty for the core group.
    pub group: &'static str,
    pub name: String,
    pub namespace: String,
    pub sets: Vec<PodSet<'a>>,
    /// Whether its controller makes no pod for now.
    pub is_suspended: bool,
}

/// The pods of one template.
pub(super) struct PodSet<'a> {
    /// A pod's `metadata` and `spec`.
    pub template: Value<'a>,
    pub replicas: Replicas<'a>,
    /// Whether its pods are created only once those of the sets before it run.
    pub follows: bool,
    /// A rule of its controller's that Allot does not model, as a noun phrase.
    pub unmodelled: Option<&'static str>,
}

pub(super) enum Replicas<'a> {
    Count(u32),
    /// One on each node that the template selects and tolerates.
    EachNode,
    /// A StatefulSet's pods. Each has a claim of its own from each of `claims`.
    Numbered {
        first: u32,
        count: u32,
        claims: Vec<Value<'a>>,
        is_ordered: bool,
    },
}

impl<'a> WorkloadManifest<'a> {
    /// `None` if `document` is of no kind that Allot takes as a workload.
    pub fn read(document: &Value<'a>) -> Result<Option<Self>, FileError> {
        let stated = text_at(document, &["kind"]);
        let group = text_at(document, &["apiVersion"]).and_then(|version| version.split_once('/'));
        let is_match = |&&(kind, own_group, _): &&(&str, &str, Reader)| {
            Some(kind) == stated && group.is_none_or(|(group, _)| group == own_group)
        };
        let Some(&(kind, group, read)) = KINDS.iter().find(is_match) else { return Ok(None) };
        let metadata = |key| text_at(document, &["metadata", key]);
        let name = metadata("name").or(metadata("generateName")).unwrap_or("new");
        let mut workload = Self {
            document: document.clone(),
            kind,
            group,
            name: name.into(),
            namespace: metadata("namespace").unwrap_or("default").into(),
            sets: Vec::new(),
            is_suspended: false,
        };
        read(document, &mut workload)?;
        Ok(Some(workload))
    }

    pub fn has_pods(&self) -> bool {
        self.sets.iter().any(|set| !set.is_empty())
    }
}

impl<'a> PodSet<'a> {
    pub fn new(template: &Value<'a>, replicas: Replicas<'a>) -> Self {
        Self { template: template.clone(), replicas, follows: false, unmodelled: None }
    }

    /// Adds a label that the controller gives its pods.
    pub fn labelled(mut self, key: &str, value: &str) -> Self {
        set_text(&mut self.template, &["metadata", "labels", key], value);
        self
    }

    /// The volume claims and the resource claims that its template names, and does not make.
    pub fn named_claims(&self) -> impl Iterator<Item = &str> {
        let each = |list: &str, path: &'static [&'static str]| {
            let items =
                self.template.find(&["spec", list]).and_then(Value::list).unwrap_or_default();
            items.iter().filter_map(move |item| text_at(item, path))
        };
        each("volumes", &["persistentVolumeClaim", "claimName"])
            .chain(each("resourceClaims", &["resourceClaimName"]))
    }

    pub fn is_empty(&self) -> bool {
        matches!(self.replicas, Replicas::Count(0) | Replicas::Numbered { count: 0, .. })
    }
}

/// The kinds, as a phrase that follows "give".
pub fn kinds_phrase() -> String {
    let names: Vec<_> = KINDS.iter().map(|(kind, ..)| *kind).collect();
    let (last, others) = names.split_last().unwrap_or((&"", &[]));
    format!("a {} or {last}", others.join(", "))
}
