//! Usage under `QuotaCharge::AtCreation`, where a quota counts every pod that exists.

use allot_model::spec::QuotaAccounting;

use crate::prelude::*;

impl Cluster {
    /// Charges what each namespace's quota has counted: as reported, else the pods that exist.
    pub(super) fn charge_created(&mut self) {
        let tree = self.tree.clone();
        let leaves = tree.iter().filter(|(_, queue)| queue.children.is_empty());
        for (id, queue) in leaves {
            let usage = self.usages.usage(id, Scope::Cluster);
            let mut created = Amounts::default();
            for amounts in [&usage.used, &usage.not_ready, &usage.pending] {
                created.add(amounts);
            }
            let waiting = self.apps.pending_in(id);
            let apps = waiting.iter().filter_map(|id| self.apps.get(AppId(id)));
            let groups = apps.flat_map(App::waiting).map(|(_, group)| group);
            for group in groups.filter(|group| group.shape.uncreated) {
                created.apply(Sign::Remove, &group.shape.demand.times(group.pending.into()));
            }
            if let QuotaAccounting::Admitted { reported } = &queue.spec.accounting {
                for (name, amount) in reported.iter() {
                    if let Some(resource) = self.catalog.id(name) {
                        created.set(resource, amount);
                    }
                }
            }
            if !created.is_zero() {
                self.usages.update(&tree, id, &[], |usage| usage.created.add(&created));
            }
        }
    }
}
