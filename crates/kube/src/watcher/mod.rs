//! Lists and watches objects, and recovers when that fails, like client-go's Reflector.
//!
//! Invariant: each [`EventHandler`] holds the server's state at its watcher's resource version. A kind
//! whose history has expired is listed again while the others keep watching. Any other failure
//! closes every watch, and they resume from their versions.

pub(crate) mod compact_pod;
pub(crate) mod delta_queue;
pub(crate) mod informer;
pub mod interner;
pub mod store;

use std::cell::Cell;
use std::convert::Infallible;
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::Mutex;
use tokio::time::{Instant, sleep, sleep_until};

pub(crate) use self::compact_pod::CompactPod;
pub(crate) use self::delta_queue::{DeltaBatch, Deltas};
pub(crate) use self::informer::Informer;
use self::store::Delta;
pub(crate) use self::store::{ObjectKey, StoredObject};
use crate::KubeOptions;
use crate::client::error::{ApiError, Operation, RequestFailure};
use crate::client::{ApiClient, ListMeta, WatchSpec, WatchStream, parse};

/// How often `/version` is polled. A silent watch cannot tell a quiet cluster from a dead server.
const HEALTH_CHECK_INTERVAL: Duration = Duration::from_secs(3);
const MIN_BACKOFF: Duration = Duration::from_millis(250);
/// Low, since resuming a watch costs the server next to nothing.
const MAX_BACKOFF: Duration = Duration::from_secs(3);
/// Higher, since each attempt with new credentials may run a plugin that calls a login service.
const MAX_CREDENTIALS_BACKOFF: Duration = Duration::from_secs(60);
/// After a failed list the backoff grows by the time that the list took, up to this much.
const MAX_RELIST_PENALTY: Duration = Duration::from_secs(30);
/// The least time between two watches of one kind, in case a proxy ends each at once.
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// How long the objects still count as current during a relist.
const RELIST_GRACE_PERIOD: Duration = Duration::from_secs(3);
/// The HTTP status for a resource version or a continue token that is too old.
const GONE: u16 = 410;

/// The result of a loop that ends only when a request fails.
type UntilFailure = Result<Infallible, ApiError>;

/// Why the watched objects are not current.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum WatchError {
    #[error(transparent)]
    Api(#[from] ApiError),
    #[error("the API server's history of changes has expired, so Allot is listing again")]
    HistoryExpired,
    #[error("Allot is listing again, to be sure that it has missed nothing")]
    RelistRequested,
    #[error("Allot has stopped following this cluster")]
    Stopped,
}

/// Receives the objects of one kind, as unparsed JSON.
pub trait EventHandler {
    fn put(&mut self, object: &RawValue);

    fn remove(&mut self, object: &RawValue);

    /// Starts a list. If a page fails, no event follows until another list has begun and finished.
    fn begin_relist(&mut self);

    fn add_listed(&mut self, object: &RawValue);

    /// Called after the last page. Every object that was not listed has been deleted.
    fn finish_relist(&mut self);

    /// Called once if the kind is optional and cannot be read. No events follow.
    fn on_forbidden(&mut self) {}
}

/// Receives the health of a set of watchers.
pub trait WatchObserver {
    /// Whether the objects still count as current for a grace period after history has expired.
    const TOLERATES_RELIST: bool;

    fn set_health(&self, health: Result<(), WatchError>);

    fn is_current(&self) -> bool;

    fn set_version(&self, _version: Option<String>) {}

    /// Called with the new client when the credentials have been renewed.
    fn set_client(&self, _api: &ApiClient) {}

    /// Resolves, with a resource's name, when the observer wants that resource listed again.
    fn relist_requested(&self) -> impl Future<Output = &'static str> {
        std::future::pending()
    }
}

/// Reports [`WatchError::Stopped`] when dropped, so that old data never passes for current after
/// the thread has ended.
pub struct StopGuard<'a, M: WatchObserver>(pub &'a M);

impl<M: WatchObserver> Drop for StopGuard<'_, M> {
    fn drop(&mut self) {
        self.0.set_health(Err(WatchError::Stopped));
    }
}

/// Runs `watchers` for ever, retrying with backoff and renewing expired credentials.
pub async fn run_watchers<M: WatchObserver>(
    mut api: ApiClient,
    mut options: KubeOptions,
    mut watchers: Vec<Watcher<'_>>,
    observer: &M,
) {
    let (mut backoff, mut relist_reason) = (MIN_BACKOFF, WatchError::HistoryExpired);
    let mut credentials_backoff = MIN_BACKOFF;
    loop {
        let (began, mut wasted) = (Instant::now(), Duration::ZERO);
        let mut error = tokio::select! {
            biased;
            resource = observer.relist_requested() => {
                let stale = watchers.iter_mut().filter(|watcher| watcher.spec.resource == resource);
                stale.for_each(|watcher| watcher.version = None);
                relist_reason = WatchError::RelistRequested;
                continue;
            }
            Err(error) = attempt(&api, &mut watchers, observer, &relist_reason, &mut wasted) => error,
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
        let penalty = if is_routine { Duration::ZERO } else { wasted.min(MAX_RELIST_PENALTY) };
        sleep(pause + penalty).await;
        backoff = MAX_BACKOFF.min(backoff * 2);
    }
}

/// Lists and watches until something fails. `wasted` is set to the time spent on a failed list.
async fn attempt(
    api: &ApiClient,
    watchers: &mut [Watcher<'_>],
    observer: &impl WatchObserver,
    relist_reason: &WatchError,
    wasted: &mut Duration,
) -> UntilFailure {
    observer.set_version(api.version().await?);
    let watching = async {
        let watches = tokio::select! {
            watches = list_and_open(api, watchers, wasted) => watches?,
            never = report_slow_relist(observer, relist_reason) => match never {},
        };
        observer.set_health(Ok(()));
        let each =
            watchers.iter_mut().zip(watches).filter_map(|(watcher, watch)| Some((watcher, watch?)));
        let relists = Relists { observer, pending: Cell::new(0), turn: Mutex::new(()) };
        try_join_all(each.map(|(watcher, watch)| watcher.watch(api, watch, &relists))).await?;
        std::future::pending().await
    };
    tokio::select! {
        ended = watching => ended,
        ended = check_health(api, observer) => ended,
    }
}

/// Lists the kinds that need it, one at a time, and then opens a watch on each.
async fn list_and_open(
    api: &ApiClient,
    watchers: &mut [Watcher<'_>],
    wasted: &mut Duration,
) -> Result<Vec<Option<WatchStream>>, ApiError> {
    let needs_list = |watcher: &&mut Watcher| watcher.version.is_none() && !watcher.is_denied;
    for watcher in watchers.iter_mut().filter(needs_list) {
        let listed = watcher.list(api, wasted).await;
        watcher.unless_denied(listed)?;
    }
    let watches = watchers.iter_mut().map(async |watcher| {
        if watcher.is_denied {
            return Ok(None);
        }
        let watch = watcher.open(api).await;
        watcher.unless_denied(watch)
    });
    try_join_all(watches).await
}

async fn report_slow_relist(observer: &impl WatchObserver, reason: &WatchError) -> Infallible {
    sleep(RELIST_GRACE_PERIOD).await;
    if observer.is_current() {
        observer.set_health(Err(reason.clone()));
    }
    std::future::pending().await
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
            watcher.list(api, &mut Duration::default()).await?;
            watcher.open(api).await
        };
        let watch = tokio::select! {
            watch = relist => watch?,
            never = report_slow_relist(self.observer, &WatchError::HistoryExpired) => match never {},
        };
        self.pending.update(|kinds| kinds - 1);
        if self.pending.get() == 0 {
            self.observer.set_health(Ok(()));
        }
        Ok(watch)
    }
}

/// Lists and watches the objects of one kind.
pub struct Watcher<'a> {
    spec: WatchSpec,
    /// Whether the kind is optional and the server has refused it, so that it is not watched.
    is_denied: bool,
    handler: Box<dyn EventHandler + 'a>,
    /// The resource version from which to resume; `None` while a list is needed.
    version: Option<String>,
}

#[derive(Deserialize)]
struct WatchEvent<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// The fields of an event's object that the watcher itself needs.
#[derive(Default, Deserialize)]
#[serde(default)]
struct EventHeader {
    metadata: ListMeta,
    // These two are set in an ERROR event.
    code: u16,
    message: String,
}

impl<'a> Watcher<'a> {
    pub fn new(spec: WatchSpec, handler: impl EventHandler + 'a) -> Self {
        Self { spec, is_denied: false, handler: Box::new(handler), version: None }
    }

    /// Turns a 403 or 404 for an optional kind into `None`, and stops watching that kind for good.
    fn unless_denied<T>(&mut self, outcome: Result<T, ApiError>) -> Result<Option<T>, ApiError> {
        match outcome {
            Err(error) if self.spec.is_optional && matches!(error.status(), Some(403 | 404)) => {}
            outcome => return outcome.map(Some),
        }
        self.is_denied = true;
        self.handler.on_forbidden();
        Ok(None)
    }

    async fn list(&mut self, api: &ApiClient, wasted: &mut Duration) -> Result<(), ApiError> {
        let began = Instant::now();
        self.handler.begin_relist();
        let add = |object: &RawValue| self.handler.add_listed(object);
        self.version = Some(api.list(&self.spec, add, || *wasted = began.elapsed()).await?);
        self.handler.finish_relist();
        *wasted = Duration::ZERO;
        Ok(())
    }

    async fn open(&mut self, api: &ApiClient) -> Result<WatchStream, ApiError> {
        let watch = api.watch(&self.spec, self.version.as_deref().unwrap_or_default()).await;
        watch.map_err(|cause| self.fail(api, cause))
    }

    async fn watch(
        &mut self,
        api: &ApiClient,
        mut watch: WatchStream,
        relists: &Relists<'_, impl WatchObserver>,
    ) -> UntilFailure {
        let mut next_relist = Instant::now();
        loop {
            watch = match self.drain_and_reopen(api, watch).await {
                // History that expires again at once is a failure, and is retried with backoff.
                Err(error) if error.status() == Some(GONE) && Instant::now() >= next_relist => {
                    let watch = relists.run(api, self).await?;
                    next_relist = Instant::now() + MAX_BACKOFF;
                    watch
                }
                reopened => reopened?,
            };
        }
    }

    async fn drain_and_reopen(
        &mut self,
        api: &ApiClient,
        watch: WatchStream,
    ) -> Result<WatchStream, ApiError> {
        let opened = Instant::now();
        self.drain(watch).await.map_err(|cause| self.fail(api, cause))?;
        sleep_until(opened + MIN_WATCH_INTERVAL).await;
        self.open(api).await
    }

    async fn drain(&mut self, mut watch: WatchStream) -> Result<(), RequestFailure> {
        while let Some(line) = watch.next().await? {
            if !line.trim_ascii().is_empty() {
                self.apply(parse(&line)?)?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: WatchEvent<'_>) -> Result<(), RequestFailure> {
        let header: EventHeader = serde_json::from_str(event.object.get()).unwrap_or_default();
        match event.r#type.as_str() {
            "ADDED" | "MODIFIED" => self.handler.put(event.object),
            "DELETED" => self.handler.remove(event.object),
            // A server that was restored from a backup has not reached our version.
            "ERROR" if header.message.contains("Too large resource version") => {
                return Err(RequestFailure::Status(GONE));
            }
            "ERROR" => return Err(RequestFailure::Status(header.code)),
            _ => {}
        }
        if !header.metadata.resource_version.is_empty() {
            self.version = Some(header.metadata.resource_version);
        }
        Ok(())
    }

    fn fail(&mut self, api: &ApiClient, cause: RequestFailure) -> ApiError {
        // Relist, since resuming from this version would fail in the same way.
        if matches!(cause, RequestFailure::Status(GONE) | RequestFailure::TooLarge) {
            self.version = None;
        }
        api.fail(Operation::Watch(self.spec.clone().into()), cause)
    }
}
