//! Node pools: the partitions that [`PoolLabel`]s make where none are configured.
//!
//! Invariant: a pool's name depends only on its node's labels, so it is the same in every reading.

use allot_model::selector::Requirement;
use allot_model::spec::PoolLabel;

use crate::prelude::*;

/// A label that puts nodes in a pool. Two labels with one value make one pool.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct PoolSource {
    pub key: LabelKey,
    pub value: String,
    /// Whether the pool is named after the key and not the value.
    pub is_role: bool,
}

impl PoolSource {
    pub fn of(node: &NodeSpec, rules: &[PoolLabel]) -> Option<Self> {
        let (rule, key, value) = PoolLabel::find(rules, &node.labels)?;
        let is_role = matches!(rule, PoolLabel::Role { .. });
        Some(Self { key: key.clone(), value: value.into(), is_role })
    }

    /// `None` if no spelling is a valid name. `default` is taken, so it is spelt with its key.
    pub fn name(&self) -> Option<PartitionName> {
        let Self { key, value, is_role } = self;
        let plain = if *is_role { key.as_str().rsplit('/').next()? } else { value.as_str() };
        let plain = plain.parse().ok().filter(|name: &PartitionName| !name.is_default());
        plain.or_else(|| format!("{key}={value}").parse().ok())
    }

    /// Selects the pool's nodes. A node may have several roles, so a role rules out those before it.
    pub fn selector(&self, rules: &[PoolLabel], keys_in_use: &[LabelKey]) -> Selector {
        let own = Requirement::exactly(self.key.clone(), Some(&self.value));
        let before = rules.iter().map(PoolLabel::key).take_while(|&key| key != self.key.as_str());
        let rivals = before.filter_map(|key| keys_in_use.iter().find(|used| used.as_str() == key));
        let absent = rivals.map(|key| Requirement::exactly(key.clone(), None));
        let selector = Selector::default().and([own]);
        if self.is_role { selector.and(absent) } else { selector }
    }
}
