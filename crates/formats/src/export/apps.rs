//! Applications and their tasks, as the export stores them.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::owner::{self, Figure};
use allot_model::report::{AppState, Reason};
use allot_model::{LabelKey, PartitionName, QueuePath, TaintEffect, spec};

use super::admission::AdmissionRequest;
use super::affinity::InterTaskRules;
use super::disruption::OnDrain;
use super::owner::ReportedField;
use super::values::{Amounts, List, Maybe, Milliseconds, Selector, maybe, mirror, mirror_enum};
use super::workload::{Hold, WaitingTask, Workload};

mirror!(App of spec::AppSpec {
    id: String,
    queue: QueuePath;
    user: String,
    priority: i32,
    partitions: Vec<PartitionName>,
    defaults: Constraints,
    tags: BTreeMap<String, String>,
    lease: Maybe<Milliseconds>,
    gang: bool,
    within: Option<LabelKey>,
    at: Milliseconds,
    message: Option<String>,
    observed: Maybe<ReportedStatus>,
    workload: Maybe<Workload>,
    groups: List<Group>,
});

mirror!(ReportedStatus of spec::ReportedStatus {
    state: AppState;
    name: Option<String>,
    kind: Option<String>,
    age_seconds: Option<u64>,
    preempted: u64,
    totals: Maybe<Totals>,
    admitted: bool,
    reservations: List<Reservation>,
    refusal: Option<Box<Reason>>,
    facts: List<ReportedField>,
    unreported: Maybe<UnreportedWork>,
});
maybe!(ReportedStatus => spec::ReportedStatus);

mirror!(UnreportedWork of owner::UnreportedWork {;
    figures: Vec<Figure>,
    cause: String,
    pending: Amounts,
});
maybe!(UnreportedWork => owner::UnreportedWork);

mirror!(Reservation of spec::Reservation {
    group: u32;
    node: Option<String>,
});

mirror!(Totals of spec::AppTotals {;
    running: u64,
    used: Amounts,
    partitions: Vec<PartitionName>,
});
maybe!(Totals => spec::AppTotals);

mirror!(Group of spec::GroupSpec {;
    name: String,
    resources: Amounts,
    constraints: Constraints,
    affinity as "neighbours": Maybe<InterTaskRules>,
    non_preemptible as "pinned": bool,
    never_preempts: bool,
    priority: Option<i32>,
    on_drain: OnDrain,
    hold as "held": Maybe<Hold>,
    admission: Maybe<AdmissionRequest>,
    partitions: Vec<PartitionName>,
    driver: bool,
    uncreated: bool,
    duration: Maybe<Milliseconds>,
    pending: u32,
    waiting: List<WaitingTask>,
    running: List<Task>,
    finished: u32,
    failed: u32,
});

mirror!(Task of spec::RunningTask {
    node: String;
    name: Option<Arc<str>>,
});

mirror!(Constraints of spec::Constraints {;
    selector: Selector,
    any_of: List<NodeTerm>,
    required: List<NodeRequirement>,
    tolerations: List<Toleration>,
    preferred: List<Preference>,
    unmodelled: Vec<String>,
});

mirror!(NodeRequirement of spec::NodeRequirement {
    origin: RequirementOrigin,
    name: String;
    any_of: List<NodeTerm>,
});

mirror_enum!(RequirementOrigin of spec::RequirementOrigin {
    BoundVolume,
    UnboundClaim,
    RuntimeClass,
    DeviceClaim,
});

mirror!(Preference of spec::Preference {
    weight: u8;
    selector: Selector,
});

mirror!(NodeTerm of spec::NodeTerm {;
    selector: Selector,
    named: Vec<String>,
    not_named: Vec<String>,
});

mirror!(Toleration of allot_model::Toleration {;
    key: Option<Arc<str>>,
    value: Option<Arc<str>>,
    effect: Option<TaintEffect>,
});
