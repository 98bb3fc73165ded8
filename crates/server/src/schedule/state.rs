//! All that a writer's thread owns, which is all that a change can touch.
//!
//! Invariant: what is kept of ended applications is bounded, however long the server runs.

use std::collections::{HashMap, HashSet};

use allot_core::{Cluster, query};
use allot_model::query::{AppFilter, Window};
use allot_model::spec::AppSpec;

use super::Engine;

/// How many applications stay listed after they end.
const ENDED_KEPT: usize = 10_000;

pub(crate) struct State {
    pub(super) engine: Box<dyn Engine>,
    /// The applications from outside as they were submitted, by which a repeat is known.
    pub(super) submitted: HashMap<String, AppSpec>,
}

impl State {
    pub(super) fn new(engine: Box<dyn Engine>) -> Self {
        Self { engine, submitted: HashMap::new() }
    }

    pub fn cluster(&mut self) -> &mut Cluster {
        self.engine.cluster_mut()
    }

    /// Forgets the oldest of the ended applications.
    pub(super) fn sweep(&mut self) {
        self.cluster().forget_ended(ENDED_KEPT);
        let apps = |window| query::apps(self.engine.cluster(), &AppFilter::default(), window);
        // Listing them all is dear, so it waits until half of the submissions are of no use.
        let listed = apps(Window::first(0)).map_or(0, |list| list.total);
        if self.submitted.len() as u64 > 2 * listed
            && let Ok(list) = apps(Window::ALL)
        {
            let ids: HashSet<_> = list.items.into_iter().map(|app| app.id).collect();
            self.submitted.retain(|id, _| ids.contains(id));
        }
    }
}
