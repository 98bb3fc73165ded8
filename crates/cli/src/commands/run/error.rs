//! Why `allot run` ends without its commands' own exit status.

use std::time::Duration;

use crate::prelude::*;

#[derive(Debug, thiserror::Error)]
pub enum RunError {
    #[error("cannot catch signals: {0}")]
    CatchSignals(io::Error),
    #[error("cannot start a process: {0}")]
    StartOrphanKiller(io::Error),
    #[error("the id `{}` has been used", excerpt(.0))]
    IdUsed(String),
    #[error("cannot run `{program}`: {cause}")]
    Spawn { program: String, cause: io::Error },
    #[error("gave up after waiting {}{}", format::duration(.waited.as_secs()), after_colon(.reason))]
    WaitTimeout { waited: Duration, reason: String },
    #[error("the server has ended {app} as {}{}", .state.as_str(), after_colon(.reason))]
    EndedByServer { app: String, state: AppState, reason: String },
    #[error("the server no longer has {0}: it was deleted, or the server was restarted")]
    AppGone(String),
    #[error("the lease has run out: {0}")]
    LeaseExpired(allot_client::Error),
    #[error(transparent)]
    LaunchPods(allot_kube::client::error::StartError),
    #[error("{reason}")]
    PodsFailed { reason: String },
}

/// `: reason`, to end a sentence with, or nothing if the server gave no reason.
pub fn after_colon(reason: &str) -> String {
    if reason.is_empty() { String::new() } else { format!(": {reason}") }
}
