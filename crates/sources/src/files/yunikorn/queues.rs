//! YuniKorn's rules for partitions and queues. What it would refuse is an error, and what it would
//! accept to no effect is a warning.

use std::collections::{HashMap, HashSet};

use allot_model::QueuePath;
use allot_model::format::excerpt;

use super::check::{Check, Sizes, field, line_of};
use super::limits::{self, Granted};
use super::placement;
use crate::files::diagnostic::Place;
use crate::files::limits::QUEUES;
use crate::files::value::{Data, Value};
use crate::yunikorn::config::{Bound, canonical_partition};

const PARTITION_KEYS: &[&str] = &[
    "name",
    "queues",
    "placementrules",
    "limits",
    "preemption",
    "nodesortpolicy",
    "usergroupresolver",
    "statedumpfilepath",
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

/// A configured queue.
pub(super) struct Defined {
    pub place: Place,
    pub is_parent: bool,
}

pub(super) type Queues = HashMap<QueuePath, Defined>;

/// What a queue's ancestors, or it and they, impose.
#[derive(Clone, Default)]
pub(super) struct Imposed {
    pub max: Sizes,
    /// The parent's alone, or its own.
    pub max_applications: Option<u64>,
    pub granted: Granted,
}

/// Checks a whole configuration, and gives the queues of each partition.
pub(super) fn check_all(check: &mut Check, document: &Value) -> HashMap<String, Queues> {
    check.keys(document, "a configuration", &["partitions", "checksum"]);
    let partitions = check.list(document, "partitions");
    if partitions.is_empty() && !check.has_failed() {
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
        let mut walk = Walk { check, queues: Queues::new() };
        walk.partition(partition);
        let queues = walk.queues;
        placement::check_rules(check, partition, &queues);
        all.insert(name, queues);
    }
    all
}

fn count_queues(parent: &Value) -> usize {
    match field(parent, "queues").map(|queues| &queues.data) {
        Some(Data::List(queues)) => queues.iter().map(|queue| 1 + count_queues(queue)).sum(),
        _ => 0,
    }
}

fn check_policies(check: &mut Check, partition: &Value) {
    let switches = ["enabled", "quotapreemptionenabled"];
    if let Some(preemption) = check.map(partition, "preemption", &switches) {
        for key in switches {
            check.flag(preemption, key);
        }
    }
    check.map(partition, "usergroupresolver", &["type"]);
    let Some(sorting) = check.map(partition, "nodesortpolicy", &["type", "resourceweights"]) else {
        return;
    };
    let policy = check.text(sorting, "type");
    if !matches!(policy, "" | "fair" | "binpacking") {
        let message = format!("`{}` is no order of nodes; use fair or binpacking", excerpt(policy));
        check.error(line_of(sorting, "type"), message);
    }
    for (resource, weight, line) in check.pairs(sorting, "resourceweights") {
        if !weight.parse::<f64>().is_ok_and(|weight| weight >= 0.0) {
            let resource = excerpt(resource);
            check.error(line, format!("the weight of `{resource}` must be a number, 0 or more"));
        }
    }
}

struct Walk<'c, 'd> {
    check: &'c mut Check<'d>,
    queues: Queues,
}

impl Walk<'_, '_> {
    fn partition(&mut self, partition: &Value) {
        let root = QueuePath::root();
        let is_root = |queue: &Value| {
            field(queue, "name")
                .and_then(Value::text)
                .is_some_and(|it| it.eq_ignore_ascii_case("root"))
        };
        if field(partition, "queues").is_none() {
            self.check.error(partition.line, "a partition needs `queues`");
        }
        match self.check.list(partition, "queues") {
            [only] if is_root(only) => {
                self.check.keys(only, "a queue", QUEUE_KEYS);
                let limited = limits::holder_for_root(self.check, partition, only);
                self.queue(only, limited, &root, &Imposed::default());
            }
            // YuniKorn puts a root above them.
            queues => {
                let place = self.check.place(partition.line);
                self.queues.insert(root.clone(), Defined { place, is_parent: true });
                let mut imposed = Imposed::default();
                imposed.granted = limits::check_all(self.check, partition, &root, &imposed);
                self.children(queues, &root, &imposed);
            }
        }
    }

    /// Checks siblings, and gives the sum of their guarantees.
    fn children(&mut self, queues: &[Value], parent: &QueuePath, above: &Imposed) -> Sizes {
        let mut sum = Sizes::default();
        for queue in queues {
            self.check.keys(queue, "a queue", QUEUE_KEYS);
            let name = self.check.text(queue, "name");
            let is_allowed = |c: char| c.is_ascii_alphanumeric() || "_:#/@-".contains(c);
            if !(1..=64).contains(&name.len()) || !name.chars().all(is_allowed) {
                let rule = "use 1 to 64 letters, digits or any of `_:#/@-`";
                let message = format!("`{}` is not a valid queue name: {rule}", excerpt(name));
                self.check.error(line_of(queue, "name"), message);
                continue;
            }
            match parent.child(&name.to_lowercase()) {
                Ok(path) if self.queues.contains_key(&path) => {
                    self.check.error(queue.line, format!("queue `{path}` is defined twice"));
                }
                Ok(path) => sum.add(&self.queue(queue, queue, &path, above)),
                Err(error) => self.check.error(queue.line, error.to_string()),
            }
        }
        sum
    }

    /// Checks a queue whose user limits are in `limited`, and gives its guarantee: its own, else
    /// the sum of its children's.
    fn queue(
        &mut self,
        queue: &Value,
        limited: &Value,
        path: &QueuePath,
        above: &Imposed,
    ) -> Sizes {
        let check = &mut *self.check;
        let children = check.list(queue, "queues");
        let is_parent = check.flag(queue, "parent") || !children.is_empty() || path.depth() == 0;
        self.queues.insert(path.clone(), Defined { place: check.place(queue.line), is_parent });
        check_settings(check, queue, path);

        let [guaranteed, max] = bounds(check, queue, &format!("queue `{path}`"));
        let line = line_of(queue, "resources");
        if path.depth() == 0 && !(guaranteed.0.is_empty() && max.0.is_empty()) {
            check.error(line, "the root queue takes no `resources`: it has the whole cluster");
        }
        if let Some((own, most)) = max.excess(&above.max) {
            check.error(
                line,
                format!("queue `{path}` has a max of {own}, above an ancestor's {most}"),
            );
        }
        let max = max.within(&above.max);
        if let Some((own, most)) = guaranteed.excess(&max) {
            check.error(
                line,
                format!("queue `{path}` is guaranteed {own}, above its max of {most}"),
            );
        }

        let max_applications = check.max_applications(queue);
        if let Some(most) = above.max_applications
            && max_applications.is_none_or(|own| own > most)
        {
            let message =
                format!("queue `{path}` needs a `maxapplications` of at most its parent's {most}");
            check.error(line_of(queue, "maxapplications"), message);
        }
        let mut imposed = Imposed { max, max_applications, granted: above.granted.clone() };
        imposed.granted = limits::check_all(check, limited, path, &imposed);

        let sum = self.children(children, path, &imposed);
        let excess = (sum.excess(&guaranteed).map(|excess| (excess, "guarantee")))
            .or_else(|| sum.excess(&imposed.max).map(|excess| (excess, "max")));
        if let Some(((sum, most), bound)) = excess {
            let message = format!(
                "the children of `{path}` are guaranteed {sum}, above its {bound} of {most}"
            );
            self.check.error(line, message);
        }
        if guaranteed.0.values().any(|&amount| amount > 0) { guaranteed } else { sum }
    }
}

/// The settings that do not depend on other queues.
fn check_settings(check: &mut Check, queue: &Value, path: &QueuePath) {
    check.pairs(queue, "properties");
    for key in ["submitacl", "adminacl"] {
        if check.text(queue, key).split_whitespace().count() > 2 {
            let rule = "it is users, one space, then groups, with commas between names";
            check.error(line_of(queue, key), format!("`{key}` has too many spaces: {rule}"));
        }
    }
    let keys = ["maxapplications", "properties", "resources"];
    if let Some(template) = check.map(queue, "childtemplate", &keys) {
        check.max_applications(template);
        check.pairs(template, "properties");
        bounds(check, template, &format!("the child template of `{path}`"));
    }
}

/// The guarantee and the max in the `resources` of `owner`, which messages call `subject`.
fn bounds(check: &mut Check, owner: &Value, subject: &str) -> [Sizes; 2] {
    let Some(resources) = check.map(owner, "resources", &["guaranteed", "max"]) else {
        return Default::default();
    };
    [("guaranteed", Bound::Guarantee), ("max", Bound::Max)].map(|(key, bound)| {
        let sizes = check.sizes(resources, key);
        if let Some(doubt) = bound.doubt(&sizes.amounts()) {
            check.warn(line_of(resources, key), format!("{subject}: its {doubt}"));
        }
        sizes
    })
}
