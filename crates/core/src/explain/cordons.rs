//! Lets a trial place the tasks that tolerate a cordon on cordoned nodes, as their owner does.

use allot_model::{Taint, TaintEffect};

use crate::prelude::*;

impl Cluster {
    /// Like [`Cluster::for_trial`]. The cordoned nodes that tasks with any of `constraints` may use
    /// become ready nodes with the cordon's taint, which keeps all other tasks off.
    pub(super) fn trial_for<'a>(&self, constraints: impl Iterator<Item = &'a Constraints>) -> Self {
        let Some((cordon, opened)) = self.tolerated_cordons(constraints) else {
            return self.for_trial();
        };
        let nodes = self.nodes.each(&opened).map(|(_, node)| {
            let mut spec = NodeSpec { state: NodeState::Ready, ..self.describe_node(node) };
            if !spec.taints.contains(&cordon) {
                spec.taints.push(cordon.clone());
            }
            spec
        });
        let mut copy = self.clone();
        // The nodes are the cluster's own, so they cannot be refused.
        let _ = copy.put_nodes(nodes.collect());
        copy.for_trial()
    }

    /// The cordon's taint, and the cordoned nodes that tasks with any of `constraints` may use.
    /// `None` if there are no such nodes.
    pub(super) fn tolerated_cordons<'a>(
        &self,
        constraints: impl Iterator<Item = &'a Constraints>,
    ) -> Option<(Taint, RoaringBitmap)> {
        let key = self.tree.owner.semantics.cordon_taint.filter(|_| self.now().is_none())?;
        let cordoned = self.nodes.by_state.get(&NodeState::Cordoned)?;
        let cordon =
            Taint { key: key.into(), value: String::new(), effect: TaintEffect::NoSchedule };
        let mut opened = RoaringBitmap::new();
        for constraints in
            constraints.filter(|constraints| !cordon.repels(&constraints.tolerations))
        {
            opened |= self.nodes.selected(constraints) & cordoned;
        }
        (!opened.is_empty()).then_some((cordon, opened))
    }
}

impl App {
    pub(super) fn waiting_constraints(&self) -> impl Iterator<Item = &Constraints> {
        self.waiting().map(|(_, group)| &group.shape.constraints)
    }
}
