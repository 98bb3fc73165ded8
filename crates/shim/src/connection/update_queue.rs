//! Passes changes from the connection's thread to the scheduler. Changes to one object merge, so
//! the backlog is bounded however slow the scheduler is.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use allot_model::source_state::SourceState;
use allot_model::spec::NodeSpec;
use indexmap::IndexMap;

use crate::{
    ActionResult, ClusterUpdate, ConfigFile, ConfigMapError, Leadership, PodAction, PodId, PodInfo,
};

type ConfigMapContent = Result<ConfigFile, ConfigMapError>;

/// An unbroken time as leader.
#[derive(Clone, Copy)]
pub(crate) struct LeaderTerm {
    pub number: u64,
    /// When this replica learned that it had acquired the Lease.
    pub since: Instant,
    /// When this replica stops leading, unless it renews the Lease.
    pub until: Instant,
    /// The earliest time at which another replica may take over.
    pub expiry: Instant,
}

pub(crate) struct UpdateQueue {
    state: Mutex<UpdateQueueState>,
    wake: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct UpdateQueueState {
    watch_error: Option<String>,
    version: Option<String>,
    term: Option<LeaderTerm>,
    /// The leader's identity, if that is another replica.
    leader: Option<String>,
    /// When the last complete list of pods began.
    pods_listed_at: Option<Instant>,
    /// The term that the last update reported to the scheduler.
    delivered_term: Option<u64>,
    nodes: IndexMap<Arc<str>, Option<NodeSpec>>,
    pods: IndexMap<PodId, Option<PodInfo>>,
    source: Option<SourceState>,
    results: Vec<(PodAction, ActionResult)>,
    config: Option<ConfigMapContent>,
    config_version: Option<String>,
    is_config_new: bool,
    /// The newest version of the ConfigMap whose configuration the scheduler has been given.
    delivered_config_version: Option<String>,
    /// The warnings for the user, by topic, so that each source replaces only its own.
    notes: BTreeMap<&'static str, Vec<String>>,
    are_notes_new: bool,
}

impl UpdateQueue {
    pub fn new(wake: Box<dyn Fn() + Send + Sync>) -> Self {
        let watch_error = Some("Allot has not yet read the whole cluster".into());
        Self { state: Mutex::new(UpdateQueueState { watch_error, ..Default::default() }), wake }
    }

    pub fn take(&self) -> ClusterUpdate {
        let mut state = self.lock();
        let pods_listed_at = state.pods_listed_at;
        let term = state.term().filter(|term| pods_listed_at >= Some(term.since));
        state.delivered_term = term.map(|term| term.number);
        state.delivered_config_version = state.config_version.clone();
        let is_config_new = mem::take(&mut state.is_config_new);
        let are_notes_new = mem::take(&mut state.are_notes_new);
        ClusterUpdate {
            watch_error: state.watch_error.clone(),
            version: state.version.clone(),
            leadership: (state.delivered_term)
                .map_or_else(|| Leadership::Follower(state.leader.clone()), Leadership::Leader),
            nodes: mem::take(&mut state.nodes).into_iter().collect(),
            pods: mem::take(&mut state.pods).into_iter().collect(),
            source: state.source.take(),
            config: is_config_new.then(|| state.config.clone()).flatten(),
            results: mem::take(&mut state.results),
            notes: are_notes_new.then(|| state.notes.values().flatten().cloned().collect()),
        }
    }

    pub fn delivered_term(&self) -> Option<u64> {
        self.lock().delivered_term
    }

    pub fn delivered_config_version(&self) -> Option<String> {
        self.lock().delivered_config_version.clone()
    }

    /// This replica's term, unless it has run out.
    pub fn term(&self) -> Option<LeaderTerm> {
        self.lock().term()
    }

    pub fn is_current(&self) -> bool {
        self.lock().watch_error.is_none()
    }

    /// Extends the term and returns true, unless it has run out: an ended term never resumes.
    pub fn extend_term(&self, until: Instant, expiry: Instant) -> bool {
        let mut state = self.lock();
        let longer = state.term().map(|term| LeaderTerm { until, expiry, ..term });
        state.term = longer.or(state.term);
        longer.is_some()
    }

    pub fn set_leader(&self, term: Option<LeaderTerm>, leader: Option<String>) {
        self.change(|state| {
            let is_new = mem::replace(&mut state.term, term).is_some() || term.is_some();
            set(&mut state.leader, leader) || is_new
        });
    }

    pub fn set_pods_listed(&self, began: Instant) {
        self.change(|state| set(&mut state.pods_listed_at, Some(began)));
    }

    pub fn set_watch_error(&self, watch_error: Option<String>) {
        self.change(|state| set(&mut state.watch_error, watch_error));
    }

    pub fn set_version(&self, version: Option<String>) {
        self.change(|state| set(&mut state.version, version));
    }

    pub fn set_notes(&self, topic: &'static str, notes: Vec<String>) {
        self.change(|state| {
            let is_new = set(state.notes.entry(topic).or_default(), notes);
            state.are_notes_new |= is_new;
            is_new
        });
    }

    pub fn push_config(&self, version: Option<String>, config: ConfigMapContent) {
        self.change(|state| {
            state.is_config_new |= set(&mut state.config, Some(config));
            if !state.is_config_new {
                state.delivered_config_version.clone_from(&version);
            }
            state.config_version = version;
            state.is_config_new
        });
    }

    pub fn push_node(&self, name: Arc<str>, node: Option<NodeSpec>) {
        self.lock().nodes.insert(name, node);
        (self.wake)();
    }

    pub fn push_pod(&self, pod: PodId, info: Option<PodInfo>) {
        self.lock().pods.insert(pod, info);
        (self.wake)();
    }

    /// This wakes nobody, since no decision depends on it.
    pub fn set_source(&self, source: SourceState) {
        self.lock().source = Some(source);
    }

    pub fn push_result(&self, action: PodAction, result: ActionResult) {
        self.lock().results.push((action, result));
        (self.wake)();
    }

    /// Applies `change`, and wakes the scheduler if that returns true.
    fn change(&self, change: impl FnOnce(&mut UpdateQueueState) -> bool) {
        let has_changed = change(&mut self.lock());
        if has_changed {
            (self.wake)();
        }
    }

    fn lock(&self) -> MutexGuard<'_, UpdateQueueState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl UpdateQueueState {
    fn term(&self) -> Option<LeaderTerm> {
        self.term.filter(|term| Instant::now() < term.until)
    }
}

/// Stores `new`, and returns whether it differs from the old value.
fn set<T: PartialEq>(place: &mut T, new: T) -> bool {
    mem::replace(place, new) != *place
}
