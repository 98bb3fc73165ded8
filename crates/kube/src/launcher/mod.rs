//! Runs a command as pods, with the user's own credentials, and follows them until they end.
//!
//! Invariant: however a launch ends, it deletes the pods that it created and no others, or reports
//! that it could not. A label with a random value identifies them.

mod error;
mod logs;
mod manifest;
mod pod_status;
mod pods;
mod supervisor;

use std::time::Duration;

use allot_model::body::Application;
use tokio::sync::watch;

use crate::KubeOptions;
use crate::client::{ClientRole, ClientThread, StartError, check_name};

/// An application's id becomes a label value, which has this limit.
const MAX_ID_LEN: usize = 63;

/// What to run, and where.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    pub kube: KubeOptions,
    /// The pods' namespace. The default is that of the kubeconfig's context.
    pub namespace: Option<String>,
    /// The pods' `schedulerName`.
    pub scheduler: String,
    pub image: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// The pods take their name, queue and gang from this, and their request from its first group
    /// of tasks.
    pub app: Application,
    /// The pods' termination grace period.
    pub grace: Duration,
    /// The launch fails after this long with no pod running.
    pub timeout: Option<Duration>,
}

/// What a launch reports to its caller. Task indexes start at 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchEvent {
    /// A sentence about progress.
    Note(String),
    /// A problem that does not end the launch.
    Warning(String),
    /// A task's index, and a line of its log with any line break. A very long line comes in parts.
    Output(usize, Vec<u8>),
    /// The last event, sent after the pods are deleted.
    Ended(LaunchResult),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchResult {
    /// Every task has ended. This is the exit status of the first that failed, or 0.
    Finished(u8),
    /// [`Launch::stop`] was called.
    Stopped,
    /// The launch could not go on. This is the message for the user.
    Failed(String),
}

/// A running launch. Dropping it before it ends leaves its pods behind.
pub struct Launch {
    stop: watch::Sender<bool>,
    _thread: ClientThread,
}

impl Launch {
    /// Starts to create the pods. It fails only on bad local configuration.
    pub fn start(
        options: LaunchOptions,
        notify: impl Fn(LaunchEvent) + Send + 'static,
    ) -> Result<Self, StartError> {
        check_name("scheduler", Some(&options.scheduler))?;
        check_name("namespace", options.namespace.as_deref())?;
        check_name("pod", Some(&options.app.id))?;
        if options.app.id.len() > MAX_ID_LEN {
            return Err(StartError::IdTooLong { max: MAX_ID_LEN });
        }
        let (stop, stopped) = watch::channel(false);
        let kube = options.kube.clone();
        let thread = ClientThread::start(kube, ClientRole::User, async move |api, kube| {
            let result = supervisor::run(api, LaunchOptions { kube, ..options }, stopped, &notify);
            notify(LaunchEvent::Ended(result.await));
        })?;
        Ok(Self { stop, _thread: thread })
    }

    /// Asks the launch to delete its pods and end.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }
}
