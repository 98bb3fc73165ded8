//! Edits of node overrides: the labels, partition and cordon that admins set over what a node
//! reports. An override is keyed by a node's name or, as in YARN, by a host with `HOST:PORT` nodes.
//!
//! An override that removes something is kept only while there is something to remove, so undoing
//! an edit by hand leaves no trace.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use allot_core::query;
use allot_model::admin::{NodeSelection, Overrides, host_of};
use allot_model::format::{count, excerpt};
use allot_model::query::Paging;
use allot_model::report::NodeDifference;
use allot_model::spec::NodeSpec;
use allot_model::{LabelKey, Labels, NodeState, PartitionName, Selector};

use super::staging::{StagedEdits, list_some};
use crate::error::{InvalidChange, WriteResult};

const MAX_OVERRIDDEN_NODES: u64 = 200_000;
const MAX_LABELS: usize = 256;
const MAX_LABEL_VALUE_BYTES: usize = 1024;
const MAX_NAMES_LISTED: usize = 3;

/// The registered `HOST:PORT` nodes of each host, built on first use.
pub(super) type NodesByHost = OnceCell<HashMap<String, Vec<String>>>;

impl StagedEdits<'_> {
    pub(super) fn assign(
        &mut self,
        nodes: NodeSelection,
        partition: &PartitionName,
    ) -> WriteResult {
        self.flush_config()?;
        query::partition(&self.cluster, Some(partition))?;
        let (names, which) = self.resolve(nodes)?;
        for name in names {
            // Assigning a host clears the assignments of its own nodes, so that they follow it.
            let ports = self.ports_with_overrides(&name).into_iter().map(|port| (port, None));
            for (name, partition) in ports.chain([(name, Some(partition.clone()))]) {
                let set = self.overrides_on(&name).cloned().unwrap_or_default();
                self.overrides.insert(name, Overrides { partition, unassigned: false, ..set });
            }
        }
        self.changes.push(format!("Assigned {which} to {partition}"));
        Ok(())
    }

    pub(super) fn unassign(&mut self, nodes: NodeSelection) -> WriteResult {
        let which = self.edit_overrides(nodes, |staged, name, set| {
            set.partition = None;
            set.unassigned = staged.holds_without_overrides(name, |node| node.partition.is_some());
        })?;
        self.changes.push(format!("Unassigned {which}"));
        Ok(())
    }

    pub(super) fn label(
        &mut self,
        nodes: NodeSelection,
        new: &Labels,
        remove: &[LabelKey],
    ) -> WriteResult {
        if new.is_empty() && remove.is_empty() {
            return Err(InvalidChange::NoLabel.into());
        }
        if new.len() + remove.len() > MAX_LABELS {
            return Err(InvalidChange::TooManyLabels(MAX_LABELS).into());
        }
        for (key, value) in new {
            if remove.contains(key) {
                return Err(InvalidChange::LabelSetAndRemoved(key.clone()).into());
            }
            if value.len() > MAX_LABEL_VALUE_BYTES || value.chars().any(char::is_control) {
                let (key, max) = (key.clone(), MAX_LABEL_VALUE_BYTES);
                return Err(InvalidChange::LabelValue { key, max }.into());
            }
        }
        let which = self.edit_overrides(nodes, |staged, name, set| {
            set.labels.extend(new.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
            for key in remove {
                match staged.holds_without_overrides(name, |node| node.labels.contains_key(key)) {
                    true => set.labels.insert(key.clone(), None),
                    false => set.labels.remove(key),
                };
            }
        })?;
        let new: Vec<_> =
            new.iter().map(|(key, value)| format!("{key}={}", excerpt(value))).collect();
        if !new.is_empty() {
            let labels = list_some(&new, MAX_NAMES_LISTED);
            self.changes.push(format!("Labelled {which} with {labels}"));
        }
        if !remove.is_empty() {
            self.changes.push(format!("Took {} off {which}", list_some(remove, MAX_NAMES_LISTED)));
        }
        Ok(())
    }

    pub(super) fn cordon(&mut self, nodes: NodeSelection) -> WriteResult {
        let which = self.edit_overrides(nodes, |_, _, set| set.cordoned = Some(true))?;
        self.changes.push(format!("Cordoned {which}"));
        Ok(())
    }

    pub(super) fn uncordon(&mut self, nodes: NodeSelection) -> WriteResult {
        let which = self.edit_overrides(nodes, |staged, name, set| {
            let is_cordoned =
                staged.holds_without_overrides(name, |node| node.state == NodeState::Cordoned);
            set.cordoned = is_cordoned.then_some(false);
        })?;
        self.changes.push(format!("Uncordoned {which}"));
        Ok(())
    }

    pub(super) fn reset(&mut self, nodes: NodeSelection) -> WriteResult {
        let which = self.edit_overrides(nodes, |_, _, set| *set = Overrides::default())?;
        self.changes.push(format!("Dropped what admins had set on {which}"));
        Ok(())
    }

    /// Applies `change` to the overrides of each of `nodes`, and returns a phrase that names them.
    fn edit_overrides(
        &mut self,
        nodes: NodeSelection,
        change: impl Fn(&Self, &str, &mut Overrides),
    ) -> WriteResult<String> {
        let (names, phrase) = self.resolve(nodes)?;
        for name in names {
            // An edit of a host also applies to its nodes that have overrides of their own.
            let ports = self.ports_with_overrides(&name);
            for name in [name].into_iter().chain(ports) {
                let mut set = self.overrides_on(&name).cloned().unwrap_or_default();
                change(self, &name, &mut set);
                self.overrides.insert(name, set);
            }
        }
        Ok(phrase)
    }

    /// The names that `nodes` stands for, and a phrase for them in the list of changes.
    fn resolve(&mut self, nodes: NodeSelection) -> WriteResult<(Vec<String>, String)> {
        match nodes {
            NodeSelection::Selector(selector) => {
                let names = self.matching(&selector)?;
                let (nodes, text) = (count(names.len() as u64, "node"), selector.to_string());
                let phrase = if text.is_empty() { "all".into() } else { excerpt(&text) };
                Ok((names, format!("{nodes} ({phrase})")))
            }
            NodeSelection::Names(names) => {
                if names.is_empty() {
                    return Err(InvalidChange::NoNodeNamed.into());
                }
                let unknown = names.iter().filter(|name| self.nodes_covered_by(name).is_empty());
                let unknown: Vec<_> = unknown.map(|name| excerpt(name)).collect();
                if !unknown.is_empty() {
                    let cause = InvalidChange::UnregisteredNodes(unknown);
                    if self.known_nodes_only {
                        return Err(cause.into());
                    }
                    self.notes.push(format!("What is set waits for the nodes that have {cause}."));
                }
                let phrase = match names.len() > MAX_NAMES_LISTED {
                    true => count(names.len() as u64, "node"),
                    false => names.iter().map(|name| excerpt(name)).collect::<Vec<_>>().join(", "),
                };
                Ok((names, phrase))
            }
        }
    }

    /// The names of the nodes that match, by their labels as edited so far.
    pub(super) fn matching(&mut self, selector: &Selector) -> WriteResult<Vec<String>> {
        self.flush()?;
        let names: Vec<_> = self.cluster.node_names(selector).map(String::from).collect();
        match names.is_empty() {
            true => Err(InvalidChange::NoNodeMatches(selector.to_string()).into()),
            false => Ok(names),
        }
    }

    fn overrides_on(&self, name: &str) -> Option<&Overrides> {
        self.overrides.get(name).or_else(|| self.cluster.overrides_on(name))
    }

    /// The `HOST:PORT` names under `host` that have overrides of their own.
    fn ports_with_overrides(&self, host: &str) -> BTreeSet<String> {
        let start = format!("{host}:");
        let is_within = |name: &&str| name.starts_with(&start);
        let saved = self.cluster.overrides_from(&start).map(|(name, _)| name).take_while(is_within);
        let edited = self.overrides.range(start.clone()..).map(|(name, _)| name.as_str());
        let all = saved.chain(edited.take_while(is_within));
        all.filter(|name| host_of(name) == Some(host)).map(String::from).collect()
    }

    /// The registered nodes that `name` stands for: the node of that name, and that host's nodes.
    fn nodes_covered_by<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
        let hosts = self.hosts.get_or_init(|| {
            let mut hosts = HashMap::<_, Vec<_>>::new();
            for node in self.cluster.node_names(&Selector::default()) {
                if let Some(host) = host_of(node) {
                    hosts.entry(host.into()).or_default().push(node.into());
                }
            }
            hosts
        });
        let ports = hosts.get(name).into_iter().flatten().map(String::as_str);
        ports.chain(self.cluster.has_node(name).then_some(name)).collect()
    }

    /// Whether `test` would hold for any node that `name` covers, without the overrides on `name`.
    fn holds_without_overrides(&self, name: &str, test: impl Fn(&NodeSpec) -> bool) -> bool {
        let host =
            host_of(name).and_then(|host| self.overrides_on(host)).cloned().unwrap_or_default();
        let reports =
            self.nodes_covered_by(name).into_iter().filter_map(|node| self.cluster.report_of(node));
        reports.chain([NodeSpec::default()]).any(|report| test(&host.apply(report)))
    }

    pub(super) fn check_overrides(&self, changed: &[NodeDifference]) -> WriteResult {
        if changed.iter().any(|node| node.after.labels.len() > MAX_LABELS) {
            return Err(InvalidChange::TooManyLabels(MAX_LABELS).into());
        }
        match query::overrides(&self.cluster, Paging::first(0)).total > MAX_OVERRIDDEN_NODES {
            true => Err(InvalidChange::TooManyOverrides(MAX_OVERRIDDEN_NODES).into()),
            false => Ok(()),
        }
    }
}
