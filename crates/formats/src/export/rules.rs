//! The rules of a cluster's own scheduler, as the export stores them.

use std::collections::BTreeMap;

use allot_model::{PartitionName, external_rules, submission};

use super::admission::AdmissionRules;
use super::disruption::DisruptionBudget;
use super::policy::{PlacementRule, Template};
use super::queues::Quota;
use super::submission::{AclEnforcement, NamespaceSettings, QueueRule, SubmitAcl};
use super::values::{Amounts, Factor, List, Map, Maybe, Selector, maybe, mirror};

mirror!(ExternalRules of external_rules::ExternalRules {;
    user_limits as "members": List<UserOrGroupLimit>,
    user_weights: Map<String, Factor>,
    active_waiting_users: Vec<String>,
    max_submitted: Option<u32>,
    max_submitted_per_user: Option<u32>,
    driver_limits: Map<PartitionName, DriverLimit>,
    percentages as "shares": Map<PartitionName, Quota>,
    memory_only: bool,
    whole_units: bool,
    unmodelled: Vec<String>,
    anti_affinity as "repels": List<AntiAffinityTerm>,
    admission: AdmissionRules,
    budgets: List<DisruptionBudget>,
    budgets_unread: bool,
    max_allocation: Amounts,
    min_allocation: Amounts,
    factor_binds_without_guarantee: bool,
    is_parent: bool,
    leaf_template: Maybe<Template>,
    parent_template: Maybe<Template>,
    acl: SubmitAcl,
    acl_enforcement: AclEnforcement,
    queue_rules: List<QueueRule>,
    unapplied_placement: List<PlacementRule>,
    namespaces: Maybe<Map<String, NamespaceSettings>>,
});
maybe!(Map<String, NamespaceSettings> => BTreeMap<String, submission::NamespaceSettings>);

mirror!(UserOrGroupLimit of external_rules::UserOrGroupLimit {
    name: String;
    group: bool,
    max: Amounts,
    max_applications: Option<u32>,
});

mirror!(DriverLimit of external_rules::DriverLimit {
    share: Factor;
    amount: Amounts,
    per_user: Amounts,
    base: Amounts,
});

mirror!(AntiAffinityTerm of external_rules::AntiAffinityTerm {;
    selector: Selector,
    all_namespaces as "anywhere": bool,
});
