//! Creates, watches and deletes the pods of one launch.

use std::cell::RefCell;
use std::collections::HashSet;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::sleep;

use super::error::LaunchError;
use super::manifest::{PodTemplate, RUN_LABEL};
use super::pod_status::PodStatus;
use crate::client::{ApiClient, ApiError, ApiRequest, WatchSpec, collection_path, object_path};
use crate::watcher::{EventHandler, WatchError, WatchObserver, Watcher, run_watchers};

/// How many pods are created, or deleted, at once.
pub(super) const MAX_CONCURRENT_REQUESTS: usize = 16;
/// How long a failed deletion is retried.
const DELETE_TIMEOUT: Duration = Duration::from_secs(3);
const DELETE_RETRY_INTERVAL: Duration = Duration::from_millis(250);

pub(super) enum PodEvent {
    Updated(PodStatus),
    /// The name of the pod that is gone.
    Deleted(String),
    WatchHealth(Result<(), WatchError>),
}

pub(super) struct PodClient {
    pub template: PodTemplate,
    api: RefCell<ApiClient>,
    /// The names of the pods that were created, so that a relist can tell which are gone.
    created: RefCell<HashSet<String>>,
    events: UnboundedSender<PodEvent>,
}

impl PodClient {
    pub fn new(api: ApiClient, template: PodTemplate, events: UnboundedSender<PodEvent>) -> Self {
        Self { template, api: RefCell::new(api), created: RefCell::default(), events }
    }

    pub fn api(&self) -> ApiClient {
        self.api.borrow().clone()
    }

    pub fn path(&self, name: &str) -> String {
        object_path(&self.template.namespace, "pods", name)
    }

    pub async fn create(&self, index: usize, attempt: u32) -> Result<(), LaunchError> {
        let PodTemplate { namespace, options, .. } = &self.template;
        let name = self.template.name(index, attempt);
        let manifest = self.template.pod(index, attempt);
        let call = ApiRequest::post(collection_path(namespace, "pods"), &manifest);
        self.api().call("create a pod", call).await.map_err(|source| {
            if source.status() == Some(409) && source.server_says("already exists") {
                LaunchError::IdInUse { id: options.app.id.clone(), source }
            } else {
                LaunchError::CreatePod { pod: format!("{namespace}/{name}"), source }
            }
        })?;
        self.created.borrow_mut().insert(name);
        Ok(())
    }

    /// Sends a [`PodEvent`] for each change to the pods. It never returns.
    pub async fn watch(&self) {
        let watcher = Watcher::new(self.spec(), PodHandler { pods: self, unseen: HashSet::new() });
        run_watchers(self.api(), self.template.options.kube.clone(), vec![watcher], self).await;
    }

    /// Deletes all of the pods. The error gives the command by which the user can do so.
    pub async fn delete(&self) -> Result<(), LaunchError> {
        let began = Instant::now();
        while let Err(error) = self.delete_once().await {
            if began.elapsed() >= DELETE_TIMEOUT || matches!(error.status(), Some(401 | 403)) {
                let (namespace, selector) = (self.template.namespace.clone(), self.selector());
                return Err(LaunchError::DeletePods { namespace, selector, source: error.into() });
            }
            sleep(DELETE_RETRY_INTERVAL).await;
        }
        Ok(())
    }

    /// Lists the pods first, since a create request that got no answer may have succeeded.
    async fn delete_once(&self) -> Result<(), ApiError> {
        let (api, mut all) = (&self.api(), Vec::new());
        api.list(&self.spec(), |object| all.push(PodStatus::of(object)), || {}).await?;
        let each = |PodStatus { name, uid, .. }| async move {
            let call =
                ApiRequest::delete(self.path(&name), &json!({"preconditions": {"uid": uid}}));
            match api.call("delete a pod", call).await {
                Err(error) if !matches!(error.status(), Some(404 | 409)) => Err(error),
                _ => Ok(()),
            }
        };
        stream::iter(all).map(Ok).try_for_each_concurrent(MAX_CONCURRENT_REQUESTS, each).await
    }

    fn selector(&self) -> String {
        format!("{RUN_LABEL}={}", self.template.run)
    }

    fn spec(&self) -> WatchSpec {
        let namespace = Some(self.template.namespace.clone());
        WatchSpec { namespace, labels: Some(self.selector()), ..WatchSpec::all("pods") }
    }

    fn send(&self, event: PodEvent) {
        self.events.send(event).ok();
    }
}

impl WatchObserver for PodClient {
    const TOLERATES_RELIST: bool = true;

    fn set_health(&self, health: Result<(), WatchError>) {
        self.send(PodEvent::WatchHealth(health));
    }

    /// Always false, so that a slow relist causes no warning.
    fn is_current(&self) -> bool {
        false
    }

    fn set_client(&self, api: &ApiClient) {
        self.api.replace(api.clone());
    }
}

struct PodHandler<'a> {
    pods: &'a PodClient,
    /// The created pods that the list in progress has not shown yet.
    unseen: HashSet<String>,
}

impl EventHandler for PodHandler<'_> {
    fn put(&mut self, object: &RawValue) {
        self.pods.send(PodEvent::Updated(PodStatus::of(object)));
    }

    fn remove(&mut self, object: &RawValue) {
        let last = PodStatus::of(object);
        let name = last.name.clone();
        self.pods.send(PodEvent::Updated(last));
        self.pods.send(PodEvent::Deleted(name));
    }

    fn begin_relist(&mut self) {
        self.unseen = self.pods.created.borrow().clone();
    }

    fn add_listed(&mut self, object: &RawValue) {
        let pod = PodStatus::of(object);
        self.unseen.remove(&pod.name);
        self.pods.send(PodEvent::Updated(pod));
    }

    fn finish_relist(&mut self) {
        self.unseen.drain().for_each(|name| self.pods.send(PodEvent::Deleted(name)));
    }
}
