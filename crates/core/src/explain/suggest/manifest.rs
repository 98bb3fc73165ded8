//! Suggestions as fragments of a pod's manifest, in YAML. A comment says where each belongs.

use allot_model::affinity::{AffinityTerm, HostPort, InterTaskRules, NAMESPACE_LABEL, Spread};
use allot_model::selector::{Operator, Requirement};
use allot_model::spec::NodeTerm;
use allot_model::{Toleration, Unit};

use crate::explain::funnel::volume_resource;
use crate::prelude::*;

const POD_SPEC: &str = "# In the pod's spec";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";
/// The labels that a controller adds and `matchLabelKeys` merges in. A manifest has no value for them.
const REVISION_LABELS: [&str; 2] = ["pod-template-hash", "controller-revision-hash"];

/// A string that YAML reads as a string, whatever is in it.
fn quoted(text: &str) -> String {
    let escaped = text.chars().map(|letter| match letter {
        '"' | '\\' => format!("\\{letter}"),
        _ if letter.is_control() => format!("\\u{:04x}", u32::from(letter)),
        _ => letter.into(),
    });
    format!("\"{}\"", escaped.collect::<String>())
}

fn list(values: &[String]) -> String {
    format!("[{}]", values.iter().map(|value| quoted(value)).collect::<Vec<_>>().join(", "))
}

fn expressions<'a>(requirements: impl Iterator<Item = &'a Requirement>) -> String {
    let each = requirements.map(|Requirement { key, test }| {
        let (operator, values) = match test {
            Operator::Exists => ("Exists", None),
            Operator::Absent => ("DoesNotExist", None),
            Operator::In(values) => ("In", Some(list(values))),
            Operator::NotIn(values) => ("NotIn", Some(list(values))),
            Operator::Above(bound) => ("Gt", Some(list(&[bound.to_string()]))),
            Operator::Below(bound) => ("Lt", Some(list(&[bound.to_string()]))),
        };
        let values = values.map(|values| format!(", values: {values}")).unwrap_or_default();
        format!("{{key: {}, operator: {operator}{values}}}", quoted(key.as_str()))
    });
    format!("[{}]", each.collect::<Vec<_>>().join(", "))
}

/// The key and value of a requirement that a map of labels can state.
fn pair(Requirement { key, test }: &Requirement) -> Option<(&LabelKey, &str)> {
    match test {
        Operator::In(values) if values.len() == 1 => Some((key, &values[0])),
        _ => None,
    }
}

fn label_selector(tasks: &Selector) -> String {
    let is_written = |term: &&Requirement| {
        term.key.as_str() != NAMESPACE_LABEL && !REVISION_LABELS.contains(&term.key.as_str())
    };
    let written = || tasks.requirements().iter().filter(is_written);
    let Some(pairs) = written().map(pair).collect::<Option<Vec<_>>>() else {
        return format!("labelSelector: {{matchExpressions: {}}}", expressions(written()));
    };
    let pairs =
        pairs.iter().map(|(key, value)| format!("{}: {}", quoted(key.as_str()), quoted(value)));
    format!("labelSelector: {{matchLabels: {{{}}}}}", pairs.collect::<Vec<_>>().join(", "))
}

/// The fields of a `PodAffinityTerm`, each after `indent`.
fn term_fields(term: &AffinityTerm, own: &InterTaskRules, indent: &str) -> String {
    let home = own.labels.iter().find(|(key, _)| key.as_str() == NAMESPACE_LABEL);
    let namespaces =
        term.tasks.requirements().iter().find(|term| term.key.as_str() == NAMESPACE_LABEL);
    let namespaces = match namespaces.map(|term| &term.test) {
        Some(Operator::In(names)) if home.map(|(_, name)| name).into_iter().eq(names) => {
            String::new()
        }
        Some(Operator::In(names)) => format!("\n{indent}namespaces: {}", list(names)),
        _ => format!("\n{indent}namespaceSelector: {{}}"),
    };
    format!("topologyKey: {}\n{indent}{}{namespaces}", term.domain, label_selector(&term.tasks))
}

pub(super) fn node_selector(old: &Selector, new: &Selector) -> String {
    let Some(pairs) = new.requirements().iter().map(pair).collect::<Option<Vec<_>>>() else {
        return node_affinity(&[NodeTerm { selector: new.clone(), ..NodeTerm::default() }]);
    };
    let lines =
        pairs.iter().map(|(key, value)| format!("\n  {}: {}", quoted(key.as_str()), quoted(value)));
    let entries = if pairs.is_empty() { " {}".into() } else { lines.collect::<String>() };
    format!("{POD_SPEC}, in place of {}\nnodeSelector:{entries}\n", excerpt(&old.to_string()))
}

pub(super) fn node_affinity(terms: &[NodeTerm]) -> String {
    let term = |NodeTerm { selector, named, not_named }: &NodeTerm| {
        let names = named
            .iter()
            .map(|name| ("In", name))
            .chain(not_named.iter().map(|name| ("NotIn", name)));
        let names = names.map(|(operator, name)| {
            format!("{{key: metadata.name, operator: {operator}, values: [{}]}}", quoted(name))
        });
        let fields = match names.collect::<Vec<_>>().join(", ") {
            names if names.is_empty() => names,
            names => format!("        matchFields: [{names}]\n"),
        };
        format!(
            "      - matchExpressions: {}\n{fields}",
            expressions(selector.requirements().iter())
        )
    };
    let terms: String = terms.iter().map(term).collect();
    format!(
        "{POD_SPEC}\naffinity:\n  nodeAffinity:\n    {REQUIRED}:\n      nodeSelectorTerms:\n{terms}"
    )
}

pub(super) fn tolerations(added: &[Toleration]) -> String {
    let entry = |Toleration { key, value, effect }: &Toleration| {
        let test = match value {
            Some(value) => format!("operator: Equal\n  value: {}", quoted(value)),
            None => "operator: Exists".into(),
        };
        let effect = effect.map(|effect| format!("  effect: {}\n", effect.as_str()));
        let key = quoted(key.as_deref().unwrap_or_default());
        format!("- key: {key}\n  {test}\n{}", effect.unwrap_or_default())
    };
    let entries: String = added.iter().map(entry).collect();
    format!("{POD_SPEC}, beside any that it has\ntolerations:\n{entries}")
}

/// Whether a container can request each of these. Volumes are counted as resources but are not.
pub(super) fn can_request(resources: &Resources) -> bool {
    resources.names().all(|name| volume_resource(name).is_none())
}

pub(super) fn requests(changed: &Resources) -> String {
    let line = |(name, amount): (&ResourceName, Amount)| {
        format!("    {name}: {}\n", quoted(&name.spell(amount)))
    };
    // Kubernetes requires the limit of a resource that cannot be overcommitted to equal its request.
    let is_exact = |(name, _): &(&ResourceName, Amount)| {
        name.unit() == Unit::Count || name.as_str().starts_with("hugepages-")
    };
    let requests: String = changed.iter().map(line).collect();
    let limits: String = changed.iter().filter(is_exact).map(line).collect();
    let limits = if limits.is_empty() { limits } else { format!("  limits:\n{limits}") };
    format!(
        "# In its container, or summed over all of them\nresources:\n  requests:\n{requests}{limits}"
    )
}

/// The field of a workload of `kind` that says how many pods run at once, if it has just one.
pub(super) fn count_field(kind: &str) -> Option<&'static str> {
    match kind {
        "Deployment" | "StatefulSet" | "ReplicaSet" | "ReplicationController" => Some("replicas"),
        "Job" => Some("parallelism"),
        _ => None,
    }
}

pub(super) fn count(field: &str, pods: u32) -> String {
    format!("# In the workload's spec\n{field}: {pods}\n")
}

pub(super) fn partition(name: &PartitionName) -> String {
    format!("# In the pod's metadata\nlabels:\n  allot/partition: {}\n", quoted(name.as_str()))
}

pub(super) fn host_ports(changes: &[(&HostPort, HostPort)]) -> String {
    let entry = |(old, new): &(&HostPort, HostPort)| {
        format!("- hostPort: {}  # in place of {}\n", new.number, old.number)
    };
    let entries: String = changes.iter().map(entry).collect();
    format!(
        "# In its container. With hostNetwork, change containerPort to match\nports:\n{entries}"
    )
}

pub(super) fn required_anti_affinity(term: &AffinityTerm, own: &InterTaskRules) -> String {
    let fields = term_fields(term, own, "      ");
    format!(
        "{POD_SPEC}, in place of the old term\naffinity:\n  podAntiAffinity:\n    {REQUIRED}:\n    - {fields}\n"
    )
}

/// `field` is `podAffinity` or `podAntiAffinity`.
pub(super) fn preferred_terms(field: &str, terms: &[AffinityTerm], own: &InterTaskRules) -> String {
    let entry = |term| {
        let fields = term_fields(term, own, "        ");
        format!("    - weight: 100\n      podAffinityTerm:\n        {fields}\n")
    };
    let entries: String = terms.iter().map(entry).collect();
    format!(
        "{POD_SPEC}, in place of the required term\naffinity:\n  {field}:\n    {PREFERRED}:\n{entries}"
    )
}

pub(super) fn spread(spread: &Spread, is_required: bool) -> String {
    let mut lines = vec![
        format!("- topologyKey: {}", spread.of.domain),
        format!("maxSkew: {}", spread.max_skew),
        format!(
            "whenUnsatisfiable: {}",
            if is_required { "DoNotSchedule" } else { "ScheduleAnyway" }
        ),
        label_selector(&spread.of.tasks),
    ];
    let keys = spread.of.tasks.requirements().iter().map(|term| term.key.as_str());
    let revisions: Vec<_> =
        keys.filter(|key| REVISION_LABELS.contains(key)).map(Into::into).collect();
    lines.extend((!revisions.is_empty()).then(|| format!("matchLabelKeys: {}", list(&revisions))));
    let has_minimum = is_required && spread.min_domains > 1;
    lines.extend(has_minimum.then(|| format!("minDomains: {}", spread.min_domains)));
    lines.extend((!spread.honours_selector).then(|| "nodeAffinityPolicy: Ignore".into()));
    lines.extend(spread.honours_taints.then(|| "nodeTaintsPolicy: Honor".into()));
    format!(
        "{POD_SPEC}, in place of the old constraint\ntopologySpreadConstraints:\n{}\n",
        lines.join("\n  ")
    )
}
