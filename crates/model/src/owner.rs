//! A cluster's *owner* is the scheduler that runs it. This module holds what the owner reports,
//! unchanged. Allot shows that beside its own figures and never computes with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::choice::choices;
use crate::semantics::Semantics;
use crate::{Limits, ResourceName, Resources, format};

/// The scheduler that runs a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Owner))]
#[serde(rename_all = "lowercase")]
pub enum SchedulerKind {
    /// Allot's own scheduler.
    #[default]
    Allot,
    /// Kubernetes, with namespaces as queues.
    Kubernetes,
    /// Apache YuniKorn.
    YuniKorn,
    /// YARN's CapacityScheduler.
    Yarn,
}

impl SchedulerKind {
    pub const ALL: [Self; 4] = [Self::Allot, Self::Kubernetes, Self::YuniKorn, Self::Yarn];

    pub fn title(self) -> &'static str {
        match self {
            Self::Allot => "Allot",
            Self::Kubernetes => "Kubernetes",
            Self::YuniKorn => "YuniKorn",
            Self::Yarn => "YARN",
        }
    }
}

/// A scheduler's name together with its rules, so that neither can be set without the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SchedulerProfile {
    /// Only shown and stored; the core acts on `semantics` alone.
    pub name: SchedulerKind,
    pub semantics: Semantics,
}

impl SchedulerProfile {
    pub const ALLOT: Self = Self { name: SchedulerKind::Allot, semantics: Semantics::ALLOT };
}

impl Default for SchedulerProfile {
    fn default() -> Self {
        Self::ALLOT
    }
}

/// Whether a queue accepts new applications. Existing ones continue in every state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum QueueState {
    /// It accepts new applications.
    #[default]
    Open,
    /// It accepts none, and is removed once its work has ended.
    Draining,
    /// It accepts none.
    Stopped,
}

choices!(QueueState { Open: "open", Draining: "draining", Stopped: "stopped" });

/// A figure or setting, as the cluster's own scheduler reports it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = Fact))]
pub struct ReportedField {
    /// A stable name for programs, such as `absoluteCapacity`.
    pub key: String,
    /// The display name.
    pub title: String,
    /// Its value.
    pub value: FieldValue,
}

impl ReportedField {
    pub fn new(key: &str, title: &str, value: FieldValue) -> Self {
        Self { key: key.into(), title: title.into(), value }
    }
}

/// The value of a [`ReportedField`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema), schema(as = FactValue))]
#[serde(rename_all = "camelCase")]
pub enum FieldValue {
    /// Free text.
    Text(String),
    /// Yes or no.
    Flag(bool),
    /// A number of things.
    Count(u64),
    /// A weight or a factor.
    Number(f64),
    /// A percentage; 100 is all. The field's title says of what.
    Percent(f64),
    /// Amounts.
    Resources(Resources),
    /// There is no limit.
    Unlimited,
}

impl FieldValue {
    pub fn describe(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Flag(flag) => if *flag { "yes" } else { "no" }.into(),
            Self::Count(count) => format::integer((*count).into()),
            Self::Number(number) => format::number(*number),
            Self::Percent(percent) => format::number(*percent) + "%",
            Self::Resources(amounts) if amounts.is_zero() => "0".into(),
            Self::Resources(amounts) => format::resources(amounts),
            Self::Unlimited => format::NOT_APPLICABLE.into(),
        }
    }
}

/// What the owner reports for one queue, across the cluster or on one partition.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ReportedStats {
    /// The headroom by the owner's rules. It may be negative.
    pub headroom: Option<BTreeMap<ResourceName, i128>>,
    /// In display order.
    pub facts: Vec<ReportedField>,
    /// Users and groups, the largest first.
    pub users: Vec<UserUsage>,
}

/// One user's or group's usage and limits in a queue.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct UserUsage {
    /// The name; `*` is the limit for everyone not named.
    pub name: String,
    /// Whether `name` is a group.
    pub group: bool,
    /// What it uses; `null` if the source does not say.
    pub used: Option<Resources>,
    /// The most that it may use. A resource that is not listed is unlimited.
    pub max: Limits,
    /// How many of its applications run; `null` if the source does not say.
    pub running_applications: Option<u64>,
    /// The most that may run; `null` is unlimited.
    pub max_applications: Option<u64>,
    /// Other figures that the cluster's own scheduler reports for this user or group.
    pub facts: Vec<ReportedField>,
}

/// A figure of a queue or of an application, which a source may hide or omit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub enum Figure {
    /// What running tasks request.
    Used,
    /// What waiting tasks ask for.
    Pending,
    /// How many tasks run.
    RunningTasks,
    /// How many tasks wait, and what each one asks for.
    PendingTasks,
    /// How many tasks were preempted.
    PreemptedTasks,
    /// An application's leaf queue. The queue that is given is then one above it.
    Queue,
    /// A queue's guarantee.
    Guaranteed,
    /// A queue's max.
    Max,
    /// How much more a queue can get.
    Headroom,
}

impl Figure {
    /// How a figure that is not known is shown.
    pub const UNKNOWN: &str = "unknown";
}

/// What a source hides or omits of one application.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct UnreportedWork {
    pub figures: Vec<Figure>,
    /// Why, and what would reveal them: a sentence with no full stop.
    pub cause: String,
    /// The sum that its waiting tasks ask for, where no group describes them.
    pub pending: Resources,
}

impl UnreportedWork {
    /// Whether tasks wait, or may wait, that no group describes.
    pub fn may_wait(&self) -> bool {
        self.figures.contains(&Figure::PendingTasks)
    }
}
