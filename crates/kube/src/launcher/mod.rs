//! Runs a command as pods, with the user's own credentials, and follows them to their end.
//!
//! Invariant: however it ends, it deletes the pods that it made and no others, or says that it
//! could not. A label with a random value tells them from all others.

mod error;
mod logs;
mod manifest;
mod pod_status;
mod pods;
mod supervisor;

use std::time::Duration;

use allot_model::body::Application;
use tokio::sync::watch;

pub use self::{LaunchEvent as Progress, LaunchResult as Ending};
use crate::KubeOptions;
use crate::client::check_name;
use crate::client::error::{ClientRole, StartError};
use crate::client::thread::ClientThread; // TEMPORARY

/// An application's id is a label's value.
const MAX_ID_LEN: usize = 63;

/// What to run, and where.
#[derive(Clone, Debug, Default)]
pub struct LaunchOptions {
    /// Which cluster, and as whom.
    pub kube: KubeOptions,
    /// The pods' namespace; without one, that of the credentials.
    pub namespace: Option<String>,
    /// Their `schedulerName`.
    pub scheduler: String,
    /// Their image.
    pub image: String,
    /// The program and its arguments.
    pub command: Vec<String>,
    /// Its id, its queue, its gang and its first tasks say what the pods ask for.
    pub app: Application,
    /// How long a pod that is told to stop has before it is killed.
    pub grace: Duration,
    /// How long to wait with nothing running.
    pub timeout: Option<Duration>,
}

/// What happens to a launch. Tasks count from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchEvent {
    /// A sentence about how it goes.
    Note(String),
    /// Something that has gone wrong, and that it goes on without.
    Warning(String),
    /// A line of a task's log with its line break, if it has one, or a part of a very long line.
    Output(usize, Vec<u8>),
    /// The last word, once the pods are deleted.
    Ended(LaunchResult),
}

/// How a launch has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LaunchResult {
    /// Every task has ended. This is the status of the first that failed, or 0.
    Finished(u8),
    /// It was told to stop.
    Stopped,
    /// It could not go on, for this reason.
    Failed(String),
}

/// A launch under way. To drop it before its end is to leave its pods behind.
pub struct Launch {
    stop: watch::Sender<bool>,
    _thread: ClientThread,
}

impl Launch {
    /// Starts to make the pods. It fails only on bad local configuration.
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
        let thread = ClientThread::start(
            options.kube.clone(),
            ClientRole::User,
            move |api, kube| async move {
                let result =
                    supervisor::run(api, LaunchOptions { kube, ..options }, stopped, &notify);
                notify(LaunchEvent::Ended(result.await));
            },
        )?;
        Ok(Self { stop, _thread: thread })
    }

    /// Makes it delete its pods and end.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }
}
