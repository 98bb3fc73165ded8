//! Starts a writer: from the stored cluster if there is one, else from its source's.

use std::sync::Arc;
use std::sync::mpsc::sync_channel;
use std::{mem, thread};

use allot_core::{Cluster, ClusterTime, Scenario, SpecIssue};
use allot_model::owner::SchedulerProfile;
use allot_model::report::SourceStatus;
use allot_model::spec::{ClusterSpec, Config};
use allot_shim::{ClusterApi, Shim, ShimOptions};
use arc_swap::ArcSwap;

use super::backend::kubernetes::{self, KubernetesBackend};
use super::backend::standalone::{self, StandaloneBackend};
use super::backend::{Backend, Capabilities};
use super::state::WriterState;
use super::{
    Clock, MAX_QUEUED_CHANGES, Persister, ScheduledWriter, SimulatedWorkload, Waker, WriterHandle,
};
use crate::admin::{
    AdminContext, Changeset, ConfigVersion, FilesDigest, ReloadFiles, StagedEdits, in_tree_order,
};
use crate::store::records::ClusterRows;
use crate::{StartError, StartResult, Writers};

impl Writers {
    /// Starts a writer for a workload that makes its own cluster, such as the demo, resuming from
    /// the store if that has the cluster. It returns once the first round is published.
    pub fn schedule(
        &self,
        source: SourceStatus,
        clock: Clock,
        mut workload: impl SimulatedWorkload,
    ) -> StartResult {
        let mut startup = Startup::new(self, source, clock, None);
        let Some((cluster, current)) = startup.load()? else {
            return startup.first_version(StandaloneBackend(workload), None);
        };
        workload.rewind(cluster.clone());
        let context = startup.context(standalone::CAPABILITIES, &cluster, &current);
        startup.start(
            WriterState::new(StandaloneBackend(workload), current),
            context,
            Some(cluster),
        )
    }

    /// Starts a writer for the cluster that files describe. If the store has the cluster, only what
    /// has changed in the files is taken from them.
    pub fn schedule_files(
        &self,
        source: SourceStatus,
        spec: ClusterSpec,
        reload_files: Option<ReloadFiles>,
    ) -> StartResult {
        let mut startup = Startup::new(self, source, Clock::start(), reload_files);
        let now = startup.clock.now();
        let Some((cluster, current)) = startup.load()? else {
            let digest = FilesDigest::of(&spec, now);
            let scenario = Scenario::new(spec, now).map_err(StartError::Faulty)?;
            return startup.first_version(StandaloneBackend(scenario), Some(digest));
        };
        let context = startup.context(standalone::CAPABILITIES, &cluster, &current);
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        let arrivals = staged.restart(spec, now)?;
        let mut changeset = staged.finish()?;
        changeset.notes.iter().for_each(|note| tracing::warn!("{note}"));
        changeset.cluster.resume_clock(now);
        let scenario = Scenario::over(changeset.cluster.clone(), arrivals);
        let mut state = WriterState::new(StandaloneBackend(scenario), current);
        state.commit(changeset, String::new(), String::new());
        startup.start(state, context, Some(cluster))
    }

    /// Starts a writer that schedules a Kubernetes cluster's pods. Only the configuration is taken
    /// from `spec`, and a stored version wins if the files have not changed. `api` must use `waker`
    /// whenever it has new events.
    pub fn schedule_pods(
        &self,
        source: SourceStatus,
        (spec, reload_files): (ClusterSpec, Option<ReloadFiles>),
        (api, waker): (impl ClusterApi + 'static, Waker),
        options: ShimOptions,
    ) -> StartResult {
        let mut startup = Startup::new(self, source, Clock::start(), reload_files);
        startup.waker = waker.clone();
        let now = startup.clock.now();
        // The shim starts from a cluster with no nodes and no work.
        let shim = |cluster| Shim::new(api, cluster, options, move || waker.wake());
        let empty = |config: &Config| -> Result<_, Vec<SpecIssue>> {
            let config = Config { owner: SchedulerProfile::ALLOT, ..config.clone() };
            let mut cluster = Cluster::build(ClusterSpec { config, ..ClusterSpec::default() })?;
            cluster.advance(now);
            Ok(cluster)
        };
        let spec = ClusterSpec { config: spec.config, ..ClusterSpec::default() };
        let Some(current) = startup.read(latest_version)? else {
            let shim = shim(empty(&spec.config).map_err(StartError::Faulty)?)?;
            let digest = FilesDigest::of(&spec, now);
            return startup.first_version(KubernetesBackend::new(shim), Some(digest));
        };
        let cluster = empty(&current.config).map_err(StartError::Damaged)?;
        let context = startup.context(kubernetes::CAPABILITIES, &cluster, &current);
        let mut staged = StagedEdits::new(&context, &cluster, &current);
        staged.restart(spec, now)?;
        let changeset = staged.finish()?;
        let config = changeset.config.as_ref().unwrap_or(&current.config);
        let shim = shim(empty(config).map_err(StartError::Faulty)?)?;
        let changeset = Changeset { cluster: shim.planned().clone(), ..changeset };
        let mut state = WriterState::new(KubernetesBackend::new(shim), current);
        state.commit(changeset, String::new(), String::new());
        startup.start(state, context, Some(cluster))
    }
}

/// A writer that is about to start.
struct Startup<'a> {
    writers: &'a Writers,
    source: SourceStatus,
    clock: Clock,
    reload_files: Option<ReloadFiles>,
    waker: Waker,
}

impl<'a> Startup<'a> {
    fn new(
        writers: &'a Writers,
        source: SourceStatus,
        clock: Clock,
        reload_files: Option<ReloadFiles>,
    ) -> Self {
        let source = SourceStatus { live: true, read_at: None, age_seconds: None, ..source };
        Self { writers, source, clock, reload_files, waker: Waker::default() }
    }

    /// For a cluster that is not in the store: its configuration becomes version 1.
    fn first_version(
        mut self,
        backend: impl Backend + 'static,
        files_digest: Option<FilesDigest>,
    ) -> StartResult {
        let cluster = backend.cluster().clone();
        let context = self.context(backend.capabilities(), &cluster, &ConfigVersion::default());
        let (config, change) = (Arc::new(configured(&cluster)), "The first configuration".into());
        let changeset = Changeset { files_digest, ..Changeset::of_config(cluster, config, change) };
        let mut state = WriterState::new(backend, ConfigVersion::default());
        state.commit(changeset, String::new(), String::new());
        self.start(state, context, None)
    }

    /// Runs the first round, and starts the thread. `stored` is `None` if the store has nothing of
    /// this cluster yet.
    fn start(
        self,
        mut state: WriterState,
        context: Arc<AdminContext>,
        stored: Option<Cluster>,
    ) -> StartResult {
        let Self { writers, source, clock, waker, .. } = self;
        let (sender, inbox) = sync_channel(MAX_QUEUED_CHANGES);
        let (sender, counters) = (Arc::new(sender), Arc::default());
        waker.connect(&sender);
        let handle = WriterHandle { context: context.clone(), sender, counters };
        if stored.is_some() {
            state.cluster().resume_clock(clock.now());
        }
        let (persister, next_sweep) = (Persister::new(context, stored), ClusterTime::default());
        let (snapshots, counters) = (writers.snapshots.clone(), handle.counters.clone());
        let mut writer = ScheduledWriter {
            state,
            persister,
            clock,
            source,
            snapshots,
            inbox,
            waker,
            counters,
            next_sweep,
        };
        // Before the first publication, or a request could find the cluster and think it read-only.
        writers.handles.rcu(|handles| handles.iter().chain([&handle]).cloned().collect::<Vec<_>>());
        writer.begin()?;
        let guard = writers.guard();
        let run = move || {
            let _guard = guard;
            writer.run();
        };
        Ok(thread::Builder::new().name("writer".into()).spawn(run).map(drop)?)
    }

    fn context(
        &mut self,
        capabilities: Capabilities,
        cluster: &Cluster,
        current: &ConfigVersion,
    ) -> Arc<AdminContext> {
        let (name, store) = (self.source.name.clone(), self.writers.store.clone());
        let reload_files = self.reload_files.take();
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
        let (store, name) = (&self.writers.store, &self.source.name);
        let found = store.read(|db| ClusterRows::find(db, name)?.map(query).transpose());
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
