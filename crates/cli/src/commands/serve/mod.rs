//! `allot serve`: runs the server. It listens before it reads its sources, so a busy port fails at
//! once and probes are answered while a large source loads. A live source that is down does not
//! stop it.

mod access;
mod history;

use std::io::IsTerminal;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::pin::pin;
use std::time::Duration;

use allot_model::Params;
use allot_server::{Access, BasePath, Listener, ReadAccess, RouterOptions, service, stop_signal};
use allot_service::{AdminToken, Corruption, OpenError, Snapshots, Store, WriterHandle, Writers};
use tokio::runtime::Runtime;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use self::access::AccessFlags;
use self::history::HistoryFlags;
use crate::ConsoleHooks;
use crate::prelude::*;
use crate::source::{
    KubeSchedulerFlags, ShimSpec, SourceFlagError, SourceSpec, warn_of_unknown_keys,
};

/// How long the "Serving" line waits for the first reads of live sources. A script that sends a
/// request as soon as it sees that line then gets data from every healthy source.
const FIRST_READ_TIMEOUT: Duration = Duration::from_secs(3);
/// How long the "Serving" line waits for the demo's history, which otherwise fills in after it.
const DEMO_PAST_TIMEOUT: Duration = Duration::from_secs(1);

#[derive(Args)]
pub struct ServeCommand {
    /// Where to listen; port 0 is any free port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = parse_address)]
    listen: SocketAddr,
    /// Serve everything under this path, such as /allot, for a reverse proxy that passes it on
    #[arg(long, value_name = "PATH", default_value = "/")]
    base_path: BasePath,
    /// Run the scheduler: on the files, or with --kube on pods; the demo always does
    #[arg(long)]
    schedule: bool,
    /// Keep changes, work, tokens and history in this folder; without it, nothing is kept
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Group nodes in /metrics by this label; may be repeated [default: the instance type]
    #[arg(long = "metrics-label", value_name = "KEY")]
    metrics_labels: Vec<LabelKey>,
    #[command(flatten)]
    kube_scheduler: KubeSchedulerFlags,
    #[command(flatten)]
    access: AccessFlags,
    #[command(flatten)]
    history: HistoryFlags,
    #[command(flatten)]
    source: SourceArgs,
}

impl ServeCommand {
    pub fn run(self, hooks: ConsoleHooks) -> Result<()> {
        let mut sources = self.source.all("serve")?;
        let kube = if self.schedule { self.kube_scheduler.take_spec(&mut sources)? } else { None };
        if let Some(live) = sources.iter().find(|spec| self.schedule && spec.is_live()) {
            return Err(SourceFlagError::ScheduleLiveSource(live.name.clone()).into());
        }
        if kube.is_some() || sources.iter().any(SourceSpec::is_live) {
            (hooks.release_memory_eagerly)();
        }
        tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_ansi(io::stderr().is_terminal())
            .with_max_level(tracing::Level::WARN)
            .init();
        let runtime = Runtime::new().map_err(CliError::Serve)?;
        let outcome = runtime.block_on(self.serve(sources, kube, hooks));
        // Dropping the runtime would wait for a source that is still being read.
        runtime.shutdown_background();
        outcome
    }

    async fn serve(
        self,
        mut sources: Vec<SourceSpec>,
        kube: Option<ShimSpec>,
        hooks: ConsoleHooks,
    ) -> Result<()> {
        let Self { listen: address, base_path, schedule, data, metrics_labels, .. } = self;
        let configured = configured_token()?;
        let token = configured.clone().map_or_else(AdminToken::random, Ok);
        let token = token.map_err(CliError::Serve)?;
        let policy = self.access.policy(address, token.clone())?;
        let read_access = policy.read_access;
        let store = data.as_deref().map(Store::open).transpose()?.unwrap_or_default();
        let corrupt =
            |cause| OpenError::Corrupt(data.unwrap_or_default(), Corruption::Unreadable(cause));
        let access = Access::open(store.clone(), policy).map_err(corrupt)?;
        let stop = stop_signal().map_err(CliError::Serve)?;
        let listener =
            Listener::bind(address).await.map_err(|cause| CliError::Listen { address, cause })?;
        let (address, writers) = (listener.address(), Writers::new(store));
        let url = format!("http://{address}{base_path}");
        let router_options = RouterOptions {
            metrics_labels: metrics_labels.clone(),
            base_path,
            access: access.clone(),
        };
        let console = (hooks.console)(writers.clone(), access.clone());
        let service = service(&writers, router_options, console);
        let stop = async {
            stop.await;
            for handle in writers.handles() {
                handle.resign().await;
            }
            writers.snapshots().close();
        };
        let mut serving = pin!(listener.serve(service, stop));

        kube.iter().for_each(|kube| writers.snapshots().register_source(kube.source.clone()));
        sources.iter().for_each(|spec| writers.snapshots().register_source(spec.source()));
        let (target, options) = (writers.clone(), self.source.options());
        let demo_past =
            self.history.start_demo_past(&writers, &sources, options.partition_by.label())?;
        let open_sources = move || {
            kube.map_or(Ok(()), |kube| kube.serve(&options, &target))?;
            // Live sources go first, so that none waits for files to load.
            sources.sort_by_key(|spec| !spec.is_live());
            sources.into_iter().try_for_each(|spec| spec.serve(&options, schedule, &target))?;
            demo_past.iter().for_each(|past| past.wait(DEMO_PAST_TIMEOUT));
            Ok::<_, CliError>(demo_past)
        };
        let start = async {
            let demo_past = spawn_blocking(open_sources)
                .await
                .map_err(|panic| CliError::Serve(panic.into()))??;
            timeout(FIRST_READ_TIMEOUT, first_reads_attempted(writers.snapshots())).await.ok();
            Ok::<_, CliError>(demo_past)
        };
        let _demo_past = tokio::select! {
            started = start => started?,
            stopped = &mut serving => return stopped.map_err(CliError::Serve),
        };
        let _sampler = self.history.start(&writers)?;
        let shows_token = configured.is_none()
            && (read_access == ReadAccess::SignedIn || !writers.handles().is_empty());
        if read_access == ReadAccess::Anyone && !address.ip().is_loopback() {
            terminal::note(format!("Anyone who can reach {address} can read the whole cluster."));
        }
        if !writers.store().is_durable() {
            terminal::note(if writers.handles().iter().any(WriterHandle::has_external_state) {
                "Without --data, only what is in Kubernetes outlasts this process."
            } else {
                "Without --data, nothing is kept: changes and history end with this process."
            });
        }
        if !hooks.has_client {
            terminal::note(
                "This build has no WebAssembly client, so the console is server-rendered only. \
                 `make run` builds the client.",
            );
        }
        warn_of_unknown_keys("--metrics-label", &metrics_labels, writers.snapshots());
        announce(writers.snapshots(), &url, shows_token.then_some(&token));
        let stopped = serving.await.map_err(CliError::Serve);
        access.flush();
        stopped
    }
}

fn configured_token() -> Result<Option<AdminToken>, UsageError> {
    let text = connection::env_var(connection::ADMIN_TOKEN_VAR);
    text.map(|text| text.trim().parse()).transpose().map_err(UsageError::AdminToken)
}

/// Completes once every source has been read, or has failed to be.
async fn first_reads_attempted(snapshots: &Snapshots) {
    while snapshots.all().iter().any(|state| matches!(state, Err(src) if src.stale.is_none())) {
        sleep(Duration::from_millis(10)).await;
    }
}

/// Prints the server's address. Scripts wait for this line, so it comes after every note. `token`
/// is a generated admin token, which is printed as a sign-in link.
fn announce(snapshots: &Snapshots, url: &str, token: Option<&AdminToken>) {
    // Scripts take the first URL in the line as the server's, and a description may hold another.
    let source = match snapshots.all().as_slice() {
        [Ok(only)] if !only.source.description.contains("://") => {
            printable(&only.source.description)
        }
        [Ok(only)] => printable(&only.source.name),
        [Err(only)] => printable(&only.name),
        several => count(several.len() as u64, "cluster"),
    };
    let mut lines = format!("Serving {source} at {url}\n");
    if let Some(token) = token {
        let link = Params::default().plus("token", token.reveal()).url("/sign-in");
        lines += &format!("Sign in to make changes: {url}{link}\n");
    }
    // A closed standard output must not stop the server.
    terminal::print(lines).ok();
}

#[derive(Debug, thiserror::Error)]
enum AddressError {
    #[error("{0}; {advice}", advice = Self::NoAddress)]
    Resolve(#[from] io::Error),
    #[error("write a host and a port, such as 127.0.0.1:8080")]
    NoAddress,
}

fn parse_address(text: &str) -> Result<SocketAddr, AddressError> {
    text.to_socket_addrs()?.next().ok_or(AddressError::NoAddress)
}
