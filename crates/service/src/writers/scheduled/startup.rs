//! The state that a writer starts from: the stored cluster if there is one, else its source's.

use std::sync::Arc;
use std::{io, mem};

use allot_core::{Cluster, Finding, Tick, Timeline};
use allot_model::owner::OwnerSpec;
use allot_model::spec::{ClusterSpec, Config};
use allot_shim::Shim;
use arc_swap::ArcSwap;

use super::Engine;
use super::backend::kubernetes::{self, Kubernetes};
use super::backend::standalone::{self, Standalone};
use super::backend::{Backend, Capabilities};
use super::state::WriterState;
use crate::admin::{
    AdminContext, Changeset, ConfigVersion, FilesDigest, ReloadFiles, StagedEdits, in_tree_order,
};
use crate::error::StartResult;
use crate::store::records::ClusterRows;
use crate::{StartError, Store};

pub(crate) struct InitialState {
    pub(super) state: WriterState,
    pub(super) context: Arc<AdminContext>,
    /// `None` if the store has nothing of this cluster yet.
    pub(super) stored: Option<Cluster>,
}

/// Builds the [`InitialState`] of the cluster called `name`.
pub(crate) struct Startup<'a> {
    pub store: &'a Store,
    pub name: &'a str,
    pub reload_files: Option<ReloadFiles>,
}

impl Startup<'_> {
    /// For an engine that makes its own cluster, such as the demo.
    pub fn with_engine(self, mut engine: impl Engine) -> StartResult<InitialState> {
        let Some((cluster, current)) = self.load()? else {
            return Ok(self.first_version(Standalone(engine), None));
        };
        engine.rewind(cluster.clone());
        let context = self.context(standalone::CAPABILITIES, &cluster, &current);
        let state = WriterState::new(Standalone(engine), current);
        Ok(InitialState { state, context, stored: Some(cluster) })
    }

    /// For the cluster that the server's files describe as `spec`.
    pub fn with_files(self, spec: ClusterSpec, now: Tick) -> StartResult<InitialState> {
        let Some((cluster, current)) = self.load()? else {
            let digest = FilesDigest::of(&spec, now);
            let timeline = Timeline::new(spec, now).map_err(StartError::Faulty)?;
            return Ok(self.first_version(Standalone(timeline), Some(digest)));
        };
        let context = self.context(standalone::CAPABILITIES, &cluster, &current);
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        let arrivals = staged.restart(spec, now)?;
        let mut changeset = staged.finish()?;
        changeset.notes.iter().for_each(|note| tracing::warn!("{note}"));
        changeset.cluster.resume_clock(now);
        let timeline = Timeline::over(changeset.cluster.clone(), arrivals);
        let mut state = WriterState::new(Standalone(timeline), current);
        state.commit(changeset, String::new(), String::new());
        Ok(InitialState { state, context, stored: Some(cluster) })
    }

    /// For a Kubernetes cluster. Only the configuration is taken from `spec`, and a stored version
    /// wins if the files have not changed. `shim` is given a cluster with no nodes and no work.
    pub fn with_kubernetes(
        self,
        spec: ClusterSpec,
        now: Tick,
        shim: impl FnOnce(Cluster) -> io::Result<Shim>,
    ) -> StartResult<InitialState> {
        let empty = |config: &Config| -> Result<_, Vec<Finding>> {
            let config = Config { owner: OwnerSpec::ALLOT, ..config.clone() };
            let mut cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() })?;
            cluster.advance(now);
            Ok(cluster)
        };
        let spec = ClusterSpec { config: spec.config, ..ClusterSpec::default() };
        let Some(current) = self.read(latest_version)? else {
            let shim = shim(empty(&spec.config).map_err(StartError::Faulty)?)?;
            let digest = FilesDigest::of(&spec, now);
            return Ok(self.first_version(Kubernetes::new(shim), Some(digest)));
        };
        let cluster = empty(&current.config).map_err(StartError::Damaged)?;
        let context = self.context(kubernetes::CAPABILITIES, &cluster, &current);
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        staged.restart(spec, now)?;
        let changeset = staged.finish()?;
        let config = changeset.config.as_ref().unwrap_or(&current.config);
        let shim = shim(empty(config).map_err(StartError::Faulty)?)?;
        let changeset = Changeset { cluster: shim.planned().clone(), ..changeset };
        let mut state = WriterState::new(Kubernetes::new(shim), current);
        state.commit(changeset, String::new(), String::new());
        Ok(InitialState { state, context, stored: Some(cluster) })
    }

    /// For a cluster that is not in the store: its configuration becomes version 1.
    fn first_version(
        self,
        backend: impl Backend + 'static,
        files_digest: Option<FilesDigest>,
    ) -> InitialState {
        let cluster = backend.cluster().clone();
        let context = self.context(backend.capabilities(), &cluster, &ConfigVersion::default());
        let (config, change) = (Arc::new(configured(&cluster)), "The first configuration".into());
        let changeset = Changeset { files_digest, ..Changeset::of_config(cluster, config, change) };
        let mut state = WriterState::new(backend, ConfigVersion::default());
        state.commit(changeset, String::new(), String::new());
        InitialState { state, context, stored: None }
    }

    fn context(
        self,
        capabilities: Capabilities,
        cluster: &Cluster,
        current: &ConfigVersion,
    ) -> Arc<AdminContext> {
        let (name, store, reload_files) = (self.name.into(), self.store.clone(), self.reload_files);
        let published = ArcSwap::from_pointee((cluster.clone(), current.clone()));
        Arc::new(AdminContext { name, store, reload_files, capabilities, published })
    }

    fn load(&self) -> StartResult<Option<(Cluster, ConfigVersion)>> {
        let found = self.read(|rows| Ok((rows.load()?, latest_version(rows)?)))?;
        let Some((records, current)) = found else { return Ok(None) };
        Ok(Some((Cluster::restore(records).map_err(StartError::Damaged)?, current)))
    }

    /// Runs `query` on the cluster's rows; `None` if the store has none.
    fn read<T>(
        &self,
        query: impl FnOnce(ClusterRows) -> rusqlite::Result<T>,
    ) -> StartResult<Option<T>> {
        let found = self.store.read(|db| ClusterRows::find(db, self.name)?.map(query).transpose());
        found.map_err(StartError::Unreadable)
    }
}

/// The configuration of `cluster`, without the queues that its templates have made.
fn configured(cluster: &Cluster) -> Config {
    let mut config = cluster.describe_config();
    let parents = config.queues.iter().filter(|queue| queue.policy.template.is_some());
    let parents: Vec<_> = parents.map(|queue| queue.path.clone()).collect();
    let has_template = |path: &_| parents.iter().any(|parent| parent.contains(path));
    config.queues.retain(|queue| !(queue.automatic && has_template(&queue.path)));
    config.queues = in_tree_order(mem::take(&mut config.queues));
    config
}

fn latest_version(rows: ClusterRows) -> rusqlite::Result<ConfigVersion> {
    let version = rows.latest_version()?;
    Ok(ConfigVersion { version, config: Arc::new(rows.config_at(version)?) })
}
