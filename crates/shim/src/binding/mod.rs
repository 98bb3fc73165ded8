//! From a seat in the books to a pod on its node.
//!
//! Invariant: a bind is sent only if its seat is good in the cluster as it really is, by all that
//! has been seen. So few are handed over at a time, and the others can still be taken back.

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::time::Duration;

use allot_core::{Cluster, Tick};
use allot_model::format::excerpt;

use crate::cache::{Binding, Books, Seat};
use crate::connection::cluster_api::Outbox;
use crate::eviction::Evictions;
use crate::status::WAITING;
use crate::{Link, Notice, Order, Outcome, PodId};

/// Twice what the link has under way, so that it has more at hand while the shim takes a step.
const WINDOW: usize = 2 * Link::IN_FLIGHT;
/// The pause after a pod's first failed bind. It doubles with each refusal, so many times at most.
const PAUSE: Duration = Duration::from_millis(500);
const MOST_DOUBLINGS: u32 = 7;
/// How long a seat is kept for a pod that may have been bound to it, for the watch to show that.
const LINGER: Duration = Duration::from_secs(10);

/// Pods that are bound all or none: one, or a gang.
struct Party {
    pods: Vec<PodId>,
    /// The serial of their seats.
    given: u64,
    /// The serial at which those were last known to be good.
    checked: u64,
    /// Whether they have been told that they wait for victims.
    is_told: bool,
}

enum Chore {
    /// Send it again.
    Repeat(Party),
    /// Give up the seat of this serial.
    Undo(PodId, u64, String),
    /// Let it be placed again.
    Readmit(PodId),
}

#[derive(Default)]
pub(crate) struct Binds {
    due: VecDeque<Party>,
    /// Those whose seats must be checked, and perhaps wait for victims to leave.
    held: Vec<Party>,
    chores: Vec<(Tick, Chore)>,
    under_way: usize,
}

impl Binds {
    /// Forgets all but the orders whose outcomes are still to come.
    pub fn clear(&mut self) {
        *self = Self { under_way: self.under_way, ..Self::default() };
    }

    /// Takes on pods that have just been given seats, those of one application side by side.
    pub fn add(&mut self, books: &Books, pods: &[PodId], must_check: bool) {
        let gang =
            |id: &PodId| books.app_of(id).filter(|app| app.gang.is_some()).map(|app| &app.id);
        for pods in pods.chunk_by(|a, b| gang(a).is_some() && gang(a) == gang(b)) {
            let Some(seat) = pods.first().and_then(|id| books.pod(id)?.seat.as_ref()) else {
                continue;
            };
            let party = Party::new(pods.to_vec(), seat.serial);
            if must_check { self.held.push(party) } else { self.due.push_back(party) }
        }
    }

    pub fn hear(
        &mut self,
        books: &mut Books,
        (id, node, outcome): (PodId, &str, Outcome),
        out: &mut Outbox,
        now: Tick,
    ) {
        self.under_way = self.under_way.saturating_sub(1);
        if outcome == Outcome::Done {
            let (namespace, name) = (&id.namespace, &id.name);
            return out.event(&id, "Scheduled", format!("Assigned {namespace}/{name} to {node}"));
        }
        let is_this = |seat: &&mut Seat| *seat.node == *node && seat.stage != Binding::Unsent;
        let Some(seat) = books.seat_mut(&id).filter(is_this) else { return };
        match outcome {
            Outcome::Refused(cause) => {
                let cause = format!("its bind to {} was refused: {cause}", excerpt(node));
                self.undo(books, id, cause, now);
            }
            // The link drops orders once its lease is in doubt, but it may yet keep that.
            Outcome::Unknown(_) | Outcome::Dropped | Outcome::Done => {
                seat.stage = Binding::Unsure;
                let party = Party::new(vec![id], seat.serial);
                self.chores.push((now.after(PAUSE), Chore::Repeat(party)));
            }
        }
    }

    fn undo(&mut self, books: &mut Books, id: PodId, cause: String, now: Tick) {
        match books.pod(&id).and_then(|pod| pod.seat.clone()) {
            Some(Seat { stage: Binding::Unsure, serial, .. }) => {
                self.chores.push((now.after(LINGER), Chore::Undo(id, serial, cause)));
            }
            Some(Seat { stage: Binding::Sent, .. }) => self.set_back(books, id, &cause, now),
            Some(Seat { stage: Binding::Unsent, .. }) => books.take_back(&id, &cause),
            None => {}
        }
    }

    /// A pod sits out after a refusal, so that one which is always refused keeps no room from others.
    fn set_back(&mut self, books: &mut Books, id: PodId, cause: &str, now: Tick) {
        books.take_back(&id, cause);
        let refusals = books.change_pod(&id, |pod| {
            pod.setback = Some(format!("It is to be tried again, since {cause}").into());
            pod.refusals = pod.refusals.saturating_add(1);
            pod.refusals
        });
        let pause = PAUSE * (1 << refusals.unwrap_or_default().min(MOST_DOUBLINGS));
        self.chores.push((now.after(pause), Chore::Readmit(id)));
    }

    pub fn do_chores(&mut self, books: &mut Books, now: Tick) {
        let ripe: Vec<_> = self.chores.extract_if(.., |(at, _)| *at <= now).collect();
        for (_, chore) in ripe {
            match chore {
                Chore::Repeat(party) => self.due.push_front(party),
                Chore::Undo(id, serial, cause) if seat_of(books, &id, serial).is_some() => {
                    self.set_back(books, id, &cause, now);
                }
                Chore::Undo(..) => {}
                Chore::Readmit(id) => drop(books.change_pod(&id, |pod| pod.setback = None)),
            }
        }
    }

    /// Nothing is seen while the watch is down, so no time counts against a lingering seat.
    pub fn postpone(&mut self, now: Tick) {
        let lingering = self.chores.iter_mut().filter(|(_, it)| matches!(it, Chore::Undo(..)));
        lingering.for_each(|(at, _)| *at = now.after(LINGER));
    }

    /// Sends the next binds. Gives the cluster as it really is, if victims make that another than
    /// the books'.
    pub fn send(
        &mut self,
        books: &mut Books,
        evictions: &Evictions,
        out: &mut Outbox,
        now: Tick,
    ) -> Option<Cluster> {
        let (mut ready, mut room) = (Vec::new(), WINDOW.saturating_sub(self.under_way));
        while room > 0
            && let Some(party) = self.due.pop_front()
        {
            room = room.saturating_sub(party.pods.len());
            if party.is_good(books) { ready.push(party) } else { self.held.push(party) }
        }
        let present = self.review(books, evictions, out, now);
        for id in ready.into_iter().flat_map(|party| party.pods) {
            let Some(seat) = books.seat_mut(&id) else { continue };
            if seat.stage == Binding::Unsent {
                seat.stage = Binding::Sent;
            }
            self.under_way += 1;
            out.orders.push(Order::Bind(id, seat.node.clone()));
        }
        present
    }

    /// Checks the seats that are held. Each becomes due, waits on for victims, or is given up.
    fn review(
        &mut self,
        books: &mut Books,
        evictions: &Evictions,
        out: &mut Outbox,
        now: Tick,
    ) -> Option<Cluster> {
        let is_whole = |party: &Party| party.seats(books).all(|seat| seat.is_some());
        let (held, mut spoilt): (Vec<_>, _) =
            mem::take(&mut self.held).into_iter().partition(is_whole);
        let mut shown = None;
        if !held.is_empty() || evictions.victims().next().is_some() {
            let unseated: HashSet<_> = held.iter().flat_map(|party| &party.pods).collect();
            let mut present = books.present(evictions.victims(), &unseated);
            let mut cleared = Vec::new();
            for mut party in held {
                let is_ready =
                    |seat: Option<&Seat>| seat.is_some_and(|it| books.cluster.is_ready(&it.node));
                if present.seat(books, &party.pods) {
                    cleared.push(party);
                } else if evictions.has_victim_from(party.given) && party.seats(books).all(is_ready)
                {
                    party.nominate(books, out);
                    self.held.push(party);
                } else {
                    spoilt.push(party);
                }
            }
            for party in cleared.into_iter().rev() {
                self.due.push_front(Party { checked: books.serial, ..party });
            }
            shown = evictions.victims().next().map(|_| present.cluster);
        }
        for Party { pods, given, .. } in spoilt {
            for id in pods {
                if seat_of(books, &id, given).is_some() {
                    self.undo(books, id, "the cluster changed before it was bound".into(), now);
                }
            }
        }
        shown
    }

    /// Whether [`Binds::send`] would hand over anything that needs no further check.
    pub fn can_send(&self, books: &Books) -> bool {
        self.under_way < WINDOW && self.due.front().is_some_and(|party| party.is_good(books))
    }

    pub fn next_wake(&self) -> Option<Tick> {
        let now = (self.under_way < WINDOW && !self.due.is_empty()).then(Tick::default);
        self.chores.iter().map(|&(at, _)| at).chain(now).min()
    }
}

impl Party {
    fn new(pods: Vec<PodId>, serial: u64) -> Self {
        Self { pods, given: serial, checked: serial, is_told: false }
    }

    fn seats<'a>(&'a self, books: &'a Books) -> impl Iterator<Item = Option<&'a Seat>> {
        self.pods.iter().map(|id| seat_of(books, id, self.given))
    }

    fn is_good(&self, books: &Books) -> bool {
        self.seats(books)
            .all(|seat| seat.is_some_and(|it| !books.is_shaken(&it.node, self.checked)))
    }

    /// The nomination also lets a new leader, and kube-scheduler, keep the room for the pod.
    fn nominate(&mut self, books: &Books, out: &mut Outbox) {
        if mem::replace(&mut self.is_told, true) {
            return;
        }
        for (id, seat) in self.pods.iter().zip(self.seats(books)) {
            let Some(Seat { node, .. }) = seat else { continue };
            let message = format!("It waits: it has room on {node} once preempted pods have left.");
            let notice =
                Notice::Waiting { reason: WAITING, message, nominated: Some(node.clone()) };
            out.notices.push((id.clone(), notice));
        }
    }
}

/// The pod's seat, if that is still the one of `serial` and the pod is to keep it.
fn seat_of<'a>(books: &'a Books, id: &PodId, serial: u64) -> Option<&'a Seat> {
    books.pod(id).filter(|pod| !pod.is_victim)?.seat.as_ref().filter(|seat| seat.serial == serial)
}
