//! The fields of quotas and LimitRanges that Allot reads.

use std::collections::BTreeMap;

use crate::objects::schema::{LabelSelector, ObjectMeta, ResourceList, empty_if_null};

crate::api_types! {
    struct ResourceQuota {
        metadata: ObjectMeta,
        spec: QuotaSpec,
        status: QuotaStatus,
    }

    struct QuotaSpec {
        hard: ResourceList,
        scopes: Vec<String>,
        scope_selector: ScopeSelector,
    }

    struct ScopeSelector {
        match_expressions: Vec<ScopeRequirement>,
    }

    struct ScopeRequirement {
        scope_name: String,
        operator: String,
        values: Vec<String>,
    }

    struct QuotaStatus {
        hard: ResourceList,
        used: ResourceList,
    }

    /// OpenShift's ClusterResourceQuota, or its AppliedClusterResourceQuota in one namespace.
    struct ClusterQuota {
        metadata: ObjectMeta,
        spec: ClusterQuotaSpec,
        status: ClusterQuotaStatus,
    }

    struct ClusterQuotaSpec {
        selector: NamespaceSelector,
        quota: QuotaSpec,
    }

    struct NamespaceSelector {
        labels: Option<LabelSelector>,
        annotations: BTreeMap<String, String>,
    }

    struct ClusterQuotaStatus {
        total: QuotaStatus,
        namespaces: Vec<NamespaceStatus>,
    }

    struct NamespaceStatus {
        namespace: String,
    }

    struct LimitRange {
        metadata: ObjectMeta,
        spec: LimitRangeSpec,
    }

    struct LimitRangeSpec {
        limits: Vec<LimitRangeItem>,
    }

    struct LimitRangeItem {
        r#type: String,
        min: ResourceList,
        max: ResourceList,
        default: ResourceList,
        default_request: ResourceList,
        max_limit_request_ratio: ResourceList,
    }
}
