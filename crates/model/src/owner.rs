//! A cluster's *owner* is the scheduler that runs it. This module holds what the owner reports,
//! unchanged. Allot shows that beside its own figures and never computes with it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::choice::choices;
use crate::semantics::Semantics;
use crate::{Limits, ResourceName, Resources, format};

/// The scheduler whose rules hold in a cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum Owner {
    /// Allot's own.
    #[default]
    Allot,
    /// Kubernetes, with namespaces as queues.
    Kubernetes,
    /// Apache YuniKorn.
    YuniKorn,
    /// YARN's CapacityScheduler.
    Yarn,
}

impl Owner {
    /// Its name in a sentence.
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
pub struct OwnerSpec {
    /// The name, which is only shown and stored.
    pub name: Owner,
    /// The rules, on which the core acts.
    pub semantics: Semantics,
}

impl OwnerSpec {
    /// Allot's own scheduler.
    pub const ALLOT: Self = Self { name: Owner::Allot, semantics: Semantics::ALLOT };
}

impl Default for OwnerSpec {
    fn default() -> Self {
        Self::ALLOT
    }
}

/// Whether a queue takes new applications. Those that it has go on either way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "lowercase")]
pub enum QueueState {
    /// It does.
    #[default]
    Open,
    /// It does not, and goes once its work has ended.
    Draining,
    /// It does not.
    Stopped,
}

choices!(QueueState { Open: "open", Draining: "draining", Stopped: "stopped" });

/// One figure or setting, as the owner gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
pub struct Fact {
    /// A stable name for programs, such as `absoluteCapacity`.
    pub key: String,
    /// Its name for people.
    pub title: String,
    /// Its value.
    pub value: FactValue,
}

impl Fact {
    /// A fact.
    pub fn new(key: &str, title: &str, value: FactValue) -> Self {
        Self { key: key.into(), title: title.into(), value }
    }
}

/// The value of a [`Fact`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub enum FactValue {
    /// Words.
    Text(String),
    /// Yes or no.
    Flag(bool),
    /// A number of things.
    Count(u64),
    /// A weight or a factor.
    Number(f64),
    /// A percentage; 100 is all. The fact's title says of what.
    Percent(f64),
    /// Amounts.
    Resources(Resources),
    /// There is no limit.
    Unlimited,
}

impl FactValue {
    /// The value as people read it.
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

/// What the owner says of one queue at one scope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct OwnerFigures {
    /// Its own headroom, by its own rules. It may be negative.
    pub headroom: Option<BTreeMap<ResourceName, i128>>,
    /// Its other figures, in the order in which to show them.
    pub facts: Vec<Fact>,
    /// Its users and groups, the greatest first.
    pub users: Vec<UserUsage>,
}

/// What one user or group has of a queue, and may have.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "openapi", derive(utoipa::ToSchema))]
#[serde(rename_all = "camelCase")]
pub struct UserUsage {
    /// The name; `*` is the limit for everyone not named.
    pub name: String,
    /// Whether it is a group's.
    pub group: bool,
    /// What it uses; `null` if the source does not say.
    pub used: Option<Resources>,
    /// The most that it may use. A resource that is not listed is unlimited.
    pub max: Limits,
    /// How many of its applications run; `null` if the source does not say.
    pub running_applications: Option<u64>,
    /// The most that may run; `null` is unlimited.
    pub max_applications: Option<u64>,
    /// Anything else that the owner says of it.
    pub facts: Vec<Fact>,
}
