//! Queues, with their guarantees and maxima as they were configured.

use std::collections::BTreeMap;

use allot_model::owner::{Figure, QueueState};
use allot_model::{self as model, PartitionName, QueuePath, ResourceName, spec};
use serde::{Deserialize, Serialize};

use super::owner::ReportedStats;
use super::policy::QueuePolicy;
use super::rules::ExternalRules;
use super::values::{Amount, Amounts, Factor, Map, mirror, mirror_enum};

mirror!(Queue of spec::QueueSpec {
    path: QueuePath,
    preemptible: bool;
    quota: Quota,
    partitions: Map<PartitionName, Quota>,
    access: Option<Vec<PartitionName>>,
    capacity_on as "provisioned": Option<Vec<PartitionName>>,
    default_partitions: Vec<PartitionName>,
    max_applications: Option<u32>,
    policy: QueuePolicy,
    automatic: bool,
    accounting: QuotaAccounting,
    rules: ExternalRules,
    notes: Vec<String>,
    state: QueueState,
    owner: ReportedStats,
    owner_by_partition as "ownerOn": Map<PartitionName, ReportedStats>,
    unreported: BTreeMap<PartitionName, Vec<Figure>>,
});

mirror!(Quota of model::Quota {;
    guaranteed: GuaranteeSetting,
    max: MaxSetting,
});

mirror_enum!(#[derive(Default)] GuaranteeSetting of model::PerResource<model::Guarantee> {
    #[default] Unset,
    #[serde(rename = "every")] All(value: Guarantee),
    #[serde(rename = "each")] ByResource(values: Map<ResourceName, Guarantee>),
});

mirror_enum!(#[derive(Default)] MaxSetting of model::PerResource<model::Max> {
    #[default] Unset,
    #[serde(rename = "every")] All(value: Max),
    #[serde(rename = "each")] ByResource(values: Map<ResourceName, Max>),
});

mirror_enum!(Guarantee of model::Guarantee {
    Amount(amount: Amount),
    Percent(percent: Factor),
    Weight(weight: Factor),
});

mirror_enum!(Max of model::Max { Amount(amount: Amount), Percent(percent: Factor) });

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
enum QuotaAccounting {
    #[default]
    Placed,
    Admitted(Amounts),
}

impl From<spec::QuotaAccounting> for QuotaAccounting {
    fn from(accounting: spec::QuotaAccounting) -> Self {
        match accounting {
            spec::QuotaAccounting::Placed => Self::Placed,
            spec::QuotaAccounting::Admitted { reported } => Self::Admitted(reported.into()),
        }
    }
}

impl From<QuotaAccounting> for spec::QuotaAccounting {
    fn from(accounting: QuotaAccounting) -> Self {
        match accounting {
            QuotaAccounting::Placed => Self::Placed,
            QuotaAccounting::Admitted(reported) => Self::Admitted { reported: reported.into() },
        }
    }
}
