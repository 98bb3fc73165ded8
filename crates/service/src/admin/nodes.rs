//! Edits of what admins have set on nodes.
//!
//! Invariant: an override that takes something away is kept only while there is something to take,
//! so undoing an edit by hand leaves no trace of it.

use std::cell::OnceCell;
use std::collections::{BTreeSet, HashMap};

use allot_core::query;
use allot_model::admin::{Nodes, Overrides, host_of};
use allot_model::format::{count, excerpt, integer};
use allot_model::query::Window;
use allot_model::report::NodeDifference;
use allot_model::spec::NodeSpec;
use allot_model::{LabelKey, Labels, NodeState, PartitionName, Selector};

use super::draft::{Draft, Made, refused, some_of};
use crate::WriteError;

/// The most names that may have anything set, the most labels on each, and the longest value.
const MOST_NAMES: u64 = 200_000;
const MOST_LABELS: usize = 256;
const LONGEST_VALUE: usize = 1024;
const NAMES_TOLD: usize = 3;

/// The registered nodes `HOST:PORT` by their host, once somebody has asked.
pub(super) type Hosts = OnceCell<HashMap<String, Vec<String>>>;

impl Draft<'_> {
    pub(super) fn assign(&mut self, nodes: Nodes, partition: &PartitionName) -> Made {
        self.settle_config()?;
        query::partition(&self.cluster, Some(partition))?;
        let (names, which) = self.resolve(nodes)?;
        for name in names {
            // A host's nodes follow it, by giving up their own assignments.
            let ports = self.ports_with_overrides(&name).into_iter().map(|port| (port, None));
            for (name, partition) in ports.chain([(name, Some(partition.clone()))]) {
                let set = self.set_on(&name).cloned().unwrap_or_default();
                self.overrides.insert(name, Overrides { partition, unassigned: false, ..set });
            }
        }
        self.changes.push(format!("Assigned {which} to {partition}"));
        Ok(())
    }

    pub(super) fn unassign(&mut self, nodes: Nodes) -> Made {
        let which = self.revise(nodes, |draft, name, set| {
            set.partition = None;
            set.unassigned = draft.shows(name, |node| node.partition.is_some());
        })?;
        self.changes.push(format!("Unassigned {which}"));
        Ok(())
    }

    pub(super) fn label(&mut self, nodes: Nodes, new: &Labels, remove: &[LabelKey]) -> Made {
        if new.is_empty() && remove.is_empty() {
            return Err(refused("give a label to set or to remove"));
        }
        if new.len() + remove.len() > MOST_LABELS {
            return Err(too_many_labels());
        }
        for (key, value) in new {
            if remove.contains(key) {
                return Err(refused(format!("the label {key} is both set and removed")));
            }
            if value.len() > LONGEST_VALUE || value.chars().any(char::is_control) {
                let most = integer(LONGEST_VALUE as u128);
                return Err(refused(format!(
                    "the value of {key} must be one line of {most} bytes at most"
                )));
            }
        }
        let which = self.revise(nodes, |draft, name, set| {
            set.labels.extend(new.iter().map(|(key, value)| (key.clone(), Some(value.clone()))));
            for key in remove {
                match draft.shows(name, |node| node.labels.contains_key(key)) {
                    true => set.labels.insert(key.clone(), None),
                    false => set.labels.remove(key),
                };
            }
        })?;
        let new: Vec<_> =
            new.iter().map(|(key, value)| format!("{key}={}", excerpt(value))).collect();
        if !new.is_empty() {
            self.changes.push(format!("Labelled {which} with {}", some_of(&new, NAMES_TOLD)));
        }
        if !remove.is_empty() {
            self.changes.push(format!("Took {} off {which}", some_of(remove, NAMES_TOLD)));
        }
        Ok(())
    }

    pub(super) fn cordon(&mut self, nodes: Nodes) -> Made {
        let which = self.revise(nodes, |_, _, set| set.cordoned = Some(true))?;
        self.changes.push(format!("Cordoned {which}"));
        Ok(())
    }

    pub(super) fn uncordon(&mut self, nodes: Nodes) -> Made {
        let which = self.revise(nodes, |draft, name, set| {
            let is_cordoned = draft.shows(name, |node| node.state == NodeState::Cordoned);
            set.cordoned = is_cordoned.then_some(false);
        })?;
        self.changes.push(format!("Uncordoned {which}"));
        Ok(())
    }

    pub(super) fn reset(&mut self, nodes: Nodes) -> Made {
        let which = self.revise(nodes, |_, _, set| *set = Overrides::default())?;
        self.changes.push(format!("Dropped what admins had set on {which}"));
        Ok(())
    }

    /// Changes what is set under each name of `nodes`, and gives a phrase for them.
    fn revise(
        &mut self,
        nodes: Nodes,
        change: impl Fn(&Self, &str, &mut Overrides),
    ) -> Result<String, WriteError> {
        let (names, phrase) = self.resolve(nodes)?;
        for name in names {
            // A host's nodes follow it, even where they had settings of their own.
            let ports = self.ports_with_overrides(&name);
            for name in [name].into_iter().chain(ports) {
                let mut set = self.set_on(&name).cloned().unwrap_or_default();
                change(self, &name, &mut set);
                self.overrides.insert(name, set);
            }
        }
        Ok(phrase)
    }

    fn resolve(&mut self, nodes: Nodes) -> Result<(Vec<String>, String), WriteError> {
        let quoted = |names: &[&String]| {
            let names: Vec<_> = names.iter().map(|name| excerpt(name)).collect();
            some_of(&names, NAMES_TOLD)
        };
        match nodes {
            Nodes::Selector(selector) => {
                let names = self.matching(&selector)?;
                let (nodes, text) = (count(names.len() as u64, "node"), selector.to_string());
                let phrase = if text.is_empty() { "all".into() } else { excerpt(&text) };
                Ok((names, format!("{nodes} ({phrase})")))
            }
            Nodes::Names(names) if names.is_empty() => Err(refused("name at least one node")),
            Nodes::Names(names) => {
                let unknown: Vec<_> = names.iter().filter(|it| self.under(it).is_empty()).collect();
                if !unknown.is_empty() {
                    let cause = format!("not registered: {}", quoted(&unknown));
                    if self.known_nodes_only {
                        return Err(refused(cause));
                    }
                    self.notes.push(format!("What is set waits for the nodes that have {cause}."));
                }
                let phrase = match names.len() > NAMES_TOLD {
                    true => count(names.len() as u64, "node"),
                    false => quoted(&names.iter().collect::<Vec<_>>()),
                };
                Ok((names, phrase))
            }
        }
    }

    /// The names of the nodes that match, by their labels as edited so far.
    pub(super) fn matching(&mut self, selector: &Selector) -> Result<Vec<String>, WriteError> {
        self.settle()?;
        let names: Vec<_> = self.cluster.node_names(selector).map(String::from).collect();
        match names.is_empty() {
            true => Err(refused(format!("no node matches `{}`", excerpt(&selector.to_string())))),
            false => Ok(names),
        }
    }

    fn set_on(&self, name: &str) -> Option<&Overrides> {
        self.overrides.get(name).or_else(|| self.cluster.overrides_on(name))
    }

    fn ports_with_overrides(&self, host: &str) -> BTreeSet<String> {
        let start = format!("{host}:");
        let is_within = |name: &&str| name.starts_with(&start);
        let saved = self.cluster.overrides_from(&start).map(|(name, _)| name).take_while(is_within);
        let edited = self.overrides.range(start.clone()..).map(|(name, _)| name.as_str());
        let all = saved.chain(edited.take_while(is_within));
        all.filter(|name| host_of(name) == Some(host)).map(String::from).collect()
    }

    /// The registered nodes that `name` covers.
    fn under<'s>(&'s self, name: &'s str) -> Vec<&'s str> {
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

    /// Whether `test` would hold of a node under `name`, if nothing were set under that name.
    fn shows(&self, name: &str, test: impl Fn(&NodeSpec) -> bool) -> bool {
        let host = host_of(name).and_then(|host| self.set_on(host)).cloned().unwrap_or_default();
        let reports = self.under(name).into_iter().filter_map(|node| self.cluster.report_of(node));
        reports.chain([NodeSpec::default()]).any(|report| test(&host.apply(report)))
    }

    pub(super) fn check_overrides(&self, changed: &[NodeDifference]) -> Made {
        if changed.iter().any(|it| it.after.labels.len() > MOST_LABELS) {
            return Err(too_many_labels());
        }
        match query::overrides(&self.cluster, Window::first(0)).total > MOST_NAMES {
            true => Err(refused(format!("admins may set things on {}", count(MOST_NAMES, "node")))),
            false => Ok(()),
        }
    }
}

fn too_many_labels() -> WriteError {
    refused(format!("admins may set or remove {MOST_LABELS} labels on one node"))
}
