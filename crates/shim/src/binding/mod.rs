//! From a seat in the books to a pod on its node.
//!
//! Invariant: a bind is sent only if its seat is good in the cluster as it really is, by all that
//! has been seen. So few are handed over at a time, and the others can still be taken back.

pub(crate) mod request;

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::time::Duration;

use allot_core::{Cluster, Tick};
use allot_model::format::excerpt;

use crate::cache::{BindState, Cache, Placement};
use crate::connection::pending_writes::PendingWrites;
use crate::eviction::Evictor;
use crate::status::WAITING;
use crate::{ActionResult, ApiConnection, PodAction, PodId, StatusUpdate};

/// Twice what the link has under way, so that it has more at hand while the shim takes a step.
const MAX_OUTSTANDING_BINDS: usize = 2 * ApiConnection::MAX_IN_FLIGHT;
/// The pause after a pod's first failed bind. It doubles with each refusal, so many times at most.
const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF_DOUBLINGS: u32 = 7;
/// How long a seat is kept for a pod that may have been bound to it, for the watch to show that.
const UNCONFIRMED_BIND_TTL: Duration = Duration::from_secs(10);

/// Pods that are bound all or none: one, or a gang.
struct BindGroup {
    pods: Vec<PodId>,
    /// The serial of their seats.
    assumed_at: u64,
    /// The serial at which those were last known to be good.
    validated_at: u64,
    /// Whether they have been told that they wait for victims.
    is_nominated: bool,
}

enum Retry {
    /// Send it again.
    Resend(BindGroup),
    /// Give up the seat of this serial.
    Forget(PodId, u64, String),
    /// Let it be placed again.
    EndBackoff(PodId),
}

#[derive(Default)]
pub(crate) struct Binder {
    ready_queue: VecDeque<BindGroup>,
    /// Those whose seats must be checked, and perhaps wait for victims to leave.
    unvalidated: Vec<BindGroup>,
    retries: Vec<(Tick, Retry)>,
    outstanding: usize,
}

impl Binder {
    /// Forgets all but the orders whose outcomes are still to come.
    pub fn clear(&mut self) {
        *self = Self { outstanding: self.outstanding, ..Self::default() };
    }

    /// Takes on pods that have just been given seats, those of one application side by side.
    pub fn add(&mut self, cache: &Cache, pods: &[PodId], must_validate: bool) {
        let gang =
            |id: &PodId| cache.app_of(id).filter(|app| app.gang.is_some()).map(|app| &app.id);
        for pods in pods.chunk_by(|a, b| gang(a).is_some() && gang(a) == gang(b)) {
            let Some(placement) = pods.first().and_then(|id| cache.pod(id)?.placement.as_ref())
            else {
                continue;
            };
            let group = BindGroup::new(pods.to_vec(), placement.generation);
            if must_validate {
                self.unvalidated.push(group)
            } else {
                self.ready_queue.push_back(group)
            }
        }
    }

    pub fn on_result(
        &mut self,
        cache: &mut Cache,
        (id, node, result): (PodId, &str, ActionResult),
        writes: &mut PendingWrites,
        now: Tick,
    ) {
        self.outstanding = self.outstanding.saturating_sub(1);
        if result == ActionResult::Done {
            let (namespace, name) = (&id.namespace, &id.name);
            return writes.event(
                &id,
                "Scheduled",
                format!("Assigned {namespace}/{name} to {node}"),
            );
        }
        let is_this = |placement: &&mut Placement| {
            *placement.node == *node && placement.state != BindState::Unsent
        };
        let Some(placement) = cache.placement_mut(&id).filter(is_this) else { return };
        match result {
            ActionResult::Refused(cause) => {
                let cause = format!("its bind to {} was refused: {cause}", excerpt(node));
                self.abandon(cache, id, cause, now);
            }
            // The link drops orders once its lease is in doubt, but it may yet keep that.
            ActionResult::Unknown(_) | ActionResult::Dropped | ActionResult::Done => {
                placement.state = BindState::Unconfirmed;
                let group = BindGroup::new(vec![id], placement.generation);
                self.retries.push((now.after(INITIAL_BACKOFF), Retry::Resend(group)));
            }
        }
    }

    fn abandon(&mut self, cache: &mut Cache, id: PodId, cause: String, now: Tick) {
        match cache.pod(&id).and_then(|pod| pod.placement.clone()) {
            Some(Placement { state: BindState::Unconfirmed, generation, .. }) => {
                self.retries
                    .push((now.after(UNCONFIRMED_BIND_TTL), Retry::Forget(id, generation, cause)));
            }
            Some(Placement { state: BindState::Sent, .. }) => self.back_off(cache, id, &cause, now),
            Some(Placement { state: BindState::Unsent, .. }) => cache.forget(&id, &cause),
            None => {}
        }
    }

    /// A pod sits out after a refusal, so that one which is always refused keeps no room from others.
    fn back_off(&mut self, cache: &mut Cache, id: PodId, cause: &str, now: Tick) {
        cache.forget(&id, cause);
        let failed_binds = cache.change_pod(&id, |pod| {
            pod.backoff_reason = Some(format!("It is to be tried again, since {cause}").into());
            pod.failed_binds = pod.failed_binds.saturating_add(1);
            pod.failed_binds
        });
        let pause =
            INITIAL_BACKOFF * (1 << failed_binds.unwrap_or_default().min(MAX_BACKOFF_DOUBLINGS));
        self.retries.push((now.after(pause), Retry::EndBackoff(id)));
    }

    pub fn run_timers(&mut self, cache: &mut Cache, now: Tick) {
        let due: Vec<_> = self.retries.extract_if(.., |(at, _)| *at <= now).collect();
        for (_, retry) in due {
            match retry {
                Retry::Resend(group) => self.ready_queue.push_front(group),
                Retry::Forget(id, generation, cause)
                    if placement_of(cache, &id, generation).is_some() =>
                {
                    self.back_off(cache, id, &cause, now);
                }
                Retry::Forget(..) => {}
                Retry::EndBackoff(id) => {
                    drop(cache.change_pod(&id, |pod| pod.backoff_reason = None))
                }
            }
        }
    }

    /// Nothing is seen while the watch is down, so no time counts against a lingering seat.
    pub fn postpone(&mut self, now: Tick) {
        let lingering =
            self.retries.iter_mut().filter(|(_, retry)| matches!(retry, Retry::Forget(..)));
        lingering.for_each(|(at, _)| *at = now.after(UNCONFIRMED_BIND_TTL));
    }

    /// Sends the next binds. Gives the cluster as it really is, if victims make that another than
    /// the books'.
    pub fn send(
        &mut self,
        cache: &mut Cache,
        evictor: &Evictor,
        writes: &mut PendingWrites,
        now: Tick,
    ) -> Option<Cluster> {
        let (mut ready, mut slots) =
            (Vec::new(), MAX_OUTSTANDING_BINDS.saturating_sub(self.outstanding));
        while slots > 0
            && let Some(group) = self.ready_queue.pop_front()
        {
            slots = slots.saturating_sub(group.pods.len());
            if group.is_valid(cache) { ready.push(group) } else { self.unvalidated.push(group) }
        }
        let actual = self.revalidate(cache, evictor, writes, now);
        for id in ready.into_iter().flat_map(|group| group.pods) {
            let Some(placement) = cache.placement_mut(&id) else { continue };
            if placement.state == BindState::Unsent {
                placement.state = BindState::Sent;
            }
            self.outstanding += 1;
            writes.actions.push(PodAction::Bind(id, placement.node.clone()));
        }
        actual
    }

    /// Checks the seats that are held. Each becomes due, waits on for victims, or is given up.
    fn revalidate(
        &mut self,
        cache: &mut Cache,
        evictor: &Evictor,
        writes: &mut PendingWrites,
        now: Tick,
    ) -> Option<Cluster> {
        let is_intact =
            |group: &BindGroup| group.placements(cache).all(|placement| placement.is_some());
        let (unvalidated, mut invalid): (Vec<_>, _) =
            mem::take(&mut self.unvalidated).into_iter().partition(is_intact);
        let mut actual_cluster = None;
        if !unvalidated.is_empty() || evictor.victims().next().is_some() {
            let unplaced: HashSet<_> = unvalidated.iter().flat_map(|group| &group.pods).collect();
            let mut actual = cache.actual_state(evictor.victims(), &unplaced);
            let mut valid = Vec::new();
            for mut group in unvalidated {
                let is_ready = |placement: Option<&Placement>| {
                    placement.is_some_and(|placement| cache.cluster.is_ready(&placement.node))
                };
                if actual.try_place(cache, &group.pods) {
                    valid.push(group);
                } else if evictor.has_victim_from(group.assumed_at)
                    && group.placements(cache).all(is_ready)
                {
                    group.nominate(cache, writes);
                    self.unvalidated.push(group);
                } else {
                    invalid.push(group);
                }
            }
            for group in valid.into_iter().rev() {
                self.ready_queue.push_front(BindGroup { validated_at: cache.generation, ..group });
            }
            actual_cluster = evictor.victims().next().map(|_| actual.cluster);
        }
        for BindGroup { pods, assumed_at, .. } in invalid {
            for id in pods {
                if placement_of(cache, &id, assumed_at).is_some() {
                    self.abandon(cache, id, "the cluster changed before it was bound".into(), now);
                }
            }
        }
        actual_cluster
    }

    /// Whether [`Binder::send`] would hand over anything that needs no further check.
    pub fn can_send(&self, cache: &Cache) -> bool {
        self.outstanding < MAX_OUTSTANDING_BINDS
            && self.ready_queue.front().is_some_and(|group| group.is_valid(cache))
    }

    pub fn next_wake(&self) -> Option<Tick> {
        let now = (self.outstanding < MAX_OUTSTANDING_BINDS && !self.ready_queue.is_empty())
            .then(Tick::default);
        self.retries.iter().map(|&(at, _)| at).chain(now).min()
    }
}

impl BindGroup {
    fn new(pods: Vec<PodId>, generation: u64) -> Self {
        Self { pods, assumed_at: generation, validated_at: generation, is_nominated: false }
    }

    fn placements<'a>(&'a self, cache: &'a Cache) -> impl Iterator<Item = Option<&'a Placement>> {
        self.pods.iter().map(|id| placement_of(cache, id, self.assumed_at))
    }

    fn is_valid(&self, cache: &Cache) -> bool {
        self.placements(cache).all(|placement| {
            placement
                .is_some_and(|placement| !cache.is_invalidated(&placement.node, self.validated_at))
        })
    }

    /// The nomination also lets a new leader, and kube-scheduler, keep the room for the pod.
    fn nominate(&mut self, cache: &Cache, writes: &mut PendingWrites) {
        if mem::replace(&mut self.is_nominated, true) {
            return;
        }
        for (id, placement) in self.pods.iter().zip(self.placements(cache)) {
            let Some(Placement { node, .. }) = placement else { continue };
            let message = format!("It waits: it has room on {node} once preempted pods have left.");
            let status_update =
                StatusUpdate::Waiting { reason: WAITING, message, nominated: Some(node.clone()) };
            writes.status_updates.push((id.clone(), status_update));
        }
    }
}

/// The pod's seat, if that is still the one of `generation` and the pod is to keep it.
fn placement_of<'a>(cache: &'a Cache, id: &PodId, generation: u64) -> Option<&'a Placement> {
    cache
        .pod(id)
        .filter(|pod| !pod.is_victim)?
        .placement
        .as_ref()
        .filter(|placement| placement.generation == generation)
}
