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

/// What holds back one group's pods.
pub(super) struct Verdict {
    reason: &'static str,
    sentence: String,
    /// If more nodes would start only so many of them, what the others are told.
    beyond: Option<(u64, String)>,
}

impl Verdict {
    /// `None` if the group is about to start.
    pub fn of(cluster: &Cluster, app: &str, group: u32) -> Option<Self> {
        let mut stage = cluster.clone();
        stage.single_out(app, group);
        let answer = explain::why(&stage, app).ok()?;
        if matches!(answer.verdict, report::Verdict::Starts | report::Verdict::None) {
            return None;
        }
        let reason = reason(&answer);
        let ahead = answer.line.map(|line| line.demand_ahead).unwrap_or_default();
        let bound = (reason == UNSCHEDULABLE).then(|| stage.tasks_within_max(app, group, &ahead));
        let beyond = bound.flatten().map(|(tasks, queue)| {
            let more = format!("With more nodes, the max of {queue} would hold it back.");
            (tasks, format!("{} {more}", answer.summary))
        });
        Some(Self { reason, sentence: answer.summary, beyond })
    }

    pub fn rejected(cause: &str) -> Self {
        let stop = if cause.ends_with('?') { "" } else { "." };
        Self { reason: REJECTED, sentence: format!("It was rejected. {cause}{stop}"), beyond: None }
    }

    /// The reason and the sentence for the pod that has so many before it in its group.
    pub fn at(&self, place: u64) -> (&'static str, &str) {
        match self.beyond.as_ref().filter(|(within, _)| place >= *within) {
            Some((_, sentence)) => (WAITING_FOR_QUOTA, sentence),
            None => (self.reason, &self.sentence),
        }
    }
}

/// Of all that stands in the way, what no node would remove counts first.
fn reason(answer: &Explanation) -> &'static str {
    // A share of a pool with no ready node is nothing, and must not keep the pool from growing.
    let is_share_of_nothing = |it: &&Reason| it.code == ReasonCode::QueueMax && it.limit == Some(0);
    let lacks_nodes = answer.funnel.iter().any(|it| it.kind == StepKind::Ready && it.left == 0);
    let reasons = answer.reasons.iter().filter(|it| !(lacks_nodes && is_share_of_nothing(it)));
    let all: Vec<_> = reasons.filter_map(|it| reason_for(it.code)).collect();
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
        | TaskAntiAffinity | Spread => Some(UNSCHEDULABLE),
        NotModelled | Held => Some(WAITING),
        // These only go with other reasons.
        Preempting | BehindOthers => None,
    }
}
