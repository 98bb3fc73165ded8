//! Who schedules a cluster, and so whether it has a clock and whose rules it enforces.

use allot_model::Nouns;
use allot_model::owner::SchedulerKind;
use allot_model::semantics::Semantics;

use super::Cluster;
use crate::state::ClusterTime;

/// What Allot does with a cluster.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Mode {
    /// Allot only reads it, from files or from its owner. It has no clock and logs no events.
    ReadOnly,
    /// Allot schedules it and ends its tasks. A victim, or a task on a node that is down, waits
    /// again.
    Standalone { now: ClusterTime },
    /// Allot schedules it, but another system runs the tasks and reports when they end. There is
    /// no clock until the caller first tells the time.
    ExternalRuntime { now: Option<ClusterTime> },
    /// A trial copy of a cluster that another scheduler owns, which enforces that owner's rules.
    Estimate { now: ClusterTime },
}

impl Mode {
    /// This mode with its clock at `now`. Allot schedules a read-only cluster that is given a
    /// clock.
    pub fn at(self, now: ClusterTime) -> Self {
        match self {
            Self::ReadOnly | Self::Standalone { .. } => Self::Standalone { now },
            Self::ExternalRuntime { .. } => Self::ExternalRuntime { now: Some(now) },
            Self::Estimate { .. } => Self::Estimate { now },
        }
    }

    pub fn has_external_runtime(self) -> bool {
        matches!(self, Self::ExternalRuntime { .. })
    }
}

impl Cluster {
    /// The scheduler that runs the cluster. It is only to be shown: rules come from `Semantics`.
    pub fn scheduler(&self) -> SchedulerKind {
        self.tree.owner.name
    }

    /// What that scheduler's users call queues, applications and the like.
    pub fn nouns(&self) -> &'static Nouns {
        Nouns::of(self.scheduler())
    }

    /// The time of the latest [`Cluster::advance`]; `None` for a read-only cluster.
    pub fn now(&self) -> Option<ClusterTime> {
        match self.mode {
            Mode::ReadOnly => None,
            Mode::ExternalRuntime { now } => now,
            Mode::Standalone { now } | Mode::Estimate { now } => Some(now),
        }
    }

    /// The time, which is 0 for a cluster that has no clock.
    pub(crate) fn now_or_zero(&self) -> ClusterTime {
        self.now().unwrap_or_default()
    }

    /// The rules that decide what starts: Allot's, except in an estimate, whoever wrote the
    /// configuration.
    pub(crate) fn enforced_rules(&self) -> &Semantics {
        match self.mode {
            Mode::Estimate { .. } => &self.tree.owner.semantics,
            _ => &Semantics::ALLOT,
        }
    }

    /// From now on another system runs the tasks. So a victim does not wait again, and tasks stay
    /// on a node that is down, until that system says otherwise.
    pub fn use_external_runtime(&mut self) {
        self.mode = Mode::ExternalRuntime { now: self.now() };
    }
}
