//! Gives a cluster another configuration, and keeps its nodes and its work.
//!
//! Invariant: applications keep their ids, and tasks their nodes, numbers and ages. The books are
//! those of a cluster that had the new configuration all along. Reservations are made afresh.

use std::collections::HashMap;
use std::sync::Arc;

use allot_model::change::Proposal;
use allot_model::owner::QueueState;
use allot_model::spec::{Accounting, Config, Figures, QueueSpec};
use allot_model::{QueuePath, Quota};

use super::{Cluster, Start};
use crate::apps::{App, Group, Head};
use crate::finding::{Finding, Subject};
use crate::ids::{AppId, GroupId, Scope};
use crate::vector::Sign;

impl Cluster {
    /// Replaces the partitions and the queues. This costs as much as building the cluster did.
    pub fn reconfigure(&mut self, config: Config) -> Result<(), Vec<Finding>> {
        let mut faults = Vec::new();
        let mut next = Self::configure(config, self.catalog.clone(), &mut faults);
        if faults.is_empty() {
            let nodes = self.nodes.each(self.nodes.all()).map(|(_, node)| self.describe_node(node));
            next.add_nodes(nodes.collect(), &mut faults);
            faults.extend(
                self.apps.records.iter().filter_map(|(&id, app)| next.adopt(self, id, app).err()),
            );
            next.book_figures(Figures::clone(&self.figures), &mut faults);
        }
        if !faults.is_empty() {
            return Err(faults);
        }
        (next.apps.next_id, next.apps.leases) = (self.apps.next_id, self.apps.leases.clone());
        (next.now, next.log, next.version) = (self.now, self.log.clone(), self.version);
        next.rules = self.rules;
        next.settle_topology();
        next.changed();
        *self = next;
        Ok(())
    }

    /// Takes over an application of `old`. With no clock yet, this logs nothing.
    fn adopt(&mut self, old: &Self, id: AppId, app: &App) -> Result<(), Finding> {
        let named = app.head.observation.as_ref().map_or(&app.head.path, |it| &it.queue);
        let mut lineage = std::iter::successors(Some(named.clone()), QueuePath::parent);
        let queue = lineage.find_map(|path| self.tree.id(&path)).unwrap_or_default();
        let path = self.tree.path(queue).clone();
        let is_misplaced = path != *named || !self.tree.get(queue).is_leaf();
        if is_misplaced && app.head.observation.is_none() && !app.state().has_ended() {
            let cause =
                format!("has live applications, such as `{}`, so it must stay a leaf", app.head.id);
            return Err(Subject::Queue(named.clone()).finding(cause));
        }
        let idle = |group: &Group| Group {
            pending: 0,
            running: 0,
            arrivals: Default::default(),
            partitions: Default::default(),
            ..group.clone()
        };
        let bare = App {
            head: Arc::new(Head { queue, path, ..Head::clone(&app.head) }),
            groups: app.groups.iter().map(idle).collect(),
            tasks: Default::default(),
            pending: 0,
            blocked: None,
            reservation: None,
            presence: Default::default(),
            ..app.clone()
        };
        self.apps.records.insert(id, Arc::new(bare));
        self.book_app(Sign::Add, id);
        for (index, group) in app.groups.iter().enumerate() {
            self.add_pending(id, GroupId::at(index), group.pending);
            self.change_app(id, |app| app.groups[index].arrivals = group.arrivals.clone());
        }
        for (&number, task) in &app.tasks {
            let node = task.node.and_then(|node| self.nodes.id(&old.nodes.get(node)?.facts.name));
            let home = node.and_then(|node| self.nodes.get(node)).map(|node| node.block.partition);
            let may_borrow =
                |home| self.lenders(queue, &app.group(task.group).shape).contains(&home);
            let borrowed = task.borrowed && home.is_some_and(may_borrow);
            let resumed = Some((number, task.started));
            let mut start = Some(Start { node, borrowed, names: task.names.clone(), resumed });
            self.start_tasks(id, task.group, |_| start.take());
        }
        self.change_app(id, |adopted| adopted.changed = app.changed);
        Ok(())
    }

    /// Gives a rejected application the next id, and so the last place in any line.
    pub(crate) fn renumber_rejected(&mut self, id: AppId) -> Option<AppId> {
        let app = self.apps.records.get(&id).filter(|app| app.head.rejected)?.clone();
        let last = AppId(self.apps.next_id);
        self.apps.next_id = last.0.checked_add(1)?;
        self.book_app(Sign::Remove, id);
        self.apps.records.remove(&id);
        self.apps.records.insert(last, app);
        self.book_app(Sign::Add, last);
        Some(last)
    }

    /// The configuration, with the partitions and queues of `proposal` in place of their namesakes.
    pub(super) fn overlaid(&self, proposal: Proposal) -> Config {
        let mut config = self.describe_config();
        for partition in proposal.partitions {
            match config.partitions.iter_mut().find(|known| known.name == partition.name) {
                // A file of queues only names partitions, and knows nothing else of them.
                Some(_) if proposal.whole_tree => {}
                Some(known) => *known = partition,
                None => config.partitions.push(partition),
            }
        }
        let order: Vec<_> = proposal.queues.iter().map(|queue| queue.path.clone()).collect();
        let mut given: HashMap<_, _> =
            proposal.queues.into_iter().map(|it| (it.path.clone(), it)).collect();
        let kept = std::mem::take(&mut config.queues).into_iter().filter_map(|old| {
            match given.remove(&old.path) {
                Some(new) => Some(succeed(old, new)),
                None if !proposal.whole_tree || old.path == QueuePath::root() => Some(old),
                None => self.is_in_use(&old.path).then(|| outlive(old)),
            }
        });
        config.queues = kept.collect();
        config.queues.extend(order.iter().filter_map(|path| given.remove(path)));
        config
    }

    fn is_in_use(&self, path: &QueuePath) -> bool {
        self.tree.id(path).is_some_and(|id| {
            self.apps.by_queue.get(&id).is_some()
                || !self.ledger.usage(id, Scope::Cluster).is_idle()
                || self.figures.queues.iter().any(|figures| path.contains(&figures.path))
                || self.figures.users.iter().any(|figures| path.contains(&figures.path))
        })
    }
}

/// `new`, with what only the running cluster can tell of the queue.
fn succeed(old: QueueSpec, new: QueueSpec) -> QueueSpec {
    let accounting =
        if new.accounting == Accounting::Placed { old.accounting } else { new.accounting };
    let rules = new.rules.succeeding(old.rules);
    QueueSpec { accounting, rules, owner: old.owner, owner_on: old.owner_on, ..new }
}

/// A queue that the new tree leaves out. One that was configured drains, and is promised nothing.
fn outlive(old: QueueSpec) -> QueueSpec {
    if old.automatic {
        return old;
    }
    let quota = Quota { max: old.quota.max, ..Quota::default() };
    QueueSpec { quota, state: QueueState::Draining, ..QueueSpec::new(old.path) }
}
