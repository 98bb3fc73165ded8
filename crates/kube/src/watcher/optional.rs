//! Follows a kind that Allot can do without. No failure here affects another kind or a reading.
//!
//! Invariant: after its first attempt, the handler either has the kind's objects or has been told
//! why not. A kind that is granted or installed later is found by a retry.

use std::convert::Infallible;
use std::time::Duration;

use tokio::sync::mpsc::Sender;
use tokio::time::{Instant, sleep_until};

use super::list_watch::GONE;
use super::{EventHandler, Watcher};
use crate::client::error::ApiError;
use crate::client::{ApiClient, WatchSpec, WatchStream};

/// The time allowed for a page in the first attempt, for which the first reading waits.
const FIRST_PAGE_TIMEOUT: Duration = Duration::from_secs(15);
const MIN_RETRY_DELAY: Duration = Duration::from_secs(1);
const MAX_RETRY_DELAY: Duration = Duration::from_secs(60);
/// The pause after a list that came to nothing, as a multiple of the time that its pages took.
const WASTED_LIST_FACTOR: u32 = 10;
/// How long a kind's objects are kept while its watch fails. An API server restarts in less.
const MAX_STALENESS: Duration = Duration::from_secs(30);

/// Why an optional kind cannot be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Unavailable {
    Forbidden,
    /// The server has the kind in no API version that Allot reads.
    NotServed,
    Failed(ApiError),
}

pub struct OptionalWatcher<'a> {
    watcher: Watcher<'a>,
    /// The paths of the API versions that may serve the kind, newest first.
    groups: Vec<String>,
    /// Whether the first attempt has ended.
    is_settled: bool,
    /// Whether the handler has the kind's objects.
    is_available: bool,
    failing_since: Option<Instant>,
    retry_at: Instant,
    retry_delay: Duration,
}

impl<'a> OptionalWatcher<'a> {
    /// Tries each of `groups` in place of the group of `spec`, until one is served.
    pub fn new(spec: WatchSpec, groups: Vec<String>, handler: impl EventHandler + 'a) -> Self {
        Self {
            watcher: Watcher::new(spec, handler),
            groups,
            is_settled: false,
            is_available: false,
            failing_since: None,
            retry_at: Instant::now(),
            retry_delay: MIN_RETRY_DELAY,
        }
    }

    /// Lists and watches for ever, and may be cancelled and called again. It drops `unsettled` once
    /// the first attempt has ended.
    pub(super) async fn follow(
        &mut self,
        api: &ApiClient,
        unsettled: Sender<Infallible>,
    ) -> Infallible {
        let mut unsettled = Some(unsettled);
        loop {
            unsettled.take_if(|_| self.is_settled);
            sleep_until(self.retry_at).await;
            let error = match self.connect(api).await {
                Ok(watch) => {
                    (self.is_settled, self.is_available, self.failing_since) = (true, true, None);
                    unsettled.take();
                    self.watch(api, watch).await
                }
                Err(error) => error,
            };
            self.handle_failure(api, error).await;
            self.is_settled = true;
        }
    }

    async fn connect(&mut self, api: &ApiClient) -> Result<WatchStream, ApiError> {
        if self.watcher.version.is_some() {
            return self.watcher.open(api).await;
        }
        self.watcher.spec.page_timeout = (!self.is_settled).then_some(FIRST_PAGE_TIMEOUT);
        let mut groups = self.groups.iter().peekable();
        loop {
            if let Some(group) = groups.next() {
                self.watcher.spec.group.clone_from(group);
            }
            match self.watcher.list_if_watchable(api).await {
                Err(error) if error.status() == Some(404) && groups.peek().is_some() => {}
                outcome => return outcome,
            }
        }
    }

    /// Watches until that fails.
    async fn watch(&mut self, api: &ApiClient, mut watch: WatchStream) -> ApiError {
        let opened = Instant::now();
        loop {
            let reopened = self.watcher.drain_and_reopen(api, watch).await;
            if opened.elapsed() > self.retry_delay {
                self.retry_delay = MIN_RETRY_DELAY;
            }
            watch = match reopened {
                Ok(watch) => watch,
                Err(error) => return error,
            };
        }
    }

    async fn handle_failure(&mut self, api: &ApiClient, error: ApiError) {
        let failing_for = self.failing_since.get_or_insert_with(Instant::now).elapsed();
        // History expires in normal operation, so the first relist is not delayed.
        let is_routine = error.status() == Some(GONE) && self.retry_delay == MIN_RETRY_DELAY;
        let why = match error.status() {
            Some(403) if self.is_served(api).await => Some(Unavailable::Forbidden),
            Some(403 | 404) => Some(Unavailable::NotServed),
            _ if self.is_available && failing_for < MAX_STALENESS => None,
            _ => Some(Unavailable::Failed(error)),
        };
        if let Some(why) = why {
            (self.is_available, self.watcher.version) = (false, None);
            self.watcher.handler.set_unavailable(why);
        }
        let penalty = self.watcher.take_wasted_time() * WASTED_LIST_FACTOR;
        let delay = if is_routine { Duration::ZERO } else { self.retry_delay };
        self.retry_at = Instant::now() + delay + penalty;
        self.retry_delay = MAX_RETRY_DELAY.min(self.retry_delay * 2);
    }

    async fn is_served(&self, api: &ApiClient) -> bool {
        for group in &self.groups {
            if group == WatchSpec::CORE_GROUP || !api.lacks_group(group).await {
                return true;
            }
        }
        false
    }
}
