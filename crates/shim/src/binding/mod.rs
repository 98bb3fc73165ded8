//! Binds assumed pods to their nodes, and retries or forgets those whose binds fail.
//!
//! Invariant: a bind is sent only if its placement is valid in the actual cluster, by everything
//! seen so far. Only a few are handed to the connection at a time, so that the rest can still be
//! forgotten.

pub(crate) mod request;

use std::collections::{HashSet, VecDeque};
use std::mem;
use std::time::Duration;

use allot_core::{Cluster, ClusterTime};
use allot_model::format::excerpt;

use crate::cache::{BindState, Cache, Placement};
use crate::eviction::Evictor;
use crate::status::WAITING;
use crate::{ActionResult, ApiConnection, PodAction, PodId, StatusUpdate, StepWrites};

/// Twice the connection's limit, so that it has more to send while the scheduler takes a step.
const MAX_OUTSTANDING_BINDS: usize = 2 * ApiConnection::MAX_IN_FLIGHT;
/// The delay before an unanswered bind is resent. A refused pod backs off for this long, doubled
/// for each refusal so far.
const INITIAL_BACKOFF: Duration = Duration::from_millis(500);
const MAX_BACKOFF_DOUBLINGS: u32 = 7;
/// How long a pod stays assumed after an unanswered bind, so that the watch can show it bound.
const UNCONFIRMED_BIND_TTL: Duration = Duration::from_secs(10);

/// Pods that are bound all or none: a single pod, or a gang.
struct BindGroup {
    pods: Vec<PodId>,
    /// The cache's generation when the pods were assumed.
    assumed_at: u64,
    /// The generation at which their placements were last known to be valid.
    validated_at: u64,
    /// Whether the pods have been given a `nominatedNodeName`, while they wait for victims.
    is_nominated: bool,
}

enum Retry {
    /// Send the binds again.
    Resend(BindGroup),
    /// Forget the pod's placement of this generation, for this reason.
    Forget(PodId, u64, String),
    /// Let the pod be scheduled again.
    EndBackoff(PodId),
}

#[derive(Default)]
pub(crate) struct Binder {
    ready_queue: VecDeque<BindGroup>,
    /// Groups whose placements must be checked again, or that wait for victims to terminate.
    unvalidated: Vec<BindGroup>,
    retries: Vec<(ClusterTime, Retry)>,
    /// How many binds have been sent and have no result yet.
    outstanding: usize,
    /// The cluster with its terminating victims still in it; `None` if there are none.
    pub actual: Option<Cluster>,
}

impl Binder {
    /// Drops everything but the count of binds whose results are still to come.
    pub fn clear(&mut self) {
        *self = Self { outstanding: self.outstanding, ..Self::default() };
    }

    /// Queues pods that have just been assumed. The pods of one gang must be adjacent in `pods`.
    pub fn add(&mut self, cache: &Cache, pods: &[PodId], must_validate: bool) {
        let gang =
            |id: &PodId| cache.app_of(id).filter(|app| app.gang.is_some()).map(|app| &app.id);
        for pods in pods.chunk_by(|a, b| gang(a).is_some() && gang(a) == gang(b)) {
            let placement = pods.first().and_then(|id| cache.pod(id)?.placement.as_ref());
            match placement.map(|placement| BindGroup::new(pods.to_vec(), placement.generation)) {
                Some(group) if must_validate => self.unvalidated.push(group),
                group => self.ready_queue.extend(group),
            }
        }
    }

    pub fn on_result(
        &mut self,
        cache: &mut Cache,
        id: PodId,
        node: &str,
        result: ActionResult,
        step: &mut StepWrites,
    ) {
        self.outstanding = self.outstanding.saturating_sub(1);
        if result == ActionResult::Done {
            let message = format!("Assigned {}/{} to {node}", id.namespace, id.name);
            return step.event(&id, "Scheduled", message);
        }
        let is_this = |placement: &&mut Placement| {
            *placement.node == *node && placement.state != BindState::Unsent
        };
        let Some(placement) = cache.placement_mut(&id).filter(is_this) else { return };
        match result {
            ActionResult::Refused(cause) => {
                let cause = format!("its bind to {} was refused: {cause}", excerpt(node));
                self.abandon(cache, id, cause, step.now);
            }
            // The connection drops actions when its Lease is in doubt, but this replica may still
            // keep the Lease, so a dropped bind is retried too.
            ActionResult::Unknown(_) | ActionResult::Dropped | ActionResult::Done => {
                placement.state = BindState::Unconfirmed;
                let group = BindGroup::new(vec![id], placement.generation);
                self.retries.push((step.now.after(INITIAL_BACKOFF), Retry::Resend(group)));
            }
        }
    }

    fn abandon(&mut self, cache: &mut Cache, id: PodId, cause: String, now: ClusterTime) {
        let Some(Placement { state, generation, .. }) = cache.placement_mut(&id) else { return };
        match state {
            BindState::Unconfirmed => {
                let retry = Retry::Forget(id, *generation, cause);
                self.retries.push((now.after(UNCONFIRMED_BIND_TTL), retry));
            }
            BindState::Sent => self.back_off(cache, id, &cause, now),
            BindState::Unsent => cache.forget(&id, &cause),
        }
    }

    /// Keeps a refused pod out of scheduling for a while, so that a pod which is always refused
    /// does not keep resources from others.
    fn back_off(&mut self, cache: &mut Cache, id: PodId, cause: &str, now: ClusterTime) {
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

    pub fn run_timers(&mut self, cache: &mut Cache, now: ClusterTime) {
        let due: Vec<_> = self.retries.extract_if(.., |(at, _)| *at <= now).collect();
        for (_, retry) in due {
            match retry {
                Retry::Resend(group) => self.ready_queue.push_front(group),
                Retry::Forget(id, generation, cause) => {
                    if placement_of(cache, &id, generation).is_some() {
                        self.back_off(cache, id, &cause, now);
                    }
                }
                Retry::EndBackoff(id) => {
                    cache.change_pod(&id, |pod| pod.backoff_reason = None);
                }
            }
        }
    }

    /// Restarts the TTL of unconfirmed binds. Called while the watch is down, when nothing can
    /// confirm them.
    pub fn extend_timeouts(&mut self, now: ClusterTime) {
        let unconfirmed =
            self.retries.iter_mut().filter(|(_, retry)| matches!(retry, Retry::Forget(..)));
        unconfirmed.for_each(|(at, _)| *at = now.after(UNCONFIRMED_BIND_TTL));
    }

    /// Sends the next binds, and brings `actual` up to date.
    pub fn send(&mut self, cache: &mut Cache, evictor: &Evictor, step: &mut StepWrites) {
        let mut ready = Vec::new();
        let mut slots = MAX_OUTSTANDING_BINDS.saturating_sub(self.outstanding);
        while slots > 0
            && let Some(group) = self.ready_queue.pop_front()
        {
            slots = slots.saturating_sub(group.pods.len());
            if group.is_valid(cache) { ready.push(group) } else { self.unvalidated.push(group) }
        }
        self.revalidate(cache, evictor, step);
        for id in ready.into_iter().flat_map(|group| group.pods) {
            let Some(placement) = cache.placement_mut(&id) else { continue };
            if placement.state == BindState::Unsent {
                placement.state = BindState::Sent;
            }
            self.outstanding += 1;
            step.actions.push(PodAction::Bind(id, placement.node.clone()));
        }
    }

    /// Checks the unvalidated groups against the actual cluster. Each becomes ready to bind, goes
    /// on waiting for victims, or is forgotten.
    fn revalidate(&mut self, cache: &mut Cache, evictor: &Evictor, step: &mut StepWrites) {
        let is_intact =
            |group: &BindGroup| group.placements(cache).all(|placement| placement.is_some());
        let (unvalidated, mut invalid): (Vec<_>, _) =
            mem::take(&mut self.unvalidated).into_iter().partition(is_intact);
        self.actual = None;
        if !unvalidated.is_empty() || evictor.has_victims() {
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
                    group.nominate(cache, step);
                    self.unvalidated.push(group);
                } else {
                    invalid.push(group);
                }
            }
            for group in valid.into_iter().rev() {
                self.ready_queue.push_front(BindGroup { validated_at: cache.generation, ..group });
            }
            self.actual = evictor.has_victims().then_some(actual.cluster);
        }
        let cause = "the cluster changed before it was bound";
        for BindGroup { pods, assumed_at, .. } in invalid {
            for id in pods {
                if placement_of(cache, &id, assumed_at).is_some() {
                    self.abandon(cache, id, cause.into(), step.now);
                }
            }
        }
    }

    /// Whether [`Binder::send`] has a bind to send that needs no revalidation.
    pub fn can_send(&self, cache: &Cache) -> bool {
        self.outstanding < MAX_OUTSTANDING_BINDS
            && self.ready_queue.front().is_some_and(|group| group.is_valid(cache))
    }

    pub fn next_wake(&self) -> Option<ClusterTime> {
        let now = (self.outstanding < MAX_OUTSTANDING_BINDS && !self.ready_queue.is_empty())
            .then(ClusterTime::default);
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
        let is_valid =
            |placement: &Placement| !cache.is_invalidated(&placement.node, self.validated_at);
        self.placements(cache).all(|placement| placement.is_some_and(is_valid))
    }

    /// Sets `nominatedNodeName`, so that a new leader and kube-scheduler keep the pods' room.
    fn nominate(&mut self, cache: &Cache, step: &mut StepWrites) {
        if mem::replace(&mut self.is_nominated, true) {
            return;
        }
        for (id, placement) in self.pods.iter().zip(self.placements(cache)) {
            let Some(Placement { node, .. }) = placement else { continue };
            let message = format!("It waits: it has room on {node} once preempted pods have left.");
            let status_update =
                StatusUpdate::Waiting { reason: WAITING, message, nominated: Some(node.clone()) };
            step.status_updates.push((id.clone(), status_update));
        }
    }
}

/// The pod's placement, if it is still the one made at `generation` and the pod is no victim.
fn placement_of<'a>(cache: &'a Cache, id: &PodId, generation: u64) -> Option<&'a Placement> {
    let pod = cache.pod(id).filter(|pod| !pod.is_victim)?;
    pod.placement.as_ref().filter(|placement| placement.generation == generation)
}
