//! Charges and releases the room that is reserved for waiting work.
//!
//! Invariant: a node holds room for one application at most, and a gang holds all its room or none.
//! So no two reservations wait for each other.

use allot_model::semantics::SchedulingOrder;

use crate::prelude::*;

impl Cluster {
    /// Holds `placements` for an application that has no reservation. They should be free by
    /// `expected`.
    pub(crate) fn reserve(&mut self, id: AppId, placements: Vec<Placement>, expected: ClusterTime) {
        let Some(queue) = self.apps.get(id).map(|app| app.meta.queue) else { return };
        let now = self.now_or_zero();
        self.restore_reservation(id, Arc::new(Reservation { placements, made: now }));
        self.change_app(id, |app| app.backoff.progress = expected.max(now));
        self.wake_competing_users(queue);
        self.record_reservation(id, EventKind::Reserved, "reserved room", "");
    }

    /// Gives up an application's reservation, if it has one, and logs `because`.
    pub(crate) fn unreserve(&mut self, id: AppId, because: &str) {
        if self.apps.reserving.contains(id.0) {
            let end = format!(": {because}");
            self.record_reservation(id, EventKind::Unreserved, "gave up its room", &end);
            if let Some(reservation) = self.take_reservation(id) {
                self.wake_after_release(id, &reservation);
            }
        }
    }

    /// Releases a reservation silently. The caller restores it, or calls `wake_after_release`.
    pub(crate) fn take_reservation(&mut self, id: AppId) -> Option<Arc<Reservation>> {
        self.charge_reservation(Sign::Remove, id);
        self.change_app(id, |app| app.reservation.take())?
    }

    pub(crate) fn restore_reservation(&mut self, id: AppId, reservation: Arc<Reservation>) {
        self.change_app(id, |app| app.reservation = Some(reservation));
        self.charge_reservation(Sign::Add, id);
    }

    /// Wakes the work that a released reservation may have blocked, and the application itself.
    pub(crate) fn wake_after_release(&mut self, id: AppId, reservation: &Reservation) {
        let Some(queue) = self.apps.get(id).map(|app| app.meta.queue) else { return };
        for placement in &reservation.placements {
            if let Some(partition) = self.nodes.partition_of(placement.node) {
                self.wake_for_room(queue, partition);
            }
        }
        self.backlog.wake(id);
    }

    fn charge_reservation(&mut self, sign: Sign, id: AppId) {
        let Some(app) = self.apps.get(id).filter(|app| app.reservation.is_some()) else { return };
        let is_nominee = self.enforced_rules().order == SchedulingOrder::TaskPriority;
        for placement in app.reserved() {
            let Some(node) = self.nodes.get(placement.node) else { continue };
            let shape = &app.group(placement.group).shape;
            self.usages.reserve(sign, &self.tree, (&app.meta, shape), node.sums.partition);
            self.nodes
                .change_load(placement.node, |totals| totals.reserved.apply(sign, &shape.demand));
            // A nominee's host ports and anti-affinity bind others as if it ran already.
            if is_nominee && let Some(rules) = &shape.affinity {
                self.affinity.apply(sign, rules, [placement.node]);
            }
            match sign {
                Sign::Add => self.nodes.holders.insert(placement.node, id),
                Sign::Remove => self.nodes.holders.remove(&placement.node),
            };
        }
        sign.apply_to_set(Arc::make_mut(&mut self.apps.reserving), id.0);
    }

    /// A task has ended on `node`, so a reservation there is nearer to its start.
    pub(super) fn note_progress(&mut self, node: NodeId) {
        let Some(&holder) = self.nodes.holders.get(&node) else { return };
        let now = self.now_or_zero();
        self.change_app(holder, |app| app.backoff.progress = app.backoff.progress.max(now));
        self.backlog.wake(holder);
    }

    pub(crate) fn reserved_by_node(&self, id: AppId) -> BTreeMap<NodeId, Amounts> {
        let mut held = BTreeMap::<_, Amounts>::new();
        let Some(app) = self.apps.get(id) else { return held };
        for placement in app.reserved() {
            held.entry(placement.node).or_default().add(&app.group(placement.group).shape.demand);
        }
        held
    }
}
