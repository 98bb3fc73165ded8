//! Where news waits to be taken. Changes to one object merge, however slow the reader is.

use std::collections::BTreeMap;
use std::mem;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use allot_model::spec::NodeSpec;
use indexmap::IndexMap;

use crate::{News, Order, Outcome, PodId, PodView, Standing};

/// A file's name and text, or why there is none.
type Config = Result<(String, String), String>;

/// An unbroken time as leader.
#[derive(Clone, Copy)]
pub(crate) struct Term {
    pub number: u64,
    /// When the Lease was known to be won.
    pub since: Instant,
    /// When it ends, unless the Lease is renewed.
    pub until: Instant,
    /// The earliest that another may then take over.
    pub expiry: Instant,
}

pub(crate) struct Mailbox {
    state: Mutex<State>,
    bell: Box<dyn Fn() + Send + Sync>,
}

#[derive(Default)]
struct State {
    trouble: Option<String>,
    version: Option<String>,
    term: Option<Term>,
    /// Who else leads.
    leader: Option<String>,
    /// When the last whole list of pods began.
    listed: Option<Instant>,
    /// The term that the last news gave.
    known_term: Option<u64>,
    nodes: IndexMap<Arc<str>, Option<NodeSpec>>,
    pods: IndexMap<PodId, Option<PodView>>,
    outcomes: Vec<(Order, Outcome)>,
    config: Option<Config>,
    config_version: Option<String>,
    is_config_new: bool,
    /// The last version of the ConfigMap that says what the reader knows.
    known_config: Option<String>,
    /// By topic.
    notes: BTreeMap<&'static str, Vec<String>>,
    are_notes_new: bool,
}

impl Mailbox {
    pub fn new(bell: Box<dyn Fn() + Send + Sync>) -> Self {
        let trouble = Some("Allot has not yet read the whole cluster".into());
        Self { state: Mutex::new(State { trouble, ..State::default() }), bell }
    }

    pub fn take(&self) -> News {
        let mut state = self.lock();
        let term = state.term().filter(|term| state.listed.is_some_and(|it| it >= term.since));
        state.known_term = term.map(|term| term.number);
        state.known_config = state.config_version.clone();
        let (is_config_new, are_notes_new) =
            (mem::take(&mut state.is_config_new), mem::take(&mut state.are_notes_new));
        News {
            trouble: state.trouble.clone(),
            version: state.version.clone(),
            standing: (state.known_term)
                .map_or_else(|| Standing::Follower(state.leader.clone()), Standing::Leader),
            nodes: mem::take(&mut state.nodes).into_iter().collect(),
            pods: mem::take(&mut state.pods).into_iter().collect(),
            config: is_config_new.then(|| state.config.clone()).flatten(),
            outcomes: mem::take(&mut state.outcomes),
            notes: are_notes_new.then(|| state.notes.values().flatten().cloned().collect()),
        }
    }

    pub fn known_term(&self) -> Option<u64> {
        self.lock().known_term
    }

    pub fn known_config(&self) -> Option<String> {
        self.lock().known_config.clone()
    }

    /// This replica's term, unless it has run out.
    pub fn term(&self) -> Option<Term> {
        self.lock().term()
    }

    pub fn is_current(&self) -> bool {
        self.lock().trouble.is_none()
    }

    /// Lengthens the term, unless it has run out: one that has been seen to end never resumes.
    pub fn extend_term(&self, until: Instant, expiry: Instant) -> bool {
        let mut state = self.lock();
        let longer = state.term().map(|term| Term { until, expiry, ..term });
        state.term = longer.or(state.term);
        longer.is_some()
    }

    pub fn set_lead(&self, term: Option<Term>, leader: Option<String>) {
        self.change(|state| {
            let is_new = mem::replace(&mut state.term, term).is_some() || term.is_some();
            set(&mut state.leader, leader) || is_new
        });
    }

    pub fn set_listed(&self, began: Instant) {
        self.change(|state| set(&mut state.listed, Some(began)));
    }

    pub fn set_trouble(&self, trouble: Option<String>) {
        self.change(|state| set(&mut state.trouble, trouble));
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

    pub fn post_config(&self, version: Option<String>, config: Config) {
        self.change(|state| {
            state.is_config_new |= set(&mut state.config, Some(config));
            if !state.is_config_new {
                state.known_config.clone_from(&version);
            }
            state.config_version = version;
            state.is_config_new
        });
    }

    pub fn post_node(&self, name: Arc<str>, node: Option<NodeSpec>) {
        self.lock().nodes.insert(name, node);
        (self.bell)();
    }

    pub fn post_pod(&self, pod: PodId, view: Option<PodView>) {
        self.lock().pods.insert(pod, view);
        (self.bell)();
    }

    pub fn post_outcome(&self, order: Order, outcome: Outcome) {
        self.lock().outcomes.push((order, outcome));
        (self.bell)();
    }

    /// Rings if `change` says that it has made news.
    fn change(&self, change: impl FnOnce(&mut State) -> bool) {
        let is_news = change(&mut self.lock());
        if is_news {
            (self.bell)();
        }
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn term(&self) -> Option<Term> {
        self.term.filter(|term| Instant::now() < term.until)
    }
}

/// Tells whether that is a change.
fn set<T: PartialEq>(place: &mut T, new: T) -> bool {
    mem::replace(place, new) != *place
}
