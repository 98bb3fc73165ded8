//! Lists and watches, and starts over when that fails.
//!
//! Invariant: what each kind's keeper holds is the server's state at that kind's `version`. A failure closes
//! every watch, and they resume from those versions; only history that has expired costs a list.

pub(crate) mod compact_pod;
pub(crate) mod delta_queue;
pub(crate) mod informer;
pub mod interner;
pub mod store;

use std::convert::Infallible;
use std::time::Duration;

use allot_formats::source::SourceError;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep, sleep_until};

use crate::KubeOptions;
use crate::client::error::{Ask, Cause};
use crate::client::{Api, Interest, Position, Watch, parse};

/// How often the server is asked for a sign of life. A watch is silent when nothing changes.
const PULSE: Duration = Duration::from_secs(3);
const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// Low, since an attempt that lists nothing costs the server next to nothing.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// The most that is added to a pause because the attempt before it listed in vain.
const LONGEST_REST: Duration = Duration::from_secs(30);
/// The least time between two watches of one kind, for a proxy that ends each at once.
const WATCH_GAP: Duration = Duration::from_secs(1);
/// How long a reading still counts as current while expired history is made up for.
const GRACE: Duration = Duration::from_secs(3);
/// The status for a version or a page token that is too old.
const GONE: u16 = 410;
const EXPIRED: &str = "the API server's history of changes has expired, so Allot is listing again";
const DOUBTED: &str = "Allot is listing again, to be sure that it has missed nothing";

/// Holds the objects of one kind.
pub trait Keeper {
    fn put(&mut self, object: &RawValue);

    fn remove(&mut self, object: &RawValue);

    fn begin_list(&mut self) -> Box<dyn Listing + '_>;

    /// The kind is optional, and will not be followed any more.
    fn deny(&mut self) {}
}

/// A list in progress. It is dropped unfinished if a page fails.
pub trait Listing {
    fn add(&mut self, object: &RawValue);

    /// All that was not added has gone.
    fn finish(self: Box<Self>);
}

/// Hears how the following goes.
pub trait Monitor {
    /// Whether what is held counts as current for a moment while expired history is made up for.
    const IS_LENIENT: bool;

    fn set_health(&self, health: Result<(), SourceError>);

    fn is_current(&self) -> bool;

    fn set_version(&self, _version: Option<String>) {}

    /// The credentials have been renewed.
    fn set_api(&self, _api: &Api) {}

    /// Waits until a resource must be listed anew, and names it.
    async fn doubted(&self) -> &'static str {
        std::future::pending().await
    }
}

/// Makes sure that old data never passes for current once the thread has ended, however it ends.
pub struct LastWord<'a, M: Monitor>(pub &'a M);

impl<M: Monitor> Drop for LastWord<'_, M> {
    fn drop(&mut self) {
        self.0.set_health(Err(SourceError::new("Allot has stopped following this cluster")));
    }
}

/// Follows the cluster for ever, one attempt after another.
pub async fn persist<M: Monitor>(
    mut api: Api,
    mut options: KubeOptions,
    mut followers: Vec<Follower>,
    feed: &M,
) {
    let (mut pause, mut delay) = (FIRST_PAUSE, EXPIRED);
    loop {
        let (began, mut listing) = (Instant::now(), Duration::ZERO);
        let mut error = tokio::select! {
            biased;
            resource = feed.doubted() => {
                let doubted = followers.iter_mut().filter(|it| it.interest.resource == resource);
                doubted.for_each(|follower| follower.version = None);
                delay = DOUBTED;
                continue;
            }
            Err(error) = attempt(&api, &mut followers, feed, delay, &mut listing) => error,
        };
        delay = EXPIRED;
        if feed.is_current() && began.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        if error.status == Some(401) || api.has_expired() {
            match api.renewed(&mut options).await {
                Ok(renewed) => {
                    feed.set_api(&renewed);
                    api = renewed;
                }
                Err(unusable) => error = unusable,
            }
        }
        // History expires in the normal course of things. It is a fault only if it keeps doing so.
        let routine = error.status == Some(GONE) && pause < LONGEST_PAUSE;
        if !routine {
            feed.set_health(Err(error));
        } else if !M::IS_LENIENT {
            feed.set_health(Err(SourceError::new(EXPIRED)));
        }
        sleep(pause + if routine { Duration::ZERO } else { listing.min(LONGEST_REST) }).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Follows the cluster until something fails. `wasted` is the time spent on a list that did.
async fn attempt(
    api: &Api,
    followers: &mut [Follower],
    feed: &impl Monitor,
    delay: &str,
    wasted: &mut Duration,
) -> Result<Infallible, SourceError> {
    feed.set_version(api.version().await?);
    let follow = async {
        let watches = tokio::select! {
            watches = catch_up(api, followers, wasted) => watches?,
            never = report_delay(feed, delay) => match never {},
        };
        feed.set_health(Ok(()));
        let each = followers.iter_mut().zip(watches).filter_map(|(it, watch)| Some((it, watch?)));
        try_join_all(each.map(|(follower, watch)| follower.follow(api, watch))).await?;
        std::future::pending().await
    };
    tokio::select! {
        ended = follow => ended,
        ended = take_pulse(api, feed) => ended,
    }
}

/// Lists the kinds that need it, one at a time, and then opens a watch on each.
async fn catch_up(
    api: &Api,
    followers: &mut [Follower],
    wasted: &mut Duration,
) -> Result<Vec<Option<Watch>>, SourceError> {
    for follower in followers.iter_mut().filter(|it| it.version.is_none() && !it.is_denied) {
        let listed = follower.list(api, wasted).await;
        follower.unless_denied(listed)?;
    }
    let watches = followers.iter_mut().map(async |follower| {
        if follower.is_denied {
            return Ok(None);
        }
        let watch = follower.open(api).await;
        follower.unless_denied(watch)
    });
    try_join_all(watches).await
}

async fn report_delay(feed: &impl Monitor, message: &str) -> Infallible {
    sleep(GRACE).await;
    if feed.is_current() {
        feed.set_health(Err(SourceError::new(message)));
    }
    std::future::pending().await
}

async fn take_pulse(api: &Api, feed: &impl Monitor) -> Result<Infallible, SourceError> {
    loop {
        sleep(PULSE).await;
        feed.set_version(api.version().await?);
    }
}

/// Follows the objects of one kind.
pub struct Follower {
    interest: Interest,
    is_denied: bool,
    keeper: Box<dyn Keeper>,
    /// `None` while a list is needed.
    version: Option<String>,
}

#[derive(Deserialize)]
struct Event<'a> {
    r#type: String,
    #[serde(borrow)]
    object: &'a RawValue,
}

/// The part of an event's object that says where the watch stands.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Progress {
    metadata: Position,
    // Of an error.
    code: u16,
    message: String,
}

impl Follower {
    pub fn new(interest: Interest, keeper: impl Keeper + 'static) -> Self {
        Self { interest, is_denied: false, keeper: Box::new(keeper), version: None }
    }

    /// Stops following for good, and says so, if `outcome` denies what can be done without.
    fn unless_denied<T>(
        &mut self,
        outcome: Result<T, SourceError>,
    ) -> Result<Option<T>, SourceError> {
        match outcome {
            Err(SourceError { status: Some(403 | 404), .. }) if self.interest.is_optional => {}
            outcome => return outcome.map(Some),
        }
        self.is_denied = true;
        self.keeper.deny();
        Ok(None)
    }

    async fn list(&mut self, api: &Api, wasted: &mut Duration) -> Result<(), SourceError> {
        let (began, mut listing, mut token) = (Instant::now(), self.keeper.begin_list(), None);
        let version = loop {
            let page = api.page(&self.interest, token.take(), |object| listing.add(object)).await;
            let page = page.map_err(|cause| api.fail(Ask::List(&self.interest), cause))?;
            *wasted = began.elapsed();
            // A page may be empty, so only the lack of a token ends the list.
            token = page.r#continue.filter(|token| !token.is_empty());
            if token.is_none() {
                break page.resource_version;
            }
        };
        listing.finish();
        (self.version, *wasted) = (Some(version), Duration::ZERO);
        Ok(())
    }

    async fn open(&mut self, api: &Api) -> Result<Watch, SourceError> {
        let watch = api.watch(&self.interest, self.version.as_deref().unwrap_or_default()).await;
        watch.map_err(|cause| self.fail(api, cause))
    }

    async fn follow(&mut self, api: &Api, mut watch: Watch) -> Result<Infallible, SourceError> {
        loop {
            let opened = Instant::now();
            self.drain(watch).await.map_err(|cause| self.fail(api, cause))?;
            sleep_until(opened + WATCH_GAP).await;
            watch = self.open(api).await?;
        }
    }

    async fn drain(&mut self, mut watch: Watch) -> Result<(), Cause> {
        while let Some(line) = watch.next().await? {
            if !line.trim_ascii().is_empty() {
                self.apply(parse(&line)?)?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: Event<'_>) -> Result<(), Cause> {
        let progress: Progress = serde_json::from_str(event.object.get()).unwrap_or_default();
        match event.r#type.as_str() {
            "ADDED" | "MODIFIED" => self.keeper.put(event.object),
            "DELETED" => self.keeper.remove(event.object),
            // A server that was restored from a backup has not reached our version.
            "ERROR" if progress.message.contains("Too large resource version") => {
                return Err(Cause::Status(GONE));
            }
            "ERROR" => return Err(Cause::Status(progress.code)),
            _ => {}
        }
        if !progress.metadata.resource_version.is_empty() {
            self.version = Some(progress.metadata.resource_version);
        }
        Ok(())
    }

    fn fail(&mut self, api: &Api, cause: Cause) -> SourceError {
        // Resuming would meet the same event again.
        if matches!(cause, Cause::Status(GONE) | Cause::TooLarge) {
            self.version = None;
        }
        api.fail(Ask::Watch(&self.interest), cause)
    }
}
