//! `allot serve`. It listens before it reads, so a busy port fails at once and probes are
//! answered while a large source loads.

use std::io::{self, IsTerminal};
use std::net::{SocketAddr, ToSocketAddrs};
use std::pin::pin;

use allot::console;
use allot_model::LabelKey;
use allot_model::format::printable;
use allot_server::{Listener, Settings, Snapshot, Writer, service, stop_signal};
use clap::Args;
use tokio::runtime::Runtime;
use tokio::task::spawn_blocking;

use crate::cli::failure::Failure;
use crate::cli::source::{Opened, Source, unknown_keys};
use crate::cli::terminal;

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
        self.source.check("serve")?;
        tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .with_ansi(io::stderr().is_terminal())
            .with_max_level(tracing::Level::WARN)
            .init();
        let runtime = Runtime::new().map_err(Failure::Serve)?;
        let outcome = runtime.block_on(self.serve());
        // Dropping it would wait for a source that is still being read.
        runtime.shutdown_background();
        outcome
    }

    async fn serve(self) -> Result<(), Failure> {
        let Self { listen: address, metrics_labels, source } = self;
        let stop = stop_signal().map_err(Failure::Serve)?;
        let listener =
            Listener::bind(address).await.map_err(|cause| Failure::Listen { address, cause })?;
        let (address, writer) = (listener.address(), Writer::default());
        let settings = Settings { metrics_labels: metrics_labels.clone() };
        let service = service(&writer, settings, console::router(writer.hub().clone()));
        let mut serving = pin!(listener.serve(service, stop));

        let opened = tokio::select! {
            opened = spawn_blocking(|| source.open()) => opened,
            stopped = &mut serving => return stopped.map_err(Failure::Serve),
        };
        match opened.map_err(|panic| Failure::Serve(panic.into()))?? {
            Opened::Files(snapshot) => writer.hub().publish(*snapshot),
            Opened::Demo(demo) => writer.start(*demo).map_err(Failure::Serve)?,
        }
        if let Some(snapshot) = writer.hub().snapshot() {
            announce(&snapshot, address, &metrics_labels);
        }
        serving.await.map_err(Failure::Serve)
    }
}

/// Scripts wait for the one line on standard output, so it comes last.
fn announce(snapshot: &Snapshot, address: SocketAddr, metrics_labels: &[LabelKey]) {
    if !console::HAS_CLIENT {
        terminal::note(
            "This build has no WebAssembly client, so the console is server-rendered only. \
             `make run` builds the client.",
        );
    }
    if !address.ip().is_loopback() {
        terminal::note(format_args!("Anyone who can reach {address} can read the whole cluster."));
    }
    unknown_keys("--metrics-label", metrics_labels, &snapshot.cluster).for_each(terminal::warn);
    let source = printable(&snapshot.source.description);
    // The server is of use whether or not anyone reads this.
    terminal::answer(|out| Ok(writeln!(out, "Serving {source} at http://{address}")?)).ok();
}

fn address(text: &str) -> Result<SocketAddr, String> {
    let advice = "write a host and a port, such as 127.0.0.1:8080";
    let mut found = text.to_socket_addrs().map_err(|error| format!("{error}; {advice}"))?;
    found.next().ok_or_else(|| advice.into())
}
