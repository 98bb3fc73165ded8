//! What a release of YuniKorn lacks. Saved replies seldom name their release, so their shape tells
//! it too.

use allot_kube::workloads::yunikorn::DEFAULT_QUEUE_FIELD;
use allot_model::owner::{FieldValue, ReportedField};

use super::PartitionState;
use crate::yunikorn::queues_yaml::PartitionSetup;
use crate::yunikorn::rest::Application;

/// A major and a minor number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Release(u32, u32);

impl Release {
    /// From a version such as `1.8.0`; a development build has none.
    pub fn named(version: &str) -> Option<Self> {
        let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
        Some(Self(numbers.next()?.ok()?, numbers.next()?.ok()?))
    }

    pub fn is_before(self, minor: u32) -> bool {
        (self.0, self.1) < (1, minor)
    }
}

/// Why a queue's pending demand is unknown.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum PendingGap {
    /// 1.0 lists no requests.
    Requests,
    /// Before 1.2 a queue has no sum of them, and no file lists the applications.
    QueueSums,
}

impl PendingGap {
    pub fn cause(self) -> &'static str {
        match self {
            Self::Requests => "YuniKorn 1.0 does not report what waits",
            Self::QueueSums => "Before 1.2 YuniKorn's `queues` reply does not report what waits",
        }
    }
}

impl PartitionState {
    pub(super) fn pending_gap(&self) -> Option<PendingGap> {
        // A reply that has an empty text omits nothing.
        let lacks_requests =
            |app: &Application| app.requests.is_none() && app.rejection.as_deref() == Some("");
        let is_first = match self.release {
            Some(release) => release.is_before(1),
            None => !self.apps.is_empty() && self.apps.iter().all(lacks_requests),
        };
        if is_first && self.has_load() {
            Some(PendingGap::Requests)
        } else {
            (self.lacks_pending_sums() && self.apps.is_empty() && !self.is_complete)
                .then_some(PendingGap::QueueSums)
        }
    }

    pub(super) fn lacks_pending_sums(&self) -> bool {
        self.queues.iter().any(|root| root.parent.as_deref() == Some("") && root.pending.is_none())
    }

    pub fn note_on_pending(&self) -> Option<String> {
        let cause = self.pending_gap()?.cause();
        Some(format!("{cause}, so pending demand is unknown."))
    }
}

/// Before 1.6, the queue that a pod gets if it names none, ahead of the placement rules.
pub(super) fn default_queue(
    release: Option<Release>,
    setup: Option<&PartitionSetup>,
) -> Option<ReportedField> {
    let queue = setup.and_then(|setup| setup.default_queue.as_deref()).unwrap_or("root.default");
    let title = "Queue of a pod that names none";
    release?
        .is_before(6)
        .then(|| ReportedField::new(DEFAULT_QUEUE_FIELD, title, FieldValue::Text(queue.into())))
}
