//! The tasks that other schedulers have placed. They fill their nodes and no queue.

use allot_model::affinity::{ForeignTask, InterTaskRules};
use allot_model::spec::ReportedNode;

use crate::prelude::*;

/// The sums of one node's foreign tasks.
#[derive(Debug, Default, PartialEq)]
pub(crate) struct ForeignTasks {
    held: Amounts,
    affinity: Vec<Arc<InterTaskRules>>,
}

impl Cluster {
    /// Replaces the tasks that other schedulers have on a node. They go with the node, and for one
    /// that is not listed nothing happens.
    pub fn set_foreign(&mut self, node: &str, tasks: Vec<ForeignTask>) -> Result<(), SpecIssue> {
        let Some(id) = self.nodes.id(node) else { return Ok(()) };
        let names = tasks.iter().flat_map(|task| task.resources.names());
        self.register_resources(names)
            .map_err(|fault| IssueSubject::Node(node.into()).issue(fault))?;
        let mut foreign = ForeignTasks::default();
        for task in tasks {
            foreign.held.add(&self.catalog.vector(&task.resources));
            foreign.affinity.extend(task.affinity);
        }
        self.charge_foreign(id, Arc::new(foreign));
        self.changed();
        Ok(())
    }

    pub(super) fn charge_foreign(&mut self, node: NodeId, new: Arc<ForeignTasks>) {
        let old = match *new == ForeignTasks::default() {
            true => self.foreign.remove(&node),
            false => self.foreign.insert(node, new.clone()),
        };
        let old = old.unwrap_or_default();
        for (sign, these, those) in [(Sign::Add, &new, &old), (Sign::Remove, &old, &new)] {
            for affinity in surplus(&these.affinity, &those.affinity) {
                self.index_affinity(sign, affinity, [node]);
            }
        }
        self.nodes.change_load(node, |totals| {
            for sum in [&mut totals.used, &mut totals.foreign] {
                sum.apply(Sign::Remove, &old.held);
                sum.add(&new.held);
            }
        });
        if !old.held.covers(&new.held) {
            self.drop_reservation_on(node, "another scheduler has placed work there");
        }
        if !new.held.covers(&old.held)
            && let Some(partition) = self.nodes.partition_of(node)
        {
            self.note_progress(node);
            self.backlog.release(WakeOn::Room(partition));
            self.backlog.note_usage_change();
        }
    }

    /// What foreign tasks hold on each node, as a source would report it.
    pub(super) fn describe_foreign(&self) -> impl Iterator<Item = ReportedNode> {
        self.foreign.iter().filter_map(|(&node, foreign)| {
            let name = self.nodes.name(node)?.into();
            let foreign_rules = foreign.affinity.clone();
            let foreign = self.catalog.sparse(&foreign.held);
            Some(ReportedNode { name, foreign, foreign_rules, ..Default::default() })
        })
    }
}

/// The multiset difference `these - those`.
fn surplus<'a>(
    these: &'a [Arc<InterTaskRules>],
    those: &'a [Arc<InterTaskRules>],
) -> impl Iterator<Item = &'a Arc<InterTaskRules>> {
    let mut counts = HashMap::<_, usize>::new();
    those.iter().for_each(|affinity| *counts.entry(affinity).or_default() += 1);
    these.iter().filter(move |affinity| {
        let count = counts.get_mut(affinity).filter(|count| **count > 0);
        count.map(|count| *count -= 1).is_none()
    })
}
