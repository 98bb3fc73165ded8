//! What a source knows of an application beyond its tasks' demands.

use crate::report::ReasonCode;

/// The object that an application's owners created, such as a Deployment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Workload {
    /// In the source's own word; empty if it has none.
    pub kind: String,
    /// In seconds since 1970.
    pub created: Option<u64>,
    /// Other names that find the application, without their namespace: the owners between it and
    /// its tasks, and the tasks that have ended.
    pub aliases: Vec<String>,
    /// Whether its tasks end by themselves, as a Job's do.
    pub runs_to_completion: bool,
    pub stalled: Vec<StalledTask>,
    /// Tasks that run but are not ready, and so do not count as healthy for a disruption budget.
    pub unready: Vec<String>,
    /// The latest that a node autoscaler has said about one of its waiting tasks.
    pub autoscaler_message: Option<String>,
}

impl Workload {
    /// Whether `word` names its kind, as kubectl would read it: `deploy`, `deployments.apps`.
    pub fn is_of_kind(&self, word: &str) -> bool {
        !self.kind.is_empty() && names_kind(word, &self.kind.to_ascii_lowercase())
    }
}

/// What the `KIND` of `KIND/NAME` can mean below an application's top owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NamedKind {
    Task,
    /// A kind that may stand between an application and its tasks.
    Owner,
}

impl NamedKind {
    pub fn of(word: &str) -> Option<Self> {
        const OWNERS: [&str; 8] = [
            "replicaset",
            "replicationcontroller",
            "job",
            "jobset",
            "deployment",
            "statefulset",
            "raycluster",
            "sparkapplication",
        ];
        if names_kind(word, "pod") {
            return Some(Self::Task);
        }
        OWNERS.iter().any(|kind| names_kind(word, kind)).then_some(Self::Owner)
    }
}

/// Whether `word` is `kind`, its plural or its short name, with or without an API group. `kind` is
/// in lower case.
fn names_kind(word: &str, kind: &str) -> bool {
    let word = word.split('.').next().unwrap_or(word).to_ascii_lowercase();
    let word = match word.as_str() {
        "po" => "pod",
        "rs" => "replicaset",
        "rc" => "replicationcontroller",
        "deploy" => "deployment",
        "sts" => "statefulset",
        "ds" => "daemonset",
        "cj" => "cronjob",
        "sparkapp" => "sparkapplication",
        word => word,
    };
    matches!(word.strip_prefix(kind), Some("" | "s" | "es"))
}

/// A task that holds room on its node but does not run, such as a pod whose image cannot be pulled.
#[derive(Clone, Debug, PartialEq)]
pub struct StalledTask {
    pub name: String,
    pub node: String,
    pub cause: Hold,
}

/// A waiting task that has a name of its own, such as a pending pod.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct WaitingTask {
    pub name: String,
    /// What its scheduler says of it.
    pub message: Option<String>,
    /// The node on which its scheduler has preempted for it, and keeps room.
    pub nominated: Option<String>,
}

/// Why a task does not start, whatever room the nodes have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Hold {
    pub code: ReasonCode,
    /// A sentence that names the cause: the gate, the claim, the scheduler.
    pub message: String,
}

impl Hold {
    pub fn new(code: ReasonCode, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}
