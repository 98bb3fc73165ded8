//! Edits of the queues.

use std::collections::{HashMap, HashSet};

use allot_core::query;
use allot_formats::allot_yaml::entry;
use allot_model::admin::{Edit, NodeSelection};
use allot_model::change::{NodeSet, WhatIfChange, WhatIfInput};
use allot_model::spec::{Config, QueueSpec};
use allot_model::{Labels, QueuePath};

use super::staging::{StagedEdits, list_some};
use crate::error::InvalidChange::{self, AddIsWhatIfOnly, DrainIsWhatIfOnly};
use crate::error::WriteResult;

const MAX_QUEUES_LISTED: usize = 10;

impl StagedEdits<'_> {
    pub(super) fn put_queue(&mut self, path: &QueuePath, settings: &str) -> WriteResult {
        let spec = entry::queue(settings.as_bytes(), path).map_err(InvalidChange::File)?;
        let did = if self.index_of(path).is_some() { "Changed" } else { "Added" };
        self.changes.push(format!("{did} queue {path}"));
        self.put(spec)
    }

    fn put(&mut self, spec: QueueSpec) -> WriteResult {
        spec.path.parent().map(|parent| self.require_configured(&parent)).transpose()?;
        match self.index_of(&spec.path) {
            Some(index) => self.config_mut().queues[index] = spec,
            None => self.config_mut().queues.push(spec),
        }
        Ok(())
    }

    pub(super) fn remove_queue(&mut self, path: &QueuePath) -> WriteResult {
        if *path == QueuePath::root() {
            return Err(InvalidChange::RemoveRootQueue.into());
        }
        self.require_configured(path)?;
        self.config_mut().queues.retain(|queue| !path.contains(&queue.path));
        self.changes.push(format!("Removed queue {path}"));
        Ok(())
    }

    pub(super) fn set_closed(&mut self, path: &QueuePath, closed: bool) -> WriteResult {
        let index = self.require_configured(path)?;
        let queue = &mut self.config_mut().queues[index];
        queue.policy.closed = closed;
        if !closed && queue.quota.is_closed() {
            self.notes.push(format!("Queue {path} still starts nothing, since its max is 0."));
        }
        self.changes.push(format!("{} queue {path}", if closed { "Closed" } else { "Reopened" }));
        Ok(())
    }

    /// Applies a change that is written in what-if's syntax, such as `max research gpu=12`.
    pub(super) fn change(&mut self, line: &str) -> WriteResult {
        let malformed = |cause| InvalidChange::MalformedChange(line.into(), cause);
        let edit = match line.parse::<WhatIfChange>().map_err(malformed)? {
            ref change @ WhatIfChange::Queue { ref queue, .. } => {
                return self.change_queue(queue, change);
            }
            WhatIfChange::Move(nodes, partition) => {
                Edit::Assign { nodes: self.select_nodes(nodes)?, partition }
            }
            WhatIfChange::Label(nodes, key, value) => {
                let remove = value.is_none().then(|| key.clone()).into_iter().collect();
                let set = Labels::from_iter(value.map(|value| (key, value)));
                Edit::Label { nodes: self.select_nodes(nodes)?, set, remove }
            }
            WhatIfChange::Uncordon(nodes) => Edit::Uncordon { nodes: self.select_nodes(nodes)? },
            WhatIfChange::Drain(_) => return Err(DrainIsWhatIfOnly(line.into()).into()),
            WhatIfChange::Add(..) => return Err(AddIsWhatIfOnly(line.into()).into()),
        };
        self.apply_edit(edit)
    }

    fn change_queue(&mut self, path: &QueuePath, change: &WhatIfChange) -> WriteResult {
        self.flush_config()?;
        self.require_configured(path)?;
        let mut tried = self.cluster.clone();
        let proposal = WhatIfInput { changes: vec![change.clone()], ..WhatIfInput::default() };
        self.changes.extend(tried.apply(proposal).map_err(InvalidChange::QueueSetting)?);
        let amended = tried.describe_config().queues.into_iter().find(|queue| queue.path == *path);
        amended.map_or(Ok(()), |spec| self.put(spec))
    }

    fn select_nodes(&mut self, nodes: NodeSet) -> WriteResult<NodeSelection> {
        Ok(match nodes {
            NodeSet::Named(name) => NodeSelection::Names(vec![name]),
            NodeSet::Matching(selector, None) => NodeSelection::Selector(selector),
            NodeSet::Matching(selector, Some(wanted)) => {
                let mut names = self.matching(&selector)?;
                if names.len() < wanted as usize {
                    let (selector, found) = (selector.to_string(), names.len());
                    return Err(InvalidChange::TooFewNodesMatch { selector, found }.into());
                }
                names.truncate(wanted as usize);
                NodeSelection::Names(names)
            }
        })
    }

    fn index_of(&self, path: &QueuePath) -> Option<usize> {
        self.config.queues.iter().position(|queue| queue.path == *path)
    }

    /// The index of a queue in the configuration, or an error that says why it is not there.
    fn require_configured(&mut self, path: &QueuePath) -> WriteResult<usize> {
        if let Some(index) = self.index_of(path) {
            return Ok(index);
        }
        self.flush_config()?;
        query::queue(&self.cluster, path, None)?;
        Err(InvalidChange::QueueNotConfigured(path.clone()).into())
    }

    /// Adds a note for the queues of `old` that were removed but still have applications.
    pub(super) fn note_draining(&mut self, old: &Config) {
        if std::ptr::eq(old, &*self.config) {
            return;
        }
        let paths = |config: &Config| -> HashSet<_> {
            config.queues.iter().map(|queue| queue.path.clone()).collect()
        };
        let (kept, there) = (paths(&self.config), paths(&self.cluster.describe_config()));
        let old = old.queues.iter().map(|queue| &queue.path);
        let draining: Vec<_> =
            old.filter(|&path| there.contains(path) && !kept.contains(path)).collect();
        if !draining.is_empty() {
            let queues = list_some(&draining, MAX_QUEUES_LISTED);
            self.notes.push(format!("Draining until their applications end: {queues}."));
        }
    }
}

/// Sorts `queues` depth first, adding `root` if it is missing, so that equal trees are equal lists.
/// Queues whose parent is missing come last.
pub(crate) fn in_tree_order(mut queues: Vec<QueueSpec>) -> Vec<QueueSpec> {
    if !queues.iter().any(|queue| queue.path == QueuePath::root()) {
        queues.push(QueueSpec::new(QueuePath::root()));
    }
    let mut children = HashMap::<_, Vec<_>>::new();
    for queue in queues.into_iter().rev() {
        children.entry(queue.path.parent()).or_default().push(queue);
    }
    let (mut stack, mut ordered) = (children.remove(&None).unwrap_or_default(), Vec::new());
    while let Some(queue) = stack.pop() {
        stack.extend(children.remove(&Some(queue.path.clone())).into_iter().flatten());
        ordered.push(queue);
    }
    let mut orphans: Vec<_> = children.into_values().flatten().collect();
    orphans.sort_by(|a, b| a.path.cmp(&b.path));
    [ordered, orphans].concat()
}
