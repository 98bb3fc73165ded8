//! Why a launch cannot go on, or cannot clean up after itself.

use std::time::Duration;

use allot_model::format::duration;

use crate::client::error::ApiError;

#[derive(Debug, thiserror::Error)]
pub(super) enum LaunchError {
    #[error("the id `{id}` is in use: {source}")]
    IdInUse { id: String, source: ApiError },
    #[error("cannot make the pod {pod}: {source}")]
    CreatePod { pod: String, source: ApiError },
    #[error(transparent)]
    WatchForbidden(ApiError),
    #[error("the pods can no longer be followed")]
    WatchEnded,
    #[error(
        "gave up after waiting {}{}",
        duration(waited.as_secs()),
        reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default()
    )]
    Timeout { waited: Duration, reason: Option<String> },
    #[error("task {index} was rejected: {reason}")]
    Rejected { index: usize, reason: String },
    #[error("the pod {name} was deleted")]
    PodDeleted { name: String },
    #[error("task {index} was stopped, and some of its gang has ended: {cause}")]
    GangBroken { index: usize, cause: String },
    #[error("pods may be left: {source}; run kubectl delete pods -n {namespace} -l {selector}")]
    DeletePods { namespace: String, selector: String, source: Box<ApiError> },
}
