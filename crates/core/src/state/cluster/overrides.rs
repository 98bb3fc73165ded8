//! What admins have set on nodes, laid over what the nodes report.
//!
//! Invariant: a registered node is its last report with the overrides of its host, and then its
//! own, in force. What those hide is kept, so that taking them away brings the report back.

use allot_model::admin::{Overrides, host_of};
use allot_model::report::OverriddenFields;
use imbl::OrdMap;

use super::check_name;
use crate::prelude::*;
use crate::state::diff_sides;

#[derive(Clone, Debug, Default)]
pub(crate) struct NodeOverrides {
    /// By the name of a node or of a host. None is empty.
    pub set: OrdMap<Arc<str>, Arc<Overrides>>,
    pub hidden: OrdMap<Arc<str>, Arc<OverriddenValues>>,
}

/// The parts of a node's report that overrides may have replaced.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct OverriddenValues {
    labels: BTreeMap<LabelKey, Option<String>>,
    partition: Option<PartitionName>,
    state: NodeState,
}

impl NodeOverrides {
    fn in_force(&self, node: &str) -> Option<Overrides> {
        match (self.set.get(node), host_of(node).and_then(|host| self.set.get(host))) {
            (Some(own), Some(host)) => Some(own.over(host)),
            (own, host) => own.or(host).map(|only| Overrides::clone(only)),
        }
    }

    /// A node's `report` with its overrides applied. Remembers the values that they hide.
    pub fn apply_to(&mut self, report: NodeSpec) -> NodeSpec {
        let Some(overrides) = self.in_force(&report.name) else {
            self.hidden.remove(report.name.as_str());
            return report;
        };
        let own = |key: &LabelKey| (key.clone(), report.labels.get(key).cloned());
        let labels = overrides.labels.keys().map(own).collect();
        let hidden =
            OverriddenValues { labels, partition: report.partition.clone(), state: report.state };
        self.hidden.insert(report.name.as_str().into(), Arc::new(hidden));
        overrides.apply(report)
    }

    /// The inverse of `apply_to`: the node as it reported itself.
    pub fn remove_from(&self, node: NodeSpec) -> NodeSpec {
        let Some(hidden) = self.hidden.get(node.name.as_str()) else { return node };
        let node = Overrides { labels: hidden.labels.clone(), ..Overrides::default() }.apply(node);
        NodeSpec { partition: hidden.partition.clone(), state: hidden.state, ..node }
    }
}

impl Cluster {
    /// As [`Cluster::put_nodes`], for what nodes say of themselves: overrides stay in force.
    pub fn register_nodes(&mut self, reports: Vec<NodeSpec>) -> Result<(), Vec<SpecIssue>> {
        self.transact(|cluster, faults| cluster.take_reports(reports, faults))
    }

    /// Replaces what is set under each name, which need not be a node's yet. All or none.
    pub fn set_overrides(
        &mut self,
        all: BTreeMap<String, Overrides>,
    ) -> Result<(), Vec<SpecIssue>> {
        self.transact(|cluster, faults| {
            let on_hosts = cluster.node_names(&Selector::default());
            let on_hosts =
                on_hosts.filter(|node| host_of(node).is_some_and(|host| all.contains_key(host)));
            let touched: BTreeSet<_> = all.keys().map(String::as_str).chain(on_hosts).collect();
            let reports = touched.into_iter().filter_map(|name| cluster.report_of(name)).collect();
            for (name, overrides) in all {
                if let Err(fault) = check_name(&name) {
                    faults.push(IssueSubject::Node(name.clone()).issue(fault));
                }
                match overrides.is_empty() {
                    true => cluster.overrides.set.remove(name.as_str()),
                    false => cluster.overrides.set.insert(name.into(), Arc::new(overrides)),
                };
            }
            cluster.take_reports(reports, faults);
        })
    }

    fn take_reports(&mut self, reports: Vec<NodeSpec>, faults: &mut Vec<SpecIssue>) {
        let nodes = reports.into_iter().map(|report| self.overrides.apply_to(report)).collect();
        self.add_nodes(nodes, faults);
        self.clear_down_nodes();
    }

    /// The overrides of exactly that node or host name.
    pub fn overrides_on(&self, name: &str) -> Option<&Overrides> {
        self.overrides.set.get(name).map(|overrides| &**overrides)
    }

    /// The overrides of `start` and of the names after it, in byte order.
    pub fn overrides_from(&self, start: &str) -> impl Iterator<Item = (&str, &Overrides)> {
        let all = self.overrides.set.range(Arc::<str>::from(start)..);
        all.map(|(name, overrides)| (&**name, &**overrides))
    }

    /// Each name whose overrides differ from those in `earlier`, with the earlier and the present.
    pub fn overrides_since(&self, earlier: &Self) -> Vec<(String, Overrides, Overrides)> {
        let whole =
            |set: Option<&Arc<Overrides>>| set.map(|set| (**set).clone()).unwrap_or_default();
        let differences = earlier.overrides.set.diff(&self.overrides.set).map(diff_sides);
        differences.map(|(name, old, new)| (name.to_string(), whole(old), whole(new))).collect()
    }

    /// The node as it last reported itself, without overrides.
    pub fn report_of(&self, name: &str) -> Option<NodeSpec> {
        let node = self.nodes.named(name)?;
        Some(self.overrides.remove_from(self.describe_node(node)))
    }

    /// The names of the nodes that match, in order.
    pub fn node_names<'a>(
        &'a self,
        selector: &Selector,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let matching = self.nodes.matching(selector);
        let ids = self.nodes.order.iter().filter(move |id| matching.contains(id.0));
        ids.filter_map(|id| Some(&*self.nodes.get(id)?.info.name))
    }

    pub(crate) fn overridden(&self, name: &str) -> Option<OverriddenFields> {
        let (set, hidden) = self.overrides.in_force(name).zip(self.overrides.hidden.get(name))?;
        let own =
            hidden.labels.iter().filter_map(|(key, value)| Some((key.clone(), value.clone()?)));
        Some(OverriddenFields { set, reported_labels: own.collect() })
    }
}
