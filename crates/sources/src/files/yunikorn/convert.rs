//! What a `queues.yaml` needs beyond its reading to become an `allot.yaml`.
//!
//! A property is listed as lost unless it is known here to be carried or at its default.

use std::collections::{BTreeMap, HashMap};
use std::mem;

use allot_model::format::{excerpt, resources};
use allot_model::policy::{Delay, PartitionPolicy};
use allot_model::spec::{Config, QueueSpec};
use allot_model::{Guarantee, QueuePath, Resources, Setting};

use super::check::field;
use super::{Replies, Saved};
use crate::files::convert::{Grants, Report, setting};
use crate::files::value::{Data, Value};
use crate::yunikorn::config::{
    Bound, Bounds, ChildTemplate, QueueConfig, Rule, Setup, UserLimit, canonical_partition,
};
use crate::yunikorn::placement;
use crate::yunikorn::state::main_partition;

/// The configuration of the partition that is converted.
pub(in crate::files) struct Original(Setup);

impl Saved {
    /// Takes out what converting needs, and forgets the replies that would win over the file.
    pub(in crate::files) fn original(&mut self, report: &mut Report) -> Option<Original> {
        if self.config.is_some() && self.default_config.is_some() {
            report.lose("ConfigMap yunikorn-defaults", "its queues.yaml, which another overrides");
        }
        let configured = self.config.as_ref().or(self.default_config.as_ref())?;
        let main = main_partition(configured.setups.iter().map(|(name, _)| name.as_str()));
        let (mains, others): (Vec<_>, Vec<_>) =
            configured.setups.iter().partition(|(name, _)| Some(name.as_str()) == main);
        let original = Original(mains.first()?.1.clone());
        for (name, _) in others {
            let what =
                "all of it. It is a cluster of its own, so convert it from a file of its own";
            report.lose(format_args!("partition {}", excerpt(name)), what);
        }
        for (subject, what) in configured.unread.iter().chain(&self.other_keys) {
            report.lose(subject, what);
        }
        let Replies { queues, nodes, apps, .. } = mem::take(&mut self.replies);
        if self.dump.take().is_some() || queues.len() + nodes.len() + apps.len() > 0 {
            report.lose("other files", "YuniKorn's state dump and replies");
        }
        Some(original)
    }
}

/// The settings of partitions that no reader looks at, each with its subject.
pub(super) fn unread(document: &Value) -> Vec<(String, String)> {
    let Some(Data::List(partitions)) = field(document, "partitions").map(|it| &it.data) else {
        return Vec::new();
    };
    let mut found = Vec::new();
    for partition in partitions.iter() {
        let name = field(partition, "name").and_then(Value::text).unwrap_or_default();
        let subject = format!("partition {}", excerpt(&canonical_partition(name)));
        let inner = |outer, key| field(field(partition, outer)?, key);
        let quota_preemption = inner("preemption", "quotapreemptionenabled");
        let mut values = vec![
            ("statedumpfilepath".into(), field(partition, "statedumpfilepath")),
            ("usergroupresolver.type".into(), inner("usergroupresolver", "type")),
            (
                "preemption.quotapreemptionenabled".into(),
                quota_preemption.filter(|it| it.flag() != Ok(false)),
            ),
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

impl Original {
    pub(in crate::files) fn carry(self, config: &mut Config, report: &mut Report) {
        let Setup { root, rules, .. } = &self.0;
        let configs = by_path(root);
        let delay = config.policy.preempt_after.unwrap_or(PartitionPolicy::PREEMPT_AFTER);
        let growing = config.queues.iter().filter(|queue| queue.policy.template.is_some());
        // Those whose child template is the nearest one of some queue that makes children.
        let used: Vec<_> = growing.filter_map(|it| nearest_template(&it.path, &configs)).collect();

        let (mut grants, mut is_restricted) = (Grants::default(), false);
        for queue in &mut config.queues {
            let Some(&own) = configs.get(&queue.path) else { continue };
            let grant = grants.settle(queue, &[&own.submit_acl, &own.admin_acl], report);
            let path = &queue.path;
            if own.queues.is_empty() && !grant.is_everybody() {
                is_restricted = true;
                if grant.is_nobody() {
                    report.differ(path, "no ACL admits anybody, so only admins may submit");
                }
            }
            if !own.admin_acl.trim().is_empty() {
                let acl = setting("adminacl", &own.admin_acl);
                report.lose(path, acl + ": they may submit, but only admins administer");
            }
            let is_childless = own.queues.is_empty() && queue.policy.template.is_none();
            if own.is_parent.0 && is_childless && path.depth() > 0 {
                report.lose(path, "`parent`: it has no children and no rule makes any");
            }
            let mut losses = bounds(&own.resources);
            losses.extend(properties(&own.properties, delay));
            losses.extend(limits(&own.limits));
            losses.extend(template(&own.template, used.contains(path), delay));
            losses.iter().for_each(|what| report.lose(path, what));
        }
        if is_restricted {
            let how = "Allot admits a pod by its namespace, not its user; add `namespaces`";
            report.differ("acl", how);
        }
        list_rules(rules, report);
        raise_guarantees(&mut config.queues, report);
    }
}

fn by_path(root: &QueueConfig) -> HashMap<QueuePath, &QueueConfig> {
    let (mut all, mut left) = (HashMap::new(), vec![(QueuePath::root(), root)]);
    while let Some((path, config)) = left.pop() {
        let children = config.queues.iter();
        left.extend(
            children.filter_map(|it| Some((path.child(&it.name.to_lowercase()).ok()?, it))),
        );
        all.insert(path, config);
    }
    all
}

fn nearest_template(
    path: &QueuePath,
    configs: &HashMap<QueuePath, &QueueConfig>,
) -> Option<QueuePath> {
    let mut lineage = std::iter::successors(Some(path.clone()), QueuePath::parent);
    lineage.find(|it| configs.get(it).is_some_and(|it| it.template != ChildTemplate::default()))
}

/// The quotas that have no effect in YuniKorn either.
fn bounds(bounds: &Bounds) -> Vec<String> {
    let doubts = [Bound::Guarantee.doubt(&bounds.guaranteed.0), Bound::Max.doubt(&bounds.max.0)];
    doubts.into_iter().flatten().map(|doubt| format!("`resources`, whose {doubt}")).collect()
}

/// `usual` is the delay before preemption that the whole cluster gets.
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

/// Allot has only the limit on every user.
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
        let doubt = Bound::Max.doubt(&limit.max.0).map(|it| format!("a limit whose {it}"));
        named.map(move |whom| format!("`limits` on {whom}: {most}")).chain(doubt)
    })
}

fn template(template: &ChildTemplate, is_used: bool, delay: Delay) -> Vec<String> {
    if !is_used && *template != ChildTemplate::default() {
        return vec!["`childtemplate`: no rule that is carried makes a queue from it".into()];
    }
    let losses = bounds(&template.resources).into_iter();
    let losses = losses.chain(properties(&template.properties, delay));
    losses.map(|what| format!("in `childtemplate`, {what}")).collect()
}

fn list_rules(rules: &[Rule], report: &mut Report) {
    for (number, rule) in (1..).zip(rules).filter(|(_, rule)| !placement::is_carried(rule)) {
        let what = format_args!(
            "rule {number}, `{}`: Allot filters by users' names alone, and takes a provided queue \
             as it is",
            excerpt(&rule.name)
        );
        report.lose("placement", what);
    }
    if !rules.is_empty() && !rules.iter().any(placement::is_provided) {
        let how = "where no rule applies, Allot takes the queue that the application names";
        report.differ("placement", how);
    }
}

/// YuniKorn's guarantees stand alone, but Allot's are parts of the parent's. So a parent gets at
/// least the sum of its children's.
fn raise_guarantees(queues: &mut [QueueSpec], report: &mut Report) {
    let mut sums = HashMap::<QueuePath, Resources>::new();
    let mut remarks = Vec::new();
    for queue in queues.iter_mut().rev() {
        let mut templates =
            std::iter::successors(Some(&*queue), |it| it.policy.template.as_deref()).skip(1);
        let promises = templates.any(|child| child.quota.guaranteed != Setting::Unset);
        let Some(parent) = queue.path.parent() else { continue };
        if promises {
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
            queue.quota.guaranteed = Setting::Each(each.collect());
            let how = format!("it is guaranteed {}, so that its children are", resources(&raised));
            remarks.push((queue.path.clone(), how));
        }
        sums.entry(parent).or_default().add(&own);
    }
    remarks.iter().rev().for_each(|(path, how)| report.differ(path, how));
}

fn amounts(guaranteed: &Setting<Guarantee>) -> Resources {
    let amounts = guaranteed.resources().filter_map(|name| match guaranteed.get(name)? {
        Guarantee::Amount(amount) => Some((name.clone(), amount)),
        Guarantee::Percent(_) | Guarantee::Weight(_) => None,
    });
    amounts.collect()
}
