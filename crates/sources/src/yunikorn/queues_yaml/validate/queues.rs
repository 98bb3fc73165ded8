//! YuniKorn's rules for partitions and queues. What it would refuse is an error, and what it would
//! accept to no effect is a warning.

use std::collections::{HashMap, HashSet};

use allot_formats::Location;
use allot_formats::limits::QUEUES;
use allot_formats::syntax::Value;
use allot_model::QueuePath;
use allot_model::format::excerpt;

use super::user_limits::{self, UserLimits};
use super::{ResourceAmounts, Validator, field, items, line_of, placement};
use crate::yunikorn::queues_yaml::{
    IGNORED_LIMITS, QuotaKind, canonical_partition, go_yaml, has_capitals,
};

const PARTITION_KEYS: &[&str] = &[
    "name",
    "queues",
    "placementrules",
    "limits",
    "preemption",
    "nodesortpolicy",
    "usergroupresolver",
];
const QUEUE_KEYS: &[&str] = &[
    "name",
    "parent",
    "resources",
    "maxapplications",
    "properties",
    "submitacl",
    "adminacl",
    "queues",
    "limits",
    "childtemplate",
];

/// Where each queue is defined.
pub(crate) type QueueDefinitions = HashMap<QueuePath, Location>;

/// A queue's path and the limits in force on it, which its children may not exceed.
pub(crate) struct QueueLimits {
    pub path: QueuePath,
    pub max: ResourceAmounts,
    /// The max that the queue sets itself, which alone bounds the limits of its users.
    pub own_max: ResourceAmounts,
    /// That of the nearest queue alone: unlike `max`, it is not combined with its ancestors'.
    pub max_applications: Option<u64>,
    pub user_limits: UserLimits,
    /// Whether its path is written with a capital letter.
    has_capitals: bool,
}

/// Checks a whole configuration, and returns the queues of each partition.
pub(crate) fn check_all(
    check: &mut Validator,
    document: &Value,
) -> HashMap<String, QueueDefinitions> {
    check.keys(document, "a configuration", &["partitions", "checksum"]);
    check.text(document, "checksum");
    let partitions = check.list(document, "partitions");
    if partitions.is_empty() && !check.failed {
        check.error(document.line, "YuniKorn's configuration needs `partitions`");
    }
    let (mut all, mut names) = (HashMap::new(), HashSet::new());
    if let Err(refusal) = QUEUES.check(partitions.iter().map(count_queues).sum()) {
        check.error(document.line, refusal);
        return all;
    }
    for partition in partitions {
        check.keys(partition, "a partition", PARTITION_KEYS);
        let name = canonical_partition(check.text(partition, "name"));
        if !names.insert(name.to_lowercase()) {
            check.error(partition.line, format!("partition `{}` is defined twice", excerpt(&name)));
        }
        check_policies(check, partition);
        let mut validator = QueueValidator { check, queues: QueueDefinitions::new() };
        validator.partition(partition);
        let queues = validator.queues;
        placement::check_rules(check, partition);
        all.insert(name, queues);
    }
    all
}

fn count_queues(parent: &Value) -> usize {
    items(parent, "queues").iter().map(|queue| 1 + count_queues(queue)).sum()
}

fn check_policies(check: &mut Validator, partition: &Value) {
    let switches = ["enabled", "quotapreemptionenabled"];
    if let Some(preemption) = check.map(partition, "preemption", &switches) {
        for key in switches {
            check.flag(preemption, key);
        }
    }
    if let Some(resolver) = check.map(partition, "usergroupresolver", &["type"]) {
        check.text(resolver, "type");
    }
    let Some(sorting) = check.map(partition, "nodesortpolicy", &["type", "resourceweights"]) else {
        return;
    };
    let policy = check.text(sorting, "type");
    if !matches!(policy, "" | "fair" | "binpacking") {
        let message = format!("`{}` is no order of nodes; use fair or binpacking", excerpt(policy));
        check.error(line_of(sorting, "type"), message);
    }
    for (resource, weight, line) in check.pairs(sorting, "resourceweights") {
        let is_valid = weight.is_empty() || go_yaml::count(weight).is_some();
        if !is_valid
            || field(sorting, "resourceweights").is_some_and(|all| check.is_quoted(all, resource))
        {
            let resource = excerpt(resource);
            check.error(line, format!("the weight of `{resource}` must be a number, 0 or more"));
        }
    }
}

pub(super) fn is_queue_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_:#/@-".contains(c);
    (1..=64).contains(&name.len()) && name.chars().all(is_allowed)
}

/// The partition's root queue; `None` if YuniKorn puts a root above its queues.
pub(super) fn written_root<'v, 'a>(partition: &'v Value<'a>) -> Option<&'v Value<'a>> {
    let [only] = items(partition, "queues") else { return None };
    field(only, "name")?.text()?.eq_ignore_ascii_case("root").then_some(only)
}

struct QueueValidator<'c, 'd> {
    check: &'c mut Validator<'d>,
    queues: QueueDefinitions,
}

impl QueueValidator<'_, '_> {
    fn partition(&mut self, partition: &Value) {
        let root = QueuePath::root();
        if field(partition, "queues").is_none() {
            self.check.error(partition.line, "a partition needs `queues`");
        }
        let mut inherited = QueueLimits {
            path: root.clone(),
            max: ResourceAmounts::default(),
            own_max: ResourceAmounts::default(),
            max_applications: None,
            user_limits: UserLimits::default(),
            has_capitals: false,
        };
        let queues = self.check.list(partition, "queues");
        if let Some(only) = written_root(partition) {
            self.check.keys(only, "a queue", QUEUE_KEYS);
            if self.check.text(only, "name") != "root" {
                self.check.error(line_of(only, "name"), "write `root` in lower case");
            }
            let limits_holder = user_limits::holder_for_root(self.check, partition, only);
            self.queue(only, limits_holder, &root, &inherited);
        } else {
            self.queues.insert(root, self.check.location(partition.line));
            inherited.user_limits = user_limits::check_all(self.check, partition, &inherited);
            self.children(queues, &inherited);
        }
    }

    /// Checks siblings, and returns the sum of their guarantees.
    fn children(&mut self, queues: &[Value], above: &QueueLimits) -> ResourceAmounts {
        let mut sum = ResourceAmounts::default();
        for queue in queues {
            self.check.keys(queue, "a queue", QUEUE_KEYS);
            let name = self.check.text(queue, "name");
            if !is_queue_name(name) {
                let rule = "use 1 to 64 letters, digits or any of `_:#/@-`";
                let message = format!("`{}` is not a valid queue name: {rule}", excerpt(name));
                self.check.error(line_of(queue, "name"), message);
                continue;
            }
            match above.path.child(&name.to_lowercase()) {
                Ok(path) if self.queues.contains_key(&path) => {
                    self.check.error(queue.line, format!("queue `{path}` is defined twice"));
                }
                Ok(path) => sum.add(&self.queue(queue, queue, &path, above)),
                Err(error) => self.check.error(queue.line, error),
            }
        }
        sum
    }

    /// Checks a queue whose user limits are in `limits_holder`, and returns its guarantee: its
    /// own, else the sum of its children's.
    fn queue(
        &mut self,
        queue: &Value,
        limits_holder: &Value,
        path: &QueuePath,
        above: &QueueLimits,
    ) -> ResourceAmounts {
        let check = &mut *self.check;
        let children = check.list(queue, "queues");
        let is_parent = check.flag(queue, "parent") || !children.is_empty() || path.depth() == 0;
        self.queues.insert(path.clone(), check.location(queue.line));
        check_settings(check, queue, path, is_parent);

        let [guaranteed, own_max] = check_resources(check, queue, &format!("queue `{path}`"));
        let line = line_of(queue, "resources");
        let sets = |key| field(queue, "resources").and_then(|both| field(both, key)).is_some();
        if path.depth() == 0 && (sets("guaranteed") || sets("max")) {
            check.error(line, "the root queue takes no `resources`: it has the whole cluster");
        }
        if let Some((own, limit)) = own_max.excess(&above.max) {
            let message = format!("queue `{path}` has a max of {own}, above an ancestor's {limit}");
            check.error(line, message);
        }
        let max = own_max.within(&above.max);
        if let Some((own, limit)) = guaranteed.excess(&max) {
            let message = format!("queue `{path}` is guaranteed {own}, above its max of {limit}");
            check.error(line, message);
        }

        let max_applications = check.max_applications(queue);
        if let Some(limit) = above.max_applications
            && max_applications.is_none_or(|own| own > limit)
        {
            let message =
                format!("queue `{path}` needs a `maxapplications` of at most its parent's {limit}");
            check.error(line_of(queue, "maxapplications"), message);
        }
        let name = field(queue, "name").and_then(Value::text).unwrap_or_default();
        let has_capitals = above.has_capitals || has_capitals(name);
        if has_capitals && !items(queue, "limits").is_empty() {
            check.warn(line_of(queue, "limits"), format!("in queue `{path}`, {IGNORED_LIMITS}"));
        }
        let user_limits = above.user_limits.clone();
        let mut inherited = QueueLimits {
            path: path.clone(),
            max,
            own_max,
            max_applications,
            user_limits,
            has_capitals,
        };
        inherited.user_limits = user_limits::check_all(check, limits_holder, &inherited);

        let sum = self.children(children, &inherited);
        let over_guarantee = sum.excess(&guaranteed).zip(Some("guarantee"));
        let excess = over_guarantee.or_else(|| sum.excess(&inherited.max).zip(Some("max")));
        if let Some(((sum, limit), bound)) = excess {
            let message = format!(
                "the children of `{path}` are guaranteed {sum}, above its {bound} of {limit}"
            );
            self.check.error(line, message);
        }
        if guaranteed.0.values().any(|&amount| amount > 0) { guaranteed } else { sum }
    }
}

/// The settings that do not depend on other queues.
fn check_settings(check: &mut Validator, queue: &Value, path: &QueuePath, is_parent: bool) {
    check.pairs(queue, "properties");
    for key in ["submitacl", "adminacl"] {
        let acl = check.text(queue, key);
        if acl.split_whitespace().count().max(acl.split(' ').count()) > 2 {
            let rule = "it is users, one space, then groups, with commas between names";
            check.error(line_of(queue, key), format!("`{key}` has too many spaces: {rule}"));
        }
    }
    let keys = ["maxapplications", "properties", "resources"];
    if let Some(template) = check.map(queue, "childtemplate", &keys) {
        check.max_applications(template);
        check.pairs(template, "properties");
        if is_parent {
            check_resources(check, template, &format!("the child template of `{path}`"));
        } else if let Some(resources) = check.map(template, "resources", &["guaranteed", "max"]) {
            // YuniKorn never uses a leaf's template, and so does not read its quantities.
            check.pairs(resources, "guaranteed");
            check.pairs(resources, "max");
        }
    }
}

/// The guarantee and the max in the `resources` of `owner`, which messages call `subject`.
fn check_resources(check: &mut Validator, owner: &Value, subject: &str) -> [ResourceAmounts; 2] {
    let Some(resources) = check.map(owner, "resources", &["guaranteed", "max"]) else {
        return Default::default();
    };
    [("guaranteed", QuotaKind::Guarantee), ("max", QuotaKind::Max)].map(|(key, bound)| {
        let amounts = check.amounts(resources, key);
        if let Some(reason) = bound.ineffective_reason(&amounts.amounts()) {
            check.warn(line_of(resources, key), format!("{subject}: its {reason}"));
        }
        amounts
    })
}
