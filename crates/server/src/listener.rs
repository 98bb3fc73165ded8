//! The listening socket, from binding it to a clean stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::extract::{ConnectInfo, Request};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

/// How long requests under way may take to finish after a stop.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);
/// How long a connection may take to send a request's head, whether it trickles or is idle.
const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug)]
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Binds `address`; port 0 is any free port.
    pub async fn bind(address: SocketAddr) -> io::Result<Self> {
        let socket = TcpListener::bind(address).await?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    /// The address that was really bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Serves until `stop` completes, then gives open requests a few seconds to finish.
    pub async fn serve(self, service: Router, stop: impl Future<Output = ()>) -> io::Result<()> {
        let (Self { mut socket, .. }, mut stop) = (self, pin!(stop));
        let (stopping, stopped) = watch::channel(());
        loop {
            // Axum's `accept` retries when file descriptors run out, where the socket's own fails.
            let (connection, peer) = tokio::select! {
                accepted = axum::serve::Listener::accept(&mut socket) => accepted,
                () = &mut stop => break,
            };
            tokio::spawn(serve_connection(connection, peer, service.clone(), stopped.clone()));
        }
        drop((socket, stopped));
        stopping.send_replace(());
        tokio::time::timeout(SHUTDOWN_TIMEOUT, stopping.closed()).await.ok();
        Ok(())
    }
}

/// Serves one connection. `axum::serve` would do, but has no timeout for a request's headers.
async fn serve_connection(
    connection: TcpStream,
    peer: SocketAddr,
    service: Router,
    mut stopped: watch::Receiver<()>,
) {
    // A reply is several writes. Nagle's algorithm would hold the last for the client's ACK.
    if let Err(error) = connection.set_nodelay(true) {
        tracing::debug!("cannot set TCP_NODELAY: {error}");
    }
    let service = TowerToHyperService::new(service);
    let service = service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        service.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADER_TIMEOUT);
    let mut serving = pin!(http.serve_connection(TokioIo::new(connection), service));
    // An error here is a client that has gone, or that does not speak HTTP.
    tokio::select! {
        _ = &mut serving => return,
        _ = stopped.changed() => serving.as_mut().graceful_shutdown(),
    }
    serving.await.ok();
}

/// Completes at SIGTERM or Ctrl-C. Both are caught from this call on, not from the first poll.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
    // With SIGXFSZ caught, a write past `ulimit -f` fails as on a full disk and does not kill us.
    #[cfg(target_os = "linux")]
    drop(signal(SignalKind::from_raw(rustix::process::Signal::XFSZ.as_raw()))?);
    Ok(async move {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = interrupt.recv() => {}
        }
    })
}

/// Completes at Ctrl-C, which is caught from this call on, not from the first poll.
#[cfg(windows)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}
