//! Runs an API client on a thread of its own, so that callers need no async runtime.

use std::convert::Infallible;
use std::sync::mpsc;

use tokio::sync::oneshot;
use tracing::subscriber::NoSubscriber;

use super::{ApiClient, ClientRole, KubeOptions, StartError};

/// A running thread, which ends when this is dropped.
pub struct ClientThread {
    _stop: oneshot::Sender<Infallible>,
}

impl ClientThread {
    /// Builds the client, and fails if the kubeconfig is bad. `work` then runs with that client,
    /// and with `options` pinned to the context that was chosen.
    pub fn start(
        mut options: KubeOptions,
        role: ClientRole,
        work: impl AsyncFnOnce(ApiClient, KubeOptions) + Send + 'static,
    ) -> Result<Self, StartError> {
        let (stop, stopped) = oneshot::channel();
        let (configured, outcome) = mpsc::channel();
        let run = move || {
            // The kube client would log each failed attempt, sometimes with the reply's body.
            let _quiet = tracing::subscriber::set_default(NoSubscriber::new());
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async {
                let api = ApiClient::new(&mut options, role).await;
                let sent = configured.send(api.as_ref().map(|_| ()).map_err(Clone::clone));
                if let (Ok(api), Ok(())) = (api, sent) {
                    tokio::select! {
                        _ = stopped => {}
                        () = Box::pin(work(api, options)) => {}
                    }
                }
            });
            std::io::Result::Ok(())
        };
        std::thread::Builder::new().name("kubernetes".into()).spawn(run)?;
        outcome.recv().map_err(|_| std::io::Error::other("its thread has ended"))??;
        Ok(Self { _stop: stop })
    }
}
