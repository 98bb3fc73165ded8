//! Runs a command as pods, with the user's own credentials, and follows them to their end.
//!
//! Invariant: however it ends, it deletes the pods that it made and no others, or says that it
//! could not. A label with a random value tells them from all others.

mod logs;
mod manifest;
mod pod_status;
mod pods;
mod supervisor;

use std::time::Duration;

use allot_formats::source::SourceError;
use allot_model::body::Application;
use tokio::sync::watch;

use crate::KubeOptions;
use crate::client::check_name;
use crate::client::error::Role;
use crate::client::thread::Thread;

/// An application's id is a label's value.
const LONGEST_ID: usize = 63;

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
pub enum Progress {
    /// A sentence about how it goes.
    Note(String),
    /// Something that has gone wrong, and that it goes on without.
    Warning(String),
    /// A line of a task's log with its line break, if it has one, or a part of a very long line.
    Output(usize, Vec<u8>),
    /// The last word, once the pods are deleted.
    Ended(Ending),
}

/// How a launch has ended.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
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
    _thread: Thread,
}

impl Launch {
    /// Starts to make the pods. It fails only on bad local configuration.
    pub fn start(
        options: LaunchOptions,
        tell: impl Fn(Progress) + Send + 'static,
    ) -> Result<Self, SourceError> {
        check_name("scheduler", Some(&options.scheduler))?;
        check_name("namespace", options.namespace.as_deref())?;
        check_name("pod", Some(&options.app.id))?;
        if options.app.id.len() > LONGEST_ID {
            return Err(SourceError::new(format!("an id has {LONGEST_ID} characters at most")));
        }
        let (stop, stopped) = watch::channel(false);
        let thread =
            Thread::start(options.kube.clone(), Role::User, move |api, kube| async move {
                let ending =
                    supervisor::run(api, LaunchOptions { kube, ..options }, stopped, &tell);
                tell(Progress::Ended(ending.await));
            })?;
        Ok(Self { stop, _thread: thread })
    }

    /// Makes it delete its pods and end.
    pub fn stop(&self) {
        self.stop.send_replace(true);
    }
}
