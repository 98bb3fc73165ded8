//! The scheduling loop. Each step applies the changes from Kubernetes, runs a round, and sends the
//! binds and evictions that follow from it.
//!
//! Invariant: only a leader with a complete, current view and a configuration decides anything.

use std::sync::Arc;
use std::time::Duration;
use std::{io, mem};

use allot_core::{Cluster, ClusterTime, Decisions, RoundResult};
use allot_model::format::{excerpt, printable};
use allot_model::report::NodeDifference;
use allot_model::source_state::SourceState;
use allot_model::spec::Config;

use crate::binding::Binder;
use crate::cache::Cache;
use crate::config::ConfigState;
use crate::eviction::{self, EvictionCandidate, Evictor};
use crate::gang_timeout::GangTimeouts;
use crate::status::StatusUpdater;
use crate::{
    AdminChangeError, ClusterApi, Leadership, PodAction, PodId, SchedulingState, StepWrites,
};

/// The longest time between two steps. None of the shim's timers needs to be more precise.
const MAX_STEP_INTERVAL: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct ShimOptions {
    /// The ConfigMap that holds the configuration, if one does.
    pub config_map: Option<String>,
    /// How long a gang may stay partly bound.
    pub gang_timeout: Duration,
}

/// The health of the connection to the cluster, for showing to users.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ShimStatus {
    /// When the view was last known to be current; `None` until the first complete list.
    pub read_at: Option<ClusterTime>,
    /// Why the view is not current.
    pub watch_error: Option<String>,
    /// The API server's version.
    pub version: Option<String>,
    /// Warnings for the user, a sentence each.
    pub notes: Vec<String>,
}

/// Schedules the pods of one cluster.
pub struct Shim {
    api: Box<dyn ClusterApi>,
    cache: Cache,
    binder: Binder,
    evictor: Evictor,
    gangs: GangTimeouts,
    status_updater: StatusUpdater,
    config_state: ConfigState,
    leadership: Leadership,
    /// Whether the nominations of an earlier leader are still to be taken over.
    is_new_term: bool,
    status: ShimStatus,
}

impl Shim {
    /// `cluster` must have only a configuration. `wake` is called when a step is needed.
    pub fn new(
        api: impl ClusterApi + 'static,
        cluster: Cluster,
        options: ShimOptions,
        wake: impl Fn() + Send + 'static,
    ) -> io::Result<Self> {
        Ok(Self {
            api: Box::new(api),
            config_state: ConfigState::new(cluster.describe_config(), options.config_map),
            cache: Cache::new(cluster),
            binder: Binder::default(),
            evictor: Evictor::default(),
            gangs: GangTimeouts::new(options.gang_timeout),
            status_updater: StatusUpdater::start(wake)?,
            leadership: Leadership::default(),
            is_new_term: false,
            status: ShimStatus::default(),
        })
    }

    /// The cluster as it will be once all binds and evictions have taken effect.
    pub fn planned(&self) -> &Cluster {
        &self.cache.cluster
    }

    /// Only for advancing the clock and for housekeeping: nodes and work come from Kubernetes.
    pub fn planned_mut(&mut self) -> &mut Cluster {
        &mut self.cache.cluster
    }

    /// The cluster as users should see it: preempted pods hold resources until they terminate.
    pub fn actual(&self) -> &Cluster {
        self.binder.actual.as_ref().unwrap_or(&self.cache.cluster)
    }

    /// The configuration in force.
    pub fn config(&self) -> &Arc<Config> {
        &self.config_state.config
    }

    /// The name of the ConfigMap that holds the configuration, if one does.
    pub fn config_map(&self) -> Option<&str> {
        self.config_state.config_map.as_deref()
    }

    pub fn status(&self) -> ShimStatus {
        let role = match &self.leadership {
            Leadership::Leader(_) => None,
            Leadership::Follower(Some(leader)) => Some(format!("{} schedules", excerpt(leader))),
            Leadership::Follower(None) => Some("no leader is known".into()),
        };
        let role = role.map(|leader| format!("This replica only reads; {leader}."));
        let own = [self.config_state.note(), self.cache.node_note(), role].into_iter().flatten();
        ShimStatus { notes: own.chain(self.status.notes.clone()).collect(), ..self.status.clone() }
    }

    /// Applies an admin's change to Kubernetes, and then to the cache. Returns what changed on each
    /// node, with the undo as its `before`.
    pub fn apply_admin_change(
        &mut self,
        config: Option<&Config>,
        nodes: &[NodeDifference],
    ) -> Result<Vec<NodeDifference>, AdminChangeError> {
        if config.is_some() && self.config_map().is_none() && !self.is_leader() {
            return Err(AdminChangeError::NotLeader);
        }
        let done =
            self.config_state.apply_admin_change(&mut self.cache, &*self.api, config, nodes)?;
        self.cache.sync();
        Ok(done)
    }

    /// Stops scheduling for good, and lets another replica take over at once.
    pub fn resign(&mut self) {
        self.api.resign();
    }

    /// When the next step is due, unless `wake` is called first.
    pub fn next_wake(&self) -> ClusterTime {
        let now = self.cache.cluster.now().unwrap_or_default();
        if !self.may_decide() {
            return now.after(MAX_STEP_INTERVAL);
        }
        let is_paused = self.evictor.has_pending_dry_runs();
        let round = if is_paused { None } else { self.cache.cluster.next_wake() };
        let unsynced = (!self.cache.is_synced()).then_some(now);
        let wakes =
            [round, unsynced, self.binder.next_wake(), self.status_updater.next_wake(&self.cache)];
        wakes.into_iter().flatten().fold(now.after(MAX_STEP_INTERVAL), ClusterTime::min)
    }

    /// Applies the changes from Kubernetes and, if this replica may, schedules.
    pub fn step(&mut self, now: ClusterTime) -> RoundResult {
        let mut step = StepWrites { now, ..StepWrites::default() };
        let mut round = RoundResult::default();
        self.cache.cluster.advance(now);
        self.apply_update(&mut step);
        if self.may_decide() {
            round = self.decide(&mut step);
        } else {
            self.binder.extend_timeouts(now);
            self.cache.changed_gangs.clear();
        }
        step.flush(&*self.api);
        round
    }

    fn is_leader(&self) -> bool {
        matches!(self.leadership, Leadership::Leader(_))
    }

    fn may_decide(&self) -> bool {
        self.is_leader() && self.status.watch_error.is_none() && self.config_state.is_known()
    }

    fn apply_update(&mut self, step: &mut StepWrites) {
        let update = self.api.take();
        // Keep the first list out of the event log: what already existed is not an event.
        let empty = self.status.read_at.is_none().then(|| self.cache.cluster.clone());
        self.set_leadership(update.leadership);
        let cache = &mut self.cache;
        if let Some(file) = update.config {
            self.config_state.on_config_map(cache, file);
        }
        let source = update.source.unwrap_or_else(|| cache.cluster.source_state().clone());
        cache.cluster.set_source_state(SourceState { time: Some(step.now.0 / 1000), ..source });
        cache.update_nodes(update.nodes);
        cache.update_pods(update.pods);
        for (action, result) in update.results {
            match action {
                PodAction::Bind(id, node) => self.binder.on_result(cache, id, &node, result, step),
                PodAction::DryRunEviction(id) => self.evictor.on_dry_run(cache, id, result, step),
                PodAction::Evict(id) => self.evictor.on_result(cache, id, result, step),
            }
        }
        self.cache.sync();
        empty.inspect(|empty| self.cache.cluster.copy_log_from(empty));

        let (status, watch_error) = (&mut self.status, update.watch_error);
        match &watch_error {
            Some(cause) if status.watch_error != watch_error && status.read_at.is_some() => {
                tracing::warn!("scheduling pauses: {}", printable(cause));
            }
            Some(_) => {}
            None => status.read_at = Some(step.now),
        }
        status.watch_error = watch_error;
        status.version = update.version.or(status.version.take());
        status.notes = update.notes.unwrap_or_else(|| mem::take(&mut status.notes));
    }

    fn set_leadership(&mut self, leadership: Leadership) {
        let (was_leader, is_same) = (self.is_leader(), self.leadership == leadership);
        self.leadership = leadership;
        if !is_same && (was_leader || self.is_leader()) {
            if !self.is_leader() {
                tracing::warn!("this replica no longer leads, and stops binding");
            }
            self.binder.clear();
            self.gangs.clear();
            self.cache.forget_decisions();
            self.evictor = Evictor::default();
            self.is_new_term = true;
        }
    }

    fn decide(&mut self, step: &mut StepWrites) -> RoundResult {
        if mem::take(&mut self.is_new_term) {
            self.take_over_nominations(step.now);
        }
        self.binder.run_timers(&mut self.cache, step.now);
        self.evictor.run_timers(&mut self.cache, step);
        self.cache.sync();
        let round = self.run_round(step);
        self.cache.sync();
        self.binder.send(&mut self.cache, &self.evictor, step);
        // Groups that have just been revalidated need not wait for another step.
        if self.cache.is_synced() && self.binder.can_send(&self.cache) {
            self.binder.send(&mut self.cache, &self.evictor, step);
        }
        self.cache.sync();
        self.gangs.check(&mut self.cache, step);
        self.status_updater.step(&mut self.cache, step);
        round
    }

    /// A round that preempts is kept only if dry runs show that all its victims may be evicted.
    /// Until they do, it is discarded, and rounds run without preemption.
    fn run_round(&mut self, step: &mut StepWrites) -> RoundResult {
        if !self.evictor.has_pending_dry_runs() {
            let before = self.cache.cluster.clone();
            let mut round = self.cache.cluster.schedule(step.now);
            let mut decisions = mem::take(&mut round.decisions);
            let candidates = eviction::candidates(&self.cache, mem::take(&mut decisions.stops));
            if self.evictor.dry_run(&self.cache, &candidates, step) {
                self.cache.generation += u64::from(!candidates.is_empty());
                self.evictor.evict(&mut self.cache, candidates, step);
                self.assume(decisions);
                return round;
            }
            self.cache.cluster = before;
        }
        let mut round = self.cache.cluster.schedule_without_preemption(step.now);
        self.assume(mem::take(&mut round.decisions));
        round
    }

    fn assume(&mut self, Decisions { starts, preempted_apps, .. }: Decisions) {
        self.cache.generation += u64::from(!starts.is_empty());
        let pods: Vec<_> =
            starts.into_iter().filter_map(|start| self.cache.assume(start)).collect();
        self.binder.add(&self.cache, &pods, self.evictor.has_victims());
        for id in preempted_apps {
            if let Some(number) = self.cache.apps.number(&id) {
                // Marks it dirty, so that the core gets its pods as they now are.
                self.cache.change_app(number, |_| ());
            }
        }
    }

    /// Assumes each pod that an earlier leader nominated on its nominated node, so that it gets the
    /// room that is being freed for it.
    fn take_over_nominations(&mut self, now: ClusterTime) {
        let cache = &self.cache;
        let nominated = |id: &PodId| match &cache.pod(id)?.info.state {
            SchedulingState::Waiting { nominated } => Some((id.clone(), nominated.clone()?)),
            _ => None,
        };
        // A gang is taken over only if all of its pending pods are nominated.
        let nominees = cache.waiting_apps().filter_map(|(_, app)| {
            let pods = app.pending_pods().map(nominated);
            if app.gang.is_some() { pods.collect() } else { Some(pods.flatten().collect()) }
        });
        let nominees: Vec<Vec<_>> = nominees.collect();
        let on_nodes = nominees.iter().flatten().flat_map(|(_, node)| cache.pods_on(node));
        let leaving = on_nodes.filter(|(_, pod)| pod.info.is_terminating && pod.app.is_some());
        for id in leaving.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            let victim = EvictionCandidate { pod: id, preemptor: None };
            self.evictor.assume_evicted(&mut self.cache, victim, now);
        }
        self.cache.sync();
        for pods in nominees {
            let is_gang =
                pods.first().and_then(|(id, _)| self.cache.app_of(id)?.gang.as_ref()).is_some();
            let all = pods.len();
            let assumed = pods.into_iter().filter(|(id, node)| self.cache.try_assume(id, node));
            let assumed: Vec<_> = assumed.map(|(id, _)| id).collect();
            if is_gang && assumed.len() < all {
                assumed.iter().for_each(|id| self.cache.forget(id, "its gang has lost its room"));
            } else {
                self.binder.add(&self.cache, &assumed, true);
            }
        }
    }
}
