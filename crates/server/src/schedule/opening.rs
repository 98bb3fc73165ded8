//! The state that a writer starts from: what the store has of its cluster, else its source's.

use std::sync::Arc;
use std::{io, mem};

use allot_core::{Cluster, Finding, Tick, Timeline, in_words};
use allot_model::spec::{ClusterSpec, Config};
use arc_swap::ArcSwap;

use super::Engine;
use super::state::State;
use crate::admin::{Draft, Edition, Office, Reread, Revision, Seed, in_tree_order};
use crate::store::records::Rows;
use crate::{Store, StoreError, WriteError};

/// Why a cluster cannot be scheduled.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    /// Its files describe none that can be.
    #[error("{}", in_words(.0))]
    Faulty(Vec<Finding>),
    /// What is stored of it makes no sense.
    #[error(
        "the store is damaged: {0}. It has not been changed; restore a backup into an empty folder"
    )]
    Damaged(String),
    /// Its files have changed in a way that its stored state does not allow.
    #[error("the files have changed, and cannot be applied to the stored cluster: {0}")]
    Clash(#[from] WriteError),
    /// Its first state could not be stored.
    #[error("cannot write to the store: {0}")]
    Unsaved(#[from] StoreError),
    /// There is no thread for it.
    #[error(transparent)]
    System(#[from] io::Error),
}

pub(crate) struct Opening {
    pub(super) state: State,
    pub(super) office: Arc<Office>,
    pub(super) stored: Option<Cluster>,
}

impl Opening {
    /// Of an engine that makes its own cluster.
    pub fn of_engine(
        store: &Store,
        name: &str,
        mut engine: Box<dyn Engine>,
    ) -> Result<Self, StartError> {
        let Some((cluster, edition)) = load(store, name)? else {
            return Ok(Self::first(store, name, engine, None));
        };
        engine.rewind(cluster.clone());
        let office = office(store, name, None, (cluster.clone(), edition.clone()));
        Ok(Self { state: State::new(engine, edition), office, stored: Some(cluster) })
    }

    /// Of the files that gave `spec`.
    pub fn of_files(
        store: &Store,
        name: &str,
        (spec, reread): (ClusterSpec, Option<Reread>),
        now: Tick,
    ) -> Result<Self, StartError> {
        let Some((cluster, edition)) = load(store, name)? else {
            let seed = Seed::of(&spec, now);
            let timeline = Timeline::new(spec, now).map_err(StartError::Faulty)?;
            return Ok(Self::first(store, name, Box::new(timeline), Some((seed, reread))));
        };
        let office = office(store, name, reread, (cluster.clone(), edition.clone()));
        let mut draft = Draft::new(&office, &cluster, &edition);
        let arrivals = draft.restart(spec, now)?;
        let mut revision = draft.finish()?;
        revision.notes.iter().for_each(|note| tracing::warn!("{note}"));
        revision.cluster.wake_up(now);
        let timeline = Timeline::over(revision.cluster.clone(), arrivals);
        let mut state = State::new(Box::new(timeline), edition);
        state.adopt(revision, String::new(), String::new());
        Ok(Self { state, office, stored: Some(cluster) })
    }

    /// With the engine's configuration as version 1.
    fn first(
        store: &Store,
        name: &str,
        engine: Box<dyn Engine>,
        files: Option<(Seed, Option<Reread>)>,
    ) -> Self {
        let (cluster, (seed, reread)) = (engine.cluster().clone(), files.unzip());
        let office = office(store, name, reread.flatten(), (cluster.clone(), Edition::default()));
        let revision = Revision {
            config: Some(Arc::new(configured(&cluster))),
            cluster,
            nodes: Vec::new(),
            seed,
            changes: vec!["The first configuration".into()],
            notes: Vec::new(),
            is_change: true,
        };
        let mut state = State::new(engine, Edition::default());
        state.adopt(revision, String::new(), String::new());
        Self { state, office, stored: None }
    }
}

fn office(
    store: &Store,
    name: &str,
    reread: Option<Reread>,
    at: (Cluster, Edition),
) -> Arc<Office> {
    let (store, published) = (store.clone(), ArcSwap::from_pointee(at));
    Arc::new(Office { name: name.into(), store, reread, published })
}

/// The configuration of `cluster`, without the queues that its templates have made.
fn configured(cluster: &Cluster) -> Config {
    let mut config = cluster.describe_config();
    let makers = config.queues.iter().filter(|queue| queue.policy.template.is_some());
    let makers: Vec<_> = makers.map(|queue| queue.path.clone()).collect();
    config.queues.retain(|it| !(it.automatic && makers.iter().any(|path| path.contains(&it.path))));
    config.queues = in_tree_order(mem::take(&mut config.queues));
    config
}

fn load(store: &Store, name: &str) -> Result<Option<(Cluster, Edition)>, StartError> {
    let read = |rows: Rows| {
        let version = rows.latest_version()?;
        Ok((rows.load()?, Edition { version, config: Arc::new(rows.config_at(version)?) }))
    };
    let found = store.read(|db| Rows::find(db, name)?.map(read).transpose());
    let Some((records, edition)) = found.map_err(|it| StartError::Damaged(it.to_string()))? else {
        return Ok(None);
    };
    let cluster = Cluster::restore(records).map_err(|it| StartError::Damaged(in_words(&it)))?;
    Ok(Some((cluster, edition)))
}
