//! Converts the tree in the `scheduler` reply to queues and their usage.
//!
//! Whatever YARN reports must load, so settings that the core would refuse are narrowed to what
//! takes effect, and the queue's notes say so.

use std::collections::{BTreeSet, HashMap, HashSet};

use allot_model::format::excerpt;
use allot_model::owner::{QueueState, ReportedStats};
use allot_model::policy::{QueuePolicy, UserLimitPolicy};
use allot_model::spec::{QueueSpec, ReportedQueue, ReportedUser};
use allot_model::{PartitionName, QueuePath, Quota, Resources};

use super::queue_capacity_and_max::LimitContext;
use super::reply::Queue;
use super::{ReplyError, owner_rules, queue_fields, unreported, users};
use crate::yarn::capacity_scheduler_xml::add_templates;
use crate::yarn::labels::{self, ANY, AccessibleLabels};
use crate::yarn::{ResourceCalculator, policy, saturating_difference};

/// The most partitions that one note names.
const MAX_NAMED: usize = 10;

pub(super) struct QueueTreeBuilder<'a> {
    limits: &'a LimitContext<'a>,
    partitions: &'a BTreeSet<PartitionName>,
    paths: HashSet<QueuePath>,
    /// Each queue after its parent, and siblings by name, since YARN's order changes with usage.
    pub queues: Vec<QueueSpec>,
    /// The leaves' usage. It is `borrowed` on a partition that the queue cannot ask for.
    pub usage: Vec<ReportedQueue>,
    pub users: Vec<ReportedUser>,
    pub leaves: HashMap<QueuePath, &'a Queue>,
}

struct ParentQueue<'a> {
    queue: &'a Queue,
    access: &'a AccessibleLabels,
    has_default: bool,
}

impl<'a> QueueTreeBuilder<'a> {
    pub fn new(
        root: &'a Queue,
        limits: &'a LimitContext,
        partitions: &'a BTreeSet<PartitionName>,
    ) -> Result<Self, ReplyError> {
        let mut tree = Self {
            limits,
            partitions,
            paths: HashSet::new(),
            queues: Vec::new(),
            usage: Vec::new(),
            users: Vec::new(),
            leaves: HashMap::new(),
        };
        tree.add(root, QueuePath::root(), None)?;
        Ok(tree)
    }

    fn add(
        &mut self,
        queue: &'a Queue,
        path: QueuePath,
        parent: Option<&ParentQueue>,
    ) -> Result<(), ReplyError> {
        let mut spec = settings(queue, path.clone());
        spec.owner.facts = queue_fields::common(queue);
        spec.owner.users = users::list(queue, None, self.limits.calculator);
        spec.rules = owner_rules::common(queue);
        if parent.is_none() {
            spec.rules.memory_only = self.limits.calculator == ResourceCalculator::MemoryOnly;
            spec.rules.whole_units = true;
            spec.rules.min_allocation = owner_rules::min_allocation(queue);
        }
        let mut users = owner_rules::users(queue, &path);
        users.retain(|user| {
            user.partition.is_default() || self.partitions.contains(&user.partition)
        });
        self.users.extend(users);
        let access = parent.map(|parent| access(queue, parent.access, &mut spec.notes));
        let access = access.unwrap_or_default();
        spec.access = access.0.as_ref().map(|open| open.iter().cloned().collect());

        let default =
            labels::partition(queue.default_node_label_expression.as_deref().unwrap_or(""));
        let has_default = !default.is_default() && access.allows(&default);
        if has_default {
            spec.default_partitions = vec![default];
        } else if parent.is_some_and(|parent| parent.has_default) {
            spec.default_partitions = vec![PartitionName::default()];
        }

        for label in queue.labels_with_rows().collect::<BTreeSet<_>>() {
            self.add_partition(queue, label, parent, &access, &mut spec);
        }
        if parent.is_some() && !queue.is_default_only {
            let rows = queue.capacities.0.iter();
            let configured: Vec<_> =
                rows.map(|row| labels::partition(&row.partition_name)).collect();
            spec.notes.extend(self.unconfigured(&configured, &access));
            spec.capacity_on = Some(configured);
        }
        let settings = owner_rules::template_settings(queue);
        if !settings.is_empty() {
            add_templates(&mut spec, &access, self.limits.calculator, settings);
        }
        unreported::of_queue(queue, &mut spec, &access, self.partitions);
        if queue.is_leaf() {
            self.leaves.insert(path.clone(), queue);
        }
        self.queues.push(spec);

        let mut children: Vec<_> = queue.queues.0.iter().collect();
        children.sort_by(|a, b| allot_model::natural_order(&a.queue_name, &b.queue_name));
        for child in children {
            let path = self.path_of(&path, &child.queue_name)?;
            self.add(child, path, Some(&ParentQueue { queue, access: &access, has_default }))?;
        }
        Ok(())
    }

    fn add_partition(
        &mut self,
        queue: &Queue,
        label: &str,
        parent: Option<&ParentQueue>,
        access: &AccessibleLabels,
        spec: &mut QueueSpec,
    ) {
        let partition = labels::partition(label);
        let is_open = access.allows(&partition);
        let (row, above) =
            (queue.capacity_on(label), parent.and_then(|parent| parent.queue.capacity_on(label)));
        // The root has the whole of every partition, which is no quota.
        if let (Some(row), Some(_)) = (row, parent) {
            let quota = self.limits.quota(row, above);
            if is_open && quota != Quota::default() {
                spec.partitions.insert(partition.clone(), quota);
            } else if !is_open && row.absolute_capacity.flag() {
                let why = "but no access to it, so it cannot use that capacity";
                spec.notes.push(format!("It has capacity on `{partition}` {why}."));
            }
        }
        if is_open && let Some((row, above)) = row.zip(above) {
            let quota = spec.partitions.get(&partition).cloned().unwrap_or_default();
            let shares = owner_rules::shares(&quota, row, above, self.limits);
            spec.rules.percentages.extend((shares != quota).then(|| (partition.clone(), shares)));
        }
        let limit = owner_rules::driver_limit(queue, label);
        spec.rules.driver_limits.extend(limit.map(|limit| (partition.clone(), limit)));
        let am_share = row.and_then(|row| row.max_am_limit_percentage);
        // YARN reports a user limit only for a leaf.
        if is_open && let (Some(share), Some(_)) = (am_share, queue.user_limit) {
            let driver_share = policy::percent(share.number());
            let sharing = UserLimitPolicy { driver_share, ..UserLimitPolicy::default() };
            spec.policy.sharing_on.insert(partition.clone(), sharing);
        }
        let fields = queue_fields::on_partition(queue, label, above, self.limits);
        let users = users::list(queue, Some(label), self.limits.calculator);
        let stats = ReportedStats { headroom: None, facts: fields, users };
        spec.owner_by_partition.insert(partition.clone(), stats);

        let Some(usage) = queue.usage_on(label).filter(|_| queue.is_leaf()) else { return };
        let used = saturating_difference(&usage.used.amounts, &usage.reserved.amounts);
        let can_ask = is_open && row.is_some_and(|row| !self.limits.is_closed(row));
        let pending_tasks =
            if partition.is_default() { queue.pending_containers.count() } else { 0 };
        self.usage.push(ReportedQueue {
            path: spec.path.clone(),
            borrowed: if can_ask { Resources::default() } else { used.clone() },
            used,
            reserved: usage.reserved.amounts.clone(),
            pending: usage.pending.amounts.clone(),
            pending_tasks,
            partition,
        });
    }

    /// A note on the labels that a queue may ask for, but for which it has no capacity setting.
    /// YARN reports nothing for those, and starts nothing there.
    fn unconfigured(&self, known: &[PartitionName], access: &AccessibleLabels) -> Option<String> {
        let open = access.0.as_ref().unwrap_or(self.partitions).iter();
        let mut lacking = open.filter(|name| !name.is_default() && !known.contains(*name));
        let named: Vec<_> =
            lacking.by_ref().take(MAX_NAMED).map(|name| format!("`{name}`")).collect();
        let more = if lacking.next().is_some() { " and others" } else { "" };
        (!named.is_empty()).then(|| {
            format!(
                "It has access to {}{more} but no capacity setting there. Until it has one, YARN \
                 starts nothing that it asks for there.",
                named.join(", ")
            )
        })
    }

    /// A child's path. A queue made for a user can have a name that a path cannot hold.
    fn path_of(&mut self, parent: &QueuePath, name: &str) -> Result<QueuePath, ReplyError> {
        let mut name = segment(name.rsplit('.').next().unwrap_or(name));
        loop {
            let invalid = |error| ReplyError::QueueName { parent: parent.clone(), error };
            let path = parent.child(&name).map_err(invalid)?;
            if self.paths.insert(path.clone()) {
                return Ok(path);
            }
            name.push('_');
        }
    }
}

/// A queue's name as one part of a path.
pub(super) fn segment(name: &str) -> String {
    name.replace(|c: char| c.is_whitespace() || c.is_control() || matches!(c, ',' | '='), "_")
}

fn settings(queue: &Queue, path: QueuePath) -> QueueSpec {
    let parallel = queue.max_parallel_apps.and_then(|max| u32::try_from(max.known()?.count()).ok());
    QueueSpec {
        state: match queue.state.as_deref() {
            Some("STOPPED") => QueueState::Stopped,
            Some("DRAINING") => QueueState::Draining,
            _ => QueueState::Open,
        },
        max_applications: parallel.filter(|&max| max < i32::MAX.unsigned_abs()),
        preemptible: !queue.preemption_disabled.is_some_and(|disabled| disabled.flag()),
        automatic: queue.is_auto_created_leaf_queue.flag()
            || queue.creation_method.as_deref().is_some_and(|how| how.starts_with("dynamic")),
        policy: leaf_policy(queue).unwrap_or_default(),
        ..QueueSpec::new(path)
    }
}

/// `None` for a parent, of which YARN reports no user limit.
fn leaf_policy(queue: &Queue) -> Option<QueuePolicy> {
    let minimum = queue.user_limit?.number();
    let factor = queue.user_limit_factor.map(|factor| factor.number());
    Some(QueuePolicy {
        ordering: queue.ordering_policy_info.as_deref().and_then(policy::ordering),
        sharing: policy::user_limits(minimum, factor),
        ..QueuePolicy::default()
    })
}

/// The labels that the queue lists and that its parent may use too.
fn access(queue: &Queue, above: &AccessibleLabels, notes: &mut Vec<String>) -> AccessibleLabels {
    let listed = &queue.node_labels.0;
    if listed.iter().any(|label| label == ANY) {
        return above.clone();
    }
    let listed =
        listed.iter().map(|label| labels::partition(label)).filter(|name| !name.is_default());
    let (open, beyond): (BTreeSet<_>, BTreeSet<_>) = listed.partition(|name| above.allows(name));
    notes.extend(beyond.iter().take(MAX_NAMED).map(|name| {
        format!("It lists `{}`, which its parent may not use.", excerpt(name.as_str()))
    }));
    AccessibleLabels(Some(open))
}
