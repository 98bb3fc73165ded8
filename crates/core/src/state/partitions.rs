//! The partitions, and the rules that put a node in one and open some to a task.
//!
//! Invariant: `default` has id 0, names are unique, and an id never changes its meaning.

use std::time::Duration;

use allot_model::natural_order;
use allot_model::policy::{NodeScoring, PartitionPolicy};
use allot_model::selector::Requirement;
use allot_model::spec::PoolLabel;

use self::PartitionMatch::{FirstAssigned, Known, NewPool, NewValue};
use crate::prelude::*;
use crate::state::pools::PoolSource;
use crate::state::selector_overlap::requires;

/// The most partitions that the values of one label may make.
const MAX_BY_LABEL: usize = 500;

#[derive(Clone, Debug, Default)]
pub(crate) struct Partition {
    pub name: PartitionName,
    /// The configured selector that claims nodes for it.
    pub selector: Option<Selector>,
    /// The value of the `partition_by` label that gives it nodes.
    pub value: Option<String>,
    /// The pool labels that give it nodes.
    pub pool_sources: Vec<PoolSource>,
    pub configured: bool,
    pub shared: bool,
    /// Its own settings, without the cluster's.
    pub policy: PartitionPolicy,
    /// Whether a queue's settings name it.
    pub declared: bool,
    /// Set once it is assigned a node or, for `default` among pools, once it gets any. Its nodes may
    /// then have any value of the labels that make partitions.
    mixed: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Partitions {
    list: Vec<Partition>,
    ids: HashMap<PartitionName, PartitionId>,
    /// `default`, the configured ones in their order, then those made by the label, by name.
    order: Vec<PartitionId>,
    by: Option<LabelKey>,
    by_value: HashMap<String, PartitionId>,
    /// Empty unless pools are to be found.
    pub pool_labels: &'static [PoolLabel],
    /// `by`, or the keys of `pool_labels` that have made a pool.
    label_keys: Vec<LabelKey>,
    /// The defaults for what a partition's own policy leaves unset.
    pub policy: PartitionPolicy,
}

/// A [`PartitionPolicy`] with nothing unset. A delay of `None` is never.
#[derive(Clone, Copy, Debug)]
pub(crate) struct EffectivePolicy {
    pub packing: NodeScoring,
    pub spare_accelerators: bool,
    pub reserve_after: Option<Duration>,
    pub preempt_after: Option<Duration>,
}

/// Where a node belongs.
pub(crate) enum PartitionMatch {
    Known(PartitionId),
    /// No partition has this value of the `partition_by` label yet: call `add_value`.
    NewValue(String),
    /// No pool has had a node by this label yet: call `add_pool`.
    NewPool(PartitionName, PoolSource),
    /// No node has been assigned to this partition before: call `set_mixed`.
    FirstAssigned(PartitionId),
}

impl Partitions {
    pub fn new(config: &Config, faults: &mut Vec<SpecIssue>) -> Self {
        let mut partitions =
            Self { by: config.partition_by.clone(), policy: config.policy, ..Self::default() };
        partitions.label_keys.extend(config.partition_by.clone());
        if config.partition_by.is_none() && config.partitions.is_empty() {
            partitions.pool_labels = config.pool_labels;
        }
        let plain = |name| Partition { name, configured: true, ..Partition::default() };
        partitions.push(plain(PartitionName::default()));
        for spec in &config.partitions {
            let subject = IssueSubject::Partition(spec.name.clone());
            if spec.name.is_default() {
                if spec.selector.is_some() || !spec.exclusive {
                    faults.push(subject.issue(
                        "is the nodes that no other partition claims, and cannot have a selector or be shared",
                    ));
                }
                partitions.list[PartitionId::DEFAULT.index()].policy = spec.policy;
            } else if partitions.id(&spec.name).is_some() {
                faults.push(subject.issue("is defined twice"));
            } else {
                let (selector, shared) = (spec.selector.clone(), !spec.exclusive);
                let plain = plain(spec.name.clone());
                partitions.push(Partition { selector, shared, policy: spec.policy, ..plain });
            }
        }
        partitions
    }

    fn push(&mut self, partition: Partition) -> PartitionId {
        let id = PartitionId::at(self.list.len());
        let place = self.order.partition_point(|&other| {
            let other = self.get(other);
            other.configured || natural_order(other.name.as_str(), partition.name.as_str()).is_lt()
        });
        self.order.insert(place, id);
        self.ids.insert(partition.name.clone(), id);
        self.list.push(partition);
        id
    }

    pub fn get(&self, id: PartitionId) -> &Partition {
        &self.list[id.index()]
    }

    pub fn id(&self, name: &PartitionName) -> Option<PartitionId> {
        self.ids.get(name).copied()
    }

    /// How work is placed on a partition, with every default filled in.
    pub fn policy_of(&self, id: PartitionId) -> EffectivePolicy {
        let policy = self.get(id).policy.or(self.policy);
        let reserve_after = policy.reserve_after.unwrap_or(PartitionPolicy::RESERVE_AFTER);
        let preempt_after = policy.preempt_after.unwrap_or(PartitionPolicy::PREEMPT_AFTER);
        EffectivePolicy {
            packing: policy.packing.unwrap_or_default(),
            spare_accelerators: policy.spare_accelerators.unwrap_or(true),
            reserve_after: reserve_after.duration(),
            preempt_after: preempt_after.duration(),
        }
    }

    /// The partitions that lend idle room.
    pub fn shared(&self) -> impl Iterator<Item = PartitionId> {
        let configured = self.order.iter().copied().take_while(|&id| self.get(id).configured);
        configured.filter(|&id| self.get(id).shared)
    }

    pub fn in_order(&self) -> &[PartitionId] {
        &self.order
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.list.iter().map(|partition| partition.name.as_str())
    }

    pub fn by_label(&self) -> Option<&LabelKey> {
        self.by.as_ref()
    }

    /// The label keys whose values make partitions.
    pub fn label_keys(&self) -> &[LabelKey] {
        &self.label_keys
    }

    /// Whether the partitions are pools that were found. The owner knows nothing of those, so they
    /// must decide nothing.
    pub fn are_pools(&self) -> bool {
        self.by.is_none() && !self.label_keys.is_empty()
    }

    /// The selector that describes a partition's nodes, if one does.
    pub fn defining_selector(&self, id: PartitionId) -> Option<Selector> {
        let partition = self.get(id);
        if let [only] = &partition.pool_sources[..] {
            return Some(only.selector(self.pool_labels, &self.label_keys));
        }
        partition.selector.clone().or_else(|| {
            let exact = Requirement::exactly(self.by.clone()?, Some(partition.value.as_deref()?));
            Some(Selector::default().and([exact]))
        })
    }

    /// Why `node`, which was not assigned, is in the partition `id`.
    pub fn reason(&self, id: PartitionId, node: &NodeSpec) -> String {
        let partition = self.get(id);
        match (&partition.selector, &self.by, PoolSource::of(node, self.pool_labels)) {
            (Some(selector), ..) => format!("matches {selector}"),
            (_, Some(key), _) if partition.value.is_some() => format!("by its value of {key}"),
            (_, Some(key), _) => format!("has no label {key}"),
            (.., Some(source)) if id == PartitionId::DEFAULT => match source.name() {
                Some(_) => format!("only {MAX_BY_LABEL} pools are kept apart"),
                None => format!("its value of {} cannot name a pool", source.key),
            },
            (.., Some(PoolSource { key, is_role: true, .. })) => format!("by its label {key}"),
            (.., Some(PoolSource { key, .. })) => format!("by its value of {key}"),
            _ if self.are_pools() => "has no label that names a pool".into(),
            _ => "no other partition claims it".into(),
        }
    }

    /// The partition that a queue's settings call `name`. Under `partition_by` the name may be a
    /// value that no node has yet, which makes an empty partition.
    pub fn declare(&mut self, name: &PartitionName) -> Result<PartitionId, PartitionError> {
        let id = self.get_or_create(name)?;
        self.list[id.index()].declared = true;
        Ok(id)
    }

    /// The partition called `name`, which is made now if a value of the label would make it.
    pub fn get_or_create(&mut self, name: &PartitionName) -> Result<PartitionId, PartitionError> {
        match (self.id(name), &self.by) {
            (Some(id), _) => Ok(id),
            (None, Some(key)) => {
                let value = name.as_str().strip_prefix(&format!("{key}=")).unwrap_or(name.as_str());
                self.add_value(value.into())
            }
            (None, None) => Err(self.unknown(name)),
        }
    }

    pub fn find(&self, name: &PartitionName) -> Result<PartitionId, PartitionError> {
        self.id(name).ok_or_else(|| self.unknown(name))
    }

    pub fn unknown(&self, name: &PartitionName) -> PartitionError {
        PartitionError::Unknown { name: name.clone(), hint: hint(name.as_str(), self.names()) }
    }

    /// The partition of a node: by assignment, else the first selector, else its label.
    pub fn match_node(&self, node: &NodeSpec) -> Result<PartitionMatch, PartitionError> {
        if let Some(name) = &node.partition {
            let id = self.find(name)?;
            let is_by_label = self.by.is_some() || !self.pool_labels.is_empty();
            let mixes = is_by_label && !self.get(id).mixed;
            return Ok(if mixes { FirstAssigned(id) } else { Known(id) });
        }
        if !self.pool_labels.is_empty() {
            return Ok(self.match_pool(node));
        }
        let label = |key: &LabelKey| node.labels.get(key).map(String::as_str);
        let claims = |partition: &Partition| {
            partition.selector.as_ref().is_some_and(|selector| selector.matches(label))
        };
        let claimed =
            self.list.iter().take_while(|partition| partition.configured).position(claims);
        Ok(match (claimed, self.by.as_ref().and_then(label)) {
            (Some(index), _) => Known(PartitionId::at(index)),
            (None, None) => Known(PartitionId::DEFAULT),
            (None, Some(value)) => {
                self.by_value.get(value).map_or_else(|| NewValue(value.into()), |&id| Known(id))
            }
        })
    }

    /// Nobody asked for pools, so a node whose pool cannot be made is no error: it is in `default`.
    fn match_pool(&self, node: &NodeSpec) -> PartitionMatch {
        if let Some(source) = PoolSource::of(node, self.pool_labels)
            && let Some(name) = source.name()
        {
            match self.id(&name) {
                Some(id) if self.get(id).pool_sources.contains(&source) => return Known(id),
                None if self.list.len() > MAX_BY_LABEL => {}
                _ => return NewPool(name, source),
            }
        }
        let rest = PartitionId::DEFAULT;
        if self.get(rest).mixed { Known(rest) } else { FirstAssigned(rest) }
    }

    /// The pool called `name`, made now if need be, which `source` gives nodes from now on.
    pub fn add_pool(&mut self, name: PartitionName, source: PoolSource) -> PartitionId {
        if let Err(place) = self.label_keys.binary_search(&source.key) {
            self.label_keys.insert(place, source.key.clone());
        }
        let id =
            self.id(&name).unwrap_or_else(|| self.push(Partition { name, ..Partition::default() }));
        self.list[id.index()].pool_sources.push(source);
        id
    }

    pub fn set_mixed(&mut self, id: PartitionId) {
        self.list[id.index()].mixed = true;
    }

    /// The partition for a value of the `partition_by` label, made now if need be.
    pub fn add_value(&mut self, value: String) -> Result<PartitionId, PartitionError> {
        let key = self.by.as_ref().map_or("", LabelKey::as_str);
        if let Some(&id) = self.by_value.get(&value) {
            return Ok(id);
        }
        if self.by_value.len() == MAX_BY_LABEL {
            return Err(PartitionError::TooManyValues { key: key.into(), max: MAX_BY_LABEL });
        }
        // A configured partition with no selector takes the value of its name. Any other clash,
        // `default` and the empty value included, is settled by spelling out the label.
        let takes_value = |id: PartitionId| {
            let Partition { selector, value, .. } = self.get(id);
            id != PartitionId::DEFAULT && selector.is_none() && value.is_none()
        };
        let spellings = [value.clone(), format!("{key}={value}")];
        let mut names = spellings.iter().filter_map(|name| name.parse().ok());
        let name = names
            .find(|name| self.id(name).is_none_or(takes_value))
            .ok_or_else(|| PartitionError::InvalidName { key: key.into(), value: value.clone() })?;
        let id =
            self.id(&name).unwrap_or_else(|| self.push(Partition { name, ..Partition::default() }));
        self.list[id.index()].value = Some(value.clone());
        self.by_value.insert(value, id);
        Ok(id)
    }

    /// The partitions open to a task that names none: those whose defining label it requires,
    /// then `default` and those made by the label, less any that its own selector rules out.
    pub fn implied_by(&self, constraints: &Constraints) -> Vec<PartitionId> {
        let base = constraints.selector.requirements();
        let terms = constraints.any_of.iter().map(|term| term.selector.requirements());
        let mut alternatives: Vec<Vec<_>> =
            terms.map(|term| base.iter().chain(term).collect()).collect();
        if alternatives.is_empty() {
            alternatives.push(base.iter().collect());
        }
        let allows = |key: Option<&LabelKey>, value: Option<&str>| {
            let passes = |r: &&Requirement| Some(&r.key) != key || r.test.accepts(value);
            alternatives.iter().any(|requirements| requirements.iter().all(passes))
        };
        let required = |id: &PartitionId| {
            let selector = self.get(*id).selector.as_ref();
            selector
                .is_some_and(|selector| alternatives.iter().any(|asked| requires(asked, selector)))
        };
        let open = |id: &PartitionId| {
            let Partition { value, pool_sources, mixed, .. } = self.get(*id);
            if self.are_pools() {
                let is_allowed = |by: &PoolSource| allows(Some(&by.key), Some(&by.value));
                return *mixed || pool_sources.iter().any(is_allowed);
            }
            (*id == PartitionId::DEFAULT || value.is_some())
                && (*mixed || allows(self.by.as_ref(), value.as_deref()))
        };
        let all = || self.order.iter().copied();
        all().filter(required).chain(all().filter(open)).collect()
    }
}
