//! Reads a ResourceManager's REST API, releases 2.6 to 3.5.
//!
//! Limits and usage are YARN's own figures wherever it gives them. `reply` holds what is read of
//! each route, and `cluster` turns any mix of replies into one spec, whether live or saved.

mod apps;
pub(crate) mod cluster;
pub(crate) mod lenient;
mod nodes;
mod older_releases;
mod owner_rules;
mod queue_capacity_and_max;
pub(crate) mod queue_fields;
mod queue_lookup;
mod queues;
pub(crate) mod reply;
pub(crate) mod saved;
mod unreported;
mod users;

use std::cmp::Reverse;

use allot_formats::source::{ClusterReading, SourceError};
use allot_model::spec::ClusterSpec;
use allot_model::{NameError, QueuePath};
use serde::de::DeserializeOwned;

use self::cluster::YarnReplies;
use self::reply::{App, AppsReply, ConfReply, InfoReply, LabelsReply, NodesReply, SchedulerReply};
use super::{ADAPTER, policy};
use crate::poller::{self, FetchResult, PolledSource, RestApi};

const API: &str = "/ws/v1/cluster";

/// How many ended applications a reading has. A ResourceManager remembers thousands.
const MAX_ENDED_APPS: usize = 200;
/// The `limit` on the request for them. It is higher, since YARN cuts the list unsorted.
const ENDED_APPS_LIMIT: usize = 1000;

/// Why a `scheduler` reply gives no queues.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ReplyError {
    #[error("this ResourceManager runs {0}; Allot reads only the CapacityScheduler")]
    OtherScheduler(String),
    #[error(
        "this is a federation Router, which has no queues of its own; give Allot each \
         sub-cluster's ResourceManager instead, as `--yarn NAME=URL` or as its saved replies{}",
        subcluster_list(.0)
    )]
    Router(Vec<String>),
    #[error("the `scheduler` reply has no `schedulerInfo`, so it is not a ResourceManager's")]
    NoScheduler,
    #[error("a queue under `{parent}` cannot be read: {error}")]
    QueueName { parent: QueuePath, error: NameError },
}

fn subcluster_list(ids: &[String]) -> String {
    if ids.is_empty() { String::new() } else { format!(" (it lists {})", ids.join(", ")) }
}

/// Reads a ResourceManager through its REST API.
#[derive(Debug, Default)]
pub struct Yarn {
    /// When the ResourceManager started, in milliseconds by its own clock.
    started_on: u64,
    /// By the same clock, the finish time of the oldest ended application that is kept.
    ended_since: u64,
    /// `yarn.acl.enable`, once `/conf` has been asked: it changes only with a restart. The inner
    /// `None` is a ResourceManager that does not tell.
    checks_acls: Option<Option<bool>>,
}

impl PolledSource for Yarn {
    fn read(&mut self, http: &mut dyn RestApi) -> FetchResult<Vec<ClusterReading<ClusterSpec>>> {
        let root = get::<SchedulerReply>(http, "scheduler")?.root().map_err(SourceError::new)?;
        let info = optional(get::<InfoReply>(http, "info"))?.unwrap_or_default().cluster_info;
        if self.started_on != info.started_on.count() {
            *self = Self { started_on: info.started_on.count(), ..Self::default() };
        }
        // With no labels, some releases answer `null`.
        let labels = optional(get::<Option<LabelsReply>>(http, "get-node-labels"))?;
        let mut replies = YarnReplies::default();
        let (nodes, load) = replies.convert_nodes(get::<NodesReply>(http, "nodes")?.nodes.0);
        let apps = self.applications(http)?;
        if self.checks_acls.is_none() && owner_rules::has_restrictive_acls(&root) {
            self.checks_acls = checks_acls(http);
        }

        let mut state = ClusterSpec { nodes, ..ClusterSpec::default() };
        state.config.owner = ADAPTER.owner;
        state.config.policy = policy::partition();
        state.figures.nodes = load;
        let labels = labels.map(|reply| reply.unwrap_or_default().into_list());
        let version = info.resource_manager_version;
        (replies.version, replies.checks_acls) = (version.clone(), self.checks_acls.flatten());
        let replies = YarnReplies { root: Some(root), labels, apps, ..replies };
        let notes = replies.add_to(&mut state).map_err(SourceError::new)?;
        Ok(vec![ClusterReading { subcluster: None, state, version, notes }])
    }
}

impl Yarn {
    /// The active applications, then those that ended last. In that order, one that ends between
    /// the two requests is seen twice and not missed.
    fn applications(&mut self, http: &mut dyn RestApi) -> FetchResult<Vec<App>> {
        let active = "apps?states=NEW,NEW_SAVING,SUBMITTED,ACCEPTED,RUNNING";
        let mut apps = get::<AppsReply>(http, active)?.apps.0;
        apps.retain(|app| !app.has_ended());

        let ended = format!(
            "apps?states=FINISHED,FAILED,KILLED&finishedTimeBegin={}&limit={ENDED_APPS_LIMIT}",
            self.ended_since
        );
        let mut ended = get::<AppsReply>(http, &ended)?.apps.0;
        ended.retain(App::has_ended);
        ended.sort_by_cached_key(|app| Reverse((app.finished_time.count(), app.id.clone())));
        ended.truncate(MAX_ENDED_APPS);
        // Each reading narrows the next one's request, until it holds just the latest.
        if let Some(oldest) = ended.get(MAX_ENDED_APPS - 1) {
            self.ended_since = oldest.finished_time.count();
        }
        apps.append(&mut ended);
        Ok(apps)
    }
}

/// Asks for `yarn.acl.enable`. A gateway or an ACL may block the route, which fails no reading.
/// `None` if there was no answer, so that the next reading asks again.
fn checks_acls(http: &mut dyn RestApi) -> Option<Option<bool>> {
    const KEY: &str = "yarn.acl.enable";
    match poller::json::<ConfReply>(http, &format!("/conf?name={KEY}")) {
        Ok(ConfReply { property, properties }) => {
            let own = property.0.into_iter().chain(properties.0).find(|it| it.name == KEY);
            Some(own.and_then(|it| it.value.trim().to_lowercase().parse().ok()))
        }
        Err(SourceError { status: Some(300..500), .. }) => Some(None),
        Err(_) => None,
    }
}

fn get<T: DeserializeOwned>(http: &mut dyn RestApi, route: &str) -> FetchResult<T> {
    poller::json(http, &format!("{API}/{route}"))
}

/// Reads 403 and 404 as no reply, for a route that a gateway may block and no figure needs.
fn optional<T>(reply: FetchResult<T>) -> FetchResult<Option<T>> {
    match reply {
        Err(SourceError { status: Some(403 | 404), .. }) => Ok(None),
        reply => reply.map(Some),
    }
}
