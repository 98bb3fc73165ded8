//! Makes a launch's pods, hears how they fare, and deletes them.

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;
use std::time::{Duration, Instant};

use allot_formats::source::SourceError;
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::json;
use serde_json::value::RawValue;
use tokio::sync::mpsc::UnboundedSender;
use tokio::time::sleep;

use super::manifest::{RUN, Template};
use super::pod_status::Sight;
use crate::client::error::Ask;
use crate::client::request::{Call, collection, member};
use crate::client::{Api, Interest};
use crate::watcher::{Follower, Keeper, Listing, Monitor, persist};

/// How many pods are made, or deleted, at once.
pub(super) const AT_ONCE: usize = 16;
/// How long a failed deletion is tried again.
const PATIENCE: Duration = Duration::from_secs(3);
const RETRY_PAUSE: Duration = Duration::from_millis(250);

pub(super) enum Report {
    Seen(Sight),
    /// A pod's name.
    Gone(String),
    Health(Result<(), SourceError>),
}

pub(super) struct Pods {
    pub template: Template,
    api: RefCell<Api>,
    watcher: Watcher,
}

#[derive(Clone)]
struct Watcher {
    /// The names of those that were made.
    made: Rc<RefCell<HashSet<String>>>,
    reports: UnboundedSender<Report>,
}

impl Pods {
    pub fn new(api: Api, template: Template, reports: UnboundedSender<Report>) -> Self {
        Self { template, api: RefCell::new(api), watcher: Watcher { made: Rc::default(), reports } }
    }

    pub fn api(&self) -> Api {
        self.api.borrow().clone()
    }

    pub fn path(&self, name: &str) -> String {
        member(&self.template.namespace, "pods", name)
    }

    pub async fn make(&self, index: usize, attempt: u32) -> Result<(), String> {
        let Template { namespace, options, .. } = &self.template;
        let name = self.template.name(index, attempt);
        let call = Call::post(collection(namespace, "pods"), &self.template.pod(index, attempt));
        self.api().call("create a pod", call).await.map_err(|error| match error.status {
            Some(409) if error.message.contains("already exists") => {
                format!("the id `{}` is in use: {error}", options.app.id)
            }
            _ => format!("cannot make the pod {namespace}/{name}: {error}"),
        })?;
        self.watcher.made.borrow_mut().insert(name);
        Ok(())
    }

    /// Reports on them for ever.
    pub async fn follow(&self) {
        let follower = Follower::new(self.interest(), self.watcher.clone());
        persist(self.api(), self.template.options.kube.clone(), vec![follower], self).await;
    }

    /// Deletes them all, or says how the user can.
    pub async fn delete(&self) -> Result<(), String> {
        let began = Instant::now();
        while let Err(error) = self.delete_once().await {
            if began.elapsed() >= PATIENCE || matches!(error.status, Some(401 | 403)) {
                let Template { namespace, run, .. } = &self.template;
                return Err(format!(
                    "pods may be left: {error}; run kubectl delete pods -n {namespace} -l {RUN}={run}"
                ));
            }
            sleep(RETRY_PAUSE).await;
        }
        Ok(())
    }

    /// By a list, since a pod may have been made although no answer came.
    async fn delete_once(&self) -> Result<(), SourceError> {
        let (api, interest, mut all, mut token) = (&self.api(), self.interest(), Vec::new(), None);
        loop {
            let page = api.page(&interest, token, |object| all.push(Sight::of(object))).await;
            let page = page.map_err(|cause| api.fail(Ask::List(&interest), cause))?;
            token = page.r#continue.filter(|token| !token.is_empty());
            if token.is_none() {
                break;
            }
        }
        let each = |Sight { name, uid, .. }| async move {
            let call = Call::delete(self.path(&name), &json!({"preconditions": {"uid": uid}}));
            match api.call("delete a pod", call).await {
                Ok(_) | Err(SourceError { status: Some(404 | 409), .. }) => Ok(()),
                Err(error) => Err(error),
            }
        };
        stream::iter(all).map(Ok).try_for_each_concurrent(AT_ONCE, each).await
    }

    fn interest(&self) -> Interest {
        Interest {
            namespace: Some(self.template.namespace.clone()),
            labels: Some(format!("{RUN}={}", self.template.run)),
            ..Interest::all("pods")
        }
    }
}

impl Monitor for Pods {
    const IS_LENIENT: bool = true;

    fn set_health(&self, health: Result<(), SourceError>) {
        self.watcher.report(Report::Health(health));
    }

    /// So that a slow list is no cause for a warning.
    fn is_current(&self) -> bool {
        false
    }

    fn set_api(&self, api: &Api) {
        self.api.replace(api.clone());
    }
}

impl Watcher {
    fn report(&self, report: Report) {
        self.reports.send(report).ok();
    }
}

impl Keeper for Watcher {
    fn put(&mut self, object: &RawValue) {
        self.report(Report::Seen(Sight::of(object)));
    }

    fn remove(&mut self, object: &RawValue) {
        let last = Sight::of(object);
        let name = last.name.clone();
        self.report(Report::Seen(last));
        self.report(Report::Gone(name));
    }

    fn begin_list(&mut self) -> Box<dyn Listing + '_> {
        let unseen = self.made.borrow().clone();
        Box::new(RollCall { watcher: self, unseen })
    }
}

struct RollCall<'a> {
    watcher: &'a Watcher,
    unseen: HashSet<String>,
}

impl Listing for RollCall<'_> {
    fn add(&mut self, object: &RawValue) {
        let sight = Sight::of(object);
        self.unseen.remove(&sight.name);
        self.watcher.report(Report::Seen(sight));
    }

    fn finish(self: Box<Self>) {
        for name in self.unseen {
            self.watcher.report(Report::Gone(name));
        }
    }
}
