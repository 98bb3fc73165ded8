//! Keeps pending demand on the partitions where it could run, as tasks and nodes change.

use crate::prelude::*;

/// With more changed nodes than this, matching bitmaps is cheaper than testing each node.
const MAX_TESTED_NODES: u64 = 64;

impl Cluster {
    /// The class of a group that begins to wait. `None` if it waits for no node: its tasks are
    /// held, or a quota has yet to let them be created.
    pub(super) fn demand_class(
        &mut self,
        shape: &Arc<TaskShape>,
        open: &Arc<[PartitionId]>,
    ) -> Option<DemandId> {
        if shape.hold.is_some() || shape.uncreated {
            return None;
        }
        let need = NodeNeed { shape: shape.clone(), open: open.clone() };
        Some(self.demand.id(&need).unwrap_or_else(|| {
            let suited = self.suited_partitions(&need);
            self.demand.create(need, suited)
        }))
    }

    /// The ready nodes, in any partition, that could take such a task if they were empty.
    pub(crate) fn nodes_that_could_take(&self, shape: &TaskShape) -> RoaringBitmap {
        let nodes = self.nodes.eligible(&shape.constraints);
        if nodes.is_empty() { nodes } else { nodes & self.nodes.at_least(&shape.demand) }
    }

    fn suited_partitions(&self, NodeNeed { shape, open }: &NodeNeed) -> SuitedPartitions {
        let nodes = self.nodes_that_could_take(shape);
        let (mut partitions, mut examples) = (Vec::new(), Vec::new());
        for &partition in open.iter() {
            let members = self.nodes.by_partition.get(&partition);
            let example = members.and_then(|members| (members & &nodes).min()).map(NodeId);
            if example.is_some() || self.has_unlisted_capacity(partition, &shape.demand) {
                partitions.push(partition);
                examples.extend(example);
            }
        }
        SuitedPartitions { partitions: partitions.into(), examples: examples.into() }
    }

    /// Whether the source reports enough capacity on nodes that it does not list. Those may suit.
    fn has_unlisted_capacity(&self, partition: PartitionId, demand: &Amounts) -> bool {
        let name = &self.partitions.get(partition).name;
        let mut sums = self.reported_usage.partitions.iter().filter(|sums| sums.name == *name);
        sums.any(|sums| self.catalog.vector(&sums.capacity).covers(demand))
    }

    /// Moves pending demand between partitions after `changed` have joined, changed or left.
    pub(super) fn recheck_demand(&mut self, changed: &RoaringBitmap) {
        if changed.len() > MAX_TESTED_NODES {
            return self.recheck_all_demand();
        }
        let nodes: Vec<_> = self.nodes.each(changed).map(|(_, node)| node).collect();
        let is_stale = |class: &DemandClass| {
            class.suited.examples.iter().any(|example| changed.contains(example.0))
                || nodes.iter().any(|node| may_add_partition(class, node))
        };
        let stale = self.demand.iter().filter(|(_, class)| is_stale(class));
        self.recheck_classes(stale.map(|(id, class)| (id, class.clone())).collect());
    }

    pub(super) fn recheck_all_demand(&mut self) {
        self.recheck_classes(self.demand.iter().map(|(id, class)| (id, class.clone())).collect());
    }

    fn recheck_classes(&mut self, classes: Vec<(DemandId, DemandClass)>) {
        let mut moves = BTreeMap::new();
        for (id, class) in classes {
            let suited = self.suited_partitions(&class.need);
            if suited.partitions != class.suited.partitions {
                moves.insert(id, [class.suited.partitions, suited.partitions.clone()]);
            }
            self.demand.set_suited(id, suited);
        }
        // Only a partition's first or last suitable node gets past this, and costs a scan.
        if moves.is_empty() {
            return;
        }
        for id in self.apps.pending.clone().iter().map(AppId) {
            let Some(app) = self.apps.records.get(&id).cloned() else { continue };
            for (_, group) in app.waiting() {
                let Some([old, new]) = group.demand_class.and_then(|class| moves.get(&class))
                else {
                    continue;
                };
                let (shape, count) = (&*group.shape, group.pending);
                for (sign, suited) in [(Sign::Add, new), (Sign::Remove, old)] {
                    let partitions = PendingPartitions { open: &group.partitions, suited };
                    self.usages.wait(sign, &self.tree, (&app.meta, shape), partitions, count);
                    suited
                        .iter()
                        .for_each(|&partition| self.index_presence(sign, id, partition, 1));
                }
            }
        }
    }
}

/// A quick test that is true of every node which makes a further partition suit `class`.
fn may_add_partition(class: &DemandClass, node: &Node) -> bool {
    let (partition, shape) = (node.sums.partition, &class.need.shape);
    let label = |key: &LabelKey| {
        let index = node.info.labels.binary_search_by_key(&key, |(key, _)| key).ok()?;
        Some(&*node.info.labels[index].1.0)
    };
    !class.suited.partitions.contains(&partition)
        && class.need.open.contains(&partition)
        && node.sums.totals.capacity.covers(&shape.demand)
        && !node.info.taints.iter().any(|taint| taint.repels(&shape.constraints.tolerations))
        && shape.constraints.selector.matches(label)
}
