//! The thread that lists and watches, and starts over when that fails.
//!
//! Invariant: each kind's store is the server's state at that kind's `version`. A failure closes
//! every watch, and they resume from those versions; only history that has expired costs a list.

use std::convert::Infallible;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::sync::oneshot;
use tokio::time::{Instant, sleep, sleep_until};
use tracing::subscriber::NoSubscriber;

use super::KubeOptions;
use super::api::{Api, Interest, Position, Watch, parse};
use super::failure::{Ask, Cause, MANIFEST};
use super::feed::Feed;
use super::store::{Change, Item, Key, Store};
use crate::live::SourceError;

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

/// A running thread, which ends when this is dropped.
pub(super) struct Following {
    feed: Arc<Feed>,
    _stop: oneshot::Sender<Infallible>,
}

impl Following {
    pub fn start(mut options: KubeOptions, kinds: &[Interest]) -> Result<Self, SourceError> {
        let cannot =
            |cause| SourceError::new(format!("cannot start to follow Kubernetes: {cause}"));
        let (feed, (stop, stopped)) = (Arc::<Feed>::default(), oneshot::channel());
        let (configured, outcome) = mpsc::channel();
        let (last_word, followers) = (LastWord(feed.clone()), kinds.iter().map(Follower::new));
        let mut followers: Vec<_> = followers.collect();
        let work = move || {
            // The client would log each failed attempt, at times with the body of the reply.
            let _quiet = tracing::subscriber::set_default(NoSubscriber::new());
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
            runtime.block_on(async {
                let api = Api::new(&mut options).await;
                let told = configured.send(api.as_ref().map(|_| ()).map_err(Clone::clone));
                if let (Ok(api), Ok(())) = (api, told) {
                    tokio::select! {
                        _ = stopped => {}
                        () = persist(api, options, &mut followers, &last_word.0) => {}
                    }
                }
            });
            std::io::Result::Ok(())
        };
        std::thread::Builder::new().name("kubernetes".into()).spawn(work).map_err(cannot)?;
        outcome.recv().map_err(|_| cannot(std::io::Error::other("its thread has ended")))??;
        Ok(Self { feed, _stop: stop })
    }

    pub fn feed(&self) -> &Feed {
        &self.feed
    }
}

/// Makes sure that old data never passes for current once the thread has ended, however it ends.
struct LastWord(Arc<Feed>);

impl Drop for LastWord {
    fn drop(&mut self) {
        self.0.set_health(Err(SourceError::new("Allot has stopped following this cluster")));
    }
}

/// Follows the cluster for ever, one attempt after another.
async fn persist(mut api: Api, mut options: KubeOptions, followers: &mut [Follower], feed: &Feed) {
    let mut pause = FIRST_PAUSE;
    loop {
        let (began, mut listing) = (Instant::now(), Duration::ZERO);
        let Err(mut error) = attempt(&api, followers, feed, &mut listing).await;
        if feed.is_current() && began.elapsed() > LONGEST_PAUSE {
            pause = FIRST_PAUSE;
        }
        if error.status == Some(401) || api.has_expired() {
            match Api::new(&mut options).await {
                Ok(renewed) => api = renewed,
                Err(unusable) => error = unusable,
            }
        }
        // History expires in the normal course of things. It is a fault only if it keeps doing so.
        let routine = error.status == Some(GONE) && pause < LONGEST_PAUSE;
        if !routine {
            feed.set_health(Err(error));
        }
        sleep(pause + if routine { Duration::ZERO } else { listing.min(LONGEST_REST) }).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Follows the cluster until something fails. `wasted` is the time spent on a list that did.
async fn attempt(
    api: &Api,
    followers: &mut [Follower],
    feed: &Feed,
    wasted: &mut Duration,
) -> Result<Infallible, SourceError> {
    feed.set_version(api.version().await?);
    let follow = async {
        let watches = tokio::select! {
            watches = catch_up(api, followers, feed, wasted) => watches?,
            never = report_delay(feed) => match never {},
        };
        feed.set_health(Ok(()));
        let each = followers.iter_mut().zip(watches).filter_map(|(it, watch)| Some((it, watch?)));
        try_join_all(each.map(|(follower, watch)| follower.follow(api, watch, feed))).await?;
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
    feed: &Feed,
    wasted: &mut Duration,
) -> Result<Vec<Option<Watch>>, SourceError> {
    for follower in followers.iter_mut().filter(|it| it.version.is_none() && !it.is_denied) {
        let listed = follower.list(api, feed, wasted).await;
        follower.unless_denied(listed, feed)?;
    }
    let watches = followers.iter_mut().map(async |follower| {
        if follower.is_denied {
            return Ok(None);
        }
        let watch = follower.open(api).await;
        follower.unless_denied(watch, feed)
    });
    try_join_all(watches).await
}

async fn report_delay(feed: &Feed) -> Infallible {
    sleep(GRACE).await;
    if feed.is_current() {
        let message = "the API server's history of changes has expired, so Allot is listing again";
        feed.set_health(Err(SourceError::new(message)));
    }
    std::future::pending().await
}

async fn take_pulse(api: &Api, feed: &Feed) -> Result<Infallible, SourceError> {
    loop {
        sleep(PULSE).await;
        feed.set_version(api.version().await?);
    }
}

/// Follows the objects of one kind.
struct Follower {
    interest: Interest,
    is_denied: bool,
    store: Store,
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
    fn new(&interest: &Interest) -> Self {
        Self { interest, is_denied: false, store: Store::new(interest.kind), version: None }
    }

    /// Stops following for good, and says so, if `outcome` denies what can be done without.
    fn unless_denied<T>(
        &mut self,
        outcome: Result<T, SourceError>,
        feed: &Feed,
    ) -> Result<Option<T>, SourceError> {
        match outcome {
            Err(SourceError { status: Some(403 | 404), .. }) if self.interest.fields.is_some() => {}
            outcome => return outcome.map(Some),
        }
        self.is_denied = true;
        let kind = self.interest.kind;
        let fault = format!(
            "{}, which Allot may not list and watch; {MANIFEST} grants that",
            kind.resource()
        );
        let key = Key { kind, namespace: "".into(), name: "".into() };
        let note = Change { old: None, new: Some(Item::Faulty(fault.into())) };
        feed.post(self.store.begin_list().finish().chain([(key, note)]));
        Ok(None)
    }

    /// Reads every page aside, and only then posts how they differ from what is held.
    async fn list(
        &mut self,
        api: &Api,
        feed: &Feed,
        wasted: &mut Duration,
    ) -> Result<(), SourceError> {
        let (began, mut listing, mut token) = (Instant::now(), self.store.begin_list(), None);
        let version = loop {
            let page = api.page(self.interest, token.take(), |object| listing.add(object)).await;
            let page = page.map_err(|cause| api.fail(Ask::List(self.interest.kind), cause))?;
            *wasted = began.elapsed();
            // A page may be empty, so only the lack of a token ends the list.
            token = page.r#continue.filter(|token| !token.is_empty());
            if token.is_none() {
                break page.resource_version;
            }
        };
        feed.post(listing.finish());
        (self.version, *wasted) = (Some(version), Duration::ZERO);
        Ok(())
    }

    async fn open(&mut self, api: &Api) -> Result<Watch, SourceError> {
        let watch = api.watch(self.interest, self.version.as_deref().unwrap_or_default()).await;
        watch.map_err(|cause| self.fail(api, cause))
    }

    async fn follow(
        &mut self,
        api: &Api,
        mut watch: Watch,
        feed: &Feed,
    ) -> Result<Infallible, SourceError> {
        loop {
            let opened = Instant::now();
            self.drain(watch, feed).await.map_err(|cause| self.fail(api, cause))?;
            sleep_until(opened + WATCH_GAP).await;
            watch = self.open(api).await?;
        }
    }

    async fn drain(&mut self, mut watch: Watch, feed: &Feed) -> Result<(), Cause> {
        while let Some(line) = watch.next().await? {
            if !line.trim_ascii().is_empty() {
                self.apply(parse(&line)?, feed)?;
            }
        }
        Ok(())
    }

    fn apply(&mut self, event: Event<'_>, feed: &Feed) -> Result<(), Cause> {
        let progress: Progress = serde_json::from_str(event.object.get()).unwrap_or_default();
        let change = match event.r#type.as_str() {
            "ADDED" | "MODIFIED" => self.store.put(event.object),
            "DELETED" => self.store.remove(event.object),
            // A server that was restored from a backup has not reached our version.
            "ERROR" if progress.message.contains("Too large resource version") => {
                return Err(Cause::Status(GONE));
            }
            "ERROR" => return Err(Cause::Status(progress.code)),
            _ => None,
        };
        if let Some(change) = change {
            feed.post([change]);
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
        api.fail(Ask::Watch(self.interest.kind), cause)
    }
}
