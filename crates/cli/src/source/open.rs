//! Opens one source. Files and the demo are read at once; a live source is only set up.

use std::path::PathBuf;

use allot_core::{Cluster, SpecIssue, query};
use allot_formats::diagnostic::Diagnostic;
use allot_formats::source::{LiveSource, Partitioning, ReadOptions, SourceError};
use allot_kube::{watch_cluster, watch_nodes};
use allot_model::query::NodeFilter;
use allot_service::{AttachedSource, Clock, LiveDemo, Snapshot, Snapshots, StartError, Writers};
use allot_sources::demo::Demo;
use allot_sources::loader::LoadedCluster;
use allot_sources::poller::{Address, Credentials, HttpClient, Poller, ReplyLimits};
use allot_sources::yarn::Yarn;
use allot_sources::yunikorn::YuniKorn;

use super::FileSet;
use super::spec::{SourceKind, SourceSpec};
use crate::prelude::*;

/// The settings that all of a command's sources share.
#[derive(Clone)]
pub struct SourceOptions {
    pub partition_by: Partitioning,
    pub user_label: Option<LabelKey>,
    pub reply_limits: ReplyLimits,
}

impl SourceOptions {
    pub(super) fn files(&self, paths: &[PathBuf]) -> FileSet {
        FileSet { paths: paths.into(), options: self.read_options() }
    }

    fn read_options(&self) -> ReadOptions {
        ReadOptions { partition_by: self.partition_by.clone(), user_label: self.user_label.clone() }
    }

    /// Turns the demo's issues into an error, and warns of a `--partition-by` that it lacks.
    fn check_demo(&self, demo: Result<Demo, Vec<SpecIssue>>) -> Result<Demo> {
        let demo = demo.map_err(CliError::Demo)?;
        unknown_keys("--partition-by", self.partition_by.label(), demo.cluster())
            .for_each(terminal::warn);
        Ok(demo)
    }
}

enum OpenedSource {
    /// Files or the demo, with the main cluster first.
    Read(Vec<Snapshot>),
    Live(Box<AttachedSource>),
}

impl SourceSpec {
    /// Whether the source is a running system, which is read over the network after it is opened.
    pub fn is_live(&self) -> bool {
        !matches!(self.kind, SourceKind::Files(_) | SourceKind::Demo(_))
    }

    /// The number of nodes, if this is the demo.
    pub fn demo_nodes(&self) -> Option<usize> {
        if let SourceKind::Demo(nodes) = self.kind { Some(nodes) } else { None }
    }

    pub fn is_yarn(&self) -> bool {
        matches!(self.kind, SourceKind::Yarn(_))
    }

    /// The source's name and description, to be shown until it has been read.
    pub fn source(&self) -> SourceStatus {
        let description = match &self.kind {
            SourceKind::YuniKorn(address, _) => format!("YuniKorn at {address}"),
            SourceKind::Yarn(address) => format!("YARN at {address}"),
            SourceKind::Kubernetes(kube) => match &kube.context {
                Some(context) => format!("Kubernetes context {context}"),
                None => "Kubernetes".into(),
            },
            SourceKind::Files(_) => "files".into(),
            SourceKind::Demo(_) => "demo".into(),
        };
        let live = !matches!(self.kind, SourceKind::Files(_));
        SourceStatus { name: self.name.clone(), description, live, ..SourceStatus::default() }
    }

    fn open(self, options: &SourceOptions) -> Result<OpenedSource> {
        let SourceStatus { name, description, .. } = self.source();
        let partition_by = options.partition_by.clone();
        let failed = |cause| CliError::reading_source(&name, cause);
        let http = |address| connect(&name, address, options.reply_limits).map_err(failed);
        let live: Box<dyn LiveSource> = match self.kind {
            SourceKind::Files(paths) => return open_files(name, &options.files(&paths)),
            SourceKind::Demo(nodes) => {
                let demo = options.check_demo(Demo::new(nodes, partition_by.label().cloned()))?;
                let source = SourceStatus { name, ..demo.source() };
                return Ok(OpenedSource::Read(vec![Snapshot::new(demo.cluster().clone(), source)]));
            }
            SourceKind::YuniKorn(address, labels) => {
                let nodes = labels.map(watch_nodes).transpose().map_err(failed)?;
                Box::new(Poller::new(YuniKorn::new(nodes), http(address)?, partition_by))
            }
            // YARN has its own partitions, so `--partition-by` does not apply.
            SourceKind::Yarn(address) => {
                Box::new(Poller::new(Yarn::default(), http(address)?, None))
            }
            SourceKind::Kubernetes(kube) => {
                watch_cluster(kube, options.read_options()).map_err(failed)?
            }
        };
        Ok(OpenedSource::Live(Box::new(AttachedSource::new(&name, &description, live))))
    }

    /// Adds this source to `writers`, for as long as the server runs. The demo is always scheduled,
    /// and files only with `schedule`.
    pub fn serve(self, options: &SourceOptions, schedule: bool, writers: &Writers) -> Result<()> {
        let name = self.name.clone();
        let started = match &self.kind {
            SourceKind::Demo(nodes) => {
                let clock = Clock::start();
                let demo =
                    Demo::starting_at(*nodes, options.partition_by.label().cloned(), clock.now());
                let demo = options.check_demo(demo)?;
                let source = SourceStatus { name: name.clone(), ..demo.source() };
                writers.schedule(source, clock, LiveDemo::from(demo))
            }
            SourceKind::Files(paths) if schedule => {
                let files = options.files(paths);
                let (spec, loaded) = files.scenario()?;
                let LoadedCluster { source, others, .. } = files.print_diagnostics(loaded);
                if !others.is_empty() {
                    terminal::note("The files hold several clusters; only the first is served.");
                }
                let source = SourceStatus { name: name.clone(), ..source };
                writers.schedule_files(source, spec, files.reloader())
            }
            _ => match self.open(options)? {
                OpenedSource::Read(snapshots) => {
                    writers.snapshots().publish_all(&name, snapshots);
                    Ok(())
                }
                OpenedSource::Live(attached) => writers.attach(*attached).map_err(Into::into),
            },
        };
        started.map_err(|cause| start_error(name, cause))
    }

    /// Reads the source's clusters once, the main one first. A failed read is not retried.
    pub fn read(self, options: &SourceOptions) -> Result<Vec<Snapshot>> {
        let (name, is_yarn) = (self.name.clone(), self.is_yarn());
        let mut attached = match self.open(options)? {
            OpenedSource::Read(snapshots) => return Ok(snapshots),
            OpenedSource::Live(attached) => attached,
        };
        let snapshots = attached.read().map_err(|cause| CliError::reading_source(&name, cause))?;
        if let Some(Snapshot { cluster, source, .. }) = snapshots.first() {
            let key = if is_yarn { None } else { options.partition_by.label() };
            unknown_keys("--partition-by", key, cluster).for_each(terminal::warn);
            source.notes.iter().for_each(terminal::note);
        }
        Ok(snapshots)
    }
}

pub(super) fn start_error(name: String, cause: StartError) -> CliError {
    match cause {
        StartError::Faulty(issues) => CliError::ScheduleFiles(issues),
        StartError::System(cause) => CliError::Serve(cause),
        cause => CliError::ScheduleCluster { name, cause },
    }
}

fn connect(name: &str, address: Address, limits: ReplyLimits) -> Result<HttpClient, SourceError> {
    let credentials = Credentials::from_variables(name, |variable| std::env::var_os(variable))?;
    HttpClient::new(address, credentials, limits)
}

fn open_files(name: String, files: &FileSet) -> Result<OpenedSource> {
    let LoadedCluster { cluster, source, others, .. } = files.load()?;
    let source = SourceStatus { name, ..source };
    let snapshot = |cluster| Snapshot::new(cluster, source.clone());
    let others = others.into_iter().map(|(part, cluster)| snapshot(cluster).into_part(&part));
    Ok(OpenedSource::Read([snapshot(cluster)].into_iter().chain(others).collect()))
}

/// Warns of [`unknown_keys`] if a server has one cluster. With several, a key that one lacks may
/// be meant for another.
pub fn warn_of_unknown_keys(flag: &str, keys: &[LabelKey], snapshots: &Snapshots) {
    if let [Ok(only)] = snapshots.all().as_slice() {
        unknown_keys(flag, keys, &only.cluster).for_each(terminal::warn);
    }
}

/// A warning for each key given with `flag` that no node has, since it is probably misspelt.
pub fn unknown_keys<'a>(
    flag: &str,
    keys: impl IntoIterator<Item = &'a LabelKey>,
    cluster: &Cluster,
) -> impl Iterator<Item = Diagnostic> {
    keys.into_iter().filter_map(move |key| {
        let groups = query::label_groups(cluster, key, &NodeFilter::default(), Paging::first(0));
        Some(Diagnostic { file: flag.into(), line: None, message: groups.err()?.to_string() })
    })
}
