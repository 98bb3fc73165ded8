//! Carries out preemptions through the Eviction API.
//!
//! Invariant: no victim is evicted until a dry run has succeeded for every victim of that round. An
//! application whose pod cannot be evicted is protected for a while, so that other victims are
//! chosen.

pub(crate) mod request;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use allot_core::{ClusterTime, PreemptedTask};

use crate::cache::{AppNumber, Cache, Pod};
use crate::{ActionResult, PodAction, PodId, StepWrites};

/// How long a successful dry run is trusted.
const DRY_RUN_TTL: Duration = Duration::from_secs(10);
/// How long an application is protected after its first refused dry run. It doubles with each.
const INITIAL_PROTECTION: Duration = Duration::from_secs(4);
const MAX_PROTECTION_DOUBLINGS: u32 = 3;
/// A disruption budget may allow each of several evictions alone, but not all. The ones that it
/// then refuses are retried until the timeout, after which their application is protected for long.
const RETRY_INTERVAL: Duration = Duration::from_secs(2);
const EVICTION_TIMEOUT: Duration = Duration::from_secs(60);
const PROTECTION_AFTER_TIMEOUT: Duration = Duration::from_secs(600);

/// A pod that a round would preempt, and the application for which it would.
pub(crate) struct EvictionCandidate {
    pub pod: PodId,
    pub preemptor: Option<String>,
}

enum DryRun {
    /// Not yet answered. It holds the preemptor's application id.
    Pending(Option<String>),
    AllowedUntil(ClusterTime),
}

struct Victim {
    /// The cache's generation when the victim's resources were given away.
    generation: u64,
    preemptor: Option<String>,
    since: ClusterTime,
    retry: Option<ClusterTime>,
}

#[derive(Default)]
pub(crate) struct Evictor {
    dry_runs: HashMap<PodId, DryRun>,
    victims: BTreeMap<PodId, Victim>,
    /// Until when each application is exempt from preemption.
    protected: BTreeMap<AppNumber, ClusterTime>,
}

/// Finds the pods of the tasks that a round has stopped.
pub(crate) fn candidates(cache: &Cache, stops: Vec<PreemptedTask>) -> Vec<EvictionCandidate> {
    let mut names = HashMap::<_, HashMap<_, _>>::new();
    let find = |PreemptedTask { app, name, by: preemptor }| {
        let number = cache.apps.number(&app)?;
        let pods = cache.apps.get(number)?.pods.iter();
        let by_name = || pods.map(|(_, id)| (&*id.name, id)).collect();
        let pod = (*names.entry(number).or_insert_with(by_name).get(name.as_str())?).clone();
        Some(EvictionCandidate { pod, preemptor })
    };
    stops.into_iter().filter_map(find).collect()
}

impl Evictor {
    /// The preempted pods that have not yet terminated.
    pub fn victims(&self) -> impl Iterator<Item = &PodId> {
        self.victims.keys()
    }

    pub fn has_victims(&self) -> bool {
        !self.victims.is_empty()
    }

    /// Whether a placement made at `generation` may depend on a victim that still runs.
    pub fn has_victim_from(&self, generation: u64) -> bool {
        self.victims.values().any(|victim| victim.generation <= generation)
    }

    pub fn has_pending_dry_runs(&self) -> bool {
        self.dry_runs.values().any(|dry_run| matches!(dry_run, DryRun::Pending(_)))
    }

    /// Requests a dry run for each candidate that needs one. Returns true if none is pending.
    pub fn dry_run(
        &mut self,
        cache: &Cache,
        candidates: &[EvictionCandidate],
        step: &mut StepWrites,
    ) -> bool {
        for EvictionCandidate { pod, preemptor } in candidates {
            if cache.pod(pod).is_some_and(needs_eviction) && !self.dry_runs.contains_key(pod) {
                self.dry_runs.insert(pod.clone(), DryRun::Pending(preemptor.clone()));
                step.actions.push(PodAction::DryRunEviction(pod.clone()));
            }
        }
        !self.has_pending_dry_runs()
    }

    /// Evicts the pods of a preemption that the cache's cluster already reflects.
    pub fn evict(
        &mut self,
        cache: &mut Cache,
        candidates: Vec<EvictionCandidate>,
        step: &mut StepWrites,
    ) {
        for candidate in candidates {
            let Some(pod) = cache.pod(&candidate.pod) else { continue };
            if pod.is_bind_unsent() {
                cache.change_pod(&candidate.pod, |pod| pod.placement = None);
                continue;
            }
            if needs_eviction(pod) {
                step.actions.push(PodAction::Evict(candidate.pod.clone()));
            }
            self.assume_evicted(cache, candidate, step.now);
        }
    }

    /// Counts the resources of a pod that is about to terminate as free for planning.
    pub fn assume_evicted(
        &mut self,
        cache: &mut Cache,
        candidate: EvictionCandidate,
        now: ClusterTime,
    ) {
        let EvictionCandidate { pod, preemptor } = candidate;
        cache.change_pod(&pod, |pod| pod.is_victim = true);
        let victim = Victim { generation: cache.generation, preemptor, since: now, retry: None };
        self.victims.insert(pod, victim);
    }

    pub fn on_dry_run(
        &mut self,
        cache: &mut Cache,
        id: PodId,
        result: ActionResult,
        step: &StepWrites,
    ) {
        let Some(DryRun::Pending(preemptor)) = self.dry_runs.remove(&id) else { return };
        match result {
            ActionResult::Done => {
                self.dry_runs.insert(id, DryRun::AllowedUntil(step.now.after(DRY_RUN_TTL)));
            }
            ActionResult::Refused(cause) | ActionResult::Unknown(cause) => {
                let earlier = cache.app_of(&id).map_or(0, |app| app.protections);
                let pause = INITIAL_PROTECTION * (1 << earlier.min(MAX_PROTECTION_DOUBLINGS));
                let until = step.now.after(pause);
                self.protect(cache, EvictionCandidate { pod: id, preemptor }, &cause, until);
            }
            ActionResult::Dropped => {}
        }
    }

    pub fn on_result(
        &mut self,
        cache: &mut Cache,
        id: PodId,
        result: ActionResult,
        step: &mut StepWrites,
    ) {
        let Some(victim) = self.victims.get_mut(&id) else { return };
        match result {
            ActionResult::Done => {
                let preemptor = victim.preemptor.as_deref().unwrap_or("other work");
                step.event(&id, "Preempted", format!("Preempted to make room for {preemptor}"));
            }
            ActionResult::Refused(cause) | ActionResult::Unknown(cause)
                if victim.since.after(EVICTION_TIMEOUT) <= step.now =>
            {
                let preemptor = self.victims.remove(&id).and_then(|victim| victim.preemptor);
                cache.change_pod(&id, |pod| pod.is_victim = false);
                cache.invalidate_placements();
                let until = step.now.after(PROTECTION_AFTER_TIMEOUT);
                self.protect(cache, EvictionCandidate { pod: id, preemptor }, &cause, until);
            }
            _ => victim.retry = Some(step.now.after(RETRY_INTERVAL)),
        }
    }

    /// Exempts the application of a pod that cannot be evicted from preemption, and has the
    /// preemptor's pods report why.
    fn protect(
        &mut self,
        cache: &mut Cache,
        refused: EvictionCandidate,
        cause: &str,
        until: ClusterTime,
    ) {
        let EvictionCandidate { pod: id, preemptor } = &refused;
        let Some(number) = cache.pod(id).and_then(|pod| pod.app) else { return };
        if self.protected.insert(number, until).is_none() {
            cache.change_app(number, |app| {
                app.is_protected = true;
                app.protections = app.protections.saturating_add(1);
            });
        }
        let app = preemptor.as_ref().and_then(|id| cache.apps.number(id));
        if let Some(app) = app.and_then(|number| cache.apps.get_mut(number)) {
            let cause = cause.trim_end_matches('.');
            let sentence = format!("It may not preempt {}/{}: {cause}.", id.namespace, id.name);
            if app.preemption_blocker.as_ref().is_none_or(|(_, known)| *known != sentence) {
                app.explained_at = None;
            }
            app.preemption_blocker = Some((until.after(DRY_RUN_TTL), sentence));
        }
    }

    pub fn run_timers(&mut self, cache: &mut Cache, step: &mut StepWrites) {
        let now = step.now;
        self.dry_runs
            .retain(|_, dry_run| !matches!(dry_run, DryRun::AllowedUntil(end) if *end <= now));
        self.victims.retain(|id, _| cache.pod(id).is_some_and(|pod| pod.is_victim));
        for (id, victim) in &mut self.victims {
            if victim.retry.take_if(|at| *at <= now).is_some() {
                step.actions.push(PodAction::Evict(id.clone()));
            }
        }
        for (number, _) in self.protected.extract_if(.., |_, until| *until <= now) {
            cache.change_app(number, |app| app.is_protected = false);
        }
    }
}

/// False if the pod is terminating anyway, or is only assumed and its bind has not been sent.
fn needs_eviction(pod: &Pod) -> bool {
    !pod.info.is_terminating && !pod.is_bind_unsent()
}
