//! Runs a set of watchers together, and tells an observer whether their objects are current.

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::{join_all, try_join_all};
use tokio::sync::{Mutex, mpsc};
use tokio::time::{Instant, sleep, timeout};

use super::list_watch::GONE;
use super::{OptionalWatcher, WatchError, WatchObserver, Watcher};
use crate::KubeOptions;
use crate::client::error::ApiError;
use crate::client::{ApiClient, WatchStream};

/// How often `/version` is polled. A silent watch cannot tell a quiet cluster from a dead server.
const HEALTH_CHECK_INTERVAL: Duration = Duration::from_secs(3);
const MIN_BACKOFF: Duration = Duration::from_millis(250);
/// Low, since resuming a watch costs the server next to nothing.
const MAX_BACKOFF: Duration = Duration::from_secs(3);
/// Higher, since each attempt with new credentials may run a plugin that calls a login service.
const MAX_CREDENTIALS_BACKOFF: Duration = Duration::from_secs(60);
/// After a failed list the backoff grows by the time that the list took, up to this much.
const MAX_RELIST_PENALTY: Duration = Duration::from_secs(30);
/// How long the objects still count as current during a relist.
const RELIST_GRACE_PERIOD: Duration = Duration::from_secs(3);

/// The result of a loop that ends only when a request fails.
type UntilFailure = Result<Infallible, ApiError>;

#[derive(Default)]
pub struct Watchers<'a> {
    /// Listed one at a time, in this order. The objects are current only while all are watched.
    pub required: Vec<Watcher<'a>>,
    /// Listed all at once, beside the required ones.
    pub optional: Vec<OptionalWatcher<'a>>,
}

impl<'a> From<Vec<Watcher<'a>>> for Watchers<'a> {
    fn from(required: Vec<Watcher<'a>>) -> Self {
        Self { required, optional: Vec::new() }
    }
}

/// Runs `watchers` for ever, retrying with backoff and renewing expired credentials.
pub async fn run_watchers<'a, M: WatchObserver>(
    mut api: ApiClient,
    mut options: KubeOptions,
    watchers: impl Into<Watchers<'a>>,
    observer: &M,
) {
    let mut watchers = watchers.into();
    let (mut backoff, mut relist_reason) = (MIN_BACKOFF, WatchError::HistoryExpired);
    let mut credentials_backoff = MIN_BACKOFF;
    loop {
        let began = Instant::now();
        let mut error = tokio::select! {
            biased;
            resource = observer.relist_requested() => {
                let required = watchers.required.iter_mut();
                let stale = required.filter(|watcher| watcher.spec.resource == resource);
                stale.for_each(|watcher| watcher.version = None);
                relist_reason = WatchError::RelistRequested;
                continue;
            }
            Err(error) = attempt(&api, &mut watchers, observer, &relist_reason) => error,
        };
        relist_reason = WatchError::HistoryExpired;
        if observer.is_current() && began.elapsed() > MAX_BACKOFF {
            backoff = MIN_BACKOFF;
        }
        if observer.is_current() || began.elapsed() > MAX_CREDENTIALS_BACKOFF {
            credentials_backoff = MIN_BACKOFF;
        }
        if error.status() == Some(401) || api.has_expired() {
            match ApiClient::new(&mut options, api.role).await {
                Ok(renewed) => {
                    observer.set_client(&renewed);
                    api = renewed;
                }
                Err(unusable) => error = unusable,
            }
        }
        // History expires in normal operation. That is an error only if it keeps happening.
        let is_routine = error.status() == Some(GONE) && backoff < MAX_BACKOFF;
        let mut pause = backoff;
        if error.is_of_credentials() {
            pause = credentials_backoff;
            credentials_backoff = MAX_CREDENTIALS_BACKOFF.min(pause * 4);
        }
        if !is_routine {
            observer.set_health(Err(error.into()));
        } else if !M::TOLERATES_RELIST {
            observer.set_health(Err(WatchError::HistoryExpired));
        }
        let wasted: Duration = watchers.required.iter_mut().map(Watcher::take_wasted_time).sum();
        let penalty = if is_routine { Duration::ZERO } else { wasted.min(MAX_RELIST_PENALTY) };
        sleep(pause + penalty).await;
        backoff = MAX_BACKOFF.min(backoff * 2);
    }
}

/// Lists and watches until a required kind or the server fails.
async fn attempt(
    api: &ApiClient,
    Watchers { required, optional }: &mut Watchers<'_>,
    observer: &impl WatchObserver,
    relist_reason: &WatchError,
) -> UntilFailure {
    // This goes first and alone, so that refused credentials cost one request, not one for each kind.
    observer.set_version(api.version().await?);
    // The channel closes once every optional kind has been listed or found unavailable.
    let (unsettled, mut all_settled) = mpsc::channel::<Infallible>(1);
    let followers = join_all(optional.iter_mut().map(|kind| kind.follow(api, unsettled.clone())));
    drop(unsettled);
    let watching = async {
        let opening = async {
            let watches = list_and_open(api, required).await?;
            all_settled.recv().await;
            Ok::<_, ApiError>(watches)
        };
        let watches = report_if_slow(observer, relist_reason, opening).await?;
        observer.set_health(Ok(()));
        let relists = Relists { observer, pending: Cell::new(0), turn: Mutex::new(()) };
        let each = required.iter_mut().zip(watches);
        try_join_all(each.map(|(watcher, watch)| follow(watcher, api, watch, &relists))).await?;
        std::future::pending().await
    };
    tokio::select! {
        ended = watching => ended,
        ended = check_health(api, observer) => ended,
        // With no optional kinds this ends at once, and the pattern then disables the branch.
        Some(never) = async { followers.await.pop() } => match never {},
    }
}

/// Lists the kinds that need it, one at a time, and then opens a watch on each.
async fn list_and_open(
    api: &ApiClient,
    watchers: &mut [Watcher<'_>],
) -> Result<Vec<WatchStream>, ApiError> {
    for watcher in watchers.iter_mut().filter(|watcher| watcher.version.is_none()) {
        watcher.list(api).await?;
    }
    try_join_all(watchers.iter_mut().map(|watcher| watcher.open(api))).await
}

async fn follow(
    watcher: &mut Watcher<'_>,
    api: &ApiClient,
    mut watch: WatchStream,
    relists: &Relists<'_, impl WatchObserver>,
) -> UntilFailure {
    let mut next_relist = Instant::now();
    loop {
        watch = match watcher.drain_and_reopen(api, watch).await {
            // History that expires again at once is a failure, and is retried with backoff.
            Err(error) if error.status() == Some(GONE) && Instant::now() >= next_relist => {
                let watch = relists.run(api, watcher).await?;
                next_relist = Instant::now() + MAX_BACKOFF;
                watch
            }
            reopened => reopened?,
        };
    }
}

/// Awaits `relist`. If that outlasts the grace period, the objects stop counting as current.
async fn report_if_slow<T>(
    observer: &impl WatchObserver,
    reason: &WatchError,
    relist: impl Future<Output = T>,
) -> T {
    let mut relist = std::pin::pin!(relist);
    if let Ok(result) = timeout(RELIST_GRACE_PERIOD, &mut relist).await {
        return result;
    }
    if observer.is_current() {
        observer.set_health(Err(reason.clone()));
    }
    relist.await
}

async fn check_health(api: &ApiClient, observer: &impl WatchObserver) -> UntilFailure {
    loop {
        sleep(HEALTH_CHECK_INTERVAL).await;
        observer.set_version(api.version().await?);
    }
}

/// Lists single kinds again, one at a time, while the others keep watching.
struct Relists<'a, M> {
    observer: &'a M,
    /// How many kinds are being listed, or wait for their turn.
    pending: Cell<usize>,
    turn: Mutex<()>,
}

impl<M: WatchObserver> Relists<'_, M> {
    async fn run(
        &self,
        api: &ApiClient,
        watcher: &mut Watcher<'_>,
    ) -> Result<WatchStream, ApiError> {
        if !M::TOLERATES_RELIST {
            self.observer.set_health(Err(WatchError::HistoryExpired));
        }
        self.pending.update(|kinds| kinds + 1);
        let relist = async {
            let _turn = self.turn.lock().await;
            watcher.list(api).await?;
            watcher.open(api).await
        };
        let watch = report_if_slow(self.observer, &WatchError::HistoryExpired, relist).await?;
        self.pending.update(|kinds| kinds - 1);
        if self.pending.get() == 0 {
            self.observer.set_health(Ok(()));
        }
        Ok(watch)
    }
}
