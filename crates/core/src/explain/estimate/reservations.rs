//! Turns the reservations that the owner reports into Allot's own, so that their holders can use
//! them.
//!
//! Invariant: reserved room is counted once. The amount that the source reported is released as the
//! reservation is adopted.

use allot_model::semantics::ReportedReservations;
use allot_model::spec::Reservation;

use crate::prelude::*;
use crate::state::ratio::share;

impl Cluster {
    pub(super) fn adopt_reservations(&mut self) {
        for id in self.apps.pending.clone().iter().map(AppId) {
            let holder = self.apps.get(id).filter(|app| !reported(app).is_empty());
            let Some(app) = holder.cloned() else { continue };
            let (mut placements, mut taken) = (Vec::<Placement>::new(), RoaringBitmap::new());
            for Reservation { group, node } in reported(&app) {
                let Some(entry) = app.groups.get(*group as usize) else { continue };
                let group = GroupId::at(*group as usize);
                let placed = placements.iter().filter(|placement| placement.group == group).count();
                let node = match node {
                    Some(name) => self.nodes.id(name).filter(|&id| self.is_open(id, &taken)),
                    None => self.guess_reserved_node(entry, &taken),
                };
                self.release_reported(&app, node, entry);
                if let Some(node) = node
                    && placed < entry.pending as usize
                {
                    taken.insert(node.0);
                    placements.push(Placement { group, node, borrowed: false });
                }
            }
            if !placements.is_empty() {
                self.reserve(id, placements, self.now_or_zero());
            }
        }
    }

    fn is_open(&self, node: NodeId, taken: &RoaringBitmap) -> bool {
        !taken.contains(node.0) && !self.nodes.holders.contains_key(&node)
    }

    /// For a source that does not say which node it has reserved: the one that lacks the least.
    fn guess_reserved_node(&self, group: &TaskGroup, taken: &RoaringBitmap) -> Option<NodeId> {
        let demand = &group.shape.demand;
        let members = self.nodes.by_partition.get(group.partitions.first()?)?;
        let nodes = self.nodes.eligible(&group.shape.constraints) & members;
        let nodes = self.nodes.each(&nodes).filter(|&(id, node)| {
            self.is_open(id, taken) && node.sums.totals.capacity.covers(demand)
        });
        let scored = nodes.map(|(id, node)| {
            let free = &node.sums.totals.free;
            let parts = demand.iter().map(|(resource, needed)| share(free.get(resource), needed));
            (id, parts.fold(f64::INFINITY, f64::min))
        });
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    /// Takes a reservation out of the reported usage, which already counts it.
    fn release_reported(&mut self, app: &App, node: Option<NodeId>, group: &TaskGroup) {
        match (self.enforced_rules().reported_reservations, node, group.partitions.first()) {
            (ReportedReservations::OnNode, Some(node), _) => {
                self.nodes.change_load(node, |totals| totals.reserved = Amounts::default())
            }
            (ReportedReservations::OnQueue, _, Some(&partition)) => {
                self.usages.update(&self.tree, app.meta.queue, &[partition], |usage| {
                    usage.reserved.apply(Sign::Remove, &group.shape.demand);
                })
            }
            _ => {}
        }
    }
}

fn reported(app: &App) -> &[Reservation] {
    app.meta.observed().map_or(&[], |observed| &observed.reservations)
}
