//! Queues, with their guarantees and maxima as they were configured.

use allot_model::owner::QueueState;
use allot_model::{self as model, PartitionName, QueuePath, ResourceName, spec};
use serde::{Deserialize, Serialize};

use super::owner::OwnerFigures;
use super::policy::QueuePolicy;
use super::rules::OwnerRules;
use super::values::{Amount, Amounts, Factor, Map, mirror, mirror_enum};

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
    guaranteed: GuaranteeSetting,
    max: MaxSetting,
});

mirror_enum!(#[derive(Default)] GuaranteeSetting of model::Setting<model::Guarantee> {
    #[default] Unset,
    Every(value: Guarantee),
    Each(values: Map<ResourceName, Guarantee>),
});

mirror_enum!(#[derive(Default)] MaxSetting of model::Setting<model::Max> {
    #[default] Unset,
    Every(value: Max),
    Each(values: Map<ResourceName, Max>),
});

mirror_enum!(Guarantee of model::Guarantee {
    Amount(amount: Amount),
    Percent(percent: Factor),
    Weight(weight: Factor),
});

mirror_enum!(Max of model::Max { Amount(amount: Amount), Percent(percent: Factor) });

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
