//! The listening socket, from binding it to a clean stop.

use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::time::Duration;

use axum::Router;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;
use tokio::sync::oneshot;

/// How long requests under way may take to finish after a stop.
const GRACE: Duration = Duration::from_secs(3);

/// A bound socket.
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
        // A reply is several writes. Nagle's algorithm would hold the last for the client's ACK.
        let socket = self.socket.tap_io(|connection| {
            if let Err(error) = connection.set_nodelay(true) {
                tracing::debug!("cannot set TCP_NODELAY: {error}");
            }
        });
        let (accepting, closed) = oneshot::channel::<()>();
        let server = axum::serve(socket, service).with_graceful_shutdown(async {
            closed.await.ok();
        });
        let mut server = pin!(server.into_future());
        tokio::select! {
            outcome = &mut server => return outcome,
            () = stop => drop(accepting),
        }
        tokio::time::timeout(GRACE, server).await.unwrap_or(Ok(()))
    }
}

/// Completes at SIGTERM or Ctrl-C. Both are caught from this call on, not from the first poll.
#[cfg(unix)]
pub fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut terminate = signal(SignalKind::terminate())?;
    let mut interrupt = signal(SignalKind::interrupt())?;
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
