//! The thread on which all talk with one API server is done.

use std::convert::Infallible;
use std::sync::mpsc;

use tokio::sync::oneshot;
use tracing::subscriber::NoSubscriber;

use super::error::{ClientRole, StartError};
use super::{ApiClient, KubeOptions};

/// A running thread, which ends when this is dropped.
pub struct ClientThread {
    _stop: oneshot::Sender<Infallible>,
}

impl ClientThread {
    /// Reads the configuration, and fails if that is bad. `work` gets it with its context pinned.
    pub fn start<Work: Future<Output = ()>>(
        mut options: KubeOptions,
        role: ClientRole,
        work: impl FnOnce(ApiClient, KubeOptions) -> Work + Send + 'static,
    ) -> Result<Self, StartError> {
        let (stop, stopped) = oneshot::channel();
        let (configured, outcome) = mpsc::channel();
        let run = move || {
            // The client would log each failed attempt, at times with the body of the reply.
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
