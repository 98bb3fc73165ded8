//! `allot convert` for a `queues.yaml`: ACLs, parents' guarantees, and the keys that are lost.
//!
//! A property is listed as lost unless it is known here to be carried over or at its default.

use std::collections::{BTreeMap, HashMap};

use allot_formats::syntax::Value;
use allot_model::format::{excerpt, resources};
use allot_model::policy::{Delay, PartitionPolicy};
use allot_model::spec::{Config, QueueSpec};
use allot_model::{Guarantee, PerResource, QueuePath, Resources};

use super::validate::{field, items};
use super::{
    ChildTemplate, PartitionSetup, PlacementRuleConfig, QueueConfig, QuotaConfig, QuotaKind,
    UserLimit, canonical_partition,
};
use crate::loader::{ConversionReport, InheritedAcls, setting};
use crate::yunikorn::cluster::placement;

/// The configuration of the partition that is converted.
pub(crate) struct RawConfig(pub PartitionSetup);

/// The partition settings that Allot ignores, as `(subject, setting)` for the report.
pub(crate) fn unread(document: &Value) -> Vec<(String, String)> {
    let mut found = Vec::new();
    for partition in items(document, "partitions") {
        let name = field(partition, "name").and_then(Value::text).unwrap_or_default();
        let subject = format!("partition {}", excerpt(&canonical_partition(name)));
        let inner = |outer, key| field(field(partition, outer)?, key);
        let quota_preemption = inner("preemption", "quotapreemptionenabled");
        let quota_preemption = quota_preemption.filter(|value| value.flag() != Ok(false));
        let mut values = vec![
            ("usergroupresolver.type".into(), inner("usergroupresolver", "type")),
            ("preemption.quotapreemptionenabled".into(), quota_preemption),
        ];
        let weights = inner("nodesortpolicy", "resourceweights").map_or(&[][..], Value::entries);
        values.extend(weights.iter().map(|weight| {
            (format!("nodesortpolicy.resourceweights.{}", weight.key), Some(&weight.value))
        }));
        for (key, value) in values {
            let text = value.and_then(Value::text).filter(|text| !text.is_empty());
            found.extend(text.map(|text| (subject.clone(), setting(&key, text))));
        }
    }
    found
}

impl RawConfig {
    pub(crate) fn apply(self, config: &mut Config, report: &mut ConversionReport) {
        let PartitionSetup { root, rules, .. } = &self.0;
        let configs = by_path(root);
        let delay = config.policy.preempt_after.unwrap_or(PartitionPolicy::PREEMPT_AFTER);
        let dynamic = config.queues.iter().filter(|queue| queue.policy.template.is_some());
        // The queues whose `childtemplate` is inherited by a queue that creates children.
        let has_template = |path: &QueuePath| {
            configs.get(path).is_some_and(|config| config.template != ChildTemplate::default())
        };
        let used: Vec<_> =
            dynamic.filter_map(|queue| queue.path.lineage().find(has_template)).collect();

        let (mut grants, mut is_restricted) = (InheritedAcls::default(), false);
        for queue in &mut config.queues {
            let Some(&own) = configs.get(&queue.path) else { continue };
            let admitted = grants.apply(queue, &[&own.submit_acl, &own.admin_acl], report);
            let path = &queue.path;
            if own.queues.is_empty() && !admitted.everybody {
                is_restricted = true;
                if admitted.is_nobody() {
                    report.add_difference(path, "no ACL admits anybody, so only admins may submit");
                }
            }
            if !own.admin_acl.trim().is_empty() {
                let acl = setting("adminacl", &own.admin_acl);
                report.add_lost(path, acl + ": they may submit, but only admins administer");
            }
            let is_childless = own.queues.is_empty() && queue.policy.template.is_none();
            if own.is_parent.0 && is_childless && path.depth() > 0 {
                report.add_lost(path, "`parent`: it has no children and no rule makes any");
            }
            let mut losses = ineffective_quotas(&own.resources);
            losses.extend(properties(&own.properties, delay));
            losses.extend(limits(&own.limits));
            losses.extend(template(&own.template, used.contains(path), delay));
            losses.iter().for_each(|what| report.add_lost(path, what));
        }
        if is_restricted {
            let how = "Allot admits a pod by its namespace, not its user; add `namespaces`";
            report.add_difference("acl", how);
        }
        list_rules(rules, report);
        raise_guarantees(&mut config.queues, report);
    }
}

fn by_path(root: &QueueConfig) -> HashMap<QueuePath, &QueueConfig> {
    let (mut all, mut left) = (HashMap::new(), vec![(QueuePath::root(), root)]);
    while let Some((path, config)) = left.pop() {
        left.extend(config.children(&path));
        all.insert(path, config);
    }
    all
}

/// The quotas that have no effect in YuniKorn either.
fn ineffective_quotas(quota: &QuotaConfig) -> Vec<String> {
    let guarantee = QuotaKind::Guarantee.ineffective_reason(&quota.guaranteed.0);
    let reasons = guarantee.into_iter().chain(QuotaKind::Max.ineffective_reason(&quota.max.0));
    reasons.map(|reason| format!("`resources`, whose {reason}")).collect()
}

/// The properties that are lost. `usual` is the preemption delay that the whole cluster gets.
fn properties(properties: &BTreeMap<String, String>, usual: Delay) -> impl Iterator<Item = String> {
    let is_kept = move |key: &str, value: &str| match (key, value.to_lowercase().as_str()) {
        ("application.sort.policy", "fifo" | "fair")
        | ("application.sort.priority", "enabled")
        | ("preemption.policy", "default" | "disabled")
        | ("priority.policy", "default")
        | ("priority.offset", "0") => true,
        ("preemption.delay", _) => humantime::parse_duration(value).ok() == usual.duration(),
        _ => false,
    };
    let lost = properties.iter().filter(move |(key, value)| !is_kept(key, value));
    lost.map(|(key, value)| setting(key, value))
}

/// The limits that are lost: Allot has only the limit on the user `*`.
fn limits(limits: &[UserLimit]) -> impl Iterator<Item = String> {
    limits.iter().flat_map(|limit| {
        let names = |kind, names: Vec<&str>| {
            (!names.is_empty()).then(|| format!("{kind} {}", excerpt(&names.join(", "))))
        };
        let users = limit.users.iter().map(String::as_str).filter(|&name| name != "*").collect();
        let groups = limit.groups.iter().map(String::as_str).collect();
        let max: Resources = limit.max.0.limits().collect();
        let amounts = (!max.is_zero()).then(|| resources(&max));
        let count = limit.max_applications.cap().map(|most| format!("{most} running at once"));
        let most = amounts.into_iter().chain(count).collect::<Vec<_>>().join(", ");

        let named = [names("users", users), names("groups", groups)].into_iter().flatten();
        let reason = QuotaKind::Max.ineffective_reason(&limit.max.0);
        let ineffective_reason = reason.map(|reason| format!("a limit whose {reason}"));
        named.map(move |whom| format!("`limits` on {whom}: {most}")).chain(ineffective_reason)
    })
}

fn template(template: &ChildTemplate, is_used: bool, delay: Delay) -> Vec<String> {
    if !is_used && *template != ChildTemplate::default() {
        return vec!["`childtemplate`: no rule that is carried makes a queue from it".into()];
    }
    let losses = ineffective_quotas(&template.resources).into_iter();
    let losses = losses.chain(properties(&template.properties, delay));
    losses.map(|what| format!("in `childtemplate`, {what}")).collect()
}

fn list_rules(rules: &[PlacementRuleConfig], report: &mut ConversionReport) {
    for (number, rule) in (1..).zip(rules).filter(|(_, rule)| !placement::is_carried(rule)) {
        let what = format_args!(
            "rule {number}, `{}`: Allot filters by users' names alone, and takes a provided queue \
             as it is",
            excerpt(&rule.name)
        );
        report.add_lost("placement", what);
    }
    if !rules.is_empty() && !rules.iter().any(placement::is_provided) {
        let how = "where no rule applies, Allot takes the queue that the application names";
        report.add_difference("placement", how);
    }
}

/// YuniKorn's guarantees stand alone, but Allot's are parts of the parent's. So a parent gets at
/// least the sum of its children's.
fn raise_guarantees(queues: &mut [QueueSpec], report: &mut ConversionReport) {
    let mut sums = HashMap::<QueuePath, Resources>::new();
    let mut remarks = Vec::new();
    for queue in queues.iter_mut().rev() {
        let mut templates =
            std::iter::successors(Some(&*queue), |spec| spec.policy.template.as_deref()).skip(1);
        let has_guaranteed_template =
            templates.any(|child| child.quota.guaranteed != PerResource::Unset);
        let Some(parent) = queue.path.parent() else { continue };
        if has_guaranteed_template {
            let how = "the queues made under it share its own guarantee, so give it enough";
            remarks.push((queue.path.clone(), how.into()));
        }

        let mut own = amounts(&queue.quota.guaranteed);
        let below = sums.remove(&queue.path).unwrap_or_default();
        let short = below.iter().filter(|&(name, sum)| sum > own.get(name));
        let raised: Resources = short.map(|(name, sum)| (name.clone(), sum)).collect();
        if !raised.is_zero() {
            raised.iter().for_each(|(name, sum)| own.set(name.clone(), sum));
            let each = own.iter().map(|(name, amount)| (name.clone(), Guarantee::Amount(amount)));
            queue.quota.guaranteed = PerResource::ByResource(each.collect());
            let how = format!("it is guaranteed {}, so that its children are", resources(&raised));
            remarks.push((queue.path.clone(), how));
        }
        sums.entry(parent).or_default().add(&own);
    }
    remarks.iter().rev().for_each(|(path, how)| report.add_difference(path, how));
}

fn amounts(guaranteed: &PerResource<Guarantee>) -> Resources {
    let amounts = guaranteed.resources().filter_map(|name| match guaranteed.get(name)? {
        Guarantee::Amount(amount) => Some((name.clone(), amount)),
        Guarantee::Percent(_) | Guarantee::Weight(_) => None,
    });
    amounts.collect()
}
