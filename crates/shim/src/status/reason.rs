//! The reason and the message of a waiting pod's `PodScheduled` condition.
//!
//! Invariant: the reason is `Unschedulable` only if more nodes would start the pod, since
//! autoscalers add nodes for that reason and for no other.

use allot_core::{Cluster, explain};
use allot_model::report::{self, Explanation, Reason, ReasonCode, StepKind};

const UNSCHEDULABLE: &str = "Unschedulable";
const WAITING_FOR_QUOTA: &str = "WaitingForQuota";
const REJECTED: &str = "Rejected";
pub(crate) const WAITING: &str = "Waiting";

/// Why the pods of one group are pending.
pub(super) struct PendingReason {
    reason: &'static str,
    message: String,
    /// If the queue's max would admit only some of the pods even with more nodes: how many, and the
    /// message for the rest.
    over_max: Option<(u64, String)>,
}

impl PendingReason {
    /// `None` if the group is about to start.
    pub fn of(cluster: &Cluster, app: &str, group: u32) -> Option<Self> {
        let mut trial = cluster.clone();
        trial.keep_only_group(app, group);
        let answer = explain::why(&trial, app).ok()?;
        if matches!(answer.verdict, report::Verdict::Starts | report::Verdict::None) {
            return None;
        }
        let reason = reason(&answer);
        let ahead = answer.line.map(|line| line.demand_ahead).unwrap_or_default();
        let bound = (reason == UNSCHEDULABLE).then(|| trial.tasks_within_max(app, group, &ahead));
        let over_max = bound.flatten().map(|(tasks, queue)| {
            let more = format!("With more nodes, the max of {queue} would hold it back.");
            (tasks, format!("{} {more}", answer.summary))
        });
        Some(Self { reason, message: answer.summary, over_max })
    }

    pub fn rejected(cause: &str) -> Self {
        let stop = if cause.ends_with('?') { "" } else { "." };
        let message = format!("It was rejected. {cause}{stop}");
        Self { reason: REJECTED, message, over_max: None }
    }

    /// The reason and the message for the pod at `position` in its group, counted from 0.
    pub fn at(&self, position: u64) -> (&'static str, &str) {
        match self.over_max.as_ref().filter(|(within, _)| position >= *within) {
            Some((_, message)) => (WAITING_FOR_QUOTA, message),
            None => (self.reason, &self.message),
        }
    }
}

/// Picks one reason. Those that more nodes would not remove take precedence.
fn reason(answer: &Explanation) -> &'static str {
    // A percentage of a pool with no ready node is zero. Reporting that as a quota would keep an
    // autoscaler from growing the pool.
    let is_share_of_nothing =
        |reason: &&Reason| reason.code == ReasonCode::QueueMax && reason.limit == Some(0);
    let lacks_nodes =
        answer.funnel.iter().any(|step| step.kind == StepKind::Ready && step.left == 0);
    let reasons =
        answer.reasons.iter().filter(|reason| !(lacks_nodes && is_share_of_nothing(reason)));
    let all: Vec<_> = reasons.filter_map(|reason| reason_for(reason.code)).collect();
    let first = [REJECTED, WAITING, WAITING_FOR_QUOTA, UNSCHEDULABLE];
    first.into_iter().find(|reason| all.contains(reason)).unwrap_or(WAITING)
}

fn reason_for(code: ReasonCode) -> Option<&'static str> {
    use ReasonCode::*;

    match code {
        Rejected | UnknownPartition | NoAccess | QueueStopped | GangOverMax => Some(REJECTED),
        QueueClosed | NoCapacity | QueueMax | ApplicationCap | UserApplicationCap | UserLimit
        | UserTurn | DriverShare => Some(WAITING_FOR_QUOTA),
        EmptyPartition | NoMatchingNode | NodesNotReady | UntoleratedTaint | TooLarge | NoRoom
        | Fragmentation | GangShort | Reserving | ReservedForOthers | PortTaken | TaskAffinity
        | TaskAntiAffinity | Spread | VolumeNodes | AttachLimit | RuntimeClass => {
            Some(UNSCHEDULABLE)
        }
        NotModelled | SchedulingGate | SchedulingGroup | OtherScheduler | Suspended | Deleted
        | ImagePull | NotStarted | VolumeClaim | DeviceClaim | QuotaTerm | LimitRange
        | AdmissionRefused | Nominated | Held => Some(WAITING),
        // These only go with other reasons.
        Preempting | BehindOthers => None,
    }
}
