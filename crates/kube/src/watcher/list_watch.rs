//! The list and the watch of one kind. What to do after a failure is left to the caller.

use std::time::Duration;

use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::{Instant, sleep_until};

use super::EventHandler;
use crate::client::error::{ApiError, Operation, RequestFailure};
use crate::client::{ApiClient, ListMeta, WatchSpec, WatchStream, parse};

/// The least time between two watches of one kind, in case a proxy ends each at once.
const MIN_WATCH_INTERVAL: Duration = Duration::from_secs(1);
/// The HTTP status for a resource version or a continue token that is too old.
pub(super) const GONE: u16 = 410;

/// Lists and watches the objects of one kind.
pub struct Watcher<'a> {
    pub(super) spec: WatchSpec,
    pub(super) handler: Box<dyn EventHandler + 'a>,
    /// The resource version from which to resume; `None` while a list is needed.
    pub(super) version: Option<String>,
    /// The time that the server spent on the pages of a list that was never finished.
    wasted: Duration,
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
        Self { spec, handler: Box::new(handler), version: None, wasted: Duration::ZERO }
    }

    pub(super) fn take_wasted_time(&mut self) -> Duration {
        std::mem::take(&mut self.wasted)
    }

    pub(super) async fn list(&mut self, api: &ApiClient) -> Result<(), ApiError> {
        let version = self.read_pages(api).await?;
        self.finish_list(version);
        Ok(())
    }

    /// Like [`Self::list`] and then [`Self::open`], but the list takes effect only if the watch
    /// opens. So a kind that may be listed and not watched never appears.
    pub(super) async fn list_if_watchable(
        &mut self,
        api: &ApiClient,
    ) -> Result<WatchStream, ApiError> {
        let version = self.read_pages(api).await?;
        let watch = api.watch(&self.spec, &version).await.map_err(|cause| self.fail(api, cause))?;
        self.finish_list(version);
        Ok(watch)
    }

    /// Returns the list's resource version.
    async fn read_pages(&mut self, api: &ApiClient) -> Result<String, ApiError> {
        let began = Instant::now();
        self.handler.begin_relist();
        let add = |object: &RawValue| self.handler.add_listed(object);
        api.list(&self.spec, add, || self.wasted = began.elapsed()).await
    }

    fn finish_list(&mut self, version: String) {
        self.handler.finish_relist();
        (self.version, self.wasted) = (Some(version), Duration::ZERO);
    }

    pub(super) async fn open(&mut self, api: &ApiClient) -> Result<WatchStream, ApiError> {
        let watch = api.watch(&self.spec, self.version.as_deref().unwrap_or_default()).await;
        watch.map_err(|cause| self.fail(api, cause))
    }

    pub(super) async fn drain_and_reopen(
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
