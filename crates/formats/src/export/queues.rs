//! Queues, with their guarantees and maxima as they were configured.

use allot_model::owner::QueueState;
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
});

/// Where a file has anti-affinity terms that cannot be applied, no new work is said to start.
pub(super) fn open(saved: Vec<Queue>) -> Vec<spec::QueueSpec> {
    let is_anywhere = saved.iter().flat_map(|queue| &queue.rules.repels).any(|term| term.anywhere);
    let open = |queue: Queue| {
        let is_repelled = match is_anywhere {
            true => queue.path == QueuePath::root(),
            false => !queue.rules.repels.is_empty(),
        };
        let mut spec = spec::QueueSpec::from(queue);
        if is_repelled {
            let rule = "the anti-affinity of running pods, which this older export lacks";
            spec.rules.unmodelled.push(rule.into());
        }
        spec
    };
    saved.into_iter().map(open).collect()
}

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn anti_affinity_of_version_1_makes_the_queues_that_it_may_bind_unknown() {
        for (anywhere, expected) in [(false, [0, 1, 0]), (true, [1, 0, 0])] {
            let term = format!(r#"{{"selector": [["app", "exists"]], "anywhere": {anywhere}}}"#);
            let saved = format!(
                r#"[{{"path": "root", "preemptible": true}},
                    {{"path": "root.a", "preemptible": true, "rules": {{"repels": [{term}]}}}},
                    {{"path": "root.b", "preemptible": true}}]"#
            );
            let queues = open(serde_json::from_str(&saved).unwrap());
            let unmodelled = queues.iter().map(|queue| queue.rules.unmodelled.len());
            assert_eq!(unmodelled.collect::<Vec<_>>(), expected);
        }
    }
}
