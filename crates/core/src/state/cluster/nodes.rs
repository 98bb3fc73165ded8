//! Nodes join, change and leave. Usage follows its node, and percentages follow the capacity.

use super::check_name;
use super::node_changes::NodeChanges;
use crate::prelude::*;

impl Cluster {
    /// Adds nodes, or replaces those of the same names, which keep their tasks even if they have
    /// shrunk. All or none.
    pub fn put_nodes(&mut self, nodes: Vec<NodeSpec>) -> Result<(), Vec<SpecIssue>> {
        self.transact(|cluster, faults| {
            cluster.add_nodes(nodes, faults);
            cluster.clear_down_nodes();
        })
    }

    /// Removes a node; its tasks wait again, and a gang that loses one waits again whole. In a
    /// cluster with an external runtime they run on instead. False if there is no node of that
    /// name.
    pub fn remove_node(&mut self, name: &str) -> bool {
        let Some(id) = self.nodes.id(name) else { return false };
        let partition = self.nodes.partition_of(id).unwrap_or_default();
        let left = EventText::plain("left the cluster".into());
        self.record_node(name, partition, (EventKind::Node, left));
        if !self.mode.has_external_runtime() {
            self.clear_node(id, "has gone");
        }
        self.unlist_nodes([name]);
        true
    }

    /// Takes nodes off the list. Their tasks run on, as on nodes that are down, since only their
    /// own scheduler can end them. Unknown names are passed over.
    pub fn unlist_nodes<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) {
        let mut gone = RoaringBitmap::new();
        for name in names {
            let Some(node) = self.nodes.id(name) else { continue };
            gone.insert(node.0);
            self.tasks_on(name).into_iter().for_each(|task| self.detach_task(task, node, name));
            self.drop_reservation_on(node, &format!("{name} has gone"));
            self.charge_foreign(node, Arc::default());
            self.nodes.remove(node);
        }
        self.recheck_demand(&gone);
        self.refresh_and_wake();
        self.changed();
    }

    fn detach_task(&mut self, id: TaskId, node: NodeId, name: &str) {
        let Some((app, task, shape)) = self.apps.task(id) else { return };
        let (queue, mut task, shape) = (app.meta.queue, task.clone(), shape.clone());
        self.charge_running(Sign::Remove, id);
        self.take_off_node(id, node, (queue, task.borrowed), &shape);
        task.names = TaskNames::new(task.name(), Some(name));
        (task.node, task.borrowed) = (None, false);
        self.change_app(id.app, |app| app.tasks.insert(id.number, task));
        self.charge_running(Sign::Add, id);
    }

    pub fn has_node(&self, name: &str) -> bool {
        self.nodes.id(name).is_some()
    }

    /// Whether the node exists and takes new tasks.
    pub fn is_ready(&self, node: &str) -> bool {
        self.nodes.named(node).is_some_and(|node| node.sums.state == NodeState::Ready)
    }

    /// Makes the tasks on nodes that are down wait again. In a cluster that is only read, which
    /// has no clock, or that has an external runtime, that is for the system that runs them to do.
    pub(crate) fn clear_down_nodes(&mut self) {
        if !matches!(self.mode, Mode::Standalone { .. } | Mode::Estimate { .. }) {
            return;
        }
        let down = self.nodes.by_state.get(&NodeState::Down);
        let busy = down.into_iter().flatten().map(NodeId);
        let busy: Vec<_> = busy.filter(|&node| self.nodes.utilization.tasks(node) > 0).collect();
        busy.into_iter().for_each(|node| self.clear_node(node, "is down"));
    }

    fn clear_node(&mut self, id: NodeId, state: &str) {
        let Some(node) = self.nodes.get(id) else { return };
        let (cause, tasks) = (format!("{} {state}", node.info.name), node.tasks.clone());
        self.drop_reservation_on(id, &cause);
        for task in tasks {
            let is_gang = self.apps.get(task.app).is_some_and(|app| app.meta.gang);
            let node = if is_gang { "gang's node" } else { "node" };
            let [its, their] = ["its", "their"].map(|whose| format!("{whose} {node} {cause}"));
            for task in if is_gang { self.task_ids(task.app) } else { vec![task] } {
                self.record_lost(task, &its, Some(&their));
                self.stop_task(task, StopOutcome::WaitsAgain);
            }
        }
    }

    pub(super) fn drop_reservation_on(&mut self, node: NodeId, because: &str) {
        if let Some(&holder) = self.nodes.holders.get(&node) {
            self.unreserve(holder, because);
        }
    }

    pub(super) fn add_nodes(&mut self, mut nodes: Vec<NodeSpec>, faults: &mut Vec<SpecIssue>) {
        // A node may be assigned to a partition that another node's label makes.
        nodes.sort_by_key(|node| node.partition.is_some());
        let (partitions, mut seen) = (self.partitions.clone(), HashSet::new());
        let mut cluster_faulted = false;
        // With no nodes at all, it is the configuration that is new.
        let mut node_changes =
            if nodes.is_empty() { NodeChanges::Any } else { NodeChanges::Labels(BTreeSet::new()) };
        for node in nodes {
            let outcome = if seen.insert(node.name.clone()) {
                self.add_node(node, &mut node_changes)
            } else {
                Err(IssueSubject::Node(node.name).issue("is given twice"))
            };
            let Err(fault) = outcome else { continue };
            // Report a cluster-wide fault once, though each further node would meet it too.
            if fault.subject != IssueSubject::Cluster
                || !std::mem::replace(&mut cluster_faulted, true)
            {
                faults.push(fault);
            }
        }
        self.nodes.sort();
        if !matches!(&node_changes, NodeChanges::Labels(keys) if keys.is_empty()) {
            let put = seen.iter().filter_map(|name| self.nodes.id(name));
            self.recheck_demand(&put.map(|node| node.0).collect());
        }
        if !Arc::ptr_eq(&partitions, &self.partitions) {
            self.recharge_pending();
            node_changes = NodeChanges::Any;
        }
        match node_changes {
            NodeChanges::Labels(keys) => self.wake_for_labels(&keys),
            NodeChanges::Any => self.refresh_and_wake(),
        }
    }

    fn add_node(&mut self, node: NodeSpec, changed: &mut NodeChanges) -> Result<(), SpecIssue> {
        let subject = || IssueSubject::Node(node.name.clone());
        check_name(&node.name).map_err(|fault| subject().issue(fault))?;
        let partition = self.partition_for(&node)?;
        self.add_to_catalog(node.resources.names()).map_err(|fault| subject().issue(fault))?;

        changed.add(self.nodes.named(&node.name), &node, partition);
        let changes =
            if self.now().is_some() { self.node_changes(&node, partition) } else { Vec::new() };
        let has_changed = !changes.is_empty();
        changes.into_iter().for_each(|change| self.record_node(&node.name, partition, change));
        if has_changed && let Some(id) = self.nodes.id(&node.name) {
            self.drop_reservation_on(id, &format!("{} has changed", node.name));
        }
        let tasks = self.tasks_on(&node.name);
        let capacity = self.catalog.vector(&node.resources);
        tasks.iter().for_each(|&task| self.charge_running(Sign::Remove, task));
        self.nodes.put(node, capacity, partition);
        for task in tasks {
            self.recheck_borrowing(task, partition);
            self.charge_running(Sign::Add, task);
        }
        Ok(())
    }

    /// A borrower whose node has moved to a partition that it cannot borrow from becomes an
    /// ordinary task there. The reverse never happens: relabelling a node must not get a task
    /// evicted.
    fn recheck_borrowing(&mut self, id: TaskId, partition: PartitionId) {
        let Some((app, &Task { node: Some(node), borrowed: true, .. }, shape)) = self.apps.task(id)
        else {
            return;
        };
        let (queue, shape) = (app.meta.queue, shape.clone());
        if !self.lenders_if_running(queue, &shape).contains(&partition) {
            self.nodes.charge(Sign::Remove, node, id, (queue, true), &shape.demand);
            self.nodes.charge(Sign::Add, node, id, (queue, false), &shape.demand);
            self.change_app(id.app, |app| {
                app.tasks.get_mut(id.number).map(|task| task.borrowed = false)
            });
        }
    }

    fn partition_for(&mut self, node: &NodeSpec) -> Result<PartitionId, SpecIssue> {
        let at_node = |fault| IssueSubject::Node(node.name.clone()).issue(fault);
        match self.partitions.match_node(node).map_err(at_node)? {
            PartitionMatch::Known(id) => Ok(id),
            PartitionMatch::NewValue(value) => {
                let added = Arc::make_mut(&mut self.partitions).add_value(value);
                added.map_err(|fault| IssueSubject::Cluster.issue(fault))
            }
            PartitionMatch::NewPool(name, source) => {
                Ok(Arc::make_mut(&mut self.partitions).add_pool(name, source))
            }
            PartitionMatch::FirstAssigned(id) => {
                Arc::make_mut(&mut self.partitions).set_mixed(id);
                Ok(id)
            }
        }
    }

    pub(super) fn tasks_on(&self, name: &str) -> Vec<TaskId> {
        self.nodes.named(name).map(|node| node.tasks.clone()).unwrap_or_default()
    }

    pub(super) fn refresh_and_wake(&mut self) {
        self.refresh_limits();
        self.backlog.wake_all(&self.apps.pending);
    }
}
