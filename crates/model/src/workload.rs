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
    pub stalled: Vec<StalledTask>,
    /// The latest that a node autoscaler has said about one of its waiting tasks.
    pub autoscaler_message: Option<String>,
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
