//! The state that a writer starts from: what the store has of its cluster, else its source's.

use std::sync::Arc;
use std::{io, mem};

use allot_core::{Cluster, Finding, Tick, Timeline, in_words};
use allot_model::owner::Owner;
use allot_model::spec::{ClusterSpec, Config};
use allot_shim::Shim;
use arc_swap::ArcSwap;

use super::Engine;
use super::state::WriterState;
use crate::admin::{
    AdminContext, ConfigVersion, FilesDigest, Reread, Revision, StagedEdits, in_tree_order,
};
use crate::store::records::ClusterRows;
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

pub(crate) struct InitialState {
    pub(super) state: WriterState,
    pub(super) context: Arc<AdminContext>,
    pub(super) stored: Option<Cluster>,
}

impl InitialState {
    /// Of an engine that makes its own cluster.
    pub fn from_engine(
        store: &Store,
        name: &str,
        mut engine: Box<dyn Engine>,
    ) -> Result<Self, StartError> {
        let Some((cluster, current)) = load(store, name)? else {
            return Ok(Self::first(store, name, engine, None));
        };
        engine.rewind(cluster.clone());
        let context = context(store, name, (None, false), (cluster.clone(), current.clone()));
        Ok(Self { state: WriterState::new(engine, current), context, stored: Some(cluster) })
    }

    /// Of the files that gave `spec`.
    pub fn from_files(
        store: &Store,
        name: &str,
        (spec, reload_files): (ClusterSpec, Option<Reread>),
        now: Tick,
    ) -> Result<Self, StartError> {
        let Some((cluster, current)) = load(store, name)? else {
            let files_digest = FilesDigest::of(&spec, now);
            let timeline = Timeline::new(spec, now).map_err(StartError::Faulty)?;
            return Ok(Self::first(
                store,
                name,
                Box::new(timeline),
                Some((files_digest, reload_files)),
            ));
        };
        let context =
            context(store, name, (reload_files, false), (cluster.clone(), current.clone()));
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        let arrivals = staged.restart(spec, now)?;
        let mut revision = staged.finish()?;
        revision.notes.iter().for_each(|note| tracing::warn!("{note}"));
        revision.cluster.wake_up(now);
        let timeline = Timeline::over(revision.cluster.clone(), arrivals);
        let mut state = WriterState::new(Box::new(timeline), current);
        state.commit(revision, String::new(), String::new());
        Ok(Self { state, context, stored: Some(cluster) })
    }

    /// Of a Kubernetes cluster, whose configuration is that of the files that gave `spec` unless the
    /// store has a later one. `shim` makes the shim for a cluster that has only that.
    pub fn from_kubernetes(
        store: &Store,
        name: &str,
        (spec, reload_files): (ClusterSpec, Option<Reread>),
        now: Tick,
        shim: impl FnOnce(Cluster) -> io::Result<Shim>,
    ) -> Result<Self, StartError> {
        let bare = |config: &Config| -> Result<_, Vec<Finding>> {
            let config = Config { owner: Owner::Allot, ..config.clone() };
            let mut cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() })?;
            cluster.advance(now);
            Ok(cluster)
        };
        let spec = ClusterSpec { config: spec.config, ..ClusterSpec::default() };
        let Some(current) = find(store, name, current)? else {
            let engine = Box::new(shim(bare(&spec.config).map_err(StartError::Faulty)?)?);
            return Ok(Self::first(
                store,
                name,
                engine,
                Some((FilesDigest::of(&spec, now), reload_files)),
            ));
        };
        let cluster = bare(&current.config).map_err(|it| StartError::Damaged(in_words(&it)))?;
        let context =
            context(store, name, (reload_files, true), (cluster.clone(), current.clone()));
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        staged.restart(spec, now)?;
        let revision = staged.finish()?;
        let config = revision.config.as_ref().unwrap_or(&current.config);
        let shim = shim(bare(config).map_err(StartError::Faulty)?)?;
        let revision = Revision { cluster: shim.planned().clone(), ..revision };
        let mut state = WriterState::new(Box::new(shim), current);
        state.commit(revision, String::new(), String::new());
        Ok(Self { state, context, stored: Some(cluster) })
    }

    /// With the engine's configuration as version 1.
    fn first(
        store: &Store,
        name: &str,
        mut engine: Box<dyn Engine>,
        files: Option<(FilesDigest, Option<Reread>)>,
    ) -> Self {
        let (cluster, (files_digest, reload_files)) = (engine.cluster().clone(), files.unzip());
        let kind = (reload_files.flatten(), engine.shim().is_some());
        let context = context(store, name, kind, (cluster.clone(), ConfigVersion::default()));
        let (config, change) = (Arc::new(configured(&cluster)), "The first configuration".into());
        let revision = Revision { files_digest, ..Revision::of_config(cluster, config, change) };
        let mut state = WriterState::new(engine, ConfigVersion::default());
        state.commit(revision, String::new(), String::new());
        Self { state, context, stored: None }
    }
}

fn context(
    store: &Store,
    name: &str,
    (reload_files, is_hosted): (Option<Reread>, bool),
    at: (Cluster, ConfigVersion),
) -> Arc<AdminContext> {
    let (store, published) = (store.clone(), ArcSwap::from_pointee(at));
    Arc::new(AdminContext { name: name.into(), store, reload_files, is_hosted, published })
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

fn current(rows: ClusterRows) -> rusqlite::Result<ConfigVersion> {
    let version = rows.latest_version()?;
    Ok(ConfigVersion { version, config: Arc::new(rows.config_at(version)?) })
}

/// What `read` finds in the cluster's rows, if the store has any.
fn find<T>(
    store: &Store,
    name: &str,
    read: impl FnOnce(ClusterRows) -> rusqlite::Result<T>,
) -> Result<Option<T>, StartError> {
    let found = store.read(|db| ClusterRows::find(db, name)?.map(read).transpose());
    found.map_err(|cause| StartError::Damaged(cause.to_string()))
}

fn load(store: &Store, name: &str) -> Result<Option<(Cluster, ConfigVersion)>, StartError> {
    let found = find(store, name, |rows| Ok((rows.load()?, current(rows)?)))?;
    let Some((records, current)) = found else { return Ok(None) };
    let cluster = Cluster::restore(records).map_err(|it| StartError::Damaged(in_words(&it)))?;
    Ok(Some((cluster, current)))
}
