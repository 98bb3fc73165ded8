//! Room that is held for waiting work, in the books.
//!
//! Invariant: a node holds room for one application at most, and a gang holds all its room or none.
//! So no two reservations wait for each other.

use std::collections::BTreeMap;
use std::sync::Arc;

use allot_model::report::EventKind;

use super::Cluster;
use crate::state::apps::{Reservation, Seat};
use crate::state::ids::{AppId, NodeId, Tick};
use crate::state::resources::{Sign, Vector};

impl Cluster {
    /// Holds `seats` for an application that has no reservation. They should be free by `expected`.
    pub(crate) fn reserve(&mut self, id: AppId, seats: Vec<Seat>, expected: Tick) {
        let Some(queue) = self.apps.get(id).map(|app| app.head.queue) else { return };
        let now = self.time();
        self.restore_reservation(id, Arc::new(Reservation { seats, made: now }));
        self.change_app(id, |app| app.patience.progress = expected.max(now));
        self.pass_turns(queue);
        self.record_reservation(id, EventKind::Reserved, |node| format!("reserved room on {node}"));
    }

    /// Gives up an application's reservation, if it has one, and logs `because`.
    pub(crate) fn unreserve(&mut self, id: AppId, because: &str) {
        if self.apps.reserving.contains(id.0) {
            let predicate = |node: &str| format!("gave up its room on {node}: {because}");
            self.record_reservation(id, EventKind::Unreserved, predicate);
            if let Some(reservation) = self.lift_reservation(id) {
                self.forgo(id, &reservation);
            }
        }
    }

    /// Takes a reservation off the books and tells nobody. The caller restores or forgoes it.
    pub(crate) fn lift_reservation(&mut self, id: AppId) -> Option<Arc<Reservation>> {
        self.book_reservation(Sign::Remove, id);
        self.change_app(id, |app| app.reservation.take())?
    }

    pub(crate) fn restore_reservation(&mut self, id: AppId, reservation: Arc<Reservation>) {
        self.change_app(id, |app| app.reservation = Some(reservation));
        self.book_reservation(Sign::Add, id);
    }

    /// Wakes the work that a lifted reservation may have kept waiting, its own too.
    pub(crate) fn forgo(&mut self, id: AppId, reservation: &Reservation) {
        let Some(queue) = self.apps.get(id).map(|app| app.head.queue) else { return };
        for seat in &reservation.seats {
            if let Some(partition) = self.nodes.partition_of(seat.node) {
                self.free_up(queue, partition);
            }
        }
        self.backlog.wake(id);
    }

    fn book_reservation(&mut self, sign: Sign, id: AppId) {
        let Some(app) = self.apps.get(id).filter(|app| app.reservation.is_some()) else { return };
        for seat in app.reserved() {
            let Some(node) = self.nodes.get(seat.node) else { continue };
            let shape = &app.group(seat.group).shape;
            self.ledger.reserve(sign, &self.tree, (&app.head, shape), node.block.partition);
            self.nodes.change_load(seat.node, |totals| totals.reserved.apply(sign, &shape.demand));
            match sign {
                Sign::Add => self.nodes.holders.insert(seat.node, id),
                Sign::Remove => self.nodes.holders.remove(&seat.node),
            };
        }
        sign.mark(Arc::make_mut(&mut self.apps.reserving), id.0);
    }

    /// A task has ended on `node`, so a reservation there is nearer to its start.
    pub(super) fn note_progress(&mut self, node: NodeId) {
        let Some(&holder) = self.nodes.holders.get(&node) else { return };
        let now = self.time();
        self.change_app(holder, |app| app.patience.progress = app.patience.progress.max(now));
        self.backlog.wake(holder);
    }

    /// What is held for an application on each node.
    pub(crate) fn reserved_by_node(&self, id: AppId) -> BTreeMap<NodeId, Vector> {
        let mut held = BTreeMap::<_, Vector>::new();
        let Some(app) = self.apps.get(id) else { return held };
        for seat in app.reserved() {
            held.entry(seat.node).or_default().add(&app.group(seat.group).shape.demand);
        }
        held
    }
}
