//! The owner's reservations as Allot's own, so that none stands in the way of its holder.
//!
//! Invariant: room is held once. What a source gave as a figure goes when its holder gets it.

use allot_model::semantics::ReportedReservations;
use allot_model::spec::Reservation;
use roaring::RoaringBitmap;

use crate::Cluster;
use crate::state::apps::{App, Group, Seat};
use crate::state::ids::{AppId, GroupId, NodeId};
use crate::state::ratio::share;
use crate::state::resources::{Sign, Vector};

impl Cluster {
    pub(super) fn adopt_reservations(&mut self) {
        for id in self.apps.pending.clone().iter().map(AppId) {
            let holder = self.apps.get(id).filter(|app| !reported(app).is_empty());
            let Some(app) = holder.cloned() else { continue };
            let (mut seats, mut taken) = (Vec::<Seat>::new(), RoaringBitmap::new());
            for Reservation { group, node } in reported(&app) {
                let Some(entry) = app.groups.get(*group as usize) else { continue };
                let group = GroupId::at(*group as usize);
                let seated = seats.iter().filter(|seat| seat.group == group).count();
                let node = match node {
                    Some(name) => self.nodes.id(name).filter(|&id| self.is_open(id, &taken)),
                    None => self.likeliest_node(entry, &taken),
                };
                self.release_figure(&app, node, entry);
                let Some(node) = node.filter(|_| seated < entry.pending as usize) else { continue };
                taken.insert(node.0);
                seats.push(Seat { group, node, borrowed: false });
            }
            if !seats.is_empty() {
                self.reserve(id, seats, self.time());
            }
        }
    }

    fn is_open(&self, node: NodeId, taken: &RoaringBitmap) -> bool {
        !taken.contains(node.0) && !self.nodes.holders.contains_key(&node)
    }

    /// For a source that does not say which node it has reserved: the one that lacks the least.
    fn likeliest_node(&self, group: &Group, taken: &RoaringBitmap) -> Option<NodeId> {
        let demand = &group.shape.demand;
        let members = self.nodes.by_partition.get(group.partitions.first()?)?;
        let nodes = self.nodes.eligible(&group.shape.constraints) & members;
        let nodes = self.nodes.each(&nodes).filter(|&(id, node)| {
            self.is_open(id, taken) && node.block.totals.capacity.covers(demand)
        });
        let scored = nodes.map(|(id, node)| {
            let parts = demand
                .iter()
                .map(|(resource, needed)| share(node.block.totals.free.get(resource), needed));
            (id, parts.fold(f64::INFINITY, f64::min))
        });
        scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(id, _)| id)
    }

    /// Takes a reservation out of the source's figures, which already count it.
    fn release_figure(&mut self, app: &App, node: Option<NodeId>, group: &Group) {
        match (self.enforced().reported_reservations, node, group.partitions.first()) {
            (ReportedReservations::OnNode, Some(node), _) => {
                self.nodes.change_load(node, |totals| totals.reserved = Vector::default())
            }
            (ReportedReservations::OnQueue, _, Some(&partition)) => {
                self.ledger.post(&self.tree, app.head.queue, &[partition], |usage| {
                    usage.reserved.apply(Sign::Remove, &group.shape.demand);
                })
            }
            _ => {}
        }
    }
}

fn reported(app: &App) -> &[Reservation] {
    app.head.observed().map_or(&[], |observed| &observed.reservations)
}
