//! `allot serve --kube --schedule`: Allot as a Kubernetes scheduler. Any files are its
//! configuration.

use std::path::PathBuf;
use std::time::Duration;

use allot_formats::duration::parse_duration;
use allot_model::report::Source;
use allot_model::spec::ClusterSpec;
use allot_service::{Waker, Writers};
use allot_shim::{ApiConnection, ConnectionOptions, ShimOptions};
use clap::Args;

use super::SourceFlagError;
use super::open::{SourceOptions, start_error};
use super::spec::{SourceKind, SourceSpec};
use crate::error::{CliError, Result};
use crate::terminal;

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
pub struct KubeSchedulerSpec {
    source: Source,
    files: Vec<PathBuf>,
    link: ConnectionOptions,
    shim: ShimOptions,
}

impl KubeSchedulerFlags {
    /// Takes the Kubernetes cluster out of `sources`, if there is one, and with it any files.
    pub fn take_spec(&self, sources: &mut Vec<SourceSpec>) -> Result<Option<KubeSchedulerSpec>> {
        let mut clusters =
            sources.extract_if(.., |spec| matches!(spec.kind, SourceKind::Kubernetes(_)));
        let (first, second) = (clusters.next(), clusters.next());
        drop(clusters);
        let Some((source, SourceKind::Kubernetes(kube))) =
            first.map(|spec| (spec.source(), spec.kind))
        else {
            return Ok(None);
        };
        if second.is_some() {
            return Err(SourceFlagError::ScheduleSeveralContexts.into());
        }
        let files =
            match sources.extract_if(.., |spec| matches!(spec.kind, SourceKind::Files(_))).next() {
                Some(SourceSpec { kind: SourceKind::Files(paths), .. }) => paths,
                _ => Vec::new(),
            };
        let link = ConnectionOptions {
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
        Ok(Some(KubeSchedulerSpec { source, files, link, shim }))
    }
}

impl KubeSchedulerSpec {
    pub fn source(&self) -> Source {
        self.source.clone()
    }

    /// Connects to the API server, and has `writer` schedule the cluster for as long as the server
    /// runs.
    pub fn serve(self, options: &SourceOptions, writer: &Writers) -> Result<()> {
        let (name, files) = (self.source.name.clone(), options.files(&self.files));
        let mut spec = ClusterSpec::default();
        spec.config.partition_by = options.partition_by.clone();
        if !self.files.is_empty() {
            spec = files.scenario()?.0;
        }
        if !spec.nodes.is_empty() || !spec.apps.is_empty() {
            terminal::note(
                "The files' nodes and applications are passed over: Kubernetes has those.",
            );
        }
        let reread = files.reloader();
        let waker = Waker::default();
        let own = waker.clone();
        let link = ApiConnection::start(self.link, move || own.wake());
        let link = link.map_err(|cause| CliError::reading_source(&name, cause.into()))?;
        let started = writer.schedule_pods(self.source, (spec, reread), (link, waker), self.shim);
        started.map_err(|cause| start_error(name, cause))
    }
}
