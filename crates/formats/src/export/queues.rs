//! Queues, with their guarantees and maxima as they were configured.

use allot_model::owner::QueueState;
use allot_model::{self as model, PartitionName, QueuePath, ResourceName, spec};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::owner::OwnerFigures;
use super::policy::QueuePolicy;
use super::rules::OwnerRules;
use super::values::{Amount, Amounts, Map, mirror};

mirror!(Queue of spec::QueueSpec {
    path: QueuePath,
    preemptible: bool;
    quota: Quota,
    partitions: Map<PartitionName, Quota>,
    access: Option<Vec<PartitionName>>,
    provisioned: Option<Vec<PartitionName>>,
    default_partitions: Vec<PartitionName>,
    max_applications: Option<u32>,
    policy: QueuePolicy,
    automatic: bool,
    accounting: Accounting,
    rules: OwnerRules,
    notes: Vec<String>,
    state: QueueState,
    owner: OwnerFigures,
    owner_on: Map<PartitionName, OwnerFigures>,
});

mirror!(Quota of model::Quota {;
    guaranteed: Setting<Guarantee>,
    max: Setting<Max>,
});

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Setting<T> {
    #[default]
    Unset,
    Every(T),
    Each(Map<ResourceName, T>),
}

impl<A: Into<B>, B> From<model::Setting<A>> for Setting<B> {
    fn from(setting: model::Setting<A>) -> Self {
        match setting {
            model::Setting::Unset => Self::Unset,
            model::Setting::Every(value) => Self::Every(value.into()),
            model::Setting::Each(values) => Self::Each(values.into()),
        }
    }
}

impl<A: Into<B>, B> From<Setting<A>> for model::Setting<B> {
    fn from(setting: Setting<A>) -> Self {
        match setting {
            Setting::Unset => Self::Unset,
            Setting::Every(value) => Self::Every(value.into()),
            Setting::Each(values) => Self::Each(values.into()),
        }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Guarantee {
    Amount(Amount),
    Percent(Factor),
    Weight(Factor),
}

impl From<model::Guarantee> for Guarantee {
    fn from(guarantee: model::Guarantee) -> Self {
        match guarantee {
            model::Guarantee::Amount(amount) => Self::Amount(Amount(amount)),
            model::Guarantee::Percent(percent) => Self::Percent(Factor(percent)),
            model::Guarantee::Weight(weight) => Self::Weight(Factor(weight)),
        }
    }
}

impl From<Guarantee> for model::Guarantee {
    fn from(guarantee: Guarantee) -> Self {
        match guarantee {
            Guarantee::Amount(Amount(amount)) => Self::Amount(amount),
            Guarantee::Percent(Factor(percent)) => Self::Percent(percent),
            Guarantee::Weight(Factor(weight)) => Self::Weight(weight),
        }
    }
}

#[derive(PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Max {
    Amount(Amount),
    Percent(Factor),
}

impl From<model::Max> for Max {
    fn from(max: model::Max) -> Self {
        match max {
            model::Max::Amount(amount) => Self::Amount(Amount(amount)),
            model::Max::Percent(percent) => Self::Percent(Factor(percent)),
        }
    }
}

impl From<Max> for model::Max {
    fn from(max: Max) -> Self {
        match max {
            Max::Amount(Amount(amount)) => Self::Amount(amount),
            Max::Percent(Factor(percent)) => Self::Percent(percent),
        }
    }
}

/// A decimal as text, so that nothing rounds it.
#[derive(PartialEq)]
pub(super) struct Factor(model::Factor);

impl From<model::Factor> for Factor {
    fn from(factor: model::Factor) -> Self {
        Self(factor)
    }
}

impl From<Factor> for model::Factor {
    fn from(factor: Factor) -> Self {
        factor.0
    }
}

impl Serialize for Factor {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(&self.0)
    }
}

impl<'de> Deserialize<'de> for Factor {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        String::deserialize(deserializer)?.parse().map(Self).map_err(D::Error::custom)
    }
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum Accounting {
    #[default]
    Placed,
    Admitted(Amounts),
}

impl From<spec::Accounting> for Accounting {
    fn from(accounting: spec::Accounting) -> Self {
        match accounting {
            spec::Accounting::Placed => Self::Placed,
            spec::Accounting::Admitted { reported } => Self::Admitted(reported.into()),
        }
    }
}

impl From<Accounting> for spec::Accounting {
    fn from(accounting: Accounting) -> Self {
        match accounting {
            Accounting::Placed => Self::Placed,
            Accounting::Admitted(reported) => Self::Admitted { reported: reported.into() },
        }
    }
}
