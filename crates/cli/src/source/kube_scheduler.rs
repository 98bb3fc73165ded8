//! `allot serve --kube --schedule`: Allot as a Kubernetes scheduler, configured by any files.

use std::path::PathBuf;
use std::time::Duration;

use allot_formats::duration::parse_duration;
use allot_model::spec::ClusterSpec;
use allot_service::{Waker, Writers};
use allot_shim::{ApiConnection, ConnectionOptions, ShimOptions};

use super::SourceFlagError;
use super::open::{SourceOptions, start_error};
use super::spec::{SourceKind, SourceSpec};
use crate::prelude::*;

const DEFAULT_SCHEDULER: &str = "allot";
const DEFAULT_LEASE: Duration = Duration::from_secs(15);
const DEFAULT_GANG_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Args)]
#[command(next_help_heading = "With --kube --schedule")]
#[group(requires_all = ["kube", "schedule"])]
pub struct KubeSchedulerFlags {
    /// Take the pods that have this schedulerName [default: allot]
    #[arg(long, value_name = "NAME")]
    scheduler_name: Option<String>,
    /// Keep the configuration in this ConfigMap, which replicas then share
    #[arg(long, value_name = "NAME")]
    config_map: Option<String>,
    /// The namespace of that and of the leader's Lease [default: that of the credentials]
    #[arg(long, value_name = "NAME")]
    namespace: Option<String>,
    /// How long replicas wait for a leader that has gone silent [default: 15s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    lease_duration: Option<Duration>,
    /// How long a gang may stay partly bound before it is released [default: 60s]
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    gang_timeout: Option<Duration>,
}

/// The Kubernetes cluster to schedule, before it has been contacted.
pub struct ShimSpec {
    pub source: SourceStatus,
    files: Vec<PathBuf>,
    connection: ConnectionOptions,
    shim: ShimOptions,
}

impl KubeSchedulerFlags {
    /// Takes the Kubernetes cluster out of `sources`, if there is one, and with it any files.
    pub fn take_spec(&self, sources: &mut Vec<SourceSpec>) -> Result<Option<ShimSpec>> {
        let is_kube = |spec: &mut SourceSpec| matches!(spec.kind, SourceKind::Kubernetes(_));
        let mut clusters = Vec::from_iter(sources.extract_if(.., is_kube));
        if clusters.len() > 1 {
            return Err(SourceFlagError::ScheduleSeveralContexts.into());
        }
        let cluster = clusters.pop().map(|spec| (spec.source(), spec.kind));
        let Some((source, SourceKind::Kubernetes(kube))) = cluster else { return Ok(None) };
        let is_files = |spec: &mut SourceSpec| matches!(spec.kind, SourceKind::Files(_));
        let files = match sources.extract_if(.., is_files).next().map(|spec| spec.kind) {
            Some(SourceKind::Files(paths)) => paths,
            _ => Vec::new(),
        };
        let connection = ConnectionOptions {
            kube,
            scheduler: self.scheduler_name.as_deref().unwrap_or(DEFAULT_SCHEDULER).into(),
            namespace: self.namespace.clone(),
            config_map: self.config_map.clone(),
            lease: self.lease_duration.unwrap_or(DEFAULT_LEASE),
        };
        let shim = ShimOptions {
            config_map: self.config_map.clone(),
            gang_timeout: self.gang_timeout.unwrap_or(DEFAULT_GANG_TIMEOUT),
        };
        Ok(Some(ShimSpec { source, files, connection, shim }))
    }
}

impl ShimSpec {
    /// Connects to the API server, and has `writers` schedule the cluster until the server stops.
    pub fn serve(self, options: &SourceOptions, writers: &Writers) -> Result<()> {
        let (name, files) = (self.source.name.clone(), options.files(&self.files));
        let mut spec = ClusterSpec::default();
        spec.config.partition_by = options.partition_by.label().cloned();
        if !self.files.is_empty() {
            spec = files.scenario()?.0;
        }
        if !spec.nodes.is_empty() || !spec.apps.is_empty() {
            let note = "The files' nodes and applications are passed over: Kubernetes has those.";
            terminal::note(note);
        }
        let config = (spec, files.reloader());
        let waker = Waker::default();
        let on_change = waker.clone();
        let api = ApiConnection::start(self.connection, move || on_change.wake());
        let api = api.map_err(|cause| CliError::reading_source(&name, cause.into()))?;
        let started = writers.schedule_pods(self.source, config, (api, waker), self.shim);
        started.map_err(|cause| start_error(name, cause))
    }
}
