//! Converts ResourceQuotas, OpenShift's cluster quotas and LimitRanges.

use std::collections::{BTreeMap, BTreeSet};

use allot_formats::FileError;
use allot_formats::syntax::Fragment;
use allot_model::admission::{
    AdmissionQuota, Measure, NameMatch, QuotaScope, QuotaTerm, SizeBound, Subject, unit_of,
};
use allot_model::{Amount, ResourceName, Selector};

use super::schema::{
    ClusterQuota, LimitRange, LimitRangeItem, QuotaSpec, QuotaStatus, ResourceQuota,
};
use crate::objects::kind::ObjectKind;
use crate::objects::{FieldErrors, InvalidValue, label_selector};

/// A quota or a LimitRange.
#[derive(Debug, PartialEq)]
pub struct Policy {
    pub(super) namespace: String,
    pub(super) rule: Rule,
}

#[derive(Debug, PartialEq)]
pub(super) enum Rule {
    Quota(AdmissionQuota),
    ClusterQuota(AdmissionQuota, NamespaceSelection),
    LimitRange(Vec<SizeBound>),
}

/// The namespaces of a ClusterResourceQuota.
#[derive(Debug, PartialEq)]
pub(super) struct NamespaceSelection {
    pub labels: Selector,
    pub annotations: BTreeMap<String, String>,
    /// Those that its status lists.
    pub listed: BTreeSet<String>,
}

impl Policy {
    /// Empty for a ClusterResourceQuota.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }
}

/// `kind` is a LimitRange, or one of the three kinds of quota.
pub fn convert(
    kind: ObjectKind,
    fragment: Fragment<'_>,
    errors: &mut FieldErrors,
) -> Result<Policy, FileError> {
    Ok(match kind {
        ObjectKind::LimitRange => {
            let LimitRange { metadata, spec } = fragment.parse()?;
            // Of one LimitRange's defaults the last counts, and of a queue's the first.
            let items = spec.limits.iter().rev();
            let bounds = items.flat_map(|item| bounds(&metadata.name, item, errors)).collect();
            Policy {
                namespace: errors.namespace(metadata.namespace),
                rule: Rule::LimitRange(bounds),
            }
        }
        ObjectKind::ClusterResourceQuota | ObjectKind::AppliedClusterResourceQuota => {
            let ClusterQuota { metadata, spec, status } = fragment.parse()?;
            let quota = quota(metadata.name, spec.quota, &status.total, errors);
            let quota = AdmissionQuota { is_shared: true, ..quota };
            if kind == ObjectKind::AppliedClusterResourceQuota {
                let namespace = errors.namespace(metadata.namespace);
                return Ok(Policy { namespace, rule: Rule::Quota(quota) });
            }
            let labels = spec.selector.labels.unwrap_or_default();
            let listed = status.namespaces.into_iter().map(|listed| listed.namespace);
            let selection = NamespaceSelection {
                labels: label_selector(&labels, "selector.labels", errors),
                annotations: spec.selector.annotations,
                listed: listed.map(|namespace| errors.namespace(namespace)).collect(),
            };
            Policy { namespace: String::new(), rule: Rule::ClusterQuota(quota, selection) }
        }
        _ => {
            let ResourceQuota { metadata, spec, status } = fragment.parse()?;
            let rule = Rule::Quota(quota(metadata.name, spec, &status, errors));
            Policy { namespace: errors.namespace(metadata.namespace), rule }
        }
    })
}

fn quota(
    name: String,
    spec: QuotaSpec,
    status: &QuotaStatus,
    errors: &mut FieldErrors,
) -> AdmissionQuota {
    let hard = if spec.hard.is_empty() { &status.hard } else { &spec.hard };
    let terms = hard.iter().filter_map(|(name, hard)| {
        errors.check("hard", name.parse::<ResourceName>())?;
        let unit = unit_of(name);
        let hard = errors.check(name, hard.amount(&unit))?;
        let used = status.used.get(name).and_then(|used| errors.check(name, used.amount(&unit)));
        Some(QuotaTerm { name: name.clone(), measure: measure(name, unit), hard, used })
    });
    let terms = terms.collect();

    let listed = spec.scopes.into_iter().map(|name| scope(name, NameMatch::Exists));
    let selected = spec.scope_selector.match_expressions.into_iter().filter_map(|requirement| {
        let names = match requirement.operator.as_str() {
            "Exists" => NameMatch::Exists,
            "DoesNotExist" => NameMatch::DoesNotExist,
            "In" => NameMatch::In(requirement.values),
            "NotIn" => NameMatch::NotIn(requirement.values),
            _ => {
                errors.add("scopeSelector", InvalidValue::UnknownOperator(requirement.operator));
                return None;
            }
        };
        Some(scope(requirement.scope_name, names))
    });
    AdmissionQuota { name, is_shared: false, scopes: listed.chain(selected).collect(), terms }
}

/// The API server never charges a limit on an extended resource, or such a resource without
/// `requests.`. Those terms count as objects of a kind that nothing creates.
fn measure(term: &str, unit: ResourceName) -> Measure {
    let is_compute = matches!(unit.as_str(), "cpu" | "memory" | "ephemeral-storage");
    let is_pod_resource = is_compute || unit.as_str().starts_with("hugepages-");
    match term.strip_suffix(unit.as_str()) {
        _ if term == "pods" => Measure::Tasks,
        _ if term == "count/pods" => Measure::AllTasks,
        Some("") if is_pod_resource => Measure::Request(unit),
        Some("requests.") if unit.as_str() != "storage" => Measure::Request(unit),
        Some("limits.") if is_compute => Measure::Limit(unit),
        _ => Measure::Objects(term.into()),
    }
}

/// The scopes that have no values ignore their operator, as they do in the API server.
fn scope(name: String, names: NameMatch) -> QuotaScope {
    match name.as_str() {
        "Terminating" => QuotaScope::Deadline(true),
        "NotTerminating" => QuotaScope::Deadline(false),
        "BestEffort" => QuotaScope::BestEffort(true),
        "NotBestEffort" => QuotaScope::BestEffort(false),
        "PriorityClass" => QuotaScope::PriorityClass(names),
        "CrossNamespacePodAffinity" => QuotaScope::CrossNamespaceAffinity,
        "VolumeAttributesClass" => QuotaScope::VolumeClass(names),
        _ => QuotaScope::Other(name),
    }
}

fn bounds(name: &str, item: &LimitRangeItem, errors: &mut FieldErrors) -> Vec<SizeBound> {
    let subject = match item.r#type.as_str() {
        "Container" => Subject::Container,
        "Pod" => Subject::Task,
        "PersistentVolumeClaim" => Subject::VolumeClaim,
        // OpenShift also bounds images.
        _ => return Vec::new(),
    };
    let [min, max, limit, request] = [&item.min, &item.max, &item.default, &item.default_request]
        .map(|amounts| errors.resources(amounts));
    let ratios = item.max_limit_request_ratio.iter().filter_map(|(resource, ratio)| {
        // Reading a ratio as CPU gives thousandths.
        let thousandths = errors.check(resource, ratio.amount(&ResourceName::cpu()))?;
        Some((errors.check("maxLimitRequestRatio", resource.parse())?, thousandths))
    });
    let ratios: BTreeMap<ResourceName, Amount> = ratios.collect();
    let named = [&min, &max, &limit, &request].into_iter().flat_map(|amounts| amounts.names());
    let named: BTreeSet<_> = named.chain(ratios.keys()).collect();
    let bound = |resource: &ResourceName| {
        let mut bound = SizeBound {
            min: min.listed(resource),
            max: max.listed(resource),
            max_ratio: ratios.get(resource).copied(),
            ..SizeBound::new(name.into(), subject, resource.clone())
        };
        // The API server fills these in when it stores the object, so a manifest may lack them.
        if subject == Subject::Container {
            bound.default_limit = limit.listed(resource).or(bound.max);
            bound.default_request = request.listed(resource).or(bound.default_limit).or(bound.min);
        }
        bound
    };
    named.into_iter().map(bound).collect()
}
