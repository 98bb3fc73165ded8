//! The rules of a cluster's own scheduler, as the export stores them.

use allot_model::{PartitionName, external_rules};
use serde::{Deserialize, Serialize};

use super::admission::AdmissionRules;
use super::disruption::DisruptionBudget;
use super::queues::Quota;
use super::values::{Amounts, Factor, List, Map, is_default, mirror};

/// Declared without `mirror!`, since it has a field that the model lacks.
#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct ExternalRules {
    #[serde(rename = "members", skip_serializing_if = "is_default")]
    user_limits: List<UserOrGroupLimit>,
    #[serde(skip_serializing_if = "is_default")]
    user_weights: Map<String, Factor>,
    #[serde(skip_serializing_if = "is_default")]
    max_submitted: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    max_submitted_per_user: Option<u32>,
    #[serde(skip_serializing_if = "is_default")]
    driver_limits: Map<PartitionName, DriverLimit>,
    #[serde(rename = "shares", skip_serializing_if = "is_default")]
    percentages: Map<PartitionName, Quota>,
    #[serde(skip_serializing_if = "is_default")]
    memory_only: bool,
    #[serde(skip_serializing_if = "is_default")]
    whole_units: bool,
    #[serde(skip_serializing_if = "is_default")]
    unmodelled: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    admission: AdmissionRules,
    #[serde(skip_serializing_if = "is_default")]
    budgets: List<DisruptionBudget>,
    #[serde(skip_serializing_if = "is_default")]
    budgets_unread: bool,
    /// Version 1 has the anti-affinity terms of a queue's running pods here, without their nodes.
    #[serde(skip_serializing)]
    pub repels: Vec<AntiAffinityTerm>,
}

#[derive(Default, PartialEq, Deserialize)]
#[serde(default)]
pub(super) struct AntiAffinityTerm {
    /// Whether it also selects pods of other namespaces.
    pub anywhere: bool,
}

impl From<external_rules::ExternalRules> for ExternalRules {
    fn from(model: external_rules::ExternalRules) -> Self {
        Self {
            user_limits: model.user_limits.into(),
            user_weights: model.user_weights.into(),
            max_submitted: model.max_submitted,
            max_submitted_per_user: model.max_submitted_per_user,
            driver_limits: model.driver_limits.into(),
            percentages: model.percentages.into(),
            memory_only: model.memory_only,
            whole_units: model.whole_units,
            unmodelled: model.unmodelled,
            admission: model.admission.into(),
            budgets: model.budgets.into(),
            budgets_unread: model.budgets_unread,
            repels: Vec::new(),
        }
    }
}

impl From<ExternalRules> for external_rules::ExternalRules {
    fn from(saved: ExternalRules) -> Self {
        Self {
            user_limits: saved.user_limits.into(),
            user_weights: saved.user_weights.into(),
            max_submitted: saved.max_submitted,
            max_submitted_per_user: saved.max_submitted_per_user,
            driver_limits: saved.driver_limits.into(),
            percentages: saved.percentages.into(),
            memory_only: saved.memory_only,
            whole_units: saved.whole_units,
            unmodelled: saved.unmodelled,
            admission: saved.admission.into(),
            budgets: saved.budgets.into(),
            budgets_unread: saved.budgets_unread,
        }
    }
}

mirror!(UserOrGroupLimit of external_rules::UserOrGroupLimit {
    name: String;
    group: bool,
    max: Amounts,
    max_applications: Option<u32>,
});

mirror!(DriverLimit of external_rules::DriverLimit {
    share: Factor;
    amount: Amounts,
    base: Amounts,
});
