//! `allot serve`. It listens before it reads, so a busy port fails at once and probes are
//! answered while a large source loads. A live source that is down does not keep it from serving.

use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;
use std::time::Duration;

use allot::console;
use allot_model::LabelKey;
use allot_model::format::{count, printable};
use allot_server::{Hub, Listener, Settings, Writer, service, stop_signal};
use clap::Args;
use tokio::runtime::Runtime;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};

use crate::cli::failure::Failure;
use crate::cli::source::{Opened, Options, Planned, Source, unknown_keys};
use crate::cli::terminal;

/// How long the line with the address waits for live sources, so that a script which asks at once
/// is answered by those that are well.
const FIRST_READINGS: Duration = Duration::from_secs(3);

#[derive(Args)]
pub struct Serve {
    /// Where to listen; port 0 is any free port
    #[arg(long, value_name = "HOST:PORT", default_value = "127.0.0.1:8080", value_parser = address)]
    listen: SocketAddr,
    /// Group nodes in /metrics by this label; may be repeated [default: the instance type]
    #[arg(long = "metrics-label", value_name = "KEY")]
    metrics_labels: Vec<LabelKey>,
    #[command(flatten)]
    source: Source,
}

impl Serve {
    pub fn run(self) -> Result<(), Failure> {
        let sources = self.source.all("serve")?;
        tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_ansi(io::stderr().is_terminal())
            .with_max_level(tracing::Level::WARN)
            .init();
        let runtime = Runtime::new().map_err(Failure::Serve)?;
        let outcome = runtime.block_on(self.serve(sources));
        // Dropping it would wait for a source that is still being read.
        runtime.shutdown_background();
        outcome
    }

    async fn serve(self, sources: Vec<Planned>) -> Result<(), Failure> {
        let Self { listen: address, metrics_labels, source } = self;
        let stop = stop_signal().map_err(Failure::Serve)?;
        let listener =
            Listener::bind(address).await.map_err(|cause| Failure::Listen { address, cause })?;
        let (address, writer) = (listener.address(), Writer::default());
        let settings = Settings { metrics_labels: metrics_labels.clone() };
        let service = service(&writer, settings, console::router(writer.hub().clone()));
        let mut serving = pin!(listener.serve(service, stop));

        sources.iter().for_each(|planned| writer.hub().expect(planned.source()));
        let (starter, options) = (writer.clone(), source.options());
        let start = async {
            let started = spawn_blocking(move || start(sources, &options, &starter)).await;
            started.map_err(|panic| Failure::Serve(panic.into()))??;
            timeout(FIRST_READINGS, all_tried(writer.hub())).await.ok();
            Ok::<_, Failure>(())
        };
        tokio::select! {
            started = start => started?,
            stopped = &mut serving => return stopped.map_err(Failure::Serve),
        }
        announce(writer.hub(), address, &metrics_labels);
        serving.await.map_err(Failure::Serve)
    }
}

/// Live sources go first, so that none waits for files to load.
fn start(mut sources: Vec<Planned>, options: &Options, writer: &Writer) -> Result<(), Failure> {
    sources.sort_by_key(|planned| !planned.is_live());
    for planned in sources {
        let name = planned.name.clone();
        match planned.open(options)? {
            Opened::Files(snapshots) => writer.hub().publish_all(&name, snapshots),
            Opened::Demo(demo) => writer.start(*demo).map_err(Failure::Serve)?,
            Opened::Live(attached) => writer.attach(*attached).map_err(Failure::Serve)?,
        }
    }
    Ok(())
}

/// Completes once every source has been read, or has failed to be.
async fn all_tried(hub: &Hub) {
    while hub.all().iter().any(|state| state.as_ref().is_err_and(|it| it.stale.is_none())) {
        sleep(Duration::from_millis(10)).await;
    }
}

/// Scripts wait for the one line on standard output, so it comes last.
fn announce(hub: &Hub, address: SocketAddr, metrics_labels: &[LabelKey]) {
    if !console::HAS_CLIENT {
        terminal::note(
            "This build has no WebAssembly client, so the console is server-rendered only. \
             `make run` builds the client.",
        );
    }
    if !address.ip().is_loopback() {
        terminal::note(format_args!("Anyone who can reach {address} can read the whole cluster."));
    }
    let clusters = hub.all();
    // A key that one cluster lacks may be meant for another.
    if let [Ok(only)] = clusters.as_slice() {
        unknown_keys("--metrics-label", metrics_labels, &only.cluster).for_each(terminal::warn);
    }
    // Scripts take the first URL in the line as the server's, and a description may hold another.
    let source = match clusters.as_slice() {
        [Ok(only)] if !only.source.description.contains("://") => {
            printable(&only.source.description)
        }
        [Ok(only)] => printable(&only.source.name),
        [Err(only)] => printable(&only.name),
        several => count(several.len() as u64, "cluster"),
    };
    // The server is of use whether or not anyone reads this.
    terminal::answer(|out| Ok(writeln!(out, "Serving {source} at http://{address}")?)).ok();
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let advice = "write a host and a port, such as 127.0.0.1:8080";
    let mut found = text.to_socket_addrs().map_err(|error| format!("{error}; {advice}"))?;
    found.next().ok_or_else(|| advice.into())
}
