//! Kubernetes: a quota counts every pod that exists, and some pods may go on cordoned nodes.

use allot_model::format::count;

use allot_model::report::{Reason, ReasonCode};
use allot_model::spec::{Accounting, NodeTerm};
use allot_model::{NodeState, Taint, TaintEffect};

use crate::Cluster;
use crate::apps::App;
use crate::ids::{AppId, Scope};
use crate::vector::{Sign, Vector};

impl Cluster {
    /// Books what each namespace's quota has counted: its own figure, else the pods that exist.
    pub(super) fn book_quotas(&mut self) {
        let tree = self.tree.clone();
        let leaves = tree.iter().filter(|(_, queue)| queue.children.is_empty());
        for (id, queue) in leaves {
            let usage = self.ledger.usage(id, Scope::Cluster);
            let mut created = Vector::default();
            [&usage.used, &usage.not_ready, &usage.pending].iter().for_each(|it| created.add(it));
            let waiting = self.apps.by_queue.get(&id).map(|apps| apps & &*self.apps.pending);
            let apps = waiting.into_iter().flatten().filter_map(|id| self.apps.get(AppId(id)));
            for (_, group) in apps.flat_map(App::waiting).filter(|(_, it)| it.shape.uncreated) {
                created.apply(Sign::Remove, &group.shape.demand.times(group.pending.into()));
            }
            if let Accounting::Admitted { reported } = &queue.spec.accounting {
                let known = reported.iter().filter_map(|it| Some((self.catalog.id(it.0)?, it.1)));
                known.for_each(|(resource, amount)| created.set(resource, amount));
            }
            if !created.is_zero() {
                self.ledger.post(&tree, id, &[], |usage| usage.created.add(&created));
            }
        }
    }

    /// A doubt about a pod that tolerates cordons, since Allot places nothing on such nodes.
    pub(crate) fn cordon_doubt(&self, app: &App) -> Option<Reason> {
        let key = self.enforced().cordon_taint?;
        let (_, group) = app.startable().next()?;
        let constraints = &group.shape.constraints;
        let cordon =
            Taint { key: key.into(), value: String::new(), effect: TaintEffect::NoSchedule };
        if cordon.repels(&constraints.tolerations) {
            return None;
        }
        let mut nodes = self.nodes.matching(&constraints.selector);
        nodes &= self.nodes.by_state.get(&NodeState::Cordoned)?;
        let suited = self.nodes.each(&nodes).filter(|&(_, node)| {
            let spec = self.describe_node(node);
            let is_named = |term: &NodeTerm| {
                term.named.iter().all(|name| *name == spec.name)
                    && !term.not_named.contains(&spec.name)
                    && term.selector.matches(|key| spec.labels.get(key).map(String::as_str))
            };
            (constraints.any_of.is_empty() || constraints.any_of.iter().any(is_named))
                && !spec.taints.iter().any(|taint| taint.repels(&constraints.tolerations))
                && node.block.totals.capacity.covers(&group.shape.demand)
        });
        let suited = suited.count() as u64;
        let message = format!(
            "Allot cannot tell whether it starts: it tolerates cordons, so {} also tries \
             {} that Allot leaves out",
            self.tree.owner.title(),
            count(suited, "cordoned node")
        );
        (suited > 0).then(|| Reason::new(ReasonCode::NotModelled, message))
    }
}
